//! `load_balancers.NAME`, and the ways in which a service gets traffic from one.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Rule, Subnets};
use crate::KeyPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadBalancer {
    /// Where it is declared, or the first route that implies it.
    pub at: KeyPath,
    pub source: BalancerSource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BalancerSource {
    New(NewBalancer),
    /// The ARN of an existing ALB's listener.
    Listener(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewBalancer {
    /// The key `type`.
    pub kind: BalancerKind,
    pub public: bool,
    pub subnets: Option<Subnets>,
    /// The IDs of existing groups, attached beside the balancer's own.
    pub security_groups: Vec<String>,
    /// `None` admits anyone to a public balancer, and the VPC to an internal one.
    pub allow: Option<Vec<Rule>>,
    /// With any of these, every route on an ALB is HTTPS.
    pub names: Names,
    pub ssl_policy: Option<String>,
    /// Only for an ALB.
    pub idle_timeout: Option<Duration>,
    /// Any other attributes, by AWS's names.
    pub attributes: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BalancerKind {
    #[default]
    Application,
    Network,
}

/// The keys `domain`, `hosted_zone` and `certificate`. The first and the last take one or a list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// In lower case, with no final dot. One may start with `*.`.
    pub domains: Vec<String>,
    /// A zone's ID.
    pub hosted_zone: Option<String>,
    /// ARNs.
    pub certificates: Vec<String>,
}

impl Names {
    pub fn is_empty(&self) -> bool {
        self.domains.is_empty() && self.certificates.is_empty()
    }
}

/// Which container gets the traffic. Left out, the main one, on its first port.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backend {
    pub container: Option<String>,
    pub port: Option<u16>,
}

/// The keys that both kinds of route have for their target group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets {
    pub backend: Backend,
    pub health_check: TargetHealthCheck,
    pub grace: Option<Duration>,
    pub drain: Option<Duration>,
    /// Any other attributes, by AWS's names.
    pub attributes: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Http {
    pub at: KeyPath,
    /// A key of [`super::Manifest::load_balancers`]: `load_balancer`, or else `public` or `internal`.
    pub balancer: String,
    /// The key `path`. Never empty.
    pub paths: Vec<String>,
    /// The key `host`. With no domain either, every host matches.
    pub hosts: Vec<String>,
    /// A request needs each of these headers, with one of its values.
    pub headers: BTreeMap<String, Vec<String>>,
    pub names: Names,
    pub priority: Option<u32>,
    pub protocol: HttpProtocol,
    pub stickiness: Option<Stickiness>,
    pub targets: Targets,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            at: KeyPath::root(),
            balancer: String::new(),
            paths: vec!["/*".to_owned()],
            hosts: Vec::new(),
            headers: BTreeMap::new(),
            names: Names::default(),
            priority: None,
            protocol: HttpProtocol::default(),
            stickiness: None,
            targets: Targets::default(),
        }
    }
}

/// What the balancer speaks to the container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HttpProtocol {
    #[default]
    Http,
    Https,
    Http2,
    Grpc,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stickiness {
    pub duration: Option<Duration>,
    /// The application's own cookie. Left out, the balancer sets one.
    pub cookie: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetHealthCheck {
    pub path: Option<String>,
    /// A container's port, where that is not the one with the traffic.
    pub port: Option<u16>,
    pub codes: Option<String>,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    pub healthy_threshold: Option<u32>,
    pub unhealthy_threshold: Option<u32>,
}

/// A listener on a Network Load Balancer, which is the service's alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nlb {
    pub at: KeyPath,
    /// A key of [`super::Manifest::load_balancers`]: `load_balancer`, or else `public-nlb` or
    /// `internal-nlb`.
    pub balancer: String,
    /// The key `listen`. Left out, the container's port.
    pub listen: Option<u16>,
    /// Left out, `tls` with a certificate, and otherwise that of the container's port.
    pub protocol: Option<NlbProtocol>,
    pub names: Names,
    /// By the client's address.
    pub stickiness: bool,
    pub targets: Targets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NlbProtocol {
    Tcp,
    Udp,
    TcpUdp,
    Tls,
}

/// An item of `target_groups`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExistingTarget {
    pub target: TargetId,
    pub backend: Backend,
    pub grace: Option<Duration>,
    /// The group that releases shift traffic to and from.
    pub alternate: Option<String>,
    /// What ECS moves when it does: a rule's ARN, or that of a Network Load Balancer's listener.
    pub production_rule: Option<String>,
    pub test_rule: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetId {
    /// The key `arn`.
    Group(String),
    /// The key `classic`: a Classic Load Balancer's name.
    Classic(String),
}

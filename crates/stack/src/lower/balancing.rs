//! The stack's two shared balancers, and each service's routes on them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::elbv2::{LoadBalancerSchemeEnum, ProtocolEnum, TargetTypeEnum};
use ecsmith_engine::{Link, Resource};
use ecsmith_manifest::{Http, HttpHealthCheck, KeyPath, NetworkMode};

use super::{Lowering, int, seconds, service_path};
use crate::desired::Origin;
use crate::observe::Tier;
use crate::resources::balancing::action::Action;
use crate::resources::balancing::listener;
use crate::resources::balancing::listener_rule::{HOST, PATH};
use crate::resources::balancing::target_group::{HealthCheck, TRAFFIC_PORT};
use crate::resources::network::MAIN;
use crate::resources::network::permission::{Peer, Permission};
use crate::resources::{Listener, ListenerRule, LoadBalancer, SecurityGroup, TargetGroup, Vpc};

const HTTP_PORT: u16 = 80;
/// AWS's own default is five minutes, which every release would wait out.
const DRAIN: Duration = Duration::from_secs(30);
const GRACE: Duration = Duration::from_secs(60);
/// More than any balancer could take. It bounds the work on a manifest of many hosts and paths.
const MOST_ROUTES: usize = 1000;

/// What a service needs to know about its place on a balancer.
pub(super) struct Front {
    pub target_group: Link,
    pub balancer_group: Link,
    /// What must be in place before tasks are registered as targets.
    pub needs: Vec<Link>,
    pub grace: Duration,
    /// How long a new target may take to be healthy and an old one to drain.
    pub handover: Duration,
}

impl Lowering<'_> {
    pub(super) fn balancers(&mut self) {
        let routed = self
            .manifest
            .services
            .iter()
            .filter_map(|(name, service)| Some((service.http.as_ref()?.public, name)));
        for (is_public, service) in routed.rev().collect::<BTreeMap<_, _>>() {
            self.balancer(is_public, service_path(service).key("http"));
        }
    }

    fn balancer(&mut self, is_public: bool, first_user: KeyPath) {
        let (name, network) = (balancer_name(is_public), self.manifest.network.cidr);
        let origin = || Origin::new(first_user.clone());
        let inside = Peer::Ipv4(network.to_string());
        let group_name = group_name(is_public);
        let group = SecurityGroup {
            name: self.site.security_group_name(&SecurityGroup::key(&group_name), &format!("{name}-alb")),
            vpc: Vpc::link(MAIN),
            ingress: [Permission::tcp(
                HTTP_PORT,
                HTTP_PORT,
                if is_public { Peer::anywhere() } else { inside.clone() },
            )]
            .into(),
            // Each service's group admits the balancer on its port alone. A rule here for each would
            // run into the quota of 60.
            egress: [Permission::tcp(1, u16::MAX, inside)].into(),
            description: "An ecsmith load balancer",
        };
        let group = self.add_named(|desired| &mut desired.security_groups, &group_name, origin(), group);

        let balancer = LoadBalancer {
            name: self.site.balancing_name(&LoadBalancer::key(name), name, network),
            scheme: if is_public {
                LoadBalancerSchemeEnum::InternetFacing
            } else {
                LoadBalancerSchemeEnum::Internal
            },
            subnets: self.subnets(if is_public { Tier::Public } else { Tier::Private }),
            security_groups: [group].into(),
            state: None,
            zones: self.facts.zones.to_vec(),
        };
        let zones = origin().with_path("Subnets", KeyPath::root().key("network").key("zones"));
        let listener = Listener {
            load_balancer: self.add(|desired| &mut desired.load_balancers, name, zones, balancer),
            port: HTTP_PORT.into(),
            protocol: ProtocolEnum::Http,
            default_action: Action::Respond("404".to_owned()),
        };
        self.add(|desired| &mut desired.listeners, &listener_name(is_public), origin(), listener);
    }

    pub(super) fn routes(&mut self, service: &str, http: &Http, mode: NetworkMode) -> Front {
        // A target group serves one balancer for life, so the balancer is part of its key.
        let name = format!("{}.{service}", balancer_name(http.public));
        let (path, drain) = (service_path(service).key("http"), http.drain.unwrap_or(DRAIN));
        // A group cannot change its type either, and the old one goes only once the new one is in use.
        let (target_type, named_for) = match mode {
            NetworkMode::Awsvpc => (TargetTypeEnum::Ip, name.clone()),
            _ => (TargetTypeEnum::Instance, format!("{name}.instance")),
        };
        let group = TargetGroup {
            name: self.site.balancing_name(&TargetGroup::key(named_for), service, self.manifest.network.cidr),
            target_type,
            vpc: Vpc::link(MAIN),
            health_check: health_check(&http.health_check),
            drain_seconds: seconds(drain),
        };
        let checks = group.health_check.interval_seconds.saturating_mul(group.health_check.healthy_threshold);
        let target_group =
            self.add(|desired| &mut desired.target_groups, &name, target_group_origin(&path), group);

        let balancer_group = group_link(http.public);
        let mut needs =
            vec![target_group.clone(), balancer_group.clone(), Listener::link(listener_name(http.public))];
        needs.push(LoadBalancer::link(balancer_name(http.public)));
        needs.extend(self.rules(&name, &path, http, &target_group));
        let grace = http.grace.unwrap_or(GRACE);
        let handover = grace + drain + Duration::from_secs(checks.unsigned_abs().into());
        Front { target_group, balancer_group, needs, grace, handover }
    }

    /// A rule for each host and path, so that each can take its own place in the order.
    fn rules(&mut self, name: &str, path: &KeyPath, http: &Http, target_group: &Link) -> Vec<Link> {
        let mut hosts: Vec<_> = http.hosts.iter().enumerate().map(Some).collect();
        if hosts.is_empty() {
            hosts.push(None);
        }
        let routes =
            hosts.iter().flat_map(|host| http.paths.iter().enumerate().map(move |pattern| (*host, pattern)));
        let rules = routes.take(MOST_ROUTES).enumerate().map(|(index, (host, (position, pattern)))| {
            let mut conditions = BTreeMap::from([(PATH.to_owned(), BTreeSet::from([pattern.clone()]))]);
            let mut origin = Origin::new(path.clone()).with_path(PATH, path.key("path").index(position));
            if let Some((position, host)) = host {
                conditions.insert(HOST.to_owned(), [host.to_lowercase()].into());
                origin = origin.with_path(HOST, path.key("host").index(position));
            }
            let rule = ListenerRule {
                listener: Listener::link(listener_name(http.public)),
                priority: 0,
                conditions,
                action: Action::Forward(target_group.clone()),
                is_public: http.public,
            };
            let name = if index == 0 { name.to_owned() } else { format!("{name}.{}", index + 1) };
            self.add(|desired| &mut desired.listener_rules, &name, origin, rule)
        });
        rules.collect()
    }
}

fn balancer_name(is_public: bool) -> &'static str {
    if is_public { "public" } else { "internal" }
}

fn group_name(is_public: bool) -> String {
    format!("balancer.{}", balancer_name(is_public))
}

pub(super) fn group_link(is_public: bool) -> Link {
    SecurityGroup::link(group_name(is_public))
}

fn listener_name(is_public: bool) -> String {
    listener::name(balancer_name(is_public), HTTP_PORT.into())
}

/// Quicker than AWS's defaults. Of the interval and the timeout, one that is left out fits the other.
fn health_check(check: &HttpHealthCheck) -> HealthCheck {
    let timeout = check.timeout.map(seconds);
    let interval =
        check.interval.map_or_else(|| timeout.unwrap_or(5).saturating_add(5).clamp(10, 300), seconds);
    HealthCheck {
        protocol: ProtocolEnum::Http,
        port: TRAFFIC_PORT.to_owned(),
        path: check.path.as_deref().unwrap_or("/").to_owned(),
        codes: check.codes.as_deref().unwrap_or("200-399").to_owned(),
        interval_seconds: interval,
        timeout_seconds: timeout.unwrap_or((interval - 1).clamp(2, 5)),
        healthy_threshold: check.healthy_threshold.map_or(2, int),
        unhealthy_threshold: check.unhealthy_threshold.map_or(3, int),
    }
}

fn target_group_origin(http: &KeyPath) -> Origin {
    Origin::new(http.clone())
        .with("HealthCheckPath", &["health_check", "path"])
        .with("Matcher", &["health_check", "codes"])
        .with("HealthCheckIntervalSeconds", &["health_check", "interval"])
        .with("HealthCheckTimeoutSeconds", &["health_check", "timeout"])
        .with("HealthyThresholdCount", &["health_check", "healthy_threshold"])
        .with("UnhealthyThresholdCount", &["health_check", "unhealthy_threshold"])
        .with("Attributes", &["drain"])
}

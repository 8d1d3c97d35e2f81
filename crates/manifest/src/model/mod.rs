//! What a manifest says, once its environment and variables are applied.
//!
//! `None` means that the key was left out, and that the layer which knows AWS picks the value.

mod pool;
mod scheduling;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use ipnet::Ipv4Net;

pub use self::pool::*;
pub use self::scheduling::*;

/// One stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub identity: Identity,
    pub protect: bool,
    pub tags: BTreeMap<String, String>,
    pub network: Network,
    pub cluster: Cluster,
    pub capacity: BTreeMap<String, Pool>,
    pub services: BTreeMap<String, Service>,
}

/// Which stack this is, and where it lives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub env: Option<String>,
    pub region: Option<String>,
    pub account: Option<String>,
}

impl Identity {
    /// The stack's name in AWS: `name`, or `name-env`.
    pub fn stack(&self) -> String {
        match &self.env {
            Some(env) => format!("{}-{env}", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub cidr: Ipv4Net,
    pub zones: Zones,
    pub nat: Nat,
}

impl Default for Network {
    fn default() -> Self {
        let cidr = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 16);
        Self { cidr, zones: Zones::Count(2), nat: Nat::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Zones {
    Count(u8),
    Named(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Nat {
    None,
    #[default]
    Single,
    PerZone,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    pub insights: Insights,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Insights {
    #[default]
    Disabled,
    Enabled,
    Enhanced,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    /// The main container. Its keys are inline in the file.
    pub container: Container,
    /// CPU units for the whole task.
    pub cpu: Option<u32>,
    /// MiB for the whole task.
    pub memory: Option<u32>,
    pub count: Count,
    /// Never empty, and names no provider twice.
    pub capacity: Vec<Share>,
    pub architecture: Option<Architecture>,
    /// Whole GPUs for each task.
    pub gpu: u32,
    pub network_mode: NetworkMode,
    pub placement: Placement,
    pub http: Option<Http>,
    pub logs: Logs,
    pub deploy: Deploy,
}

impl Default for Service {
    fn default() -> Self {
        Self {
            container: Container::default(),
            cpu: None,
            memory: None,
            count: Count::Tasks(1),
            capacity: vec![Share::default()],
            architecture: None,
            gpu: 0,
            network_mode: NetworkMode::default(),
            placement: Placement::default(),
            http: None,
            logs: Logs::default(),
            deploy: Deploy::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Architecture {
    #[default]
    X86_64,
    Arm64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Container {
    pub image: String,
    pub port: Option<u16>,
    pub command: Option<Vec<String>>,
    pub entrypoint: Option<Vec<String>>,
    pub working_dir: Option<String>,
    pub user: Option<String>,
    pub env: BTreeMap<String, String>,
    pub stop_timeout: Option<Duration>,
    pub health_check: Option<ContainerHealthCheck>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerHealthCheck {
    pub command: HealthCommand,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    pub start_period: Option<Duration>,
}

/// A health check's command, without Docker's leading `CMD` or `CMD-SHELL`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HealthCommand {
    Shell(String),
    Exec(Vec<String>),
}

impl Default for HealthCommand {
    fn default() -> Self {
        Self::Exec(Vec::new())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Http {
    /// The key `path`. Never empty.
    pub paths: Vec<String>,
    /// The key `host`. Empty matches every host.
    pub hosts: Vec<String>,
    pub public: bool,
    pub health_check: HttpHealthCheck,
    pub grace: Option<Duration>,
    pub drain: Option<Duration>,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            paths: vec!["/*".to_owned()],
            hosts: Vec::new(),
            public: false,
            health_check: HttpHealthCheck::default(),
            grace: None,
            drain: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HttpHealthCheck {
    pub path: Option<String>,
    pub codes: Option<String>,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    pub healthy_threshold: Option<u32>,
    pub unhealthy_threshold: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Logs {
    pub retention: Retention,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Days(u32),
    Forever,
}

impl Default for Retention {
    fn default() -> Self {
        Self::Days(30)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deploy {
    pub min_healthy_percent: Option<u32>,
    pub max_percent: Option<u32>,
    /// Whether ECS's circuit breaker rolls a failed release back.
    pub rollback: bool,
}

impl Default for Deploy {
    fn default() -> Self {
        Self { min_healthy_percent: None, max_percent: None, rollback: true }
    }
}

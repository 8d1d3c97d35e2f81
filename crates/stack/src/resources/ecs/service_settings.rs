//! The parts of a service's settings, each to and from ECS's form.

use std::collections::BTreeSet;
use std::fmt;

use ecsmith_aws::ecs;
use ecsmith_engine::{Ids, Link};
use serde::{Serialize, Serializer};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    /// One task on each host.
    Daemon,
    #[serde(untagged)]
    Tasks(i32),
}

impl Count {
    pub(crate) fn tasks(self) -> Option<i32> {
        match self {
            Self::Daemon => None,
            Self::Tasks(count) => Some(count),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Network {
    pub subnets: BTreeSet<Link>,
    pub security_groups: BTreeSet<Link>,
    pub public_ip: bool,
}

impl Network {
    pub(super) fn read(live: &ecs::AwsVpcConfiguration, ids: &Ids) -> Self {
        let links = |live: &[String]| live.iter().map(|id| ids.link(id)).collect();
        Self {
            subnets: links(&live.subnets),
            security_groups: links(&live.security_groups),
            public_ip: live.assign_public_ip == Some(ecs::AssignPublicIp::Enabled),
        }
    }

    pub(crate) fn wire(&self, ids: &Ids) -> ecs::NetworkConfiguration {
        let public_ip =
            if self.public_ip { ecs::AssignPublicIp::Enabled } else { ecs::AssignPublicIp::Disabled };
        let awsvpc = ecs::AwsVpcConfiguration {
            subnets: self.subnets.iter().map(|subnet| ids.of(subnet)).collect(),
            security_groups: self.security_groups.iter().map(|group| ids.of(group)).collect(),
            assign_public_ip: Some(public_ip),
            ..Default::default()
        };
        ecs::NetworkConfiguration { awsvpc_configuration: Some(awsvpc), ..Default::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub behind: Behind,
    pub container: String,
    pub port: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Behind {
    Group(Link),
    /// A Classic Load Balancer, by name.
    Classic(String),
}

impl Target {
    pub(super) fn read(live: &ecs::LoadBalancer, ids: &Ids) -> Self {
        let behind = match text(&live.target_group_arn) {
            "" => Behind::Classic(text(&live.load_balancer_name).to_owned()),
            group => Behind::Group(ids.link(group)),
        };
        Self {
            behind,
            container: text(&live.container_name).to_owned(),
            port: live.container_port.unwrap_or_default(),
        }
    }

    pub(super) fn wire(&self, ids: &Ids) -> ecs::LoadBalancer {
        let (target_group_arn, load_balancer_name) = match &self.behind {
            Behind::Group(group) => (Some(ids.of(group)), None),
            Behind::Classic(name) => (None, Some(name.clone())),
        };
        ecs::LoadBalancer {
            target_group_arn,
            load_balancer_name,
            container_name: Some(self.container.clone()),
            container_port: Some(self.port),
            ..Default::default()
        }
    }

    pub(crate) fn group(&self) -> Option<&Link> {
        match &self.behind {
            Behind::Group(group) => Some(group),
            Behind::Classic(_) => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.behind {
            Behind::Group(group) => write!(f, "{}:{} in {group}", self.container, self.port),
            Behind::Classic(name) => write!(f, "{}:{} behind {name}", self.container, self.port),
        }
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Where ECS registers the tasks in Cloud Map. Only SRV records have a port.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Registration {
    pub registry: Link,
    pub container: Option<String>,
    pub port: Option<i32>,
}

impl Registration {
    pub(super) fn read(live: &ecs::ServiceRegistry, ids: &Ids) -> Self {
        Self {
            registry: ids.link(text(&live.registry_arn)),
            container: live.container_name.clone().filter(|name| !name.is_empty()),
            port: live.container_port.filter(|port| *port > 0),
        }
    }

    pub(super) fn wire(&self, ids: &Ids) -> ecs::ServiceRegistry {
        ecs::ServiceRegistry {
            registry_arn: Some(ids.of(&self.registry)),
            container_name: self.container.clone(),
            container_port: self.port,
            ..Default::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deploy {
    pub min_healthy_percent: i32,
    pub max_percent: i32,
    pub circuit_breaker: bool,
    pub rollback: bool,
    pub zone_rebalancing: bool,
}

impl Deploy {
    /// ECS's minimum healthy and maximum percent.
    pub(crate) fn default_percents(count: Count) -> (i32, i32) {
        if count == Count::Daemon { (0, 100) } else { (100, 200) }
    }

    /// ECS's defaults apply to each member on its own, not just to an absent block.
    pub(super) fn read(service: &ecs::Service, count: Count) -> Self {
        let (least, most) = Self::default_percents(count);
        let configuration = service.deployment_configuration.clone().unwrap_or_default();
        let breaker = configuration.deployment_circuit_breaker.unwrap_or_default();
        Self {
            min_healthy_percent: configuration.minimum_healthy_percent.unwrap_or(least),
            max_percent: configuration.maximum_percent.unwrap_or(most),
            circuit_breaker: breaker.enable.unwrap_or_default(),
            rollback: breaker.rollback.unwrap_or_default(),
            zone_rebalancing: service.availability_zone_rebalancing
                == Some(ecs::AvailabilityZoneRebalancing::Enabled),
        }
    }

    pub(super) fn wire(&self) -> ecs::DeploymentConfiguration {
        ecs::DeploymentConfiguration {
            minimum_healthy_percent: Some(self.min_healthy_percent),
            maximum_percent: Some(self.max_percent),
            deployment_circuit_breaker: Some(ecs::DeploymentCircuitBreaker {
                enable: Some(self.circuit_breaker),
                rollback: Some(self.rollback),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    pub(super) fn rebalancing(&self) -> ecs::AvailabilityZoneRebalancing {
        use ecs::AvailabilityZoneRebalancing::{Disabled, Enabled};
        if self.zone_rebalancing { Enabled } else { Disabled }
    }
}

//! Choosing a host for a task.
//!
//! Guide: "Define which container instances Amazon ECS uses for tasks" and "Use strategies to define Amazon
//! ECS task placement".

pub mod expression;
mod resources;

use ecsmith_aws::ecs::{
    self as api, PlacementConstraintType as Constraint, PlacementStrategyType as Strategy,
};
use serde::{Deserialize, Serialize};

pub use self::resources::{DYNAMIC_PORTS, Lack, Resources};
use super::definitions::{log_driver, windows_family};
use super::hosts::Host;
use super::tasks::Task;
use super::{Ecs, INVALID, count};
use crate::context::Cx;
use crate::ids::fingerprint;
use crate::refusal::Reply;
use crate::text::text;

const ZONE: &str = "attribute:ecs.availability-zone";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub constraints: Vec<api::PlacementConstraint>,
    pub strategy: Vec<api::PlacementStrategy>,
}

/// What Bottlerocket's agent may lack (bottlerocket-os/bottlerocket#1080, and its settings reference).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Capability {
    EfsAuth,
    Privileged,
}

impl Capability {
    fn needed_by(definition: &api::TaskDefinition) -> Vec<Self> {
        let mut shares = definition.volumes.iter().filter_map(|it| it.efs_volume_configuration.as_ref());
        let needs = [
            (
                Self::EfsAuth,
                shares.any(|it| it.transit_encryption == Some(api::EFSTransitEncryption::Enabled)),
            ),
            (Self::Privileged, definition.container_definitions.iter().any(|it| it.privileged == Some(true))),
        ];
        needs.into_iter().filter_map(|(capability, is_needed)| is_needed.then_some(capability)).collect()
    }
}

/// What a task asks of a host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Demand {
    pub needs: Resources,
    pub architecture: Option<String>,
    /// Every host here runs Linux.
    #[serde(default)]
    pub needs_windows: bool,
    #[serde(default)]
    pub is_bridged: bool,
    /// Model, ContainerDefinition.logConfiguration: a host's agent must offer each.
    #[serde(default)]
    log_drivers: Vec<String>,
    #[serde(default)]
    capabilities: Vec<Capability>,
    /// With its definition's constraints.
    pub rules: Rules,
    pub network: Option<api::AwsVpcConfiguration>,
}

/// Why there is no room for a task.
pub enum Miss {
    NoHosts,
    /// The host that came closest, by id.
    Closest(String, Lack),
    FargateQuota,
    FargateShortage,
}

/// Guide: "Amazon ECS service event messages" and "Amazon ECS API failure reasons". The curly apostrophe is
/// AWS's.
impl Miss {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoHosts => "No Container Instances were found in your cluster",
            Self::Closest(_, lack) => lack.reason(),
            Self::FargateQuota => "You’ve reached the limit on the number of vCPUs you can run concurrently",
            Self::FargateShortage => {
                "Capacity is unavailable at this time. Please try again later or in a different availability \
                 zone"
            }
        }
    }

    pub fn event(&self) -> String {
        let cause = match self {
            Self::NoHosts | Self::Closest(..) => " because no container instance met all of its requirements",
            Self::FargateQuota | Self::FargateShortage => "",
        };
        let detail = match self {
            Self::Closest(host, lack) => {
                format!("The closest matching (container-instance {host}) {}", lack.complaint())
            }
            _ => format!("Reason: {}", self.reason()),
        };
        format!(
            "was unable to place a task{cause}. {detail}. For more information, see the Troubleshooting \
             section of the Amazon ECS Developer Guide."
        )
    }
}

impl Rules {
    /// What a request leaves out keeps its value. Model: PlacementConstraint and PlacementStrategy.
    pub fn changed(&self, request: &api::UpdateService) -> Reply<Self> {
        let mut rules = self.clone();
        if !request.placement_constraints.is_absent() {
            ensure!(
                request.placement_constraints.len() <= 10,
                INVALID,
                "placementConstraints can have at most 10 items."
            );
            request.placement_constraints.iter().try_for_each(check_constraint)?;
            rules.constraints = request.placement_constraints.to_vec();
        }
        if !request.placement_strategy.is_absent() {
            ensure!(
                request.placement_strategy.len() <= 5,
                INVALID,
                "placementStrategy can have at most 5 items."
            );
            rules.strategy =
                request.placement_strategy.iter().cloned().map(read_strategy).collect::<Reply<_>>()?;
        }
        Ok(rules)
    }

    /// Guide, "Balancing an Amazon ECS service across Availability Zones".
    pub fn allow_rebalancing(&self) -> bool {
        self.strategy.first().is_none_or(|first| text(&first.field) == ZONE)
            && !self.constraints.iter().any(|constraint| text(&constraint.expression).contains(ZONE))
    }

    fn want_distinct_hosts(&self) -> bool {
        self.constraints.iter().any(|constraint| constraint.r#type == Some(Constraint::DistinctInstance))
    }
}

fn check_constraint(constraint: &api::PlacementConstraint) -> Reply<()> {
    match (&constraint.r#type, &constraint.expression) {
        (Some(Constraint::MemberOf), Some(given)) => expression::check(given),
        (Some(Constraint::DistinctInstance), None) => Ok(()),
        _ => refuse!(
            INVALID,
            "A placement constraint is memberOf with an expression, or distinctInstance without one."
        ),
    }
}

/// Terraform, ecs/service.go: `cpu` and `memory` come back in upper case.
fn read_strategy(mut strategy: api::PlacementStrategy) -> Reply<api::PlacementStrategy> {
    match (&strategy.r#type, text(&strategy.field)) {
        (Some(Strategy::Random), "") | (Some(Strategy::Spread), "instanceId" | "host") => {}
        (Some(Strategy::Spread), field) if field.starts_with("attribute:") => {}
        (Some(Strategy::Binpack), field @ ("cpu" | "CPU" | "memory" | "MEMORY")) => {
            strategy.field = Some(field.to_uppercase())
        }
        (_, field) => refuse!(
            INVALID,
            "The placement strategy's type is not valid, or does not take the field '{field}'."
        ),
    }
    Ok(strategy)
}

impl Demand {
    pub fn new(
        definition: &api::TaskDefinition,
        rules: &Rules,
        network: Option<api::AwsVpcConfiguration>,
    ) -> Self {
        let mut rules = rules.clone();
        rules.constraints.extend(definition.placement_constraints.iter().map(|own| {
            api::PlacementConstraint {
                r#type: Some(Constraint::MemberOf),
                expression: own.expression.clone(),
                ..Default::default()
            }
        }));
        let architecture =
            definition.runtime_platform.as_ref().and_then(|platform| platform.cpu_architecture.as_ref());
        let drivers = definition.container_definitions.iter().filter_map(log_driver);
        Self {
            log_drivers: drivers
                .filter(|it| **it != api::LogDriver::Awsfirelens)
                .map(ToString::to_string)
                .collect(),
            needs: Resources::of_task(definition),
            capabilities: Capability::needed_by(definition),
            architecture: architecture.map(|name| name.as_str().to_lowercase()),
            is_bridged: matches!(definition.network_mode, None | Some(api::NetworkMode::Bridge)),
            needs_windows: windows_family(definition).is_some()
                || definition
                    .volumes
                    .iter()
                    .any(|volume| volume.fsx_windows_file_server_volume_configuration.is_some()),
            rules,
            network,
        }
    }

    /// Its subnet in a host's zone.
    pub fn subnet_near(&self, cx: &Cx, host: &Host) -> Option<String> {
        let mut subnets =
            self.network.iter().flat_map(|network| &network.subnets).filter_map(|id| cx.ec2.subnets.get(id));
        subnets
            .find(|subnet| subnet.zone == host.zone && subnet.vpc == host.vpc)
            .map(|subnet| subnet.id.clone())
    }

    /// Why a host would not do, however empty it was.
    pub fn objection(&self, cx: &Cx, host: &Host) -> Option<Lack> {
        let facts = host.facts();
        let mut expressions =
            self.rules.constraints.iter().filter_map(|constraint| constraint.expression.as_ref());
        let lacks_driver = |offered: &Vec<String>| self.log_drivers.iter().any(|it| !offered.contains(it));
        let objections = [
            (
                Lack::Attribute,
                self.architecture
                    .as_ref()
                    .is_some_and(|wanted| facts.get("attribute:ecs.cpu-architecture") != Some(wanted)),
            ),
            (Lack::Attribute, self.needs_windows || host.log_drivers.as_ref().is_some_and(lacks_driver)),
            (Lack::Attribute, self.capabilities.iter().any(|it| host.lacks.contains(it))),
            (Lack::Membership, expressions.any(|given| expression::evaluate(given, &facts) != Some(true))),
            (Lack::Zone, self.network.is_some() && self.subnet_near(cx, host).is_none()),
        ];
        objections.into_iter().find(|(_, raised)| *raised).map(|(lack, _)| lack)
    }
}

impl Ecs {
    pub(super) fn tasks_on<'a>(&'a self, host: &'a str) -> impl Iterator<Item = &'a Task> {
        self.live_tasks().filter(move |task| task.host() == Some(host))
    }

    /// A task holds what it took until it has stopped.
    pub(super) fn remaining(&self, host: &Host) -> Resources {
        let mut free = host.resources.clone();
        self.tasks_on(&host.id)
            .filter_map(|task| task.demand.as_ref())
            .for_each(|demand| free.take(&demand.needs));
        free
    }
}

/// Chooses among the cluster's hosts, or considers `only` that one. A task with a launch type may go on any
/// provider's host, but not on one that ECS manages.
pub fn choose(cx: &Cx, task: &Task, demand: &Demand, only: Option<&str>) -> Result<String, Miss> {
    let candidates = cx.ecs.hosts.values().filter(|host| {
        let offered = if task.provider.is_some() { host.provider == task.provider } else { !host.managed };
        offered && host.cluster == task.cluster && host.is_active() && only.is_none_or(|id| id == host.id)
    });
    let lack = |host: &Host| {
        let crowded = || {
            demand.rules.want_distinct_hosts()
                && cx.ecs.tasks_on(&host.id).any(|other| other.group() == task.group())
        };
        (!host.is_connected(cx))
            .then_some(Lack::Agent)
            .or_else(|| demand.objection(cx, host))
            .or_else(|| crowded().then_some(Lack::Distinctness))
            .or_else(|| cx.ecs.remaining(host).lack(&demand.needs))
    };
    let judged: Vec<_> = candidates.map(|host| (host, lack(host))).collect();
    let fitting = judged.iter().filter(|(_, lack)| lack.is_none());
    fitting
        .min_by_key(|(host, _)| rank(cx.ecs, task, &demand.rules, host))
        .map(|(host, _)| host.id.clone())
        .ok_or_else(|| {
            let misses = judged.iter().filter_map(|(host, lack)| Some((host.id.clone(), (*lack)?)));
            misses.max_by_key(|(_, lack)| *lack).map_or(Miss::NoHosts, |(id, lack)| Miss::Closest(id, lack))
        })
}

/// Lower is better. With no strategy, tasks spread over zones. Unverified: ties go to the host with the
/// fewest of the group's tasks.
fn rank(ecs: &Ecs, task: &Task, rules: &Rules, host: &Host) -> Vec<i64> {
    let peers = ecs.live_tasks().filter(|other| other.is_peer_of(task));
    let peers: Vec<_> =
        peers.filter_map(|other| ecs.hosts.get(other.host()?)).filter(|host| host.is_active()).collect();
    let spread = |field: &str| {
        let name = field.strip_prefix("attribute:");
        let alike = |other: &&&Host| {
            name.map_or(other.id == host.id, |name| other.attributes.get(name) == host.attributes.get(name))
        };
        i64::from(count(peers.iter().filter(alike)))
    };
    let score = |strategy: &api::PlacementStrategy| match (&strategy.r#type, text(&strategy.field)) {
        (Some(Strategy::Binpack), "CPU") => ecs.remaining(host).cpu.into(),
        (Some(Strategy::Binpack), _) => ecs.remaining(host).memory.into(),
        (Some(Strategy::Spread), field) => spread(field),
        _ => fingerprint(&format!("{}{}", task.id, host.id)).cast_signed(),
    };
    let usual = rules.strategy.is_empty().then(|| spread(ZONE));
    rules.strategy.iter().map(score).chain(usual).chain([spread("instanceId")]).collect()
}

/// How many new hosts these tasks need. `fresh` gives what a host launched for a task would have, or `None`
/// if none could hold it. Gives the task that each host is launched for.
pub fn pack<'a>(
    tasks: impl Iterator<Item = &'a Task>,
    fresh: impl Fn(&Demand) -> Option<Resources>,
) -> Vec<&'a Task> {
    let mut hosts: Vec<(&Task, Resources)> = Vec::new();
    for (task, demand) in tasks.filter_map(|task| Some((task, task.demand.as_ref()?))) {
        let shares = |(first, free): &&mut (&Task, Resources)| {
            free.lack(&demand.needs).is_none()
                && !(demand.rules.want_distinct_hosts() && first.group() == task.group())
        };
        if let Some((_, free)) = hosts.iter_mut().find(shares) {
            free.take(&demand.needs);
        } else if let Some(mut free) = fresh(demand) {
            free.take(&demand.needs);
            hosts.push((task, free));
        }
    }
    hosts.into_iter().map(|(task, _)| task).collect()
}

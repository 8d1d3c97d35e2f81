//! The parts of a service that a deployment rolls out.
//!
//! Model: CreateService and UpdateService. Reported texts.

use ecsmith_aws::{Service, ecs as api};
use serde::{Deserialize, Serialize};

use super::{balancing, connect, registration, volumes};
use crate::context::Cx;
use crate::ecs::clusters::Cluster;
use crate::ecs::definitions::check_runnable;
use crate::ecs::providers::Kind;
use crate::ecs::strategy::{self, Strategy};
use crate::ecs::{CLIENT, Ecs, INVALID, check_enum};
use crate::refusal::{Refusal, Reply};
use crate::text::text;

/// The Fargate platform version for Linux.
pub const PLATFORM: &str = "1.4.0";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// The task definition's ARN.
    pub definition: String,
    /// Set only when `strategy` is empty.
    pub launch_type: Option<api::LaunchType>,
    pub strategy: Strategy,
    /// The launch type that `strategy` took over from.
    #[serde(default)]
    former_launch_type: Option<api::LaunchType>,
    pub platform_version: Option<String>,
    pub network: Option<api::AwsVpcConfiguration>,
    pub load_balancers: Vec<api::LoadBalancer>,
    /// For each of those that has a pair of target groups, the one that this deployment's tasks join.
    #[serde(default)]
    pub resolved_groups: Vec<String>,
    #[serde(default)]
    pub registries: Vec<api::ServiceRegistry>,
    /// `None` unless it is enabled.
    #[serde(default)]
    pub connect: Option<api::ServiceConnectConfiguration>,
    #[serde(default)]
    pub volumes: Vec<api::ServiceVolumeConfiguration>,
}

impl Release {
    /// Model, CreateService.capacityProviderStrategy: with neither a strategy nor a launch type, the
    /// cluster's default is copied. Without that too, it runs on EC2.
    pub fn blank(
        cluster: &Cluster,
        launch_type: &Option<api::LaunchType>,
        strategy: &[api::CapacityProviderStrategyItem],
    ) -> Reply<Self> {
        let on = |launch_type| Self { launch_type: Some(launch_type), ..Self::default() };
        Ok(match (launch_type, strategy.is_empty()) {
            (Some(_), false) => refuse!(
                INVALID,
                "Specifying both a launch type and capacity provider strategy is not supported. Remove one \
                 and try again."
            ),
            (Some(kind @ (api::LaunchType::Fargate | api::LaunchType::Ec2)), true) => on(kind.clone()),
            (Some(api::LaunchType::ManagedInstances), true) => {
                refuse!(
                    INVALID,
                    "To use Managed Instances, specify a capacity provider strategy and no launch type."
                )
            }
            (Some(other), true) => {
                return Err(Refusal::not_simulated(format_args!("the launch type {other}")));
            }
            (None, true) if cluster.default_strategy.is_empty() => on(api::LaunchType::Ec2),
            (None, _) => Self { strategy: cluster.default_strategy.clone(), ..Self::default() },
        })
    }

    /// The target groups or the Classic balancer that its tasks join, each with a container port.
    pub fn targets(&self) -> impl Iterator<Item = (&str, i32)> {
        self.load_balancers.iter().enumerate().filter_map(|(index, entry)| {
            let named = entry.target_group_arn.as_ref().or(entry.load_balancer_name.as_ref());
            Some((self.resolved_groups.get(index).or(named)?.as_str(), entry.container_port?))
        })
    }

    pub fn on_fargate(&self) -> bool {
        self.launch_type == Some(api::LaunchType::Fargate)
            || self.strategy.iter().any(|item| strategy::PROVIDERS.contains(&text(&item.capacity_provider)))
    }

    /// The launch type that its tasks show.
    pub fn runs_on(&self, ecs: &Ecs) -> api::LaunchType {
        match self.strategy.first().and_then(|item| ecs.provider_kind(text(&item.capacity_provider))) {
            _ if self.on_fargate() => api::LaunchType::Fargate,
            Some(Kind::Managed) => api::LaunchType::ManagedInstances,
            _ => api::LaunchType::Ec2,
        }
    }

    /// Guide, "Amazon ECS launch types and capacity providers": a service can go to any strategy, but from
    /// one only back to the launch type that it was created with.
    fn switch_to(&mut self, strategy: Strategy) -> Reply<()> {
        let original = self.launch_type.take().or(self.former_launch_type.take());
        if strategy.is_empty() {
            ensure!(
                original.is_some(),
                INVALID,
                "The capacity provider strategy cannot be removed from a service that was not created with a \
                 launch type."
            );
            self.launch_type = original;
        } else {
            self.former_launch_type = original;
        }
        self.strategy = strategy;
        Ok(())
    }

    /// What a request leaves out keeps its value, and an empty list clears one.
    pub fn changed(&self, cx: &Cx, cluster: &Cluster, request: &api::UpdateService) -> Reply<Self> {
        let release = self.changed_for_task_set(cx, cluster, request)?;
        if release != *self {
            balancing::check_attached(cx, &release.load_balancers)?;
        }
        Ok(release)
    }

    /// CodeDeploy's replacement task set may join a target group that no listener names yet.
    pub fn changed_for_task_set(
        &self,
        cx: &Cx,
        cluster: &Cluster,
        request: &api::UpdateService,
    ) -> Reply<Self> {
        let mut release = self.clone();
        if let Some(reference) = &request.task_definition {
            release.definition = deployable(cx, reference)?;
        }
        if !request.capacity_provider_strategy.is_absent() {
            release.switch_to(strategy::read(
                cx.ecs,
                &request.capacity_provider_strategy,
                &cluster.providers,
            )?)?;
        }
        if let Some(network) = &request.network_configuration {
            release.network =
                network.awsvpc_configuration.clone().map(|network| read_network(cx, network)).transpose()?;
        }
        if !request.load_balancers.is_absent() {
            release.load_balancers = request.load_balancers.to_vec();
        }
        if !request.service_registries.is_absent() {
            release.registries = request.service_registries.to_vec();
        }
        if let Some(given) = &request.service_connect_configuration {
            release.connect = connect::read(cx, cluster, given)?;
        }
        if !request.volume_configurations.is_absent() {
            release.volumes = volumes::read(cx, &request.volume_configurations)?;
        }
        let kept = self.platform_version.clone().filter(|_| release.on_fargate());
        release.platform_version = request.platform_version.clone().or(kept);
        if release.on_fargate() {
            release.platform_version.get_or_insert_with(|| "LATEST".to_owned());
        }
        if release != *self {
            release.check(cx)?;
        }
        Ok(release)
    }

    fn check(&self, cx: &Cx) -> Reply<()> {
        let Some(definition) = cx.ecs.revision(&self.definition).map(|revision| &revision.definition) else {
            refuse!(INVALID, "Task definition can not be blank.");
        };
        match (definition.network_mode == Some(api::NetworkMode::Awsvpc), &self.network) {
            (true, None) => refuse!(
                INVALID,
                "Network Configuration must be provided when networkMode 'awsvpc' is specified."
            ),
            (false, Some(_)) => refuse!(
                INVALID,
                "Network Configuration is not valid for the given networkMode of this task definition."
            ),
            _ => {}
        }
        self.check_platform(definition)?;
        let managed = self.runs_on(cx.ecs) == api::LaunchType::ManagedInstances;
        let compatible =
            !managed || definition.compatibilities.contains(&api::Compatibility::ManagedInstances);
        ensure!(compatible, INVALID, "Task definition does not support launch_type MANAGED_INSTANCES.");
        balancing::check(cx, definition, &self.load_balancers)?;
        registration::check(cx, definition, &self.registries)?;
        self.connect.iter().try_for_each(|given| connect::check(definition, given))?;
        check_runnable(definition)
    }

    fn check_platform(&self, definition: &api::TaskDefinition) -> Reply<()> {
        if !self.on_fargate() {
            ensure!(
                self.platform_version.is_none(),
                INVALID,
                "The platform version must be null when specifying an EC2 launch type."
            );
            ensure!(
                !self.assigns_public_ip(),
                INVALID,
                "Assign public IP is not supported for this launch type."
            );
            return Ok(());
        }
        let compatible = definition.compatibilities.contains(&api::Compatibility::Fargate);
        ensure!(compatible, INVALID, "Task definition does not support launch_type FARGATE.");
        let known = ["LATEST", platform(definition)].contains(&text(&self.platform_version));
        ensure!(known, "PlatformUnknownException", "The specified platform does not exist.");
        Ok(())
    }

    /// The container that Service Connect adds to each task, as far as it needs anything to start.
    pub fn proxy(&self) -> Option<api::ContainerDefinition> {
        self.connect.as_ref().map(|connect| api::ContainerDefinition {
            name: Some("ecs-service-connect-proxy".to_owned()),
            log_configuration: connect.log_configuration.clone(),
            ..Default::default()
        })
    }

    pub fn assigns_public_ip(&self) -> bool {
        self.network
            .as_ref()
            .is_some_and(|network| network.assign_public_ip == Some(api::AssignPublicIp::Enabled))
    }

    pub fn network_configuration(&self) -> Option<api::NetworkConfiguration> {
        self.network.clone().map(|network| api::NetworkConfiguration {
            awsvpc_configuration: Some(network),
            ..Default::default()
        })
    }
}

/// Model, DeregisterTaskDefinition: an inactive revision keeps running, but cannot be deployed.
fn deployable(cx: &Cx, reference: &str) -> Reply<String> {
    let Some(revision) = cx.ecs.revision(reference) else { refuse!(CLIENT, "TaskDefinition not found.") };
    ensure!(revision.is(api::TaskDefinitionStatus::Active), CLIENT, "TaskDefinition is inactive");
    if revision.definition.execution_role_arn.is_some() || revision.definition.task_role_arn.is_some() {
        cx.env.authorize(Service::Ecs, "iam:PassRole")?;
    }
    Ok(revision.arn().to_owned())
}

/// Subnets and groups are sets, and come back in an order of their own.
fn read_network(cx: &Cx, mut network: api::AwsVpcConfiguration) -> Reply<api::AwsVpcConfiguration> {
    check_enum("assignPublicIp", network.assign_public_ip.as_ref(), api::AssignPublicIp::VALUES)?;
    ensure!(!network.subnets.is_empty(), INVALID, "subnets can not be empty.");
    ensure!(network.subnets.len() <= 16, INVALID, "subnets can have at most 16 items.");
    ensure!(network.security_groups.len() <= 5, INVALID, "securityGroups can have at most 5 items.");
    let mut vpcs = std::collections::BTreeSet::new();
    for id in &network.subnets {
        let Ok(subnet) = cx.ec2.subnets.find(&cx.env, id) else {
            refuse!(
                INVALID,
                "Error retrieving subnet information for [{id}]: The subnet ID '{id}' does not exist \
                 (ErrorCode: InvalidSubnetID.NotFound)"
            );
        };
        vpcs.insert(&subnet.vpc);
    }
    for id in &network.security_groups {
        let Ok(group) = cx.ec2.groups.find(&cx.env, id) else {
            refuse!(
                INVALID,
                "Error retrieving security group information for [{id}]: The security group '{id}' does not \
                 exist (ErrorCode: InvalidGroup.NotFound)"
            );
        };
        vpcs.insert(&group.vpc);
    }
    ensure!(vpcs.len() == 1, INVALID, "At least one security group or subnet belongs to a different VPC.");
    for ids in [network.subnets.to_mut(), network.security_groups.to_mut()] {
        ids.sort_by(|left, right| right.cmp(left));
        ids.dedup();
    }
    network.assign_public_ip.get_or_insert(api::AssignPublicIp::Disabled);
    Ok(network)
}

pub fn is_windows(definition: &api::TaskDefinition) -> bool {
    let platform = definition.runtime_platform.as_ref();
    platform
        .and_then(|platform| platform.operating_system_family.as_ref())
        .is_some_and(|system| system.as_str() != "LINUX")
}

/// Guide, "Fargate platform versions": what LATEST stands for, which is the only version on offer.
pub fn platform(definition: &api::TaskDefinition) -> &'static str {
    if is_windows(definition) { "1.0.0" } else { PLATFORM }
}

//! A service's settings as ECS's requests.

use ecsmith_aws::{Aws, Error, List, ecs};
use ecsmith_engine::Ids;

use super::ACTIVE;
use super::service::{Count, Deploy, Network, Service};
use crate::resources::has_tags;
use crate::text;

impl Service {
    /// Capacity is always stated, or ECS would copy the cluster's default onto the service. There is
    /// never a `role`: the service-linked one serves.
    pub(crate) fn create_request(&self, ids: &Ids) -> ecs::CreateService {
        let (launch_type, placement) = (self.capacity.launch_type(), &self.placement);
        ecs::CreateService {
            cluster: Some(self.cluster.clone()),
            service_name: Some(self.name.clone()),
            task_definition: Some(ids.of(&self.task_definition)),
            desired_count: self.count.tasks(),
            scheduling_strategy: (self.count == Count::Daemon).then_some(ecs::SchedulingStrategy::Daemon),
            capacity_provider_strategy: list_if(launch_type.is_none(), || self.capacity.strategy(ids)),
            launch_type,
            placement_strategy: list_if(!placement.strategies.is_empty(), || {
                placement.strategies.clone().into()
            }),
            placement_constraints: list_if(!placement.constraints.is_empty(), || {
                placement.constraints.clone().into()
            }),
            network_configuration: self.network.as_ref().map(|network| network.wire(ids)),
            load_balancers: list_if(!self.targets.is_empty(), || self.load_balancers(ids)),
            health_check_grace_period_seconds: Some(self.grace_seconds).filter(|seconds| *seconds > 0),
            deployment_configuration: Some(self.deploy.wire()),
            availability_zone_rebalancing: Some(self.deploy.rebalancing()),
            enable_execute_command: Some(self.exec),
            propagate_tags: Some(self.propagate_tags.clone()),
            enable_ecs_managed_tags: Some(self.managed_tags),
            ..Default::default()
        }
    }

    /// Holds only what differs, since ECS keeps what is left out. `None` if nothing does.
    pub(super) fn update_request(&self, have: &Self, ids: &Ids) -> Option<ecs::UpdateService> {
        let deploy = (self.deploy != have.deploy).then_some(&self.deploy);
        let changes = ecs::UpdateService {
            task_definition: (self.task_definition != have.task_definition)
                .then(|| ids.of(&self.task_definition)),
            load_balancers: list_if(self.targets != have.targets, || self.load_balancers(ids)),
            desired_count: changed(&self.count, &have.count).and_then(Count::tasks),
            capacity_provider_strategy: list_if(self.capacity != have.capacity, || {
                self.capacity.strategy(ids)
            }),
            // For a daemon ECS refuses even an empty list of strategies.
            placement_strategy: changed(&self.placement.strategies, &have.placement.strategies)
                .map(List::from)
                .unwrap_or_default(),
            placement_constraints: changed(&self.placement.constraints, &have.placement.constraints)
                .map(List::from)
                .unwrap_or_default(),
            network_configuration: self
                .network
                .as_ref()
                .filter(|_| self.network != have.network)
                .map(|network| network.wire(ids)),
            health_check_grace_period_seconds: changed(&self.grace_seconds, &have.grace_seconds),
            deployment_configuration: deploy.map(Deploy::wire),
            availability_zone_rebalancing: deploy.map(Deploy::rebalancing),
            enable_execute_command: changed(&self.exec, &have.exec),
            propagate_tags: changed(&self.propagate_tags, &have.propagate_tags),
            enable_ecs_managed_tags: changed(&self.managed_tags, &have.managed_tags),
            force_new_deployment: self.must_force(have).then_some(true),
            ..Default::default()
        };
        (changes != ecs::UpdateService::default()).then(|| ecs::UpdateService {
            cluster: Some(self.cluster.clone()),
            service: Some(self.name.clone()),
            ..changes
        })
    }

    fn load_balancers(&self, ids: &Ids) -> List<ecs::LoadBalancer> {
        let targets = self.targets.iter().map(|target| ecs::LoadBalancer {
            target_group_arn: Some(ids.of(&target.group)),
            container_name: Some(target.container.clone()),
            container_port: Some(target.port),
            ..Default::default()
        });
        targets.collect()
    }
}

/// An absent list leaves things as they are, where an empty one clears them.
fn list_if<T>(is_sent: bool, list: impl FnOnce() -> List<T>) -> List<T> {
    if is_sent { list() } else { List::default() }
}

fn changed<T: PartialEq + Clone>(wanted: &T, live: &T) -> Option<T> {
    (wanted != live).then(|| wanted.clone())
}

impl Network {
    fn wire(&self, ids: &Ids) -> ecs::NetworkConfiguration {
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

impl Deploy {
    fn wire(&self) -> ecs::DeploymentConfiguration {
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

    fn rebalancing(&self) -> ecs::AvailabilityZoneRebalancing {
        use ecs::AvailabilityZoneRebalancing::{Disabled, Enabled};
        if self.zone_rebalancing { Enabled } else { Disabled }
    }
}

pub(super) async fn look(
    aws: Aws,
    request: ecs::CreateService,
) -> Result<Option<ecs::CreateServiceOutput>, Error> {
    let describe = ecs::DescribeServices {
        cluster: request.cluster,
        services: request.service_name.into_iter().collect(),
        include: [ecs::ServiceField::Tags].into(),
        ..Default::default()
    };
    let is_this_one = |service: &ecs::Service| {
        text(&service.status) == ACTIVE
            && service.task_definition == request.task_definition
            && has_tags(&service.tags, &request.tags)
    };
    let service = aws.call(describe).await?.services.into_iter().find(is_this_one);
    Ok(service.map(|service| ecs::CreateServiceOutput { service: Some(service), ..Default::default() }))
}

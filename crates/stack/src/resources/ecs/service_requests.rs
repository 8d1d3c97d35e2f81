//! A service's settings as ECS's requests.

use ecsmith_aws::{Aws, Error, List, ecs};
use ecsmith_engine::Ids;

use super::ACTIVE;
use super::cluster::FARGATE;
use super::service::{Deploy, Network, Service};
use crate::resources::has_tags;
use crate::text;

impl Service {
    /// Capacity is always stated, or ECS would copy the cluster's default onto the service. There is
    /// never a `role`: the service-linked one serves.
    pub(crate) fn create_request(&self, ids: &Ids) -> ecs::CreateService {
        let is_plain_fargate = self.capacity == FARGATE;
        ecs::CreateService {
            cluster: Some(self.cluster.clone()),
            service_name: Some(self.name.clone()),
            task_definition: Some(ids.of(&self.task_definition)),
            desired_count: Some(self.count),
            launch_type: is_plain_fargate.then_some(ecs::LaunchType::Fargate),
            capacity_provider_strategy: if is_plain_fargate { List::default() } else { self.strategy() },
            network_configuration: Some(self.network.wire(ids)),
            load_balancers: if self.targets.is_empty() { List::default() } else { self.load_balancers(ids) },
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
            load_balancers: if self.targets == have.targets {
                List::default()
            } else {
                self.load_balancers(ids)
            },
            desired_count: changed(&self.count, &have.count),
            capacity_provider_strategy: if self.capacity == have.capacity {
                List::default()
            } else {
                self.strategy()
            },
            network_configuration: (self.network != have.network).then(|| self.network.wire(ids)),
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

    /// The default weight is 0, which places no task.
    fn strategy(&self) -> List<ecs::CapacityProviderStrategyItem> {
        let capacity_provider = Some(self.capacity.clone());
        [ecs::CapacityProviderStrategyItem { capacity_provider, weight: Some(1), ..Default::default() }]
            .into()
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

//! A service's settings as ECS's requests, and back.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, DecodeError, Error, List, Structure, ecs, only};
use ecsmith_ecs::json::{beyond, merge};
use ecsmith_ecs::service::{Detail, services};
use ecsmith_ecs::service::{awsvpc, primary};
use ecsmith_ecs::{ACTIVE, Count, Deploy, PRIMARY, has_tags, short_name, text};
use ecsmith_engine::{Ids, Link};
use serde_json::{Map, Value, json};

use super::capacity::{Capacity, Placement};
use super::connect::Connect;
use super::disk::Disk;
use super::raw_service::{ON_DEPLOYMENT, Raw};
use super::service::{Context, Service};
use super::service_settings::{Network, Registration, Target};

pub(super) const LATEST: &str = "LATEST";

impl Service {
    /// `containers` are those of its task definition.
    pub(crate) fn from_wire(
        service: &ecs::Service,
        containers: &[ecs::ContainerDefinition],
        ids: &Ids,
    ) -> Self {
        let is_daemon = service.scheduling_strategy == Some(ecs::SchedulingStrategy::Daemon);
        let count =
            if is_daemon { Count::Daemon } else { Count::Tasks(service.desired_count.unwrap_or_default()) };
        let deployment = primary(service);
        let disks = deployment.iter().flat_map(|deployment| &deployment.volume_configurations);
        let disks =
            disks.filter_map(|it| Some((it.name.clone()?, Disk::read(it.managed_ebs_volume.as_ref()?))));
        let connect = deployment.and_then(|deployment| deployment.service_connect_configuration.as_ref());
        Self {
            name: text(&service.service_name).to_owned(),
            cluster: short_name(text(&service.cluster_arn)).to_owned(),
            task_definition: match ids.link(text(&service.task_definition)) {
                Link::Id(arn) => Link::to(short_name(&arn).to_owned()),
                owned => owned,
            },
            count,
            capacity: Capacity::read(service, ids),
            platform_version: service
                .platform_version
                .clone()
                .filter(|version| ![LATEST, ""].contains(&version.as_str())),
            placement: Placement::read(service),
            vpc: None,
            network: awsvpc(&service.network_configuration).map(|network| Network::read(network, ids)),
            targets: service.load_balancers.iter().map(|target| Target::read(target, ids)).collect(),
            discovery: service.service_registries.first().map(|registry| Registration::read(registry, ids)),
            service_connect: connect.and_then(|connect| Connect::read(connect, containers, ids)),
            volumes: disks.collect::<BTreeMap<_, _>>(),
            grace_seconds: service.health_check_grace_period_seconds.unwrap_or_default(),
            deploy: Deploy::read(service, count),
            exec: service.enable_execute_command.unwrap_or_default(),
            propagate_tags: service.propagate_tags.clone().unwrap_or(ecs::PropagateTags::None),
            managed_tags: service.enable_ecs_managed_tags.unwrap_or_default(),
            raw: Raw::default(),
            status: None,
            rollout: None,
            stale_secrets: Default::default(),
            context: Context::default(),
        }
    }

    /// Lays `raw.service` over the request and reads the result back, so that a member which has a
    /// field here is compared as that field, and only the rest stays JSON.
    pub fn with_raw(
        self,
        patch: &Map<String, Value>,
        containers: &[ecs::ContainerDefinition],
    ) -> Result<Self, DecodeError> {
        if patch.is_empty() {
            return Ok(self);
        }
        let ids = Ids::standing_in(self.links());
        let mut request = self.create_request(&ids).to_json();
        merge(&mut request, &patch.clone().into());
        ecs::CreateService::from_json(request.clone())?;

        let mut described = request.clone();
        let mut deployment = json!({"status": PRIMARY});
        ON_DEPLOYMENT.into_iter().for_each(|name| deployment[name] = request[name].clone());
        (described["deployments"], described["clusterArn"]) =
            (json!([deployment]), request["cluster"].clone());
        let read = Self::from_wire(&ecs::Service::from_json(described)?, containers, &ids);
        // The request does not hold CodeDeploy's second group.
        let targets = if self.deploy.codedeploy { self.targets } else { read.targets };
        let mut service = Self { targets, vpc: self.vpc, context: self.context, ..read };
        service.raw = Raw(beyond(&request, &service.create_request(&ids).to_json()).unwrap_or_default());
        Ok(service)
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        let network =
            self.network.iter().flat_map(|network| network.subnets.iter().chain(&network.security_groups));
        let names = self
            .discovery
            .iter()
            .map(|it| &it.registry)
            .chain(self.service_connect.iter().map(|it| &it.namespace));
        let targets = self.targets.iter().flat_map(Target::links);
        network.chain(names).chain(targets).chain(self.capacity.providers()).chain([&self.task_definition])
    }

    /// Capacity is always stated, or ECS would copy the cluster's default onto the service. There is
    /// never a `role`: the service-linked one serves.
    pub fn create_request(&self, ids: &Ids) -> ecs::CreateService {
        self.request_with(&self.deploy, &self.targets, ids)
    }

    pub(super) fn request_with(
        &self,
        deploy: &Deploy,
        targets: &BTreeSet<Target>,
        ids: &Ids,
    ) -> ecs::CreateService {
        let (launch_type, placement) = (self.capacity.launch_type(), &self.placement);
        let request = only!(ecs::CreateService {
            cluster: &self.cluster,
            service_name: &self.name,
            task_definition: ids.of(&self.task_definition),
            desired_count: self.count.tasks(),
            scheduling_strategy: (self.count == Count::Daemon).then_some(ecs::SchedulingStrategy::Daemon),
            capacity_provider_strategy: list_if(launch_type.is_none(), || self.capacity.strategy(ids)),
            launch_type,
            platform_version: &self.platform_version,
            placement_strategy: any(placement.strategies.clone().into()),
            placement_constraints: any(placement.constraints.clone().into()),
            network_configuration: self.network.as_ref().map(|network| network.wire(ids)),
            load_balancers: any(targets.iter().map(|target| target.wire(ids)).collect()),
            service_registries: any(self.registries(ids)),
            service_connect_configuration: self.service_connect.as_ref().map(|connect| connect.wire(ids)),
            volume_configurations: any(self.disks()),
            health_check_grace_period_seconds: Some(self.grace_seconds).filter(|seconds| *seconds > 0),
            deployment_controller: deploy.codedeploy.then(|| deploy.controller()),
            deployment_configuration: deploy.wire(&Deploy::default()),
            availability_zone_rebalancing: deploy.rebalancing(),
            enable_execute_command: self.exec,
            propagate_tags: &self.propagate_tags,
            enable_ecs_managed_tags: self.managed_tags
        });
        if self.raw == Raw::default() {
            return request;
        }
        let mut json = request.to_json();
        merge(&mut json, &self.raw.0);
        ecs::CreateService::from_json(json).unwrap_or(request)
    }

    pub(super) fn registries(&self, ids: &Ids) -> List<ecs::ServiceRegistry> {
        self.discovery.iter().map(|registration| registration.wire(ids)).collect()
    }

    pub(super) fn disks(&self) -> List<ecs::ServiceVolumeConfiguration> {
        self.volumes.iter().map(|(name, disk)| disk.wire(name, !self.context.has_short_arn)).collect()
    }
}

/// An absent list leaves things as they are, where an empty one clears them.
pub(super) fn list_if<T>(is_sent: bool, list: impl FnOnce() -> List<T>) -> List<T> {
    if is_sent { list() } else { List::default() }
}

fn any<T>(list: List<T>) -> List<T> {
    list_if(!list.is_empty(), || list)
}

pub(super) async fn look(
    aws: Aws,
    request: ecs::CreateService,
) -> Result<Option<ecs::CreateServiceOutput>, Error> {
    let described =
        services(&aws, text(&request.cluster), request.service_name.clone(), Detail::WithTags).await?;
    let is_this_one = |service: &ecs::Service| {
        text(&service.status) == ACTIVE
            && short_name(text(&service.task_definition)) == short_name(text(&request.task_definition))
            && has_tags(&service.tags, &request.tags)
    };
    let service = described.into_iter().find(is_this_one);
    Ok(service.map(|service| only!(ecs::CreateServiceOutput { service })))
}

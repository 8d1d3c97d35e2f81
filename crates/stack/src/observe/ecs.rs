//! The cluster, every service in it, and the stack's task-definition families.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, ecs};
use ecsmith_engine::{Found, Observed, Resource, Tags};
use futures_util::try_join;

use super::{families, records};
use crate::procedures::{is_task_of, stopping_tasks};
use crate::resources::ecs::cluster::{LiveCluster, PROTECT_TAG};
use crate::resources::ecs::live_service::{LiveService, awsvpc};
use crate::resources::ecs::{ACTIVE, INACTIVE};
use crate::resources::{Cluster, Record, Service, TaskDefinition, read_tags, record};
use crate::{Site, short_name, text};

#[derive(Default)]
pub struct Ecs {
    pub clusters: Observed<Cluster>,
    pub services: Observed<Service>,
    pub task_definitions: Observed<TaskDefinition>,
    pub(crate) records: Observed<Record>,
}

impl Ecs {
    pub fn is_protected(&self) -> bool {
        self.clusters.owned.iter().any(|cluster| cluster.tags.contains_key(PROTECT_TAG))
    }
}

/// What is running now, without the families' histories.
pub async fn running(aws: &Aws, site: &Site) -> Result<Ecs, Error> {
    ecs(aws, site, &|_| true).await
}

pub(super) async fn ecs(aws: &Aws, site: &Site, stays: &dyn Fn(&str) -> bool) -> Result<Ecs, Error> {
    let (cluster, with_families, records) = try_join!(
        read_cluster(aws, site),
        families::services_with_one(aws, site),
        records::records(aws, site)
    )?;
    let mut observed = Ecs { records, ..Ecs::default() };
    let mut services = Vec::new();
    if let Some(cluster) = cluster {
        services = read_services(aws, site, &with_families).await?;
        let (arn, tags) = (text(&cluster.cluster_arn), read_tags(&cluster.tags));
        observed.clusters.add(
            &site.owner,
            site.cluster_name(),
            arn,
            tags,
            Vec::new(),
            LiveCluster { cluster: cluster.clone(), pools: Vec::new() },
        );
    }
    observed.task_definitions = families::read(aws, site, &with_families, &services, stays).await?;

    let (active, deleted): (Vec<_>, Vec<_>) =
        services.into_iter().partition(|service| text(&service.status) == ACTIVE);
    for service in active {
        let (name, arn) = (text(&service.service_name).to_owned(), text(&service.service_arn).to_owned());
        let (mut tags, holds) = (read_tags(&service.tags), holds(&service));
        let live = LiveService { service, vpc: None };
        if live.has_short_arn() && observed.records.by_name(&record::of_service(&name)).is_some() {
            tags = site.owner.tags(&Service::key(&name));
        }
        observed.services.add(&site.owner, &name, &arn, tags, holds, live);
    }
    // A deleted service may have lost its tags. It is only waited for, so its family is proof enough.
    let deleted = deleted
        .into_iter()
        .filter(|service| observed.task_definitions.by_name(text(&service.service_name)).is_some());
    for service in still_stopping(aws, site, deleted.collect()).await? {
        let (name, arn) = (text(&service.service_name).to_owned(), text(&service.service_arn).to_owned());
        let holds = holds(&service);
        observed.services.owned.push(Found {
            holds,
            ..Found::new(&name, &arn, Tags::new(), LiveService { service, vpc: None })
        });
    }
    observed.services.owned.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(observed)
}

/// A deleted cluster can be described for a while yet.
async fn read_cluster(aws: &Aws, site: &Site) -> Result<Option<ecs::Cluster>, Error> {
    let request = ecs::DescribeClusters {
        clusters: [site.cluster_name().to_owned()].into(),
        include: [ecs::ClusterField::Tags, ecs::ClusterField::Settings].into(),
        ..Default::default()
    };
    Ok(aws.call(request).await?.clusters.into_iter().find(|cluster| text(&cluster.status) != INACTIVE))
}

/// A draining service is no longer listed, so the names that families suggest are asked for too.
async fn read_services(
    aws: &Aws,
    site: &Site,
    with_families: &BTreeSet<String>,
) -> Result<Vec<ecs::Service>, Error> {
    let cluster = || Some(site.cluster_name().to_owned());
    let listed = aws.all(ecs::ListServices { cluster: cluster(), ..Default::default() }).await?.service_arns;
    let mut names = with_families.clone();
    names.extend(listed.iter().map(|arn| short_name(arn).to_owned()));
    let request = ecs::DescribeServices {
        cluster: cluster(),
        services: names.into_iter().collect(),
        include: [ecs::ServiceField::Tags].into(),
        ..Default::default()
    };
    Ok(aws.batched(request).await?.services.into_vec())
}

/// ECS calls a service inactive as soon as its tasks have been told to stop.
async fn still_stopping(
    aws: &Aws,
    site: &Site,
    mut deleted: Vec<ecs::Service>,
) -> Result<Vec<ecs::Service>, Error> {
    if deleted.is_empty() {
        return Ok(deleted);
    }
    let stopping = stopping_tasks(aws, site.cluster_name()).await?;
    deleted.retain(|service| {
        text(&service.status) != INACTIVE
            || stopping.iter().any(|task| is_task_of(task, text(&service.service_name)))
    });
    Ok(deleted)
}

/// What the service names, and what its older deployments still do.
fn holds(service: &ecs::Service) -> Vec<String> {
    let deployments = service
        .deployments
        .iter()
        .map(|deployment| (&deployment.task_definition, &deployment.network_configuration));
    let mut holds = BTreeSet::from_iter(service.cluster_arn.clone());
    for (revision, network) in deployments.chain([(&service.task_definition, &service.network_configuration)])
    {
        holds.extend(revision.clone());
        holds.extend(
            awsvpc(network)
                .iter()
                .flat_map(|network| network.subnets.iter().chain(&network.security_groups))
                .cloned(),
        );
    }
    holds.extend(service.load_balancers.iter().filter_map(|target| target.target_group_arn.clone()));
    let strategies = service.deployments.iter().map(|deployment| &deployment.capacity_provider_strategy);
    let providers = strategies.chain([&service.capacity_provider_strategy]).flatten();
    holds.extend(providers.filter_map(|item| item.capacity_provider.clone()));
    // A daemon names its pool only in a constraint.
    holds.extend(service.placement_constraints.iter().filter_map(|constraint| constraint.expression.clone()));
    holds.into_iter().collect()
}

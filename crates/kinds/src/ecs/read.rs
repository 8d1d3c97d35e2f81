//! The stack's cluster and every service in it, its services in other clusters, and its
//! task-definition families.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, ecs, only};
use ecsmith_ecs::revision::Revision;
use ecsmith_ecs::service::poll::{is_task_of, stopping_tasks};
use ecsmith_ecs::service::{Detail, services};
use ecsmith_ecs::service::{Evidence, LiveService, awsvpc, releases, target_groups};
use ecsmith_ecs::{ACTIVE, INACTIVE, Site, kind, read_tags, short_name, text};
use ecsmith_engine::{Found, Holds, Id, Resource, Tags};
use ecsmith_rollout::{Document, ReleaseConfig, Standing};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::cluster::{LiveCluster, PROTECT_TAG};
use super::service::Service;
use super::task_definition::TaskDefinition;
use super::{Ecs, families};
use crate::Scope;
use crate::records::Memo;

impl Ecs {
    pub(crate) fn standing(&self, service: &str) -> Option<Standing<'_>> {
        Standing::of(&self.services.by_name(service)?.live)
    }

    pub(crate) fn is_protected(&self) -> bool {
        self.clusters.owned.iter().any(|cluster| cluster.tags.contains_key(PROTECT_TAG))
    }
}

pub(super) async fn read(scope: &Scope<'_>) -> Result<Ecs, Error> {
    let Scope { aws, site, .. } = *scope;
    let (cluster, families) = try_join!(read_cluster(aws, site), families::candidates(scope))?;
    let mut observed = Ecs::default();
    let mut names: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for memo in scope.memos() {
        if let Memo::Service { cluster, name, .. } = memo {
            names.entry(cluster).or_default().insert(name.clone());
        }
    }
    if let Some(cluster) = cluster {
        // A draining service is no longer listed, so the names that families suggest are asked for too.
        let listed = aws.all(only!(ecs::ListServices { cluster: &cluster.cluster_name })).await?;
        let listed = listed.service_arns.iter().map(|arn| short_name(arn).to_owned());
        names.entry(site.cluster_name()).or_default().extend(listed.chain(families.values().cloned()));
        let (arn, tags) = (text(&cluster.cluster_arn).to_owned(), read_tags(&cluster.tags));
        let live = LiveCluster { cluster, pools: Vec::new() };
        observed.clusters.add(&site.owner, site.cluster_name(), &arn, tags, Holds::default(), live);
    }
    let services = try_join_all(
        names.into_iter().map(|(cluster, names)| services(aws, cluster, names, Detail::WithTags)),
    )
    .await?
    .concat();
    observed.task_definitions = families::read(scope, &families, &services).await?;

    let families = observed.task_definitions.owned.iter();
    observed.adopted.extend(
        families.filter(|it| !site.owner.owns(TaskDefinition::KIND, &it.tags)).map(|it| it.id.clone()),
    );

    let lives = services.into_iter().map(LiveService::new);
    let (active, deleted): (Vec<_>, Vec<_>) = lives.partition(|live| text(&live.service.status) == ACTIVE);
    active.into_iter().for_each(|live| observed.add_active(scope, live));
    observed.add_still_stopping(scope, deleted).await?;
    // A move that was cut short leaves two of one name. The first is the one that counts.
    observed.services.owned.sort_by_cached_key(|found| {
        (found.name.clone(), !found.live.is_active(), !scope.wants(&found.live.service))
    });
    observed.read_revisions(aws).await?;
    observed.read_releases(scope).await?;
    Ok(observed)
}

impl Scope<'_> {
    /// Whether the manifest has a service of this name in this cluster.
    pub(super) fn wants(&self, service: &ecs::Service) -> bool {
        let place = (short_name(text(&service.cluster_arn)), text(&service.service_name));
        self.desired
            .ecs
            .services
            .iter()
            .any(|it| (it.settings.cluster.as_str(), it.settings.name.as_str()) == place)
    }
}

impl Ecs {
    fn add_active(&mut self, scope: &Scope<'_>, live: LiveService) {
        let (arn, record) = (text(&live.service.service_arn).to_owned(), record_of(scope, &live));
        let wanted = scope.desired.ecs.services.iter().find(|wanted| wanted.settings.id() == live.id());
        let heir = wanted.map(|wanted| wanted.name.as_str());
        let tags = match &record {
            Some((key, _)) if live.has_short_arn() => {
                scope.site.owner.tags(&Service::key(heir.unwrap_or(key)))
            }
            _ => read_tags(&live.service.tags),
        };
        let is_ours = scope.site.owner.owns(Service::KIND, &tags);
        if let Some(wanted) = wanted.filter(|_| scope.may_adopt(Service::KIND, &tags)) {
            // One with a short ARN cannot be tagged, and its record is all that it takes.
            self.adopted.extend((!live.has_short_arn()).then(|| Id::from(&arn)));
            let holds = holds(&live.service);
            return self.services.owned.push(Found { holds, ..Found::new(&wanted.name, &arn, tags, live) });
        }
        let holds =
            holds(&live.service).into_iter().chain(record.filter(|_| is_ours).map(|(_, id)| id)).collect();
        self.services.add_as(heir, &scope.site.owner, (&live.id().to_string(), &arn), tags, holds, live);
    }

    /// ECS calls a service inactive as soon as its tasks have been told to stop. It may have lost its
    /// tags, and it is only waited for, so its record or its family is proof enough.
    async fn add_still_stopping(
        &mut self,
        scope: &Scope<'_>,
        deleted: Vec<LiveService>,
    ) -> Result<(), Error> {
        let mut stopping = BTreeMap::new();
        for live in deleted {
            let (id, record) = (live.id(), record_of(scope, &live));
            let by_family =
                self.task_definitions.by_name(&id.name).filter(|_| id.cluster == scope.site.cluster_name());
            let Some(key) =
                record.as_ref().map(|(key, _)| key).or(by_family.map(|family| &family.name)).cloned()
            else {
                continue;
            };
            if !stopping.contains_key(&id.cluster) {
                stopping.insert(id.cluster.clone(), stopping_tasks(scope.aws, &id.cluster).await?);
            }
            let mut tasks = stopping.get(&id.cluster).into_iter().flatten();
            if text(&live.service.status) != INACTIVE || tasks.any(|task| is_task_of(task, &id.name)) {
                let holds = holds(&live.service).into_iter().chain(record.map(|(_, id)| id)).collect();
                let arn = text(&live.service.service_arn).to_owned();
                self.services.owned.push(Found { holds, ..Found::new(&key, &arn, Tags::new(), live) });
            }
        }
        Ok(())
    }

    /// A service may run a revision that someone else registered.
    async fn read_revisions(&mut self, aws: &Aws) -> Result<(), Error> {
        let known = self.task_definitions.owned.iter().flat_map(|family| family.live.revisions());
        let known: BTreeMap<_, _> = known.map(|revision| (revision.arn(), revision)).collect();
        let reads = self.services.owned.iter_mut().map(async |Found { live, .. }| {
            let arn = text(&live.service.task_definition);
            live.revision = match known.get(arn).copied() {
                Some(ours) => Some(ours.clone()),
                None => ecsmith_ecs::revision::read::revision(aws, arn).await?,
            };
            Ok(())
        });
        try_join_all(reads).await.map(drop)
    }

    async fn read_releases(&mut self, scope: &Scope<'_>) -> Result<(), Error> {
        let (aws, families) = (scope.aws, &mut self.task_definitions.owned);
        let wanted =
            BTreeMap::from_iter(scope.desired.ecs.services.iter().map(|it| (&it.name, &it.settings)));
        // A replacement that was cut short leaves two of a name, and it is the new one that carries on.
        let is_old =
            |found: &Found<Service>| wanted.get(&found.name).is_some_and(|it| it.id() != found.live.id());
        self.services.owned.sort_by_key(is_old);
        let mut active = Vec::new();
        let newest = families.iter().filter_map(|it| it.live.newest()).map(|it| (&it.definition.family, it));
        let newest = BTreeMap::from_iter(newest);
        for Found { name, live, .. } in &mut self.services.owned {
            let stored = scope.parameters.get(&scope.site.release_settings_name(name));
            let config = stored
                .and_then(|it| Document::owned::<ReleaseConfig>(kind::RELEASE_SETTINGS, scope.site, it));
            config.iter().for_each(|config| config.inform(live));
            live.note_newest(
                live.revision.as_ref().and_then(|it| newest.get(&it.definition.family).copied()),
            );
            if live.is_active() && (wanted.contains_key(name) || !scope.is_for_a_plan) {
                active.push(live);
            }
        }
        let reads = active.iter_mut().filter(|live| live.is_in_doubt()).map(async |live| {
            live.read_latest(aws).await?;
            if scope.is_for_a_plan { live.look_ahead(aws).await } else { Ok(()) }
        });
        try_join_all(reads).await?;
        if !scope.is_for_a_plan {
            return Ok(());
        }
        for live in active.iter().rev().filter(|live| live.is_codedeploys()) {
            families.iter_mut().for_each(|family| family.live.move_to(text(&live.service.task_definition)));
        }
        let known =
            BTreeMap::from_iter(families.iter().flat_map(|it| it.live.revisions()).map(|it| (it.arn(), it)));
        for live in &mut active {
            let earlier = live.revision.as_ref().and_then(Revision::previous_arn);
            live.releases.earlier = earlier.and_then(|arn| known.get(arn.as_str()).copied().cloned());
        }
        families.iter_mut().for_each(|family| family.id = family.live.current.arn().into());
        releases::read_tasks(aws, &mut active, Evidence::OfEach).await
    }
}

/// The service's name in the manifest, and the id of the record that says so.
fn record_of(scope: &Scope<'_>, live: &LiveService) -> Option<(String, Id)> {
    let id = live.id();
    scope.records.memos().find_map(|memo| match memo {
        Memo::Service { key, cluster, name } if (cluster, name) == (&id.cluster, &id.name) => {
            Some((key.clone(), scope.records.id_of(memo)?))
        }
        _ => None,
    })
}

/// A deleted cluster can be described for a while yet.
async fn read_cluster(aws: &Aws, site: &Site) -> Result<Option<ecs::Cluster>, Error> {
    let request = only!(ecs::DescribeClusters {
        clusters: [site.cluster_name().to_owned()],
        include: [ecs::ClusterField::Tags, ecs::ClusterField::Settings]
    });
    Ok(aws.call(request).await?.clusters.into_iter().find(|cluster| text(&cluster.status) != INACTIVE))
}

/// What the service names, and what its older deployments still do.
fn holds(service: &ecs::Service) -> Holds {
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
    holds.extend(target_groups(service).cloned());
    let shifts = service.load_balancers.iter().flat_map(|target| &target.advanced_configuration);
    let hooks = service.deployment_configuration.iter().flat_map(|it| &it.lifecycle_hooks);
    holds.extend(shifts.map(|it| &it.role_arn).chain(hooks.map(|it| &it.role_arn)).flatten().cloned());
    holds.extend(service.service_registries.iter().filter_map(|registry| registry.registry_arn.clone()));
    for deployment in &service.deployments {
        let connect = deployment.service_connect_configuration.iter();
        holds.extend(connect.clone().filter_map(|connect| connect.namespace.clone()));
        let tls =
            connect.flat_map(|connect| &connect.services).filter_map(|it| it.tls.as_ref()?.role_arn.clone());
        let disks = deployment
            .volume_configurations
            .iter()
            .filter_map(|it| it.managed_ebs_volume.as_ref()?.role_arn.clone());
        holds.extend(tls.chain(disks));
    }
    let strategies = service.deployments.iter().map(|deployment| &deployment.capacity_provider_strategy);
    let providers = strategies.chain([&service.capacity_provider_strategy]).flatten();
    holds.extend(providers.filter_map(|item| item.capacity_provider.clone()));
    // A daemon names its pool only in a constraint.
    holds.extend(service.placement_constraints.iter().filter_map(|constraint| constraint.expression.clone()));
    holds.into_iter().collect()
}

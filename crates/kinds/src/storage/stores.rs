//! Data that no deletion in a plan would show to be lost.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_ecs::blanks::blank;
use ecsmith_ecs::revision::Revision;
use ecsmith_ecs::{Harm, text};
use ecsmith_engine::{Action, ByName, Change, DeleteData, Failure, Found, Id, Ids, Key, Mark, Resource};

use super::{FileSystem, MountTargets};
use crate::capacity::{Hosts, ManagedInstances};
use crate::ecs::{Capacity, Service};
use crate::registry::{Desired, Live};

/// What a host has there is made again when it boots.
const NOT_DATA: [&str; 7] = ["/proc", "/sys", "/dev", "/run", "/var/run", "/tmp", "/cgroup"];

/// A volume, as one container mounts it.
struct Mount<'a> {
    volume: &'a ecs::Volume,
    path: &'a str,
    is_written: bool,
}

fn mounts<'a>(volumes: &'a [ecs::Volume], containers: &'a [ecs::ContainerDefinition]) -> Vec<Mount<'a>> {
    let points = containers.iter().flat_map(|container| &container.mount_points);
    let mounts = points.filter_map(|point| {
        let volume = volumes.iter().find(|volume| volume.name == point.source_volume)?;
        Some(Mount { volume, path: text(&point.container_path), is_written: point.read_only != Some(true) })
    });
    mounts.collect()
}

fn mounts_of(Revision { definition, .. }: &Revision) -> Vec<Mount<'_>> {
    mounts(&definition.volumes, &definition.container_definitions)
}

impl Mount<'_> {
    fn file_system(&self) -> Option<&str> {
        self.volume.efs_volume_configuration.as_ref().map(|efs| text(&efs.file_system_id))
    }

    /// What it is called, if it is on the host and outlives its task.
    fn on_host(&self) -> Option<&str> {
        let is_data = |path: &&str| !NOT_DATA.iter().any(|root| std::path::Path::new(path).starts_with(root));
        let path = self.volume.host.as_ref().and_then(|host| host.source_path.as_deref()).filter(is_data);
        let docker = self.volume.docker_volume_configuration.as_ref().filter(|docker| {
            docker.scope == Some(ecs::Scope::Shared)
                && docker.driver.as_deref().is_none_or(|driver| driver == "local")
                && docker.driver_opts.iter().all(|options| options.is_empty())
        });
        path.or(docker.map(|_| text(&self.volume.name)))
    }
}

impl Desired {
    /// A file system's name is all that ties a volume to it, so a rename would start on an empty one.
    pub fn refuse_empty_stores(&self, live: &Live, allowed: DeleteData<'_>) -> Vec<Failure> {
        let stores = &live.storage.file_systems;
        let is_dropped = |found: &&Found<FileSystem>| {
            !self.storage.file_systems.has(&found.name)
                && !self.borrowed.contains(found.id.as_str())
                && !allowed.allows(&FileSystem::key(&found.name), Some(&found.id))
        };
        let new = self.storage.file_systems.iter().filter(|wanted| stores.by_name(&wanted.name).is_none());
        let new = BTreeSet::from_iter(new.map(|wanted| blank(&FileSystem::link(&wanted.name))));
        let is_new = |mount: &Mount<'_>| mount.file_system().is_some_and(|id| new.contains(id));
        let mut refusals = Vec::new();
        for (user, revision) in at_work(live) {
            let old = mounts_of(revision);
            let is_renamed = !self.ecs.task_definitions.has(user);
            let heirs = self.ecs.task_definitions.iter().filter(|wanted| {
                wanted.name == *user
                    || is_renamed && live.ecs.task_definitions.by_name(&wanted.name).is_none()
            });
            for heir in heirs {
                let request = heir.settings.request();
                let wanted = mounts(&request.volumes, &request.container_definitions);
                let lost = old.iter().find_map(|old| {
                    let store = stores.by_id(old.file_system()?).filter(is_dropped)?;
                    let empty = wanted.iter().find(|it| match it.path == old.path {
                        true => is_new(it) || it.file_system().is_none(),
                        false => is_new(it) && !is_renamed,
                    })?;
                    Some(empty_store(&heir.name, empty, store))
                });
                refusals.extend(lost.filter(|failure| !refusals.contains(failure)));
            }
        }
        refusals
    }

    /// Whether any of these ids is of mount targets that go to another VPC.
    pub fn moves_files_to_another_vpc(&self, held: &[Id], live: &Live, ids: &Ids) -> bool {
        held.iter().filter_map(|id| live.storage.mount_targets.by_id(id)).any(|found| {
            let wanted = self.storage.mount_targets.by_name(&found.name);
            wanted.is_some_and(|wanted| wanted.settings.vpc != MountTargets::read(&found.live, ids).vpc)
        })
    }

    /// The services that move off a pool that stays, away from what they have written to its hosts.
    pub fn leaves_host_volumes(&self, live: &Live, ids: &Ids) -> Vec<(Key, Harm)> {
        let pools = |service: &Service| match &service.capacity {
            Capacity::Providers(shares) => BTreeSet::from_iter(shares.iter().map(|it| it.provider.clone())),
            _ => BTreeSet::new(),
        };
        let moves = self.ecs.services.iter().filter_map(|wanted| {
            let found = live.ecs.services.by_name(&wanted.name).filter(|it| it.live.is_active())?;
            let (old, new) = (pools(&Service::read(&found.live, ids)), pools(&wanted.settings));
            let stays = old.iter().any(|pool| pool.key().is_some());
            let volumes = written_on_hosts(found.live.revision.iter());
            (stays && !new.is_empty() && old.is_disjoint(&new) && !volumes.is_empty())
                .then(|| (Service::key(&wanted.name), Harm::LeavesHostVolumes(volumes)))
        });
        moves.collect()
    }
}

fn written_on_hosts<'l>(revisions: impl Iterator<Item = &'l Revision>) -> Vec<String> {
    let mounts = revisions.flat_map(mounts_of).filter(|mount| mount.is_written);
    Vec::from_iter(BTreeSet::from_iter(mounts.filter_map(|mount| mount.on_host().map(str::to_owned))))
}

fn empty_store(user: &str, empty: &Mount<'_>, old: &Found<FileSystem>) -> Failure {
    let (volume, key) = (text(&empty.volume.name), FileSystem::key(&old.name));
    Failure::new(format!("{user} would find {} empty", empty.path))
        .detail(format!("its files are in {key} ({}), which has left the manifest", old.id))
        .fix(format!(
            "to keep them, give the volume `{volume}` `efs: {{name: {}}}`; to start afresh, add --delete-data={key}",
            old.name
        ))
}

/// The revisions of the services that have tasks or may be scaled to some, and of the jobs.
fn at_work(live: &Live) -> impl Iterator<Item = (&String, &Revision)> {
    let services = live.ecs.services.owned.iter().filter(|it| {
        it.live.service.desired_count > Some(0) || live.scaling.targets.by_name(&it.name).is_some()
    });
    let services = services.filter_map(|it| Some((&it.name, it.live.revision.as_ref()?)));
    let jobs =
        live.releasing.jobs.owned.iter().filter_map(|job| live.ecs.task_definitions.by_name(&job.name));
    services.chain(jobs.map(|family| (&family.name, &family.live.current)))
}

/// Marks each roll or deletion of hosts that tasks have written to.
pub fn mark_host_volumes(live: &Live, changes: &mut [Change]) {
    for change in changes.iter_mut().filter(|it| [Hosts::KIND, ManagedInstances::KIND].contains(&it.key.kind))
    {
        let loses_hosts = matches!(change.action, Action::Delete | Action::Replace)
            || change.marks.contains(&Mark::Restart);
        let Some(id) = change.id.as_ref().filter(|_| loses_hosts) else { continue };
        let hosts = live.capacity.hosts.by_id(id);
        if hosts.is_some_and(|found| found.live.staying().next().is_none()) {
            continue;
        }
        let volumes = written_on_hosts(on_pool(live, id));
        if !volumes.is_empty() {
            Harm::LosesHostVolumes(volumes).add_to(change);
        }
    }
}

/// The revisions whose tasks run, or have run, on the hosts or the provider with this id.
fn on_pool<'l>(live: &'l Live, id: &'l Id) -> impl Iterator<Item = &'l Revision> {
    let services = live.ecs.services.owned.iter().filter(move |it| it.holds.has(id));
    let providers = live.capacity.hosts.by_id(id).map_or(std::slice::from_ref(id), |hosts| &hosts.holds[..]);
    let jobs = live.releasing.jobs.owned.iter().filter(move |job| {
        let shares = job.live.about["launch"]["capacityProviderStrategy"].as_array().into_iter().flatten();
        shares.into_iter().any(|share| providers.iter().any(|it| share["capacityProvider"] == it.as_str()))
    });
    let jobs = jobs.filter_map(|job| Some(&live.ecs.task_definitions.by_name(&job.name)?.live.current));
    services.filter_map(|it| it.live.revision.as_ref()).chain(jobs)
}

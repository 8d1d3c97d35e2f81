//! The stack's file systems, with their mount targets and access points.

use ecsmith_aws::{Aws, Error, ErrorKind, ec2, efs, only};
use ecsmith_ecs::{Ec2Id, if_exists, read_tags, text};
use ecsmith_engine::{ByName, Claim, Found, Holds, Id, Observed, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::file_system::FileSystem;
use super::file_system_policy::{has_ours, is_ours};
use super::mount_targets::{self, LiveMountTargets};
use super::{Storage, StorageOutputs, is_leaving};
use crate::Scope;
use crate::iam::Policy;
use crate::network::Network;

pub enum FoundPolicy {
    Ours(Policy),
    Theirs,
    /// It was ours, and someone has added to it.
    Amended,
    /// The caller may not read it.
    Unread,
}

/// The tags of all the region's, whichever stack's they are.
pub async fn tags_of_all(aws: &Aws) -> Result<Vec<Tags>, Error> {
    let listed = aws.all(efs::DescribeFileSystems::default()).await?.file_systems;
    Ok(listed.iter().filter(|it| !is_leaving(&it.life_cycle_state)).map(|it| read_tags(&it.tags)).collect())
}

/// They outlive the stack's records, so they are always looked for.
async fn file_systems(scope: &Scope<'_>) -> Result<Observed<FileSystem>, Error> {
    let mut observed = Observed::default();
    let listed = scope.aws.all(efs::DescribeFileSystems::default()).await?.file_systems;
    for found in listed.into_iter().filter(|found| !is_leaving(&found.life_cycle_state)) {
        let (token, id) = (text(&found.creation_token).to_owned(), text(&found.file_system_id).to_owned());
        observed.add(&scope.site.owner, &token, &id, read_tags(&found.tags), Holds::default(), found);
    }
    Ok(observed)
}

pub(super) async fn read(scope: &Scope<'_>) -> Result<Storage, Error> {
    let (aws, file_systems) = (scope.aws, file_systems(scope).await?);
    let reads = file_systems.owned.iter().map(async |found| {
        let request = only!(efs::DescribeAccessPoints { file_system_id: &found.id });
        try_join!(read_mount_targets(scope, &found.id), aws.all(request), read_policy(scope, found))
    });
    let mut storage = Storage::default();
    for (found, (targets, points, policy)) in file_systems.owned.iter().zip(try_join_all(reads).await?) {
        storage.policies.extend(policy.map(|policy| (found.id.clone(), policy)));
        for point in points.access_points.into_iter().filter(|point| !is_leaving(&point.life_cycle_state)) {
            let id = text(&point.access_point_id).to_owned();
            storage.access_points.add(
                &scope.site.owner,
                &id,
                &id,
                read_tags(&point.tags),
                Holds::of([&found.id]),
                point,
            );
        }
        storage.unclaimed.push(targets);
    }
    Ok(Storage { file_systems, ..storage })
}

async fn read_policy(scope: &Scope<'_>, found: &Found<FileSystem>) -> Result<Option<FoundPolicy>, Error> {
    if !scope.desired.storage.file_systems.has(&found.name) {
        return Ok(None);
    }
    let request = only!(efs::DescribeFileSystemPolicy { file_system_id: &found.id });
    let document = match if_exists(scope.aws.call(request).await) {
        Err(error) if error.kind == ErrorKind::Denied => return Ok(Some(FoundPolicy::Unread)),
        reply => reply?.and_then(|reply| reply.policy),
    };
    let policy = document.map(|document| Policy::parse(&document));
    Ok(policy.map(|policy| match policy {
        _ if is_ours(&policy) => FoundPolicy::Ours(policy),
        _ if has_ours(&policy) => FoundPolicy::Amended,
        _ => FoundPolicy::Theirs,
    }))
}

async fn read_mount_targets(scope: &Scope<'_>, file_system: &str) -> Result<LiveMountTargets, Error> {
    let reads = mount_targets::describe(scope.aws, file_system).await?.into_iter().map(async |target| {
        // EFS tells only an available one's groups.
        if target.life_cycle_state != Some(efs::LifeCycleState::Available) {
            return Ok((target, Vec::new()));
        }
        let request =
            efs::DescribeMountTargetSecurityGroups { mount_target_id: target.mount_target_id.clone() };
        let groups = if_exists(scope.aws.call(request).await)?.unwrap_or_default().security_groups.into_vec();
        Ok::<_, Error>((target, groups))
    });
    Ok(LiveMountTargets { file_system: file_system.to_owned(), targets: try_join_all(reads).await? })
}

impl Storage {
    /// A mount target has no tags. The file system's group is made before them and deleted after,
    /// so those in a VPC without it are someone's own way to data that was kept.
    pub(super) fn claim_mount_targets(&mut self, live: LiveMountTargets, network: &Network) {
        let Some(((first, _), file_system)) =
            live.targets.first().zip(self.file_systems.by_id(&live.file_system))
        else {
            return;
        };
        let (id, group_name) =
            (format!("{}/mount-targets", file_system.id), format!("file_system.{}", file_system.name));
        let mut groups = network.security_groups.owned.iter();
        let Some(group) =
            groups.find(|group| group.name == group_name && group.live.group.vpc_id == first.vpc_id)
        else {
            return self.mount_targets.add_outsider(&id, Claim::Unowned, Holds::of([&file_system.id]));
        };
        let places = live.targets.iter().flat_map(|(target, groups)| target.subnet_id.iter().chain(groups));
        let holds = places.map(Id::from).chain([file_system.id.clone(), group.id.clone()]).collect();
        self.mount_targets
            .owned
            .push(Found { holds, ..Found::new(&file_system.name, &id, Tags::new(), live) });
    }

    /// The file system that mount targets are part of. Any other id is its own whole.
    pub fn whole_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.mount_targets.by_id(id).map_or(id, |found| &found.live.file_system)
    }

    /// A file system or an access point, with all that a task needs in order to reach it.
    pub(crate) fn behind(&self, id: &str) -> Vec<Id> {
        let targets = self.mount_targets.owned.iter().filter(|found| found.live.file_system == id);
        let groups = targets.clone().flat_map(|found| &found.holds).filter(|id| Ec2Id::SecurityGroup.is(id));
        targets.map(|found| &found.id).chain(groups).cloned().chain([id.into()]).collect()
    }

    pub(crate) fn is_mounted_through(&self, id: &str) -> bool {
        self.access_points.by_id(id).is_some()
    }

    pub fn outputs(&self) -> StorageOutputs {
        let named = self.file_systems.owned.iter().map(|found| (found.name.clone(), found.id.clone()));
        StorageOutputs { file_systems: named.collect() }
    }

    pub(crate) fn has_interface(&self, interface: &ec2::NetworkInterface) -> bool {
        let mut targets = self.mount_targets.owned.iter().flat_map(|found| &found.live.targets);
        targets.any(|(target, _)| target.network_interface_id == interface.network_interface_id)
            || self
                .file_systems
                .owned
                .iter()
                .any(|found| text(&interface.description).contains(found.id.as_str()))
    }
}

//! EFS file systems, and the ways into them.

pub mod access;
pub mod access_point;
pub mod existing;
pub mod file_system;
pub mod file_system_policy;
pub mod grants;
pub mod mount_targets;
mod permissions;
pub mod read;
pub mod rules;
pub(crate) mod stores;
mod volume_rules;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::efs::{self, LifeCycleState};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{if_exists, wire_tags};
use ecsmith_engine::{
    Change, Context, Failure, Field, Id, Ids, Key, Kind, Link, Next, Procedure, Resource, Steps, TagChange,
};
use serde::Serialize;

pub use self::access_point::AccessPoint;
pub use self::file_system::FileSystem;
use self::mount_targets::LiveMountTargets;
pub use self::mount_targets::MountTargets;
use self::read::FoundPolicy;
use crate::feature::kinds;
use crate::iam::Purpose;
use crate::network::{SecurityGroup, Subnet};
use crate::outline::{Heading, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    storage: Storage {
        file_systems: FileSystem;
        mount_targets: MountTargets, after [FileSystem::KIND, Subnet::KIND, SecurityGroup::KIND];
        access_points: AccessPoint, after [FileSystem::KIND];
    } with {
        /// By file system, for those that a plan keeps and that may have one.
        pub policies: BTreeMap<Id, FoundPolicy>,
        /// Whose they are shows only beside the network.
        unclaimed: Vec<LiveMountTargets>,
    } wanting {
        /// The access points through which a task acts as root.
        pub as_root: BTreeSet<Link>,
    }
}

#[derive(Debug, Serialize)]
pub struct StorageOutputs {
    /// The id of each.
    pub file_systems: BTreeMap<String, Id>,
}

impl Feature for Storage {
    const PROMINENT: &[Kind] = &[FileSystem::KIND];
    const PURPOSES: &[Purpose] = &[grants::MOUNT, grants::MOUNT_AS_ROOT];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        for targets in std::mem::take(&mut live.storage.unclaimed) {
            live.storage.claim_mount_targets(targets, &live.network);
        }
    }

    fn check(checker: &mut Checker<'_>) {
        let (desired, ids) = (checker.desired, &Ids::default());
        checker.each(&desired.storage.access_points, |point, findings| {
            rules::access_point(&point.request(ids), findings)
        });
        checker
            .each(&desired.ecs.task_definitions, |it, findings| volume_rules::check(it.request(), findings));
        rules::on_bottlerocket(checker);
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        // An access point's name is its file system's, and then perhaps a digest.
        let name = match key.name.rsplit_once('.') {
            Some((start, _)) if key.kind == AccessPoint::KIND && start.contains('.') => start,
            _ => &key.name,
        };
        Heading::named(FileSystem::KIND.0, name)
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(change, &[("path", "path"), ("encrypted", "encrypted")])
    }

    fn bill(_: &mut Ledger<'_>) {}
}

const DEADLINE: Duration = Duration::from_secs(10 * 60);

fn retag(id: &str, change: TagChange, steps: &mut Steps<'_>) {
    let remove = |tag_keys: Vec<String>| only!(efs::UntagResource { resource_id: id, tag_keys });
    steps.retag(change, remove, |tags| only!(efs::TagResource { resource_id: id, tags: wire_tags(tags) }));
}

pub fn is_leaving(state: &Option<LifeCycleState>) -> bool {
    matches!(state, Some(LifeCycleState::Deleting | LifeCycleState::Deleted))
}

fn await_available(steps: &mut Steps<'_>) {
    let this = steps.this();
    steps.run("wait until available", move |ids: &Ids| Await { id: ids.of(&this).into(), is_gone: false });
}

fn await_gone(id: &Id, steps: &mut Steps<'_>) {
    let id = id.to_owned();
    steps.run("wait until gone", move |_| Await { id: id.clone(), is_gone: true });
}

/// Waits for a file system or an access point.
struct Await {
    id: Id,
    is_gone: bool,
}

impl Procedure for Await {
    type Live = Option<LifeCycleState>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        Ok(if_exists(state_of(context.aws(), &self.id).await)?.flatten())
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match (self.is_gone, live) {
            (true, None | Some(LifeCycleState::Deleted)) | (false, Some(LifeCycleState::Available)) => {
                Next::Done(None)
            }
            (_, Some(LifeCycleState::Error)) => Next::Fail(
                Failure::new(format!("EFS reports an error in {}", self.id))
                    .fix("look at it in the EFS console"),
            ),
            _ => Next::Wait("EFS to finish".to_owned()),
        }
    }

    fn is_nearly_over(&self, _: &Self::Live, _: Duration) -> bool {
        true
    }
}

async fn state_of(aws: &Aws, id: &str) -> Result<Option<LifeCycleState>, Error> {
    if id.starts_with("fsap-") {
        let request = only!(efs::DescribeAccessPoints { access_point_id: id });
        Ok(aws.call(request).await?.access_points.into_iter().find_map(|it| it.life_cycle_state))
    } else {
        let request = only!(efs::DescribeFileSystems { file_system_id: id });
        Ok(aws.call(request).await?.file_systems.into_iter().find_map(|it| it.life_cycle_state))
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::decides;

    use super::*;

    #[test]
    fn what_efs_does_not_show_is_gone_but_not_available() {
        let [creating, available, error] =
            [LifeCycleState::Creating, LifeCycleState::Available, LifeCycleState::Error].map(Some);
        let wait = |is_gone| Await { id: "fs-1".into(), is_gone };
        decides(
            &wait(false),
            [(None, 0, "Wait"), (creating, 0, "Wait"), (available.clone(), 0, "Done"), (error, 0, "Fail")],
        );
        decides(&wait(true), [(available, 0, "Wait"), (None, 0, "Done")]);
    }
}

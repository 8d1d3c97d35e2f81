//! An access point: one directory of a file system, used as one user.

use ecsmith_aws::{Aws, Error, efs, only};
use ecsmith_ecs::{has_tags, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{await_available, await_gone};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AccessPoint {
    pub file_system: Link,
    pub path: String,
    pub user: i64,
    pub group: i64,
}

impl Resource for AccessPoint {
    const KIND: Kind = Kind("access_point");
    type Live = efs::AccessPointDescription;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let owner = live.posix_user.clone().unwrap_or_default();
        Self {
            file_system: ids.link(text(&live.file_system_id)),
            path: live
                .root_directory
                .as_ref()
                .and_then(|root| root.path.as_deref())
                .unwrap_or("/")
                .to_owned(),
            user: owner.uid.unwrap_or_default(),
            group: owner.gid.unwrap_or_default(),
        }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self != have).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        if !steps.existing().is_empty() {
            steps.note("files that exist stay where they are, with the owner that they have");
        }
        let (point, tags) = (self.clone(), steps.tags());
        let request =
            move |ids: &Ids| efs::CreateAccessPoint { tags: wire_tags(&tags), ..point.request(ids) };
        let existing = steps.existing();
        let write = Write::create(request, move |aws, request| look(aws, request, existing.clone()))
            .gives(steps.key(), |reply| reply.access_point_id.clone());
        steps.write("create", write).after([&self.file_system]);
        await_available(steps);
    }

    fn update(&self, _: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if live.life_cycle_state == Some(efs::LifeCycleState::Creating) {
            await_available(steps);
        }
    }

    fn retag(id: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(efs::DeleteAccessPoint { access_point_id: id })));
        await_gone(id, steps);
    }
}

impl AccessPoint {
    pub fn request(&self, ids: &Ids) -> efs::CreateAccessPoint {
        let (user, group) = (Some(self.user), Some(self.group));
        let creation = only!(efs::CreationInfo { owner_uid: user, owner_gid: group, permissions: "0755" });
        only!(efs::CreateAccessPoint {
            file_system_id: ids.of(&self.file_system),
            posix_user: only!(efs::PosixUser { uid: user, gid: group }),
            root_directory: only!(efs::RootDirectory { path: &self.path, creation_info: creation })
        })
    }
}

async fn look(
    aws: Aws,
    request: efs::CreateAccessPoint,
    existing: Vec<Id>,
) -> Result<Option<efs::CreateAccessPointOutput>, Error> {
    let describe = only!(efs::DescribeAccessPoints { file_system_id: request.file_system_id });
    let found = aws.all(describe).await?.access_points.into_iter();
    let mut ours =
        found.filter(|found| has_tags(&found.tags, &request.tags)).filter_map(|it| it.access_point_id);
    let access_point_id = ours.find(|id| existing.iter().all(|old| old != id));
    Ok(access_point_id.is_some().then(|| only!(efs::CreateAccessPointOutput { access_point_id })))
}

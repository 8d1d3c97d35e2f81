//! Access points. Nothing but their tags can be changed.

use ecsmith_aws::efs as api;
use serde::{Deserialize, Serialize};

use super::{
    Efs, INVALID, Life, PAGING, as_output, conflict, read_tags, read_token, render_tags, with_status,
};
use crate::context::{Cx, Env};
use crate::delays;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{last_segment, text};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AccessPoint {
    id: String,
    pub arn: String,
    token: String,
    pub file_system: String,
    pub user: Option<api::PosixUser>,
    pub root: api::RootDirectory,
    pub life: Life,
    pub tags: Tags,
}

pub fn not_found(id: &str) -> Refusal {
    with_status(404, refusal!("AccessPointNotFound", "Access point '{id}' does not exist."))
}

impl Efs {
    /// By id or ARN.
    pub(super) fn access_point(&self, reference: &Option<String>) -> Reply<&AccessPoint> {
        let id = last_segment(text(reference));
        self.access_points.get(id).ok_or_else(|| not_found(id))
    }
}

fn render(env: &Env, point: &AccessPoint) -> api::AccessPointDescription {
    api::AccessPointDescription {
        client_token: Some(point.token.clone()),
        name: point.tags.get("Name").cloned(),
        tags: render_tags(&point.tags),
        access_point_id: Some(point.id.clone()),
        access_point_arn: Some(point.arn.clone()),
        file_system_id: Some(point.file_system.clone()),
        posix_user: point.user.clone(),
        root_directory: Some(point.root.clone()),
        owner_id: Some(env.account().to_owned()),
        life_cycle_state: Some(point.life.state(env.now)),
    }
}

/// Model: PosixUser, RootDirectory and CreationInfo.
fn check(user: Option<&api::PosixUser>, root: &api::RootDirectory) -> Reply<()> {
    let is_id = |id: Option<i64>| id.is_some_and(|id| u32::try_from(id).is_ok());
    ensure!(
        user.is_none_or(|user| is_id(user.uid) && is_id(user.gid) && user.secondary_gids.len() <= 16),
        INVALID,
        "PosixUser needs a Uid and a Gid from 0 to 4294967295, and has at most 16 SecondaryGids."
    );
    let path = text(&root.path);
    let is_level = |name: &str| {
        !name.is_empty() && !name.starts_with('.') && !name.contains(|c| "$#<>;`|&?{}^*\n".contains(c))
    };
    let is_path = |levels: &str| levels.split('/').count() <= 4 && levels.split('/').all(is_level);
    ensure!(
        path == "/" || (path.len() <= 100 && path.strip_prefix('/').is_some_and(is_path)),
        INVALID,
        "Value '{path}' at 'rootDirectory.path' failed to satisfy constraint: an absolute path of up to \
         100 characters and four levels"
    );
    let is_mode =
        |mode: &str| matches!(mode.len(), 3 | 4) && mode.bytes().all(|it| matches!(it, b'0'..=b'7'));
    ensure!(
        root.creation_info
            .as_ref()
            .is_none_or(|it| is_id(it.owner_uid) && is_id(it.owner_gid) && is_mode(text(&it.permissions))),
        INVALID,
        "CreationInfo needs an OwnerUid, an OwnerGid, and Permissions of three or four octal digits."
    );
    Ok(())
}

pub fn create(cx: &mut Cx, request: api::CreateAccessPoint) -> Reply<api::CreateAccessPointOutput> {
    let id = cx.ids.ec2("fsap");
    as_output(add(cx, id, request)?)
}

/// Model, `AccessPointAlreadyExists`: a token that is in use is an error.
pub(super) fn add(
    cx: &mut Cx,
    id: String,
    request: api::CreateAccessPoint,
) -> Reply<api::AccessPointDescription> {
    let token = read_token(&request.client_token)?.to_owned();
    let mut root = request.root_directory.unwrap_or_default();
    root.path.get_or_insert_with(|| "/".to_owned());
    check(request.posix_user.as_ref(), &root)?;
    let tags = read_tags(&cx.env, request.tags)?;
    if let Some(earlier) = cx.efs.access_points.values().find(|other| other.token == token) {
        return Err(conflict(
            "AccessPointAlreadyExists",
            format_args!("Access point '{}' already exists with client token '{token}'", earlier.id),
        ));
    }
    let system = cx.efs.available(cx.env.now, &request.file_system_id)?;
    if let Some(directories) = system.directories.as_mut().filter(|_| root.creation_info.is_some()) {
        directories.extend(root.path.clone());
    }
    let point = AccessPoint {
        arn: cx.env.arn("elasticfilesystem", format_args!("access-point/{id}")),
        id: id.clone(),
        token,
        file_system: system.id.clone(),
        user: request.posix_user,
        root,
        life: Life::AvailableAt(cx.env.now + delays::ACCESS_POINT_CREATION),
        tags,
    };
    Ok(render(&cx.env, cx.efs.access_points.entry(id).or_insert(point)))
}

pub fn describe(cx: &mut Cx, request: api::DescribeAccessPoints) -> Reply<api::DescribeAccessPointsOutput> {
    let all = cx.efs.access_points.values();
    let points: Vec<_> = match (&request.access_point_id, &request.file_system_id) {
        (None, None) => all.collect(),
        (point @ Some(_), None) => vec![cx.efs.access_point(point)?],
        (None, system @ Some(_)) => {
            let id = &cx.efs.file_system(system)?.id;
            all.filter(|point| point.file_system == *id).collect()
        }
        (Some(_), Some(_)) => refuse!(INVALID, "AccessPointId and FileSystemId are mutually exclusive."),
    };
    let (points, next_token) = PAGING.page(points, request.max_results, &request.next_token)?;
    Ok(api::DescribeAccessPointsOutput {
        access_points: points.into_iter().map(|point| render(&cx.env, point)).collect(),
        next_token,
    })
}

/// Model, DeleteAccessPoint: a client that is connected works on only until its connection ends.
pub fn delete(cx: &mut Cx, request: api::DeleteAccessPoint) -> Reply<api::DeleteAccessPointOutput> {
    let id = cx.efs.access_point(&request.access_point_id)?.id.clone();
    for (task, _) in cx.ecs.mounts().filter(|(_, mount)| mount.access_point == Some(&id)) {
        cx.incidents.push(format!("access point {id} was deleted while {task} was using it"));
    }
    cx.efs.access_points.remove(&id);
    Ok(Default::default())
}

//! Elastic File System.

mod access_points;
mod existing;
mod file_systems;
mod mount_targets;
pub mod mounting;
mod policies;

use std::collections::BTreeMap;

use ecsmith_aws::{List, Service, efs as api};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::access_points::AccessPoint;
pub use self::existing::{Existing, install};
use self::file_systems::FileSystem;
use self::mount_targets::MountTarget;
use crate::context::{Cx, Env};
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::tags::{TagRules, Tags};
use crate::text::{last_segment, text};
use crate::time::Time;

const INVALID: &str = "BadRequest";
const PAGING: Paging = Paging { default: 100, allowed: 1..=i32::MAX, code: INVALID };
const TAGS: TagRules =
    TagRules { invalid: INVALID, too_many: INVALID, any_character: false, duplicate: None };

routes! {
    CreateFileSystem => file_systems::create,
    DescribeFileSystems => file_systems::describe,
    UpdateFileSystem => file_systems::update,
    DeleteFileSystem => file_systems::delete,
    PutFileSystemPolicy => policies::put,
    DescribeFileSystemPolicy => policies::describe,
    DeleteFileSystemPolicy => policies::delete,
    CreateMountTarget => mount_targets::create,
    DescribeMountTargets => mount_targets::describe,
    DeleteMountTarget => mount_targets::delete,
    DescribeMountTargetSecurityGroups => mount_targets::describe_groups,
    ModifyMountTargetSecurityGroups => mount_targets::modify_groups,
    CreateAccessPoint => access_points::create,
    DescribeAccessPoints => access_points::describe,
    DeleteAccessPoint => access_points::delete,
    TagResource => tag,
    UntagResource => untag,
}

/// Each map is by id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Efs {
    file_systems: BTreeMap<String, FileSystem>,
    mount_targets: BTreeMap<String, MountTarget>,
    access_points: BTreeMap<String, AccessPoint>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Life {
    AvailableAt(Time),
    Deleting,
}

impl Life {
    fn state(self, now: Time) -> api::LifeCycleState {
        match self {
            Self::AvailableAt(at) if now < at => api::LifeCycleState::Creating,
            Self::AvailableAt(_) => api::LifeCycleState::Available,
            Self::Deleting => api::LifeCycleState::Deleting,
        }
    }

    fn is_available(self, now: Time) -> bool {
        self.state(now) == api::LifeCycleState::Available
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    FileSystemDeleted(String),
    MountTargetDeleted(String),
}

pub fn happen(cx: &mut Cx, event: Event) -> Option<()> {
    match event {
        Event::FileSystemDeleted(id) => cx.efs.file_systems.remove(&id).map(drop),
        Event::MountTargetDeleted(id) => {
            cx.ec2.interfaces.remove(&cx.efs.mount_targets.remove(&id)?.interface)
        }
    }
}

impl Efs {
    pub fn file_system_of(&self, mount_target: &str) -> Option<&str> {
        self.mount_targets.get(mount_target).map(|target| target.file_system.as_str())
    }

    pub fn list(&self, listing: &mut Listing) {
        let name = |tags: &Tags| tags.get("Name").cloned().unwrap_or_default();
        for (id, system) in &self.file_systems {
            listing.add("file-system", id, &name(&system.tags), &system.tags);
        }
        for (id, target) in &self.mount_targets {
            listing.add("mount-target", id, &target.zone, &Tags::new());
        }
        for (id, point) in &self.access_points {
            listing.add("access-point", id, &name(&point.tags), &point.tags);
        }
    }

    fn tags_of(&mut self, reference: &Option<String>) -> Reply<&mut Tags> {
        let id = last_segment(text(reference));
        if id.starts_with("fsap-") {
            let point = self.access_points.get_mut(id).ok_or_else(|| access_points::not_found(id))?;
            return Ok(&mut point.tags);
        }
        Ok(&mut self.file_system_mut(reference)?.tags)
    }
}

/// Model: each error shape's `httpStatusCode`.
fn with_status(status: u16, refusal: Refusal) -> Refusal {
    Refusal { status, ..refusal }
}

fn conflict(code: &str, message: impl std::fmt::Display) -> Refusal {
    with_status(409, refusal!(code, "{message}"))
}

/// Model, `FileSystemId` and the like.
fn is_id(id: &str, prefix: &str) -> bool {
    let is_hex = |digits: &str| digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    id.strip_prefix(prefix).is_some_and(|digits| (8..=40).contains(&digits.len()) && is_hex(digits))
}

/// Model, `CreationToken` and `ClientToken`.
fn read_token(token: &Option<String>) -> Reply<&str> {
    let token = text(token);
    ensure!(
        (1..=64).contains(&token.len()) && token.is_ascii(),
        INVALID,
        "A token is 1 to 64 ASCII characters."
    );
    Ok(token)
}

/// The reply to a create has the members of a description, under a type of its own.
fn as_output<T: DeserializeOwned>(description: impl Serialize) -> Reply<T> {
    serde_json::to_value(description)
        .and_then(serde_json::from_value)
        .map_err(|error| with_status(500, refusal!("InternalServerError", "{error}")))
}

/// Model, CreateFileSystem: tags need a permission of their own.
fn read_tags(env: &Env, tags: List<api::Tag>) -> Reply<Tags> {
    if !tags.is_empty() {
        env.authorize(Service::Efs, "elasticfilesystem:TagResource")?;
    }
    TAGS.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

fn render_tags(tags: &Tags) -> List<api::Tag> {
    tags.iter().map(|(key, value)| api::Tag { key: Some(key.clone()), value: Some(value.clone()) }).collect()
}

fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let tags = cx.efs.tags_of(&request.resource_id)?;
    *tags = TAGS.merged(tags, &read_tags(&cx.env, request.tags)?)?;
    Ok(Default::default())
}

fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    ensure!((1..=50).contains(&request.tag_keys.len()), INVALID, "TagKeys must have 1 to 50 items.");
    let reserved = request.tag_keys.iter().any(|key| crate::tags::is_reserved(key));
    ensure!(!reserved, INVALID, "Tag keys starting with 'aws:' are reserved for internal use.");
    cx.efs.tags_of(&request.resource_id)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

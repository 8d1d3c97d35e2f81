//! Instance profiles.

use ecsmith_aws::{List, Service, iam as api};
use serde::{Deserialize, Serialize};

use super::{Iam, NOT_FOUND, PAGING, roles, valid_name};
use crate::context::{Cx, Env};
use crate::delays;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::last_segment;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    pub arn: String,
    pub id: String,
    path: String,
    created: Time,
    /// Its role's ARN, and when that was added.
    role: Option<(String, Time)>,
    pub tags: Tags,
}

impl Profile {
    pub fn holds(&self, role: &str) -> bool {
        self.role.as_ref().is_some_and(|(arn, _)| arn == role)
    }

    /// Its role's ARN, once other services see it there.
    pub fn role(&self, now: Time) -> Option<&str> {
        self.role
            .as_ref()
            .filter(|(_, added)| *added + delays::IAM_PROPAGATION <= now)
            .map(|(arn, _)| arn.as_str())
    }
}

impl Iam {
    /// By name or ARN, once other services see it.
    pub fn usable_profile(&self, now: Time, reference: &str) -> Option<&Profile> {
        let profile = self.profiles.get(&last_segment(reference).to_ascii_lowercase())?;
        let named = !reference.contains('/') || profile.arn == reference;
        (named && profile.created + delays::IAM_PROPAGATION <= now).then_some(profile)
    }

    /// The role whose credentials an instance gets. A profile made again under the same name gives none.
    pub fn instance_role(&self, env: &Env, profile_id: &str) -> Option<&str> {
        let role = self.profiles.values().find(|profile| profile.id == profile_id)?.role(env.now)?;
        let principals = ["ec2.amazonaws.com".to_owned(), format!("ec2.{}", env.partition.dns_suffix())];
        principals.iter().any(|principal| self.trusts(env, role, principal, None)).then_some(role)
    }

    fn profile(&mut self, name: &Option<String>) -> Reply<&mut Profile> {
        let name = valid_name(name, "instanceProfileName", 128)?;
        let found = self.profiles.get_mut(&name.to_ascii_lowercase());
        found.ok_or_else(|| refusal!(NOT_FOUND, "Instance Profile {name} cannot be found."))
    }
}

pub(super) fn render(iam: &Iam, profile: &Profile) -> api::InstanceProfile {
    api::InstanceProfile {
        path: Some(profile.path.clone()),
        instance_profile_name: Some(profile.name.clone()),
        instance_profile_id: Some(profile.id.clone()),
        arn: Some(profile.arn.clone()),
        create_date: Some(profile.created.timestamp()),
        roles: profile.role.iter().filter_map(|(arn, _)| iam.by_arn(arn)).map(roles::summary).collect(),
        tags: roles::render_tags(&profile.tags),
    }
}

pub fn create(cx: &mut Cx, request: api::CreateInstanceProfile) -> Reply<api::CreateInstanceProfileOutput> {
    let name = valid_name(&request.instance_profile_name, "instanceProfileName", 128)?;
    let path = request.path.as_deref().unwrap_or("/");
    roles::check_path(path)?;
    if !request.tags.is_empty() {
        cx.env.authorize(Service::Iam, "iam:TagInstanceProfile")?;
    }
    let (key, tags) = (name.to_ascii_lowercase(), roles::read_tags(request.tags)?);
    ensure!(
        !cx.iam.profiles.contains_key(&key),
        "EntityAlreadyExists",
        "Instance Profile {name} already exists."
    );
    let profile = Profile {
        name: name.to_owned(),
        arn: cx.env.arn("iam", format_args!("instance-profile{path}{name}")),
        id: format!("AIPA{}", cx.ids.hex(17).to_uppercase()),
        path: path.to_owned(),
        created: cx.env.now,
        role: None,
        tags,
    };
    let instance_profile = Some(render(cx.iam, &profile));
    cx.iam.profiles.insert(key, profile);
    Ok(api::CreateInstanceProfileOutput { instance_profile })
}

pub fn get(cx: &mut Cx, request: api::GetInstanceProfile) -> Reply<api::GetInstanceProfileOutput> {
    let profile = cx.iam.profile(&request.instance_profile_name)?.clone();
    Ok(api::GetInstanceProfileOutput { instance_profile: Some(render(cx.iam, &profile)) })
}

/// Model, ListInstanceProfiles: a listed profile has no tags.
fn summary(iam: &Iam, profile: &Profile) -> api::InstanceProfile {
    api::InstanceProfile { tags: List::default(), ..render(iam, profile) }
}

pub fn list(cx: &mut Cx, request: api::ListInstanceProfiles) -> Reply<api::ListInstanceProfilesOutput> {
    let prefix = request.path_prefix.as_deref().unwrap_or("/");
    let matching = cx.iam.profiles.values().filter(|profile| profile.path.starts_with(prefix));
    let (profiles, marker) = PAGING.page(matching, request.max_items, &request.marker)?;
    Ok(api::ListInstanceProfilesOutput {
        instance_profiles: profiles.into_iter().map(|profile| summary(cx.iam, profile)).collect(),
        is_truncated: Some(marker.is_some()),
        marker,
    })
}

pub fn list_for_role(
    cx: &mut Cx,
    request: api::ListInstanceProfilesForRole,
) -> Reply<api::ListInstanceProfilesForRoleOutput> {
    let role = cx.iam.find(&request.role_name)?.arn.clone();
    let matching = cx.iam.profiles.values().filter(|profile| profile.holds(&role));
    let (profiles, marker) = PAGING.page(matching, request.max_items, &request.marker)?;
    Ok(api::ListInstanceProfilesForRoleOutput {
        instance_profiles: profiles.into_iter().map(|profile| summary(cx.iam, profile)).collect(),
        is_truncated: Some(marker.is_some()),
        marker,
    })
}

/// Model, AddRoleToInstanceProfile: a profile holds one role. Reported: adding the same one again fails too.
pub fn add_role(
    cx: &mut Cx,
    request: api::AddRoleToInstanceProfile,
) -> Reply<api::AddRoleToInstanceProfileOutput> {
    cx.env.authorize(Service::Iam, "iam:PassRole")?;
    let role = cx.iam.find_to_change(&request.role_name)?.arn.clone();
    let profile = cx.iam.profile(&request.instance_profile_name)?;
    ensure!(
        profile.role.is_none(),
        "LimitExceeded",
        "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1"
    );
    profile.role = Some((role, cx.env.now));
    Ok(Default::default())
}

pub fn remove_role(
    cx: &mut Cx,
    request: api::RemoveRoleFromInstanceProfile,
) -> Reply<api::RemoveRoleFromInstanceProfileOutput> {
    let role = cx.iam.find(&request.role_name)?.arn.clone();
    let (profile, name) = (cx.iam.profile(&request.instance_profile_name)?, last_segment(&role));
    ensure!(profile.holds(&role), NOT_FOUND, "The role with name {name} cannot be found.");
    profile.role = None;
    let id = profile.id.clone();
    note_harm(cx, &id, &format!("role {name} was taken out of its instance profile"));
    Ok(Default::default())
}

/// Model, DeleteInstanceProfile: its role must go first. Nothing checks whether an instance has it.
pub fn delete(cx: &mut Cx, request: api::DeleteInstanceProfile) -> Reply<api::DeleteInstanceProfileOutput> {
    let Profile { name, id, role, .. } = cx.iam.profile(&request.instance_profile_name)?.clone();
    ensure!(
        role.is_none(),
        "DeleteConflict",
        "Cannot delete entity, must remove roles from instance profile first."
    );
    cx.iam.profiles.remove(&name.to_ascii_lowercase());
    note_harm(cx, &id, &format!("instance profile {name} was deleted"));
    Ok(Default::default())
}

fn note_harm(cx: &mut Cx, profile_id: &str, what: &str) {
    let everywhere = std::iter::once(&*cx.ec2).chain(cx.other_regions.values().map(|region| &region.ec2));
    for instance in everywhere.flat_map(|ec2| ec2.instances.iter()) {
        if instance.is_up() && instance.profile_id() == Some(profile_id) {
            cx.incidents.push(format!("{what} while host {} was running", instance.id));
        }
    }
}

pub fn tag(cx: &mut Cx, request: api::TagInstanceProfile) -> Reply<api::TagInstanceProfileOutput> {
    roles::add_tags(&mut cx.iam.profile(&request.instance_profile_name)?.tags, request.tags)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagInstanceProfile) -> Reply<api::UntagInstanceProfileOutput> {
    let profile = cx.iam.profile(&request.instance_profile_name)?;
    profile.tags.retain(|key, _| !request.tag_keys.iter().any(|gone| gone.eq_ignore_ascii_case(key)));
    Ok(Default::default())
}

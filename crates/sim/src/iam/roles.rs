//! Roles and their tags.

use std::collections::BTreeMap;

use ecsmith_aws::{List, Service, iam as api};

use super::policy::Policy;
use super::{Document, INVALID, PAGING, Role, encode, policy_size, valid_name};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::{first_duplicate, text};

const TAGS: TagRules = TagRules {
    invalid: INVALID,
    too_many: "LimitExceeded",
    any_character: false,
    duplicate: Some("InvalidInput"),
};

/// Guide, "Tags for IAM resources": a role's tag keys are not distinguished by case.
pub(super) fn read_tags(tags: List<api::Tag>) -> Reply<Tags> {
    let complete = tags.iter().all(|tag| tag.value.is_some());
    ensure!(
        complete,
        INVALID,
        "Value null at 'tags.member.value' failed to satisfy constraint: Member must not be null"
    );
    let tags = TAGS.read(tags.into_iter().map(|tag| (tag.key, tag.value)))?;
    let keys: Vec<_> = tags.keys().map(|key| key.to_lowercase()).collect();
    let distinct = first_duplicate(&keys).is_none();
    ensure!(
        distinct,
        "InvalidInput",
        "Duplicate tag keys found. Please note that Tag keys are case insensitive."
    );
    Ok(tags)
}

/// IAM keeps a trust policy's meaning, not its text: it comes back compact, with lists of one unwrapped.
fn read_trust(document: &Option<String>) -> Reply<String> {
    fn unwrap_lists(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) if items.len() == 1 && items[0].is_string() => {
                *value = items.remove(0)
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(unwrap_lists),
            serde_json::Value::Object(members) => members.values_mut().for_each(unwrap_lists),
            _ => {}
        }
    }
    let document = text(document);
    Policy::trust(document)?;
    ensure!(policy_size(document) <= 2048, "LimitExceeded", "Cannot exceed quota for ACLSizePerRole: 2048");
    let mut parsed = serde_json::from_str(document).unwrap_or_default();
    unwrap_lists(&mut parsed);
    Ok(parsed.to_string())
}

/// Model, ListRoles: a listed role has no tags, boundary or last use.
pub(super) fn summary(role: &Role) -> api::Role {
    api::Role {
        path: Some(role.path.clone()),
        role_name: Some(role.name.clone()),
        role_id: Some(role.id.clone()),
        arn: Some(role.arn.clone()),
        create_date: Some(role.created.timestamp()),
        assume_role_policy_document: Some(encode(&role.trust.text)),
        description: role.description.clone(),
        max_session_duration: Some(role.max_session_duration),
        ..Default::default()
    }
}

pub(super) fn render_tags(tags: &Tags) -> List<api::Tag> {
    let tag =
        |(key, value): (&String, &String)| api::Tag { key: Some(key.clone()), value: Some(value.clone()) };
    if tags.is_empty() { List::default() } else { tags.iter().map(tag).collect() }
}

pub(super) fn render(role: &Role) -> api::Role {
    api::Role {
        tags: render_tags(&role.tags),
        permissions_boundary: role.boundary.clone().map(|arn| api::AttachedPermissionsBoundary {
            permissions_boundary_type: Some("Policy".into()),
            permissions_boundary_arn: Some(arn),
        }),
        ..summary(role)
    }
}

pub(super) fn new(cx: &mut Cx, path: &str, name: &str, trust: &str) -> Role {
    Role {
        name: name.to_owned(),
        path: path.to_owned(),
        id: format!("AROA{}", cx.ids.hex(17).to_uppercase()),
        arn: cx.env.arn("iam", format_args!("role{path}{name}")),
        created: cx.env.now,
        description: None,
        max_session_duration: 3600,
        boundary: None,
        trust: Document::replacing(None, trust, cx.env.now),
        inline: BTreeMap::new(),
        attached: BTreeMap::new(),
        tags: Tags::new(),
    }
}

/// Model, `pathType`.
pub(super) fn check_path(path: &str) -> Reply<()> {
    ensure!(
        path.starts_with('/')
            && path.ends_with('/')
            && path.len() <= 512
            && path.bytes().all(|byte| byte.is_ascii_graphic()),
        INVALID,
        "The specified value for path is invalid. It must begin and end with / and contain only \
         alphanumeric characters and/or / characters."
    );
    Ok(())
}

/// Model, `roleDescriptionType` and `roleMaxSessionDurationType`.
fn check_settings(path: &str, request: &api::CreateRole) -> Reply<()> {
    check_path(path)?;
    let reserved = path.starts_with(super::linked::PATH);
    ensure!(
        !reserved,
        "InvalidInput",
        "Path prefix '/aws-service-role/' can only be used for AWS Service linked Roles"
    );
    let description = text(&request.description);
    let latin =
        description.chars().all(|c| matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{a1}'..='\u{ff}'));
    let fits = description.chars().count() <= 1000;
    ensure!(
        latin && fits,
        INVALID,
        "Value at 'description' failed to satisfy constraint: at most 1000 Latin-1 characters"
    );
    let in_range = request.max_session_duration.is_none_or(|seconds| (3600..=43200).contains(&seconds));
    ensure!(in_range, INVALID, "Value at 'maxSessionDuration' failed to satisfy constraint: 3600 to 43200");
    Ok(())
}

pub fn create(cx: &mut Cx, request: api::CreateRole) -> Reply<api::CreateRoleOutput> {
    not_simulated!(request => max_signin_session_duration);
    let name = valid_name(&request.role_name, "roleName", 64)?;
    let path = request.path.as_deref().unwrap_or("/");
    check_settings(path, &request)?;
    let trust = read_trust(&request.assume_role_policy_document)?;
    if let Some(boundary) = &request.permissions_boundary {
        cx.iam.policy(&cx.env, boundary)?;
    }
    if !request.tags.is_empty() {
        cx.env.authorize(Service::Iam, "iam:TagRole")?;
    }
    let tags = read_tags(request.tags)?;
    let key = name.to_ascii_lowercase();
    ensure!(!cx.iam.roles.contains_key(&key), "EntityAlreadyExists", "Role with name {name} already exists.");

    let mut role = Role {
        description: request.description,
        boundary: request.permissions_boundary,
        tags,
        ..new(cx, path, name, &trust)
    };
    role.max_session_duration = request.max_session_duration.unwrap_or(role.max_session_duration);
    // Recorded: this one reply has the trust policy as it was sent.
    let assume_role_policy_document = request.assume_role_policy_document.as_deref().map(encode);
    let role = api::Role { assume_role_policy_document, ..render(cx.iam.roles.entry(key).or_insert(role)) };
    Ok(api::CreateRoleOutput { role: Some(role) })
}

pub fn get(cx: &mut Cx, request: api::GetRole) -> Reply<api::GetRoleOutput> {
    let role =
        api::Role { role_last_used: Some(Default::default()), ..render(cx.iam.find(&request.role_name)?) };
    Ok(api::GetRoleOutput { role: Some(role) })
}

pub fn list(cx: &mut Cx, request: api::ListRoles) -> Reply<api::ListRolesOutput> {
    let prefix = request.path_prefix.as_deref().unwrap_or("/");
    ensure!(
        prefix.starts_with('/'),
        INVALID,
        "The specified value for pathPrefix is invalid. It must begin with the / character."
    );
    let matching = cx.iam.roles.values().filter(|role| role.path.starts_with(prefix));
    let (roles, marker) = PAGING.page(matching, request.max_items, &request.marker)?;
    Ok(api::ListRolesOutput {
        roles: roles.into_iter().map(summary).collect(),
        is_truncated: Some(marker.is_some()),
        marker,
    })
}

/// Model, DeleteRole: its policies and profiles must go first. Nothing checks whether it is in use.
pub fn delete(cx: &mut Cx, request: api::DeleteRole) -> Reply<api::DeleteRoleOutput> {
    let arn = &cx.iam.find(&request.role_name)?.arn;
    let in_profile = cx.iam.profiles.values().any(|profile| profile.holds(arn));
    ensure!(
        !in_profile,
        "DeleteConflict",
        "Cannot delete entity, must remove roles from instance profile first."
    );
    let role = cx.iam.find_to_change(&request.role_name)?;
    ensure!(
        role.attached.is_empty(),
        "DeleteConflict",
        "Cannot delete entity, must detach all policies first."
    );
    ensure!(role.inline.is_empty(), "DeleteConflict", "Cannot delete entity, must delete policies first.");
    let everywhere = std::iter::once(&*cx.ecs).chain(cx.other_regions.values().map(|region| &region.ecs));
    for ecs in everywhere {
        for task in ecs.live_tasks().filter(|task| ecs.uses_role(task, &role.arn)) {
            cx.incidents.push(format!("role {} was deleted before {task} had stopped", role.name));
        }
    }
    let key = role.name.to_ascii_lowercase();
    cx.iam.roles.remove(&key);
    Ok(Default::default())
}

pub fn update_trust(
    cx: &mut Cx,
    request: api::UpdateAssumeRolePolicy,
) -> Reply<api::UpdateAssumeRolePolicyOutput> {
    let role = cx.iam.find_to_change(&request.role_name)?;
    role.trust = Document::replacing(Some(&role.trust), &read_trust(&request.policy_document)?, cx.env.now);
    Ok(Default::default())
}

pub fn tag(cx: &mut Cx, request: api::TagRole) -> Reply<api::TagRoleOutput> {
    let role = cx.iam.find_to_change(&request.role_name)?;
    add_tags(&mut role.tags, request.tags)?;
    Ok(Default::default())
}

pub(super) fn add_tags(tags: &mut Tags, added: List<api::Tag>) -> Reply<()> {
    let added = read_tags(added)?;
    ensure!(
        !added.is_empty(),
        INVALID,
        "Value at 'tags' failed to satisfy constraint: Member must not be empty"
    );
    let mut kept = tags.clone();
    kept.retain(|key, _| !added.keys().any(|new| new.eq_ignore_ascii_case(key)));
    *tags = TAGS.merged(&kept, &added)?;
    Ok(())
}

pub fn untag(cx: &mut Cx, request: api::UntagRole) -> Reply<api::UntagRoleOutput> {
    let role = cx.iam.find_to_change(&request.role_name)?;
    role.tags.retain(|key, _| !request.tag_keys.iter().any(|gone| gone.eq_ignore_ascii_case(key)));
    Ok(Default::default())
}

//! A role's inline and managed policies.

use ecsmith_aws::iam as api;

use super::policy::Policy;
use super::{Document, NOT_FOUND, PAGING, encode, policy_size, valid_name};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::{last_segment, text};

/// Guide, "IAM and AWS STS quotas": for all of a role's inline policies together.
const LARGEST_INLINE: usize = 10_240;
/// The same guide: the default quota.
const MOST_ATTACHED: usize = 10;

fn no_such_policy(name: &str) -> Refusal {
    refusal!(NOT_FOUND, "The role policy with name {name} cannot be found.")
}

pub fn put_inline(cx: &mut Cx, request: api::PutRolePolicy) -> Reply<api::PutRolePolicyOutput> {
    let (name, document) =
        (valid_name(&request.policy_name, "policyName", 128)?, text(&request.policy_document));
    if let Some(partition) = Policy::identity(document)?.foreign_partition(cx.env.partition.as_str()) {
        refuse!(
            "MalformedPolicyDocument",
            "Partition \"{partition}\" is not valid for a resource of this account."
        );
    }
    let role = cx.iam.find_to_change(&request.role_name)?;
    let others =
        role.inline.iter().filter(|(other, _)| *other != name).map(|(_, other)| policy_size(&other.text));
    let fits = others.sum::<usize>() + policy_size(document) <= LARGEST_INLINE;
    ensure!(
        fits,
        "LimitExceeded",
        "Maximum policy size of {LARGEST_INLINE} bytes exceeded for role {}",
        role.name
    );
    role.inline.insert(name.to_owned(), Document::replacing(role.inline.get(name), document, cx.env.now));
    Ok(Default::default())
}

pub fn get_inline(cx: &mut Cx, request: api::GetRolePolicy) -> Reply<api::GetRolePolicyOutput> {
    let (role, name) = (cx.iam.find(&request.role_name)?, text(&request.policy_name));
    let document = role.inline.get(name).ok_or_else(|| no_such_policy(name))?;
    Ok(api::GetRolePolicyOutput {
        role_name: Some(role.name.clone()),
        policy_name: Some(name.to_owned()),
        policy_document: Some(encode(&document.text)),
    })
}

pub fn list_inline(cx: &mut Cx, request: api::ListRolePolicies) -> Reply<api::ListRolePoliciesOutput> {
    let names = cx.iam.find(&request.role_name)?.inline.keys().cloned();
    let (names, marker) = PAGING.page(names, request.max_items, &request.marker)?;
    Ok(api::ListRolePoliciesOutput {
        policy_names: names.into(),
        is_truncated: Some(marker.is_some()),
        marker,
    })
}

pub fn delete_inline(cx: &mut Cx, request: api::DeleteRolePolicy) -> Reply<api::DeleteRolePolicyOutput> {
    let name = text(&request.policy_name);
    cx.iam.find_to_change(&request.role_name)?.inline.remove(name).ok_or_else(|| no_such_policy(name))?;
    Ok(Default::default())
}

pub fn attach(cx: &mut Cx, request: api::AttachRolePolicy) -> Reply<api::AttachRolePolicyOutput> {
    let arn = text(&request.policy_arn);
    cx.iam.policy(&cx.env, arn)?;
    let role = cx.iam.find_to_change(&request.role_name)?;
    ensure!(
        role.attached.len() < MOST_ATTACHED || role.attached.contains_key(arn),
        "LimitExceeded",
        "Cannot exceed quota for PoliciesPerRole: {MOST_ATTACHED}"
    );
    role.attached.entry(arn.to_owned()).or_insert(cx.env.now);
    Ok(Default::default())
}

pub fn detach(cx: &mut Cx, request: api::DetachRolePolicy) -> Reply<api::DetachRolePolicyOutput> {
    let (role, arn) = (cx.iam.find_to_change(&request.role_name)?, text(&request.policy_arn));
    ensure!(role.attached.remove(arn).is_some(), NOT_FOUND, "Policy {arn} was not found.");
    Ok(Default::default())
}

pub fn list_attached(
    cx: &mut Cx,
    request: api::ListAttachedRolePolicies,
) -> Reply<api::ListAttachedRolePoliciesOutput> {
    let prefix = format!(":policy{}", text(&request.path_prefix));
    let arns = cx.iam.find(&request.role_name)?.attached.keys().filter(|arn| arn.contains(&prefix));
    let (arns, marker) = PAGING.page(arns, request.max_items, &request.marker)?;
    let render = |arn: &String| api::AttachedPolicy {
        policy_name: Some(last_segment(arn).to_owned()),
        policy_arn: Some(arn.clone()),
    };
    Ok(api::ListAttachedRolePoliciesOutput {
        attached_policies: arns.into_iter().map(render).collect(),
        is_truncated: Some(marker.is_some()),
        marker,
    })
}

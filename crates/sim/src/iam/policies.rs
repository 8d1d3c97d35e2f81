//! Managed policies, AWS's and the account's own, and their use as permissions boundaries.

use ecsmith_aws::iam as api;
use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::{Iam, NOT_FOUND, managed};
use crate::context::{Cx, Env};
use crate::ids::{Ids, fingerprint};
use crate::refusal::Reply;
use crate::text::{last_segment, text};
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CustomerPolicy {
    pub document: String,
    pub created: Time,
}

impl Iam {
    pub(super) fn policy(&self, env: &Env, arn: &str) -> Reply<Policy> {
        match self.policies.get(arn) {
            Some(own) => Policy::identity(&own.document),
            None => managed::find(env, arn),
        }
    }
}

pub fn get(cx: &mut Cx, request: api::GetPolicy) -> Reply<api::GetPolicyOutput> {
    let arn = text(&request.policy_arn);
    cx.iam.policy(&cx.env, arn)?;
    let name = last_segment(arn);
    let created = Some(cx.iam.policies.get(arn).map_or(Time(0), |own| own.created).timestamp());
    let roles = || cx.iam.roles.values();
    let policy = api::Policy {
        policy_name: Some(name.to_owned()),
        policy_id: Some(format!(
            "ANPA{}",
            Ids { seed: fingerprint(arn), issued: &mut 0 }.hex(17).to_uppercase()
        )),
        arn: Some(arn.to_owned()),
        path: arn.split_once(":policy").and_then(|(_, rest)| rest.strip_suffix(name)).map(str::to_owned),
        default_version_id: Some("v1".to_owned()),
        attachment_count: roles().filter(|role| role.attached.contains_key(arn)).count().try_into().ok(),
        permissions_boundary_usage_count: roles()
            .filter(|role| text(&role.boundary) == arn)
            .count()
            .try_into()
            .ok(),
        is_attachable: Some(true),
        create_date: created,
        update_date: created,
        ..Default::default()
    };
    Ok(api::GetPolicyOutput { policy: Some(policy) })
}

pub fn put_boundary(
    cx: &mut Cx,
    request: api::PutRolePermissionsBoundary,
) -> Reply<api::PutRolePermissionsBoundaryOutput> {
    cx.iam.policy(&cx.env, text(&request.permissions_boundary))?;
    cx.iam.find_to_change(&request.role_name)?.boundary = request.permissions_boundary;
    Ok(Default::default())
}

/// Unverified: it is an error if the role has none.
pub fn delete_boundary(
    cx: &mut Cx,
    request: api::DeleteRolePermissionsBoundary,
) -> Reply<api::DeleteRolePermissionsBoundaryOutput> {
    let role = cx.iam.find_to_change(&request.role_name)?;
    ensure!(role.boundary.take().is_some(), NOT_FOUND, "The role {} has no permissions boundary.", role.name);
    Ok(Default::default())
}

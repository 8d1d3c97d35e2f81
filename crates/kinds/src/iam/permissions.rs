//! The IAM actions that roles need, and the checks of secrets and keys.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::existing::{Key, ManagedPolicy, Parameter, Secret};
use super::service_linked_role::ServiceLinkedRole;
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    match access {
        Access::Outputs => {
            grants.allow_anywhere(actions!(ssm: DescribeParameters));
        }
        Access::Plan => {
            let existing = grants.existing;
            grants.allow_anywhere(actions!(iam: ListInstanceProfiles ListRoles));
            // These show every role of the account, so only a stack that gains by them is given them.
            if grants.desired.iam.roles.len() * super::read::CALLS_PER_ROLE > super::bulk::FEW_CALLS {
                grants.allow_anywhere(actions!(iam: GetAccountAuthorizationDetails GetAccountSummary));
            }
            // A role that does not exist yet has no path.
            grants.allow(actions!(iam: GetRole), [grants.arn("iam", "role/*")]);
            grants.allow(
                actions!(iam: GetRolePolicy ListAttachedRolePolicies ListRolePolicies),
                [grants.own_iam("role")],
            );
            grants.allow(
                actions!(iam: GetPolicy),
                grants.named("iam", "policy/{}", existing.named::<ManagedPolicy>()),
            );
            // None of these gives a secret's value.
            if existing.has::<Secret>() || existing.has::<Parameter>() || existing.has::<Key>() {
                grants.allow(actions!(kms: DescribeKey), [grants.arn("kms", "key/*")]);
            }
            if existing.has::<Parameter>() {
                grants.allow_anywhere(actions!(ssm: DescribeParameters));
            }
            grants.allow(
                actions!(secretsmanager: DescribeSecret),
                grants.named("secretsmanager", "secret:{}*", existing.named::<Secret>()),
            );
        }
        Access::Write => write(grants),
        Access::Follow | Access::Release => {}
    }
}

fn write(grants: &mut Grants<'_>) {
    grants.allow_linked_role(ServiceLinkedRole::ECS.service);
    let (roles, own) = (grants.desired.iam.roles.iter().map(|it| &it.settings), [grants.own_iam("role")]);
    if roles.len() == 0 {
        return;
    }
    // Whoever can write a role's policy can give it anything, unless every role must have a boundary.
    let boundaries: Option<BTreeSet<_>> = roles.clone().map(|it| it.permissions_boundary.clone()).collect();
    let bounded = boundaries.map(|all| grants.named("iam", "policy/{}", all));
    if bounded.is_none() {
        grants.allow(actions!(iam: DeleteRolePermissionsBoundary), &own);
    }
    let mut within = bounded.map_or(Value::Null, |all| json!({"ArnLike": {"iam:PermissionsBoundary": all}}));
    grants.allow_if(actions!(iam: CreateRole PutRolePermissionsBoundary PutRolePolicy), &own, within.clone());
    grants.allow(
        actions!(iam: DeleteRole DeleteRolePolicy DetachRolePolicy TagRole UntagRole
                UpdateAssumeRolePolicy),
        &own,
    );
    let attached = grants.named("iam", "policy/{}", roles.flat_map(|it| it.attached_policies.clone()));
    if !attached.is_empty() {
        within["ArnLike"]["iam:PolicyARN"] = json!(attached);
        grants.allow_if(actions!(iam: AttachRolePolicy), own, within);
    }
}

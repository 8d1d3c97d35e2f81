//! The roles under the stack's path, and any others that have a name that it wants.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, iam, only};
use ecsmith_ecs::{Site, if_exists, read_tags, text};
use ecsmith_engine::{Claim, Found, Holds, Observed, Tags, Wanted};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::bulk::AccountRoles;
use super::policy::Policy;
use super::role::{POLICY_NAME, Role};
use super::service_linked_role::ServiceLinkedRole;
use crate::Scope;

/// What [`read_role`] takes.
pub(super) const CALLS_PER_ROLE: usize = 4;

pub(crate) async fn roles(scope: &Scope<'_>) -> Result<Observed<Role>, Error> {
    let Scope { aws, site, desired, .. } = *scope;
    let listed = aws.all(only!(iam::ListRoles { path_prefix: site.role_path() })).await?.roles;
    if !scope.is_for_a_plan {
        return outlines(aws, &listed).await;
    }
    let listed = BTreeSet::from_iter(listed.into_iter().filter_map(|role| role.role_name));
    let wanted = desired.iam.roles.iter().map(|wanted| &wanted.settings.name);
    let names: BTreeSet<_> = listed.iter().chain(wanted).collect();
    let account = AccountRoles::instead_of(aws, names.len() + listed.len() * (CALLS_PER_ROLE - 1)).await?;
    let reads = names.iter().map(async |name| match account.as_ref().map(|account| account.get(name)) {
        Some(Some(role)) => Ok(Some(role.clone())),
        Some(None) if !listed.contains(*name) => Ok(None),
        // A role that has just been deleted can still be listed.
        _ => if_exists(read_role(aws, site, name).await),
    });
    let mut observed = Observed::default();
    for (name, role) in names.iter().zip(try_join_all(reads).await?) {
        match role {
            // The path is what tells the same stack in two regions apart, since their tags are alike.
            Some(role) if text(&role.path) == site.role_path() => {
                let (arn, tags) = (text(&role.arn), read_tags(&role.tags));
                observed.add(&site.owner, name, arn, tags, Holds::default(), live(name, &role));
            }
            Some(_) => observed.add_outsider(name, Claim::Unowned, Holds::default()),
            None => {}
        }
    }
    Ok(observed)
}

/// A report changes nothing, so it does not spend a call on each role's tags.
async fn outlines(aws: &Aws, listed: &[iam::Role]) -> Result<Observed<Role>, Error> {
    let account = AccountRoles::instead_of(aws, listed.len()).await?;
    let reads = listed.iter().map(async |role| {
        let name = text(&role.role_name);
        let policy = match account.as_ref().and_then(|account| account.get(name)) {
            Some(role) => live(name, role).policy,
            None => own_policy(aws, name).await?.as_deref().map(Policy::read).unwrap_or_default(),
        };
        let live = Role { name: name.to_owned(), id: role.role_id.clone(), policy, ..Role::default() };
        Ok::<_, Error>(Found::new(name, text(&role.arn), Tags::new(), live))
    });
    Ok(Observed { owned: try_join_all(reads).await?, outsiders: Vec::new() })
}

async fn own_policy(aws: &Aws, role: &str) -> Result<Option<String>, Error> {
    let request = only!(iam::GetRolePolicy { role_name: role, policy_name: POLICY_NAME });
    Ok(if_exists(aws.call(request).await)?.and_then(|reply| reply.policy_document))
}

/// In the form of the bulk read. It reads the policies only of a role under the stack's path.
async fn read_role(aws: &Aws, site: &Site, name: &str) -> Result<iam::RoleDetail, Error> {
    let role = aws.call(only!(iam::GetRole { role_name: name })).await?.role.unwrap_or_default();
    if text(&role.path) != site.role_path() {
        return Ok(only!(iam::RoleDetail { path: role.path }));
    }
    let (inline, attached, own) = try_join!(
        aws.all(only!(iam::ListRolePolicies { role_name: name })),
        aws.all(only!(iam::ListAttachedRolePolicies { role_name: name })),
        own_policy(aws, name),
    )?;
    let others = inline.policy_names.into_iter().filter(|name| name != POLICY_NAME);
    let others = others.map(|policy_name| only!(iam::PolicyDetail { policy_name }));
    let own =
        own.map(|policy_document| only!(iam::PolicyDetail { policy_name: POLICY_NAME, policy_document }));
    Ok(only!(iam::RoleDetail {
        path: role.path,
        role_id: role.role_id,
        arn: role.arn,
        assume_role_policy_document: role.assume_role_policy_document,
        role_policy_list: Vec::from_iter(others.chain(own)),
        attached_managed_policies: attached.attached_policies,
        permissions_boundary: role.permissions_boundary,
        tags: role.tags
    }))
}

fn live(name: &str, role: &iam::RoleDetail) -> Role {
    let (own, others): (Vec<_>, Vec<_>) =
        role.role_policy_list.iter().partition(|it| text(&it.policy_name) == POLICY_NAME);
    Role {
        name: name.to_owned(),
        trust: Policy::read(text(&role.assume_role_policy_document)),
        policy: own.first().map(|it| Policy::read(text(&it.policy_document))).unwrap_or_default(),
        other_inline_policies: others.into_iter().filter_map(|it| it.policy_name.clone()).collect(),
        attached_policies: role
            .attached_managed_policies
            .iter()
            .filter_map(|it| it.policy_arn.clone())
            .collect(),
        permissions_boundary: role.permissions_boundary.clone().and_then(|it| it.permissions_boundary_arn),
        id: role.role_id.clone(),
        path: text(&role.path).to_owned(),
        ..Role::default()
    }
}

/// Only the wanted ones are looked for, so a plan never comes to delete one.
pub(crate) async fn service_linked_roles(
    aws: &Aws,
    wanted: &[Wanted<ServiceLinkedRole>],
) -> Result<Observed<ServiceLinkedRole>, Error> {
    let mut observed = Observed::default();
    for Wanted { name, settings, .. } in wanted {
        if ServiceLinkedRole::exists(aws.clone(), settings.service).await? {
            observed.owned.push(Found::new(name, settings.service, Tags::new(), settings.clone()));
        }
    }
    Ok(observed)
}

//! Reads of the whole account. It has roles and policies, and no users or groups.

use ecsmith_aws::iam as api;

use super::{PAGING, encode, profiles, roles};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::last_segment;

pub fn summary(cx: &mut Cx, _: api::GetAccountSummary) -> Reply<api::GetAccountSummaryOutput> {
    let counts = [
        ("Roles", cx.iam.roles.len()),
        ("InstanceProfiles", cx.iam.profiles.len()),
        ("Policies", cx.iam.policies.len()),
        ("Users", 0),
        ("Groups", 0),
    ];
    let counts = counts.map(|(name, count)| (name.to_owned(), count.try_into().unwrap_or(i32::MAX)));
    Ok(api::GetAccountSummaryOutput { summary_map: Some(counts.into()) })
}

/// Model: IAM may return fewer than were asked for. Unverified: a page never has more than its default.
pub fn authorization_details(
    cx: &mut Cx,
    request: api::GetAccountAuthorizationDetails,
) -> Reply<api::GetAccountAuthorizationDetailsOutput> {
    if *request.filter != [api::EntityType::Role] {
        return Err(Refusal::not_simulated("GetAccountAuthorizationDetails for anything but roles"));
    }
    let size =
        request.max_items.map(|size| if PAGING.allowed.contains(&size) { size.min(100) } else { size });
    let (page, marker) = PAGING.page(cx.iam.roles.values(), size, &request.marker)?;
    let details = page.into_iter().map(|role| {
        let inline = role.inline.iter().map(|(name, document)| api::PolicyDetail {
            policy_name: Some(name.clone()),
            policy_document: Some(encode(&document.text)),
        });
        let attached = role.attached.keys().map(|arn| api::AttachedPolicy {
            policy_name: Some(last_segment(arn).to_owned()),
            policy_arn: Some(arn.clone()),
        });
        let holders = cx.iam.profiles.values().filter(|profile| profile.holds(&role.arn));
        let own = roles::render(role);
        api::RoleDetail {
            path: own.path,
            role_name: own.role_name,
            role_id: own.role_id,
            arn: own.arn,
            create_date: own.create_date,
            assume_role_policy_document: own.assume_role_policy_document,
            instance_profile_list: holders.map(|profile| profiles::render(cx.iam, profile)).collect(),
            role_policy_list: inline.collect(),
            attached_managed_policies: attached.collect(),
            permissions_boundary: own.permissions_boundary,
            tags: own.tags,
            role_last_used: Some(Default::default()),
        }
    });
    Ok(api::GetAccountAuthorizationDetailsOutput {
        role_detail_list: details.collect(),
        is_truncated: Some(marker.is_some()),
        marker,
        ..Default::default()
    })
}

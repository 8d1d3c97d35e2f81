//! SimulatePrincipalPolicy, on the evaluator that decides what tasks and hosts may do.

use ecsmith_aws::iam as api;

use super::policy::{Access, Verdict};
use super::{INVALID, PAGING, no_such_role};
use crate::context::Cx;
use crate::delays;
use crate::refusal::{Refusal, Reply};
use crate::text::{last_segment, text};

pub fn simulate(
    cx: &mut Cx,
    request: api::SimulatePrincipalPolicy,
) -> Reply<api::SimulatePrincipalPolicyOutput> {
    not_simulated!(request => policy_input_list, permissions_boundary_policy_input_list,
        policy_exclusion_list, resource_policy, resource_owner, caller_arn, resource_handling_option);
    if request.context_entries.iter().any(|entry| entry.context_key_values.len() != 1) {
        return Err(Refusal::not_simulated("context keys without exactly one value"));
    }
    ensure!(
        !request.action_names.is_empty(),
        INVALID,
        "Value null at 'actionNames' failed to satisfy constraint: Member must not be null"
    );
    let source = text(&request.policy_source_arn);
    ensure!(source.starts_with(&cx.env.arn("iam", "")), "InvalidInput", "Invalid Entity Arn: {source}");
    let role = cx.iam.by_arn(source);
    if role.is_none() && source != cx.env.caller() {
        return Err(no_such_role(last_segment(source)));
    }
    let context: Vec<_> = request
        .context_entries
        .iter()
        .map(|entry| (text(&entry.context_key_name), entry.context_key_values[0].as_str()))
        .collect();
    let anything = ["*".to_owned()];
    let resources = if request.resource_arns.is_empty() { &anything } else { &request.resource_arns[..] };
    let evaluate = |(action, resource): (&String, &String)| {
        let access = Access { env: &cx.env, action, target: resource, source_arn: None, context: &context };
        // IAM itself goes by the latest policies.
        let decision =
            match role.map(|role| role.verdict(cx.iam, &access, cx.env.now + delays::IAM_PROPAGATION)) {
                Some(Verdict::Deny) => "explicitDeny",
                Some(Verdict::Silent) => "implicitDeny",
                None if cx.env.denies(action) => "implicitDeny",
                Some(Verdict::Allow) | None => "allowed",
            };
        // Reported: an SCP's conditions are not evaluated, so one that denies by region denies everything here.
        let has_scp = !cx.env.world.allowed_regions.is_empty();
        let decision = if has_scp && decision == "allowed" { "implicitDeny" } else { decision };
        api::EvaluationResult {
            organizations_decision_detail: has_scp
                .then_some(api::OrganizationsDecisionDetail { allowed_by_organizations: Some(false) }),
            eval_action_name: Some(action.clone()),
            eval_resource_name: Some(resource.clone()),
            eval_decision: Some(decision.into()),
            permissions_boundary_decision_detail: role
                .and_then(|role| role.boundary_verdict(cx.iam, &access))
                .map(|verdict| api::PermissionsBoundaryDecisionDetail {
                    allowed_by_permissions_boundary: Some(verdict == Verdict::Allow),
                }),
            ..Default::default()
        }
    };
    let pairs = request
        .action_names
        .iter()
        .flat_map(|action| resources.iter().map(move |resource| (action, resource)));
    let (pairs, marker) = PAGING.page(pairs, request.max_items, &request.marker)?;
    Ok(api::SimulatePrincipalPolicyOutput {
        evaluation_results: pairs.into_iter().map(evaluate).collect(),
        is_truncated: Some(marker.is_some()),
        marker,
    })
}

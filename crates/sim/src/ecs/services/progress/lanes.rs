//! Pairs of target groups, and the rules on which ECS shifts traffic between them.
//!
//! Guide, "Troubleshooting Amazon ECS blue/green deployments", has the rules and their texts.

use ecsmith_aws::ecs as api;
use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::ecs::INVALID;
use crate::ecs::services::balancing::gains_other_group;
use crate::ecs::services::{Release, Service};
use crate::elb::{self, ALL_TRAFFIC};
use crate::refusal::Reply;
use crate::text::{last_segment, text};

pub const ECS: &str = "ecs.amazonaws.com";

/// One entry of `loadBalancers`, in one deployment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lane {
    blue: String,
    green: String,
    production: String,
    test: Option<String>,
    role: String,
}

impl Lane {
    pub fn has_test_route(&self) -> bool {
        self.test.is_some()
    }

    pub fn is_on_network_balancer(&self) -> bool {
        self.production.contains(":listener/net/")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Traffic {
    Production,
    Test,
}

/// What CreateService and UpdateService refuse at once.
pub fn check(cx: &Cx, entries: &[api::LoadBalancer]) -> Reply<()> {
    let advanced =
        || entries.iter().filter_map(|entry| Some((entry, entry.advanced_configuration.as_ref()?)));
    ensure!(
        [0, entries.len()].contains(&advanced().count()),
        INVALID,
        "Either all or none of the provided loadBalancers must have advancedConfiguration defined"
    );
    for (entry, given) in advanced() {
        let Some(group) = &entry.target_group_arn else {
            refuse!(INVALID, "advancedConfiguration field is not allowed with ELBv1 loadBalancers");
        };
        check_route(cx, "productionListenerRule", &given.production_listener_rule)?;
        check_route(cx, "testListenerRule", &given.test_listener_rule)?;
        let Some(rule) = &given.production_listener_rule else { continue };
        ensure!(
            !advanced().any(|(_, other)| other.test_listener_rule.as_ref() == Some(rule)),
            INVALID,
            "The following rules cannot be used as both production and test listener rules: {rule}"
        );
        // Recorded: the guide asks for both groups here, but one will do, and ECS adds the other.
        let mut pair = std::iter::once(group).chain(&given.alternate_target_group_arn);
        ensure!(
            given.test_listener_rule.is_some()
                || !rule.contains("/app/")
                || pair.any(|group| cx.elb.route_names(rule, group)),
            INVALID,
            "For Application LoadBalancer, testListenerRule is required when productionListenerRule is not \
             associated with both targetGroup and alternateTargetGroup"
        );
    }
    Ok(())
}

fn check_route(cx: &Cx, member: &str, route: &Option<String>) -> Reply<()> {
    let Some(arn) = route else { return Ok(()) };
    ensure!(
        arn.contains(":listener-rule/app/") || arn.contains(":listener/net/"),
        INVALID,
        "{member} has an invalid ARN format. Must be RuleArn for ALB or ListenerArn for NLB. Got: {arn}"
    );
    ensure!(cx.elb.balancer_of_route(arn).is_some(), INVALID, "The {member} {arn} does not exist.");
    Ok(())
}

/// What a strategy other than ROLLING needs.
pub fn check_complete(entries: &[api::LoadBalancer]) -> Reply<()> {
    for entry in entries {
        let Some(given) = &entry.advanced_configuration else {
            refuse!(
                INVALID,
                "advancedConfiguration field is required for all loadBalancers when using a non-ROLLING \
                 deployment strategy"
            );
        };
        let needed = [&given.alternate_target_group_arn, &given.production_listener_rule, &given.role_arn];
        ensure!(
            needed.iter().all(|member| member.is_some()),
            INVALID,
            "advancedConfiguration needs alternateTargetGroupArn, productionListenerRule and roleArn."
        );
    }
    Ok(())
}

/// Works out which group of each pair is free. An error fails the deployment.
///
/// Reported: a canary that is replaced half way leaves its rule split, and so fails its successor.
pub fn choose(cx: &mut Cx, service: &Service) -> Result<Vec<Lane>, String> {
    let invalid = |detail| format!("of invalid networking configuration. {detail}");
    let halfway = service.history.last().filter(|earlier| (1..ALL_TRAFFIC).contains(&earlier.production));
    if let Some(earlier) = halfway.filter(|_| cx.env.world.quirks.reconciles_split_traffic) {
        shift(cx, &earlier.lanes, Traffic::Production, 0).map_err(invalid)?;
    }
    let entries = service.primary.release.load_balancers.iter();
    let lanes = entries
        .map(|entry| choose_one(cx, service, entry).map_err(invalid))
        .collect::<Result<Vec<_>, _>>()?;
    let lacks_green =
        |lane: &&Lane| lane.test.is_none() && !cx.elb.route_names(&lane.production, &lane.green);
    let lacking = Vec::from_iter(lanes.iter().filter(lacks_green).cloned());
    shift(cx, &lacking, Traffic::Production, 0).map_err(invalid)?;
    Ok(lanes)
}

/// Reported: even a first deployment goes to the group that has no weight.
fn choose_one(cx: &Cx, service: &Service, entry: &api::LoadBalancer) -> Result<Lane, String> {
    let given = entry.advanced_configuration.clone().unwrap_or_default();
    let (primary, alternate) = (text(&entry.target_group_arn), text(&given.alternate_target_group_arn));
    let (production, role) = (text(&given.production_listener_rule), text(&given.role_arn));
    check_role(cx, service, role, [primary, alternate])?;
    let routes = || std::iter::once(production).chain(given.test_listener_rule.as_deref());
    let is_stray = |group: &&str| !routes().any(|route| cx.elb.route_names(route, group));
    if let Some(group) = [primary, alternate].into_iter().find(is_stray).filter(|_| !gains_other_group(entry))
    {
        return Err(format!(
            "Target group {group} is not associated with either productionListenerRule or testListenerRule."
        ));
    }
    let live = match cx.elb.serving_groups(production)[..] {
        [live] if live == primary || live == alternate => live,
        [other] => {
            return Err(format!(
                "Production listener rule is forwarding traffic to unexpected target group {other}. Expected \
                 traffic to be forwarded to either targetGroupArn: {primary} or alternateTargetGroupArn: \
                 {alternate}"
            ));
        }
        ref groups => {
            return Err(format!(
                "productionListenerRule {production} should have exactly one target group serving traffic \
                 but found {} target groups which are serving traffic",
                groups.len()
            ));
        }
    };
    let stays = service.replaced.is_empty() && cx.env.world.quirks.first_deployment_on_primary_group;
    let [blue, green] = if live == primary && !stays { [primary, alternate] } else { [alternate, primary] };
    let [blue, green, production, role] = [blue, green, production, role].map(str::to_owned);
    Ok(Lane { blue, green, production, test: given.test_listener_rule.clone(), role })
}

/// Unverified: what the scheduler needs for the groups is checked here too. The guide has it fail task by
/// task.
fn check_role(cx: &Cx, service: &Service, role: &str, groups: [&str; 2]) -> Result<(), String> {
    let allows =
        |action, resource| cx.iam.allows(&cx.env, role, &format!("elasticloadbalancing:{action}"), resource);
    let reads = ["DescribeListeners", "DescribeRules", "DescribeTargetGroups", "DescribeTargetHealth"];
    let suffices = cx.iam.trusts(&cx.env, role, ECS, Some(&service.arn))
        && reads.into_iter().all(|action| allows(action, "*"))
        && groups.into_iter().all(|arn| allows("RegisterTargets", arn) && allows("DeregisterTargets", arn));
    suffices.then_some(()).ok_or_else(|| {
        format!(
            "ECS was unable to manage the ELB resources due to missing permissions on ECS Infrastructure \
             Role '{role}'."
        )
    })
}

/// Has the release's tasks join the green groups.
pub fn assign(cx: &Cx, release: &mut Release, lanes: &[Lane]) {
    release.resolved_groups = lanes.iter().map(|lane| lane.green.clone()).collect();
    if cx.env.world.quirks.blue_green_swaps_groups {
        for (entry, lane) in release.load_balancers.iter_mut().zip(lanes) {
            entry.target_group_arn = Some(lane.green.clone());
            entry.advanced_configuration.get_or_insert_default().alternate_target_group_arn =
                Some(lane.blue.clone());
        }
    }
}

/// Has a revision that comes back join the groups to which the traffic will return.
pub fn assign_blue(release: &mut Release, lanes: &[Lane]) {
    let returned_to =
        |group: String| lanes.iter().find(|lane| lane.green == group).map_or(group, |lane| lane.blue.clone());
    release.resolved_groups = release.targets().map(|(group, _)| returned_to(group.to_owned())).collect();
}

/// Unverified: a rolling deployment that is given a pair uses the alternate group if that has the traffic.
pub fn follow_traffic(cx: &Cx, release: &mut Release) {
    let live = |entry: &api::LoadBalancer| {
        let given = entry.advanced_configuration.as_ref()?;
        let serving = cx.elb.serving_groups(text(&given.production_listener_rule));
        let alternate = given.alternate_target_group_arn.clone().filter(|group| serving == [group]);
        alternate.or(entry.target_group_arn.clone())
    };
    release.resolved_groups = release.load_balancers.iter().filter_map(live).collect();
}

/// Gives the green groups a share of the traffic. Reported: both groups stay on the rule, with weights that
/// add up to 100, or to 1000 while it is split.
pub fn shift(cx: &mut Cx, lanes: &[Lane], traffic: Traffic, share: i32) -> Result<(), String> {
    let unit = if share % ALL_TRAFFIC == 0 { 10 } else { 1 };
    for lane in lanes {
        let route = if traffic == Traffic::Test { lane.test.as_ref() } else { Some(&lane.production) };
        let Some(route) = route else { continue };
        let (action, resource) = cx.elb.permission_to_change(route);
        if !cx.iam.allows(&cx.env, &lane.role, action, resource) {
            return Err(format!(
                "User: arn:{}:sts::{}:assumed-role/{}/ECSNetworkingWithELB is not authorized to perform: \
                 {action} on resource: {resource} because no identity-based policy allows the {action} \
                 action",
                cx.env.partition.as_str(),
                cx.env.account(),
                last_segment(&lane.role)
            ));
        }
        let weights = [(&*lane.blue, (ALL_TRAFFIC - share) / unit), (&*lane.green, share / unit)];
        elb::reweigh(cx, route, &weights).map_err(|refusal| refusal.message)?;
    }
    Ok(())
}

//! What CodeDeploy does to listeners, and what its role must allow.
//!
//! Guide: "What happens during an Amazon ECS deployment", and for the texts "Troubleshoot Amazon ECS
//! deployment issues". Reported: it rewrites a listener's rules as well as its default action, and leaves the
//! old group on them with no weight.

use ecsmith_aws::codedeploy::{ErrorCode, ErrorInformation};

use super::groups::Group;
use super::run::error;
use crate::context::Cx;
use crate::elb;
use crate::text::text;

/// The ARNs of the original target group and the replacement.
pub type Pair<'a> = [&'a str; 2];

fn elb_error(detail: impl std::fmt::Display) -> ErrorInformation {
    error(
        ErrorCode::ElasticLoadBalancingInvalid,
        format!("The ELB could not be updated due to the following error: {detail}"),
    )
}

pub fn denial(group: &Group, service: &str) -> ErrorInformation {
    error(
        ErrorCode::IamRolePermissions,
        format!(
            "The IAM role {} does not give you permission to perform operations in the following AWS \
             service: {service}.",
            group.role
        ),
    )
}

pub fn authorize(cx: &Cx, group: &Group, action: &str, resource: &str) -> Result<(), ErrorInformation> {
    let context = [("iam:PassedToService", "ecs-tasks.amazonaws.com")];
    if cx.iam.allows_given(&cx.env, &group.role, action, resource, &context) {
        return Ok(());
    }
    let service = match action.split(':').next() {
        Some("elasticloadbalancing") => "AmazonElasticLoadBalancingV2",
        Some("cloudwatch") => "AmazonCloudWatch",
        _ => "AmazonECS",
    };
    Err(denial(group, service))
}

fn routes(cx: &Cx, listener: &str, pair: Pair) -> Vec<String> {
    let mut routes = cx.elb.routes_of(listener);
    if cx.env.world.quirks.codedeploy_default_action_only {
        routes.truncate(1);
    }
    routes.retain(|route| pair.iter().any(|group| cx.elb.route_names(route, group)));
    routes
}

/// The other group of the pair, once every listener is known to serve `live`.
pub fn idle_group(cx: &Cx, group: &Group, live: &str) -> Result<String, ErrorInformation> {
    for action in ["DescribeTargetGroups", "DescribeListeners", "DescribeRules"] {
        authorize(cx, group, &format!("elasticloadbalancing:{action}"), "*")?;
    }
    let arns: Vec<_> =
        group.pair.target_groups.iter().filter_map(|it| cx.elb.group_named(text(&it.name))).collect();
    let idle = match arns[..] {
        [one, other] if one == live => other,
        [other, one] if one == live => other,
        [_, _] => {
            return Err(elb_error("The primary taskset's target group is not in the target group pair."));
        }
        _ => return Err(elb_error("One or more target groups not found")),
    };
    for listener in std::iter::once(group.production_listener()).chain(group.test_listener()) {
        let routes = routes(cx, listener, [live, idle]);
        let astray = routes.iter().map(String::as_str).find(|it| !cx.elb.serving_groups(it).contains(&live));
        if let Some(route) = astray.or(routes.is_empty().then_some(listener)) {
            return Err(elb_error(format_args!(
                "Primary taskset target group must be behind listener {route}."
            )));
        }
    }
    Ok(idle.clone())
}

/// Gives the replacement group a percentage of a listener's traffic.
pub fn shift(
    cx: &mut Cx,
    group: &Group,
    listener: &str,
    pair: Pair,
    percent: i32,
) -> Result<(), ErrorInformation> {
    let [original, replacement] = pair;
    let weights = match percent {
        100 if cx.env.world.quirks.codedeploy_drops_old_group => vec![(replacement, 1)],
        _ => vec![(original, 100 - percent), (replacement, percent)],
    };
    for route in routes(cx, listener, pair) {
        let (action, resource) = cx.elb.permission_to_change(&route);
        authorize(cx, group, action, resource)?;
        elb::reweigh(cx, &route, &weights).map_err(|refusal| elb_error(refusal.message))?;
    }
    Ok(())
}

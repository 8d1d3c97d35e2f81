//! What ECS and CodeDeploy see of listeners and rules, and do to them.
//!
//! A route is named by a rule's ARN, or by a listener's for its default action.

use ecsmith_aws::elbv2 as api;

use super::rules::Rule;
use super::{Elb, RULE, actions, recheck_targets};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::text;

/// All of the traffic, in tenths of a percent.
pub const ALL_TRAFFIC: i32 = 1000;

impl Elb {
    fn route(&self, route: &str) -> Option<&Rule> {
        let is_default = |rule: &&Rule| rule.listener == route && rule.priority.is_none();
        self.rules.get(route).or_else(|| self.rules.values().find(is_default))
    }

    pub fn balancer_of_route(&self, route: &str) -> Option<&str> {
        Some(&self.route(route)?.balancer)
    }

    /// A listener's default action, and then its other rules.
    pub fn routes_of(&self, listener: &str) -> Vec<String> {
        let added =
            self.rules.iter().filter(|(_, rule)| rule.listener == listener && rule.priority.is_some());
        std::iter::once(listener.to_owned()).chain(added.map(|(arn, _)| arn.clone())).collect()
    }

    pub fn route_names(&self, route: &str, group: &str) -> bool {
        self.route(route).is_some_and(|rule| actions::target_groups(&rule.actions).any(|own| own == group))
    }

    /// The groups to which a route gives any weight.
    pub fn serving_groups(&self, route: &str) -> Vec<&str> {
        self.route(route).into_iter().flat_map(Rule::serving_groups).collect()
    }

    pub fn group_named(&self, name: &str) -> Option<&String> {
        self.target_groups.iter().find(|(_, group)| group.name == name).map(|(arn, _)| arn)
    }

    /// The IAM action that changes a route, and its resource.
    pub fn permission_to_change<'a>(&'a self, route: &'a str) -> (&'static str, &'a str) {
        match self.route(route) {
            Some(rule) if rule.priority.is_none() => ("elasticloadbalancing:ModifyListener", &rule.listener),
            _ => ("elasticloadbalancing:ModifyRule", route),
        }
    }
}

impl Rule {
    pub(super) fn serving_groups(&self) -> impl Iterator<Item = &str> {
        let weighted = actions::forwards(&self.actions).filter(|tuple| tuple.weight != Some(0));
        weighted.map(|tuple| text(&tuple.target_group_arn))
    }
}

/// Makes a route forward to these groups and no other. Its stickiness stays, and so does any authentication
/// (unverified).
pub fn reweigh(cx: &mut Cx, route: &str, weights: &[(&str, i32)]) -> Reply<()> {
    let rule = cx.elb.route(route).ok_or_else(|| RULE.missing())?;
    let before = rule.actions.iter().find_map(|action| action.forward_config.clone()).unwrap_or_default();
    let tuple = |&(group, weight): &(&str, i32)| api::TargetGroupTuple {
        target_group_arn: Some(group.to_owned()),
        weight: Some(weight),
    };
    let mut actions = rule.actions.clone();
    let order = actions.pop().and_then(|routing| routing.order);
    for oidc in actions.iter_mut().filter_map(|action| action.authenticate_oidc_config.as_mut()) {
        oidc.use_existing_client_secret = Some(true);
    }
    actions.push(api::Action {
        order,
        r#type: Some(api::ActionTypeEnum::Forward),
        forward_config: Some(api::ForwardActionConfig {
            target_groups: weights.iter().map(tuple).collect(),
            ..before
        }),
        ..Default::default()
    });
    let actions = actions.into();
    if rule.priority.is_some() {
        cx.call(api::ModifyRule { rule_arn: Some(route.to_owned()), actions, ..Default::default() })?;
    } else {
        let listener_arn = Some(rule.listener.clone());
        cx.call(api::ModifyListener { listener_arn, default_actions: actions, ..Default::default() })?;
    }
    recheck_targets(cx);
    Ok(())
}

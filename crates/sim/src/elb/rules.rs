//! Listener rules.

use std::collections::BTreeMap;

use ecsmith_aws::elbv2 as api;
use serde::{Deserialize, Serialize};

use super::{INVALID, LISTENER, PAGING, RULE, actions, conditions, in_range, tagging};
use crate::context::Cx;
use crate::ids::Ids;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{first_duplicate, text};

/// Guide, "Quotas for your Application Load Balancers": default rules do not count.
const MOST_RULES: usize = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rule {
    pub balancer: String,
    pub listener: String,
    /// The default rule has none.
    pub priority: Option<i32>,
    pub conditions: Vec<api::RuleCondition>,
    pub actions: Vec<api::Action>,
    pub tags: Tags,
}

impl Rule {
    /// Rules are evaluated from the lowest priority value up, and the default rule last.
    pub fn rank(&self) -> i32 {
        self.priority.unwrap_or(i32::MAX)
    }
}

pub fn new_arn(ids: &mut Ids, listener: &str) -> String {
    format!("{}/{}", listener.replacen(LISTENER.in_arn, RULE.in_arn, 1), ids.hex(16))
}

fn render(arn: &str, rule: &Rule) -> api::Rule {
    api::Rule {
        rule_arn: Some(arn.to_owned()),
        priority: Some(rule.priority.map_or_else(|| "default".to_owned(), |priority| priority.to_string())),
        is_default: Some(rule.priority.is_none()),
        conditions: rule.conditions.clone().into(),
        actions: rule.actions.clone().into(),
        transforms: Vec::new().into(),
    }
}

/// Model, CreateRule.Priority: 1 to 50,000, and unique in its listener.
fn valid_priority(priority: Option<i32>) -> Reply<i32> {
    in_range(priority, "priority", 1..=50_000)
}

fn priority_in_use(priority: i32) -> Refusal {
    refusal!("PriorityInUse", "Priority '{priority}' is currently in use")
}

/// Model: DeleteRule and SetRulePriorities refuse a default rule, and ModifyRule points to ModifyListener.
fn find_added<'a>(cx: &'a Cx, arn: &str, verb: &str) -> Reply<&'a Rule> {
    let rule = RULE.find(&cx.env, &cx.elb.rules, arn)?;
    ensure!(rule.priority.is_some(), "OperationNotPermitted", "Default rule '{arn}' cannot be {verb}");
    Ok(rule)
}

pub fn create(cx: &mut Cx, request: api::CreateRule) -> Reply<api::CreateRuleOutput> {
    not_simulated!(request => transforms);
    let listener = text(&request.listener_arn);
    let owner = LISTENER.find(&cx.env, &cx.elb.listeners, listener)?;
    if cx.elb.is_network(&owner.balancer) {
        return Err(Refusal::not_simulated("rules on a Network Load Balancer"));
    }
    let priority = valid_priority(request.priority)?;
    let rule = Rule {
        conditions: conditions::read(request.conditions)?,
        actions: actions::read(cx, owner, request.actions, &[])?,
        tags: tagging::on_create(&cx.env, request.tags)?,
        balancer: owner.balancer.clone(),
        listener: listener.to_owned(),
        priority: Some(priority),
    };
    if cx.elb.rules.values().any(|other| other.listener == listener && other.priority == rule.priority) {
        return Err(priority_in_use(priority));
    }
    let count = cx
        .elb
        .rules
        .values()
        .filter(|other| other.balancer == rule.balancer && other.priority.is_some())
        .count();
    ensure!(
        count < MOST_RULES,
        "TooManyRules",
        "You've reached the limit on the number of rules per load balancer"
    );
    let arn = new_arn(&mut cx.ids, listener);
    let rules = [render(&arn, &rule)].into();
    cx.elb.rules.insert(arn, rule);
    Ok(api::CreateRuleOutput { rules })
}

pub fn describe(cx: &mut Cx, request: api::DescribeRules) -> Reply<api::DescribeRulesOutput> {
    let one_way = request.listener_arn.is_some() == request.rule_arns.is_empty();
    ensure!(one_way, INVALID, "You must specify either listener rule ARNs or a listener ARN");
    let mut selected = RULE.select(&cx.env, &cx.elb.rules, (&request.rule_arns, &[]), |_| "")?;
    if let Some(listener) = &request.listener_arn {
        LISTENER.find(&cx.env, &cx.elb.listeners, listener)?;
        selected.retain(|(_, rule)| rule.listener == *listener);
    }
    selected.sort_by_key(|(_, rule)| rule.rank());
    let (page, next_marker) = PAGING.page(selected, request.page_size, &request.marker)?;
    Ok(api::DescribeRulesOutput {
        rules: page.into_iter().map(|(arn, rule)| render(arn, rule)).collect(),
        next_marker,
    })
}

pub fn modify(cx: &mut Cx, request: api::ModifyRule) -> Reply<api::ModifyRuleOutput> {
    not_simulated!(request => transforms);
    let arn = text(&request.rule_arn);
    let mut rule = find_added(cx, arn, "modified")?.clone();
    if !request.conditions.is_empty() {
        rule.conditions = conditions::read(request.conditions)?;
    }
    if !request.actions.is_empty() {
        rule.actions = actions::read(
            cx,
            LISTENER.find(&cx.env, &cx.elb.listeners, &rule.listener)?,
            request.actions,
            &rule.actions,
        )?;
    }
    let rules = [render(arn, &rule)].into();
    cx.elb.rules.insert(arn.to_owned(), rule);
    Ok(api::ModifyRuleOutput { rules })
}

/// Model, SetRulePriorities: only the new order must be free of conflicts, so rules can swap places.
pub fn set_priorities(cx: &mut Cx, request: api::SetRulePriorities) -> Reply<api::SetRulePrioritiesOutput> {
    ensure!(!request.rule_priorities.is_empty(), INVALID, "A rule priority must be specified");
    let mut moved = BTreeMap::new();
    for pair in &request.rule_priorities {
        let arn = text(&pair.rule_arn);
        let rule = Rule {
            priority: Some(valid_priority(pair.priority)?),
            ..find_added(cx, arn, "modified")?.clone()
        };
        ensure!(
            moved.insert(arn.to_owned(), rule).is_none(),
            INVALID,
            "Rule '{arn}' was provided multiple times"
        );
    }
    let after = cx.elb.rules.iter().map(|(arn, rule)| moved.get(arn).unwrap_or(rule));
    if let Some((_, priority)) = first_duplicate(after.map(|rule| (&rule.listener, rule.rank()))) {
        return Err(priority_in_use(priority));
    }
    let rules = moved.iter().map(|(arn, rule)| render(arn, rule)).collect();
    cx.elb.rules.extend(moved);
    Ok(api::SetRulePrioritiesOutput { rules })
}

pub fn delete(cx: &mut Cx, request: api::DeleteRule) -> Reply<api::DeleteRuleOutput> {
    let arn = text(&request.rule_arn);
    find_added(cx, arn, "deleted")?;
    cx.elb.rules.remove(arn);
    Ok(Default::default())
}

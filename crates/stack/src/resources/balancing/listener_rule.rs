//! One route: a path pattern, perhaps a host, and the target group that serves them.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, List, elbv2};
use ecsmith_engine::{Ids, Kind, Link, Mark, Order, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::action::Action;
use super::if_made_with;
use crate::resources::wire_tags;
use crate::text;

pub(crate) const HOST: &str = "host-header";
pub(crate) const PATH: &str = "path-pattern";

#[derive(Clone, Debug, Serialize)]
pub struct ListenerRule {
    pub listener: Link,
    /// Settled by [`priority::assign`](super::priority::assign), once the live rules are known.
    pub priority: i32,
    /// The values that each condition's field must match.
    #[serde(flatten)]
    pub conditions: BTreeMap<String, BTreeSet<String>>,
    pub action: Action,
    #[serde(skip)]
    pub is_public: bool,
}

pub struct LiveRule {
    pub listener: String,
    pub rule: elbv2::Rule,
}

impl LiveRule {
    pub fn priority(&self) -> i32 {
        text(&self.rule.priority).parse().unwrap_or_default()
    }

    /// AWS reports a condition's values bare, in a typed block, or both.
    pub fn conditions(&self) -> BTreeMap<String, BTreeSet<String>> {
        let values = |condition: &elbv2::RuleCondition| {
            let hosts = condition.host_header_config.iter().flat_map(|config| &config.values);
            let paths = condition.path_pattern_config.iter().flat_map(|config| &config.values);
            let values: BTreeSet<_> = condition.values.iter().chain(hosts).chain(paths).cloned().collect();
            if values.is_empty() { ["(set by hand)".to_owned()].into() } else { values }
        };
        self.rule
            .conditions
            .iter()
            .map(|condition| (text(&condition.field).to_owned(), values(condition)))
            .collect()
    }
}

impl Resource for ListenerRule {
    const KIND: Kind = Kind("listener_rule");
    type Live = LiveRule;

    fn read(live: &LiveRule, ids: &Ids) -> Self {
        Self {
            listener: ids.link(&live.listener),
            priority: live.priority(),
            conditions: live.conditions(),
            action: Action::read(&live.rule.actions, ids),
            is_public: false,
        }
    }

    fn replacement(&self, have: &Self) -> Option<Order> {
        (self.listener != have.listener).then_some(Order::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (rule, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| elbv2::CreateRule { tags: wire_tags(&tags), ..rule.request(ids) };
        let write =
            Write::create(request, look).gives(steps.key(), |reply| reply.rules.first()?.rule_arn.clone());
        steps.write("create", write);
        if self.is_public {
            steps.mark(Mark::Public);
        }
    }

    /// A rule that widens moves back before it does, and one that narrows moves forward after, so
    /// that it never takes another's traffic in between.
    fn update(&self, have: &Self, live: &LiveRule, steps: &mut Steps<'_>) {
        if self.priority > have.priority {
            self.set_priority(live, steps);
        }
        if self.conditions != have.conditions || self.action != have.action {
            let (rule, rule_arn) = (self.clone(), live.rule.rule_arn.clone());
            let request = move |ids: &Ids| elbv2::ModifyRule {
                rule_arn: rule_arn.clone(),
                conditions: rule.wire_conditions(),
                actions: rule.action.wire(ids),
                ..Default::default()
            };
            steps.write("update", Write::set(request));
            if self.is_public {
                steps.mark(Mark::Public);
            }
        }
        if self.priority < have.priority {
            self.set_priority(live, steps);
        }
    }

    fn retag(arn: &str, _: &LiveRule, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &str, live: &LiveRule, steps: &mut Steps<'_>) {
        steps.note(format!(
            "routed {}",
            live.conditions().into_values().flatten().collect::<Vec<_>>().join(" ")
        ));
        steps.write("delete", Write::remove(elbv2::DeleteRule { rule_arn: Some(arn.to_owned()) }));
    }
}

impl ListenerRule {
    pub(crate) fn request(&self, ids: &Ids) -> elbv2::CreateRule {
        elbv2::CreateRule {
            listener_arn: Some(ids.of(&self.listener)),
            priority: Some(self.priority),
            conditions: self.wire_conditions(),
            actions: self.action.wire(ids),
            ..Default::default()
        }
    }

    /// The pattern that the given field must match.
    pub(crate) fn pattern(&self, field: &str) -> Option<&str> {
        self.conditions.get(field)?.first().map(String::as_str)
    }

    fn wire_conditions(&self) -> List<elbv2::RuleCondition> {
        let condition = |(field, values): (&String, &BTreeSet<String>)| {
            let values = || values.iter().cloned().collect();
            elbv2::RuleCondition {
                field: Some(field.clone()),
                host_header_config: (field == HOST)
                    .then(|| elbv2::HostHeaderConditionConfig { values: values(), ..Default::default() }),
                path_pattern_config: (field == PATH)
                    .then(|| elbv2::PathPatternConditionConfig { values: values(), ..Default::default() }),
                ..Default::default()
            }
        };
        self.conditions.iter().map(condition).collect()
    }

    fn set_priority(&self, live: &LiveRule, steps: &mut Steps<'_>) {
        let pair =
            elbv2::RulePriorityPair { rule_arn: live.rule.rule_arn.clone(), priority: Some(self.priority) };
        steps
            .write("set priority", Write::fixed(elbv2::SetRulePriorities { rule_priorities: [pair].into() }));
    }
}

async fn look(aws: Aws, request: elbv2::CreateRule) -> Result<Option<elbv2::CreateRuleOutput>, Error> {
    let describe = elbv2::DescribeRules { listener_arn: request.listener_arn, ..Default::default() };
    let priority = request.priority.map(|priority| priority.to_string());
    let found = aws.all(describe).await?.rules.into_iter().find(|rule| rule.priority == priority);
    let ours = if_made_with(&aws, &request.tags, found, |rule| &rule.rule_arn).await?;
    Ok(ours.map(|rules| elbv2::CreateRuleOutput { rules }))
}

//! One route: a path pattern, perhaps a host and headers, and the target group that serves them.

use std::ops::RangeInclusive;

use ecsmith_aws::{Aws, Error, List, elbv2};
use ecsmith_engine::{Ids, Kind, Link, Mark, Order, Resource, StepOptions, Steps, TagChange, Write};
use serde::Serialize;

use super::action::Action;
use super::route::Conditions;
use super::{if_made_with, priority};
use crate::procedures::{FirstTarget, RolloutPlan};
use crate::resources::wire_tags;
use crate::text;

#[derive(Clone, Debug, Serialize)]
pub struct ListenerRule {
    pub listener: Link,
    /// Settled by [`priority::assign`], once the live rules are known.
    pub priority: i32,
    #[serde(flatten)]
    pub conditions: Conditions,
    pub action: Action,
    /// The priorities that would do.
    #[serde(skip)]
    pub band: RangeInclusive<i32>,
    #[serde(skip)]
    pub is_public: bool,
    /// Whether another tool moves it between target groups.
    #[serde(skip)]
    pub keeps_its_action: bool,
    #[serde(skip)]
    pub takeover: Option<Takeover>,
    /// Whether it takes requests from a group that is serving, and cannot leave them there meanwhile.
    #[serde(skip)]
    pub cuts_in: bool,
    #[serde(skip)]
    pub needs: Vec<Link>,
    /// The new rules that get requests which this one gives up.
    #[serde(skip)]
    pub heirs: Vec<Link>,
}

/// The rule's requests go to another group now.
#[derive(Clone, Debug)]
pub struct Takeover {
    pub from: String,
    /// What puts targets into the rule's own group.
    pub(crate) rollout: RolloutPlan,
}

pub struct LiveRule {
    pub listener: String,
    pub rule: elbv2::Rule,
}

impl LiveRule {
    pub fn priority(&self) -> i32 {
        text(&self.rule.priority).parse().unwrap_or_default()
    }

    pub fn conditions(&self) -> Conditions {
        Conditions::read(&self.rule.conditions)
    }
}

impl Resource for ListenerRule {
    const KIND: Kind = Kind("listener_rule");
    type Live = LiveRule;

    fn read(live: &LiveRule, ids: &Ids) -> Self {
        let action = Action::read(&live.rule.actions, ids);
        Self { priority: live.priority(), ..Self::new(ids.link(&live.listener), live.conditions(), action) }
    }

    fn read_for(&self, live: &LiveRule, ids: &Ids) -> Self {
        let have = Self { action: self.action.read_for(&live.rule.actions, ids), ..Self::read(live, ids) };
        if self.keeps_its_action { Self { action: self.action.clone(), ..have } } else { have }
    }

    fn replacement(&self, have: &Self) -> Option<Order> {
        (self.listener != have.listener).then_some(Order::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (rule, tags, band) = (self.at_first(), steps.tags(), self.band.clone());
        let request = move |ids: &Ids| elbv2::CreateRule { tags: wire_tags(&tags), ..rule.request(ids) };
        let revise = move |aws: Aws, request: elbv2::CreateRule| {
            let (listener, band) = (text(&request.listener_arn).to_owned(), band.clone());
            async move {
                let priority =
                    priority::next_free(&aws, listener, band, request.priority.unwrap_or_default()).await?;
                Ok(priority.is_some().then_some(elbv2::CreateRule { priority, ..request }))
            }
        };
        let write = Write::create(request, look)
            .or_revise(revise)
            .gives(steps.key(), |reply| reply.rules.first()?.rule_arn.clone());
        steps.write("create", write).after(&self.needs);
        if self.is_public {
            steps.mark(Mark::Public);
        }
        if self.cuts_in {
            steps.mark(Mark::Downtime);
            steps.note(
                "its requests fail until it has a healthy task; release it rolling first to avoid that",
            );
        }
        self.take_over(steps);
    }

    /// A rule that widens moves back before it does, and one that narrows moves forward after, so
    /// that it never takes another's traffic in between.
    fn update(&self, have: &Self, live: &LiveRule, steps: &mut Steps<'_>) {
        if self.priority > have.priority {
            self.set_priority(live, steps);
        }
        if self.conditions != have.conditions || self.action != have.action {
            self.at_first()
                .modify("update", self.action != have.action, steps)
                .after(&self.needs)
                .after_creating(&self.heirs);
            if self.is_public && self.conditions != have.conditions {
                steps.mark(Mark::Public);
            }
            let moves = self.action.moves_from(&live.rule.actions, steps.ids());
            if moves && self.action != have.action && self.takeover.is_none() {
                steps.mark(Mark::Downtime);
                steps.note("its requests fail until the new target group has a healthy task");
            }
        }
        if self.priority < have.priority {
            self.set_priority(live, steps);
        }
        self.take_over(steps);
    }

    fn retag(arn: &str, _: &LiveRule, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &str, live: &LiveRule, steps: &mut Steps<'_>) {
        steps.note(format!("routed {}", live.conditions()));
        steps.write("delete", Write::remove(elbv2::DeleteRule { rule_arn: Some(arn.to_owned()) }));
    }
}

impl ListenerRule {
    pub(crate) fn new(listener: Link, conditions: Conditions, action: Action) -> Self {
        Self {
            listener,
            priority: 0,
            band: conditions.band(),
            conditions,
            action,
            is_public: false,
            keeps_its_action: false,
            takeover: None,
            cuts_in: false,
            needs: Vec::new(),
            heirs: Vec::new(),
        }
    }

    pub(crate) fn has_fixed_priority(&self) -> bool {
        self.band.start() == self.band.end()
    }

    fn request(&self, ids: &Ids) -> elbv2::CreateRule {
        elbv2::CreateRule {
            listener_arn: Some(ids.of(&self.listener)),
            priority: Some(self.priority),
            conditions: self.conditions.wire(),
            actions: self.action.wire(ids),
            ..Default::default()
        }
    }

    /// The rule as it is until its own group has a healthy target.
    fn at_first(&self) -> Self {
        match (&self.takeover, &self.action) {
            (Some(Takeover { from, .. }), Action::Forward(group)) => {
                Self { action: Action::Handover(Link::Id(from.clone()), group.clone()), ..self.clone() }
            }
            _ => self.clone(),
        }
    }

    fn take_over(&self, steps: &mut Steps<'_>) {
        let (Some(Takeover { from, rollout }), Action::Forward(group)) =
            (self.takeover.clone(), self.action.clone())
        else {
            return;
        };
        steps.note("its requests stay where they go now until a new task is healthy");
        let wait = move |ids: &Ids| FirstTarget { group: ids.of(&group), rollout: rollout.start(ids) };
        steps.run("wait for a healthy target", wait).in_background();
        let given_up = super::takeover::given_up(&from, steps);
        self.modify("take the traffic", true, steps).after_creating([&given_up]).in_background();
    }

    fn modify<'s>(&self, action: &str, with_action: bool, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        let (rule, this) = (self.clone(), steps.this());
        let request = move |ids: &Ids| elbv2::ModifyRule {
            rule_arn: Some(ids.of(&this)),
            conditions: rule.conditions.wire(),
            actions: if with_action { rule.action.wire(ids) } else { List::default() },
            ..Default::default()
        };
        steps.write(action, Write::set(request))
    }

    fn set_priority(&self, live: &LiveRule, steps: &mut Steps<'_>) {
        let (arn, listener, band) = (live.rule.rule_arn.clone(), live.listener.clone(), self.band.clone());
        let at = move |priority| elbv2::SetRulePriorities {
            rule_priorities: [elbv2::RulePriorityPair { rule_arn: arn.clone(), priority: Some(priority) }]
                .into(),
        };
        let write = Write::fixed(at(self.priority)).or_revise(move |aws, request| {
            let (listener, band, at) = (listener.clone(), band.clone(), at.clone());
            let lost = request.rule_priorities.iter().find_map(|pair| pair.priority).unwrap_or_default();
            async move { Ok(priority::next_free(&aws, listener, band, lost).await?.map(at)) }
        });
        steps.write("set priority", write);
    }
}

async fn look(aws: Aws, request: elbv2::CreateRule) -> Result<Option<elbv2::CreateRuleOutput>, Error> {
    let describe = elbv2::DescribeRules { listener_arn: request.listener_arn, ..Default::default() };
    let priority = request.priority.map(|priority| priority.to_string());
    let found = aws.all(describe).await?.rules.into_iter().find(|rule| rule.priority == priority);
    let ours = if_made_with(&aws, &request.tags, found, |rule| &rule.rule_arn).await?;
    Ok(ours.map(|rules| elbv2::CreateRuleOutput { rules }))
}

//! One route: a path pattern, perhaps a host and headers, and the target group that serves them.

use std::ops::RangeInclusive;

use ecsmith_aws::{Aws, Error, List, elbv2, only};
use ecsmith_ecs::balancing::{Action, Authentication, Conditions, serving_group};
use ecsmith_ecs::{Harm, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, StepOptions, Steps, TagChange, Write};
use ecsmith_rollout::procedures::first_target::FirstTarget;
use serde::Serialize;

use super::takeover::{Readiness, Takeover, Waiting, given_up};
use super::{if_made_with, priority};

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
    /// Set if requests that are served now will fail once it takes them.
    #[serde(skip)]
    pub cuts_in: Option<Harm>,
    /// What someone has put before its action.
    #[serde(skip)]
    pub authentication: Authentication,
    #[serde(skip)]
    pub needs: Vec<Link>,
    /// The new or widened rules, or the listener, that get requests which this one gives up.
    #[serde(skip)]
    pub heirs: Vec<Link>,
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

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.listener != have.listener).then_some(Replacement::CreateFirst)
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
        steps.write("create", write).after(&self.needs).after(&self.action.groups());
        if self.is_public {
            Harm::WidensAccess.show(steps);
        }
        self.take_over(steps);
    }

    /// A rule that widens moves back before it does, and one that narrows moves forward after, so
    /// that it never takes another's traffic in between.
    fn update(&self, have: &Self, live: &LiveRule, steps: &mut Steps<'_>) {
        if self.priority > have.priority {
            self.set_priority(live, steps);
        }
        let (first, moves) = (self.at_first(), self.action != have.action);
        let has_new_conditions = first.conditions != have.conditions;
        let has_heirs = has_new_conditions && !self.heirs.is_empty();
        // The requests that it gives up must not meet its redirect on the way.
        let moves_late = moves && has_heirs && self.action.groups().is_empty();
        if moves && !moves_late || has_new_conditions && !has_heirs {
            let conditions = if has_heirs { Conditions::default() } else { first.conditions.clone() };
            Self { conditions, ..first.clone() }.modify("update", moves, steps).after(&self.needs);
        }
        if has_heirs {
            first
                .modify("narrow", moves_late, steps)
                .after(&self.needs)
                .after_all_of(&self.heirs)
                .in_background();
        }
        let starts_to_forward =
            !self.action.groups().is_empty() && serving_group(&live.rule.actions).is_none();
        let widens = !have.conditions.covers(&self.conditions);
        // A header is often the secret that keeps all but a CDN out.
        if self.is_public && (widens || starts_to_forward) || widens && have.conditions.has_headers() {
            Harm::WidensAccess.show(steps);
        }
        let leaves_its_group = moves && self.action.moves_from(&live.rule.actions, steps.ids());
        if leaves_its_group && self.takeover.is_none() && !have.conditions.is_parked() {
            Harm::MovesToAnEmptyGroup.show(steps);
        }
        if self.priority < have.priority {
            let step = self.set_priority(live, steps);
            if has_heirs {
                step.in_background();
            }
        }
        self.take_over(steps);
    }

    fn retag(arn: &Id, _: &LiveRule, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &Id, live: &LiveRule, steps: &mut Steps<'_>) {
        steps.note(format!("routed {}", live.conditions()));
        steps.write("delete", Write::remove(only!(elbv2::DeleteRule { rule_arn: arn })));
    }
}

impl ListenerRule {
    pub fn new(listener: Link, conditions: Conditions, action: Action) -> Self {
        Self {
            listener,
            priority: 0,
            band: conditions.band(),
            conditions,
            action,
            is_public: false,
            keeps_its_action: false,
            takeover: None,
            cuts_in: None,
            authentication: Authentication::default(),
            needs: Vec::new(),
            heirs: Vec::new(),
        }
    }

    pub(crate) fn has_fixed_priority(&self) -> bool {
        self.band.start() == self.band.end()
    }

    fn request(&self, ids: &Ids) -> elbv2::CreateRule {
        only!(elbv2::CreateRule {
            listener_arn: ids.of(&self.listener),
            priority: self.priority,
            conditions: self.conditions.wire(),
            actions: self.action.wire(ids)
        })
    }

    /// The rule as it is until its own group has a healthy target.
    fn at_first(&self) -> Self {
        match (self.takeover.as_ref().map(|it| (it.waiting, &it.from)), &self.action) {
            (Some((Waiting::Weightless, Some(from))), Action::Forward(group)) => {
                Self { action: Action::Handover(Link::to(from), group.clone()), ..self.clone() }
            }
            (Some((Waiting::Parked, _)), _) => Self { conditions: Conditions::parked(), ..self.clone() },
            _ => self.clone(),
        }
    }

    fn take_over(&self, steps: &mut Steps<'_>) {
        self.cuts_in.iter().for_each(|harm| harm.clone().show(steps));
        let Some(Takeover { from, waiting, until }) = self.takeover.clone() else { return };
        steps.note("its requests stay where they go now until a new task is healthy");
        let service = match until {
            Readiness::FirstTarget(group, rollout) => {
                let wait =
                    move |ids: &Ids| FirstTarget { group: ids.of(&group), rollout: rollout.start(ids) };
                steps.run("wait for a healthy target", wait).in_background();
                None
            }
            Readiness::Serving(service) => Some(service),
        };
        let given_up = from.map(|from| given_up(&from, steps));
        self.modify("take the traffic", waiting == Waiting::Weightless, steps)
            .after_creating(&given_up)
            .after_all_of(&service)
            .in_background();
    }

    fn modify<'s>(&self, action: &str, with_action: bool, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        let (rule, this) = (self.clone(), steps.this());
        let request = move |ids: &Ids| {
            only!(elbv2::ModifyRule {
                rule_arn: ids.of(&this),
                conditions: rule.conditions.wire(),
                actions: if with_action {
                    rule.authentication.before(rule.action.wire(ids))
                } else {
                    List::default()
                }
            })
        };
        // AWS judges an action by its groups' stickiness, so that is set first.
        steps.write(action, Write::set(request)).after(&self.action.groups())
    }

    fn set_priority<'s>(&self, live: &LiveRule, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        let (arn, listener, band) = (live.rule.rule_arn.clone(), live.listener.clone(), self.band.clone());
        let at = move |priority| elbv2::SetRulePriorities {
            rule_priorities: [only!(elbv2::RulePriorityPair { rule_arn: arn.clone(), priority })].into(),
        };
        let write = Write::fixed(at(self.priority)).or_revise(move |aws, request| {
            let (listener, band, at) = (listener.clone(), band.clone(), at.clone());
            let lost = request.rule_priorities.iter().find_map(|pair| pair.priority).unwrap_or_default();
            async move { Ok(priority::next_free(&aws, listener, band, lost).await?.map(at)) }
        });
        steps.write("set priority", write)
    }
}

async fn look(aws: Aws, request: elbv2::CreateRule) -> Result<Option<elbv2::CreateRuleOutput>, Error> {
    let describe = only!(elbv2::DescribeRules { listener_arn: request.listener_arn });
    let priority = request.priority.map(|priority| priority.to_string());
    let found = aws.all(describe).await?.rules.into_iter().find(|rule| rule.priority == priority);
    let ours = if_made_with(&aws, &request.tags, found, |rule| &rule.rule_arn).await?;
    Ok(ours.map(|rules| elbv2::CreateRuleOutput { rules }))
}

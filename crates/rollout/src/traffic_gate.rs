//! `rollback_on`: where a service's requests are measured, and which alarms a release names.
//!
//! Blue and green swap target groups, and the old release may be failing. So each release names only the alarms of
//! the groups that it moves to, which are known only once any earlier release has made way.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, elbv2, only, sns};
use ecsmith_ecs::arn::group_name;
use ecsmith_ecs::balancing::action::{serving_group, target_groups};
use ecsmith_ecs::metrics::{MINUTE, Readings, Window};
use ecsmith_ecs::service::releases::firing;
use ecsmith_ecs::traffic::{Group, Limits};
use ecsmith_engine::{Context, Failure, Ids, Kind, Link, Next, PendingWrite, Procedure, Steps, Write};
use serde::{Deserialize, Serialize};

/// Not a resource: the ARNs of the target groups that a release moves to, with spaces between.
const IDLE_GROUPS: Kind = Kind("idle_groups");
/// An alarm that finds no new points goes by those of this many minutes before.
const ALARM_MEMORY: i64 = 5;
const LONGEST_WAIT: Duration = Duration::from_mins(10);

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrafficGate<Id = String> {
    pub limits: Limits,
    pub alarm_prefix: String,
    pub routes: Vec<GatedRoute<Id>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GatedRoute<Id = String> {
    pub balancer: Id,
    pub listener: Id,
    /// The two that take turns. A rolling release has only the group that its service names.
    pub pair: Vec<Id>,
}

impl<Id> TrafficGate<Id> {
    pub fn map<Other>(&self, convert: impl Fn(&Id) -> Other) -> TrafficGate<Other> {
        let route = |it: &GatedRoute<Id>| GatedRoute {
            balancer: convert(&it.balancer),
            listener: convert(&it.listener),
            pair: it.pair.iter().map(&convert).collect(),
        };
        TrafficGate {
            limits: self.limits,
            alarm_prefix: self.alarm_prefix.clone(),
            routes: self.routes.iter().map(route).collect(),
        }
    }

    /// For the rolling release on the way to another strategy or controller.
    pub fn into_rolling(mut self) -> Self {
        self.routes.iter_mut().for_each(|route| route.pair.clear());
        self
    }

    pub fn shifts(&self) -> bool {
        self.routes.iter().any(|route| !route.pair.is_empty())
    }

    /// By the group's ARN.
    pub fn alarm_of(&self, group: &str) -> String {
        format!("{}{}", self.alarm_prefix, group_name(group))
    }
}

impl TrafficGate {
    pub fn paired(&self) -> impl Iterator<Item = Group> {
        self.routes
            .iter()
            .flat_map(|route| route.pair.iter().map(|it| Group(route.balancer.clone(), it.clone())))
    }

    async fn idle_groups(self, aws: Aws) -> Result<Option<String>, Error> {
        let mut idle = Vec::new();
        for GatedRoute { listener, pair, .. } in &self.routes {
            let rules = aws.all(only!(elbv2::DescribeRules { listener_arn: listener })).await?.rules;
            let own =
                rules.iter().find(|rule| target_groups(&rule.actions).iter().any(|it| pair.contains(it)));
            let serving = own.and_then(|rule| serving_group(&rule.actions));
            idle.extend(pair.iter().filter(|it| Some(it.as_str()) != serving).cloned());
        }
        Ok(Some(idle.join(" ")))
    }
}

/// Gives the names of a release's alarms, to a step that comes after those that this adds.
pub type GateAlarms = std::rc::Rc<dyn Fn(&Ids) -> Vec<String>>;

/// For a release that is about to shift traffic. `after` must be ready first.
pub fn choose_alarms(
    gate: Option<&TrafficGate<Link>>,
    after: &[Link],
    steps: &mut Steps<'_>,
) -> Option<GateAlarms> {
    let gate = gate.filter(|it| it.shifts())?.clone();
    let key = IDLE_GROUPS.key(format!("{}.{}", steps.key().name, steps.count()));
    let (idle, own) = (Link::from(key.clone()), gate.clone());
    let with = move |ids: &Ids| own.map(|link| ids.of(link));
    steps
        .find_with("find the idle target group", key, with.clone(), |aws, gate| gate.idle_groups(aws))
        .after(after);
    let groups = idle.clone();
    steps.run("let its alarm clear", move |ids| Clearing { gate: with(ids), idle: ids.of(&groups) });
    Some(std::rc::Rc::new(move |ids| ids.of(&idle).split(' ').map(|group| gate.alarm_of(group)).collect()))
}

/// The update must have the service's whole configuration for deployments.
pub fn naming(
    mut update: ecsmith_aws::ecs::UpdateService,
    alarms: Option<&GateAlarms>,
    ids: &Ids,
) -> ecsmith_aws::ecs::UpdateService {
    if let Some((own, alarms)) = update.deployment_configuration.as_mut().zip(alarms) {
        *own = ecsmith_ecs::revision::gates::with_gate_alarms(own, alarms(ids).iter().map(String::as_str));
    }
    update
}

/// What an earlier release did in the idle group must not count against this one. ECS would also watch no alarm at
/// all, if one were in ALARM at the start.
struct Clearing {
    gate: TrafficGate,
    idle: String,
}

impl Procedure for Clearing {
    /// Whether it is clear.
    type Live = bool;

    async fn read(&self, context: &Context) -> Result<bool, Error> {
        let (aws, groups) =
            (context.aws(), Vec::from_iter(self.gate.paired().filter(|it| self.idle.contains(&it.1))));
        let end = ecsmith_ecs::metrics::next_minute(aws.remote_now());
        let window = Window { start: end - (ALARM_MEMORY + 1) * MINUTE, end, period: MINUTE };
        let readings = ecsmith_ecs::unless_denied(
            Readings::read(aws, groups.iter().flat_map(Group::judged), window).await,
        )?;
        let mut minutes = groups.iter().flat_map(|group| group.traffic(&readings).into_values());
        let names = groups.iter().map(|group| self.gate.alarm_of(&group.1)).collect();
        Ok(minutes.all(|it| self.gate.limits.fault_of(&it).is_none())
            && firing(aws, names).await?.is_none_or(|it| it.is_empty()))
    }

    fn next(&self, is_clear: &bool, elapsed: Duration) -> Next {
        match is_clear {
            true => Next::Done(None),
            false if elapsed < LONGEST_WAIT => {
                Next::Wait("the last release's errors to leave the idle group's alarm".to_owned())
            }
            false => Next::Fail(
                Failure::new("the idle target group's alarm does not clear, so it could not guard a release")
                    .fix("see what still sends requests to that group, with `ecsmith metrics`"),
            ),
        }
    }
}

/// Who hears of a release that ecsmith fails, of which AWS sends no event. Users' accounts hold this too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailureNotice {
    /// ARNs.
    pub topics: Vec<String>,
    pub text: String,
}

impl FailureNotice {
    pub(crate) fn writes(&self, failure: &Failure) -> impl Iterator<Item = PendingWrite> {
        let message = format!("{} Cause: {}.", self.text, failure.summary);
        self.topics.iter().map(move |topic_arn| {
            Write::optional(only!(sns::Publish { topic_arn, message: &message })).into()
        })
    }
}

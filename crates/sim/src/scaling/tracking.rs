//! How target tracking moves a service's count.
//!
//! Guide: "How target tracking scaling for Application Auto Scaling works", and ECS's "Automatically scale
//! your Amazon ECS service". Unverified: the alarms' thresholds and their numbers of data points.

use serde::{Deserialize, Serialize};

use super::policies::Policy;
use super::targets::Target;
use super::{Event, cluster_and_service, metrics};
use crate::context::Cx;
use crate::time::{Time, seconds};
use crate::{delays, ecs};

const HIGH_POINTS: u32 = 3;
const LOW_POINTS: u32 = 15;
/// How many minutes after its own a data point arrives.
const LATE_POINTS: usize = 2;
/// The low alarm's threshold, as a share of the target.
const LOW_MARK: f64 = 0.9;
/// Guide, "Define cooldown periods": ECS's default, in seconds.
const COOLDOWN: i32 = 300;

/// What a policy's alarms have seen.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Readings {
    /// The latest data point, as a share of the target.
    ratio: f64,
    /// How many tasks gave it.
    #[serde(default)]
    tasks: i32,
    /// How many in a row were above the high mark, and below the low one.
    high: u32,
    low: u32,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    value: Option<f64>,
    tasks: i32,
}

impl Policy {
    /// Guide, CloudWatch's "Using math expressions": where FILL makes a point of a minute whose data has not
    /// come, the newest point is always that one, and an alarm can stay as it is for ever.
    fn receive(&mut self, sample: Sample) {
        self.late.push(sample);
        let arrived = (self.late.len() > LATE_POINTS).then(|| self.late.remove(0));
        let filled =
            metrics::without_data(&self.configuration).map(|value| Sample { value: Some(value), ..sample });
        self.observe(filled.or(arrived).unwrap_or(Sample { value: None, ..sample }));
    }

    fn observe(&mut self, Sample { value, tasks }: Sample) {
        let ratio = value.zip(self.configuration.target_value).map(|(value, target)| value / target);
        let streak = |count: u32, continues: bool| if continues { count.saturating_add(1) } else { 0 };
        self.readings = Readings {
            ratio: ratio.filter(|ratio| ratio.is_finite()).unwrap_or_default(),
            tasks,
            high: streak(self.readings.high, ratio.is_some_and(|ratio| ratio > 1.0)),
            low: streak(self.readings.low, ratio.is_some_and(|ratio| ratio < LOW_MARK)),
        };
    }

    /// How many tasks would bring the metric to its target. Unverified: tasks that have come or gone since
    /// the latest data point are left out.
    fn needs(&self, tasks: i32) -> i32 {
        let tasks = tasks.min(self.readings.tasks);
        // The margin keeps a rounding error from adding a task.
        (f64::from(tasks) * self.readings.ratio - 1e-9).ceil() as i32
    }
}

fn is_cooling(now: Time, since: Time, cooldown: Option<i32>) -> bool {
    now < since + seconds(cooldown.unwrap_or(COOLDOWN))
}

impl Target {
    /// The most that any policy in alarm asks for. From no tasks that is one. During a cooldown, the tasks
    /// just added count toward it, so that only a larger breach adds more.
    fn wanted_out(&self, now: Time, running: i32) -> Option<i32> {
        let alarmed = self.policies.values().filter(|policy| policy.readings.high >= HIGH_POINTS);
        let wanted = alarmed.map(|policy| {
            let cooling = self
                .scaled_out
                .filter(|&(at, _)| is_cooling(now, at, policy.configuration.scale_out_cooldown));
            policy.needs(cooling.map_or(running, |(_, before)| before.min(running))).max(1)
        });
        wanted.max().filter(|_| !self.suspended.scale_out)
    }

    /// Every policy that may scale in must be in alarm, so one without data holds the others back.
    fn wanted_in(&self, now: Time) -> Option<i32> {
        let voters =
            || self.policies.values().filter(|policy| policy.configuration.disable_scale_in != Some(true));
        let agrees = |policy: &Policy| {
            policy.readings.low >= LOW_POINTS
                && !self
                    .scaled_in
                    .is_some_and(|at| is_cooling(now, at, policy.configuration.scale_in_cooldown))
        };
        let pushed_out = self.policies.values().any(|policy| policy.readings.high >= HIGH_POINTS);
        let allowed = voters().all(agrees) && !pushed_out && !self.suspended.scale_in;
        voters().map(|policy| policy.needs(i32::MAX)).max().filter(|_| allowed)
    }

    /// The new count, if it is to change.
    fn decide(&mut self, now: Time, desired: i32, running: i32, deploying: bool) -> Option<i32> {
        let in_range = |count: i32| count.clamp(self.min, self.max);
        if let Some(count) = self.wanted_out(now, running).map(in_range).filter(|&count| count > desired) {
            (self.scaled_out, self.scaled_in) = ((running > 0).then_some((now, running)), None);
            return Some(count);
        }
        let count = self.wanted_in(now).map(in_range).filter(|&count| count < desired && !deploying)?;
        self.scaled_in = Some(now);
        Some(count)
    }
}

pub fn measure_next(cx: &mut Cx, id: &str) {
    cx.agenda.scaling(cx.env.now.next_multiple(delays::SCALING_PERIOD), Event::Measured(id.to_owned()));
}

/// Runs each minute for as long as a target has a policy, since the world's load can change at any time.
pub fn measure(cx: &mut Cx, id: &str) -> Option<()> {
    let (cluster, name) = cluster_and_service(id)?;
    let policies = cx.scaling.targets.get(id).map(|target| &target.policies).filter(|all| !all.is_empty())?;
    let values: Vec<_> =
        policies.values().map(|policy| metrics::latest(cx, cluster, name, &policy.configuration)).collect();
    measure_next(cx, id);
    let ecs::Scaled { desired, running, deploying, .. } = ecs::scaled(cx, cluster, name)?;
    let target = cx.scaling.targets.get_mut(id)?;
    for (policy, value) in target.policies.values_mut().zip(values) {
        policy.receive(Sample { value, tasks: running });
    }
    let count = target.decide(cx.env.now, desired, running, deploying)?;
    ecs::set_desired(cx, cluster, name, count)
}

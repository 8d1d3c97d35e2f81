//! How a service's deployments are carried out: the strategy, its pace, hooks and alarms.
//!
//! Model: DeploymentConfiguration. Guide: "Pause hooks for Amazon ECS service deployments" and
//! "Troubleshooting Amazon ECS blue/green deployments", which has the texts about hooks.

use std::time::Duration;

use ecsmith_aws::ecs::{
    self as api, DeploymentLifecycleHookAction as Action, DeploymentLifecycleHookStage as Stage,
    DeploymentLifecycleHookTargetType as Target, DeploymentStrategy as Strategy,
};
use serde::{Deserialize, Serialize};

use crate::ecs::{INVALID, check_enum};
use crate::elb::ALL_TRAFFIC;
use crate::refusal::{Refusal, Reply};
use crate::text::text;
use crate::time::minutes;

const DAY: i32 = 1440;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub shift: Shift,
    pub bake_minutes: i32,
    pub hooks: Vec<api::DeploymentLifecycleHook>,
    pub alarms: Option<api::DeploymentAlarms>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shift {
    #[default]
    Rolling,
    BlueGreen,
    Linear(Pace),
    Canary(Pace),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// In tenths of a percent.
    pub share: i32,
    pub minutes: i32,
}

impl Pace {
    fn changed(self, percent: Option<f64>, minutes: Option<i32>, least: f64) -> Reply<Self> {
        let tenths = percent.map_or(f64::from(self.share), |percent| percent * 10.0);
        ensure!(
            (least * 10.0..=1000.0).contains(&tenths) && (tenths - tenths.round()).abs() < 1e-6,
            INVALID,
            "The percentage of traffic to shift must be a multiple of 0.1 from {least:.1} to 100.0."
        );
        let minutes = minutes.unwrap_or(self.minutes);
        ensure!((0..=DAY).contains(&minutes), INVALID, "A step's bake time must be 0 to {DAY} minutes.");
        Ok(Self { share: tenths.round() as i32, minutes })
    }

    fn percent(self) -> Option<f64> {
        Some(f64::from(self.share) / 10.0)
    }
}

impl Shift {
    fn strategy(self) -> Strategy {
        match self {
            Self::Rolling => Strategy::Rolling,
            Self::BlueGreen => Strategy::BlueGreen,
            Self::Linear(_) => Strategy::Linear,
            Self::Canary(_) => Strategy::Canary,
        }
    }

    fn changed(self, given: &api::DeploymentConfiguration) -> Reply<Self> {
        check_enum("strategy", given.strategy.as_ref(), Strategy::VALUES)?;
        let strategy = given.strategy.clone().unwrap_or(self.strategy());
        for (member, is_given, own) in [
            ("linearConfiguration", given.linear_configuration.is_some(), Strategy::Linear),
            ("canaryConfiguration", given.canary_configuration.is_some(), Strategy::Canary),
        ] {
            ensure!(!is_given || strategy == own, INVALID, "{member} is only valid with the {own} strategy.");
        }
        // Reported: a block that is given takes AWS's defaults for what it leaves out.
        let is_given = given.linear_configuration.is_some() || given.canary_configuration.is_some();
        let kept = |share, minutes| match self {
            Self::Linear(pace) | Self::Canary(pace) if self.strategy() == strategy && !is_given => pace,
            _ => Pace { share, minutes },
        };
        let linear = given.linear_configuration.clone().unwrap_or_default();
        let canary = given.canary_configuration.clone().unwrap_or_default();
        Ok(match strategy {
            Strategy::BlueGreen => Self::BlueGreen,
            Strategy::Linear => Self::Linear(kept(100, 6).changed(
                linear.step_percent,
                linear.step_bake_time_in_minutes,
                3.0,
            )?),
            Strategy::Canary => Self::Canary(kept(50, 10).changed(
                canary.canary_percent,
                canary.canary_bake_time_in_minutes,
                0.1,
            )?),
            _ => Self::Rolling,
        })
    }

    /// The new revision's share of the traffic after one more step.
    pub fn after(self, share: i32) -> i32 {
        match self {
            Self::Linear(pace) => (share + pace.share).min(ALL_TRAFFIC),
            Self::Canary(pace) if share == 0 => pace.share,
            _ => ALL_TRAFFIC,
        }
    }

    /// The wait between two steps.
    pub fn interval(self) -> Duration {
        match self {
            Self::Linear(pace) | Self::Canary(pace) => minutes(pace.minutes),
            Self::Rolling | Self::BlueGreen => Duration::ZERO,
        }
    }
}

impl Plan {
    pub fn is_rolling(&self) -> bool {
        self.shift == Shift::Rolling
    }

    /// The names of the alarms, if they are enabled.
    pub fn watched_alarms(&self) -> &[String] {
        self.alarms.as_ref().filter(|alarms| alarms.enable == Some(true)).map_or(&[], |it| &it.alarm_names)
    }

    pub fn changed(&self, given: &api::DeploymentConfiguration) -> Reply<Self> {
        if given.early_success_criteria.as_ref().is_some_and(|early| early.enable == Some(true)) {
            return Err(Refusal::not_simulated("early success criteria"));
        }
        let plan = Self {
            shift: self.shift.changed(given)?,
            bake_minutes: given.bake_time_in_minutes.unwrap_or(self.bake_minutes),
            hooks: match given.lifecycle_hooks.is_absent() {
                true => self.hooks.clone(),
                false => read_hooks(&given.lifecycle_hooks)?,
            },
            alarms: given.alarms.clone().map(read_alarms).transpose()?.or(self.alarms.clone()),
        };
        ensure!(
            plan.shift != Shift::BlueGreen
                || self.shift == plan.shift
                || given.bake_time_in_minutes.is_some(),
            INVALID,
            "bakeTimeInMinutes is required with the BLUE_GREEN deployment strategy."
        );
        ensure!((0..=DAY).contains(&plan.bake_minutes), INVALID, "bakeTimeInMinutes must be 0 to {DAY}.");
        if plan.is_rolling() && !plan.hooks.is_empty() {
            return Err(Refusal::not_simulated("lifecycle hooks with the ROLLING strategy"));
        }
        Ok(plan)
    }

    pub fn render(&self) -> api::DeploymentConfiguration {
        let mut shown = api::DeploymentConfiguration {
            strategy: Some(self.shift.strategy()),
            bake_time_in_minutes: Some(self.bake_minutes),
            lifecycle_hooks: super::lookup::unless_empty(&self.hooks),
            alarms: self.alarms.clone(),
            ..Default::default()
        };
        match self.shift {
            Shift::Linear(pace) => {
                let linear = shown.linear_configuration.insert(Default::default());
                (linear.step_percent, linear.step_bake_time_in_minutes) =
                    (pace.percent(), Some(pace.minutes));
            }
            Shift::Canary(pace) => {
                let canary = shown.canary_configuration.insert(Default::default());
                canary.canary_percent = pace.percent();
                canary.canary_bake_time_in_minutes = Some(pace.minutes);
            }
            Shift::Rolling | Shift::BlueGreen => {}
        }
        shown
    }
}

fn read_alarms(given: api::DeploymentAlarms) -> Reply<api::DeploymentAlarms> {
    let complete = given.enable.is_some() && given.rollback.is_some() && !given.alarm_names.is_absent();
    ensure!(complete, INVALID, "Deployment alarms need alarmNames, enable and rollback.");
    let named = given.enable == Some(false) || !given.alarm_names.is_empty();
    ensure!(named, INVALID, "alarmNames cannot be empty when deployment alarms are enabled.");
    Ok(given)
}

fn read_hooks(given: &[api::DeploymentLifecycleHook]) -> Reply<Vec<api::DeploymentLifecycleHook>> {
    let hooks = given.iter().cloned().map(read_hook).collect::<Reply<Vec<_>>>()?;
    for kind in [Target::Pause, Target::AwsLambda] {
        let count = hooks.iter().filter(|hook| hook.target_type.as_ref() == Some(&kind)).count();
        ensure!(count <= 10, INVALID, "A service can have at most 10 {kind} lifecycle hooks.");
    }
    Ok(hooks)
}

/// Unverified: the type, and a pause's timeout, come back with their defaults filled in.
fn read_hook(mut hook: api::DeploymentLifecycleHook) -> Reply<api::DeploymentLifecycleHook> {
    ensure!(!hook.lifecycle_stages.is_empty(), INVALID, "lifecycleStages cannot be empty.");
    for stage in &hook.lifecycle_stages {
        check_enum("lifecycleStages", Some(stage), Stage::VALUES)?;
    }
    match hook.target_type.get_or_insert(Target::AwsLambda) {
        Target::AwsLambda => ensure!(
            text(&hook.hook_target_arn).starts_with("arn:") && text(&hook.role_arn).starts_with("arn:"),
            INVALID,
            "A Lambda lifecycle hook needs the ARNs of its function and of a role."
        ),
        Target::Pause => {
            let shifts = [Stage::TestTrafficShift, Stage::ProductionTrafficShift];
            let allowed = !hook.lifecycle_stages.iter().any(|stage| shifts.contains(stage));
            ensure!(allowed, INVALID, "Invalid lifecycle stage provided for Pause Hook");
            let bare = hook.hook_target_arn.is_none() && hook.role_arn.is_none();
            ensure!(bare, INVALID, "hookTargetArn and roleArn are not applicable to a Pause Hook.");
            let timeout = hook.timeout_configuration.get_or_insert_default();
            timeout.timeout_in_minutes.get_or_insert(DAY);
            timeout.action.get_or_insert(Action::Rollback);
        }
        _ => refuse!(INVALID, "Invalid targetType. Valid values are: AWS_LAMBDA, PAUSE"),
    }
    let timeout = hook.timeout_configuration.clone().unwrap_or_default();
    check_enum("action", timeout.action, Action::VALUES)?;
    let in_range = timeout.timeout_in_minutes.is_none_or(|minutes| (1..=14 * DAY).contains(&minutes));
    ensure!(in_range, INVALID, "timeoutInMinutes must be between 1 and 20160.");
    Ok(hook)
}

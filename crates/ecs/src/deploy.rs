//! How ECS replaces a service's tasks, to and from ECS's form.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::ecs::{self, DeploymentLifecycleHookTargetType as HookType, DeploymentStrategy};
use ecsmith_aws::only;
use serde::Serialize;

use crate::service::live::is_codedeploys;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Deploy {
    pub min_healthy_percent: i32,
    pub max_percent: i32,
    pub circuit_breaker: bool,
    pub rollback: bool,
    pub zone_rebalancing: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub codedeploy: bool,
    /// `None` is rolling.
    pub strategy: Option<Strategy>,
    /// Only where there is a strategy or an alarm.
    pub bake_minutes: Option<i32>,
    pub alarms: BTreeSet<String>,
    /// Only where it differs from `rollback`.
    pub alarms_roll_back: Option<bool>,
    pub hooks: BTreeSet<Hook>,
    /// Whether its releases name alarms on their traffic. Each names others, so these are not among `alarms`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub judged_by_traffic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    BlueGreen,
    Canary { percent: f64, interval_minutes: i32 },
    Linear { percent: f64, interval_minutes: i32 },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Hook {
    pub stage: ecs::DeploymentLifecycleHookStage,
    /// Its ARN, and that of the role which invokes it. `None` is a pause for approval.
    pub function: Option<(String, String)>,
}

impl Deploy {
    /// Whether ECS may stop every one of so many tasks, and has no room to start another first.
    pub fn may_leave_no_task(&self, tasks: i32) -> bool {
        let tasks = i64::from(tasks.max(1));
        self.min_healthy_percent == 0 && tasks * i64::from(self.max_percent) < (tasks + 1) * 100
    }

    /// ECS's minimum healthy and maximum percent.
    pub fn default_percents(count: Count) -> (i32, i32) {
        if count == Count::Daemon { (0, 100) } else { (100, 200) }
    }

    /// ECS's defaults apply to each member on its own, not just to an absent block.
    pub fn read(service: &ecs::Service, count: Count) -> Self {
        Self::read_with(service.deployment_configuration.clone().unwrap_or_default(), service, count)
    }

    /// As if the service had this configuration.
    pub fn read_with(
        configuration: ecs::DeploymentConfiguration,
        service: &ecs::Service,
        count: Count,
    ) -> Self {
        let (least, most) = Self::default_percents(count);
        let plain = Self {
            min_healthy_percent: configuration.minimum_healthy_percent.unwrap_or(least),
            max_percent: configuration.maximum_percent.unwrap_or(most),
            zone_rebalancing: service.availability_zone_rebalancing
                == Some(ecs::AvailabilityZoneRebalancing::Enabled),
            codedeploy: is_codedeploys(service),
            ..Self::default()
        };
        if plain.codedeploy {
            return plain;
        }
        let (strategy, breaker) =
            (Strategy::read(&configuration), configuration.deployment_circuit_breaker.unwrap_or_default());
        let alarms_roll_back = configuration.alarms.as_ref().map(|it| it.rollback == Some(true));
        let (gates, alarms): (BTreeSet<_>, _) = configuration
            .alarms
            .into_iter()
            .filter(|it| it.enable == Some(true))
            .flat_map(|it| it.alarm_names)
            .partition(|name| crate::names::is_gate_alarm(name));
        Self {
            circuit_breaker: breaker.enable.unwrap_or_default(),
            rollback: breaker.rollback.unwrap_or_default(),
            bake_minutes: (strategy.is_some() || !alarms.is_empty())
                .then(|| configuration.bake_time_in_minutes.unwrap_or_default()),
            strategy,
            alarms_roll_back: alarms_roll_back
                .filter(|it| !alarms.is_empty() && *it != (breaker.rollback == Some(true))),
            alarms,
            judged_by_traffic: !gates.is_empty(),
            hooks: configuration.lifecycle_hooks.iter().flat_map(Hook::read).collect(),
            ..plain
        }
    }

    /// ECS keeps what is left out, so whatever `before` has and this lacks is switched off by name.
    pub fn wire(&self, before: &Self) -> ecs::DeploymentConfiguration {
        let mut wire = only!(ecs::DeploymentConfiguration {
            minimum_healthy_percent: self.min_healthy_percent,
            maximum_percent: self.max_percent,
            bake_time_in_minutes: self.bake_minutes.or(before.bake_minutes.filter(|it| *it > 0).map(|_| 0)),
            strategy: before.strategy.map(|_| DeploymentStrategy::Rolling)
        });
        if !self.codedeploy || before.circuit_breaker {
            let (enable, rollback) = (Some(self.circuit_breaker), Some(self.rollback));
            wire.deployment_circuit_breaker = Some(only!(ecs::DeploymentCircuitBreaker { enable, rollback }));
        }
        if !(self.alarms.is_empty() && before.alarms.is_empty()) || before.judged_by_traffic {
            let is_on = !self.alarms.is_empty();
            wire.alarms = Some(only!(ecs::DeploymentAlarms {
                alarm_names: Vec::from_iter(self.alarms.iter().cloned()),
                enable: is_on,
                rollback: is_on && self.alarms_roll_back.unwrap_or(self.rollback)
            }));
        }
        if !(self.hooks.is_empty() && before.hooks.is_empty()) {
            wire.lifecycle_hooks = self.hooks.iter().map(Hook::wire).collect();
        }
        self.strategy.iter().for_each(|strategy| strategy.set(&mut wire));
        wire
    }

    pub fn rebalancing(&self) -> ecs::AvailabilityZoneRebalancing {
        use ecs::AvailabilityZoneRebalancing::{Disabled, Enabled};
        if self.zone_rebalancing { Enabled } else { Disabled }
    }

    pub fn controller(&self) -> ecs::DeploymentController {
        use ecs::DeploymentControllerType::{CodeDeploy, Ecs};
        only!(ecs::DeploymentController { r#type: if self.codedeploy { CodeDeploy } else { Ecs } })
    }

    /// The plain rolling release that lies between two other kinds.
    pub fn as_rolling(&self) -> Self {
        let Self { min_healthy_percent, max_percent, zone_rebalancing, .. } = *self;
        Self {
            min_healthy_percent,
            max_percent,
            zone_rebalancing,
            circuit_breaker: true,
            rollback: true,
            ..Self::default()
        }
    }

    pub fn way(&self) -> Way {
        match self.strategy {
            _ if self.codedeploy => Way::CodeDeploy,
            None => Way::Rolling,
            Some(Strategy::BlueGreen) => Way::BlueGreen,
            Some(Strategy::Canary { .. }) => Way::Canary,
            Some(Strategy::Linear { .. }) => Way::Linear,
        }
    }

    /// How long traffic takes to shift and to bake.
    pub fn shifting(&self) -> Duration {
        let shift = match self.strategy {
            Some(Strategy::Canary { interval_minutes, .. }) => f64::from(interval_minutes),
            Some(Strategy::Linear { percent, interval_minutes }) => {
                (100.0 / percent.max(1.0)).ceil() * f64::from(interval_minutes)
            }
            Some(Strategy::BlueGreen) | None => 0.0,
        };
        Duration::try_from_secs_f64((shift + f64::from(self.bake_minutes.unwrap_or_default())) * 60.0)
            .unwrap_or_default()
    }
}

impl Strategy {
    pub fn read(live: &ecs::DeploymentConfiguration) -> Option<Self> {
        let (canary, linear) = (
            live.canary_configuration.clone().unwrap_or_default(),
            live.linear_configuration.clone().unwrap_or_default(),
        );
        Some(match live.strategy.as_ref()? {
            DeploymentStrategy::BlueGreen => Self::BlueGreen,
            DeploymentStrategy::Canary => Self::Canary {
                percent: canary.canary_percent.unwrap_or_default(),
                interval_minutes: canary.canary_bake_time_in_minutes.unwrap_or_default(),
            },
            DeploymentStrategy::Linear => Self::Linear {
                percent: linear.step_percent.unwrap_or_default(),
                interval_minutes: linear.step_bake_time_in_minutes.unwrap_or_default(),
            },
            _ => return None,
        })
    }

    pub fn set(self, wire: &mut ecs::DeploymentConfiguration) {
        wire.strategy = Some(match self {
            Self::BlueGreen => DeploymentStrategy::BlueGreen,
            Self::Canary { percent, interval_minutes } => {
                let canary = wire.canary_configuration.insert(Default::default());
                (canary.canary_percent, canary.canary_bake_time_in_minutes) =
                    (Some(percent), Some(interval_minutes));
                DeploymentStrategy::Canary
            }
            Self::Linear { percent, interval_minutes } => {
                let linear = wire.linear_configuration.insert(Default::default());
                (linear.step_percent, linear.step_bake_time_in_minutes) =
                    (Some(percent), Some(interval_minutes));
                DeploymentStrategy::Linear
            }
        });
    }
}

impl Hook {
    fn read(live: &ecs::DeploymentLifecycleHook) -> impl Iterator<Item = Self> {
        let function = (live.target_type != Some(HookType::Pause))
            .then(|| (text(&live.hook_target_arn).to_owned(), text(&live.role_arn).to_owned()));
        live.lifecycle_stages
            .iter()
            .map(move |stage| Self { stage: stage.clone(), function: function.clone() })
    }

    fn wire(&self) -> ecs::DeploymentLifecycleHook {
        let (hook_target_arn, role_arn) = self.function.clone().unzip();
        only!(ecs::DeploymentLifecycleHook {
            target_type: self.function.is_none().then_some(HookType::Pause),
            hook_target_arn,
            role_arn,
            lifecycle_stages: [self.stage.clone()]
        })
    }
}

/// What `LATEST` stands for on Linux and on Windows. ECS reports either form.
pub const LATEST_PLATFORMS: [&str; 2] = ["1.4.0", "1.0.0"];

/// How a service's releases are carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Rolling,
    BlueGreen,
    Canary,
    Linear,
    CodeDeploy,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    /// One task on each host.
    Daemon,
    #[serde(untagged)]
    Tasks(i32),
}

impl Count {
    pub fn tasks(self) -> Option<i32> {
        match self {
            Self::Daemon => None,
            Self::Tasks(count) => Some(count),
        }
    }
}

//! The parts of a service that change without a deployment.
//!
//! Model: CreateService, UpdateService and DeploymentConfiguration. Reported texts.

use ecsmith_aws::ecs as api;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::ecs::placement::Rules;
use crate::ecs::{INVALID, check_enum, with_new_member};
use crate::refusal::{Refusal, Reply};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub desired: i32,
    pub minimum_percent: i32,
    pub maximum_percent: i32,
    pub breaker: Breaker,
    pub grace_seconds: i32,
    pub rebalancing: api::AvailabilityZoneRebalancing,
    pub managed_tags: bool,
    pub propagate_tags: api::PropagateTags,
    pub execute_command: bool,
    #[serde(default)]
    pub placement: Rules,
    /// Its desired count then follows the hosts.
    #[serde(default)]
    pub daemon: bool,
    #[serde(default)]
    pub plan: Plan,
    /// Its controller is CODE_DEPLOY, not ECS.
    #[serde(default)]
    pub code_deploy: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Breaker {
    pub enabled: bool,
    pub rolls_back: bool,
    pub resets_on_healthy_task: bool,
    threshold_type: api::ThresholdType,
    threshold_value: i32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            desired: 0,
            minimum_percent: 100,
            maximum_percent: 200,
            breaker: Breaker::default(),
            grace_seconds: 0,
            rebalancing: api::AvailabilityZoneRebalancing::Enabled,
            managed_tags: false,
            propagate_tags: api::PropagateTags::None,
            execute_command: false,
            placement: Rules::default(),
            daemon: false,
            plan: Plan::default(),
            code_deploy: false,
        }
    }
}

impl Default for Breaker {
    fn default() -> Self {
        Self {
            enabled: false,
            rolls_back: false,
            resets_on_healthy_task: true,
            threshold_type: api::ThresholdType::BoundedPercent,
            threshold_value: 50,
        }
    }
}

impl Settings {
    /// Model, DeploymentConfiguration: a daemon's defaults.
    pub fn of_daemon() -> Self {
        let rebalancing = api::AvailabilityZoneRebalancing::Disabled;
        Self { daemon: true, minimum_percent: 0, maximum_percent: 100, rebalancing, ..Self::default() }
    }

    /// What a request leaves out keeps its value. Unverified: so does each member of the deployment
    /// configuration.
    pub fn changed(&self, request: &api::UpdateService) -> Reply<Self> {
        let deployment = request.deployment_configuration.clone().unwrap_or_default();
        let settings = Self {
            plan: self.plan.changed(&deployment)?,
            code_deploy: read_controller(request)?.unwrap_or(self.code_deploy),
            desired: request.desired_count.unwrap_or(self.desired),
            minimum_percent: deployment.minimum_healthy_percent.unwrap_or(self.minimum_percent),
            maximum_percent: deployment.maximum_percent.unwrap_or(self.maximum_percent),
            breaker: deployment
                .deployment_circuit_breaker
                .map_or(Ok(self.breaker.clone()), |it| self.breaker.changed(it))?,
            grace_seconds: request.health_check_grace_period_seconds.unwrap_or(self.grace_seconds),
            rebalancing: request.availability_zone_rebalancing.clone().unwrap_or(self.rebalancing.clone()),
            managed_tags: request.enable_ecs_managed_tags.unwrap_or(self.managed_tags),
            propagate_tags: request.propagate_tags.clone().unwrap_or(self.propagate_tags.clone()),
            execute_command: request.enable_execute_command.unwrap_or(self.execute_command),
            placement: self.placement.changed(request)?,
            daemon: self.daemon,
        };
        if self.daemon {
            settings.check_daemon(request)?;
        }
        settings.check()?;
        Ok(settings)
    }

    fn check_daemon(&self, request: &api::UpdateService) -> Reply<()> {
        let unsupported = [
            ("a desired count for services", request.desired_count.is_some()),
            ("capacity provider strategies", !request.capacity_provider_strategy.is_empty()),
            ("a maximumPercent above 100", self.maximum_percent > 100),
            ("deployment strategies other than ROLLING", !self.plan.is_rolling()),
            ("placement strategies", !self.placement.strategy.is_empty()),
            ("Availability Zone Rebalancing", self.rebalancing == api::AvailabilityZoneRebalancing::Enabled),
        ];
        match unsupported.into_iter().find(|(_, used)| *used) {
            Some((what, _)) => refuse!(INVALID, "The daemon scheduling strategy does not support {what}."),
            None => Ok(()),
        }
    }

    pub fn scheduling_strategy(&self) -> api::SchedulingStrategy {
        if self.daemon { api::SchedulingStrategy::Daemon } else { api::SchedulingStrategy::Replica }
    }

    fn check(&self) -> Reply<()> {
        check_enum("propagateTags", Some(&self.propagate_tags), api::PropagateTags::VALUES)?;
        check_enum(
            "availabilityZoneRebalancing",
            Some(&self.rebalancing),
            api::AvailabilityZoneRebalancing::VALUES,
        )?;
        // Guide, "Amazon ECS service quotas".
        ensure!((0..=5000).contains(&self.desired), INVALID, "desiredCount must be between 0 and 5000.");
        ensure!(self.grace_seconds >= 0, INVALID, "healthCheckGracePeriodSeconds must not be negative.");
        ensure!(self.minimum_percent >= 0, INVALID, "minimumHealthyPercent must be at least 0");
        ensure!(self.minimum_percent <= 100, INVALID, "minimumHealthyPercent must be at most 100");
        ensure!(self.maximum_percent >= 100, INVALID, "maximumPercent must be at least 100");
        ensure!(
            (self.minimum_percent, self.maximum_percent) != (100, 100),
            INVALID,
            "Both maximumPercent and minimumHealthyPercent cannot be 100 as this will block any deployment."
        );
        ensure!(
            self.maximum_percent > 100 || self.rebalancing != api::AvailabilityZoneRebalancing::Enabled,
            INVALID,
            "Availability Zone Rebalancing does not support maximumPercent <= 100 % as deployment \
             configuration."
        );
        ensure!(
            self.placement.allow_rebalancing()
                || self.rebalancing != api::AvailabilityZoneRebalancing::Enabled,
            INVALID,
            "Availability Zone Rebalancing needs the first placement strategy to spread over \
             attribute:ecs.availability-zone, and no placement constraint on that attribute."
        );
        Ok(())
    }

    /// The fewest healthy tasks that a deployment may leave, rounded up.
    pub fn floor(&self) -> i32 {
        percent_rounded_up(self.desired, self.minimum_percent)
    }

    /// The most tasks that may run, rounded down.
    pub fn ceiling(&self) -> i32 {
        self.desired.saturating_mul(self.maximum_percent) / 100
    }

    pub fn deployment_configuration(&self) -> api::DeploymentConfiguration {
        let breaker = &self.breaker;
        api::DeploymentConfiguration {
            minimum_healthy_percent: Some(self.minimum_percent),
            maximum_percent: Some(self.maximum_percent),
            deployment_circuit_breaker: Some(api::DeploymentCircuitBreaker {
                enable: Some(breaker.enabled),
                rollback: Some(breaker.rolls_back),
                reset_on_healthy_task: Some(breaker.resets_on_healthy_task),
                threshold_configuration: Some(api::ThresholdConfiguration {
                    r#type: Some(breaker.threshold_type.clone()),
                    value: Some(breaker.threshold_value),
                    ..Default::default()
                }),
                ..Default::default()
            }),
            extra: with_new_member(Default::default()),
            ..self.plan.render()
        }
    }
}

fn percent_rounded_up(count: i32, percent: i32) -> i32 {
    count.saturating_mul(percent).saturating_add(99) / 100
}

/// Whether the request's controller is CODE_DEPLOY, if it names one.
fn read_controller(request: &api::UpdateService) -> Reply<Option<bool>> {
    let kind = request.deployment_controller.as_ref().and_then(|controller| controller.r#type.as_ref());
    check_enum("type", kind, api::DeploymentControllerType::VALUES)?;
    if kind == Some(&api::DeploymentControllerType::External) {
        return Err(Refusal::not_simulated("the EXTERNAL deployment controller"));
    }
    Ok(kind.map(|kind| *kind == api::DeploymentControllerType::CodeDeploy))
}

impl Breaker {
    /// Reported: its optional members stay when they are left out.
    fn changed(&self, given: api::DeploymentCircuitBreaker) -> Reply<Self> {
        let Self { enabled, rolls_back, .. } = Self::default();
        let usual = Self { enabled, rolls_back, ..self.clone() };
        let threshold = given.threshold_configuration.unwrap_or_default();
        ensure!(
            threshold.value.is_none_or(|value| value > 0),
            INVALID,
            "The circuit breaker's threshold must be greater than 0."
        );
        Ok(Self {
            enabled: given.enable.unwrap_or(usual.enabled),
            rolls_back: given.rollback.unwrap_or(usual.rolls_back),
            resets_on_healthy_task: given.reset_on_healthy_task.unwrap_or(usual.resets_on_healthy_task),
            threshold_type: threshold.r#type.unwrap_or(usual.threshold_type),
            threshold_value: threshold.value.unwrap_or(usual.threshold_value),
        })
    }

    /// Guide, "How the Amazon ECS deployment circuit breaker detects failures".
    pub fn threshold(&self, desired: i32) -> i32 {
        let share = percent_rounded_up(desired, self.threshold_value);
        match self.threshold_type {
            api::ThresholdType::Count => self.threshold_value,
            api::ThresholdType::UnboundedPercent => share.max(1),
            _ => share.clamp(3, 200),
        }
    }
}

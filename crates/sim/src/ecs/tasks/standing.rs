//! Whether the scheduler counts a task as healthy.
//!
//! Model: DeploymentConfiguration.minimumHealthyPercent, and CreateService.healthCheckGracePeriodSeconds.

use std::time::Duration;

use ecsmith_aws::ecs::HealthStatus;

use super::{Container, Task};
use crate::delays;
use crate::elb::{Elb, Health};
use crate::time::{Time, seconds};

pub enum Standing {
    /// `review_at` is when time alone will next change this.
    Starting {
        review_at: Option<Time>,
    },
    Ready,
    Ailing(Ailment),
}

/// Reported texts.
pub struct Ailment {
    pub event: String,
    pub stopped_reason: String,
}

impl Task {
    fn up_at(&self, container: &Container) -> Option<Time> {
        container.started.map(|started| started + delays::TASK_ACTIVATION).or(self.times.started)
    }

    pub(super) fn verdict_at(&self, container: &Container) -> Option<Time> {
        Some(self.up_at(container)? + seconds(container.verdict_after?))
    }

    pub(super) fn container_health(&self, container: &Container, now: Time) -> HealthStatus {
        let now = self.times.stopping.unwrap_or(now);
        let recovery = self.up_at(container).zip(container.recovers_after);
        match self.verdict_at(container).filter(|&at| at <= now) {
            None => HealthStatus::Unknown,
            Some(_) if recovery.is_some_and(|(up, after)| now < up + seconds(after)) => {
                HealthStatus::Unhealthy
            }
            Some(_) if container.behaviour.passes_health_checks() => HealthStatus::Healthy,
            Some(_) => HealthStatus::Unhealthy,
        }
    }

    fn checked_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().filter(|container| container.essential && container.verdict_after.is_some())
    }

    /// Model, Task.healthStatus: the worst of its essential containers that have a check.
    pub fn health(&self, now: Time) -> HealthStatus {
        let healths: Vec<_> =
            self.checked_containers().map(|container| self.container_health(container, now)).collect();
        let worst_first = [HealthStatus::Unhealthy, HealthStatus::Unknown, HealthStatus::Healthy];
        worst_first.into_iter().find(|health| healths.contains(health)).unwrap_or(HealthStatus::Unknown)
    }

    fn target_healths<'a>(&'a self, elb: &'a Elb) -> impl Iterator<Item = (&'a str, i32, Health)> {
        self.targets.iter().map(|(group, port)| {
            (
                group.as_str(),
                self.outer_port(*port),
                elb.health_of(group, &self.id).unwrap_or(Health::NoBalancer),
            )
        })
    }

    pub fn passes_target_checks(&self, elb: &Elb) -> bool {
        self.target_healths(elb).all(|(_, _, health)| health == Health::Healthy)
    }

    fn ailment(&self, now: Time, elb: &Elb) -> Option<Ailment> {
        if self.health(now) == HealthStatus::Unhealthy {
            let event = format!("(task {}) failed container health checks.", self.id);
            return Some(Ailment { event, stopped_reason: "Task failed container health checks".to_owned() });
        }
        let (group, port, health) = self.target_healths(elb).find(|(_, _, health)| health.is_failure())?;
        let (_, reason) = health.explained().1?;
        let kind = if group.starts_with("arn:") { "target-group" } else { "elb" };
        Some(Ailment {
            event: format!(
                "(task {}) (port {port}) is unhealthy in ({kind} {group}) due to (reason {reason}).",
                self.id
            ),
            stopped_reason: format!("Task failed ELB health checks in ({kind} {group})"),
        })
    }
}

pub fn standing(now: Time, elb: &Elb, task: &Task, grace: Duration) -> Standing {
    let Some(started) = task.times.started else { return Standing::Starting { review_at: None } };
    match task.ailment(now, elb) {
        Some(_) if now < started + grace => return Standing::Starting { review_at: Some(started + grace) },
        Some(ailment) => return Standing::Ailing(ailment),
        None => {}
    }
    let unchecked = task.targets.is_empty() && task.checked_containers().next().is_none();
    let verdicts = task.checked_containers().filter_map(|container| task.verdict_at(container));
    let review_at = verdicts
        .chain(unchecked.then(|| started + delays::UNCHECKED_TASK_COUNTS))
        .filter(|&at| now < at)
        .min();
    // Unverified: a task that was healthy is left alone when its group loses its balancer.
    let serves = |health| health == Health::Healthy || (task.was_ready && !Health::is_failure(health));
    if review_at.is_none() && task.target_healths(elb).all(|(_, _, health)| serves(health)) {
        Standing::Ready
    } else {
        Standing::Starting { review_at }
    }
}

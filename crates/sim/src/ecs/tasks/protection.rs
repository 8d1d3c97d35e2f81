//! Scale-in protection.
//!
//! Model: UpdateTaskProtection. Guide: "Amazon ECS API failure reasons".

use ecsmith_aws::ecs as api;

use super::{Task, calls};
use crate::context::Cx;
use crate::ecs::{INVALID, arn_in_cluster, check_batch, count, failure, wake_service_of};
use crate::refusal::Reply;
use crate::time::{Time, minutes};

impl Task {
    /// When its protection ends, if it has any now.
    pub fn protection(&self, now: Time) -> Option<Time> {
        self.protected_until.filter(|&until| now < until && self.stop.is_none())
    }
}

pub fn update(cx: &mut Cx, request: api::UpdateTaskProtection) -> Reply<api::UpdateTaskProtectionOutput> {
    check_batch(&request.tasks, "Tasks", 10)?;
    let length = request.expires_in_minutes.unwrap_or(120);
    ensure!((1..=2880).contains(&length), INVALID, "expiresInMinutes must be between 1 and 2880.");
    let cluster = cx.ecs.active_cluster(&request.cluster)?.name.clone();
    let until = (request.protection_enabled == Some(true)).then(|| cx.env.now + minutes(length));
    let (mut protected, mut failures) = (Vec::new(), Vec::new());
    for reference in &request.tasks {
        let arn = arn_in_cluster(&cx.env, "task", &cluster, reference);
        let id = match calls::find(cx, &cluster, reference) {
            None => Err("MISSING"),
            Some(task) if task.service.is_empty() || task.stop.is_some() => Err("TASK_NOT_VALID"),
            Some(task) if until.is_some() && would_block(cx, task) => Err("DEPLOYMENT_BLOCKED"),
            Some(task) => Ok(task.id.clone()),
        };
        match id.map(|id| set(cx, &id, until)) {
            Ok(task) => protected.extend(task),
            Err(reason) => failures.push(failure(arn, reason)),
        }
    }
    Ok(api::UpdateTaskProtectionOutput {
        protected_tasks: protected.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

/// The guide says only that protected tasks are keeping the service from a steady state. Unverified: that is
/// so when more would be protected than the service wants.
fn would_block(cx: &Cx, task: &Task) -> bool {
    cx.ecs.services.get(&task.service).is_some_and(|service| {
        let others = service.tasks.iter().filter(|id| **id != task.id).filter_map(|id| cx.ecs.tasks.get(id));
        count(others.filter(|other| other.protection(cx.env.now).is_some())) >= service.settings.desired
    })
}

fn set(cx: &mut Cx, id: &str, until: Option<Time>) -> Option<api::ProtectedTask> {
    wake_service_of(cx, id);
    let task = cx.ecs.tasks.get_mut(id)?;
    task.protected_until = until;
    Some(api::ProtectedTask {
        task_arn: Some(task.arn(&cx.env)),
        protection_enabled: Some(until.is_some()),
        expiration_date: until.map(Time::timestamp),
        ..Default::default()
    })
}

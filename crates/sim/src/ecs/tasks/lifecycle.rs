//! A task's way from PROVISIONING to STOPPED.
//!
//! Guide: "Amazon ECS task lifecycle" and "Amazon ECS stopped task error messages".

use std::time::Duration;

use ecsmith_aws::ecs::TaskStopCode;
use serde::{Deserialize, Serialize};

use super::{Container, Status, Stop, hosting, startup};
use crate::context::Cx;
use crate::ecs::definitions::LogDestination;
use crate::ecs::strategy::FARGATE_SPOT;
use crate::ecs::{Event, wake_service_of};
use crate::logs::Logs;
use crate::time::Time;
use crate::world::Behaviour;
use crate::{delays, ec2, elb};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Provisioned,
    Pulled,
    /// The last try at pulling, after a first found no way out.
    PulledLate,
    Activated,
    ContainerExited(usize),
    Interrupted,
    Drained,
    Killed,
    Deprovisioned,
    Forgotten,
    /// The end of its wait for a host.
    WaitedOut,
}

pub fn take_step(cx: &mut Cx, id: &str, step: Step) -> Option<()> {
    let task = cx.ecs.tasks.get_mut(id)?;
    let (status, now) = (task.status, cx.env.now);
    match (step, status) {
        (Step::WaitedOut, Status::Provisioning) if task.awaits_host() => hosting::give_up(cx, id)?,
        (Step::Provisioned, Status::Provisioning) => {
            task.times.connected = Some(now);
            task.enter(Status::Pending);
            after(cx, delays::IMAGE_PULL, id, Step::Pulled);
        }
        (Step::Pulled, Status::Pending) if !startup::is_connected(cx, cx.ecs.tasks.get(id)?) => {
            after(cx, delays::CONNECTION_ATTEMPTS, id, Step::PulledLate);
        }
        (Step::Pulled | Step::PulledLate, Status::Pending) => start(cx, id)?,
        (Step::Activated, Status::Activating) => run(cx, id)?,
        (Step::ContainerExited(index), Status::Running) => exit(cx, id, index)?,
        (Step::Interrupted, _) => stop(
            cx,
            id,
            Stop::routine(TaskStopCode::SpotInterruption, "Your Spot Task was interrupted.".to_owned()),
        )?,
        (Step::Drained, Status::Deactivating) => {
            cx.ecs.tasks.get_mut(id)?.enter(Status::Stopping);
            after(cx, delays::TASK_STOPPING, id, Step::Killed);
        }
        (Step::Killed, Status::Stopping) => kill(cx, id)?,
        (Step::Deprovisioned, Status::Deprovisioning) => finish(cx, id)?,
        (Step::Forgotten, _) => drop(cx.ecs.tasks.remove(id)),
        _ => return None,
    }
    wake_service_of(cx, id);
    Some(())
}

fn after(cx: &mut Cx, delay: Duration, id: &str, step: Step) {
    cx.agenda.ecs(cx.env.now + delay, Event::Task(id.to_owned(), step));
}

impl Container {
    fn log(&self, logs: &mut Logs, now: Time, line: String) {
        if let Some((group, stream)) = &self.logs {
            logs.write(group, stream, now, line);
        }
    }
}

fn start(cx: &mut Cx, id: &str) -> Option<()> {
    let task = cx.ecs.tasks.get(id)?;
    let definition = &cx.ecs.revision(&task.definition)?.definition;
    if let Err(reason) = startup::check(cx, task, definition) {
        return stop(cx, id, Stop::failure(TaskStopCode::TaskFailedToStart, reason));
    }
    for logs in definition.container_definitions.iter().filter_map(LogDestination::of) {
        cx.logs.ensure_group(&cx.env, logs.group);
    }
    let task = cx.ecs.tasks.get_mut(id)?;
    task.times.pulled = Some(cx.env.now);
    task.enter(Status::Activating);
    for container in &task.containers {
        container.log(cx.logs, cx.env.now, format!("starting {} (simulated)", container.image));
    }
    after(cx, delays::TASK_ACTIVATION, id, Step::Activated);
    register_targets(cx, id)
}

fn register_targets(cx: &mut Cx, id: &str) -> Option<()> {
    let task = cx.ecs.tasks.get(id)?;
    let (service, interface) = (task.service.clone(), task.interface.clone());
    let targets: Vec<_> =
        task.targets.iter().map(|(group, port)| (group.clone(), task.outer_port(*port))).collect();
    for (group, port) in targets {
        if elb::register(cx, &group, id, &interface, port).is_none() {
            let event = format!(
                "failed to register targets in (target-group {group}) with (error The target group does not \
                 exist, or the target is not within its VPC)"
            );
            cx.ecs.services.get_mut(&service)?.announce(cx.env.now, &mut cx.ids, &event);
            return stop(cx, id, Stop::failure(TaskStopCode::TaskFailedToStart, format!("Task {event}")));
        }
        let event = format_args!("registered 1 targets in (target-group {group})");
        cx.ecs.services.get_mut(&service)?.announce(cx.env.now, &mut cx.ids, event);
    }
    Some(())
}

fn run(cx: &mut Cx, id: &str) -> Option<()> {
    let task = cx.ecs.tasks.get_mut(id)?;
    task.times.started = Some(cx.env.now);
    task.enter(Status::Running);
    let exits =
        task.containers.iter().enumerate().filter_map(|(index, container)| match container.behaviour {
            Behaviour::Crash | Behaviour::Oom => Some((delays::CRASH, Step::ContainerExited(index))),
            Behaviour::Exits { after, .. } => Some((after, Step::ContainerExited(index))),
            Behaviour::Healthy | Behaviour::Missing | Behaviour::Unhealthy => None,
        });
    let lifetime =
        cx.env.world.quirks.spot_lifetime.filter(|_| task.provider.as_deref() == Some(FARGATE_SPOT));
    for (delay, step) in exits.chain(lifetime.map(|lifetime| (lifetime, Step::Interrupted))) {
        cx.agenda.ecs(cx.env.now + delay, Event::Task(id.to_owned(), step));
    }
    Some(())
}

fn exit(cx: &mut Cx, id: &str, index: usize) -> Option<()> {
    let container = cx.ecs.tasks.get_mut(id)?.containers.get_mut(index)?;
    let code = match container.behaviour {
        Behaviour::Oom => 137,
        Behaviour::Exits { code, .. } => code.into(),
        _ => 1,
    };
    container.exit_code = Some(code);
    if container.behaviour == Behaviour::Oom {
        container.reason = Some("OutOfMemoryError: Container killed due to memory usage".to_owned());
    } else {
        let level = if code == 0 { "done" } else { "fatal" };
        container.log(cx.logs, cx.env.now, format!("{level}: simulated exit with code {code}"));
    }
    if container.essential {
        return stop(
            cx,
            id,
            Stop::failure(
                TaskStopCode::EssentialContainerExited,
                "Essential container in task exited".to_owned(),
            ),
        );
    }
    elb::recheck_targets(cx);
    Some(())
}

/// Sets a task's desired status to STOPPED. One that is serving drains first, for the whole deregistration
/// delay.
pub fn stop(cx: &mut Cx, id: &str, stop: Stop) -> Option<()> {
    let task = cx.ecs.tasks.get_mut(id).filter(|task| task.stop.is_none())?;
    let serving = task.status == Status::Running && stop.code != TaskStopCode::EssentialContainerExited;
    task.times.stopping = Some(cx.env.now);
    task.stop = Some(stop);
    let drain = task.targets.clone().iter().filter_map(|(group, _)| elb::deregister(cx, group, id)).max();
    let (status, delay, step) = match drain.filter(|_| serving) {
        Some(delay) => (Status::Deactivating, delay, Step::Drained),
        None => (Status::Stopping, delays::TASK_STOPPING, Step::Killed),
    };
    cx.ecs.tasks.get_mut(id)?.enter(status);
    after(cx, delay, id, step);
    Some(())
}

/// Stops a task whose host is lost, with no time to drain.
pub fn abort(cx: &mut Cx, id: &str, cause: Stop) -> Option<()> {
    stop(cx, id, cause);
    wake_service_of(cx, id);
    cx.ecs.tasks.get_mut(id).filter(|task| task.status == Status::Deactivating)?.enter(Status::Stopping);
    after(cx, delays::TASK_STOPPING, id, Step::Killed);
    Some(())
}

/// Every image here ends cleanly on SIGTERM, well within its stop timeout.
fn kill(cx: &mut Cx, id: &str) -> Option<()> {
    let task = cx.ecs.tasks.get_mut(id)?;
    if task.times.pulled.is_some() {
        task.times.execution_stopped = Some(cx.env.now);
        for container in task.containers.iter_mut().filter(|container| container.exit_code.is_none()) {
            container.log(cx.logs, cx.env.now, "received SIGTERM, shutting down".to_owned());
            container.exit_code = Some(0);
        }
    }
    task.enter(Status::Deprovisioning);
    let delay = if task.owns_interface() { delays::TASK_DEPROVISIONING } else { Duration::ZERO };
    after(cx, delay, id, Step::Deprovisioned);
    Some(())
}

/// Reported: a task whose execution role is gone stays in DEPROVISIONING, and keeps its interface.
/// Unverified: making the role again frees it.
fn finish(cx: &mut Cx, id: &str) -> Option<()> {
    let role = cx.ecs.revision(&cx.ecs.tasks.get(id)?.definition)?.definition.execution_role_arn.as_ref();
    if role.is_some_and(|role| !cx.iam.exists(role)) {
        after(cx, delays::STUCK_TASK_RETRY, id, Step::Deprovisioned);
        return None;
    }
    let task = cx.ecs.tasks.get_mut(id)?;
    task.times.stopped = Some(cx.env.now);
    task.enter(Status::Stopped);
    if task.owns_interface() {
        cx.agenda.ec2(
            cx.env.now + delays::TASK_INTERFACE_LINGERS,
            ec2::Event::InterfaceReleased(task.interface.clone()),
        );
    }
    after(cx, delays::STOPPED_TASK_VISIBLE, id, Step::Forgotten);
    Some(())
}

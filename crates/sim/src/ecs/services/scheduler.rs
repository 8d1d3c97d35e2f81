//! The service scheduler: which tasks to start and stop.
//!
//! Guide: "Deploy Amazon ECS services by replacing tasks" and "Amazon ECS services". A pass runs only when
//! something has happened to the service or one of its tasks.

use ecsmith_aws::ecs::{DeploymentRolloutState as Rollout, TaskStopCode};

use super::{Service, Status, daemon, progress, registration, rollout};
use crate::agenda::Agenda;
use crate::context::Cx;
use crate::delays;
use crate::ecs::tasks::launch::{self, Order, Setback};
use crate::ecs::tasks::standing::{Ailment, Standing, standing};
use crate::ecs::tasks::{self, Stop, lifecycle};
use crate::ecs::{Event, count};
use crate::time::{Time, seconds};

const DEADLOCK: &str = "was unable to stop or start tasks during a deployment because of the service \
    deployment configuration. Update the minimumHealthyPercent or maximumPercent value and try again.";

/// Asks for a pass soon after `at`.
pub fn wake(agenda: &mut Agenda, at: Time, service: &str) {
    agenda.ecs(at.next_multiple(delays::SCHEDULER_PERIOD), Event::SchedulerPass(service.to_owned()));
}

pub fn pass(cx: &mut Cx, arn: &str) -> Option<()> {
    let mut service = cx.ecs.services.remove(arn)?;
    service.stale.take_if(|stale| stale.until <= cx.env.now);
    progress::watch(cx, &mut service);
    match service.status {
        Status::Active if service.settings.daemon => daemon::converge(cx, &mut service),
        Status::Active if service.runs_side_by_side() => converge_side_by_side(cx, &mut service),
        Status::Active => converge(cx, &mut service),
        Status::Draining { since } => drain(cx, &mut service, since),
        Status::Inactive { .. } => {}
    }
    registration::keep_up(cx, &mut service);
    service.tasks.retain(|id| cx.ecs.tasks.get(id).is_some_and(|task| task.is_live()));
    cx.ecs.services.insert(arn.to_owned(), service);
    Some(())
}

/// The tasks that have not been told to stop, oldest first.
#[derive(Default)]
pub struct Census {
    pub ready: Vec<String>,
    pub starting: Vec<String>,
    pub ailing: Vec<(String, Ailment)>,
    /// Of replaced deployments, or on draining hosts. Those on draining hosts come first.
    pub old_ready: Vec<String>,
    pub old_unready: Vec<String>,
    /// How many of `starting` have no host yet.
    homeless: i32,
}

impl Census {
    fn take(cx: &mut Cx, service: &Service) -> Self {
        let mut census = Self::default();
        let grace = seconds(service.settings.grace_seconds);
        let alone = service.runs_side_by_side();
        let counts =
            |task: &&tasks::Task| task.stop.is_none() && (!alone || task.deployment == service.primary.id);
        for task in service.tasks.iter().filter_map(|id| cx.ecs.tasks.get(id)).filter(counts) {
            let standing = standing(cx.env.now, cx.elb, task, grace);
            if let Standing::Starting { review_at: Some(at) } = standing {
                wake(cx.agenda, at, &service.arn);
            }
            let id = task.id.clone();
            let draining = cx.ecs.is_draining(task);
            let stays = task.deployment == service.primary.id && !draining;
            census.homeless += i32::from(stays && task.awaits_host());
            match (stays, standing) {
                (true, Standing::Ready) => census.ready.push(id),
                (true, Standing::Starting { .. }) => census.starting.push(id),
                (true, Standing::Ailing(ailment)) => census.ailing.push((id, ailment)),
                (false, Standing::Ready) if draining => census.old_ready.insert(0, id),
                (false, Standing::Ready) => census.old_ready.push(id),
                (false, _) => census.old_unready.push(id),
            }
        }
        // Old tasks are taken from the front and new ones from the back, and protected ones last.
        let is_protected = |id: &String| protection(cx, id).is_some();
        census.old_ready.sort_by_key(is_protected);
        census.ready.sort_by_key(|id| !is_protected(id));
        census
    }

    fn shortfall(&self, desired: i32) -> i32 {
        desired - count(&self.ready) - count(&self.starting)
    }

    fn room(&self, ceiling: i32) -> i32 {
        ceiling - count(&self.ready) - count(&self.starting) - count(&self.ailing) - count(&self.old_ready)
    }
}

/// Deals with the tasks that have failed, and counts the rest.
fn inspect(cx: &mut Cx, service: &mut Service) -> Census {
    let mut census = Census::take(cx, service);
    rollout::note_ready(cx, service, &census.ready);
    stop_ailing(cx, service, &mut census);
    rollout::note_failures(cx, service);
    census
}

/// [`inspect`], for whichever deployment is primary once the circuit breaker has had its say.
pub fn review(cx: &mut Cx, service: &mut Service) -> Census {
    let census = inspect(cx, service);
    if rollout::trip_breaker(cx, service) { Census::take(cx, service) } else { census }
}

fn converge(cx: &mut Cx, service: &mut Service) {
    let mut census = review(cx, service);
    adjust(cx, service, &mut census);
    rollout::settle(cx, service, &census);
}

/// Each deployment is scheduled as if it were the primary one, and the only one.
fn converge_side_by_side(cx: &mut Cx, service: &mut Service) {
    let mut census = review(cx, service);
    scale(cx, service, &mut census);
    for index in 0..service.replaced.len() {
        std::mem::swap(&mut service.primary, &mut service.replaced[index]);
        let mut census = inspect(cx, service);
        scale(cx, service, &mut census);
        std::mem::swap(&mut service.primary, &mut service.replaced[index]);
    }
    progress::stages::advance(cx, service, count(&census.ready) == service.settings.desired);
    rollout::settle(cx, service, &census);
}

/// To the service's whole count, or to nothing.
fn scale(cx: &mut Cx, service: &mut Service, census: &mut Census) {
    if service.primary.scaled_up {
        return adjust(cx, service, census);
    }
    let Census { ready, starting, ailing, old_ready, old_unready, .. } = std::mem::take(census);
    let ailing = ailing.into_iter().map(|(id, _)| id).collect();
    retire(cx, service, &[ready, starting, ailing, old_ready, old_unready].concat());
}

fn adjust(cx: &mut Cx, service: &mut Service, census: &mut Census) {
    let surplus = surplus(service, census);
    retire(cx, service, &surplus);
    for task in surplus.iter().filter_map(|id| cx.ecs.tasks.get(id)).filter(|task| task.stop.is_none()) {
        let is_new = task.deployment == service.primary.id && !cx.ecs.is_draining(task);
        if is_new { &mut census.ready } else { &mut census.old_ready }.push(task.id.clone());
    }
    // Model, Deployment.rolloutState: a failed deployment launches no more tasks.
    if service.primary.state != Rollout::Failed {
        start_tasks(cx, service, census);
    }
}

/// Guide, "Amazon ECS services": a task that was healthy stays until its replacement is, if there is room for
/// both.
fn stop_ailing(cx: &mut Cx, service: &mut Service, census: &mut Census) {
    let never_ready = |cx: &Cx, id: &String| cx.ecs.tasks.get(id).is_some_and(|task| !task.was_ready);
    let settings = &service.settings;
    let waiting_helps = count(&census.ready) < settings.desired
        && census.shortfall(settings.desired) <= census.room(settings.ceiling())
        && !census.ailing.iter().any(|(id, _)| never_ready(cx, id));
    if waiting_helps {
        return;
    }
    let mut stopped = Vec::new();
    for (id, ailment) in census.ailing.drain(..) {
        service.announce(cx.env.now, &mut cx.ids, ailment.event);
        lifecycle::stop(
            cx,
            &id,
            Stop::failure(TaskStopCode::ServiceSchedulerInitiated, ailment.stopped_reason),
        );
        stopped.push(id);
    }
    announce_stops(cx, service, &stopped);
}

/// Takes out of the census the tasks that should go: old ones as new ones become ready, or sooner, down to
/// the minimum, if that is the only way to make room; and new ones beyond the desired count.
fn surplus(service: &Service, census: &mut Census) -> Vec<String> {
    let settings = &service.settings;
    let healthy = count(&census.ready) + count(&census.old_ready);
    let wanted =
        if service.primary.state == Rollout::Failed { 0 } else { census.shortfall(settings.desired) };
    let unplaced = census.homeless + service.primary.next_complaint.map_or(0, |_| wanted);
    let for_room = (wanted - census.room(settings.ceiling())).max(unplaced).min(healthy - settings.floor());
    let old = (healthy - settings.desired).max(for_room).clamp(0, count(&census.old_ready));

    let mut surplus = std::mem::take(&mut census.old_unready);
    surplus.extend(census.old_ready.drain(..old.unsigned_abs() as usize));
    for _ in census.shortfall(settings.desired)..0 {
        surplus.extend(census.starting.pop().or_else(|| census.ready.pop()));
    }
    surplus
}

fn protection(cx: &Cx, task: &str) -> Option<Time> {
    cx.ecs.tasks.get(task)?.protection(cx.env.now)
}

/// Stops those that are not protected. Unverified: protection also outlasts a draining host or service.
pub fn retire(cx: &mut Cx, service: &mut Service, tasks: &[String]) {
    let (held, tasks): (Vec<_>, Vec<_>) = tasks.iter().cloned().partition(|id| protection(cx, id).is_some());
    for id in &tasks {
        let reason = match cx.ecs.tasks.get(id).is_some_and(|task| cx.ecs.is_draining(task)) {
            true => format!("Service {}: container instance is in DRAINING state", service.name),
            false => format!("Scaling activity initiated by (deployment {})", service.primary.id),
        };
        lifecycle::stop(cx, id, Stop::routine(TaskStopCode::ServiceSchedulerInitiated, reason));
    }
    announce_stops(cx, service, &tasks);
    announce_protected(cx, service, &held);
}

/// Reported text.
fn announce_protected(cx: &mut Cx, service: &mut Service, tasks: &[String]) {
    let Some(until) = tasks.iter().filter_map(|id| protection(cx, id)).min() else { return };
    wake(cx.agenda, until, &service.arn);
    let set = tasks.first().and_then(|id| cx.ecs.tasks.get(id)).map_or("", |task| &task.deployment);
    let event = format!(
        "was unable to reach steady state because (taskSet {set}) was unable to scale in due to (reason {} \
         tasks under protection)",
        tasks.len()
    );
    if !service.has_just_said(&event) {
        service.announce(cx.env.now, &mut cx.ids, event);
    }
}

fn announce_stops(cx: &mut Cx, service: &mut Service, tasks: &[String]) {
    if tasks.is_empty() {
        return;
    }
    service.announce(
        cx.env.now,
        &mut cx.ids,
        format_args!("has stopped {} running tasks: {}.", tasks.len(), listed(tasks)),
    );
    let draining = count(
        tasks
            .iter()
            .filter_map(|id| cx.ecs.tasks.get(id))
            .filter(|task| task.status == tasks::Status::Deactivating),
    );
    for (group, _) in service.primary.release.clone().targets().filter(|_| draining > 0) {
        let event = match group.starts_with("arn:") {
            true => format!("deregistered {draining} targets in (target-group {group})"),
            false => format!("deregistered {draining} instances in (elb {group})"),
        };
        service.announce(cx.env.now, &mut cx.ids, event);
        service.announce(
            cx.env.now,
            &mut cx.ids,
            format_args!("has begun draining connections on {draining} tasks."),
        );
    }
}

fn listed(tasks: &[String]) -> String {
    tasks.iter().map(|id| format!("(task {id})")).collect::<Vec<_>>().join(" ")
}

fn start_tasks(cx: &mut Cx, service: &mut Service, census: &Census) {
    let shortfall = census.shortfall(service.settings.desired);
    let launches = shortfall.min(census.room(service.settings.ceiling()));
    if shortfall <= 0 {
        service.primary.next_complaint = None;
        return;
    }
    if launches <= 0 {
        if census.starting.is_empty() && !service.has_just_said(DEADLOCK) {
            service.announce(cx.env.now, &mut cx.ids, DEADLOCK);
        }
        return;
    }
    launch_tasks(cx, service, &vec![None; launches.unsigned_abs() as usize]);
}

/// Launches a task for each item: a daemon's on that host, and any other wherever it fits.
pub fn launch_tasks(cx: &mut Cx, service: &mut Service, hosts: &[Option<&str>]) {
    if cx.env.now < service.primary.next_launch {
        return wake(cx.agenda, service.primary.next_launch, &service.arn);
    }
    let earlier = service.tasks.len();
    let complaint = service.primary.next_complaint.take();
    for &host in hosts {
        let order = Order::of_service(cx, service, host);
        match launch::launch(cx, &order) {
            Ok(id) => service.tasks.push(id),
            Err(Setback::NoHost(miss)) => {
                service.primary.next_complaint = service.primary.next_complaint.or(complaint);
                rollout::note_no_host(cx, service, &miss);
                if host.is_none() {
                    break;
                }
            }
            Err(Setback::Refused(error)) => {
                service.announce(
                    cx.env.now,
                    &mut cx.ids,
                    format_args!("failed to launch a task with (error {error})."),
                );
                // Unverified: a refused launch counts against the circuit breaker, once for each attempt.
                rollout::note_failure(cx, service, true);
                wake(cx.agenda, cx.env.now, &service.arn);
                break;
            }
        }
    }
    if let started @ [_, ..] = &service.tasks[earlier..] {
        let event = format!("has started {} tasks: {}.", started.len(), listed(started));
        service.announce(cx.env.now, &mut cx.ids, event);
    }
}

/// Model, DeleteService: a service is INACTIVE once its tasks are STOPPING or STOPPED, so they may outlast
/// it.
fn drain(cx: &mut Cx, service: &mut Service, since: Time) {
    let tasks = |cx: &Cx, wanted: fn(&tasks::Task) -> bool| -> Vec<String> {
        service.tasks.iter().filter(|id| cx.ecs.tasks.get(*id).is_some_and(wanted)).cloned().collect()
    };
    let staying = tasks(cx, |task| task.stop.is_none());
    let all_stopping = tasks(cx, |task| task.status < tasks::Status::Stopping).is_empty();
    retire(cx, service, &staying);
    if cx.env.now < since + delays::SERVICE_DRAINING {
        wake(cx.agenda, since + delays::SERVICE_DRAINING, &service.arn);
    } else if all_stopping {
        service.status = Status::Inactive { since: cx.env.now };
        service.tags.clear();
        cx.agenda.ecs(cx.env.now + delays::INACTIVE_VISIBLE, Event::ServiceForgotten(service.arn.clone()));
    }
}

//! Waits for one particular deployment.
//!
//! A service that has rolled back looks as stable as one that has succeeded, and a stale read shows
//! the state from before the write. So only the deployment's id says how a release went.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::ecs::DeploymentRolloutState::{Completed, Failed, InProgress};
use ecsmith_aws::elbv2::TargetHealthStateEnum;
use ecsmith_aws::{Error, ErrorKind, ecs, elbv2};
use ecsmith_engine::{Context, Failure, Ids, Link, Next, PendingWrite, Procedure, Write};
use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::diagnosis::{self, has_failed, tasks};
use super::hosts::{PoolId, Watch};
use super::poll::{ServiceId, Snapshot, target_health};
use super::service_deployment as record;
use crate::resources::ecs::live_service::{primary, shifts_traffic, target_groups};
use crate::resources::ecs::{ACTIVE, PRIMARY};
use crate::{short_name, text};

/// How long reads may lag behind the write that started the deployment.
const STALE_READS: Duration = Duration::from_secs(120);
/// How long the count must hold, since a crashing task is running for a moment too.
const HOLD: Duration = Duration::from_secs(15);
/// What the hold proves of a task that passes its balancer's first check. A new service's tasks may have
/// been running that long already, while the balancer was being made.
const PROVEN_AGE: Duration = Duration::from_secs(25);
const HOLD_AFTER_A_FAILURE: Duration = Duration::from_secs(90);
/// The deadline, before the service's own health, drain and traffic times are added.
pub(super) const BASE_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// A [`Rollout`] whose deployment may not have begun yet.
pub(crate) type RolloutPlan = Rollout<Link>;

#[derive(Clone, Debug)]
pub(crate) struct Rollout<Deployment = String> {
    pub service: ServiceId,
    pub deployment: Deployment,
    /// Whether this run started the deployment. If not, earlier failures may have been put right.
    pub is_new: bool,
    /// Whether the service was made with it.
    pub is_first: bool,
    /// `None` where ECS, a scaler or another tool sets it.
    pub count: Option<i32>,
    pub pools: Vec<PoolId>,
    /// How long one task may take to become healthy and its predecessor to stop.
    pub handover: Duration,
    /// How long traffic takes to shift and to bake.
    pub shifting: Duration,
    /// Whether it gives any approval that the release waits for.
    pub approves: bool,
    /// The task definition that last worked.
    pub fallback: Option<String>,
    /// Since when every read has found all the tasks running. Without it, a later run only waits longer.
    pub running_since: Cell<Option<Timestamp>>,
}

impl RolloutPlan {
    pub fn start(&self, ids: &Ids) -> Rollout {
        Rollout {
            service: self.service.clone(),
            deployment: ids.of(&self.deployment),
            is_new: self.is_new,
            is_first: self.is_first,
            count: self.count,
            pools: self.pools.clone(),
            handover: self.handover,
            shifting: self.shifting,
            approves: self.approves,
            fallback: self.fallback.clone(),
            running_since: Cell::default(),
        }
    }
}

pub(crate) struct Progress {
    snapshot: Snapshot,
    /// Read only where the service itself does not say enough.
    record: Option<ecs::ServiceDeployment>,
    /// Read only once all the new tasks are running.
    targets: Vec<elbv2::TargetHealth>,
    /// Read only while tasks are missing.
    pools: Vec<Rc<Watch>>,
    /// For how long all the tasks have been seen running.
    running_for: Duration,
    now: Timestamp,
}

impl Procedure for Rollout {
    type Live = Progress;

    fn deadline(&self) -> Duration {
        BASE_DEADLINE + self.handover * 2 + self.shifting
    }

    async fn read(&self, context: &Context) -> Result<Progress, Error> {
        let (aws, snapshot) = (context.aws(), self.service.snapshot(context).await?);
        let service = snapshot.service.as_deref();
        let ours = service.and_then(|service| self.find(service));
        let is_short = ours.is_some_and(|ours| ours.running_count < Some(self.count(ours)));
        let running_for = self.note_running(ours.is_some() && !is_short, aws.clock().now());
        let is_worth_checking = ours.is_some_and(|ours| {
            !is_short && (self.is_complete(ours) || service.is_some_and(|it| it.deployments.len() > 1))
        });
        let groups = service.filter(|_| is_worth_checking).into_iter().flat_map(target_groups);
        let targets = target_health(aws, groups).await?;
        let pools =
            try_join_all(self.pools.iter().filter(|_| is_short).map(|pool| Watch::read(context, pool)))
                .await?;

        let is_in_trouble = ours.is_none_or(|ours| {
            ours.rollout_state == Some(Failed)
                || text(&ours.status) != PRIMARY
                || self.failures(&snapshot).next().is_some()
        });
        let is_gated = service.is_some_and(|it| shifts_traffic(it) || has_alarms(it));
        let is_stuck = service.is_some_and(|service| diagnosis::latest_complaint(service).is_some());
        let record = match service.filter(|_| is_in_trouble || is_gated || is_stuck) {
            None => None,
            Some(_) => match record::read(aws, &self.service, Some(&self.deployment)).await {
                Err(error) if error.kind == ErrorKind::Denied && !is_gated => None,
                read => read?,
            },
        };
        Ok(Progress {
            pools: pools.into_iter().flatten().collect(),
            snapshot,
            record,
            targets,
            running_for,
            now: aws.clock().now(),
        })
    }

    fn next(&self, live: &Progress, elapsed: Duration) -> Next {
        let service = live.snapshot.service.as_deref().filter(|service| text(&service.status) == ACTIVE);
        let ours = service.and_then(|service| self.find(service));
        let revision = ours.map_or("the new revision", |ours| short_name(text(&ours.task_definition)));
        if let Some(failure) = live.record.as_ref().and_then(|record| record::rollback(record, revision)) {
            return Next::Fail(failure);
        }
        let Some((service, ours)) = service.zip(ours) else { return unseen(service, elapsed) };
        let began = live.now.checked_sub(elapsed).unwrap_or(live.now);
        let failures = self
            .failures(&live.snapshot)
            .filter(|task| self.is_new || task.created_at >= Some(began))
            .count();

        if ours.rollout_state == Some(Failed) {
            let mut failure = Failure::new(format!("the deployment of {revision} failed"));
            failure.details.extend(ours.rollout_state_reason.clone());
            return Next::Fail(failure);
        }
        if text(&ours.status) != PRIMARY {
            return Next::Fail(superseded(service));
        }
        if let Some(failure) = self.trouble(live, service, ours, failures, elapsed) {
            return match self.undo(live, service, ours) {
                Some(write) => Next::Abort(vec![write], failure.detail("it is being rolled back")),
                None => Next::Fail(failure),
            };
        }
        if self.count.is_some_and(|count| service.desired_count != Some(count)) && elapsed >= STALE_READS {
            let count = service.desired_count.unwrap_or_default();
            let failure = Failure::new(format!("something else changed the service's count to {count}"));
            return Next::Fail(failure.fix("stop it from doing that, or set `count` to match"));
        }
        let advancing = live.record.as_ref().filter(|record| record::is_advancing(record));
        if let Some(next) = advancing.and_then(|record| self.approval(record, revision)) {
            return next;
        }
        if let Some(stage) = advancing.and_then(record::progress) {
            return Next::Wait(stage);
        }
        if !self.is_complete(ours) || advancing.is_some_and(|_| has_alarms(service)) {
            let suspicions: String = live.pools.iter().map(|pool| pool.suspicion()).collect();
            return Next::Wait(self.progress(service, ours, &live.targets, failures, began) + &suspicions);
        }
        let is_proven = self.is_first && !live.targets.is_empty() && live.running_for >= PROVEN_AGE;
        match confirm(revision, self.count(ours), service, &live.targets, failures) {
            Next::Hold { remark, .. } if is_proven && failures == 0 => Next::Done(remark),
            next => next,
        }
    }

    async fn explain(&self, context: &Context, live: &Progress, failure: Failure) -> Failure {
        let Some(service) = &live.snapshot.service else { return failure };
        let failed: Vec<_> = self.failures(&live.snapshot).map(Rc::as_ref).collect();
        diagnosis::explain(context.aws(), service, &self.deployment, &failed, failure).await
    }
}

impl Rollout {
    fn count(&self, ours: &ecs::Deployment) -> i32 {
        self.count.or(ours.desired_count).unwrap_or_default()
    }

    fn note_running(&self, are_all_running: bool, now: Timestamp) -> Duration {
        let since = are_all_running.then(|| self.running_since.get().unwrap_or(now));
        self.running_since.set(since);
        since.and_then(|since| now.duration_since(since).try_into().ok()).unwrap_or_default()
    }

    fn find<'a>(&self, service: &'a ecs::Service) -> Option<&'a ecs::Deployment> {
        service.deployments.iter().find(|deployment| text(&deployment.id) == self.deployment)
    }

    fn is_complete(&self, ours: &ecs::Deployment) -> bool {
        ours.rollout_state == Some(Completed)
            && [ours.desired_count, ours.running_count] == [Some(self.count(ours)); 2]
    }

    fn failures<'a>(&self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Rc<ecs::Task>> {
        snapshot.stopped.iter().filter(|task| text(&task.started_by) == self.deployment && has_failed(task))
    }

    /// Why the deployment cannot succeed, where ECS itself would go on trying.
    fn trouble(
        &self,
        live: &Progress,
        service: &ecs::Service,
        ours: &ecs::Deployment,
        failures: usize,
        elapsed: Duration,
    ) -> Option<Failure> {
        let revision = short_name(text(&ours.task_definition));
        // With nothing to go back to, a breaker that is counting gets to stop the deployment first.
        let is_counting = ours.rollout_state == Some(InProgress) && ours.failed_tasks > Some(0);
        let patience = if is_counting && self.undo(live, service, ours).is_none() { 2 } else { 1 };
        if failures >= most_failures(self.count(ours)) * patience {
            return Some(Failure::new(format!("{revision} does not stay up: {} failed", tasks(failures))));
        }
        if let Some(failure) = live.pools.iter().find_map(|pool| pool.trouble(elapsed)) {
            return Some(Failure {
                summary: format!("its tasks have nowhere to run, because {}", failure.summary),
                ..failure
            });
        }
        let is_waiting = !self.is_complete(ours)
            && ours.pending_count == Some(0)
            && ours.running_count < Some(self.count(ours));
        let since = live.now.checked_sub(elapsed).ok();
        (is_waiting && diagnosis::is_stuck(service, since, live.now))
            .then(|| Failure::new(format!("ECS cannot start the tasks of {revision}")))
    }

    /// The write that brings the last good revision back, if there is one and the service wants that.
    fn undo(&self, live: &Progress, service: &ecs::Service, ours: &ecs::Deployment) -> Option<PendingWrite> {
        service
            .deployment_configuration
            .as_ref()?
            .deployment_circuit_breaker
            .as_ref()
            .filter(|it| it.rollback == Some(true))?;
        match live.record.as_ref().filter(|record| record::is_advancing(record)) {
            Some(record) => self.fallback.as_ref().map(|_| record::stop(record).into()),
            // ECS took tasks that ran for a moment for a success, so it has nothing left to stop.
            None => {
                let fallback = self
                    .fallback
                    .as_ref()
                    .filter(|arn| self.is_new && Some(*arn) != ours.task_definition.as_ref())?;
                let request = ecs::UpdateService {
                    cluster: Some(self.service.cluster.clone()),
                    service: Some(self.service.name.clone()),
                    task_definition: Some(fallback.clone()),
                    ..Default::default()
                };
                Some(Write::fixed(request).into())
            }
        }
    }

    /// A first release has no traffic to protect.
    fn approval(&self, record: &ecs::ServiceDeployment, revision: &str) -> Option<Next> {
        let hook = record::awaited_hook(record)?;
        if !self.approves && !record.source_service_revisions.is_empty() {
            return Some(Next::Fail(awaiting_approval(revision)));
        }
        Some(Next::write(Write::steer(ecs::ContinueServiceDeployment {
            service_deployment_arn: record.service_deployment_arn.clone(),
            hook_id: hook.hook_id.clone(),
            action: Some(ecs::DeploymentLifecycleHookAction::Continue),
            ..Default::default()
        })))
    }

    fn progress(
        &self,
        service: &ecs::Service,
        ours: &ecs::Deployment,
        targets: &[elbv2::TargetHealth],
        failures: usize,
        began: Timestamp,
    ) -> String {
        let (running, count) = (ours.running_count.unwrap_or_default(), self.count(ours));
        let old = service
            .deployments
            .iter()
            .filter(|other| other.id != ours.id)
            .filter_map(|other| other.running_count);
        let mut reason = match old.sum::<i32>() {
            0 if running < count => format!("tasks to start ({running} of {count} running)"),
            old if running < count => format!("tasks to start ({running} of {count} new running, {old} old)"),
            _ if running > count => format!("tasks to stop ({running} running, {count} wanted)"),
            0 if has_alarms(service) => "the bake time to pass".to_owned(),
            0 => "ECS to find the tasks healthy".to_owned(),
            old => format!("the new tasks to be healthy and {old} old to stop"),
        };
        if !targets.is_empty() {
            reason += &format!(
                "; {} of {} targets healthy",
                targets.iter().filter(|it| is_healthy(it)).count(),
                targets.len()
            );
        }
        if failures > 0 {
            reason += &format!("; {failures} failed");
        }
        if let Some(event) =
            diagnosis::latest_complaint(service).filter(|event| event.created_at >= Some(began))
        {
            reason += &format!("; ECS says: {}", text(&event.message));
        }
        reason
    }
}

/// The circuit breaker's own threshold, kept here for the failures that it does not count.
pub(super) fn most_failures(count: i32) -> usize {
    usize::try_from(count).unwrap_or_default().div_ceil(2).clamp(3, 200)
}

pub(super) fn is_healthy(target: &elbv2::TargetHealth) -> bool {
    target.state == Some(TargetHealthStateEnum::Healthy)
}

pub(super) fn awaiting_approval(revision: &str) -> Failure {
    Failure::in_progress(format!("{revision} is ready, and waits for approval before it gets traffic"))
        .fix("run `ecsmith promote` to go on, or `ecsmith abort` to go back")
}

fn has_alarms(service: &ecs::Service) -> bool {
    service
        .deployment_configuration
        .iter()
        .flat_map(|it| &it.alarms)
        .any(|alarms| alarms.enable == Some(true))
}

fn unseen(service: Option<&ecs::Service>, elapsed: Duration) -> Next {
    match service {
        _ if elapsed < STALE_READS => Next::Wait("ECS to show the deployment".to_owned()),
        Some(service) => Next::Fail(superseded(service)),
        None => {
            let failure = Failure::new("the service was deleted during its deployment");
            Next::Fail(failure.fix("find out what deleted it, then run the command again"))
        }
    }
}

/// ECS calls it complete. The balancer must agree, and it must last.
fn confirm(
    revision: &str,
    count: i32,
    service: &ecs::Service,
    targets: &[elbv2::TargetHealth],
    failures: usize,
) -> Next {
    if count == 0 {
        let is_daemon = service.scheduling_strategy == Some(ecs::SchedulingStrategy::Daemon);
        let why =
            if is_daemon { "its pool has no hosts, and a daemon does not wake it" } else { "the count is 0" };
        return Next::Done(Some(format!("{why}, so {revision} was not verified")));
    }
    if let Some(target) = targets.iter().find(|target| !is_healthy(target)) {
        return Next::Wait(format!(
            "the load balancer to find every task healthy ({})",
            text(&target.description)
        ));
    }
    let running = tasks(usize::try_from(count).unwrap_or_default());
    let remark = match (target_groups(service).next().is_none(), targets.is_empty()) {
        (true, _) => format!("{revision} is running on {running}"),
        (false, false) => format!("{revision} is serving on {running}"),
        (false, true) => format!(
            "{revision} is running on {running}, but its target group lists none, so traffic was not verified"
        ),
    };
    // The count of failures is part of the text, so another one starts the period again.
    let (period, waiting_for) = match failures {
        0 => (HOLD, "the tasks to stay up".to_owned()),
        _ => (HOLD_AFTER_A_FAILURE, format!("the tasks to stay up; {failures} failed")),
    };
    Next::Hold { period, waiting_for, remark: Some(remark) }
}

fn superseded(service: &ecs::Service) -> Failure {
    let successor =
        primary(service).map_or("another revision", |primary| short_name(text(&primary.task_definition)));
    Failure::new(format!("the deployment was rolled back or replaced by one of {successor}"))
        .fix("if someone else is releasing this service, let them finish; then run `ecsmith plan`")
}

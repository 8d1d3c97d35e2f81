//! Waits for one particular deployment.
//!
//! A service that has rolled back looks as stable as one that has succeeded, and a stale read shows
//! the state from before the write. So only the deployment's id says how a release went.

use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::ecs::DeploymentRolloutState::{Completed, Failed, InProgress};
use ecsmith_aws::elbv2::TargetHealthStateEnum;
use ecsmith_aws::{Error, ecs, elbv2};
use ecsmith_engine::{Context, Failure, Ids, Link, Next, Procedure};
use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::diagnosis::{self, has_failed, tasks};
use super::hosts::{PoolId, Watch};
use super::poll::{ServiceId, Snapshot, target_health};
use crate::resources::ecs::live_service::primary;
use crate::resources::ecs::{ACTIVE, PRIMARY};
use crate::{short_name, text};

/// How long reads may lag behind the write that started the deployment.
const STALE_READS: Duration = Duration::from_secs(120);
/// How long the count must hold, since a crashing task is running for a moment too.
const HOLD: Duration = Duration::from_secs(15);
const HOLD_AFTER_A_FAILURE: Duration = Duration::from_secs(90);
/// The deadline, before the service's own health and drain times are added.
const BASE_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// A [`Rollout`] whose deployment may not have begun yet.
pub(crate) type RolloutPlan = Rollout<Link>;

#[derive(Clone, Debug)]
pub(crate) struct Rollout<Deployment = String> {
    pub service: ServiceId,
    pub deployment: Deployment,
    /// Whether this run started the deployment. If not, earlier failures may have been put right.
    pub is_new: bool,
    /// `None` where ECS, a scaler or another tool sets it.
    pub count: Option<i32>,
    pub pools: Vec<PoolId>,
    pub handover: Duration,
}

impl RolloutPlan {
    pub fn start(&self, ids: &Ids) -> Rollout {
        let Self { service, deployment, is_new, count, pools, handover } = self.clone();
        Rollout { service, deployment: ids.of(&deployment), is_new, count, pools, handover }
    }
}

pub(crate) struct Progress {
    snapshot: Snapshot,
    /// Read only once ECS calls the deployment complete.
    targets: Vec<elbv2::TargetHealth>,
    /// Read only while tasks are missing.
    pools: Vec<Rc<Watch>>,
    now: Timestamp,
}

impl Procedure for Rollout {
    type Live = Progress;

    fn deadline(&self) -> Duration {
        BASE_DEADLINE + self.handover * 2
    }

    async fn read(&self, context: &Context) -> Result<Progress, Error> {
        let snapshot = self.service.snapshot(context).await?;
        let complete = snapshot
            .service
            .iter()
            .filter(|service| self.find(service).is_some_and(|ours| self.is_complete(ours)));
        let groups = complete
            .flat_map(|service| &service.load_balancers)
            .filter_map(|target| target.target_group_arn.as_ref());
        let targets = target_health(context.aws(), groups).await?;
        let ours = snapshot.service.as_ref().and_then(|service| self.find(service));
        let is_short = ours.is_some_and(|ours| ours.running_count < Some(self.count(ours)));
        let pools =
            try_join_all(self.pools.iter().filter(|_| is_short).map(|pool| Watch::read(context, pool)))
                .await?;
        Ok(Progress {
            pools: pools.into_iter().flatten().collect(),
            snapshot,
            targets,
            now: context.aws().clock().now(),
        })
    }

    fn next(&self, live: &Progress, elapsed: Duration) -> Next {
        let service = live.snapshot.service.as_deref().filter(|service| text(&service.status) == ACTIVE);
        let Some((service, ours)) = service.and_then(|service| Some((service, self.find(service)?))) else {
            return self.unseen(service, elapsed);
        };
        let began = live.now.checked_sub(elapsed).unwrap_or(live.now);
        let failures = self
            .failures(&live.snapshot)
            .filter(|task| self.is_new || task.created_at >= Some(began))
            .count();
        let revision = short_name(text(&ours.task_definition));

        if ours.rollout_state == Some(Failed) {
            let mut failure = Failure::new(format!("the deployment of {revision} failed"));
            failure.details.extend(ours.rollout_state_reason.clone());
            return Next::Fail(failure);
        }
        if text(&ours.status) != PRIMARY {
            return Next::Fail(superseded(service));
        }
        if failures >= self.most_failures(ours) {
            return Next::Fail(Failure::new(format!(
                "{revision} does not stay up: {} failed",
                tasks(failures)
            )));
        }
        if let Some(failure) = live.pools.iter().find_map(|pool| pool.trouble(elapsed)) {
            return Next::Fail(Failure {
                summary: format!("its tasks have nowhere to run, because {}", failure.summary),
                ..failure
            });
        }
        if self.count.is_some_and(|count| service.desired_count != Some(count)) && elapsed >= STALE_READS {
            let count = service.desired_count.unwrap_or_default();
            let failure = Failure::new(format!("something else changed the service's count to {count}"));
            return Next::Fail(failure.fix("stop it from doing that, or set `count` to match"));
        }
        if !self.is_complete(ours) {
            let suspicions: String = live.pools.iter().map(|pool| pool.suspicion()).collect();
            return Next::Wait(self.progress(service, ours, failures, began) + &suspicions);
        }
        confirm(revision, self.count(ours), service, &live.targets, failures)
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

    /// The circuit breaker's own threshold, for the failures that it does not count. While it is
    /// counting, it gets to decide first, so that its rollback has begun when the run ends.
    fn most_failures(&self, ours: &ecs::Deployment) -> usize {
        let threshold = usize::try_from(self.count(ours)).unwrap_or_default().div_ceil(2).clamp(3, 200);
        let is_counting = ours.rollout_state == Some(InProgress) && ours.failed_tasks > Some(0);
        if is_counting { threshold * 2 } else { threshold }
    }

    fn unseen(&self, service: Option<&ecs::Service>, elapsed: Duration) -> Next {
        match service {
            _ if elapsed < STALE_READS => Next::Wait("ECS to show the deployment".to_owned()),
            Some(service) => Next::Fail(superseded(service)),
            None => {
                let failure = Failure::new("the service was deleted during its deployment");
                Next::Fail(failure.fix("find out what deleted it, then run the command again"))
            }
        }
    }

    fn progress(
        &self,
        service: &ecs::Service,
        ours: &ecs::Deployment,
        failures: usize,
        began: Timestamp,
    ) -> String {
        let running = ours.running_count.unwrap_or_default();
        let old = service
            .deployments
            .iter()
            .filter(|other| other.id != ours.id)
            .filter_map(|other| other.running_count);
        let mut reason = match old.sum::<i32>() {
            _ if running < self.count(ours) => {
                format!("tasks to start ({running} of {} running)", self.count(ours))
            }
            _ if running > self.count(ours) => {
                format!("tasks to stop ({running} running, {} wanted)", self.count(ours))
            }
            0 => "ECS to find the tasks healthy".to_owned(),
            old => format!("the new tasks to be healthy and {old} old to stop"),
        };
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
    if let Some(target) = targets.iter().find(|target| target.state != Some(TargetHealthStateEnum::Healthy)) {
        return Next::Wait(format!(
            "the load balancer to find every task healthy ({})",
            text(&target.description)
        ));
    }
    let running = tasks(usize::try_from(count).unwrap_or_default());
    let remark = match (service.load_balancers.is_empty(), targets.is_empty()) {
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

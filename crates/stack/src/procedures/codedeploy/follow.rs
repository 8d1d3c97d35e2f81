//! Follows one CodeDeploy deployment to its end.
//!
//! CodeDeploy would send traffic to tasks that have passed no health check, and wait an hour for
//! ones that crash. So it is held at Ready until the new targets are healthy, and dead tasks are counted.

use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::codedeploy::{
    self, DeploymentInfo, DeploymentStatus, DeploymentWaitType, ECSTarget, ECSTaskSet, TargetLabel,
};
use ecsmith_aws::{Aws, Error, ErrorKind, ecs, elbv2};
use ecsmith_engine::{Context, Failure, Next, Procedure};

use super::{Desk, Route, get, go_on, stop};
use crate::procedures::diagnosis::{self, has_failed, tasks};
use crate::procedures::poll::{ServiceId, Snapshot, target_health};
use crate::procedures::rollout::{BASE_DEADLINE, awaiting_approval, is_healthy, most_failures};
use crate::{short_name, text};

pub(crate) struct Follow {
    pub desk: Desk,
    pub service: ServiceId,
    pub deployment: String,
    pub handover: Duration,
    pub approves: bool,
    pub skips_bake: bool,
}

pub(crate) struct Progress {
    info: DeploymentInfo,
    target: ECSTarget,
    snapshot: Snapshot,
    /// Those of the new task set's group.
    health: Vec<elbv2::TargetHealth>,
    /// Read only once all the traffic should have moved.
    routes: Vec<Route>,
    now: jiff::Timestamp,
}

impl Procedure for Follow {
    type Live = Progress;

    fn deadline(&self) -> Duration {
        BASE_DEADLINE + self.handover * 2 + Duration::from_secs(u64::from(self.desk.shift_minutes) * 60)
    }

    async fn read(&self, context: &Context) -> Result<Progress, Error> {
        let aws = context.aws();
        let info = get(aws, &self.deployment).await?.unwrap_or_default();
        let (target, snapshot) = (self.target(aws).await?, self.service.snapshot(context).await?);
        let health =
            target_health(aws, green(&target).and_then(|set| self.group_of(set)).into_iter()).await?;
        let has_shifted = info.instance_termination_wait_time_started == Some(true)
            || info.status == Some(DeploymentStatus::Succeeded);
        let routes = if has_shifted { self.desk.routes(aws).await? } else { Vec::new() };
        Ok(Progress { info, target, snapshot, health, routes, now: aws.clock().now() })
    }

    fn next(&self, live: &Progress, elapsed: Duration) -> Next {
        let Progress { info, target, health, .. } = live;
        let (set, revision) = (green(target).cloned().unwrap_or_default(), live.revision());
        if matches!(info.status, Some(DeploymentStatus::Failed | DeploymentStatus::Stopped)) {
            return Next::Fail(ended(live, revision));
        }
        // A new task set has a count of 0 at first.
        let count = set.desired_count.and_then(|count| i32::try_from(count).ok()).filter(|count| *count > 0);
        let count = count.or(live.snapshot.service.as_ref().and_then(|service| service.desired_count));
        let wanted = usize::try_from(count.unwrap_or(1)).unwrap_or_default();
        let (failures, healthy) =
            (live.failures().count(), health.iter().filter(|it| is_healthy(it)).count());
        let is_sound = green(target).is_some() && healthy >= wanted && healthy == health.len();
        let is_over = info.status == Some(DeploymentStatus::Succeeded);
        let is_stuck = |service: &Rc<ecs::Service>| {
            diagnosis::is_stuck(service, live.now.checked_sub(elapsed).ok(), live.now)
        };
        let trouble = if failures >= most_failures(count.unwrap_or_default()) && !(is_over && is_sound) {
            Some(Failure::new(format!("{revision} does not stay up: {} failed", tasks(failures))))
        } else {
            let is_stuck = !is_sound && live.snapshot.service.as_ref().is_some_and(is_stuck);
            is_stuck.then(|| Failure::new(format!("ECS cannot start the tasks of {revision}")))
        };
        if let Some(failure) = trouble {
            let failure = if self.desk.rolls_back && !is_over {
                failure.detail("it is being rolled back")
            } else {
                failure
            };
            return Next::Abort(
                Vec::from_iter((!is_over).then(|| stop(&info.deployment_id, self.desk.rolls_back))),
                failure,
            );
        }
        // Whether CodeDeploy moves a listener's rules as well as its default action is disputed.
        if let Some(group) = self.group_of(&set).filter(|_| healthy > 0) {
            let behind = live.routes.iter().filter(|route| route.serving() != group);
            let writes: Vec<_> = behind.map(|route| route.point_at(group, self.desk.other(group))).collect();
            if !writes.is_empty() {
                return Next::Write(writes);
            }
        }
        let share = set.traffic_weight.unwrap_or_default();
        let trouble = if failures > 0 { format!("; {failures} failed") } else { String::new() };
        let checks = format!(
            "({} of {wanted} new running, {healthy} healthy){trouble}",
            set.running_count.unwrap_or_default()
        );
        match info.status {
            Some(DeploymentStatus::Succeeded) if wanted == 0 => {
                Next::Done(Some(format!("the count is 0, so {revision} was not verified")))
            }
            Some(DeploymentStatus::Succeeded) if healthy > 0 && healthy == health.len() => {
                Next::Done(Some(format!("{revision} is serving on {}", tasks(healthy))))
            }
            Some(DeploymentStatus::Ready) if is_sound && self.desk.needs_approval && !self.approves => {
                Next::Fail(awaiting_approval(revision))
            }
            Some(DeploymentStatus::Ready) if is_sound => {
                Next::write(go_on(&info.deployment_id, DeploymentWaitType::ReadyWait))
            }
            Some(DeploymentStatus::Ready | DeploymentStatus::Succeeded) => {
                Next::Wait(format!("the load balancer to find every new task healthy {checks}"))
            }
            _ if info.instance_termination_wait_time_started == Some(true) && self.skips_bake => {
                Next::write(go_on(&info.deployment_id, DeploymentWaitType::TerminationWait))
            }
            _ if info.instance_termination_wait_time_started == Some(true) => {
                Next::Wait("the bake time to pass, with all traffic on the new tasks".to_owned())
            }
            _ if share > 0.0 => Next::Wait(format!(
                "traffic to shift ({share}% on the new tasks, {}% on the old){trouble}",
                100.0 - share
            )),
            _ => Next::Wait(format!("CodeDeploy to start the new tasks {checks}")),
        }
    }

    async fn explain(&self, context: &Context, live: &Progress, failure: Failure) -> Failure {
        let Some(service) = &live.snapshot.service else { return failure };
        let failed: Vec<_> = live.failures().map(Rc::as_ref).collect();
        diagnosis::explain(context.aws(), service, live.set_id(), &failed, failure).await
    }
}

impl Follow {
    /// CodeDeploy refuses to say until the deployment has started.
    async fn target(&self, aws: &Aws) -> Result<ECSTarget, Error> {
        let request = codedeploy::GetDeploymentTarget {
            deployment_id: Some(self.deployment.clone()),
            target_id: Some(format!("{}:{}", self.service.cluster, self.service.name)),
        };
        match aws.call(request).await {
            Err(error)
                if matches!(
                    error.kind,
                    ErrorKind::NotFound | ErrorKind::NotYetVisible | ErrorKind::Invalid
                ) =>
            {
                Ok(ECSTarget::default())
            }
            reply => Ok(reply?.deployment_target.and_then(|target| target.ecs_target).unwrap_or_default()),
        }
    }

    fn group_of(&self, set: &ECSTaskSet) -> Option<&String> {
        let name = set.target_group.as_ref()?.name.as_deref();
        self.desk.target_groups.iter().find(|arn| arn.split('/').nth(1) == name)
    }
}

impl Progress {
    fn set_id(&self) -> &str {
        green(&self.target).map_or("", |set| text(&set.identifer))
    }

    fn revision(&self) -> &str {
        let mut sets = self.snapshot.service.iter().flat_map(|service| &service.deployments);
        let of_set = sets.find(|set| text(&set.id) == self.set_id()).map(|set| &set.task_definition);
        of_set
            .or(self.failures().next().map(|task| &task.task_definition_arn))
            .map_or("the new revision", |arn| short_name(text(arn)))
    }

    fn failures(&self) -> impl Iterator<Item = &Rc<ecs::Task>> {
        let is_ours = |task: &ecs::Task| !self.set_id().is_empty() && text(&task.started_by) == self.set_id();
        self.snapshot.stopped.iter().filter(move |task| is_ours(task) && has_failed(task))
    }
}

fn green(target: &ECSTarget) -> Option<&ECSTaskSet> {
    target.task_sets_info.iter().find(|set| set.task_set_label == Some(TargetLabel::Green))
}

fn ended(Progress { info, target, .. }: &Progress, revision: &str) -> Failure {
    let how = if info.status == Some(DeploymentStatus::Failed) { "failed" } else { "was stopped" };
    let mut failure =
        Failure::new(format!("CodeDeploy's deployment {} of {revision} {how}", text(&info.deployment_id)));
    failure.details.extend(info.error_information.iter().filter_map(|error| error.message.clone()));
    let failed = target
        .lifecycle_events
        .iter()
        .filter(|event| event.status == Some(codedeploy::LifecycleEventStatus::Failed));
    failure
        .details
        .extend(failed.map(|event| format!("it got as far as {}", text(&event.lifecycle_event_name))));
    failure
        .details
        .extend(info.rollback_info.iter().filter_map(|rollback| rollback.rollback_message.clone()));
    failure
}

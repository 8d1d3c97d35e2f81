//! Follows one CodeDeploy deployment to its end.
//!
//! CodeDeploy would send traffic to tasks that have passed no health check, and wait an hour for
//! ones that crash. So it is held at Ready until the new tasks are proven, and dead tasks are counted.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::codedeploy::{
    self, DeploymentInfo, DeploymentReadyAction, DeploymentStatus, DeploymentWaitType, ECSTarget, ECSTaskSet,
    TargetLabel,
};
use ecsmith_aws::{Aws, Error, ErrorKind, ecs, elbv2, only};
use ecsmith_ecs::arn::group_name;
use ecsmith_ecs::revision::State;
use ecsmith_ecs::service::codedeploy::{get, go_on, reasons, stop};
use ecsmith_ecs::service::diagnosis::{self, has_failed};
use ecsmith_ecs::service::poll::target_health;
use ecsmith_ecs::service::{CodeDeployGroup, Route, ServiceId, Snapshot};
use ecsmith_ecs::{short_name, text};
use ecsmith_engine::{Context, Failure, Ids, Next, Procedure};
use jiff::Timestamp;

use crate::procedures::approval::{awaiting_approval, never_paused};
use crate::procedures::judge::{Countdown, Evidence, Judge, with_evidence};
use crate::procedures::patience::patience;
use crate::procedures::proof::{AGE, Ages, most_failures};
use crate::procedures::rollout::{self, Rollout, does_not_stay_up};
use crate::procedures::rollout_plan::{RolloutPlan, Watcher};
use crate::procedures::waiting::{and_failed, is_healthy};

pub struct Follow {
    code_deploy: CodeDeployGroup,
    plan: RolloutPlan,
    deployment: String,
    until: Until,
    ages: Ages,
    patience: Cell<Duration>,
    /// Once CodeDeploy has finished, its task set is held to the proof like any deployment.
    proof: OnceCell<Rollout>,
    judge: Option<Rc<Judge>>,
    countdown: Countdown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// It needs nothing more of ecsmith, but for any approval.
    Unattended,
    Proven,
}

pub struct Progress {
    info: DeploymentInfo,
    target: ECSTarget,
    snapshot: Snapshot,
    /// Those of the new task set's group.
    health: Vec<elbv2::TargetHealth>,
    /// Read only at Ready.
    are_tasks_proven: bool,
    /// Read only once traffic should have moved.
    routes: Vec<Route>,
    proof: Option<rollout::Progress>,
    /// Read only for `rollback_on`.
    evidence: Option<Rc<Evidence>>,
    now: Timestamp,
}

impl Procedure for Follow {
    type Live = Progress;

    fn deadline(&self) -> Duration {
        self.patience.get() + Duration::from_secs(u64::from(self.code_deploy.shift_minutes) * 60)
    }

    fn progress(&self, Progress { info, target, .. }: &Progress) -> Option<String> {
        let set = green(target)?;
        Some(format!("{:?}", (&info.status, set.running_count, set.traffic_weight, has_shifted(info))))
    }

    async fn read(&self, context: &Context) -> Result<Progress, Error> {
        let aws = context.aws();
        let info = get(aws, &self.deployment).await?.unwrap_or_default();
        let (target, snapshot) = (
            target(aws, &self.deployment, &self.plan.service).await?,
            self.plan.service.snapshot(context).await?,
        );
        self.patience.set(patience(&snapshot));
        let health =
            target_health(aws, green(&target).and_then(|set| self.group_of(set)).into_iter()).await?;
        let has_traffic = green(&target).is_some_and(|set| set.traffic_weight > Some(0.0));
        let are_routes_due = has_shifted(&info) || has_traffic && self.until == Until::Unattended;
        let routes = if are_routes_due { self.code_deploy.routes(aws).await? } else { Vec::new() };
        let (now, own) = (aws.remote_now(), green(&target).and_then(|set| self.group_of(set)));
        let evidence = match &self.judge {
            Some(judge) => {
                judge
                    .side_by_side(aws, info.create_time.map(|it| (it, info.complete_time)), |group, _| {
                        own.is_some_and(|it| it == group)
                    })
                    .await?
            }
            None => None,
        };
        let mut live = Progress {
            info,
            target,
            snapshot,
            health,
            are_tasks_proven: false,
            routes,
            proof: None,
            evidence,
            now,
        };
        match live.info.status {
            // A rollback goes to a revision that is proven already, and is in a hurry.
            Some(DeploymentStatus::Ready) if self.plan.watcher == Watcher::Rollback => {
                live.are_tasks_proven = true
            }
            Some(DeploymentStatus::Ready) => {
                let own = (&self.plan.service, Some(live.set_id()));
                live.are_tasks_proven =
                    self.ages.are_proven(context, own, live.count(), Duration::ZERO).await?;
            }
            Some(DeploymentStatus::Succeeded) if self.until == Until::Proven => {
                let serving =
                    live.snapshot.service.as_deref().and_then(ecsmith_ecs::service::live::primary_id);
                let set = Some(live.set_id().to_owned())
                    .filter(|id| !id.is_empty())
                    .or(serving)
                    .unwrap_or_default();
                let rollout = self
                    .proof
                    .get_or_init(|| Rollout::new(self.plan.clone(), set).judged_by(self.judge.clone()));
                live.proof = Some(rollout.read(context).await?);
            }
            _ => {}
        }
        Ok(live)
    }

    fn next(&self, live: &Progress, elapsed: Duration) -> Next {
        let evidence = live.evidence.as_deref().filter(|_| live.proof.is_none());
        with_evidence(self.decide(live, elapsed), evidence, (&self.plan.service, live.set_id()))
    }

    fn ends_in(&self, live: &Progress) -> Option<Duration> {
        self.ages.left(live.now)
    }

    async fn explain(&self, context: &Context, live: &Progress, failure: Failure) -> Failure {
        if let Some((rollout, progress)) = self.proof.get().zip(live.proof.as_ref()) {
            return rollout.explain(context, progress, failure).await;
        }
        let Some(service) = &live.snapshot.service else { return failure };
        let failed: Vec<_> = live.stopped().map(Rc::as_ref).filter(|task| has_failed(task)).collect();
        if let Some(judge) = self
            .judge
            .as_ref()
            .filter(|_| failed.is_empty() && live.evidence.iter().any(|it| it.has_requests()))
        {
            return judge.explain(context, (&self.plan.service, live.set_id()), failure).await;
        }
        diagnosis::explain(context.aws(), service, live.set_id(), &failed, failure).await
    }
}

impl Follow {
    pub fn new(code_deploy: CodeDeployGroup, plan: &RolloutPlan, until: Until, ids: &Ids) -> Self {
        let (ages, proof, patience) =
            (Ages::default(), OnceCell::new(), Cell::new(patience(&Snapshot::default())));
        Self {
            code_deploy,
            plan: plan.with(ids),
            judge: plan.with(ids).judge().map(Rc::new),
            countdown: Countdown::default(),
            deployment: ids.of(&plan.deployment),
            until,
            ages,
            patience,
            proof,
        }
    }

    fn decide(&self, live: &Progress, elapsed: Duration) -> Next {
        let Progress { info, target, health, .. } = live;
        let (set, revision) = (green(target).cloned().unwrap_or_default(), live.revision());
        if matches!(info.status, Some(DeploymentStatus::Failed | DeploymentStatus::Stopped)) {
            return Next::Abort(self.plan.after_a_rollback(), ended(live, revision));
        }
        let wanted = usize::try_from(live.count()).unwrap_or_default();
        let (failures, healthy) =
            (self.failures(live).count(), health.iter().filter(|it| is_healthy(it)).count());
        let is_sound = green(target).is_some() && healthy >= wanted && healthy == health.len();
        let is_over = info.status == Some(DeploymentStatus::Succeeded);
        if let Some(failure) = self.trouble(live, failures, is_sound, elapsed).filter(|_| !is_over) {
            let failure =
                if self.code_deploy.rolls_back { failure.detail("it is being rolled back") } else { failure };
            let stop = stop(&info.deployment_id, self.code_deploy.rolls_back);
            return Next::Abort([stop].into_iter().chain(self.plan.ending(State::Failed)).collect(), failure);
        }
        // Whether CodeDeploy moves a listener's rules as well as its default action is disputed.
        let group = self.group_of(&set).filter(|_| healthy > 0);
        if let Some(group) = group.filter(|_| has_shifted(info)) {
            let behind = live.routes.iter().filter(|route| route.serving() != group);
            let writes: Vec<_> =
                behind.map(|route| route.point_at(group, self.code_deploy.other(group))).collect();
            if !writes.is_empty() {
                return Next::Write(writes);
            }
        }
        if let Some((rollout, progress)) = self.proof.get().zip(live.proof.as_ref()) {
            return rollout.next(progress, elapsed);
        }
        let (share, trouble) = (set.traffic_weight.unwrap_or_default(), and_failed(failures));
        let needs_approval = self.code_deploy.needs_approval && !self.plan.watcher.approves();
        let moves_every_route =
            group.is_some_and(|group| live.routes.iter().all(|route| route.reaches(group)));
        let is_unattended =
            needs_approval && info.status.is_some() || has_shifted(info) || share > 0.0 && moves_every_route;
        if self.until == Until::Unattended && (is_unattended || goes_on_by_itself(info)) {
            return Next::Done(None);
        }
        let checks = format!(
            "({} of {wanted} new running, {healthy} healthy){trouble}",
            set.running_count.unwrap_or_default()
        );
        match info.status {
            Some(DeploymentStatus::Ready) if !is_sound => {
                Next::Wait(format!("the load balancer to find every new task healthy {checks}"))
            }
            Some(DeploymentStatus::Ready) if !live.are_tasks_proven => {
                Next::Wait(format!("the new tasks to stay up for {} s{trouble}", AGE.as_secs()))
            }
            Some(DeploymentStatus::Ready) if needs_approval => Next::Fail(awaiting_approval(revision)),
            Some(DeploymentStatus::Ready) => {
                Next::write(go_on(&info.deployment_id, DeploymentWaitType::ReadyWait))
            }
            _ if has_shifted(info) && live.evidence.iter().any(|it| it.looks_bad()) => {
                Next::Wait("the rest of its newest minute, which looks bad".to_owned())
            }
            _ if has_shifted(info) && self.plan.watcher.skips_bake() => {
                Next::write(go_on(&info.deployment_id, DeploymentWaitType::TerminationWait))
            }
            _ if has_shifted(info) => {
                let left = self.countdown.left("bake", Self::bake_length(info), live.now);
                Next::Wait(format!("the bake time to pass, with all traffic on the new tasks{left}"))
            }
            _ if share > 0.0 => Next::Wait(format!(
                "traffic to shift ({share}% on the new tasks, {}% on the old){trouble}{}",
                100.0 - share,
                self.countdown.left(&share.to_string(), Self::step_length(info), live.now)
            )),
            _ => Next::Wait(format!("CodeDeploy to start the new tasks {checks}")),
        }
    }

    /// How long each step of a gradual shift lasts, which the name of the stack's own configuration ends with.
    fn step_length(info: &DeploymentInfo) -> Option<Duration> {
        let minutes = text(&info.deployment_config_name).strip_suffix('m')?.rsplit('-').next()?;
        Some(Duration::from_mins(minutes.parse::<u16>().ok()?.into()))
    }

    fn bake_length(info: &DeploymentInfo) -> Option<Duration> {
        let ending = info
            .blue_green_deployment_configuration
            .as_ref()?
            .terminate_blue_instances_on_deployment_success
            .as_ref()?;
        Some(Duration::from_mins(ending.termination_wait_time_in_minutes?.unsigned_abs().into()))
    }

    fn failures<'a>(&self, live: &'a Progress) -> impl Iterator<Item = &'a Rc<ecs::Task>> {
        live.stopped()
            .filter(|task| self.plan.scrutiny.counts(task, Timestamp::MIN, live.now, Duration::ZERO))
    }

    /// Why it cannot succeed, where CodeDeploy itself would go on.
    fn trouble(
        &self,
        live: &Progress,
        failures: usize,
        is_sound: bool,
        elapsed: Duration,
    ) -> Option<Failure> {
        let (revision, since) = (live.revision(), live.now.checked_sub(elapsed).ok());
        if failures >= most_failures(live.count()) {
            return Some(does_not_stay_up(revision, failures));
        }
        if let Some(failure) = live.evidence.as_ref().and_then(|it| it.failure(revision)) {
            return Some(failure);
        }
        if self.code_deploy.needs_approval
            && goes_on_by_itself(&live.info)
            && self.plan.watcher != Watcher::Rollback
        {
            return Some(
                never_paused(revision).fix("run `ecsmith up`, which makes its deployment group wait again"),
            );
        }
        let is_stuck =
            live.snapshot.service.iter().any(|service| diagnosis::is_stuck(service, since, live.now));
        (!is_sound && is_stuck).then(|| Failure::new(format!("ECS cannot start the tasks of {revision}")))
    }

    fn group_of(&self, set: &ECSTaskSet) -> Option<&String> {
        let name = set.target_group.as_ref()?.name.as_deref();
        self.code_deploy.target_groups.iter().find(|arn| Some(group_name(arn)) == name)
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
            .or(self.stopped().next().map(|task| &task.task_definition_arn))
            .map_or("the new revision", |arn| short_name(text(arn)))
    }

    /// A new task set has a count of 0 at first.
    fn count(&self) -> i32 {
        let own =
            green(&self.target).and_then(|set| i32::try_from(set.desired_count?).ok()).filter(|it| *it > 0);
        own.or(self.snapshot.service.as_ref().and_then(|service| service.desired_count)).unwrap_or(1)
    }

    fn stopped(&self) -> impl Iterator<Item = &Rc<ecs::Task>> {
        let stopped = self.snapshot.stopped.iter();
        stopped.filter(|task| !self.set_id().is_empty() && text(&task.started_by) == self.set_id())
    }
}

/// CodeDeploy refuses to say until the deployment has started.
pub(super) async fn target(aws: &Aws, deployment: &str, service: &ServiceId) -> Result<ECSTarget, Error> {
    let request = only!(codedeploy::GetDeploymentTarget {
        deployment_id: deployment,
        target_id: format!("{}:{}", service.cluster, service.name)
    });
    match aws.call(request).await {
        Err(error)
            if matches!(error.kind, ErrorKind::NotFound | ErrorKind::NotYetVisible | ErrorKind::Invalid) =>
        {
            Ok(ECSTarget::default())
        }
        reply => Ok(reply?.deployment_target.and_then(|target| target.ecs_target).unwrap_or_default()),
    }
}

pub(super) fn has_shifted(info: &DeploymentInfo) -> bool {
    info.instance_termination_wait_time_started == Some(true)
        || info.status == Some(DeploymentStatus::Succeeded)
}

/// Whether its group does not stop at Ready.
fn goes_on_by_itself(info: &DeploymentInfo) -> bool {
    let ready =
        info.blue_green_deployment_configuration.as_ref().and_then(|it| it.deployment_ready_option.as_ref());
    ready.is_some_and(|it| it.action_on_timeout == Some(DeploymentReadyAction::ContinueDeployment))
}

fn green(target: &ECSTarget) -> Option<&ECSTaskSet> {
    target.task_sets_info.iter().find(|set| set.task_set_label == Some(TargetLabel::Green))
}

fn ended(Progress { info, target, .. }: &Progress, revision: &str) -> Failure {
    let how = if info.status == Some(DeploymentStatus::Failed) { "failed" } else { "was stopped" };
    let mut failure =
        Failure::new(format!("CodeDeploy's deployment {} of {revision} {how}", text(&info.deployment_id)));
    failure.details.extend(reasons(info));
    let failed = target
        .lifecycle_events
        .iter()
        .filter(|event| event.status == Some(codedeploy::LifecycleEventStatus::Failed));
    failure
        .details
        .extend(failed.map(|event| format!("it got as far as {}", text(&event.lifecycle_event_name))));
    failure
}

#[cfg(test)]
mod tests {
    use ecsmith_engine::Link;
    use serde_json::json;

    use crate::testing::{decides, deployment_group, reply, service_id, snapshot};

    use super::*;

    fn follow(needs_approval: bool, watcher: Watcher) -> Follow {
        let plan = RolloutPlan { watcher, ..RolloutPlan::checking(service_id(), Link::to("d-1")) };
        Follow::new(deployment_group(needs_approval), &plan, Until::Proven, &Ids::default())
    }

    /// Of a new task set of one task.
    fn read(status: &str, health: &str, are_tasks_proven: bool) -> Progress {
        let set = json!({"identifer": "set", "taskSetLabel": "Green", "desiredCount": 1, "targetGroup": {"name": "green"}});
        Progress {
            evidence: None,
            info: reply(json!({"status": status})),
            target: reply(json!({"taskSetsInfo": [set]})),
            snapshot: Snapshot::default(),
            health: vec![reply(json!({"State": health}))],
            are_tasks_proven,
            routes: Vec::new(),
            proof: None,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    #[test]
    fn traffic_moves_only_to_tasks_that_are_proven_and_approved() {
        decides(
            &follow(false, Watcher::Holder),
            [
                (read("InProgress", "initial", false), 0, "Wait(\"CodeDeploy to start"),
                (read("Ready", "unhealthy", true), 0, "Wait(\"the load balancer"),
                (read("Ready", "healthy", false), 0, "Wait(\"the new tasks to stay up"),
                (read("Ready", "healthy", true), 0, "Write([ContinueDeployment])"),
                (read("Stopped", "healthy", true), 0, "Abort([]"),
            ],
        );
        decides(&follow(true, Watcher::Holder), [(read("Ready", "healthy", true), 0, "Fail")]);
        decides(
            &follow(true, Watcher::Approver),
            [(read("Ready", "healthy", true), 0, "Write([ContinueDeployment])")],
        );
    }

    #[test]
    fn tasks_that_keep_crashing_stop_the_deployment() {
        let crash = json!({"startedBy": "set", "lastStatus": "STOPPED", "stopCode": "EssentialContainerExited", "containers": [{"exitCode": 1}]});
        let after = |crashes| Progress {
            snapshot: snapshot(json!(null), &vec![crash.clone(); crashes]),
            ..read("InProgress", "initial", false)
        };
        decides(
            &follow(false, Watcher::Holder),
            [(after(2), 0, "Wait"), (after(3), 0, "Abort([StopDeployment]")],
        );
    }
}

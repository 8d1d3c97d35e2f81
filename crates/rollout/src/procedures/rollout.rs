//! Waits for one particular deployment, and holds it to the proof.
//!
//! A service that has rolled back looks as stable as one that has succeeded, and a stale read shows
//! the state from before the write. So only the deployment's id says how a release went.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::ecs::DeploymentRolloutState::{Completed, Failed, InProgress};
use ecsmith_aws::elbv2::{self};
use ecsmith_aws::{Error, ErrorKind, ecs};
use ecsmith_ecs::hosts::Watch;
use ecsmith_ecs::revision::State;
use ecsmith_ecs::service::diagnosis::{self, tasks};
use ecsmith_ecs::service::live::{is_codedeploys, shifts_traffic};
use ecsmith_ecs::service::poll::target_health;
use ecsmith_ecs::service::{Snapshot, deployments, primary, target_groups};
use ecsmith_ecs::{ACTIVE, PRIMARY, short_name, text};
use ecsmith_engine::{Context, Failure, Next, PendingWrite, Procedure};
use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::approval::Approval;
use super::give_way;
use super::judge::{Countdown, Evidence, Judge, minutes_left, with_evidence};
use super::patience::{PATIENCE, patience};
use super::proof::{self, Ages, most_failures};
use super::rollout_plan::{RolloutPlan, Routes, Tally};
use super::surroundings::{Listeners, Ranges, hidden};
use super::waiting::{self, and_failed, has_alarms, is_healthy};

/// How long reads may lag behind the write that started the deployment.
const STALE_READS: Duration = Duration::from_secs(120);

/// What it remembers between reads only spares requests and time. A later run gets by without.
pub struct Rollout {
    pub(super) plan: RolloutPlan,
    pub(super) deployment: String,
    ages: Ages,
    approval: Approval,
    patience: Cell<Duration>,
    has_seen_its_count: Cell<bool>,
    judge: Option<Rc<Judge>>,
    countdown: Countdown,
}

pub struct Progress {
    snapshot: Snapshot,
    /// Read only where the service itself does not say enough.
    record: Option<ecs::ServiceDeployment>,
    /// Read only once all the new tasks are running.
    targets: Vec<elbv2::TargetHealth>,
    /// Read only while tasks are missing.
    pools: Vec<Rc<Watch>>,
    /// Read only once the tasks are proven.
    rest: Option<Rest>,
    /// Read only for `rollback_on`.
    evidence: Option<Rc<Evidence>>,
    now: Timestamp,
}

impl Progress {
    pub(super) fn service(&self) -> Option<&ecs::Service> {
        self.snapshot.service.as_deref()
    }
}

/// The parts of the proof that are not about tasks.
#[derive(Default)]
struct Rest {
    range: Option<RangeInclusive<i32>>,
    hidden: Option<Failure>,
    /// The checks that the caller may not make.
    warnings: Vec<String>,
}

impl Procedure for Rollout {
    type Live = Progress;

    fn deadline(&self) -> Duration {
        self.patience.get()
    }

    fn progress(&self, live: &Progress) -> Option<String> {
        let deployments = live.snapshot.service.iter().flat_map(|service| &service.deployments);
        let running = Vec::from_iter(deployments.map(|it| it.running_count));
        Some(format!("{running:?} {:?}", live.record.as_ref().and_then(deployments::progress)))
    }

    async fn read(&self, context: &Context) -> Result<Progress, Error> {
        let (aws, snapshot) = (context.aws(), self.plan.service.snapshot(context).await?);
        let (now, service) = (aws.remote_now(), snapshot.service.clone());
        let mut live = Progress {
            snapshot,
            record: None,
            targets: Vec::new(),
            pools: Vec::new(),
            rest: None,
            evidence: None,
            now,
        };
        let Some(service) = service.as_deref() else { return Ok(live) };
        self.patience.set(patience(&live.snapshot) + self.plan.bake);
        let (ours, count) = (self.find(service), self.count(service));
        let is_in_trouble = ours.is_none_or(|ours| {
            ours.rollout_state == Some(Failed)
                || text(&ours.status) != PRIMARY
                || self.failures(&live, Duration::MAX).next().is_some()
        });
        let is_gated = shifts_traffic(service) || has_alarms(service);
        if !is_codedeploys(service)
            && (is_in_trouble || is_gated || diagnosis::latest_complaint(service).is_some())
        {
            live.record = match deployments::read(aws, service, Some(&self.deployment)).await {
                Err(error) if error.kind == ErrorKind::Denied && !is_gated => None,
                read => read?,
            };
        }
        live.evidence = match &self.judge {
            Some(judge) if judge.shifts() => judge.during(aws, live.record.as_ref()).await?,
            Some(judge) if ours.is_some() && count > 0 => {
                judge.after_the_old(aws, service, self.plan.bake).await?
            }
            _ => None,
        };
        let Some(ours) = ours else { return Ok(live) };
        let is_complete = is_complete(ours, count);
        if ours.running_count < Some(count) {
            let pools = self.plan.pools.iter().map(|pool| Watch::read(context, pool));
            live.pools = try_join_all(pools).await?.into_iter().flatten().collect();
            return Ok(live);
        }
        let own = (&self.plan.service, (service.deployments.len() > 1).then_some(&*self.deployment));
        let is_proven =
            is_complete && (count == 0 || self.ages.are_proven(context, own, count, self.plan.bake).await?);
        if is_proven || service.deployments.len() > 1 {
            live.targets = target_health(aws, target_groups(service)).await?;
        }
        if is_proven {
            live.rest = Some(self.read_the_rest(context, service).await?);
        }
        Ok(live)
    }

    fn next(&self, live: &Progress, elapsed: Duration) -> Next {
        // A route that is being handed over goes back only after this has answered.
        let evidence = live.evidence.as_deref().filter(|_| !self.plan.hands_over);
        with_evidence(self.decide(live, elapsed), evidence, (&self.plan.service, &self.deployment))
    }

    fn ends_in(&self, live: &Progress) -> Option<Duration> {
        self.ages.left(live.now).or(live.evidence.as_ref().and_then(|it| it.left(live.now)))
    }

    async fn explain(&self, context: &Context, live: &Progress, failure: Failure) -> Failure {
        let Some(service) = &live.snapshot.service else { return failure };
        let is_its_own =
            |task: &&ecs::Task| text(&task.started_by) == self.deployment && diagnosis::has_failed(task);
        let failed: Vec<_> = live.snapshot.stopped.iter().map(Rc::as_ref).filter(is_its_own).collect();
        if let Some(judge) = self
            .judge
            .as_ref()
            .filter(|_| failed.is_empty() && live.evidence.iter().any(|it| it.has_requests()))
        {
            return judge.explain(context, (&self.plan.service, &self.deployment), failure).await;
        }
        // Its tasks are well, and the fault lies elsewhere.
        if live.rest.is_some() && failed.is_empty() {
            return failure;
        }
        diagnosis::explain(context.aws(), service, &self.deployment, &failed, failure).await
    }
}

impl Rollout {
    pub(super) fn new(plan: RolloutPlan, deployment: String) -> Self {
        let (ages, approval, has_seen_its_count, countdown) = Default::default();
        let (judge, patience) = (plan.judge().map(Rc::new), Cell::new(PATIENCE));
        Self { plan, deployment, ages, approval, patience, has_seen_its_count, judge, countdown }
    }

    /// For the end of a release whose traffic has been followed so far.
    pub(super) fn judged_by(self, judge: Option<Rc<Judge>>) -> Self {
        Self { judge, ..self }
    }

    fn decide(&self, live: &Progress, elapsed: Duration) -> Next {
        let service = live.snapshot.service.as_deref().filter(|service| text(&service.status) == ACTIVE);
        let ours = service.and_then(|service| self.find(service));
        let revision = ours.map_or("the new revision", |ours| short_name(text(&ours.task_definition)));
        if let Some(failure) = live.record.as_ref().and_then(|record| deployments::rollback(record, revision))
        {
            return Next::Abort(self.plan.after_a_rollback(), failure);
        }
        let Some((service, ours)) = service.zip(ours) else { return unseen(service, elapsed) };
        if ours.rollout_state == Some(Failed) {
            let mut failure = Failure::new(format!("the deployment of {revision} failed"));
            failure.details.extend(ours.rollout_state_reason.clone());
            return Next::Abort(self.plan.after_a_rollback(), failure);
        }
        if text(&ours.status) != PRIMARY {
            return Next::Fail(superseded(service));
        }
        let (count, failures) = (self.count(service), self.failures(live, elapsed).count());
        let advancing = live.record.as_ref().filter(|record| deployments::is_advancing(record));
        let by_traffic = live.evidence.as_ref().and_then(|it| it.failure(revision));
        if let Some(failure) = self.trouble(live, service, ours, failures, elapsed).or(by_traffic) {
            return self.fail(failure, service, advancing, self.plan.fallback.is_some());
        }
        if let Some(failure) =
            live.record.as_ref().and_then(|it| self.approval.skipped(&self.plan, it, revision))
        {
            return self.fail(
                failure,
                service,
                advancing,
                advancing.is_some() || self.plan.fallback.is_some(),
            );
        }
        if let Some(next) = self.check_count(service, live.rest.as_ref(), elapsed) {
            return next;
        }
        if let Some(next) = advancing.and_then(|record| self.approval.awaited(&self.plan, record, revision)) {
            return next;
        }
        if let Some(stage) = advancing.and_then(deployments::progress) {
            let left = self.countdown.left(&stage, advancing.and_then(deployments::stage_length), live.now);
            return Next::Wait(stage + &left);
        }
        if !is_complete(ours, count) || advancing.is_some_and(|_| has_alarms(service)) {
            let suspicions: String = live.pools.iter().map(|pool| pool.suspicion()).collect();
            let reason = waiting::for_tasks(service, ours, count, &live.targets) + &and_failed(failures);
            let complaint = waiting::complaint(service, live.now.checked_sub(elapsed).ok());
            return Next::Wait(reason + &complaint + &suspicions);
        }
        match &live.rest {
            Some(rest) => self.conclude(live, service, revision, rest),
            None => {
                let age = proof::AGE.max(self.plan.bake).as_secs();
                Next::Wait(format!("the tasks to stay up for {age} s{}", and_failed(failures)))
            }
        }
    }

    fn count(&self, service: &ecs::Service) -> i32 {
        match self.plan.count {
            Tally::Exactly(count) => count,
            _ => service.desired_count.unwrap_or_default(),
        }
    }

    fn find<'a>(&self, service: &'a ecs::Service) -> Option<&'a ecs::Deployment> {
        service.deployments.iter().find(|deployment| text(&deployment.id) == self.deployment)
    }

    fn failures<'a>(&self, live: &'a Progress, elapsed: Duration) -> impl Iterator<Item = &'a Rc<ecs::Task>> {
        let began = live.now.checked_sub(elapsed).unwrap_or(Timestamp::MIN);
        live.snapshot.stopped.iter().filter(move |task| {
            text(&task.started_by) == self.deployment
                && self.plan.scrutiny.counts(task, began, live.now, self.plan.bake)
        })
    }

    async fn read_the_rest(&self, context: &Context, service: &ecs::Service) -> Result<Rest, Error> {
        let mut rest = Rest::default();
        // The tasks are proven by now, and a check that cannot be made says nothing against them.
        let mut unchecked = |what: &str, error: Error| {
            let answer = match error.kind {
                ErrorKind::Denied => "denied",
                ErrorKind::Invalid => "refused",
                _ => return Err(error),
            };
            rest.warnings.push(format!("{what} was not checked, since AWS {answer} {}", error.action()));
            Ok(())
        };
        if self.plan.count == Tally::Unread {
            match context.shared::<Ranges>(self.plan.service.clone()).await {
                Ok(ranges) => rest.range = ranges.get(&Ranges::id(&self.plan.service)).cloned(),
                Err(error) => unchecked("its count's range", error)?,
            }
        }
        let groups = Vec::from_iter(target_groups(service));
        match &self.plan.routes {
            Routes::Open => {}
            Routes::Hidden(failure) => rest.hidden = Some(failure.clone()),
            Routes::Unread => {
                match try_join_all(groups.iter().map(|it| context.shared::<Listeners>((*it).clone()))).await {
                    Ok(replies) => {
                        let listeners =
                            replies.iter().zip(&groups).filter_map(|(reply, group)| reply.get(*group));
                        rest.hidden = listeners.flatten().find_map(|rules| hidden(rules, &groups));
                    }
                    Err(error) => unchecked("its route", error)?,
                }
            }
        }
        Ok(rest)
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
        let (revision, count) = (short_name(text(&ours.task_definition)), self.count(service));
        // With nothing to go back to, a breaker that is counting gets to stop the deployment first.
        let is_counting = ours.rollout_state == Some(InProgress) && ours.failed_tasks > Some(0);
        let patience = if is_counting && self.plan.fallback.is_none() { 2 } else { 1 };
        // The breaker's own rollback would start a singleton's old task while the failed one is still stopping.
        let head_start = usize::from(self.plan.is_singleton && self.plan.fallback.is_some());
        if count > 0 && failures >= most_failures(count) * patience - head_start {
            return Some(does_not_stay_up(revision, failures));
        }
        if let Some(failure) = live.pools.iter().find_map(|pool| pool.trouble(elapsed)) {
            return Some(Failure {
                summary: format!("its tasks have nowhere to run, because {}", failure.summary),
                ..failure
            });
        }
        let is_waiting = ours.pending_count == Some(0) && ours.running_count < Some(count);
        let since = live.now.checked_sub(elapsed).ok();
        (is_waiting && diagnosis::is_stuck(service, since, live.now))
            .then(|| Failure::new(format!("ECS cannot start the tasks of {revision}")))
    }

    /// The rollback comes before its record, so that a run which is killed between them leaves no bad tasks.
    fn fail(
        &self,
        failure: Failure,
        service: &ecs::Service,
        advancing: Option<&ecs::ServiceDeployment>,
        rolls_back: bool,
    ) -> Next {
        let undo: Vec<PendingWrite> = match (advancing, &self.plan.fallback) {
            _ if !rolls_back || is_codedeploys(service) => Vec::new(),
            // ECS would go back to an earlier deployment of the very revision that has failed.
            (Some(_), Some(fallback)) if !self.plan.is_singleton && is_another_try(service, fallback) => {
                let (service_id, reason) = (self.plan.service.clone(), give_way::Reason::Superseded);
                let way = PendingWrite::procedure(give_way::GiveWay {
                    service: service_id,
                    reason,
                    fallback: None,
                });
                [way].into_iter().chain(fallback.writes(&self.plan, service)).collect()
            }
            (Some(record), _) if !self.plan.is_singleton => vec![deployments::stop(record).into()],
            // ECS took tasks that ran for a moment for a success, so it has nothing left to stop. Or its own
            // rollback would start a singleton's task too early.
            (_, fallback) => fallback
                .iter()
                .filter(|it| it.update.task_definition != service.task_definition)
                .flat_map(|it| it.writes(&self.plan, service))
                .collect(),
        };
        let failure = if undo.is_empty() { failure } else { failure.detail("it is being rolled back") };
        let notices =
            self.plan.notice.iter().filter(|_| self.plan.entry.is_some()).flat_map(|it| it.writes(&failure));
        // The notice comes first, since it matters most when the rollback is refused.
        let writes = notices.chain(undo).chain(self.plan.ending(State::Failed)).collect();
        Next::Abort(writes, failure)
    }

    fn check_count(&self, service: &ecs::Service, rest: Option<&Rest>, elapsed: Duration) -> Option<Next> {
        let count = service.desired_count.unwrap_or_default();
        let outside = |range: &RangeInclusive<i32>| {
            let summary =
                format!("its count is {count}, outside its range of {} to {}", range.start(), range.end());
            (!range.contains(&count))
                .then(|| Failure::new(summary).fix("set one within it with `ecsmith scale`"))
        };
        let failure = match &self.plan.count {
            Tally::Exactly(wanted) => (count != *wanted).then(|| {
                Failure::new(format!("something else changed the service's count to {count}"))
                    .fix("stop it from doing that, or set `count` to match")
            }),
            Tally::From(first, _)
                if count != *first && !self.has_seen_its_count.get() && elapsed < STALE_READS =>
            {
                return Some(Next::Wait("ECS to show the count".to_owned()));
            }
            Tally::From(_, range) | Tally::Within(range) => outside(range),
            Tally::Unread => rest.and_then(|rest| outside(rest.range.as_ref()?)),
            Tally::Any => None,
        };
        self.has_seen_its_count.set(true);
        match failure? {
            _ if elapsed < STALE_READS => Some(Next::Wait("ECS to show the count".to_owned())),
            failure => Some(Next::Fail(failure)),
        }
    }

    /// The tasks have lasted. The balancer must agree, and must send them requests.
    fn conclude(&self, live: &Progress, service: &ecs::Service, revision: &str, rest: &Rest) -> Next {
        let count = usize::try_from(self.count(service)).unwrap_or_default();
        if count == 0 {
            let is_daemon = service.scheduling_strategy == Some(ecs::SchedulingStrategy::Daemon);
            let why = if is_daemon {
                "its pool has no hosts, and a daemon does not wake it"
            } else {
                "the count is 0"
            };
            return Next::Unverified(
                self.plan.ending(State::Unverified),
                format!("{why}, so {revision} was not verified"),
            );
        }
        if let Some(target) = live.targets.iter().find(|target| !is_healthy(target)) {
            let reason = text(&target.description);
            return Next::Wait(format!("the load balancer to find every task healthy ({reason})"));
        }
        let running = tasks(count);
        if let Some(failure) = rest.hidden.clone() {
            let failure = failure.detail(format!("{revision} is healthy on {running}, and stays"));
            return Next::Abort(self.plan.ending(State::Unverified), failure);
        }
        if let Some(left) = live.evidence.as_ref().and_then(|it| it.left(live.now)) {
            return Next::Wait(format!(
                "its requests to be judged, now that the old tasks have gone{}",
                minutes_left(left)
            ));
        }
        let mut remark = match (target_groups(service).next().is_none(), live.targets.is_empty()) {
            (true, _) => format!("{revision} is running on {running}"),
            (false, false) => format!("{revision} is serving on {running}"),
            (false, true) => format!(
                "{revision} is running on {running}, but its target group lists none, so traffic was not verified"
            ),
        };
        let (by_traffic, words) = live.evidence.as_ref().map(|it| it.conclusion()).unzip();
        remark += &words.unwrap_or_default();
        let unguarded = live.record.as_ref().filter(|_| self.plan.scrutiny == proof::Scrutiny::New);
        for warning in rest.warnings.iter().cloned().chain(unguarded.and_then(deployments::ignored_alarms)) {
            remark += &format!("; warning: {warning}");
        }
        Next::Verified(self.plan.verified(by_traffic), remark)
    }
}

fn is_complete(ours: &ecs::Deployment, count: i32) -> bool {
    ours.rollout_state == Some(Completed) && [ours.desired_count, ours.running_count] == [Some(count); 2]
}

pub(super) fn does_not_stay_up(revision: &str, failures: usize) -> Failure {
    Failure::new(format!("{revision} does not stay up: {} failed", tasks(failures)))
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

fn superseded(service: &ecs::Service) -> Failure {
    let successor =
        primary(service).map_or("another revision", |primary| short_name(text(&primary.task_definition)));
    Failure::new(format!("the deployment was rolled back or replaced by one of {successor}"))
        .fix("if someone else is releasing this service, let them finish; then run `ecsmith plan`")
}

fn is_another_try(service: &ecs::Service, fallback: &super::rollout_plan::Fallback) -> bool {
    let mut completed = service
        .deployments
        .iter()
        .filter(|it| it.rollout_state == Some(ecs::DeploymentRolloutState::Completed));
    fallback.update.task_definition != service.task_definition
        && completed.any(|it| it.task_definition == service.task_definition)
}

#[cfg(test)]
mod tests {
    use ecsmith_aws::only;
    use ecsmith_engine::Link;
    use serde_json::json;

    use super::super::{first_target::FirstTarget, rollout_plan::Fallback};
    use crate::testing::{decides, reply, service_id, snapshot};

    use super::*;

    const NEW: &str = "ecs-svc/2";

    fn rollout(fallback: Option<&str>) -> Rollout {
        let update =
            |revision| only!(ecs::UpdateService { task_definition: revision, ..service_id().update() });
        let plan = RolloutPlan {
            count: Tally::Exactly(2),
            scrutiny: proof::Scrutiny::New,
            fallback: fallback.map(|it: &str| Fallback { update: update(it), turns: Vec::new() }),
            ..RolloutPlan::checking(service_id(), Link::to(NEW))
        };
        Rollout::new(plan, NEW.to_owned())
    }

    /// Of a service of two tasks, with one deployment.
    fn read(id: &str, state: &str, running: i32, crashes: usize) -> Progress {
        let deployment = json!({"id": id, "status": "PRIMARY", "rolloutState": state, "taskDefinition": "web:2", "desiredCount": 2, "runningCount": running});
        let service = json!({"status": "ACTIVE", "desiredCount": 2, "taskDefinition": "web:2", "deployments": [deployment]});
        let crash = json!({"startedBy": NEW, "lastStatus": "STOPPED", "stopCode": "EssentialContainerExited", "containers": [{"exitCode": 1}]});
        let (record, targets, pools, rest) = Default::default();
        Progress {
            evidence: None,
            snapshot: snapshot(service, &vec![crash; crashes]),
            record,
            targets,
            pools,
            rest,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    fn proven(health: &str) -> Progress {
        Progress {
            rest: Some(Rest::default()),
            targets: vec![reply(json!({"State": health}))],
            ..read(NEW, "COMPLETED", 2, 0)
        }
    }

    #[test]
    fn only_tasks_that_have_lasted_and_are_healthy_verify_a_deployment() {
        let hidden = Some(Rest { hidden: Some(Failure::new("hidden")), ..Rest::default() });
        decides(
            &rollout(None),
            [
                (read(NEW, "IN_PROGRESS", 1, 0), 0, "Wait(\"tasks to start (1 of 2 running)"),
                (read(NEW, "COMPLETED", 2, 0), 600, "Wait(\"the tasks to stay up for 60 s"),
                (proven("unhealthy"), 600, "Wait(\"the load balancer"),
                (
                    Progress { rest: hidden, ..proven("healthy") },
                    600,
                    "Abort([], Failure { kind: Failed, summary: \"hidden",
                ),
                (proven("healthy"), 600, "Verified([]"),
            ],
        );
    }

    #[test]
    fn a_steady_service_is_no_success_for_another_deployment() {
        let rolled_back = Some(reply(json!({"status": "ROLLBACK_SUCCESSFUL"})));
        decides(
            &rollout(None),
            [
                (read("ecs-svc/1", "COMPLETED", 2, 0), 119, "Wait(\"ECS to show the deployment"),
                (read("ecs-svc/1", "COMPLETED", 2, 0), 120, "Fail"),
                (Progress { record: rolled_back, ..proven("healthy") }, 0, "Abort([]"),
                (read(NEW, "FAILED", 0, 0), 0, "Abort([]"),
                (Progress { snapshot: Snapshot::default(), ..proven("healthy") }, 120, "Fail"),
            ],
        );
    }

    #[test]
    fn three_crashes_end_it_and_go_back_if_there_is_a_way() {
        let advancing = Some(reply(json!({"status": "IN_PROGRESS"})));
        decides(
            &rollout(None),
            [(read(NEW, "IN_PROGRESS", 1, 2), 0, "Wait"), (read(NEW, "IN_PROGRESS", 1, 3), 0, "Abort([], ")],
        );
        decides(
            &rollout(Some("web:1")),
            [
                (read(NEW, "COMPLETED", 2, 3), 0, "Abort([UpdateService]"),
                (
                    Progress { record: advancing, ..read(NEW, "IN_PROGRESS", 1, 3) },
                    0,
                    "Abort([StopServiceDeployment]",
                ),
            ],
        );
    }

    #[test]
    fn a_wait_for_the_first_target_leaves_any_rollback_to_the_rollout() {
        decides(
            &FirstTarget { group: String::new(), rollout: rollout(Some("web:1")) },
            [
                (None, 0, "Done"),
                (Some(read(NEW, "IN_PROGRESS", 1, 0)), 0, "Wait(\"a new task"),
                (Some(read(NEW, "IN_PROGRESS", 1, 3)), 0, "Fail"),
            ],
        );
    }
}

//! A rolling release into a route's other target group.
//!
//! ECS would stop the old tasks as soon as the new ones were healthy, whether or not the route had moved.
//! So the old tasks are protected from that until it has. A run that is killed leaves them serving, and
//! whichever command comes next finishes the work.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Error, application_autoscaling as scaling, ecs, elbv2, only};
use ecsmith_ecs::balancing::Probe;
use ecsmith_ecs::service::poll::{is_target, target_health};
use ecsmith_ecs::service::{ServiceId, primary, target_groups};
use ecsmith_engine::{Context, Failure, Next, PendingWrite, Procedure, Write};
use futures_util::future::try_join_all;

use super::proof::{self, time_to_age};
use super::rollout::{Progress, Rollout};
use super::surroundings::{Switch, rescale, switches};
use super::waiting::is_healthy;

/// The longest that ECS protects a task.
const PROTECTED_MINUTES: i32 = 48 * 60;
const TASKS_A_CALL: usize = 10;
/// How long reads may lag behind a rollback.
const STALE_READS: Duration = Duration::from_secs(120);

/// Protects the tasks that have a service's requests from being stopped, or lifts that.
#[derive(Clone)]
pub struct Protect {
    pub service: ServiceId,
    /// Its own, whose routes may lead to others.
    pub groups: Vec<String>,
    /// How many. With none, all lose their protection.
    pub tasks: usize,
}

impl Procedure for Protect {
    /// The tasks, and the targets that its routes lead to.
    type Live = (Vec<ecs::Task>, Vec<elbv2::TargetDescription>);
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let (aws, mut routed) = (context.aws(), BTreeSet::new());
        for group in &self.groups {
            routed.extend(switches(aws, group).await?.iter().filter_map(Switch::serving).map(str::to_owned));
        }
        let reads = routed
            .into_iter()
            .map(|group| aws.call(only!(elbv2::DescribeTargetHealth { target_group_arn: group })));
        let targets = try_join_all(reads).await?.into_iter().flat_map(|it| it.target_health_descriptions);
        Ok((self.service.running_tasks(context).await?, targets.filter_map(|it| it.target).collect()))
    }

    /// ECS protects no more tasks than the count, so any that an earlier run protected make room first.
    fn next(&self, (tasks, targets): &Self::Live, _: Duration) -> Next {
        let mut tasks = Vec::from_iter(tasks.iter().filter(|task| task.started_at.is_some()));
        tasks.sort_by_key(|task| (!targets.iter().any(|target| is_target(task, target)), task.started_at));
        let (kept, others) = tasks.split_at(self.tasks.min(tasks.len()));
        let writes = protection(&self.service, others, false).into_iter();
        Next::Finish(writes.chain(protection(&self.service, kept, true)).collect())
    }
}

fn protection(service: &ServiceId, tasks: &[&ecs::Task], is_on: bool) -> Vec<PendingWrite> {
    let request = |tasks: &[&ecs::Task]| {
        only!(ecs::UpdateTaskProtection {
            cluster: &service.cluster,
            tasks: Vec::from_iter(tasks.iter().filter_map(|task| task.task_arn.clone())),
            protection_enabled: is_on,
            expires_in_minutes: is_on.then_some(PROTECTED_MINUTES)
        })
    };
    tasks.chunks(TASKS_A_CALL).map(|tasks| Write::fixed(request(tasks)).into()).collect()
}

/// How many old tasks can stay while new ones start. As many new ones then take the requests.
pub fn held(count: i32, (least, most): (i32, i32)) -> usize {
    let count = i64::from(count);
    let room = count * i64::from(most) / 100 - count;
    let spare = count - (count * i64::from(least) + 99) / 100;
    let tasks = if room > 0 { room.min(count) } else { spare.min(count / 2) };
    usize::try_from(tasks).unwrap_or_default()
}

pub struct Handover {
    rollout: Rollout,
    /// Once there is one, all that is left is to see the route back.
    failure: RefCell<Option<(Failure, Duration)>>,
    /// The deployment for whose sake the other tasks have lost their protection.
    released_for: RefCell<Option<String>>,
    /// The engine drops a write that follows another at once.
    has_just_written: Cell<bool>,
}

pub struct Way {
    progress: Progress,
    /// The routes that name a group of the service's, and send their requests elsewhere.
    behind: Vec<(Switch, String)>,
    is_ready: bool,
    tasks: Vec<ecs::Task>,
    /// For the policies that still count the requests of a group that it has left.
    policies: Vec<scaling::PutScalingPolicy>,
}

impl Handover {
    pub fn new(rollout: Rollout) -> Self {
        let (failure, released_for, has_just_written) = Default::default();
        Self { rollout, failure, released_for, has_just_written }
    }

    fn write(&self, writes: Vec<PendingWrite>) -> Next {
        self.has_just_written.set(true);
        Next::Write(writes)
    }
}

impl Procedure for Handover {
    type Live = Way;

    fn deadline(&self) -> Duration {
        self.rollout.deadline()
    }

    fn progress(&self, way: &Way) -> Option<String> {
        self.rollout.progress(&way.progress)
    }

    async fn read(&self, context: &Context) -> Result<Way, Error> {
        let (aws, progress) = (context.aws(), self.rollout.read(context).await?);
        let mut way =
            Way { progress, behind: Vec::new(), is_ready: false, tasks: Vec::new(), policies: Vec::new() };
        let Some(service) = way.progress.service() else { return Ok(way) };
        let serving = primary(service).and_then(|it| it.id.clone());
        if *self.released_for.borrow() == serving {
            return Ok(way);
        }
        let (mut behind, mut moves) = (Vec::new(), Vec::new());
        for group in target_groups(service) {
            let routes = switches(aws, group).await?;
            let others = routes.iter().flat_map(Switch::groups).filter(|other| other != group);
            moves.extend(others.map(|other| (other, group.clone())));
            let astray = routes.into_iter().filter(|switch| !switch.is_wholly_on(group));
            behind.extend(astray.map(|switch| (switch, group.clone())));
        }
        if behind.is_empty() && !moves.is_empty() {
            way.policies = rescale(aws, &self.rollout.plan.service, &moves).await?;
        }
        let tasks = self.rollout.plan.service.running_tasks(context).await?;
        let percents = service.deployment_configuration.as_ref();
        let percents =
            percents.and_then(|it| it.minimum_healthy_percent.zip(it.maximum_percent)).unwrap_or((100, 200));
        let count = service.desired_count.unwrap_or_default();
        let needed = held(count, percents).max(usize::from(count > 0));
        // Where the old tasks are not held, they are going already, and there is no time for a proof.
        let is_held =
            held(count, percents) > 0 && self.failure.borrow().is_none() && service.deployments.len() > 1;
        let own = tasks.iter().filter(|task| task.started_by == serving);
        let mut is_ready =
            time_to_age(own, needed, if is_held { proof::AGE } else { Duration::ZERO }, aws.remote_now())
                == Some(Duration::ZERO);
        for (_, group) in &behind {
            is_ready = is_ready
                && target_health(aws, [group].into_iter()).await?.iter().filter(|it| is_healthy(it)).count()
                    >= needed;
        }
        (way.behind, way.is_ready, way.tasks) = (behind, is_ready, tasks);
        Ok(way)
    }

    fn next(&self, way: &Way, elapsed: Duration) -> Next {
        if self.has_just_written.take() {
            return Next::Wait("AWS to catch up".to_owned());
        }
        let serving = way.progress.service().and_then(primary).and_then(|it| it.id.clone());
        let is_ours = serving.as_ref() == Some(&self.rollout.deployment);
        let failure = self.failure.borrow().clone();
        let verdict = failure.is_none().then(|| self.rollout.next(&way.progress, elapsed));
        let verdict = match verdict {
            Some(Next::Abort(writes, failure)) => return self.fail(writes, failure, elapsed),
            Some(Next::Fail(failure)) => return self.fail(Vec::new(), failure, elapsed),
            verdict => verdict,
        };
        // A read that shows neither this deployment nor its rollback is stale.
        let is_current = is_ours == failure.is_none();
        if is_current && way.is_ready && !way.behind.is_empty() {
            return self.write(way.behind.iter().map(|(switch, group)| switch.point_at(group)).collect());
        }
        if is_current && way.behind.is_empty() && *self.released_for.borrow() != serving {
            self.released_for.replace(serving);
            let mut writes = protection(&self.rollout.plan.service, &Vec::from_iter(&way.tasks), false);
            writes.extend(way.policies.iter().map(|policy| Write::fixed(policy.clone()).into()));
            return self.write(writes);
        }
        match (failure, verdict) {
            (Some((failure, _)), _) if is_current && way.behind.is_empty() => {
                Next::Abort(self.rollout.plan.handed_back(), failure)
            }
            // Nothing is rolling it back, so the old tasks stay, and stay protected.
            (Some((failure, at)), _) if is_ours && elapsed >= at + STALE_READS => Next::Fail(failure),
            (None, Some(verdict)) if way.behind.is_empty() || matches!(verdict, Next::Write(_)) => verdict,
            (None, _) => Next::Wait("the new tasks to be proven, before the route moves to them".to_owned()),
            (Some(_), _) => Next::Wait("the route to be back on the old tasks".to_owned()),
        }
    }

    async fn explain(&self, context: &Context, way: &Way, failure: Failure) -> Failure {
        self.rollout.explain(context, &way.progress, failure).await
    }
}

impl Handover {
    fn fail(&self, writes: Vec<PendingWrite>, failure: Failure, elapsed: Duration) -> Next {
        self.failure.replace(Some((failure, elapsed)));
        self.write(writes)
    }
}

/// Gives a probe to whichever of a route's two groups has no tasks, since the next release goes there.
#[derive(Clone)]
pub(crate) struct PrepareIdleGroup {
    pub groups: Vec<String>,
    pub probe: Probe,
}

impl Procedure for PrepareIdleGroup {
    type Live = Vec<Vec<elbv2::TargetHealth>>;
    const DEADLINE: Duration = Duration::from_mins(60);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let reads = self.groups.iter().map(|group| target_health(context.aws(), [group].into_iter()));
        try_join_all(reads).await
    }

    /// A role that may not make the change leaves the new tasks to the present probe, which harms no old one.
    fn next(&self, targets: &Self::Live, _: Duration) -> Next {
        let idle = Vec::from_iter(self.groups.iter().zip(targets).filter(|(_, targets)| targets.is_empty()));
        if idle.is_empty() && self.groups.len() > 1 {
            return Next::Wait("one of its two target groups to be empty".to_owned());
        }
        Next::Finish(
            idle.into_iter().map(|(group, _)| Write::if_allowed(self.probe.request(group)).into()).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_tasks_are_held_only_as_far_as_new_ones_have_room() {
        let table = [
            (4, (100, 200), 4),
            (4, (100, 150), 2),
            (4, (50, 100), 2),
            (4, (0, 100), 2),
            (1, (0, 100), 0),
            (0, (100, 200), 0),
        ];
        for (count, percents, expected) in table {
            assert_eq!(held(count, percents), expected, "{count} at {percents:?}");
        }
    }

    #[test]
    fn only_an_empty_group_gets_the_new_health_check() {
        use crate::testing::decides;
        let probe = Probe {
            protocol: elbv2::ProtocolEnum::Tcp,
            port: String::new(),
            path: None,
            codes: None,
            is_grpc: false,
        };
        let prepare = PrepareIdleGroup { groups: vec![String::new(); 2], probe };
        let busy = || vec![Default::default()];
        decides(
            &prepare,
            [(vec![busy(), busy()], 0, "Wait"), (vec![busy(), Vec::new()], 0, "Finish([ModifyTargetGroup])")],
        );
    }
}

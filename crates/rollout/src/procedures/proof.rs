//! The one standard of proof, which every command holds a service to under either controller.

use std::borrow::Borrow;
use std::cell::Cell;
use std::time::Duration;

use ecsmith_aws::Error;
use ecsmith_aws::ecs::{self, TaskStopCode};
use ecsmith_ecs::service::diagnosis::has_failed;
use ecsmith_ecs::service::{LiveService, ServiceId};
use ecsmith_ecs::text;
use ecsmith_engine::Context;
use jiff::Timestamp;

/// A task counts once it is healthy this long after it started.
pub const AGE: Duration = Duration::from_secs(60);
/// How long a task's failure counts towards a crash loop.
pub(crate) const WINDOW: Duration = Duration::from_secs(15 * 60);

/// Which of a deployment's failures count against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrutiny {
    /// It has yet to prove itself, so a task that ends before it counts is a failure, whatever its code.
    New,
    Standing,
    /// This run has changed what its tasks depend on, so earlier failures may have been put right.
    Mended,
}

impl Scrutiny {
    /// A bake is a longer watch, so no failure within it is forgotten.
    pub(super) fn counts(self, task: &ecs::Task, began: Timestamp, now: Timestamp, bake: Duration) -> bool {
        match self {
            Self::New => {
                let watch = if bake.is_zero() { bake } else { bake.max(since(began, now)) };
                has_crashed(task, now, WINDOW.max(watch))
                    || is_recent(task, now, WINDOW) && is_short_lived(task, now)
            }
            Self::Standing => has_crashed(task, now, WINDOW),
            Self::Mended => task.created_at >= Some(began) && Self::New.counts(task, began, now, bake),
        }
    }
}

/// How many failed tasks make a crash loop: at least three, and half the count.
pub(crate) fn most_failures(count: i32) -> usize {
    half(count).clamp(3, 200)
}

pub fn half(count: i32) -> usize {
    usize::try_from(count).unwrap_or_default().div_ceil(2)
}

pub fn has_crashed(task: &ecs::Task, now: Timestamp, window: Duration) -> bool {
    has_failed(task) && !has_exited_cleanly(task) && is_recent(task, now, window)
}

/// A worker may well exit when it has done its share. Behind a route, that loses requests.
pub fn is_lost(task: &ecs::Task, service: &LiveService) -> bool {
    has_failed(task) && (service.target_groups().next().is_some() || !has_exited_cleanly(task))
}

/// Whether it ended before it counted, whatever its code.
pub fn is_short_lived(task: &ecs::Task, now: Timestamp) -> bool {
    let end = task.stopping_at.or(task.stopped_at).unwrap_or(now);
    has_failed(task) && task.started_at.is_none_or(|start| since(start, end) < AGE)
}

pub fn has_exited_cleanly(task: &ecs::Task) -> bool {
    task.stop_code == Some(TaskStopCode::EssentialContainerExited)
        && task.containers.iter().any(|it| it.exit_code == Some(0))
        && !task.containers.iter().any(has_failed_by_itself)
}

/// When one essential container exits, ECS signals the others, and that is no failure of theirs.
pub(super) fn has_failed_by_itself(container: &ecs::Container) -> bool {
    let is_out_of_memory = text(&container.reason).contains("OutOfMemory");
    is_out_of_memory
        || container.exit_code.is_some_and(|code| code != 0 && !ecsmith_ecs::SIGNALLED.contains(&code))
}

pub(crate) fn is_recent(task: &ecs::Task, now: Timestamp, window: Duration) -> bool {
    task.stopped_at.is_none_or(|at| since(at, now) <= window)
}

/// How long until `wanted` of these tasks have run for `age`. `None` if too few are running and well.
pub(crate) fn time_to_age(
    tasks: impl IntoIterator<Item: Borrow<ecs::Task>>,
    wanted: usize,
    age: Duration,
    now: Timestamp,
) -> Option<Duration> {
    let start = |task: &ecs::Task| {
        let is_running = [&task.last_status, &task.desired_status].iter().all(|it| text(it) == "RUNNING");
        task.started_at.filter(|_| is_running && task.health_status != Some(ecs::HealthStatus::Unhealthy))
    };
    let mut starts: Vec<_> = tasks.into_iter().filter_map(|task| start(task.borrow())).collect();
    starts.sort();
    match wanted.checked_sub(1) {
        Some(last) => Some(age.saturating_sub(since(*starts.get(last)?, now))),
        None => Some(Duration::ZERO),
    }
}

fn since(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// Reads a deployment's tasks only when they can be old enough.
#[derive(Default)]
pub(super) struct Ages {
    due: Cell<Option<Timestamp>>,
}

impl Ages {
    pub fn left(&self, now: Timestamp) -> Option<Duration> {
        self.due.get().filter(|due| *due > now).map(|due| since(now, due))
    }

    /// Whether all of `count` tasks count, and half have lasted through the bake. `started_by` is `None`
    /// where the service has no other deployment.
    pub async fn are_proven(
        &self,
        context: &Context,
        (service, started_by): (&ServiceId, Option<&str>),
        count: i32,
        bake: Duration,
    ) -> Result<bool, Error> {
        let aws = context.aws();
        if self.due.get().is_some_and(|due| aws.remote_now() < due) {
            return Ok(false);
        }
        let (mut tasks, now) = (service.running_tasks(context).await?, aws.remote_now());
        tasks.retain(|task| started_by.is_none_or(|id| text(&task.started_by) == id));
        let all = time_to_age(&tasks, usize::try_from(count).unwrap_or_default(), AGE, now);
        let wait = all.zip(time_to_age(&tasks, half(count), bake, now)).map(|(all, half)| all.max(half));
        self.due.set(wait.and_then(|wait| now.checked_add(wait).ok()));
        Ok(wait == Some(Duration::ZERO))
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_aws::Structure;
    use serde_json::{Value, json};

    use super::*;

    const NOW: i64 = 10_000;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn stopped(code: &str, lived: i64, ago: i64, containers: Value) -> ecs::Task {
        let (start, end) = (NOW - ago - lived, NOW - ago);
        let task = json!({"stopCode": code, "createdAt": start, "startedAt": start, "stoppedAt": end, "containers": containers});
        ecs::Task::from_json(task).unwrap()
    }

    #[test]
    fn which_stopped_tasks_count_against_a_deployment() {
        const EXITED: &str = "EssentialContainerExited";
        let codes = |codes: &[i32]| Value::from_iter(codes.iter().map(|code| json!({"exitCode": code})));
        let oom = json!([{"exitCode": 137, "reason": "OutOfMemoryError: killed"}, {"exitCode": 0}]);
        let table = [
            ("a crash", stopped(EXITED, 120, 5, codes(&[1, 0])), [true, true, false]),
            ("a crash since this run began", stopped(EXITED, 20, 5, codes(&[1])), [true, true, true]),
            ("out of memory", stopped(EXITED, 120, 5, oom), [true, true, false]),
            ("a crash long ago", stopped(EXITED, 20, 16 * 60, codes(&[1])), [false, false, false]),
            ("exit 0", stopped(EXITED, 120, 5, codes(&[0, 143])), [false, false, false]),
            ("exit 0 at once", stopped(EXITED, 2, 5, codes(&[0])), [true, false, true]),
            ("Spot", stopped("SpotInterruption", 20, 5, codes(&[137])), [false, false, false]),
            ("scaling in", stopped("ServiceSchedulerInitiated", 20, 5, codes(&[1])), [false, false, false]),
        ];
        for (name, task, expected) in table {
            let counts = |it: Scrutiny| it.counts(&task, at(NOW - 60), at(NOW), Duration::ZERO);
            assert_eq!([Scrutiny::New, Scrutiny::Standing, Scrutiny::Mended].map(counts), expected, "{name}");
        }
    }

    #[test]
    fn a_crash_loop_is_three_tasks_and_half_the_count() {
        assert_eq!([1, 6, 7, 100].map(most_failures), [3, 3, 4, 50]);
    }

    #[test]
    fn the_youngest_task_that_is_needed_sets_the_wait() {
        let task = |age: i64, health: &str| {
            let task = json!({"lastStatus": "RUNNING", "desiredStatus": "RUNNING", "startedAt": NOW - age, "healthStatus": health});
            ecs::Task::from_json(task).unwrap()
        };
        let tasks = [task(10, "HEALTHY"), task(600, "UNHEALTHY"), task(90, "UNKNOWN")];
        let waits = [1, 2, 3].map(|wanted| time_to_age(&tasks, wanted, AGE, at(NOW)).map(|it| it.as_secs()));
        assert_eq!(waits, [Some(0), Some(50), None]);
    }
}

//! Follows a one-off task to its end, and passes its log on.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, ecs, logs, only};
use ecsmith_ecs::revision::logs::log_client;
use ecsmith_ecs::revision::{LOG_GROUP_OPTION, LOG_PREFIX_OPTION, Record, State, log_option};
use ecsmith_ecs::service::diagnosis;
use ecsmith_ecs::{STOPPED, short_name, text};
use ecsmith_engine::{Context, Failure, Next, Procedure};

use super::proof::has_failed_by_itself;
use crate::Entry;

/// A new task is not visible at once.
const UNSEEN: Duration = Duration::from_secs(5 * 60);
/// A task's last lines reach CloudWatch after it has stopped.
const LATE_LINES: Duration = Duration::from_secs(10);
const MOST_PAGES: usize = 100;

/// Where a log has been read up to.
pub(crate) type LogPosition = Rc<RefCell<Option<String>>>;

#[derive(Clone)]
pub(crate) struct AwaitJob {
    pub cluster: String,
    pub task: String,
    pub containers: Containers,
    pub position: LogPosition,
    pub until: JobEnd,
    /// The releases that fail if it does.
    pub releases: Vec<Entry>,
}

#[derive(Clone, Debug, Default)]
pub struct Containers {
    /// The one whose exit code counts.
    main: ecs::ContainerDefinition,
    /// The names of the others whose end stops the task.
    essential: Vec<String>,
}

impl Containers {
    pub fn of(all: &[ecs::ContainerDefinition], main: &str) -> Self {
        let main = all.iter().find(|it| text(&it.name) == main).or(all.first()).cloned().unwrap_or_default();
        let others = all.iter().filter(|it| it.name != main.name && it.essential != Some(false));
        Self { essential: others.filter_map(|it| it.name.clone()).collect(), main }
    }

    pub fn main_name(&self) -> &str {
        text(&self.main.name)
    }

    /// A program that is told to stop may well exit with 0, with its work undone.
    pub fn have_succeeded(&self, task: &ecs::Task) -> bool {
        self.exit_code(task) == Some(0)
            && task.stop_code.as_ref().is_none_or(|code| *code == ecs::TaskStopCode::EssentialContainerExited)
            && self.failed_sidecar(task).is_none()
    }

    pub fn exit_code(&self, task: &ecs::Task) -> Option<i32> {
        task.containers.iter().find(|found| found.name == self.main.name)?.exit_code
    }

    fn failed_sidecar<'t>(&self, task: &'t ecs::Task) -> Option<&'t str> {
        let failed = task.containers.iter().filter(|it| has_failed_by_itself(it)).map(|it| text(&it.name));
        failed.into_iter().find(|name| self.essential.iter().any(|essential| essential == name))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobEnd {
    /// It is known to have succeeded. A failure is followed to its last line all the same.
    Success,
    LastLine,
}

pub struct Run {
    task: Option<ecs::Task>,
    lines: Vec<String>,
    stopped_for: Duration,
}

impl AwaitJob {
    fn fail(&self, task: &ecs::Task, summary: String) -> Next {
        let failed = |it: &Entry| it.note(Record { is_unsent: true, ..it.record.in_state(State::Failed) });
        Next::Abort(self.releases.iter().map(failed).collect(), diagnosis::of_job(task, summary))
    }

    /// The job's result stands without its log, so one that cannot be read is left out.
    async fn new_lines(&self, aws: &Aws) -> Vec<String> {
        let (mut lines, container) = (Vec::new(), &self.containers.main);
        let Some((group, prefix)) =
            log_option(container, LOG_GROUP_OPTION).zip(log_option(container, LOG_PREFIX_OPTION))
        else {
            return lines;
        };
        let aws = log_client(aws, container);
        for _ in 0..MOST_PAGES {
            let position = self.position.borrow().clone();
            let request = only!(logs::GetLogEvents {
                log_group_name: group.clone(),
                log_stream_name: format!("{prefix}/{}/{}", text(&container.name), short_name(&self.task)),
                start_from_head: true,
                next_token: position.clone()
            });
            let Ok(page) = aws.call(request).await else { break };
            lines.extend(
                page.events
                    .iter()
                    .map(|event| text(&event.message).trim_end_matches(['\r', '\n']).to_owned()),
            );
            // Only the same token again marks the end; a page may be empty before that.
            if page.next_forward_token.is_none() || page.next_forward_token == position {
                break;
            }
            self.position.replace(page.next_forward_token);
        }
        lines
    }
}

impl Procedure for AwaitJob {
    type Live = Run;
    const DEADLINE: Duration = Duration::from_hours(24);

    async fn read(&self, context: &Context) -> Result<Run, Error> {
        let aws = context.aws();
        let request = only!(ecs::DescribeTasks { cluster: &self.cluster, tasks: [self.task.clone()] });
        let task = aws.call(request).await?.tasks.into_iter().next();
        let stopped_at = task.as_ref().and_then(|task| task.stopped_at);
        let stopped_for =
            stopped_at.map_or(LATE_LINES, |at| aws.remote_now().duration_since(at).unsigned_abs());
        Ok(Run { lines: self.new_lines(aws).await, task, stopped_for })
    }

    fn output(&self, run: &Run) -> Vec<String> {
        run.lines.clone()
    }

    fn next(&self, Run { task, stopped_for, .. }: &Run, elapsed: Duration) -> Next {
        let id = short_name(&self.task);
        let Some(task) = task else {
            let lost = Failure::new(format!("ECS does not show the task {id}")).fix("run the command again");
            return if elapsed < UNSEEN {
                Next::Wait("ECS to show the task".to_owned())
            } else {
                Next::Fail(lost)
            };
        };
        if self.until == JobEnd::Success && is_spent(task) && self.containers.have_succeeded(task) {
            return Next::Done(None);
        }
        if text(&task.last_status) != STOPPED {
            return Next::Wait(format!(
                "the task {id} to finish ({})",
                text(&task.last_status).to_lowercase()
            ));
        }
        match (self.containers.exit_code(task), self.containers.failed_sidecar(task)) {
            (Some(_), _) if *stopped_for < LATE_LINES => Next::Wait("its last log lines".to_owned()),
            _ if self.containers.have_succeeded(task) => {
                Next::Done(Some("the job exited with code 0".to_owned()))
            }
            _ if has_timed_out(task) => {
                self.fail(task, "the job passed its `timeout`, and was stopped".to_owned())
            }
            (Some(0 | 137 | 143), Some(name)) => self.fail(
                task,
                format!("the job did not run to its end, since its essential container {name} failed"),
            ),
            (Some(code), _) if code != 0 => self.fail(task, format!("the job exited with code {code}")),
            _ => self.fail(task, "the job did not run to its end".to_owned()),
        }
    }

    /// Services are waiting, and most jobs that gate them are short.
    fn is_nearly_over(&self, run: &Run, _: Duration) -> bool {
        self.until == JobEnd::Success && run.task.as_ref().is_some_and(|task| task.started_at.is_some())
    }
}

pub fn has_timed_out(task: &ecs::Task) -> bool {
    task.containers.iter().any(|it| {
        it.exit_code.is_some_and(|code| (text(&it.name), code) == ecsmith_ecs::revision::helpers::TIMER)
    })
}

/// Whether all its containers have exited, and it takes up no room on a host that the next task may need.
fn is_spent(task: &ecs::Task) -> bool {
    let has_exited = task.stop_code.is_some() && task.containers.iter().all(|it| it.exit_code.is_some());
    text(&task.last_status) == STOPPED || has_exited && task.container_instance_arn.is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{decides, reply};

    use super::*;

    #[test]
    fn a_job_succeeds_only_if_it_ran_to_its_own_end() {
        let containers = ["job", "proxy"].map(|name| reply(json!({"name": name})));
        let (cluster, task, position, releases) = Default::default();
        let containers = Containers::of(&containers, "job");
        let job = AwaitJob { cluster, task, containers, position, until: JobEnd::LastLine, releases };
        let stopped = |code: &str, [job, proxy]: [i32; 2], seconds| {
            let containers = json!([{"name": "job", "exitCode": job}, {"name": "proxy", "exitCode": proxy}]);
            let task =
                Some(reply(json!({"lastStatus": "STOPPED", "stopCode": code, "containers": containers})));
            Run { task, lines: Vec::new(), stopped_for: Duration::from_secs(seconds) }
        };
        let (exited, unseen) =
            ("EssentialContainerExited", || Run { task: None, lines: Vec::new(), stopped_for: LATE_LINES });
        decides(
            &job,
            [
                (unseen(), 299, "Wait"),
                (unseen(), 300, "Fail"),
                (stopped(exited, [0, 143], 9), 0, "Wait(\"its last log lines"),
                (stopped(exited, [0, 143], 10), 0, "Done"),
                (
                    stopped(exited, [3, 143], 10),
                    0,
                    "Abort([], Failure { kind: Failed, summary: \"the job exited with code 3",
                ),
                (
                    stopped(exited, [0, 1], 10),
                    0,
                    "Abort([], Failure { kind: Failed, summary: \"the job did not run to its end, since",
                ),
                (stopped("UserInitiated", [0, 0], 10), 0, "Abort"),
            ],
        );
        decides(&AwaitJob { until: JobEnd::Success, ..job }, [(stopped(exited, [0, 143], 0), 0, "Done")]);
    }
}

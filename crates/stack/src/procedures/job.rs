//! Follows a one-off task to its end, and passes its log on.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, ecs, logs};
use ecsmith_engine::{Context, Failure, Next, Procedure};

use super::diagnosis;
use crate::resources::ecs::STOPPED;
use crate::resources::ecs::task_definition::{LOG_GROUP_OPTION, LOG_PREFIX_OPTION, log_client, log_option};
use crate::{short_name, text};

/// A new task is not visible at once.
const UNSEEN: Duration = Duration::from_secs(5 * 60);
/// A task's last lines reach CloudWatch after it has stopped.
const LATE_LINES: Duration = Duration::from_secs(10);
const MOST_PAGES: usize = 100;

/// Where a log has been read up to.
pub(crate) type LogPosition = Rc<RefCell<Option<String>>>;

pub(crate) struct AwaitJob {
    cluster: String,
    task: String,
    /// The container whose exit code counts.
    container: ecs::ContainerDefinition,
    position: LogPosition,
    until: JobEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobEnd {
    /// It is known to have succeeded. A failure is followed to its last line all the same.
    Success,
    LastLine,
}

pub(crate) struct Run {
    task: Option<ecs::Task>,
    lines: Vec<String>,
    stopped_for: Duration,
}

impl AwaitJob {
    pub fn new(
        cluster: String,
        task: String,
        container: ecs::ContainerDefinition,
        position: LogPosition,
        until: JobEnd,
    ) -> Self {
        Self { cluster, task, container, position, until }
    }

    /// The job's result stands without its log, so one that cannot be read is left out.
    async fn new_lines(&self, aws: &Aws) -> Vec<String> {
        let (mut lines, container) = (Vec::new(), &self.container);
        let Some((group, prefix)) =
            log_option(container, LOG_GROUP_OPTION).zip(log_option(container, LOG_PREFIX_OPTION))
        else {
            return lines;
        };
        let aws = log_client(aws, container);
        for _ in 0..MOST_PAGES {
            let position = self.position.borrow().clone();
            let request = logs::GetLogEvents {
                log_group_name: Some(group.clone()),
                log_stream_name: Some(format!(
                    "{prefix}/{}/{}",
                    text(&container.name),
                    short_name(&self.task)
                )),
                start_from_head: Some(true),
                next_token: position.clone(),
                ..Default::default()
            };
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

    fn deadline(&self) -> Duration {
        Duration::from_secs(24 * 60 * 60)
    }

    async fn read(&self, context: &Context) -> Result<Run, Error> {
        let aws = context.aws();
        let request = ecs::DescribeTasks {
            cluster: Some(self.cluster.clone()),
            tasks: [self.task.clone()].into(),
            ..Default::default()
        };
        let task = aws.call(request).await?.tasks.into_iter().next();
        let stopped_at = task.as_ref().and_then(|task| task.stopped_at);
        let stopped_for =
            stopped_at.map_or(LATE_LINES, |at| aws.clock().now().duration_since(at).unsigned_abs());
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
        if self.until == JobEnd::Success && is_spent(task) && has_succeeded(task, text(&self.container.name))
        {
            return Next::Done(None);
        }
        if text(&task.last_status) != STOPPED {
            return Next::Wait(format!(
                "the task {id} to finish ({})",
                text(&task.last_status).to_lowercase()
            ));
        }
        match exit_code(task, text(&self.container.name)) {
            Some(_) if *stopped_for < LATE_LINES => Next::Wait("its last log lines".to_owned()),
            Some(0) if has_succeeded(task, text(&self.container.name)) => {
                Next::Done(Some("the job exited with code 0".to_owned()))
            }
            Some(code) if code != 0 => {
                Next::Fail(diagnosis::of_job(task, format!("the job exited with code {code}")))
            }
            _ => Next::Fail(diagnosis::of_job(task, "the job did not run to its end".to_owned())),
        }
    }

    /// Services are waiting, and most jobs that gate them are short.
    fn is_nearly_over(&self, run: &Run, _: Duration) -> bool {
        self.until == JobEnd::Success && run.task.as_ref().is_some_and(|task| task.started_at.is_some())
    }
}

/// Whether all its containers have exited, and it takes up no room on a host that the next task may need.
fn is_spent(task: &ecs::Task) -> bool {
    let has_exited = task.stop_code.is_some() && task.containers.iter().all(|it| it.exit_code.is_some());
    text(&task.last_status) == STOPPED || has_exited && task.container_instance_arn.is_none()
}

fn exit_code(task: &ecs::Task, container: &str) -> Option<i32> {
    task.containers.iter().find(|found| text(&found.name) == container)?.exit_code
}

/// A program that is told to stop may well exit with 0, with its work undone.
pub(crate) fn has_succeeded(task: &ecs::Task, container: &str) -> bool {
    exit_code(task, container) == Some(0)
        && task.stop_code.as_ref().is_none_or(|code| *code == ecs::TaskStopCode::EssentialContainerExited)
}

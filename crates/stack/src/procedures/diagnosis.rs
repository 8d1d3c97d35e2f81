//! Says why a deployment's tasks failed, and what is serving instead.

use ecsmith_aws::ecs::TaskStopCode;
use ecsmith_aws::{Aws, ecs, logs};
use ecsmith_engine::Failure;

use crate::resources::ecs::task_definition::{LOG_GROUP_OPTION, LOG_PREFIX_OPTION, describe, log_option};
use crate::{short_name, text};

const LOG_LINES: i32 = 10;

/// A fragment of a stop reason, and its fix. The first match wins. Wording drifts, so fragments are short.
const FIXES: &[(&str, &str)] = &[
    ("matching platform", "build the image for the service's `architecture`, or change that"),
    (
        "connection issue",
        "the task has no way out of its subnet: `ecsmith plan` shows any missing route or rule",
    ),
    ("did not contain json key", "check the secret's `key`"),
    ("ResourceNotFoundException", "check that each of `secrets` and the log group still exist"),
    (
        "AccessDenied",
        "let the execution role do this, in `iam.execution_statements` or in the resource's own policy",
    ),
    (
        "EFS",
        "the file system needs a mount target in each of the task's zones, whose group admits the task on port 2049",
    ),
    ("CannotPullContainerError", "check that `image` names a tag that exists and that this account may pull"),
    ("RESOURCE:", "no host has room for the task: raise the pool's `max`, or ask for less"),
    (
        "EMPTY CAPACITY PROVIDER",
        "the pool has no hosts: check that they have a way out, and the account's vCPU quota",
    ),
    ("OutOfMemoryError", "raise `memory`, or make the container use less"),
    (
        "ELB health checks",
        "check `port` and `http.health_check`, or raise `http.grace` if the container starts slowly",
    ),
    ("container health checks", "check `health_check.command`, or raise `health_check.start_period`"),
    ("Essential container", "the container must keep running: check its `command` and its log"),
];

pub(super) fn tasks(count: usize) -> String {
    if count == 1 { "1 task".to_owned() } else { format!("{count} tasks") }
}

/// Scaling in, a deployment and a Spot interruption also stop tasks, through no fault of theirs.
pub(super) fn has_failed(task: &ecs::Task) -> bool {
    matches!(task.stop_code, Some(TaskStopCode::TaskFailedToStart | TaskStopCode::EssentialContainerExited))
        || text(&task.stopped_reason).contains("health checks")
}

/// The newest event, if it reports trouble.
pub(super) fn latest_complaint(service: &ecs::Service) -> Option<&ecs::ServiceEvent> {
    let complains =
        |message: &str| ["unable to", "limit", "unhealthy"].iter().any(|word| message.contains(word));
    service.events.first().filter(|event| complains(text(&event.message)))
}

pub(super) async fn explain(
    aws: &Aws,
    service: &ecs::Service,
    deployment: &str,
    failed: &[&ecs::Task],
    mut failure: Failure,
) -> Failure {
    // A task that is still stopping may not have its exit code or its last log lines yet.
    let latest = failed.iter().max_by_key(|task| (task.stopped_at, task.created_at));
    if let Some(task) = latest {
        let mut evidence = stop_evidence(task);
        if text(&task.stopped_reason).contains("ELB health checks") {
            let mut messages = service.events.iter().map(|event| text(&event.message));
            evidence.extend(messages.find(|message| message.contains("unhealthy")).map(str::to_owned));
        }
        let fix = FIXES.iter().find(|(fragment, _)| evidence.iter().any(|line| line.contains(fragment)));
        failure.fix = fix.map(|(_, fix)| (*fix).to_owned()).or(failure.fix);
        failure.details.extend(evidence);
        failure.details.extend(last_log_lines(aws, task).await.into_iter().flatten());
    } else {
        // No task got as far as starting, so only the events can say why.
        let mut messages = service.events.iter().map(|event| text(&event.message));
        failure.details.extend(messages.find(|message| message.contains("unable to")).map(str::to_owned));
    }
    failure.detail(serving(service, deployment))
}

/// GuardDuty adds a container of its own, whose troubles never stop a task.
fn own_containers(task: &ecs::Task) -> impl Iterator<Item = &ecs::Container> {
    task.containers.iter().filter(|container| !text(&container.name).starts_with("aws-guardduty-agent"))
}

fn stop_evidence(task: &ecs::Task) -> Vec<String> {
    let stop = format!("task {} stopped: {}", short_name(text(&task.task_arn)), text(&task.stopped_reason));
    let containers = own_containers(task).filter_map(|container| {
        let name = text(&container.name);
        match (container.exit_code, container.reason.as_ref().filter(|reason| !stop.contains(*reason))) {
            (Some(code), Some(reason)) => Some(format!("container {name} exited with code {code}: {reason}")),
            (Some(code), None) => Some(format!("container {name} exited with code {code}")),
            (None, reason) => reason.map(|reason| format!("container {name}: {reason}")),
        }
    });
    std::iter::once(stop.clone()).chain(containers).collect()
}

/// The failure stands without them, so a log that cannot be read is left out.
async fn last_log_lines(aws: &Aws, task: &ecs::Task) -> Option<Vec<String>> {
    let name = &own_containers(task).max_by_key(|container| container.exit_code)?.name;
    let definition = aws.call(describe(text(&task.task_definition_arn))).await.ok()?.task_definition?;
    let container = definition.container_definitions.iter().find(|container| container.name == *name)?;
    let prefix = log_option(container, LOG_PREFIX_OPTION)?;
    let request = logs::GetLogEvents {
        log_group_name: log_option(container, LOG_GROUP_OPTION).cloned(),
        log_stream_name: Some(format!("{prefix}/{}/{}", text(name), short_name(text(&task.task_arn)))),
        limit: Some(LOG_LINES),
        ..Default::default()
    };
    let events = aws.call(request).await.ok()?.events;
    Some(events.iter().map(|event| format!("log: {}", text(&event.message).trim_end())).collect())
}

fn serving(service: &ecs::Service, failed: &str) -> String {
    let others = service.deployments.iter().filter(|deployment| text(&deployment.id) != failed);
    match others
        .max_by_key(|deployment| deployment.running_count)
        .filter(|other| other.running_count > Some(0))
    {
        Some(other) => {
            let count = usize::try_from(other.running_count.unwrap_or_default()).unwrap_or_default();
            format!("{} is live, with {} running", short_name(text(&other.task_definition)), tasks(count))
        }
        None => "no other revision is running".to_owned(),
    }
}

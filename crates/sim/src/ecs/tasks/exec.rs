//! ECS Exec, and Session Manager's sessions with a container. A session is granted, and carries nothing.
//!
//! Guide: "Monitor Amazon ECS containers with ECS Exec" and "Troubleshoot Amazon ECS Exec issues".
//! Reported texts.

use ecsmith_aws::{ecs as api, ssm};

use super::calls::find;
use super::{Status, Task};
use crate::context::Cx;
use crate::ec2::Destination;
use crate::ecs::INVALID;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

const CHANNELS: [&str; 4] =
    ["CreateControlChannel", "CreateDataChannel", "OpenControlChannel", "OpenDataChannel"];

pub fn execute(cx: &mut Cx, request: api::ExecuteCommand) -> Reply<api::ExecuteCommandOutput> {
    ensure!(request.interactive == Some(true), INVALID, "Interactive is the only mode supported currently.");
    ensure!(!text(&request.command).is_empty(), INVALID, "Command cannot be empty.");
    let cluster = &cx.ecs.cluster(&request.cluster)?.name;
    let Some(task) = find(cx, cluster, text(&request.task)) else {
        refuse!(INVALID, "The referenced task was not found.")
    };
    let container = match (&request.container, &task.containers[..]) {
        (None, [only]) => Some(only),
        (None, _) => {
            refuse!(INVALID, "For tasks containing multiple containers, you must specify a container name.")
        }
        (Some(name), all) => all.iter().find(|container| container.name == *name),
    };
    let Some(container) = container else { refuse!(INVALID, "The container does not exist in the task.") };
    ensure!(
        task.execute_command && task.status == Status::Running && container.exit_code.is_none(),
        INVALID,
        "The execute command failed because execute command was not enabled when the task was run or the \
         execute command agent isn't running. Wait and try again or run a new task with execute command \
         enabled and try again."
    );
    ensure!(
        is_connected(cx, task),
        "TargetNotConnectedException",
        "The execute command failed due to an internal error. Try again later."
    );
    let (task_arn, container_name) = (Some(task.arn(&cx.env)), Some(container.name.clone()));
    let cluster_arn = Some(cx.env.arn("ecs", format_args!("cluster/{cluster}")));
    let ssm::StartSessionOutput { session_id, token_value, stream_url } = grant(cx, "ecs-execute-command");
    let session = Some(api::Session { session_id, token_value, stream_url, ..Default::default() });
    Ok(api::ExecuteCommandOutput {
        cluster_arn,
        task_arn,
        container_name,
        interactive: Some(true),
        session,
        ..Default::default()
    })
}

pub fn start_session(cx: &mut Cx, request: ssm::StartSession) -> Reply<ssm::StartSessionOutput> {
    let target = text(&request.target);
    let Some(named) = target.strip_prefix("ecs:") else {
        return Err(Refusal::not_simulated("sessions with anything but a container"));
    };
    let needed: &[&str] = match text(&request.document_name) {
        "AWS-StartPortForwardingSession" => &["portNumber"],
        "AWS-StartPortForwardingSessionToRemoteHost" => &["portNumber", "host"],
        other => return Err(Refusal::not_simulated(format_args!("the document {other:?}"))),
    };
    let given = request.parameters.clone().unwrap_or_default();
    ensure!(
        needed.iter().all(|name| given.contains_key(*name))
            && given.keys().all(|name| name == "localPortNumber" || needed.contains(&name.as_str())),
        "InvalidParameters",
        "The parameters do not fit the document."
    );
    let is_named = |task: &&Task| {
        task.containers
            .iter()
            .any(|it| named == format!("{}_{}_{}", task.cluster, task.id, task.runtime_id(it)))
    };
    let task = cx.ecs.live_tasks().find(is_named).filter(|task| task.execute_command);
    ensure!(
        task.is_some_and(|task| is_connected(cx, task)),
        "TargetNotConnected",
        "{target} is not connected."
    );
    Ok(grant(cx, "sandbox"))
}

/// The agent opens its channels with the task's role, over the task's network.
fn is_connected(cx: &Cx, task: &Task) -> bool {
    let role = cx.ecs.revision(&task.definition).and_then(|it| it.definition.task_role_arn.as_deref());
    let may_open =
        |channel| cx.iam.allows(&cx.env, role.unwrap_or_default(), &format!("ssmmessages:{channel}"), "*");
    let interface = cx.ec2.interfaces.get(&task.interface);
    CHANNELS.into_iter().all(may_open)
        && interface.is_some_and(|it| cx.ec2.reaches(it, Destination::Service("ssmmessages")).is_ok())
}

fn grant(cx: &mut Cx, caller: &str) -> ssm::StartSessionOutput {
    let id = format!("{caller}-{}", cx.ids.hex(17));
    ssm::StartSessionOutput {
        // The name can never resolve, so a real plugin gets nowhere with it.
        stream_url: Some(format!("wss://ssmmessages.invalid/v1/data-channel/{id}")),
        token_value: Some(format!("sandbox-token-{}", cx.ids.hex(32))),
        session_id: Some(id),
    }
}

//! Whether a task can start, which follows from what was built around it.
//!
//! Guide: "Amazon ECS task execution IAM role", "CannotPullContainer task errors" and "Troubleshooting
//! ResourceInitializationError errors". Reported texts.

use ecsmith_aws::ecs as api;

use super::Task;
use crate::context::Cx;
use crate::ecs::definitions::{LogDestination, ecr_repository};
use crate::text::{last_segment, text};
use crate::world::Behaviour;

const REGISTRY_AUTH: &str = "ResourceInitializationError: unable to pull secrets or registry auth";
const LOGGER: &str = "ResourceInitializationError: failed to validate logger args";
const PULL: &str =
    "CannotPullContainerError: pull image manifest has been retried 5 time(s): failed to resolve ref";

/// Gives the stopped reason if the task cannot start.
pub fn check(cx: &Cx, task: &Task, definition: &api::TaskDefinition) -> Result<(), String> {
    // Guide: on a host, a task with no execution role goes by the instance's.
    let own = definition.execution_role_arn.as_deref();
    let role =
        own.or_else(|| cx.ec2.instances.get(&task.berth.as_ref()?.instance)?.role(cx)).unwrap_or_default();
    let startup = Startup { cx, task, role, connected: is_connected(cx, task) };
    let containers = &definition.container_definitions;
    containers.iter().try_for_each(|container| startup.sign_in(text(&container.image)))?;
    containers.iter().filter_map(LogDestination::of).try_for_each(|logs| startup.open_stream(&logs))?;
    task.containers.iter().try_for_each(|container| startup.pull(&container.image, container.behaviour))
}

/// On a host it is the agent that pulls images and sends logs, over the host's own interface.
pub fn is_connected(cx: &Cx, task: &Task) -> bool {
    if let Some(berth) = &task.berth {
        return cx.ec2.instances.get(&berth.instance).is_some_and(|instance| instance.is_online(cx.ec2));
    }
    cx.ec2.interfaces.get(&task.interface).is_some_and(|interface| cx.ec2.way_out(interface).is_ok())
}

struct Startup<'a> {
    cx: &'a Cx<'a>,
    task: &'a Task,
    role: &'a str,
    connected: bool,
}

impl Startup<'_> {
    fn permit(&self, action: &str, resource: &str) -> Result<(), String> {
        let env = &self.cx.env;
        if self.cx.iam.allows(env, self.role, action, resource) {
            return Ok(());
        }
        Err(format!(
            "AccessDeniedException: User: arn:{}:sts::{}:assumed-role/{}/{} is not authorized to perform: \
             {action} on resource: {resource}",
            env.partition,
            env.account(),
            last_segment(self.role),
            self.task.id
        ))
    }

    fn sign_in(&self, image: &str) -> Result<(), String> {
        match ecr_repository(image) {
            None => Ok(()),
            Some(_) if !self.connected => Err(format!(
                "{REGISTRY_AUTH}: The task cannot pull registry auth from Amazon ECR: There is a connection \
                 issue between the task and Amazon ECR. Check your task network configuration."
            )),
            Some(_) => self.permit("ecr:GetAuthorizationToken", "*").map_err(|denial| {
                format!(
                    "{REGISTRY_AUTH}: execution resource retrieval failed: unable to retrieve ecr registry \
                     auth: {denial}"
                )
            }),
        }
    }

    /// Unverified: a role that may create the stream but not write to it stops the task too.
    fn open_stream(&self, logs: &LogDestination) -> Result<(), String> {
        if !self.connected {
            return Err(format!(
                "{LOGGER}: The task cannot find the Amazon CloudWatch log group defined in the task \
                 definition. There is a connection issue between the task and Amazon CloudWatch. Check your \
                 network configuration."
            ));
        }
        let failed = |cause: String| {
            format!(
                "{LOGGER}: create stream has been retried 1 times: failed to create Cloudwatch log stream: \
                 {cause}"
            )
        };
        let arn = |stream: &str| {
            self.cx.env.arn("logs", format_args!("log-group:{}:log-stream:{stream}", logs.group))
        };
        let streams = self.task.containers.iter().filter_map(|container| container.logs.as_ref());
        for (_, stream) in streams.filter(|(group, _)| group == logs.group) {
            self.permit("logs:CreateLogStream", &arn(stream)).map_err(failed)?;
            self.permit("logs:PutLogEvents", &arn(stream)).map_err(failed)?;
        }
        match (self.cx.logs.has_group(logs.group), logs.creates_group) {
            (true, _) => Ok(()),
            (false, true) => self.permit("logs:CreateLogGroup", &arn("")).map_err(failed),
            (false, false) => {
                Err(failed("ResourceNotFoundException: The specified log group does not exist.".to_owned()))
            }
        }
    }

    fn pull(&self, image: &str, behaviour: Behaviour) -> Result<(), String> {
        if !self.connected {
            return Err(format!("{PULL} {image}: failed to do request: dial tcp: i/o timeout"));
        }
        if let Some((account, region, name)) = ecr_repository(image) {
            let repository =
                format!("arn:{}:ecr:{region}:{account}:repository/{name}", self.cx.env.partition);
            for action in ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"] {
                self.permit(action, &repository)
                    .map_err(|denial| format!("{PULL} {image}: 403 Forbidden: {denial}"))?;
            }
        }
        if behaviour == Behaviour::Missing {
            Err(format!("{PULL} {image}: {image}: not found"))
        } else {
            Ok(())
        }
    }
}

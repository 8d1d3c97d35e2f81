//! The order among a task's containers.
//!
//! Model: ContainerDependency. Reported texts.

use ecsmith_aws::ecs::{ContainerCondition as Condition, ContainerDefinition, LogDriver, TaskDefinition};

use super::logging;
use crate::ecs::{CLIENT, check_enum};
use crate::refusal::Reply;
use crate::text::text;

/// The containers that one waits for, by name. Model: links and `volumesFrom` act as START. Guide, "Send
/// Amazon ECS logs to an AWS service or AWS Partner": a log router starts before those that use it.
pub fn prerequisites<'a>(
    task: &'a TaskDefinition,
    container: &'a ContainerDefinition,
) -> impl Iterator<Item = (&'a str, Condition)> {
    let routed = logging::driver(container) == Some(&LogDriver::Awsfirelens);
    let router = logging::routers(task).filter(move |router| routed && router.name != container.name);
    declared(container).chain(router.map(|router| (text(&router.name), Condition::Start)))
}

fn declared(container: &ContainerDefinition) -> impl Iterator<Item = (&str, Condition)> {
    let links = container.links.iter().filter_map(|link| link.split(':').next());
    let sources = container.volumes_from.iter().map(|from| text(&from.source_container));
    let explicit = container.depends_on.iter().map(|dependency| {
        (text(&dependency.container_name), dependency.condition.clone().unwrap_or_else(|| "".into()))
    });
    explicit.chain(links.chain(sources).map(|name| (name, Condition::Start)))
}

pub fn check(task: &TaskDefinition) -> Reply<()> {
    for (name, condition) in task.container_definitions.iter().flat_map(declared) {
        check_enum("condition", Some(&condition), Condition::VALUES)?;
        let Some(other) = task.container_definitions.iter().find(|other| text(&other.name) == name) else {
            refuse!(CLIENT, "Cannot depend on container '{name}' because it does not exist.");
        };
        match condition {
            Condition::Healthy => ensure!(
                other.health_check.is_some(),
                CLIENT,
                "A dependency container with HEALTHY condition must have health check configured."
            ),
            Condition::Success | Condition::Complete => ensure!(
                other.essential == Some(false),
                CLIENT,
                "A dependency container with SUCCESS or COMPLETE condition cannot be an essential container."
            ),
            _ => {}
        }
    }
    ensure!(!has_cycle(task), CLIENT, "Container dependencies should not have a cycle");
    Ok(())
}

/// Takes away the containers that wait for none of the rest, until none is left or none can go.
fn has_cycle(task: &TaskDefinition) -> bool {
    let mut left: Vec<_> = task.container_definitions.iter().collect();
    loop {
        let names: Vec<_> = left.iter().map(|container| text(&container.name)).collect();
        left.retain(|container| declared(container).any(|(name, _)| names.contains(&name)));
        if left.len() == names.len() {
            return !left.is_empty();
        }
    }
}

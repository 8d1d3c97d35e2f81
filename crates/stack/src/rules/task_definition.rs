//! RegisterTaskDefinition's refusals (ECS API model, `ContainerDefinition` and `HealthCheck`).

use ecsmith_aws::{Structure, ecs};

use super::{Findings, fargate};
use crate::text;

const MOST_BYTES: usize = 64 * 1024;
const LONGEST_NAME: usize = 255;

pub(super) fn check(request: &ecs::RegisterTaskDefinition, findings: &mut Findings<'_>) {
    let is_fargate = request.requires_compatibilities.contains(&ecs::Compatibility::Fargate);
    if let (true, Ok(cpu), Ok(memory)) =
        (is_fargate, text(&request.cpu).parse(), text(&request.memory).parse())
        && let Err(bad) = fargate::check(cpu, memory)
    {
        findings.refuse(bad.member, bad.message, bad.fix);
    }
    if !is_fargate {
        findings.within("cpu", "a task's CPU units", text(&request.cpu).parse().ok(), 128..=196_608, "");
    }
    network_mode(request, findings);
    if let Some(excess) = text(&request.family).len().checked_sub(LONGEST_NAME).filter(|excess| *excess > 0) {
        let message = "the names of the stack and the service are too long for a task definition's family";
        findings.refuse("family", message, format!("shorten them by {excess} characters in all"));
    }
    if request.to_json().to_string().len() > MOST_BYTES {
        findings.refuse(
            "",
            "the task definition is over AWS's limit of 64 KiB",
            "move large values out of `env` and `command`",
        );
    }
    for (index, definition) in request.container_definitions.iter().enumerate() {
        container(definition, &format!("containerDefinitions[{index}]"), is_fargate, findings);
    }
}

fn network_mode(request: &ecs::RegisterTaskDefinition, findings: &mut Findings<'_>) {
    use ecs::Compatibility::{Fargate, ManagedInstances};
    use ecs::NetworkMode::{Awsvpc, Host};
    let has_ports = request.container_definitions.iter().any(|container| !container.port_mappings.is_empty());
    let (message, fix) = match (&request.requires_compatibilities[..], &request.network_mode) {
        ([Fargate], mode) if *mode != Some(Awsvpc) => {
            ("Fargate has only the awsvpc network mode", "remove `network_mode`, or set `capacity` to a pool")
        }
        ([ManagedInstances], mode) if !matches!(mode, Some(Awsvpc | Host)) => {
            ("a managed pool has only the awsvpc and host network modes", "use one of those")
        }
        (_, Some(ecs::NetworkMode::None)) if has_ports => {
            ("a task without a network cannot have a port", "remove `port` and `http`, or use another mode")
        }
        _ => return,
    };
    findings.refuse("networkMode", message, fix);
}

fn container(
    container: &ecs::ContainerDefinition,
    path: &str,
    is_fargate: bool,
    findings: &mut Findings<'_>,
) {
    let member = |name: &str| format!("{path}.{name}");
    if let Some((message, fix)) = bad_image(text(&container.image)) {
        findings.refuse(&member("image"), message, fix);
    }
    if is_fargate && !container.resource_requirements.is_empty() {
        let fix = "add a pool under `capacity`, such as `gpu: {instance_type: g5.xlarge}`, and name it in the service's `capacity`";
        findings.refuse(&member("resourceRequirements"), "Fargate has no GPUs", fix);
    }
    if is_fargate {
        findings.within(
            &member("stopTimeout"),
            "a stop timeout on Fargate",
            container.stop_timeout,
            2..=120,
            "s",
        );
    }
    if let Some(check) = &container.health_check {
        findings.within(
            &member("healthCheck.interval"),
            "a health check interval",
            check.interval,
            5..=300,
            "s",
        );
        findings.within(&member("healthCheck.timeout"), "a health check timeout", check.timeout, 2..=60, "s");
        findings.within(&member("healthCheck.retries"), "health check retries", check.retries, 1..=10, "");
        findings.within(
            &member("healthCheck.startPeriod"),
            "a start period",
            check.start_period,
            0..=300,
            "s",
        );
    }
    for (index, variable) in container.environment.iter().enumerate() {
        if text(&variable.name).is_empty() || text(&variable.name).contains('=') {
            let member = member(&format!("environment[{index}]"));
            findings.refuse(
                &member,
                "a variable's name cannot be empty or hold `=`",
                "write it as `NAME: value`",
            );
        }
    }
}

/// ECS refuses some of these outright. The rest it accepts, and then no task can start.
fn bad_image(image: &str) -> Option<(&'static str, &'static str)> {
    let repository = image.split('@').next().unwrap_or_default();
    let last = repository.rsplit('/').next().unwrap_or_default();
    let (name, tag) = last.split_once(':').map_or((last, None), |(name, tag)| (name, Some(tag)));
    if image.contains("://") {
        Some(("an image is not a URL", "leave out the scheme, such as `https://`"))
    } else if !image
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "-_.:/@#".contains(character))
    {
        Some((
            "an image's name may hold only letters, digits and `-_.:/@#`",
            "write it as `registry/repository:tag`",
        ))
    } else if name.is_empty() || tag == Some("") || image.starts_with('/') || image.ends_with('@') {
        Some((
            "part of the image's name is empty",
            "write it as `registry/repository:tag`, and check any variable in it",
        ))
    } else if name.contains(|character: char| character.is_ascii_uppercase()) {
        Some(("a repository's name must be in lower case", "only the tag after `:` may have capitals"))
    } else if image.len() > LONGEST_NAME {
        Some(("an image's name may have at most 255 characters", "use a shorter repository or tag"))
    } else {
        None
    }
}

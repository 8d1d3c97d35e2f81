//! What RegisterTaskDefinition refuses in one container.
//!
//! Model: ContainerDefinition and the shapes under it. Reported texts.

use std::ops::RangeInclusive;

use ecsmith_aws::ecs::{self as api, ContainerDefinition, TaskDefinition};

use super::rules::{amount, refuse_on_fargate};
use crate::ecs::{CLIENT, is_valid_name};
use crate::refusal::Reply;
use crate::text::{is_name, text};

/// Where the awslogs driver sends a container's output.
pub struct LogDestination<'a> {
    pub region: &'a str,
    pub group: &'a str,
    pub prefix: &'a str,
    pub creates_group: bool,
}

impl<'a> LogDestination<'a> {
    pub fn of(container: &'a ContainerDefinition) -> Option<Self> {
        let logs = container
            .log_configuration
            .as_ref()
            .filter(|logs| logs.log_driver == Some(api::LogDriver::Awslogs))?;
        let option =
            |key| logs.options.as_ref().and_then(|options| options.get(key)).map_or("", String::as_str);
        Some(Self {
            region: option("awslogs-region"),
            group: option("awslogs-group"),
            prefix: option("awslogs-stream-prefix"),
            creates_group: option("awslogs-create-group") == "true",
        })
    }
}

/// The account, region and repository of an image in a private ECR registry.
pub fn ecr_repository(image: &str) -> Option<(&str, &str, &str)> {
    let (host, path) = image.split_once('/')?;
    let (account, rest) = host.split_once(".dkr.ecr.").or_else(|| host.split_once(".dkr.ecr-fips."))?;
    Some((account, rest.split('.').next()?, path.split([':', '@']).next()?))
}

pub fn check(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    ensure!(
        is_valid_name(text(&container.name)),
        CLIENT,
        "Container.name should not be null or empty, or contain invalid characters."
    );
    ensure!(!text(&container.image).is_empty(), CLIENT, "Container.image should not be null or empty.");
    ensure!(
        is_name(text(&container.image), 255, "-_:./#@"),
        CLIENT,
        "Container.image contains invalid characters."
    );
    let named = container.environment.iter().all(|variable| !text(&variable.name).is_empty());
    ensure!(named, CLIENT, "Environment variable name cannot be null or blank.");
    ensure!(
        container.environment_files.len() <= 10,
        CLIENT,
        "A container can have at most 10 environment files."
    );
    ensure!(
        container.secrets.is_empty() || task.execution_role_arn.is_some(),
        CLIENT,
        "When you are specifying container secrets, you must also specify a value for 'executionRoleArn'."
    );
    if let Some(logs) = LogDestination::of(container) {
        ensure!(
            !logs.region.is_empty() && !logs.group.is_empty(),
            CLIENT,
            "Log driver awslogs requires options: awslogs-region, awslogs-group"
        );
    }
    check_memory(task, container)?;
    check_network(task, container)?;
    check_references(task, container)?;
    container.health_check.as_ref().map_or(Ok(()), check_health)
}

fn check_memory(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    let (name, limit, reservation) = (text(&container.name), container.memory, container.memory_reservation);
    let of_task = amount(&task.memory);
    ensure!(
        limit.or(reservation).or(of_task).is_some(),
        CLIENT,
        "Invalid setting for container '{name}'. At least one of 'memory' or 'memoryReservation' must be \
         specified."
    );
    ensure!(
        limit.is_none() || reservation <= limit,
        CLIENT,
        "Invalid setting for container '{name}'. 'memory' must be greater than or equal to \
         'memoryReservation'."
    );
    ensure!(
        of_task.is_none() || limit.max(reservation) <= of_task,
        CLIENT,
        "The 'memory' setting for container '{name}' is greater than for the task."
    );
    Ok(())
}

fn check_network(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    let mode = task.network_mode.as_ref().map_or("bridge", |mode| mode.as_str());
    for mapping in &container.port_mappings {
        ensure!(mode != "none", CLIENT, "Port mappings are not supported when networkMode=none.");
        let valid =
            matches!(mapping.container_port, Some(1..=65535)) || mapping.container_port_range.is_some();
        ensure!(valid, CLIENT, "Invalid 'containerPort' setting for container '{}'.", text(&container.name));
        let same = mode == "bridge" || mapping.host_port == mapping.container_port;
        ensure!(
            same,
            CLIENT,
            "When networkMode={mode}, the host ports and container ports in port mappings must match."
        );
        let well_named = |name: &String| {
            is_name(name, 64, "_-") && !name.starts_with('-') && *name == name.to_ascii_lowercase()
        };
        ensure!(
            mapping.name.as_ref().is_none_or(well_named),
            CLIENT,
            "A port mapping's name must be up to 64 lowercase letters, numbers, underscores and hyphens."
        );
    }
    let host_settings = [
        ("Links", !container.links.is_empty()),
        ("Hostname", container.hostname.is_some()),
        ("Extra hosts", !container.extra_hosts.is_empty()),
        ("DNS servers", !container.dns_servers.is_empty()),
    ];
    for (setting, used) in host_settings {
        ensure!(
            !used || mode != "awsvpc",
            CLIENT,
            "{setting} are not supported on container when networkMode=awsvpc."
        );
    }
    Ok(())
}

fn check_references(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    for mount in &container.mount_points {
        let known = task.volumes.iter().any(|volume| volume.name == mount.source_volume);
        ensure!(known, CLIENT, "Unknown volume '{}'.", text(&mount.source_volume));
    }
    for dependency in &container.depends_on {
        let Some(other) =
            task.container_definitions.iter().find(|other| other.name == dependency.container_name)
        else {
            refuse!(
                CLIENT,
                "Cannot depend on container '{}' because it does not exist.",
                text(&dependency.container_name)
            );
        };
        match dependency.condition.as_ref().map_or("", |condition| condition.as_str()) {
            "HEALTHY" => ensure!(
                other.health_check.is_some(),
                CLIENT,
                "A dependency container with HEALTHY condition must have health check configured."
            ),
            "SUCCESS" | "COMPLETE" => {
                ensure!(
                    other.essential == Some(false),
                    CLIENT,
                    "A dependency container with SUCCESS or COMPLETE condition cannot be an essential \
                     container."
                );
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_range(value: Option<i32>, what: &str, range: RangeInclusive<i32>) -> Reply<()> {
    ensure!(
        value.is_none_or(|value| range.contains(&value)),
        CLIENT,
        "{what} must be between {} and {}.",
        range.start(),
        range.end()
    );
    Ok(())
}

fn check_health(check: &api::HealthCheck) -> Reply<()> {
    let runnable = matches!(&check.command[..], [kind, _, ..] if kind == "CMD" || kind == "CMD-SHELL");
    ensure!(runnable, CLIENT, "You must specify a health check command that starts with CMD or CMD-SHELL.");
    check_range(check.interval, "Health check interval", 5..=300)?;
    check_range(check.timeout, "Health check timeout", 2..=60)?;
    check_range(check.retries, "Health check retries", 1..=10)?;
    check_range(check.start_period, "Health check start period", 0..=300)
}

pub fn check_fargate(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    let linux = container.linux_parameters.clone().unwrap_or_default();
    refuse_on_fargate([
        ("privileged", container.privileged == Some(true)),
        ("GPU", !container.resource_requirements.is_empty()),
        ("devices", !linux.devices.is_empty()),
        ("sharedMemorySize", linux.shared_memory_size.is_some()),
        ("swap", linux.max_swap.is_some() || linux.swappiness.is_some()),
    ])?;
    check_range(container.stop_timeout, "On Fargate, the container stop timeout", 2..=120)?;
    let has_role = task.execution_role_arn.is_some();
    let from_ecr = ecr_repository(text(&container.image)).is_some();
    ensure!(
        has_role || !from_ecr,
        CLIENT,
        "Fargate requires task definition to have execution role ARN to support ECR images."
    );
    if let Some(logs) = LogDestination::of(container) {
        ensure!(
            has_role,
            CLIENT,
            "Fargate requires task definition to have execution role ARN to support log driver awslogs."
        );
        ensure!(
            !logs.prefix.is_empty(),
            CLIENT,
            "Fargate requires log configuration options to include awslogs-stream-prefix to support log \
             driver awslogs."
        );
    }
    match container
        .log_configuration
        .as_ref()
        .and_then(|logs| logs.log_driver.as_ref())
        .map(|driver| driver.as_str())
    {
        None | Some("awslogs" | "splunk") => {}
        Some("awsfirelens") => {
            let has_router =
                task.container_definitions.iter().any(|other| other.firelens_configuration.is_some());
            ensure!(
                has_router,
                CLIENT,
                "When awsfirelens log driver is specified in log configuration, a firelens configuration \
                 object must be configured for one of the containers."
            );
        }
        Some(driver) => refuse!(
            CLIENT,
            "{driver} is not a valid log driver for Fargate. Must be one of [awslogs, splunk, awsfirelens]"
        ),
    }
    Ok(())
}

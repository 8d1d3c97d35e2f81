//! What RegisterTaskDefinition refuses in one container.
//!
//! Model: ContainerDefinition and the shapes under it. Reported texts.

use std::ops::RangeInclusive;

use ecsmith_aws::ecs::{self as api, ContainerDefinition, TaskDefinition};

use super::rules::amount;
use super::{inputs, linux};
use crate::ecs::{CLIENT, check_enum, is_valid_name};
use crate::refusal::Reply;
use crate::text::{is_name, text};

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
    check_image(text(&container.image))?;
    check_enum(
        "versionConsistency",
        container.version_consistency.as_ref(),
        api::VersionConsistency::VALUES,
    )?;
    ensure!(
        container.credential_specs.len() <= 1,
        CLIENT,
        "A container can have at most one credential spec."
    );
    check_memory(task, container)?;
    inputs::check(task, container)?;
    linux::check(task, container)?;
    container.restart_policy.as_ref().map_or(Ok(()), check_restarts)?;
    container.health_check.as_ref().map_or(Ok(()), check_health)
}

fn check_image(image: &str) -> Reply<()> {
    ensure!(!image.is_empty(), CLIENT, "Container.image should not be null or empty.");
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let is_digest = |digest: &str| {
        digest
            .strip_prefix("sha256:")
            .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    ensure!(
        is_name(name, 255, "-_:./#") && digest.is_none_or(is_digest),
        CLIENT,
        "Container.image contains invalid characters."
    );
    Ok(())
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

pub fn check_range(value: Option<i32>, what: &str, range: RangeInclusive<i32>) -> Reply<()> {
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

fn check_restarts(policy: &api::ContainerRestartPolicy) -> Reply<()> {
    ensure!(policy.enabled.is_some(), CLIENT, "A restart policy must say whether it is enabled.");
    ensure!(
        policy.ignored_exit_codes.len() <= 50,
        CLIENT,
        "A restart policy can ignore at most 50 exit codes."
    );
    check_range(policy.restart_attempt_period, "The restart attempt period", 60..=1800)
}

//! What RegisterTaskDefinition refuses in a task as a whole.
//!
//! Guide: "Task definition parameters" and "Task definition differences for Fargate". Reported texts.

use ecsmith_aws::{List, ecs as api};

use super::platforms::{check_fargate, check_windows, windows_family};
use super::{containers, dependencies, logging, ports, volumes};
use crate::ecs::placement::expression;
use crate::ecs::{CLIENT, check_enum, is_valid_name};
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, text};

pub fn check(definition: &api::TaskDefinition) -> Reply<()> {
    ensure!(is_valid_name(text(&definition.family)), CLIENT, "Family contains invalid characters.");
    check_enums(definition)?;
    check_containers(definition)?;
    ports::check(definition)?;
    dependencies::check(definition)?;
    logging::check(definition)?;
    volumes::check(definition)?;
    // Model, RegisterTaskDefinition.cpu and placementConstraints.
    let in_range = amount(&definition.cpu).is_none_or(|cpu| (128..=196_608).contains(&cpu));
    ensure!(in_range, CLIENT, "Invalid 'cpu' setting for task.");
    ensure!(
        definition.placement_constraints.len() <= 10,
        CLIENT,
        "placementConstraints can have at most 10 items."
    );
    for constraint in &definition.placement_constraints {
        check_enum("type", constraint.r#type.as_ref(), api::TaskDefinitionPlacementConstraintType::VALUES)?;
        expression::check(text(&constraint.expression))?;
    }
    ensure!(
        suits_managed_instances(definition)
            || !definition.requires_compatibilities.contains(&api::Compatibility::ManagedInstances),
        CLIENT,
        "Managed Instances only supports network modes awsvpc and host."
    );
    if let Some(storage) = &definition.ephemeral_storage {
        ensure!(
            matches!(storage.size_in_gi_b, Some(21..=200)),
            CLIENT,
            "EphemeralStorage size should be between 21 and 200 GiB."
        );
        let on_ec2 = definition.requires_compatibilities.contains(&api::Compatibility::Ec2);
        ensure!(!on_ec2, CLIENT, "Tasks using the EC2 launch type do not support ephemeralStorage.");
    }
    if windows_family(definition).is_some() {
        check_windows(definition)?;
    }
    if definition.requires_compatibilities.contains(&api::Compatibility::Fargate) {
        check_fargate(definition)?;
    }
    Ok(())
}

/// Model, TaskDefinition.compatibilities: whatever the definition would pass for, asked for or not.
/// Unverified: Managed Instances must be asked for.
pub fn compatibilities(definition: &api::TaskDefinition) -> List<api::Compatibility> {
    let fargate = check_fargate(definition).is_ok().then_some(api::Compatibility::Fargate);
    let managed = definition
        .requires_compatibilities
        .iter()
        .find(|kind| **kind == api::Compatibility::ManagedInstances);
    std::iter::once(api::Compatibility::Ec2).chain(fargate).chain(managed.cloned()).collect()
}

/// Guide, "Task definition differences for Amazon ECS Managed Instances".
fn suits_managed_instances(definition: &api::TaskDefinition) -> bool {
    matches!(definition.network_mode, Some(api::NetworkMode::Awsvpc | api::NetworkMode::Host))
}

pub fn amount(size: &Option<String>) -> Option<i32> {
    size.as_ref()?.parse().ok()
}

fn check_enums(definition: &api::TaskDefinition) -> Reply<()> {
    let platform = definition.runtime_platform.clone().unwrap_or_default();
    check_enum("cpuArchitecture", platform.cpu_architecture, api::CPUArchitecture::VALUES)?;
    check_enum("operatingSystemFamily", platform.operating_system_family, api::OSFamily::VALUES)?;
    check_enum("networkMode", definition.network_mode.as_ref(), api::NetworkMode::VALUES)?;
    for compatibility in &definition.requires_compatibilities {
        check_enum("requiresCompatibilities", Some(compatibility), api::Compatibility::VALUES)?;
    }
    check_enum("ipcMode", definition.ipc_mode.as_ref(), api::IpcMode::VALUES)?;
    check_enum("pidMode", definition.pid_mode.as_ref(), api::PidMode::VALUES)
}

fn check_containers(definition: &api::TaskDefinition) -> Reply<()> {
    let all = &definition.container_definitions;
    ensure!(!all.is_empty(), CLIENT, "Container list cannot be empty.");
    ensure!(all.len() <= 10, CLIENT, "Too many containers: a task definition can have at most 10.");
    all.iter().try_for_each(|container| containers::check(definition, container))?;
    ensure!(
        all.iter().any(|container| container.essential == Some(true)),
        CLIENT,
        "Task definition doesn't have any essential container"
    );
    if let Some(name) = first_duplicate(all.iter().map(|container| text(&container.name))) {
        refuse!(CLIENT, "Container names must be unique: '{name}' is used more than once.");
    }
    let cpu: i64 = all.iter().filter_map(|container| container.cpu).map(i64::from).sum();
    let fits = amount(&definition.cpu).is_none_or(|limit| cpu <= limit.into());
    ensure!(
        fits,
        CLIENT,
        "The sum of all container 'cpu' values cannot be greater than the value of the task 'cpu'."
    );
    Ok(())
}

/// Any valid definition can be registered, but not all of them can be run faithfully.
pub fn check_runnable(definition: &api::TaskDefinition) -> Reply<()> {
    for volume in &definition.volumes {
        not_simulated!(volume => s3files_volume_configuration);
    }
    for container in &definition.container_definitions {
        if container.resource_requirements.iter().any(|it| it.r#type != Some(api::ResourceType::Gpu)) {
            return Err(Refusal::not_simulated("resource requirements other than GPUs"));
        }
    }
    Ok(())
}

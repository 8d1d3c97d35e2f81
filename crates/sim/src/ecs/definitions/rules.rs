//! What RegisterTaskDefinition refuses in a task as a whole.
//!
//! Guide: "Task definition parameters" and "Task definition differences for Fargate". Reported texts.

use ecsmith_aws::{List, ecs as api};

use super::containers;
use crate::ecs::placement::expression;
use crate::ecs::{CLIENT, check_enum, is_valid_name};
use crate::refusal::Reply;
use crate::text::{first_duplicate, text};

pub fn check(definition: &api::TaskDefinition) -> Reply<()> {
    ensure!(is_valid_name(text(&definition.family)), CLIENT, "Family contains invalid characters.");
    check_enums(definition)?;
    check_containers(definition)?;
    check_volumes(definition)?;
    for constraint in &definition.placement_constraints {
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
    let mut mappings = definition.container_definitions.iter().flat_map(|container| &container.port_mappings);
    mappings.try_for_each(|mapping| {
        check_enum("protocol", mapping.protocol.as_ref(), api::TransportProtocol::VALUES)
    })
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
    let mappings = || all.iter().flat_map(|container| &container.port_mappings);
    if let Some(name) = first_duplicate(mappings().filter_map(|mapping| mapping.name.as_ref())) {
        refuse!(CLIENT, "Port mapping name '{name}' is used more than once.");
    }
    let host_ports = mappings()
        .filter_map(|mapping| Some((mapping.host_port.filter(|&port| port != 0)?, &mapping.protocol)));
    if let Some((port, _)) = first_duplicate(host_ports) {
        refuse!(CLIENT, "TCP host port '{port}' is mapped multiple times in task.");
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

pub fn volume_types(volume: &api::Volume) -> usize {
    let types = [
        volume.host.is_some(),
        volume.docker_volume_configuration.is_some(),
        volume.efs_volume_configuration.is_some(),
        volume.s3files_volume_configuration.is_some(),
        volume.fsx_windows_file_server_volume_configuration.is_some(),
    ];
    types.into_iter().filter(|&set| set).count()
}

fn check_volumes(definition: &api::TaskDefinition) -> Reply<()> {
    for volume in &definition.volumes {
        ensure!(is_valid_name(text(&volume.name)), CLIENT, "Volume name contains invalid characters.");
        ensure!(
            volume_types(volume) <= 1,
            CLIENT,
            "When the volume parameter is specified, only one volume configuration type should be used."
        );
        // Model, EFSVolumeConfiguration and EFSAuthorizationConfig.
        if let Some(efs) = &volume.efs_volume_configuration
            && let Some(authorization) = &efs.authorization_config
        {
            let access_point = authorization.access_point_id.is_some();
            let needs_encryption =
                access_point || authorization.iam.as_ref().is_some_and(|iam| iam.as_str() == "ENABLED");
            let encrypted =
                efs.transit_encryption.as_ref().is_some_and(|encryption| encryption.as_str() == "ENABLED");
            ensure!(
                encrypted || !needs_encryption,
                CLIENT,
                "EFS IAM authorization and access points require TransitEncryption to be enabled."
            );
            let at_root = matches!(text(&efs.root_directory), "" | "/");
            ensure!(
                at_root || !access_point,
                CLIENT,
                "When using an EFS access point, the root directory must either be set to \"/\" or be \
                 omitted."
            );
        }
    }
    let distinct = first_duplicate(definition.volumes.iter().map(|volume| &volume.name)).is_none();
    ensure!(distinct, CLIENT, "Volume names must be unique.");
    Ok(())
}

/// Model, RegisterTaskDefinition.memory. The largest size is from CloudFormation's linter, rule E3047.
fn is_fargate_size(cpu: i32, memory: i32) -> bool {
    let gib = |least: i32, most: i32, step: i32| {
        (least * 1024..=most * 1024).contains(&memory) && memory % (step * 1024) == 0
    };
    match cpu {
        256 => memory == 512 || gib(1, 2, 1),
        512 => gib(1, 4, 1),
        1024 => gib(2, 8, 1),
        2048 => gib(4, 16, 1),
        4096 => gib(8, 30, 1),
        8192 => gib(16, 60, 4),
        16384 => gib(32, 120, 8),
        32768 => [60, 120, 244].into_iter().any(|size| gib(size, size, 1)),
        _ => false,
    }
}

fn check_fargate(definition: &api::TaskDefinition) -> Reply<()> {
    ensure!(
        definition.network_mode == Some(api::NetworkMode::Awsvpc),
        CLIENT,
        "Fargate only supports network mode \u{2018}awsvpc\u{2019}."
    );
    let Some(cpu) = amount(&definition.cpu) else {
        refuse!(CLIENT, "Fargate requires that 'cpu' be defined at the task level.")
    };
    let Some(memory) = amount(&definition.memory) else {
        refuse!(CLIENT, "Fargate requires that 'memory' be defined at the task level.")
    };
    ensure!(
        is_fargate_size(cpu, memory),
        CLIENT,
        "No Fargate configuration exists for given values: {cpu} CPU, {memory} memory."
    );
    let volumes = || definition.volumes.iter();
    refuse_on_fargate([
        ("constraints", !definition.placement_constraints.is_empty()),
        (
            "sourcePath",
            volumes().any(|volume| volume.host.as_ref().is_some_and(|host| host.source_path.is_some())),
        ),
        ("dockerVolumeConfiguration", volumes().any(|volume| volume.docker_volume_configuration.is_some())),
        ("ipcMode", definition.ipc_mode.is_some()),
        ("pidMode host", definition.pid_mode == Some(api::PidMode::Host)),
    ])?;
    definition
        .container_definitions
        .iter()
        .try_for_each(|container| containers::check_fargate(definition, container))
}

/// Takes each feature that Fargate lacks, with whether it is used.
pub fn refuse_on_fargate(features: impl IntoIterator<Item = (&'static str, bool)>) -> Reply<()> {
    match features.into_iter().find(|(_, used)| *used) {
        Some((feature, _)) => refuse!(CLIENT, "Fargate compatible task definitions do not support {feature}"),
        None => Ok(()),
    }
}

//! What Fargate and Windows each lack.
//!
//! Guide: "Amazon ECS task definition differences for Fargate", and the same "for EC2 instances running
//! Windows". Model: each member's notes. Reported texts.

use ecsmith_aws::ecs::{self as api, ContainerDefinition, TaskDefinition};

use super::containers::{check_range, ecr_repository};
use super::logging;
use super::rules::amount;
use crate::ecs::CLIENT;
use crate::refusal::Reply;
use crate::text::text;

/// Its `operatingSystemFamily`, if that is a Windows one.
pub fn windows_family(task: &TaskDefinition) -> Option<&str> {
    let family = task.runtime_platform.as_ref()?.operating_system_family.as_ref()?.as_str();
    family.starts_with("WINDOWS").then_some(family)
}

/// Takes each feature that a platform lacks, with whether it is used.
fn refuse_on(platform: &str, features: impl IntoIterator<Item = (&'static str, bool)>) -> Reply<()> {
    match features.into_iter().find(|(_, used)| *used) {
        Some((feature, _)) => {
            refuse!(CLIENT, "{platform} compatible task definitions do not support {feature}")
        }
        None => Ok(()),
    }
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

pub fn check_fargate(task: &TaskDefinition) -> Reply<()> {
    ensure!(
        task.network_mode == Some(api::NetworkMode::Awsvpc),
        CLIENT,
        "Fargate only supports network mode \u{2018}awsvpc\u{2019}."
    );
    let Some(cpu) = amount(&task.cpu) else {
        refuse!(CLIENT, "Fargate requires that 'cpu' be defined at the task level.")
    };
    let Some(memory) = amount(&task.memory) else {
        refuse!(CLIENT, "Fargate requires that 'memory' be defined at the task level.")
    };
    let windows = windows_family(task);
    ensure!(
        is_fargate_size(cpu, memory) && (windows.is_none() || (1024..=4096).contains(&cpu)),
        CLIENT,
        "No Fargate configuration exists for given values: {cpu} CPU, {memory} memory."
    );
    let retired = |family: &str| ["2016", "2004", "20H2"].iter().any(|release| family.contains(release));
    let any_volume = |test: fn(&api::Volume) -> bool| task.volumes.iter().any(test);
    refuse_on(
        "Fargate",
        [
            ("constraints", !task.placement_constraints.is_empty()),
            ("sourcePath", any_volume(|it| it.host.as_ref().is_some_and(|host| host.source_path.is_some()))),
            ("dockerVolumeConfiguration", any_volume(|it| it.docker_volume_configuration.is_some())),
            (
                "fsxWindowsFileServerVolumeConfiguration",
                any_volume(|it| it.fsx_windows_file_server_volume_configuration.is_some()),
            ),
            ("ipcMode", task.ipc_mode.is_some()),
            ("pidMode host", task.pid_mode == Some(api::PidMode::Host)),
            ("this operatingSystemFamily", windows.is_some_and(retired)),
        ],
    )?;
    task.container_definitions.iter().try_for_each(|container| check_fargate_container(task, container))
}

fn check_fargate_container(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    let linux = container.linux_parameters.clone().unwrap_or_default();
    refuse_on(
        "Fargate",
        [
            ("privileged", container.privileged == Some(true)),
            ("GPU", !container.resource_requirements.is_empty()),
            ("devices", !linux.devices.is_empty()),
            ("sharedMemorySize", linux.shared_memory_size.is_some()),
            ("swap", linux.max_swap.is_some() || linux.swappiness.is_some()),
            ("disableNetworking", container.disable_networking == Some(true)),
            ("dockerSecurityOptions", !container.docker_security_options.is_empty()),
        ],
    )?;
    if let Some(added) = linux.capabilities.iter().flat_map(|it| &it.add).find(|it| *it != "SYS_PTRACE") {
        refuse!(CLIENT, "{added} is not allowed on Fargate.");
    }
    check_range(container.start_timeout, "On Fargate, the container start timeout", 2..=120)?;
    check_range(container.stop_timeout, "On Fargate, the container stop timeout", 2..=120)?;
    ensure!(
        task.execution_role_arn.is_some() || ecr_repository(text(&container.image)).is_none(),
        CLIENT,
        "Fargate requires task definition to have execution role ARN to support ECR images."
    );
    logging::check_fargate(task, container)
}

pub fn check_windows(task: &TaskDefinition) -> Reply<()> {
    let architecture = task.runtime_platform.as_ref().and_then(|platform| platform.cpu_architecture.as_ref());
    let any = |test: fn(&ContainerDefinition) -> bool| task.container_definitions.iter().any(test);
    refuse_on(
        "Windows",
        [
            ("ARM64", architecture == Some(&api::CPUArchitecture::Arm64)),
            ("pidMode", task.pid_mode.is_some()),
            ("ipcMode", task.ipc_mode.is_some()),
            ("proxyConfiguration", task.proxy_configuration.is_some()),
            ("enableFaultInjection", task.enable_fault_injection == Some(true)),
            ("efsVolumeConfiguration", task.volumes.iter().any(|it| it.efs_volume_configuration.is_some())),
            ("firelensConfiguration", any(|it| it.firelens_configuration.is_some())),
            ("links", any(|it| !it.links.is_empty())),
            ("linuxParameters", any(|it| it.linux_parameters.is_some())),
            ("user", any(|it| it.user.is_some())),
            ("disableNetworking", any(|it| it.disable_networking == Some(true))),
            ("privileged", any(|it| it.privileged == Some(true))),
            ("readonlyRootFilesystem", any(|it| it.readonly_root_filesystem == Some(true))),
            ("dnsServers", any(|it| !it.dns_servers.is_empty())),
            ("dnsSearchDomains", any(|it| !it.dns_search_domains.is_empty())),
            ("extraHosts", any(|it| !it.extra_hosts.is_empty())),
            ("ulimits", any(|it| !it.ulimits.is_empty())),
            ("systemControls", any(|it| !it.system_controls.is_empty())),
        ],
    )
}

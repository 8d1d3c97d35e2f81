//! What ECS adds to a task definition, and rewrites, when it stores one.
//!
//! Terraform, ecs/container_definitions.go, undoes the same things in order to compare. It sorts containers
//! and secrets too, so neither keeps its order here.

use ecsmith_aws::{List, ecs as api};

use crate::context::Env;
use crate::ecs::{CLIENT, INVALID, with_new_member};
use crate::ids::fingerprint;
use crate::refusal::Reply;
use crate::text::{is_name, text};

pub fn complete(env: &Env, request: api::RegisterTaskDefinition) -> Reply<api::TaskDefinition> {
    let shares_ports =
        matches!(request.network_mode, Some(api::NetworkMode::Awsvpc | api::NetworkMode::Host));
    let containers = request.container_definitions.into_iter();
    let mut containers: Vec<_> =
        containers.map(|container| complete_container(container, shares_ports)).collect();
    containers.sort_by_cached_key(|container| fingerprint(text(&container.name)));
    let requires = |name: &str| api::Attribute { name: Some(name.to_owned()), ..Default::default() };
    Ok(api::TaskDefinition {
        family: request.family,
        container_definitions: containers.into(),
        task_role_arn: role(env, request.task_role_arn)?,
        execution_role_arn: role(env, request.execution_role_arn)?,
        requires_attributes: std::iter::once(requires("com.amazonaws.ecs.capability.docker-remote-api.1.18"))
            .chain(
                (request.network_mode == Some(api::NetworkMode::Awsvpc))
                    .then(|| requires("ecs.capability.task-eni")),
            )
            .collect(),
        network_mode: request.network_mode,
        volumes: request.volumes.into_iter().map(complete_volume).collect(),
        placement_constraints: present(request.placement_constraints),
        requires_compatibilities: request.requires_compatibilities,
        cpu: size(request.cpu, "cpu", "vcpu")?,
        memory: size(request.memory, "memory", "gb")?,
        pid_mode: request.pid_mode,
        ipc_mode: request.ipc_mode,
        proxy_configuration: request.proxy_configuration,
        ephemeral_storage: request.ephemeral_storage,
        runtime_platform: request.runtime_platform,
        enable_fault_injection: request.enable_fault_injection,
        status: Some(api::TaskDefinitionStatus::Active),
        registered_at: Some(env.now.timestamp()),
        registered_by: Some(env.caller()),
        extra: with_new_member(request.extra),
        ..Default::default()
    })
}

fn present<T>(list: List<T>) -> List<T> {
    list.into_vec().into()
}

/// Model, RegisterTaskDefinition.taskRoleArn: a short name will do. Whether the role exists is not checked.
fn role(env: &Env, role: Option<String>) -> Reply<Option<String>> {
    match role.filter(|role| !role.is_empty()) {
        Some(name) if is_name(&name, 64, "+=,.@_-") => Ok(Some(env.arn("iam", format_args!("role/{name}")))),
        Some(arn) if !arn.starts_with(&env.arn("iam", "role/")) => refuse!(CLIENT, "Role is not valid"),
        arn => Ok(arn),
    }
}

/// Model, RegisterTaskDefinition.cpu and memory: `1 vCPU` and `1GB` are stored as 1024.
fn size(given: Option<String>, member: &str, unit: &str) -> Reply<Option<String>> {
    let Some(given) = given else { return Ok(None) };
    let amount = match given.to_ascii_lowercase().strip_suffix(unit) {
        Some(number) => number.trim().parse::<f64>().ok().map(|number| (number * 1024.0) as i32),
        None => given.parse().ok(),
    };
    let amount = amount
        .filter(|&amount| amount > 0)
        .ok_or_else(|| refusal!(INVALID, "Invalid '{member}' setting for task."))?;
    Ok(Some(amount.to_string()))
}

fn complete_volume(mut volume: api::Volume) -> api::Volume {
    if super::volumes::types(&volume) == 0 {
        volume.host = Some(Default::default());
    }
    // Terraform, ecs/task_definition.go: these have a default, or are computed.
    if let Some(efs) = &mut volume.efs_volume_configuration {
        efs.root_directory.get_or_insert_with(|| "/".to_owned());
    }
    if let Some(docker) = &mut volume.docker_volume_configuration {
        docker.scope.get_or_insert(api::Scope::Task);
        docker.driver.get_or_insert_with(|| "local".to_owned());
    }
    volume
}

fn complete_container(
    mut container: api::ContainerDefinition,
    shares_ports: bool,
) -> api::ContainerDefinition {
    container.cpu.get_or_insert(0);
    container.essential.get_or_insert(true);
    for mapping in container.port_mappings.to_mut() {
        // Model, PortMapping.protocol: any other value stands for tcp.
        if mapping.protocol != Some(api::TransportProtocol::Udp) {
            mapping.protocol = Some(api::TransportProtocol::Tcp);
        }
        if mapping.container_port.is_some() && mapping.host_port.is_none_or(|port| port == 0) {
            mapping.host_port = if shares_ports { mapping.container_port } else { Some(0) };
        }
    }
    // Model, HealthCheck.
    if let Some(check) = &mut container.health_check {
        check.interval.get_or_insert(30);
        check.timeout.get_or_insert(5);
        check.retries.get_or_insert(3);
    }
    // Reported: a log router is made to run as root.
    if container.firelens_configuration.is_some() {
        container.user.get_or_insert_with(|| "0".to_owned());
    }
    if !container.secrets.is_empty() {
        container.secrets.to_mut().sort_by_cached_key(|secret| fingerprint(text(&secret.name)));
    }
    // Reported: the environment comes back in a hash map's order.
    container.environment.to_mut().sort_by_cached_key(|variable| fingerprint(text(&variable.name)));
    api::ContainerDefinition {
        mount_points: present(container.mount_points),
        volumes_from: present(container.volumes_from),
        system_controls: present(container.system_controls),
        extra: with_new_member(container.extra),
        ..container
    }
}

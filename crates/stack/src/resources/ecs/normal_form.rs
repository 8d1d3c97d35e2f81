//! A task definition in the form in which two are compared.
//!
//! ECS fills in defaults, adds empty lists, reorders what has no order, and adds members that are
//! newer than our API model. None of that is a change.

use ecsmith_aws::{Operation, Structure, ecs};
use serde_json::{Map, Value};

/// What a registered revision was asked to be: without what ECS added about it, and without members
/// that the model does not know.
pub(super) fn as_request(registered: &ecs::TaskDefinition) -> ecs::RegisterTaskDefinition {
    let known = ecs::RegisterTaskDefinition::INFO.known_input(registered.to_json());
    // A revision and its request give the members that they share the same types.
    ecs::RegisterTaskDefinition::from_json(known).unwrap_or_default()
}

pub(super) fn normal_form(request: &ecs::RegisterTaskDefinition) -> Value {
    let mut request = request.clone();
    let shares_ports =
        matches!(request.network_mode, Some(ecs::NetworkMode::Awsvpc | ecs::NetworkMode::Host));
    let containers: Map<_, _> = std::mem::take(&mut request.container_definitions)
        .into_iter()
        .map(|mut container| {
            (container.name.take().unwrap_or_default(), normal_container(container, shares_ports))
        })
        .collect();
    request.requires_compatibilities.to_mut().sort();
    request.enable_fault_injection.take_if(|enabled| !*enabled);
    request.task_role_arn.take_if(|arn| arn.is_empty());
    request.pid_mode.take_if(|mode| mode.as_str().is_empty());
    request.ipc_mode.take_if(|mode| mode.as_str().is_empty());
    request.cpu.take_if(|units| units.is_empty());
    request.memory.take_if(|mib| mib.is_empty());

    let mut form = request.to_json();
    form["containers"] = containers.into();
    without_empty(form).unwrap_or_default()
}

fn normal_container(mut container: ecs::ContainerDefinition, shares_ports: bool) -> Value {
    container.essential.get_or_insert(true);
    container.cpu.take_if(|cpu| *cpu == 0);
    container.version_consistency.take_if(|setting| *setting == ecs::VersionConsistency::Enabled);
    for flag in [
        &mut container.disable_networking,
        &mut container.interactive,
        &mut container.privileged,
        &mut container.pseudo_terminal,
        &mut container.readonly_root_filesystem,
    ] {
        flag.take_if(|is_set| !*is_set);
    }
    if let Some(check) = &mut container.health_check {
        check.interval.get_or_insert(30);
        check.timeout.get_or_insert(5);
        check.retries.get_or_insert(3);
        check.start_period.take_if(|seconds| *seconds == 0);
    }
    for port in container.port_mappings.to_mut() {
        port.protocol.get_or_insert(ecs::TransportProtocol::Tcp);
        let default = if shares_ports { port.container_port } else { Some(0) };
        port.host_port.take_if(|host| Some(*host) == default);
    }
    container.port_mappings.to_mut().sort_by_key(|port| (port.container_port, port.protocol.clone()));

    let by_name = |(name, value): (Option<String>, Option<String>)| {
        (name.unwrap_or_default(), Value::from(value.unwrap_or_default()))
    };
    let environment =
        std::mem::take(&mut container.environment).into_iter().map(|pair| (pair.name, pair.value));
    let secrets =
        std::mem::take(&mut container.secrets).into_iter().map(|secret| (secret.name, secret.value_from));
    let mut form = container.to_json();
    form["environment"] = environment.map(by_name).collect();
    form["secrets"] = secrets.map(by_name).collect();
    form
}

/// An empty list or object means the same as none.
fn without_empty(value: Value) -> Option<Value> {
    match value {
        Value::Object(members) => {
            let kept = members.into_iter().filter_map(|(name, member)| Some((name, without_empty(member)?)));
            Some(kept.collect::<Map<_, _>>()).filter(|members| !members.is_empty()).map(Value::Object)
        }
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => {
            Some(items.into_iter().map(|item| without_empty(item).unwrap_or_default()).collect())
        }
        scalar => Some(scalar),
    }
}

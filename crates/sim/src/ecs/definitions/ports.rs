//! What RegisterTaskDefinition refuses in port mappings and network settings.
//!
//! Model: PortMapping and ProxyConfiguration. Reported texts.

use std::ops::RangeInclusive;

use ecsmith_aws::ecs::{self as api, ContainerDefinition, PortMapping, TaskDefinition};

use crate::ecs::{CLIENT, check_enum};
use crate::refusal::Reply;
use crate::text::{first_duplicate, is_name, text};

/// A mapping's `containerPortRange`, if it has one that is well formed.
pub fn port_range(mapping: &PortMapping) -> Option<RangeInclusive<i32>> {
    let (first, last) = mapping.container_port_range.as_ref()?.split_once('-')?;
    let (first, last) = (first.parse().ok()?, last.parse().ok()?);
    (1 <= first && first < last && last <= 65_535).then_some(first..=last)
}

fn mode(task: &TaskDefinition) -> &str {
    task.network_mode.as_ref().map_or("bridge", |mode| mode.as_str())
}

pub fn check(task: &TaskDefinition) -> Reply<()> {
    for container in &task.container_definitions {
        let name = text(&container.name);
        container.port_mappings.iter().try_for_each(|mapping| check_mapping(mode(task), name, mapping))?;
        check_ranges(container)?;
        check_host_settings(mode(task), container)?;
    }
    let mappings = || task.container_definitions.iter().flat_map(|container| &container.port_mappings);
    if let Some(name) = first_duplicate(mappings().filter_map(|mapping| mapping.name.as_ref())) {
        refuse!(CLIENT, "Port mapping name '{name}' is used more than once.");
    }
    let host_ports = mappings().filter_map(|mapping| {
        Some((mapping.host_port.filter(|&port| port != 0)?, mapping.protocol.as_ref()?.as_str()))
    });
    if let Some((port, protocol)) = first_duplicate(host_ports) {
        refuse!(CLIENT, "{} host port '{port}' is mapped multiple times in task.", protocol.to_uppercase());
    }
    // Guide, "Use fault injection with your Amazon ECS and Fargate workloads".
    ensure!(
        task.enable_fault_injection != Some(true) || matches!(mode(task), "awsvpc" | "host"),
        CLIENT,
        "Fault injection is only supported when networkMode is awsvpc or host."
    );
    task.proxy_configuration.as_ref().map_or(Ok(()), |proxy| check_proxy(task, proxy))
}

fn check_mapping(mode: &str, container: &str, mapping: &PortMapping) -> Reply<()> {
    ensure!(mode != "none", CLIENT, "Port mappings are not supported when networkMode=none.");
    check_enum("appProtocol", mapping.app_protocol.as_ref(), api::ApplicationProtocol::VALUES)?;
    let well_named = |name: &String| {
        is_name(name, 64, "_-") && !name.starts_with('-') && *name == name.to_ascii_lowercase()
    };
    ensure!(
        mapping.name.as_ref().is_none_or(well_named),
        CLIENT,
        "A port mapping's name must be up to 64 lowercase letters, numbers, underscores and hyphens."
    );
    if mapping.container_port_range.is_some() {
        return check_range_mapping(mode, container, mapping);
    }
    for (member, valid) in [
        ("containerPort", matches!(mapping.container_port, Some(1..=65_535))),
        ("hostPort", matches!(mapping.host_port, None | Some(0..=65_535))),
    ] {
        ensure!(valid, CLIENT, "Invalid '{member}' setting for container '{container}'.");
    }
    ensure!(
        mode == "bridge" || mapping.host_port == mapping.container_port,
        CLIENT,
        "When networkMode={mode}, the host ports and container ports in port mappings must match."
    );
    Ok(())
}

fn check_range_mapping(mode: &str, container: &str, mapping: &PortMapping) -> Reply<()> {
    ensure!(
        mapping.container_port.is_none() && mapping.host_port.is_none(),
        CLIENT,
        "Invalid port mapping for container '{container}', cannot specify both single port and port range."
    );
    ensure!(
        port_range(mapping).is_some(),
        CLIENT,
        "Invalid 'containerPortRange' setting for container '{container}'. Ports must be between 1 and \
         65535, and the first must be less than the last."
    );
    ensure!(mode != "host", CLIENT, "Port ranges are only supported when networkMode is bridge or awsvpc.");
    Ok(())
}

/// Unverified: the two protocols have their ports apart, as they do for single ports.
fn check_ranges(container: &ContainerDefinition) -> Reply<()> {
    let (name, mappings) = (text(&container.name), &container.port_mappings);
    let ranges: Vec<_> =
        mappings.iter().enumerate().filter_map(|(at, mapping)| Some((at, port_range(mapping)?))).collect();
    ensure!(ranges.len() <= 100, CLIENT, "Container '{name}' can have at most 100 port ranges.");
    for (at, range) in ranges {
        let overlaps = |(index, other): (usize, &PortMapping)| {
            let ports = port_range(other).or(other.container_port.map(|port| port..=port));
            index != at
                && other.protocol == mappings[at].protocol
                && ports.is_some_and(|ports| ports.start() <= range.end() && range.start() <= ports.end())
        };
        ensure!(
            !mappings.iter().enumerate().any(overlaps),
            CLIENT,
            "Invalid port mapping for container '{name}', port ranges cannot overlap with other mappings."
        );
    }
    Ok(())
}

fn check_host_settings(mode: &str, container: &ContainerDefinition) -> Reply<()> {
    let settings = [
        ("Links", !container.links.is_empty(), mode == "bridge"),
        ("Hostname", container.hostname.is_some(), mode != "awsvpc"),
        ("Extra hosts", !container.extra_hosts.is_empty(), mode != "awsvpc"),
        ("DNS servers", !container.dns_servers.is_empty(), mode != "awsvpc"),
        ("DNS search domains", !container.dns_search_domains.is_empty(), mode != "awsvpc"),
    ];
    for (setting, used, supported) in settings {
        ensure!(
            supported || !used,
            CLIENT,
            "{setting} are not supported on container when networkMode={mode}."
        );
    }
    Ok(())
}

fn check_proxy(task: &TaskDefinition, proxy: &api::ProxyConfiguration) -> Reply<()> {
    check_enum("type", proxy.r#type.as_ref(), api::ProxyConfigurationType::VALUES)?;
    ensure!(
        mode(task) == "awsvpc",
        CLIENT,
        "A proxy configuration is only supported when networkMode=awsvpc."
    );
    ensure!(
        task.container_definitions.iter().any(|container| container.name == proxy.container_name),
        CLIENT,
        "The proxy container '{}' does not exist in the task definition.",
        text(&proxy.container_name)
    );
    let has = |name: &str| {
        proxy
            .properties
            .iter()
            .any(|property| text(&property.name) == name && !text(&property.value).is_empty())
    };
    for (what, given) in [
        ("Ingress port", has("ProxyIngressPort")),
        ("Egress port", has("ProxyEgressPort")),
        ("App ports", has("AppPorts")),
        ("IgnoredUID or IgnoredGID", has("IgnoredUID") || has("IgnoredGID")),
    ] {
        ensure!(given, CLIENT, "{what} not found");
    }
    Ok(())
}

//! A service's load balancers.
//!
//! Model: LoadBalancer and CreateService.loadBalancers. Guide: "Registering multiple target groups with an
//! Amazon ECS service". Reported texts, but for
//! those about Classic balancers.

use ecsmith_aws::{ecs as api, elbv2};

use super::progress::lanes;
use crate::context::Cx;
use crate::ecs::INVALID;
use crate::refusal::Reply;
use crate::text::{first_duplicate, text};

pub fn check(cx: &Cx, definition: &api::TaskDefinition, entries: &[api::LoadBalancer]) -> Reply<()> {
    ensure!(entries.len() <= 5, INVALID, "load balancers can have at most 5 items.");
    if let Some(arn) = first_duplicate(entries.iter().flat_map(groups)) {
        refuse!(INVALID, "Duplicate targetGroupArn found: {arn}");
    }
    lanes::check(cx, entries)?;
    for entry in entries {
        match (&entry.target_group_arn, &entry.load_balancer_name) {
            (Some(_), None) => groups(entry).try_for_each(|arn| check_group(cx, definition, entry, arn))?,
            (None, Some(name)) => {
                ensure!(
                    entries.len() == 1,
                    INVALID,
                    "A Classic Load Balancer must be the only load balancer."
                );
                check_classic(cx, definition, entry, name)?;
            }
            (Some(_), Some(_)) => {
                refuse!(INVALID, "loadBalancerName and targetGroupArn cannot both be specified.")
            }
            (None, None) => refuse!(INVALID, "Target Group Arn and Load Balancer Name cannot both be blank."),
        }
    }
    Ok(())
}

/// Terraform, ecs/service.go. Recorded: the alternate may be on no balancer, if ECS will add it to the rule.
pub fn check_attached(cx: &Cx, entries: &[api::LoadBalancer]) -> Reply<()> {
    let needed = |entry| groups(entry).take(if gains_other_group(entry) { 1 } else { 2 });
    match entries.iter().flat_map(needed).find(|arn| cx.elb.balancer_of(arn).is_none()) {
        Some(arn) => {
            refuse!(
                INVALID,
                "The target group with targetGroupArn {arn} does not have an associated load balancer."
            )
        }
        None => Ok(()),
    }
}

/// Recorded: an Application Load Balancer's rule that has no test rule beside it may name only one of the pair.
pub fn gains_other_group(entry: &api::LoadBalancer) -> bool {
    let given = entry.advanced_configuration.as_ref();
    given.is_some_and(|it| {
        it.test_listener_rule.is_none() && text(&it.production_listener_rule).contains("/app/")
    })
}

/// Its target group, and the alternate if it has one.
pub fn groups(entry: &api::LoadBalancer) -> impl Iterator<Item = &str> {
    let advanced = entry.advanced_configuration.as_ref();
    let alternate = advanced.and_then(|given| given.alternate_target_group_arn.as_deref());
    entry.target_group_arn.as_deref().into_iter().chain(alternate)
}

pub fn network_mode(definition: &api::TaskDefinition) -> &str {
    definition.network_mode.as_ref().map_or("bridge", |mode| mode.as_str())
}

/// A container's mapping of a port, for a protocol that `suits`.
pub fn mapping<'a>(
    definition: &'a api::TaskDefinition,
    name: &str,
    port: Option<i32>,
    suits: impl Fn(&api::TransportProtocol) -> bool,
) -> Reply<&'a api::PortMapping> {
    let Some(container) =
        definition.container_definitions.iter().find(|container| text(&container.name) == name)
    else {
        refuse!(INVALID, "The container {name} does not exist in the task definition.");
    };
    let port = port.unwrap_or_default();
    let mut mappings = container.port_mappings.iter().filter(|mapping| mapping.container_port == Some(port));
    mappings
        .find(|mapping| suits(mapping.protocol.as_ref().unwrap_or(&api::TransportProtocol::Tcp)))
        .ok_or_else(|| {
            refusal!(INVALID, "The container {name} did not have a container port {port} defined.")
        })
}

/// Unverified: a mapping of the right port and the wrong protocol is refused like a missing one.
fn check_group(cx: &Cx, definition: &api::TaskDefinition, entry: &api::LoadBalancer, arn: &str) -> Reply<()> {
    let Some(group) = cx.elb.target_groups.get(arn) else {
        refuse!(
            INVALID,
            "Unable to assume role and validate the specified targetGroupArn. Please verify that the ECS \
             service role being passed has the proper permissions."
        );
    };
    let mode = network_mode(definition);
    ensure!(
        (group.target_type == elbv2::TargetTypeEnum::Ip) == (mode == "awsvpc"),
        INVALID,
        "The provided target group {arn} has target type {}, which is incompatible with the {mode} network \
         mode specified in the task definition.",
        group.target_type
    );
    check_mapped_once(definition, entry)?;
    let suits = |protocol: &api::TransportProtocol| match group.protocol {
        elbv2::ProtocolEnum::TcpUdp => true,
        elbv2::ProtocolEnum::Udp => *protocol == api::TransportProtocol::Udp,
        _ => *protocol == api::TransportProtocol::Tcp,
    };
    mapping(definition, text(&entry.container_name), entry.container_port, suits).map(drop)
}

/// Reported: a definition may map one port for both TCP and UDP, but no target group can be given that port.
fn check_mapped_once(definition: &api::TaskDefinition, entry: &api::LoadBalancer) -> Reply<()> {
    let containers =
        definition.container_definitions.iter().filter(|container| container.name == entry.container_name);
    let mappings = containers.flat_map(|container| &container.port_mappings);
    ensure!(
        mappings.filter(|mapping| mapping.container_port == entry.container_port).count() <= 1,
        INVALID,
        "Container port {} is used in more than one port mapping for container {}.",
        entry.container_port.unwrap_or_default(),
        text(&entry.container_name)
    );
    Ok(())
}

/// A Classic balancer registers instances, and sends to a fixed port on each.
fn check_classic(
    cx: &Cx,
    definition: &api::TaskDefinition,
    entry: &api::LoadBalancer,
    name: &str,
) -> Reply<()> {
    ensure!(
        network_mode(definition) != "awsvpc",
        INVALID,
        "Classic Load Balancers are not supported with the awsvpc network mode."
    );
    ensure!(
        cx.elb.has_classic(name),
        INVALID,
        "Unable to assume role and validate the listeners configured on your load balancer. Please verify \
         that the ECS service role being passed has the proper permissions."
    );
    let container = text(&entry.container_name);
    let found = mapping(definition, container, entry.container_port, |protocol| {
        *protocol == api::TransportProtocol::Tcp
    })?;
    ensure!(
        found.host_port > Some(0),
        INVALID,
        "The container {container} has a dynamic host port, which a Classic Load Balancer does not support."
    );
    Ok(())
}

//! Service Connect.
//!
//! Model: ServiceConnectConfiguration and what it holds. Guide: "Amazon ECS Service Connect components".

use ecsmith_aws::ecs as api;
use serde::{Deserialize, Serialize};

use super::balancing::network_mode;
use super::{Deployment, Service};
use crate::context::Cx;
use crate::discovery::managed::{self, Owner};
use crate::ecs::INVALID;
use crate::ecs::clusters::Cluster;
use crate::refusal::Reply;
use crate::text::{first_duplicate, is_name, text};

/// An alias that a deployment's proxies know.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KnownEndpoint {
    name: String,
    port: i32,
    /// Its registry's ARN.
    pub registry: String,
}

impl KnownEndpoint {
    pub fn is(&self, name: &str, port: i32) -> bool {
        self.name == name && self.port == port
    }
}

/// Fills in the namespace's ARN and each name that has a default. The guide's own example shows a reply
/// without them, so a client must take either.
pub fn read(
    cx: &Cx,
    cluster: &Cluster,
    given: &api::ServiceConnectConfiguration,
) -> Reply<Option<api::ServiceConnectConfiguration>> {
    if given.enabled != Some(true) {
        return Ok(None);
    }
    let Some(reference) = given.namespace.as_ref().or(cluster.default_namespace.as_ref()) else {
        refuse!(INVALID, "Namespace is missing: specify one, or give the cluster a default namespace.");
    };
    let Some(namespace) = cx.discovery.namespace_for_ecs(reference) else {
        refuse!("NamespaceNotFoundException", "Failed to retrieve namespace for {reference}");
    };
    let mut connect =
        api::ServiceConnectConfiguration { namespace: Some(namespace.arn.clone()), ..given.clone() };
    for endpoint in connect.services.iter_mut() {
        read_endpoint(endpoint, &namespace.name)?;
    }
    let names = connect.services.iter().map(|endpoint| &endpoint.discovery_name);
    ensure!(first_duplicate(names).is_none(), INVALID, "A discoveryName can be specified only once.");
    let ports = connect.services.iter().map(|endpoint| &endpoint.port_name);
    ensure!(first_duplicate(ports).is_none(), INVALID, "A portName can be specified only once.");
    let aliases: Vec<_> = connect.services.iter().filter_map(alias).collect();
    ensure!(first_duplicate(&aliases).is_none(), INVALID, "A client alias can be specified only once.");
    ensure!(
        connect.access_log_configuration.is_none() || connect.log_configuration.is_some(),
        INVALID,
        "accessLogConfiguration needs a logConfiguration."
    );
    if let Some(logs) = &mut connect.log_configuration {
        logs.secret_options.to_mut();
    }
    Ok(Some(connect))
}

fn read_endpoint(endpoint: &mut api::ServiceConnectService, namespace: &str) -> Reply<()> {
    not_simulated!(endpoint => tls);
    let is_valid = |name: &str, longest, others| {
        is_name(name, longest, others) && !name.starts_with('-') && name == name.to_ascii_lowercase()
    };
    let name = endpoint.discovery_name.get_or_insert_with(|| text(&endpoint.port_name).to_owned()).clone();
    ensure!(
        is_valid(&name, 64, "_-"),
        INVALID,
        "Invalid discoveryName '{name}': up to 64 lower-case letters, numbers, underscores and hyphens are \
         allowed."
    );
    ensure!(endpoint.client_aliases.len() <= 1, INVALID, "clientAliases can have at most 1 item.");
    for alias in endpoint.client_aliases.iter_mut() {
        not_simulated!(alias => test_traffic_rules);
        let in_range = alias.port.is_some_and(|port| (0..=65535).contains(&port));
        ensure!(in_range, INVALID, "A client alias needs a port between 0 and 65535.");
        ensure!(
            alias.dns_name.as_ref().is_none_or(|name| is_valid(name, 127, "_-.")),
            INVALID,
            "Invalid dnsName: up to 127 lower-case letters, numbers, underscores, hyphens and periods are \
             allowed."
        );
        alias.dns_name.get_or_insert_with(|| format!("{name}.{namespace}"));
    }
    Ok(())
}

fn alias(endpoint: &api::ServiceConnectService) -> Option<(String, i32)> {
    endpoint.client_aliases.first().and_then(|alias| alias.dns_name.clone().zip(alias.port))
}

pub fn named_port<'a>(
    definition: &'a api::TaskDefinition,
    name: &Option<String>,
) -> Option<&'a api::PortMapping> {
    let mut mappings = definition.container_definitions.iter().flat_map(|container| &container.port_mappings);
    mappings.find(|mapping| mapping.name.is_some() && mapping.name == *name)
}

/// The text for an unknown port name is reported.
pub fn check(definition: &api::TaskDefinition, connect: &api::ServiceConnectConfiguration) -> Reply<()> {
    let mode = network_mode(definition);
    let supported = matches!(mode, "awsvpc" | "bridge");
    ensure!(supported, INVALID, "Service Connect does not support the {mode} network mode.");
    ensure!(!super::release::is_windows(definition), INVALID, "Service Connect does not support Windows.");
    for endpoint in &connect.services {
        let name = text(&endpoint.port_name);
        let Some(mapping) = named_port(definition, &endpoint.port_name) else {
            refuse!(
                INVALID,
                "portName({name}) does not refer to any named PortMapping in the container definitions."
            );
        };
        let udp = mapping.protocol == Some(api::TransportProtocol::Udp);
        ensure!(!udp, INVALID, "portName({name}) is a UDP port, which Service Connect does not support.");
        let per_request = endpoint.timeout.as_ref().and_then(|timeout| timeout.per_request_timeout_seconds);
        ensure!(
            per_request.is_none_or(|seconds| seconds == 0) || mapping.app_protocol.is_some(),
            INVALID,
            "Per request timeout can't be set for tcp application {name}."
        );
    }
    connect.log_configuration.as_ref().map_or(Ok(()), |logs| check_logs(definition, logs))
}

/// Unverified: the proxy's logging is held to the rules for any container's.
fn check_logs(definition: &api::TaskDefinition, logs: &api::LogConfiguration) -> Reply<()> {
    let has = |option: &str| logs.options.as_ref().is_some_and(|options| options.contains_key(option));
    ensure!(
        logs.log_driver != Some(api::LogDriver::Awslogs) || (has("awslogs-region") && has("awslogs-group")),
        INVALID,
        "Log driver awslogs requires options: awslogs-region, awslogs-group"
    );
    ensure!(
        logs.log_driver != Some(api::LogDriver::Awslogs)
            || definition.execution_role_arn.is_some()
            || !definition.requires_compatibilities.contains(&api::Compatibility::Fargate),
        INVALID,
        "Fargate requires task definition to have execution role ARN to support log driver awslogs."
    );
    Ok(())
}

/// Each endpoint of a deployment: its discovery name, and what its registry is to say.
fn claims(cx: &Cx, service: &Service) -> Vec<(String, Owner)> {
    let release = &service.primary.release;
    let definition = cx.ecs.revision(&release.definition).map(|revision| &revision.definition);
    let claim = |endpoint: &api::ServiceConnectService| {
        let mapping = definition.and_then(|definition| named_port(definition, &endpoint.port_name));
        let protocol = mapping.and_then(|mapping| mapping.app_protocol.clone());
        let owner = Owner { service: service.arn.clone(), alias: alias(endpoint), protocol };
        (text(&endpoint.discovery_name).to_owned(), owner)
    };
    release.connect.iter().flat_map(|connect| &connect.services).map(claim).collect()
}

/// Refuses a primary deployment whose names are taken in its namespace. Reported: that includes those that an
/// earlier service of the same name has left behind. Model, PortMapping: `appProtocol` cannot change.
pub fn check_names(cx: &Cx, service: &Service, is_new: bool) -> Reply<()> {
    let Some(connect) = &service.primary.release.connect else { return Ok(()) };
    let namespace = text(&connect.namespace);
    for (name, claim) in claims(cx, service) {
        for registry in cx.discovery.neighbours(namespace) {
            let same_name = registry.name.eq_ignore_ascii_case(&name);
            match &registry.owner {
                Some(owner) if owner.service == service.arn && !is_new => ensure!(
                    !same_name || owner.protocol == claim.protocol,
                    INVALID,
                    "The appProtocol of {name} cannot be changed. Delete the service and create it again."
                ),
                _ if same_name => refuse!(INVALID, "SC service is already used by {namespace}"),
                Some(Owner { alias: Some(taken), .. }) if claim.alias.as_ref() == Some(taken) => {
                    refuse!(
                        INVALID,
                        "ClientAlias {}:{} is already used by {}",
                        taken.0,
                        taken.1,
                        registry.arn
                    )
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Gives a new primary deployment its registries. Its tasks will know only the endpoints that exist now,
/// however late they start.
pub fn join(cx: &mut Cx, service: &mut Service) {
    let Some(namespace) =
        service.primary.release.connect.as_ref().and_then(|connect| connect.namespace.clone())
    else {
        return;
    };
    let claims = claims(cx, service);
    let resource = |(name, owner): (String, Owner)| api::ServiceConnectServiceResource {
        discovery_arn: managed::claim(cx, &namespace, &name, owner).ok(),
        discovery_name: Some(name),
        ..Default::default()
    };
    service.primary.connect_resources = claims.into_iter().map(resource).collect();
    let known = cx.discovery.neighbours(&namespace).filter_map(|registry| {
        let (name, port) = registry.owner.as_ref()?.alias.clone()?;
        Some(KnownEndpoint { name, port, registry: registry.arn.clone() })
    });
    service.primary.known_endpoints = known.collect();
}

/// Lets go of the registries that no deployment uses any more.
pub fn tidy(cx: &mut Cx, service: &Service) {
    let unused = cx.discovery.owned_by(&service.arn).filter(|registry| !service.registers_in(&registry.arn));
    for id in unused.map(|registry| registry.id.clone()).collect::<Vec<_>>() {
        managed::abandon(cx, &id);
    }
}

impl Deployment {
    /// Each of its endpoints, with its registry's ARN.
    pub(super) fn endpoints(&self) -> impl Iterator<Item = (&api::ServiceConnectService, &str)> {
        let endpoints = self.release.connect.iter().flat_map(|connect| &connect.services);
        endpoints.zip(self.connect_resources.iter().map(|resource| text(&resource.discovery_arn)))
    }
}

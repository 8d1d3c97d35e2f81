//! What a name stands for, and whether one service reaches another by it.

use std::net::Ipv4Addr;

use ecsmith_aws::servicediscovery::RecordType;

use super::instances::Instance;
use super::{Discovery, Namespace, Registry};
use crate::browse::Served;
use crate::context::Regional;
use crate::ec2::Destination;
use crate::ecs::Caller;
use crate::simulator::Simulator;

/// A task that a name leads to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    /// The ECS service's name.
    pub service: String,
    pub ip: Ipv4Addr,
    /// An A record gives none.
    pub port: Option<i32>,
}

impl Registry {
    /// Model, DnsConfig.RoutingPolicy: without health checks every instance counts as healthy, and when none
    /// is healthy all are given. Service Connect's proxy avoids those that are leaving.
    fn answers(&self) -> impl Iterator<Item = (&String, &Instance)> {
        let checked = self.custom_health || self.owner.is_some();
        let selective = checked && self.instances.values().any(|instance| instance.healthy);
        self.instances.iter().filter(move |(_, instance)| instance.healthy || !selective)
    }

    fn has_alias(&self, name: &str) -> bool {
        self.owner.as_ref().and_then(|owner| owner.alias.as_ref()).is_some_and(|(alias, _)| alias == name)
    }
}

impl Discovery {
    fn by_dns_name(&self, name: &str) -> impl Iterator<Item = (&Namespace, &Registry)> {
        self.registries.values().filter(|registry| registry.has_dns()).filter_map(move |registry| {
            let namespace = self.namespaces.get(&registry.namespace)?;
            let own = format!("{}.{}", registry.name, namespace.name);
            own.eq_ignore_ascii_case(name.trim_end_matches('.')).then_some((namespace, registry))
        })
    }
}

impl Simulator {
    /// What a Cloud Map DNS name or a Service Connect alias gives, in any namespace.
    pub fn resolve(&self, name: &str) -> Vec<Endpoint> {
        let mut endpoints = Vec::new();
        for discovery in self.regions.values().map(|region| &region.discovery) {
            let aliased = discovery.registries.values().filter(|registry| registry.has_alias(name));
            let named = discovery.by_dns_name(name).map(|(_, registry)| registry);
            endpoints.extend(aliased.chain(named).flat_map(Registry::answers).map(|(_, instance)| {
                Endpoint { service: instance.service.clone(), ip: instance.ip, port: instance.port }
            }));
        }
        endpoints.sort();
        endpoints
    }

    /// Follows a connection from a running task of the ECS service called `from` to `name` and `port`, or
    /// says which link is broken. An SRV record's own port takes the place of `port`.
    pub fn dial(&self, from: &str, name: &str, port: i32) -> Result<Served, String> {
        let found = self.regions.values().find_map(|region| Some((region, region.ecs.caller(from)?)));
        let (region, caller) = found.ok_or_else(|| format!("service {from} has no running task"))?;
        let registry = match caller.endpoints.iter().find(|endpoint| endpoint.is(name, port)) {
            Some(endpoint) => region.discovery.registry(&endpoint.registry).map_err(|gone| gone.message)?,
            None => look_up(region, &caller, name)?,
        };
        let (task, instance) = registry.answers().next().ok_or_else(|| format!("{name} has no instances"))?;
        let (outer, inner) = match registry.has_record(RecordType::A) {
            true => (port, port),
            false => (instance.port.unwrap_or(port), instance.task_port.unwrap_or(port)),
        };
        let interface = |id: &str| region.ec2.interfaces.get(id).ok_or_else(|| format!("{id} is gone"));
        let target = region.ecs.live_tasks().find(|live| live.id == *task);
        let target = target.ok_or_else(|| format!("{name} leads to task {task}, which has stopped"))?;
        region.ec2.reaches(
            interface(caller.interface)?,
            Destination::Interface(interface(&target.interface)?, outer),
        )?;
        region.ecs.served_by(task, inner, None)
    }
}

/// Guide, Route 53's "Considerations when working with a private hosted zone".
fn look_up<'a>(region: &'a Regional, caller: &Caller, name: &str) -> Result<&'a Registry, String> {
    let interface = region.ec2.interfaces.get(caller.interface);
    let vpc = interface.and_then(|interface| region.ec2.vpcs.get(&interface.vpc));
    let in_sight =
        |namespace: &Namespace| namespace.zone.as_ref().map(|zone| &zone.vpc) == vpc.map(|vpc| &vpc.id);
    let (_, registry) =
        region.discovery.by_dns_name(name).find(|(namespace, _)| in_sight(namespace)).ok_or_else(|| {
            format!("{name} is neither in the caller's VPC nor an endpoint that existed when it was deployed")
        })?;
    match vpc {
        Some(vpc) if vpc.dns_support && vpc.dns_hostnames => Ok(registry),
        _ => Err(format!("{name} does not resolve: the VPC needs DNS support and DNS hostnames")),
    }
}

//! A service's tasks in Cloud Map.
//!
//! Model: ServiceRegistry. Guide: "Use service discovery to connect Amazon ECS services with DNS names".

use ecsmith_aws::ecs::{self as api, TaskStopCode};
use ecsmith_aws::servicediscovery::RecordType;

use super::balancing::{mapping, network_mode};
use super::connect::{self, KnownEndpoint};
use super::scheduler::wake;
use super::{Deployment, Service};
use crate::context::Cx;
use crate::discovery::instances::{self, Instance};
use crate::ecs::tasks::{Status, Stop, Task, lifecycle};
use crate::ecs::{Ecs, INVALID};
use crate::refusal::Reply;
use crate::text::{last_segment, text};

/// A running task, as the one that opens a connection.
pub struct Caller<'a> {
    pub interface: &'a str,
    pub endpoints: &'a [KnownEndpoint],
}

/// The texts about values that are not required are reported.
pub fn check(cx: &Cx, definition: &api::TaskDefinition, entries: &[api::ServiceRegistry]) -> Reply<()> {
    let entry = match entries {
        [] => return Ok(()),
        [entry] => entry,
        _ => refuse!(INVALID, "serviceRegistries can have at most 1 item."),
    };
    let arn = text(&entry.registry_arn);
    let Some(registry) = cx.discovery.registry(arn).ok().filter(|registry| registry.arn == arn) else {
        refuse!(INVALID, "The Service Discovery service {arn} could not be found.");
    };
    let mode = network_mode(definition);
    let names_container = entry.container_name.is_some() || entry.container_port.is_some();
    if mode != "awsvpc" {
        ensure!(
            !registry.has_record(RecordType::A),
            INVALID,
            "When specifying 'host' or 'bridge' for networkMode, the service registry must use SRV records \
             only."
        );
        ensure!(
            names_container && entry.port.is_none(),
            INVALID,
            "When specifying 'host' or 'bridge' for networkMode, values for 'containerName' and \
             'containerPort' must be specified from the task definition."
        );
    } else if registry.has_record(RecordType::Srv) {
        ensure!(
            names_container != entry.port.is_some(),
            INVALID,
            "Specify a value for either 'port' or the 'containerName' and 'containerPort' combination, but \
             not both."
        );
    } else if registry.has_dns() {
        for (member, value) in [("containerPort", entry.container_port), ("port", entry.port)] {
            ensure!(
                value.is_none(),
                INVALID,
                "The values specified for serviceRegistries do not require a value for '{member}'. Remove \
                 the value and retry. Registry: {arn}"
            );
        }
        return Ok(());
    }
    if names_container {
        mapping(definition, text(&entry.container_name), entry.container_port, |_| true)?;
    }
    Ok(())
}

/// Registers the tasks that have started to run, and withdraws those that have ended.
pub fn keep_up(cx: &mut Cx, service: &mut Service) {
    for id in service.tasks.clone() {
        let Some(task) = cx.ecs.tasks.get(&id) else { continue };
        let (serving, ended) = (task.is_serving(), task.status >= Status::Stopping);
        if serving && !service.registered.contains(&id) {
            register(cx, service, &id);
        }
        if !service.registered.contains(&id) {
            continue;
        }
        let healthy = cx.ecs.tasks.get(&id).is_some_and(|task| {
            // Guide, "Service Connect resources for Amazon ECS blue/green, linear, and canary deployments".
            let withheld =
                service.primary.release.connect.is_some() && service.withholds_traffic_from(&task.deployment);
            task.is_serving() && !withheld && task.health(cx.env.now) != api::HealthStatus::Unhealthy
        });
        cx.discovery.report_health(&id, healthy);
        if ended {
            service.registered.remove(&id);
            instances::withdraw(cx, &id);
        }
    }
    connect::tidy(cx, service);
}

/// Unverified: a task that cannot be registered is stopped.
fn register(cx: &mut Cx, service: &mut Service, id: &str) -> Option<()> {
    let task = cx.ecs.tasks.get(id)?;
    let deployment = service.deployments().find(|deployment| deployment.id == task.deployment)?;
    for (registry, instance) in instances_of(cx, service, deployment, task) {
        if cx.discovery.register(&registry, id, instance).is_none() {
            let reason = "The Service Discovery instance could not be registered.".to_owned();
            wake(cx.agenda, cx.env.now, &service.arn);
            return lifecycle::stop(cx, id, Stop::failure(TaskStopCode::TaskFailedToStart, reason));
        }
        service.registered.insert(id.to_owned());
    }
    Some(())
}

/// What a task registers, each with its registry's ARN.
fn instances_of(cx: &Cx, service: &Service, deployment: &Deployment, task: &Task) -> Vec<(String, Instance)> {
    let family = last_segment(&task.definition).split(':').next().unwrap_or_default();
    let attributes = [
        ("AVAILABILITY_ZONE", task.zone.as_str()),
        ("REGION", cx.env.region),
        ("ECS_CLUSTER_NAME", &service.cluster),
        ("ECS_TASK_DEFINITION_FAMILY", family),
    ];
    let instance = |port, task_port| Instance {
        ip: task.ip,
        port,
        task_port,
        service: service.name.clone(),
        attributes: attributes.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
        healthy: true,
    };
    let discovered = deployment.release.registries.iter().map(|entry| {
        let port = entry.container_port.map(|port| task.outer_port(port)).or(entry.port);
        (text(&entry.registry_arn).to_owned(), instance(port, port))
    });
    let connected = deployment.endpoints().map(|(endpoint, registry)| {
        let definition = cx.ecs.revision(&task.definition).map(|revision| &revision.definition);
        let mapping = definition.and_then(|definition| connect::named_port(definition, &endpoint.port_name));
        let port = mapping.and_then(|mapping| mapping.container_port).map(|port| task.outer_port(port));
        (
            registry.to_owned(),
            instance(endpoint.ingress_port_override.filter(|&port| port > 0).or(port), port),
        )
    });
    discovered.chain(connected).collect()
}

impl Deployment {
    fn registers_in(&self, registry: &str) -> bool {
        self.release.registries.iter().any(|entry| text(&entry.registry_arn) == registry)
            || self.endpoints().any(|(_, own)| own == registry)
    }
}

impl Service {
    pub(super) fn registers_in(&self, registry: &str) -> bool {
        !self.is_inactive() && self.deployments().any(|deployment| deployment.registers_in(registry))
    }
}

impl Ecs {
    /// The names of the active services with a deployment that uses the registry with this ARN.
    pub fn registering_in(&self, registry: &str) -> impl Iterator<Item = &str> {
        let users =
            self.services.values().filter(|service| service.is_active() && service.registers_in(registry));
        users.map(|service| service.name.as_str())
    }

    /// The names of the active services that Service Connect joins to the namespace with this ARN.
    pub fn connected_to(&self, namespace: &str) -> impl Iterator<Item = &str> {
        let users = self.services.values().filter(move |service| {
            let connect = service.primary.release.connect.as_ref();
            service.is_active() && connect.is_some_and(|connect| text(&connect.namespace) == namespace)
        });
        users.map(|service| service.name.as_str())
    }

    /// The newest running task of a service with this name.
    pub fn caller(&self, name: &str) -> Option<Caller<'_>> {
        self.services.values().filter(|service| service.name == name).find_map(|service| {
            let task =
                service.tasks.iter().filter_map(|id| self.tasks.get(id)).rfind(|task| task.is_serving())?;
            let deployment = service.deployments().find(|deployment| deployment.id == task.deployment)?;
            Some(Caller { interface: &task.interface, endpoints: &deployment.known_endpoints })
        })
    }
}

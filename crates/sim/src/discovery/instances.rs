//! Instances: one for each running task.
//!
//! Guide: ECS's "Use service discovery to connect Amazon ECS services with DNS names".

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ecsmith_aws::servicediscovery as api;
use serde::{Deserialize, Serialize};

use super::operations::{self, Work};
use super::{Discovery, Event, PAGING};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::text::{last_segment, text};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Instance {
    pub ip: Ipv4Addr,
    /// Where a connection to it goes.
    pub port: Option<i32>,
    /// Where its task answers that connection, which differs if a proxy stands between.
    pub task_port: Option<i32>,
    /// The name of its ECS service.
    pub service: String,
    /// Those that the members above do not give.
    pub attributes: BTreeMap<String, String>,
    pub healthy: bool,
}

impl Instance {
    fn all_attributes(&self) -> BTreeMap<String, String> {
        let mut attributes = self.attributes.clone();
        attributes.insert("AWS_INSTANCE_IPV4".to_owned(), self.ip.to_string());
        attributes.insert("ECS_SERVICE_NAME".to_owned(), self.service.clone());
        attributes.extend(self.port.map(|port| ("AWS_INSTANCE_PORT".to_owned(), port.to_string())));
        attributes
    }
}

impl Discovery {
    /// Fails if the registry with this ARN is gone.
    pub fn register(&mut self, registry: &str, task: &str, instance: Instance) -> Option<()> {
        self.registries.get_mut(last_segment(registry))?.instances.insert(task.to_owned(), instance);
        Some(())
    }

    pub fn report_health(&mut self, task: &str, healthy: bool) {
        for instance in self.registries.values_mut().filter_map(|registry| registry.instances.get_mut(task)) {
            instance.healthy = healthy;
        }
    }
}

/// Reported: instances outlast their tasks, and so keep a registry from being deleted with its ECS service.
pub fn withdraw(cx: &mut Cx, task: &str) {
    cx.agenda
        .discovery(cx.env.now + delays::INSTANCE_DEREGISTRATION, Event::TaskDeregistered(task.to_owned()));
}

pub(super) fn remove(cx: &mut Cx, task: &str) -> Option<()> {
    for registry in cx.discovery.registries.values_mut() {
        registry.instances.remove(task);
    }
    Some(())
}

pub(super) fn list(cx: &mut Cx, request: api::ListInstances) -> Reply<api::ListInstancesOutput> {
    let account = Some(cx.env.account().to_owned());
    let summaries =
        cx.discovery.registry(text(&request.service_id))?.instances.iter().map(|(id, instance)| {
            api::InstanceSummary {
                id: Some(id.clone()),
                attributes: Some(instance.all_attributes()),
                created_by_account: account.clone(),
            }
        });
    let (instances, next_token) = PAGING.page(summaries, request.max_results, &request.next_token)?;
    Ok(api::ListInstancesOutput { resource_owner: account, instances: instances.into(), next_token })
}

/// ECS does not register a task twice, so one that is still serving stays out of sight.
pub(super) fn deregister(
    cx: &mut Cx,
    request: api::DeregisterInstance,
) -> Reply<api::DeregisterInstanceOutput> {
    let (registry, id) = (cx.discovery.registry(text(&request.service_id))?, text(&request.instance_id));
    ensure!(registry.instances.contains_key(id), "InstanceNotFound", "Instance {id} was not found.");
    for (operation, work) in cx.discovery.unfinished() {
        let busy = matches!(work, Work::Deregister { registry: other, instance }
            if *other == registry.id && instance == id);
        ensure!(!busy, "DuplicateRequest", "The operation {operation} is already in progress.");
    }
    if let Some(task) = cx.ecs.live_tasks().find(|task| task.id == id && task.is_serving()) {
        cx.incidents.push(format!("{task} was deregistered from {} while it was serving", registry.name));
    }
    let work = Work::Deregister { registry: registry.id.clone(), instance: id.to_owned() };
    Ok(api::DeregisterInstanceOutput { operation_id: Some(operations::submit(cx, work)) })
}

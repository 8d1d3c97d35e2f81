//! Giving a task a place on a host.

use std::time::Duration;

use ecsmith_aws::ecs::{self as api, TaskStopCode};
use serde::{Deserialize, Serialize};

use super::launch::{Setback, connect, provision};
use super::{Stop, Task, lifecycle};
use crate::context::Cx;
use crate::delays;
use crate::ecs::capacity;
use crate::ecs::definitions::port_range;
use crate::ecs::placement::{self, DYNAMIC_PORTS, Miss};

/// Where a task is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Berth {
    pub host: String,
    pub host_arn: String,
    pub instance: String,
    /// Empty if it has an interface of its own.
    pub bindings: Vec<Binding>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Binding {
    pub container_port: i32,
    pub host_port: i32,
    pub protocol: api::TransportProtocol,
    /// For a range, how many ports follow the first.
    #[serde(default)]
    pub further: i32,
}

/// Puts a task that is not in the table on the best host, or on `only` that one.
pub fn place(cx: &mut Cx, task: &mut Task, only: Option<&str>) -> Result<(), Setback> {
    let Some(demand) = task.demand.clone() else { return Ok(()) };
    let id = placement::choose(cx, task, &demand, only).map_err(Setback::NoHost)?;
    let host = cx.ecs.hosts.get(&id).ok_or(Setback::NoHost(Miss::NoHosts))?.clone();
    let mut bindings = Vec::new();
    if let Some((network, subnet)) = demand.network.as_ref().zip(demand.subnet_near(cx, &host)) {
        connect(cx, task, network, &subnet)?;
        if let Some(interface) = cx.ec2.interfaces.get_mut(&task.interface) {
            interface.instance = Some(host.instance.clone());
        }
        provision(cx, &task.id, delays::TASK_PROVISIONING);
    } else {
        let interface = cx
            .ec2
            .instances
            .get(&host.instance)
            .and_then(|instance| cx.ec2.interfaces.get(&instance.interface));
        task.attach(interface.ok_or(Setback::NoHost(Miss::NoHosts))?);
        bindings = bind(cx, task, &id);
        provision(cx, &task.id, Duration::ZERO);
    }
    if !task.daemon {
        capacity::protect(cx, &host);
    }
    task.berth = Some(Berth { host: id, host_arn: host.arn, instance: host.instance, bindings });
    Ok(())
}

/// A mapping with no host port gets a free one, and a range a free run of them.
fn bind(cx: &Cx, task: &Task, host: &str) -> Vec<Binding> {
    let mut bindings: Vec<_> = cx.ecs.tasks_on(host).flat_map(Task::bindings).cloned().collect();
    let others = bindings.len();
    let containers =
        cx.ecs.revision(&task.definition).into_iter().flat_map(|it| &it.definition.container_definitions);
    for mapping in containers.flat_map(|container| &container.port_mappings) {
        bindings.extend(binding(mapping, &bindings));
    }
    bindings.split_off(others)
}

fn binding(mapping: &api::PortMapping, taken: &[Binding]) -> Option<Binding> {
    let ports = port_range(mapping).or(mapping.container_port.map(|port| port..=port))?;
    let further = ports.end() - ports.start();
    let is_free = |first: &i32| {
        DYNAMIC_PORTS.contains(first)
            && DYNAMIC_PORTS.contains(&(first + further))
            && taken
                .iter()
                .all(|other| first + further < other.host_port || other.host_port + other.further < *first)
    };
    let gaps = taken.iter().map(|other| other.host_port + other.further + 1).chain([*DYNAMIC_PORTS.start()]);
    Some(Binding {
        container_port: *ports.start(),
        host_port: mapping.host_port.filter(|&port| port != 0).or_else(|| gaps.filter(is_free).min())?,
        protocol: mapping.protocol.clone()?,
        further,
    })
}

/// Tries again for a task that is waiting.
pub fn retry(cx: &mut Cx, id: &str) -> Result<(), Setback> {
    let Some(mut task) = cx.ecs.tasks.remove(id) else { return Ok(()) };
    let outcome = place(cx, &mut task, None);
    cx.ecs.tasks.insert(id.to_owned(), task);
    outcome
}

/// Unverified texts.
pub fn give_up(cx: &mut Cx, id: &str) -> Option<()> {
    let reason = match retry(cx, id).err()? {
        Setback::NoHost(Miss::NoHosts) => "EMPTY CAPACITY PROVIDER".to_owned(),
        Setback::NoHost(miss) => miss.reason().to_owned(),
        Setback::Refused(reason) => reason,
    };
    lifecycle::stop(
        cx,
        id,
        Stop::failure(TaskStopCode::TaskFailedToStart, format!("TaskFailedToStart: {reason}")),
    )
}

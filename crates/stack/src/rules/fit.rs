//! Whether tasks fit on their hosts. AWS accepts a service that does not, and leaves it pending for ever.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_manifest::{
    Architecture, Constraint, Count, Diagnostic, Group, Hosts, Manifest, Provider, Service, SourceMap,
};

use crate::lower::{pool_path, pools_of, service_path};
use crate::survey::{Accelerator, Facts, Hardware, PoolFacts};
use crate::{Desired, text};

/// The share of a host's memory that ECS gets, in thousandths. The rest is the kernel's, and varies
/// by type. A task is refused only beyond the most that any type gives, while a pool's room is
/// reckoned on the safe side.
const MOST_USABLE: u64 = 980;
const SURELY_USABLE: u64 = 930;

pub(super) fn check(
    manifest: &Manifest,
    desired: &Desired,
    facts: &Facts,
    map: &SourceMap,
) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (name, pool) in &manifest.capacity {
        let Some(facts) = facts.pools.get(name).filter(|facts| !facts.hardware.is_empty()) else { continue };
        let services: Vec<_> = manifest
            .services
            .iter()
            .filter(|(_, service)| pools_of(&service.task).any(|pool| pool == name))
            .filter_map(|(name, service)| {
                Some(Tenant { name, service, definition: desired.definition_of(name)? })
            })
            .collect();
        let misfits: Vec<_> = services.iter().filter_map(|tenant| misfit(tenant, name, facts, map)).collect();
        if let Hosts::Group(group) = &pool.hosts {
            let path = pool_path(name);
            if misfits.is_empty() {
                let shortage = shortage(&services, name, group, facts);
                found.extend(shortage.map(|(message, fix)| map.warning(&path.key("max"), message, fix)));
            }
            found.extend(
                quotas(group, facts).map(|(message, fix)| map.warning(&path.key("max"), message, fix)),
            );
            if facts.has_short_arns && !manifest.tags.is_empty() {
                let message = "these hosts get short ARNs, which cannot be tagged, so the tags skip their container instances";
                found.push(map.warning(
                    &path,
                    message,
                    "turn on the ECS account setting containerInstanceLongArnFormat",
                ));
            }
        }
        found.extend(misfits);
    }
    found
}

/// A service on a pool.
struct Tenant<'a> {
    name: &'a str,
    service: &'a Service,
    definition: &'a ecs::RegisterTaskDefinition,
}

/// What one task takes of a host, or what a host has left.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Room {
    gpus: u32,
    memory: u32,
    cpu: u32,
    interfaces: u32,
}

impl Room {
    fn of_task(task: &ecs::RegisterTaskDefinition) -> Self {
        let total = |of: &dyn Fn(&ecs::ContainerDefinition) -> Option<i32>| {
            task.container_definitions
                .iter()
                .filter_map(of)
                .fold(0_u32, |sum, it| sum.saturating_add(it.unsigned_abs()))
        };
        let gpus = |container: &ecs::ContainerDefinition| {
            let gpus = container
                .resource_requirements
                .iter()
                .find(|it| it.r#type == Some(ecs::ResourceType::Gpu))?;
            text(&gpus.value).parse().ok()
        };
        Self {
            gpus: total(&gpus),
            memory: text(&task.memory)
                .parse()
                .unwrap_or_else(|_| total(&|it| it.memory_reservation.or(it.memory))),
            cpu: text(&task.cpu).parse().unwrap_or_else(|_| total(&|it| it.cpu)),
            interfaces: (task.network_mode == Some(ecs::NetworkMode::Awsvpc)).into(),
        }
    }

    fn of_host(hardware: &Hardware, usable: u64) -> Self {
        Self {
            gpus: if let Accelerator::Nvidia { gpus } = hardware.accelerator { gpus } else { 0 },
            memory: (u64::from(hardware.memory_mib) * usable / 1000) as u32,
            cpu: hardware.vcpus * 1024,
            // The host keeps one for itself.
            interfaces: hardware.network_interfaces.saturating_sub(1),
        }
    }

    /// What is left after `task`, or the manifest key and the name of what runs out.
    fn less(self, task: Self) -> Result<Self, (&'static str, &'static str)> {
        Ok(Self {
            gpus: self.gpus.checked_sub(task.gpus).ok_or(("gpu", "NVIDIA GPUs"))?,
            memory: self.memory.checked_sub(task.memory).ok_or(("memory", "memory"))?,
            cpu: self.cpu.checked_sub(task.cpu).ok_or(("cpu", "CPU"))?,
            interfaces: self
                .interfaces
                .checked_sub(task.interfaces)
                .ok_or(("network_mode", "network interfaces"))?,
        })
    }
}

fn misfit(
    &Tenant { name, service, definition }: &Tenant<'_>,
    pool: &str,
    facts: &PoolFacts,
    map: &SourceMap,
) -> Option<Diagnostic> {
    let lacks = |hardware: &Hardware| match service.task.architecture {
        Some(wanted) if wanted != hardware.architecture => {
            Some(("architecture", "CPUs of its `architecture`"))
        }
        _ => Room::of_host(hardware, MOST_USABLE).less(Room::of_task(definition)).err(),
    };
    let (hardware, (key, what)) =
        facts.hardware.iter().filter_map(|hardware| Some((hardware, lacks(hardware)?))).next_back()?;
    let Room { gpus, memory, cpu, .. } = Room::of_host(hardware, SURELY_USABLE);
    let architecture = if hardware.architecture == Architecture::Arm64 { "arm64" } else { "x86_64" };
    let offer = format!(
        "{} ({architecture}) offers tasks {cpu} CPU units, about {memory}MiB and {gpus} GPUs",
        hardware.name
    );
    let path = service_path(name).key(key);
    Some(if facts.hardware.iter().all(|hardware| lacks(hardware).is_some()) {
        map.error(
            &path,
            format!("no host of the pool {pool} has enough {what} for one task"),
            format!("ask for less, or use another type: {offer}"),
        )
    } else {
        let message = format!(
            "not every type in the pool {pool} has enough {what} for one task, and ECS scales a pool by its smallest"
        );
        map.warning(&path, message, format!("keep to types that can hold it: {offer}"))
    })
}

/// One task to be placed. Two with the same claim cannot share a host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    room: Room,
    port: Option<i32>,
    alone_as: Option<usize>,
}

/// Packs every service, and the one extra task that each needs to roll out, onto the smallest type.
fn shortage(
    services: &[Tenant<'_>],
    pool: &str,
    group: &Group,
    facts: &PoolFacts,
) -> Option<(String, String)> {
    let hardware = facts.hardware.iter().min_by_key(|hardware| Room::of_host(hardware, SURELY_USABLE))?;
    let mut empty = Room::of_host(hardware, SURELY_USABLE);
    let (mut steady, mut spare) = (Vec::new(), Vec::new());
    for (index, &Tenant { service, definition, .. }) in services.iter().enumerate() {
        let task = Task {
            room: Room::of_task(definition),
            port: fixed_port(definition),
            alone_as: service
                .task
                .placement
                .constraints
                .contains(&Constraint::DistinctInstance)
                .then_some(index),
        };
        let most = match &service.count {
            Count::Daemon => None,
            Count::Tasks(count) => Some(*count),
            Count::Scaled(range) => Some(range.max),
        };
        match most {
            None => empty = empty.less(task.room).unwrap_or_default(),
            Some(count) => {
                steady.extend(std::iter::repeat_n(task, share(service, count, pool)));
                let may_stop_first = count > 0
                    && count * service.deploy.min_healthy_percent.unwrap_or(100) <= (count - 1) * 100;
                spare.extend((count > 0 && !may_stop_first).then_some(task));
            }
        }
    }
    let (for_services, short_of) = pack(steady.clone(), empty);
    // Services that roll out together can take turns, so only the largest needs the room.
    let (for_rollout, short_in_rollout) =
        pack(steady.into_iter().chain(spare.into_iter().max()).collect(), empty);
    // Nothing else would take the pool above its minimum.
    let (key, max) =
        if group.managed_scaling { ("max", group.max as usize) } else { ("min", group.min as usize) };
    let name = &hardware.name;
    let message = if for_services > max {
        format!(
            "at its `{key}` of {max}, this pool of {name} runs out of {short_of} before all its tasks are placed"
        )
    } else if for_rollout > max {
        format!(
            "at its `{key}` of {max}, this pool of {name} holds its tasks, but runs out of {short_in_rollout} for the extra one that a release starts"
        )
    } else {
        return None;
    };
    Some((message, format!("raise `{key}` to {for_rollout}, or use a larger type")))
}

/// The first port that a task takes on its host.
fn fixed_port(task: &ecs::RegisterTaskDefinition) -> Option<i32> {
    let mut ports = task.container_definitions.iter().flat_map(|container| &container.port_mappings);
    match task.network_mode {
        Some(ecs::NetworkMode::Awsvpc) => None,
        Some(ecs::NetworkMode::Host) => ports.find_map(|port| port.container_port),
        _ => ports.find_map(|port| port.host_port.filter(|port| *port > 0)),
    }
}

/// How many of a service's tasks its weights send to this pool, at most.
fn share(service: &Service, count: u32, pool: &str) -> usize {
    let total = |amount: fn(&ecsmith_manifest::Share) -> u32| {
        service.task.capacity.iter().map(|share| u64::from(amount(share))).sum::<u64>()
    };
    let ours = service
        .task
        .capacity
        .iter()
        .find(|share| matches!(&share.provider, Provider::Pool(name) if name == pool));
    let (weight, base) =
        ours.map_or((0, 0), |share| (u64::from(share.weight), u64::from(share.base.min(count))));
    let weighted = u64::from(count).saturating_sub(total(|share| share.base));
    (base + (weighted * weight).div_ceil(total(|share| share.weight).max(1))) as usize
}

/// First fit, largest first. Gives the number of hosts, and what ran out last.
fn pack(mut tasks: Vec<Task>, empty: Room) -> (usize, &'static str) {
    tasks.sort_by(|a, b| b.cmp(a));
    let mut hosts: Vec<(Room, BTreeSet<i32>, BTreeSet<usize>)> = Vec::new();
    let mut short_of = "room";
    for task in tasks {
        let place = |(room, ports, services): &(Room, BTreeSet<i32>, BTreeSet<usize>)| match room
            .less(task.room)
        {
            _ if task.port.is_some_and(|port| ports.contains(&port)) => Err("hosts with a fixed port free"),
            _ if task.alone_as.is_some_and(|service| services.contains(&service)) => Err("distinct hosts"),
            left => left.map_err(|(_, what)| what),
        };
        let index = hosts.iter().position(|host| place(host).is_ok()).unwrap_or_else(|| {
            short_of = hosts.last().and_then(|host| place(host).err()).unwrap_or(short_of);
            hosts.push((empty, BTreeSet::new(), BTreeSet::new()));
            hosts.len() - 1
        });
        let (room, ports, services) = &mut hosts[index];
        *room = room.less(task.room).unwrap_or_default();
        ports.extend(task.port);
        services.extend(task.alone_as);
    }
    (hosts.len(), short_of)
}

fn quotas<'a>(group: &'a Group, facts: &'a PoolFacts) -> impl Iterator<Item = (String, String)> + 'a {
    let vcpus = facts.hardware.iter().map(|hardware| u64::from(hardware.vcpus)).max().unwrap_or_default();
    facts.quotas.iter().filter_map(move |quota| {
        let needed = (u64::from(group.max) * u64::from(quota.percent)).div_ceil(100) * vcpus;
        let message = format!(
            "at its `max` this pool needs {needed} vCPUs, and the account's {} quota is {}",
            quota.name, quota.vcpus
        );
        (needed > quota.vcpus.into()).then(|| {
            (message, format!("ask for more of {} in Service Quotas, with room for a host roll", quota.code))
        })
    })
}

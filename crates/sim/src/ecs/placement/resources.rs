//! What a task takes from a host, and what a host has.
//!
//! Guide: "How Amazon ECS places tasks on container instances".

use std::ops::RangeInclusive;

use ecsmith_aws::ecs as api;
use serde::{Deserialize, Serialize};

use crate::ec2::hardware::Hardware;
use crate::ecs::definitions::{amount, port_range};

/// Guide, "Port mappings": SSH, Docker and the agent.
const RESERVED_PORTS: [i32; 5] = [22, 2375, 2376, 51678, 51679];
/// The same guide: the ports that a host hands out.
pub const DYNAMIC_PORTS: RangeInclusive<i32> = 32768..=60999;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Resources {
    pub cpu: i32,
    pub memory: i32,
    pub gpus: i32,
    /// Besides a host's own.
    pub interfaces: i32,
    /// The host ports that a task wants, or that are taken on a host.
    pub ports: Vec<(i32, api::TransportProtocol)>,
    /// Likewise, how many of the dynamic ones.
    #[serde(default)]
    dynamic_ports: usize,
}

/// Why a host cannot take a task. A later one is a closer miss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    Agent,
    Attribute,
    Membership,
    Zone,
    Distinctness,
    Gpu,
    Cpu,
    Memory,
    Port,
    Interface,
}

impl Lack {
    /// Guide, "Amazon ECS API failure reasons".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Agent => "AGENT",
            Self::Attribute => "ATTRIBUTE",
            Self::Membership => "MemberOf placement constraint unsatisfied.",
            Self::Zone => "LOCATION",
            Self::Distinctness => "DistinctInstance placement constraint unsatisfied.",
            Self::Gpu => "RESOURCE:GPU",
            Self::Cpu => "RESOURCE:CPU",
            Self::Memory => "RESOURCE:MEMORY",
            Self::Port => "RESOURCE:PORTS",
            Self::Interface => "RESOURCE:ENI",
        }
    }

    /// Guide, "Amazon ECS service event messages".
    pub fn complaint(self) -> String {
        match self {
            Self::Attribute => "is missing an attribute required by your task".to_owned(),
            Self::Gpu => "has insufficient GPU resource available".to_owned(),
            Self::Cpu => "has insufficient CPU units available".to_owned(),
            Self::Memory => "has insufficient memory available".to_owned(),
            Self::Port => "is already using a port required by your task".to_owned(),
            _ => format!("encountered error \"{}\"", self.reason()),
        }
    }
}

impl Resources {
    /// Model, ContainerDefinition.memoryReservation: it is what is reserved, where there is one.
    pub fn of_task(definition: &api::TaskDefinition) -> Self {
        let containers = || definition.container_definitions.iter();
        let total = |amounts: &mut dyn Iterator<Item = i32>| amounts.fold(0, i32::saturating_add);
        let own_interface = definition.network_mode == Some(api::NetworkMode::Awsvpc);
        let requirements = containers().flat_map(|container| &container.resource_requirements);
        let gpus = requirements.filter(|required| required.r#type == Some(api::ResourceType::Gpu));
        let mappings = containers().flat_map(|container| &container.port_mappings).filter(|_| !own_interface);
        Self {
            cpu: amount(&definition.cpu)
                .unwrap_or_else(|| total(&mut containers().filter_map(|container| container.cpu))),
            memory: amount(&definition.memory).unwrap_or_else(|| {
                total(
                    &mut containers()
                        .filter_map(|container| container.memory_reservation.or(container.memory)),
                )
            }),
            gpus: total(&mut gpus.map(|required| amount(&required.value).unwrap_or(1))),
            interfaces: own_interface.into(),
            dynamic_ports: mappings
                .clone()
                .map(|mapping| {
                    port_range(mapping).map_or((mapping.host_port == Some(0)).into(), Iterator::count)
                })
                .sum(),
            ports: mappings
                .filter_map(|mapping| {
                    Some((mapping.host_port.filter(|&port| port != 0)?, mapping.protocol.clone()?))
                })
                .collect(),
        }
    }

    /// Guide, "Reserving Amazon ECS Linux container instance memory": the kernel keeps some. The share, and
    /// the interfaces that trunking gives, are typical values.
    pub fn of_host(hardware: &Hardware, trunking: bool) -> Self {
        let trunked = trunking && !hardware.is_burstable();
        Self {
            cpu: hardware.vcpus * 1024,
            memory: hardware.memory - hardware.memory * 3 / 100 - 70,
            gpus: hardware.nvidia_gpus(),
            interfaces: if trunked { (hardware.vcpus * 5).min(60) } else { hardware.interfaces - 1 },
            ports: RESERVED_PORTS.map(|port| (port, api::TransportProtocol::Tcp)).into(),
            dynamic_ports: 0,
        }
    }

    pub fn lack(&self, needs: &Self) -> Option<Lack> {
        let lacks = [
            (Lack::Gpu, self.gpus < needs.gpus),
            (Lack::Cpu, self.cpu < needs.cpu),
            (Lack::Memory, self.memory < needs.memory),
            (Lack::Port, needs.ports.iter().any(|port| self.ports.contains(port))),
            (Lack::Port, self.dynamic_ports + needs.dynamic_ports > DYNAMIC_PORTS.size_hint().0),
            (Lack::Interface, self.interfaces < needs.interfaces),
        ];
        lacks.into_iter().find(|(_, short)| *short).map(|(lack, _)| lack)
    }

    pub fn take(&mut self, needs: &Self) {
        self.cpu -= needs.cpu;
        self.memory -= needs.memory;
        self.gpus -= needs.gpus;
        self.interfaces -= needs.interfaces;
        self.dynamic_ports += needs.dynamic_ports;
        self.ports.extend(needs.ports.iter().cloned());
    }
}

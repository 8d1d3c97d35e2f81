//! What runs, with which rights and on which network.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Container, Iam, NetworkMode, Placement, Rule, Share, Subnets, Volume};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub definition: Definition,
    /// The main container's name, where that is not the service's or the job's.
    pub container_name: Option<String>,
    /// CPU units for the whole task.
    pub cpu: Option<u32>,
    /// MiB for the whole task.
    pub memory: Option<u32>,
    /// Never empty, and names no provider twice.
    pub capacity: Vec<Share>,
    pub architecture: Option<Architecture>,
    /// The key `os`, as ECS spells it, such as `WINDOWS_SERVER_2022_CORE`. `None` is Linux.
    pub windows: Option<String>,
    pub platform_version: Option<String>,
    pub network_mode: Option<NetworkMode>,
    pub placement: Placement,
    /// GiB.
    pub ephemeral_storage: Option<u32>,
    /// `host`, `task` or `none`.
    pub ipc_mode: Option<String>,
    /// `host` or `task`.
    pub pid_mode: Option<String>,
    pub fault_injection: bool,
    pub volumes: BTreeMap<String, Volume>,
    pub logs: Logs,
    pub iam: Iam,
    pub exec: bool,
    pub subnets: Option<Subnets>,
    pub public_ip: Option<bool>,
    /// The IDs of existing groups, attached beside the task's own.
    pub security_groups: Vec<String>,
    /// When it is off, `security_groups` is not empty, and there is no `allow` or `egress`.
    pub create_security_group: bool,
    /// `None` lets everything out.
    pub egress: Option<Vec<Rule>>,
    /// Each peer is a [`Peer::SecurityGroup`](super::Peer::SecurityGroup).
    pub connects_to: Vec<Rule>,
    /// The key `raw.task_definition`.
    pub raw: Map<String, Value>,
}

impl Default for Task {
    fn default() -> Self {
        Self {
            definition: Definition::Containers { main: Box::default(), sidecars: BTreeMap::new() },
            container_name: None,
            cpu: None,
            memory: None,
            capacity: vec![Share::default()],
            architecture: None,
            windows: None,
            platform_version: None,
            network_mode: None,
            placement: Placement::default(),
            ephemeral_storage: None,
            ipc_mode: None,
            pid_mode: None,
            fault_injection: false,
            volumes: BTreeMap::new(),
            logs: Logs::default(),
            iam: Iam::default(),
            exec: false,
            subnets: None,
            public_ip: None,
            security_groups: Vec::new(),
            create_security_group: true,
            egress: None,
            connects_to: Vec::new(),
            raw: Map::new(),
        }
    }
}

impl Task {
    pub fn builds(&self) -> bool {
        self.containers().iter().any(|it| it.build.is_some())
    }

    /// Those that the file describes itself.
    pub fn containers(&self) -> Vec<&Container> {
        match &self.definition {
            Definition::Containers { main, sidecars } => {
                [&**main].into_iter().chain(sidecars.values()).collect()
            }
            Definition::File(_) | Definition::Existing(_) => Vec::new(),
        }
    }
}

/// Where the containers come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// The main container's keys are inline in the file, and it has the service's name.
    Containers { main: Box<Container>, sidecars: BTreeMap<String, Container> },
    /// `task_definition: FILE`, as a JSON object in the form of a register or describe call's
    /// task definition. The task's other keys are laid over it.
    File(Map<String, Value>),
    /// `task_definition: ARN`, `FAMILY:REVISION`, or a family for its newest revision. No key that
    /// is part of a task definition comes with it.
    Existing(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Architecture {
    #[default]
    X86_64,
    Arm64,
}

/// The log group that containers write to, unless they have a driver of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Logs {
    Own(Retention),
    /// The key `logs.group`.
    Existing(String),
}

impl Default for Logs {
    fn default() -> Self {
        Self::Own(Retention::default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Days(u32),
    Forever,
}

impl Default for Retention {
    fn default() -> Self {
        Self::Days(30)
    }
}

//! One container: a service's main one, or a sidecar.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};

use super::Protocol;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Container {
    /// Empty where there is a `build`.
    pub image: String,
    pub build: Option<Build>,
    pub registry_credentials: Option<Secret>,
    /// The key `port`, then `ports`.
    pub ports: Vec<Port>,
    pub command: Option<Vec<String>>,
    pub entrypoint: Option<Vec<String>>,
    pub working_dir: Option<String>,
    pub user: Option<String>,
    pub env: BTreeMap<String, String>,
    /// Each is `bucket/key`, whether it was written as an `s3://` URL or as an ARN.
    pub env_files: Vec<String>,
    pub secrets: BTreeMap<String, Secret>,
    pub uses: BTreeMap<String, super::Use>,
    /// By the path in the container, which has no final `/`.
    pub files: BTreeMap<String, crate::archive::Archive>,
    pub essential: Option<bool>,
    pub depends_on: BTreeMap<String, Condition>,
    pub start_timeout: Option<Duration>,
    pub stop_timeout: Option<Duration>,
    pub health_check: Option<ContainerHealthCheck>,
    pub restart: Option<Restart>,
    /// CPU units. On the main container the key is `container_cpu`.
    pub cpu: Option<u32>,
    /// A hard limit in MiB. On the main container the key is `container_memory`.
    pub memory: Option<u32>,
    pub memory_reservation: Option<u32>,
    /// Whole GPUs.
    pub gpu: u32,
    /// By name, such as `nofile`: the soft limit and the hard one.
    pub ulimits: BTreeMap<String, (u32, u32)>,
    /// A volume that is mounted at several paths has several.
    pub mounts: Vec<Mount>,
    /// A container's name, and whether its volumes are read-only here.
    pub volumes_from: Vec<(String, bool)>,
    pub labels: BTreeMap<String, String>,
    pub read_only: bool,
    pub privileged: bool,
    pub linux: Linux,
    /// The keys `logs.driver`, `logs.options` and `logs.secrets`.
    pub log_driver: LogDriver,
    /// Makes this container the task's log router.
    pub firelens: Option<Firelens>,
    /// The key `raw.container`.
    pub raw: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    /// As it is written: relative to `folder`, which is the manifest's.
    pub context: String,
    pub folder: PathBuf,
    /// Relative to the context.
    pub dockerfile: String,
    pub target: Option<String>,
    pub args: BTreeMap<String, String>,
    /// An existing one, by its name or its address.
    pub repository: Option<String>,
    /// A digest of the files that it is made from. Loading does not read them, and leaves this empty.
    pub sources: String,
}

impl Default for Build {
    fn default() -> Self {
        Self {
            context: ".".to_owned(),
            folder: PathBuf::new(),
            dockerfile: "Dockerfile".to_owned(),
            target: None,
            args: BTreeMap::new(),
            repository: None,
            sources: String::new(),
        }
    }
}

impl Build {
    /// No builder can take it for an option, since it starts with `.` or is absolute.
    pub fn context_path(&self) -> PathBuf {
        PathBuf::from(".").join(&self.folder).join(&self.context).components().collect()
    }

    pub fn dockerfile_path(&self) -> PathBuf {
        self.context_path().join(&self.dockerfile)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Port {
    pub first: u16,
    /// The same as `first`, unless it is a range.
    pub last: u16,
    pub protocol: Protocol,
    pub name: Option<String>,
    /// `http`, `http2` or `grpc`.
    pub app_protocol: Option<String>,
    pub host_port: Option<u16>,
}

/// A reference to a value that ecsmith never reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub store: SecretStore,
    /// A name or an ARN, without any JSON key or version at its end.
    pub id: String,
    /// The customer key that encrypts it, for when that cannot be looked up: an ID, alias or ARN.
    pub kms_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecretStore {
    SecretsManager { key: Option<String>, version_stage: Option<String>, version_id: Option<String> },
    Parameter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Start,
    Healthy,
    Complete,
    Success,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerHealthCheck {
    pub command: HealthCommand,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    pub start_period: Option<Duration>,
}

/// A health check's command, without Docker's leading `CMD` or `CMD-SHELL`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HealthCommand {
    Shell(String),
    Exec(Vec<String>),
}

impl Default for HealthCommand {
    fn default() -> Self {
        Self::Exec(Vec::new())
    }
}

/// Restarts a container in place when it exits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Restart {
    pub ignored_exit_codes: Vec<u32>,
    /// How long it must have run to be restarted.
    pub after: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub volume: String,
    pub path: String,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linux {
    pub init: bool,
    /// In upper case, without `CAP_`.
    pub cap_add: Vec<String>,
    pub cap_drop: Vec<String>,
    /// MiB.
    pub shared_memory: Option<u32>,
    /// MiB, by path.
    pub tmpfs: BTreeMap<String, u32>,
    /// A path on the host, and the path in the container.
    pub devices: Vec<(String, String)>,
    /// MiB.
    pub max_swap: Option<u32>,
    pub swappiness: Option<u32>,
    pub sysctls: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogDriver {
    pub driver: Driver,
    pub options: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, Secret>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Driver {
    #[default]
    Awslogs,
    /// `none`: no log configuration at all.
    None,
    /// Any other of ECS's, such as `awsfirelens` or `splunk`.
    Other(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Firelens {
    /// `fluentbit` or `fluentd`.
    pub router: String,
    pub options: BTreeMap<String, String>,
}

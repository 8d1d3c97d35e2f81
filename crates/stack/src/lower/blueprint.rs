//! A task's definition, from its keys, a file or AWS, with `raw` laid over it. The rest of a service
//! is derived from this, so it makes no difference where a port or a secret was written.

use std::collections::BTreeMap;

use ecsmith_aws::{Operation, Structure, ecs, only};
use ecsmith_ecs::json::{merge, paths_beyond};
use ecsmith_ecs::revision::normal_form::{as_whole_request, without_description};
use ecsmith_ecs::{DefinitionId, listed, text};
use ecsmith_kinds::ecs::existing::Definition as ExistingDefinition;
use ecsmith_kinds::ecs::fargate;
use ecsmith_kinds::{Origin, paths};
use ecsmith_manifest::{
    Architecture, Backend, Container, Definition, KeyPath, Logs, NetworkMode, Protocol, Provider, Task,
};
use serde_json::{Map, Value};

use super::{Lowering, container, int, size};

/// What a container on a host reserves when the task has no `memory`, in MiB: the main one, and a sidecar.
const RESERVED_MEMORY: [i32; 2] = [512, 128];
/// Where Docker picks a bridge container's host port from.
const DYNAMIC_PORTS: (u16, u16) = (32768, 65535);
const LEAST_WINDOWS_CPU: u32 = 1024;

pub(super) struct Blueprint {
    pub request: ecs::RegisterTaskDefinition,
    pub source: Source,
    pub origin: Origin,
    pub main: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// The stack registers it.
    Own,
    /// Someone else's, by `family:revision`.
    Existing(String),
    /// Someone else's, which AWS has not been asked about. The request holds only a guess at its mode.
    Unread(String),
}

/// A container's port, or a range of them.
#[derive(Clone, Debug)]
pub(super) struct Socket {
    pub container: String,
    pub protocol: Protocol,
    pub ports: (u16, u16),
    /// Where it is reached: on the task's own address, or on its host's.
    pub reached_on: (u16, u16),
}

impl Blueprint {
    pub fn has_own_interface(&self) -> bool {
        self.request.network_mode == Some(ecs::NetworkMode::Awsvpc)
    }

    pub fn is_bridged(&self) -> bool {
        !matches!(self.request.network_mode, Some(ecs::NetworkMode::Awsvpc | ecs::NetworkMode::Host))
    }

    /// The main container's come first.
    pub fn sockets(&self) -> Vec<Socket> {
        let is_bridged = self.is_bridged();
        let mut containers: Vec<_> = self.request.container_definitions.iter().collect();
        containers.sort_by_key(|container| text(&container.name) != self.main);
        let mappings =
            containers.into_iter().flat_map(|it| it.port_mappings.iter().map(move |mapping| (it, mapping)));
        let sockets = mappings.filter_map(|(container, mapping)| {
            let port = |port: Option<i32>| {
                u16::try_from(port?).ok().filter(|port| *port > 0).map(|port| (port, port))
            };
            let range = || {
                text(&mapping.container_port_range)
                    .split_once('-')
                    .and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()))
            };
            let ports = port(mapping.container_port).or_else(range)?;
            Some(Socket {
                container: text(&container.name).to_owned(),
                protocol: if mapping.protocol == Some(ecs::TransportProtocol::Udp) {
                    Protocol::Udp
                } else {
                    Protocol::Tcp
                },
                ports,
                reached_on: if is_bridged { port(mapping.host_port).unwrap_or(DYNAMIC_PORTS) } else { ports },
            })
        });
        sockets.collect()
    }

    pub fn main_sockets(&self) -> Vec<Socket> {
        self.sockets().into_iter().filter(|socket| socket.container == self.main).collect()
    }

    /// The first port that `backend` can mean, or what is wrong with it. One that `prefers` comes before others.
    pub fn socket(&self, backend: &Backend, prefers: impl Into<Option<Protocol>>) -> Result<Socket, String> {
        let prefers = prefers.into();
        if let Source::Unread(_) = self.source {
            let ports = backend.port.map_or((80, 80), |port| (port, port));
            return Ok(Socket {
                container: self.main.clone(),
                protocol: prefers.unwrap_or_default(),
                ports,
                reached_on: ports,
            });
        }
        let container = backend.container.as_ref().or(backend.port.is_none().then_some(&self.main));
        let mut sockets = self.sockets();
        sockets.retain(|socket| {
            socket.ports.0 == socket.ports.1
                && container.is_none_or(|name| *name == socket.container)
                && backend.port.is_none_or(|port| port == socket.ports.0)
        });
        sockets.sort_by_key(|socket| Some(socket.protocol) != prefers);
        sockets.into_iter().next().ok_or_else(|| match (container, backend.port) {
            (Some(name), Some(port)) => format!("the container `{name}` has no port {port} of its own"),
            (Some(name), None) => format!("the task has no container `{name}` with a single port"),
            (None, port) => format!("no container has the port {} on its own", port.unwrap_or_default()),
        })
    }
}

impl Lowering<'_> {
    pub(super) fn blueprint(&mut self, name: &str, task: &Task, at: &KeyPath) -> Blueprint {
        let (mut origin, mut containers) = (task_origin(at), Vec::new());
        let base = match &task.definition {
            Definition::Existing(id) => return self.existing_blueprint(name, id, task, at),
            Definition::File(json) => {
                origin = Origin::new(at.key("task_definition"));
                self.decode(&without_description(json.clone().into()), &at.key("task_definition"))
                    .unwrap_or_default()
            }
            Definition::Containers { main, sidecars } => {
                let fits = self.has_room(sidecars.len(), size::SIDECAR + name.len(), at);
                let sidecars = sidecars
                    .iter()
                    .filter(|_| fits)
                    .map(|(name, it)| (name.as_str(), it, at.key("sidecars").key(name)));
                containers =
                    [(main_name(name, task), &**main, at.clone())].into_iter().chain(sidecars).collect();
                for (index, (_, container, at)) in containers.iter().enumerate() {
                    origin = container::origin(origin, index, container, at);
                }
                self.of_containers(name, task, &containers)
            }
        };
        let mut request = self.with_task_keys(base, task);
        for (volume, settings) in &task.volumes {
            let at = at.key("volumes").key(volume);
            request.volumes.to_mut().retain(|other| text(&other.name) != volume);
            origin = origin.with_path(&format!("volumes[{}]", request.volumes.len()), at.clone());
            let lowered = self.volume(volume, settings, task, &at);
            request.volumes.to_mut().push(lowered);
        }
        let raw_at = at.key("raw").key("task_definition");
        origin = task.raw.keys().fold(origin, |origin, member| origin.with_path(member, raw_at.key(member)));
        let mut request = self.patch(request, &task.raw, &raw_at, Self::decode);
        let exact = self.manifest.services.get(name).and_then(|service| service.family.clone());
        request.family = Some(exact.unwrap_or_else(|| self.names.family(name)));
        request.tags = Default::default();
        complete_size(&mut request, matches!(task.definition, Definition::Containers { .. }));
        containers.iter().for_each(|it| self.add_files(it, &containers, &mut request, &mut origin));
        self.refuse_stale_helpers(&request, &origin);
        if is_windows(&request) && task.capacity.iter().any(|share| share.provider == Provider::FargateSpot) {
            self.refuse(&at.key("capacity"), "Fargate Spot runs no Windows tasks", "use `capacity: fargate`");
        }
        Blueprint { main: main_of(main_name(name, task), &request), request, source: Source::Own, origin }
    }

    pub(super) fn log_group_name(&self, name: &str, task: &Task) -> String {
        match &task.logs {
            Logs::Own(_) => self.site.log_group_name(name),
            Logs::Existing(group) => group.clone(),
        }
    }

    /// Releases and pruning would move or deregister the revision under whatever names it. A job can follow
    /// a family's newest revision, which always stays.
    pub(super) fn refuse_own_families(&mut self) {
        let own = self.desired.ecs.task_definitions.iter();
        let own = BTreeMap::from_iter(
            own.map(|it| (text(&it.settings.request().family).to_owned(), it.name.clone())),
        );
        let services =
            self.manifest.services.iter().map(|(name, it)| (name, &it.task, paths::service_path(name)));
        let jobs = self.manifest.jobs.iter().map(|(name, it)| (name, &it.task, paths::job_path(name)));
        for (name, task, at) in services.chain(jobs) {
            let Definition::Existing(id) = &task.definition else { continue };
            let DefinitionId { family, revision, .. } = DefinitionId::of(id);
            let may_follow = revision.is_none() && self.manifest.jobs.contains_key(name);
            let Some(owner) = own.get(family).filter(|_| !may_follow) else { continue };
            self.refuse(
                &at.key("task_definition"),
                format!("this is a revision of `{owner}`, which the stack revises and prunes"),
                format!("give `{name}` an `image` of its own, or `from: {owner}`"),
            );
        }
    }

    fn existing_blueprint(&mut self, name: &str, id: &str, task: &Task, at: &KeyPath) -> Blueprint {
        let at = at.key("task_definition");
        self.desired.borrowed_definitions.insert(DefinitionId::of(id).family.to_owned(), id.to_owned());
        let (request, source) = match self.existing.get::<ExistingDefinition>(id, &at) {
            Some(found) => {
                let revision = ecsmith_ecs::short_name(text(&found.0.task_definition_arn)).to_owned();
                (as_whole_request(&found.0), Source::Existing(revision))
            }
            None => {
                let network_mode = Some(network_mode(task.network_mode.unwrap_or_default()));
                (only!(ecs::RegisterTaskDefinition { network_mode }), Source::Unread(id.to_owned()))
            }
        };
        Blueprint { main: main_of(main_name(name, task), &request), request, source, origin: Origin::new(at) }
    }

    fn of_containers(
        &mut self,
        name: &str,
        task: &Task,
        containers: &[(&str, &Container, KeyPath)],
    ) -> ecs::RegisterTaskDefinition {
        let log_group = self.log_group_name(name, task);
        // A container that another waits to see finish is not meant to keep running.
        let awaited = containers.iter().flat_map(|(_, container, _)| &container.depends_on);
        let finishes: BTreeMap<_, _> = awaited
            .filter(|(_, condition)| {
                matches!(
                    condition,
                    ecsmith_manifest::Condition::Complete | ecsmith_manifest::Condition::Success
                )
            })
            .collect();
        let definitions = containers.iter().map(|(name, container, at)| {
            let definition = self.container(name, container, &log_group, at);
            let mut definition = self.with_uses(container, definition);
            if let Some(build) = &container.build {
                definition.image = Some(self.built_image(build, task, at));
            }
            definition.essential.get_or_insert(!finishes.keys().any(|finishing| finishing == name));
            self.patch(definition, &container.raw, &at.key("raw").key("container"), Self::decode_container)
        });
        let container_definitions = Vec::from_iter(definitions);
        let is_on_fargate = self.compatibility(task) == ecs::Compatibility::Fargate;
        only!(ecs::RegisterTaskDefinition {
            container_definitions,
            network_mode: ecs::NetworkMode::Awsvpc,
            runtime_platform: is_on_fargate.then(|| platform(
                ecs::RuntimePlatform::default(),
                Some(Architecture::X86_64),
                None
            ))
        })
    }

    fn with_task_keys(
        &self,
        mut request: ecs::RegisterTaskDefinition,
        task: &Task,
    ) -> ecs::RegisterTaskDefinition {
        let compatibility = self.compatibility(task);
        let usual_mode =
            if compatibility == ecs::Compatibility::Ec2 { NetworkMode::Bridge } else { NetworkMode::Awsvpc };
        if !request.requires_compatibilities.contains(&compatibility) {
            request.requires_compatibilities = [compatibility].into();
        }
        if task.architecture.is_some() || task.windows.is_some() {
            let present = request.runtime_platform.take().unwrap_or_default();
            request.runtime_platform = Some(platform(present, task.architecture, task.windows.as_deref()));
        }
        let storage = |gib| only!(ecs::EphemeralStorage { size_in_gi_b: int(gib) });
        ecs::RegisterTaskDefinition {
            network_mode: task
                .network_mode
                .map(network_mode)
                .or(request.network_mode)
                .or(Some(network_mode(usual_mode))),
            cpu: task.cpu.map(|units| units.to_string()).or(request.cpu),
            memory: task.memory.map(|mib| mib.to_string()).or(request.memory),
            ephemeral_storage: task.ephemeral_storage.map(storage).or(request.ephemeral_storage),
            ipc_mode: task.ipc_mode.as_deref().map(Into::into).or(request.ipc_mode),
            pid_mode: task.pid_mode.as_deref().map(Into::into).or(request.pid_mode),
            enable_fault_injection: task.fault_injection.then_some(true).or(request.enable_fault_injection),
            volumes: listed(request.volumes),
            ..request
        }
    }

    /// Leaves `value` as it is if `raw` would spoil it.
    fn patch<T: Structure>(
        &mut self,
        value: T,
        raw: &Map<String, Value>,
        at: &KeyPath,
        decode: fn(&mut Self, &Value, &KeyPath) -> Option<T>,
    ) -> T {
        // Merged into nothing, it loses the nulls, which no request could hold.
        let mut additions = Value::Object(Map::new());
        merge(&mut additions, &raw.clone().into());
        if raw.is_empty() || decode(self, &additions, at).is_none() {
            return value;
        }
        let mut json = value.to_json();
        merge(&mut json, &raw.clone().into());
        T::from_json(with_sizes_as_text::<T>(json)).unwrap_or(value)
    }

    fn decode(&mut self, json: &Value, at: &KeyPath) -> Option<ecs::RegisterTaskDefinition> {
        let known = ecs::RegisterTaskDefinition::INFO.known_input(json.clone());
        self.decode_against(&with_sizes_as_text::<ecs::RegisterTaskDefinition>(json.clone()), &known, at)
    }

    fn decode_container(&mut self, json: &Value, at: &KeyPath) -> Option<ecs::ContainerDefinition> {
        let known = ecs::RegisterTaskDefinition::INFO
            .known_input(serde_json::json!({"containerDefinitions": [json]}));
        self.decode_against(json, &known["containerDefinitions"][0], at)
    }

    /// `known` is the part of `json` that the API model has.
    pub(super) fn decode_against<T: Structure>(
        &mut self,
        json: &Value,
        known: &Value,
        at: &KeyPath,
    ) -> Option<T> {
        let decoded = T::from_json(json.clone()).map_err(|error| {
            let key = error.path.split(['.', '[']).next().unwrap_or_default();
            self.refuse(
                &at.key(key),
                format!("ECS's JSON does not fit here: {error}"),
                "write it as `aws ecs` would take it, with quotes around text",
            );
        });
        for member in paths_beyond(json, known).into_iter().filter(|member| !member.is_empty()) {
            let at = at.key(member.split('.').next().unwrap_or_default());
            let fix =
                "check its spelling, since ECS ignores what it does not know; if it is new, all is well";
            self.warn(&at, format!("`{member}` is not in the version of ECS's API that ecsmith knows"), fix);
        }
        decoded.ok()
    }
}

/// A task's sizes are text, though people write numbers. A container's are numbers.
fn with_sizes_as_text<T: 'static>(mut json: Value) -> Value {
    if std::any::TypeId::of::<T>() == std::any::TypeId::of::<ecs::RegisterTaskDefinition>() {
        for size in ["cpu", "memory"] {
            if let Some(number) = json.get_mut(size).filter(|value| value.is_number()) {
                *number = number.to_string().into();
            }
        }
    }
    json
}

pub(super) fn is_windows(request: &ecs::RegisterTaskDefinition) -> bool {
    request
        .runtime_platform
        .iter()
        .flat_map(|it| &it.operating_system_family)
        .any(|os| *os != ecs::OSFamily::Linux)
}

fn main_name<'a>(name: &'a str, task: &'a Task) -> &'a str {
    task.container_name.as_deref().unwrap_or(name)
}

/// The container with this name, or else the likeliest.
fn main_of(name: &str, request: &ecs::RegisterTaskDefinition) -> String {
    let rank = |it: &&ecs::ContainerDefinition| {
        (text(&it.name) != name, it.essential == Some(false), it.port_mappings.is_empty())
    };
    request.container_definitions.iter().min_by_key(rank).map_or(name, |it| text(&it.name)).to_owned()
}

/// On Fargate, the smallest size that holds the containers. On a host, ECS needs a figure for each
/// container if it has none for the task.
fn complete_size(request: &mut ecs::RegisterTaskDefinition, reserves: bool) {
    let (cpu, memory) = (units(&request.cpu, "vcpu"), units(&request.memory, "gb"));
    let (mut cpu, mut memory) = (cpu, memory);
    if request.requires_compatibilities.contains(&ecs::Compatibility::Fargate) {
        let total = |of: fn(&ecs::ContainerDefinition) -> Option<i32>| {
            request
                .container_definitions
                .iter()
                .filter_map(of)
                .fold(0_u32, |sum, it| sum.saturating_add(it.unsigned_abs()))
        };
        let least_cpu = total(|it| it.cpu).max(if is_windows(request) { LEAST_WINDOWS_CPU } else { 0 });
        // A container without a figure of its own needs some room too.
        let least_memory = total(|it| it.memory.or(it.memory_reservation).or(Some(1)));
        let size = fargate::complete(cpu, memory, (least_cpu, least_memory));
        (cpu, memory) = (
            cpu.or(request.cpu.is_none().then_some(size.0)),
            memory.or(request.memory.is_none().then_some(size.1)),
        );
    }
    request.cpu = cpu.map(|units| units.to_string()).or(request.cpu.take());
    request.memory = memory.map(|mib| mib.to_string()).or(request.memory.take());
    if reserves && request.memory.is_none() {
        for (index, container) in request.container_definitions.to_mut().iter_mut().enumerate() {
            if container.memory.is_none() {
                container.memory_reservation.get_or_insert(RESERVED_MEMORY[index.min(1)]);
            }
        }
    }
}

/// ECS takes `1 vCPU` and `2GB`, and returns them as 1024 and 2048.
fn units(size: &Option<String>, large_unit: &str) -> Option<u32> {
    let size = size.as_ref()?.to_lowercase();
    match size.strip_suffix(large_unit) {
        Some(amount) => amount.trim().parse::<f64>().ok().map(|amount| (amount * 1024.0) as u32),
        None => size.trim().parse().ok(),
    }
}

fn network_mode(mode: NetworkMode) -> ecs::NetworkMode {
    match mode {
        NetworkMode::Awsvpc => ecs::NetworkMode::Awsvpc,
        NetworkMode::Bridge => ecs::NetworkMode::Bridge,
        NetworkMode::Host => ecs::NetworkMode::Host,
        NetworkMode::None => ecs::NetworkMode::None,
    }
}

fn platform(
    present: ecs::RuntimePlatform,
    architecture: Option<Architecture>,
    windows: Option<&str>,
) -> ecs::RuntimePlatform {
    let architecture = architecture.map(|architecture| match architecture {
        Architecture::X86_64 => ecs::CPUArchitecture::X86_64,
        Architecture::Arm64 => ecs::CPUArchitecture::Arm64,
    });
    ecs::RuntimePlatform {
        cpu_architecture: architecture.or(present.cpu_architecture),
        operating_system_family: windows
            .map(Into::into)
            .or(present.operating_system_family)
            .or(Some(ecs::OSFamily::Linux)),
        ..present
    }
}

fn task_origin(at: &KeyPath) -> Origin {
    Origin::new(at.clone())
        .with("cpu", &["cpu"])
        .with("memory", &["memory"])
        .with("networkMode", &["network_mode"])
        .with("ephemeralStorage", &["ephemeral_storage"])
        .with("ipcMode", &["ipc_mode"])
        .with("pidMode", &["pid_mode"])
        .with("runtimePlatform", &["os"])
        .with("containerDefinitions", &["sidecars"])
        .with("executionRoleArn", &["iam", "execution_role"])
        .with("taskRoleArn", &["iam", "task_role"])
}

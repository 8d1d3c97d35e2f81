//! The keys of a task, which are those that `from` inherits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::definition::{self, TASK_DEFINITION};
use super::{build, container, iam, logs, network, rules, scheduling, volumes};
use crate::shape::collections::{Names, map};
use crate::shape::ids::security_groups;
use crate::shape::scalar::{boolean, choice, name, text, word_of};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape, free, units};
use crate::{Architecture, Container, Definition, NetworkMode, Task};

pub static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| keys().names());

#[derive(Default)]
pub struct Draft {
    task: Task,
    main: Container,
    sidecars: BTreeMap<String, Container>,
    definition: Option<Definition>,
    /// It shares the key `raw` with the task's own.
    pub raw_service: Map<String, Value>,
}

impl Draft {
    pub fn finish(self, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<Task> {
        let Self { task, main, sidecars, definition, .. } = self;
        match &definition {
            Some(definition) => definition::refuse_displaced(definition, place, reader)?,
            None => build::excludes_image(place, reader)?,
        }
        if !task.create_security_group {
            if task.security_groups.is_empty() {
                let fix = "add the groups that the tasks use instead, like `security_groups: [sg-0123456789abcdef0]`";
                return reader.refuse(
                    &place.child("create_security_group"),
                    "is off, so the tasks would have no group",
                    fix,
                );
            }
            let problem =
                "cannot go with `create_security_group: false`: ecsmith puts it in the service's own group";
            reader.forbid(
                place,
                &["allow", "egress"],
                problem,
                "add the rules where your groups are managed, or remove `create_security_group`",
            )?;
        }
        Some(Task {
            definition: definition.unwrap_or(Definition::Containers { main: Box::new(main), sidecars }),
            ..task
        })
    }
}

pub fn keys() -> Table<Draft> {
    let mut keys = Table::<Draft>::new();
    keys.inline(container::main(), |draft| &mut draft.main);
    keys.add("container_name", name(), |draft, name| draft.task.container_name = Some(name))
        .doc("The main container's name. Left out, that of the service or the job.");
    let sidecars = map(Names::identifiers(), container::sidecar(), "proxy: {image: envoy}");
    keys.add("sidecars", sidecars, |draft, sidecars| draft.sidecars = sidecars)
        .doc("The task's other containers, by name.")
        .elsewhere_called(&["containers", "container_definitions", "init_containers"])
        .vital();
    keys.add(TASK_DEFINITION, definition::definition(), |draft, definition| draft.definition = Some(definition))
        .doc("In place of the container keys: a JSON or YAML file, or an existing task definition's ARN, `FAMILY:REVISION`, or family for its newest revision.")
        .elsewhere_called(&["container_definition_json", "task_definition_arn"])
        .vital();
    for part in [size(), platform(), access()] {
        keys.inline(part, |draft| &mut draft.task);
    }
    keys.add("logs", logs::for_service(), |draft, logs| (draft.task.logs, draft.main.log_driver) = logs)
        .doc("The service's CloudWatch log group, and where the main container's output goes.")
        .elsewhere_called(&["logging", "log_configuration"]);
    keys.add("raw", raw(), |draft, raw| [draft.task.raw, draft.main.raw, draft.raw_service] = raw)
        .doc("ECS's own JSON, merged in last, for what has no key here.")
        .elsewhere_called(&["taskdef_overrides", "overrides"])
        .vital();
    keys
}

fn size() -> Table<Task> {
    let mut keys = Table::<Task>::new();
    keys.add("cpu", units::cpu(), |task, cpu| task.cpu = Some(cpu))
        .doc("CPU for each task, in units (`512`) or vCPUs (`0.5 vCPU`). On Fargate, left out, the smallest size that fits. On a pool, an optional hard limit.")
        .elsewhere_called(&["cpus", "vcpu", "task_cpu", "cpu_shares"]);
    keys.add("memory", units::memory(), |task, memory| task.memory = Some(memory))
        .doc("Memory for each task, in MiB (`512`) or with a unit (`2GiB`). On Fargate, left out, the smallest size that fits. On a pool, a hard limit; left out, 512 MiB is reserved.")
        .elsewhere_called(&["mem", "ram", "mem_limit", "task_memory"]);
    keys.add("ephemeral_storage", units::disk(), |task, size| task.ephemeral_storage = Some(size))
        .doc("Each Fargate task's scratch disk, from 21 to 200 GiB. Left out, 20 GiB.")
        .elsewhere_called(&["ephemeral_storage_size", "storage", "disk"]);
    keys.add("volumes", map(Names::identifiers(), volumes::volume(), "data: {efs: true}"), |task, all| task.volumes = all)
        .doc("Storage that containers name in `mounts`, each of one type. `{}` is empty when the task starts, and gone when it stops.")
        .elsewhere_called(&["efs_volumes", "docker_volumes", "fsx_volumes", "bind_mount_volumes", "volume_configurations"])
        .vital();
    keys
}

fn platform() -> Table<Task> {
    let mut keys = Table::<Task>::new();
    keys.add("capacity", scheduling::capacity(), |task, capacity| task.capacity = capacity)
        .doc("Where the tasks run: `fargate`, `fargate-spot`, a pool, a weighted list, or `ec2` for any host of an existing cluster. Spot costs less, and AWS may stop its tasks at two minutes' notice.")
        .default("fargate")
        .elsewhere_called(&["launch_type", "capacity_provider", "capacity_provider_strategy", "capacity_provider_strategies", "requires_compatibilities", "pool", "spot"])
        .vital();
    keys.add("architecture", architecture(), |task, architecture| task.architecture = Some(architecture))
        .doc("The CPU architecture that the image was built for. Left out, `x86_64` on Fargate, and the hosts' own on a pool.")
        .elsewhere_called(&["arch", "platform", "cpu_architecture", "runtime_platform"]);
    keys.add("os", os(), |task, family| task.windows = family.map(str::to_owned))
        .doc("The operating system that the image was built for.")
        .default("linux")
        .elsewhere_called(&["operating_system_family", "os_family"])
        .vital();
    keys.add("platform_version", text("1.4.0"), |task, version| task.platform_version = Some(version))
        .doc("Fargate's platform version.")
        .default("LATEST");
    keys.add("network_mode", network_mode(), |task, mode| task.network_mode = Some(mode))
        .doc("How tasks join the network. Only `awsvpc` runs on Fargate, and `bridge` uses dynamic host ports. Changing to or from `awsvpc` replaces the service.")
        .default("awsvpc")
        .elsewhere_called(&["ecs_network_mode", "net"])
        .vital();
    keys.add("placement", scheduling::placement(), |task, placement| task.placement = placement)
        .doc("Which of a pool's hosts get the tasks.")
        .elsewhere_called(&[
            "task_placement",
            "placement_strategy",
            "placement_strategies",
            "ordered_placement_strategy",
            "placement_constraints",
            "service_placement_constraints",
            "task_placement_constraints",
        ]);
    keys.add("ipc_mode", word_of(&["host", "task", "none"]), |task, mode| task.ipc_mode = Some(mode))
        .doc("Whose IPC namespace the containers share. Not on Fargate.")
        .elsewhere_called(&["ipc"]);
    keys.add("pid_mode", word_of(&["host", "task"]), |task, mode| task.pid_mode = Some(mode))
        .doc("Whose processes the containers see. Fargate allows only `task`.")
        .elsewhere_called(&["pid"]);
    keys.add("fault_injection", boolean(), |task, is_on| task.fault_injection = is_on)
        .doc("Lets AWS Fault Injection Service act on the tasks.")
        .default(false)
        .elsewhere_called(&["enable_fault_injection"]);
    keys
}

fn access() -> Table<Task> {
    let mut keys = Table::<Task>::new();
    keys.add("iam", iam::for_task(), |task, iam| task.iam = iam)
        .doc("The task's roles. Those that the stack makes get only what the manifest shows they need.")
        .elsewhere_called(&["roles", "permissions"]);
    keys.add("exec", boolean(), |task, is_on| task.exec = is_on)
        .doc("Turns on ECS Exec, with the rights that it needs.")
        .default(false)
        .elsewhere_called(&["exec_enabled", "enable_execute_command"]);
    keys.add("subnets", network::subnets(), |task, subnets| task.subnets = Some(subnets))
        .doc("Where `awsvpc` tasks run. Left out, the private subnets, or the public ones with `nat: none`.")
        .elsewhere_called(&["subnet_ids"])
        .vital();
    keys.add("public_ip", boolean(), |task, is_on| task.public_ip = Some(is_on))
        .doc("Whether each Fargate task gets a public address. Left out, it does in public subnets.")
        .elsewhere_called(&["assign_public_ip"]);
    keys.add("security_groups", security_groups(), |task, ids| task.security_groups = ids)
        .doc("Existing security groups, attached beside the service's own.")
        .elsewhere_called(&["security_group", "security_group_ids"])
        .vital();
    keys.add("create_security_group", boolean(), |task, is_on| task.create_security_group = is_on)
        .doc("Whether the service has a group of its own. Without one it needs `security_groups`, and takes no `allow` or `egress`.")
        .default(true)
        .elsewhere_called(&["security_group_enabled"]);
    keys.add("egress", rules::egress(), |task, rules| task.egress = Some(rules))
        .doc("What the tasks may reach. Left out, everything.")
        .elsewhere_called(&["outbound", "egress_rules", "enable_all_egress_rule"]);
    keys.add("connects_to", rules::connects_to(), |task, rules| task.connects_to = rules)
        .doc("Lets the tasks into someone else's security group. The stack owns only that rule.")
        .elsewhere_called(&["connections"]);
    keys
}

fn raw() -> Shape<[Map<String, Value>; 3]> {
    let mut keys = Table::<[Map<String, Value>; 3]>::new();
    keys.add(TASK_DEFINITION, free::object(), |[task, ..], members| *task = members)
        .doc("Members of RegisterTaskDefinition, as ECS's API spells them. `null` removes one.")
        .vital();
    keys.add("container", free::object(), |[_, container, _], members| *container = members)
        .doc("Members of the main container's definition.")
        .vital();
    keys.add("service", free::object(), |[.., service], members| *service = members)
        .doc("Members of CreateService. `from` does not inherit them.");
    keys.shape()
}

fn os() -> Shape<Option<&'static str>> {
    choice(&[
        ("linux", None),
        ("windows-2019-core", Some("WINDOWS_SERVER_2019_CORE")),
        ("windows-2019-full", Some("WINDOWS_SERVER_2019_FULL")),
        ("windows-2022-core", Some("WINDOWS_SERVER_2022_CORE")),
        ("windows-2022-full", Some("WINDOWS_SERVER_2022_FULL")),
        ("windows-2025-core", Some("WINDOWS_SERVER_2025_CORE")),
        ("windows-2025-full", Some("WINDOWS_SERVER_2025_FULL")),
    ])
}

fn network_mode() -> Shape<NetworkMode> {
    use NetworkMode::{Awsvpc, Bridge, Host};
    choice(&[("awsvpc", Awsvpc), ("bridge", Bridge), ("host", Host), ("none", NetworkMode::None)])
}

fn architecture() -> Shape<Architecture> {
    use Architecture::{Arm64, X86_64};
    choice(&[("x86_64", X86_64), ("amd64", X86_64), ("arm64", Arm64), ("aarch64", Arm64)])
}

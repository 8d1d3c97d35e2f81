//! `services.NAME`, apart from the main container's keys and `http`.

use serde_json::json;

use super::{container, http, scheduling};
use crate::shape::scalar::{LARGEST, Refusal, boolean, choice, digits, integer, matching, scalar};
use crate::shape::table::Table;
use crate::shape::{Shape, units};
use crate::{Architecture, Deploy, Logs, NetworkMode, Retention, Service};

pub fn service() -> Shape<Service> {
    let mut keys = Table::<Service>::new();
    keys.inline(container::container(), |service| &mut service.container);
    keys.add("cpu", units::cpu(), |service, cpu| service.cpu = Some(cpu))
        .doc("CPU for each task, in units (`512`) or vCPUs (`0.5 vCPU`). On Fargate, left out, the smallest size that fits. On a pool, an optional hard limit.")
        .elsewhere_called(&["cpus", "vcpu", "task_cpu", "cpu_shares"]);
    keys.add("memory", units::memory(), |service, memory| service.memory = Some(memory))
        .doc("Memory for each task, in MiB (`512`) or with a unit (`2GiB`). On Fargate, left out, the smallest size that fits. On a pool, a hard limit; left out, 512 MiB is reserved.")
        .elsewhere_called(&["mem", "ram", "mem_limit", "task_memory"]);
    keys.add("gpu", integer(0..=LARGEST, 1), |service, gpus| service.gpu = gpus)
        .doc("Whole GPUs for each task. They need a pool whose hosts have them.")
        .default(0)
        .elsewhere_called(&["gpus", "gpu_count", "resource_requirements"]);
    keys.add("count", scheduling::count(), |service, count| service.count = count)
        .doc("How many tasks to run, or `daemon` for one on each host of a pool. Changing to or from `daemon` replaces the service.")
        .default(1)
        .elsewhere_called(&["replicas", "desired_count", "scale", "instances", "daemon", "scheduling_strategy"]);
    keys.add("capacity", scheduling::capacity(), |service, capacity| service.capacity = capacity)
        .doc("Where the tasks run: `fargate`, `fargate-spot`, a pool, or a weighted list. Spot costs less, and AWS may stop its tasks at two minutes' notice.")
        .default("fargate")
        .elsewhere_called(&["launch_type", "capacity_provider", "capacity_provider_strategy", "capacity_provider_strategies", "requires_compatibilities", "pool", "spot"])
        .vital();
    keys.add("architecture", architecture(), |service, architecture| service.architecture = Some(architecture))
        .doc("The CPU architecture that the image was built for. Left out, `x86_64` on Fargate, and the hosts' own on a pool.")
        .elsewhere_called(&["arch", "platform", "cpu_architecture", "runtime_platform"]);
    keys.add("network_mode", network_mode(), |service, mode| service.network_mode = mode)
        .doc("How tasks join the network. Only `awsvpc` runs on Fargate, and `bridge` uses dynamic host ports. Changing to or from `awsvpc` replaces the service.")
        .default("awsvpc")
        .elsewhere_called(&["ecs_network_mode", "net"])
        .vital();
    keys.add("placement", scheduling::placement(), |service, placement| service.placement = placement)
        .doc("Which of a pool's hosts get the tasks.")
        .elsewhere_called(&[
            "task_placement",
            "placement_strategy",
            "placement_strategies",
            "ordered_placement_strategy",
            "placement_constraints",
        ]);
    keys.add("http", http::http(), |service, http| service.http = Some(http))
        .doc("Routes requests from a load balancer to `port`. The most specific route wins: an exact host, a wildcard host, no host; then the longest path.")
        .elsewhere_called(&["alb", "ingress", "route", "routes", "load_balancer"])
        .needs("port", "add the port that the container listens on, like `port: 8080`")
        .switch();
    keys.add("logs", logs(), |service, logs| service.logs = logs)
        .doc("The service's CloudWatch log group.")
        .elsewhere_called(&["logging", "log_configuration"]);
    keys.add("deploy", deploy(), |service, deploy| service.deploy = deploy)
        .doc("How a release replaces the running tasks.")
        .elsewhere_called(&["deployment", "deployment_configuration"]);
    keys.not_yet(&["allow", "connects_to", "discovery", "exec", "from", "iam", "ignore"]);
    keys.not_yet(&["raw", "sidecars", "target_groups", "task_definition", "volumes"]);
    keys.shape()
}

fn network_mode() -> Shape<NetworkMode> {
    use NetworkMode::{Awsvpc, Bridge, Host};
    choice(&[("awsvpc", Awsvpc), ("bridge", Bridge), ("host", Host), ("none", NetworkMode::None)])
}

fn architecture() -> Shape<Architecture> {
    use Architecture::{Arm64, X86_64};
    choice(&[("x86_64", X86_64), ("amd64", X86_64), ("arm64", Arm64), ("aarch64", Arm64)])
}

fn logs() -> Shape<Logs> {
    let mut keys = Table::<Logs>::new();
    keys.add("retention", retention(), |logs, retention| logs.retention = retention)
        .doc("How many days to keep logs (`30` or `30d`), or `forever`.")
        .default(30)
        .elsewhere_called(&["retention_days", "retention_in_days", "log_retention"]);
    keys.shape()
}

fn retention() -> Shape<Retention> {
    let schemas =
        vec![json!({"enum": ["forever"]}), matching(&["integer"], r"forever|[0-9]+\s*(?:d|days?)?")];
    scalar("a number of days, or `forever`", "write it like `30d`", schemas, |text| {
        let text = text.trim();
        let number = ["d", "day", "days"].iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
        match digits(number.trim_end()) {
            Some(0) => Err(Refusal::Because("cannot be zero", "write `forever`, or a number of days".into())),
            Some(days @ ..=LARGEST) => Ok(Retention::Days(days)),
            None if text == "forever" => Ok(Retention::Forever),
            _ => Err(Refusal::Unexpected),
        }
    })
}

fn deploy() -> Shape<Deploy> {
    let mut keys = Table::<Deploy>::new();
    keys.add("min_healthy_percent", units::percent(), |deploy, percent| {
        deploy.min_healthy_percent = Some(percent)
    })
    .doc("The share of `count` that stays healthy during a release. A daemon's default is 0.")
    .default(100)
    .elsewhere_called(&["minimum_healthy_percent", "deployment_minimum_healthy_percent"])
    .vital();
    keys.add("max_percent", units::percent(), |deploy, percent| deploy.max_percent = Some(percent))
        .doc(
            "The most tasks that may run during a release, as a share of `count`. A daemon's default is 100.",
        )
        .default(200)
        .elsewhere_called(&["maximum_percent", "deployment_maximum_percent"])
        .vital();
    keys.add("rollback", boolean(), |deploy, rollback| deploy.rollback = rollback)
        .doc("Whether ECS's circuit breaker rolls a failed release back.")
        .default(true)
        .elsewhere_called(&["circuit_breaker", "deployment_circuit_breaker", "auto_rollback"]);
    keys.not_yet(&["bake", "before", "controller", "interval", "percent", "strategy"]);
    keys.shape()
}

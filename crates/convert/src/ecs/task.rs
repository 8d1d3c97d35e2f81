//! A task definition as a service's keys.

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use super::Fidelity;
use super::container::{Setting, container_key};
use super::volumes::volumes;
use crate::draft::Draft;
use crate::json::{Json, entry, memory, pruned};
use crate::variables::has_any;

/// What ECS says about a revision, as opposed to what it was asked for.
const DESCRIBED: &str = "taskDefinitionArn revision status requiresAttributes compatibilities registeredAt \
    registeredBy deregisteredAt deleteRequestedAt previousStatus";
/// The starts of the names, and parts of the images, of containers that serve another.
const HELPERS: &str =
    "fluent firelens log_router log-router envoy xray otel datadog cloudwatch-agent newrelic-infra";

pub(super) fn containers(definition: &Value) -> &[Value] {
    definition["containerDefinitions"].as_array().map_or(&[], Vec::as_slice)
}

/// The one that has the service's name, gets its traffic, or is likeliest to be the application.
pub(super) fn main_container(definition: &Value, key: Option<&str>, routed: &str) -> Result<String, Failure> {
    if let Some(stand_in) =
        containers(definition).iter().chain([&definition["containerDefinitions"]]).find_map(Value::as_str)
    {
        let stand_in = stand_in.replace(crate::variables::MARK, "$");
        return Err(Failure::new(format!(
            "`{stand_in}` stands for a whole container, which no variable can do"
        ))
        .fix("fill the template in first, with jq or envsubst, and import the result"));
    }
    let rank = |it: &&Value| {
        let (name, image) = (it["name"].text(), it["image"].text());
        let is_helper = it["firelensConfiguration"].is_object()
            || HELPERS.split(' ').any(|word| name.starts_with(word) || image.contains(word));
        (
            Some(name.as_str()) != key,
            is_helper,
            name != routed,
            it["essential"].is_off(),
            it["portMappings"].is_blank(),
        )
    };
    if let Some(lacking) = containers(definition)
        .iter()
        .find(|it| it["name"].is_blank() || it["image"].is_blank() && it["build"].is_blank())
    {
        let what = if lacking["name"].is_blank() {
            "a container has no name".to_owned()
        } else {
            format!("the container `{}` has no image", lacking["name"].text())
        };
        return Err(Failure::new(what).fix("add it: ECS would refuse this definition too"));
    }
    let main = containers(definition).iter().min_by_key(rank).map(|it| it["name"].text());
    main.ok_or_else(|| {
        Failure::new("this is not a task definition: it has no `containerDefinitions`")
            .fix("give what `aws ecs describe-task-definition` prints, or a list of containers")
    })
}

/// Why Fargate cannot run it, if it cannot.
pub(crate) fn needs_hosts(definition: &Value) -> Option<&'static str> {
    let any = |test: &dyn Fn(&Value) -> bool| containers(definition).iter().any(test);
    let volumes = definition["volumes"].as_array().map_or(&[][..], Vec::as_slice);
    let capabilities = |it: &Value| it["linuxParameters"]["capabilities"]["add"].clone().items();
    let reasons = [
        (!["", "awsvpc"].contains(&definition["networkMode"].text().as_str()), "its network mode"),
        (
            definition["pidMode"] == "host" || !definition["ipcMode"].is_blank(),
            "sharing the host's namespaces",
        ),
        (any(&|it| it["privileged"].is_on()), "a privileged container"),
        (any(&|it| !it["resourceRequirements"].is_blank()), "GPUs"),
        (any(&|it| !it["linuxParameters"]["devices"].is_blank()), "devices"),
        (any(&|it| !it["linuxParameters"]["sharedMemorySize"].is_blank()), "a size of shared memory"),
        (any(&|it| capabilities(it).iter().any(|it| it != "SYS_PTRACE")), "added capabilities"),
        (volumes.iter().any(|it| !it["host"]["sourcePath"].is_blank()), "a path of the host"),
        (volumes.iter().any(|it| it["dockerVolumeConfiguration"].is_object()), "a Docker volume"),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

/// ECS also takes `1 vCPU` and `2 GB`.
pub(super) fn size(value: &Value) -> Value {
    let text = value.text().to_lowercase();
    let large =
        text.strip_suffix("vcpu").or(text.strip_suffix("gb")).and_then(|it| it.trim().parse::<f64>().ok());
    large
        .map(|amount| amount * 1024.0)
        .or(value.number())
        .map_or(value.clone(), |amount| (amount as u64).into())
}

impl Draft {
    pub(super) fn task(
        &mut self,
        key: &str,
        main: &str,
        mut from: Value,
        capacity: &Value,
        fidelity: Fidelity,
    ) -> Result<Value, Failure> {
        DESCRIBED.split_whitespace().for_each(|member| drop(from.pull(member)));
        if !from.pull("inferenceAccelerators").is_blank() {
            self.note(key, "its inference accelerators are left out: AWS has retired Elastic Inference");
            for container in entry(&mut from, "containerDefinitions").as_array_mut().into_iter().flatten() {
                container.pull("inferenceDevices");
                let needs = container.pull("resourceRequirements").items().into_iter();
                container
                    .add("resourceRequirements", needs.filter(|it| it["type"] != "InferenceAccelerator"));
            }
        }
        let is_on_fargate = capacity.to_string().contains("\"fargate");
        let mode = from.pull("networkMode").or(if is_on_fargate { "awsvpc" } else { "bridge" });
        let has_size = is_on_fargate || !from["memory"].is_blank();
        let mut keys =
            self.containers(key, main, from.pull("containerDefinitions").items(), mode == "bridge", fidelity);
        if !has_size
            && fidelity > Fidelity::Loose
            && keys["container_memory"].is_null()
            && keys["memory_reservation"].is_null()
        {
            self.note(key, "it has no figure for memory, which ECS needs, so 512 MiB is reserved");
        }
        keys.put("network_mode", mode.unless("awsvpc"));
        keys.put("family", from.pull("family"));
        keys.put("cpu", size(&from.pull("cpu")));
        keys.put("memory", memory(size(&from.pull("memory"))));
        keys.put("ephemeral_storage", from.pull("ephemeralStorage.sizeInGiB").unless(0));
        keys.put("ipc_mode", from.pull("ipcMode"));
        keys.put("pid_mode", from.pull("pidMode"));
        keys.put("fault_injection", from.pull("enableFaultInjection").unless(false));
        keys.put("volumes", volumes(from.pull("volumes")));
        let architecture = from.pull("runtimePlatform.cpuArchitecture").lower();
        keys.put("architecture", if is_on_fargate { architecture.unless("x86_64") } else { architecture });
        let system = from.pull("runtimePlatform.operatingSystemFamily").text().to_lowercase();
        keys.put("os", Value::from(system.replace("_server", "").replace('_', "-")).unless("linux"));
        self.roles(key, &mut from, &mut keys, fidelity);
        let compatible = from.pull("requiresCompatibilities").items();
        if compatible.len() > 1 {
            from.put("requiresCompatibilities", compatible);
        }
        keys.put("raw.task_definition", pruned(from));
        Ok(keys)
    }

    fn containers(
        &mut self,
        key: &str,
        main: &str,
        all: Vec<Value>,
        is_bridged: bool,
        fidelity: Fidelity,
    ) -> Value {
        let waits = all.iter().flat_map(|it| it["dependsOn"].clone().items());
        let finishing = waits
            .filter(|it| ["COMPLETE", "SUCCESS"].contains(&it["condition"].text().to_uppercase().as_str()));
        let awaited: Vec<_> = finishing.map(|it| it["containerName"].text()).collect();
        let logging = all.iter().find(|it| it["name"] == main).map(|it| &it["logConfiguration"]);
        let log_group = logging.map(|it| it["options"]["awslogs-group"].text()).unwrap_or_default();
        let has_log_router = all.iter().any(|it| it["firelensConfiguration"].is_object());
        let (mut keys, mut sidecars) = (json!({}), Value::Null);
        for mut container in all {
            let name = container.pull("name");
            let (is_main, is_awaited) = (name == main, awaited.contains(&name.text()));
            let setting =
                Setting { is_main, is_bridged, is_awaited, has_log_router, log_group: &log_group, fidelity };
            let own = self.container(&name.text(), container, &setting);
            if is_main {
                keys = own;
                keys.put("container_name", name.unless(key));
                continue;
            }
            if has_any(&name.text()) {
                self.note(
                    name.text(),
                    format!("a sidecar's name cannot be a variable, so it is `{}`", container_key(&name)),
                );
            }
            *entry(&mut sidecars, &container_key(&name)) = own;
        }
        keys.put("sidecars", sidecars);
        keys
    }

    fn roles(&mut self, key: &str, from: &mut Value, keys: &mut Value, fidelity: Fidelity) {
        let absent = if fidelity == Fidelity::Exact { false.into() } else { Value::Null };
        keys.put("iam.task_role", from.pull("taskRoleArn").or(absent.clone()));
        keys.put("iam.execution_role", from.pull("executionRoleArn").or(absent));
        if fidelity == Fidelity::Faithful && keys["iam"]["execution_role"].is_null() {
            self.note(
                key,
                "it names no execution role, so the stack makes one if its images, secrets or logs need it",
            );
        }
    }
}

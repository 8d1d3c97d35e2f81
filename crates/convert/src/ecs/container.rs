//! One container definition as keys. A member that no key can say all of stays under `raw`.

use serde_json::{Value, json};

use super::Fidelity;
use crate::draft::{Draft, identifier};
use crate::json::{Json, alone, by_name, entry, memory, pruned, seconds};
use crate::variables::{has_any, is_whole};

/// Members that are a key's value as they stand.
const PLAIN: [(&str, &str); 11] = [
    ("image", "image"),
    ("build", "build"),
    ("command", "command"),
    ("entryPoint", "entrypoint"),
    ("workingDirectory", "working_dir"),
    ("user", "user"),
    ("dockerLabels", "labels"),
    ("firelensConfiguration", "firelens"),
    ("linuxParameters.capabilities.add", "linux.cap_add"),
    ("linuxParameters.capabilities.drop", "linux.cap_drop"),
    ("linuxParameters.swappiness", "linux.swappiness"),
];
const SIZES: [(&str, &str); 3] = [
    ("memoryReservation", "memory_reservation"),
    ("linuxParameters.sharedMemorySize", "linux.shared_memory"),
    ("linuxParameters.maxSwap", "linux.max_swap"),
];
const SWITCHES: [(&str, &str); 3] = [
    ("privileged", "privileged"),
    ("readonlyRootFilesystem", "read_only"),
    ("linuxParameters.initProcessEnabled", "linux.init"),
];

const LEAST_MEMORY: u8 = 6;

/// What a container's keys depend on, of its task.
pub(super) struct Setting<'a> {
    pub is_main: bool,
    pub is_bridged: bool,
    /// Whether another container waits for it to finish, which by default makes it not essential.
    pub is_awaited: bool,
    pub has_log_router: bool,
    /// The log group that the service's keys name.
    pub log_group: &'a str,
    pub fidelity: Fidelity,
}

impl Draft {
    pub(super) fn container(&mut self, name: &str, mut from: Value, setting: &Setting<'_>) -> Value {
        let mut keys = json!({});
        let is_too_little = from["memory"].number().is_some_and(|mib| mib > 0.0 && mib < LEAST_MEMORY.into());
        if is_too_little && setting.fidelity != Fidelity::Exact {
            self.note(name, format!("its memory is now {LEAST_MEMORY} MiB, the least that Docker runs"));
            from.put("memory", LEAST_MEMORY);
        }
        for (member, key) in PLAIN {
            keys.put(key, from.pull(member));
        }
        for (member, key) in SIZES {
            keys.put(key, memory(from.pull(member)));
        }
        if let Some(image) = in_lower_case(&keys["image"].text()) {
            self.note(name, format!("its image is now {image}: no registry has a name with capitals"));
            keys.put("image", image);
        }
        for (member, key) in SWITCHES {
            keys.put(key, from.pull(member).unless(false));
        }
        keys.put("firelens", pruned(keys["firelens"].clone()));
        let prefix = if setting.is_main { "container_" } else { "" };
        keys.put(&format!("{prefix}cpu"), from.pull("cpu").unless(0));
        keys.put(&format!("{prefix}memory"), memory(from.pull("memory").unless(0)));
        let is_usual = setting.is_awaited && setting.fidelity == Fidelity::Loose;
        keys.put("essential", from.pull("essential").or(!is_usual).unless(!setting.is_awaited));
        ports(from.pull("portMappings"), setting.is_bridged, &mut keys);
        self.settings(name, &mut from, &mut keys);
        if from["healthCheck"]["command"][0].as_str().is_some_and(|kind| !kind.starts_with("CMD")) {
            self.note(name, "its health check now starts with `CMD`, as ECS's guide asks");
        }
        life(&mut from, &mut keys);
        mounts(&mut from, &mut keys);
        limits(&mut from, &mut keys);
        self.logs(name, from.pull("logConfiguration"), setting, &mut keys);

        for (member, usual) in
            [("interactive", false), ("pseudoTerminal", false), ("disableNetworking", false)]
        {
            let set = from.pull(member).unless(usual);
            from.put(member, set);
        }
        let consistency = from.pull("versionConsistency").unless("enabled");
        from.put("versionConsistency", consistency);
        for (member, value) in pruned(from).members() {
            *entry(entry(entry(&mut keys, "raw"), "container"), &member) = value;
        }
        keys
    }

    fn settings(&mut self, name: &str, from: &mut Value, keys: &mut Value) {
        let environment = from.pull("environment").items();
        let (written, env) =
            (environment.len(), by_name(environment.into(), "name", |it| it["value"].text().into()));
        if env.as_object().is_some_and(|env| env.len() < written) {
            self.note(name, "a variable is set more than once, and only its last value is kept");
        }
        keys.put("env", env);
        keys.put("secrets", secrets(from.pull("secrets")));
        keys.put("registry_credentials", from.pull("repositoryCredentials.credentialsParameter"));
        let files = from.pull("environmentFiles").items().into_iter().map(|mut file| file.pull("value"));
        keys.put("env_files", files.collect::<Value>());
    }

    fn logs(&mut self, name: &str, mut from: Value, setting: &Setting<'_>, keys: &mut Value) {
        if from.is_string() {
            keys.put("logs.driver", setting.has_log_router.then_some("awsfirelens"));
            return self.note(
                name,
                format!("its log settings, {}, cannot be a variable; write them under `logs`", from.text()),
            );
        }
        let (driver, mut options) = (from.pull("logDriver"), from.pull("options"));
        keys.put("logs.secrets", secrets(from.pull("secretOptions")));
        if driver == "awslogs" {
            if options["awslogs-group"] == setting.log_group {
                let group = options.pull("awslogs-group");
                keys.put("logs.group", if setting.is_main { group } else { Value::Null });
            }
            match options["awslogs-stream-prefix"].as_str() {
                Some("ecs") => drop(options.pull("awslogs-stream-prefix")),
                None if setting.fidelity == Fidelity::Exact => {
                    keys.put(
                        "raw.container.logConfiguration.options",
                        json!({"awslogs-stream-prefix": null}),
                    );
                }
                None => self.note(
                    name,
                    "its log streams get the prefix `ecs`, by which `ecsmith logs` finds its tasks",
                ),
                Some(_) => {}
            }
            if options["awslogs-region"] == self.manifest["region"] {
                options.pull("awslogs-region");
            }
        } else if !driver.is_blank() || setting.fidelity > Fidelity::Loose {
            keys.put("logs.driver", driver.or("none"));
        }
        keys.put("logs.options", options);
    }
}

/// `None` if its repository is in lower case already.
fn in_lower_case(image: &str) -> Option<String> {
    let (host, path) = image.split_once('/')?;
    let (repository, tag) = path.split_at(path.find([':', '@']).unwrap_or(path.len()));
    let has_capitals = !has_any(repository) && repository.contains(|it: char| it.is_ascii_uppercase());
    has_capitals.then(|| format!("{host}/{}{tag}", repository.to_lowercase()))
}

/// ECS takes anything but an ARN for a parameter's name.
pub(super) fn secrets(list: Value) -> Value {
    by_name(list, "name", |secret| {
        let source = secret["valueFrom"].text();
        let is_named_a_parameter = source.contains("PARAM") && !source.contains("ARN");
        let is_arn = source.starts_with("arn:") || is_whole(&source) && !is_named_a_parameter;
        if is_arn { source.into() } else { json!({"parameter": source}) }
    })
}

fn ports(mappings: Value, is_bridged: bool, keys: &mut Value) {
    let ports = mappings.items().into_iter().map(|mut from| {
        let (port, protocol) =
            (from.pull("containerPort").or(from.pull("containerPortRange")), from.pull("protocol").lower());
        let port = port.text().parse::<u16>().map_or(port, Value::from);
        let mut keys = json!({});
        keys.put("host_port", if is_bridged { from.pull("hostPort").unless(0) } else { Value::Null });
        keys.put("name", from.pull("name"));
        keys.put("app_protocol", from.pull("appProtocol"));
        match (keys.is_blank(), protocol == "udp") {
            (true, false) => port,
            (true, true) => format!("{}/udp", port.text()).into(),
            (false, _) => {
                keys.put("port", port);
                keys.put("protocol", protocol.unless("tcp"));
                keys
            }
        }
    });
    let mut all = Value::Null;
    all.add("ports", ports);
    match alone(all.pull("ports")) {
        several @ Value::Array(_) => keys.put("ports", several),
        one @ Value::Object(_) => keys.put("ports", vec![one]),
        one => keys.put("port", one),
    }
}

fn life(from: &mut Value, keys: &mut Value) {
    let waits = from.pull("dependsOn").items().into_iter();
    let waits =
        waits.map(|mut it| (container_key(&it["containerName"]), it.pull("condition").or("start").lower()));
    keys.put("depends_on", waits.collect::<Value>());
    keys.put("start_timeout", seconds(from.pull("startTimeout").unless(0)));
    keys.put("stop_timeout", seconds(from.pull("stopTimeout").unless(0)));

    let mut check = from.pull("healthCheck");
    let command = match check.pull("command").items().as_slice() {
        [kind, script] if kind == "CMD-SHELL" => script.clone(),
        words => words.into(),
    };
    if !command.is_blank() {
        keys.put("health_check.command", command);
        keys.put("health_check.retries", check.pull("retries").unless(3));
        for (member, key, usual) in
            [("interval", "interval", 30), ("timeout", "timeout", 5), ("startPeriod", "start_period", 0)]
        {
            keys.put(&format!("health_check.{key}"), seconds(check.pull(member).unless(usual)));
        }
    }
    let mut restart = from.pull("restartPolicy");
    if restart["enabled"].is_on() {
        keys.put("restart", true);
        keys.put("restart.ignored_exit_codes", restart.pull("ignoredExitCodes"));
        keys.put("restart.after", seconds(restart.pull("restartAttemptPeriod").unless(300)));
    } else {
        from.put("restartPolicy", restart);
    }
}

/// A name that is a key of the manifest cannot be a variable.
pub(super) fn container_key(name: &Value) -> String {
    if has_any(&name.text()) { identifier(&name.text()) } else { name.text() }
}

fn mounts(from: &mut Value, keys: &mut Value) {
    let suffix = |item: &Value| if item["readOnly"].is_on() { ":ro" } else { "" };
    for mount in from.pull("mountPoints").items() {
        let paths = entry(entry(keys, "mounts"), &container_key(&mount["sourceVolume"]));
        let path = Value::from(mount["containerPath"].text() + suffix(&mount));
        *paths = alone([paths.take().items(), vec![path]].concat());
    }
    let shared = from.pull("volumesFrom").items().into_iter();
    keys.put(
        "volumes_from",
        shared.map(|it| container_key(&it["sourceContainer"]) + suffix(&it)).collect::<Value>(),
    );
}

fn limits(from: &mut Value, keys: &mut Value) {
    keys.put(
        "ulimits",
        by_name(from.pull("ulimits"), "name", |mut it| {
            let (soft, hard) = (it.pull("softLimit"), it.pull("hardLimit"));
            if soft == hard { soft } else { json!({"soft": soft, "hard": hard}) }
        }),
    );
    keys.put(
        "linux.sysctls",
        by_name(from.pull("systemControls"), "namespace", |it| it["value"].text().into()),
    );
    if let [gpus] = from["resourceRequirements"].clone().items().as_slice()
        && gpus["type"] == "GPU"
    {
        keys.put("gpu", gpus["value"].text().parse::<u32>().map_or(gpus["value"].clone(), Value::from));
        from.pull("resourceRequirements");
    }
    let has_none = |list: &Value, member: &str| list.clone().items().iter().all(|it| it[member].is_blank());
    if has_none(&from["linuxParameters"]["tmpfs"], "mountOptions") {
        keys.put(
            "linux.tmpfs",
            by_name(from.pull("linuxParameters.tmpfs"), "containerPath", |mut it| memory(it.pull("size"))),
        );
    }
    let devices = &from["linuxParameters"]["devices"];
    if has_none(devices, "permissions")
        && !devices.clone().items().iter().any(|it| it["containerPath"].is_blank())
    {
        let devices = from.pull("linuxParameters.devices").items().into_iter().map(|it| {
            let (host, inside) = (it["hostPath"].text(), it["containerPath"].text());
            if host == inside { host } else { format!("{host}:{inside}") }
        });
        keys.put("linux.devices", devices.collect::<Value>());
    }
}

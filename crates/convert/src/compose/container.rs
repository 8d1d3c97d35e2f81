//! One Compose service, as an ECS container definition and what goes with it.

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use super::interpolation::{env_file, fields, from_environment};
use super::project::{Project, as_map};
use crate::draft::{Draft, identifier, is_secret_name, is_secret_value};
use crate::files;
use crate::json::{Json, duration_seconds, entry};
use crate::variables::{MARK, reference, without_variables};

const PLAIN: [(&str, &str); 17] = [
    ("image", "image"),
    ("working_dir", "workingDirectory"),
    ("user", "user"),
    ("hostname", "hostname"),
    ("labels", "dockerLabels"),
    ("privileged", "privileged"),
    ("read_only", "readonlyRootFilesystem"),
    ("tty", "pseudoTerminal"),
    ("stdin_open", "interactive"),
    ("cpu_shares", "cpu"),
    ("init", "linuxParameters.initProcessEnabled"),
    ("cap_add", "linuxParameters.capabilities.add"),
    ("cap_drop", "linuxParameters.capabilities.drop"),
    ("logging.driver", "logConfiguration.logDriver"),
    ("logging.options", "logConfiguration.options"),
    ("log_driver", "logConfiguration.logDriver"),
    ("log_opt", "logConfiguration.options"),
];
const REASONS: [(&str, &str); 5] = [
    (
        "secrets configs",
        "ECS mounts no files; use `secrets`, which sets variables, or put the file in the image",
    ),
    ("develop stop_signal runtime security_opt platform pull_policy", "ECS has nothing like it"),
    ("deploy.update_config deploy.rollback_config deploy.restart_policy", "see the service's `deploy` keys"),
    ("deploy.placement", "see the service's `placement` key"),
    ("logConfiguration", "its output goes to CloudWatch instead"),
];

#[derive(Clone)]
pub struct Part {
    pub name: String,
    pub container: Value,
    pub volumes: Vec<Value>,
    /// The members of its task definition that it has a say in.
    pub task: Value,
    pub count: Value,
    /// Each port of the host, as `80` or `53/udp`, with the container's.
    pub published: Vec<(String, Value)>,
    /// Its other names.
    pub aliases: Vec<String>,
    pub networks: Vec<String>,
    /// Each `service` or `service:alias`.
    pub links: Vec<String>,
    /// With the condition, as ECS spells it.
    pub depends_on: Vec<(String, &'static str)>,
}

impl Part {
    pub fn read(name: &str, mut from: Value, project: &Project, draft: &mut Draft) -> Result<Self, Failure> {
        from.pull(super::tags::REPLACES);
        let networks = from.pull("networks").members();
        let aliases = networks
            .values()
            .flat_map(|it| it["aliases"].clone().items())
            .chain(from.pull("container_name").items());
        let depends_on =
            from.pull("depends_on").members().into_iter().map(|(other, it)| match it["condition"].as_str() {
                Some("service_healthy") => (other, "HEALTHY"),
                Some("service_completed_successfully") => (other, "SUCCESS"),
                _ => (other, "START"),
            });
        let mut part = Self {
            name: name.to_owned(),
            container: json!({"name": identifier(name)}),
            volumes: Vec::new(),
            task: json!({}),
            count: from.pull("deploy.replicas").or(from.pull("scale")),
            published: Vec::new(),
            aliases: aliases.map(|it| it.text()).filter(|it| it != name).collect(),
            depends_on: depends_on.collect(),
            links: from.pull("links").items().iter().map(Json::text).collect(),
            networks: if networks.is_empty() {
                vec!["default".to_owned()]
            } else {
                networks.keys().cloned().collect()
            },
        };
        if networks.values().any(|it| !it["ipv4_address"].is_null()) {
            draft.note(
                name,
                "its fixed address is left out: a task gets a new one each time, so call it by name",
            );
        }
        PLAIN.into_iter().for_each(|(key, member)| part.container.put(member, from.pull(key)));
        part.image(&mut from, project, draft)?;
        part.environment(&mut from, project, draft);
        part.ports(&mut from);
        part.storage(&mut from, draft);
        part.health(&mut from, draft);
        part.limits(&mut from);
        part.host(&mut from, draft);
        // ECS replaces a task that stops, whatever this says.
        from.pull("restart");
        let is_local = !["awslogs", "awsfirelens", "splunk"]
            .contains(&part.container["logConfiguration"]["logDriver"].text().as_str());
        if is_local {
            from.put("logConfiguration", part.container.pull("logConfiguration"));
        }
        draft.leftovers(name, from, &REASONS);
        Ok(part)
    }

    /// Whether it starts only once the other has finished.
    pub fn awaits(&self, other: &Self) -> bool {
        self.depends_on.iter().any(|(name, until)| *name == other.name && *until == "SUCCESS")
    }

    fn image(&mut self, from: &mut Value, project: &Project, draft: &mut Draft) -> Result<(), Failure> {
        for (key, member) in [("command", "command"), ("entrypoint", "entryPoint")] {
            let words = match from.pull(key) {
                Value::String(line) => shlex::split(&line)
                    .map_or(vec![line.into()], |all| all.into_iter().map(Value::from).collect()),
                list => list.items().iter().map(|word| word.text().into()).collect(),
            };
            self.container.put(member, words);
        }
        if from["platform"].text().starts_with("linux/") {
            let is_arm = from.pull("platform").text().contains("arm");
            self.task.put("runtimePlatform.cpuArchitecture", if is_arm { "ARM64" } else { "" });
        }
        let mut build = from.pull("build");
        if build.is_null() {
            let failure =
                Failure::new(format!("the service `{}` has neither `image` nor `build`", self.name));
            return if self.container["image"].is_null() {
                Err(failure.fix("import it with the file that it overrides, that one first"))
            } else {
                Ok(())
            };
        }
        let context = if build.is_string() { build.take() } else { build.pull("context").or(".") }.text();
        if !self.container.pull("image").is_null() {
            draft.note(&self.name, "`image` is left out: ecsmith builds it, and names what it builds");
        }
        let mut keys = json!({"context": files::relative(&project.folder.join(&context), &project.home)});
        keys.put("dockerfile", build.pull("dockerfile").or(from.pull("dockerfile")).unless("Dockerfile"));
        keys.put("target", build.pull("target"));
        keys.put("args", settings(as_map(build.pull("args")), project));
        self.container.put(
            "build",
            if keys.as_object().is_some_and(|it| it.len() == 1) { keys.pull("context") } else { keys },
        );
        from.put("build", build);
        Ok(())
    }

    fn environment(&mut self, from: &mut Value, project: &Project, draft: &mut Draft) {
        let mut all = json!({});
        for file in from.pull("env_file").items() {
            let file = file["path"].clone().or(file).text();
            let Ok(text) = files::text(&project.folder.join(&file)) else {
                draft.note(
                    &self.name,
                    format!("the variables of {file} are left out: that file cannot be read"),
                );
                continue;
            };
            for (name, value) in env_file(&text) {
                let is_secret = is_secret_name(&name) || is_secret_value(&value);
                *entry(&mut all, &name) = if is_secret { reference(&name, None) } else { value }.into();
            }
        }
        crate::json::overlay(&mut all, settings(from.pull("environment"), project));
        let pairs = all.members().into_iter().map(|(name, value)| json!({"name": name, "value": value}));
        self.container.put("environment", pairs.collect::<Value>());
    }

    fn ports(&mut self, from: &mut Value) {
        let published = from.pull("ports").items().into_iter().map(|it| (it, true));
        for (port, is_published) in
            published.chain(from.pull("expose").items().into_iter().map(|it| (it, false)))
        {
            let text = port.text();
            let (short, protocol) = text.split_once('/').unwrap_or((&text, "tcp"));
            let mut parts = fields(short);
            let inside = port["target"].clone().or(parts.pop().unwrap_or_default());
            let outside = port["published"].clone().or(parts.pop().unwrap_or_default()).text();
            let protocol = port["protocol"].clone().or(protocol);
            let inside = inside.text().parse::<u16>().map_or(inside, Value::from);
            if is_published && !outside.is_empty() {
                let suffix = if protocol == "udp" { "/udp" } else { "" };
                self.published.push((without_variables(&outside) + suffix, inside.clone()));
            }
            let is_range = inside.text().contains('-') && !inside.text().contains(MARK);
            let member = if is_range { "containerPortRange" } else { "containerPort" };
            self.container.add("portMappings", [json!({member: inside, "protocol": protocol})]);
        }
    }

    fn storage(&mut self, from: &mut Value, draft: &mut Draft) {
        for mount in from.pull("volumes").items() {
            let text = mount.text();
            let (source, target, options) = match fields(&text)[..] {
                _ if mount.is_object() => (mount["source"].text(), mount["target"].text(), ""),
                [target] => (String::new(), target.to_owned(), ""),
                [source, target] => (source.to_owned(), target.to_owned(), ""),
                [source, target, options, ..] => (source.to_owned(), target.to_owned(), options),
                [] => continue,
            };
            let name =
                identifier(if source.is_empty() || source.contains(['/', MARK]) { &target } else { &source });
            let name = name.trim_end_matches('-');
            let volume = match without_variables(&source).chars().next() {
                None => json!({"name": name}),
                Some('.' | '~') => {
                    let advice = "put the files in the image, or use `volumes` with `efs: true`";
                    draft.note(&self.name, format!("the mount of {source} is left out: a task cannot see this machine's files; {advice}"));
                    continue;
                }
                Some(first) if first == '/' || source.starts_with(MARK) => {
                    json!({"name": name, "host": {"sourcePath": source}})
                }
                Some(_) => json!({"name": name, "efs": {"name": name}}),
            };
            let is_read_only = options.split(',').any(|it| it == "ro") || mount["read_only"].is_on();
            self.container.add(
                "mountPoints",
                [json!({"sourceVolume": name, "containerPath": target, "readOnly": is_read_only})],
            );
            self.volumes.push(volume);
        }
        for path in from.pull("tmpfs").items().iter().map(Json::text) {
            let path = path.split(':').next().unwrap_or_default();
            draft.note(&self.name, format!("{path} is on the task's disk, and not in memory"));
            self.container
                .add("mountPoints", [json!({"sourceVolume": identifier(path), "containerPath": path})]);
            self.volumes.push(json!({"name": identifier(path)}));
        }
    }

    /// ECS has narrower limits than Docker.
    fn health(&mut self, from: &mut Value, draft: &mut Draft) {
        let mut check = from.pull("healthcheck");
        let stop = duration_seconds(&from.pull("stop_grace_period"));
        self.container.put("stopTimeout", stop.map(|seconds| seconds.clamp(2.0, 120.0) as u64));
        let test = check.pull("test");
        if test.is_null() || test[0] == "NONE" || check["disable"].is_on() {
            return;
        }
        self.container
            .put("healthCheck.command", if test.is_string() { json!(["CMD-SHELL", test]) } else { test });
        let limits = [
            ("interval", "interval", 5.0, 300.0),
            ("timeout", "timeout", 2.0, 60.0),
            ("retries", "retries", 1.0, 10.0),
            ("start_period", "startPeriod", 0.0, 300.0),
        ];
        for (key, member, least, most) in limits {
            let Some(given) = duration_seconds(&check.pull(key)) else { continue };
            let allowed = given.ceil().clamp(least, most);
            if allowed != given {
                draft.note(
                    &self.name,
                    format!("its health check's `{key}` is {allowed}, the nearest that ECS allows"),
                );
            }
            self.container.put(&format!("healthCheck.{member}"), allowed as u64);
        }
        from.put("healthcheck", check);
    }

    fn limits(&mut self, from: &mut Value) {
        let mut either =
            |old: &str, new: &str| from.pull(&format!("deploy.resources.{new}")).or(from.pull(old));
        self.container.put("memory", mebibytes(either("mem_limit", "limits.memory")));
        self.container.put("memoryReservation", mebibytes(either("mem_reservation", "reservations.memory")));
        let cpus = either("cpus", "limits.cpus").number().or(either("", "reservations.cpus").number());
        self.container.put("cpu", cpus.map(|cpus| (cpus * 1024.0) as u64));
        let devices = either("gpus", "reservations.devices").items();
        let gpus = devices.first().map(|it| it["count"].as_u64().unwrap_or(1).to_string());
        self.container.put("resourceRequirements", gpus.map(|gpus| json!([{"type": "GPU", "value": gpus}])));
        self.container.put("linuxParameters.sharedMemorySize", mebibytes(from.pull("shm_size")));
        let limit = |value: &Value| if value == -1 { json!(i32::MAX) } else { value.clone() };
        let ulimits = from.pull("ulimits").members().into_iter().map(|(name, it)| {
            json!({"name": name, "softLimit": limit(it.get("soft").unwrap_or(&it)), "hardLimit": limit(it.get("hard").unwrap_or(&it))})
        });
        self.container.put("ulimits", ulimits.collect::<Value>());
        let sysctls = from
            .pull("sysctls")
            .members()
            .into_iter()
            .map(|(name, it)| json!({"namespace": name, "value": it}));
        self.container.put("systemControls", sysctls.collect::<Value>());
    }

    fn host(&mut self, from: &mut Value, draft: &mut Draft) {
        match from.pull("network_mode").or(from.pull("net")).text().as_str() {
            "" | "bridge" => {}
            mode @ ("host" | "none") => self.task.put("networkMode", mode),
            mode => draft.note(
                &self.name,
                format!("`network_mode: {mode}` is left out: make it one of that service's `sidecars`"),
            ),
        }
        for (key, member) in [("pid", "pidMode"), ("ipc", "ipcMode")] {
            if from[key] == "host" {
                self.task.put(member, from.pull(key));
            }
        }
        if from.pull("deploy.mode") == "global" {
            draft.note(&self.name, "for one task on each host, give it a pool and `count: daemon`");
        }
        let devices = from.pull("devices").items().into_iter().map(|device| {
            let text = device.text();
            let mut paths = text.split(':');
            let host = paths.next().unwrap_or_default();
            json!({"hostPath": host, "containerPath": paths.next().unwrap_or(host)})
        });
        self.container.put("linuxParameters.devices", devices.collect::<Value>());
        self.container.put("dnsServers", from.pull("dns").items());
        self.container.put("dnsSearchDomains", from.pull("dns_search").items());
        let hosts = as_map(from.pull("extra_hosts")).members().into_iter().map(|(name, address)| {
            let (name, address) = name
                .split_once(':')
                .map_or((name.as_str(), address.text()), |(name, it)| (name, it.to_owned()));
            json!({"hostname": name, "ipAddress": address})
        });
        self.container.put("extraHosts", hosts.collect::<Value>());
    }
}

/// A name without a value takes the one that the environment has.
fn settings(map: Value, project: &Project) -> Value {
    let value = |name: &str, value: Value| {
        if value.is_null() { from_environment(name, None, &project.values) } else { value.text() }
    };
    map.members().into_iter().map(|(name, it)| (name.clone(), value(&name, it))).collect()
}

/// A bare number is bytes. What cannot be read, such as a variable, is left as it is.
pub fn mebibytes(size: Value) -> Value {
    let text = size.text().to_lowercase();
    let text = text.trim_end_matches(['b', 'i']);
    let units = [('k', 1.0 / 1024.0), ('m', 1.0), ('g', 1024.0)];
    let with_unit = units.into_iter().find_map(|(unit, factor)| Some((text.strip_suffix(unit)?, factor)));
    let (amount, factor) = with_unit.unwrap_or((text, 1.0 / 1024.0 / 1024.0));
    amount.trim().parse::<f64>().map_or(size, |amount| ((amount * factor).ceil() as u64).into())
}

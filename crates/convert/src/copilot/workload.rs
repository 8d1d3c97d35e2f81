//! One Copilot service or job, in one environment.

use std::path::Path;

use serde_json::{Value, json};

use super::{Workspace, imported, traffic};
use crate::draft::{Draft, identifier};
use crate::files;
use crate::json::{Json, alone, entry};

const REASONS: [(&str, &str); 7] = [
    (
        "publish subscribe",
        "ecsmith makes no topics or queues; keep them, and grant access under `iam.statements`",
    ),
    ("timeout", "ECS has no limit on a task's time; wrap the command in `timeout`"),
    ("retries", "a run that fails is not repeated; the job's own `retries` is for one that cannot start"),
    ("deployment.rollback_alarms", "ecsmith makes no alarms; name yours under `deploy.alarms`"),
    ("taskdef_overrides", "write them under `raw.task_definition`"),
    ("observability", "add the collector as a sidecar"),
    ("env_file", "upload it to S3, and name it under `env_files`"),
];

/// `peers` are all of the workspace's workloads, which Copilot lets reach each other unless one has `deny_default`.
pub fn add(mut from: Value, workspace: &Workspace, peers: &[String], has_nat: bool, draft: &mut Draft) {
    let (name, kind) = (identifier(&from.pull("name").text()), from.pull("type"));
    let is_apart = from["network"]["vpc"]["security_groups"]["deny_default"].is_on();
    let peers = if is_apart { &[] } else { peers };
    let mut keys = json!({});
    let mut image = from.pull("image");
    // The main container has under `image` what a sidecar has beside it.
    from.put("image.location", image.pull("location"));
    from.put("image.build", image.pull("build"));
    let mut strays = json!({});
    for key in ["port", "labels", "depends_on", "healthcheck", "credentials"] {
        strays.put(key, from.pull(key));
        from.put(key, image.pull(key));
    }
    container(&mut from, &mut keys, workspace, draft);
    draft.leftovers(
        &name,
        strays,
        &[("port labels depends_on healthcheck credentials", "Copilot reads it only under `image`")],
    );
    crate::json::overlay(entry(&mut from, "image"), image);
    keys.put("cpu", from.pull("cpu"));
    keys.put("memory", from.pull("memory"));
    keys.put("exec", from.pull("exec").unless(false));
    platform(from.pull("platform"), &mut keys);
    for (sidecar, mut settings) in from.pull("sidecars").members() {
        let own = entry(entry(&mut keys, "sidecars"), &sidecar);
        container(&mut settings, own, workspace, draft);
        own.put("essential", settings.pull("essential").unless(true));
        for mount in settings.pull("mount_points").items() {
            *entry(entry(own, "mounts"), &mount["source_volume"].text()) = mounted(&mount);
        }
        draft.leftovers(&format!("{name}'s sidecar {sidecar}"), settings, &REASONS);
    }
    storage(&mut from, &mut keys, draft);
    logging(&mut from, &mut keys, draft);
    network(&name, &mut from, has_nat, &mut keys, draft);
    let section = if kind == "Scheduled Job" {
        keys.put("schedule", from.pull("on.schedule").unless("none").text().replace("@every", "every"));
        keys.pull("port");
        "jobs"
    } else {
        traffic::http(&name, &mut from, kind == "Load Balanced Web Service", &mut keys, draft);
        traffic::nlb(&name, &mut from, &mut keys, draft);
        traffic::count(&name, &mut from, &mut keys, draft);
        service(&name, &mut from, peers, workspace.is_named, &mut keys);
        "services"
    };
    *entry(entry(&mut draft.manifest, section), &name) = keys;
    draft.leftovers(&name, from, &REASONS);
}

fn container(from: &mut Value, keys: &mut Value, workspace: &Workspace, draft: &mut Draft) {
    keys.put(
        "image",
        if from["image"].is_string() { from.pull("image") } else { from.pull("image.location") },
    );
    let mut source = from.pull("image.build");
    keys.put("build", build(&mut source, workspace));
    from.put("image.build", source);
    let port = from.pull("port");
    keys.put("port", port.text().trim_end_matches("/tcp").parse::<u16>().map_or(port, Value::from));
    ["command", "entrypoint", "labels"].into_iter().for_each(|key| keys.put(key, from.pull(key)));
    keys.put("registry_credentials", from.pull("credentials").or(from.pull("credentialsParameter")));
    keys.put(
        "depends_on",
        from.pull("depends_on").members().into_iter().map(|(name, it)| (name, it.lower())).collect::<Value>(),
    );
    let mut check = from.pull("healthcheck");
    if check.is_object() {
        let usual = json!(["CMD-SHELL", "curl -f http://localhost/ || exit 1"]);
        keys.put("health_check.command", check.pull("command").or(usual));
        for (key, usual) in [
            ("interval", json!("10s")),
            ("retries", json!(2)),
            ("timeout", Value::Null),
            ("start_period", Value::Null),
        ] {
            keys.put(&format!("health_check.{key}"), check.pull(key).or(usual));
        }
        from.put("healthcheck", check);
    }
    let variables = from.pull("variables").members().into_iter();
    keys.put("env", variables.map(|(name, it)| (name, imported(it, draft).text())).collect::<Value>());
    keys.put("secrets", secrets(from.pull("secrets"), draft));
}

fn secrets(all: Value, draft: &mut Draft) -> Value {
    let secrets = all.members().into_iter().map(|(name, it)| {
        let source = match (it["secretsmanager"].as_str(), it.as_str()) {
            (Some(secret), _) => {
                let parts =
                    ["secret", "key", "version_stage", "version_id"].into_iter().zip(secret.split(':'));
                parts.filter(|(_, part)| !part.is_empty()).collect()
            }
            (_, Some(parameter)) if !parameter.starts_with("arn:") => json!({"parameter": parameter}),
            _ => imported(it, draft),
        };
        (name, source)
    });
    secrets.collect()
}

/// Copilot's context is the Dockerfile's folder, unless it is given.
fn build(from: &mut Value, workspace: &Workspace) -> Value {
    if from.is_null() {
        return Value::Null;
    }
    let file = if from.is_object() { from.pull("dockerfile") } else { from.take() };
    let (file, context) = (file.text(), from.pull("context").text());
    let file = if file.is_empty() { Path::new(&context).join("Dockerfile") } else { file.into() };
    let context =
        workspace.root.join(if context.is_empty() { files::folder_of(&file) } else { Path::new(&context) });
    let mut keys = json!({"context": files::relative(&context, &workspace.home)});
    keys.put(
        "dockerfile",
        Value::from(files::relative(&workspace.root.join(file), &context)).unless("Dockerfile"),
    );
    keys.put("target", from.pull("target"));
    keys.put("args", from.pull("args"));
    if keys.as_object().is_some_and(|it| it.len() == 1) { keys.pull("context") } else { keys }
}

fn platform(from: Value, keys: &mut Value) {
    let text =
        format!("{} {} {}", from.text(), from["osfamily"].text(), from["architecture"].text()).to_lowercase();
    keys.put("architecture", text.contains("arm").then_some("arm64"));
    if text.contains("windows") {
        let year = ["2025", "2022"].into_iter().find(|year| text.contains(year)).unwrap_or("2019");
        keys.put("os", format!("windows-{year}-{}", if text.contains("full") { "full" } else { "core" }));
    }
}

/// Copilot mounts read-only unless it is told not to.
fn mounted(from: &Value) -> Value {
    format!("{}{}", from["path"].text(), if from["read_only"].is_off() { "" } else { ":ro" }).into()
}

fn storage(from: &mut Value, keys: &mut Value, draft: &mut Draft) {
    keys.put("ephemeral_storage", from.pull("storage.ephemeral").unless(20));
    keys.put("read_only", from.pull("storage.readonly_fs").unless(false));
    for (name, mut settings) in from.pull("storage.volumes").members() {
        *entry(entry(keys, "mounts"), &name) = mounted(&settings);
        let (mut efs, mut volume) = (settings.pull("efs"), json!({}));
        if efs["id"].is_null() && (efs.is_on() || efs.is_object()) {
            draft.note(&name, "it gets a new, empty file system; to keep Copilot's, give its id and access point under `efs`");
            volume.put("efs", true);
            volume.put(
                "efs.owner",
                efs["uid"].as_u64().zip(efs["gid"].as_u64()).map(|(user, group)| format!("{user}:{group}")),
            );
        }
        volume.put("efs.id", imported(efs.pull("id"), draft));
        volume.put("efs.path", efs.pull("root_dir").unless("/"));
        volume.put("efs.access_point", efs.pull("auth.access_point_id"));
        volume.put("efs.iam", efs.pull("auth.iam"));
        *entry(entry(keys, "volumes"), &name) = volume;
        ["path", "read_only"].into_iter().for_each(|key| drop(settings.pull(key)));
        ["uid", "gid"].into_iter().for_each(|key| drop(efs.pull(key)));
        settings.put("efs", Some(efs).filter(Value::is_object));
        draft.leftovers(&name, settings, &[]);
    }
}

/// Anything but a retention asks for FireLens.
fn logging(from: &mut Value, keys: &mut Value, draft: &mut Draft) {
    keys.put("logs.retention", from.pull("logging.retention").unless(30));
    let mut logging = from.pull("logging");
    if logging.is_blank() {
        return;
    }
    keys.put("logs.driver", "awsfirelens");
    keys.put("logs.options", logging.pull("destination"));
    keys.put("logs.secrets", secrets(logging.pull("secretOptions"), draft));
    let router = entry(entry(keys, "sidecars"), "firelens_log_router");
    router
        .put("image", logging.pull("image").or("public.ecr.aws/aws-observability/aws-for-fluent-bit:stable"));
    router.put("firelens.type", "fluentbit");
    router.put("firelens.options.enable-ecs-log-metadata", logging.pull("enableMetadata").or(true).text());
    let file = logging.pull("configFilePath");
    router.put("firelens.options.config-file-type", (!file.is_null()).then_some("file"));
    router.put("firelens.options.config-file-value", file);
    router.put("env", logging.pull("variables"));
    router.put("secrets", secrets(logging.pull("secrets"), draft));
    from.put("logging", logging);
}

fn network(name: &str, from: &mut Value, has_nat: bool, keys: &mut Value, draft: &mut Draft) {
    let mut placement = from.pull("network.vpc.placement");
    let subnets = placement.pull("subnets");
    let subnets = match placement {
        _ if subnets.is_array() => subnets.items().into_iter().map(|it| imported(it, draft)).collect(),
        _ if subnets.is_object() => {
            let stand_in = draft.stand_in(&subnets.to_string(), "SUBNETS");
            draft.note(name, format!("the subnets that `from_tags` finds are now {stand_in}"));
            json!([stand_in])
        }
        tier if tier == "private" => Value::Null,
        _ if has_nat => "public".into(),
        _ => Value::Null,
    };
    keys.put("subnets", subnets);
    let mut groups = from.pull("network.vpc.security_groups");
    let groups = if groups.is_object() { groups.pull("groups") } else { groups }.items();
    keys.put("security_groups", groups.into_iter().map(|it| imported(it, draft)).collect::<Value>());
}

fn service(name: &str, from: &mut Value, peers: &[String], has_namespace: bool, keys: &mut Value) {
    let has_port = !keys["port"].is_null();
    let mut connect = from.pull("network.connect");
    if connect.is_on() || connect.is_object() {
        keys.put("service_connect", if has_port { json!(true) } else { json!("client") });
        keys.put(
            "service_connect.endpoints",
            connect.pull("alias").as_str().map(|alias| json!([{"alias": alias}])),
        );
    }
    let others: Vec<_> = peers.iter().filter(|peer| *peer != name).map(String::as_str).collect();
    if has_port && !others.is_empty() {
        keys.put("allow", vec![json!({"from": alone(others)})]);
    }
    keys.put("discovery", (has_port && has_namespace).then_some(true));
    if from.pull("deployment.rolling") == "recreate" {
        keys.put("deploy", json!({"min_healthy_percent": 0, "max_percent": 100}));
    }
    if from["deployment"]["rollback_alarms"].is_array() {
        keys.put("deploy.alarms", from.pull("deployment.rollback_alarms"));
    }
}

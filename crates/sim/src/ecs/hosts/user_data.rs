//! The agent's configuration, as an instance's user data leaves it.
//!
//! Guide: "Bootstrapping Amazon ECS Linux container instances to pass data". The agent's README has the
//! variables, and Bottlerocket's settings reference has `settings.ecs`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::shell;
use crate::ec2::images::Edition;
use crate::ecs::placement::Capability;
use crate::tags::Tags;

const CONFIG_FILE: &str = "/etc/ecs/ecs.config";
/// What ecs-init tells the agent unless the file says otherwise. Unverified: Bottlerocket's.
const LOG_DRIVERS: &str = r#"["json-file","syslog","awslogs","fluentd","none"]"#;
const BOTTLEROCKET_LOG_DRIVERS: [&str; 3] = ["json-file", "awslogs", "none"];

/// Bottlerocket does not boot with a setting that it does not know. These are the ones with no effect here.
const INERT_SETTINGS: [&str; 13] = [
    "awsvpc-block-imds",
    "backend-host",
    "container-stop-timeout",
    "enable-container-metadata",
    "image-cleanup-age",
    "image-cleanup-delete-per-cycle",
    "image-cleanup-enabled",
    "image-cleanup-wait",
    "image-pull-behavior",
    "loglevel",
    "metadata-service-burst",
    "metadata-service-rps",
    "task-cleanup-wait",
];

#[derive(Default)]
pub struct Config {
    /// Empty if none is named.
    pub cluster: String,
    pub attributes: BTreeMap<String, String>,
    pub tags: Tags,
    pub copies_instance_tags: bool,
    /// In MiB.
    pub reserved_memory: u16,
    pub drains_on_spot_notice: bool,
    pub hides_gpus: bool,
    pub log_drivers: Vec<String>,
    pub lacks: Vec<Capability>,
}

/// `None` if no agent would start.
pub fn read(edition: Edition, user_data: &str) -> Option<Config> {
    let text = decode(user_data)?;
    match edition {
        Edition::Plain => None,
        Edition::Bottlerocket { .. } => from_settings(&text),
        Edition::Ecs | Edition::EcsGpu | Edition::EcsNeuron => {
            let mut file = String::new();
            for script in scripts(&text).iter().filter(|script| has_interpreter(script)) {
                shell::run(script, CONFIG_FILE, &mut file);
            }
            from_variables(&file)
        }
    }
}

fn decode(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>()).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// A carriage return becomes part of the interpreter's name, which is then not found.
fn has_interpreter(script: &str) -> bool {
    let script = script.strip_prefix("#cloud-boothook\n").unwrap_or(script);
    script.starts_with("#!") && script.split('\n').next().is_some_and(|first| !first.ends_with('\r'))
}

/// A MIME entity's header of this name, and its body.
fn header<'a>(entity: &'a str, name: &str) -> (&'a str, &'a str) {
    let ends = ["\n\n", "\r\n\r\n"].into_iter().filter_map(|blank| entity.split_once(blank));
    let (head, body) = ends.min_by_key(|(head, _)| head.len()).unwrap_or((entity, ""));
    let start = head.to_ascii_lowercase().find(&format!("{name}:"));
    (start.map_or("", |start| head[start + name.len() + 1..].trim_start()), body)
}

/// cloud-init's "User-data formats": boothooks run first, and then scripts in order.
fn scripts(text: &str) -> Vec<String> {
    let (kind, body) = header(text, "content-type");
    let boundary =
        kind.split_once("boundary=").filter(|_| kind.starts_with("multipart/") && !text.starts_with('#'));
    let Some(boundary) = boundary.and_then(|(_, rest)| rest.split([';', '\r', '\n']).next()) else {
        return vec![text.to_owned()];
    };
    let (body, delimiter) = (format!("\n{body}"), format!("\n--{}", boundary.trim_matches('"')));
    let parts: Vec<_> = body.split(&delimiter).skip(1).take_while(|part| !part.starts_with("--")).collect();
    let of_kind = |kind: &'static str| {
        parts.iter().filter(move |part| header(part, "content-type").0.starts_with(kind))
    };
    let content = |part: &&str| match header(part, "content-transfer-encoding") {
        (encoding, body) if encoding.starts_with("base64") => decode(body),
        (_, body) => Some(body.to_owned()),
    };
    let boothooks =
        of_kind("text/cloud-boothook").filter_map(content).map(|script| format!("#!/bin/sh\n{script}"));
    boothooks.chain(of_kind("text/x-shellscript").filter_map(content)).collect()
}

/// The last setting of a variable wins. The agent exits if one that should be JSON is not.
fn from_variables(file: &str) -> Option<Config> {
    let variables: BTreeMap<_, _> = file.lines().filter_map(|line| line.trim().split_once('=')).collect();
    let value = |name| variables.get(name).copied().unwrap_or_default();
    let map = |name| {
        if value(name).is_empty() { Some(Tags::new()) } else { serde_json::from_str(value(name)).ok() }
    };
    let log_drivers = variables.get("ECS_AVAILABLE_LOGGING_DRIVERS").unwrap_or(&LOG_DRIVERS);
    Some(Config {
        lacks: Vec::new(),
        log_drivers: serde_json::from_str(log_drivers).unwrap_or_default(),
        cluster: value("ECS_CLUSTER").to_owned(),
        attributes: map("ECS_INSTANCE_ATTRIBUTES")?,
        tags: map("ECS_CONTAINER_INSTANCE_TAGS")?,
        copies_instance_tags: value("ECS_CONTAINER_INSTANCE_PROPAGATE_TAGS_FROM") == "ec2_instance",
        reserved_memory: value("ECS_RESERVED_MEMORY").parse().unwrap_or(0),
        drains_on_spot_notice: value("ECS_ENABLE_SPOT_INSTANCE_DRAINING") == "true",
        hides_gpus: value("ECS_ENABLE_GPU_SUPPORT") == "false",
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct EcsSettings {
    cluster: String,
    instance_attributes: BTreeMap<String, String>,
    reserved_memory: u16,
    enable_spot_instance_draining: bool,
    logging_drivers: Option<Vec<String>>,
    allow_privileged_containers: bool,
    #[serde(flatten)]
    others: toml::Table,
}

fn from_settings(text: &str) -> Option<Config> {
    let document: toml::Table = text.parse().ok()?;
    let given = document.get("settings").and_then(|settings| settings.get("ecs")).cloned();
    let settings: EcsSettings = given.map(toml::Value::try_into).transpose().ok()?.unwrap_or_default();
    settings.others.keys().all(|key| INERT_SETTINGS.contains(&key.as_str())).then(|| Config {
        cluster: settings.cluster,
        attributes: settings.instance_attributes,
        reserved_memory: settings.reserved_memory,
        lacks: [Capability::EfsAuth]
            .into_iter()
            .chain((!settings.allow_privileged_containers).then_some(Capability::Privileged))
            .collect(),
        drains_on_spot_notice: settings.enable_spot_instance_draining,
        log_drivers: settings
            .logging_drivers
            .unwrap_or_else(|| BOTTLEROCKET_LOG_DRIVERS.map(str::to_owned).into()),
        ..Config::default()
    })
}

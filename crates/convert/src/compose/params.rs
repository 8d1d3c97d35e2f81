//! A project with ecs-cli's `ecs-params.yml`, which runs as one task.

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use super::container::{Part, Until};
use super::limits::mebibytes;
use super::names::{Called, alias, tcp_ports};
use super::ports::Reach;
use super::services::keep_alone;
use crate::draft::{Draft, identifier};
use crate::ecs::{FREE, Fidelity, Workload};
use crate::files::as_written;
use crate::json::{Json, camel_case, duration_seconds, entry};

pub fn one_task(
    mut parts: Vec<Part>,
    called: &[Called],
    mut params: Value,
    draft: &mut Draft,
) -> Result<(), Failure> {
    params.pull("version");
    let mut definition = json!({"networkMode": params.pull("task_definition.ecs_network_mode").or("bridge")});
    let members = [
        ("task_role_arn", "taskRoleArn"),
        ("task_execution_role", "executionRoleArn"),
        ("pid_mode", "pidMode"),
        ("ipc_mode", "ipcMode"),
        ("task_size.cpu_limit", "cpu"),
        ("task_size.mem_limit", "memory"),
        ("placement_constraints", "placementConstraints"),
    ];
    members
        .into_iter()
        .for_each(|(key, member)| definition.put(member, params.pull(&format!("task_definition.{key}"))));
    let is_bridged = definition["networkMode"] == "bridge";
    link(&mut parts, is_bridged, draft);
    let mut volumes = declared_volumes(&mut params);
    for part in &mut parts {
        let own = entry(entry(&mut params, "task_definition"), "services")
            .as_object_mut()
            .and_then(|all| all.remove(&part.name));
        let rest = container(own.unwrap_or_default(), &mut part.container);
        draft.leftovers(&part.name, rest, &[]);
        for volume in &part.volumes {
            if volumes.iter().all(|known| known["name"] != volume["name"]) {
                volumes.push(volume.clone());
            }
        }
        definition.add("containerDefinitions", [part.container.clone()]);
    }
    let lasts = |it: &&Value| {
        it["efs"].is_object()
            || it["efsVolumeConfiguration"].is_object()
            || it["dockerVolumeConfiguration"]["scope"] == "shared"
    };
    let writes_data = volumes
        .iter()
        .filter(lasts)
        .any(|it| parts.iter().any(|part| part.writes_to.contains(&it["name"].text())));
    definition.put("volumes", volumes);

    let mut service = json!({});
    service.put("networkConfiguration", camel_case(params.pull("run_params.network_configuration"), &FREE));
    service.put("placementStrategy", params.pull("run_params.task_placement.strategy"));
    service.put("placementConstraints", params.pull("run_params.task_placement.constraints"));
    let key = draft.add_workload(Workload {
        key: None,
        task_definition: definition,
        service,
        fidelity: Fidelity::Loose,
    })?;
    keep_alone(&key, writes_data, draft);
    discovery(params.pull("run_params.service_discovery"), &key, draft);
    if !is_bridged && parts.len() > 1 && draft.service_keys(&key)["network_mode"].is_null() {
        let mut endpoints = Vec::new();
        for (part, called) in parts.iter().zip(called) {
            let alias = alias(part, called, draft);
            endpoints.extend(tcp_ports(part).into_iter().map(|port| json!({"port": port, "alias": alias})));
        }
        draft.note(&key, "its containers reach each other on localhost, and by name through Service Connect");
        let keys = draft.service_keys(&key);
        keys.put("service_connect.endpoints", endpoints);
        if keys["security_groups"].is_null() {
            keys.put("allow", vec![key.as_str()]);
        }
    }
    draft.leftovers(
        "ecs-params.yml",
        params,
        &[("task_definition.services", "the Compose file has no such service")],
    );
    Ok(())
}

/// On a bridge, a container finds another by name only through a link, and ports are the host's.
fn link(parts: &mut [Part], is_bridged: bool, draft: &mut Draft) {
    let has_check: Vec<_> =
        parts.iter().filter(|it| it.container["healthCheck"].is_object()).map(|it| it.name.clone()).collect();
    for part in parts {
        let waits = part.depends_on.iter().map(|(name, until)| {
            let until =
                if *until == Until::Healthy && !has_check.contains(name) { Until::Started } else { *until };
            json!({"containerName": identifier(name), "condition": until.condition()})
        });
        part.container.put("dependsOn", waits.collect::<Value>());
        if !is_bridged {
            continue;
        }
        let others = part.links.iter().chain(part.depends_on.iter().map(|(name, _)| name));
        part.container.add("links", others.map(|name| name.as_str().into()));
        let mut mappings = Vec::new();
        for mut mapping in part.container.pull("portMappings").items() {
            let is_udp = mapping["protocol"] == "udp";
            match part
                .published
                .iter()
                .find(|it| it.inside == mapping["containerPort"] && it.is_udp == is_udp)
            {
                Some(it) if it.reach == Reach::Loopback => {
                    draft.note(
                        &part.name,
                        format!("port {} is not mapped: ECS cannot keep one to the host itself", it.outside),
                    );
                    continue;
                }
                published => mapping
                    .put("hostPort", published.filter(|it| it.is_chosen).map(|it| as_written(&it.outside))),
            }
            mappings.push(mapping);
        }
        part.container.put("portMappings", mappings);
    }
}

/// Lays a service's parameters over its container, and returns those that are left.
fn container(mut from: Value, container: &mut Value) -> Value {
    container.put("essential", from.pull("essential"));
    container.put("linuxParameters.initProcessEnabled", from.pull("init_process_enabled"));
    container.put("cpu", from.pull("cpu_shares"));
    container.put("memory", mebibytes(from.pull("mem_limit")));
    container.put("memoryReservation", mebibytes(from.pull("mem_reservation")));
    let gpus = from.pull("gpu");
    container.put("resourceRequirements", (!gpus.is_null()).then(|| json!([{"type": "GPU", "value": gpus}])));
    let alike = [
        ("repository_credentials", "repositoryCredentials"),
        ("depends_on", "dependsOn"),
        ("logging.secret_options", "logConfiguration.secretOptions"),
        ("firelens_configuration", "firelensConfiguration"),
    ];
    alike.into_iter().for_each(|(key, member)| container.put(member, camel_case(from.pull(key), &FREE)));
    container.add("secrets", camel_case(from.pull("secrets"), &FREE).items());
    let test = from.pull("healthcheck.test").or(from.pull("healthcheck.command"));
    container.put("healthCheck.command", if test.is_string() { json!(["CMD-SHELL", test]) } else { test });
    for (key, member) in [
        ("interval", "interval"),
        ("timeout", "timeout"),
        ("retries", "retries"),
        ("start_period", "startPeriod"),
    ] {
        let amount = duration_seconds(&from.pull(&format!("healthcheck.{key}")));
        container.put(&format!("healthCheck.{member}"), amount.map(|amount| amount as u64));
    }
    from
}

fn declared_volumes(params: &mut Value) -> Vec<Value> {
    let docker =
        params.pull("task_definition.docker_volumes").items().into_iter().map(
            |mut it| json!({"name": it.pull("name"), "dockerVolumeConfiguration": camel_case(it, &FREE)}),
        );
    let efs = params.pull("task_definition.efs_volumes").items().into_iter().map(|mut it| {
        let (name, id) = (it.pull("name"), it.pull("filesystem_id"));
        let access = json!({"accessPointId": it.pull("access_point"), "iam": it.pull("iam")});
        let mut efs = camel_case(it, &FREE);
        efs.put("fileSystemId", id);
        efs.put("authorizationConfig", access);
        json!({"name": name, "efsVolumeConfiguration": efs})
    });
    docker.chain(efs).collect()
}

fn discovery(mut from: Value, key: &str, draft: &mut Draft) {
    if from.is_blank() {
        return;
    }
    let id = from.pull("private_dns_namespace.id").or(from.pull("public_dns_namespace.id"));
    draft.manifest.put(
        "namespace.existing",
        id.or(from.pull("private_dns_namespace.name")).or(from.pull("public_dns_namespace.name")),
    );
    draft.manifest.put("network.vpc", from.pull("private_dns_namespace.vpc"));
    let keys = draft.service_keys(key);
    keys.put("discovery", true);
    keys.put("discovery.name", from.pull("service_discovery_service.name"));
    keys.put("discovery.type", from.pull("service_discovery_service.dns_config.type"));
    keys.put("discovery.ttl", from.pull("service_discovery_service.dns_config.ttl"));
    keys.put("discovery.container", from.pull("container_name"));
    keys.put("discovery.port", from.pull("container_port"));
    draft.leftovers("service_discovery", from, &[]);
}

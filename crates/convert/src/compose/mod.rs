//! `import compose`
//!
//! Each Compose service becomes an ECS service, and Service Connect keeps its name. With ecs-cli's
//! `ecs-params.yml` the project becomes one task instead, as it was under ecs-cli.

mod container;
mod interpolation;
mod names;
mod params;
mod project;
mod tags;

use std::path::{Path, PathBuf};

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use self::container::Part;
use self::project::Project;
use crate::draft::{Draft, Imported};
use crate::ecs::{Fidelity, Workload, needs_hosts, settle_ground};
use crate::json::Json;

/// The published ports that are taken for a web site's, likeliest first.
const WEB_PORTS: [&str; 4] = ["80", "8080", "8000", "3000"];
const NOT_WITH_AN_ADDRESS: &str = "hostname extraHosts dnsServers dnsSearchDomains";

pub struct ComposeFiles<'a> {
    /// Files, each laid over those before it; or one folder.
    pub paths: &'a [PathBuf],
    pub ecs_params: Option<&'a Path>,
    /// The folder that the manifest will be in.
    pub home: &'a Path,
}

pub fn compose(files: &ComposeFiles<'_>) -> Result<Imported, Failure> {
    let mut notes = Draft::default();
    let mut project = Project::read(files, &mut notes)?;
    let mut draft = Draft { notes: notes.notes, ..Draft::named(&project.name) };
    let mut parts = Vec::new();
    for (name, service) in project.document.pull("services").members() {
        if service["profiles"].is_blank() {
            parts.push(Part::read(&name, service, &project, &mut draft)?);
        } else {
            draft.note(&name, "it is left out: Compose starts it only under one of its `profiles`");
        }
    }
    if parts.is_empty() {
        let failure = Failure::new(format!("{} has no services", project.origin));
        return Err(failure.fix("give a Compose file; for ecs-params.yml, use --ecs-params"));
    }
    draft.manifest.put("network.vpc", project.document.pull("x-aws-vpc"));
    draft.manifest.put("cluster.existing", project.document.pull("x-aws-cluster"));
    names::find_unlisted_ports(&mut parts, &mut draft);
    match project.params.take() {
        Some(params) => params::one_task(parts, params, &mut draft)?,
        None => apart(&parts, &mut draft)?,
    }
    project.list_the_rest(&mut draft);
    settle_ground(&mut draft);
    Ok(draft.finish(&project.origin))
}

/// Those that must finish before it starts, directly or through each other.
fn awaited_by<'p>(part: &'p Part, all: &'p [Part]) -> Vec<&'p Part> {
    let mut found = vec![part];
    let mut next = 0;
    while let Some(waiting) = found.get(next).copied() {
        let new = |other: &&Part| waiting.awaits(other) && found.iter().all(|it| it.name != other.name);
        let new: Vec<_> = all.iter().filter(new).collect();
        found.extend(new);
        next += 1;
    }
    found.split_off(1)
}

/// The task of a service. What it awaits runs inside it, since a job could not call the others by name.
fn task_of(part: &Part, all: &[Part], draft: &mut Draft) -> Value {
    let mut definition = json!({"networkMode": "awsvpc"});
    for member in [part].into_iter().chain(awaited_by(part, all)) {
        let mut container = member.container.clone();
        let unsupported: Value = NOT_WITH_AN_ADDRESS.split(' ').map(|it| (it, container.pull(it))).collect();
        let reason = "ECS does not allow it in a task with its own address";
        draft.leftovers(&member.name, unsupported, &[(NOT_WITH_AN_ADDRESS, reason)]);
        let waits = all.iter().filter(|other| member.awaits(other));
        let waits =
            waits.map(|other| json!({"containerName": other.container["name"], "condition": "SUCCESS"}));
        container.add("dependsOn", waits);
        if member.name != part.name {
            container.pull("portMappings");
            draft.note(&member.name, format!("it runs to its end in each new task of {}", part.name));
        }
        definition.add("containerDefinitions", [container]);
        definition.add("volumes", member.volumes.clone());
    }
    crate::json::overlay(&mut definition, part.task.clone());
    definition
}

fn apart(all: &[Part], draft: &mut Draft) -> Result<(), Failure> {
    let keeps_running = |part: &&Part| !all.iter().any(|other| other.awaits(part));
    let parts: &[Part] = &all.iter().filter(keeps_running).cloned().collect::<Vec<_>>();
    let placed: Vec<_> = parts.iter().flat_map(|part| awaited_by(part, all)).chain(parts).collect();
    if let Some(stuck) = all.iter().find(|part| placed.iter().all(|it| it.name != part.name)) {
        let failure = Failure::new(format!("`{}` is in a circle of `depends_on`", stuck.name));
        return Err(failure.fix("break the circle"));
    }
    let is_web = |port: &str, part: &Part| {
        part.published.iter().find(|(outside, _)| outside == port).map(|it| it.1.clone())
    };
    let web = WEB_PORTS
        .iter()
        .find_map(|port| parts.iter().find_map(|part| Some((&part.name, is_web(port, part)?))));
    for part in parts {
        let mut definition = task_of(part, all, draft);
        if let Some(reason) = needs_hosts(&definition) {
            draft.note(&part.name, format!("it runs on EC2 hosts, since Fargate does not allow {reason}"));
            // Service Connect's proxy takes its memory from the task's.
            let own = part.container["memory"].as_u64().or(part.container["memoryReservation"].as_u64());
            definition.put("memory", (parts.len() > 1).then(|| own.unwrap_or(768).saturating_add(256)));
        } else if part.container["memory"].is_null() && part.container["memoryReservation"].is_null() {
            draft.note("memory", "a service without a limit gets Fargate's least, 512 MiB; raise `memory` where that is too little");
        }
        let workload = Workload {
            key: Some(part.name.clone()),
            task_definition: definition,
            service: Value::Null,
            fidelity: Fidelity::Loose,
        };
        let key = draft.add_workload(workload)?;
        let keys = draft.service_keys(&key);
        keys.put("count", part.count.clone().unless(1));
        let has_several_ports = keys["port"].is_null();
        let routed = web.as_ref().filter(|(name, _)| **name == part.name).map(|(_, port)| port);
        if let Some(port) = routed {
            keys.put("http.public", true);
            keys.put("http.port", if has_several_ports { port.clone() } else { Value::Null });
            draft.note(
                &part.name,
                format!("its port {} is behind a load balancer that faces the internet", port.text()),
            );
        }
        let closed: Vec<_> = part
            .published
            .iter()
            .filter(|(outside, inside)| Some(inside) != routed || outside.ends_with("/udp"))
            .map(|it| it.0.as_str())
            .collect();
        if !closed.is_empty() {
            draft.note(
                &part.name,
                format!(
                    "nothing outside the stack can reach {}; add `http`, `nlb` or `allow`",
                    closed.join(", ")
                ),
            );
        }
        if part.depends_on.iter().any(|(_, until)| *until != "SUCCESS") {
            draft.note(
                &part.name,
                "`depends_on` does not order services on ECS, so it should retry its connections",
            );
        }
    }
    names::connect(parts, draft);
    Ok(())
}

//! The settings by which a plan sums up a new cluster, task definition or service.

use ecsmith_ecs::revision::helpers;
use ecsmith_engine::{Change, Field, Resource};

use super::{Cluster, Service};
use crate::outline::{names_under, pick, word};

pub(super) fn of(change: &Change) -> Vec<Field> {
    match change.key.kind {
        Cluster::KIND => pick(change, &[("name", "name")]),
        Service::KIND => {
            let is_unusual = |it: &Field| it.after != false && it.after != "FARGATE";
            let mut words = pick(
                change,
                &[("count", "count"), ("capacity", "capacity"), ("public_ip", "public_ip"), ("exec", "exec")],
            );
            words.retain(is_unusual);
            words.extend(names_under(change, "deploy.strategy.", "strategy"));
            words.extend(pick(
                change,
                &[("deploy.strategy", "strategy"), ("deploy.codedeploy", "codedeploy")],
            ));
            words
        }
        _ => of_definition(change),
    }
}

fn of_definition(change: &Change) -> Vec<Field> {
    let containers = change.fields.iter().filter_map(|field| field.path.strip_suffix(".image"));
    let containers = containers.filter(|it| it.matches('.').count() == 1 && it.starts_with("containers."));
    let is_own =
        |container: &&str| change.after(&format!("{container}.dockerLabels.{}", helpers::LABEL)).is_none();
    let mut words = Vec::new();
    for container in containers.filter(is_own) {
        words.extend(pick(change, &[(&format!("{container}.image"), "image")]));
        let ports = change.after(&format!("{container}.portMappings")).and_then(|it| it.as_array());
        words.extend(ports.into_iter().flatten().map(|it| word("port", it["containerPort"].clone())));
        let needs = change.after(&format!("{container}.resourceRequirements")).and_then(|it| it.as_array());
        let gpus = needs.into_iter().flatten().filter(|it| it["type"] == "GPU");
        words.extend(gpus.map(|it| word("gpu", it["value"].clone())));
        words.extend(pick(change, &[(&format!("{container}.command"), "command")]));
        words.extend(names_under(change, &format!("{container}.environment."), "env"));
        words.extend(names_under(change, &format!("{container}.secrets."), "secrets"));
    }
    words.extend(pick(change, &[("cpu", "cpu"), ("memory", "memory")]));
    words
}

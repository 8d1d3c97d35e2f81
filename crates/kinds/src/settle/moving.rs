//! The fields that change while a plan is being reviewed, without anyone's doing.

use ecsmith_engine::{Key, Resource, Wanted};
use serde::Serialize;
use serde_json::{Value, json};

use crate::registry::{Desired, Live};

pub struct Moving {
    pub key: Key,
    pub path: &'static str,
    /// What the manifest asks of it, if it has a say.
    pub wanted: Option<Value>,
}

fn free<R: Resource>(wanted: &Wanted<R>, path: &'static str) -> Moving {
    Moving { key: R::key(&wanted.name), path, wanted: None }
}

fn held<R: Resource>(wanted: &Wanted<R>, path: &'static str, value: impl Serialize) -> Moving {
    Moving { wanted: Some(json!(value)), ..free(wanted, path) }
}

pub fn moving(settled: &Desired, live: &Live) -> Vec<Moving> {
    let mut all = Vec::new();
    for service in &settled.ecs.services {
        if service.settings.lets_count_move() {
            all.push(free(service, "count"));
        } else if live.scaling.targets.by_name(&service.name).is_some() {
            all.push(held(service, "count", service.settings.count));
        }
    }
    for scaling in &settled.scaling.targets {
        let Some(found) = live.scaling.targets.by_name(&scaling.name) else { continue };
        let (target, mut set) =
            (&found.live.target, found.live.schedules.iter().flat_map(|it| &it.scalable_target_action));
        if set.clone().any(|it| it.min_capacity == target.min_capacity) {
            all.push(held(scaling, "min", scaling.settings.min));
        }
        if set.any(|it| it.max_capacity == target.max_capacity) {
            all.push(held(scaling, "max", scaling.settings.max));
        }
    }
    all.extend(settled.capacity.hosts.iter().map(|it| free(it, "to_replace")));
    all.extend(settled.data.databases.iter().map(|it| held(it, "storage_gib", it.settings.storage_gib)));
    // Another stack may take the priority that was free.
    let rules = settled.balancing.listener_rules.iter().filter(|it| !it.settings.has_fixed_priority());
    all.extend(rules.map(|it| free(it, "priority")));
    all
}

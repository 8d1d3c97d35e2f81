//! The stack as a graph: its resources, and what each refers to.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_ecs::uses::stores_of;
use ecsmith_engine::{Key, Kind, Link, Resource, Wanted};
use ecsmith_kinds::balancing::{Listener, ListenerRule, LoadBalancer, TargetGroup};
use ecsmith_kinds::data::key_of;
use ecsmith_kinds::ecs::{Cluster, Service, TaskDefinition};
use ecsmith_kinds::iam::ServiceLinkedRole;
use ecsmith_kinds::logs::LogGroup;
use ecsmith_kinds::network::NatGateway;
use ecsmith_kinds::records::Record;
use ecsmith_kinds::registry::{self, Desired};
use ecsmith_kinds::releasing::{DeploymentGroup, Job, ReleaseSettings, Schedule};
use serde::Serialize;

const UNDRAWN: [Kind; 3] = [Record::KIND, ReleaseSettings::KIND, ServiceLinkedRole::KIND];
/// These are drawn the way that a request goes, which is against the way that they refer.
const REVERSED: [(Kind, Kind); 3] = [
    (Listener::KIND, LoadBalancer::KIND),
    (ListenerRule::KIND, Listener::KIND),
    (Service::KIND, TargetGroup::KIND),
];

#[derive(Debug, Serialize)]
pub struct Graph {
    pub nodes: Vec<Key>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge {
    pub from: Key,
    pub to: Key,
}

impl Graph {
    pub fn of(desired: &Desired, shows_all: bool) -> Self {
        let links = links(desired);
        // A link that passes through anything else is drawn to where it leads.
        let is_shown = |key: &Key| shows_all || registry::is_prominent(key.kind);
        let mut edges = BTreeSet::new();
        for (from, direct) in links.iter().filter(|(key, _)| is_shown(key)) {
            let (mut waiting, mut seen) = (Vec::from_iter(direct), BTreeSet::from([from]));
            while let Some(to) = waiting.pop() {
                match (seen.insert(to), is_shown(to)) {
                    (false, _) => {}
                    // It names every pool, whichever one a service uses.
                    (true, false) if to.kind == Cluster::KIND => {}
                    (true, false) => waiting.extend(links.get(to).into_iter().flatten()),
                    (true, true) => {
                        // A pair's rules are named by its service too, which would close a ring.
                        let is_ring = (from.kind, to.kind) == (Service::KIND, ListenerRule::KIND);
                        let (from, to) =
                            if REVERSED.contains(&(from.kind, to.kind)) { (to, from) } else { (from, to) };
                        edges.extend((!is_ring).then(|| Edge { from: from.clone(), to: to.clone() }));
                    }
                }
            }
        }
        Self { nodes: links.into_keys().filter(is_shown).collect(), edges: edges.into_iter().collect() }
    }
}

/// A link is shown in a resource's settings as the key that it leads to, so that is where they are read from.
fn links(desired: &Desired) -> BTreeMap<Key, BTreeSet<Key>> {
    let drawn = registry::kinds().into_iter().filter(|it| !UNDRAWN.contains(&it.kind));
    let texts =
        Vec::from_iter(drawn.flat_map(|it| (it.settings)(desired)).map(|(key, it)| (key, it.to_string())));
    let keys: BTreeMap<_, _> = texts.iter().map(|(key, _)| (key.to_string(), key)).collect();
    let named = |text: &str| {
        text.split(|it| " \",()<>".contains(it)).filter_map(|it| keys.get(it)).map(|&it| it.clone()).collect()
    };
    let mut links: BTreeMap<Key, BTreeSet<Key>> =
        texts.iter().map(|(key, text)| (key.clone(), named(text))).collect();
    for (from, to) in unshown_links(desired) {
        let to = to.key().filter(|to| links.contains_key(to)).cloned();
        links.entry(from).or_default().extend(to);
    }
    links
}

/// Those that settings hold by a name or an ARN, or not at all.
fn unshown_links(desired: &Desired) -> Vec<(Key, Link)> {
    let mut links = Vec::new();
    for Wanted { name, settings, .. } in &desired.ecs.task_definitions {
        let used = settings.needs.iter().chain(settings.builds()).cloned().chain([LogGroup::link(name)]);
        let stores = stores_of(&settings.request().container_definitions);
        let used = used.chain(stores.iter().map(|store| key_of(store).into()));
        links.extend(used.map(|link| (TaskDefinition::key(name), link)));
    }
    for Wanted { name, settings, .. } in &desired.ecs.services {
        let used = settings
            .context
            .before
            .iter()
            .map(Job::link)
            .chain([Cluster::link(ecsmith_kinds::network::MAIN)]);
        links.extend(used.map(|link| (Service::key(name), link)));
    }
    links
        .extend(desired.releasing.jobs.iter().map(|it| (Job::key(&it.name), TaskDefinition::link(&it.name))));
    links.extend(desired.releasing.schedules.iter().map(|it| (Schedule::key(&it.name), Job::link(&it.name))));
    links.extend(
        desired
            .releasing
            .deployment_groups
            .iter()
            .map(|it| (DeploymentGroup::key(&it.name), Service::link(&it.name))),
    );
    links.extend(
        desired
            .network
            .nat_gateways
            .iter()
            .filter_map(|it| Some((NatGateway::key(&it.name), it.settings.address.clone()?))),
    );
    links
}

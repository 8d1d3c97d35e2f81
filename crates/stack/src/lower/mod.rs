//! From a manifest to the AWS resources that it stands for. Every default that ecsmith picks is here.
//!
//! Lowering never fails: what AWS would refuse is passed on for the rules to report, and what could
//! not work for another reason is noted as a problem.

mod alerts;
pub mod balancer;
pub mod blueprint;
pub mod build;
pub mod container;
pub mod discovery;
pub mod domain;
pub mod endpoints;
mod files;
pub mod groups;
pub mod job;
pub mod network;
pub mod pair;
pub mod placement;
pub mod pool;
pub mod release;
pub mod release_roles;
pub mod role;
pub mod routes;
pub mod scaling;
pub mod secrets;
pub mod service;
mod size;
mod stores;
pub mod target_group;
pub mod task;
pub mod task_roles;
mod timeout;
mod traffic_gate;
mod uses;
pub mod volumes;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use ecsmith_ecs::network::Permission;
use ecsmith_ecs::{FARGATE, FARGATE_SPOT, Names, Site, short_name};
use ecsmith_engine::{Ids, Link, Resource, Tags, Wanted};
use ecsmith_kinds::capacity::CapacityProvider;
use ecsmith_kinds::desired::Problem;
use ecsmith_kinds::ecs::existing::Cluster as ExistingCluster;
use ecsmith_kinds::ecs::{Cluster, PROTECT_TAG};
use ecsmith_kinds::existing::Lookups;
use ecsmith_kinds::feature::Listed;
use ecsmith_kinds::iam::ServiceLinkedRole;
use ecsmith_kinds::network::MAIN;
use ecsmith_kinds::records::Memo;
use ecsmith_kinds::registry::Desired;
use ecsmith_kinds::storage::access::allow_root;
use ecsmith_kinds::{Facts, Origin, paths};
use ecsmith_manifest::{Insights, KeyPath, Manifest, Provider, Severity, Size, Task};

use self::balancer::Wiring;
use self::blueprint::Blueprint;
use self::network::Layout;
use crate::tag_rules;

use ecsmith_manifest as manifest;

pub fn lower(manifest: &Manifest, site: &Site, facts: &Facts) -> Desired {
    let desired = Desired {
        has_manifest: true,
        has_short_service_arns: facts.has_short_service_arns,
        borrowed: facts.existing.ids().cloned().collect(),
        tags: if tag_rules::fit(&manifest.tags) { manifest.tags.clone() } else { Tags::new() },
        ..Desired::default()
    };
    let lookups = facts.existing.lookups();
    let mut lowering = Lowering {
        manifest,
        site,
        facts,
        existing: &lookups,
        names: Names { site, naming: &manifest.naming },
        layout: Layout::default(),
        blueprints: BTreeMap::new(),
        wiring: BTreeMap::new(),
        admitted: BTreeMap::new(),
        openings: BTreeSet::new(),
        secret_keys: BTreeMap::new(),
        given_keys: BTreeMap::new(),
        size: manifest.size,
        too_large: None,
        desired,
    };
    lowering.network();
    lowering.stores();
    // A service's rules can depend on another's ports, and the endpoints depend on all of them.
    for (name, service) in &manifest.services {
        let blueprint = lowering.service_blueprint(name, service);
        lowering.blueprints.insert(name.clone(), Rc::new(blueprint));
    }
    for (name, job) in &manifest.jobs {
        let at = paths::job_path(name);
        let mut blueprint = lowering.blueprint(name, &job.task, &at);
        job.timeout.into_iter().for_each(|time| lowering.add_timer(time, &mut blueprint, &at.key("timeout")));
        lowering.blueprints.insert(name.clone(), Rc::new(blueprint));
    }
    lowering.endpoints();
    for (name, pool) in &manifest.capacity {
        lowering.pool(name, pool);
    }
    for (name, service) in &manifest.services {
        lowering.service(name, service);
    }
    for (name, job) in &manifest.jobs {
        lowering.job(name, job);
    }
    lowering.refuse_own_families();
    lowering.named_namespace();
    lowering.stack_alerts();
    lowering.order_service_connect();
    for (name, balancer) in &manifest.load_balancers {
        lowering.balancer(name, balancer);
    }
    lowering.cluster();
    lowering.open_groups();
    if let Some(problem) = lowering.too_large {
        return Desired { problems: vec![problem], ..Desired::default() };
    }
    let mut desired = lowering.desired;
    allow_root(&mut desired.iam.roles, &desired.storage, &Ids::default());
    Desired { questions: lookups.unanswered(), ..desired }
}

struct Lowering<'a> {
    manifest: &'a Manifest,
    site: &'a Site,
    facts: &'a Facts,
    existing: &'a Lookups<'a>,
    names: Names<'a>,
    layout: Layout,
    blueprints: BTreeMap<String, Rc<Blueprint>>,
    /// What the routes so far need of each balancer.
    wiring: BTreeMap<String, Wiring>,
    /// The inbound rules so far of each of the stack's own groups.
    admitted: BTreeMap<String, BTreeSet<Permission>>,
    /// The rules so far that the manifest itself asks for, with a peer outside the stack.
    openings: BTreeSet<Permission>,
    /// The keys that the manifest gives for secrets, by the reference to each secret.
    given_keys: BTreeMap<String, (String, KeyPath)>,
    /// The secrets met so far, by ARN, with the keys that AWS says they have.
    secret_keys: BTreeMap<String, Option<&'a str>>,
    size: Size,
    too_large: Option<Problem>,
    desired: Desired,
}

impl<'a> Lowering<'a> {
    fn add<R: Listed>(&mut self, name: &str, origin: Origin, settings: R) -> Link {
        self.add_tagged(name, origin, settings, Tags::new())
    }

    /// For the resources that the console shows by their `Name` tag.
    fn add_named<R: Listed>(&mut self, name: &str, origin: Origin, settings: R) -> Link {
        let stack = &self.site.owner.stack;
        let label = if name == MAIN { stack.clone() } else { format!("{stack} {name}") };
        self.add_tagged(name, origin, settings, [("Name".to_owned(), label)].into())
    }

    fn add_tagged<R: Listed>(&mut self, name: &str, origin: Origin, settings: R, mut tags: Tags) -> Link {
        tags.extend(self.desired.tags.clone());
        self.push(Wanted { name: name.to_owned(), settings, tags }, origin)
    }

    fn add_untagged<R: Listed>(&mut self, name: &str, origin: Origin, settings: R) -> Link {
        self.push(Wanted { name: name.to_owned(), settings, tags: Tags::new() }, origin)
    }

    /// Several services can ask for one resource. The first to do so describes it.
    fn push<R: Listed>(&mut self, wanted: Wanted<R>, origin: Origin) -> Link {
        let key = R::key(&wanted.name);
        if !self.desired.origins.contains_key(&key) && self.has_room_for_resource(&wanted.name, origin.of(""))
        {
            R::wanted(&mut self.desired).push(wanted);
            self.desired.origins.insert(key.clone(), origin);
        }
        key.into()
    }

    fn remember(&mut self, memo: Memo) -> Link {
        memo.want(self.site, &mut self.desired.records.memos)
    }

    fn refuse(&mut self, at: &KeyPath, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Error, at, message.into(), fix.into());
    }

    fn warn(&mut self, at: &KeyPath, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Warning, at, message.into(), fix.into());
    }

    fn report(&mut self, severity: Severity, at: &KeyPath, message: String, fix: String) {
        self.desired.problems.push(Problem { severity, at: at.clone(), message, fix });
    }

    fn service_linked_role(&mut self, role: ServiceLinkedRole) -> Link {
        self.add_untagged(role.service, Origin::new(KeyPath::root()), role.clone())
    }

    fn cluster_name(&self) -> &'a str {
        match &self.manifest.cluster {
            manifest::Cluster::New { .. } => self.site.cluster_name(),
            manifest::Cluster::Existing(cluster) => short_name(cluster),
        }
    }

    fn is_cluster_shared(&self) -> bool {
        matches!(self.manifest.cluster, manifest::Cluster::Existing(_))
    }

    fn cluster(&mut self) {
        let insights = match &self.manifest.cluster {
            manifest::Cluster::New { insights } => insights,
            manifest::Cluster::Existing(cluster) => {
                self.existing
                    .get::<ExistingCluster>(cluster, &KeyPath::root().key("cluster").key("existing"));
                if self.manifest.protect {
                    self.remember(Memo::Protect);
                }
                return;
            }
        };
        // Whoever brings all their own roles may not be allowed to write to IAM, and then
        // CreateCluster sees to this one if it can.
        if self.manifest.services.is_empty() || !self.desired.iam.roles.is_empty() {
            self.service_linked_role(ServiceLinkedRole::ECS);
        }
        let fargate = [FARGATE, FARGATE_SPOT].map(Link::to);
        let pools = self
            .desired
            .capacity
            .capacity_providers
            .iter()
            .map(|wanted| CapacityProvider::link(&wanted.name));
        let container_insights = match insights {
            Insights::Disabled => "disabled",
            Insights::Enabled => "enabled",
            Insights::Enhanced => "enhanced",
        };
        let cluster = Cluster {
            name: self.site.cluster_name().to_owned(),
            capacity_providers: pools.chain(fargate).collect(),
            container_insights: container_insights.to_owned(),
        };
        let tags =
            self.manifest.protect.then(|| (PROTECT_TAG.to_owned(), "true".to_owned())).into_iter().collect();
        self.add_tagged(MAIN, Origin::new(KeyPath::root().key("name")), cluster, tags);
    }
}

fn is_on_fargate(task: &Task) -> bool {
    task.capacity.iter().all(|share| matches!(share.provider, Provider::Fargate | Provider::FargateSpot))
}

/// The manifest's numbers all fit; one that did not would still be out of AWS's range.
fn int(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

fn seconds(duration: Duration) -> i32 {
    int(duration.as_secs())
}

fn mapped(map: &BTreeMap<String, String>) -> Option<BTreeMap<String, String>> {
    (!map.is_empty()).then(|| map.clone())
}

//! From a manifest to the AWS resources that it stands for. Every default that ecsmith picks is here.
//!
//! Lowering never fails: what AWS would refuse is passed on for the rules to report.

mod balancing;
mod network;
pub(crate) mod placement;
mod pool;
mod role;
mod service;
mod task;
pub(crate) mod user_data;

use std::time::Duration;

use ecsmith_engine::{Link, Resource, Tags, Wanted};
use ecsmith_manifest::{self as manifest, Insights, KeyPath, Manifest, Provider};

use crate::desired::Origin;
use crate::resources::ecs::cluster::{FARGATE, FARGATE_SPOT, PROTECT_TAG};
use crate::resources::network::MAIN;
use crate::resources::{CapacityProvider, Cluster, ServiceLinkedRole};
use crate::{Desired, Facts, Site};

/// What a task on a host reserves when the manifest gives no `memory`, in MiB.
pub(crate) const RESERVED_MEMORY: u32 = 512;

pub fn lower(manifest: &Manifest, site: &Site, facts: &Facts) -> Desired {
    let desired = Desired { has_short_service_arns: facts.has_short_service_arns, ..Desired::default() };
    let mut lowering = Lowering { manifest, site, facts, desired };
    lowering.network();
    lowering.balancers();
    for (name, pool) in &manifest.capacity {
        lowering.pool(name, pool);
    }
    lowering.cluster();
    for (name, service) in &manifest.services {
        lowering.service(name, service);
    }
    lowering.desired
}

struct Lowering<'a> {
    manifest: &'a Manifest,
    site: &'a Site,
    facts: &'a Facts,
    desired: Desired,
}

/// Picks one kind's list out of the desired stack.
type Slot<R> = fn(&mut Desired) -> &mut Vec<Wanted<R>>;

impl Lowering<'_> {
    fn add<R: Resource>(&mut self, slot: Slot<R>, name: &str, origin: Origin, settings: R) -> Link {
        self.add_tagged(slot, name, origin, settings, Tags::new())
    }

    /// For EC2's resources, which the console shows by their `Name` tag.
    fn add_named<R: Resource>(&mut self, slot: Slot<R>, name: &str, origin: Origin, settings: R) -> Link {
        let stack = &self.site.owner.stack;
        let label = if name == MAIN { stack.clone() } else { format!("{stack} {name}") };
        self.add_tagged(slot, name, origin, settings, [("Name".to_owned(), label)].into())
    }

    fn add_tagged<R: Resource>(
        &mut self,
        slot: Slot<R>,
        name: &str,
        origin: Origin,
        settings: R,
        mut tags: Tags,
    ) -> Link {
        tags.extend(self.manifest.tags.clone());
        slot(&mut self.desired).push(Wanted { name: name.to_owned(), settings, tags });
        self.desired.origins.insert(R::key(name), origin);
        R::link(name)
    }

    fn service_linked_role(&mut self, role: ServiceLinkedRole) -> Link {
        let (link, wanted) = (role.as_link(), &mut self.desired.service_linked_roles);
        if wanted.iter().all(|wanted| wanted.name != role.service) {
            wanted.push(Wanted { name: role.service.to_owned(), settings: role, tags: Tags::new() });
        }
        link
    }

    fn cluster(&mut self) {
        self.service_linked_role(ServiceLinkedRole::ECS);
        let fargate = [FARGATE, FARGATE_SPOT].map(|name| Link::Id(name.to_owned()));
        let pools = self.desired.capacity_providers.iter().map(|wanted| CapacityProvider::link(&wanted.name));
        let container_insights = match self.manifest.cluster.insights {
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
        self.add_tagged(
            |desired| &mut desired.clusters,
            MAIN,
            Origin::new(KeyPath::root().key("name")),
            cluster,
            tags,
        );
    }
}

pub(crate) fn pools_of(service: &manifest::Service) -> impl Iterator<Item = &str> {
    service.capacity.iter().filter_map(|share| match &share.provider {
        Provider::Pool(name) => Some(name.as_str()),
        Provider::Fargate | Provider::FargateSpot => None,
    })
}

pub(crate) fn pool_path(name: &str) -> KeyPath {
    KeyPath::root().key("capacity").key(name)
}

pub(crate) fn service_path(name: &str) -> KeyPath {
    KeyPath::root().key("services").key(name)
}

/// The manifest's numbers all fit; one that did not would still be out of AWS's range.
fn int(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

fn seconds(duration: Duration) -> i32 {
    int(duration.as_secs())
}

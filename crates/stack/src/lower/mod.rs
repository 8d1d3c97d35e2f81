//! From a manifest to the AWS resources that it stands for. Every default that ecsmith picks is here.
//!
//! Lowering never fails: what AWS would refuse is passed on for the rules to report.

mod balancing;
mod network;
mod role;
mod service;
mod task;

use std::time::Duration;

use ecsmith_engine::{Link, Resource, Tags, Wanted};
use ecsmith_manifest::{Insights, KeyPath, Manifest};

use crate::desired::Origin;
use crate::resources::ecs::cluster::{FARGATE, FARGATE_SPOT, PROTECT_TAG};
use crate::resources::network::MAIN;
use crate::resources::{Cluster, ServiceLinkedRole};
use crate::{Desired, Site};

pub fn lower(manifest: &Manifest, site: &Site, zones: &[String]) -> Desired {
    let mut lowering = Lowering { manifest, site, zones, desired: Desired::default() };
    lowering.desired.tags = manifest.tags.clone();
    lowering.network();
    lowering.cluster();
    lowering.balancers();
    for (name, service) in &manifest.services {
        lowering.service(name, service);
    }
    lowering.desired
}

struct Lowering<'a> {
    manifest: &'a Manifest,
    site: &'a Site,
    zones: &'a [String],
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

    fn cluster(&mut self) {
        let role = ServiceLinkedRole::ECS;
        self.desired.service_linked_roles.push(Wanted {
            name: role.service.to_owned(),
            settings: role,
            tags: Tags::new(),
        });

        let container_insights = match self.manifest.cluster.insights {
            Insights::Disabled => "disabled",
            Insights::Enabled => "enabled",
            Insights::Enhanced => "enhanced",
        };
        let cluster = Cluster {
            name: self.site.cluster_name().to_owned(),
            capacity_providers: [FARGATE, FARGATE_SPOT].map(str::to_owned).into(),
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

fn service_path(name: &str) -> KeyPath {
    KeyPath::root().key("services").key(name)
}

/// The manifest's numbers all fit; one that did not would still be out of AWS's range.
fn int(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

fn seconds(duration: Duration) -> i32 {
    int(duration.as_secs())
}

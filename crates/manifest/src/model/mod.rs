//! What a manifest says, once its environment, its variables and each `from` are applied.
//!
//! `None` means that the key was left out, and that the layer which knows AWS picks the value.

mod alerts;
mod balancing;
mod container;
mod deploy;
mod discovery;
mod iam;
mod job;
mod naming;
mod network;
mod pool;
mod scaling;
mod scheduling;
mod service;
mod store;
mod task;
mod volume;

use std::collections::BTreeMap;

pub use self::alerts::*;
pub use self::balancing::*;
pub use self::container::*;
pub use self::deploy::*;
pub use self::discovery::*;
pub use self::iam::*;
pub use self::job::*;
pub use self::naming::*;
pub use self::network::*;
pub use self::pool::*;
pub use self::scaling::*;
pub use self::scheduling::*;
pub use self::service::*;
pub use self::store::*;
pub use self::task::*;
pub use self::volume::*;
use crate::KeyPath;

/// One stack.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    pub identity: Identity,
    pub protect: bool,
    /// With the labels that `naming` turns into tags.
    pub tags: BTreeMap<String, String>,
    pub naming: Naming,
    /// The key `iam.permissions_boundary`: a policy's ARN, for every role that the stack makes.
    pub permissions_boundary: Option<String>,
    pub network: Network,
    pub cluster: Cluster,
    pub namespace: Namespace,
    /// The pools that the stack makes.
    pub capacity: BTreeMap<String, Pool>,
    /// The entries of `capacity` that have `existing`.
    pub existing_pools: BTreeMap<String, ExistingPool>,
    /// Those in the file, and the shared ones that routes imply.
    pub load_balancers: BTreeMap<String, LoadBalancer>,
    pub alerts: Option<Alerts>,
    pub helper_image: Option<String>,
    /// Each as the file calls it.
    pub stores: BTreeMap<StoreId, Store>,
    pub services: BTreeMap<String, Service>,
    pub jobs: BTreeMap<String, Job>,
    pub size: crate::Size,
}

impl Manifest {
    /// Each service's and each job's, with its name.
    pub fn tasks(&self) -> impl Iterator<Item = (&String, &Task)> {
        let services = self.services.iter().map(|(name, service)| (name, &service.task));
        services.chain(self.jobs.iter().map(|(name, job)| (name, &job.task)))
    }

    pub fn builds_anything(&self) -> bool {
        self.tasks().any(|(_, task)| task.builds())
    }

    /// Each `build`, with where it is in the file.
    pub fn builds_mut(&mut self) -> Vec<(KeyPath, &mut Build)> {
        let at = |section: &str, name: &str| KeyPath::root().key(section).key(name);
        let services = self.services.iter_mut().map(|(name, it)| (at("services", name), &mut it.task));
        let jobs = self.jobs.iter_mut().map(|(name, it)| (at("jobs", name), &mut it.task));
        let mut builds = Vec::new();
        for (at, task) in services.chain(jobs) {
            let Definition::Containers { main, sidecars } = &mut task.definition else { continue };
            let sidecars = sidecars.iter_mut().map(|(name, it)| (at.key("sidecars").key(name), it));
            let containers = [(at.clone(), &mut **main)].into_iter().chain(sidecars);
            builds.extend(containers.filter_map(|(at, it)| Some((at.key("build"), it.build.as_mut()?))));
        }
        builds
    }
}

/// Which stack this is, and where it lives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub env: Option<String>,
    pub instance: Option<String>,
    pub region: Option<String>,
    pub account: Option<String>,
}

impl Identity {
    /// The variable whose value chooses an instance.
    pub const INSTANCE: &str = "ECSMITH_INSTANCE";
    pub const LONGEST_INSTANCE: usize = 32;

    /// The stack's name in AWS: `name`, and then its environment and its instance, if it has them.
    pub fn stack(&self) -> String {
        self.env.iter().chain(&self.instance).fold(self.name.clone(), |stack, part| format!("{stack}-{part}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cluster {
    New {
        insights: Insights,
    },
    /// A name or an ARN.
    Existing(String),
}

impl Default for Cluster {
    fn default() -> Self {
        Self::New { insights: Insights::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Insights {
    #[default]
    Disabled,
    Enabled,
    Enhanced,
}

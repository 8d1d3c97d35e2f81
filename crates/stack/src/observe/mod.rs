//! Reads what the stack owns, whether or not the manifest still wants it.
//!
//! Any failed read fails the whole observation: it never stands for "absent".

mod balancing;
mod building;
mod capacity;
mod discovery;
mod domains;
mod ecs;
mod families;
mod history;
mod iam;
mod links;
mod logs;
mod network;
mod obstacles;
mod records;
mod releases;
mod releasing;
mod scaling;
mod stacks;
mod storage;
mod subject;

use std::collections::BTreeSet;

pub use balancing::{Balancing, Route, balancing};
pub use capacity::fleets;
pub use discovery::Discovery;
pub use domains::Domains;
pub use ecs::{Ecs, ecs};
use ecsmith_aws::{Aws, Error};
use ecsmith_engine::{Claim, Kind, Observed, Tags};
pub use families::revision;
use futures_util::try_join;
pub use history::{Outcome, Past};
pub(crate) use network::read_vpc;
pub use network::{Network, Tier};
use records::Records;
pub use releases::{Course, Latest, Releases, firing};
pub use releasing::job_schedules;
pub use scaling::scaling;
pub use stacks::{Presence, Sighting, stacks};
pub use storage::{FoundPolicy, Storage};
pub use subject::{Depth, JobSubject, Subject};

use crate::release::record::new_id;
use crate::resources::record::Memo;
use crate::resources::{Job, LogGroup, Record, ReleaseSettings, Remnant, Role, Scaling, ServiceLinkedRole};
use crate::{Desired, Site, Stance};

pub struct Live {
    pub network: Network,
    pub balancing: Balancing,
    pub domains: Domains,
    pub storage: Storage,
    pub discovery: Discovery,
    pub(crate) capacity: capacity::Capacity,
    pub(crate) building: building::Building,
    pub ecs: Ecs,
    pub scaling: Observed<Scaling>,
    pub log_groups: Observed<LogGroup>,
    pub roles: Observed<Role>,
    pub(crate) service_linked_roles: Observed<ServiceLinkedRole>,
    pub(crate) records: Observed<Record>,
    pub(crate) release_settings: Observed<ReleaseSettings>,
    pub(crate) jobs: Observed<Job>,
    pub(crate) releasing: releasing::Releasing,
    /// Empty until [`Live::observe_obstacles`] is called.
    pub(crate) obstacles: Observed<Remnant>,
    pub is_protected: bool,
    /// Those of the manifest's alarms that are in ALARM.
    pub(crate) firing: Vec<String>,
    /// For the releases that a plan starts.
    pub(crate) release_id: String,
}

/// Where to look. The stack's name and its records lead to all that it owns.
pub struct Scope<'a> {
    aws: &'a Aws,
    site: &'a Site,
    records: Records,
    /// It only says which names must be free, and which families need not be read whole.
    desired: &'a Desired,
    is_for_a_plan: bool,
}

impl<'a> Scope<'a> {
    pub async fn for_plan(aws: &'a Aws, site: &'a Site, desired: &'a Desired) -> Result<Self, Error> {
        Ok(Self { aws, site, records: records::records(aws, site).await?, desired, is_for_a_plan: true })
    }

    /// For what is there now, without what costs a call each and matters only to a plan: the families'
    /// histories, target groups' attributes, log groups, and all of a role but its id and own policy.
    /// `nothing` is an empty stack.
    pub async fn for_report(aws: &'a Aws, site: &'a Site, nothing: &'a Desired) -> Result<Self, Error> {
        Ok(Self { is_for_a_plan: false, ..Self::for_plan(aws, site, nothing).await? })
    }

    /// Whether the stack has left a trace in SSM.
    pub fn has_records(&self) -> bool {
        self.records.memos().next().is_some()
    }

    pub fn is_protected(&self, ecs: &Ecs) -> bool {
        ecs.is_protected() || self.records.id_of(&Memo::Protect).is_some()
    }

    /// What is recorded, and what is about to be. One memo may come twice.
    fn memos(&self) -> impl Iterator<Item = &Memo> {
        self.records.memos().chain(self.desired.records.iter().map(|wanted| &wanted.settings.about))
    }

    fn may_adopt(&self, kind: Kind, tags: &Tags) -> bool {
        self.desired.stance == Stance::Adopting && self.site.owner.claim(kind, tags) == Claim::Unowned
    }

    fn keeps_family(&self, family: &str) -> bool {
        let mut wanted =
            self.desired.task_definitions.iter().filter_map(|it| it.settings.request().family.as_deref());
        !self.is_for_a_plan || wanted.any(|wanted| wanted == family)
    }
}

pub async fn observe(scope: Scope<'_>) -> Result<Live, Error> {
    let Scope { aws, site, desired, .. } = scope;
    let alarms = desired.services.iter().flat_map(|it| &it.settings.context.alarms);
    let alarms = BTreeSet::from_iter(alarms.cloned());
    let fronts = async {
        let balancing = balancing(&scope).await?;
        Ok((domains::domains(&scope, &balancing).await?, balancing))
    };
    let services = async {
        let ecs = ecs(&scope).await?;
        Ok((scaling::scaling(&scope, &ecs).await?, ecs))
    };
    let places = async {
        let (network, file_systems) = try_join!(network::network(&scope), storage::file_systems(&scope))?;
        Ok((storage::storage(&scope, file_systems, &network).await?, network))
    };
    let (
        (storage, network),
        (domains, balancing),
        (scaling, ecs),
        capacity,
        discovery,
        log_groups,
        roles,
        service_linked_roles,
        releasing,
        building,
        firing,
    ) = try_join!(
        places,
        fronts,
        services,
        capacity::capacity(aws, site, desired),
        discovery::discovery(&scope),
        logs::log_groups(&scope),
        iam::roles(&scope),
        iam::service_linked_roles(aws, &desired.service_linked_roles),
        releasing::releasing(&scope),
        building::building(&scope),
        firing(aws, Vec::from_iter(alarms)),
    )?;
    let mut live = Live {
        is_protected: scope.is_protected(&ecs),
        network,
        balancing,
        domains,
        storage,
        discovery,
        capacity,
        ecs,
        scaling,
        log_groups,
        roles,
        service_linked_roles,
        records: scope.records.memos,
        release_settings: scope.records.release_settings,
        jobs: scope.records.jobs,
        releasing,
        building,
        obstacles: Observed::default(),
        firing: firing.unwrap_or_default(),
        release_id: new_id(aws.clock().now(), &site.owner.stack),
    };
    links::link_up(&mut live, desired);
    Ok(live)
}

impl Live {
    pub(crate) fn references(&self) -> impl Iterator<Item = &String> {
        let infrastructure = self.network.references().chain(self.balancing.references());
        infrastructure.chain(self.capacity.references()).chain(self.ecs.services.references())
    }
}

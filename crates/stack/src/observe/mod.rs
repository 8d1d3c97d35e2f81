//! Reads what the stack owns, whether or not the manifest still wants it.
//!
//! Any failed read fails the whole observation: it never stands for "absent".

mod balancing;
mod capacity;
mod ecs;
mod families;
mod iam;
mod links;
mod logs;
mod network;
mod obstacles;
mod records;

pub use balancing::{Balancing, Route, balancing};
pub use ecs::{Ecs, running};
use ecsmith_aws::{Aws, Error};
use ecsmith_engine::Observed;
use futures_util::try_join;
pub use network::{Network, Tier, network};

use crate::resources::{LogGroup, Remnant, Role, ServiceLinkedRole};
use crate::{Desired, Site};

pub struct Live {
    pub(crate) network: Network,
    pub(crate) balancing: Balancing,
    pub(crate) capacity: capacity::Capacity,
    pub(crate) ecs: Ecs,
    pub(crate) log_groups: Observed<LogGroup>,
    pub(crate) roles: Observed<Role>,
    pub(crate) service_linked_roles: Observed<ServiceLinkedRole>,
    /// Empty until [`Live::observe_obstacles`] is called.
    pub(crate) obstacles: Observed<Remnant>,
}

/// `desired` only says which names must be free, and which families need not be read whole.
pub async fn observe(aws: &Aws, site: &Site, desired: &Desired) -> Result<Live, Error> {
    let stays = |service: &str| desired.task_definitions.iter().any(|wanted| wanted.name == service);
    let (network, balancing, capacity, ecs, log_groups, roles, service_linked_roles) = try_join!(
        network(aws, site),
        balancing(aws, site),
        capacity::capacity(aws, site, desired),
        ecs::ecs(aws, site, &stays),
        logs::log_groups(aws, site),
        iam::roles(aws, site, &desired.roles),
        iam::service_linked_roles(aws, &desired.service_linked_roles),
    )?;
    let mut live = Live {
        network,
        balancing,
        capacity,
        ecs,
        log_groups,
        roles,
        service_linked_roles,
        obstacles: Observed::default(),
    };
    links::link_up(&mut live);
    Ok(live)
}

impl Live {
    pub fn is_protected(&self) -> bool {
        self.ecs.is_protected()
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = &String> {
        let infrastructure = self.network.references().chain(self.balancing.references());
        infrastructure.chain(self.capacity.references()).chain(self.ecs.services.references())
    }
}

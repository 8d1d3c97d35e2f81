//! The procedures that follow a pool's hosts: joining, rolling and leaving.

mod causes;
mod fleet;
mod join;
mod roll;
mod vacate;
mod watch;

pub(crate) use causes::configured_cluster;
pub use fleet::{Fleet, FleetHost, PoolId, container_instances};
pub(crate) use join::Join;
pub(crate) use roll::{Retire, Standard, Surge};
pub(crate) use vacate::{Vacate, Vacated};
pub(crate) use watch::Watch;

fn hosts(count: usize) -> String {
    if count == 1 { "1 host".to_owned() } else { format!("{count} hosts") }
}

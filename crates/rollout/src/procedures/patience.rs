//! How long a deployment may go without progress.

use std::time::Duration;

use ecsmith_ecs::service::Snapshot;
use ecsmith_ecs::{BalancerType, Count, Deploy, STOPPED, text};

/// It comes on top of the times that AWS is known to take.
pub(super) const PATIENCE: Duration = Duration::from_secs(30 * 60);
/// The longest that a target may take to drain.
const LONGEST_DRAIN: Duration = Duration::from_secs(60 * 60);
/// Behind a network balancer, ECS spends ten minutes on each of the two stages that shift traffic.
const NETWORK_SHIFTS: Duration = Duration::from_secs(20 * 60);

pub(super) fn patience(Snapshot { service, stopped }: &Snapshot) -> Duration {
    let Some(service) = service.as_deref() else { return PATIENCE };
    let grace = service.health_check_grace_period_seconds.unwrap_or_default().unsigned_abs();
    let mut shifts = service.load_balancers.iter().flat_map(|it| &it.advanced_configuration);
    let is_network = shifts.any(|it| BalancerType::Network.is(text(&it.production_listener_rule)));
    let is_draining = stopped.iter().any(|task| text(&task.last_status) != STOPPED);
    let known = [(is_network, NETWORK_SHIFTS), (is_draining, LONGEST_DRAIN)];
    let known: Duration = known.into_iter().filter_map(|(applies, time)| applies.then_some(time)).sum();
    PATIENCE + Duration::from_secs(grace.into()) + Deploy::read(service, Count::Tasks(0)).shifting() + known
}

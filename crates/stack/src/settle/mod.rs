//! The parts of what is desired that depend on what is live, settled just before their kind is planned.

mod authentication;
mod departures;
mod domains;
mod entrances;
mod file_access;
mod grants;
mod hidden;
mod images;
mod jobs;
mod pairs;
mod pools;
mod ports;
mod probes;
mod release;
mod routes;
mod short_arns;
pub(crate) mod stores;

use ecsmith_engine::Ids;
pub use images::{ImagePolicy, Undone};

use crate::procedures::Tally;
use crate::resources::ecs::service_settings::Count;
use crate::{Desired, Live};

impl Desired {
    /// A scaled service that is replaced starts with the count that it had, and one whose range
    /// moves its count is waited for.
    pub(crate) fn settle_counts(&mut self, live: &Live, ids: &Ids) {
        for wanted in self.services.iter_mut().filter(|wanted| wanted.settings.lets_count_move()) {
            let present = live.ecs.services.by_name(&wanted.name).filter(|found| found.live.is_active());
            let Some(count) = present.and_then(|found| found.live.service.desired_count) else { continue };
            let Some(scaling) = self.scaling.iter().find(|scaling| scaling.name == wanted.name) else {
                continue;
            };
            let before = live.scaling.by_name(&wanted.name).map(|found| &found.live);
            let (min, max) = scaling.settings.range_after(before, ids);
            let within = count.min(max).max(min);
            // AWS moves a count into its range only as the range is set, or when a policy next acts.
            let stays = before
                .is_some_and(|it| (it.target.min_capacity, it.target.max_capacity) == (Some(min), Some(max)));
            wanted.settings.context.sets_its_count = within != count && (stays || within == 0);
            wanted.settings.count = Count::Tasks(within);
            let tally =
                if within == count { Tally::Within(min..=max) } else { Tally::From(within, min..=max) };
            wanted.settings.context.release.count = Some(tally);
        }
    }
}

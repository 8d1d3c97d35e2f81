//! The parts of what is desired that depend on what is live, settled just before their kind is planned.

mod departures;
mod grants;
mod images;
mod jobs;
mod pairs;
mod ports;
mod probes;
mod release;
mod routes;
mod short_arns;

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
            let (min, max) = scaling
                .settings
                .range_after(live.scaling.by_name(&wanted.name).map(|found| &found.live), ids);
            let within = count.min(max).max(min);
            wanted.settings.count = Count::Tasks(within);
            let tally =
                if within == count { Tally::Within(min..=max) } else { Tally::From(within, min..=max) };
            wanted.settings.context.release.count = Some(tally);
        }
    }
}

//! Services whose ARNs are in ECS's old format. ECS refuses to tag those or their tasks, so they go
//! without, and a record says whose they are.

use ecsmith_aws::ecs::PropagateTags;
use ecsmith_engine::{Resource, Tags, Wanted};

use crate::resources::ecs::live_service::LiveService;
use crate::resources::{Record, record};
use crate::{Desired, Live, Site};

impl Desired {
    /// A service keeps the format that it was made with, whatever the account's setting is now.
    pub fn untaggable_services(&self, live: &Live) -> Vec<String> {
        let is_short = |name: &&String| {
            let standing =
                live.ecs.services.by_name(name).map(|found| &found.live).filter(|live| live.is_active());
            standing.map_or(self.has_short_service_arns, LiveService::has_short_arn)
        };
        self.services.iter().map(|wanted| &wanted.name).filter(is_short).cloned().collect()
    }

    pub(crate) fn leave_short_arns_untagged(&mut self, site: &Site, live: &Live) {
        let names = self.untaggable_services(live);
        for Wanted { name, settings, tags } in
            self.services.iter_mut().filter(|wanted| names.contains(&wanted.name))
        {
            let name = record::of_service(name);
            tags.clear();
            (settings.is_taggable, settings.managed_tags, settings.propagate_tags) =
                (false, false, PropagateTags::None);
            settings.needs.push(Record::link(&name));
            let record = Record { parameter: format!("{}/{name}", site.record_path()) };
            self.records.push(Wanted { name, settings: record, tags: Tags::new() });
        }
    }
}

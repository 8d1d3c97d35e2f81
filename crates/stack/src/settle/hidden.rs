//! A field that has held a variable's value stays hidden, since the value may outlast the plan that drops it:
//! in a route's idle group, or after a release that fails.

use ecsmith_engine::{HiddenPaths, Observed, Resource, Wanted};

use crate::{Desired, Live};

impl Desired {
    /// It must come after a route's second group has been added.
    pub(crate) fn keep_hidden(&mut self, live: &Live) {
        keep(&mut self.target_groups, &live.balancing.target_groups);
        keep(&mut self.listener_rules, &live.balancing.listener_rules);
        keep(&mut self.services, &live.ecs.services);
    }
}

fn keep<R: Resource>(wanted: &mut [Wanted<R>], live: &Observed<R>) {
    for Wanted { name, tags, .. } in wanted {
        if let Some(before) = live.by_name(name).map(R::hidden_paths).filter(|it| !it.is_empty()) {
            let own = tags.entry(HiddenPaths::TAG.to_owned()).or_default();
            *own = before.and(&HiddenPaths(own.clone())).to_string();
        }
    }
}

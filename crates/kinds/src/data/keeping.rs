//! Which data stays though it is not wanted, with all that it stands on.

use ecsmith_engine::{DeleteData, Failure, Planner};
use ecsmith_manifest::{StoreId, StoreSection};

use super::key_of;
use crate::{Desired, Live, Ownership};

pub fn keep(desired: &Desired, live: &Live, allowed: DeleteData<'_>, planner: &mut Planner<'_>) {
    if desired.ownership == Ownership::LettingGo {
        return;
    }
    let data = &live.data;
    let wanted = Vec::from_iter(desired.records.memos.iter().filter_map(|it| it.settings.about.store()));
    let is_new = |store: &&&StoreId| data.find(store).is_none() && is_made_empty(store, desired);
    for store in data.stores() {
        let (key, Some((id, holds))) = (key_of(&store), data.find(&store)) else { continue };
        // A flag that a pipeline passes for its logs must not take a database along.
        let is_large = store.section.is_server() || store.section == StoreSection::Buckets;
        let needs_its_name = desired.has_manifest && is_large && allowed == DeleteData::All;
        let is_wanted = wanted.contains(&&store);
        if !is_wanted && allowed.allows(&key, Some(id)) && !needs_its_name {
            continue;
        }
        if let Some(group) = data.subnet_groups.by_name(&store.to_string()) {
            group.live.subnets.iter().chain([&group.live.vpc]).for_each(|id| planner.pin(&id.into(), &key));
        }
        if !is_wanted {
            holds.iter().chain([id]).for_each(|id| planner.pin(id, &key));
            let heir = wanted.iter().filter(is_new).find(|it| it.section == store.section);
            heir.into_iter().for_each(|heir| planner.refuse(renamed(&store, heir)));
        }
    }
}

/// A secret that the user fills is never made by a plan, and a restore brings its data along.
fn is_made_empty(store: &StoreId, desired: &Desired) -> bool {
    let is_it = |name: &String| *name == store.name;
    match store.section {
        StoreSection::Secrets => {
            desired.data.secrets.iter().any(|it| is_it(&it.name) && it.settings.generate.is_some())
        }
        StoreSection::Databases => {
            desired.data.databases.iter().any(|it| is_it(&it.name) && it.settings.snapshot.is_none())
        }
        StoreSection::Caches | StoreSection::Buckets | StoreSection::Queues => true,
    }
}

fn renamed(old: &StoreId, new: &StoreId) -> Failure {
    let key = key_of(old);
    Failure::new(format!("{new} would start afresh, and {old} has left the manifest")).fix(format!(
        "if it is the same one, give {new} `created_as: {}`; if not, keep {old} in the manifest too, or add --delete-data={key}",
        old.name
    ))
}

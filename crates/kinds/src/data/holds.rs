//! What a store holds beyond what AWS shows, and which stores a revision holds.

use std::collections::BTreeSet;

use ecsmith_ecs::uses::stores_of;
use ecsmith_engine::{Found, Holds, Id, Observed, Resource};
use ecsmith_manifest::{StoreId, StoreSection};

use super::credentials::Address;
use super::vault::LiveSecret;
use super::{Data, Due};
use crate::Live;

pub(super) fn link(Live { data, network, ecs, .. }: &mut Live) {
    fn hold<R: Resource>(servers: &mut Observed<R>, section: StoreSection, of: impl Fn(&str) -> Holds) {
        servers.owned.iter_mut().for_each(|it| it.holds.extend(of(&section.id(&it.name).to_string())));
    }
    let own = |name: &str| {
        Holds::of(data.credentials.ids_named(name).chain(network.security_groups.ids_named(name)))
    };
    hold(&mut data.databases, StoreSection::Databases, own);
    hold(&mut data.caches, StoreSection::Caches, own);

    // A server that is being deleted is known only by the subnet group that cannot go before it.
    for group in &mut data.subnet_groups.owned {
        group.holds.extend(network.security_groups.ids_named(&group.name));
    }
    for family in &mut ecs.task_definitions.owned {
        let used = family.live.revisions().flat_map(|it| stores_of(&it.definition.container_definitions));
        for store in BTreeSet::from_iter(used) {
            family.holds.extend(data.find(&store).map(|(id, _)| id));
            family.holds.extend(network.security_groups.ids_named(&store.to_string()));
        }
    }
}

impl Data {
    /// A store's id, and what it holds.
    pub(super) fn find(&self, store: &StoreId) -> Option<(&Id, &Holds)> {
        fn of<R: Resource>(found: Option<&Found<R>>) -> Option<(&Id, &Holds)> {
            found.map(|it| (&it.id, &it.holds))
        }
        match store.section {
            StoreSection::Databases => of(self.databases.by_name(&store.name)),
            StoreSection::Caches => of(self.caches.by_name(&store.name)),
            StoreSection::Buckets => of(self.buckets.by_name(&store.name)),
            StoreSection::Queues => of(self.queues.by_name(&store.name)),
            StoreSection::Secrets => of(self.secrets.by_name(&store.name)),
        }
    }

    pub fn address_of(&self, store: &StoreId) -> Option<Address> {
        match store.section {
            StoreSection::Databases => self.databases.by_name(&store.name)?.live.address(),
            StoreSection::Caches => self.caches.by_name(&store.name)?.live.described.address(),
            _ => None,
        }
    }

    /// The secret that a task reads for it.
    pub(crate) fn secret_of(&self, store: &StoreId) -> Option<&LiveSecret> {
        match store.section {
            StoreSection::Secrets => self.secrets.by_name(&store.name).map(|it| &it.live),
            _ => self.credentials.by_name(&store.to_string()).map(|it| &it.live),
        }
    }

    /// What a server that exists still needs.
    pub(crate) fn due_of(&self, store: &StoreId) -> Option<&BTreeSet<Due>> {
        match store.section {
            StoreSection::Databases => self.databases.by_name(&store.name).map(|it| &it.live.due),
            StoreSection::Caches => self.caches.by_name(&store.name).map(|it| &it.live.due),
            _ => None,
        }
    }

    pub fn stores(&self) -> Vec<StoreId> {
        fn of<R: Resource>(all: &Observed<R>, section: StoreSection) -> Vec<StoreId> {
            all.owned.iter().map(|it| section.id(&it.name)).collect()
        }
        let mut stores = [
            of(&self.databases, StoreSection::Databases),
            of(&self.caches, StoreSection::Caches),
            of(&self.buckets, StoreSection::Buckets),
            of(&self.queues, StoreSection::Queues),
            of(&self.secrets, StoreSection::Secrets),
        ]
        .concat();
        stores.sort();
        stores
    }
}

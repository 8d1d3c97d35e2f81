//! The stores that the stack's records name, or that it is about to have.

mod caches;
mod databases;

use std::cell::RefCell;
use std::collections::BTreeSet;

use ecsmith_aws::{Error, only, sqs};
use ecsmith_ecs::{if_exists, read_tags, short_name, text};
use ecsmith_engine::{ByName, Holds, Observed, Resource, Tags};
use ecsmith_manifest::{StoreId, StoreSection};
use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::credentials::Address;
use super::queue::Place;
use super::vault::{self, LiveSecret};
use super::{Data, Due, bucket};
use crate::Scope;
use crate::records::Memo;

/// The read of one store. All of them add to the same `data`.
struct Reading<'a> {
    scope: &'a Scope<'a>,
    store: &'a StoreId,
    data: &'a RefCell<Data>,
}

pub(super) async fn read(scope: &Scope<'_>) -> Result<Data, Error> {
    of_stores(scope, scope.stores().collect()).await
}

pub async fn of_stores(scope: &Scope<'_>, stores: BTreeSet<&StoreId>) -> Result<Data, Error> {
    let data = RefCell::default();
    let reads = stores.into_iter().map(async |store| {
        let reading = Reading { scope, store, data: &data };
        match store.section {
            StoreSection::Databases => Box::pin(reading.database()).await,
            StoreSection::Caches => Box::pin(reading.cache()).await,
            StoreSection::Buckets => Box::pin(reading.bucket()).await,
            StoreSection::Queues => Box::pin(reading.queue()).await,
            StoreSection::Secrets => Box::pin(reading.secret(|data| &mut data.secrets)).await.map(drop),
        }
    });
    try_join_all(reads).await?;
    Ok(data.into_inner())
}

/// What a server's secret says of itself.
struct Stored {
    tags: Tags,
    made_at: Option<Timestamp>,
}

/// `None` stands for a server that is without its address, or its secret.
fn credentials_due(address: Option<Address>, stored: Option<&Stored>) -> BTreeSet<Due> {
    match stored {
        None => [Due::NewPassword, Due::Credentials].into(),
        Some(stored) if address.is_some_and(|it| it.is_in(&stored.tags)) => BTreeSet::new(),
        Some(_) => [Due::Credentials].into(),
    }
}

impl Reading<'_> {
    /// Whatever it is, it holds the store's record.
    fn add<R: Resource>(
        &self,
        kind: fn(&mut Data) -> &mut Observed<R>,
        (name, id): (&str, &str),
        tags: Tags,
        mut holds: Holds,
        live: R::Live,
    ) {
        let (scope, mut data) = (self.scope, self.data.borrow_mut());
        if scope.site.owner.owns(R::KIND, &tags) {
            holds.extend(scope.records.id_of(&Memo::Store(self.store.clone())));
        }
        kind(&mut data).add(&scope.site.owner, name, id, tags, holds, live);
    }

    /// One that is waiting to be deleted is as good as gone.
    async fn secret<R: Resource<Live = LiveSecret>>(
        &self,
        kind: fn(&mut Data) -> &mut Observed<R>,
    ) -> Result<Option<Stored>, Error> {
        let (Scope { aws, site, is_for_a_plan, .. }, store) = (self.scope, self.store);
        let name = site.secret_name(store);
        let found = vault::describe(aws, &name).await?;
        let Some(found) = found.filter(|it| it.deleted_date.is_none()) else { return Ok(None) };
        let set_at = if *is_for_a_plan { vault::set_at(aws, &name).await? } else { None };
        let (tags, description) = (read_tags(&found.tags), text(&found.description).to_owned());
        let live =
            LiveSecret { name: name.clone(), description, has_value: vault::has_value(&found), set_at };
        self.add(kind, (&name, text(&found.arn)), tags.clone(), Holds::default(), live);
        Ok(Some(Stored { tags, made_at: found.created_date }))
    }

    async fn bucket(&self) -> Result<(), Error> {
        let place = bucket::Place::of(self.scope.site, self.store);
        if let Some(live) = place.read(self.scope.aws).await? {
            self.add(
                |data| &mut data.buckets,
                (&place.name, &place.arn),
                live.tags.clone(),
                Holds::default(),
                live,
            );
        }
        Ok(())
    }

    async fn queue(&self) -> Result<(), Error> {
        let Scope { aws, site, desired, .. } = self.scope;
        let wants_fifo = desired
            .data
            .queues
            .by_name(&self.store.name)
            .is_some_and(|it| it.settings.name.ends_with(".fifo"));
        for is_fifo in [wants_fifo, !wants_fifo] {
            let live = Place::of(site, &site.queue_name(self.store, is_fifo)).read(aws).await?;
            let Some(queue_url) = live.urls().next_back() else { continue };
            let Some(reply) = if_exists(aws.call(only!(sqs::ListQueueTags { queue_url })).await)? else {
                continue;
            };
            let (name, arn) = (short_name(&live.place.url).to_owned(), live.place.arn.clone());
            self.add(
                |data| &mut data.queues,
                (&name, &arn),
                reply.tags.unwrap_or_default(),
                Holds::default(),
                live,
            );
            break;
        }
        Ok(())
    }
}

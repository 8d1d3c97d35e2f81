//! The one way in which a live service is read.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, ecs, only};
use futures_util::future::try_join_all;

use super::live::{LiveService, as_if_ecs_controlled};
use super::poll::ServiceId;
use crate::revision::read::revision;
use crate::{if_exists, listed, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Plain,
    WithTags,
}

/// Those that ECS still describes, active or not. A cluster that has gone has none.
pub async fn services(
    aws: &Aws,
    cluster: &str,
    names: impl IntoIterator<Item = String>,
    detail: Detail,
) -> Result<Vec<ecs::Service>, Error> {
    let include = listed((detail == Detail::WithTags).then_some(ecs::ServiceField::Tags));
    let request = only!(ecs::DescribeServices { cluster, services: Vec::from_iter(names), include });
    let reply = if_exists(aws.batched(request).await)?.unwrap_or_default();
    Ok(reply.services.into_iter().map(as_if_ecs_controlled).collect())
}

impl ServiceId {
    pub async fn describe(&self, aws: &Aws, detail: Detail) -> Result<Option<ecs::Service>, Error> {
        Ok(services(aws, &self.cluster, [self.name.clone()], detail).await?.pop())
    }

    /// With the revision that it names. `None` unless it is active.
    pub async fn read(&self, aws: &Aws, detail: Detail) -> Result<Option<LiveService>, Error> {
        Ok(active_services(aws, &BTreeSet::from([self.clone()]), detail).await?.pop())
    }
}

/// Those that are active, each with the revision that it names.
pub async fn active_services(
    aws: &Aws,
    ids: &BTreeSet<ServiceId>,
    detail: Detail,
) -> Result<Vec<LiveService>, Error> {
    let mut described = Vec::new();
    for cluster in BTreeSet::from_iter(ids.iter().map(|it| &it.cluster)) {
        let names = ids.iter().filter(|it| it.cluster == *cluster).map(|it| it.name.clone());
        described.extend(services(aws, cluster, names, detail).await?);
    }
    let active = described.into_iter().map(LiveService::new).filter(LiveService::is_active);
    try_join_all(active.map(async |mut live| {
        live.revision = revision(aws, text(&live.service.task_definition)).await?;
        Ok(live)
    }))
    .await
}

//! The stack's repositories, and which of the wanted images have been pushed.

use ecsmith_aws::{Error, ecr};
use ecsmith_ecs::{if_exists, read_tags, text};
use ecsmith_engine::{Found, Holds, Tags, Wanted};
use futures_util::future::try_join_all;

use super::Building;
use super::image::Image;
use crate::Scope;

/// A repository is kept after its stack has gone, records and all, so only a listing can find it.
pub(super) async fn read(scope: &Scope<'_>) -> Result<Building, Error> {
    let (Scope { aws, site, desired, .. }, mut building) = (scope, Building::default());
    if !scope.is_for_a_plan {
        return Ok(building);
    }
    let (mut listed, prefix) = (
        aws.all(ecr::DescribeRepositories::default()).await?.repositories.into_vec(),
        site.repository_prefix(),
    );
    listed.retain(|repository| text(&repository.repository_name).starts_with(&prefix));
    let tags = listed.iter().map(async |repository| {
        if_exists(
            aws.call(ecr::ListTagsForResource { resource_arn: repository.repository_arn.clone() }).await,
        )
    });
    for (repository, reply) in listed.iter().zip(try_join_all(tags).await?) {
        let Some(reply) = reply else { continue };
        let (name, address) = (text(&repository.repository_name), text(&repository.repository_uri));
        building.repositories.add(
            &site.owner,
            name,
            address,
            read_tags(&reply.tags),
            Holds::default(),
            repository.into(),
        );
    }
    let is_housed = |wanted: &&Wanted<Image>| {
        wanted.settings.is_shared()
            || building.repositories.owned.iter().any(|found| found.live.name == wanted.settings.repository)
    };
    let reads =
        desired.building.images.iter().filter(is_housed).map(async |Wanted { name, settings, .. }| {
            let pinned = settings.pinned(aws).await?;
            Ok::<_, Error>(pinned.map(|id| Found::new(name, &id, Tags::new(), settings.clone())))
        });
    building.images.owned = try_join_all(reads).await?.into_iter().flatten().collect();
    Ok(building)
}

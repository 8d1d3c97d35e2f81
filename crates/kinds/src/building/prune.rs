//! Deletes the images in a stack's own repository that none of its revisions uses.
//!
//! A lifecycle policy would go by age, and delete an image that a service still runs.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, ErrorKind, ecr, ecs, only};
use ecsmith_ecs::revision::read::revision;
use ecsmith_ecs::{DefinitionId, EcrImage, Site, kind, text};
use ecsmith_engine::{Context, Link, Next, Planner, Procedure, Resource, Write};
use futures_util::future::try_join_all;

use super::image::TAG_PREFIX;
use super::{Image, Repository};
use crate::ecs::Ecs;
use crate::registry::Desired;
use crate::{Feature, Scope};

/// Adds a step for each own repository whose image a task definition has, if the plan revises that. It must
/// come after their steps.
pub fn add(site: &Site, Desired { building, ecs, .. }: &Desired, planner: &mut Planner<'_>) {
    for repository in &building.repositories {
        let images = building.images.iter().filter(|it| it.settings.repository == repository.settings.name);
        let links = Vec::from_iter(images.clone().map(|it| Image::link(&it.name)));
        let users =
            ecs.task_definitions.iter().filter(|it| it.settings.builds().any(|image| links.contains(image)));
        let prune = Prune {
            site: site.clone(),
            repository: repository.settings.name.clone(),
            wanted: images.map(|it| it.settings.tag.clone()).collect(),
        };
        planner.perform(Repository::key(&repository.name), None, |steps| {
            // A new repository has nothing old in it.
            if steps.is_changing(&steps.key()) {
                return;
            }
            let revised =
                users.map(|it| &it.name).filter(|it| steps.is_changing(&kind::TASK_DEFINITION.key(*it)));
            let after = revised.flat_map(|name| [kind::TASK_DEFINITION.link(name), kind::SERVICE.link(name)]);
            let after: Vec<Link> = after.collect();
            if !after.is_empty() {
                steps.run("prune old images", move |_| prune.clone()).after_all_of(&after).in_background();
            }
        });
    }
}

#[derive(Clone)]
struct Prune {
    site: Site,
    repository: String,
    /// The tags that the manifest asks for now.
    wanted: BTreeSet<String>,
}

impl Procedure for Prune {
    /// Those to go.
    type Live = Vec<ecr::ImageDetail>;

    const DEADLINE: Duration = Duration::from_mins(5);

    /// The release has succeeded, whether or not its caller may look.
    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        match Box::pin(self.unused(context.aws())).await {
            Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::NotFound) => Ok(Vec::new()),
            read => read,
        }
    }

    fn output(&self, unused: &Self::Live) -> Vec<String> {
        let name = |it: &ecr::ImageDetail| format!("{}@{}", it.image_tags.join(","), text(&it.image_digest));
        unused.iter().map(|it| format!("deleting {}, which no revision uses", name(it))).collect()
    }

    fn next(&self, unused: &Self::Live, _: Duration) -> Next {
        let delete = |images: &[ecr::ImageDetail]| {
            let image_ids = Vec::from_iter(
                images.iter().map(|it| only!(ecr::ImageIdentifier { image_digest: &it.image_digest })),
            );
            Write::optional(only!(ecr::BatchDeleteImage { repository_name: &self.repository, image_ids }))
                .into()
        };
        Next::Finish(unused.chunks(ecr::BatchDeleteImage::BATCH).map(delete).collect())
    }
}

impl Prune {
    async fn unused(&self, aws: &Aws) -> Result<Vec<ecr::ImageDetail>, Error> {
        let all =
            aws.all(only!(ecr::DescribeImages { repository_name: &self.repository })).await?.image_details;
        let mut unused = self.outdated(&all);
        if !unused.is_empty() {
            let used = self.images_in_use(aws).await?;
            let used = used
                .iter()
                .filter_map(|it| EcrImage::parse(it))
                .filter(|it| it.repository == self.repository);
            let names = BTreeSet::from_iter(used.flat_map(|it| it.digest.into_iter().chain(it.tag)));
            unused.retain(|it| {
                it.image_tags.iter().chain(&it.image_digest).all(|name| !names.contains(&**name))
            });
        }
        Ok(unused.into_iter().filter(|it| it.image_digest.is_some()).cloned().collect())
    }

    /// Those that ecsmith built before the ones that are wanted now. A later one may be about to be released,
    /// and one with another tag is someone else's.
    fn outdated<'i>(&self, all: &'i [ecr::ImageDetail]) -> Vec<&'i ecr::ImageDetail> {
        let is_wanted = |it: &&ecr::ImageDetail| it.image_tags.iter().any(|tag| self.wanted.contains(tag));
        let newest = all.iter().filter(is_wanted).filter_map(|it| it.image_pushed_at).max();
        let is_own = |it: &&ecr::ImageDetail| {
            !it.image_tags.is_empty() && it.image_tags.iter().all(|tag| tag.starts_with(TAG_PREFIX))
        };
        let is_earlier = |it: &&ecr::ImageDetail| it.image_pushed_at.is_some() && it.image_pushed_at < newest;
        all.iter().filter(is_own).filter(is_earlier).filter(|it| !is_wanted(it)).collect()
    }

    /// Of every active revision in the stack's families, and of every revision that a service still has.
    async fn images_in_use(&self, aws: &Aws) -> Result<BTreeSet<String>, Error> {
        let nothing = Desired::default();
        let live = Ecs::read(&Scope::for_report(aws, &self.site, &nothing).await?).await?;
        let deployments = live.services.owned.iter().flat_map(|found| &found.live.service.deployments);
        let mut arns = BTreeSet::from_iter(deployments.filter_map(|it| it.task_definition.clone()));
        arns.extend(
            live.task_definitions
                .owned
                .iter()
                .flat_map(|it| it.live.revisions())
                .map(|it| it.arn().to_owned()),
        );
        let families = BTreeSet::from_iter(arns.iter().map(|arn| DefinitionId::of(arn).family.to_owned()));
        let lists =
            families.iter().map(|family| aws.all(only!(ecs::ListTaskDefinitions { family_prefix: family })));
        arns.extend(try_join_all(lists).await?.into_iter().flat_map(|it| it.task_definition_arns));
        let revisions = try_join_all(arns.iter().map(|arn| revision(aws, arn))).await?;
        let containers = revisions.iter().flatten().flat_map(|it| &it.definition.container_definitions);
        Ok(containers.map(|it| text(&it.image).to_owned()).collect())
    }
}

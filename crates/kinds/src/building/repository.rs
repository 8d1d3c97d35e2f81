//! A repository for the images of one Dockerfile. Earlier releases run from it, so it is data.

use ecsmith_aws::{Aws, Error, ecr, only};
use ecsmith_ecs::{has_tags, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Resource, Steps, TagChange, Write};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Repository {
    pub name: String,
    #[serde(skip)]
    pub arn: String,
}

impl Resource for Repository {
    const KIND: Kind = Kind("repository");
    const HOLDS_DATA: bool = true;
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request =
            only!(ecr::CreateRepository { repository_name: &self.name, tags: wire_tags(&steps.tags()) });
        let arn = self.arn.clone();
        let look = move |aws, request| look(aws, request, arn.clone());
        steps.write("create", Write::create(move |_| request.clone(), look));
    }

    fn update(&self, _: &Self, _: &Self, _: &mut Steps<'_>) {}

    fn retag(_: &Id, live: &Self, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |tag_keys: Vec<String>| only!(ecr::UntagResource { resource_arn: &live.arn, tag_keys });
        steps.retag(change, remove, |tags| {
            only!(ecr::TagResource { resource_arn: &live.arn, tags: wire_tags(tags) })
        });
    }

    fn delete(_: &Id, live: &Self, steps: &mut Steps<'_>) {
        let repository_name = Some(live.name.clone());
        let request = only!(ecr::DeleteRepository { repository_name, force: true });
        steps.write("delete", Write::remove(request));
    }
}

impl From<&ecr::Repository> for Repository {
    fn from(live: &ecr::Repository) -> Self {
        Self { name: text(&live.repository_name).to_owned(), arn: text(&live.repository_arn).to_owned() }
    }
}

async fn look(
    aws: Aws,
    request: ecr::CreateRepository,
    arn: String,
) -> Result<Option<ecr::CreateRepositoryOutput>, Error> {
    let live = aws.call(only!(ecr::ListTagsForResource { resource_arn: arn })).await?.tags;
    Ok(has_tags(&live, &request.tags).then(Default::default))
}

//! Existing images and repositories in ECR.

use ecsmith_aws::{Aws, Error, ecr, only};
use ecsmith_ecs::{EcrImage, Site};

use crate::Referent;
use crate::existing::Role;

/// One in a private ECR repository of this region.
pub struct Image;

impl Referent for Image {
    const NOUN: &'static str = "image";
    const FIX: &'static str = "push it, or correct the tag; `up --no-services` builds the rest meanwhile";
    const ROLE: Role = Role::ReadByTasks;

    async fn find(aws: &Aws, _: &Site, image: &str) -> Result<Option<Self>, Error> {
        let Some(EcrImage { account, repository, tag, digest, .. }) = EcrImage::parse(image) else {
            return Ok(None);
        };
        let id = ecr::ImageIdentifier {
            image_digest: digest.map(str::to_owned),
            image_tag: digest.is_none().then(|| tag.unwrap_or("latest").to_owned()),
        };
        let request =
            only!(ecr::DescribeImages { registry_id: account, repository_name: repository, image_ids: [id] });
        Ok(aws.call(request).await?.image_details.first().map(|_| Self))
    }
}

/// One that `build` pushes to, by its address.
pub struct Repository;

impl Referent for Repository {
    const NOUN: &'static str = "repository";
    const FIX: &'static str = "create it, or leave `repository` out and the stack makes its own";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, address: &str) -> Result<Option<Self>, Error> {
        let (ecr, registry_id) = super::image::client_for(aws, address);
        let repository_name = EcrImage::parse(address).map(|it| it.repository.to_owned());
        ecr.call(only!(ecr::DescribeImages { registry_id, repository_name, max_results: 1 }))
            .await
            .map(|_| Some(Self))
    }
}

//! Deleting images.

use ecsmith_aws::ecr as api;

use super::{Address, INVALID, repositories};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

/// Model, BatchDeleteImage: a digest deletes the image with all of its tags, and an image that is not
/// there is a failure within the reply.
pub fn delete_images(cx: &mut Cx, request: api::BatchDeleteImage) -> Reply<api::BatchDeleteImageOutput> {
    let Address { uri, arn, .. } =
        Address::new(&cx.env, &request.registry_id, text(&request.repository_name))?;
    ensure!(
        (1..=100).contains(&request.image_ids.len()),
        INVALID,
        "Invalid parameter at 'imageIds' failed to satisfy constraint: 1 to 100 images"
    );
    let (mut deleted, mut failures) = (Vec::new(), Vec::new());
    for id in request.image_ids {
        let (Some(digest), None) = (&id.image_digest, &id.image_tag) else {
            return Err(Refusal::not_simulated("deleting an image by its tag"));
        };
        let mut tags = repositories::find(cx, &arn)?.image_tags.clone();
        tags.retain(|tag| cx.ecr.digest(cx.env.world, &format!("{uri}:{tag}")) == *digest);
        let was_pulled = cx.ecr.pulled.get_mut(&uri).and_then(|it| it.remove(digest)).is_some();
        let repository = repositories::find(cx, &arn)?;
        let was_untagged = repository.untagged.remove(digest);
        repository.image_tags.retain(|tag| !tags.contains(tag));
        repository.digests.retain(|tag, _| !tags.contains(tag));
        repository.pushed.retain(|tag, _| !tags.contains(tag));
        match tags.is_empty() {
            true if was_pulled || was_untagged => deleted.push(id),
            true => failures.push(api::ImageFailure {
                image_id: Some(id),
                failure_code: Some(api::ImageFailureCode::ImageNotFound),
                failure_reason: Some("Requested image not found".to_owned()),
            }),
            false => {
                deleted.extend(
                    tags.into_iter().map(|tag| api::ImageIdentifier { image_tag: Some(tag), ..id.clone() }),
                );
            }
        }
    }
    Ok(api::BatchDeleteImageOutput { image_ids: deleted.into(), failures: failures.into() })
}

//! Whether a service could pull an image, asked before anything is released.

use ecsmith_aws::{Aws, Error, ErrorKind};
use ecsmith_ecs::{EcrImage, Site, is_denied};
use ecsmith_engine::Failure;
use ecsmith_kinds::Referent;
use ecsmith_kinds::building::existing::Image;
use ecsmith_kinds::iam::grants::{self, PULL};
use ecsmith_rollout::Subject;

/// Only images in ECR can be checked. Returns a notice if a check was denied.
pub async fn check_image(
    aws: &Aws,
    site: &Site,
    subject: &Subject,
    image: &str,
) -> Result<Option<String>, Failure> {
    let Some(found) = EcrImage::parse(image) else { return Ok(None) };
    match fault(aws, site, subject, image, &found).await {
        Ok(fault) => fault.map_or(Ok(None), Err),
        Err(error) if error.kind == ErrorKind::Denied => {
            Ok(Some(format!("{image} was not checked, since AWS denied {}", error.action())))
        }
        Err(error) => Err(error.into()),
    }
}

async fn fault(
    aws: &Aws,
    site: &Site,
    subject: &Subject,
    image: &str,
    found: &EcrImage<'_>,
) -> Result<Option<Failure>, Error> {
    if found.region == site.region.as_str() && !grants::is_cached(found.repository) {
        let exists = match Image::find(aws, site, image).await {
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Invalid) => false,
            reply => reply?.is_some(),
        };
        if !exists {
            return Ok(Some(
                Failure::new(format!("there is no image `{image}`")).fix("push it, or correct the tag"),
            ));
        }
    }
    let arn = |it: &EcrImage<'_>| it.repository_arn(site.region.partition());
    let is_in_use = subject
        .revision
        .images()
        .values()
        .filter_map(|image| EcrImage::parse(image))
        .any(|old| arn(&old) == arn(found));
    // Without an execution role, the host's own pulls.
    let Some(role) = subject.revision.definition.execution_role_arn.clone().filter(|_| !is_in_use) else {
        return Ok(None);
    };
    let checks = PULL.iter().map(|action| is_denied(aws, &role, action, arn(found), &[]));
    let is_refused = futures_util::future::try_join_all(checks).await?.contains(&true);
    Ok(is_refused.then(|| {
        Failure::new(format!("the execution role of {} may not pull from `{}`", subject.key, found.repository))
            .detail(format!("that repository is in {}, account {}", found.region, found.account))
            .fix("name the image in the manifest and run `ecsmith up`, which widens the role; or widen it yourself if it is your own")
    }))
}

//! The IAM actions that building an image needs.

use ecsmith_ecs::EcrImage;

use super::existing::Repository;
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    let own = grants.arn("ecr", format!("repository/{}*", grants.site.repository_prefix()));
    let has_own = !grants.desired.building.repositories.is_empty();
    let builds = !grants.desired.building.images.is_empty();
    match access {
        Access::Follow => grants.allow(actions!(ecr: DescribeImages), shared(grants)),
        Access::Plan => find(&own, grants),
        Access::Release if builds => {
            find(&own, grants);
            let push = [
                "BatchCheckLayerAvailability",
                "BatchGetImage",
                "CompleteLayerUpload",
                "InitiateLayerUpload",
                "PutImage",
                "UploadLayerPart",
            ];
            let own = has_own.then_some(own);
            grants.allow(push.map(|it| format!("ecr:{it}")), shared(grants).into_iter().chain(own.clone()));
            grants.allow(actions!(ecr: BatchDeleteImage), own);
            grants.allow_anywhere(actions!(ecr: GetAuthorizationToken));
            // A pool's instance type says which architecture to build for.
            if !grants.desired.capacity.instance_profiles.is_empty() {
                grants.allow_anywhere(actions!(ec2: DescribeInstanceTypeOfferings DescribeInstanceTypes));
            }
        }
        Access::Write if has_own => {
            grants.allow(actions!(ecr: CreateRepository DeleteRepository TagResource UntagResource), [own]);
        }
        Access::Release | Access::Write | Access::Outputs => {}
    }
}

fn find(own: &str, grants: &mut Grants<'_>) {
    grants.allow(actions!(ecr: DescribeRepositories), [grants.arn("ecr", "repository/*")]);
    grants.allow(actions!(ecr: ListTagsForResource), [own]);
}

/// The ARNs of the repositories that `build.repository` names.
fn shared(grants: &Grants<'_>) -> Vec<String> {
    let (addresses, partition) = (grants.existing.named::<Repository>(), grants.site.region.partition());
    // A lookup may give an address, and so any account and region.
    if addresses.iter().any(|address| grants.known.is_looked_up(address)) {
        return vec![format!("arn:{partition}:ecr:*:*:repository/*")];
    }
    let arns =
        addresses.iter().filter_map(|address| Some(EcrImage::parse(address)?.repository_arn(partition)));
    grants.named("ecr", "repository/{}", arns)
}

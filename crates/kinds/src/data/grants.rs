//! What a task's role must allow for it to use its stores.

use ecsmith_aws::{Aws, Error, ecs};
use ecsmith_ecs::Site;
use ecsmith_ecs::uses::{Used, used_by};
use ecsmith_manifest::{StoreAccess, StoreSection};

use super::bucket;
use super::queue::Place;
use crate::iam::{Policy, Purpose};

/// Most libraries look a queue up before they use it.
const LIST_OBJECTS: Purpose = Purpose("ListObjects");
const READ_OBJECTS: Purpose = Purpose("ReadObjects");
const WRITE_OBJECTS: Purpose = Purpose("WriteObjects");
const SEND_MESSAGES: Purpose = Purpose("SendMessages");
const RECEIVE_MESSAGES: Purpose = Purpose("ReceiveMessages");
pub(super) const PURPOSES: &[Purpose] =
    &[LIST_OBJECTS, READ_OBJECTS, WRITE_OBJECTS, SEND_MESSAGES, RECEIVE_MESSAGES];

const SEND: &[&str] = &["sqs:SendMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl"];
const RECEIVE: &[&str] = &[
    "sqs:ReceiveMessage",
    "sqs:ChangeMessageVisibility",
    "sqs:DeleteMessage",
    "sqs:GetQueueAttributes",
    "sqs:GetQueueUrl",
];

/// Without it, S3 denies the read of an object that is missing, rather than say so.
const LIST: &[&str] = &["s3:ListBucket", "s3:GetBucketLocation"];
/// Copying an object reads and writes its tags.
const READ: &[&str] = &["s3:GetObject", "s3:GetObjectTagging", "s3:GetObjectVersion"];
/// It cannot delete a version, so versioning protects from the application too.
const WRITE: &[&str] = &[
    "s3:PutObject",
    "s3:AbortMultipartUpload",
    "s3:DeleteObject",
    "s3:ListMultipartUploadParts",
    "s3:PutObjectTagging",
];

pub struct Grant {
    purpose: Purpose,
    /// Without the first, the rest are of no use.
    pub actions: &'static [&'static str],
    pub resource: String,
}

pub fn grants_on(site: &Site, used: &Used) -> Vec<Grant> {
    let grant = |purpose, actions, resource: &str| Grant { purpose, actions, resource: resource.to_owned() };
    let mut grants = Vec::new();
    if used.store.section == StoreSection::Queues {
        let arn = site.arn("sqs", &site.queue_name(&used.store, used.is_fifo));
        if used.access != Some(StoreAccess::Receive) {
            grants.push(grant(SEND_MESSAGES, SEND, &arn));
        }
        if used.access != Some(StoreAccess::Send) {
            grants.push(grant(RECEIVE_MESSAGES, RECEIVE, &arn));
        }
    }
    if used.store.section == StoreSection::Buckets {
        let arn = bucket::Place::of(site, &used.store).arn;
        let objects = format!("{arn}/*");
        grants.extend([grant(LIST_OBJECTS, LIST, &arn), grant(READ_OBJECTS, READ, &objects)]);
        if used.access != Some(StoreAccess::Read) {
            grants.push(grant(WRITE_OBJECTS, WRITE, &objects));
        }
    }
    grants
}

/// Whether what those grants are on is missing.
pub async fn is_missing(aws: &Aws, site: &Site, used: &Used) -> Result<bool, Error> {
    Ok(match used.store.section {
        StoreSection::Buckets => bucket::Place::of(site, &used.store).tags(aws).await?.is_none(),
        StoreSection::Queues => {
            Place::of(site, &site.queue_name(&used.store, used.is_fifo)).read(aws).await?.main.is_none()
        }
        StoreSection::Databases | StoreSection::Caches | StoreSection::Secrets => false,
    })
}

pub fn allow_uses(site: &Site, definition: &ecs::RegisterTaskDefinition, mut policy: Policy) -> Policy {
    for used in used_by(&definition.container_definitions) {
        grants_on(site, &used).iter().for_each(|it| policy.allow(it.purpose, it.actions, &it.resource));
    }
    policy
}

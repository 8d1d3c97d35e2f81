//! Load balancers and what hangs from them.

pub mod action;
pub mod attributes;
pub mod authentication;
pub mod listener;
pub mod listener_rule;
pub mod load_balancer;
pub mod priority;
pub mod probe;
pub mod route;
pub mod takeover;
pub mod target_group;

use ecsmith_aws::{Aws, Error, List, elbv2};
use ecsmith_engine::{Steps, TagChange, Write};

use super::{has_tags, wire_tags};

fn retag(arn: &str, change: TagChange, steps: &mut Steps<'_>) {
    let resource_arns = List::from([arn.to_owned()]);
    if !change.remove.is_empty() {
        let request =
            elbv2::RemoveTags { resource_arns: resource_arns.clone(), tag_keys: change.remove.into() };
        steps.write("remove tags", Write::fixed(request));
    }
    if !change.set.is_empty() {
        steps.write("set tags", Write::fixed(elbv2::AddTags { resource_arns, tags: wire_tags(&change.set) }));
    }
}

/// `found`, if a create call with the tags `sent` made it.
async fn if_made_with<T>(
    aws: &Aws,
    sent: &[elbv2::Tag],
    found: Option<T>,
    arn: impl Fn(&T) -> &Option<String>,
) -> Result<Option<List<T>>, Error> {
    let Some(found) = found else { return Ok(None) };
    let reply =
        aws.call(elbv2::DescribeTags { resource_arns: arn(&found).iter().cloned().collect() }).await?;
    let is_ours = reply.tag_descriptions.iter().any(|description| has_tags(&description.tags, sent));
    Ok(is_ours.then(|| [found].into()))
}

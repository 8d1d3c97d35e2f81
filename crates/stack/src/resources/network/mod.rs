//! The VPC and what is in it.

mod default_egress;
pub mod elastic_ip;
pub mod endpoint;
pub mod guest_rule;
pub mod internet_gateway;
mod lingering;
pub mod nat_gateway;
pub mod permission;
pub mod route_table;
pub mod security_group;
pub mod subnet;
mod visible;
pub mod vpc;

use ecsmith_aws::{List, ec2};
use ecsmith_engine::{Owner, Steps, TagChange, Tags, Write};

use super::wire_tags;
use crate::text;

/// The name of the VPC and of its internet gateway, of which a stack has one each.
pub(crate) const MAIN: &str = "main";
/// The name of the route table that all the public subnets share.
pub(crate) const PUBLIC_TABLE: &str = "public";

const MOST_FILTER_VALUES: usize = 200;

pub(crate) fn filter(name: &str, values: impl IntoIterator<Item = impl Into<String>>) -> ec2::Filter {
    ec2::Filter { name: Some(name.to_owned()), values: values.into_iter().map(Into::into).collect() }
}

pub(crate) fn stack_filter(owner: &Owner) -> ec2::Filter {
    let (key, value) = owner.stack_tag();
    filter(&format!("tag:{key}"), [value])
}

pub(super) fn tag_specifications(
    resource_type: ec2::ResourceType,
    tags: &Tags,
) -> List<ec2::TagSpecification> {
    [ec2::TagSpecification { resource_type: Some(resource_type), tags: wire_tags(tags) }].into()
}

/// Filters that find what a create call with these tags made.
pub(super) fn ownership_filters(specifications: &[ec2::TagSpecification]) -> List<ec2::Filter> {
    let tags = specifications.iter().flat_map(|specification| &specification.tags);
    let ownership = tags.filter(|tag| Owner::is_ownership_tag(text(&tag.key)));
    ownership.map(|tag| filter(&format!("tag:{}", text(&tag.key)), [text(&tag.value)])).collect()
}

/// The first of `found` that did not exist when the plan was made.
fn newcomer<T>(found: List<T>, existing: &[String], id: impl Fn(&T) -> &Option<String>) -> Option<T> {
    found.into_iter().find(|item| id(item).as_ref().is_some_and(|id| !existing.contains(id)))
}

pub(super) fn retag(id: &str, change: TagChange, steps: &mut Steps<'_>) {
    let resources = List::from([id.to_owned()]);
    if !change.remove.is_empty() {
        let tags = change.remove.into_iter().map(|key| ec2::Tag { key: Some(key), value: None }).collect();
        let request = ec2::DeleteTags { resources: resources.clone(), tags, ..Default::default() };
        steps.write("remove tags", Write::fixed(request));
    }
    if !change.set.is_empty() {
        let request = ec2::CreateTags { resources, tags: wire_tags(&change.set), ..Default::default() };
        steps.write("set tags", Write::fixed(request));
    }
}

//! Clusters, task definitions and services.

pub mod capacity;
pub mod cluster;
pub mod connect;
pub mod deploy;
pub mod disk;
pub mod family;
pub mod live_service;
pub mod marks;
pub mod normal_form;
pub mod raw_service;
pub mod service;
mod service_requests;
pub mod service_settings;
mod service_steps;
mod service_update;
pub mod task_definition;

use super::Record;
use ecsmith_aws::ecs;
use ecsmith_engine::{Link, Resource, Steps, TagChange, Write};

use super::wire_tags;

/// ECS's models leave these as plain strings.
pub(crate) const ACTIVE: &str = "ACTIVE";
pub(crate) const INACTIVE: &str = "INACTIVE";
pub(crate) const PRIMARY: &str = "PRIMARY";
pub(crate) const STOPPED: &str = "STOPPED";

/// Forced, since the host is gone or about to be, along with any task that ECS still counts on it.
pub(crate) fn deregister(
    cluster: &str,
    container_instance: Option<String>,
) -> Write<ecs::DeregisterContainerInstance> {
    Write::remove(ecs::DeregisterContainerInstance {
        cluster: Some(cluster.to_owned()),
        container_instance,
        force: Some(true),
        ..Default::default()
    })
    .unless(super::gone::container_instance)
}

pub(crate) fn retag(arn: &str, change: TagChange, steps: &mut Steps<'_>) {
    let resource_arn = Some(arn.to_owned());
    if !change.remove.is_empty() {
        let request = ecs::UntagResource {
            resource_arn: resource_arn.clone(),
            tag_keys: change.remove.into(),
            ..Default::default()
        };
        steps.write("remove tags", Write::fixed(request));
    }
    if !change.set.is_empty() {
        let request = ecs::TagResource { resource_arn, tags: wire_tags(&change.set), ..Default::default() };
        steps.write("set tags", Write::fixed(request));
    }
}

fn records_among(needs: &[Link]) -> Vec<Link> {
    needs.iter().filter(|link| link.key().is_some_and(|key| key.kind == Record::KIND)).cloned().collect()
}

//! Cloud Map: namespaces, the services in them, and the instances that ECS registers.
//!
//! A Cloud Map service is called a registry here, as ECS calls it, to tell it from an ECS service.

mod existing;
pub mod instances;
pub mod managed;
mod namespaces;
mod operations;
mod registries;
mod resolve;
mod tagging;

use std::collections::BTreeMap;

use ecsmith_aws::servicediscovery as api;
use serde::{Deserialize, Serialize};

pub use self::existing::{Existing, install};
pub use self::namespaces::{Namespace, note_vpc_deleted};
pub use self::registries::Registry;
pub use self::resolve::Endpoint;
use crate::context::Cx;
use crate::ids::Ids;
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::{last_segment, text};

const INVALID: &str = "InvalidInput";
const IN_USE: &str = "ResourceInUse";
const PAGING: Paging = Paging { default: 100, allowed: 1..=100, code: INVALID };

routes! {
    CreatePrivateDnsNamespace => namespaces::create_private,
    CreateHttpNamespace => namespaces::create_http,
    GetNamespace => namespaces::get,
    ListNamespaces => namespaces::list,
    DeleteNamespace => namespaces::delete,
    GetOperation => operations::get,
    CreateService => registries::create,
    GetService => registries::get,
    ListServices => registries::list,
    UpdateService => registries::update,
    DeleteService => registries::delete,
    ListInstances => instances::list,
    DeregisterInstance => instances::deregister,
    ListTagsForResource => tagging::list,
    TagResource => tagging::tag,
    UntagResource => tagging::untag,
}

/// Each table is by id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Discovery {
    namespaces: BTreeMap<String, Namespace>,
    registries: BTreeMap<String, Registry>,
    operations: BTreeMap<String, operations::Operation>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    OperationEnded(String),
    /// ECS deregisters the task with this id.
    TaskDeregistered(String),
    /// ECS removes the registry with this id, if no deployment has come to use it again.
    Abandoned(String),
}

pub fn happen(cx: &mut Cx, event: Event) -> Option<()> {
    match event {
        Event::OperationEnded(id) => operations::finish(cx, &id),
        Event::TaskDeregistered(task) => instances::remove(cx, &task),
        Event::Abandoned(id) => managed::remove(cx, &id),
    }
}

impl Discovery {
    pub fn list(&self, listing: &mut Listing) {
        for namespace in self.namespaces.values() {
            listing.add("namespace", &namespace.arn, &namespace.name, &namespace.tags);
        }
        for registry in self.registries.values().filter(|registry| registry.owner.is_none()) {
            listing.add("discovery-service", &registry.arn, &registry.name, &registry.tags);
        }
    }

    /// By id or ARN.
    pub fn namespace(&self, reference: &str) -> Reply<&Namespace> {
        let found = self.namespaces.get(last_segment(reference));
        found
            .filter(|namespace| namespace.id == reference || namespace.arn == reference)
            .ok_or_else(|| refusal!("NamespaceNotFound", "Namespace {reference} was not found."))
    }

    /// By id or ARN.
    pub fn registry(&self, reference: &str) -> Reply<&Registry> {
        let found = self.registries.get(last_segment(reference));
        found
            .filter(|registry| registry.id == reference || registry.arn == reference)
            .ok_or_else(|| refusal!("ServiceNotFound", "Service {reference} was not found."))
    }

    fn registries_in<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Registry> {
        self.registries.values().filter(move |registry| registry.namespace == namespace)
    }
}

/// Cloud Map's ids are written in lower-case base 32.
fn new_id(ids: &mut Ids, prefix: &str, length: usize) -> String {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let digits = (0..length).map(|_| char::from(DIGITS[(ids.number() % 32) as usize]));
    prefix.chars().chain(digits).collect()
}

/// Model: the lengths of the members that every create call has.
fn check_lengths(token: &Option<String>, description: &Option<String>) -> Reply<()> {
    ensure!(text(token).len() <= 64, INVALID, "CreatorRequestId can have at most 64 characters.");
    ensure!(
        text(description).chars().count() <= 1024,
        INVALID,
        "Description can have at most 1024 characters."
    );
    Ok(())
}

/// Model, NamespaceFilter and ServiceFilter: each takes one value.
fn only_value(values: &[String]) -> Reply<&str> {
    match values {
        [value] => Ok(value),
        _ => refuse!(INVALID, "A filter must have exactly one value."),
    }
}

fn count<T>(items: impl IntoIterator<Item = T>) -> Option<i32> {
    i32::try_from(items.into_iter().count()).ok()
}

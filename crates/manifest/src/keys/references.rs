//! Values that name a pool or a service of the same file.

use super::{CAPACITY, SERVICES};
use crate::path::quoted;
use crate::shape::scalar::Refusal;
use crate::shape::{Reader, is_map, suggest};
use crate::yaml::{Node, Value};
use crate::{Manifest, Peer, Provider};

/// The names under one top-level key, as written, so an entry counts even if it has mistakes of its own.
pub struct Section<'a> {
    node: Option<&'a Node>,
    is_misspelt: bool,
}

impl<'a> Section<'a> {
    pub fn pools(reader: &Reader<'a>) -> Self {
        Self::at(CAPACITY, reader)
    }

    pub fn services(reader: &Reader<'a>) -> Self {
        Self::at(SERVICES, reader)
    }

    fn at(key: &'static str, reader: &Reader<'a>) -> Self {
        let node = reader.file.get(key).filter(|node| !node.is_unset());
        Self { node, is_misspelt: reader.misspelt_sections.contains(&key) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.entry(name).is_some_and(|node| !is_removed(node))
    }

    /// Refuses a name that is not here, unless a mistake in the section's outline may be hiding it.
    pub fn explain(
        &self,
        name: &str,
        built_in: &[&'a str],
        problem: &'static str,
        fix: &str,
    ) -> Result<(), Refusal> {
        let is_misshapen = self.node.is_some_and(|node| !is_map(node));
        if self.is_misspelt || is_misshapen || self.candidates().any(|(_, node)| !is_map(node)) {
            return Ok(());
        }
        let names = built_in.iter().copied().chain(self.candidates().map(|(name, _)| name));
        let fix = match suggest::closest(name, names) {
            _ if self.entry(name).is_some() => "a `null` removes it: keep it, or name another".to_owned(),
            Some(close) => format!("did you mean {}?", quoted(close)),
            None => fix.to_owned(),
        };
        Err(Refusal::Because(problem, fix))
    }

    fn entry(&self, name: &str) -> Option<&'a Node> {
        self.node?.get(name)
    }

    fn candidates(&self) -> impl Iterator<Item = (&'a str, &'a Node)> + use<'a> {
        let entries = self.node.into_iter().flat_map(Node::entries).take(suggest::MOST_CANDIDATES);
        entries.map(|(name, entry)| (&**name, &entry.node)).filter(|(_, node)| !is_removed(node))
    }
}

fn is_removed(node: &Node) -> bool {
    matches!(node.value, Value::Removed)
}

/// Leaves out whatever names a pool or a service that was dropped, so that every name in the model resolves.
pub fn drop_dangling(mut manifest: Manifest) -> Manifest {
    let Manifest { capacity: pools, services, .. } = &mut manifest;
    let is_lost = |provider: &Provider| matches!(provider, Provider::Pool(name) if !pools.contains_key(name));
    services.retain(|_, service| !service.capacity.iter().any(|share| is_lost(&share.provider)));

    let is_lost = |peer: &Peer| matches!(peer, Peer::Service(name) if !services.contains_key(name));
    for pool in pools.values_mut().filter(|pool| pool.allow.iter().any(|rule| is_lost(&rule.from))) {
        // With one rule gone, later errors would point at the wrong items.
        pool.allow.clear();
    }
    manifest
}

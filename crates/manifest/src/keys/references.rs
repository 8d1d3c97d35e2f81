//! Values that name a pool, a balancer or a service of the same file.

use std::collections::BTreeSet;

use super::{CAPACITY, FROM, LOAD_BALANCERS, SERVICES, balancer};
use crate::path::quoted;
use crate::shape::scalar::Refusal;
use crate::shape::{Reader, is_map, suggest};
use crate::yaml::Node;
use crate::{BalancerSource, Manifest, Peer, Provider, Rule, Volume};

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

    pub fn balancers(reader: &Reader<'a>) -> Self {
        Self::at(LOAD_BALANCERS, reader)
    }

    fn at(key: &'static str, reader: &Reader<'a>) -> Self {
        let node = reader.file.get(key).filter(|node| !node.is_unset());
        Self { node, is_misspelt: reader.misspelt_sections.contains(&key) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.entry(name).is_some_and(|node| !node.is_removed())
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

    pub fn entry(&self, name: &str) -> Option<&'a Node> {
        self.node?.get(name)
    }

    fn candidates(&self) -> impl Iterator<Item = (&'a str, &'a Node)> + use<'a> {
        let entries = self.node.into_iter().flat_map(Node::entries).take(suggest::MOST_CANDIDATES);
        entries.map(|(name, entry)| (&**name, &entry.node)).filter(|(_, node)| !node.is_removed())
    }
}

/// Fills in what follows from the file as a whole, and makes every name in the model resolve.
pub fn settle(mut manifest: Manifest, file: &Node) -> Manifest {
    drop_dangling(&mut manifest);
    balancer::add_implied(&mut manifest);
    name_file_systems(&mut manifest, file);
    manifest
}

/// Leaves out whatever names a pool or a service that was dropped for its mistakes.
fn drop_dangling(manifest: &mut Manifest) {
    let Manifest { capacity: pools, existing_pools, load_balancers, services, .. } = manifest;
    let is_lost = |provider: &Provider| match provider {
        Provider::Pool(name) => !pools.contains_key(name),
        Provider::ExistingPool(name) => !existing_pools.contains_key(name),
        Provider::Fargate | Provider::FargateSpot | Provider::Ec2 => false,
    };
    services.retain(|_, service| !service.task.capacity.iter().any(|share| is_lost(&share.provider)));

    let names: BTreeSet<_> = services.keys().cloned().collect();
    let is_lost = |rule: &Rule| matches!(&rule.peer, Peer::Service(name) if !names.contains(name));
    let of_pools = pools.values_mut().map(|pool| &mut pool.allow);
    let of_balancers = load_balancers.values_mut().filter_map(|balancer| match &mut balancer.source {
        BalancerSource::New(new) => new.allow.as_mut(),
        BalancerSource::Listener(_) => None,
    });
    let of_services =
        services.values_mut().flat_map(|service| service.task.egress.iter_mut().chain([&mut service.allow]));
    for rules in of_pools.chain(of_balancers).chain(of_services).filter(|rules| rules.iter().any(is_lost)) {
        // With one rule gone, later errors would point at the wrong items.
        rules.clear();
    }
}

/// Names each new file system that has no `name` after the service that declares its volume.
fn name_file_systems(manifest: &mut Manifest, file: &Node) {
    let mut unnamed = BTreeSet::new();
    for (service_name, service) in &manifest.services {
        let is_unnamed = |volume: &Volume| matches!(volume, Volume::NewEfs(efs) if efs.name.is_empty());
        let volumes = service.task.volumes.iter().filter(|(_, volume)| is_unnamed(volume));
        unnamed.extend(volumes.map(|(name, _)| (service_name.clone(), name.clone())));
    }
    let parent = |name: &str| Some(file.get(SERVICES)?.get(name)?.get(FROM)?.as_text()?.trim());
    for (service, volume) in &unnamed {
        let has_it = |name: &&str| unnamed.contains(&((*name).to_owned(), volume.clone()));
        let line = std::iter::successors(Some(service.as_str()), |name| parent(name).filter(has_it));
        let volumes = manifest.services.get_mut(service).map(|service| &mut service.task.volumes);
        if let Some(Volume::NewEfs(efs)) = volumes.and_then(|volumes| volumes.get_mut(volume)) {
            efs.name = format!("{}.{volume}", line.last().unwrap_or(service));
        }
    }
}

//! What a pool's parts hold beyond what AWS shows, and that deletions must respect all the same.

use super::user_data::pool_expression;
use crate::capacity::Capacity;
use crate::network::Network;
use crate::network::read::ways_out;
use crate::registry::Live;
use ecsmith_engine::{Holds, Id};

/// A pool goes in this order: hosts, the cluster's tie to the provider, the provider, the group,
/// and then what the hosts were made from.
pub(super) fn link(Live { network, capacity, ecs, .. }: &mut Live) {
    for hosts in &mut capacity.hosts.owned {
        hosts.holds.extend(ways_out(network, &hosts.holds).into_iter().chain(ecs.clusters.ids()));
        let providers = capacity
            .capacity_providers
            .owned
            .iter()
            .filter(|provider| provider.holds.iter().any(|id| hosts.holds.has(id)));
        let providers: Vec<_> = providers.map(|provider| provider.id.clone()).collect();
        hosts.holds.extend(providers);
    }
    for cluster in &mut ecs.clusters.owned {
        let attached = cluster
            .live
            .cluster
            .capacity_providers
            .iter()
            .filter(|name| capacity.capacity_providers.by_id(name).is_some());
        cluster.live.pools = attached.cloned().collect();
        cluster.holds.extend(cluster.live.pools.clone());
    }
    for provider in &mut capacity.managed_instances.owned {
        provider.holds.extend(ways_out(network, &provider.holds).into_iter().chain(ecs.clusters.ids()));
    }
    // The profile is how a provider without a group is found.
    for provider in capacity.capacity_providers.owned.iter_mut().filter(|provider| provider.holds.is_empty())
    {
        provider.holds.extend(capacity.instance_profiles.ids_named(&provider.name));
    }
    for group in &mut capacity.auto_scaling_groups.owned {
        group.holds.extend(capacity.launch_templates.ids_named(&group.name));
    }
}

impl Capacity {
    /// The hosts behind any capacity provider or daemon's constraint among `ids`, and their own group.
    pub(crate) fn behind(&self, network: &Network, ids: &Holds) -> Vec<Id> {
        let is_used = |hosts: &&ecsmith_engine::Found<_>| {
            let is_named = |id: &Id| ids.has(id) && self.capacity_providers.by_id(id).is_some();
            ids.has(&pool_expression(&hosts.name)) || hosts.holds.iter().any(is_named)
        };
        let hosts = self.hosts.owned.iter().filter(is_used);
        let managed = self.managed_instances.owned.iter().filter(|provider| ids.has(&provider.id));
        let held =
            hosts.clone().flat_map(|hosts| &hosts.holds).chain(managed.flat_map(|provider| &provider.holds));
        held.filter(|id| network.security_groups.by_id(id).is_some())
            .chain(hosts.map(|hosts| &hosts.id))
            .cloned()
            .collect()
    }
}

//! The links that no single reply shows, and that deletions must respect all the same.

use ecsmith_aws::elbv2::LoadBalancerSchemeEnum;
use ecsmith_engine::Link;

use super::capacity::Capacity;
use super::network::peer_of;
use super::{Balancing, Live, Network};
use crate::lower::placement::pool_expression;
use crate::resources::ecs::family::repository;
use crate::resources::network::route_table::{associations, default_target};
use crate::{Desired, text};

pub(super) fn link_up(live: &mut Live, desired: &Desired) {
    link_pools(live);
    for family in &mut live.ecs.task_definitions.owned {
        let images: Vec<_> =
            family.live.revisions().flat_map(|revision| revision.images().into_values()).collect();
        family.holds.extend(images.iter().map(|image| repository(image).to_owned()));
    }
    link_releases(live);
    link_services(live, desired);
    // A policy that goes by tags denies letting go of a subnet that has just gone, so the table goes first.
    for table in &mut live.network.route_tables.owned {
        if desired.route_tables.iter().all(|wanted| wanted.name != table.name) {
            table.holds.extend(associations(&table.live).map(|it| it.subnet).collect::<Vec<_>>());
        }
    }
    // A gateway cannot be detached while anything in its VPC has a public address.
    for balancer in &mut live.balancing.load_balancers.owned {
        if balancer.live.balancer.scheme == Some(LoadBalancerSchemeEnum::InternetFacing) {
            balancer.holds.extend(live.network.gateway_of(&balancer.live.balancer.vpc_id));
        }
    }
}

fn link_services(
    Live { network, balancing, capacity, discovery, ecs, storage, roles, .. }: &mut Live,
    desired: &Desired,
) {
    for service in &mut ecs.services.owned {
        // Tasks need their roles, their log, their files and their ways out until the last one has stopped.
        for family in ecs.task_definitions.owned.iter().filter(|family| family.name == service.name) {
            service.holds.extend(family.holds.iter().chain([&family.id]).cloned());
            let files = family.live.revisions().flat_map(|revision| revision.storage());
            service.holds.extend(files.flat_map(|id| storage.behind(id)));
        }
        // ECS detaches a disk in this role's name, and a service that is draining no longer shows it.
        service.holds.extend(roles.by_name(&format!("{}.service", service.name)).map(|role| role.id.clone()));
        // ECS does not say where the tasks of an older deployment are registered.
        let registries = discovery.registries.owned.iter().filter(|it| it.name == service.name);
        service.holds.extend(registries.filter(|_| service.live.is_releasing()).map(|it| it.id.clone()));
        if let Some(revision) = &service.live.revision {
            service.holds.extend(
                revision.holds().cloned().chain(revision.storage().flat_map(|id| storage.behind(id))),
            );
        }
        service
            .holds
            .extend([ways_out(network, &service.holds), pools(capacity, network, &service.holds)].concat());
        // Tasks on someone else's hosts name no group, so they may rely on any of these.
        let guest_rules = network.guest_rules.owned.iter().filter(|rule| {
            service.live.security_groups().is_empty()
                || peer_of(&rule.live)
                    .iter()
                    .chain(&rule.live.group_id)
                    .any(|group| service.holds.contains(group))
        });
        service.holds.extend(guest_rules.map(|rule| rule.id.clone()).collect::<Vec<_>>());
        let by_subnet = service
            .live
            .subnets()
            .iter()
            .find_map(|subnet| network.subnets.by_id(subnet)?.live.vpc_id.clone());
        let by_group = || {
            service.live.security_groups().iter().find_map(|group| network.vpc_of_group.get(group).cloned())
        };
        service.live.vpc = by_subnet.or_else(by_group);

        let wanted = desired.services.iter().find(|wanted| wanted.name == service.name);
        let shifts = wanted.is_some_and(|wanted| wanted.settings.targets.iter().any(|it| it.shift.is_some()));
        // Until a rollout has finished, the old tasks serve through their old route and zones.
        for route in service.live.target_groups().flat_map(|group| balancing.routes_to(group)) {
            // A release that shifts traffic would leave a second rule on a group without tasks.
            let is_in_the_way = shifts && balancing.listener_rules.by_id(route.id).is_some();
            // With no new route to wait for, it would only answer 503 once the old tasks had gone.
            let is_dropped = wanted.is_some_and(|wanted| wanted.settings.targets.is_empty());
            let may_go_first = is_in_the_way || is_dropped || is_redundant(route.id, balancing, desired);
            service.served_by.extend((!may_go_first).then(|| route.id.to_owned()));
            // One that is replaced serves until it has gone.
            let is_replaced = wanted.is_some_and(|wanted| wanted.settings.id() != service.live.id());
            let list = if is_replaced { &mut service.holds } else { &mut service.served_by };
            list.push(text(&route.balancer.load_balancer_arn).to_owned());
        }
    }
    for service in &mut ecs.services.outsiders {
        service
            .holds
            .extend([ways_out(network, &service.holds), pools(capacity, network, &service.holds)].concat());
    }
}

/// Whether a rule is going, and another takes all of its requests then: one that is there already, or
/// one that takes the very same route over.
fn is_redundant(id: &str, balancing: &Balancing, desired: &Desired) -> bool {
    let is_going = |name: &String| desired.listener_rules.iter().all(|wanted| wanted.name != *name);
    let Some(rule) = balancing.listener_rules.by_id(id).filter(|rule| is_going(&rule.name)) else {
        return false;
    };
    let (listener, conditions) = (&rule.live.listener, rule.live.conditions());
    let is_here = |link: &Link| match link {
        Link::Id(arn) => arn == listener,
        Link::Owned(key) => balancing.listeners.by_name(&key.name).is_some_and(|found| found.id == *listener),
    };
    desired.listener_rules.iter().filter(|wanted| is_here(&wanted.settings.listener)).any(|wanted| {
        let is_there = balancing
            .listener_rules
            .by_name(&wanted.name)
            .is_some_and(|it| !it.live.conditions().is_parked());
        wanted.settings.conditions == conditions || is_there && wanted.settings.conditions.covers(&conditions)
    })
}

/// A release under way can be ended only while its settings and its deployment group are there, and
/// no schedule may start a task whose definition or roles have gone.
fn link_releases(Live { ecs, release_settings, jobs, releasing, .. }: &mut Live) {
    for service in &mut ecs.services.owned {
        let settings = release_settings.by_name(&service.name);
        service.holds.extend(settings.map(|found| found.id.clone()));
        service
            .holds
            .extend(releasing.deployment_groups.by_name(&service.name).map(|found| found.id.clone()));
    }
    let schedules = releasing.schedules.owned.iter_mut().map(|found| (&found.name, &mut found.holds));
    for (name, holds) in schedules.chain(jobs.owned.iter_mut().map(|found| (&found.name, &mut found.holds))) {
        holds.extend(ecs.task_definitions.by_name(name).map(|family| family.id.clone()));
    }
}

/// A pool goes in this order: hosts, the cluster's tie to the provider, the provider, the group,
/// and then what the hosts were made from.
fn link_pools(Live { network, capacity, ecs, .. }: &mut Live) {
    for hosts in &mut capacity.hosts.owned {
        hosts.holds.extend(ways_out(network, &hosts.holds).into_iter().chain(ecs.clusters.ids()));
        let providers = capacity
            .capacity_providers
            .owned
            .iter()
            .filter(|provider| provider.holds.iter().any(|id| hosts.holds.contains(id)));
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
        let profile = capacity.instance_profiles.by_name(&provider.name);
        provider.holds.extend(profile.map(|profile| profile.id.clone()));
    }
    for group in &mut capacity.auto_scaling_groups.owned {
        group
            .holds
            .extend(capacity.launch_templates.by_name(&group.name).map(|template| template.id.clone()));
    }
}

/// The hosts behind any capacity provider or daemon's constraint among `ids`, and their own group.
fn pools(capacity: &Capacity, network: &Network, ids: &[String]) -> Vec<String> {
    let is_used = |hosts: &&ecsmith_engine::Found<_>| {
        let is_named = |id: &String| ids.contains(id) && capacity.capacity_providers.by_id(id).is_some();
        ids.contains(&pool_expression(&hosts.name)) || hosts.holds.iter().any(is_named)
    };
    let hosts = capacity.hosts.owned.iter().filter(is_used);
    let managed = capacity.managed_instances.owned.iter().filter(|provider| ids.contains(&provider.id));
    let held =
        hosts.clone().flat_map(|hosts| &hosts.holds).chain(managed.flat_map(|provider| &provider.holds));
    held.filter(|id| network.security_groups.by_id(id).is_some())
        .chain(hosts.map(|hosts| &hosts.id))
        .cloned()
        .collect()
}

/// The route tables between the internet and any subnets among `ids`, those of NAT gateways included,
/// and the VPC's endpoints.
pub(super) fn ways_out(network: &Network, ids: &[String]) -> Vec<String> {
    let nat_table = |table: &String| {
        let gateway =
            network.nat_gateways.by_id(default_target(&network.route_tables.by_id(table)?.live)?)?;
        network.table_of(text(&gateway.live.subnet_id))
    };
    let tables = ids.iter().filter_map(|id| network.table_of(id));
    let mut ways: Vec<_> =
        tables.flat_map(|table| [Some(table), nat_table(table)]).flatten().cloned().collect();
    if !ways.is_empty() {
        ways.extend(network.endpoints.ids());
    }
    ways
}

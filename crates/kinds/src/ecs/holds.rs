//! What a service or a revision holds beyond what ECS shows, and that deletions must respect all the same.

use ecsmith_ecs::revision::repository;
use ecsmith_engine::Id;

use crate::network::read::{peer_of, ways_out};
use crate::registry::Live;

pub(super) fn link(live: &mut Live) {
    for family in &mut live.ecs.task_definitions.owned {
        let images: Vec<_> =
            family.live.revisions().flat_map(|revision| revision.images().into_values()).collect();
        family.holds.extend(images.iter().map(|image| repository(image).to_owned()));
    }
    // A release under way can be ended only while its settings and its deployment group are there.
    for service in &mut live.ecs.services.owned {
        service.holds.extend(live.releasing.release_settings.ids_named(&service.name));
        service.holds.extend(live.releasing.deployment_groups.ids_named(&service.name));
    }
    link_services(live);
}

fn link_services(Live { network, capacity, discovery, ecs, storage, iam, .. }: &mut Live) {
    for service in &mut ecs.services.owned {
        // Tasks need their roles, their log, their files and their ways out until the last one has stopped.
        for family in ecs.task_definitions.owned.iter().filter(|family| family.name == service.name) {
            service.holds.extend(family.holds.iter().chain([&family.id]).cloned());
            let files = family.live.revisions().flat_map(|revision| revision.storage());
            service.holds.extend(files.flat_map(|id| storage.behind(id)));
        }
        // ECS detaches a disk in this role's name, and a service that is draining no longer shows it.
        service.holds.extend(iam.roles.ids_named(&format!("{}.service", service.name)));
        // ECS does not say where the tasks of an older deployment are registered.
        let registries = discovery.registries.owned.iter().filter(|it| it.name == service.name);
        service.holds.extend(registries.filter(|_| service.live.is_releasing()).map(|it| it.id.clone()));
        if let Some(revision) = &service.live.revision {
            service.holds.extend(
                revision.holds().map(Id::from).chain(revision.storage().flat_map(|id| storage.behind(id))),
            );
        }
        service
            .holds
            .extend([ways_out(network, &service.holds), capacity.behind(network, &service.holds)].concat());
        // Tasks on someone else's hosts name no group, so they may rely on any of these.
        let guest_rules = network.guest_rules.owned.iter().filter(|rule| {
            service.live.security_groups().is_empty()
                || peer_of(&rule.live).iter().chain(&rule.live.group_id).any(|group| service.holds.has(group))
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
    }
    for service in &mut ecs.services.outsiders {
        service
            .holds
            .extend([ways_out(network, &service.holds), capacity.behind(network, &service.holds)].concat());
    }
}

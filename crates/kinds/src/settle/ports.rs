//! The ports of the revision that a rollback would return to stay open to those who reach the service, and so
//! do its ways to the servers that it uses.

use std::collections::BTreeSet;

use ecsmith_aws::{ec2, ecs};
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_ecs::uses::stores_of;
use ecsmith_engine::{ByName, Found, Ids, Link, Resource, Wanted};
use ecsmith_rollout::Standing;

use super::Given;
use crate::Live;
use crate::ecs::{Service, TaskDefinition};
use crate::network::SecurityGroup;

/// A rollback writes no security group.
pub(super) fn kept_open(
    Given { desired, live, .. }: Given<'_>,
    services: &[Wanted<Service>],
    definitions: &[Wanted<TaskDefinition>],
) -> Vec<Wanted<SecurityGroup>> {
    let mut groups = desired.network.security_groups.clone();
    for service in services {
        let standing = live.ecs.standing(&service.name);
        let definition = definitions.by_name(&service.name);
        let Some((standing, definition)) = standing.zip(definition) else { continue };
        let wanted = ports(&definition.settings.request().container_definitions);
        let way_back = way_back(standing, &definition.settings, service.settings.context.probes.is_changed);
        let (Some(way_back), needs) = (way_back, &service.settings.context.needs) else { continue };
        let used = stores_of(&definition.settings.request().container_definitions);
        for store in stores_of(way_back).difference(&used) {
            keep_way_to(&store.to_string(), needs, live, &mut groups);
        }
        let old = ports(way_back);
        if old.is_subset(&wanted) {
            continue;
        }
        for group in groups.iter_mut().filter(|it| needs.contains(&SecurityGroup::link(&it.name))) {
            let Some(found) = live.network.security_groups.by_name(&group.name) else { continue };
            let ingress = &mut group.settings.ingress;
            let admitted = ingress.iter().filter(|it| it.port().is_some_and(|port| wanted.contains(&port)));
            let admitted = BTreeSet::from_iter(admitted.map(|it| it.peer.clone()));
            let present = Permission::read(&found.live.group.ip_permissions, &Ids::default()).into_iter();
            let present = present
                .filter(|it| it.port().is_some_and(|port| old.contains(&port) && !wanted.contains(&port)));
            ingress.extend(present.filter_map(|permission| {
                let Peer::Group(Link::Id(id)) = &permission.peer else { return None };
                let own = live.network.security_groups.by_id(id).map(|it| SecurityGroup::link(&it.name));
                let peer = Peer::Group(own.unwrap_or(Link::to(id)));
                admitted.contains(&peer).then(|| permission.with_peer(peer))
            }));
        }
    }
    groups
}

/// Keeps the rules that are there between a server's group and those of a task's that are among `needs`.
fn keep_way_to(server: &str, needs: &[Link], live: &Live, groups: &mut [Wanted<SecurityGroup>]) {
    let found = |name: &str| live.network.security_groups.by_name(name).filter(|_| groups.has(name));
    let own = needs.iter().filter_map(Link::key).filter(|key| key.kind == SecurityGroup::KIND);
    let pairs = Vec::from_iter(own.filter_map(|key| found(&key.name).zip(found(server))));
    for (task, server) in pairs {
        let naming = |rules: &[ec2::IpPermission], other: &Found<SecurityGroup>| {
            let rules = Permission::read(rules, &Ids::default()).into_iter();
            let rules = rules.filter(|it| it.peer == Peer::Group(Link::to(&other.id)));
            Vec::from_iter(rules.map(|it| it.with_peer(Peer::Group(SecurityGroup::link(&other.name)))))
        };
        for Wanted { name, settings, .. } in groups.iter_mut() {
            if *name == server.name {
                settings.ingress.extend(naming(&server.live.group.ip_permissions, task));
            } else if *name == task.name {
                settings.egress.extend(naming(&task.live.group.ip_permissions_egress, server));
            }
        }
    }
}

/// A rollback stays in its family. The ids in its volumes are not known yet, so those do not count towards a new release.
fn way_back<'l>(
    standing: Standing<'l>,
    wanted: &TaskDefinition,
    has_a_new_probe: bool,
) -> Option<&'l [ecs::ContainerDefinition]> {
    let (current, earlier) = (standing.current, standing.live.releases.earlier.as_ref());
    if wanted.request().family != current.definition.family {
        return None;
    }
    let is_release = has_a_new_probe
        || wanted.images() != current.images()
        || wanted.settings_beyond(current).iter().any(|field| !field.path.starts_with("volumes"));
    let is_its_own_way_back = is_release && standing.last_verified().as_deref() == Some(current.arn());
    let way_back = if is_its_own_way_back { Some(current) } else { earlier };
    way_back.map(|it| &it.definition.container_definitions[..])
}

fn ports(containers: &[ecs::ContainerDefinition]) -> BTreeSet<i32> {
    let mappings = containers.iter().flat_map(|container| &container.port_mappings);
    mappings.filter_map(|it| it.host_port.filter(|port| *port > 0).or(it.container_port)).collect()
}

//! What has to happen before a service leaves a target group, and before what its old tasks use can go.

use ecsmith_engine::{Found, Ids, Link, Planner, Resource};

use crate::resources::ecs::service::{Departure, Footing};
use crate::resources::{Alias, ListenerRule, MountTargets, Service, TargetGroup};
use crate::{Desired, Live};

impl Desired {
    /// It must come after the rules, DNS records, access points and roles are planned.
    pub(crate) fn settle_departures(&mut self, live: &Live, planner: &mut Planner<'_>) {
        for found in live.ecs.services.owned.iter().filter(|found| found.live.is_active()) {
            let departure = self.departure(found, live, planner.ids());
            let changes_vpc = self.moves_groups_to_another_vpc(found, live, planner.ids())
                || self.moves_files_to_another_vpc(found, live, planner.ids());
            match self.services.iter_mut().find(|wanted| wanted.name == found.name) {
                Some(wanted) => {
                    let context = &mut wanted.settings.context;
                    context.departure = Some(departure).filter(|it| !it.after.is_empty());
                    let is_lost = changes_vpc
                        || !self.namespaces.is_empty() && loses_namespace(found, live, planner.ids());
                    context.footing = match outlives_something(found, live, planner.ids()) {
                        _ if is_lost => Footing::Lost,
                        true => Footing::Outlived,
                        false => Footing::Firm,
                    };
                }
                None if can_overlap(found, planner.ids()) => {
                    planner.keep_until(&found.id, departure.after.iter().filter_map(Link::key).cloned());
                }
                None => {}
            }
        }
    }

    /// A service on its hosts' network names no subnet, so only its groups and its files show that it moves.
    fn moves_groups_to_another_vpc(&self, service: &Found<Service>, live: &Live, ids: &Ids) -> bool {
        let groups = service.live.target_groups().filter_map(|id| live.balancing.target_groups.by_id(id));
        groups.into_iter().any(|found| {
            let mut wanted = self.target_groups.iter().filter(|wanted| wanted.name == found.name);
            wanted.any(|wanted| wanted.settings.vpc != TargetGroup::read(&found.live, ids).vpc)
        })
    }

    fn moves_files_to_another_vpc(&self, service: &Found<Service>, live: &Live, ids: &Ids) -> bool {
        service.holds.iter().filter_map(|id| live.storage.mount_targets.by_id(id)).any(|found| {
            let mut wanted = self.mount_targets.iter().filter(|wanted| wanted.name == found.name);
            wanted.any(|wanted| wanted.settings.vpc != MountTargets::read(&found.live, ids).vpc)
        })
    }

    fn departure(&self, service: &Found<Service>, live: &Live, ids: &Ids) -> Departure {
        let wanted = self.services.iter().find(|wanted| wanted.name == service.name);
        let targets = || wanted.iter().flat_map(|wanted| &wanted.settings.targets);
        let mut departure = Departure::default();
        for id in service.live.target_groups() {
            let group = ids.link(id);
            if targets().any(|target| target.groups().any(|kept| *kept == group)) {
                continue;
            }
            let successors = self.successors_of(id, live, ids);
            departure.groups.extend((!successors.is_empty()).then(|| id.clone()));
            departure.after.extend(successors);
        }
        departure
    }

    /// The rules and DNS records that are about to send a group's requests elsewhere.
    fn successors_of(&self, group: &str, live: &Live, ids: &Ids) -> Vec<Link> {
        let rules = self.listener_rules.iter();
        let rules = rules.filter(|rule| {
            rule.settings.takeover.as_ref().is_some_and(|it| it.from.as_deref() == Some(group))
        });
        let leads_here = |balancer: &String| {
            live.balancing.routes_to(group).any(|it| it.balancer.load_balancer_arn.as_ref() == Some(balancer))
        };
        let aliases = self.aliases.iter().filter(|wanted| {
            let present = live.domains.aliases.by_name(&wanted.name).map(|found| &found.live.target);
            present.is_some_and(|it| leads_here(it) && ids.link(it) != wanted.settings.load_balancer)
        });
        let rules = rules.map(|wanted| ListenerRule::link(&wanted.name));
        rules.chain(aliases.map(|wanted| Alias::link(&wanted.name))).collect()
    }
}

/// Its successor may need its Service Connect names, and a maximum of 100% may mean that two must never run.
fn can_overlap(found: &Found<Service>, ids: &Ids) -> bool {
    let service = Service::read(&found.live, ids);
    service.deploy.max_percent > 100 && service.service_connect.is_none_or(|it| it.endpoints.is_empty())
}

/// Whether a role, an access point or a subnet that its tasks use is about to be deleted.
fn outlives_something(service: &Found<Service>, live: &Live, ids: &Ids) -> bool {
    let is_ours = |id: &str| {
        live.roles.by_id(id).is_some()
            || live.storage.access_points.by_id(id).is_some()
            || live.network.subnets.by_id(id).is_some()
    };
    service.holds.iter().any(|id| is_ours(id) && ids.link(id).key().is_none())
}

/// A namespace's name is needed for its successor, and it cannot go while a service is in it.
fn loses_namespace(service: &Found<Service>, live: &Live, ids: &Ids) -> bool {
    let connect = Service::read(&service.live, ids).service_connect;
    connect.is_some_and(
        |it| matches!(&it.namespace, Link::Id(id) if live.discovery.namespaces.by_id(id).is_some()),
    )
}

//! What has to happen before a service leaves a target group, and before what its old tasks use can go.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_ecs::revision::{Revision, repository};
use ecsmith_ecs::{Count, text};
use ecsmith_engine::{ByName, Found, Ids, Key, Link, Planner, Replacement, Resource, Wanted};

use crate::balancing::{ListenerRule, TargetGroup};
use crate::discovery::Namespace;
use crate::domains::Alias;
use crate::ecs::Service;
use crate::ecs::service::{Departure, Footing};
use crate::registry::{Desired, Live};

/// Services that were made closer together than this came from one `up`.
const ONE_RUN_SECONDS: i64 = 60;

pub(super) struct Departures<'a> {
    pub services: &'a [Wanted<Service>],
    /// The kinds that are planned before services.
    pub done: &'a Desired,
    pub live: &'a Live,
}

impl Departures<'_> {
    /// The services, each knowing what it leaves. Those that have left the manifest are the planner's to order.
    pub fn settle(&self, planner: &mut Planner<'_>) -> Vec<Wanted<Service>> {
        let (live, mut services) = (self.live, self.services.to_vec());
        for found in live.ecs.services.owned.iter().filter(|found| found.live.is_active()) {
            let ids = planner.ids();
            let departure = self.departure(found, ids);
            if let Some(wanted) = services.iter_mut().find(|wanted| wanted.name == found.name) {
                wanted.settings.context.departure = Some(departure).filter(|it| !it.after.is_empty());
                wanted.settings.context.footing = self.footing(found, ids);
                wanted.settings.context.takes_over |= wanted.settings.id() != found.live.id();
                continue;
            }
            let singletons = self.singletons_after(found);
            for wanted in services.iter_mut().filter(|it| singletons.contains(&&it.name)) {
                wanted.settings.context.predecessors.push(found.live.id());
            }
            if singletons.is_empty() && can_overlap(found, ids) {
                planner.keep_until(&found.id, departure.after.iter().filter_map(Link::key).cloned());
                if !planner.must_go_first(&found.holds)
                    && let Some(successors) = self.heirs_of(found, planner.ids())
                {
                    for wanted in
                        services.iter_mut().filter(|it| successors.contains(&Service::key(&it.name)))
                    {
                        wanted.settings.context.takes_over = true;
                    }
                    planner.hand_over(&found.id, successors);
                }
            }
        }
        services
    }

    /// A service on its hosts' network names no subnet, so only its groups, files and name show that it moves.
    fn footing(&self, service: &Found<Service>, ids: &Ids) -> Footing {
        let is_lost = self.moves_groups_to_another_vpc(service, ids)
            || self.done.moves_files_to_another_vpc(&service.holds, self.live, ids)
            || self.moves_its_name_to_another_vpc(service, ids)
            || !self.done.discovery.namespaces.is_empty() && loses_namespace(service, self.live, ids);
        match outlives_something(service, self.live, ids) {
            _ if is_lost => Footing::Lost,
            true => Footing::Outlived,
            false => Footing::Firm,
        }
    }

    /// The new singletons with the image of a service that is leaving, which must stop before they start.
    fn singletons_after(&self, old: &Found<Service>) -> Vec<&String> {
        let images = old.live.revision.as_ref().map(Revision::images).unwrap_or_default();
        let runs_one = |name: &&String| {
            let mut containers =
                self.done.definition_of(name).into_iter().flat_map(|it| &it.container_definitions);
            containers.any(|it| images.values().any(|old| repository(old) == repository(text(&it.image))))
        };
        let singletons =
            self.services.iter().filter(|it| it.settings.context.is_singleton).map(|it| &it.name);
        singletons.filter(|name| self.live.ecs.services.by_name(name).is_none()).filter(runs_one).collect()
    }

    /// What takes on all the work of a service that has left the manifest, if anything does.
    fn heirs_of(&self, old: &Found<Service>, ids: &Ids) -> Option<Vec<Key>> {
        let twin = self.services.iter().find(|wanted| self.is_renamed(old, wanted));
        let mut heirs = Vec::from_iter(twin.map(|twin| Service::key(&twin.name)));
        for route in old.live.target_groups().flat_map(|group| self.live.balancing.routes_to(group)) {
            let rule = &self.live.balancing.listener_rules.by_id(route.id)?.live;
            let heir =
                self.done.balancing.listener_rules.iter().find(|Wanted { settings: new, .. }| {
                    let is_twins = twin
                        .is_some_and(|it| new.action.groups().iter().any(|own| it.settings.is_behind(own)));
                    ids.link(&rule.listener) == new.listener
                        && new.cuts_in.is_none()
                        && (new.conditions == rule.conditions()
                            || is_twins && new.conditions.covers(&rule.conditions()))
                })?;
            heirs.push(ListenerRule::key(&heir.name));
        }
        let mut foreign =
            old.live.target_groups().filter(|group| self.live.balancing.target_groups.by_id(group).is_none());
        let is_kept = |group: &String| twin.is_some_and(|it| it.settings.is_behind(&Link::to(group)));
        (foreign.all(is_kept) && !heirs.is_empty()).then_some(heirs)
    }

    /// Whether `new` runs what `old` does, and is being made or was made by a run that was cut short.
    fn is_renamed(&self, old: &Found<Service>, new: &Wanted<Service>) -> bool {
        let work = |containers: &[ecs::ContainerDefinition]| {
            let own = containers.iter().map(|it| {
                let variables =
                    BTreeSet::from_iter(it.environment.iter().map(|it| (it.name.clone(), it.value.clone())));
                (
                    repository(text(&it.image)).to_owned(),
                    it.entry_point.to_vec(),
                    it.command.to_vec(),
                    variables,
                )
            });
            BTreeSet::from_iter(own)
        };
        let made = |found: &Found<Service>| found.live.service.created_at;
        let is_new = self.live.ecs.services.by_name(&new.name).is_none_or(|found| {
            let gap = made(found).zip(made(old)).map(|(new, old)| new.duration_since(old).as_secs());
            gap > Some(ONE_RUN_SECONDS) && found.live.revision.iter().all(|it| it.record().previous.is_none())
        });
        let both = old.live.revision.as_ref().zip(self.done.definition_of(&new.name));
        is_new
            && new.settings.count != Count::Tasks(0)
            && new.settings.deploy.max_percent > 100
            && both.is_some_and(|(old, new)| {
                work(&old.definition.container_definitions) == work(&new.container_definitions)
            })
    }

    fn moves_groups_to_another_vpc(&self, service: &Found<Service>, ids: &Ids) -> bool {
        let groups =
            service.live.target_groups().filter_map(|id| self.live.balancing.target_groups.by_id(id));
        groups.into_iter().any(|found| {
            let mut wanted =
                self.done.balancing.target_groups.iter().filter(|wanted| wanted.name == found.name);
            wanted.any(|wanted| wanted.settings.vpc != TargetGroup::read(&found.live, ids).vpc)
        })
    }

    fn moves_its_name_to_another_vpc(&self, service: &Found<Service>, ids: &Ids) -> bool {
        let moves = |wanted: &Wanted<Namespace>| {
            let found = self.live.discovery.namespaces.by_name(&wanted.name);
            found.and_then(|it| wanted.settings.replacement(&wanted.settings.read_for(&it.live, ids)))
                == Some(Replacement::DeleteFirst)
        };
        service.holds.iter().any(|id| self.live.discovery.registries.by_id(id).is_some())
            && self.done.discovery.namespaces.iter().any(moves)
    }

    fn departure(&self, service: &Found<Service>, ids: &Ids) -> Departure {
        let wanted = self.services.by_name(&service.name);
        let targets = || wanted.iter().flat_map(|wanted| &wanted.settings.targets);
        let mut departure = Departure::default();
        for id in service.live.target_groups() {
            let group = ids.link(id);
            if targets().any(|target| target.groups().any(|kept| *kept == group)) {
                continue;
            }
            let successors = self.successors_of(id, ids);
            departure.groups.extend((!successors.is_empty()).then(|| id.into()));
            departure.after.extend(successors);
        }
        departure
    }

    /// The rules and DNS records that are about to send a group's requests elsewhere.
    fn successors_of(&self, group: &str, ids: &Ids) -> Vec<Link> {
        let rules = self.done.balancing.listener_rules.iter();
        let rules = rules.filter(|rule| {
            rule.settings.takeover.as_ref().is_some_and(|it| it.from.as_deref() == Some(group))
        });
        let leads_here = |balancer: &String| {
            self.live
                .balancing
                .routes_to(group)
                .any(|it| it.balancer.load_balancer_arn.as_ref() == Some(balancer))
        };
        let aliases = self.done.domains.aliases.iter().filter(|wanted| {
            let present = self.live.domains.aliases.by_name(&wanted.name).map(|found| &found.live.target);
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

/// Whether a role, a way into storage or a subnet that its tasks use is about to be deleted.
fn outlives_something(service: &Found<Service>, live: &Live, ids: &Ids) -> bool {
    let is_ours = |id: &str| {
        live.iam.roles.by_id(id).is_some()
            || live.storage.is_mounted_through(id)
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

//! A health check belongs to its target group, and the old tasks may fail a new one. So a revision with
//! a new probe goes to the route's other group, and the old group keeps its own for as long as its tasks run.

use std::collections::BTreeMap;

use ecsmith_ecs::balancing::{Action, Probe, ProbeMark, serving_group};
use ecsmith_ecs::text;
use ecsmith_engine::{ByName, Found, Ids, Link, Resource, Wanted};
use ecsmith_manifest::Ignored;
use ecsmith_rollout::Standing;
use ecsmith_rollout::transition::Flow;

use crate::balancing::target_group::twin_of;
use crate::balancing::{Probing, STICKINESS, TargetGroup};
use crate::ecs::{Behind, Service, Target};
use crate::registry::{Desired, Live};
use crate::scaling::{Metric, Scaling};

/// One route of a service that is running.
struct Route<'a> {
    /// Its own group, and its twin.
    names: [String; 2],
    groups: [Option<&'a Found<TargetGroup>>; 2],
    /// Which of them has the requests.
    serving: usize,
    probe: Probe,
    standing: Standing<'a>,
}

/// What the changes to health checks take.
pub(super) struct Reprobing {
    /// With the second group of each route that needs one.
    pub groups: Vec<Wanted<TargetGroup>>,
    /// Each behind the groups that it moves to.
    pub services: Vec<Wanted<Service>>,
    /// By service, what its revision records of its probes.
    pub marks: BTreeMap<String, Vec<ProbeMark>>,
    /// By a rolling route's first group: what forwards in its place, and the group that the service is to be in.
    moved: BTreeMap<Link, (Action, Link)>,
}

impl Reprobing {
    pub fn decide(desired: &Desired, live: &Live) -> Self {
        let (groups, services) = (desired.balancing.target_groups.clone(), desired.ecs.services.clone());
        let mut decided = Self { groups, services, marks: BTreeMap::new(), moved: BTreeMap::new() };
        for (index, Wanted { name, settings: service, .. }) in desired.ecs.services.iter().enumerate() {
            let standing = live.ecs.standing(name);
            let mut marks = Vec::new();
            for target in &service.targets {
                let own = target.group().and_then(Link::key);
                let Some(group) = own.and_then(|key| desired.balancing.target_groups.by_name(&key.name))
                else {
                    continue;
                };
                let mark =
                    |probe| ProbeMark::new(&group.name, [&group.settings.name, &group.settings.twin], probe);
                marks.push(mark(group.settings.probe()));
                let Some(route) = standing.and_then(|it| Route::of(group, it, live)) else { continue };
                if route.is_changed() {
                    let probes = &mut decided.services[index].settings.context.probes;
                    probes.is_changed = true;
                    probes.old.extend(route.probe_of(route.serving).map(mark));
                }
                match target.shift {
                    _ if service.ignores(Ignored::LoadBalancers) => decided.change_in_place(&route),
                    Some(_) => decided.take_turns(index, &route),
                    None => decided.hand_over(index, &route, target, group),
                }
            }
            decided.marks.insert(name.clone(), marks);
        }
        decided
    }

    pub fn action(&self, action: &Action) -> Action {
        let Action::Forward(group) = action else { return action.clone() };
        self.moved.get(group).map_or(action, |(pair, _)| pair).clone()
    }

    /// Requests are counted where they go.
    pub fn scaling(&self, desired: &Desired) -> Vec<Wanted<Scaling>> {
        desired.scaling.targets.edited(|wanted| {
            for policy in wanted.settings.policies.values_mut() {
                if let Metric::Requests { target_group, .. } = &mut policy.metric
                    && let Some((_, own)) = self.moved.get(target_group)
                {
                    *target_group = own.clone();
                }
            }
        })
    }

    fn groups_of(&mut self, route: &Route<'_>) -> impl Iterator<Item = (usize, &mut TargetGroup)> {
        let names = route.names.clone();
        let place = move |wanted: &Wanted<TargetGroup>| names.iter().position(|name| *name == wanted.name);
        self.groups.iter_mut().filter_map(move |wanted| Some((place(wanted)?, &mut wanted.settings)))
    }

    /// Another tool moves the route, so there is no other group to go to.
    fn change_in_place(&mut self, route: &Route<'_>) {
        if route.is_changed() && route.standing.live.service.running_count > Some(0) {
            self.groups_of(route).for_each(|(_, group)| group.probing = Probing::UnderItsTasks);
        }
    }

    /// Each release goes to the idle group. That gets the probe just before, and the other just after.
    fn take_turns(&mut self, index: usize, route: &Route<'_>) {
        let (live, service) = (route.standing.live, Service::link(&self.services[index].name));
        // CodeDeploy's deployment shows in the service only once it has made its task set.
        let flow = route.standing.situation().flow;
        let is_moving =
            route.is_changed() || live.is_releasing() || flow.is_forward() || flow == Flow::RollingBack;
        for (place, group) in self.groups_of(route) {
            if is_moving && route.probe_of(place).is_some_and(|own| own != route.probe) {
                group.probing = Probing::After(service.clone());
            }
        }
        // A release that failed, or that another command finished, leaves one group with another probe.
        if (0..2).any(|place| route.probe_of(place).is_some_and(|own| own != route.probe)) {
            let groups = route.groups.iter().flatten().map(|found| found.id.to_string()).collect();
            self.services[index].settings.context.probes.turns.push((groups, route.probe.clone()));
        }
    }

    /// A rolling service gets its second group when it first needs one, and from then on keeps both, since
    /// the one that it leaves is where a rollback goes.
    fn hand_over(&mut self, index: usize, route: &Route<'_>, target: &Target, group: &Wanted<TargetGroup>) {
        let live = route.standing.live;
        let has_a_strategy = live.is_codedeploys()
            || live.service.load_balancers.iter().any(|it| it.advanced_configuration.is_some());
        let is_in = |place: &usize| {
            route.groups[*place].is_some_and(|found| live.target_groups().any(|arn| *arn == found.id))
        };
        let own = match (0..2).find(is_in) {
            _ if route.is_changed() => 1 - route.serving,
            Some(place) if !has_a_strategy => place,
            _ => return,
        };
        let earlier = route.probe_of(1 - own).filter(|probe| *probe != route.probe);
        if own == 0 && earlier.is_none() {
            return;
        }
        let (links, mut twin) = (route.names.clone().map(TargetGroup::link), group.clone());
        (twin.name, twin.settings.name) = (route.names[1].clone(), group.settings.twin.clone());
        self.groups.push(twin);
        for (_, left) in self.groups_of(route).filter(|(place, _)| *place != own) {
            earlier.iter().for_each(|probe| left.set_probe(probe.clone()));
        }
        let is_sticky =
            group.settings.protocol_version.is_some() && group.settings.attributes.is_on(STICKINESS);
        let (serving, idle) = (links[route.serving].clone(), links[1 - route.serving].clone());
        let pair = Action::Pair { serving, idle, needs_both: true, is_sticky };
        self.moved.insert(links[0].clone(), (pair, links[own].clone()));
        let service = &mut self.services[index].settings;
        service.targets.remove(target);
        service.targets.insert(Target { behind: Behind::Group(links[own].clone()), ..target.clone() });
        service.context.needs.push(links[1].clone());
        service.context.probes.hands_over |= own != route.serving;
    }
}

impl<'a> Route<'a> {
    /// `None` unless the service is behind the route already, and in groups that stay.
    fn of(wanted: &Wanted<TargetGroup>, standing: Standing<'a>, live: &'a Live) -> Option<Self> {
        let names = [wanted.name.clone(), twin_of(&wanted.name)];
        let found = |name: &String, own: &String| {
            let mut owned = live.balancing.target_groups.owned.iter();
            owned.find(|it| it.name == *name && text(&it.live.group.target_group_name) == own)
        };
        let groups = [found(&names[0], &wanted.settings.name), found(&names[1], &wanted.settings.twin)];
        let place = |arn: &str| groups.iter().position(|it| it.is_some_and(|found| found.id == arn));
        let own = standing.live.target_groups().find(|arn| place(arn).is_some())?;
        let routed = live.balancing.routes_to(own).find_map(|route| place(serving_group(route.actions)?));
        Some(Self {
            serving: routed.or(place(own))?,
            names,
            groups,
            probe: wanted.settings.probe(),
            standing,
        })
    }

    fn probe_of(&self, place: usize) -> Option<Probe> {
        Some(TargetGroup::read(&self.groups[place]?.live, &Ids::default()).probe())
    }

    /// Whether the service's revision was made for another probe. If it was not, one that differs is drift.
    fn is_changed(&self) -> bool {
        let marks = self.standing.current.marks().probes;
        match marks.iter().find(|mark| mark.is_of(&self.names[0])) {
            Some(mark) if mark.digest == self.probe.digest() => false,
            _ => self.probe_of(self.serving).is_some_and(|own| own != self.probe),
        }
    }
}

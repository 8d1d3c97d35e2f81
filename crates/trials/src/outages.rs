//! Whether a round lost traffic that it had no excuse to lose.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use ecsmith_engine::{Action, Change, Mark};
use ecsmith_sim::{Outage, OutageCause, Route, Simulator};

/// What may cost a route its traffic, in one round.
#[derive(Clone, Debug, Default)]
pub struct Excuses {
    /// The ids of what a plan marked as downtime.
    marked: BTreeSet<String>,
    /// The keys of what it marked that did not exist yet.
    marked_new: BTreeSet<String>,
    /// The ids of the services that a plan said it interrupts.
    interrupted: BTreeSet<String>,
    /// The names of the singletons that a plan said it moves to new hosts.
    moves: BTreeSet<String>,
    /// The keys of the services whose percentages leave a gap in a roll.
    gaps: BTreeSet<String>,
    /// The ids of what a plan marked as data loss.
    pub given_up: BTreeSet<String>,
    /// The ids of what has left the manifest.
    dropped: BTreeSet<String>,
    /// The ids of what is made again elsewhere.
    replaced: BTreeSet<String>,
    /// The id of what a person changed by hand.
    pub drifted: Option<String>,
    pub loses_spot: bool,
    /// A second writer applies another manifest, and so drops and restores routes as it is told to.
    pub has_two_manifests: bool,
}

/// How much of the outage check had teeth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub rounds: usize,
    /// Those that began with a route being served.
    pub with_traffic: usize,
    /// Those with such a route that had no excuse.
    pub checked: usize,
    pub routes: usize,
    pub excused_routes: usize,
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.rounds += other.rounds;
        self.with_traffic += other.with_traffic;
        self.checked += other.checked;
        self.routes += other.routes;
        self.excused_routes += other.excused_routes;
    }
}

impl Coverage {
    pub fn of_round(routes: usize, excused_routes: usize) -> Self {
        let (with_traffic, checked) = (usize::from(routes > 0), usize::from(routes > excused_routes));
        Self { rounds: 1, with_traffic, checked, routes, excused_routes }
    }
}

impl Excuses {
    pub fn note(&mut self, change: &Change) {
        self.given_up
            .extend(change.id.as_ref().map(String::from).filter(|_| change.marks.contains(&Mark::DataLoss)));
        let is_interrupted = change.marks.contains(&Mark::Interruption);
        self.interrupted.extend(
            change.id.as_ref().map(String::from).filter(|_| is_interrupted && change.key.kind.0 == "service"),
        );
        // A roll names in its notes the singletons that it stops.
        self.moves.extend(
            change
                .notes
                .iter()
                .filter(|_| is_interrupted)
                .filter_map(|it| Some(it.split_once(" is a singleton")?.0.to_owned())),
        );
        let gap = |note: &String| {
            Some(format!("service/{}", note.strip_prefix("the percentages of ")?.split_once(' ')?.0))
        };
        self.gaps.extend(change.notes.iter().filter(|_| is_interrupted).filter_map(gap));
        if change.marks.contains(&Mark::Downtime) {
            self.marked.extend(change.id.as_ref().map(String::from));
            self.marked_new.extend((change.action != Action::Update).then(|| change.key.to_string()));
        }
        self.dropped.extend(change.id.as_ref().map(String::from).filter(|_| change.action == Action::Delete));
        self.replaced
            .extend(change.id.as_ref().map(String::from).filter(|_| change.action == Action::Replace));
    }

    pub fn has_downtime(&self) -> bool {
        !self.marked.is_empty() || !self.marked_new.is_empty()
    }

    /// Takes the outages since the last call, and gives those without an excuse. `served` is what was being
    /// served when the round began.
    pub fn judge(&self, simulator: &mut Simulator, served: &[Route]) -> (Vec<Outage>, Coverage) {
        let outages = simulator.outage_records().to_vec();
        simulator.clear_outages();
        let (excused, unexcused): (Vec<_>, Vec<_>) =
            outages.into_iter().partition(|outage| self.excuses(simulator, outage));
        let is_excused = |route: &&Route| {
            self.covers(route) || excused.iter().any(|outage| outage.route.rule == route.rule)
        };
        (unexcused, Coverage::of_round(served.len(), served.iter().filter(is_excused).count()))
    }

    /// A listener's mark is about its default action.
    fn covers(&self, route: &Route) -> bool {
        let listener = route.priority.is_none().then_some(&route.listener);
        [&route.rule, &route.balancer, &route.service]
            .into_iter()
            .chain(listener)
            .any(|id| self.marked.contains(id))
            || self.interrupted.contains(&route.service)
            || route.service.rsplit('/').next().is_some_and(|name| self.moves.contains(name))
            || self.drifted.as_ref() == Some(&route.rule)
    }

    fn excuses(&self, simulator: &Simulator, outage: &Outage) -> bool {
        let route = &outage.route;
        // A request that the manifest no longer routes is meant to fail.
        let is_given_up = || self.has_two_manifests || !simulator.serves(&route.request);
        self.covers(route)
            || has_key_among(simulator, &route.service, &self.gaps)
            || (self.loses_spot && outage.follows_spot_loss)
            || match &outage.cause {
                // A route that only moves must serve until its successor does.
                OutageCause::DeadEnd { .. } => {
                    let has_moved = || simulator.served_routes().iter().any(|it| it.service == route.service);
                    let is_among = |ids: &BTreeSet<String>| {
                        [&route.rule, &route.listener].iter().any(|id| ids.contains(*id))
                    };
                    let has_a_successor = outage.is_served_elsewhere
                        && (is_given_up() || simulator.redirects_by_default(&route.request));
                    is_among(&self.dropped) && (self.has_two_manifests || is_given_up() && !has_moved())
                        || has_a_successor && (is_among(&self.dropped) || is_among(&self.replaced))
                }
                OutageCause::Diverted { rule } => {
                    is_given_up()
                        || rule.as_ref().is_some_and(|rule| has_key_among(simulator, rule, &self.marked_new))
                }
            }
    }
}

fn has_key_among(simulator: &Simulator, id: &str, keys: &BTreeSet<String>) -> bool {
    let found = simulator.inventory().into_iter().find(|item| item.id == id);
    found.is_some_and(|item| item.tags.get("ecsmith:key").is_some_and(|key| keys.contains(key)))
}

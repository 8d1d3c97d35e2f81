//! What a live resource must keep while it changes or goes, given what is wanted of it.

use ecsmith_ecs::network::route_tables::associations;
use ecsmith_ecs::text;
use ecsmith_engine::{ByName, Id, Link, Tie};

use crate::balancing::Balancing;
use crate::{Desired, Live};

/// Each with the id of the resource that has it.
pub(super) fn ties<'l>(
    desired: &Desired,
    Live { network, balancing, ecs, .. }: &'l Live,
) -> Vec<(&'l Id, Tie)> {
    // A policy that goes by tags denies letting go of a subnet that has just gone, so the table goes first.
    let going = network.route_tables.owned.iter().filter(|it| !desired.network.route_tables.has(&it.name));
    let mut ties = Vec::from_iter(
        going.flat_map(|table| associations(&table.live).map(|it| (&table.id, Tie::Holds(it.subnet)))),
    );
    for service in &ecs.services.owned {
        let wanted = desired.ecs.services.by_name(&service.name);
        let shifts = wanted.is_some_and(|wanted| wanted.settings.targets.iter().any(|it| it.shift.is_some()));
        // Until a rollout has finished, the old tasks serve through their old route and zones.
        for route in service.live.target_groups().flat_map(|group| balancing.routes_to(group)) {
            // A release that shifts traffic would leave a second rule on a group without tasks.
            let is_in_the_way = shifts && balancing.listener_rules.by_id(route.id).is_some();
            // With no new route to wait for, it would only answer 503 once the old tasks had gone.
            let is_dropped = wanted.is_some_and(|wanted| wanted.settings.targets.is_empty());
            let may_go_first = is_in_the_way || is_dropped || is_redundant(route.id, balancing, desired);
            ties.extend((!may_go_first).then(|| (&service.id, Tie::ServedBy(route.id.into()))));
            // One that is replaced serves until it has gone.
            let is_replaced = wanted.is_some_and(|wanted| wanted.settings.id() != service.live.id());
            let tie = if is_replaced { Tie::Holds } else { Tie::ServedBy };
            ties.push((&service.id, tie(text(&route.balancer.load_balancer_arn).into())));
        }
    }
    ties
}

/// Whether a rule is going, and another takes all of its requests then: one that is there already, or
/// one that takes the very same route over.
fn is_redundant(id: &str, balancing: &Balancing, desired: &Desired) -> bool {
    let is_going = |name: &String| !desired.balancing.listener_rules.has(name);
    let Some(rule) = balancing.listener_rules.by_id(id).filter(|rule| is_going(&rule.name)) else {
        return false;
    };
    let (listener, conditions) = (&rule.live.listener, rule.live.conditions());
    let is_here = |link: &Link| match link {
        Link::Id(arn) => arn == listener,
        Link::Owned(key) => balancing.listeners.by_name(&key.name).is_some_and(|found| found.id == *listener),
    };
    desired.balancing.listener_rules.iter().filter(|wanted| is_here(&wanted.settings.listener)).any(
        |wanted| {
            let is_there = balancing
                .listener_rules
                .by_name(&wanted.name)
                .is_some_and(|it| !it.live.conditions().is_parked());
            wanted.settings.conditions == conditions
                || is_there && wanted.settings.conditions.covers(&conditions)
        },
    )
}

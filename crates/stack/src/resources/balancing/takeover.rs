//! Changes to routes, in an order that leaves no request without a healthy target.

use ecsmith_engine::{Found, Ids, Key, Kind, Link, Planner, Resource, Steps, Wanted};

use super::action::{Action, serving_group};
use super::listener_rule::{ListenerRule, Takeover};
use crate::observe::Balancing;
use crate::resources::{Listener, TargetGroup};
use crate::{Desired, arn};

/// Not a resource: the point in a run from which rules may stop forwarding to a target group.
const GIVEN_UP: Kind = Kind("given_up");

/// What a rule waits for before it leaves `group`. That is nothing, unless a service calls [`give_up`].
pub(super) fn given_up(group: &str, steps: &mut Steps<'_>) -> Link {
    steps.use_id(GIVEN_UP.key(group), String::new());
    GIVEN_UP.key(group).into()
}

/// Keeps the rules on `group` until this step. ECS never finishes a deployment whose new tasks are in
/// a group that no rule forwards to, since they cannot be healthy there.
pub(crate) fn give_up(group: &str, steps: &mut Steps<'_>) {
    steps.find("hand over its requests", GIVEN_UP.key(group), async |_| Ok(Some(String::new())));
}

/// Tells each rule whose requests go to another group now, so that they stay there until the rule's
/// own group can take them.
pub(crate) fn find(desired: &mut Desired, live: &Balancing, waits: bool, planner: &mut Planner<'_>) {
    for Wanted { name, settings: rule, .. } in &mut desired.listener_rules {
        if let Action::Pair { serving: first, idle, .. } = &rule.action {
            // A release needs the rule to name its own two groups alone.
            let from = serving(name, rule, live, planner.ids()).map(|from| planner.ids().link(&from.id));
            rule.cuts_in = from.is_some_and(|from| from != *first && from != *idle);
        }
        let Action::Forward(Link::Owned(group)) = &rule.action else { continue };
        let Some(from) = serving(name, rule, live, planner.ids()) else { continue };
        let is_own_rule = live.listener_rules.by_name(name).is_some();
        if rule.keeps_its_action && is_own_rule || planner.ids().link(&from.id) == group.clone().into() {
            continue;
        }
        let wanted = desired.target_groups.iter().find(|wanted| wanted.name == group.name);
        let service = desired.services.iter().find(|service| service.settings.is_behind(group));
        let (Some(wanted), Some(service)) = (wanted, service) else { continue };
        let (have, wanted) = (TargetGroup::read(&from.live, planner.ids()), &wanted.settings);
        // One rule's groups must speak alike.
        let can_share = have.name != wanted.name
            && (&have.protocol, &have.protocol_version) == (&wanted.protocol, &wanted.protocol_version);
        if can_share && (waits || is_own_rule) {
            planner.keep_until(&from.id, [ListenerRule::key(&*name)]);
            rule.takeover =
                Some(Takeover { from: from.id.clone(), rollout: service.settings.rollout(&service.name) });
        }
    }
}

/// The stack's own group that a rule's requests reach at present.
fn serving<'l>(
    name: &str,
    rule: &ListenerRule,
    live: &'l Balancing,
    ids: &Ids,
) -> Option<&'l Found<TargetGroup>> {
    let here =
        live.listener_rules.owned.iter().filter(|found| ids.link(&found.live.listener) == rule.listener);
    let own = here.clone().find(|found| found.name == name);
    let covering = || {
        here.filter(|found| found.live.conditions().covers(&rule.conditions))
            .min_by_key(|found| found.live.priority())
    };
    let by_default = || Some(&live.listeners.by_id(&ids.of(&rule.listener))?.live.listener.default_actions);
    let actions = own.or_else(covering).map(|found| &found.live.rule.actions).or_else(by_default)?;
    live.target_groups.by_id(serving_group(actions)?)
}

/// A rule that narrows does so only once the rules that take the rest of its requests are there.
pub(crate) fn find_heirs(desired: &mut Desired, live: &Balancing) {
    let new = desired.listener_rules.iter().filter(|it| live.listener_rules.by_name(&it.name).is_none());
    let new = Vec::from_iter(new.cloned());
    for Wanted { name, settings: rule, .. } in desired.listener_rules.iter_mut().filter(|_| !new.is_empty()) {
        let Some(old) = live.listener_rules.by_name(name).map(|found| found.live.conditions()) else {
            continue;
        };
        let is_heir = |it: &&Wanted<ListenerRule>| {
            let theirs = &it.settings.conditions;
            it.settings.listener == rule.listener && old.covers(theirs) && !rule.conditions.covers(theirs)
        };
        rule.heirs = new.iter().filter(is_heir).map(|it| ListenerRule::link(&it.name)).collect();
    }
}

/// A rule that goes does so only once the other rules and the listeners of its balancer are as wanted.
pub(crate) fn keep_old_rules(desired: &Desired, live: &Balancing, planner: &mut Planner<'_>) {
    for found in &live.listener_rules.owned {
        let balancer = planner.ids().link(&arn::balancer_of(&found.live.listener));
        let listeners = desired.listeners.iter().filter(|wanted| wanted.settings.load_balancer == balancer);
        let mut successors: Vec<Key> = listeners.map(|wanted| Listener::key(&wanted.name)).collect();
        let is_here = |listener: &Link| match listener {
            Link::Owned(key) => successors.contains(key),
            Link::Id(arn) => *arn == found.live.listener,
        };
        let rules = desired.listener_rules.iter().filter(|wanted| is_here(&wanted.settings.listener));
        let rules: Vec<_> = rules.map(|wanted| ListenerRule::key(&wanted.name)).collect();
        // A group whose name is needed again has to go first, and its rules before it.
        let is_in_the_way = found.holds.iter().filter_map(|id| live.target_groups.by_id(id)).any(|group| {
            let is_name_wanted = |wanted: &Wanted<TargetGroup>| {
                Some(&wanted.settings.name) == group.live.group.target_group_name.as_ref()
            };
            planner.ids().link(&group.id).key().is_none() && desired.target_groups.iter().any(is_name_wanted)
        });
        if !is_in_the_way {
            successors.extend(rules);
            planner.keep_until(&found.id, successors);
        }
    }
}

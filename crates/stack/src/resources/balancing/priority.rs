//! Rule priorities: the most specific route first, and no rule ever moved to make room.
//!
//! A route's host and path alone put it in one of 500 bands, each as wide as a balancer's default
//! quota of rules. Within its band a rule keeps the number that it has, or takes the first free one.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ecsmith_engine::{Failure, Ids, Link, Wanted};

use super::listener_rule::{HOST, ListenerRule, PATH};
use crate::observe::Balancing;

const BAND_WIDTH: usize = 100;
const PATH_BANDS: usize = 100;
const WILDCARDS: [char; 2] = ['*', '?'];

pub(crate) fn assign(rules: &mut [Wanted<ListenerRule>], live: &Balancing, ids: &Ids) -> Result<(), Failure> {
    let mut taken: BTreeSet<(Link, i32)> =
        live.priorities.iter().map(|(listener, priority)| (ids.link(listener), *priority)).collect();
    for Wanted { name, settings: rule, .. } in rules {
        let mut band = band(rule.pattern(HOST), rule.pattern(PATH).unwrap_or("*"));
        let present =
            live.listener_rules.owned.iter().filter(|found| found.name == *name).map(|found| &found.live);
        let kept = present
            .filter(|present| ids.link(&present.listener) == rule.listener)
            .map(|present| present.priority())
            .find(|priority| band.contains(priority));
        let free = || band.find(|priority| taken.insert((rule.listener.clone(), *priority)));
        rule.priority = kept.or_else(free).ok_or_else(|| {
            Failure::new(format!("{} has no free priority for the rule {name}", rule.listener))
                .fix("remove some routes first, and add these in a second run")
        })?;
    }
    Ok(())
}

fn band(host: Option<&str>, path: &str) -> RangeInclusive<i32> {
    let host_rank = match host {
        Some(host) if !host.contains(WILDCARDS) => 0,
        Some(host) => 5 - host.matches('.').count().clamp(2, 4),
        None => 4,
    };
    // An exact path is more specific than any pattern that matches it.
    let literal_length = path.chars().filter(|character| !WILDCARDS.contains(character)).count();
    let path_rank =
        if path.contains(WILDCARDS) { PATH_BANDS - 1 - literal_length.min(PATH_BANDS - 2) } else { 0 };
    let start = (host_rank * PATH_BANDS + path_rank) * BAND_WIDTH;
    (start + 1) as i32..=(start + BAND_WIDTH) as i32
}

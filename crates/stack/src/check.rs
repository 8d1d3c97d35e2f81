//! What AWS would refuse, found before anything is sent.

use ecsmith_ecs::Site;
use ecsmith_kinds::registry::{self, Desired};
use ecsmith_kinds::{Checker, Facts};
use ecsmith_manifest::{Diagnostic, Manifest, SourceMap};

use crate::tag_rules;

pub fn check(
    manifest: &Manifest,
    desired: &Desired,
    site: &Site,
    facts: &Facts,
    map: &SourceMap,
) -> Vec<Diagnostic> {
    let mut checker = Checker { manifest, desired, site, facts, map, found: tag_rules::check(manifest, map) };
    registry::check(&mut checker);
    checker.found.extend(desired.problems.iter().map(|problem| problem.placed(map)));
    checker.found.extend(unused_listeners(manifest, map));
    checker.found.retain(|found| !map.is_pending(found));
    checker.found
}

/// A route that was meant for a shared listener would get a balancer of its own, and its bill.
fn unused_listeners<'a>(manifest: &'a Manifest, map: &'a SourceMap) -> impl Iterator<Item = Diagnostic> + 'a {
    let routes = manifest.services.values().flat_map(|service| &service.http);
    let is_implied = |route: &&ecsmith_manifest::Http| {
        manifest.load_balancers.get(&route.balancer).is_some_and(|it| it.at == route.at)
    };
    let stray = routes.clone().find(is_implied);
    manifest.load_balancers.iter().filter_map(move |(name, balancer)| {
        let is_listener = matches!(balancer.source, ecsmith_manifest::BalancerSource::Listener(_));
        let route = stray.filter(|_| is_listener && routes.clone().all(|it| it.balancer != *name))?;
        let message =
            format!("this route gets a new load balancer, and no route uses the listener of `{name}`");
        Some(map.warning(
            &route.at,
            message,
            format!("add `load_balancer: {name}` to put it on that listener"),
        ))
    })
}

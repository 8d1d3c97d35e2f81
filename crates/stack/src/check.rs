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
    checker.found.retain(|found| !map.is_pending(found));
    checker.found
}

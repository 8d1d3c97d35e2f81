//! A sample of the trials. `cargo xtask sweep` and `cargo xtask campaign` run the rest.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use ecsmith_sim::{Sandbox, World};
use ecsmith_trials::rig::{Rig, UP};
use ecsmith_trials::sweep::SCENARIOS;
use ecsmith_trials::{campaign, simulate};

#[test]
fn a_sample_of_the_kills_in_every_example_leaves_no_trace() {
    let cases = SCENARIOS.iter().flat_map(|scenario| scenario.cases().unwrap());
    // An odd stride takes kills both before and after a write.
    let findings: Vec<_> = cases.step_by(151).filter_map(|case| case.run(false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn the_first_seeds_hold_every_invariant() {
    let findings: Vec<_> = (0..6).filter_map(|seed| campaign::run(seed, false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn seeds_that_found_a_fault_stay_clean() {
    let seeds = [211, 233, 257, 341, 507, 549, 794];
    let findings: Vec<_> = seeds.into_iter().filter_map(|seed| campaign::run(seed, false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn a_seed_replays_exactly() {
    let first = campaign::run(8, false).unwrap();
    assert!(first.requests > 100 && !first.faults.is_empty());
    assert_eq!(campaign::run(8, false).unwrap(), first);
}

#[test]
fn a_picture_shows_a_changed_field_or_link_and_no_changed_id() {
    let picture = |seed, keys: &str| {
        let manifest = format!("name: shop\nservices:\n  web: {{image: 'nginx:1', port: 80, {keys}}}\n");
        let up = async {
            let rig = Rig::new(Sandbox::new(World { seed, ..World::default() }).snapshot(), None);
            rig.succeed(&UP, &manifest).await.map(|_| rig.picture())
        };
        simulate(up).unwrap()
    };
    let plain = picture(1, "");
    assert_eq!(picture(2, "").differences(&plain), [""; 0]);
    for (keys, shown) in [("logs: {retention: 7}", "retention_days=7"), ("subnets: public", "<subnet/public")]
    {
        let differences = picture(1, keys).differences(&plain).join("\n");
        assert!(differences.contains(shown), "{differences}");
    }
}

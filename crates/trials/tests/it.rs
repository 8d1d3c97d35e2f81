//! A sample of the trials. `cargo xtask sweep` and `cargo xtask campaign` run the rest.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use ecsmith_sim::{Sandbox, World};
use ecsmith_trials::rig::{Command, Rig, UP, Verdict, pass};
use ecsmith_trials::{adoption, campaign, simulate, sweep};

#[test]
fn a_sample_of_the_kills_in_every_example_leaves_no_trace() {
    let cases = sweep::cases(|_| true).unwrap().into_iter();
    // An odd stride takes kills both before and after a write.
    let findings: Vec<_> = cases.step_by(251).filter_map(|case| case.run(false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn the_first_seeds_hold_every_invariant() {
    let findings: Vec<_> = (0..6).filter_map(|seed| campaign::run(seed, false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn seeds_that_found_a_fault_stay_clean() {
    let seeds =
        [211, 233, 257, 341, 507, 549, 794, 1184, 2027, 2183, 2954, 3185, 5970, 6399, 6970, 7449, 8131, 9922];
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

#[test]
fn services_are_adopted_as_they_run_and_their_surroundings_outlive_them() {
    let life = async {
        let (rig, manifest) = adoption::account().await?;
        insta::assert_snapshot!(manifest);
        let (tasks, before) =
            (adoption::tasks(&rig).await?, rig.sandbox.with(|simulator| simulator.inventory()));
        assert_eq!(tasks.len(), 5);
        assert!(matches!(rig.plan(&manifest).await, Err(Verdict::Refused(why)) if why.contains("--adopt")));

        rig.succeed(&Command::Adopt, &manifest).await?;
        pass(120).await;
        assert_eq!(adoption::tasks(&rig).await?, tasks);
        rig.check_settled(&manifest).await?;
        for service in ["api", "web", "worker"] {
            rig.succeed(&Command::Deploy { service: service.to_owned(), tag: "2".to_owned() }, &manifest)
                .await?;
        }
        rig.check_settled(&manifest).await?;
        let changed = manifest.replace("EMPTY:", "OTHER:");
        rig.succeed(&UP, &changed).await?;
        rig.check_settled(&changed).await?;

        rig.succeed(&Command::Down, &changed).await?;
        let after: Vec<_> =
            rig.sandbox.with(|simulator| simulator.inventory()).into_iter().map(|it| it.id).collect();
        let lost = before.iter().filter(|item| !after.contains(&item.id)).map(|item| item.kind.as_str());
        let lost: Vec<_> = lost
            .filter(|kind| {
                !["service", "task", "task-definition", "network-interface", "scalable-target"].contains(kind)
            })
            .collect();
        assert_eq!(lost, [""; 0]);
        rig.check_conduct()
    };
    simulate(life).unwrap();
}

//! A sample of the trials. `cargo xtask sweep` and `cargo xtask campaign` run the rest.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::path::Path;

use ecsmith_sim::{Sandbox, World};
use ecsmith_trials::campaign::{Kind, Reach};
use ecsmith_trials::case::Case;
use ecsmith_trials::chain::kills;
use ecsmith_trials::rig::{Command, Rig, UP, Verdict, pass};
use ecsmith_trials::{adoption, campaign, mixes, simulate, sweep};

#[test]
fn a_sample_of_the_kills_in_every_example_leaves_no_trace() {
    let cases = sweep::cases(|_| true).unwrap().into_iter();
    // An odd stride takes kills both before and after a write.
    let findings: Vec<_> = cases.step_by(251).filter_map(|case| case.run(false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn a_sample_of_the_kills_of_release_commands_follows_the_model() {
    let mut findings = Vec::new();
    for scenario in kills::scenarios().iter().step_by(7) {
        match scenario.cases() {
            Ok(cases) => {
                findings.extend(cases.iter().skip(12).step_by(150).filter_map(|it| it.run(false).err()))
            }
            Err(finding) => findings.push(finding),
        }
    }
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

fn try_first_seeds(kind: Kind, count: usize) {
    let seeds = (0..).filter(|&seed| Kind::of(seed) == kind).take(count);
    let findings: Vec<_> = seeds.filter_map(|seed| campaign::run(seed, false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn the_first_stacks_hold_every_invariant() {
    try_first_seeds(Kind::Stacks, 6);
}

#[test]
fn the_first_chains_follow_the_model() {
    try_first_seeds(Kind::Chains, 12);
}

#[test]
fn the_first_mixes_are_refused_or_come_up() {
    let findings: Vec<_> = (0..25).filter_map(|seed| mixes::run(seed, false).err()).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

fn replay_all(folder: &str) {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(folder)).unwrap();
    let replay = |file: &Path| {
        let finding = Case::read(file).and_then(|case| case.replay(false)).err()?;
        Some(format!("{}: {finding}", file.display()))
    };
    let findings: Vec<_> = files.filter_map(|file| replay(&file.unwrap().path())).collect();
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
}

#[test]
fn stacks_that_found_a_fault_stay_clean() {
    replay_all("stacks");
}

#[test]
fn chains_that_found_a_fault_stay_clean() {
    replay_all("chains");
}

#[test]
fn a_seed_and_its_case_replay_exactly() {
    for (kind, seed) in [(Kind::Stacks, 8), (Kind::Chains, 9)] {
        let (case, first) = campaign::generate(kind, seed, false);
        assert_eq!(campaign::generate(kind, seed, false).1, first);
        let replayed = case.to_string().parse::<Case>().unwrap().replay(false);
        assert_eq!(replayed, first.map(|reach| Reach { refusals: Default::default(), ..reach }));
    }
}

#[test]
fn a_picture_shows_the_order_of_rules_that_compete_and_not_their_numbers() {
    let picture = |path: &str, [web, api]: [u8; 2]| {
        let manifest = format!(
            "name: shop\nservices:\n  web: {{image: 'nginx:1', port: 80, http: {{path: /a/*, priority: {web}}}}}\n  \
             api: {{image: 'nginx:1', port: 80, http: {{path: '{path}', priority: {api}}}}}\n"
        );
        let up = async {
            let rig = Rig::new(Sandbox::new(World::default()).snapshot(), None);
            rig.succeed(&UP, &manifest).await.map(|_| rig.picture())
        };
        simulate(up).unwrap()
    };
    let competing = picture("/*.png", [1, 2]);
    // A service's tag has a digest of its keys, and so of `priority`.
    let of_rules = |differences: Vec<String>| {
        Vec::from_iter(differences.into_iter().filter(|it| !it.contains("ecsmith:written")))
    };
    assert_eq!(of_rules(picture("/*.png", [5, 9]).differences(&competing)), [""; 0]);
    assert!(picture("/*.png", [2, 1]).differences(&competing).join("\n").contains("comes before"));
    assert_eq!(of_rules(picture("/b/*", [2, 1]).differences(&picture("/b/*", [1, 2]))), [""; 0]);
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

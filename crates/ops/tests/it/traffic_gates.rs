//! `deploy.rollback_on`.

use std::cell::RefCell;
use std::future::pending;
use std::time::Duration;

use ecsmith_engine::{Ending, Event, PlanOptions, StepState};
use ecsmith_ops::{ByTraffic, Consent, Health, ReleaseCommand};
use ecsmith_sim::{Image, Usage};
use serde_json::json;

use crate::account::*;
use crate::platform::web;
use crate::release_kit::*;

const GATE: &str = "rollback_on: {error_percent: 2, latency_ms: 800}";
const WAYS: [&str; 7] = [
    "strategy: rolling",
    "strategy: blue-green",
    "strategy: canary",
    "strategy: linear, percent: 25, bake: 2m",
    "controller: codedeploy, strategy: blue-green",
    "controller: codedeploy, strategy: canary",
    "controller: codedeploy, strategy: linear, percent: 25, bake: 2m",
];
const THREE_WAYS: [&str; 3] = [WAYS[0], WAYS[2], WAYS[5]];

fn gated(way: &str) -> String {
    released_by(&format!("{way}, {GATE}"))
}

impl Shop {
    fn has_requests(&self, requests: u32) {
        self.account.change_world(|world| {
            world.load.services.extend([("web".into(), Usage { requests, ..Usage::default() })])
        });
    }

    async fn by_traffic(&self) -> Option<ByTraffic> {
        self.account.stack(&self.manifest).await.unwrap().history("web").await.unwrap().releases[0].by_traffic
    }

    /// The tags of the images that get requests.
    fn serving(&self) -> Vec<String> {
        let state = self.account.sandbox.with(|it| it.service_state("us-east-1", "shop", "web")).unwrap();
        let tags = state.tasks.iter().filter(|it| it.takes_traffic).map(|it| it.image.replace("nginx:", ""));
        Vec::from_iter(std::collections::BTreeSet::from_iter(tags))
    }
}

#[tokio::test(start_paused = true)]
async fn a_release_that_fails_or_slows_requests_is_rolled_back_and_a_good_one_passes() {
    for way in WAYS {
        let shop = Shop::open(&gated(way)).await;
        for (tag, figures, line) in
            [("sim-errors", "% errors", "GET / 500"), ("sim-slow", "p99 ", "in 20000 ms")]
        {
            let report = shop.order(deploy(tag)).await;
            assert_ends(&report, Ending::Failed);
            assert_says(&failures(&report), &["new: ", figures, line, ":1 is live"]);
            assert_eq!(shop.serving(), ["1"], "{way}");
        }
        // Twice, so that each group has had its turn.
        for tag in ["2", "3"] {
            shop.succeed(deploy(tag)).await;
            assert_eq!(shop.by_traffic().await, Some(ByTraffic::Verified), "{way}");
            shop.assert_serves(tag).await;
        }
        shop.assert_settled().await;
        assert_ends(&shop.account.up(&with_tag(&shop.manifest, "sim-errors")).await, Ending::Failed);
        assert_eq!(shop.serving(), ["3"], "{way}");
    }
}

#[tokio::test(start_paused = true)]
async fn where_traffic_shifts_aws_rolls_it_back_with_nobody_watching() {
    for way in &WAYS[1..] {
        let shop = Shop::open(&gated(way)).await;
        for tag in ["sim-errors", "sim-slow"] {
            shop.detach(deploy(tag)).await;
            let mut seconds_with_traffic = 0;
            for _ in 0..90 {
                seconds_with_traffic += if shop.serving().contains(&tag.to_owned()) { 10 } else { 0 };
                pass(10).await;
            }
            assert!((60..=300).contains(&seconds_with_traffic), "{way}: {seconds_with_traffic}");
            assert_eq!(shop.serving(), ["1"], "{way}");
            assert_ends(&shop.order(ReleaseCommand::Wait).await, Ending::Failed);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_fix_a_restart_and_a_rollback_all_run_while_what_serves_is_failing() {
    for way in THREE_WAYS {
        let shop = Shop::open(&gated(way)).await;
        // With no requests it is let through, and listed as such.
        shop.has_requests(0);
        shop.succeed(deploy("sim-errors")).await;
        assert_eq!(shop.by_traffic().await, Some(ByTraffic::Unverified));
        shop.has_requests(600);
        pass(300).await;
        let status =
            shop.account.stack(&shop.manifest).await.unwrap().status().await.unwrap().services.remove(0);
        assert_eq!(
            (status.health, status.figures.error_percent.map(f64::round)),
            (Health::Failing, Some(20.0))
        );

        let other = shop.fork();
        other.succeed(ROLLBACK).await;
        other.assert_serves("1").await;
        other.succeed(ReleaseCommand::Restart).await;
        other.assert_settled().await;
        shop.succeed(deploy("2")).await;
        shop.assert_serves("2").await;
    }
}

#[tokio::test(start_paused = true)]
async fn three_requests_are_no_rate_and_a_neighbours_errors_are_its_own() {
    for way in THREE_WAYS {
        let route = "http: {path: /other/*, public: true}";
        let manifest = gated(way).replace(
            "services:\n",
            &format!("services:\n  other: {{image: 'a:sim-errors', port: 80, {route}}}\n"),
        );
        assert_ne!(manifest, gated(way));
        let shop = Shop::open(&manifest).await;
        shop.succeed(deploy("2")).await;
        shop.has_requests(3);
        shop.account.change_world(|world| {
            world.images.insert("nginx:flaky", Image { error_percent: 33.0, ..Image::default() })
        });
        let report = shop.order(deploy("flaky")).await;
        assert_ends(&report, Ending::Done);
        assert_says(&format!("{:?}", report.remarks), &["unverified by its traffic", "500 requests"]);
    }
}

#[tokio::test(start_paused = true)]
async fn progress_shows_both_sides_and_the_time_left() {
    for way in [WAYS[2], WAYS[5]] {
        let (shop, waits) = (Shop::open(&gated(way)).await, RefCell::new(String::new()));
        let proposal = shop.propose(&["web"], &deploy("2"), PlanOptions::default()).await.unwrap();
        let on_event = |event: Event| {
            if let StepState::Waiting(reason) = event.state {
                *waits.borrow_mut() += &format!("{reason}\n");
            }
        };
        let stack = shop.account.stack(&shop.manifest).await.unwrap();
        stack.apply(proposal.approve(Consent::default()).unwrap(), None, pending(), &on_event).await;
        let sides = "0.0% errors, p99 80 ms; old: ";
        assert_says(
            &waits.take(),
            &["90% on the old); up to 5 min left", "on the new tasks; up to 1 min left; new: ", sides],
        );
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_added_and_removed_without_a_restart_and_leaves_the_users_alarms() {
    for way in [WAYS[2], WAYS[5]] {
        let plain = released_by(&format!("{way}, alarms: [own]"));
        let world = in_world("  alarms: {own: {while_running: bad}}\n");
        let (mut shop, with_gate) =
            (Shop::open_in(world, &plain).await, gated(&format!("{way}, alarms: [own]")));
        assert!(!changes(&shop.account.plan(&with_gate).await).iter().any(|it| it.contains("service/")));
        shop.account.converge(&with_gate).await;
        shop.manifest = with_gate;
        assert_says(&failures(&shop.order(deploy("bad")).await), &["own"]);
        pass(300).await;
        shop.succeed(deploy("2")).await;
        let before = shop.account.service("web").await.task_definition;
        shop.account.converge(&plain).await;
        let service = shop.account.service("web").await;
        assert_eq!((shop.account.of_kind("alarm").len(), &service.task_definition), (1, &before));
        assert!(!json!(service.deployment_configuration).to_string().contains("ecsmith/"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_health_check_is_judged_in_the_group_that_it_moves_to() {
    let shop = Shop::open(&gated(WAYS[0])).await;
    let edited = edit(&shop.manifest, "public: true", "public: true, health_check: /up");
    let bad = shop.fork();
    assert_says(&failures(&bad.account.up(&with_tag(&edited, "sim-errors")).await), &["rollback_on"]);
    pass(300).await;
    assert_eq!(bad.serving(), ["1"]);
    shop.account.converge(&with_tag(&edited, "2")).await;
    assert_eq!(shop.by_traffic().await, Some(ByTraffic::Verified));
}

#[tokio::test(start_paused = true)]
async fn a_role_that_cannot_read_metrics_leaves_it_to_the_alarms() {
    let shop = Shop::open(&gated(WAYS[2])).await;
    shop.account.change_world(|world| world.denied = vec!["cloudwatch:*".into()]);
    assert_says(
        &format!("{:?}", shop.order(deploy("2")).await.remarks),
        &["denied cloudwatch:GetMetricData"],
    );
    assert_ends(&shop.order(deploy("sim-errors")).await, Ending::Failed);
}

#[tokio::test(start_paused = true)]
async fn what_could_not_be_judged_is_refused() {
    for (manifest, cause) in [
        (web(&format!("deploy: {{{GATE}}}")), "has no `http`"),
        (released_by("rollback_on: {}"), "has no limit"),
        (gated("rollback: false"), "rules out"),
        (gated("strategy: blue-green, bake: 2m"), "write `bake: 5m`"),
        (edit(&gated(WAYS[0]), "count: 2", "ignore: [image]"), "another tool"),
    ] {
        Account::new().refuses(&manifest, &[cause]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_revision_that_comes_with_another_strategy_is_rolled_back() {
    for (from, to) in [(0, 4), (2, 4), (0, 2), (2, 0), (5, 2)] {
        let shop = Shop::open(&gated(WAYS[from])).await;
        // The tasks are then in the group that a rolling release keeps.
        for tag in ["2", "3"] {
            shop.succeed(deploy(tag)).await;
        }
        let report = shop.account.up(&with_tag(&gated(WAYS[to]), "sim-errors")).await;
        assert_says(&failures(&report), &["new: ", "% errors"]);
        assert_eq!(shop.serving(), ["3"], "{from} to {to}");
        shop.account.converge(&with_tag(&gated(WAYS[to]), "4")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rolling_release_that_nobody_watched_is_judged_by_the_next_command() {
    let base = Shop::open(&gated(WAYS[0])).await;
    for seconds in [180, 240, 3600] {
        let shop = base.fork();
        shop.detach(deploy("sim-errors")).await;
        pass(seconds).await;
        for order in [ReleaseCommand::Wait, deploy("sim-errors")] {
            let shop = shop.fork();
            assert_ends(&shop.order(order).await, Ending::Failed);
            assert_eq!(shop.serving(), ["1"], "{seconds}");
        }
        shop.succeed(deploy("2")).await;
        shop.succeed(ROLLBACK).await;
        shop.assert_serves("1").await;
        let stack = shop.account.stack(&shop.manifest).await.unwrap();
        assert_eq!(stack.status().await.unwrap().services[0].health, Health::Healthy);
    }
    base.detach(deploy("2")).await;
    pass(3600).await;
    assert_ends(&base.order(deploy("sim-errors")).await, Ending::Failed);
    assert_eq!(base.serving(), ["2"]);
}

#[tokio::test(start_paused = true)]
async fn errors_in_its_last_minute_still_fail_it() {
    let shop = Shop::open(&gated("strategy: canary, percent: 1, interval: 5m, bake: 0s")).await;
    assert_ends(&shop.order(deploy("sim-errors")).await, Ending::Failed);
    pass(900).await;
    assert_eq!(shop.serving(), ["1"]);
}

/// Of these seeds, how many releases at a quarter of the limit are rolled back, and how many at four times it pass.
async fn misjudged(seeds: std::ops::Range<u64>) -> (usize, usize) {
    let (mut shops, mut wrong) = (Vec::new(), (0, 0));
    for way in WAYS {
        shops.push(Shop::open(&gated(way)).await.account.sandbox.snapshot());
    }
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let (way, requests, is_errors) =
            (random.usize(..WAYS.len()), [400, 1500, 20_000][random.usize(..3)], random.bool());
        for factor in [0.25, 4.0] {
            let shop = Shop { account: Account::resuming(shops[way].clone()), manifest: gated(WAYS[way]) };
            let image = match is_errors {
                true => Image { error_percent: 2.0 * factor, ..Image::default() },
                false => Image { latency_ms: Some((800.0 * factor) as u32), ..Image::default() },
            };
            shop.has_requests(requests);
            shop.account.change_world(|world| {
                (world.seed, world.load.noise) = (seed + 1, true);
                world.images.insert("nginx:2", image);
            });
            tokio::time::sleep(Duration::from_secs(random.u64(..60))).await;
            let has_passed = shop.order(deploy("2")).await.ending == Ending::Done;
            wrong.0 += usize::from(factor < 1.0 && !has_passed);
            wrong.1 += usize::from(factor > 1.0 && has_passed);
        }
    }
    wrong
}

#[tokio::test(start_paused = true)]
async fn noise_fails_no_good_release_and_passes_no_bad_one() {
    assert_eq!(misjudged(0..8).await, (0, 0));
}

#[tokio::test(start_paused = true)]
#[ignore = "it takes minutes"]
async fn nor_does_it_in_a_thousand_seeds() {
    assert_eq!(misjudged(0..1000).await, (0, 0));
}

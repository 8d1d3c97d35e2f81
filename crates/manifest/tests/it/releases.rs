use std::time::Duration;

use ecsmith_manifest::{Controller, Deploy, Peer, ReleaseStrategy, Rule, Stage, TestRoute, Traffic};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, run_with, with_service};

fn file(keys: &str) -> String {
    with_service(&format!("deploy: {{{keys}}}")) + "jobs:\n  migrate: {from: web}\n  seed: {from: web}\n"
}

#[track_caller]
fn deploy(keys: &str) -> Deploy {
    run(&file(keys)).web().deploy
}

#[test]
fn the_default_strategy_follows_the_controller() {
    assert_eq!(deploy(""), Deploy::default());
    let (controller, strategy) = (Controller::CodeDeploy, ReleaseStrategy::BlueGreen);
    assert_eq!(deploy("controller: codedeploy"), Deploy { controller, strategy, ..Deploy::default() });
    assert_eq!(deploy("controller: codedeploy, strategy: linear").strategy, ReleaseStrategy::Linear);
}

#[test]
fn times_are_whole_minutes_in_any_unit() {
    for (text, minutes) in [("0", 0), ("120s", 2), ("5m", 5), ("1h30m", 90)] {
        let read = deploy(&format!("strategy: canary, interval: {text}, bake: {text}"));
        assert_eq!([read.interval, read.bake], [Some(Duration::from_mins(minutes)); 2]);
    }
}

#[test]
fn a_rolling_release_bakes_under_alarms() {
    let read = deploy("bake: 3m, alarms: errors, approval: false");
    assert_eq!((read.bake, read.alarms), (Some(Duration::from_mins(3)), vec!["errors".to_owned()]));
}

#[test]
fn either_name_of_a_stage_means_the_same() {
    let stages = [
        ("pre_scale_up", "before_install", Stage::PreScaleUp),
        ("post_scale_up", "after_install", Stage::PostScaleUp),
        ("post_test_traffic_shift", "after_allow_test_traffic", Stage::PostTestTrafficShift),
        ("pre_production_traffic_shift", "before_allow_traffic", Stage::PreProductionTrafficShift),
        ("post_production_traffic_shift", "after_allow_traffic", Stage::PostProductionTrafficShift),
    ];
    for (in_ecs, in_codedeploy, stage) in stages {
        for name in [in_ecs, in_codedeploy] {
            let hooks = deploy(&format!("strategy: linear, hooks: {{{name}: check}}")).hooks;
            assert_eq!(hooks, [(stage, "check".to_owned())].into());
        }
    }
}

#[test]
fn approval_and_the_test_route_have_short_forms() {
    let read = deploy("strategy: blue-green, approval: manual, test: 8443");
    assert_eq!((read.approval, read.test), (true, Some(TestRoute { port: 8443, allow: None })));
    let route = deploy("strategy: blue-green, test: {port: 81, allow: [web]}").test.unwrap();
    assert_eq!(
        route.allow.unwrap(),
        [Rule { peer: Peer::Service("web".into()), traffic: Traffic::Listening }]
    );
}

#[test]
fn jobs_before_a_release_keep_their_order() {
    assert_eq!(deploy("before: [seed, migrate]").before, ["seed", "migrate"]);
    assert_eq!(deploy("before: migrate").before, ["migrate"]);
}

#[test]
fn an_environment_can_go_back_to_a_rolling_release() {
    let text = file("strategy: canary, percent: 5, approval: true")
        + "environments: {dev: {services: {web: {deploy: {strategy: null, percent: null, approval: false}}}}}";
    assert_eq!(run_with(&text, Some("dev"), &[]).web().deploy, Deploy::default());
}

#[test]
fn mistakes_in_a_release_say_what_to_write() {
    let cases = [
        "strategy: blue_green, approval: true",
        "controller: CODE_DEPLOY, bake: 1m",
        "controller: codedeploy, strategy: rolling",
        "controller: codedeploy, max_percent: 150",
        "percent: 10",
        "strategy: blue-green, interval: 1m",
        "strategy: canary, percent: 100",
        "strategy: canary, interval: 90s",
        "strategy: canary, bake: 60",
        "approval: manual",
        "test: 8443",
        "hooks: {after_install: check}",
        "strategy: canary, approval: later",
        "strategy: canary, hooks: [check]",
        "strategy: canary, hooks: {AfterInstall: check}",
        "strategy: canary, hooks: {after_install: a, post_scale_up: b}",
        "strategy: canary, hooks: {after_install: 'arn:aws:sns:us-east-1:123456789012:a'}",
        "strategy: canary, test: true",
        "strategy: canary, test: {allow: [web]}",
        "before: migrat",
        "before: web",
        "before: [seed, seed]",
        "keep_revisions: 1",
    ];
    assert_snapshot!(one_error_each(&cases, file));
}

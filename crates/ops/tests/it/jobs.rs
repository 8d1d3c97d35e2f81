//! Jobs: on demand, before a release, and on a schedule.

use ecsmith_engine::{Ending, PlanOptions};
use serde_json::json;

use crate::account::*;
use crate::platform::shop;
use crate::release_kit::*;

fn store() -> String {
    let services = [
        ("web", "http: {public: true}, deploy: {before: [migrate]}"),
        ("worker", "deploy: {before: [migrate]}"),
    ];
    shop(&services) + "jobs:\n  migrate: {from: web, command: rake migrate}\n"
}

fn account() -> Account {
    let behaviour = "commands:\n  '*rake migrate': {exits: {after: 60s, code: 0}}\n  '*rake fail': {exits: {after: 5s, code: 3}}\n\
                     output:\n  '*rake *': [one, two]\n";
    Account::in_world(&(include_str!("platform.yaml").to_owned() + behaviour))
}

async fn images_run(shop: &Shop) -> Vec<String> {
    let mut images = Vec::new();
    for call in
        shop.account.writes().into_iter().filter(|call| call.operation == "RunTask" && call.error.is_none())
    {
        let request = json!({"taskDefinition": call.input["taskDefinition"]});
        let described = shop.account.read::<ecsmith_aws::ecs::DescribeTaskDefinition>(request).await;
        images.push(
            described["taskDefinition"]["containerDefinitions"][0]["image"].as_str().unwrap().to_owned(),
        );
    }
    images
}

#[tokio::test(start_paused = true)]
async fn run_passes_the_log_on_and_succeeds_only_if_the_task_does() {
    let shop = Shop::open_in(account(), &store()).await;
    let (report, lines) = shop.run("migrate", None).await;
    assert_ends(&report, Ending::Done);
    assert_eq!(lines, ["one", "two"]);
    let (report, lines) = shop.run("web", Some("rake fail")).await;
    assert_says(&failures(&report), &["exited with code 3"]);
    assert_eq!((report.ending, lines.len()), (Ending::Failed, 2));
    let stack = shop.account.stack(&shop.manifest).await.unwrap();
    assert_says(&refusal(stack.plan_run("web", None).await), &["needs a command"]);
    assert_says(&refusal(stack.plan_run("../x", None).await), &["no job or service"]);
    shop.account.remove(&shop.manifest).await;
}

#[tokio::test(start_paused = true)]
async fn two_services_are_released_after_one_migration_on_the_new_image() {
    let shop = Shop::open_in(account(), &store()).await;
    assert_eq!(shop.count("RunTask"), 1);
    for (tag, by_up) in [("2", false), ("3", true)] {
        shop.account.sandbox.clear_calls();
        let next = with_tag(&shop.manifest, tag);
        let release = async {
            let report = if by_up {
                shop.account.up(&next).await
            } else {
                shop.order_with(&["web", "worker"], deploy(tag), PlanOptions::default()).await
            };
            assert_ends(&report, Ending::Done);
        };
        let meanwhile = async {
            pass(70).await;
            assert_eq!(
                (images_run(&shop).await, shop.count("UpdateService")),
                (vec![format!("nginx:{tag}")], 0)
            );
        };
        tokio::join!(release, meanwhile);
        assert_eq!((shop.count("RunTask"), shop.count("UpdateService")), (1, 2));
        assert_eq!(changes(&shop.account.plan(if by_up { &next } else { &shop.manifest }).await), [""; 0]);
    }
    shop.account.sandbox.clear_calls();
    shop.succeed(ROLLBACK).await;
    assert_eq!(shop.count("RunTask"), 0);
    shop.run("migrate", None).await;
    assert_says(&images_run(&shop).await.concat(), &["nginx:2@sha256:"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_job_stops_the_release_before_any_service_changes() {
    let shop = Shop::open_in(account(), &store()).await;
    let failing = edit(&with_tag(&shop.manifest, "2"), "rake migrate", "rake fail");
    assert_says(&failures(&shop.account.up(&failing).await), &["exited with code 3"]);
    assert_ends(&shop.order_with(&[], deploy("sim-missing"), PlanOptions::default()).await, Ending::Failed);
    assert_eq!(shop.count("UpdateService"), 0);
    shop.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_rerun_reattaches_to_the_job_that_is_still_running() {
    let shop = Shop::open_in(account(), &store()).await;
    shop.account.sandbox.clear_calls();
    let proposal = shop.propose(&[], &deploy("2"), PlanOptions::default()).await.unwrap();
    assert_ends(&shop.account.apply(&shop.manifest, proposal, pass(40)).await, Ending::Interrupted);
    assert_ends(&shop.order_with(&[], deploy("2"), PlanOptions::default()).await, Ending::Done);
    let next = with_tag(&shop.manifest, "3");
    let proposal = shop.account.try_plan(&next, PlanOptions::default()).await.unwrap();
    assert_ends(&shop.account.apply(&next, proposal, pass(40)).await, Ending::Interrupted);
    shop.account.converge(&next).await;
    assert_eq!(shop.count("RunTask"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_tagged_schedule_starts_its_task_and_follows_its_services_releases() {
    let job = "  report: {from: web, command: rake migrate, schedule: '*/10 * * * *', timezone: Europe/Paris}\ntags: {team: a}\n";
    let shop = Shop::open_in(account(), &(store() + job)).await;
    shop.succeed(deploy("2")).await;
    assert_ends(&shop.order(deploy("sim-unhealthy")).await, Ending::Failed);
    pass(1300).await;
    let account = &shop.account;
    assert_eq!(account.sandbox.with(|simulator| simulator.failed_invocations()).len(), 0);
    let stopped = account
        .read::<ecsmith_aws::ecs::ListTasks>(json!({"cluster": "shop", "desiredStatus": "STOPPED"}))
        .await;
    let tasks = account
        .read::<ecsmith_aws::ecs::DescribeTasks>(json!({"cluster": "shop", "tasks": stopped["taskArns"]}))
        .await;
    let containers = tasks["tasks"].as_array().unwrap().iter().map(|task| &task["containers"][0]);
    let images: Vec<_> =
        containers.filter(|it| it["name"] == "report").map(|it| it["image"].as_str().unwrap()).collect();
    assert!(
        images.iter().filter(|image| **image == "nginx:2").count() >= 2
            && !images.contains(&"nginx:sim-unhealthy"),
        "{images:?}"
    );
    shop.assert_settled().await;

    account
        .converge(&edit(
            &shop.manifest,
            "'*/10 * * * *', timezone: Europe/Paris",
            "'rate(1 hour)', retries: 1, capacity: fargate-spot",
        ))
        .await;
    account.converge(&store()).await;
    assert_eq!(account.of_kind("schedule-group"), []);
    account.converge(&shop.manifest).await;
    account.remove(&shop.manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_job_that_is_not_made_from_the_service_runs_on_its_new_image_every_time() {
    let shop = Shop::open_in(account(), &store()).await;
    for tag in ["2", "3"] {
        shop.account.sandbox.clear_calls();
        assert_ends(&shop.order_with(&["worker"], deploy(tag), PlanOptions::default()).await, Ending::Done);
        let writes = shop.account.writes();
        let mut containers = writes.iter().map(|call| &call.input["containerDefinitions"][0]);
        let container = containers.find(|container| container["name"] == "migrate").unwrap();
        assert_eq!(container["image"], json!(format!("nginx:{tag}")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_cannot_start_leaves_no_unreleased_revision_for_later_runs() {
    let shop = Shop::open_in(account(), &store()).await;
    shop.account.deny(&["ecs:RunTask"]);
    assert_ends(&shop.order(deploy("2")).await, Ending::Failed);
    shop.account.change_world(|world| world.denied.clear());
    pass(10).await;
    shop.account.sandbox.clear_calls();
    shop.run("migrate", None).await;
    assert_eq!(images_run(&shop).await, ["nginx:1"]);
}

//! An image that was released does not slip back, and a job never keeps one that failed.

use ecsmith_aws::ecs;
use ecsmith_engine::{Ending, PlanOptions};
use ecsmith_ops::{Outcome, ReleaseCommand};
use ecsmith_sim::RunShortage;
use serde_json::json;

use crate::account::*;
use crate::platform::{each, shop, web};
use crate::release_kit::*;

async fn image_of(shop: &Shop, service: &str) -> String {
    shop.account.definition(service).await["containerDefinitions"][0]["image"].as_str().unwrap().to_owned()
}

/// That of the revision which its schedule would start.
async fn scheduled_image(shop: &Shop) -> String {
    let family = shop.account.sent("CreateSchedule")["Target"]["EcsParameters"]["TaskDefinitionArn"].clone();
    let family = family.as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let newest = shop.account.read::<ecs::DescribeTaskDefinition>(json!({"taskDefinition": family})).await;
    let containers = newest["taskDefinition"]["containerDefinitions"].as_array().unwrap();
    let main = containers.iter().find(|it| it["name"] != "proxy").unwrap();
    main["image"].as_str().unwrap().split('@').next().unwrap().to_owned()
}

fn gated(way: &str) -> String {
    let services =
        [("web", &*format!("http: {{public: true}}, deploy: {{before: [migrate], {way}}}")), ("stream", "")];
    shop(&services) + "jobs: {migrate: {from: web, command: [migrate], schedule: '@yearly'}}\n"
}

#[tokio::test(start_paused = true)]
async fn a_renamed_container_or_service_and_a_new_one_from_it_get_the_released_image() {
    let released = Shop::open(&web("count: 1")).await;
    released.succeed(deploy("42")).await;
    let cases = [
        (web("container_name: app"), "web", "nginx:42"),
        (shop(&[("site", "count: 1")]), "site", "nginx:42"),
        (web("count: 1") + "  worker: {from: web, port: null}\n", "worker", "nginx:42"),
        (shop(&[("web", "count: 1"), ("other", "count: 1")]), "other", "nginx:1"),
    ];
    each(cases, async |(manifest, service, image)| {
        let shop = released.fork();
        shop.account.converge(manifest).await;
        assert_eq!(image_of(&shop, service).await, *image);
    })
    .await;
    let older = released.account.try_plan(&with_tag(&released.manifest, "0"), PlanOptions::default()).await;
    assert_says(&older.unwrap().notices.concat(), &["runs the released image nginx:42", "nginx:0"]);
}

#[tokio::test(start_paused = true)]
async fn deploy_names_what_it_leaves_behind_and_all_spans_no_repositories() {
    let shop =
        Shop::open(&shop(&[("web", "http: {path: /a}"), ("worker", ""), ("db", "image: 'postgres:16'")]))
            .await;
    assert_says(
        &refusal(shop.propose(&[], &deploy("17"), NO_WAIT).await),
        &["nginx: web, worker", "postgres: db"],
    );
    let manifest = edit(
        &shop.manifest,
        "http: {path: /a}",
        "http: {path: /b}, capacity: fargate-spot, allow: [10.0.0.0/8]",
    );
    let notices = Shop { manifest, ..shop }.propose(&["web"], &deploy("2"), NO_WAIT).await.unwrap().notices;
    assert_says(&notices.join("\n"), &["`ecsmith up`: allow, capacity, http\n", "that run nginx: worker"]);
}

#[tokio::test(start_paused = true)]
async fn a_job_runs_once_for_each_release_however_it_is_interrupted() {
    each([ROLLING, CANARY, CODEDEPLOY], async |way| {
        let opened =
            Shop::open_in(in_world("commands: {migrate: {exits: {after: 3m, code: 0}}}\n"), &gated(way))
                .await;
        for (seconds, ending) in [(60, Ending::InProgress), (235, Ending::Failed)] {
            let shop = opened.fork();
            let proposal = shop.propose(&["web"], &deploy("2"), PlanOptions::default()).await.unwrap();
            shop.account.apply(&shop.manifest, proposal, pass(60)).await;
            pass(seconds - 60).await;
            assert_ends(&shop.order(ReleaseCommand::Wait).await, ending);
            assert_eq!(shop.history().await[0], (2, Outcome::NotReleased));
            shop.succeed(deploy("2")).await;
            assert_eq!((shop.count("RunTask"), shop.history().await.len()), (1, 2));
            for tag in ["1", "2"] {
                shop.succeed(deploy(tag)).await;
            }
            assert_eq!(shop.count("RunTask"), 3);
        }
        opened.account.remove(&opened.manifest).await;
        opened.account.converge(&opened.manifest).await;
        assert_eq!(opened.count("RunTask"), 2);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_job_that_fails_or_is_cut_short_by_a_sidecar_stops_every_service_of_its_image() {
    let worlds = [
        ("commands: {migrate: {exits: {after: 20s, code: 1}}}", "exited with code 1"),
        (
            "{commands: {migrate: {exits: {after: 10m, code: 0}}}, images: {'proxy:1': {exits: {after: 20s, code: 1}}}}",
            "container proxy failed",
        ),
    ];
    each(worlds, async |(world, cause)| {
        let shop = Shop::open(&edit(
            &gated(ROLLING),
            "from: web",
            "from: web, sidecars: {proxy: {image: 'proxy:1'}}",
        ))
        .await;
        let failing = ecsmith_sim::World::from_yaml(world).unwrap();
        shop.account
            .change_world(|world| (world.commands, world.images) = (failing.commands, failing.images));
        let by_deploy = shop.order_with(&["web", "stream"], deploy("2"), PlanOptions::default()).await;
        let by_up = shop.account.up(&with_tag(&shop.manifest, "3")).await;
        for report in [by_deploy, by_up, shop.run("migrate", None).await.0] {
            assert_says(&failures(&report), &[cause]);
        }
        assert_eq!((shop.count("UpdateService"), scheduled_image(&shop).await), (0, "nginx:1".to_owned()));
        assert_says(&failures(&shop.order(ReleaseCommand::Wait).await), &["before it reached the service"]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_before_job_waits_out_a_shortage_and_does_not_inherit_spot() {
    let shop = Shop::open(&edit(&gated(ROLLING), "http:", "capacity: fargate-spot, http:")).await;
    assert!(!shop.account.sent("RunTask").to_string().contains("FARGATE_SPOT"));
    shop.account.change_world(|world| world.run_task_shortage = Some(RunShortage::Calls(3)));
    shop.succeed(deploy("2")).await;
    shop.account
        .converge(&edit(
            &edit(&shop.manifest, "nginx:1", "nginx:3"),
            "from: web",
            "from: web, capacity: fargate-spot",
        ))
        .await;
    assert!(shop.account.sent("RunTask").to_string().contains("FARGATE_SPOT"));
}

#[tokio::test(start_paused = true)]
async fn a_schedule_never_has_an_image_whose_release_failed_or_was_undone() {
    let shop = Shop::open(&gated(ROLLING)).await;
    let bad = edit(&shop.manifest, "http:", "image: 'nginx:sim-unhealthy', http:");
    assert_ends(&shop.account.up_with(&bad, NO_WAIT).await, Ending::Done);
    assert_eq!(scheduled_image(&shop).await, "nginx:1");
    assert_ends(&shop.order(ReleaseCommand::Wait).await, Ending::Failed);
    pass(600).await;
    shop.detach(deploy("2")).await;
    assert_eq!(scheduled_image(&shop).await, "nginx:1");
    shop.succeed(ReleaseCommand::Wait).await;
    assert_eq!(scheduled_image(&shop).await, "nginx:2");
    shop.detach(ROLLBACK).await;
    assert_eq!(scheduled_image(&shop).await, "nginx:1");

    let account = Account::platform();
    assert_ends(&account.up(&bad).await, Ending::Failed);
    assert!(!account.operations_written().contains(&"CreateSchedule".to_owned()));
}

fn scheduled(keys: &str) -> String {
    web(keys) + "jobs: {report: {from: web, command: [report], schedule: '@yearly'}}\n"
}

#[tokio::test(start_paused = true)]
async fn a_rollback_to_a_revision_that_fails_leaves_the_job_and_is_not_tried_again() {
    let shop = Shop::open(&scheduled("count: 1")).await;
    assert_ends(&shop.order(deploy("sim-crash")).await, Ending::Failed);
    pass(600).await;
    shop.succeed(deploy("3")).await;
    assert_ends(&shop.order(ReleaseCommand::Rollback { to: Some(2) }).await, Ending::Failed);
    pass(600).await;
    assert_eq!(scheduled_image(&shop).await, "nginx:3");
    assert!(shop.history().await.contains(&(3, Outcome::Serving)));
    shop.succeed(ROLLBACK).await;
    assert_eq!([shop.image().await, scheduled_image(&shop).await], ["nginx:1"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_job_loses_an_image_that_it_took_at_a_count_of_0_once_that_fails() {
    let idle = Shop::open(&scheduled("count: 1")).await;
    idle.account.converge(&scheduled("count: 0")).await;
    idle.succeed(deploy("sim-crash")).await;
    assert_eq!(scheduled_image(&idle).await, "nginx:sim-crash");
    assert_ends(&idle.account.up(&idle.manifest).await, Ending::Failed);
    pass(10).await;
    let [by_wait, by_up] = [(); 2].map(|()| idle.fork());
    assert_ends(&by_wait.order(ReleaseCommand::Wait).await, Ending::Failed);
    assert_ends(&by_up.account.up(&idle.manifest).await, Ending::Failed);
    for shop in [by_wait, by_up] {
        let family = shop.account.sent("RegisterTaskDefinition");
        assert_eq!(family["containerDefinitions"][0]["image"], "nginx:1");
    }
}

#[tokio::test(start_paused = true)]
async fn up_runs_a_before_job_on_the_image_that_the_service_keeps() {
    let manifest = web("env: {A: a}, deploy: {before: [migrate]}")
        + "jobs: {migrate: {image: 'nginx:1', command: [migrate]}}\n";
    let shop = Shop::open(&manifest).await;
    shop.succeed(deploy("2")).await;
    shop.account.converge(&edit(&manifest, "A: a", "A: b")).await;
    let writes = shop.account.writes();
    let drafts =
        writes.iter().filter(|call| call.input["family"].as_str().is_some_and(|it| it.contains("draft")));
    let images = Vec::from_iter(drafts.map(|call| call.input["containerDefinitions"][0]["image"].clone()));
    assert_eq!(images, ["nginx:2"; 2]);
    assert_says(shop.account.sent("RunTask")["taskDefinition"].as_str().unwrap(), &["draft"]);
}

#[tokio::test(start_paused = true)]
async fn a_before_job_waits_for_the_one_that_an_earlier_release_left_running() {
    let world = "commands: {migrate: {exits: {after: 10m, code: 0}}}\n";
    let left = Shop::open_in(in_world(world), &gated(ROLLING)).await;
    let proposal = left.propose(&["web"], &deploy("2"), PlanOptions::default()).await.unwrap();
    assert_ends(&left.account.apply(&left.manifest, proposal, pass(60)).await, Ending::Interrupted);
    for by_up in [false, true] {
        let (shop, next) = (left.fork(), with_tag(&left.manifest, "3"));
        let proposal = match by_up {
            true => shop.account.try_plan(&next, PlanOptions::default()).await,
            false => shop.propose(&["web"], &deploy("3"), PlanOptions::default()).await,
        };
        let started = shop.count("RunTask");
        let report = shop.account.apply(&next, proposal.unwrap(), pass(120)).await;
        assert_eq!(
            (shop.count("RunTask"), &*report.unfinished[0].action),
            (started, "let the last release's job end")
        );
    }
    left.succeed(deploy("3")).await;
}

#[tokio::test(start_paused = true)]
async fn settings_that_were_undone_stay_refused_where_another_tool_has_the_images() {
    let manifest = web("env: {A: a}, ignore: [image]");
    let (shop, next) = (Shop::open(&manifest).await, edit(&manifest, "A: a", "A: b"));
    shop.account.converge(&next).await;
    shop.succeed(ROLLBACK).await;
    pass(10).await;
    assert_says(&shop.account.refused(&next).await, &["was rolled back", "environment.A"]);
}

#[tokio::test(start_paused = true)]
async fn a_servers_host_is_no_change_that_waits_for_up() {
    let manifest = "name: shop\ndatabases: {main: {engine: postgres, version: 17}}\nservices:\n  web: {image: 'nginx:1', uses: {HOST: databases.main.host}}\n";
    let shop = Shop::open_in(Account::new(), manifest).await;
    assert_eq!(shop.propose(&["web"], &deploy("2"), NO_WAIT).await.unwrap().notices, [""; 0]);
    let shop = Shop { manifest: edit(manifest, "{HOST", "{USER: databases.main.user, HOST"), ..shop };
    let notices = shop.propose(&["web"], &deploy("2"), NO_WAIT).await.unwrap().notices.concat();
    assert!(notices.ends_with("`ecsmith up`: uses, containers.web.environment.USER"), "{notices}");
}

//! Releases by every strategy and both controllers, good and bad.

use ecsmith_aws::ecs;
use ecsmith_engine::{Ending, PlanOptions};
use ecsmith_ops::{ImagePolicy, Images, Outcome, ReleaseCommand};
use serde_json::json;

use crate::account::*;
use crate::platform::{each, shop, web};
use crate::release_kit::*;

const FAULTS: [(&str, &str); 4] = [
    ("sim-crash", "exited with code 1"),
    ("sim-missing", "CannotPullContainerError"),
    ("sim-oom", "raise `memory`"),
    ("sim-unhealthy", "ELB health checks"),
];

#[tokio::test(start_paused = true)]
async fn good_releases_settle_and_bad_ones_fail_with_their_cause_and_the_old_revision_serving() {
    each(EVERY_WAY, async |way| {
        let shop = Shop::open(&released_by(way)).await;
        for tag in ["2", "3", "4"] {
            shop.succeed(deploy(tag)).await;
            shop.assert_serves(tag).await;
            shop.assert_settled().await;
        }
        for (tag, cause) in FAULTS {
            let report = shop.order(deploy(tag)).await;
            assert_ends(&report, Ending::Failed);
            assert_says(&failures(&report), &[cause, ":4 is live"]);
            let now = shop.account.sandbox.with(|simulator| simulator.now());
            let since_last_stop = now.duration_since(last_stop(&shop.account).await).as_secs();
            assert!(
                since_last_stop <= 20,
                "{tag} was reported {since_last_stop} s after its last task stopped"
            );
            pass(300).await;
            shop.assert_serves("4").await;
            shop.assert_settled().await;
        }
        shop.account.remove(&shop.manifest).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn whenever_a_release_ends_under_an_abort_either_that_or_a_rollback_undoes_it() {
    each([ROLLING, BLUE_GREEN, CANARY, CODEDEPLOY], async |way| {
        let mut endings = Vec::new();
        for delay in (0..400).step_by(30) {
            let shop = Shop::open(&released_by(way)).await;
            shop.detach(deploy("2")).await;
            let abort = shop.propose(&["web"], &ReleaseCommand::Abort, PlanOptions::default()).await.unwrap();
            pass(delay).await;
            let report = shop.account.apply(&shop.manifest, abort, std::future::pending()).await;
            if report.ending == Ending::Failed {
                assert_says(&failures(&report), &["ecsmith rollback"]);
                shop.succeed(ROLLBACK).await;
            }
            shop.assert_serves("1").await;
            endings.push(report.ending);
        }
        assert_eq!((endings.first(), endings.last()), (Some(&Ending::Done), Some(&Ending::Failed)));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_first_deployment_is_not_aborted_since_nothing_came_before_it() {
    let shop = Shop { account: Account::platform(), manifest: released_by(ROLLING) };
    shop.account.up_with(&shop.manifest, NO_WAIT).await;
    let abort = shop.propose(&["web"], &ReleaseCommand::Abort, PlanOptions::default()).await;
    assert_says(&refusal(abort), &["web has no earlier release"]);
}

#[tokio::test(start_paused = true)]
async fn an_undone_image_is_no_longer_refused_once_a_deploy_has_proved_it() {
    let shop = Shop::open(&released_by(ROLLING)).await;
    let asking = with_tag(&shop.manifest, "2");
    shop.succeed(deploy("2")).await;
    shop.succeed(ROLLBACK).await;
    assert_says(&refusal(shop.plan_with(&asking, ImagePolicy::Usual).await), &["was rolled back"]);
    shop.succeed(deploy("2")).await;
    shop.account.converge(&asking).await;
    shop.assert_serves("2").await;
}

async fn last_stop(account: &Account) -> jiff::Timestamp {
    let tasks = account.read::<ecs::ListTasks>(json!({"cluster": "shop", "desiredStatus": "STOPPED"})).await;
    let request = ecsmith_aws::Structure::from_json(json!({"cluster": "shop", "tasks": tasks["taskArns"]}));
    let described = account.aws().call::<ecs::DescribeTasks>(request.unwrap()).await.unwrap();
    described.tasks.iter().filter_map(|task| task.stopped_at.or(task.stopping_at)).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn up_releases_the_same_way_under_every_reading_of_what_aws_does() {
    each([BLUE_GREEN, CODEDEPLOY], async |way| {
        let account = Account::platform();
        account.change_world(|world| {
            let quirks = &mut world.quirks;
            (quirks.blue_green_swaps_groups, quirks.first_deployment_on_primary_group) = (true, true);
            (quirks.codedeploy_drops_old_group, quirks.codedeploy_default_action_only) = (true, true);
        });
        let shop = Shop::open_in(account, &released_by(way)).await;
        for tag in ["2", "3"] {
            shop.account.converge(&with_tag(&shop.manifest, tag)).await;
            shop.assert_serves(tag).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_that_ecs_never_counts_is_rolled_back() {
    each([ROLLING, BLUE_GREEN], async |way| {
        let shop = Shop::open(&released_by(way)).await;
        shop.account.change_world(|world| world.quirks.breaker_never_counts = true);
        let report = shop.order(deploy("sim-crash")).await;
        assert_says(&failures(&report), &["does not stay up", "being rolled back"]);
        assert!(report.elapsed.as_secs() < 600);
        pass(300).await;
        shop.assert_serves("1").await;
        shop.assert_settled().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_strategy_and_the_controller_change_in_place_whichever_group_is_serving() {
    let ways = [ROLLING, CANARY, CODEDEPLOY];
    each(
        ways.into_iter().flat_map(|from| ways.map(|to| (from, to))).filter(|(from, to)| from != to),
        async |(from, to)| {
            for releases in [vec![], vec!["2"]] {
                let shop = Shop::open(&released_by(from)).await;
                for tag in releases {
                    shop.succeed(deploy(tag)).await;
                }
                let shop = Shop { manifest: released_by(to), ..shop };
                assert_eq!(shop.account.downtime(&shop.manifest).await, [""; 0]);
                shop.account.converge(&shop.manifest).await;
                shop.succeed(deploy("3")).await;
                shop.assert_serves("3").await;
                shop.assert_settled().await;
                assert_eq!(shop.count("CreateService"), 1);
            }
        },
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_route_edit_keeps_the_group_that_is_serving() {
    each([BLUE_GREEN, CODEDEPLOY], async |way| {
        let shop = Shop::open(&released_by(way)).await;
        for (tag, paths) in [("2", "[/, /a]"), ("3", "[/, /b]"), ("4", "/*")] {
            shop.succeed(deploy(tag)).await;
            shop.account.converge(&edit(&shop.manifest, "path: /*", &format!("path: {paths}"))).await;
            shop.assert_serves(tag).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_nlb_and_a_service_without_a_route_are_released_blue_green() {
    let fronts =
        [("nlb: {public: true},", BLUE_GREEN), ("nlb: {public: true},", CODEDEPLOY), ("", BLUE_GREEN)];
    each(fronts, async |(front, way)| {
        let shop = Shop::open(&web(&format!("{front} deploy: {{{way}}}"))).await;
        for tag in ["2", "3"] {
            shop.succeed(deploy(tag)).await;
            shop.assert_settled().await;
        }
        assert_eq!(shop.history().await[0], (3, Outcome::Serving));
        shop.account.remove(&shop.manifest).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_release_waits_for_approval_behind_its_test_route_until_it_is_promoted_or_aborted() {
    each([CANARY, CODEDEPLOY], async |way| {
        let shop = Shop::open(&released_by(&format!(
            "{way}, approval: true, test: {{port: 8080, allow: [0.0.0.0/0]}}"
        )))
        .await;
        assert_says(
            &refusal(shop.propose(&[], &ReleaseCommand::Promote, PlanOptions::default()).await),
            &["no release is under way"],
        );
        for (tag, verdict) in [("2", ReleaseCommand::Promote), ("3", ReleaseCommand::Abort)] {
            let report = shop.order(deploy(tag)).await;
            assert_ends(&report, Ending::InProgress);
            assert_says(&failures(&report), &["ecsmith promote"]);
            assert_ends(&shop.order(ReleaseCommand::Wait).await, Ending::InProgress);
            let test_route =
                format!("{}:8080/", shop.account.url(&shop.manifest).await.trim_end_matches('/'));
            assert_eq!(shop.account.browse(&test_route).unwrap().image, format!("nginx:{tag}"));
            shop.assert_serves(if tag == "2" { "1" } else { "2" }).await;
            shop.succeed(verdict).await;
            shop.assert_serves("2").await;
            shop.assert_settled().await;
        }
        assert_eq!(
            shop.history().await,
            [(3, Outcome::RolledBack), (2, Outcome::Serving), (1, Outcome::Worked)]
        );
        shop.account.remove(&shop.manifest).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_alarm_or_a_hook_fails_a_release() {
    let world =
        include_str!("platform.yaml").to_owned() + "  alarms: {errors: {while_running: bad, after: 20s}}\n";
    each([ROLLING, CANARY, CODEDEPLOY_CANARY], async |way| {
        let keys = format!("alarms: [errors], {way}");
        let shop = Shop::open_in(Account::in_world(&world), &released_by(&keys)).await;
        shop.succeed(deploy("2")).await;
        assert_says(&failures(&shop.order(deploy("bad")).await), &["errors"]);
        pass(600).await;
        shop.assert_serves("2").await;
        shop.account.converge(&released_by(way)).await;
    })
    .await;
    each([BLUE_GREEN, CODEDEPLOY], async |way| {
        let hooked = |function: &str| released_by(&format!("{way}, hooks: {{post_scale_up: {function}}}"));
        let shop = Shop::open(&hooked("smoke")).await;
        shop.succeed(deploy("2")).await;
        shop.account.converge(&hooked("smoke-sim-fail")).await;
        assert_ends(&shop.order(deploy("3")).await, Ending::Failed);
        pass(300).await;
        shop.assert_serves("2").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_detached_release_is_taken_up_by_wait_and_a_fix_supersedes_a_failing_one() {
    each(EVERY_WAY, async |way| {
        let shop = Shop::open(&released_by(way)).await;
        shop.detach(deploy("2")).await;
        shop.succeed(ReleaseCommand::Wait).await;
        shop.assert_serves("2").await;
        shop.detach(deploy("3")).await;
        pass(10).await;
        shop.succeed(deploy("3")).await;
        // Under CodeDeploy, `--no-wait` stays until the tasks are proven.
        let ending = if way.contains("codedeploy") { Ending::Failed } else { Ending::Done };
        assert_ends(&shop.order_with(&["web"], deploy("sim-unhealthy"), NO_WAIT).await, ending);
        pass(50).await;
        shop.succeed(deploy("5")).await;
        shop.assert_serves("5").await;
        shop.succeed(ROLLBACK).await;
        shop.assert_serves("3").await;
        assert_ends(&shop.order_with(&["web"], deploy("sim-missing"), NO_WAIT).await, ending);
        assert_ends(&shop.order(ReleaseCommand::Wait).await, Ending::Failed);
        shop.account.remove(&shop.manifest).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_rollback_ends_a_release_under_way_and_goes_further_only_when_told_where() {
    each([ROLLING, CANARY, CODEDEPLOY_CANARY], async |way| {
        let shop = Shop::open(&released_by(way)).await;
        assert_says(
            &refusal(shop.propose(&["web"], &ROLLBACK, PlanOptions::default()).await),
            &["no earlier release"],
        );
        shop.succeed(deploy("2")).await;
        shop.succeed(ReleaseCommand::Restart).await;
        shop.succeed(deploy("3")).await;
        shop.detach(deploy("4")).await;
        pass(20).await;
        let to = |revision| ReleaseCommand::Rollback { to: Some(revision) };
        for (order, tag) in [(ROLLBACK, "3"), (ROLLBACK, "3"), (to(2), "2"), (ROLLBACK, "2"), (to(3), "3")] {
            shop.succeed(order).await;
            shop.assert_serves(tag).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn up_keeps_a_released_image_until_the_manifests_own_changes_or_it_is_reset() {
    let shop = Shop::open(&released_by(ROLLING)).await;
    shop.succeed(deploy("2")).await;
    let notices = shop.plan_with(&shop.manifest, ImagePolicy::Usual).await.unwrap().notices;
    assert_says(&notices.concat(), &["keeps the released image nginx:2", "--reset-images"]);
    let other = edit(&shop.manifest, "count: 2", "count: 2, env: {A: b}");
    for (manifest, tag) in [(other.clone(), "2"), (with_tag(&other, "2"), "2"), (other.clone(), "1")] {
        shop.account.converge(&manifest).await;
        shop.assert_serves(tag).await;
    }
    shop.succeed(deploy("3")).await;
    shop.up_with(&other, ImagePolicy::Reset).await;
    shop.assert_serves("1").await;
}

#[tokio::test(start_paused = true)]
async fn after_a_rollback_up_stops_until_the_manifest_changes_or_the_user_chooses() {
    let shop = Shop::open(&released_by(ROLLING)).await;
    let bad = with_tag(&shop.manifest, "2");
    shop.account.converge(&bad).await;
    shop.succeed(ROLLBACK).await;
    assert_says(
        &shop.account.refused(&bad).await,
        &["was rolled back", "nginx:2", "--keep-images", "--redo"],
    );
    let choices = [
        (bad.clone(), ImagePolicy::Keep, "1"),
        (bad.clone(), ImagePolicy::Reset, "2"),
        (with_tag(&shop.manifest, "3"), ImagePolicy::Usual, "3"),
    ];
    for (manifest, images, tag) in choices {
        let shop = Shop { account: shop.account.fork(), manifest };
        shop.up_with(&shop.manifest, images).await;
        shop.assert_serves(tag).await;
        shop.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn deploy_refuses_what_cannot_work_and_names_other_changes_that_wait() {
    let open =
        Shop::open(&shop(&[("web", "image: '${ECR}/app:v1', secrets: {A: {secret: database}}")])).await;
    let main = |image: &str| {
        ReleaseCommand::Deploy(Images {
            main: Some(image.replace("ECR", "123456789012.dkr.ecr.us-east-1.amazonaws.com")),
            ..Images::default()
        })
    };
    let sidecar = ReleaseCommand::Deploy(Images {
        containers: [("proxy".to_owned(), "a:1".to_owned())].into(),
        ..Images::default()
    });
    let cases = [
        ("web", deploy("v9"), "there is no image"),
        ("web", main("ECR/other:v1"), "may not pull"),
        ("web", main("app:"), "is not an image"),
        ("web", sidecar, "no container `proxy`"),
        ("api", deploy("v2"), "no service `api`"),
    ];
    for (service, order, words) in cases {
        assert_says(&refusal(open.propose(&[service], &order, NO_WAIT).await), &[words]);
    }
    assert_eq!(open.propose(&["web"], &deploy("v2"), NO_WAIT).await.unwrap().notices, [""; 0]);
    let open = Shop { manifest: edit(&open.manifest, "secrets:", "count: 3, env: {B: c}, secrets:"), ..open };
    assert_says(
        &open.propose(&[], &deploy("v2"), NO_WAIT).await.unwrap().notices.concat(),
        &["environment.B", "count"],
    );
}

#[tokio::test(start_paused = true)]
async fn old_revisions_are_pruned_but_never_the_one_that_a_rollback_needs() {
    let shop = Shop::open(&released_by("keep_revisions: 2")).await;
    shop.succeed(deploy("2")).await;
    for tag in ["sim-missing", "sim-oom"] {
        assert_ends(&shop.order(deploy(tag)).await, Ending::Failed);
        pass(200).await;
    }
    shop.account.converge(&with_tag(&shop.manifest, "5")).await;
    assert_eq!(shop.history().await, [(5, Outcome::Serving), (4, Outcome::RolledBack), (2, Outcome::Worked)]);
    shop.succeed(ROLLBACK).await;
    shop.assert_serves("2").await;
}

#[tokio::test(start_paused = true)]
async fn a_slow_drain_extends_the_deadline_and_a_deadlock_ends_the_wait() {
    let shop = Shop::open(&web("nlb: {public: true, drain: 50m}")).await;
    shop.succeed(deploy("2")).await;
    let shop = Shop::open(&web("deploy: {max_percent: 150}, count: 2, ignore: [count]")).await;
    by_hand::<ecs::UpdateService>(
        &shop.account,
        json!({"cluster": "shop", "service": "web", "desiredCount": 1}),
    )
    .await;
    pass(120).await;
    let report = shop.order(deploy("2")).await;
    assert_says(&failures(&report), &["cannot start the tasks", "`deploy.max_percent`"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_cannot_start_is_explained_with_the_setting_to_change() {
    let causes = [("sim-arm64", "`architecture`"), ("sim-huge", "`ephemeral_storage`")];
    let shop = Shop::open(&released_by(ROLLING)).await;
    for (tag, fix) in causes {
        assert_says(&failures(&shop.order(deploy(tag)).await), &[fix]);
        pass(200).await;
    }
    shop.account.change_world(|world| world.quotas.extend([("L-3032A538".to_owned(), 0)]));
    assert_says(&failures(&shop.order(deploy("2")).await), &["Service Quotas"]);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_after_a_release_that_undid_itself_goes_no_further() {
    let shop = Shop::open(&released_by(ROLLING)).await;
    shop.succeed(deploy("2")).await;
    assert_ends(&shop.order(deploy("sim-crash")).await, Ending::Failed);
    pass(60).await;
    for tag in ["2", "2"] {
        shop.succeed(ROLLBACK).await;
        shop.assert_serves(tag).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_release_that_was_left_in_place_fails_again() {
    let shop = Shop::open(&web("deploy: {rollback: false}")).await;
    for _ in 0..2 {
        assert_ends(&shop.order(deploy("sim-crash")).await, Ending::Failed);
        pass(600).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_route_leaves_live_requests_where_they_are_until_it_can_serve_them() {
    let ways = [ROLLING, BLUE_GREEN, CODEDEPLOY];
    each(ways.into_iter().flat_map(|old| ways.map(|new| (old, new))), async |(old, new)| {
        let Shop { account, manifest, .. } = Shop::open(&released_by(old)).await;
        let url = format!("{}/api/x", account.url(&manifest).await.trim_end_matches('/'));
        let api = format!("  api: {{<<: *nginx, http: {{path: /api/*, public: true}}, deploy: {{{new}}}}}\n");
        // The service that gives the requests up is released in the same run.
        let both = edit(&manifest, "count: 2", "count: 2, env: {A: b}") + &api;
        assert_eq!(account.downtime(&both).await, [""; 0]);
        account.converge_serving(&both, &url).await;
        assert_eq!(account.served_by(&url), "api");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_new_route_that_never_serves_takes_no_requests_and_no_command_calls_it_open() {
    let shop = Shop::open(&released_by(ROLLING)).await;
    let url = format!("{}/api/x", shop.account.url(&shop.manifest).await.trim_end_matches('/'));
    let with_api = |keys: &str| {
        format!("{}  api: {{port: 80, http: {{path: /api/*, public: true}}, {keys}}}\n", shop.manifest)
    };
    let idle = shop.account.downtime(&with_api("image: 'nginx:1', count: 0")).await;
    assert_says(&idle.concat(), &["public.api"]);

    let shop = Shop { manifest: with_api("image: 'nginx:sim-crash'"), ..shop.fork() };
    assert_ends(&shop.account.up(&shop.manifest).await, Ending::Failed);
    assert_eq!(shop.account.served_by(&url), "web");
    let report = shop.order_with(&["api"], deploy("2"), PlanOptions::default()).await;
    assert_says(&failures(&report), &["its new route gets no requests yet", "ecsmith up"]);
    shop.account.converge_serving(&shop.manifest, &url).await;
    assert_eq!(shop.account.served_by(&url), "api");
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_all_is_refused_if_one_was_deleted_but_not_if_one_is_yet_to_be_made() {
    let one = "name: shop\nservices:\n  web: {image: 'nginx:1'}\n";
    let mut shop = Shop::open(&format!("{one}  api: {{image: 'nginx:1'}}\n")).await;
    shop.manifest += "  new: {image: 'nginx:1'}\n";
    assert_ends(&shop.order_with(&[], ReleaseCommand::Wait, PlanOptions::default()).await, Ending::Done);
    by_hand::<ecs::DeleteService>(&shop.account, json!({"cluster": "shop", "service": "api", "force": true}))
        .await;
    for seconds in [10, 7200] {
        pass(seconds).await;
        let refused = refusal(shop.propose(&[], &ReleaseCommand::Wait, PlanOptions::default()).await);
        assert_says(&refused, &["api is in the manifest, and not in ECS"]);
    }
    let restart = shop.propose(&[], &ReleaseCommand::Restart, PlanOptions::default()).await.unwrap();
    assert_eq!(
        Vec::from_iter(restart.cautions.iter().map(|it| &*it.summary)),
        ["api is in the manifest, and not in ECS"]
    );
}

#[tokio::test(start_paused = true)]
async fn nothing_may_name_a_revision_that_the_stack_would_move_or_delete() {
    let (web, job) = ("web: {image: 'nginx:1'}", "report: {image: 'busybox:1'}");
    let manifest =
        |services: &str, jobs: &str| format!("name: shop\nservices: {{{services}}}\njobs: {{{jobs}}}\n");
    let account = Account::running(&manifest(web, job)).await;
    let arn = account.service("web").await.task_definition.unwrap();
    let revision = ecsmith_ecs::short_name(&arn);
    let family = revision.strip_suffix(":1").unwrap();
    let naming = |name: &str, id: &str| format!("{name}: {{task_definition: '{id}'}}");
    let (is_anothers, would_go) = ("a revision of `web`", "but the stack made it");
    for (manifest, cause) in [
        (manifest(&format!("{web}, {}", naming("api", &arn)), job), is_anothers),
        (manifest(web, &naming("other", revision)), is_anothers),
        (manifest(&naming("web", revision), job), would_go),
        (manifest(&naming("web", family), job), would_go),
        (manifest(&naming("api", revision), job), would_go),
        (manifest(web, &naming("report", &revision.replace("web", "report"))), would_go),
    ] {
        assert_says(&refusal(account.try_plan(&manifest, PlanOptions::default()).await), &[cause]);
    }
    account.converge(&manifest(web, &naming("other", family))).await;
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_is_only_prepared_names_its_services() {
    let shop = Shop {
        account: Account::new(),
        manifest: "name: shop\nservices: {web: {image: 'nginx:1'}}\n".into(),
    };
    let refused = async || refusal(shop.propose(&[], &ReleaseCommand::Wait, PlanOptions::default()).await);
    shop.account.up_with(&shop.manifest, PlanOptions { no_services: true, ..PlanOptions::default() }).await;
    assert_says(&refused().await, &["web is in the manifest, and not in ECS"]);
    shop.account.up(&shop.manifest).await;
    shop.account.remove(&shop.manifest).await;
    assert_says(&refused().await, &["there is no stack"]);
}

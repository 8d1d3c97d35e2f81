//! Services that CodeDeploy releases, whoever asks it to.

use ecsmith_aws::{codedeploy, ecs};
use ecsmith_engine::{Ending, PlanOptions};
use serde_json::json;

use crate::account::*;
use crate::platform::each;
use crate::release_kit::*;

#[tokio::test(start_paused = true)]
async fn new_subnets_and_a_new_image_make_one_deployment_and_no_refused_call() {
    let shop = Shop::open(&released_by(CODEDEPLOY)).await;
    shop.account.sandbox.clear_calls();
    let changed = edit(
        &with_tag(&shop.manifest, "2"),
        "count: 2",
        "count: 3, subnets: [subnet-c], capacity: fargate-spot",
    );
    shop.account.converge(&changed).await;
    shop.assert_serves("2").await;
    assert_eq!(shop.count("CreateDeployment"), 1);
    let refused: Vec<_> =
        shop.account.writes().into_iter().filter_map(|call| Some((call.operation, call.error?))).collect();
    assert_eq!(refused, []);
}

#[tokio::test(start_paused = true)]
async fn a_release_from_outside_leaves_an_ignoring_manifests_plan_empty() {
    let shop =
        Shop::open(&edit(&released_by(CODEDEPLOY), "count: 2", "count: 2, ignore: [task_definition]")).await;
    let account = &shop.account;
    let mut request = account.sent("RegisterTaskDefinition");
    (request["containerDefinitions"][0]["image"], request["tags"]) = (json!("nginx:theirs"), json!(null));
    let revision =
        by_hand::<ecs::RegisterTaskDefinition>(account, request).await["taskDefinition"]["taskDefinitionArn"]
            .clone();
    let properties = json!({"TaskDefinition": revision, "LoadBalancerInfo": {"ContainerName": "web", "ContainerPort": 80}});
    let spec = json!({"version": "0.0", "Resources": [{"TargetService": {"Type": "AWS::ECS::Service", "Properties": properties}}]});
    let name = &account.sent("CreateApplication")["applicationName"];
    let revision = json!({"revisionType": "AppSpecContent", "appSpecContent": {"content": spec.to_string()}});
    by_hand::<codedeploy::CreateDeployment>(
        account,
        json!({"applicationName": name, "deploymentGroupName": name, "revision": revision}),
    )
    .await;
    for _ in 0..10 {
        pass(40).await;
        shop.assert_settled().await;
    }
    account.sandbox.with(|simulator| simulator.clear_outages());
    account.converge(&edit(&shop.manifest, "count: 2", "count: 3, subnets: [subnet-c]")).await;
    shop.assert_serves("theirs").await;
}

#[tokio::test(start_paused = true)]
async fn a_detached_release_finishes_by_itself_and_an_unrelated_up_keeps_its_image() {
    each([CODEDEPLOY, CODEDEPLOY_CANARY], async |way| {
        let shop = Shop::open(&released_by(way)).await;
        assert_ends(&shop.account.up_with(&with_tag(&shop.manifest, "2"), NO_WAIT).await, Ending::Done);
        pass(2 * 3600).await;
        shop.assert_serves("2").await;
        shop.detach(deploy("3")).await;
        shop.account
            .converge(&edit(&with_tag(&shop.manifest, "2"), "count: 2", "count: 2, env: {A: b}"))
            .await;
        shop.assert_serves("3").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_release_that_is_cut_short_is_held_short_of_traffic_until_up_takes_it_up() {
    let shop = Shop::open(&released_by(CODEDEPLOY)).await;
    let next = with_tag(&shop.manifest, "2");
    let proposal = shop.account.try_plan(&next, PlanOptions::default()).await.unwrap();
    let report = shop.account.apply(&next, proposal, pass(20)).await;
    assert_eq!(report.unfinished[0].action, ecsmith_ops::LET_GO);
    pass(900).await;
    shop.assert_serves("1").await;
    shop.account.converge(&next).await;
    shop.assert_serves("2").await;
    assert_eq!(shop.count("CreateDeployment"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_first_release_that_fails_is_put_right_by_the_next() {
    let account = Account::platform();
    let manifest = released_by(CODEDEPLOY);
    assert_says(&failures(&account.up(&with_tag(&manifest, "sim-crash")).await), &["exited with code 1"]);
    account.converge(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn exec_is_turned_on_after_a_release_has_brought_its_role() {
    let shop = Shop::open(&released_by(CODEDEPLOY)).await;
    shop.account.converge(&edit(&shop.manifest, "count: 2", "count: 2, exec: true")).await;
    shop.assert_serves("1").await;
    assert_eq!(shop.count("CreateDeployment"), 2);
}

#[tokio::test(start_paused = true)]
async fn up_withdraws_a_detached_release_that_the_manifest_no_longer_asks_for() {
    let shop = Shop::open(&released_by(CODEDEPLOY)).await;
    shop.account.up_with(&with_tag(&shop.manifest, "2"), NO_WAIT).await;
    pass(200).await;
    shop.account.converge(&shop.manifest).await;
    shop.assert_serves("1").await;
}

#[tokio::test(start_paused = true)]
async fn a_go_ahead_that_is_denied_fails_at_once() {
    let shop = Shop::open(&released_by(CODEDEPLOY)).await;
    shop.account.deny(&["codedeploy:ContinueDeployment"]);
    assert_says(&failures(&shop.order(deploy("2")).await), &["denied codedeploy:ContinueDeployment"]);
}

#[tokio::test(start_paused = true)]
async fn a_split_that_a_stop_from_outside_left_is_put_right_by_the_next_release() {
    let shop = Shop::open(&released_by(&format!("{CODEDEPLOY_CANARY}, test: {{port: 8080}}"))).await;
    let proposal = shop.propose(&["web"], &deploy("2"), Default::default()).await.unwrap();
    shop.account.apply(&shop.manifest, proposal, pass(140)).await;
    let id = &shop.account.sent("ContinueDeployment")["deploymentId"];
    by_hand::<codedeploy::StopDeployment>(
        &shop.account,
        json!({"deploymentId": id, "autoRollbackEnabled": false}),
    )
    .await;
    pass(60).await;
    shop.succeed(deploy("3")).await;
    shop.assert_serves("3").await;
}

#[tokio::test(start_paused = true)]
async fn a_deploy_that_is_run_again_during_the_bake_waits_for_its_end() {
    let shop = Shop::open(&released_by("controller: codedeploy, strategy: blue-green, bake: 10m")).await;
    let proposal = shop.propose(&["web"], &deploy("2"), PlanOptions::default()).await.unwrap();
    shop.account.apply(&shop.manifest, proposal, pass(300)).await;
    shop.assert_serves("2").await;
    shop.succeed(deploy("2")).await;
    shop.assert_settled().await;
}

//! The records of rolling deployments: statuses, revisions, alarms, stopping and replacing.

use ecsmith_aws::{ecs, elbv2};
use ecsmith_sim::{Activity, OutageCause};
use serde_json::{Value, json};

use crate::harness::{items, merged, text, wait};
use crate::shifting::Pair;

async fn rolling() -> Pair {
    let pair = Pair::new().await;
    pair.run("web:1", json!({})).await;
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
    pair
}

fn alarms(name: &str) -> Value {
    json!({"deploymentConfiguration": {"alarms": {"alarmNames": [name], "enable": true, "rollback": true}}})
}

#[tokio::test(start_paused = true)]
async fn a_record_appears_late_and_names_the_revision_of_its_deployment() {
    let pair = rolling().await;
    let first = pair.records().await.remove(0);
    let id = pair.deploy("web:2").await;
    assert_eq!(pair.records().await.len(), 1);
    assert_eq!(pair.service().await["currentServiceDeployment"], first["serviceDeploymentArn"]);

    let record = pair.finished().await;
    let revision = text(&record["targetServiceRevision"]["arn"]);
    assert!(revision.ends_with(&id.replace("ecs-svc", "/shop/web")));
    assert_eq!(record["targetServiceRevision"]["runningTaskCount"], 2);
    assert_eq!(record["sourceServiceRevisions"][0]["arn"], first["targetServiceRevision"]["arn"]);
    assert_eq!(pair.service().await["currentServiceDeployment"], record["serviceDeploymentArn"]);
    let described = call!(pair, ecs::DescribeServiceRevisions,
        {"serviceRevisionArns": [first["targetServiceRevision"]["arn"], revision + "0"]});
    assert_eq!(described["serviceRevisions"][0]["containerImages"][0]["image"], "web:1");
    assert_eq!(described["failures"][0]["reason"], "MISSING");
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn the_breaker_ends_a_record_by_whether_it_can_roll_back() {
    let pair = Pair::new().await;
    pair.run("web:sim-crash", json!({})).await;
    let first = pair.finished().await;
    assert_eq!(first["status"], "ROLLBACK_FAILED");
    assert_eq!(first["statusReason"], "No rollback candidate was found to run the rollback.");
    assert_has!(first["rollback"]["reason"], "circuit breaker");
    pair.deploy("web:sim-crash").await;
    wait(5).await;
    call!(pair, ecs::StopServiceDeployment, pair.stop_request().await);
    assert_eq!(pair.finished().await["status"], "ROLLBACK_FAILED");
    pair.deploy("web:1").await;
    let good = pair.finished().await;

    pair.deploy("web:sim-crash").await;
    let record = pair.finished().await;
    assert_eq!(record["status"], "ROLLBACK_SUCCESSFUL");
    assert_has!(record["statusReason"], "circuit breaker threshold was exceeded");
    assert_eq!(record["rollback"]["serviceRevisionArn"], good["targetServiceRevision"]["arn"]);
    assert_eq!(record["deploymentCircuitBreaker"]["status"], "TRIGGERED");

    let breaker = json!({"deploymentCircuitBreaker": {"enable": true, "rollback": false}});
    pair.update(json!({"deploymentConfiguration": breaker})).await;
    pair.deploy("web:sim-missing").await;
    assert_eq!(pair.finished().await["status"], "STOPPED");
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn stopping_rolls_back_a_crash_loop_that_the_breaker_misses() {
    let pair = rolling().await;
    pair.change_world(|world| world.quirks.breaker_never_counts = true);
    pair.deploy("web:sim-crash").await;
    wait(1800).await;
    let stop = pair.stop_request().await;
    let abort = merged(stop.clone(), json!({"stopType": "ABORT"}));
    assert_has!(refusal!(pair, ecs::StopServiceDeployment, abort), "InvalidParameterException");
    call!(pair, ecs::StopServiceDeployment, stop);
    assert_has!(refusal!(pair, ecs::StopServiceDeployment, stop), "is stopping");
    assert_eq!(pair.finished().await["status"], "ROLLBACK_SUCCESSFUL");
    assert_has!(pair.service().await["taskDefinition"], "web:1");
    assert_has!(refusal!(pair, ecs::StopServiceDeployment, stop), "ConflictException");
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn a_second_update_stops_the_first_deployment() {
    let pair = rolling().await;
    pair.deploy("web:sim-crash").await;
    wait(20).await;
    pair.deploy("web:2").await;
    assert_eq!(items(&pair.finished().await["sourceServiceRevisions"]).len(), 2);
    let statuses: Vec<_> = pair.records().await.iter().map(|record| text(&record["status"])).collect();
    assert_eq!(statuses, ["SUCCESSFUL", "STOPPED", "SUCCESSFUL"]);
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn an_alarm_rolls_back_a_deployment_whose_old_tasks_are_gone() {
    let pair = rolling().await;
    pair.update(alarms("errors")).await;
    pair.deploy("web:2").await;
    pair.record_when(|record| record["lifecycleStage"] == "BAKE_TIME").await;
    wait(280).await;
    assert_eq!(pair.rollout().await, "IN_PROGRESS");
    assert_eq!(pair.finished().await["alarms"]["status"], "MONITORING_COMPLETE");

    pair.deploy("web:bad").await;
    let record = pair.finished().await;
    assert_eq!(record["status"], "ROLLBACK_SUCCESSFUL");
    assert_eq!(record["alarms"]["triggeredAlarmNames"], json!(["errors"]));
    assert_has!(pair.events().await, "deployment failed: alarm detected.");
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn an_alarm_that_is_already_on_is_ignored() {
    let pair = rolling().await;
    pair.update(alarms("stuck")).await;
    pair.deploy("web:2").await;
    let record = pair.finished().await;
    assert_eq!([&record["status"], &record["alarms"]["status"]], ["SUCCESSFUL", "DISABLED"]);
}

#[tokio::test(start_paused = true)]
async fn the_watch_reports_each_time_that_traffic_meets_an_empty_group() {
    let pair = rolling().await;
    pair.set_rule(&[(&pair.target_group, 99), (&pair.alternate, 1)]).await;
    wait(60).await;
    assert_eq!(pair.outages().len(), 1);
    assert_has!(pair.outages()[0], "rule 1 on port 80 of shop sends traffic to target group other");

    pair.set_rule(&[(&pair.target_group, 1)]).await;
    pair.sandbox.with(|simulator| simulator.clear_outages());
    pair.update(json!({"desiredCount": 0})).await;
    wait(10).await;
    assert_eq!(pair.outages().len(), 1);
    assert_has!(pair.outages()[0], "target group web");
}

#[tokio::test(start_paused = true)]
async fn an_outage_names_its_route_and_a_rule_that_goes_diverts_its_requests() {
    let pair = Pair::new().await;
    pair.run("web:1", json!({})).await;
    wait(90).await;
    let state = pair.sandbox.with(|simulator| simulator.service_state("us-east-1", "shop", "web")).unwrap();
    assert_eq!(
        (state.activity, state.tasks.iter().filter(|it| it.takes_traffic).count()),
        (Activity::Idle, 2)
    );
    let routes = pair.sandbox.with(|simulator| simulator.served_routes());
    assert_eq!((routes.len(), &routes[0].rule), (1, &pair.rule));

    call!(pair, elbv2::DeleteRule, {"RuleArn": pair.rule});
    let outage = pair.sandbox.with(|simulator| simulator.outage_records()[0].clone());
    assert!(matches!(outage.cause, OutageCause::Diverted { rule: Some(_) }) && !outage.follows_spot_loss);
    assert_eq!(outage.route, routes[0]);
    assert!(!pair.sandbox.with(|simulator| simulator.serves(&outage.route.request)));
}

//! Tasks on hosts: where they go, how they are reached, and how they leave.

use std::collections::BTreeSet;

use ecsmith_aws::{ec2, ecs, elbv2};
use ecsmith_sim::Simulator;
use serde_json::{Value, json};

use crate::harness::{items, text, wait};
use crate::pool::{Pool, configured, on_provider, one_gpu};

async fn hosts_in_use(pool: &Pool) -> BTreeSet<String> {
    pool.tasks("RUNNING").await.iter().map(|task| text(&task["containerInstanceArn"])).collect()
}

async fn drain(pool: &Pool, host: &str) {
    call!(pool, ecs::UpdateContainerInstancesState,
        {"cluster": "shop", "containerInstances": [host], "status": "DRAINING"});
}

fn member_of(expression: &str) -> Value {
    json!({"placementConstraints": [{"type": "memberOf", "expression": expression}]})
}

#[tokio::test(start_paused = true)]
async fn a_task_that_fits_nowhere_is_reported_with_what_was_lacking() {
    let distinct = json!({"placementConstraints": [{"type": "distinctInstance"}]});
    for (mode, container, service, placed, expected) in [
        ("bridge", json!({"cpu": 2048}), json!({}), 1, "has insufficient CPU units available"),
        ("none", json!({"memory": 4096}), json!({}), 1, "has insufficient memory available"),
        ("bridge", one_gpu(), json!({}), 0, "has insufficient GPU resource available"),
        ("host", json!({"portMappings": [{"containerPort": 80}]}), json!({}), 1, "already using a port"),
        ("bridge", json!({}), distinct, 1, "DistinctInstance"),
        ("bridge", json!({}), member_of("attribute:ecs.instance-type =~ g5.*"), 0, "MemberOf"),
    ] {
        let pool = Pool::of(1, json!({})).await;
        pool.define(mode, container).await;
        pool.serve(service).await;
        wait(60).await;
        assert_has!(pool.events().await, expected);
        assert_eq!(pool.healthy(), placed, "{expected}");
    }
}

#[tokio::test(start_paused = true)]
async fn interfaces_run_out_before_memory_and_a_new_host_takes_the_rest() {
    let pool = Pool::of(1, json!({})).await;
    pool.define("awsvpc", json!({})).await;
    pool.serve(
        json!({"desiredCount": 3, "networkConfiguration": pool.placement(&pool.network.private, "DISABLED")}),
    )
    .await;
    wait(60).await;
    assert_eq!(pool.healthy(), 2);
    assert_has!(pool.events().await, "RESOURCE:ENI");
    pool.resize(2).await;
    wait(140).await;
    assert_eq!(pool.healthy(), 3);
}

#[tokio::test(start_paused = true)]
async fn expressions_select_hosts_by_their_attributes() {
    let pool = Pool::of(2, configured(r#"ECS_INSTANCE_ATTRIBUTES={"pool":"gpu"}"#)).await;
    for (filter, expected) in [
        ("attribute:pool == gpu", 2),
        ("attribute:pool!=gpu", 0),
        ("attribute:other !exists and attribute:ecs.availability-zone in [us-east-1a, us-east-1f]", 1),
        ("not(attribute:pool exists) or attribute:ecs.availability-zone not_in [us-east-1a]", 1),
    ] {
        let listed = call!(pool, ecs::ListContainerInstances, {"cluster": "shop", "filter": filter});
        assert_eq!(items(&listed["containerInstanceArns"]).len(), expected, "{filter}");
    }
    for filter in ["pool == gpu", "attribute:pool ==", &"(".repeat(1000)] {
        assert_has!(
            refusal!(pool, ecs::ListContainerInstances, {"cluster": "shop", "filter": filter}),
            "not valid"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_spread_unless_they_are_packed() {
    for (service, hosts) in
        [(json!({}), 2), (json!({"placementStrategy": [{"type": "binpack", "field": "memory"}]}), 1)]
    {
        let pool = Pool::of(2, json!({})).await;
        pool.define("bridge", json!({})).await;
        pool.serve(service).await;
        wait(60).await;
        assert_eq!(hosts_in_use(&pool).await.len(), hosts);
    }
}

#[tokio::test(start_paused = true)]
async fn bridge_tasks_serve_on_dynamic_ports_only_if_the_hosts_group_admits_them() {
    let pool = Pool::of(1, json!({})).await;
    let created = call!(pool, elbv2::CreateTargetGroup,
        {"Name": "bridge", "VpcId": pool.network.vpc, "Protocol": "HTTP", "Port": 80,
        "TargetType": "instance"});
    let group = &created["TargetGroups"][0]["TargetGroupArn"];
    call!(pool, elbv2::ModifyListener,
        {"ListenerArn": pool.listener, "DefaultActions": [{"Type": "forward", "TargetGroupArn": group}]});
    pool.define("bridge", json!({"portMappings": [{"containerPort": 80}]})).await;
    pool.serve(json!({"healthCheckGracePeriodSeconds": 600,
        "loadBalancers": [{"targetGroupArn": group, "containerName": "web", "containerPort": 80}]}))
        .await;
    wait(120).await;
    assert_has!(pool.browse().unwrap_err(), "Request timed out");

    call!(pool, ec2::AuthorizeSecurityGroupIngress,
        {"GroupId": pool.host_group, "IpPermissions": [{"IpProtocol": "tcp",
        "FromPort": 32768, "ToPort": 65535,
        "UserIdGroupPairs": [{"GroupId": pool.network.balancer_group}]}]});
    wait(200).await;
    assert_eq!((pool.browse().unwrap().image.as_str(), pool.healthy()), ("web:1", 2));
    let health = call!(pool, elbv2::DescribeTargetHealth, {"TargetGroupArn": group});
    assert_eq!(health["TargetHealthDescriptions"][0]["Target"]["Id"], pool.members("InstanceId").await[0]);
}

#[tokio::test(start_paused = true)]
async fn draining_stops_tasks_only_down_to_the_healthy_minimum() {
    for (minimum, left) in [(100, 2), (50, 1), (0, 0)] {
        let pool = Pool::of(1, json!({})).await;
        pool.define("bridge", json!({})).await;
        pool.serve(json!({"deploymentConfiguration": {"minimumHealthyPercent": minimum}})).await;
        wait(100).await;
        drain(&pool, hosts_in_use(&pool).await.first().unwrap()).await;
        wait(200).await;
        assert_eq!(pool.healthy(), left);
        pool.resize(2).await;
        assert_eq!(pool.fewest_healthy(200).await, left);
        assert_eq!((pool.healthy(), hosts_in_use(&pool).await.len()), (2, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_daemon_follows_the_hosts_and_rolls_in_place() {
    let pool = Pool::of(2, json!({})).await;
    pool.define("host", json!({"portMappings": [{"containerPort": 80}]})).await;
    assert_has!(
        refusal!(pool, ecs::CreateService, pool.hosted(json!({"schedulingStrategy": "DAEMON"}))),
        "does not support a desired count"
    );
    pool.serve(json!({"schedulingStrategy": "DAEMON", "desiredCount": null})).await;
    pool.resize(3).await;
    wait(200).await;
    assert_eq!(
        (pool.service().await["desiredCount"].as_i64(), hosts_in_use(&pool).await.len()),
        (Some(3), 3)
    );

    pool.update(json!({"forceNewDeployment": true})).await;
    wait(120).await;
    assert_eq!(
        (pool.rollout().await.as_str(), pool.healthy(), pool.tasks("STOPPED").await.len()),
        ("COMPLETED", 3, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn on_a_draining_host_daemons_go_last_and_standalone_tasks_stay() {
    let pool = Pool::of(1, json!({})).await;
    pool.define("bridge", json!({"portMappings": [{"containerPort": 80}]})).await;
    pool.serve(json!({"schedulingStrategy": "DAEMON", "desiredCount": null})).await;
    pool.serve(json!({"serviceName": "api"})).await;
    let run = call!(pool, ecs::RunTask, {"cluster": "shop", "taskDefinition": "web"});
    let host = text(&run["tasks"][0]["containerInstanceArn"]);
    wait(100).await;
    drain(&pool, &host).await;
    wait(100).await;
    assert_eq!(pool.healthy(), 1);

    call!(pool, ecs::DeleteService, {"cluster": "shop", "service": "api", "force": true});
    wait(60).await;
    let left = call!(pool, ecs::ListTasks, {"cluster": "shop", "containerInstance": host});
    assert_eq!(left["taskArns"], json!([run["tasks"][0]["taskArn"]]));
    assert_has!(
        refusal!(pool, ecs::DeregisterContainerInstance, {"cluster": "shop", "containerInstance": host}),
        "Found running tasks"
    );
}

#[tokio::test(start_paused = true)]
async fn run_task_reports_what_did_not_fit_and_repeats_for_the_same_token() {
    let pool = Pool::of(1, json!({})).await;
    pool.define("bridge", json!({"memory": 4096})).await;
    let request = json!({"cluster": "shop", "taskDefinition": "web", "count": 2, "clientToken": "once"});
    let first = call!(pool, ecs::RunTask, request);
    assert_eq!(first["failures"][0]["reason"], "RESOURCE:MEMORY");
    assert_eq!(call!(pool, ecs::RunTask, request)["tasks"][0]["taskArn"], first["tasks"][0]["taskArn"]);
    assert_eq!(pool.count("task"), 1);
}

#[tokio::test(start_paused = true)]
async fn an_account_saved_while_hosts_boot_carries_on() {
    let pool = Pool::managed(json!({})).await;
    pool.define("bridge", json!({})).await;
    pool.serve(on_provider("hosts")).await;
    for _ in 0..4 {
        wait(50).await;
        let saved = serde_json::to_string(&pool.sandbox.snapshot()).unwrap();
        let mut resumed = serde_json::from_str::<Simulator>(&saved).unwrap();
        resumed.advance_to(resumed.now() + std::time::Duration::from_secs(300));
        assert_eq!(resumed.healthy_tasks("us-east-1", "shop", "web"), 2);
    }
}

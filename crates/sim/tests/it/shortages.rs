//! Tasks for which there is no room, and images that do not fit.

use std::time::Duration;

use ecsmith_aws::{ec2, ecs, service_quotas};
use serde_json::json;

use crate::containers::Bench;
use crate::harness::{items, wait};
use crate::pool::{Pool, on_provider};
use crate::stack::everything;

#[tokio::test(start_paused = true)]
async fn an_image_is_pulled_only_on_its_own_architecture() {
    let bench = Bench::new("images: {'old:*': {built_for: amd64}}").await;
    assert_has!(
        bench.fate_of(json!({"image": "web:sim-arm64"})).await,
        "does not contain descriptor matching platform 'linux/amd64'"
    );
    for (image, fate) in [("web:sim-arm64", "RUNNING"), ("old:1", "matching platform 'linux/arm64 v8'")] {
        bench
            .define(json!({"runtimePlatform": {"cpuArchitecture": "ARM64"}}), &[json!({"image": image})])
            .await;
        assert_has!(bench.fate(json!({})).await, fate);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tasks_images_must_fit_its_ephemeral_storage_together() {
    let bench = Bench::new("images: {'model:*': {size: 15}}").await;
    assert_eq!(bench.fate_of(json!({"image": "model:1"})).await, "RUNNING");
    let two = [json!({"image": "model:1"}), json!({"name": "other", "image": "model:2"})];
    for (task, fate) in
        [(json!({}), "no space left on device"), (json!({"ephemeralStorage": {"sizeInGiB": 40}}), "RUNNING")]
    {
        bench.define(task, &two).await;
        assert_has!(bench.fate(json!({})).await, fate);
    }
}

#[tokio::test(start_paused = true)]
async fn on_a_host_an_image_must_suit_the_hosts_disk_and_architecture() {
    let large = json!({"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 100}}]});
    for (data, image, reason) in [
        (json!({}), "web:sim-huge", Some("no space left on device")),
        (large, "web:sim-huge", None),
        (json!({}), "web:sim-arm64", Some("no matching manifest for linux/amd64")),
    ] {
        let pool = Pool::of(1, data).await;
        pool.define("bridge", json!({"image": image})).await;
        pool.serve(json!({})).await;
        wait(60).await;
        match reason {
            Some(reason) => assert_has!(pool.tasks("STOPPED").await[0]["stoppedReason"], reason),
            None => assert_eq!(pool.healthy(), 2),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_fargate_quota_holds_a_service_back_until_it_is_raised() {
    let bench = Bench::new("quotas: {L-3032A538: 1}").await;
    let quota =
        call!(bench, service_quotas::GetServiceQuota, {"ServiceCode": "fargate", "QuotaCode": "L-3032A538"});
    assert_eq!(quota["Quota"]["Value"], 1.0);
    bench.run("web:1", json!({"desiredCount": 5})).await;
    wait(90).await;
    assert_eq!(bench.service().await["runningCount"], 4);
    assert_has!(
        bench.events().await,
        "was unable to place a task. Reason: You’ve reached the limit on the number of vCPUs you can run"
    );
    let reply = call!(bench, ecs::RunTask, bench.request(json!({})));
    assert!(items(&reply["tasks"]).is_empty());
    assert_has!(reply["failures"][0]["reason"], "limit on the number of vCPUs");

    bench.change_world(|world| world.quotas.clear());
    wait(400).await;
    assert_eq!(bench.rollout().await, "COMPLETED");
}

#[tokio::test(start_paused = true)]
async fn a_fargate_shortage_is_a_failure_unless_another_zone_is_offered() {
    let bench =
        Bench::new("no_capacity: [{instance_type: fargate, zone: us-east-1a}, {zone: us-east-1b}]").await;
    bench.define(json!({}), &[json!({})]).await;
    let reply = call!(bench, ecs::RunTask, bench.request(json!({})));
    assert_has!(reply["failures"][0]["reason"], "Capacity is unavailable at this time");
    let both = json!({"networkConfiguration": bench.placement(&bench.network.private, "DISABLED")});
    assert_eq!(bench.task(&bench.launch(both).await).await["availabilityZone"], "us-east-1b");
}

#[tokio::test(start_paused = true)]
async fn a_host_whose_agent_is_cut_off_takes_no_task() {
    let pool = Pool::of(1, json!({})).await;
    call!(pool, ec2::RevokeSecurityGroupEgress, {"GroupId": pool.host_group, "IpPermissions": everything()});
    pool.define("bridge", json!({})).await;
    pool.serve(json!({})).await;
    wait(10).await;
    assert_has!(pool.events().await, "encountered error \"AGENT\"");
    let reply = call!(pool, ecs::RunTask, {"cluster": "shop", "taskDefinition": "web"});
    assert_eq!(reply["failures"][0]["reason"], "AGENT");
}

#[tokio::test(start_paused = true)]
async fn fargate_spot_has_its_own_quota_and_its_own_stop_reason() {
    let bench = Bench::new("quotas: {L-3032A538: 0}").await;
    bench.change_world(|world| world.quirks.spot_lifetime = Some(Duration::from_secs(60)));
    call!(bench, ecs::PutClusterCapacityProviders,
        {"cluster": "shop", "capacityProviders": ["FARGATE_SPOT"], "defaultCapacityProviderStrategy": []});
    wait(31).await;
    bench.define(json!({}), &[json!({})]).await;
    let mut spot = on_provider("FARGATE_SPOT");
    spot["launchType"] = json!(null);
    assert_eq!(bench.fate(spot).await, "Your Spot Task was interrupted.");
}

#[tokio::test(start_paused = true)]
async fn a_shortage_for_run_task_passes_after_some_calls_or_some_time() {
    for shortage in ["{calls: 2}", "{lasts: 45s}"] {
        let bench = Bench::new(&format!("run_task_shortage: {shortage}")).await;
        bench.define(json!({}), &[json!({})]).await;
        for _ in 0..2 {
            let reply = call!(bench, ecs::RunTask, bench.request(json!({})));
            assert_has!(reply["failures"][0]["reason"], "Capacity is unavailable at this time.");
            wait(30).await;
        }
        assert_eq!(bench.fate(json!({})).await, "RUNNING");
    }
}

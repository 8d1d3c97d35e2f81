//! Auto Scaling groups.

use ecsmith_aws::{autoscaling, ec2};
use ecsmith_sim::World;
use serde_json::{Value, json};

use crate::harness::{items, wait};
use crate::pool::Pool;

fn mixed(types: &[&str], distribution: Value) -> Value {
    let overrides: Vec<_> = types.iter().map(|name| json!({"InstanceType": name})).collect();
    let template =
        json!({"LaunchTemplateSpecification": {"LaunchTemplateName": "hosts"}, "Overrides": overrides});
    json!({"LaunchTemplate": null, "DesiredCapacity": 4,
        "MixedInstancesPolicy": {"LaunchTemplate": template, "InstancesDistribution": distribution}})
}

#[tokio::test(start_paused = true)]
async fn a_template_that_could_not_launch_is_refused() {
    for (data, expected) in [
        (json!({"KeyName": "ops"}), "The key pair 'ops' does not exist"),
        (json!({"InstanceType": "m7g.large"}), "does not match the architecture 'x86_64'"),
        (json!({"IamInstanceProfile": {"Name": "absent"}}), "Invalid IAM Instance Profile name"),
        (json!({"ImageId": "ami-12345678"}), "does not exist"),
        (json!({"NetworkInterfaces": [{"DeviceIndex": 0}]}), "security groups must be a part of it"),
        (
            json!({"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 8}}]}),
            "expect size >= 30GB",
        ),
    ] {
        let pool = Pool::new().await;
        pool.template(data).await;
        assert_has!(
            refusal!(pool, autoscaling::CreateAutoScalingGroup, pool.group_request(json!({}))),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_launch_shows_only_as_an_activity() {
    let spot =
        |cap| mixed(&["g5.xlarge"], json!({"OnDemandPercentageAboveBaseCapacity": 0, "SpotMaxPrice": cap}));
    for (world, request, expected) in [
        ("quotas: {L-DB2E81BA: 0}", mixed(&["g5.xlarge"], json!({})), "current vCPU limit of 0"),
        ("quotas: {L-3819A6DF: 0}", spot(""), "Max spot instance count exceeded"),
        (
            "no_capacity: [{instance_type: g5.*}]",
            mixed(&["g5.xlarge"], json!({})),
            "sufficient g5.xlarge capacity",
        ),
        ("no_capacity: [{spot_only: true}]", spot(""), "no Spot capacity"),
        ("{}", spot("0.002"), "lower than the minimum required Spot"),
        ("{}", mixed(&["trn1.2xlarge"], json!({})), "not supported in your requested Availability Zone"),
    ] {
        let pool = Pool::new().await;
        let given = World::from_yaml(world).unwrap();
        pool.change_world(|world| (world.quotas, world.no_capacity) = (given.quotas, given.no_capacity));
        pool.template(json!({})).await;
        call!(pool, autoscaling::CreateAutoScalingGroup, pool.group_request(request));
        wait(30).await;
        assert_has!(pool.activities().await, expected);
        assert_eq!(pool.count("instance"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_latest_version_fails_the_next_launch() {
    let pool = Pool::of(0, json!({})).await;
    call!(pool, ec2::CreateLaunchTemplateVersion,
        {"LaunchTemplateName": "hosts", "SourceVersion": "1", "LaunchTemplateData": {"KeyName": "ops"}});
    pool.resize(1).await;
    wait(20).await;
    assert_has!(pool.activities().await, "The key pair 'ops' does not exist. Launching EC2 instance failed.");
    pool.change_world(|world| world.key_pairs.push("ops".into()));
    wait(200).await;
    assert_eq!(pool.hosts().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn launches_are_retried_ever_more_slowly_until_one_works() {
    let pool = Pool::new().await;
    pool.change_world(|world| world.quotas = [("L-1216C47A".into(), 2)].into());
    pool.launch(2, json!({})).await;
    wait(800).await;
    assert_eq!(pool.activities().await.matches("\"Failed\"").count(), 4);
    pool.change_world(|world| world.quotas.clear());
    wait(100).await;
    assert_eq!(pool.members("AvailabilityZone").await, ["us-east-1a", "us-east-1b"]);
}

#[tokio::test(start_paused = true)]
async fn a_mixed_policy_keeps_its_spot_share_and_falls_back_to_other_types() {
    let pool = Pool::new().await;
    pool.change_world(|world| {
        *world = World {
            quirks: world.quirks.clone(),
            ..World::from_yaml("no_capacity: [{instance_type: m5.*}]").unwrap()
        }
    });
    pool.template(json!({})).await;
    let distribution = json!({"OnDemandBaseCapacity": 1, "OnDemandPercentageAboveBaseCapacity": 25});
    call!(
        pool,
        autoscaling::CreateAutoScalingGroup,
        pool.group_request(mixed(&["m5.large", "m6i.large"], distribution))
    );
    wait(30).await;
    assert_eq!(pool.members("InstanceType").await, ["m6i.large"; 4]);
    let described = call!(pool, ec2::DescribeInstances, {});
    let is_spot = |reservation: &&Value| reservation["Instances"][0]["InstanceLifecycle"] == "spot";
    assert_eq!(items(&described["Reservations"]).iter().filter(is_spot).count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_terminated_instance_is_replaced_and_bounds_move_the_desired_capacity() {
    let pool = Pool::of(1, json!({})).await;
    let first = pool.members("InstanceId").await;
    call!(pool, ec2::TerminateInstances, {"InstanceIds": first});
    wait(100).await;
    assert_ne!(pool.members("InstanceId").await, first);
    assert_eq!(pool.members("LifecycleState").await, ["InService"]);

    call!(pool, autoscaling::UpdateAutoScalingGroup, {"AutoScalingGroupName": "hosts", "MinSize": 2});
    assert_eq!(pool.scaling_group().await["DesiredCapacity"], 2);
    let terminate = |id: &str| json!({"InstanceId": id, "ShouldDecrementDesiredCapacity": true});
    let id = pool.members("InstanceId").await.remove(0);
    assert_has!(
        refusal!(pool, autoscaling::TerminateInstanceInAutoScalingGroup, terminate(&id)),
        "min size constraint"
    );
    assert_has!(
        refusal!(pool, autoscaling::TerminateInstanceInAutoScalingGroup, terminate(&first[0])),
        "not found"
    );
}

#[tokio::test(start_paused = true)]
async fn a_hook_holds_an_instance_until_it_is_completed_or_times_out() {
    let pool = Pool::of(2, json!({})).await;
    call!(pool, autoscaling::PutLifecycleHook, {"AutoScalingGroupName": "hosts", "LifecycleHookName": "drain",
        "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"});
    pool.resize(0).await;
    wait(600).await;
    assert_eq!(pool.members("LifecycleState").await, ["Terminating:Wait"; 2]);
    assert_has!(
        refusal!(pool, autoscaling::DeleteAutoScalingGroup, {"AutoScalingGroupName": "hosts"}),
        "ScalingActivityInProgress"
    );

    call!(pool, autoscaling::CompleteLifecycleAction,
        {"AutoScalingGroupName": "hosts", "LifecycleHookName": "drain",
        "InstanceId": pool.members("InstanceId").await[0], "LifecycleActionResult": "CONTINUE"});
    wait(100).await;
    assert_eq!(pool.count("instance"), 1);
    wait(3100).await;
    assert_eq!(pool.count("instance"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_termination_policy_that_never_answers_stops_scale_in_but_not_a_forced_delete() {
    let pool = Pool::of(1, json!({})).await;
    call!(pool, autoscaling::UpdateAutoScalingGroup, {"AutoScalingGroupName": "hosts", "DesiredCapacity": 0,
        "TerminationPolicies": ["arn:aws:lambda:us-east-1:123456789012:function:choose"]});
    wait(7200).await;
    assert_eq!(pool.members("LifecycleState").await, ["InService"]);

    call!(pool, autoscaling::DeleteAutoScalingGroup, {"AutoScalingGroupName": "hosts", "ForceDelete": true});
    assert_eq!(pool.scaling_group().await["Status"], "Delete in progress");
    wait(100).await;
    assert_eq!(
        ["auto-scaling-group", "instance", "volume", "container-instance"].map(|kind| pool.count(kind)),
        [0; 4]
    );
}

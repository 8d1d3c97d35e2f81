//! Capacity providers: managed scaling and draining, Managed Instances, and teardown.

use ecsmith_aws::{autoscaling, ecs, iam};
use serde_json::{Value, json};

use crate::harness::{merged, wait};
use crate::pool::{GPU, Pool, on_provider, one_gpu};
use crate::stack::trust;

/// Two tasks, each on a GPU host of its own.
async fn serving() -> Pool {
    let pool = Pool::managed(
        json!({"InstanceType": "g5.xlarge", "ImageId": format!("resolve:ssm:/aws/service/{GPU}")}),
    )
    .await;
    pool.define("bridge", one_gpu()).await;
    pool.serve(on_provider("hosts")).await;
    wait(300).await;
    assert_eq!(pool.healthy(), 2);
    pool
}

async fn provider(pool: &Pool, name: &str) -> Value {
    call!(pool, ecs::DescribeCapacityProviders, {"capacityProviders": [name]})["capacityProviders"][0].take()
}

async fn delete_service(pool: &Pool) {
    call!(pool, ecs::DeleteService, {"cluster": "shop", "service": "web", "force": true});
    wait(60).await;
}

async fn force_delete_group(pool: &Pool) {
    call!(pool, autoscaling::DeleteAutoScalingGroup, {"AutoScalingGroupName": "hosts", "ForceDelete": true});
    wait(100).await;
}

#[tokio::test(start_paused = true)]
async fn a_provider_is_refused_for_a_group_that_does_not_suit_it() {
    let pool = Pool::of(0, json!({})).await;
    let request = |name, protection| {
        json!({"name": name, "autoScalingGroupProvider": {"autoScalingGroupArn": "hosts",
            "managedScaling": {"status": "ENABLED"}, "managedTerminationProtection": protection}})
    };
    assert_has!(
        refusal!(pool, ecs::CreateCapacityProvider, request("ecs-a", "DISABLED")),
        "cannot be prefixed"
    );
    assert_has!(refusal!(pool, ecs::CreateCapacityProvider, request("a", "ENABLED")), "protection setting");
    call!(pool, ecs::CreateCapacityProvider, request("a", "DISABLED"));
    assert_has!(refusal!(pool, ecs::CreateCapacityProvider, request("a", "DISABLED")), "already exists");
    assert_has!(refusal!(pool, ecs::CreateCapacityProvider, request("b", "DISABLED")), "already being used");

    let updated = call!(pool, ecs::UpdateCapacityProvider,
        {"name": "a", "autoScalingGroupProvider": {"managedScaling": {"targetCapacity": 80}}});
    let scaling = &updated["capacityProvider"]["autoScalingGroupProvider"]["managedScaling"];
    assert_eq!([&scaling["targetCapacity"], &scaling["instanceWarmupPeriod"]], [80, 300]);
}

#[tokio::test(start_paused = true)]
async fn one_waiting_task_starts_two_hosts_and_the_idle_one_goes_after_a_quarter_of_an_hour() {
    let pool = Pool::managed(json!({})).await;
    pool.define("bridge", json!({})).await;
    pool.serve(merged(on_provider("hosts"), json!({"desiredCount": 1}))).await;
    wait(10).await;
    assert_eq!(pool.tasks("RUNNING").await[0]["lastStatus"], "PROVISIONING");
    wait(900).await;
    assert_eq!((pool.healthy(), pool.count("instance")), (1, 2));
    assert_eq!(pool.fewest_healthy(400).await, 1);
    assert_eq!(pool.count("instance"), 1);
    assert_eq!(pool.incidents(), "");
}

#[tokio::test(start_paused = true)]
async fn a_task_that_no_host_could_hold_causes_no_scaling_and_is_given_up() {
    let pool = Pool::managed(json!({})).await;
    pool.define("bridge", json!({"memory": 8192})).await;
    pool.serve(on_provider("hosts")).await;
    wait(1850).await;
    assert_eq!(pool.count("instance"), 0);
    assert_eq!(pool.tasks("STOPPED").await[0]["stopCode"], "TaskFailedToStart");
}

#[tokio::test(start_paused = true)]
async fn hosts_from_before_the_provider_are_not_its_own_and_never_scale_in() {
    let pool = Pool::new().await;
    pool.template(json!({})).await;
    call!(
        pool,
        autoscaling::CreateAutoScalingGroup,
        pool.group_request(json!({"DesiredCapacity": 2, "NewInstancesProtectedFromScaleIn": true}))
    );
    wait(20).await;
    pool.provide().await;
    wait(3600).await;
    assert!(pool.hosts().await.iter().all(|host| host["capacityProviderName"].is_null()));
    assert_eq!(
        (pool.scaling_group().await["DesiredCapacity"].as_i64(), pool.count("instance")),
        (Some(0), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn managed_draining_holds_a_host_until_its_task_runs_elsewhere() {
    let pool = serving().await;
    let old = pool.members("InstanceId").await.remove(0);
    call!(pool, autoscaling::TerminateInstanceInAutoScalingGroup,
        {"InstanceId": old, "ShouldDecrementDesiredCapacity": false});
    assert_eq!(pool.fewest_healthy(400).await, 2);
    assert!(!pool.members("InstanceId").await.contains(&old));
    assert_has!(pool.tasks("STOPPED").await[0]["stoppedReason"], "DRAINING state");
    assert_eq!(pool.incidents(), "");
}

#[tokio::test(start_paused = true)]
async fn scaling_to_zero_after_detaching_the_provider_hangs_on_protected_hosts() {
    let pool = serving().await;
    let detach = json!({"cluster": "shop", "capacityProviders": [], "defaultCapacityProviderStrategy": []});
    assert_has!(refusal!(pool, ecs::PutClusterCapacityProviders, detach), "is in use and cannot be removed");
    delete_service(&pool).await;
    pool.attach(json!([])).await;
    pool.resize(0).await;
    wait(7200).await;
    assert_has!(pool.activities().await, "all remaining instances are protected from scale-in");
    assert_has!(
        refusal!(pool, autoscaling::DeleteAutoScalingGroup, {"AutoScalingGroupName": "hosts"}),
        "ResourceInUse"
    );
    assert_has!(refusal!(pool, ecs::DeleteCluster, {"cluster": "shop"}), "Container Instances are active");
}

#[tokio::test(start_paused = true)]
async fn hosts_whose_role_went_first_hang_on_the_hook_and_leave_container_instances_behind() {
    let pool = serving().await;
    delete_service(&pool).await;
    assert_has!(
        refusal!(pool, iam::DeleteInstanceProfile, {"InstanceProfileName": "host"}),
        "DeleteConflict"
    );
    call!(pool, iam::RemoveRoleFromInstanceProfile, {"InstanceProfileName": "host", "RoleName": "host"});
    assert_has!(pool.incidents(), "role host was taken out of its instance profile");
    call!(pool, autoscaling::SetInstanceProtection, {"AutoScalingGroupName": "hosts",
        "InstanceIds": pool.members("InstanceId").await, "ProtectedFromScaleIn": false});
    pool.resize(0).await;
    wait(3000).await;
    assert_eq!(pool.members("LifecycleState").await, ["Terminating:Wait"; 2]);

    force_delete_group(&pool).await;
    assert_eq!(pool.count("instance"), 0);
    assert_has!(
        refusal!(pool, ecs::DeleteCluster, {"cluster": "shop"}),
        "The Cluster cannot be deleted while Container Instances are active or draining."
    );
    for host in pool.hosts().await {
        call!(pool, ecs::DeregisterContainerInstance,
            {"cluster": "shop", "containerInstance": host["containerInstanceArn"]});
    }
    call!(pool, ecs::DeleteCluster, {"cluster": "shop"});
}

#[tokio::test(start_paused = true)]
async fn a_forced_delete_kills_running_tasks_and_a_provider_goes_only_once_detached() {
    let pool = serving().await;
    force_delete_group(&pool).await;
    assert_has!(pool.incidents(), "of service web was running on it");
    assert_eq!((pool.healthy(), pool.count("container-instance")), (0, 0));
    delete_service(&pool).await;

    call!(pool, ecs::DeleteCapacityProvider, {"capacityProvider": "hosts"});
    assert_has!(provider(&pool, "hosts").await["updateStatusReason"], "associated with cluster: shop");
    pool.attach(json!([])).await;
    call!(pool, ecs::DeleteCapacityProvider, {"capacityProvider": "hosts"});
    wait(30).await;
    assert_eq!(provider(&pool, "hosts").await["status"], "INACTIVE");
}

#[tokio::test(start_paused = true)]
async fn quirks_make_a_provider_block_its_group_and_container_instances_outlive_it() {
    let pool = serving().await;
    pool.change_world(|world| {
        world.quirks.provider_blocks_group_deletion = true;
        world.quirks.container_instances_outlive_hosts = true;
    });
    delete_service(&pool).await;
    assert_has!(
        refusal!(pool, autoscaling::DeleteAutoScalingGroup,
            {"AutoScalingGroupName": "hosts", "ForceDelete": true}),
        "ResourceInUse"
    );
    pool.attach(json!([])).await;
    force_delete_group(&pool).await;
    assert_eq!((pool.count("instance"), pool.count("container-instance")), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_service_rolls_from_its_launch_type_to_a_provider_and_back() {
    let pool = Pool::managed(json!({})).await;
    pool.run("web:1", json!({})).await;
    wait(90).await;
    let both = json!([{"capacityProvider": "hosts", "weight": 1}, {"capacityProvider": "FARGATE"}]);
    assert_has!(
        refusal!(pool, ecs::UpdateService,
            {"cluster": "shop", "service": "web", "capacityProviderStrategy": both}),
        "cannot contain a mix"
    );
    for (change, launch_type) in
        [(on_provider("hosts"), "EC2"), (json!({"capacityProviderStrategy": []}), "FARGATE")]
    {
        pool.update(merged(change, json!({"forceNewDeployment": true}))).await;
        assert_eq!(pool.fewest_healthy(400).await, 2);
        assert_eq!(pool.rollout().await, "COMPLETED");
        assert!(pool.tasks("RUNNING").await.iter().all(|task| task["launchType"] == launch_type));
        assert!(pool.browse().is_ok());
    }
}

/// A service on a Managed Instances provider whose hosts have a role of this name.
async fn on_managed_instances(role: &str) -> Pool {
    let pool = Pool::new().await;
    pool.profile(role, "arn:aws:iam::aws:policy/AmazonECSInstanceRolePolicyForManagedInstances").await;
    let created = call!(pool, iam::CreateRole,
        {"RoleName": "infra", "AssumeRolePolicyDocument": trust("ecs.amazonaws.com")});
    call!(pool, iam::AttachRolePolicy, {"RoleName": "infra",
        "PolicyArn": "arn:aws:iam::aws:policy/AmazonECSInfrastructureRolePolicyForManagedInstances"});
    wait(10).await;
    call!(pool, ecs::CreateCapacityProvider, {"name": "auto", "cluster": "shop", "managedInstancesProvider": {
        "infrastructureRoleArn": created["Role"]["Arn"], "instanceLaunchTemplate": {
            "ec2InstanceProfileArn": format!("arn:aws:iam::123456789012:instance-profile/{role}"),
            "networkConfiguration": {"subnets": pool.network.private,
            "securityGroups": [pool.host_group]}}}});
    assert_eq!(provider(&pool, "auto").await["status"], "PROVISIONING");
    wait(30).await;
    call!(pool, ecs::RegisterTaskDefinition, {"family": "web", "networkMode": "host", "memory": "512",
        "requiresCompatibilities": ["MANAGED_INSTANCES"],
        "containerDefinitions": [merged(one_gpu(), json!({"name": "web", "image": "web:1"}))]});
    pool.serve(on_provider("auto")).await;
    wait(200).await;
    pool
}

#[tokio::test(start_paused = true)]
async fn managed_instances_come_on_demand_stay_on_the_cluster_and_block_its_deletion() {
    let pool = on_managed_instances("ecsInstanceRole-shop").await;
    assert_eq!((pool.healthy(), pool.count("instance")), (2, 2));
    pool.attach(json!(["FARGATE"])).await;
    let cluster = call!(pool, ecs::DescribeClusters, {"clusters": ["shop"]});
    assert_eq!(cluster["clusters"][0]["capacityProviders"], json!(["FARGATE", "auto"]));

    delete_service(&pool).await;
    wait(400).await;
    assert_eq!(pool.count("instance"), 0);
    assert_has!(refusal!(pool, ecs::DeleteCluster, {"cluster": "shop"}), "ClusterContainsCapacityProvider");
    call!(pool, ecs::DeleteCapacityProvider, {"capacityProvider": "auto"});
    wait(30).await;
    call!(pool, ecs::DeleteCluster, {"cluster": "shop"});
}

#[tokio::test(start_paused = true)]
async fn the_managed_policy_passes_only_roles_named_for_it() {
    let pool = on_managed_instances("shop-hosts").await;
    assert_eq!(pool.count("instance"), 0);
    assert_has!(pool.events().await, "not authorized to perform: iam:PassRole");
}

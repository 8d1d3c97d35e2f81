//! A service's target groups and Classic balancers.

use ecsmith_aws::{ec2, ecs, elb, elbv2};
use ecsmith_sim::World;
use serde_json::{Value, json};

use crate::harness::{items, text, wait};
use crate::pool::Pool;
use crate::stack::{Stack, http_from};

fn entry(group: &str, container: &str, port: u16) -> Value {
    json!({"targetGroupArn": group, "containerName": container, "containerPort": port})
}

/// Registers a revision of `web` with a sidecar that has these port mappings.
async fn define_sidecar(stack: &Stack, mappings: Value) {
    call!(stack, ecs::RegisterTaskDefinition, {"family": "web", "networkMode": "awsvpc", "cpu": "256",
        "memory": "512", "requiresCompatibilities": ["FARGATE"], "containerDefinitions": [
            {"name": "web", "image": "web:1", "portMappings": [{"containerPort": 80}]},
            {"name": "side", "image": "side:1", "portMappings": mappings}]});
}

async fn listen(stack: &Stack, balancer: &str, protocol: &str, group: &str) {
    call!(stack, elbv2::CreateListener, {"LoadBalancerArn": balancer, "Protocol": protocol, "Port": 9000,
        "DefaultActions": [{"Type": "forward", "TargetGroupArn": group}]});
}

#[tokio::test(start_paused = true)]
async fn a_deployment_waits_until_every_target_group_finds_its_tasks_healthy() {
    let stack = Stack::serving().await;
    let side = stack.target_group(&stack.network.vpc, "side").await;
    listen(&stack, &stack.balancer, "HTTP", &side).await;
    define_sidecar(&stack, json!([{"containerPort": 9000}])).await;
    let both = json!([entry(&stack.target_group, "web", 80), entry(&side, "side", 9000)]);
    stack
        .update(json!({"taskDefinition": "web", "loadBalancers": both, "healthCheckGracePeriodSeconds": 900}))
        .await;
    wait(300).await;
    assert_eq!(stack.rollout().await, "IN_PROGRESS");
    call!(stack, ec2::AuthorizeSecurityGroupIngress, {"GroupId": stack.network.task_group,
        "IpProtocol": "tcp", "FromPort": 9000, "ToPort": 9000, "CidrIp": "10.0.0.0/16"});
    wait(150).await;
    assert_eq!(stack.rollout().await, "COMPLETED");

    assert_eq!(items(&stack.update(json!({"loadBalancers": both})).await["deployments"]).len(), 1);
    assert_eq!(items(&stack.update(json!({"loadBalancers": []})).await["deployments"]).len(), 2);
    wait(200).await;
    let health = call!(stack, elbv2::DescribeTargetHealth, {"TargetGroupArn": side});
    assert_eq!(health["TargetHealthDescriptions"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_udp_target_group_needs_a_port_that_is_mapped_for_udp_alone() {
    let stack = Stack::new().await;
    let balancer = call!(stack, elbv2::CreateLoadBalancer, {"Name": "dns", "Type": "network",
        "Subnets": stack.network.public});
    let group = call!(stack, elbv2::CreateTargetGroup,
        {"Name": "dns", "VpcId": stack.network.vpc, "Protocol": "UDP", "Port": 53, "TargetType": "ip"});
    let group = text(&group["TargetGroups"][0]["TargetGroupArn"]);
    listen(&stack, &text(&balancer["LoadBalancers"][0]["LoadBalancerArn"]), "UDP", &group).await;
    let request = stack.service_request(json!({"loadBalancers": [entry(&group, "side", 53)]}));
    let [tcp, udp] = ["tcp", "udp"].map(|protocol| json!({"containerPort": 53, "protocol": protocol}));
    for (mappings, expected) in [
        (json!([tcp]), "did not have a container port 53"),
        (json!([tcp, udp]), "more than one port mapping"),
    ] {
        define_sidecar(&stack, mappings).await;
        assert_has!(refusal!(stack, ecs::CreateService, request), expected);
    }
    define_sidecar(&stack, json!([udp])).await;
    assert_eq!(
        call!(stack, ecs::CreateService, request)["service"]["loadBalancers"],
        request["loadBalancers"]
    );
}

#[tokio::test(start_paused = true)]
async fn each_entry_names_one_target_group_or_one_classic_balancer() {
    let stack = Stack::new().await;
    stack.register(json!({"image": "web:1"})).await;
    let group = entry(&stack.target_group, "web", 80);
    let classic = json!({"loadBalancerName": "legacy", "containerName": "web", "containerPort": 80});
    for (entries, expected) in [
        (json!(vec![&group; 6]), "at most 5 items"),
        (json!([group, group]), "Duplicate targetGroupArn"),
        (json!([{"containerName": "web", "containerPort": 80}]), "cannot both be blank"),
        (json!([{"targetGroupArn": stack.target_group, "loadBalancerName": ""}]), "cannot both be specified"),
        (json!([group, classic]), "must be the only load balancer"),
        (json!([classic]), "not supported with the awsvpc network mode"),
    ] {
        let request = stack.service_request(json!({"loadBalancers": entries}));
        assert_has!(refusal!(stack, ecs::CreateService, request), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_classic_balancer_gets_the_host_of_each_task_with_a_fixed_port() {
    let pool = Pool::of(2, json!({})).await;
    let network = &pool.network;
    let legacy = json!({"subnets": network.public, "security_groups": [network.balancer_group]});
    let mut world = pool.sandbox.with(|simulator| simulator.world().clone());
    world.existing = serde_json::from_value(json!({"classic_load_balancers": {"legacy": legacy}})).unwrap();
    add_to(&pool, world).await;
    call!(pool, ec2::AuthorizeSecurityGroupIngress,
        {"GroupId": pool.host_group, "IpPermissions": http_from(&network.balancer_group)});
    let behind = |name| {
        json!({"loadBalancers": [{"loadBalancerName": name,
        "containerName": "web", "containerPort": 80}]})
    };

    pool.define("bridge", json!({"portMappings": [{"containerPort": 80}]})).await;
    assert_has!(refusal!(pool, ecs::CreateService, pool.hosted(behind("legacy"))), "dynamic host port");
    pool.define("bridge", json!({"portMappings": [{"containerPort": 80, "hostPort": 80}]})).await;
    assert_has!(refusal!(pool, ecs::CreateService, pool.hosted(behind("other"))), "validate the listeners");
    pool.serve(behind("legacy")).await;
    wait(180).await;
    let states =
        call!(pool, elb::DescribeInstanceHealth, {"LoadBalancerName": "legacy"})["InstanceStates"].take();
    assert_eq!(items(&states).iter().map(|state| &state["State"]).collect::<Vec<_>>(), ["InService"; 2]);
    assert_eq!(pool.rollout().await, "COMPLETED");
}

/// Lets the sandbox's clock catch up with the time that making the world's resources took.
async fn add_to(stack: &Stack, world: World) {
    let took = stack.sandbox.with(|simulator| {
        let before = simulator.now();
        simulator.replace_world(world).unwrap();
        simulator.now().duration_since(before)
    });
    tokio::time::sleep(took.unsigned_abs()).await;
}

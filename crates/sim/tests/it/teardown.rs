//! What blocks a deletion, what lingers, and what harm the wrong order does.

use ecsmith_aws::{ec2, ecs, elbv2, iam, logs};
use serde_json::json;

use crate::harness::wait;
use crate::stack::{LOG_GROUP, Stack};

async fn delete_service(stack: &Stack) {
    call!(stack, ecs::DeleteService, {"cluster": "shop", "service": "web", "force": true});
    while stack.service().await["status"] != "INACTIVE" {
        wait(1).await;
    }
}

async fn delete_role(stack: &Stack) {
    call!(stack, iam::DeleteRolePolicy, {"RoleName": "execution", "PolicyName": "run"});
    call!(stack, iam::DeleteRole, {"RoleName": "execution"});
}

#[tokio::test(start_paused = true)]
async fn whatever_is_in_use_refuses_to_go() {
    let stack = Stack::serving().await;
    let network = &stack.network;
    let before = stack.sandbox.with(|simulator| simulator.inventory());
    for (refusal, expected) in [
        (refusal!(stack, ecs::DeleteService, {"cluster": "shop", "service": "web"}), "scaled above 0"),
        (refusal!(stack, ecs::DeleteCluster, {"cluster": "shop"}), "ClusterContainsServicesException"),
        (refusal!(stack, elbv2::DeleteTargetGroup, {"TargetGroupArn": stack.target_group}), "ResourceInUse"),
        (refusal!(stack, iam::DeleteRole, {"RoleName": "execution"}), "DeleteConflict"),
        (
            refusal!(stack, ec2::DeleteSecurityGroup, {"GroupId": network.task_group}),
            "has a dependent object",
        ),
        (refusal!(stack, ec2::DeleteSubnet, {"SubnetId": network.private[0]}), "DependencyViolation"),
        (
            refusal!(stack, ec2::DeleteRouteTable, {"RouteTableId": network.public_table}),
            "DependencyViolation",
        ),
        (refusal!(stack, ec2::ReleaseAddress, {"AllocationId": network.address}), "InvalidIPAddress.InUse"),
        (
            refusal!(stack, ec2::DetachInternetGateway,
                {"InternetGatewayId": network.gateway, "VpcId": network.vpc}),
            "mapped public",
        ),
        (
            refusal!(stack, ec2::DeleteInternetGateway, {"InternetGatewayId": network.gateway}),
            "DependencyViolation",
        ),
        (refusal!(stack, ec2::DeleteVpc, {"VpcId": network.vpc}), "DependencyViolation"),
    ] {
        assert_has!(refusal, expected);
    }
    assert_eq!(stack.sandbox.with(|simulator| simulator.inventory()), before);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_service_drains_then_lingers_then_goes() {
    let stack = Stack::serving().await;
    assert_eq!(
        call!(stack, ecs::DeleteService,
            {"cluster": "shop", "service": "web", "force": true})["service"]["status"],
        "DRAINING"
    );
    assert_eq!(call!(stack, ecs::ListServices, {"cluster": "shop"})["serviceArns"], json!([]));
    assert_has!(refusal!(stack, ecs::CreateService, stack.service_request(json!({}))), "still Draining");
    assert_has!(
        refusal!(stack, ecs::UpdateService, {"cluster": "shop", "service": "web"}),
        "ServiceNotActiveException"
    );
    delete_service(&stack).await;
    assert_has!(refusal!(stack, ecs::DeleteCluster, {"cluster": "shop"}), "ClusterContainsTasksException");
    wait(3700).await;
    assert!(stack.service().await.is_null());
}

#[tokio::test(start_paused = true)]
async fn an_inactive_services_name_can_be_used_again() {
    let stack = Stack::serving().await;
    delete_service(&stack).await;
    stack.run("web:2", json!({})).await;
    wait(7200).await;
    assert_eq!(
        (stack.rollout().await.as_str(), stack.browse().unwrap().image.as_str()),
        ("COMPLETED", "web:2")
    );
}

#[tokio::test(start_paused = true)]
async fn deleting_the_role_as_soon_as_the_service_is_inactive_strands_its_tasks() {
    let stack = Stack::serving().await;
    delete_service(&stack).await;
    delete_role(&stack).await;
    wait(7200).await;
    assert_eq!(stack.tasks("STOPPED").await[0]["lastStatus"], "DEPROVISIONING");
    assert_has!(
        stack.sandbox.with(|simulator| simulator.incidents())[0],
        "role execution was deleted before task"
    );
    assert_has!(
        refusal!(stack, ec2::DeleteSecurityGroup, {"GroupId": stack.network.task_group}),
        "DependencyViolation"
    );
    stack.execution_role().await;
    wait(600).await;
    assert_eq!(stack.tasks("STOPPED").await[0]["lastStatus"], "STOPPED");
}

#[tokio::test(start_paused = true)]
async fn taking_logs_or_egress_from_running_tasks_is_an_incident() {
    let stack = Stack::serving().await;
    call!(stack, logs::DeleteLogGroup, {"logGroupName": LOG_GROUP});
    call!(stack, ec2::DeleteNatGateway, {"NatGatewayId": stack.network.nat});
    let incidents = stack.sandbox.with(|simulator| simulator.incidents());
    assert_has!(incidents[0], "log group /shop/web was deleted");
    assert_has!(incidents[1], "routed through it");
}

#[tokio::test(start_paused = true)]
async fn the_right_order_leaves_nothing_and_does_no_harm() {
    let stack = Stack::serving().await;
    let network = &stack.network;
    delete_service(&stack).await;
    wait(45).await;
    delete_role(&stack).await;
    assert_eq!(call!(stack, ecs::DeleteCluster, {"cluster": "shop"})["cluster"]["status"], "INACTIVE");
    call!(stack, ecs::DeregisterTaskDefinition, {"taskDefinition": "web:1"});
    call!(stack, ecs::DeleteTaskDefinitions, {"taskDefinitions": ["web:1"]});
    call!(stack, logs::DeleteLogGroup, {"logGroupName": LOG_GROUP});
    call!(stack, elbv2::DeleteLoadBalancer, {"LoadBalancerArn": stack.balancer});
    call!(stack, elbv2::DeleteTargetGroup, {"TargetGroupArn": stack.target_group});
    call!(stack, ec2::DeleteNatGateway, {"NatGatewayId": network.nat});
    call!(stack, ec2::DeleteSecurityGroup, {"GroupId": network.task_group});

    assert_has!(
        refusal!(stack, ec2::DeleteSecurityGroup, {"GroupId": network.balancer_group}),
        "DependencyViolation"
    );
    let lingering = call!(stack, ec2::DescribeNetworkInterfaces,
        {"Filters": [{"Name": "group-id", "Values": [network.balancer_group]}]});
    assert_has!(lingering["NetworkInterfaces"][0]["Description"], "ELB app/shop/");
    wait(60).await;

    call!(stack, ec2::DeleteSecurityGroup, {"GroupId": network.balancer_group});
    call!(stack, ec2::ReleaseAddress, {"AllocationId": network.address});
    call!(stack, ec2::DetachInternetGateway, {"InternetGatewayId": network.gateway, "VpcId": network.vpc});
    call!(stack, ec2::DeleteInternetGateway, {"InternetGatewayId": network.gateway});
    for subnet in network.public.iter().chain(&network.private) {
        call!(stack, ec2::DeleteSubnet, {"SubnetId": subnet});
    }
    for table in [&network.public_table, &network.private_table] {
        call!(stack, ec2::DeleteRouteTable, {"RouteTableId": table});
    }
    call!(stack, ec2::DeleteVpc, {"VpcId": network.vpc});
    assert_eq!(
        stack.sandbox.with(|simulator| (simulator.inventory(), simulator.incidents())),
        (vec![], vec![])
    );
    assert_has!(refusal!(stack, ec2::DeleteVpc, {"VpcId": network.vpc}), "InvalidVpcID.NotFound");
}

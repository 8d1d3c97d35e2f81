//! A task starts, and a target is healthy, only if what was built allows it.

use ecsmith_aws::{ec2, ecs, elbv2, iam, logs};
use serde_json::{Value, json};

use crate::harness::{Account, consistent_world, items, text, wait};
use crate::stack::{LOG_GROUP, Stack, everything, http_from, policy, trust};

const PRIVATE_IMAGE: &str = "123456789012.dkr.ecr.us-east-1.amazonaws.com/shop/web:1";

/// Runs a service until its first deployment fails, and gives a task that it lost.
async fn casualty(stack: &Stack, image: &str, changes: Value) -> Value {
    stack.run(image, changes).await;
    wait(600).await;
    assert_eq!(stack.rollout().await, "FAILED");
    stack.tasks("STOPPED").await.remove(0)
}

async fn reason(stack: &Stack) -> String {
    text(&casualty(stack, "web:1", json!({})).await["stoppedReason"])
}

#[tokio::test(start_paused = true)]
async fn a_well_built_stack_serves_from_both_zones() {
    let stack = Stack::serving().await;
    let served = stack.browse().unwrap();
    assert_eq!((served.service.as_str(), served.image.as_str()), ("web", "web:1"));
    assert_eq!(stack.rollout().await, "COMPLETED");
    let tasks = stack.tasks("RUNNING").await;
    assert_ne!(tasks[0]["availabilityZone"], tasks[1]["availabilityZone"]);
}

#[tokio::test(start_paused = true)]
async fn a_stack_in_china_has_that_partitions_names() {
    let stack = Stack::start(Account::with(consistent_world(), "cn-north-1")).await;
    wait(160).await;
    let service = stack.run("web:1", json!({})).await;
    wait(90).await;
    assert_has!(service["serviceArn"], "arn:aws-cn:ecs:cn-north-1:123456789012:service/shop/web");
    assert_has!(stack.role, "arn:aws-cn:iam::123456789012:role/shop/execution");
    assert_has!(stack.url, ".cn-north-1.elb.amazonaws.com.cn/");
    assert_eq!(stack.browse().unwrap().service, "web");
}

#[tokio::test(start_paused = true)]
async fn a_crashing_image_is_seen_running_then_exits_and_leaves_a_log_line() {
    let stack = Stack::new().await;
    stack.run("web:sim-crash", json!({"loadBalancers": null})).await;
    wait(42).await;
    assert_eq!(stack.service().await["runningCount"], 2);
    wait(50).await;
    let task = stack.tasks("STOPPED").await.remove(0);
    assert_eq!(
        (&task["stopCode"], &task["containers"][0]["exitCode"]),
        (&json!("EssentialContainerExited"), &json!(1))
    );
    let stream = format!("ecs/web/{}", text(&task["taskArn"]).rsplit('/').next().unwrap());
    let last =
        call!(stack, logs::GetLogEvents, {"logGroupName": LOG_GROUP, "logStreamName": stream, "limit": 1});
    assert_has!(last["events"][0]["message"], "exit with code 1");
}

#[tokio::test(start_paused = true)]
async fn each_image_tag_has_its_own_failure() {
    for (tag, code, sign) in [
        ("sim-missing", "TaskFailedToStart", "CannotPullContainerError"),
        ("sim-oom", "EssentialContainerExited", "OutOfMemoryError"),
        ("sim-unhealthy", "ServiceSchedulerInitiated", "Task failed ELB health checks"),
    ] {
        let task = casualty(&Stack::new().await, &format!("web:{tag}"), json!({})).await;
        assert_eq!(task["stopCode"], code);
        assert_has!(task, sign);
    }
}

#[tokio::test(start_paused = true)]
async fn a_container_health_check_decides_without_a_balancer() {
    for (image, rollout, status, health) in [
        ("web:1", "COMPLETED", "RUNNING", "HEALTHY"),
        ("web:sim-unhealthy", "FAILED", "STOPPED", "UNHEALTHY"),
    ] {
        let stack = Stack::new().await;
        stack.register(json!({"image": image, "healthCheck": {"command": ["CMD", "true"]}})).await;
        call!(stack, ecs::CreateService, stack.service_request(json!({"loadBalancers": null})));
        wait(600).await;
        assert_eq!(stack.rollout().await, rollout);
        assert_eq!(stack.tasks(status).await[0]["healthStatus"], health);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_needs_its_log_group() {
    let stack = Stack::new().await;
    call!(stack, logs::DeleteLogGroup, {"logGroupName": LOG_GROUP});
    assert_has!(reason(&stack).await, "The specified log group does not exist.");
}

#[tokio::test(start_paused = true)]
async fn a_deny_beats_a_wildcard_allow() {
    let stack = Stack::new().await;
    stack
        .grant(json!([{"Effect": "Allow", "Action": "*", "Resource": "*"},
        {"Effect": "Deny", "Action": "LOGS:Create*", "Resource": "*"}]))
        .await;
    assert_has!(reason(&stack).await, "not authorized to perform: logs:CreateLogStream");
}

#[tokio::test(start_paused = true)]
async fn a_grant_on_the_group_without_its_streams_is_not_enough() {
    let stack = Stack::new().await;
    let group = format!("arn:aws:logs:us-east-1:123456789012:log-group:{LOG_GROUP}");
    stack.grant(json!([{"Effect": "Allow", "Action": "logs:*", "Resource": group}])).await;
    assert_has!(reason(&stack).await, "AccessDeniedException");
}

#[tokio::test(start_paused = true)]
async fn a_private_image_needs_a_token_and_its_own_repository() {
    let stack = Stack::new().await;
    assert_has!(
        casualty(&stack, PRIVATE_IMAGE, json!({})).await["stoppedReason"],
        "ecr:GetAuthorizationToken"
    );
    for (repository, rollout) in [("shop/other", "FAILED"), ("shop/web", "COMPLETED")] {
        let repository = format!("arn:aws:ecr:us-east-1:123456789012:repository/{repository}");
        stack
            .grant(json!([
                {"Effect": "Allow", "Action": ["logs:*", "ecr:GetAuthorizationToken"], "Resource": "*"},
                {"Effect": "Allow", "Action": ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
                    "Resource": repository},
            ]))
            .await;
        stack.update(json!({"forceNewDeployment": true})).await;
        wait(600).await;
        assert_eq!(stack.rollout().await, rollout);
    }
}

#[tokio::test(start_paused = true)]
async fn the_managed_execution_policy_covers_a_private_image() {
    let stack = Stack::new().await;
    let arn = "arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy";
    call!(stack, iam::AttachRolePolicy, {"RoleName": "execution", "PolicyArn": arn});
    stack.run(PRIVATE_IMAGE, json!({})).await;
    wait(90).await;
    assert_eq!(stack.browse().unwrap().image, PRIVATE_IMAGE);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_does_not_trust_these_tasks_shows_only_in_events() {
    let only_from = |source: &str| {
        policy(json!([{"Effect": "Allow", "Principal": {"Service": "ecs-tasks.amazonaws.com"},
                "Action": "sts:AssumeRole",
            "Condition": {"ArnLike": {"aws:SourceArn": source},
                "StringEquals": {"aws:SourceAccount": "123456789012"}}}]))
    };
    for (document, trusted) in [
        (trust("ecs.amazonaws.com"), false),
        (only_from("arn:aws:ecs:us-east-1:123456789012:cluster/shop"), false),
        (only_from("arn:aws:ecs:us-east-1:123456789012:*"), true),
    ] {
        let stack = Stack::new().await;
        call!(stack, iam::UpdateAssumeRolePolicy, {"RoleName": "execution", "PolicyDocument": document});
        wait(10).await;
        stack.run("web:1", json!({})).await;
        wait(120).await;
        assert_eq!(stack.events().await.contains("ECS was unable to assume the role"), !trusted);
        assert_eq!(stack.rollout().await, if trusted { "COMPLETED" } else { "FAILED" });
        assert!(stack.tasks("STOPPED").await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_brand_new_role_costs_one_failed_launch() {
    let stack = Stack::new().await;
    call!(stack, iam::DeleteRolePolicy, {"RoleName": "execution", "PolicyName": "run"});
    call!(stack, iam::DeleteRole, {"RoleName": "execution"});
    stack.execution_role().await;
    stack.run("web:1", json!({})).await;
    wait(120).await;
    assert_eq!(stack.events().await.matches("unable to assume the role").count(), 1);
    assert_eq!(stack.rollout().await, "COMPLETED");
}

#[tokio::test(start_paused = true)]
async fn every_link_on_the_way_out_is_needed() {
    for broken in ["private route", "public route", "nat", "egress", "dns"] {
        let stack = Stack::new().await;
        let network = &stack.network;
        let route = |table| json!({"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0"});
        match broken {
            "private route" => call!(stack, ec2::DeleteRoute, route(&network.private_table)),
            "public route" => call!(stack, ec2::DeleteRoute, route(&network.public_table)),
            "nat" => call!(stack, ec2::DeleteNatGateway, {"NatGatewayId": network.nat}),
            "egress" => {
                call!(stack, ec2::RevokeSecurityGroupEgress,
                    {"GroupId": network.task_group, "IpPermissions": everything()})
            }
            _ => {
                call!(stack, ec2::ModifyVpcAttribute,
                    {"VpcId": network.vpc, "EnableDnsSupport": {"Value": false}})
            }
        };
        assert_has!(reason(&stack).await, "There is a connection issue between the task and");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_in_a_public_subnet_needs_a_public_address() {
    for (public_ip, rollout) in [("DISABLED", "FAILED"), ("ENABLED", "COMPLETED")] {
        let stack = Stack::new().await;
        stack
            .run("web:1", json!({"networkConfiguration": stack.placement(&stack.network.public, public_ip)}))
            .await;
        wait(600).await;
        assert_eq!(stack.rollout().await, rollout);
    }
}

#[tokio::test(start_paused = true)]
async fn the_balancers_group_must_let_the_health_check_out() {
    let stack = Stack::new().await;
    call!(stack, ec2::RevokeSecurityGroupEgress,
        {"GroupId": stack.network.balancer_group, "IpPermissions": everything()});
    assert_has!(reason(&stack).await, "Task failed ELB health checks");
    assert_has!(stack.events().await, "(reason Request timed out)");
}

#[tokio::test(start_paused = true)]
async fn a_task_in_a_zone_that_the_balancer_lacks_is_replaced() {
    let stack = Stack::new().await;
    let subnet = stack.subnet(&stack.network.vpc, 9, 'c').await;
    call!(stack, ec2::AssociateRouteTable, {"RouteTableId": stack.network.private_table, "SubnetId": subnet});
    casualty(&stack, "web:1", json!({"networkConfiguration": stack.placement(&[subnet], "DISABLED")})).await;
    assert_has!(stack.events().await, "Availability Zone that is not enabled");
}

#[tokio::test(start_paused = true)]
async fn an_unhealthy_task_is_spared_for_the_grace_period() {
    let stack = Stack::new().await;
    stack.run("web:sim-unhealthy", json!({"healthCheckGracePeriodSeconds": 300})).await;
    wait(300).await;
    let health = call!(stack, elbv2::DescribeTargetHealth, {"TargetGroupArn": stack.target_group});
    assert_eq!(
        health["TargetHealthDescriptions"][0]["TargetHealth"]["Reason"],
        "Target.ResponseCodeMismatch"
    );
    assert!(stack.tasks("STOPPED").await.is_empty());
    wait(50).await;
    assert_eq!(stack.tasks("STOPPED").await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_service_falls_ill_when_a_rule_goes_and_recovers_when_it_returns() {
    let stack = Stack::serving().await;
    wait(3600).await;
    let rule = json!({"GroupId": stack.network.task_group,
        "IpPermissions": http_from(&stack.network.balancer_group)});
    call!(stack, ec2::RevokeSecurityGroupIngress, rule);
    assert_has!(stack.browse().unwrap_err(), "no rule of security group");
    wait(300).await;
    assert_has!(stack.tasks("STOPPED").await[0]["stoppedReason"], "Task failed ELB health checks");
    call!(stack, ec2::AuthorizeSecurityGroupIngress, rule);
    wait(200).await;
    assert!(stack.browse().is_ok());
    assert_eq!(stack.tasks("RUNNING").await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn targets_wait_for_the_balancer_to_become_active() {
    let stack = Stack::start(Account::new()).await;
    wait(10).await;
    stack
        .run("web:1", json!({"networkConfiguration": stack.placement(&stack.network.public, "ENABLED")}))
        .await;
    wait(120).await;
    let health = call!(stack, elbv2::DescribeTargetHealth, {"TargetGroupArn": stack.target_group});
    let states: Vec<_> = items(&health["TargetHealthDescriptions"])
        .iter()
        .map(|target| &target["TargetHealth"]["State"])
        .collect();
    assert_eq!(states, ["initial", "initial"]);
    assert_has!(stack.browse().unwrap_err(), "still provisioning");
    wait(45).await;
    assert_eq!(stack.rollout().await, "COMPLETED");
}

#[tokio::test(start_paused = true)]
async fn without_fargate_a_service_finds_no_hosts() {
    let stack = Stack::new().await;
    assert_eq!(stack.run("web:1", json!({"launchType": null})).await["launchType"], "EC2");
    wait(10).await;
    assert_has!(stack.events().await, "No Container Instances were found in your cluster");
}

//! Changes made by hand show in the plan, and the next `up` puts them right.

use ecsmith_aws::{ec2, ecs, elbv2, iam, logs};
use serde_json::{Value, json};

use crate::account::*;

async fn assert_repairs(account: &Account, shown: &[&str]) {
    let plan = account.plan(SHOP).await;
    assert_says(&[changes(&plan), fields(&plan)].concat().join("\n"), shown);
    account.converge(SHOP).await;
    account.browse(&account.url(SHOP).await).unwrap();
    assert_eq!(account.keys(), Account::running(SHOP).await.keys());
    account.remove(SHOP).await;
}

fn role_name(account: &Account) -> String {
    account.id("role/web.execution").unwrap().rsplit('/').next().unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn changed_network_settings() {
    let it = &Account::running(SHOP).await;
    let (public, private) = (it.id("route_table/public"), it.id("route_table/private.us-east-1a"));
    let ssh =
        json!([{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]);
    let http =
        json!([{"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]);

    by_hand::<ec2::ModifyVpcAttribute>(
        it,
        json!({"VpcId": it.id("vpc/main"), "EnableDnsHostnames": {"Value": false}}),
    )
    .await;
    let subnet = it.id("subnet/private.us-east-1b");
    by_hand::<ec2::ModifySubnetAttribute>(
        it,
        json!({"SubnetId": subnet, "MapPublicIpOnLaunch": {"Value": true}}),
    )
    .await;
    by_hand::<ec2::DeleteRoute>(it, json!({"RouteTableId": public, "DestinationCidrBlock": "0.0.0.0/0"}))
        .await;
    let gateway = it.id("internet_gateway/main");
    by_hand::<ec2::ReplaceRoute>(
        it,
        json!({"RouteTableId": private, "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": gateway}),
    )
    .await;
    let tables = by_hand::<ec2::DescribeRouteTables>(
        it,
        json!({"RouteTableIds": [it.id("route_table/private.us-east-1b")]}),
    )
    .await;
    let association = &tables["RouteTables"][0]["Associations"][0]["RouteTableAssociationId"];
    by_hand::<ec2::ReplaceRouteTableAssociation>(
        it,
        json!({"AssociationId": association, "RouteTableId": public}),
    )
    .await;
    by_hand::<ec2::AuthorizeSecurityGroupIngress>(
        it,
        json!({"GroupId": it.id("security_group/service.web"), "IpPermissions": ssh}),
    )
    .await;
    by_hand::<ec2::RevokeSecurityGroupIngress>(
        it,
        json!({"GroupId": it.id("security_group/balancer.public"), "IpPermissions": http}),
    )
    .await;
    by_hand::<ec2::DeleteTags>(it, json!({"Resources": [gateway], "Tags": [{"Key": "team"}]})).await;

    assert_repairs(it, &[
        "vpc/main dns_hostnames: false -> true",
        "subnet/private.us-east-1b public_ip_on_launch: true -> false",
        r#"route_table/public default_route: null -> "internet_gateway/main""#,
        r#"route_table/private.us-east-1a default_route: "internet_gateway/main" -> "nat_gateway/us-east-1a""#,
        r#"route_table/private.us-east-1b subnets: null -> ["subnet/private.us-east-1b"]"#,
        r#"security_group/service.web ingress: ["tcp 22 (0.0.0.0/0)","#,
        r#"security_group/balancer.public ingress: null -> ["tcp 80 (0.0.0.0/0)"]"#,
        r#"internet_gateway/main tags.team: null -> "checkout""#,
    ])
    .await;
}

#[tokio::test(start_paused = true)]
async fn changed_balancer_settings() {
    let it = &Account::running(SHOP).await;
    let (balancer, group, rule) =
        (it.id("load_balancer/public"), it.id("target_group/public.web"), it.id("listener_rule/public.web"));
    let teapot = json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "418", "ContentType": "text/plain"}}]);

    by_hand::<elbv2::SetSecurityGroups>(
        it,
        json!({"LoadBalancerArn": balancer, "SecurityGroups": [it.id("security_group/service.worker")]}),
    )
    .await;
    let subnets = [it.id("subnet/public.us-east-1a"), it.id("subnet/private.us-east-1b")];
    by_hand::<elbv2::SetSubnets>(it, json!({"LoadBalancerArn": balancer, "Subnets": subnets})).await;
    by_hand::<elbv2::ModifyListener>(
        it,
        json!({"ListenerArn": it.id("listener/public.80"), "Port": 8080, "DefaultActions": teapot}),
    )
    .await;
    by_hand::<elbv2::ModifyRule>(
        it,
        json!({"RuleArn": rule, "Conditions": [{"Field": "path-pattern", "Values": ["/old/*"]}]}),
    )
    .await;
    by_hand::<elbv2::SetRulePriorities>(it, json!({"RulePriorities": [{"RuleArn": rule, "Priority": 1}]}))
        .await;
    by_hand::<elbv2::ModifyTargetGroup>(it, json!({"TargetGroupArn": group, "HealthCheckPath": "/gone"}))
        .await;
    let drain = json!([{"Key": "deregistration_delay.timeout_seconds", "Value": "600"}]);
    by_hand::<elbv2::ModifyTargetGroupAttributes>(it, json!({"TargetGroupArn": group, "Attributes": drain}))
        .await;

    assert_repairs(it, &[
        r#"load_balancer/public security_groups: ["security_group/service.worker"] -> ["security_group/balancer.public"]"#,
        r#"load_balancer/public subnets: ["subnet/private.us-east-1b","#,
        "listener/public.80 port: 8080 -> 80",
        r#"default_action: "respond with 418" -> "respond with 404""#,
        r#"listener_rule/public.web path-pattern: ["/old/*"] -> ["/*"]"#,
        "listener_rule/public.web priority: 1 -> 49801",
        r#"target_group/public.web health_check.path: "/gone" -> "/""#,
        r#"deregistration_delay.timeout_seconds: "600" -> "30""#,
    ])
    .await;
}

#[tokio::test(start_paused = true)]
async fn changed_role_log_cluster_and_service_settings() {
    let it = &Account::running(SHOP).await;
    let role = role_name(it);
    let policy = |statement: Value| json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();

    let deny = policy(json!({"Effect": "Deny", "Action": "*", "Resource": "*"}));
    by_hand::<iam::PutRolePolicy>(
        it,
        json!({"RoleName": role, "PolicyName": "stop", "PolicyDocument": deny}),
    )
    .await;
    let everything = policy(json!({"Effect": "Allow", "Action": "*", "Resource": "*"}));
    by_hand::<iam::PutRolePolicy>(
        it,
        json!({"RoleName": role, "PolicyName": "ecsmith", "PolicyDocument": everything}),
    )
    .await;
    let managed = "arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy";
    by_hand::<iam::AttachRolePolicy>(it, json!({"RoleName": role, "PolicyArn": managed})).await;
    let trust = policy(
        json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}),
    );
    by_hand::<iam::UpdateAssumeRolePolicy>(it, json!({"RoleName": role, "PolicyDocument": trust})).await;
    by_hand::<logs::PutRetentionPolicy>(
        it,
        json!({"logGroupName": "/ecsmith/shop/web", "retentionInDays": 1}),
    )
    .await;
    by_hand::<ecs::UpdateCluster>(
        it,
        json!({"cluster": "shop", "settings": [{"name": "containerInsights", "value": "enabled"}]}),
    )
    .await;
    let providers =
        json!({"cluster": "shop", "capacityProviders": ["FARGATE"], "defaultCapacityProviderStrategy": []});
    by_hand::<ecs::PutClusterCapacityProviders>(it, providers).await;
    by_hand::<ecs::UpdateService>(it, json!({"cluster": "shop", "service": "web", "desiredCount": 0})).await;

    assert_repairs(
        it,
        &[
            r#"other_inline_policies: ["stop"] -> null"#,
            r#"policy.#1.Action: "*" -> null"#,
            "AmazonECSTaskExecutionRolePolicy\"] -> null",
            r#"trust.#1.Principal.Service: "ec2.amazonaws.com" -> "ecs-tasks.amazonaws.com""#,
            "log_group/web retention_days: 1 -> 30",
            r#"container_insights: "enabled" -> "disabled""#,
            r#"capacity_providers: ["FARGATE"] -> ["FARGATE","FARGATE_SPOT"]"#,
            "service/web count: 0 -> 2",
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_deleted_nat_gateway_comes_back_with_its_address() {
    for seconds_ago in [0, 120] {
        let it = &Account::running(SHOP).await;
        let address = it.outputs(SHOP).await.network.nat_public_ips;
        by_hand::<ec2::DeleteNatGateway>(it, json!({"NatGatewayId": it.id("nat_gateway/us-east-1a")})).await;
        pass(seconds_ago).await;
        it.converge(SHOP).await;
        assert_eq!(it.outputs(SHOP).await.network.nat_public_ips, address);
        it.converge(&edit(SHOP, "nginx:1", "nginx:2")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_balancer_and_target_group() {
    let it = &Account::running(SHOP).await;
    by_hand::<elbv2::DeleteLoadBalancer>(it, json!({"LoadBalancerArn": it.id("load_balancer/public")})).await;
    by_hand::<elbv2::DeleteTargetGroup>(it, json!({"TargetGroupArn": it.id("target_group/public.web")}))
        .await;
    assert_repairs(
        it,
        &[
            "create load_balancer/public",
            "create listener/public.80",
            "create target_group/public.web",
            "update service/web",
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_deleted_rule_after_its_tasks_have_noticed() {
    let it = &Account::running(SHOP).await;
    by_hand::<elbv2::DeleteRule>(it, json!({"RuleArn": it.id("listener_rule/public.web")})).await;
    pass(600).await;
    assert_repairs(it, &["create listener_rule/public.web"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_closed_group_after_tasks_have_failed_over_it() {
    let it = &Account::running(SHOP).await;
    let pairs = json!([{"GroupId": it.id("security_group/balancer.public")}]);
    let rule = json!([{"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": pairs}]);
    by_hand::<ec2::RevokeSecurityGroupIngress>(
        it,
        json!({"GroupId": it.id("security_group/service.web"), "IpPermissions": rule}),
    )
    .await;
    pass(900).await;
    assert!(it.browse(&it.url(SHOP).await).is_err());
    assert_repairs(it, &["update security_group/service.web"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_deleted_service_whether_or_not_it_has_drained() {
    for seconds_ago in [0, 600] {
        let it = &Account::running(SHOP).await;
        by_hand::<ecs::DeleteService>(it, json!({"cluster": "shop", "service": "web", "force": true})).await;
        pass(seconds_ago).await;
        assert_repairs(it, &[if seconds_ago == 0 { "replace service/web" } else { "create service/web" }])
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_log_group_policy_and_revision() {
    let it = &Account::running(SHOP).await;
    by_hand::<logs::DeleteLogGroup>(it, json!({"logGroupName": "/ecsmith/shop/web"})).await;
    by_hand::<iam::DeleteRolePolicy>(it, json!({"RoleName": role_name(it), "PolicyName": "ecsmith"})).await;
    by_hand::<ecs::DeregisterTaskDefinition>(it, json!({"taskDefinition": it.id("task_definition/web")}))
        .await;
    assert_repairs(
        it,
        &[
            "create log_group/web",
            "update role/web.execution",
            "create task_definition/web",
            "update service/web",
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_revision_that_someone_else_deployed_is_left_behind_untouched() {
    let it = &Account::running(SHOP).await;
    let mut theirs =
        it.writes().into_iter().rfind(|call| call.input.to_string().contains("nginx:1")).unwrap().input;
    theirs["tags"] = Value::Null;
    theirs["containerDefinitions"][0]["image"] = "nginx:hotfix".into();
    let arn = by_hand::<ecs::RegisterTaskDefinition>(it, theirs).await["taskDefinition"]["taskDefinitionArn"]
        .clone();
    by_hand::<ecs::UpdateService>(it, json!({"cluster": "shop", "service": "web", "taskDefinition": arn}))
        .await;
    pass(600).await;

    assert_eq!(changes(&it.plan(SHOP).await), ["update service/web"]);
    it.converge(SHOP).await;
    assert_eq!(it.browse(&it.url(SHOP).await).unwrap().image, "nginx:1");
    it.down(SHOP, DELETE_DATA).await;
    assert_eq!(it.keys(), [arn.as_str().unwrap()]);
}

#[tokio::test(start_paused = true)]
async fn a_port_opened_by_hand_is_closed_even_if_the_release_beside_it_fails() {
    let it = &Account::running(SHOP).await;
    let ssh =
        json!([{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]);
    by_hand::<ec2::AuthorizeSecurityGroupIngress>(
        it,
        json!({"GroupId": it.id("security_group/service.web"), "IpPermissions": ssh}),
    )
    .await;
    it.up(&edit(SHOP, "nginx:1", "nginx:sim-crash")).await;
    assert_eq!(changes(&it.plan(SHOP).await), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn tags_that_others_add_are_not_drift() {
    let it = &Account::running(SHOP).await;
    by_hand::<ec2::CreateTags>(
        it,
        json!({"Resources": [it.id("vpc/main")], "Tags": [{"Key": "audit", "Value": "yes"}]}),
    )
    .await;
    assert_eq!(it.plan(SHOP).await.changes, []);
    it.converge(&edit(SHOP, "team: checkout", "owner: sales")).await;
    let vpc = it.inventory().into_iter().find(|item| Some(&item.id) == it.id("vpc/main").as_ref()).unwrap();
    assert_eq!(
        vpc.tags.keys().filter(|key| !key.starts_with("ecsmith:")).collect::<Vec<_>>(),
        ["Name", "audit", "owner"]
    );
}

#[tokio::test(start_paused = true)]
async fn groups_made_to_name_each_other_still_go_down() {
    let it = &Account::running(SHOP).await;
    let rule =
        json!([{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": it.id("security_group/service.web")}]}]);
    by_hand::<ec2::AuthorizeSecurityGroupEgress>(
        it,
        json!({"GroupId": it.id("security_group/balancer.public"), "IpPermissions": rule}),
    )
    .await;
    it.remove(SHOP).await;
}

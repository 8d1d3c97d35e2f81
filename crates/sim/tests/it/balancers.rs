//! Elastic Load Balancing.

use ecsmith_aws::{ec2, elbv2};
use serde_json::{Value, json};

use crate::harness::{items, merged};
use crate::stack::Stack;

fn rule(stack: &Stack, priority: i32, field: &str, values: &[&str], action: Value) -> Value {
    json!({"ListenerArn": stack.listener, "Priority": priority,
        "Conditions": [{"Field": field, "Values": values}], "Actions": [action]})
}

fn forward(stack: &Stack) -> Value {
    json!({"Type": "forward", "TargetGroupArn": stack.target_group})
}

fn not_found() -> Value {
    json!({"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404"}})
}

#[tokio::test(start_paused = true)]
async fn a_rule_comes_back_in_both_forms_which_cannot_be_sent_together() {
    let stack = Stack::new().await;
    let created = call!(stack, elbv2::CreateRule, rule(&stack, 1, "path-pattern", &["/a"], forward(&stack)))
        ["Rules"][0]
        .take();
    assert_eq!(
        created["Conditions"],
        json!([{"Field": "path-pattern", "Values": ["/a"], "PathPatternConfig": {"Values": ["/a"]}}])
    );
    assert_eq!(
        created["Actions"][0]["ForwardConfig"]["TargetGroups"],
        json!([{"TargetGroupArn": stack.target_group, "Weight": 1}])
    );
    assert_has!(
        refusal!(stack, elbv2::ModifyRule,
            {"RuleArn": created["RuleArn"], "Conditions": created["Conditions"]}),
        "You cannot provide Values"
    );
    let listed = call!(stack, elbv2::DescribeRules, {"ListenerArn": stack.listener});
    assert_eq!(
        items(&listed["Rules"]).iter().map(|rule| &rule["Priority"]).collect::<Vec<_>>(),
        ["1", "default"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_follows_the_first_rule_that_matches() {
    let stack = Stack::serving().await;
    call!(stack, elbv2::ModifyListener, {"ListenerArn": stack.listener, "DefaultActions": [not_found()]});
    let create =
        async |request: Value| call!(stack, elbv2::CreateRule, request)["Rules"][0]["RuleArn"].take();
    let closed = create(rule(&stack, 1, "path-pattern", &["/api/admin*"], not_found())).await;
    let open = create(rule(&stack, 2, "path-pattern", &["/api/*"], forward(&stack))).await;
    create(rule(&stack, 3, "host-header", &["*.example.com"], forward(&stack))).await;
    let serves = |path: &str| {
        stack.sandbox.with(|simulator| simulator.browse(&format!("{}{path}", stack.url))).is_ok()
    };
    assert_eq!(["", "api/cart?a=b", "api/admin"].map(serves), [false, true, false]);
    assert!(stack.sandbox.with(|simulator| simulator.browse_as(&stack.url, "Shop.example.com")).is_ok());

    assert_has!(
        refusal!(stack, elbv2::SetRulePriorities, {"RulePriorities": [{"RuleArn": open, "Priority": 1}]}),
        "PriorityInUse"
    );
    call!(stack, elbv2::SetRulePriorities,
        {"RulePriorities": [{"RuleArn": open, "Priority": 1}, {"RuleArn": closed, "Priority": 2}]});
    assert!(serves("api/admin"));
    call!(stack, elbv2::DeleteRule, {"RuleArn": open});
    assert!(!serves("api/cart"));
}

#[tokio::test(start_paused = true)]
async fn browsing_names_the_outermost_broken_link() {
    let stack = Stack::serving().await;
    call!(stack, elbv2::DeleteListener, {"ListenerArn": stack.listener});
    assert_has!(stack.browse().unwrap_err(), "no listener on port 80");
    call!(stack, elbv2::SetSecurityGroups,
        {"LoadBalancerArn": stack.balancer, "SecurityGroups": [stack.network.task_group]});
    assert_has!(stack.browse().unwrap_err(), "no rule of security group");
    call!(stack, elbv2::SetSubnets, {"LoadBalancerArn": stack.balancer, "Subnets": stack.network.private});
    assert_has!(stack.browse().unwrap_err(), "no route to an attached internet gateway");
    call!(stack, elbv2::DeleteLoadBalancer, {"LoadBalancerArn": stack.balancer});
    assert_has!(stack.browse().unwrap_err(), "no load balancer has the DNS name");
}

#[tokio::test(start_paused = true)]
async fn elb_refuses_what_aws_refuses() {
    let stack = Stack::new().await;
    let network = &stack.network;
    let balancer = |change| merged(json!({"Name": "other", "Subnets": network.public}), change);
    let group = |change| {
        merged(json!({"Name": "other", "VpcId": network.vpc, "Protocol": "HTTP", "Port": 80}), change)
    };
    let second = call!(stack, elbv2::CreateLoadBalancer,
        balancer(json!({"Name": "second"})))["LoadBalancers"][0]["LoadBalancerArn"].take();
    let listener = |balancer, action| {
        json!({"LoadBalancerArn": balancer, "Protocol": "HTTP", "Port": 80,
            "DefaultActions": [action]})
    };
    call!(stack, elbv2::CreateRule, rule(&stack, 1, "path-pattern", &["/a"], not_found()));
    let paths = |priority, values| rule(&stack, priority, "path-pattern", values, not_found());
    for (refusal, expected) in [
        (
            refusal!(stack, elbv2::CreateLoadBalancer, balancer(json!({"Name": "a".repeat(33)}))),
            "longer than '32'",
        ),
        (
            refusal!(stack, elbv2::CreateLoadBalancer, balancer(json!({"Name": "internal-a"}))),
            "cannot begin with 'internal-'",
        ),
        (
            refusal!(stack, elbv2::CreateLoadBalancer, balancer(json!({"Name": "shop"}))),
            "DuplicateLoadBalancerName",
        ),
        (
            refusal!(stack, elbv2::CreateLoadBalancer, balancer(json!({"Subnets": network.public[..1]}))),
            "At least two subnets",
        ),
        (
            refusal!(
                stack,
                elbv2::CreateLoadBalancer,
                balancer(json!({"Subnets": [network.public[0], network.private[0]]}))
            ),
            "same Availability Zone",
        ),
        (refusal!(stack, elbv2::CreateLoadBalancer, balancer(json!({"Type": "gateway"}))), "NotSimulated"),
        (
            refusal!(stack, elbv2::DescribeLoadBalancers, {"Names": ["shop", "absent"]}),
            "LoadBalancerNotFound:",
        ),
        (
            refusal!(stack, elbv2::CreateTargetGroup, group(json!({"Name": "web"}))),
            "DuplicateTargetGroupName",
        ),
        (
            refusal!(stack, elbv2::CreateTargetGroup, group(json!({"HealthCheckIntervalSeconds": 5}))),
            "greater than the timeout",
        ),
        (
            refusal!(stack, elbv2::ModifyTargetGroup,
                {"TargetGroupArn": stack.target_group, "Matcher": {"HttpCode": "200-500"}}),
            "200-499",
        ),
        (
            refusal!(stack, elbv2::CreateListener, listener(json!(stack.balancer), not_found())),
            "DuplicateListener",
        ),
        (
            refusal!(stack, elbv2::CreateListener, listener(second, forward(&stack))),
            "TargetGroupAssociationLimit",
        ),
        (refusal!(stack, elbv2::CreateRule, paths(1, &["/b"])), "PriorityInUse"),
        (
            refusal!(stack, elbv2::CreateRule, paths(2, &["/a", "/b", "/c", "/d", "/e", "/f"])),
            "'5' condition values",
        ),
        (refusal!(stack, elbv2::DescribeTags, {"ResourceArns": vec![&stack.balancer; 21]}), "more than '20'"),
    ] {
        assert_has!(refusal, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_internet_facing_balancer_needs_a_gateway() {
    let account = crate::harness::Account::new();
    let vpc = account.vpc().await;
    let subnets = [account.subnet(&vpc, 0, 'a').await, account.subnet(&vpc, 1, 'b').await];
    assert_has!(
        refusal!(account, elbv2::CreateLoadBalancer, {"Name": "a", "Subnets": subnets}),
        "has no internet gateway"
    );
    let internal =
        call!(account, elbv2::CreateLoadBalancer, {"Name": "a", "Subnets": subnets, "Scheme": "internal"});
    assert_has!(internal["LoadBalancers"][0]["DNSName"], "internal-a-");
    assert_eq!(call!(account, ec2::DescribeSubnets, {})["Subnets"][0]["AvailableIpAddressCount"], 250);
}

#[tokio::test(start_paused = true)]
async fn repeating_a_create_returns_the_original_and_leaves_its_tags() {
    let stack = Stack::new().await;
    let again = call!(stack, elbv2::CreateLoadBalancer,
        {"Name": "shop", "Subnets": stack.network.public, "SecurityGroups": [stack.network.balancer_group],
            "Tags": [{"Key": "a", "Value": "b"}]});
    assert_eq!(again["LoadBalancers"][0]["LoadBalancerArn"], stack.balancer);
    assert_eq!(
        call!(stack, elbv2::DescribeTags, {"ResourceArns": [stack.balancer]})["TagDescriptions"][0]["Tags"],
        json!([])
    );
    assert_eq!(stack.target_group(&stack.network.vpc, "web").await, stack.target_group);
}

#[tokio::test(start_paused = true)]
async fn protection_refuses_a_delete_and_a_repeated_delete_succeeds() {
    let stack = Stack::new().await;
    let protect = |on| {
        json!({"LoadBalancerArn": stack.balancer,
        "Attributes": [{"Key": "deletion_protection.enabled", "Value": on}]})
    };
    let delete = json!({"LoadBalancerArn": stack.balancer});
    call!(stack, elbv2::ModifyLoadBalancerAttributes, protect("true"));
    assert_has!(refusal!(stack, elbv2::DeleteLoadBalancer, delete), "OperationNotPermitted");
    call!(stack, elbv2::ModifyLoadBalancerAttributes, protect("false"));
    call!(stack, elbv2::DeleteLoadBalancer, delete);
    call!(stack, elbv2::DeleteLoadBalancer, delete);
    assert_has!(
        refusal!(stack, elbv2::DescribeListeners, {"ListenerArns": [stack.listener]}),
        "ListenerNotFound"
    );
}

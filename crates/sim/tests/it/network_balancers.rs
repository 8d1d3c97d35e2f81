//! Network Load Balancers.

use ecsmith_aws::{ec2, elbv2};
use ecsmith_sim::Visitor;
use serde_json::{Value, json};

use crate::harness::{Account, merged, text};
use crate::platform::{HTTP, WEB, as_host, attributes, certificate, forward, group_request};

struct Front {
    arn: String,
    name: String,
    group: String,
}

/// A balancer in one zone, with a listener and a target group of one protocol and port.
async fn front(account: &Account, protocol: &str, port: u16, changes: Value) -> Front {
    let request = merged(json!({"Name": "net", "Type": "network", "Subnets": ["subnet-a"]}), changes);
    let balancer = call!(account, elbv2::CreateLoadBalancer, request)["LoadBalancers"][0].take();
    let group = account.group_for("raw", json!({"Protocol": protocol, "Port": port})).await;
    let (arn, group) = (text(&balancer["LoadBalancerArn"]), text(&group["TargetGroupArn"]));
    call!(account, elbv2::CreateListener,
        {"LoadBalancerArn": arn, "Protocol": protocol, "Port": port, "DefaultActions": forward(&group)});
    Front { arn, name: text(&balancer["DNSName"]), group }
}

async fn preserve_client_ip(account: &Account, front: &Front) {
    call!(account, elbv2::ModifyTargetGroupAttributes,
        {"TargetGroupArn": front.group, "Attributes": attributes(&[("preserve_client_ip.enabled", "true")])});
}

#[tokio::test(start_paused = true)]
async fn without_groups_a_target_must_admit_a_preserved_client_address_itself() {
    let account = Account::platform();
    let front = front(&account, "TCP", 5000, json!({})).await;
    call!(account, ec2::AuthorizeSecurityGroupIngress,
        {"GroupId": "sg-app", "IpProtocol": "tcp", "FromPort": 5000, "ToPort": 5000,
            "CidrIp": "10.0.0.0/16"});
    account.serve_from("game", &front.group, json!([{"containerPort": 5000}])).await;
    let url = format!("tcp://{}:5000", front.name);
    assert_eq!(account.visit(&url), "game");
    assert_has!(account.visit(&url.replace("tcp", "udp")), "speaks TCP");
    preserve_client_ip(&account, &front).await;
    assert_has!(account.visit(&url), "sg-app admits 203.0.113.7");
    assert_has!(
        refusal!(account, elbv2::SetSecurityGroups,
            {"LoadBalancerArn": front.arn, "SecurityGroups": ["sg-edge"]}),
        "created without any security groups"
    );
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_names_the_balancers_group_admits_preserved_addresses_and_tls_ends_at_the_listener() {
    let account = Account::platform();
    let front = front(&account, "TCP", 80, json!({"SecurityGroups": ["sg-edge"]})).await;
    preserve_client_ip(&account, &front).await;
    let listener = |port| {
        json!({"LoadBalancerArn": front.arn, "Protocol": "TLS", "Port": port,
        "Certificates": certificate("wild"), "DefaultActions": forward(&front.group)})
    };
    call!(account, elbv2::CreateListener, listener(443));
    call!(account, elbv2::CreateListener, listener(8443));
    account.serve_from("api", &front.group, json!([{"containerPort": 80}])).await;
    let url = format!("https://{}", front.name);
    assert_eq!(account.visit_as(&url, &as_host("api.example.com")), "api");
    assert_has!(account.visit(&url), "no certificate");
    assert_has!(account.visit(&format!("tcp://{}:8443", front.name)), "no rule of security group sg-edge");
}

#[tokio::test(start_paused = true)]
async fn a_udp_target_is_healthy_only_with_a_tcp_port_to_check() {
    let account = Account::platform();
    let front = front(&account, "UDP", 53, json!({"SecurityGroups": ["sg-edge"]})).await;
    let ports = json!([{"containerPort": 53, "protocol": "udp"}, {"containerPort": 8080}]);
    account.serve_from("dns", &front.group, ports).await;
    let url = format!("udp://{}:53", front.name);
    assert_has!(account.visit(&url), "no healthy target");
    call!(account, elbv2::ModifyTargetGroup, {"TargetGroupArn": front.group, "HealthCheckPort": "8080"});
    crate::harness::wait(600).await;
    assert_eq!(account.visit(&url), "dns");
}

#[tokio::test(start_paused = true)]
async fn an_internal_balancer_serves_only_those_inside_whom_its_group_admits() {
    let account = Account::platform();
    let inward = json!({"Scheme": "internal", "Subnets": ["subnet-c"], "SecurityGroups": ["sg-app"]});
    let front = front(&account, "TCP", 80, inward).await;
    call!(account, ec2::AuthorizeSecurityGroupIngress,
        {"GroupId": "sg-app", "IpPermissions": crate::stack::http_from("sg-app")});
    account.serve_from("api", &front.group, json!([{"containerPort": 80}])).await;
    let url = format!("http://{}", front.name);
    assert_has!(account.visit(&url), "is internal");
    assert_has!(account.sandbox.snapshot().browse_inside(&url).unwrap_err(), "sg-app admits 10.0.");
    let member = Visitor { inside: true, security_groups: vec!["sg-edge".into()], ..Visitor::default() };
    assert_eq!(account.visit_as(&url, &member), "api");
}

#[tokio::test(start_paused = true)]
async fn a_network_balancer_has_its_own_names_and_defaults() {
    let account = Account::platform();
    let front = front(&account, "UDP", 53, json!({})).await;
    let balancer = account.balancer("net").await;
    assert_eq!(
        front.name,
        format!("net-{}.elb.us-east-1.amazonaws.com", front.arn.rsplit('/').next().unwrap())
    );
    assert_eq!(
        (&balancer["CanonicalHostedZoneId"], &balancer["SecurityGroups"]),
        (&json!("Z26RNL4JYFTOTI"), &Value::Null)
    );
    let own = call!(account, elbv2::DescribeLoadBalancerAttributes, {"LoadBalancerArn": front.arn});
    assert_has!(own, r#"{"Key":"load_balancing.cross_zone.enabled","Value":"false"}"#);
    let of_group = call!(account, elbv2::DescribeTargetGroupAttributes, {"TargetGroupArn": front.group});
    assert_has!(of_group, r#"{"Key":"preserve_client_ip.enabled","Value":"true"}"#);
    assert_has!(of_group, r#"{"Key":"stickiness.type","Value":"source_ip"}"#);

    let tcp = account.group_for("tcp", json!({"Protocol": "TCP", "HealthCheckIntervalSeconds": 10})).await;
    assert_eq!(
        ["HealthCheckPath", "Matcher", "ProtocolVersion"].map(|member| tcp[member].is_null()),
        [true; 3]
    );
    let http = account.group_for("http", json!({"Protocol": "TCP", "HealthCheckProtocol": "HTTP"})).await;
    assert_eq!(
        (&http["Matcher"]["HttpCode"], &http["HealthCheckTimeoutSeconds"]),
        (&json!("200-399"), &json!(6))
    );
}

#[tokio::test(start_paused = true)]
async fn the_two_kinds_of_balancer_do_not_mix() {
    let account = Account::platform();
    let front = front(&account, "UDP", 53, json!({})).await;
    let tcp = account.group_for("tcp", json!({"Protocol": "TCP"})).await["TargetGroupArn"].take();
    let listener = |protocol, port, actions| {
        json!({"LoadBalancerArn": front.arn, "Protocol": protocol,
        "Port": port, "DefaultActions": actions})
    };
    let group = |changes| group_request("other", merged(json!({"Protocol": "TCP"}), changes));
    let fixed = json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404"}}]);
    let idle = attributes(&[("idle_timeout.timeout_seconds", "5")]);
    let unpreserved = attributes(&[("preserve_client_ip.enabled", "false")]);
    for (refusal, expected) in [
        (refusal!(account, elbv2::CreateListener, listener("HTTP", 80, forward(WEB))), "one of 'TCP, TLS"),
        (
            refusal!(account, elbv2::CreateListener, listener("TCP_UDP", 80, forward(&tcp))),
            "IncompatibleProtocols",
        ),
        (refusal!(account, elbv2::CreateListener, listener("TCP", 53, forward(&tcp))), "DuplicateListener"),
        (refusal!(account, elbv2::CreateListener, listener("TCP", 80, fixed)), "only support forward"),
        (
            refusal!(account, elbv2::ModifyListener, {"ListenerArn": HTTP, "DefaultActions": forward(&tcp)}),
            "IncompatibleProtocols",
        ),
        (
            refusal!(account, elbv2::CreateTargetGroup, group(json!({"HealthCheckPath": "/"}))),
            "paths are not supported",
        ),
        (
            refusal!(account, elbv2::CreateTargetGroup, group(json!({"HealthCheckProtocol": "UDP"}))),
            "HTTP, HTTPS, TCP",
        ),
        (
            refusal!(account, elbv2::CreateTargetGroup, group(json!({"HealthCheckIntervalSeconds": 9}))),
            "smaller than or equal",
        ),
        (
            refusal!(account, elbv2::CreateTargetGroup, group(json!({"ProtocolVersion": "HTTP1"}))),
            "protocol version cannot",
        ),
        (
            refusal!(account, elbv2::ModifyLoadBalancerAttributes,
                {"LoadBalancerArn": front.arn, "Attributes": idle}),
            "not recognized",
        ),
        (
            refusal!(account, elbv2::ModifyTargetGroupAttributes,
                {"TargetGroupArn": front.group, "Attributes": unpreserved}),
            "must be one of",
        ),
    ] {
        assert_has!(refusal, expected);
    }
}

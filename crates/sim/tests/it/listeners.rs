//! HTTPS, and the rules, actions and target groups of an Application Load Balancer.

use ecsmith_aws::elbv2;
use ecsmith_sim::Visitor;
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text};
use crate::platform::{HTTP, HTTPS, SHARED, WEB, as_host, attributes, certificate, forward, group_request};

fn rule(listener: &str, priority: u32, conditions: Value, actions: Value) -> Value {
    json!({"ListenerArn": listener, "Priority": priority, "Conditions": conditions, "Actions": actions})
}

fn paths(values: &[&str]) -> Value {
    json!([{"Field": "path-pattern", "Values": values}])
}

fn header(name: &str, value: &str) -> Value {
    json!({"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": name, "Values": [value]}})
}

fn redirect(config: Value) -> Value {
    json!([{"Type": "redirect", "RedirectConfig": merged(json!({"StatusCode": "HTTP_302"}), config)}])
}

fn weighted(groups: [(&str, u32); 2]) -> Value {
    let groups = groups.map(|(arn, weight)| json!({"TargetGroupArn": arn, "Weight": weight}));
    json!([{"Type": "forward", "ForwardConfig": {"TargetGroups": groups}}])
}

#[tokio::test(start_paused = true)]
async fn https_serves_only_the_hosts_that_a_certificate_of_the_listener_covers() {
    let account = Account::platform();
    account.serve_web().await;
    let url = format!("https://{}/", account.dns_name("shared").await);
    let serves = |host| account.visit_as(&url, &as_host(host)) == "web";
    assert_eq!(["a.example.com", "a.b.example.com", "example.com"].map(serves), [true, false, false]);
    assert_has!(account.visit(&url), "no certificate of the listener on port 443 covers shared-");

    let apex = json!({"ListenerArn": HTTPS, "Certificates": certificate("apex")});
    call!(account, elbv2::AddListenerCertificates, apex);
    call!(account, elbv2::AddListenerCertificates, apex);
    assert!(serves("example.com"));
    let listed = call!(account, elbv2::DescribeListenerCertificates, {"ListenerArn": HTTPS});
    assert_eq!(
        items(&listed["Certificates"]).iter().map(|one| &one["IsDefault"]).collect::<Vec<_>>(),
        [true, false]
    );
    let listener = call!(account, elbv2::DescribeListeners, {"ListenerArns": [HTTPS]})["Listeners"][0].take();
    assert_eq!(
        (&listener["Certificates"], &listener["SslPolicy"]),
        (&certificate("wild"), &json!("ELBSecurityPolicy-2016-08"))
    );
    call!(account, elbv2::RemoveListenerCertificates, apex);
    assert!(!serves("example.com"));

    let plain = call!(account, elbv2::ModifyListener, {"ListenerArn": HTTPS, "Protocol": "HTTP"});
    assert_eq!(plain["Listeners"][0]["Certificates"], Value::Null);
    assert_has!(account.visit(&url), "speaks HTTP");
}

#[tokio::test(start_paused = true)]
async fn a_redirect_keeps_what_it_does_not_change() {
    let account = Account::platform();
    account.serve_web().await;
    let name = account.dns_name("shared").await;
    let visit = |path: &str| account.visit_as(&format!("http://{name}{path}"), &as_host("a.example.com"));
    assert_has!(visit("/closed"), "answers /closed with a fixed response of 404");
    call!(account, elbv2::CreateRule, rule(HTTPS, 1, paths(&["/old"]), redirect(json!({"Path": "/new"}))));
    assert_eq!(visit("/old"), "web");
    call!(account, elbv2::CreateRule, rule(HTTPS, 2, paths(&["/new"]), redirect(json!({"Path": "/old"}))));
    assert_has!(visit("/old"), "redirects more than");
}

#[tokio::test(start_paused = true)]
async fn a_rule_needs_its_headers_method_query_and_source_all_to_match() {
    let account = Account::platform();
    account.serve_web().await;
    let conditions = json!([header("X-Team", "re?"), header("X-Beta", "on"),
        {"Field": "http-request-method", "HttpRequestMethodConfig": {"Values": ["POST"]}},
        {"Field": "query-string", "QueryStringConfig": {"Values": [{"Key": "v", "Value": "2"}]}},
        {"Field": "source-ip", "SourceIpConfig": {"Values": ["198.51.100.0/24"]}}]);
    let made = call!(account, elbv2::CreateRule, rule(HTTP, 1, conditions, forward(WEB)));
    assert_eq!(made["Rules"][0]["Conditions"][0], merged(header("X-Team", "re?"), json!({"Values": []})));
    let url = format!("http://{}/?a=1&v=2", account.dns_name("shared").await);
    let visitor = Visitor {
        method: Some("POST".into()),
        headers: vec![("x-team".into(), "RED".into()), ("X-Beta".into(), "on".into())],
        address: Some([198, 51, 100, 4].into()),
        ..Visitor::default()
    };
    assert_eq!(account.visit_as(&url, &visitor), "web");
    assert_ne!(account.visit_as(&url.replace("v=2", "v=3"), &visitor), "web");
    for other in [
        Visitor { method: None, ..visitor.clone() },
        Visitor { address: None, ..visitor.clone() },
        Visitor { headers: visitor.headers[..1].to_vec(), ..visitor.clone() },
    ] {
        assert_ne!(account.visit_as(&url, &other), "web");
    }
}

#[tokio::test(start_paused = true)]
async fn weights_choose_the_group_and_sticky_groups_need_a_sticky_rule() {
    let account = Account::platform();
    account.serve_web().await;
    let idle = text(&account.group_for("idle", json!({})).await["TargetGroupArn"]);
    let url = format!("http://{}/", account.dns_name("shared").await);
    let weigh =
        |web, other| json!({"ListenerArn": HTTP, "DefaultActions": weighted([(WEB, web), (&idle, other)])});
    let changed = call!(account, elbv2::ModifyListener, weigh(100, 0));
    assert_eq!(changed["Listeners"][0]["DefaultActions"][0]["TargetGroupArn"], Value::Null);
    assert_eq!(account.visit(&url), "web");
    call!(account, elbv2::ModifyListener, weigh(0, 100));
    assert_has!(account.visit(&url), "target group idle has no healthy target");

    call!(account, elbv2::ModifyTargetGroupAttributes,
        {"TargetGroupArn": WEB, "Attributes": attributes(&[("stickiness.enabled", "true")])});
    let mut request = weigh(1, 1);
    assert_has!(refusal!(account, elbv2::ModifyListener, request), "You must enable group stickiness");
    request["DefaultActions"][0]["ForwardConfig"]["TargetGroupStickinessConfig"] =
        json!({"Enabled": true, "DurationSeconds": 60});
    call!(account, elbv2::ModifyListener, request);
}

#[tokio::test(start_paused = true)]
async fn a_grpc_group_has_its_own_defaults_and_needs_https() {
    let account = Account::platform();
    let group = account.group_for("grpc", json!({"ProtocolVersion": "GRPC"})).await;
    assert_eq!(
        (&group["HealthCheckPath"], &group["Matcher"]),
        (&json!("/AWS.ALB/healthcheck"), &json!({"GrpcCode": "12"}))
    );
    let route = |listener| rule(listener, 1, paths(&["/shop.Cart/*"]), forward(&group["TargetGroupArn"]));
    assert_has!(refusal!(account, elbv2::CreateRule, route(HTTP)), "protocol-version 'GRPC'");
    call!(account, elbv2::CreateRule, route(HTTPS));
    assert_has!(
        refusal!(account, elbv2::ModifyListener, {"ListenerArn": HTTPS, "Protocol": "HTTP"}),
        "protocol-version 'GRPC'"
    );
    for (matcher, expected) in
        [(json!({"HttpCode": "200"}), "only have GRPC codes"), (json!({"GrpcCode": "0-100"}), "'0-99'")]
    {
        let request = group_request("other", json!({"ProtocolVersion": "GRPC", "Matcher": matcher}));
        assert_has!(refusal!(account, elbv2::CreateTargetGroup, request), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn listeners_refuse_what_aws_refuses() {
    let account = Account::platform();
    let base = json!({"LoadBalancerArn": SHARED, "Protocol": "HTTPS", "Port": 8443,
        "Certificates": certificate("wild"), "DefaultActions": forward(WEB)});
    let abroad = certificate("wild").to_string().replace("us-east-1", "eu-west-1");
    for (change, expected) in [
        (json!({"Certificates": null}), "A certificate must be specified"),
        (json!({"Certificates": certificate("absent")}), "CertificateNotFound"),
        (json!({"Certificates": certificate("waiting")}), "UnsupportedCertificate"),
        (json!({"Certificates": abroad.parse::<Value>().unwrap()}), "is not valid"),
        (json!({"Protocol": "HTTP"}), "cannot be specified for HTTP"),
        (json!({"Protocol": "TCP"}), "one of 'HTTP, HTTPS'"),
        (json!({"SslPolicy": "ELBSecurityPolicy-2099"}), "SSLPolicyNotFound"),
        (json!({"Port": 443, "Certificates": certificate("apex")}), "DuplicateListener"),
        (json!({"DefaultActions": redirect(json!({"Protocol": "HTTP"}))}), "HTTPS to HTTP"),
        (json!({"DefaultActions": redirect(json!({"Protocol": "HTTPS", "Port": "8443"}))}), "creates a loop"),
    ] {
        assert_has!(refusal!(account, elbv2::CreateListener, merged(base.clone(), change)), expected);
    }
    let again = call!(account, elbv2::CreateListener, merged(base, json!({"Port": 443})));
    assert_eq!(again["Listeners"][0]["ListenerArn"], HTTPS);
    assert_has!(
        refusal!(account, elbv2::RemoveListenerCertificates,
            {"ListenerArn": HTTPS, "Certificates": certificate("wild")}),
        "OperationNotPermitted"
    );
}

#[tokio::test(start_paused = true)]
async fn conditions_and_attributes_are_held_to_their_limits() {
    let account = Account::platform();
    for (conditions, expected) in [
        (paths(&["/a", "/b", "/c", "/d"]), "'3' values"),
        (paths(&["/*/*/*/*", "/?/?/?"]), "'6' wildcards"),
        (json!([header("Host", "a")]), "header name 'Host'"),
        (json!([{"Field": "http-header", "Values": ["a"]}]), "cannot provide Values"),
        (json!([{"Field": "source-ip", "SourceIpConfig": {"Values": ["10.0.0.1"]}}]), "not valid"),
        (
            json!([{"Field": "http-request-method", "HttpRequestMethodConfig": {"Values": ["get"]}}]),
            "not valid",
        ),
    ] {
        assert_has!(refusal!(account, elbv2::CreateRule, rule(HTTP, 1, conditions, forward(WEB))), expected);
    }
    for (pairs, expected) in [
        (&[("stickiness.type", "source_ip")][..], "must be one of"),
        (&[("stickiness.enabled", "true"), ("stickiness.type", "app_cookie")], "cookie name"),
        (
            &[
                ("slow_start.duration_seconds", "30"),
                ("load_balancing.algorithm.type", "least_outstanding_requests"),
            ],
            "slow start",
        ),
    ] {
        let request = json!({"TargetGroupArn": WEB, "Attributes": attributes(pairs)});
        assert_has!(refusal!(account, elbv2::ModifyTargetGroupAttributes, request), expected);
    }
    let kept = call!(account, elbv2::DescribeTargetGroupAttributes, {"TargetGroupArn": WEB});
    assert_has!(kept, r#"{"Key":"stickiness.enabled","Value":"false"}"#);
}

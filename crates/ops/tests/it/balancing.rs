//! Balancers of each kind, and what can be routed through them.

use ecsmith_aws::elbv2;
use ecsmith_sim::Visitor;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

fn inside() -> Visitor {
    Visitor { inside: true, ..Visitor::default() }
}

#[tokio::test(start_paused = true)]
async fn one_service_can_be_on_several_balancers_of_both_kinds() {
    let keys = "ports: [9000, 53/udp], sidecars: {admin: {image: 'admin:1', port: 8080}},
        http: [{public: true}, {public: true, path: /admin/*, container: admin}, {load_balancer: office}],
        nlb: [{public: true, port: 9000, listen: 90}, {port: 53, health_check: {port: 80}}]";
    let manifest =
        web(keys) + "load_balancers: {office: {public: true, allow: [pl-0ff1ce], idle_timeout: 5m}}\n";
    let account = Account::platform_with(&manifest).await;
    let balancers = account.outputs(&manifest).await.load_balancers;
    let at = |scheme: &str, name: &str, rest: &str| format!("{scheme}://{}{rest}", balancers[name].dns_name);

    assert_eq!(account.browse(&at("http", "public", "/")).unwrap().image, "nginx:1");
    assert_eq!(account.browse(&at("http", "public", "/admin/x")).unwrap().image, "admin:1");
    assert_eq!(account.served_by(&at("tcp", "public-nlb", ":90")), "web");
    assert!(account.browse(&at("udp", "internal-nlb", ":53")).is_err());
    assert_eq!(account.visit(&at("udp", "internal-nlb", ":53"), inside()).unwrap().service, "web");
    let from = |address: [u8; 4]| Visitor { address: Some(address.into()), ..Visitor::default() };
    assert!(account.visit(&at("http", "office", "/"), from([198, 51, 100, 9])).is_err());
    assert_eq!(account.visit(&at("http", "office", "/"), from([203, 0, 113, 9])).unwrap().service, "web");
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_route_with_headers_comes_before_the_same_one_without() {
    let manifest =
        shop(&[("a", "http: {public: true}"), ("b", "http: {public: true, headers: {X-Beta: [on, yes]}}")]);
    let account = Account::platform_with(&manifest).await;
    let url = account.url(&manifest).await;
    let with = |value: &str| Visitor { headers: vec![("x-beta".into(), value.into())], ..Visitor::default() };
    assert_eq!(["yes", "no"].map(|value| account.visit(&url, with(value)).unwrap().service), ["b", "a"]);
}

#[tokio::test(start_paused = true)]
async fn grpc_and_stickiness_are_settings_of_the_target_group() {
    let manifest = web(
        "http: {public: true, domain: rpc.example.com, protocol: grpc, stickiness: {cookie: SID, duration: 1h}}",
    );
    let account = Account::platform_with(&manifest).await;
    let group = json!({"ProtocolVersion": "GRPC", "Matcher": {"GrpcCode": "12"}});
    assert_holds(&account.sent("CreateTargetGroup"), group);
    let request = json!({"TargetGroupArn": account.id("target_group/public.web")});
    let attributes = account.read::<elbv2::DescribeTargetGroupAttributes>(request).await.to_string();
    for (key, value) in
        [("enabled", "true"), ("app_cookie.cookie_name", "SID"), ("app_cookie.duration_seconds", "3600")]
    {
        assert_says(&attributes, &[&json!({"Key": format!("stickiness.{key}"), "Value": value}).to_string()]);
    }
}

#[tokio::test(start_paused = true)]
async fn existing_target_groups_can_be_added_and_dropped_while_one_serves() {
    let with = |groups: &str| web(&format!("allow: [sg-a1b], target_groups: [{groups}]"));
    let account = Account::platform_with(&with("'${TARGET_GROUP}'")).await;
    let url = account.address_of("shared").await;
    account.change_serving(&with("'${TARGET_GROUP}', '${OTHER_TARGET_GROUP}'"), &url).await;
    account.converge_serving(&with("'${OTHER_TARGET_GROUP}'"), &format!("{url}/spare")).await;
    assert!(account.browse(&url).is_err());
    account.remove(&web("")).await;
}

#[tokio::test(start_paused = true)]
async fn a_classic_balancer_is_named_and_reaches_a_fixed_host_port() {
    let keys = "port: null, network_mode: bridge, ports: [{port: 80, host_port: 8080}], allow: [sg-a1b],
        target_groups: [{classic: old}]";
    let account = Account::platform_with(&web_on_hosts(keys)).await;
    let target = json!([{"loadBalancerName": "old", "containerName": "web", "containerPort": 80}]);
    assert_eq!(account.sent("CreateService")["loadBalancers"], target);
    assert_eq!(account.rules("sg-ec2").await[0], "in tcp 8080 sg-a1b");
    account.converge(&web_on_hosts(&format!("{keys}, image: 'nginx:2'"))).await;
    account.remove(&web("")).await;
}

#[tokio::test(start_paused = true)]
async fn a_new_route_takes_a_live_path_only_once_it_can_serve_it() {
    let (all, api) = ("http: {public: true}", "http: {public: true, path: /api/*}");
    let base = Account::platform_with(&shop(&[("web", all), ("idle", "")])).await;
    let url = base.url(&web("")).await + "/api/x";
    let cases = [
        ("api", shop(&[("web", all), ("api", api)])),
        ("idle", shop(&[("web", all), ("idle", api)])),
        ("next", shop(&[("web", ""), ("next", all)])),
        ("renamed", shop(&[("renamed", all)])),
        ("web", web("ports: [81], http: [{public: true}, {public: true, path: /api/*, port: 81}]")),
    ];
    each(cases, async |(taker, manifest)| {
        let account = base.fork();
        account.converge_serving(manifest, &url).await;
        assert_eq!(account.served_by(&url), *taker);
        account.converge_serving(&web(all), &url).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_change_of_target_group_can_be_killed_after_any_write_without_an_outage() {
    let before = web("http: {public: true}");
    let after = format!("{before}naming: {{target_group: [name]}}\n");
    let base = Account::platform_with(&before).await;
    let (url, writes) = (base.url(&before).await, base.fork().writes_of(&after).await.len());
    each(1..writes, async |count| {
        let account = base.fork();
        let proposal = account.try_plan(&after, Default::default()).await.unwrap();
        account.apply(&after, proposal, after_writes(&account, *count)).await;
        pass(3).await;
        account.converge_serving(&after, &url).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_cannot_keep_its_old_targets_meanwhile_is_downtime() {
    let cases = [
        (
            web("nlb: {public: true}"),
            shop(&[("web", ""), ("next", "nlb: {public: true}")]),
            "listener/public-nlb.80",
        ),
        (
            web("http: {public: true}"),
            web("http: {public: true, protocol: https}"),
            "listener_rule/public.web",
        ),
    ];
    each(cases, async |(before, after, key)| {
        let account = Account::platform_with(before).await;
        assert_eq!(account.downtime(after).await, [*key]);
        account.converge(after).await;
        account.browse(&account.url(after).await).unwrap();
        account.converge(before).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn replacing_a_serving_balancer_is_downtime() {
    let on = |public: bool| {
        web("http: {load_balancer: edge}") + &format!("load_balancers: {{edge: {{public: {public}}}}}\n")
    };
    let account = Account::platform_with(&on(false)).await;
    assert!(account.downtime(&on(true)).await.contains(&"load_balancer/edge".to_owned()));
    account.converge(&on(true)).await;
    assert_eq!(account.served_by(&account.url(&on(true)).await), "web");
    account.remove(&on(true)).await;
}

#[tokio::test(start_paused = true)]
async fn an_internet_facing_balancer_in_private_subnets_is_refused() {
    let account = Account::platform();
    let placed = web("http: {public: true}") + "load_balancers: {public: {subnets: [subnet-c, subnet-d]}}\n";
    let mislabelled = edit(&web("http: {public: true}"), "[subnet-a, subnet-b]", "[subnet-c, subnet-d]");
    for manifest in [placed, mislabelled] {
        assert_says(&account.refused(&manifest).await, &["internet-facing", "subnet-c", "public subnets"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_network_balancer_takes_the_first_port_with_its_protocol() {
    let manifest = bare("image: radius:1, port: 1812/udp, ports: [8080], nlb: {health_check: {port: 8080}}");
    let account = Account::platform_with(&manifest).await;
    assert_holds(&account.sent("CreateListener"), json!({"Port": 1812, "Protocol": "UDP"}));
}

#[tokio::test(start_paused = true)]
async fn a_prefix_list_counts_at_its_weight_for_each_port() {
    let allowing = |rule: &str| {
        web("http: {public: true, domain: shop.example.com}")
            + &format!("load_balancers: {{public: {{allow: [{rule}]}}}}\n")
    };
    let account = Account::platform();
    assert_says(&account.refused(&allowing("pl-3b927c52")).await, &["for each port", "port: 443"]);
    account.converge(&allowing("{from: pl-3b927c52, port: 443}")).await;
}

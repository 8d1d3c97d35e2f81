//! HTTPS, certificates and DNS records.

use ecsmith_aws::route53;
use ecsmith_engine::Ending;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

fn routed(keys: &str) -> String {
    web(&format!("http: {{public: true, {keys}}}"))
}

#[tokio::test(start_paused = true)]
async fn a_domain_gets_a_certificate_a_record_and_a_redirect() {
    let manifest = routed("domain: [shop.example.com, example.com]");
    let account = Account::platform_with(&manifest).await;
    assert_eq!(account.url(&manifest).await, "https://example.com");
    for url in ["https://shop.example.com", "http://shop.example.com/x", "https://example.com"] {
        assert_eq!(account.served_by(url), "web");
    }
    let request = json!({"ListenerArns": [account.id("listener/public.80")]});
    let listener = account.read::<ecsmith_aws::elbv2::DescribeListeners>(request).await;
    let redirect =
        json!([{"RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"}}]);
    assert_holds(&listener["Listeners"][0]["DefaultActions"], redirect);
    account.remove(&manifest).await;
    assert_eq!(account.inventory().into_iter().filter(is_validation_record).count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_given_certificate_or_the_balancers_wildcard_saves_requesting_one() {
    let given = routed("domain: shop.example.com, certificate: '${CERTIFICATE}'");
    let wildcard = routed("domain: shop.example.com")
        + "load_balancers: {public: {domain: ['*.example.com', example.com]}}\n";
    each([(given, 0), (wildcard, 2)], async |(manifest, requested)| {
        let account = Account::platform();
        let written = account.writes_of(manifest).await;
        assert_eq!(written.iter().filter(|it| *it == "RequestCertificate").count(), *requested);
        assert_eq!(account.served_by("https://shop.example.com"), "web");
        account.remove(manifest).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn going_to_https_and_back_loses_no_request() {
    let other = ("other", "http: {public: true, path: /other}");
    let (plain, secure) = ("host: shop.example.com", "host: shop.example.com, certificate: '${CERTIFICATE}'");
    let beside = |keys: &str| shop(&[("web", &format!("http: {{public: true, {keys}}}")), other]);
    each([(routed(plain), routed(secure)), (beside(plain), beside(secure))], async |(plain, secure)| {
        let account = Account::platform_with(plain).await;
        let balancer = &account.outputs(plain).await.load_balancers["public"].dns_name;
        let record = json!({"Name": "shop.example.com", "Type": "CNAME", "TTL": 60,
            "ResourceRecords": [{"Value": balancer}]});
        let batch = json!({"Changes": [{"Action": "CREATE", "ResourceRecordSet": record}]});
        by_hand::<route53::ChangeResourceRecordSets>(
            &account,
            json!({"HostedZoneId": "ZEXAMPLE", "ChangeBatch": batch}),
        )
        .await;
        pass(60).await;
        account.change_serving(secure, "http://shop.example.com").await;
        assert_eq!(account.served_by("https://shop.example.com"), "web");
        account.converge_serving(plain, "http://shop.example.com").await;
        assert!(account.browse("https://shop.example.com").is_err());
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn domains_and_certificates_come_and_go_around_one_that_serves() {
    let account = Account::platform_with(&routed("domain: m.example.com")).await;
    for keys in [
        "domain: [a.example.com, m.example.com, z.example.com]",
        "domain: m.example.com",
        "domain: m.example.com, certificate: ['${OTHER_CERTIFICATE}', '${CERTIFICATE}']",
        "domain: m.example.com, certificate: '${CERTIFICATE}'",
        "domain: m.example.com",
    ] {
        account.converge_serving(&routed(keys), "https://m.example.com").await;
    }
    assert!(account.browse("https://a.example.com").is_err());
    account.remove(&web("")).await;
}

#[tokio::test(start_paused = true)]
async fn a_domain_moves_to_another_balancer_once_that_can_serve_it() {
    let account = Account::platform_with(&routed("domain: shop.example.com")).await;
    let shared = routed("domain: shop.example.com") + "load_balancers: {public: {listener: '${LISTENER}'}}\n";
    let own = web("http: {load_balancer: edge, domain: shop.example.com}")
        + "load_balancers: {edge: {public: true}}\n";
    assert!(account.downtime(&edit(&own, "nginx:1", "nginx:2")).await.contains(&"service/web".to_owned()));
    account.converge_serving(&own, "https://shop.example.com").await;
    account.converge_serving(&shared, "https://shop.example.com").await;
    account.remove(&own).await;
}

#[tokio::test(start_paused = true)]
async fn an_nlb_ends_tls_for_a_domain() {
    let manifest = web("nlb: {public: true, listen: 443, domain: mqtt.example.com}");
    let account = Account::platform_with(&manifest).await;
    assert_eq!(account.url(&manifest).await, "tls://mqtt.example.com:443");
    assert_eq!(account.served_by("https://mqtt.example.com"), "web");
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_name_or_certificate_that_cannot_be_used_stops_the_plan() {
    let account = Account::platform();
    let cases = [
        ("domain: taken.example.com", "taken.example.com"),
        ("domain: shop.example.net", "no public hosted zone for shop.example.net"),
        ("domain: shop.example.com, hosted_zone: ZOTHER", "no hosted zone ZOTHER"),
        ("certificate: 'arn:aws:acm:us-east-1:123456789012:certificate/pending'", "PENDING_VALIDATION"),
        ("certificate: 'arn:aws:acm:us-east-1:123456789012:certificate/nope'", "there is no certificate"),
        ("certificate: 'arn:aws:acm:eu-west-1:123456789012:certificate/wildcard'", "not in us-east-1"),
    ];
    each(cases, async |(keys, says)| assert_says(&account.refused(&routed(keys)).await, &[says])).await;
}

#[tokio::test(start_paused = true)]
async fn a_zone_that_the_internet_does_not_lead_to_is_named_as_the_likely_cause() {
    let account =
        Account::in_world("existing: {hosted_zones: {ZLOST: {name: example.com, delegated: false}}}");
    let manifest = edit(&routed("domain: shop.example.com"), NETWORK, "");
    let report = account.up(&manifest).await;
    assert_ne!(report.ending, Ending::Done);
    assert_says(&failures(&report), &["shop.example.com", "delegated to the zone ZLOST"]);
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn an_internal_name_is_also_in_the_private_zone_that_its_vpc_asks() {
    let zones = "  hosted_zones:\n    ZPRIVATE: {name: example.com, vpc: vpc-1}\n";
    let account = Account::in_world(&include_str!("platform.yaml").replace("  hosted_zones:\n", zones));
    let manifest = web("http: {domain: api.example.com}");
    account.converge(&manifest).await;
    assert_eq!(account.of_kind("dns-record").iter().filter(|it| it.name == "api.example.com.").count(), 2);
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_validation_record_that_is_deleted_by_hand_is_put_back() {
    let manifest = routed("domain: shop.example.com");
    let account = Account::platform_with(&manifest).await;
    let listed = account.read::<route53::ListResourceRecordSets>(json!({"HostedZoneId": "ZEXAMPLE"})).await;
    let record = listed["ResourceRecordSets"].as_array().unwrap().iter().find(|it| it["Type"] == "CNAME");
    let batch = json!({"Changes": [{"Action": "DELETE", "ResourceRecordSet": record}]});
    let request = json!({"HostedZoneId": "ZEXAMPLE", "ChangeBatch": batch});
    by_hand::<route53::ChangeResourceRecordSets>(&account, request).await;
    assert_says(&changes(&account.plan(&manifest).await).concat(), &["certificate/"]);
    account.converge(&manifest).await;
    assert_eq!(account.inventory().into_iter().filter(is_validation_record).count(), 1);
}

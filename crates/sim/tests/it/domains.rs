//! Route 53 and Certificate Manager.

use ecsmith_aws::{acm, elbv2, route53};
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::platform::{CERTIFICATES, HTTPS, certificate};

fn record(name: &str, kind: &str, value: &str) -> Value {
    json!({"Name": name, "Type": kind, "TTL": 60, "ResourceRecords": [{"Value": value}]})
}

fn alias(name: &str, balancer: &Value) -> Value {
    json!({"Name": name, "Type": "A", "AliasTarget": {"DNSName": text(&balancer["DNSName"]).to_uppercase(),
        "HostedZoneId": balancer["CanonicalHostedZoneId"], "EvaluateTargetHealth": false}})
}

fn batch(zone: &str, changes: &[(&str, Value)]) -> Value {
    let changes: Value =
        changes.iter().map(|(action, set)| json!({"Action": action, "ResourceRecordSet": set})).collect();
    json!({"HostedZoneId": zone, "ChangeBatch": {"Changes": changes}})
}

impl Account {
    async fn upsert(&self, zone: &str, set: Value) -> Value {
        call!(self, route53::ChangeResourceRecordSets, batch(zone, &[("UPSERT", set)]))["ChangeInfo"].take()
    }

    async fn records(&self, changes: Value) -> Value {
        call!(
            self,
            route53::ListResourceRecordSets,
            merged(json!({"HostedZoneId": "/hostedzone/ZPUBLIC"}), changes)
        )
    }

    async fn request_certificate(&self, name: &str, changes: Value) -> Value {
        let request = merged(json!({"DomainName": name, "ValidationMethod": "DNS"}), changes);
        call!(self, acm::RequestCertificate, request)["CertificateArn"].take()
    }

    async fn certificate(&self, arn: &Value) -> Value {
        call!(self, acm::DescribeCertificate, {"CertificateArn": arn})["Certificate"].take()
    }

    async fn proof(&self, arn: &Value, index: usize) -> Value {
        let proof = &self.certificate(arn).await["DomainValidationOptions"][index]["ResourceRecord"];
        record(&text(&proof["Name"]), "CNAME", &text(&proof["Value"]))
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_serves_once_its_alias_is_in_sync() {
    let account = Account::platform();
    account.serve_web().await;
    let balancer = account.balancer("shared").await;
    let change = account.upsert("ZPUBLIC", alias("*.Example.com", &balancer)).await;
    assert_eq!(change["Status"], "PENDING");
    assert_has!(account.visit("http://shop.example.com/"), "serves no address for shop.example.com.");
    wait(30).await;
    assert_eq!(call!(account, route53::GetChange, {"Id": change["Id"]})["ChangeInfo"]["Status"], "INSYNC");
    assert_eq!(account.visit("http://shop.example.com/"), "web");
    assert_has!(account.visit("https://mail.example.com/"), "192.0.2.9, which is no load balancer");

    let listed =
        account.records(json!({"StartRecordName": "*.example.com"})).await["ResourceRecordSets"][0].take();
    assert_eq!(listed["Name"], "\\052.example.com.");
    assert_eq!(listed["AliasTarget"]["DNSName"], text(&balancer["DNSName"]) + ".");
    call!(account, route53::ChangeResourceRecordSets, batch("ZPUBLIC", &[("DELETE", listed)]));
    assert_has!(account.visit("http://shop.example.com/"), "serves no address");
}

#[tokio::test(start_paused = true)]
async fn a_private_zone_answers_only_inside_its_vpc() {
    let account = Account::platform();
    account.serve_web().await;
    account.upsert("ZPRIVATE", record("app.example.com", "CNAME", &account.dns_name("shared").await)).await;
    wait(30).await;
    assert_has!(account.visit("https://app.example.com"), "serves no address");
    assert_eq!(account.sandbox.snapshot().browse_inside("https://app.example.com").unwrap().service, "web");
    assert_eq!(call!(account, route53::GetHostedZone, {"Id": "ZPRIVATE"})["VPCs"][0]["VPCId"], "vpc-main");
}

#[tokio::test(start_paused = true)]
async fn listings_start_at_a_name_and_run_on_with_labels_reversed() {
    let account = Account::platform();
    for name in ["z.a.example.com", "a.example.com", "a-b.example.com"] {
        account.upsert("ZPUBLIC", record(name, "A", "192.0.2.1")).await;
    }
    let page = account.records(json!({"StartRecordName": "_.example.com", "MaxItems": "3"})).await;
    let names: Vec<_> = items(&page["ResourceRecordSets"]).iter().map(|set| &set["Name"]).collect();
    assert_eq!(names, ["a-b.example.com.", "a.example.com.", "z.a.example.com."]);
    assert_eq!((&page["IsTruncated"], &page["NextRecordName"]), (&json!(true), &json!("mail.example.com.")));

    let zones = call!(account, route53::ListHostedZonesByName, {"DNSName": "shop.example.com"});
    assert_eq!(
        items(&zones["HostedZones"]).iter().map(|zone| &zone["Id"]).collect::<Vec<_>>(),
        ["/hostedzone/ZLOST"]
    );
    assert_eq!(call!(account, route53::ListHostedZones, {"MaxItems": "2"})["NextMarker"], "ZPUBLIC");
}

#[tokio::test(start_paused = true)]
async fn one_bad_change_refuses_its_whole_batch() {
    let account = Account::platform();
    let before = account.records(json!({})).await;
    let mail = merged(record("mail.example.com", "A", "192.0.2.9"), json!({"TTL": 300}));
    let astray = merged(account.balancer("shared").await, json!({"CanonicalHostedZoneId": "ZPUBLIC"}));
    let fresh = record("new.example.com", "A", "192.0.2.1");
    for (change, expected) in [
        (("CREATE", mail.clone()), "but it already exists"),
        (("DELETE", record("mail.example.com", "A", "192.0.2.9")), "values provided do not match"),
        (("DELETE", record("gone.example.com", "A", "192.0.2.9")), "but it was not found"),
        (("UPSERT", record("mail.example.com", "CNAME", "a.test")), "conflicts with other records"),
        (("UPSERT", record("example.com", "CNAME", "a.test")), "not permitted at apex"),
        (("UPSERT", record("notexample.com", "A", "192.0.2.9")), "not permitted in zone"),
        (("UPSERT", alias("www.example.com", &astray)), "does not lie within the target zone"),
        (("UPSERT", merged(mail.clone(), json!({"TTL": null}))), "Expected exactly one of"),
        (("UPSERT", fresh.clone()), "invalid set of changes"),
    ] {
        let request = batch("ZPUBLIC", &[("CREATE", fresh.clone()), change]);
        assert_has!(refusal!(account, route53::ChangeResourceRecordSets, request), expected);
    }
    assert_eq!(account.records(json!({})).await, before);
    let swap = [("DELETE", mail), ("CREATE", record("mail.example.com", "CNAME", "a.test"))];
    call!(account, route53::ChangeResourceRecordSets, batch("ZPUBLIC", &swap));
    assert_has!(
        refusal!(account, route53::ChangeResourceRecordSets, batch("ZNONE", &swap)),
        "NoSuchHostedZone"
    );
}

#[tokio::test(start_paused = true)]
async fn a_certificate_is_issued_only_once_the_public_zone_has_its_record() {
    let account = Account::platform();
    let arn = account
        .request_certificate("shop.example.com", json!({"SubjectAlternativeNames": ["*.shop.example.com"]}))
        .await;
    assert_eq!(account.certificate(&arn).await["DomainValidationOptions"][0]["ResourceRecord"], Value::Null);
    wait(10).await;
    let proof = account.proof(&arn, 0).await;
    assert_eq!(proof, account.proof(&arn, 1).await);
    account.upsert("ZPRIVATE", proof.clone()).await;
    account.upsert("ZPUBLIC", record(&text(&proof["Name"]), "CNAME", "wrong.test")).await;
    wait(300).await;
    assert_eq!(account.certificate(&arn).await["Status"], "PENDING_VALIDATION");
    account.upsert("ZPUBLIC", proof).await;
    let again = account.request_certificate("shop.example.com", json!({})).await;
    wait(60).await;
    assert_ne!(again, arn);
    for arn in [arn, again] {
        assert_eq!(account.certificate(&arn).await["Status"], "ISSUED");
    }
}

#[tokio::test(start_paused = true)]
async fn validation_in_a_zone_that_nobody_delegates_to_times_out() {
    let account = Account::platform();
    let arn = account.request_certificate("example.org", json!({})).await;
    wait(10).await;
    account.upsert("ZLOST", account.proof(&arn, 0).await).await;
    wait(72 * 3600 + 30).await;
    assert_eq!(account.certificate(&arn).await["Status"], "VALIDATION_TIMED_OUT");
}

#[tokio::test(start_paused = true)]
async fn a_certificate_stays_in_use_for_a_while_after_its_listener_lets_go() {
    let account = Account::platform();
    let wild = json!(format!("{CERTIFICATES}/wild"));
    assert_eq!(account.certificate(&wild).await["InUseBy"], json!([crate::platform::SHARED]));
    call!(account, elbv2::ModifyListener, {"ListenerArn": HTTPS, "Certificates": certificate("apex")});
    assert_has!(
        refusal!(account, acm::DeleteCertificate, {"CertificateArn": wild}),
        "ResourceInUseException"
    );
    wait(60).await;
    call!(account, acm::DeleteCertificate, {"CertificateArn": wild});
    assert_has!(
        refusal!(account, acm::DescribeCertificate, {"CertificateArn": wild}),
        "ResourceNotFoundException"
    );
}

#[tokio::test(start_paused = true)]
async fn certificates_are_listed_by_key_type_and_keep_their_tokens_and_tags() {
    let account = Account::platform();
    let listed = async |request: Value| {
        let reply = call!(account, acm::ListCertificates, request);
        items(&reply["CertificateSummaryList"]).iter().map(|one| text(&one["DomainName"])).collect::<Vec<_>>()
    };
    assert_eq!(listed(json!({})).await, ["example.net", "*.example.com"]);
    assert_eq!(listed(json!({"CertificateStatuses": ["ISSUED"]})).await, ["*.example.com"]);
    assert_eq!(listed(json!({"Includes": {"keyTypes": ["EC_prime256v1"]}})).await, ["example.com"]);

    let once = json!({"IdempotencyToken": "once", "Tags": [{"Key": "a", "Value": "1"}]});
    let arn = account.request_certificate("a.example.com", once.clone()).await;
    assert_eq!(account.request_certificate("a.example.com", once).await, arn);
    call!(account, acm::AddTagsToCertificate, {"CertificateArn": arn, "Tags": [{"Key": "b", "Value": "2"}]});
    call!(account, acm::RemoveTagsFromCertificate,
        {"CertificateArn": arn, "Tags": [{"Key": "a"}, {"Key": "b", "Value": "3"}]});
    assert_eq!(
        call!(account, acm::ListTagsForCertificate, {"CertificateArn": arn})["Tags"],
        json!([{"Key": "b", "Value": "2"}])
    );
    for (change, expected) in [
        (json!({"IdempotencyToken": "has-hyphens"}), "idempotencyToken"),
        (json!({"DomainName": format!("{}.example.com", "a".repeat(60))}), "no longer than 64"),
        (json!({"DomainName": "a.*.example.com"}), "fully qualified"),
    ] {
        let request = merged(json!({"DomainName": "example.com", "ValidationMethod": "DNS"}), change);
        assert_has!(refusal!(account, acm::RequestCertificate, request), expected);
    }
}

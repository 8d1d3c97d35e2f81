//! Security groups are closed until the manifest opens them.

use ecsmith_aws::ec2;
use ecsmith_engine::{Ending, PlanOptions};
use serde_json::json;

use crate::account::*;
use crate::platform::*;

const DATABASE: &str = "connects_to: [{security_group: sg-db, port: 5432}]";
const THEIRS: [&str; 2] = ["in tcp 5432 10.9.0.0/16", "out all 0.0.0.0/0"];

#[tokio::test(start_paused = true)]
async fn nothing_is_open_unless_asked_for_and_sources_mix() {
    let allow = "allow: [{from: [worker, 10.1.0.0/16, sg-a1b, pl-0ff1ce]},
        {from: web, port: 7946, protocol: udp}, {from: sg-ec2, protocol: icmp}]";
    let manifest = shop(&[("web", allow), ("worker", "allow: [web]")]);
    let account = Account::platform_with(&manifest).await;
    let expected = [
        "in icmp sg-ec2",
        "in tcp 80 10.1.0.0/16",
        "in tcp 80 pl-0ff1ce",
        "in tcp 80 service.worker",
        "in tcp 80 sg-a1b",
        "in udp 7946 service.web",
        "out all 0.0.0.0/0",
    ];
    assert_eq!(account.rules("service.web").await, expected);
    account.fork().remove(&manifest).await;

    account.converge(&web("")).await;
    assert_eq!(account.rules("service.web").await, ["out all 0.0.0.0/0"]);
}

#[tokio::test(start_paused = true)]
async fn narrowed_egress_still_reaches_what_the_task_is_known_to_use() {
    let keys = format!(
        "egress: [{{to: 0.0.0.0/0, port: 443}}, api], {DATABASE}, volumes: {{files: {{efs: true}}}},
            mounts: {{files: /f}}"
    );
    let manifest = shop(&[("web", &keys), ("api", "allow: [web]")]);
    let account = Account::platform_with(&manifest).await;
    let expected = [
        "out tcp 2049 file_system.web.files",
        "out tcp 443 0.0.0.0/0",
        "out tcp 5432 sg-db",
        "out tcp 80 service.api",
    ];
    assert_eq!(account.rules("service.web").await, expected);
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn connects_to_owns_its_rule_and_nothing_else_in_the_group() {
    let account = Account::platform_with(&web(DATABASE)).await;
    assert_eq!(account.rules("sg-db").await, [THEIRS[0], "in tcp 5432 service.web", THEIRS[1]]);
    let (dropped, drifted) = (account.fork(), account.fork());
    account.remove(&web(DATABASE)).await;
    assert_eq!(account.rules("sg-db").await, THEIRS);
    assert_eq!(dropped.writes_of(&web("")).await, ["TagResource", "RevokeSecurityGroupIngress"]);
    assert_eq!(dropped.rules("sg-db").await, THEIRS);

    let peer = json!([{"GroupId": drifted.id("security_group/service.web")}]);
    let rule = |port| {
        json!({"GroupId": "sg-db", "IpPermissions": [{"IpProtocol": "tcp", "FromPort": port,
        "ToPort": port, "UserIdGroupPairs": peer}]})
    };
    by_hand::<ec2::RevokeSecurityGroupIngress>(&drifted, rule(5432)).await;
    by_hand::<ec2::AuthorizeSecurityGroupIngress>(&drifted, rule(6379)).await;
    assert_eq!(drifted.writes_of(&web(DATABASE)).await, ["AuthorizeSecurityGroupIngress"]);
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_someone_else_had_made_already_stays_theirs() {
    let account = Account::platform();
    let rule = json!({"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432,
        "UserIdGroupPairs": [{"GroupId": "sg-ec5"}]});
    by_hand::<ec2::AuthorizeSecurityGroupIngress>(
        &account,
        json!({"GroupId": "sg-db", "IpPermissions": [rule]}),
    )
    .await;
    let manifest = web(&format!("{DATABASE}, create_security_group: false, security_groups: sg-ec5"));
    account.converge(&manifest).await;
    account.remove_one(&manifest).await;
    assert_eq!(account.rules("sg-db").await, [THEIRS[0], "in tcp 5432 sg-ec5", THEIRS[1]]);
}

#[tokio::test(start_paused = true)]
async fn two_stacks_that_need_the_same_rule_rely_on_the_groups_owner_for_it() {
    let first = web_on_hosts(&format!("network_mode: bridge, {DATABASE}"));
    let (account, second) = (Account::platform_with(&first).await, edit(&first, "name: shop", "name: other"));
    assert_says(&account.refused(&second).await, &["connects_to", "the stack `shop` owns", "wider range"]);

    let wider = json!({"IpProtocol": "tcp", "FromPort": 5000, "ToPort": 6000,
        "UserIdGroupPairs": [{"GroupId": "sg-ec2"}]});
    by_hand::<ec2::AuthorizeSecurityGroupIngress>(
        &account,
        json!({"GroupId": "sg-db", "IpPermissions": [wider]}),
    )
    .await;
    account.converge(&second).await;
    account.remove_one(&first).await;
    assert_eq!(account.rules("sg-db").await, ["in tcp 5000-6000 sg-ec2", THEIRS[0], THEIRS[1]]);
}

#[tokio::test(start_paused = true)]
async fn no_services_makes_the_roles_and_groups_and_starts_nothing() {
    let manifest = web(&format!(
        "{DATABASE}, http: {{public: true}}, count: {{max: 2, cpu_percent: 50}}, iam: {{task_role: true}}"
    ));
    let (account, options) = (Account::platform(), PlanOptions { no_services: true, ..Default::default() });
    let report = account.up_with(&manifest, options).await;
    assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
    assert_eq!(account.of_kind("service"), []);
    let outputs = &account.outputs(&manifest).await.services["web"];
    assert!(
        outputs.security_group_id.is_some() && outputs.task_role.as_ref().unwrap().id.is_some(),
        "{outputs:?}"
    );
    assert_eq!(account.try_plan(&manifest, options).await.unwrap().plan.changes, []);
    account.fork().remove(&manifest).await;

    account.converge(&manifest).await;
    let next = edit(&web("image: 'nginx:2', http: {public: true}"), "port: 80", "port: 8080");
    let url = account.url(&manifest).await;
    assert_eq!(account.up_with(&next, options).await.ending, Ending::Done);
    pass(120).await;
    assert_eq!(account.browse(&url).unwrap().image, "nginx:1");
    assert_eq!(account.rules("sg-db").await.len(), 3);
    account.change_serving(&next, &url).await;
}

#[tokio::test(start_paused = true)]
async fn a_group_in_another_vpc_is_refused_before_the_stacks_own_is_made() {
    for keys in ["security_groups: sg-ec5", "connects_to: [{security_group: sg-db, port: 5432}]"] {
        let manifest = edit(&web(keys), NETWORK, "");
        assert_says(&Account::platform().refused(&manifest).await, &["is in another VPC"]);
    }
}

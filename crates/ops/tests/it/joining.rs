//! Hosts that do not join get a named cause within five simulated minutes.

use std::future::pending;

use ecsmith_aws::{ecs, iam};
use ecsmith_engine::{Ending, PlanOptions, Report};
use ecsmith_sim::{Shortage, World};
use serde_json::json;

use crate::account::*;

#[track_caller]
fn assert_names(report: &Report, cause: &[&str]) {
    assert_eq!(report.ending, Ending::Failed);
    let hosts = report.failures.iter().find(|(step, _)| step.key.to_string() == "hosts/gpu");
    assert_says(&hosts.unwrap_or_else(|| panic!("{}", failures(report))).1.to_string(), cause);
    assert!(report.elapsed.as_secs() <= 300, "it took {:?}", report.elapsed);
}

/// Whatever went wrong, the stack still comes down whole.
async fn assert_fails(account: &Account, manifest: &str, cause: &[&str]) {
    assert_names(&account.up(manifest).await, cause);
    account.remove(manifest).await;
}

#[tokio::test(start_paused = true)]
async fn no_way_out() {
    let private = format!("{}network: {{nat: none}}\n", pool_with("subnets: private"));
    assert_fails(&Account::new(), &private, &["no way out", "has no default route"]).await;
    let unaddressed = pool_with("subnets: public\n    public_ip: false");
    assert_fails(&Account::new(), &unaddressed, &["no way out", "has no public address"]).await;
}

#[tokio::test(start_paused = true)]
async fn the_wrong_cluster_in_user_data() {
    let script = |line: &str| pool_with(&format!("user_data: \"#!/bin/bash\\n{line}\""));
    assert_fails(
        &Account::new(),
        &script("echo ECS_CLUSTER=old >> /etc/ecs/ecs.config"),
        &["wrong cluster", "`old`, not `shop`"],
    )
    .await;
    let overwrites = script("echo ECS_LOGLEVEL=debug > /etc/ecs/ecs.config");
    assert_names(&Account::new().up(&overwrites).await, &["wrong cluster", "overwrites"]);
}

#[tokio::test(start_paused = true)]
async fn a_missing_permission() {
    let document = |statement| json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    for (allowed, missing) in
        [("ecs:Poll", "ecs:RegisterContainerInstance"), ("ecs:Register*", "ecs:TagResource")]
    {
        let it = &Account::new();
        let trust = document(
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}),
        );
        by_hand::<iam::CreateRole>(it, json!({"RoleName": "theirs", "AssumeRolePolicyDocument": trust}))
            .await;
        let policy = document(
            json!({"Effect": "Allow", "Action": [allowed, "ecs:Discover*", "ecs:Poll", "ecs:Submit*"], "Resource": "*"}),
        );
        by_hand::<iam::PutRolePolicy>(
            it,
            json!({"RoleName": "theirs", "PolicyName": "some", "PolicyDocument": policy}),
        )
        .await;
        let report = it.up(&pool_with("iam: {instance_role: theirs}")).await;
        assert_names(&report, &["lacks a permission", &format!("theirs is not allowed {missing}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn tags_on_an_account_that_turns_out_to_have_short_arns() {
    let it = &Account::new();
    let proposal = it.try_plan(VISION, PlanOptions::default()).await.unwrap();
    by_hand::<ecs::PutAccountSettingDefault>(
        it,
        json!({"name": "containerInstanceLongArnFormat", "value": "disabled"}),
    )
    .await;
    assert_names(
        &it.apply(VISION, proposal, pending()).await,
        &["tags, which need long ARNs", "containerInstanceLongArnFormat"],
    );
    it.converge(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn the_wrong_ami() {
    let account = Account::new();
    let plain =
        account.parameter("/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64").await;
    assert_fails(&account, &pool_with(&format!("ami: {plain}")), &["no ECS agent", &plain, "remove `ami`"])
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_fails() {
    let account = Account::with(World { key_pairs: vec!["dev".into()], ..World::default() });
    let withdraw = async {
        while account.of_kind("auto-scaling-group").is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        account.change_world(|world| world.key_pairs.clear());
    };
    let manifest = pool_with("key_pair: dev");
    let (report, ()) = tokio::join!(account.up(&manifest), withdraw);
    assert_names(&report, &["the launch failed", "key pair 'dev' does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn a_vcpu_or_spot_quota() {
    let without =
        |code: &str| Account::with(World { quotas: [(code.to_owned(), 0)].into(), ..World::default() });
    assert_fails(&without("L-DB2E81BA"), VISION, &["vCPU quota is used up", "Service Quotas"]).await;
    assert_fails(&without("L-3819A6DF"), &pool_with("spot: true"), &["Spot quota is used up"]).await;
}

#[tokio::test(start_paused = true)]
async fn no_capacity_in_any_zone_though_one_zone_alone_is_got_around() {
    let short = |zone: &str| {
        Account::with(World {
            no_capacity: vec![Shortage { zone: zone.into(), ..Shortage::default() }],
            ..World::default()
        })
    };
    assert_fails(&short("*"), VISION, &["no capacity for the type", "instance_types"]).await;
    short("us-east-1a").converge(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_at_zero_gives_the_cause_through_the_service_that_wakes_it() {
    let account = Account::with(World { quotas: [("L-DB2E81BA".into(), 0)].into(), ..World::default() });
    let report = account.up(&edit(VISION, "min: 1", "min: 0")).await;
    assert_says(&failures(&report), &["service/model", "nowhere to run", "vCPU quota"]);
    assert!(report.elapsed.as_secs() < 480, "{:?}", report.elapsed);
}

#[tokio::test(start_paused = true)]
async fn no_wait_does_not_wait_for_hosts_and_the_next_up_does() {
    let account = Account::new();
    let proposal = account.try_plan(VISION, NO_WAIT).await.unwrap();
    assert_eq!(
        proposal.plan.unawaited.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["hosts/gpu", "service/model"]
    );
    assert_eq!(account.apply(VISION, proposal, pending()).await.ending, Ending::Done);
    assert_eq!(account.of_kind("container-instance"), []);
    assert_eq!(account.converge(VISION).await.remarks.len(), 2);
}

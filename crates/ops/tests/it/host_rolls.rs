//! Replacing a pool's hosts under a running service.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_engine::{Ending, PlanOptions};
use serde_json::json;

use crate::account::*;

async fn host_ids(account: &Account) -> BTreeSet<String> {
    account.hosts().await.into_iter().filter_map(|host| host.instance_id).collect()
}

/// How many tasks the cluster has started in the last hour.
async fn tasks_started(it: &Account) -> usize {
    let count = async |status| {
        by_hand::<ecs::ListTasks>(it, json!({"cluster": "shop", "desiredStatus": status})).await["taskArns"]
            .as_array()
            .unwrap()
            .len()
    };
    count("RUNNING").await + count("STOPPED").await
}

#[tokio::test(start_paused = true)]
async fn a_newer_ami_is_a_notice_until_it_is_asked_for_and_then_costs_no_capacity() {
    let account = Account::running(VISION).await;
    let (old, url) = (host_ids(&account).await, account.url(VISION).await);
    account.change_world(|world| world.ami_release += 1);
    let proposal = account.try_plan(VISION, PlanOptions::default()).await.unwrap();
    assert_eq!(proposal.plan.changes, []);
    assert_says(&proposal.notices[0], &["AWS now recommends", "--refresh-ami"]);

    let refreshing = account.refreshing_amis();
    let plan = refreshing.plan(VISION).await;
    assert_eq!(
        changes(&plan),
        ["update launch_template/gpu", "update auto_scaling_group/gpu", "update hosts/gpu"]
    );
    assert_eq!(plan.changes[2].fields[0].after.as_array().unwrap().len(), 2);
    account.keeping("model", 2, refreshing.converge_serving(VISION, &url)).await;

    let new = host_ids(&account).await;
    assert!(new.len() == 2 && new.is_disjoint(&old), "{new:?}");
    assert_eq!(tasks_started(&account).await, 4, "a task was moved twice");
    assert_eq!(account.group().await.max_size, Some(5));
    assert_eq!(account.try_plan(VISION, PlanOptions::default()).await.unwrap().notices, [""; 0]);
    account.remove(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn a_new_type_user_data_os_or_network_rolls_even_a_pool_that_is_at_its_maximum() {
    let full = edit(VISION, "max: 5", "max: 2");
    let base = Account::running(&full).await;
    let (old, url) = (host_ids(&base).await, base.url(&full).await);
    let with = |keys: &str| edit(&full, "    max: 2\n", &format!("    max: 2\n    {keys}\n"));
    for next in [
        edit(&full, "g5.xlarge", "g4dn.xlarge"),
        with("user_data: \"#!/bin/bash\\ntrue\""),
        with("os: bottlerocket"),
        with("subnets: public"),
        with("disk: 300\n    managed_scaling: false\n    managed_draining: false"),
        edit(&full, "team: ml", "team: vision"),
    ] {
        let account = base.fork();
        account.keeping("model", 2, account.converge_serving(&next, &url)).await;
        assert!(host_ids(&account).await.is_disjoint(&old), "{next}");
        assert_eq!(account.group().await.max_size, Some(2));
        account.remove(&next).await;
    }
}

#[tokio::test(start_paused = true)]
async fn managed_scaling_does_not_take_the_new_hosts_of_a_pool_that_has_long_been_oversized() {
    let oversized = edit(VISION, "min: 1", "min: 3");
    let account = Account::running(&oversized).await;
    pass(3600).await;
    account.keeping("model", 2, account.converge(&edit(&oversized, "g5.xlarge", "g4dn.xlarge"))).await;
    let ever = account.call(ecsmith_aws::ec2::DescribeInstances::default()).await.reservations;
    assert_eq!((account.hosts().await.len(), ever.iter().flat_map(|it| &it.instances).count()), (3, 6));
}

#[tokio::test(start_paused = true)]
async fn adding_a_type_or_changing_the_size_keeps_the_hosts() {
    let account = Account::running(VISION).await;
    let hosts = host_ids(&account).await;
    account
        .converge(&edit(
            &edit(VISION, "instance_type: g5.xlarge", "instance_types: [g6.xlarge, g5.xlarge]"),
            "min: 1",
            "min: 2",
        ))
        .await;
    account.converge(VISION).await;
    assert_eq!(host_ids(&account).await, hosts);
}

#[tokio::test(start_paused = true)]
async fn hosts_and_a_task_that_only_fits_the_new_ones_change_together() {
    let account = Account::running(VISION).await;
    let next = edit(&edit(VISION, "g5.xlarge", "g5.2xlarge"), "8GiB", "24GiB");
    account.keeping("model", 2, account.converge(&next)).await;
    account.keeping("model", 2, account.converge(VISION)).await;
}

#[tokio::test(start_paused = true)]
async fn without_managed_scaling_one_large_host_gives_way_to_the_new_minimum_of_small_ones() {
    let on = |hosts: &str| {
        format!(
            "name: shop\ncapacity:\n  p: {{{hosts}, managed_scaling: false}}\nservices:\n  web: {{image: x, capacity: p, count: 6, network_mode: bridge, memory: 3GiB}}\n"
        )
    };
    let account = Account::running(&on("instance_type: m5.2xlarge, min: 1")).await;
    account.keeping("web", 6, account.converge(&on("instance_type: m5.large, min: 6"))).await;
}

#[tokio::test(start_paused = true)]
async fn a_dozen_hosts_and_their_daemon_roll_without_a_task_moving_twice() {
    let manifest = "name: shop
capacity:
  hosts: {instance_type: m6i.large, min: 12, max: 12}
services:
  web: {image: x, capacity: hosts, count: 12, memory: 5GiB}
  agent: {image: x, capacity: hosts, count: daemon, network_mode: bridge, memory: 128}
";
    let account = Account::running(manifest).await;
    account.keeping("web", 12, account.converge(&edit(manifest, "m6i.large", "m5.large"))).await;
    assert_eq!((account.hosts().await.len(), tasks_started(&account).await), (12, 48));
}

#[tokio::test(start_paused = true)]
async fn when_new_hosts_do_not_join_the_roll_stops_and_the_old_ones_stay() {
    let account = Account::running(VISION).await;
    let old = host_ids(&account).await;
    let plain =
        account.parameter("/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64").await;
    let report = account.keeping("model", 2, account.up(&pool_with(&format!("ami: {plain}")))).await;
    assert_eq!(report.ending, Ending::Failed);
    assert_says(&failures(&report), &["no ECS agent", "the roll has stopped"]);
    assert!(report.elapsed.as_secs() <= 300);

    account.keeping("model", 2, pass(600)).await;
    assert_eq!(host_ids(&account).await, old);
    // Going back needs no new hosts, even though AWS has moved on meanwhile.
    account.change_world(|world| world.ami_release += 1);
    account.converge(VISION).await;
    assert_eq!((host_ids(&account).await, tasks_started(&account).await), (old, 2));
}

#[tokio::test(start_paused = true)]
async fn a_roll_is_no_success_if_the_tasks_do_not_come_back_on_the_new_hosts() {
    let manifest = edit(
        VISION,
        "    count: 2\n",
        "    count: 2\n    deploy: {min_healthy_percent: 0, max_percent: 100}\n",
    );
    let account = Account::running(&manifest).await;
    account.change_world(|world| world.images.extend([("model:1".into(), ecsmith_sim::Behaviour::Missing)]));
    let report = account.up(&edit(&manifest, "g5.xlarge", "g4dn.xlarge")).await;
    assert_says(&failures(&report), &["service/model", "CannotPullContainerError"]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_fails_is_not_tried_again_unasked() {
    let account = Account::running(VISION).await;
    let old = host_ids(&account).await;
    account.change_world(|world| (world.ami_release, world.quotas) = (1, [("L-DB2E81BA".into(), 8)].into()));
    assert_says(
        &failures(&account.refreshing_amis().up(VISION).await),
        &["vCPU quota", "the roll has stopped"],
    );
    account.converge(VISION).await;
    assert_eq!(host_ids(&account).await, old);
}

#[tokio::test(start_paused = true)]
async fn a_roll_killed_part_way_is_resumed_reverted_or_taken_down() {
    let base = Account::running(VISION).await;
    let (old, next) = (host_ids(&base).await, edit(VISION, "g5.xlarge", "g4dn.xlarge"));
    for count in (1..).step_by(KILL_STRIDE) {
        let account = base.fork();
        let proposal = account.try_plan(&next, PlanOptions::default()).await.unwrap();
        if account.apply(&next, proposal, after_writes(&account, count)).await.ending == Ending::Done {
            return assert!(count > 5, "only {count} writes");
        }
        let (abandoned, reverted) = (account.fork(), account.fork());
        pass(3).await;
        tokio::join!(
            account.keeping("model", 2, account.converge(&next)),
            abandoned.remove(&next),
            reverted.keeping("model", 2, reverted.converge(VISION))
        );
        assert!(host_ids(&account).await.is_disjoint(&old), "killed after {count} writes");
    }
}

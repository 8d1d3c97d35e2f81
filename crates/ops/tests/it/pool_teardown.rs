//! A stack with hosts comes down in one pass, whatever has gathered around them.

use ecsmith_aws::{autoscaling, ec2, ecs};
use ecsmith_engine::Ending;
use ecsmith_sim::{Quirks, World};
use serde_json::json;

use crate::account::*;

const WITHOUT_POOL: &str = "name: shop\ntags: {team: ml}\n";

/// Protected hosts, a hook that nobody answers, a termination policy that is gone, a task of no
/// service, and GuardDuty's additions.
async fn encumbered(quirks: Quirks) -> Account {
    let it = Account::with(World { quirks, guard_duty: true, ..World::default() });
    it.converge(&edit(VISION, "min: 1", "min: 3")).await;
    let group = it.group().await;
    assert!(group.instances.iter().any(|host| host.protected_from_scale_in == Some(true)));
    let name = group.auto_scaling_group_name;
    let hook = json!({"AutoScalingGroupName": name, "LifecycleHookName": "drain", "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING", "HeartbeatTimeout": 7200});
    by_hand::<autoscaling::PutLifecycleHook>(&it, hook).await;
    let policy = json!({"AutoScalingGroupName": name, "TerminationPolicies": ["arn:aws:lambda:us-east-1:123456789012:function:gone"]});
    by_hand::<autoscaling::UpdateAutoScalingGroup>(&it, policy).await;

    let service = it.sent("CreateService");
    let members = ["cluster", "taskDefinition", "capacityProviderStrategy", "networkConfiguration"];
    by_hand::<ecs::RunTask>(
        &it,
        members.into_iter().map(|member| (member, service[member].clone())).collect(),
    )
    .await;
    pass(300).await;
    assert_eq!((it.of_kind("task").len(), it.of_kind("vpc-endpoint").len()), (1, 1));
    it
}

fn readings() -> [Quirks; 2] {
    [false, true].map(|provider_blocks_group_deletion| Quirks {
        provider_blocks_group_deletion,
        container_instances_outlive_hosts: true,
        ..Quirks::default()
    })
}

#[tokio::test(start_paused = true)]
async fn the_obvious_calls_hang_and_are_refused_where_down_gets_through() {
    let it = &encumbered(readings()[0].clone()).await;
    let (aws, name) = (it.aws(), it.group().await.auto_scaling_group_name);
    by_hand::<ecs::DeleteService>(it, json!({"cluster": "shop", "service": "model", "force": true})).await;
    let empty = json!({"AutoScalingGroupName": name, "MinSize": 0, "MaxSize": 0, "DesiredCapacity": 0});
    by_hand::<autoscaling::UpdateAutoScalingGroup>(it, empty).await;
    pass(1800).await;
    assert_eq!(it.hosts().await.len(), 3);
    let unforced =
        autoscaling::DeleteAutoScalingGroup { auto_scaling_group_name: name.clone(), force_delete: None };
    assert_eq!(aws.call(unforced).await.unwrap_err().code, "ResourceInUse");

    by_hand::<autoscaling::DeleteAutoScalingGroup>(
        it,
        json!({"AutoScalingGroupName": name, "ForceDelete": true}),
    )
    .await;
    pass(600).await;
    let refused = aws
        .call(ecs::DeleteCluster { cluster: Some("shop".into()), ..Default::default() })
        .await
        .unwrap_err();
    assert_says(&refused.message, &["while Container Instances are active or draining"]);

    let report = it.down(VISION, DELETE_DATA).await;
    assert_eq!((report.ending, it.inventory()), (Ending::Done, Vec::new()), "{}", failures(&report));
}

#[tokio::test(start_paused = true)]
async fn the_whole_stack_goes_whether_or_not_a_provider_blocks_its_groups_deletion() {
    for quirks in readings() {
        let account = encumbered(quirks).await;
        let plan = changes(&account.plan_down(VISION, DELETE_DATA).await.plan).join("\n");
        assert_says(
            &plan,
            &["delete remnant/task.", "delete remnant/vpc_endpoint.", "delete remnant/security_group."],
        );
        let started = tokio::time::Instant::now();
        account.remove(VISION).await;
        assert!(started.elapsed().as_secs() < 480, "it took {:?}", started.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_dropped_from_the_file_goes_alone() {
    for quirks in readings() {
        let account = encumbered(quirks).await;
        account.converge(WITHOUT_POOL).await;
        for kind in [
            "instance",
            "volume",
            "container-instance",
            "capacity-provider",
            "auto-scaling-group",
            "launch-template",
            "instance-profile",
            "role",
            "task",
        ] {
            assert_eq!(account.of_kind(kind), [], "{kind}");
        }
        assert_eq!(account.of_kind("vpc-endpoint").len(), 1, "it was in nothing's way");
    }
}

#[tokio::test(start_paused = true)]
async fn an_interface_that_ecs_left_behind_is_removed() {
    let it = &Account::running(VISION).await;
    let description = "arn:aws:ecs:us-east-1:123456789012:attachment/0b7c3a52-0000-4000-8000-000000000000";
    let interface = json!({"SubnetId": it.id("subnet/private.us-east-1b"), "Description": description});
    by_hand::<ec2::CreateNetworkInterface>(it, interface).await;
    assert_says(
        &changes(&it.plan_down(VISION, DELETE_DATA).await.plan).join("\n"),
        &["delete remnant/network_interface."],
    );
    it.remove(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn a_foreign_interface_is_named_at_once_and_the_rest_goes() {
    let it = &Account::running(VISION).await;
    let subnet = it.id("subnet/private.us-east-1b").unwrap();
    let interface = json!({"SubnetId": subnet, "Description": "RDSNetworkInterface"});
    let id =
        by_hand::<ec2::CreateNetworkInterface>(it, interface).await["NetworkInterface"]["NetworkInterfaceId"]
            .clone();
    let report = it.down(VISION, DELETE_DATA).await;
    assert_eq!(report.ending, Ending::Failed);
    assert_says(
        &failures(&report),
        &["private.us-east-1b", &subnet, id.as_str().unwrap(), "RDSNetworkInterface"],
    );
    assert!(report.elapsed.as_secs() < 480);
    assert!(["instance", "cluster", "load-balancer", "role"].iter().all(|kind| it.of_kind(kind).is_empty()));

    by_hand::<ec2::DeleteNetworkInterface>(it, json!({"NetworkInterfaceId": id})).await;
    it.remove(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_follows_its_stack_into_a_new_network() {
    let account = Account::running(VISION).await;
    let next = format!("{VISION}network: {{cidr: 172.20.0.0/16}}\n");
    account.converge(&next).await;
    account.browse(&account.url(&next).await).unwrap();
    account.remove(&next).await;
}

#[tokio::test(start_paused = true)]
async fn a_pools_up_or_down_killed_part_way_is_finished_by_the_next() {
    const POOL: &str =
        "name: shop\nnetwork: {nat: none}\ncapacity:\n  hosts: {instance_type: m6i.large, min: 1}\n";
    const NETWORK: &str = "name: shop\nnetwork: {nat: none}\n";
    let (without, with) = (Account::running(NETWORK).await, Account::running(POOL).await);
    for (base, from, to) in [(&without, NETWORK, POOL), (&with, POOL, NETWORK)] {
        for count in (1..).step_by(KILL_STRIDE) {
            let account = base.fork();
            let proposal = account.try_plan(to, Default::default()).await.unwrap();
            if account.apply(to, proposal, after_writes(&account, count)).await.ending == Ending::Done {
                assert!(count > 10, "only {count} writes");
                break;
            }
            let reverted = account.fork();
            pass(3).await;
            tokio::join!(account.converge(to), reverted.converge(from));
            tokio::join!(account.remove(to), reverted.remove(from));
        }
    }
}

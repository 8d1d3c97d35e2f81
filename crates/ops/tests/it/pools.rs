//! Pools of hosts, and the services on them.

use ecsmith_aws::{autoscaling, ec2, ecs, iam};
use ecsmith_engine::{Ending, Mark, PlanOptions};
use ecsmith_sim::World;
use serde_json::json;

use crate::account::*;

const AL2023: &str = "/aws/service/ecs/optimized-ami/amazon-linux-2023";

fn on_pool(pool: &str, service: &str) -> String {
    format!(
        "name: shop\ncapacity:\n  hosts: {{{pool}}}\nservices:\n  web: {{image: 'web:1', capacity: hosts, {service}}}\n"
    )
}

async fn user_data(account: &Account) -> String {
    let options = PlanOptions { show_values: true, ..Default::default() };
    let plan = account.try_plan(VISION, options).await.unwrap().plan;
    let mut fields = plan.changes.iter().flat_map(|change| &change.fields);
    fields.find(|field| field.path == "user_data").unwrap().after.as_str().unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn a_gpu_service_comes_up_on_closed_encrypted_hosts_behind_a_balancer_in_public_subnets() {
    let account = Account::running(VISION).await;
    assert_eq!(account.browse(&account.url(VISION).await).unwrap().service, "model");
    let (hosts, gpu_image) =
        (account.hosts().await, account.parameter(&format!("{AL2023}/gpu/recommended/image_id")).await);
    assert_eq!(hosts.len(), 2);
    assert!(
        hosts
            .iter()
            .all(|host| host.image_id.as_ref() == Some(&gpu_image) && host.public_ip_address.is_none())
    );

    let template = &account.sent("CreateLaunchTemplate")["LaunchTemplateData"];
    assert_eq!(template["MetadataOptions"]["HttpTokens"], "required");
    assert!(
        account
            .call(ec2::DescribeVolumes::default())
            .await
            .volumes
            .iter()
            .all(|volume| volume.encrypted == Some(true))
    );
    let group = by_hand::<ec2::DescribeSecurityGroups>(
        &account,
        json!({"GroupIds": [account.id("security_group/pool.gpu")]}),
    )
    .await;
    assert_eq!(group["SecurityGroups"][0]["IpPermissions"], json!([]));
    assert_eq!(
        account.sent("CreateLoadBalancer")["Subnets"],
        json!(account.outputs(VISION).await.network.public_subnet_ids)
    );
    account.remove(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn no_host_starts_before_its_provider_and_ecs_keeps_the_count_and_its_tag() {
    let account = Account::running(VISION).await;
    let operations = account.operations_written();
    let position = |operation: &str| operations.iter().position(|it| it == operation).unwrap();
    assert_eq!(account.sent("CreateAutoScalingGroup")["DesiredCapacity"], 0);
    assert!(position("PutClusterCapacityProviders") < position("UpdateAutoScalingGroup"));
    assert!(account.of_kind("instance").iter().all(|host| host.tags.contains_key("AmazonECSManaged")));

    account.converge(&edit(VISION, "max: 5", "max: 6")).await;
    assert_eq!(account.sent("UpdateAutoScalingGroup").get("DesiredCapacity"), None);
    assert_eq!(account.group().await.desired_capacity, Some(2));
}

#[tokio::test(start_paused = true)]
async fn a_pool_at_zero_wakes_for_a_task_and_goes_back_to_sleep() {
    let awake = edit(VISION, "min: 1", "min: 0");
    let asleep = edit(&awake, "count: 2", "count: 0");
    let account = Account::running(&asleep).await;
    assert_eq!(account.hosts().await.len(), 0);
    account.converge(&awake).await;
    assert_eq!(account.hosts().await.len(), 2);
    account.converge(&asleep).await;
    pass(25 * 60).await;
    assert_eq!(account.hosts().await.len(), 0);
    assert_eq!(account.plan(&asleep).await.changes, []);
}

#[tokio::test(start_paused = true)]
async fn the_image_follows_the_hardware_rather_than_the_name() {
    for (pool, parameter) in [
        ("instance_type: m6i.large", format!("{AL2023}/recommended/image_id")),
        ("instance_type: m7g.large", format!("{AL2023}/arm64/recommended/image_id")),
        ("instance_type: inf2.xlarge", format!("{AL2023}/neuron/recommended/image_id")),
        // Its GPUs are AMD's, which the GPU image has no driver for.
        ("instance_type: g4ad.xlarge", format!("{AL2023}/recommended/image_id")),
        (
            "instance_type: m7g.large, os: bottlerocket",
            "/aws/service/bottlerocket/aws-ecs-2/arm64/latest/image_id".into(),
        ),
        (
            "instance_type: g5g.xlarge, os: bottlerocket",
            "/aws/service/bottlerocket/aws-ecs-2-nvidia/arm64/latest/image_id".into(),
        ),
    ] {
        let manifest = on_pool(pool, "count: 1");
        let account = Account::running(&manifest).await;
        assert_eq!(account.hosts().await[0].image_id, Some(account.parameter(&parameter).await), "{pool}");
        account.remove(&manifest).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_spot_host_hands_its_tasks_over_unless_draining_is_off() {
    for (draining, is_drained) in [("true", true), ("false", false)] {
        let it = &Account::new();
        it.change_world(|world| world.quirks.spot_lifetime = Some(std::time::Duration::from_secs(1800)));
        it.converge(&on_pool(
            &format!("instance_type: m6i.large, min: 1, spot: {{draining: {draining}}}"),
            "count: 1",
        ))
        .await;
        let mut was_drained = false;
        for _ in 0..200 {
            pass(7).await;
            let listed =
                by_hand::<ecs::ListContainerInstances>(it, json!({"cluster": "shop", "status": "DRAINING"}))
                    .await;
            was_drained |= listed["containerInstanceArns"] != json!([]);
        }
        assert_eq!(was_drained, is_drained);
    }
}

#[tokio::test(start_paused = true)]
async fn tags_reach_everything_and_container_instances_get_them_from_the_agent() {
    let account = Account::new();
    let script = user_data(&account).await;
    assert_says(&script, &["ECS_CONTAINER_INSTANCE_TAGS={\"team\":\"ml\"}\n", "ECS_CLUSTER=shop\n"]);
    assert!(!script.contains("PROPAGATE_TAGS_FROM"));
    account.converge(VISION).await;

    for kind in
        ["vpc", "security-group", "auto-scaling-group", "instance", "volume", "container-instance", "service"]
    {
        let items = account.of_kind(kind);
        assert!(
            !items.is_empty() && items.iter().all(|item| item.tags.get("team").is_some_and(|it| it == "ml")),
            "{kind}: {items:?}"
        );
    }
    let task = by_hand::<ecs::ListTasks>(&account, json!({"cluster": "shop"})).await["taskArns"][0].clone();
    assert_says(
        &by_hand::<ecs::ListTagsForResource>(&account, json!({"resourceArn": task})).await.to_string(),
        &["team"],
    );
}

#[tokio::test(start_paused = true)]
async fn text_stays_text_in_user_data() {
    let awkward = "ECSMITH = 日本 @ :/+";
    let manifest = edit(
        &pool_with("agent: {ECS_X: '$(reboot) `id` ''; ECSMITH'}"),
        "team: ml",
        &format!("team: '{awkward}'"),
    );
    let account = Account::running(&manifest).await;
    assert_eq!(account.of_kind("container-instance")[0].tags["team"], awkward);

    let refused = |manifest: String| async move {
        refusal(Account::new().try_plan(&manifest, PlanOptions::default()).await)
    };
    assert_says(
        &refused(edit(VISION, "team: ml", "team: \"a\\nECSMITH\\nreboot\"")).await,
        &["tags.team", "does not allow"],
    );
    assert_says(
        &refused(pool_with("agent: {ECS_X: \"a\\nECSMITH\\nreboot\"}")).await,
        &["agent.ECS_X", "one line"],
    );
}

#[tokio::test(start_paused = true)]
async fn on_short_arns_tags_are_skipped_with_a_warning_and_a_record_holds_ownership() {
    let account = Account::with(World { short_arns: true, ..World::default() });
    assert_says(
        &account.warnings(VISION).await,
        &["capacity.gpu: these hosts get short ARNs", "services.model: this service has a short ARN"],
    );
    account.converge(VISION).await;
    let operations = account.operations_written();
    assert!(
        operations.iter().position(|it| it == "PutParameter")
            < operations.iter().position(|it| it == "CreateService")
    );
    assert_eq!(account.of_kind("instance")[0].tags["team"], "ml");

    // The service keeps its format when the account moves on.
    by_hand::<ecs::PutAccountSettingDefault>(
        &account,
        json!({"name": "serviceLongArnFormat", "value": "enabled"}),
    )
    .await;
    account.converge(&edit(VISION, "model:1", "model:2")).await;
    assert_eq!(account.stack(VISION).await.unwrap().status().await.unwrap().services.len(), 1);
    account.remove(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn the_setting_that_counts_for_hosts_is_their_roles() {
    let it = &Account::running(VISION).await;
    let setting = json!({"name": "containerInstanceLongArnFormat", "value": "disabled", "principalArn": it.id("role/gpu.host")});
    by_hand::<ecs::PutAccountSetting>(it, setting).await;
    let warnings = it.warnings(VISION).await;
    assert!(
        warnings.contains("these hosts get short ARNs") && !warnings.contains("services.model"),
        "{warnings}"
    );
    it.converge(VISION).await;
}

#[tokio::test(start_paused = true)]
async fn only_awsvpc_tasks_get_a_network_configuration_and_a_group() {
    for mode in ["bridge", "host", "none"] {
        let http = if mode == "none" { "" } else { ", port: 8080, http: {public: true}" };
        let manifest =
            on_pool("instance_type: m6i.large, min: 1", &format!("count: 2, network_mode: {mode}{http}"));
        let account = Account::running(&manifest).await;
        assert_eq!(account.sent("CreateService").get("networkConfiguration"), None);
        assert!(!account.keys().contains(&"security_group/service.web".to_owned()));
        if mode != "none" {
            account.browse(&account.url(&manifest).await).unwrap();
        }
        // Dynamic ports let two tasks share a host, and a fixed one does not.
        assert_eq!(account.hosts().await.len(), if mode == "host" { 2 } else { 1 }, "{mode}");
        account.remove(&manifest).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_daemon_runs_on_each_host_of_its_own_pool() {
    let manifest = "name: shop
capacity:
  a: {instance_type: m6i.large, min: 2}
  b: {instance_type: m6i.large, min: 1}
services:
  agent: {image: 'agent:1', capacity: a, count: daemon, network_mode: bridge, memory: 128}
";
    let account = Account::new();
    assert_says(&format!("{:?}", account.converge(manifest).await.remarks), &["running on 2 tasks"]);
    assert_eq!(account.sent("CreateService")["launchType"], "EC2");
    account.converge(&edit(manifest, "agent:1", "agent:2")).await;
    account.converge(&edit(manifest, "capacity: a", "capacity: b")).await;
    assert_eq!(account.sent("UpdateService").get("placementStrategy"), None);
    assert_eq!(account.service("agent").await.running_count, Some(1));
    account.converge(&edit(manifest, "count: daemon", "count: 3")).await;
    account.remove(manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_daemon_can_leave_its_balancer_while_its_pool_rolls() {
    let account =
        Account::running(&on_pool("instance_type: m6i.large, min: 1", "count: daemon, port: 80, http: {}"))
            .await;
    account.converge(&on_pool("instance_type: m5.large, min: 1", "count: daemon")).await;
}

#[tokio::test(start_paused = true)]
async fn a_service_moves_between_fargate_and_pools_without_an_outage() {
    let on = |pools: &str, capacity: &str| {
        format!(
            "name: shop\ncapacity: {{{pools}}}\nservices:\n  web: {{image: 'web:1', port: 80, count: 2, http: {{public: true}}, capacity: {capacity}}}\n"
        )
    };
    let (a, b, managed) = (
        "a: {instance_type: m6i.large}",
        "b: {instance_types: [m7g.large, c7g.large], spot: true}",
        "m: {managed: true}",
    );
    let account = Account::running(&on("", "fargate")).await;
    let url = account.url(&on("", "fargate")).await;
    for next in [
        on(a, "a"),
        on(&format!("{a}, {b}"), "[{provider: a, base: 1}, {provider: b, weight: 3}]"),
        on(b, "b, placement: {strategies: [{binpack: memory}], constraints: [distinct_instance]}"),
        on(managed, "m"),
        on("", "[fargate, {provider: fargate-spot, weight: 2}]"),
    ] {
        let plan = account.plan(&next).await;
        assert_says(&changes(&plan).join("\n"), &["update service/web"]);
        assert!(plan.changes.iter().all(|change| !change.marks.contains(&Mark::Downtime)));
        account.keeping("web", 2, account.converge_serving(&next, &url)).await;
    }
    assert_eq!(account.of_kind("instance"), []);
    account.remove(&on("", "fargate")).await;
}

#[tokio::test(start_paused = true)]
async fn leaving_awsvpc_replaces_the_service_and_is_marked_as_downtime() {
    let awsvpc = on_pool("instance_type: m6i.large", "port: 80, http: {public: true}");
    let (account, bridge) =
        (Account::running(&awsvpc).await, edit(&awsvpc, "port: 80", "port: 80, network_mode: bridge"));
    let plan = account.plan(&bridge).await;
    assert!(
        plan.changes
            .iter()
            .any(|change| change.key.to_string() == "service/web" && change.marks.contains(&Mark::Downtime))
    );
    for manifest in [&bridge, &awsvpc] {
        account.converge(manifest).await;
        account.browse(&account.url(manifest).await).unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn providers_that_ecsmith_did_not_attach_stay_attached() {
    let managed = "name: shop\ncapacity:\n  m: {managed: true, instance_type: m6i.large, disk: 100}\nservices:\n  web: {image: 'web:1', capacity: m}\n";
    let it = &Account::running(managed).await;
    let providers = async || {
        by_hand::<ecs::DescribeClusters>(it, json!({"clusters": ["shop"]})).await["clusters"][0]["capacityProviders"].clone()
    };
    let before = providers().await;
    assert_eq!(before.as_array().unwrap().len(), 3);

    it.converge(&edit(managed, "capacity:\n", "capacity:\n  a: {instance_type: m6i.large}\n")).await;
    it.converge(&edit(managed, "disk: 100", "disk: 200")).await;
    assert_eq!(providers().await, before);
    it.keeping("web", 1, it.converge(&edit(managed, "m6i.large", "c6i.large, spot: true"))).await;
    it.remove(managed).await;
}

#[tokio::test(start_paused = true)]
async fn every_pool_key_has_its_effect() {
    let it = &Account::with(World { key_pairs: vec!["dev".into()], ..World::default() });
    it.converge("name: shop\n").await;
    let vpc = it.id("vpc/main");
    let group = by_hand::<ec2::CreateSecurityGroup>(
        it,
        json!({"GroupName": "theirs", "Description": "x", "VpcId": vpc}),
    )
    .await["GroupId"]
        .clone();
    let trust = json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]});
    by_hand::<iam::CreateRole>(
        it,
        json!({"RoleName": "theirs", "AssumeRolePolicyDocument": trust.to_string()}),
    )
    .await;
    let policy = "arn:aws:iam::aws:policy/service-role/AmazonEC2ContainerServiceforEC2Role";
    by_hand::<iam::AttachRolePolicy>(it, json!({"RoleName": "theirs", "PolicyArn": policy})).await;
    let subnet = it.id("subnet/public.us-east-1b").unwrap();
    let manifest = format!(
        "name: shop
capacity:
  hosts:
    instance_types: [m6i.large, m5.large]
    min: 2
    spot: {{percent: 50, max_price: 0.50}}
    disk: 100GiB
    key_pair: dev
    subnets: [{subnet}]
    public_ip: true
    security_groups: [{group}]
    iam: {{instance_role: theirs}}
    allow: [{{from: 192.0.2.0/24, port: 22}}, {{from: web, port: 8125, protocol: udp}}]
    agent: {{ECS_RESERVED_MEMORY: 256, ECS_INSTANCE_ATTRIBUTES: '{{\"tier\": \"fast\"}}'}}
    user_data: \"#!/bin/bash\\necho hello\"
    target_capacity: 80
    termination_protection: false
    managed_draining: false
services:
  web: {{image: 'web:1', capacity: hosts, placement: {{constraints: [{{member_of: 'attribute:tier == fast'}}]}}}}
"
    );
    it.converge(&manifest).await;

    let host = it.hosts().await.remove(0);
    assert_eq!(
        (host.key_name.as_deref(), host.subnet_id, host.security_groups.len()),
        (Some("dev"), Some(subnet), 2)
    );
    assert!(host.public_ip_address.is_some());
    assert!(
        it.call(ec2::DescribeVolumes::default()).await.volumes.iter().all(|volume| volume.size == Some(100))
    );
    assert_eq!(it.hosts().await.iter().filter(|host| host.instance_lifecycle.is_some()).count(), 1);
    assert_eq!(
        it.sent("CreateAutoScalingGroup")["MixedInstancesPolicy"]["InstancesDistribution"]["SpotMaxPrice"],
        "0.5"
    );
    assert_eq!(it.sent("AddRoleToInstanceProfile")["RoleName"], "theirs");
    let provider = it.sent("CreateCapacityProvider")["autoScalingGroupProvider"].clone();
    assert_eq!([&provider["managedTerminationProtection"], &provider["managedDraining"]], ["DISABLED"; 2]);
    assert_eq!(provider["managedScaling"]["targetCapacity"], 80);
    let rules =
        by_hand::<ec2::DescribeSecurityGroups>(it, json!({"GroupIds": [it.id("security_group/pool.hosts")]}))
            .await
            .to_string();
    assert_says(&rules, &["192.0.2.0/24", "udp", &it.id("security_group/service.web").unwrap()]);

    // Removing them all restores the defaults, and leaves what was only borrowed.
    it.keeping("web", 1, it.converge(&on_pool("instance_type: m6i.large, min: 2", "count: 1"))).await;
    it.converge("name: shop\n").await;
    assert_eq!(it.of_kind("role").len(), 1);
    by_hand::<ec2::DeleteSecurityGroup>(it, json!({"GroupId": group})).await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_changed_or_deleted_by_hand_is_repaired() {
    let base = Account::running(VISION).await;
    let name = base.group().await.auto_scaling_group_name;

    let it = &base.fork();
    let provider = base.sent("CreateCapacityProvider")["name"].clone();
    by_hand::<ecs::UpdateCapacityProvider>(
        it,
        json!({"name": provider, "autoScalingGroupProvider": {"managedDraining": "DISABLED"}}),
    )
    .await;
    let resize = json!({"AutoScalingGroupName": name, "MinSize": 2, "MaxSize": 2, "NewInstancesProtectedFromScaleIn": false});
    by_hand::<autoscaling::UpdateAutoScalingGroup>(it, resize).await;
    assert_says(
        &fields(&it.plan(VISION).await).join("\n"),
        &["hosts/gpu max: 2 -> 5", "protect_new_hosts: false -> true", "managed_draining: false -> true"],
    );
    it.keeping("model", 2, it.converge(VISION)).await;

    for seconds_ago in [0, 600] {
        let it = &base.fork();
        by_hand::<autoscaling::DeleteAutoScalingGroup>(
            it,
            json!({"AutoScalingGroupName": name, "ForceDelete": true}),
        )
        .await;
        pass(seconds_ago).await;
        let report = it.up(VISION).await;
        assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
        assert_eq!(it.plan(VISION).await.changes, []);
        it.browse(&it.url(VISION).await).unwrap();
        assert_eq!(it.down(VISION, DELETE_DATA).await.ending, Ending::Done);
        assert_eq!(it.inventory(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_providers_scaling_steps_are_put_back() {
    let account = Account::running(VISION).await;
    let scaling =
        serde_json::json!({"status": "ENABLED", "targetCapacity": 100, "maximumScalingStepSize": 1});
    let name = account.sent("CreateCapacityProvider")["name"].take();
    let request = serde_json::json!({"name": name, "autoScalingGroupProvider": {"managedScaling": scaling}});
    by_hand::<ecsmith_aws::ecs::UpdateCapacityProvider>(&account, request).await;
    pass(60).await;
    assert_says(&fields(&account.plan(VISION).await).concat(), &["most_step"]);
    account.converge(VISION).await;
}

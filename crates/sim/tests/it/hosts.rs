//! Which hosts join a cluster, and what they register.

use ecsmith_aws::{autoscaling, ec2, ecs, iam};
use serde_json::{Value, json};

use crate::harness::{items, merged, wait};
use crate::pool::{BOTTLEROCKET, GPU, HOST_POLICY, HOST_ROLE, JOIN, Pool, configured, user_data};
use crate::stack::policy;

const TAGS: &str = r#"ECS_CONTAINER_INSTANCE_TAGS={"team":"ml"}"#;
const COPY_TAGS: &str = "ECS_CONTAINER_INSTANCE_PROPAGATE_TAGS_FROM=ec2_instance";

fn registered<'a>(host: &'a Value, name: &str) -> Option<&'a Value> {
    items(&host["registeredResources"]).iter().find(|resource| resource["name"] == name)
}

async fn allow_only(pool: &Pool, actions: &[&str]) {
    call!(pool, iam::PutRolePolicy, {"RoleName": "host", "PolicyName": "own",
        "PolicyDocument": policy(json!([{"Effect": "Allow", "Action": actions, "Resource": "*"}]))});
}

#[tokio::test(start_paused = true)]
async fn a_host_joins_the_cluster_that_its_scripts_leave_in_the_agents_file() {
    let part = |script: &str| format!("--B\nContent-Type: text/x-shellscript\n\n{script}\n");
    let mime = |first: &str, second: &str| {
        format!(
            "Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\n\n{}{}--B--\n",
            part(first),
            part(second)
        )
    };
    let other = JOIN.replace("shop", "other");
    for (script, joins) in [
        (JOIN.to_owned(), true),
        ("#!/bin/sh\ncat > /etc/ecs/ecs.config <<-EOF\n\tECS_CLUSTER=shop\n\tEOF\n".to_owned(), true),
        (
            "#!/bin/sh\nset -e; echo 'ECS_CLUSTER=shop' | sudo tee -a /etc/ecs/ecs.config # ours".to_owned(),
            true,
        ),
        (mime(&other, JOIN), true),
        (mime(JOIN, &other), false),
        (mime(JOIN, "#!/bin/sh\necho ECS_LOGLEVEL=debug > /etc/ecs/ecs.config"), false),
        (JOIN.replace("#!/bin/bash\n", ""), false),
        (JOIN.replace("echo", "exit 0\necho"), false),
        (format!("{JOIN}echo ECS_INSTANCE_ATTRIBUTES={{\"a\":\"b\"}} >> /etc/ecs/ecs.config"), false),
    ] {
        let pool = Pool::of(1, user_data(&script)).await;
        assert_eq!(pool.hosts().await.len(), usize::from(joins), "{script}");
        assert_eq!(pool.members("HealthStatus").await, ["Healthy"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_names_no_cluster_joins_default() {
    let pool = Pool::of(1, json!({"UserData": null})).await;
    assert_eq!(items(&call!(pool, ecs::ListContainerInstances, {})["containerInstanceArns"]).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_image_decides_whether_there_is_an_agent_and_what_it_reads() {
    let settings = "[settings.ecs]\ncluster = \"shop\"\n";
    for (image, data, joins) in [
        ("ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64", JOIN, false),
        (BOTTLEROCKET, JOIN, false),
        (BOTTLEROCKET, settings, true),
        (BOTTLEROCKET, &format!("{settings}tags = 1\n"), false),
    ] {
        let pool = Pool::new().await;
        pool.launch(1, merged(user_data(data), json!({"ImageId": pool.ami(image).await}))).await;
        assert_eq!(pool.hosts().await.len(), usize::from(joins), "{image}: {data}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_with_no_way_out_joins_once_it_has_one() {
    let pool = Pool::new().await;
    let route = json!({"RouteTableId": pool.network.private_table, "DestinationCidrBlock": "0.0.0.0/0"});
    call!(pool, ec2::DeleteRoute, route);
    pool.launch(1, json!({})).await;
    assert!(pool.hosts().await.is_empty());

    call!(pool, ec2::CreateRoute, merged(route.clone(), json!({"NatGatewayId": pool.network.nat})));
    wait(30).await;
    assert_eq!(pool.hosts().await[0]["agentConnected"], true);
    assert_eq!(pool.incidents(), "");

    call!(pool, ec2::DeleteRoute, route);
    assert_eq!(pool.hosts().await[0]["agentConnected"], false);
    assert_has!(pool.incidents(), "lost its way out while it was running");
}

#[tokio::test(start_paused = true)]
async fn copying_instance_tags_needs_two_permissions_and_then_misses_the_groups_tags() {
    let pool = Pool::new().await;
    call!(pool, iam::DetachRolePolicy, {"RoleName": "host", "PolicyArn": HOST_POLICY});
    let own =
        json!({"TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "a", "Value": "1"}]}]});
    pool.template(merged(configured(COPY_TAGS), own)).await;
    call!(
        pool,
        autoscaling::CreateAutoScalingGroup,
        pool.group_request(
            json!({"DesiredCapacity": 1, "Tags": [{"Key": "team", "Value": "ml", "PropagateAtLaunch": true}]})
        )
    );
    for actions in [["ecs:Register*", "ecs:TagResource"], ["ecs:Register*", "ec2:DescribeTags"]] {
        allow_only(&pool, &actions).await;
        wait(300).await;
        assert!(pool.hosts().await.is_empty(), "{actions:?}");
    }
    allow_only(&pool, &["ecs:*", "ec2:DescribeTags"]).await;
    wait(60).await;
    assert_eq!(pool.hosts().await[0]["tags"], json!([{"key": "a", "value": "1"}]));
}

#[tokio::test(start_paused = true)]
async fn tags_need_long_arns_for_the_hosts_own_role() {
    let pool = Pool::new().await;
    pool.change_world(|world| world.short_arns = true);
    let setting = json!({"name": "containerInstanceLongArnFormat", "value": "enabled"});
    call!(pool, ecs::PutAccountSetting, setting);
    pool.launch(1, configured(TAGS)).await;
    assert!(pool.hosts().await.is_empty());
    let effective = call!(pool, ecs::ListAccountSettings,
        {"name": setting["name"], "principalArn": HOST_ROLE, "effectiveSettings": true});
    assert_eq!(effective["settings"][0]["value"], "disabled");

    call!(pool, ecs::PutAccountSettingDefault, setting);
    wait(30).await;
    assert_eq!(pool.hosts().await[0]["tags"], json!([{"key": "team", "value": "ml"}]));
}

#[tokio::test(start_paused = true)]
async fn a_service_with_a_short_arn_takes_no_tags() {
    let pool = Pool::new().await;
    pool.change_world(|world| world.short_arns = true);
    pool.define("bridge", json!({})).await;
    let tags = json!([{"key": "a", "value": "1"}]);
    for changes in
        [json!({"tags": tags}), json!({"propagateTags": "SERVICE"}), json!({"enableECSManagedTags": true})]
    {
        assert_has!(
            refusal!(pool, ecs::CreateService, pool.hosted(changes)),
            "new ARN and resource ID format"
        );
    }
    pool.serve(json!({})).await;
    let arn = pool.service().await["serviceArn"].take();
    assert_eq!(arn, "arn:aws:ecs:us-east-1:123456789012:service/web");
    assert_has!(refusal!(pool, ecs::TagResource, {"resourceArn": arn, "tags": tags}), "Long arn format");
}

#[tokio::test(start_paused = true)]
async fn gpus_register_only_on_a_gpu_image_and_memory_is_under_nominal() {
    let standard = Pool::of(1, json!({"InstanceType": "g5.xlarge"})).await.hosts().await.remove(0);
    assert_eq!(registered(&standard, "GPU"), None);
    let memory = registered(&standard, "MEMORY").unwrap()["integerValue"].as_i64().unwrap();
    assert!((15_000..16_000).contains(&memory), "{memory}");

    let pool = Pool::new().await;
    let data = json!({"InstanceType": "g5.xlarge", "ImageId": pool.ami(GPU).await});
    pool.launch(1, merged(configured("ECS_RESERVED_MEMORY=256"), data)).await;
    let host = pool.hosts().await.remove(0);
    assert_eq!(items(&registered(&host, "GPU").unwrap()["stringSetValue"]).len(), 1);
    assert_eq!(registered(&host, "MEMORY").unwrap()["integerValue"], memory - 256);
}

#[tokio::test(start_paused = true)]
async fn a_spot_host_drains_on_its_notice_only_if_told_to() {
    for (drains, status) in [(true, "DRAINING"), (false, "ACTIVE")] {
        let pool = Pool::new().await;
        pool.change_world(|world| world.quirks.spot_lifetime = Some(std::time::Duration::from_secs(200)));
        let spot = json!({"InstanceMarketOptions": {"MarketType": "spot"}});
        pool.launch(1, merged(configured(&format!("ECS_ENABLE_SPOT_INSTANCE_DRAINING={drains}")), spot))
            .await;
        wait(150).await;
        assert_eq!(pool.hosts().await[0]["status"], status);
        wait(120).await;
        assert!(pool.hosts().await.is_empty());
    }
}

//! Clusters and services as the API shows them.

use std::time::Duration;

use ecsmith_aws::{ecs, iam};
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, wait};
use crate::stack::Stack;

#[tokio::test(start_paused = true)]
async fn the_first_cluster_with_providers_fails_until_the_linked_role_can_be_assumed() {
    let account = Account::new();
    assert_has!(refusal!(account, iam::GetRole, {"RoleName": "AWSServiceRoleForECS"}), "NoSuchEntity");
    let request = json!({"clusterName": "shop", "capacityProviders": ["FARGATE"]});
    assert_has!(refusal!(account, ecs::CreateCluster, request), "Unable to assume the service linked role");
    assert_has!(
        refusal!(account, iam::CreateServiceLinkedRole, {"AWSServiceName": "ecs.amazonaws.com"}),
        "has been taken"
    );
    wait(10).await;
    assert_eq!(call!(account, ecs::CreateCluster, request)["cluster"]["status"], "ACTIVE");
}

#[tokio::test(start_paused = true)]
async fn a_cluster_shows_only_what_is_asked_for_and_a_repeated_create_changes_nothing() {
    let account = Account::new();
    call!(account, ecs::CreateCluster, {"clusterName": "shop", "tags": [{"key": "owner", "value": "first"}]});
    call!(account, ecs::CreateCluster,
        {"clusterName": "shop", "tags": [{"key": "owner", "value": "second"}]});
    call!(account, ecs::UpdateCluster,
        {"cluster": "shop", "settings": [{"name": "containerInsights", "value": "enhanced"}]});
    let plain = call!(account, ecs::DescribeClusters, {"clusters": ["shop", "other"]});
    assert_eq!((&plain["clusters"][0]["tags"], &plain["clusters"][0]["settings"]), (&json!([]), &json!([])));
    assert_eq!(plain["failures"][0]["reason"], "MISSING");
    let full = call!(account, ecs::DescribeClusters, {"clusters": ["shop"], "include": ["TAGS", "SETTINGS"]});
    assert_eq!(
        (&full["clusters"][0]["tags"][0]["value"], &full["clusters"][0]["settings"][0]["value"]),
        (&json!("first"), &json!("enhanced"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_service_gains_defaults_and_a_member_that_no_model_has() {
    let stack = Stack::new().await;
    let service = stack.run("web:1", json!({})).await;
    let configuration = &service["deploymentConfiguration"];
    assert_eq!(
        (&configuration["minimumHealthyPercent"], &configuration["maximumPercent"]),
        (&json!(100), &json!(200))
    );
    assert_eq!(
        (&service["platformVersion"], &service["availabilityZoneRebalancing"]),
        (&json!("LATEST"), &json!("ENABLED"))
    );
    assert_eq!(configuration["sandboxAddedMember"], "DEFAULT");
}

#[tokio::test(start_paused = true)]
async fn create_service_refuses_what_aws_refuses() {
    let stack = Stack::new().await;
    let inactive = stack.register(json!({"image": "web:0"})).await;
    call!(stack, ecs::DeregisterTaskDefinition, {"taskDefinition": inactive});
    stack.register(json!({"image": "web:1"})).await;
    let unattached = stack.target_group(&stack.network.vpc, "spare").await;
    let target = |group: &str, name, port| {
        json!({"loadBalancers": [{"targetGroupArn": group, "containerName": name,
            "containerPort": port}]})
    };
    let spot = json!([{"capacityProvider": "FARGATE_SPOT", "weight": 1}]);
    for (change, expected) in [
        (json!({"cluster": "other"}), "ClusterNotFoundException"),
        (json!({"serviceName": "a.b"}), "Invalid service name"),
        (json!({"taskDefinition": inactive}), "TaskDefinition is inactive"),
        (json!({"capacityProviderStrategy": spot}), "both a launch type and capacity provider strategy"),
        (json!({"capacityProviderStrategy": spot, "launchType": null}), "not associated with the cluster"),
        (json!({"networkConfiguration": null}), "Network Configuration must be provided"),
        (
            json!({"networkConfiguration": stack.placement(&["subnet-1".into()], "DISABLED")}),
            "InvalidSubnetID.NotFound",
        ),
        (json!({"propagateTags": "service"}), "propagateTags should be one of"),
        (json!({"role": "ecsServiceRole"}), "You cannot specify an IAM role"),
        (json!({"enableExecuteCommand": true}), "a valid taskRoleArn"),
        (json!({"placementStrategy": [{"type": "random"}]}), "not supported with FARGATE"),
        (json!({"deploymentConfiguration": {"maximumPercent": 100}}), "cannot be 100"),
        (
            json!({"deploymentConfiguration": {"maximumPercent": 100, "minimumHealthyPercent": 0}}),
            "Availability Zone Rebalancing",
        ),
        (json!({"tags": [{"key": "a", "value": "b,c"}]}), "invalid characters"),
        (target(&unattached, "web", 80), "does not have an associated load balancer"),
        (target(&stack.target_group, "app", 80), "The container app does not exist"),
        (target(&stack.target_group, "web", 81), "did not have a container port 81"),
        (json!({"deploymentController": {"type": "EXTERNAL"}}), "NotSimulated"),
        (json!({"platformVersion": "1.0.0"}), "PlatformUnknownException"),
        (
            json!({"vpcLatticeConfigurations": [{"portName": "http"}]}),
            "does not simulate the request member vpc_lattice_configurations",
        ),
    ] {
        assert_has!(refusal!(stack, ecs::CreateService, stack.service_request(change)), expected);
    }
    assert_eq!(call!(stack, ecs::ListServices, {"cluster": "shop"})["serviceArns"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn only_the_same_token_and_parameters_repeat_a_create() {
    let stack = Stack::new().await;
    let first = stack.run("web:1", json!({"clientToken": "one"})).await;
    let again = call!(stack, ecs::CreateService, stack.service_request(json!({"clientToken": "one"})));
    assert_eq!(again["service"]["deployments"][0]["id"], first["deployments"][0]["id"]);
    for change in [json!({"clientToken": "two"}), json!({"clientToken": "one", "desiredCount": 3})] {
        assert_has!(refusal!(stack, ecs::CreateService, stack.service_request(change)), "was not idempotent");
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_service_is_missing_for_a_moment() {
    let stack = Stack::new().await;
    stack.change_world(|world| world.quirks.stale_reads = None);
    stack.run("web:1", json!({})).await;
    assert_eq!(
        call!(stack, ecs::DescribeServices,
            {"cluster": "shop", "services": ["web"]})["failures"][0]["reason"],
        "MISSING"
    );
    wait(2).await;
    assert_eq!(stack.service().await["status"], "ACTIVE");
}

#[tokio::test(start_paused = true)]
async fn a_service_inherits_the_clusters_strategy_and_holds_its_providers() {
    let stack = Stack::new().await;
    let strategy = json!([{"capacityProvider": "FARGATE", "base": 1, "weight": 0},
        {"capacityProvider": "FARGATE_SPOT", "base": 0, "weight": 1}]);
    let both = json!({"cluster": "shop", "capacityProviders": ["FARGATE", "FARGATE_SPOT"],
        "defaultCapacityProviderStrategy": strategy});
    call!(stack, ecs::PutClusterCapacityProviders, both);
    let service = stack.run("web:1", json!({"launchType": null, "desiredCount": 3})).await;
    assert_eq!((&service["capacityProviderStrategy"], service.get("launchType")), (&strategy, None));
    wait(90).await;
    let on_spot = stack
        .tasks("RUNNING")
        .await
        .iter()
        .filter(|task| task["capacityProviderName"] == "FARGATE_SPOT")
        .count();
    assert_eq!(on_spot, 2);
    let none = json!({"cluster": "shop", "capacityProviders": [], "defaultCapacityProviderStrategy": []});
    assert_has!(refusal!(stack, ecs::PutClusterCapacityProviders, none), "ResourceInUseException");
}

#[tokio::test(start_paused = true)]
async fn moving_to_spot_must_be_forced_and_spot_tasks_can_be_interrupted() {
    let stack = Stack::serving().await;
    stack.change_world(|world| world.quirks.spot_lifetime = Some(Duration::from_secs(300)));
    call!(stack, ecs::PutClusterCapacityProviders,
        {"cluster": "shop", "capacityProviders": ["FARGATE_SPOT"], "defaultCapacityProviderStrategy": []});
    let spot = json!([{"capacityProvider": "FARGATE_SPOT", "weight": 1}]);
    assert_has!(
        refusal!(stack, ecs::UpdateService,
            {"cluster": "shop", "service": "web", "capacityProviderStrategy": spot}),
        "you must force"
    );
    stack.update(json!({"capacityProviderStrategy": spot, "forceNewDeployment": true})).await;
    wait(400).await;
    assert_eq!(
        stack.tasks("STOPPED").await.iter().filter(|task| task["stopCode"] == "SpotInterruption").count(),
        2
    );
    assert_eq!(
        stack.update(json!({"capacityProviderStrategy": [], "forceNewDeployment": true})).await["launchType"],
        "FARGATE"
    );
}

#[tokio::test(start_paused = true)]
async fn tags_reach_tasks_at_launch_only() {
    let stack = Stack::new().await;
    let tagged = json!({"tags": [{"key": "team", "value": "a"}], "propagateTags": "SERVICE",
        "enableECSManagedTags": true});
    let arn = stack.run("web:1", tagged).await["serviceArn"].take();
    wait(10).await;
    call!(stack, ecs::TagResource, {"resourceArn": arn, "tags": [{"key": "late", "value": "b"}]});
    call!(stack, ecs::UntagResource, {"resourceArn": arn, "tagKeys": ["team"]});
    let task = stack.tasks("RUNNING").await.remove(0);
    let keys: Vec<_> = items(&task["tags"]).iter().map(|tag| &tag["key"]).collect();
    assert_eq!(keys, ["aws:ecs:clusterName", "aws:ecs:serviceName", "team"]);
    assert_eq!(
        call!(stack, ecs::ListTagsForResource, {"resourceArn": arn})["tags"],
        json!([{"key": "late", "value": "b"}])
    );
    assert_eq!(stack.service().await.get("tags"), None);
}

#[tokio::test(start_paused = true)]
async fn fifty_services_converge_and_come_ten_to_a_page() {
    let stack = Stack::new().await;
    stack.register(json!({"image": "web:1"})).await;
    for number in 0..50 {
        call!(
            stack,
            ecs::CreateService,
            stack.service_request(json!({"serviceName": format!("web-{number}")}))
        );
    }
    wait(120).await;
    assert_eq!(items(&call!(stack, ecs::ListServices, {"cluster": "shop"})["serviceArns"]).len(), 10);
    let cluster = Some("shop".to_owned());
    let services = stack
        .aws
        .all(ecs::ListServices { cluster: cluster.clone(), ..Default::default() })
        .await
        .unwrap()
        .service_arns;
    assert_has!(
        refusal!(stack, ecs::DescribeServices, {"cluster": "shop", "services": services[..11]}),
        "at most 10"
    );
    let described =
        stack.aws.batched(ecs::DescribeServices { cluster, services, ..Default::default() }).await.unwrap();
    let completed = |service: &&ecs::Service| {
        service.deployments[0].rollout_state == Some(ecs::DeploymentRolloutState::Completed)
    };
    assert_eq!(described.services.iter().filter(completed).count(), 50);
}

#[tokio::test(start_paused = true)]
async fn only_some_changes_start_a_deployment() {
    let stack = Stack::new().await;
    call!(stack, ecs::RegisterTaskDefinition, {"family": "web", "networkMode": "awsvpc", "cpu": "256",
        "memory": "512", "taskRoleArn": stack.role, "containerDefinitions": [{"name": "web",
            "image": "web:1"}]});
    let created = call!(stack, ecs::CreateService, stack.service_request(json!({"loadBalancers": []})));
    let mut primary = created["service"]["deployments"][0]["id"].clone();
    let cleared = json!({"serviceRegistries": [], "volumeConfigurations": [],
        "serviceConnectConfiguration": {"enabled": false}});
    for (change, deploys) in [
        (json!({"desiredCount": 3, "enableExecuteCommand": true, "propagateTags": "SERVICE"}), false),
        (json!({"deploymentConfiguration": {"maximumPercent": 150}}), false),
        (cleared, false),
        (json!({"platformVersion": "1.4.0"}), true),
        (json!({"networkConfiguration": stack.placement(&stack.network.public, "ENABLED")}), true),
    ] {
        let now = stack.update(change.clone()).await["deployments"][0]["id"].take();
        assert_eq!(std::mem::replace(&mut primary, now) != primary, deploys, "{change}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_volume_configuration_sits_on_the_deployment_and_must_match_the_task_definition() {
    let stack = Stack::new().await;
    let plain = stack.register(json!({"image": "web:1"})).await;
    call!(stack, ecs::RegisterTaskDefinition, {"family": "web", "networkMode": "awsvpc", "cpu": "256",
        "memory": "512", "volumes": [{"name": "data", "configuredAtLaunch": true}],
        "containerDefinitions": [{"name": "web", "image": "web:1",
            "portMappings": [{"containerPort": 80}]}]});
    let volume = |name: &str, changes: Value| {
        let disk = merged(json!({"roleArn": stack.role, "sizeInGiB": 10}), changes);
        json!({"volumeConfigurations": [{"name": name, "managedEBSVolume": disk}]})
    };
    for (change, expected) in [
        (json!({}), "no volume configuration was provided"),
        (volume("other", json!({})), "no matching configuredAtLaunch volume"),
        (volume("data", json!({"roleArn": null})), "roleArn"),
        (volume("data", json!({"sizeInGiB": null})), "sizeInGiB or snapshotId"),
        (volume("data", json!({"volumeType": "io2"})), "iops must be specified"),
        (volume("data", json!({"volumeType": "st1"})), "sizeInGiB is out of range"),
        (volume("data", json!({"throughput": 200})), "throughput is not supported"),
    ] {
        assert_has!(refusal!(stack, ecs::CreateService, stack.service_request(change)), expected);
    }
    let given = volume("data", json!({}));
    let created = call!(stack, ecs::CreateService, stack.service_request(given.clone()));
    assert_eq!(created["service"]["deployments"][0]["volumeConfigurations"], given["volumeConfigurations"]);
    let back = json!({"cluster": "shop", "service": "web", "taskDefinition": plain});
    assert_has!(refusal!(stack, ecs::UpdateService, back), "no matching configuredAtLaunch volume");
    let updated = stack.update(merged(back, json!({"volumeConfigurations": []}))).await;
    assert_eq!(updated["deployments"][0].get("volumeConfigurations"), None);
}

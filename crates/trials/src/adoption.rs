//! An account in which another tool runs three services: on Fargate, on hosts, and under CodeDeploy.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Operation, Structure, application_autoscaling, codedeploy, ecs, iam};
use ecsmith_sim::{Sandbox, World};
use serde_json::{Value, json};

use crate::Finding;
use crate::rig::{Rig, pass};
use crate::rounds::PLATFORM;

const CLUSTER: &str = "platform";

/// The account, and the manifest that `import live` writes for it.
pub async fn account() -> Result<(Rig, String), Finding> {
    let world = World::from_yaml(PLATFORM).map_err(|error| error.to_string())?;
    let named = |name: &str| world.variables.get(name).cloned().unwrap_or_default();
    let (blue, spare, listener) = (named("TARGET_GROUP"), named("OTHER_TARGET_GROUP"), named("LISTENER"));
    let rig = Rig::new(Sandbox::new(world).snapshot(), None);
    let aws = &rig.aws();
    let logs = json!({"logDriver": "awslogs", "options": {"awslogs-group": "/shared", "awslogs-region": "us-east-1"}});
    let mut prefixed = logs.clone();
    prefixed["options"]["awslogs-stream-prefix"] = json!("app");
    let on_fargate = |family: &str| {
        json!({
            "family": family, "networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"], "cpu": "256", "memory": "512",
            "executionRoleArn": "starter",
            "containerDefinitions": [
                {"name": "proxy", "image": "envoy:1", "essential": false, "dependsOn": [{"containerName": "app", "condition": "START"}]},
                {
                    "name": "app", "image": "nginx:1", "portMappings": [{"containerPort": 80}], "logConfiguration": prefixed,
                    "environment": [{"name": "TEMPLATE", "value": "${kept} as: text"}, {"name": "EMPTY", "value": ""}],
                    "secrets": [{"name": "TOKEN", "valueFrom": "/shop/token"}],
                },
            ],
        })
    };
    let on_hosts = json!({
        "family": "legacy-worker",
        "containerDefinitions": [{"name": "app", "image": "busybox:1", "memory": 128, "hostname": "worker", "logConfiguration": logs}],
        "executionRoleArn": "starter",
    });
    for definition in [on_fargate("legacy-web"), on_fargate("legacy-api"), on_hosts] {
        call::<ecs::RegisterTaskDefinition>(aws, definition).await?;
    }
    let balanced = |name: &str, group: &str, controller: &str| {
        json!({
            "cluster": CLUSTER, "serviceName": name, "taskDefinition": format!("legacy-{name}"), "desiredCount": 2, "launchType": "FARGATE",
            "networkConfiguration": {"awsvpcConfiguration": {"subnets": ["subnet-c", "subnet-d"], "securityGroups": ["sg-a1b"]}},
            "loadBalancers": [{"targetGroupArn": group, "containerName": "app", "containerPort": 80}],
            "deploymentController": {"type": controller},
        })
    };
    let worker = json!({
        "cluster": CLUSTER, "serviceName": "worker", "taskDefinition": "legacy-worker", "desiredCount": 1, "launchType": "EC2",
        "placementStrategy": [{"type": "binpack", "field": "memory"}], "tags": [{"key": "team", "value": "data"}],
    });
    for service in [balanced("web", &spare, "ECS"), balanced("api", &blue, "CODE_DEPLOY"), worker] {
        call::<ecs::CreateService>(aws, service).await?;
    }
    let range = json!({
        "ServiceNamespace": "ecs", "ResourceId": "service/platform/web", "ScalableDimension": "ecs:service:DesiredCount",
        "MinCapacity": 2, "MaxCapacity": 4,
    });
    pass(5).await;
    // The first call makes a service-linked role, which takes a while to work.
    if call::<application_autoscaling::RegisterScalableTarget>(aws, range.clone()).await.is_err() {
        pass(15).await;
        call::<application_autoscaling::RegisterScalableTarget>(aws, range).await?;
    }
    deployment_group(aws, &listener.replace("0443", "0080")).await?;
    pass(200).await;

    let running = ecsmith_ops::running(aws, CLUSTER, &[]).await.map_err(|error| format!("{error:?}"))?;
    let imported = ecsmith_convert::live::import(running).map_err(|failure| failure.to_string())?;
    Ok((rig, imported.manifest))
}

async fn deployment_group(aws: &Aws, listener: &str) -> Result<(), Finding> {
    let statement = json!({"Effect": "Allow", "Principal": {"Service": "codedeploy.amazonaws.com"}, "Action": "sts:AssumeRole"});
    let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let role =
        call::<iam::CreateRole>(aws, json!({"RoleName": "releaser", "AssumeRolePolicyDocument": trust}))
            .await?;
    let policy =
        json!({"RoleName": "releaser", "PolicyArn": "arn:aws:iam::aws:policy/AWSCodeDeployRoleForECS"});
    call::<iam::AttachRolePolicy>(aws, policy).await?;
    call::<codedeploy::CreateApplication>(
        aws,
        json!({"applicationName": "legacy", "computePlatform": "ECS"}),
    )
    .await?;
    pass(30).await;
    let pair = json!({"targetGroups": [{"name": "legacy"}, {"name": "idle"}], "prodTrafficRoute": {"listenerArns": [listener]}});
    let group = json!({
        "applicationName": "legacy", "deploymentGroupName": "api", "serviceRoleArn": role["Role"]["Arn"],
        "deploymentConfigName": "CodeDeployDefault.ECSAllAtOnce",
        "ecsServices": [{"clusterName": CLUSTER, "serviceName": "api"}],
        "deploymentStyle": {"deploymentType": "BLUE_GREEN", "deploymentOption": "WITH_TRAFFIC_CONTROL"},
        "loadBalancerInfo": {"targetGroupPairInfoList": [pair]},
        "blueGreenDeploymentConfiguration": {
            "deploymentReadyOption": {"actionOnTimeout": "CONTINUE_DEPLOYMENT"},
            "terminateBlueInstancesOnDeploymentSuccess": {"action": "TERMINATE", "terminationWaitTimeInMinutes": 1},
        },
    });
    call::<codedeploy::CreateDeploymentGroup>(aws, group).await.map(drop)
}

/// The ARNs of the tasks that are meant to be running.
pub async fn tasks(rig: &Rig) -> Result<BTreeSet<String>, Finding> {
    let listed =
        rig.aws().all(ecs::ListTasks { cluster: Some(CLUSTER.to_owned()), ..Default::default() }).await;
    Ok(listed.map_err(|error| error.to_string())?.task_arns.into_iter().collect())
}

async fn call<O: Operation>(aws: &Aws, request: Value) -> Result<Value, Finding> {
    let request = O::from_json(request).map_err(|error| error.to_string())?;
    Ok(aws.call(request).await.map_err(|error| format!("{error}: {}", error.message))?.to_json())
}

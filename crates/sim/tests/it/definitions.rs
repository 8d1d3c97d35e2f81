//! Task definitions.

use ecsmith_aws::ecs;
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::stack::Stack;

fn definition(task: Value, container: Value) -> Value {
    let container = merged(json!({"name": "web", "image": "web:1"}), container);
    let base = json!({"family": "web", "networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"],
        "cpu": "256", "memory": "512",
        "containerDefinitions": [container]});
    merged(base, task)
}

#[tokio::test(start_paused = true)]
async fn a_stored_definition_has_defaults_and_a_shuffled_environment() {
    let account = Account::new();
    let environment: Vec<_> = ('A'..='J').map(|name| json!({"name": name, "value": "1"})).collect();
    let container = json!({"portMappings": [{"containerPort": 80}],
        "healthCheck": {"command": ["CMD", "true"]}, "environment": environment, "novel": 1});
    call!(
        account,
        ecs::RegisterTaskDefinition,
        definition(json!({"cpu": "1 vCPU", "memory": "2GB"}), container)
    );
    let stored =
        call!(account, ecs::DescribeTaskDefinition, {"taskDefinition": "web"})["taskDefinition"].take();
    assert_eq!((&stored["cpu"], &stored["memory"]), (&json!("1024"), &json!("2048")));

    let container = &stored["containerDefinitions"][0];
    assert_eq!(
        container["healthCheck"],
        json!({"command": ["CMD", "true"], "interval": 30, "timeout": 5, "retries": 3})
    );
    assert_eq!(container["portMappings"], json!([{"containerPort": 80, "hostPort": 80, "protocol": "tcp"}]));
    let added =
        ["cpu", "essential", "mountPoints", "volumesFrom", "novel"].map(|member| container[member].clone());
    assert_eq!(added, [json!(0), json!(true), json!([]), json!([]), json!(1)]);
    assert_ne!(items(&container["environment"]), environment);
    assert!(environment.iter().all(|variable| items(&container["environment"]).contains(variable)));
}

#[tokio::test(start_paused = true)]
async fn registering_refuses_what_aws_refuses() {
    let account = Account::new();
    let logs = |options| json!({"logConfiguration": {"logDriver": "awslogs", "options": options}});
    let of_task = [
        (
            json!({"memory": "4096"}),
            "No Fargate configuration exists for given values: 256 CPU, 4096 memory.",
        ),
        (json!({"cpu": null}), "'cpu' be defined at the task level"),
        (json!({"networkMode": "bridge"}), "Fargate only supports network mode"),
        (json!({"family": "a b"}), "Family contains invalid characters"),
        (json!({"runtimePlatform": {"cpuArchitecture": "arm64"}}), "cpuArchitecture should be one of"),
        (json!({"tags": []}), "Tags can not be empty"),
        (json!({"executionRoleArn": "arn:aws-cn:iam::123456789012:role/a"}), "Role is not valid"),
        (json!({"volumes": [{"name": "a", "host": {"sourcePath": "/a"}}]}), "do not support sourcePath"),
        (
            json!({"volumes": [{"name": "a", "host": {},
                "efsVolumeConfiguration": {"fileSystemId": "fs-1"}}]}),
            "only one volume configuration",
        ),
        (json!({"ephemeralStorage": {"sizeInGiB": 20}}), "between 21 and 200"),
    ];
    let of_container = [
        (
            json!({"image": "1.dkr.ecr.us-east-1.amazonaws.com/web"}),
            "execution role ARN to support ECR images",
        ),
        (json!({"secrets": [{"name": "A", "valueFrom": "a"}]}), "'executionRoleArn'"),
        (logs(json!({})), "requires options: awslogs-region, awslogs-group"),
        (logs(json!({"awslogs-region": "a", "awslogs-group": "b"})), "to support log driver awslogs"),
        (json!({"portMappings": [{"containerPort": 80, "hostPort": 81}]}), "must match"),
        (json!({"essential": false}), "doesn't have any essential container"),
        (json!({"memory": 1024}), "greater than for the task"),
        (json!({"privileged": true}), "do not support privileged"),
        (json!({"stopTimeout": 121}), "stop timeout"),
        (json!({"healthCheck": {"command": ["CMD", "true"], "interval": 4}}), "between 5 and 300"),
        (json!({"mountPoints": [{"sourceVolume": "a"}]}), "Unknown volume"),
        (json!({"environment": [{"name": "A", "value": "a".repeat(70_000)}]}), "Max allowed length"),
    ];
    let requests = of_task.map(|(task, expected)| (definition(task, json!({})), expected));
    for (request, expected) in requests
        .into_iter()
        .chain(of_container.map(|(container, expected)| (definition(json!({}), container), expected)))
    {
        assert_has!(refusal!(account, ecs::RegisterTaskDefinition, request), expected);
    }
    assert_eq!(call!(account, ecs::ListTaskDefinitionFamilies, {})["families"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn revisions_of_one_family_cannot_be_registered_at_once() {
    let account = Account::new();
    let register = || account.send::<ecs::RegisterTaskDefinition>(definition(json!({}), json!({})));
    let (first, second) = tokio::join!(register(), register());
    assert_has!(first.and(second).unwrap_err().message, "Too many concurrent attempts");
    assert_eq!(account.attempts("RegisterTaskDefinition")[..2], ["ok", "ClientException"]);
}

#[tokio::test(start_paused = true)]
async fn the_family_prefix_of_a_revision_list_is_a_whole_name() {
    let account = Account::new();
    for family in ["web", "web", "web-admin"] {
        call!(account, ecs::RegisterTaskDefinition, definition(json!({"family": family}), json!({})));
    }
    let listed = call!(account, ecs::ListTaskDefinitions, {"familyPrefix": "web", "sort": "DESC"});
    let names: Vec<_> =
        items(&listed["taskDefinitionArns"]).iter().map(|arn| text(arn).split_off(51)).collect();
    assert_eq!(names, ["web:2", "web:1"]);
    assert_eq!(
        call!(account, ecs::ListTaskDefinitionFamilies, {"familyPrefix": "web"})["families"],
        json!(["web", "web-admin"])
    );
}

#[tokio::test(start_paused = true)]
async fn a_deleted_revision_stays_while_it_runs_and_its_number_is_not_reused() {
    let stack = Stack::serving().await;
    let delete = json!({"taskDefinitions": ["web:1"]});
    assert_has!(
        call!(stack, ecs::DeleteTaskDefinitions, delete)["failures"][0]["reason"],
        "still in ACTIVE status"
    );
    call!(stack, ecs::DeregisterTaskDefinition, {"taskDefinition": "web:1"});
    call!(stack, ecs::DeleteTaskDefinitions, delete);
    stack.update(json!({"desiredCount": 3})).await;
    wait(600).await;
    assert_eq!(stack.service().await["runningCount"], 3);
    assert_eq!(
        call!(stack, ecs::DescribeTaskDefinition, {"taskDefinition": "web:1"})["taskDefinition"]["status"],
        "DELETE_IN_PROGRESS"
    );
    stack.deploy("web:2").await;
    wait(600).await;
    assert_has!(
        refusal!(stack, ecs::DescribeTaskDefinition, {"taskDefinition": "web:1"}),
        "Unable to describe task definition."
    );
    assert_has!(stack.browse().unwrap().task_definition, "task-definition/web:2");
}

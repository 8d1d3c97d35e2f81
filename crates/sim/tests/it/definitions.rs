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

/// For hosts, with an execution role, and with a second container called side.
fn on_hosts(task: Value, container: Value) -> Value {
    let web = merged(json!({"name": "web", "image": "web:1"}), container);
    let side = json!({"name": "side", "image": "side:1", "volumesFrom": [{"sourceContainer": "web"}]});
    merged(
        json!({"family": "web", "memory": "512", "executionRoleArn": "run",
            "containerDefinitions": [web, side]}),
        task,
    )
}

#[tokio::test(start_paused = true)]
async fn a_full_definition_comes_back_with_defaults_and_in_another_order() {
    let account = Account::new();
    let secrets: Vec<_> = ('A'..='J').map(|name| json!({"name": name, "valueFrom": "/a"})).collect();
    let routed = |name: char| {
        json!({"name": name, "image": "a", "secrets": secrets,
        "logConfiguration": {"logDriver": "awsfirelens"}})
    };
    let router = json!({"name": "router", "image": "a", "firelensConfiguration": {"type": "fluentbit"}});
    let containers: Vec<_> = ('a'..='e').map(routed).chain([router]).collect();
    let volumes = json!([{"name": "a"}, {"name": "b", "efsVolumeConfiguration": {"fileSystemId": "fs-1"}},
        {"name": "c", "dockerVolumeConfiguration": {}}, {"name": "d", "configuredAtLaunch": true}]);
    let request = on_hosts(json!({"containerDefinitions": containers, "volumes": volumes}), json!({}));
    let stored = call!(account, ecs::RegisterTaskDefinition, request)["taskDefinition"].take();
    assert_eq!(
        stored["volumes"],
        json!([{"name": "a", "host": {}},
            {"name": "b", "efsVolumeConfiguration": {"fileSystemId": "fs-1", "rootDirectory": "/"}},
            {"name": "c", "dockerVolumeConfiguration": {"scope": "task", "driver": "local"}},
            {"name": "d", "configuredAtLaunch": true}])
    );
    let containers = items(&stored["containerDefinitions"]);
    let named = |name: &str| containers.iter().find(|container| container["name"] == name).unwrap();
    assert!(!containers.is_sorted_by_key(|container| text(&container["name"])));
    assert_ne!(items(&named("a")["secrets"]), secrets);
    assert_eq!(named("router")["user"], "0");
}

#[tokio::test(start_paused = true)]
async fn registering_refuses_containers_that_cannot_work_together() {
    let account = Account::new();
    let after = |name, condition| json!({"dependsOn": [{"containerName": name, "condition": condition}]});
    let secret = |source| json!({"name": "A", "valueFrom": source});
    let ports = |mappings| json!({"portMappings": mappings});
    let router = json!({"firelensConfiguration": {"type": "fluentbit"}});
    let routed = json!({"logConfiguration": {"logDriver": "awsfirelens"}});
    for (container, expected) in [
        (after("side", "START"), "should not have a cycle"),
        (after("gone", "START"), "does not exist"),
        (after("side", "healthy"), "condition should be one of"),
        (after("side", "HEALTHY"), "must have health check"),
        (after("side", "SUCCESS"), "cannot be an essential"),
        (json!({"secrets": [secret("a"), secret("b")]}), "Duplicate secret names"),
        (json!({"secrets": [secret("a")], "environment": [{"name": "A"}]}), "not shared with any"),
        (json!({"secrets": [secret("db:password::")]}), "parameter name specified for secret A"),
        (json!({"environmentFiles": [{"type": "s3", "value": "arn:aws:s3:::a/b.txt"}]}), ".env"),
        (json!({"environmentFiles": [{"type": "s3", "value": "s3://a/b.env"}]}), "Invalid arn"),
        (ports(json!([{"containerPortRange": "9-8"}])), "less than the last"),
        (ports(json!([{"containerPortRange": "8-9", "hostPort": 8}])), "both single port and port range"),
        (ports(json!([{"containerPortRange": "8-9"}, {"containerPort": 9}])), "cannot overlap"),
        (ports(json!([{"containerPort": 80, "appProtocol": "tcp"}])), "appProtocol should be one of"),
        (router, "at least one container has to be configured"),
        (routed, "must be configured in one of the containers"),
        (json!({"logConfiguration": {"logDriver": "loki"}}), "logDriver should be one of"),
        (json!({"ulimits": [{"name": "nofile", "softLimit": 2, "hardLimit": 1}]}), "soft limit"),
        (json!({"linuxParameters": {"capabilities": {"add": ["CAP_KILL"]}}}), "Unrecognized Linux"),
        (
            json!({"systemControls": [{"namespace": "vm.max_map_count", "value": "1"}]}),
            "not a network or IPC",
        ),
        (json!({"restartPolicy": {"enabled": true, "restartAttemptPeriod": 59}}), "between 60 and 1800"),
    ] {
        assert_has!(refusal!(account, ecs::RegisterTaskDefinition, on_hosts(json!({}), container)), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn registering_refuses_what_a_volume_or_a_platform_lacks() {
    let account = Account::new();
    let volume = |members| json!({"volumes": [merged(json!({"name": "a"}), members)]});
    let efs =
        |members| volume(json!({"efsVolumeConfiguration": merged(json!({"fileSystemId": "fs-1"}), members)}));
    let windows = json!({"runtimePlatform": {"operatingSystemFamily": "WINDOWS_SERVER_2022_CORE"}});
    let proxy = json!({"networkMode": "awsvpc", "proxyConfiguration": {"containerName": "side"}});
    let none = || json!({});
    for (request, expected) in [
        (on_hosts(efs(json!({"transitEncryptionPort": 2999})), none()), "requires TransitEncryption"),
        (
            on_hosts(
                efs(json!({"transitEncryption": "ENABLED", "authorizationConfig": {"iam": "ENABLED"}})),
                none(),
            ),
            "requires a task role",
        ),
        (on_hosts(volume(json!({"host": {}, "configuredAtLaunch": true})), none()), "only one volume"),
        (
            on_hosts(volume(json!({"dockerVolumeConfiguration": {"autoprovision": true}})), none()),
            "shared scope",
        ),
        (on_hosts(volume(json!({"fsxWindowsFileServerVolumeConfiguration": {}})), none()), "a domain"),
        (on_hosts(json!({"enableFaultInjection": true}), none()), "awsvpc or host"),
        (on_hosts(json!({"pidMode": "none"}), none()), "pidMode should be one of"),
        (on_hosts(proxy, none()), "Ingress port not found"),
        (on_hosts(windows.clone(), json!({"user": "app"})), "do not support user"),
        (on_hosts(merged(windows.clone(), efs(none())), none()), "do not support efsVolume"),
        (definition(windows, none()), "No Fargate configuration exists"),
        (definition(none(), json!({"startTimeout": 121})), "start timeout"),
        (
            definition(none(), json!({"linuxParameters": {"capabilities": {"add": ["NET_ADMIN"]}}})),
            "NET_ADMIN is not allowed on Fargate",
        ),
    ] {
        assert_has!(refusal!(account, ecs::RegisterTaskDefinition, request), expected);
    }
}

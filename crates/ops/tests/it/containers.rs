//! What a task's containers are, however they were written.

use ecsmith_aws::ecs;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

#[tokio::test(start_paused = true)]
async fn sidecars_start_in_order_and_one_that_is_awaited_need_not_keep_running() {
    let manifest = web("depends_on: {migrate: success, cache: healthy}, sidecars: {
        migrate: {image: 'migrate:1'},
        cache: {image: 'redis:7', port: 6379, memory: 600MiB, health_check: {command: [redis-cli, ping]}}}");
    let account = Account::platform_with(&manifest).await;
    assert_eq!(account.tasks_of("web").await, 1);
    assert_holds(&account.definition("web").await, json!({"cpu": "256", "memory": "1024"}));
    let order = json!([{"containerName": "cache", "condition": "HEALTHY"},
        {"containerName": "migrate", "condition": "SUCCESS"}]);
    assert_holds(&account.container("web").await, json!({"essential": true, "dependsOn": order}));
    assert_holds(&account.container("migrate").await, json!({"essential": false}));
    let cache = json!({"essential": true, "healthCheck": {"command": ["CMD", "redis-cli", "ping"]}});
    assert_holds(&account.container("cache").await, cache);
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn from_takes_the_task_and_leaves_the_routes() {
    let parent = web("env: {A: b}, secrets: {DB: {secret: database}}, http: {public: true}, count: 2");
    let account =
        Account::platform_with(&(parent + "  worker: {from: web, command: work, port: null}\n")).await;
    let container = named(&account.definition("worker").await["containerDefinitions"], "worker");
    let inherited = json!({"image": "nginx:1", "environment": [{"name": "A"}], "secrets": [{"name": "DB"}]});
    assert_holds(&container, inherited);
    assert_holds(&container, json!({"command": ["work"], "portMappings": []}));
    assert_holds(&account.described("worker").await, json!({"runningCount": 1, "loadBalancers": []}));
}

#[tokio::test(start_paused = true)]
async fn ports_may_be_udp_ranges_and_named() {
    let manifest = web(
        "ports: [53/udp, 9000-9010, {port: 8443, name: admin, app_protocol: http2}], allow: [10.1.0.0/16]",
    );
    let account = Account::platform_with(&manifest).await;
    let ports = json!([
        {"containerPort": 80, "protocol": "tcp"},
        {"containerPort": 53, "protocol": "udp"},
        {"containerPortRange": "9000-9010"},
        {"containerPort": 8443, "name": "admin", "appProtocol": "http2"},
    ]);
    assert_holds(&account.container("web").await["portMappings"], ports);
    let open = ["tcp 80", "tcp 8443", "tcp 9000-9010", "udp 53"].map(|port| format!("in {port} 10.1.0.0/16"));
    assert_eq!(account.rules("service.web").await[..4], open);
}

#[tokio::test(start_paused = true)]
async fn env_files_and_a_private_registry_are_within_the_execution_roles_reach() {
    let manifest = web("env_files: s3://config/shop/web.env, registry_credentials: registry");
    let account = Account::platform_with(&manifest).await;
    let container = json!({
        "environmentFiles": [{"type": "s3", "value": "arn:aws:s3:::config/shop/web.env"}],
        "repositoryCredentials": {"credentialsParameter": "arn:aws:secretsmanager:us-east-1:123456789012:secret:registry-AbCdEf"},
    });
    assert_holds(&account.container("web").await, container);
    let expected = [
        "s3:GetBucketLocation s3:::config",
        "s3:GetObject s3:::config/shop/web.env",
        "secretsmanager:GetSecretValue secretsmanager…secret:registry-AbCdEf",
    ];
    assert_eq!(account.grants("web.execution").await[2..], expected);
}

#[tokio::test(start_paused = true)]
async fn firelens_routes_a_log_and_its_router_writes_to_the_services_group() {
    let manifest =
        web("logs: {driver: awsfirelens, options: {Name: datadog}, secrets: {apikey: {secret: app-secret}}},
        sidecars: {router: {image: 'fluent-bit:3', firelens: fluentbit}}");
    let account = Account::platform_with(&manifest).await;
    let routed = json!({"logDriver": "awsfirelens", "options": {"Name": "datadog"},
        "secretOptions": [{"name": "apikey"}]});
    assert_holds(&account.container("web").await["logConfiguration"], routed);
    let own = json!({"logDriver": "awslogs", "options": {"awslogs-group": "/ecsmith/shop/web"}});
    assert_holds(&account.container("router").await["logConfiguration"], own);
}

#[tokio::test(start_paused = true)]
async fn no_log_group_is_made_that_nothing_would_write_to() {
    for logs in ["logs: {group: /shared}", "logs: {driver: none}"] {
        let account = Account::platform_with(&web(logs)).await;
        assert!(!account.has("log_group/web"), "{logs}");
        account.remove(&web(logs)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn windows_gets_the_smallest_size_that_it_runs_on() {
    let account = Account::platform_with(&web("os: windows-2022-core")).await;
    let platform = json!({"operatingSystemFamily": "WINDOWS_SERVER_2022_CORE", "cpuArchitecture": "X86_64"});
    assert_holds(
        &account.definition("web").await,
        json!({"cpu": "1024", "memory": "2048", "runtimePlatform": platform}),
    );
}

#[tokio::test(start_paused = true)]
async fn a_file_is_completed_routed_to_and_its_secrets_granted() {
    let described = json!({"taskDefinition": {
        "family": "theirs", "revision": 7, "status": "ACTIVE", "cpu": "0.5 vCPU", "memory": "1GB",
        "containerDefinitions": [{
            "name": "app", "image": "${ECR}/app:v1", "portMappings": [{"containerPort": 3000}],
            "secrets": [{"name": "DB", "valueFrom": "${SECRETS}:database:password::"}],
        }],
    }});
    let path = file("described.json", &described.to_string());
    let manifest = bare(&format!("task_definition: '{path}', http: {{public: true}}"));
    let account = Account::platform_with(&manifest).await;
    assert_eq!(account.served_by(&account.url(&manifest).await), "web");
    assert_holds(&account.definition("web").await, json!({"cpu": "512", "memory": "1024", "revision": 1}));
    assert_says(
        &account.grants("web.execution").await.join("\n"),
        &["repository/app", "secret:database-AbCdEf"],
    );
    account.remove(&manifest).await;
}

async fn register_theirs(account: &Account, image: &str) {
    let definition = json!({
        "family": "theirs", "networkMode": "awsvpc", "cpu": "256", "memory": "512",
            "requiresCompatibilities": ["FARGATE"],
        "containerDefinitions": [{"name": "app", "image": image, "portMappings": [{"containerPort": 3000}]}],
    });
    by_hand::<ecs::RegisterTaskDefinition>(account, definition).await;
}

#[tokio::test(start_paused = true)]
async fn a_registered_definition_is_used_as_it_is_and_outlives_the_stack() {
    let account = Account::platform();
    register_theirs(&account, "app:1").await;
    register_theirs(&account, "app:2").await;
    let running = |id: &str| bare(&format!("task_definition: '{id}', http: {{public: true}}"));
    let pinned = running("arn:aws:ecs:us-east-1:123456789012:task-definition/theirs:1");
    let written = account.writes_of(&pinned).await;
    assert!(
        !written.iter().any(|it| ["RegisterTaskDefinition", "CreateRole"].contains(&it.as_str())),
        "{written:?}"
    );
    let url = account.url(&pinned).await;
    assert_eq!(account.browse(&url).unwrap().image, "app:1");
    assert_eq!(account.plan(&running("theirs:1")).await.changes, []);

    account.change_serving(&running("theirs"), &url).await;
    assert_eq!(account.browse(&url).unwrap().image, "app:2");
    assert_says(&account.refused(&running("theirs:9")).await, &["task_definition", "theirs:9"]);

    account.change_serving(&web("http: {public: true}"), &url).await;
    account.change_serving(&pinned, &url).await;
    account.remove_one(&pinned).await;
    let left: Vec<_> = account.of_kind("task-definition").into_iter().map(|item| item.name).collect();
    assert!(left.len() == 2 && left.iter().all(|name| name.starts_with("theirs")), "{left:?}");
}

#[tokio::test(start_paused = true)]
async fn what_raw_sets_is_shown_applied_and_taken_back() {
    let base = Account::platform_with(&web("")).await;
    let cases = [
        ("container: {pseudoTerminal: true}", "pseudoTerminal: null -> true", "pseudoTerminal: true -> null"),
        (
            "container: {logConfiguration: null}",
            "logDriver: \"awslogs\" -> null",
            "logDriver: null -> \"awslogs\"",
        ),
        (
            "container: {logConfiguration: {options: {awslogs-stream-prefix: a, mode: null}}}",
            "-> \"a\"",
            "-> \"ecs\"",
        ),
        ("task_definition: {pidMode: task}", "pidMode: null -> \"task\"", "pidMode: \"task\" -> null"),
        ("task_definition: {cpu: 512, memory: 1024}", "cpu: \"256\" -> \"512\"", "cpu: \"512\" -> \"256\""),
        ("service: {enableECSManagedTags: false}", "true -> false", "false -> true"),
        ("service: {deploymentConfiguration: {maximumPercent: 300}}", "200 -> 300", "300 -> 200"),
        ("service: {healthCheckGracePeriodSeconds: 9}", "0 -> 9", "9 -> 0"),
        ("service: {deploymentConfiguration: {bakeTimeInMinutes: 3}}", "-> 3", "3 ->"),
    ];
    each(cases, async |(raw, set, unset)| {
        let (account, edited) = (base.fork(), web(&format!("raw: {{{raw}}}")));
        assert_says(&fields(&account.plan(&edited).await).join("\n"), &[set]);
        account.converge(&edited).await;
        assert_says(&fields(&account.plan(&web("")).await).join("\n"), &[unset]);
        account.converge(&web("")).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_member_that_ecs_may_have_gained_since_is_sent_with_a_warning_and_plans_empty() {
    let raw = "raw: {container: {newKnob: 1}, task_definition: {newDial: a}, service: {newLever: true}}";
    let (account, manifest) = (Account::platform(), web(raw));
    assert_says(
        &account.offline_warnings(&manifest),
        &["`newKnob` is not in", "`newDial` is not in", "`newLever` is not in"],
    );

    account.converge(&manifest).await;
    let registered = json!({"newDial": "a", "containerDefinitions": [{"newKnob": 1}]});
    assert_holds(&account.sent("RegisterTaskDefinition"), registered);
    assert_holds(&account.sent("CreateService"), json!({"newLever": true}));

    account.converge(&edit(&manifest, "newKnob: 1", "newKnob: 2")).await;
    assert_eq!(account.sent("RegisterTaskDefinition")["containerDefinitions"][0]["newKnob"], 2);
    account.converge(&web("")).await;
    assert_eq!(account.sent("RegisterTaskDefinition").get("newDial"), None);
}

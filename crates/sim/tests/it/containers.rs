//! Tasks of several containers, and tasks that run once.

use std::ops::Deref;

use ecsmith_aws::{ecs, iam, logs};
use ecsmith_sim::World;
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::pool::{Pool, user_data};
use crate::stack::{LOG_GROUP, Stack, trust};

/// A stack on which to run single Fargate tasks.
pub struct Bench(Stack);

impl Deref for Bench {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.0
    }
}

impl Bench {
    pub async fn new(world: &str) -> Self {
        let world = World::from_yaml(&format!("quirks: {{stale_reads: 0s}}\n{world}")).unwrap();
        let stack = Stack::start(Account::with(world, "us-east-1")).await;
        wait(160).await;
        Self(stack)
    }

    /// Registers a revision. Each container has a server's image and a port, unless it says otherwise.
    pub async fn define(&self, task: Value, containers: &[Value]) {
        let complete = |(index, container): (usize, &Value)| {
            let base =
                json!({"name": "web", "image": "web:1", "portMappings": [{"containerPort": 80 + index}]});
            merged(base, container.clone())
        };
        let containers: Vec<_> = containers.iter().enumerate().map(complete).collect();
        let base = json!({"family": "web", "networkMode": "awsvpc", "cpu": "1024", "memory": "2048",
            "requiresCompatibilities": ["FARGATE"], "executionRoleArn": self.role,
            "containerDefinitions": containers});
        call!(self, ecs::RegisterTaskDefinition, merged(base, task));
    }

    pub fn request(&self, changes: Value) -> Value {
        let base = json!({"cluster": "shop", "taskDefinition": "web", "launchType": "FARGATE",
            "networkConfiguration": self.placement(&self.network.private[..1], "DISABLED")});
        merged(base, changes)
    }

    pub async fn launch(&self, changes: Value) -> String {
        text(&call!(self, ecs::RunTask, self.request(changes))["tasks"][0]["taskArn"])
    }

    pub async fn task(&self, arn: &str) -> Value {
        call!(self, ecs::DescribeTasks, {"cluster": "shop", "tasks": [arn]})["tasks"][0].take()
    }

    /// Runs the latest revision, and gives why it stopped, or else its status.
    pub async fn fate(&self, changes: Value) -> String {
        let arn = self.launch(changes).await;
        wait(200).await;
        let task = self.task(&arn).await;
        text(task.get("stoppedReason").unwrap_or(&task["lastStatus"]))
    }

    pub async fn fate_of(&self, container: Value) -> String {
        self.define(json!({}), &[container]).await;
        self.fate(json!({})).await
    }

    pub fn incidents(&self) -> Vec<String> {
        self.sandbox.with(|simulator| simulator.incidents())
    }

    async fn lines(&self, task: &str, container: &str) -> Vec<(i64, String)> {
        let stream = format!("ecs/{container}/{}", task.rsplit('/').next().unwrap());
        let read = call!(self, logs::GetLogEvents, {"logGroupName": LOG_GROUP, "logStreamName": stream});
        let line = |event: &Value| (event["timestamp"].as_i64().unwrap(), text(&event["message"]));
        items(&read["events"]).iter().map(line).collect()
    }
}

pub fn logged(container: Value) -> Value {
    let options =
        json!({"awslogs-group": LOG_GROUP, "awslogs-region": "us-east-1", "awslogs-stream-prefix": "ecs"});
    merged(json!({"logConfiguration": {"logDriver": "awslogs", "options": options}}), container)
}

fn after(name: &str, condition: &str) -> Value {
    json!([{"containerName": name, "condition": condition}])
}

fn checked(name: &str, image: &str) -> Value {
    json!({"name": name, "image": image, "healthCheck": {"command": ["CMD", "true"], "interval": 10}})
}

fn container<'a>(task: &'a Value, name: &str) -> &'a Value {
    items(&task["containers"]).iter().find(|container| container["name"] == name).unwrap()
}

#[tokio::test(start_paused = true)]
async fn containers_start_in_order_and_an_awaited_one_runs_to_completion() {
    let bench = Bench::new("").await;
    let containers = [
        json!({"dependsOn": after("php", "HEALTHY")}),
        merged(checked("php", "php:8"), json!({"dependsOn": after("init", "SUCCESS")})),
        json!({"name": "init", "essential": false}),
    ];
    bench.define(json!({}), &containers.map(logged)).await;
    let arn = bench.launch(json!({})).await;
    wait(35).await;
    let task = bench.task(&arn).await;
    let statuses =
        [&task, container(&task, "init"), container(&task, "web")].map(|it| text(&it["lastStatus"]));
    assert_eq!(statuses, ["PENDING", "RUNNING", "PENDING"]);

    wait(60).await;
    let task = bench.task(&arn).await;
    assert_eq!((&task["lastStatus"], &container(&task, "init")["exitCode"]), (&json!("RUNNING"), &json!(0)));
    let init_ended = bench.lines(&arn, "init").await.pop().unwrap().0;
    let (php, web) = (bench.lines(&arn, "php").await[0].0, bench.lines(&arn, "web").await[0].0);
    assert!(init_ended <= php && php + 10_000 <= web, "{init_ended}, {php}, {web}");
}

#[tokio::test(start_paused = true)]
async fn a_failed_init_container_stops_the_task_only_if_success_is_required() {
    let bench = Bench::new("").await;
    let init = json!({"name": "init", "image": "init:sim-crash", "essential": false});
    bench.define(json!({}), &[json!({"dependsOn": after("init", "COMPLETE")}), init.clone()]).await;
    assert_eq!(bench.fate(json!({})).await, "RUNNING");
    bench.define(json!({}), &[json!({"dependsOn": after("init", "SUCCESS")}), init]).await;
    assert_eq!(bench.fate(json!({})).await, "Task failed to start");
    let task = &bench.tasks("STOPPED").await[0];
    assert_has!(container(task, "web")["reason"], "dependency did not exit successfully");
}

#[tokio::test(start_paused = true)]
async fn an_unhealthy_dependency_holds_a_task_until_its_start_timeout_or_for_hours() {
    let bench = Bench::new("").await;
    let (web, php) = (json!({"dependsOn": after("php", "HEALTHY")}), checked("php", "php:sim-unhealthy"));
    bench.define(json!({}), &[web.clone(), merged(php.clone(), json!({"startTimeout": 60}))]).await;
    assert_eq!(bench.fate(json!({})).await, "Task failed to start");

    bench.define(json!({}), &[web, php]).await;
    assert_eq!(bench.fate(json!({})).await, "PENDING");
    assert_eq!(container(&bench.tasks("RUNNING").await[0], "php")["healthStatus"], "UNHEALTHY");
    wait(3 * 3600).await;
    assert!(bench.tasks("RUNNING").await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_bad_sidecar_fails_a_deployment_only_if_it_is_essential() {
    for (image, essential, expected) in [
        ("side:sim-crash", true, "FAILED"),
        ("side:sim-unhealthy", true, "FAILED"),
        ("side:sim-crash", false, "COMPLETED"),
        ("side:sim-unhealthy", false, "COMPLETED"),
    ] {
        let bench = Bench::new("").await;
        let sidecar = merged(checked("side", image), json!({"essential": essential}));
        bench.define(json!({}), &[json!({}), sidecar]).await;
        call!(bench, ecs::CreateService, bench.service_request(json!({})));
        wait(900).await;
        assert_eq!(bench.rollout().await, expected, "{image}, essential: {essential}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_policy_restarts_a_container_that_ran_for_long_enough() {
    let bench = Bench::new("images: {'web:1': {exits: {after: 70s, code: 3}}}").await;
    for (policy, expected) in [
        (json!({"restartAttemptPeriod": 60}), "RUNNING"),
        (json!({}), "Essential container in task exited"),
        (json!({"restartAttemptPeriod": 60, "ignoredExitCodes": [3]}), "Essential container in task exited"),
    ] {
        let policy = merged(json!({"enabled": true}), policy);
        assert_eq!(bench.fate_of(json!({"restartPolicy": policy})).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_windows_task_runs_on_fargate_and_on_no_linux_host() {
    let windows = json!({"operatingSystemFamily": "WINDOWS_SERVER_2022_CORE"});
    let bench = Bench::new("").await;
    bench.define(json!({"runtimePlatform": windows}), &[json!({})]).await;
    assert_eq!(bench.fate(json!({})).await, "PENDING");
    wait(120).await;
    let task = &bench.tasks("RUNNING").await[0];
    assert_eq!((&task["lastStatus"], &task["platformVersion"]), (&json!("RUNNING"), &json!("1.0.0")));

    let pool = Pool::of(1, json!({})).await;
    call!(pool, ecs::RegisterTaskDefinition, {"family": "web", "memory": "512", "runtimePlatform": windows,
        "containerDefinitions": [{"name": "web", "image": "iis"}]});
    let run = call!(pool, ecs::RunTask, {"cluster": "shop", "taskDefinition": "web"});
    assert_eq!(run["failures"][0]["reason"], "ATTRIBUTE");
}

#[tokio::test(start_paused = true)]
async fn a_host_gives_out_udp_ports_apart_from_tcp_ones_and_ranges_until_it_has_none() {
    let pool = Pool::of(1, json!({})).await;
    let run = async |mapping: Value| {
        pool.define("bridge", json!({"memory": 128, "portMappings": [mapping]})).await;
        call!(pool, ecs::RunTask, {"cluster": "shop", "taskDefinition": "web", "count": 3})
    };
    for protocol in ["tcp", "udp"] {
        let fixed = run(json!({"containerPort": 53, "hostPort": 53, "protocol": protocol})).await;
        assert_eq!(
            (items(&fixed["tasks"]).len(), &fixed["failures"][0]["reason"]),
            (1, &json!("RESOURCE:PORTS"))
        );
    }
    let ranged = run(json!({"containerPortRange": "10001-20000", "protocol": "udp"})).await;
    assert_eq!(
        (items(&ranged["tasks"]).len(), &ranged["failures"][0]["reason"]),
        (2, &json!("RESOURCE:PORTS"))
    );
    wait(60).await;
    let second =
        call!(pool, ecs::DescribeTasks, {"cluster": "shop", "tasks": [ranged["tasks"][1]["taskArn"]]});
    assert_eq!(second["tasks"][0]["containers"][0]["networkBindings"][0]["hostPortRange"], "42768-52767");
}

#[tokio::test(start_paused = true)]
async fn a_host_takes_a_task_only_if_its_agent_offers_the_log_driver() {
    for (setting, failure) in
        [("", json!("ATTRIBUTE")), (r#"ECS_AVAILABLE_LOGGING_DRIVERS=["gelf"]"#, Value::Null)]
    {
        let script =
            format!("#!/bin/bash\ncat >> /etc/ecs/ecs.config <<'END'\nECS_CLUSTER=shop\n{setting}\nEND\n");
        let pool = Pool::of(1, user_data(&script)).await;
        pool.define("bridge", json!({"logConfiguration": {"logDriver": "gelf"}})).await;
        let run = call!(pool, ecs::RunTask, {"cluster": "shop", "taskDefinition": "web"});
        assert_eq!(run["failures"][0]["reason"], failure);
    }
}

#[tokio::test(start_paused = true)]
async fn a_managed_ebs_volume_needs_a_role_that_ecs_can_assume_and_use() {
    let bench = Bench::new("").await;
    bench.define(json!({"volumes": [{"name": "data", "configuredAtLaunch": true}]}), &[json!({})]).await;
    assert_has!(refusal!(bench, ecs::RunTask, bench.request(json!({}))), "configured at launch");
    let role = call!(bench, iam::CreateRole,
        {"RoleName": "disks", "AssumeRolePolicyDocument": trust("ecs.amazonaws.com")});
    let volumes = json!({"volumeConfigurations":
        [{"name": "data", "managedEBSVolume": {"roleArn": role["Role"]["Arn"], "sizeInGiB": 10}}]});
    assert_has!(bench.fate(volumes.clone()).await, "configured ECS Infrastructure Role");

    let policy = "arn:aws:iam::aws:policy/service-role/AmazonECSInfrastructureRolePolicyForVolumes";
    call!(bench, iam::AttachRolePolicy, {"RoleName": "disks", "PolicyArn": policy});
    call!(bench, ecs::CreateService, bench.service_request(merged(volumes, json!({"desiredCount": 1}))));
    wait(200).await;
    assert_eq!(bench.rollout().await, "COMPLETED");
    call!(bench, iam::DetachRolePolicy, {"RoleName": "disks", "PolicyArn": policy});
    call!(bench, iam::DeleteRole, {"RoleName": "disks"});
    assert_has!(bench.incidents()[0], "role disks was deleted before task");
}

pub fn command(words: &[&str]) -> Value {
    json!({"overrides": {"containerOverrides": [{"name": "web", "command": words}]}})
}

#[tokio::test(start_paused = true)]
async fn a_one_off_command_logs_and_exits_with_the_code_that_the_world_gives_it() {
    let bench = Bench::new("commands: {'rake db:*': {exits: {after: 90s, code: 3}}}").await;
    bench.define(json!({}), &[logged(json!({})), json!({"name": "side", "command": ["agent"]})]).await;
    for (words, code, last_line) in [(["rake", "about"], 0, "done"), (["rake", "db:migrate"], 3, "fatal")] {
        let arn = bench.launch(command(&words)).await;
        wait(200).await;
        let task = bench.task(&arn).await;
        assert_eq!(
            (&task["lastStatus"], &container(&task, "web")["exitCode"]),
            (&json!("STOPPED"), &json!(code))
        );
        assert_eq!(
            task["overrides"]["containerOverrides"],
            command(&words)["overrides"]["containerOverrides"]
        );
        let lines = bench.lines(&arn, "web").await;
        assert!(lines.len() == 3 && lines[2].1.starts_with(last_line), "{lines:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_one_off_task_is_briefly_missing_and_its_token_fits_one_request() {
    let bench = Bench::new("").await;
    bench.change_world(|world| world.quirks.stale_reads = None);
    bench.define(json!({"tags": [{"key": "team", "value": "a"}]}), &[json!({})]).await;
    let request = json!({"clientToken": "once", "startedBy": "release", "propagateTags": "TASK_DEFINITION"});
    let arn = bench.launch(request.clone()).await;
    let early = call!(bench, ecs::DescribeTasks, {"cluster": "shop", "tasks": [arn]});
    assert_eq!(early["failures"][0]["reason"], "MISSING");
    assert_eq!(bench.launch(request.clone()).await, arn);
    wait(2).await;
    assert_eq!(
        call!(bench, ecs::ListTasks, {"cluster": "shop", "startedBy": "release"})["taskArns"],
        json!([arn])
    );
    assert_eq!(bench.tasks("RUNNING").await[0]["tags"], json!([{"key": "team", "value": "a"}]));

    for (changes, expected) in [
        (merged(request, command(&["ls"])), "ConflictException"),
        (command(&[&"a".repeat(9000)]), "at most 8192"),
        (json!({"overrides": {"containerOverrides": [{"name": "other"}]}}), "not a container in the"),
    ] {
        assert_has!(refusal!(bench, ecs::RunTask, bench.request(changes)), expected);
    }
}

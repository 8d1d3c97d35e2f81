//! Application Auto Scaling.

use ecsmith_aws::{application_autoscaling as scaling, ecs, iam};
use ecsmith_sim::{Queue, Usage, World};
use serde_json::{Value, json};

use crate::harness::{items, merged, text, wait};
use crate::pool::Pool;
use crate::stack::Stack;

const MINUTE: u64 = 60;
const BACKLOG: &str = "IF(waiting + working > 0, IF(FILL(tasks, 0) > 0, (waiting + working) / tasks, 11), 0)";

pub fn on_web(members: Value) -> Value {
    let target = json!({"ServiceNamespace": "ecs", "ResourceId": "service/shop/web",
        "ScalableDimension": "ecs:service:DesiredCount"});
    merged(target, members)
}

fn policy(name: &str, configuration: Value) -> Value {
    on_web(json!({"PolicyName": name, "PolicyType": "TargetTrackingScaling",
        "TargetTrackingScalingPolicyConfiguration": configuration}))
}

fn predefined(kind: &str, target: u32) -> Value {
    json!({"TargetValue": target, "PredefinedMetricSpecification": {"PredefinedMetricType": kind}})
}

fn cpu() -> Value {
    predefined("ECSServiceAverageCPUUtilization", 50)
}

fn requests(label: &str) -> Value {
    json!({"TargetValue": 100, "PredefinedMetricSpecification":
        {"PredefinedMetricType": "ALBRequestCountPerTarget", "ResourceLabel": label}})
}

/// A target of 10 for an expression over the queue `jobs`, the running tasks and a metric with no data.
fn math(expression: &str) -> Value {
    let metric = |id, namespace, name, dimensions: &Value, stat| {
        json!({"Id": id, "ReturnData": false, "MetricStat":
            {"Stat": stat, "Metric": {"Namespace": namespace, "MetricName": name, "Dimensions": dimensions}}})
    };
    let queue = json!([{"Name": "QueueName", "Value": "jobs"}]);
    let service = json!([{"Name": "ServiceName", "Value": "web"}, {"Name": "ClusterName", "Value": "shop"}]);
    json!({"TargetValue": 10, "ScaleOutCooldown": 0, "CustomizedMetricSpecification": {"Metrics": [
        {"Id": "result", "Expression": expression},
        metric("waiting", "AWS/SQS", "ApproximateNumberOfMessagesVisible", &queue, "Sum"),
        metric("working", "AWS/SQS", "ApproximateNumberOfMessagesNotVisible", &queue, "Sum"),
        metric("tasks", "AWS/ECS", "CPUUtilization", &service, "SampleCount"),
        metric("none", "Shop", "Silent", &json!([]), "Average"),
    ]}})
}

pub fn action(name: &str, schedule: &str, min: u32, max: u32) -> Value {
    on_web(json!({"ScheduledActionName": name, "Schedule": schedule,
        "ScalableTargetAction": {"MinCapacity": min, "MaxCapacity": max}}))
}

impl Stack {
    /// Serving with two tasks of 256 CPU units, which may be scaled between `min` and `max`.
    pub async fn scalable(min: u32, max: u32) -> Self {
        let stack = Self::serving().await;
        call!(stack, iam::CreateServiceLinkedRole,
            {"AWSServiceName": "ecs.application-autoscaling.amazonaws.com"});
        wait(10).await;
        call!(
            stack,
            scaling::RegisterScalableTarget,
            on_web(json!({"MinCapacity": min, "MaxCapacity": max}))
        );
        stack
    }

    async fn track(&self, name: &str, configuration: Value) {
        call!(self, scaling::PutScalingPolicy, policy(name, configuration));
    }

    fn use_up(&self, usage: Usage) {
        self.change_world(|world| _ = world.load.services.insert("web".into(), usage));
    }

    fn use_cpu(&self, cpu: u32) {
        self.use_up(Usage { cpu, ..Usage::default() });
    }

    fn enqueue(&self, visible: u32, in_flight: u32) {
        self.change_world(|world| _ = world.load.queues.insert("jobs".into(), Queue { visible, in_flight }));
    }

    pub async fn count_after(&self, seconds: u64) -> u64 {
        wait(seconds).await;
        self.service().await["desiredCount"].as_u64().unwrap()
    }

    pub async fn target(&self) -> Value {
        call!(self, scaling::DescribeScalableTargets, {"ServiceNamespace": "ecs"})["ScalableTargets"][0]
            .clone()
    }

    fn label(&self) -> String {
        let (_, balancer) = self.balancer.split_once("loadbalancer/").unwrap();
        format!("{balancer}/{}", self.target_group.rsplit(':').next().unwrap())
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_is_an_upsert_that_takes_tags_once_and_moves_the_count_into_range() {
    let stack = Stack::serving().await;
    let request = on_web(json!({"MinCapacity": 3, "MaxCapacity": 5, "Tags": {"team": "a"}}));
    assert_has!(refusal!(stack, scaling::RegisterScalableTarget, request), "Unable to assume IAM role");
    wait(10).await;
    let arn = call!(stack, scaling::RegisterScalableTarget, request)["ScalableTargetARN"].take();
    assert_eq!(stack.count_after(5).await, 3);
    for (change, expected) in [
        (request, "tried to tag already exists"),
        (on_web(json!({"MaxCapacity": 2})), "cannot be less than minimum"),
        (
            on_web(json!({"ResourceId": "service/shop/api", "MinCapacity": 1, "MaxCapacity": 2})),
            "doesn't exist",
        ),
        (on_web(json!({"ResourceId": "shop/web"})), "Unsupported service namespace"),
    ] {
        assert_has!(refusal!(stack, scaling::RegisterScalableTarget, change), expected);
    }
    call!(stack, scaling::RegisterScalableTarget, on_web(json!({"MinCapacity": 1})));
    let target = stack.target().await;
    assert_eq!(
        (&target["MinCapacity"], &target["MaxCapacity"], &target["ScalableTargetARN"]),
        (&json!(1), &json!(5), &arn)
    );
    call!(stack, scaling::TagResource, {"ResourceARN": arn, "Tags": {"tier": "b"}});
    call!(stack, scaling::UntagResource, {"ResourceARN": arn, "TagKeys": ["team"]});
    assert_eq!(
        call!(stack, scaling::ListTagsForResource, {"ResourceARN": arn})["Tags"],
        json!({"tier": "b"})
    );
    assert_eq!(stack.count_after(5).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_daemon_cannot_be_scaled() {
    let pool = Pool::new().await;
    pool.define("bridge", json!({})).await;
    pool.serve(json!({"schedulingStrategy": "DAEMON", "desiredCount": null})).await;
    let request = on_web(json!({"MinCapacity": 1, "MaxCapacity": 2}));
    assert_has!(refusal!(pool, scaling::RegisterScalableTarget, request), "daemon");
}

#[tokio::test(start_paused = true)]
async fn policies_and_actions_go_with_their_target_and_that_with_its_service() {
    let stack = Stack::scalable(1, 4).await;
    let left = || ["scalable-target", "scaling-policy", "scheduled-action"].map(|kind| stack.count(kind));
    stack.track("cpu", cpu()).await;
    call!(stack, scaling::PutScheduledAction, action("daily", "rate(1 day)", 1, 4));
    assert_eq!(left(), [1, 1, 1]);
    call!(stack, scaling::DeregisterScalableTarget, on_web(json!({})));
    assert_eq!(left(), [0, 0, 0]);
    assert_has!(refusal!(stack, scaling::PutScalingPolicy, policy("cpu", cpu())), "ObjectNotFoundException");

    call!(stack, scaling::RegisterScalableTarget, on_web(json!({"MinCapacity": 1, "MaxCapacity": 4})));
    stack.track("cpu", cpu()).await;
    call!(stack, ecs::DeleteService, {"cluster": "shop", "service": "web", "force": true});
    assert_eq!(left(), [1, 1, 0]);
    wait(6).await;
    assert_eq!(left(), [0, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_comes_back_with_its_alarms_and_defaults() {
    let stack = Stack::scalable(1, 4).await;
    stack.track("backlog", math(BACKLOG)).await;
    stack.track("cpu", merged(cpu(), json!({"DisableScaleIn": true}))).await;
    let policies =
        call!(stack, scaling::DescribeScalingPolicies, on_web(json!({})))["ScalingPolicies"].take();
    assert_eq!([0, 1].map(|index| items(&policies[index]["Alarms"]).len()), [2, 1]);
    assert_has!(text(&policies[1]["Alarms"][0]["AlarmName"]), "TargetTracking-service/shop/web-AlarmHigh-");
    let metric = &policies[0]["TargetTrackingScalingPolicyConfiguration"]["CustomizedMetricSpecification"];
    assert_eq!(metric["Metrics"][0]["ReturnData"], true);
    let deletion = on_web(json!({"PolicyName": "cpu"}));
    call!(stack, scaling::DeleteScalingPolicy, deletion);
    assert_has!(refusal!(stack, scaling::DeleteScalingPolicy, deletion), "ObjectNotFoundException");
}

#[tokio::test(start_paused = true)]
async fn put_scaling_policy_refuses_what_aws_refuses() {
    let stack = Stack::scalable(1, 4).await;
    stack.track("cpu", cpu()).await;
    let with = |member: &str, value: Value| {
        let mut configuration = math("working");
        configuration["CustomizedMetricSpecification"]["Metrics"][1][member] = value;
        configuration
    };
    for (configuration, expected) in [
        (cpu(), "Only one TargetTrackingScaling policy"),
        (predefined("ECSServiceAverageMemoryUtilization", 0), "greater than 0"),
        (predefined("DynamoDBReadCapacityUtilization", 50), "not supported"),
        (json!({"TargetValue": 1}), "Exactly one of"),
        (requests(&stack.balancer), "Invalid resource label"),
        (requests("app/shop/1/targetgroup/other/2"), "is not attached"),
        (with("Id", json!("Waiting")), "must match"),
        (with("Id", json!("tasks")), "more than one element"),
        (with("ReturnData", json!(true)), "Exactly one element"),
        (with("Expression", json!("tasks")), "either an Expression or a MetricStat"),
        (math("waiting / workers"), "'workers' is not an id"),
        (math("result + 1"), "refers back"),
        (math("COALESCE(waiting, 0)"), "Unsupported function 'COALESCE'"),
        (math("fill(waiting, 0)"), "Invalid syntax"),
        (math("(waiting + é"), "Invalid syntax"),
        (math("FILL(1, 0)"), "Unsupported operand"),
        (math("1 + 2"), "not a scalar"),
        (math("RATE(waiting)"), "NotSimulated"),
    ] {
        assert_has!(refusal!(stack, scaling::PutScalingPolicy, policy("other", configuration)), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn cpu_scales_out_after_three_late_points_and_in_after_fifteen_but_never_to_zero() {
    let stack = Stack::scalable(0, 10).await;
    stack.track("cpu", cpu()).await;
    stack.use_cpu(384);
    assert_eq!(stack.count_after(4 * MINUTE).await, 2);
    assert_eq!(stack.count_after(MINUTE).await, 3);
    assert_eq!(stack.count_after(30 * MINUTE).await, 3);
    stack.use_up(Usage::default());
    assert_eq!(stack.count_after(16 * MINUTE).await, 3);
    assert_eq!(stack.count_after(MINUTE).await, 1);
    assert_eq!(stack.count_after(60 * MINUTE).await, 1);
}

#[tokio::test(start_paused = true)]
async fn cooldowns_space_out_the_steps() {
    let stack = Stack::scalable(1, 20).await;
    stack.track("cpu", merged(cpu(), json!({"ScaleOutCooldown": 600, "ScaleInCooldown": 1200}))).await;
    stack.use_cpu(1024);
    assert_eq!(stack.count_after(14 * MINUTE).await, 4);
    assert_eq!(stack.count_after(2 * MINUTE).await, 8);
    wait(5 * MINUTE).await;
    stack.use_cpu(512);
    assert_eq!(stack.count_after(17 * MINUTE).await, 4);
    stack.use_cpu(256);
    assert_eq!(stack.count_after(19 * MINUTE).await, 4);
    assert_eq!(stack.count_after(2 * MINUTE).await, 2);
}

#[tokio::test(start_paused = true)]
async fn any_policy_scales_out_and_only_all_of_them_scale_in() {
    let stack = Stack::scalable(1, 4).await;
    stack.track("cpu", cpu()).await;
    stack.track("requests", requests(&stack.label())).await;
    stack.use_up(Usage { requests: 900, ..Usage::default() });
    assert_eq!(stack.count_after(6 * MINUTE).await, 4);
    stack.use_cpu(500);
    assert_eq!(stack.count_after(30 * MINUTE).await, 4);
    stack.track("silent", math("none")).await;
    stack.use_cpu(200);
    assert_eq!(stack.count_after(30 * MINUTE).await, 4);
    call!(stack, scaling::DeleteScalingPolicy, on_web(json!({"PolicyName": "silent"})));
    assert_eq!(stack.count_after(MINUTE).await, 2);
}

#[tokio::test(start_paused = true)]
async fn requests_can_scale_a_service_to_zero_and_nothing_of_its_own_wakes_it() {
    let stack = Stack::scalable(0, 4).await;
    stack.track("requests", requests(&stack.label())).await;
    assert_eq!(stack.count_after(17 * MINUTE).await, 0);
    stack.track("cpu", cpu()).await;
    stack.track("memory", predefined("ECSServiceAverageMemoryUtilization", 50)).await;
    stack.use_up(Usage { cpu: 9000, memory: 9000, requests: 9000 });
    assert_eq!(stack.count_after(30 * MINUTE).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_scales_to_zero_and_back_by_one_task_first() {
    let stack = Stack::scalable(0, 10).await;
    stack.track("backlog", math(BACKLOG)).await;
    stack.enqueue(0, 0);
    assert_eq!(stack.count_after(19 * MINUTE).await, 0);
    stack.enqueue(45, 5);
    assert_eq!(stack.count_after(5 * MINUTE).await, 1);
    assert_eq!(stack.count_after(9 * MINUTE).await, 5);
    stack.enqueue(0, 1);
    assert_eq!(stack.count_after(30 * MINUTE).await, 1);
}

#[tokio::test(start_paused = true)]
async fn an_expression_that_fills_every_metric_never_sees_the_late_ones() {
    let stack = Stack::scalable(1, 10).await;
    stack.track("backlog", math("FILL(waiting, 0) / FILL(tasks, 1)")).await;
    stack.enqueue(500, 0);
    assert_eq!(stack.count_after(60 * MINUTE).await, 1);
}

#[tokio::test(start_paused = true)]
async fn metric_math_treats_missing_data_as_cloudwatch_does() {
    // With 30 messages waiting, a result of 30 makes six tasks of two, 0 makes none, and no result leaves
    // two.
    for (expression, expected) in [
        ("waiting + none", 6),
        ("none + 30", 2),
        ("FILL(none, 10) * (1 + 4 / 2)", 6),
        ("-waiting + 2 * waiting - 10 - -10", 6),
        ("waiting / none", 2),
        ("IF(none > 1, 30, 30)", 2),
        ("IF(waiting > none AND waiting != 31, 30, 0)", 6),
        ("IF(waiting >= 30, none, 30)", 0),
        ("IF(waiting < 30, 30, none)", 2),
    ] {
        let stack = Stack::scalable(0, 6).await;
        stack.enqueue(30, 0);
        stack.track("math", math(expression)).await;
        let early = stack.count_after(5 * MINUTE).await;
        assert_eq!(
            (early, stack.count_after(14 * MINUTE).await),
            (expected.max(2), expected),
            "{expression}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_plain_custom_metric_comes_from_the_world_and_suspension_holds_it_off() {
    let stack = Stack::scalable(1, 5).await;
    let load = World::from_yaml("load: {metrics: {Shop: {Lag: 50}}}").unwrap().load;
    stack.change_world(|world| world.load = load);
    let suspend = |on| on_web(json!({"SuspendedState": {"DynamicScalingOutSuspended": on}}));
    call!(stack, scaling::RegisterScalableTarget, suspend(true));
    let metric = json!({"Namespace": "Shop", "MetricName": "Lag", "Statistic": "Average"});
    stack.track("lag", json!({"TargetValue": 10, "CustomizedMetricSpecification": metric})).await;
    assert_eq!(stack.count_after(10 * MINUTE).await, 2);
    call!(stack, scaling::RegisterScalableTarget, suspend(false));
    assert_eq!(stack.count_after(MINUTE).await, 5);
}

#[tokio::test(start_paused = true)]
async fn scaling_in_waits_for_a_deployment() {
    let stack = Stack::scalable(1, 4).await;
    stack.track("cpu", cpu()).await;
    stack.change_world(|world| world.quirks.breaker_never_counts = true);
    stack.deploy("web:sim-missing").await;
    assert_eq!(stack.count_after(30 * MINUTE).await, 2);
    stack.deploy("web:2").await;
    assert_eq!(stack.count_after(6 * MINUTE).await, 1);
}

//! EventBridge Scheduler.

use std::ops::Deref;

use ecsmith_aws::{ecs, iam, scheduler};
use ecsmith_sim::{FailedInvocation, Fault};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::containers::{Bench, command};
use crate::harness::{Account, items, merged, text, wait};
use crate::stack::policy;

const ECS: &str = "arn:aws:ecs:us-east-1:123456789012";
const SCHEDULER: &str = "arn:aws:scheduler:us-east-1:123456789012";
const ROLE: &str = "arn:aws:iam::123456789012:role/timer";

/// A task definition, a group called shop, and a role that may do no more than it needs to.
struct Timer(Bench);

impl Deref for Timer {
    type Target = Bench;

    fn deref(&self) -> &Bench {
        &self.0
    }
}

fn trusting(source: &str) -> String {
    policy(json!([{"Effect": "Allow", "Principal": {"Service": "scheduler.amazonaws.com"},
        "Action": "sts:AssumeRole",
        "Condition": {"ArnLike": {"aws:SourceArn": format!("{SCHEDULER}:{source}")}}}]))
}

fn allow(action: &str, resource: &str, key: &str, value: &str) -> Value {
    json!({"Effect": "Allow", "Action": action, "Resource": resource,
        "Condition": {"StringEquals": {key: value}}})
}

fn may_run(definition: &str, cluster: &str) -> Value {
    let cluster = format!("{ECS}:cluster/{cluster}");
    allow("ecs:RunTask", &format!("{ECS}:task-definition/{definition}"), "ecs:cluster", &cluster)
}

fn may_pass() -> Value {
    allow(
        "iam:PassRole",
        "arn:aws:iam::*:role/shop/execution",
        "iam:PassedToService",
        "ecs-tasks.amazonaws.com",
    )
}

fn may_tag() -> Value {
    allow("ecs:TagResource", &format!("{ECS}:task/shop/*"), "ecs:CreateAction", "RunTask")
}

impl Timer {
    async fn new() -> Self {
        let timer = Self(Bench::new("").await);
        timer.define(json!({}), &[json!({"command": ["report"]})]).await;
        call!(timer, scheduler::CreateScheduleGroup, {"Name": "shop"});
        call!(timer, iam::CreateRole,
            {"RoleName": "timer", "AssumeRolePolicyDocument": trusting("schedule-group/shop")});
        timer.permit(json!([may_run("web:*", "shop"), may_pass(), may_tag()])).await;
        timer
    }

    async fn permit(&self, statements: Value) {
        call!(self, iam::PutRolePolicy,
            {"RoleName": "timer", "PolicyName": "run", "PolicyDocument": policy(statements)});
        wait(10).await;
    }

    /// A request, with changes to its top level, its target and its ECS parameters.
    fn schedule(&self, top: Value, target: Value, parameters: Value) -> Value {
        let network = json!({"Subnets": self.network.private, "SecurityGroups": [self.network.task_group]});
        let usual = json!({"TaskDefinitionArn": format!("{ECS}:task-definition/web"), "LaunchType": "FARGATE",
            "NetworkConfiguration": {"awsvpcConfiguration": network}});
        let usual = json!({"Arn": format!("{ECS}:cluster/shop"), "RoleArn": ROLE,
            "EcsParameters": merged(usual, parameters)});
        let usual = json!({"Name": "report", "GroupName": "shop", "ScheduleExpression": "rate(10 minutes)",
            "FlexibleTimeWindow": {"Mode": "OFF"}, "Target": merged(usual, target)});
        merged(usual, top)
    }

    fn with(&self, top: Value) -> Value {
        self.schedule(top, json!({}), json!({}))
    }

    async fn read(&self) -> Value {
        call!(self, scheduler::GetSchedule, {"Name": "report", "GroupName": "shop"})
    }

    /// The tasks of the last hour.
    async fn runs(&self) -> Vec<Value> {
        [self.tasks("STOPPED").await, self.tasks("RUNNING").await].concat()
    }

    fn failures(&self) -> Vec<FailedInvocation> {
        self.sandbox.with(|simulator| simulator.failed_invocations())
    }

    fn now(&self) -> Timestamp {
        self.sandbox.with(|simulator| simulator.now())
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_has_tags_and_takes_its_schedules_with_it_in_time() {
    let timer = Timer::new().await;
    let arn = format!("{SCHEDULER}:schedule-group/shop");
    let tags = json!([{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}]);
    call!(timer, scheduler::TagResource, {"ResourceArn": arn, "Tags": tags});
    call!(timer, scheduler::UntagResource, {"ResourceArn": arn, "TagKeys": ["a"]});
    assert_eq!(call!(timer, scheduler::ListTagsForResource, {"ResourceArn": arn})["Tags"], json!([tags[1]]));
    let schedule = call!(timer, scheduler::CreateSchedule, timer.with(json!({})))["ScheduleArn"].take();
    assert_has!(
        refusal!(timer, scheduler::TagResource, {"ResourceArn": schedule, "Tags": tags}),
        "Validation"
    );

    call!(timer, scheduler::DeleteScheduleGroup, {"Name": "shop"});
    assert_eq!(call!(timer, scheduler::GetScheduleGroup, {"Name": "shop"})["State"], "DELETING");
    assert_has!(refusal!(timer, scheduler::CreateScheduleGroup, {"Name": "shop"}), "ConflictException");
    assert_eq!(items(&call!(timer, scheduler::ListSchedules, {"GroupName": "shop"})["Schedules"]).len(), 1);
    wait(60).await;
    assert_eq!((timer.count("schedule-group"), timer.count("schedule")), (0, 0));
    assert_has!(
        refusal!(timer, scheduler::ListSchedules, {"GroupName": "shop"}),
        "ResourceNotFoundException"
    );
}

#[tokio::test(start_paused = true)]
async fn the_default_group_is_always_there() {
    let account = Account::new();
    assert_eq!(call!(account, scheduler::GetScheduleGroup, {"Name": "default"})["State"], "ACTIVE");
    assert_has!(refusal!(account, scheduler::DeleteScheduleGroup, {"Name": "default"}), "cannot be deleted");
    assert_has!(refusal!(account, scheduler::DeleteSchedule, {"Name": "x"}), "Schedule x does not exist");
    assert_eq!(account.count("schedule-group"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_token_repeats_a_create_and_an_update_resets_what_it_leaves_out() {
    let timer = Timer::new().await;
    let request = timer.schedule(
        json!({"ClientToken": "once", "State": "DISABLED", "ScheduleExpressionTimezone": "Asia/Tokyo"}),
        json!({"RetryPolicy": {"MaximumRetryAttempts": 2}}),
        json!({}),
    );
    call!(timer, scheduler::CreateSchedule, request);
    call!(timer, scheduler::CreateSchedule, request);
    assert_has!(refusal!(timer, scheduler::CreateSchedule, timer.with(json!({}))), "report already exists");
    wait(700).await;
    assert!(timer.runs().await.is_empty());

    call!(timer, scheduler::UpdateSchedule, timer.with(json!({})));
    let read = timer.read().await;
    assert_eq!([&read["State"], &read["ScheduleExpressionTimezone"]], ["ENABLED", "UTC"]);
    assert_eq!(
        read["Target"]["RetryPolicy"],
        json!({"MaximumRetryAttempts": 185, "MaximumEventAgeInSeconds": 86400})
    );
}

#[tokio::test(start_paused = true)]
async fn a_malformed_schedule_is_refused() {
    let timer = Timer::new().await;
    let top = |changes| timer.with(changes);
    let target = |changes| timer.schedule(json!({}), changes, json!({}));
    let parameters = |changes| timer.schedule(json!({}), json!({}), changes);
    let public = json!({"awsvpcConfiguration": {"Subnets": ["subnet-a"], "AssignPublicIp": "ENABLED"}});
    for (request, expected) in [
        (top(json!({"Name": "a".repeat(65)})), "less than or equal to 64"),
        (top(json!({"GroupName": "other"})), "Schedule group other does not exist"),
        (top(json!({"ScheduleExpression": "cron(0 3 * * *)"})), "Invalid Schedule Expression"),
        (top(json!({"ScheduleExpression": "cron(0 3 * * * *)"})), "Invalid Schedule Expression"),
        (top(json!({"ScheduleExpression": "rate(30 seconds)"})), "Invalid Schedule Expression"),
        (top(json!({"ScheduleExpressionTimezone": "Mars/Olympus"})), "Invalid timezone"),
        (top(json!({"StartDate": 1_000_000})), "earlier than 5 minutes ago"),
        (top(json!({"FlexibleTimeWindow": null})), "'flexibleTimeWindow' failed"),
        (top(json!({"FlexibleTimeWindow": {"Mode": "FLEXIBLE"}})), "must be provided"),
        (top(json!({"FlexibleTimeWindow": {"Mode": "OFF", "MaximumWindowInMinutes": 5}})), "must not be"),
        (target(json!({"Arn": "shop"})), "not in correct format"),
        (target(json!({"EcsParameters": null})), "EcsParameters must be specified"),
        (target(json!({"RetryPolicy": {"MaximumRetryAttempts": 186}})), "less than or equal to 185"),
        (parameters(json!({"TaskDefinitionArn": "web:1"})), "not in correct format"),
        (parameters(json!({"LaunchType": "MANAGED_INSTANCES"})), "enum value set"),
        (parameters(json!({"NetworkConfiguration": null})), "NetworkConfiguration must be specified"),
        (parameters(json!({"CapacityProviderStrategy": [{"capacityProvider": "FARGATE"}]})), "cannot both"),
        (parameters(json!({"LaunchType": "EC2", "NetworkConfiguration": public})), "AssignPublicIp"),
        (parameters(json!({"Tags": [{"team": ""}]})), "greater than or equal to 1"),
    ] {
        assert_has!(refusal!(timer, scheduler::CreateSchedule, request), expected);
    }
    assert_eq!(timer.count("schedule"), 0);
}

#[tokio::test(start_paused = true)]
async fn the_role_must_trust_the_group_and_have_propagated() {
    let timer = Timer::new().await;
    let trust = async |source| {
        let request = json!({"RoleName": "timer", "PolicyDocument": trusting(source)});
        call!(timer, iam::UpdateAssumeRolePolicy, request)
    };
    trust("schedule/shop/*").await;
    wait(10).await;
    trust("schedule-group/shop").await;
    let early = timer.send::<scheduler::CreateSchedule>(timer.with(json!({}))).await;
    assert_eq!(timer.attempts("CreateSchedule")[0], "ValidationException", "{early:?}");
    wait(10).await;
    call!(timer, scheduler::CreateSchedule, timer.with(json!({"Name": "other"})));
}

#[tokio::test(start_paused = true)]
async fn a_rate_runs_at_once_and_then_follows_the_newest_active_revision() {
    let timer = Timer::new().await;
    let input = json!({"Input": command(&["rake", "report"])["overrides"].to_string()});
    call!(
        timer,
        scheduler::CreateSchedule,
        timer.schedule(json!({}), input, json!({"Tags": [{"team": "a"}]}))
    );
    wait(60).await;
    let first = timer.runs().await.remove(0);
    assert_eq!(first["startedBy"], "chronos-schedule/report");
    assert_eq!(first["tags"], json!([{"key": "team", "value": "a"}]));
    assert_eq!(
        first["overrides"]["containerOverrides"],
        command(&["rake", "report"])["overrides"]["containerOverrides"]
    );

    for _ in 0..2 {
        timer.define(json!({}), &[json!({})]).await;
        wait(1).await;
    }
    call!(timer, ecs::DeregisterTaskDefinition, {"taskDefinition": "web:3"});
    wait(600).await;
    call!(timer, scheduler::DeleteSchedule, {"Name": "report", "GroupName": "shop"});
    wait(1200).await;
    let mut used: Vec<_> = timer.runs().await.iter().map(|task| text(&task["taskDefinitionArn"])).collect();
    used.sort();
    assert_eq!(used, [1, 2].map(|revision| format!("{ECS}:task-definition/web:{revision}")));
    assert_eq!(timer.failures(), []);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_the_role_or_ecs_refuses_fails_in_silence() {
    let (run, all) =
        (|| may_run("web:*", "shop"), || json!([may_run("web:*", "shop"), may_pass(), may_tag()]));
    let pairs = json!([{"key": "a", "value": "1"}, {"key": "b", "value": "2"}]);
    for (statements, parameters, expected) in [
        (json!([may_run("web", "shop"), may_pass()]), json!({}), "ecs:RunTask"),
        (json!([may_run("web:*", "other"), may_pass()]), json!({}), "ecs:RunTask"),
        (json!([run()]), json!({}), "iam:PassRole"),
        (json!([run(), may_pass()]), json!({"Tags": [{"team": "a"}]}), "ecs:TagResource"),
        (json!([run(), may_pass()]), json!({"PropagateTags": "TASK_DEFINITION"}), "ecs:TagResource"),
        (json!([run(), may_pass()]), json!({"EnableECSManagedTags": true}), "ecs:TagResource"),
        (all(), json!({"Tags": pairs}), "Duplicate tag keys"),
        (all(), json!({"TaskDefinitionArn": format!("{ECS}:task-definition/web:9")}), "not found"),
    ] {
        let timer = Timer::new().await;
        timer.permit(statements).await;
        call!(timer, scheduler::CreateSchedule, timer.schedule(json!({}), json!({}), parameters));
        wait(300).await;
        let [failure] = &timer.failures()[..] else { panic!("{expected}: {:?}", timer.failures()) };
        assert_has!(failure.error, expected);
        assert_eq!((failure.retries, timer.runs().await.len()), (0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_needs_none_of_the_callers_permissions() {
    let timer = Timer::new().await;
    call!(
        timer,
        scheduler::CreateSchedule,
        timer.schedule(json!({}), json!({}), json!({"Tags": [{"a": "b"}]}))
    );
    timer.change_world(|world| {
        world.denied = ["iam:*", "ecs:RunTask", "ecs:TagResource"].map(Into::into).into()
    });
    wait(60).await;
    assert_eq!(timer.runs().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_retried_within_the_policy_and_a_lack_of_capacity_is_not() {
    let timer = Timer::new().await;
    timer.change_world(|world| world.faults = vec![Fault::error("ecs:RunTask", 500, "ServerException")]);
    for (name, policy) in [
        ("attempts", json!({"MaximumRetryAttempts": 3})),
        ("age", json!({"MaximumEventAgeInSeconds": 60})),
        ("patient", json!({})),
    ] {
        let top = json!({"Name": name, "ScheduleExpression": "rate(1 day)"});
        call!(
            timer,
            scheduler::CreateSchedule,
            timer.schedule(top, json!({"RetryPolicy": policy}), json!({}))
        );
    }
    wait(300).await;
    timer.change_world(|world| world.faults.clear());
    wait(600).await;
    timer.change_world(|world| world.quotas.extend([("L-3032A538".into(), 0)]));
    call!(timer, scheduler::CreateSchedule, timer.with(json!({})));
    wait(60).await;
    let failures: Vec<_> =
        timer.failures().iter().map(|it| format!("{} {}", it.schedule, it.retries)).collect();
    assert_eq!(failures, ["attempts 3", "age 2", "report 0"]);
    assert_eq!(timer.runs().await[0]["startedBy"], "chronos-schedule/patient");
}

#[tokio::test(start_paused = true)]
async fn a_cron_keeps_local_time_and_skips_a_time_that_the_clocks_skip() {
    let timer = Timer::new().await;
    timer.permit(json!([may_pass()])).await;
    for fields in ["30 2 13-15 3 ? 2027", "30 1 7 11 ? 2027"] {
        let top = json!({"Name": fields.replace([' ', '?'], ""),
            "ScheduleExpression": format!("cron({fields})"), "ScheduleExpressionTimezone": "America/New_York"});
        call!(timer, scheduler::CreateSchedule, timer.with(top));
    }
    wait(2 * 366 * 86_400).await;
    let due: Vec<_> = timer.failures().iter().map(|failure| failure.at.to_string()).collect();
    assert_eq!(due, ["2027-03-13T07:30:00Z", "2027-03-15T06:30:00Z", "2027-11-07T05:30:00Z"]);
}

#[tokio::test(start_paused = true)]
async fn dates_bound_a_schedule_and_one_that_is_over_may_delete_itself() {
    let timer = Timer::new().await;
    let after = |minutes| timer.now() + SignedDuration::from_mins(minutes);
    let bounded = json!({"StartDate": after(5).as_second(), "EndDate": after(20).as_second(),
        "FlexibleTimeWindow": {"Mode": "FLEXIBLE", "MaximumWindowInMinutes": 2}});
    let once = json!({"Name": "once", "ScheduleExpression": after(30).strftime("at(%FT%T)").to_string(),
        "ActionAfterCompletion": "DELETE"});
    call!(timer, scheduler::CreateSchedule, timer.with(bounded));
    call!(timer, scheduler::CreateSchedule, timer.with(once));
    wait(290).await;
    assert_eq!((timer.runs().await.len(), timer.count("schedule")), (0, 2));
    wait(2400).await;
    assert_eq!((timer.runs().await.len(), timer.count("schedule")), (3, 1));
}

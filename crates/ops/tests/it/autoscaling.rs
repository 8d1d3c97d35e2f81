//! Who decides how many tasks run, and the fields that are handed to another tool.

use ecsmith_aws::{application_autoscaling as scaling, ecs};
use ecsmith_sim::{Queue, Usage};
use serde_json::json;

use crate::account::*;
use crate::platform::*;

const ON_CPU: &str = "count: {min: 1, max: 4, cpu_percent: 50}";
const MINUTE: u64 = 60;

fn load(account: &Account, usage: Usage) {
    account.change_world(|world| {
        world.load.services = ["web", "shop-web"].map(|name| (name.to_owned(), usage)).into()
    });
}

fn queue(account: &Account, visible: u32, in_flight: u32) {
    account.change_world(|world| world.load.queues = [("jobs".into(), Queue { visible, in_flight })].into());
}

async fn scaled_out(manifest: &str) -> Account {
    let account = Account::platform_with(manifest).await;
    load(&account, Usage { cpu: 380, ..Usage::default() });
    pass(20 * MINUTE).await;
    assert_eq!(account.tasks_of("web").await, 3);
    account
}

#[tokio::test(start_paused = true)]
async fn each_metric_adds_tasks_and_the_count_is_not_drift() {
    let base = Account::platform_with(&web("http: {public: true}")).await;
    load(&base, Usage { cpu: 2000, memory: 4000, requests: 5000 });
    queue(&base, 500, 0);
    base.change_world(|world| world.load.metrics = [("Shop".into(), [("Lag".into(), 100.0)].into())].into());
    let metrics = [
        "cpu_percent: 50",
        "memory_percent: 50",
        "requests: 100",
        "queue: {name: jobs, messages_per_task: 10}",
        "metric: {namespace: Shop, name: Lag, dimensions: {Topic: orders}, statistic: Maximum, target: 2.5}",
    ];
    each(metrics, async |metric| {
        let (account, manifest) =
            (base.fork(), web(&format!("http: {{public: true}}, count: {{max: 3, {metric}}}")));
        account.converge(&manifest).await;
        pass(20 * MINUTE).await;
        assert_eq!(account.tasks_of("web").await, 3);
        assert_eq!(account.plan(&manifest).await.changes, []);
        account.remove(&manifest).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_release_keeps_the_scalers_count_and_a_fixed_count_takes_it_back() {
    let account = scaled_out(&web(ON_CPU)).await;
    let next = format!("{ON_CPU}, image: 'nginx:2'");
    account.keeping("web", 3, account.converge(&web(&next))).await;
    account.converge(&web(&edit(&next, "max: 4", "max: 2"))).await;
    pass(2 * MINUTE).await;
    assert_eq!(account.tasks_of("web").await, 2);

    account.converge(&web("count: 1")).await;
    pass(20 * MINUTE).await;
    assert_eq!(account.tasks_of("web").await, 1);
    assert_eq!((account.of_kind("scalable-target"), account.of_kind("scaling-policy")), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_queue_takes_a_service_to_zero_and_back() {
    let manifest = web("count: {min: 0, max: 5, queue: {name: jobs, messages_per_task: 10}}");
    let account = Account::platform_with(&manifest).await;
    for (visible, in_flight, tasks) in [(1, 0, 1), (0, 1, 1), (0, 0, 0), (50, 0, 5)] {
        queue(&account, visible, in_flight);
        pass(40 * MINUTE).await;
        assert_eq!(account.tasks_of("web").await, tasks, "{visible} waiting, {in_flight} in flight");
        assert_eq!(account.plan(&manifest).await.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_schedule_has_set_is_not_drift_and_goes_with_the_schedule() {
    let manifest = web(
        "count: {min: 1, max: 2, schedules: [{schedule: '@hourly', min: 3, max: 5, timezone: Europe/Paris}]}",
    );
    let account = Account::platform_with(&manifest).await;
    pass(65 * MINUTE).await;
    assert_eq!(account.tasks_of("web").await, 3);
    assert_eq!(account.plan(&manifest).await.changes, []);
    account.keeping("web", 3, account.converge(&edit(&manifest, "nginx:1", "nginx:2"))).await;

    account.converge(&web("count: {min: 1, max: 2, cpu_percent: 50}")).await;
    pass(65 * MINUTE).await;
    assert_eq!((account.tasks_of("web").await, account.of_kind("scheduled-action")), (1, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_replaced_service_has_its_scaling_again_in_the_same_run() {
    let manifest = web_on_hosts(ON_CPU);
    let account = Account::platform_with(&manifest).await;
    let bridged = web_on_hosts(&format!("{ON_CPU}, network_mode: bridge, cpu: 256"));
    assert_eq!(account.downtime(&bridged).await, ["service/web"]);
    account.converge(&bridged).await;
    load(&account, Usage { cpu: 2000, ..Usage::default() });
    pass(20 * MINUTE).await;
    assert_eq!(account.tasks_of("web").await, 4);
    account.remove(&bridged).await;
}

#[tokio::test(start_paused = true)]
async fn a_renamed_service_starts_with_as_many_tasks_as_the_scaler_had_chosen() {
    let account = scaled_out(&web(ON_CPU)).await;
    account.converge(&(web(ON_CPU) + "naming: {service: [stack, name]}\n")).await;
    assert_holds(&account.sent("CreateService"), json!({"serviceName": "shop-web", "desiredCount": 3}));
    assert_eq!(account.of_kind("scalable-target").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_policy_deleted_by_hand_is_put_back() {
    let account = Account::platform_with(&web(ON_CPU)).await;
    let put = account.sent("PutScalingPolicy");
    let members = ["PolicyName", "ServiceNamespace", "ResourceId", "ScalableDimension"];
    by_hand::<scaling::DeleteScalingPolicy>(
        &account,
        members.into_iter().map(|it| (it, put[it].clone())).collect(),
    )
    .await;
    assert_eq!(account.writes_of(&web(ON_CPU)).await, ["PutScalingPolicy"]);
}

async fn update(account: &Account, mut members: serde_json::Value) {
    (members["cluster"], members["service"]) = ("shop".into(), "web".into());
    by_hand::<ecs::UpdateService>(account, members).await;
    pass(10 * MINUTE).await;
}

/// As a pipeline does it: a copy of the last revision, with another image.
async fn deploy_by_hand(account: &Account, image: &str) {
    let mut definition = account.sent("RegisterTaskDefinition");
    definition["containerDefinitions"][0]["image"] = image.into();
    definition.as_object_mut().unwrap().remove("tags");
    let registered = by_hand::<ecs::RegisterTaskDefinition>(account, definition).await;
    update(account, json!({"taskDefinition": registered["taskDefinition"]["taskDefinitionArn"]})).await;
}

#[tokio::test(start_paused = true)]
async fn an_ignored_count_is_used_once() {
    let account = Account::platform_with(&web("count: 2, ignore: count")).await;
    assert_eq!(account.tasks_of("web").await, 2);
    update(&account, json!({"desiredCount": 3})).await;
    assert_eq!(account.plan(&web("count: 5, ignore: count")).await.changes, []);
    account.keeping("web", 3, account.converge(&web("count: 2, ignore: count, image: 'nginx:2'"))).await;
    assert_eq!(
        fields(&account.plan(&web("count: 2, image: 'nginx:2'")).await),
        ["service/web count: 3 -> 2"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_ignored_image_survives_other_changes_to_the_task() {
    let account = Account::platform_with(&web("ignore: image")).await;
    deploy_by_hand(&account, "nginx:7").await;
    assert_eq!(account.plan(&web("ignore: image")).await.changes, []);
    account.converge(&web("ignore: image, env: {A: b}")).await;
    assert_holds(
        &account.container("web").await,
        json!({"image": "nginx:7", "environment": [{"name": "A"}]}),
    );
}

#[tokio::test(start_paused = true)]
async fn an_ignored_task_definition_is_never_sent_again() {
    let account = Account::platform_with(&web("ignore: task_definition")).await;
    deploy_by_hand(&account, "nginx:7").await;
    assert_eq!(account.plan(&web("ignore: task_definition")).await.changes, []);
    account.converge(&web("ignore: task_definition, env: {A: b}, count: 2")).await;
    assert_holds(&account.container("web").await, json!({"image": "nginx:7", "environment": []}));
    assert_eq!(account.tasks_of("web").await, 2);
}

#[tokio::test(start_paused = true)]
async fn ignored_load_balancers_stay_where_another_tool_put_them() {
    let manifest = web("ignore: load_balancers, allow: [sg-a1b], target_groups: ['${TARGET_GROUP}']");
    let account = Account::platform_with(&manifest).await;
    let moved = account.described("web").await["loadBalancers"].to_string().replace("/legacy/", "/spare/");
    update(&account, json!({"loadBalancers": moved.parse::<serde_json::Value>().unwrap()})).await;
    assert_eq!(account.plan(&manifest).await.changes, []);
    let url = account.address_of("shared").await + "/spare";
    account.change_serving(&edit(&manifest, "nginx:1", "nginx:2"), &url).await;
}

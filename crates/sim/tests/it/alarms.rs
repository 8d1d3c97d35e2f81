//! CloudWatch alarms.

use ecsmith_aws::cloudwatch::{self, StateValue};
use ecsmith_sim::World;
use serde_json::{Value, json};

use crate::containers::Bench;
use crate::harness::{Account, items, text, wait};

const WORLD: &str = "existing:
  alarms:
    any: {any_of: [errors, latency]}
    both: {all_of: [errors, latency]}
    errors: {while_running: v2}
    latency:
    new: {state: INSUFFICIENT_DATA}";

async fn names(account: &Account, request: Value) -> Vec<String> {
    let reply = call!(account, cloudwatch::DescribeAlarms, request);
    let alarms = ["MetricAlarms", "CompositeAlarms"].into_iter().filter_map(|kind| reply.get(kind));
    alarms.flat_map(items).map(|alarm| text(&alarm["AlarmName"])).collect()
}

async fn firing(account: &Account) -> Vec<String> {
    names(account, json!({"StateValue": "ALARM", "AlarmTypes": ["MetricAlarm", "CompositeAlarm"]})).await
}

#[tokio::test(start_paused = true)]
async fn a_composite_alarm_is_described_only_if_its_type_is_asked_for() {
    let account = Account::with(World::from_yaml(WORLD).unwrap(), "us-east-1");
    let named = json!(["any", "errors", "unknown"]);
    assert_eq!(names(&account, json!({"AlarmNames": named})).await, ["errors"]);
    assert_eq!(
        names(&account, json!({"AlarmNames": named, "AlarmTypes": ["CompositeAlarm"]})).await,
        ["any"]
    );
    assert_eq!(names(&account, json!({"StateValue": "INSUFFICIENT_DATA"})).await, ["new"]);
    assert_eq!(account.count("alarm"), 5);
}

#[tokio::test(start_paused = true)]
async fn an_alarm_fires_while_its_image_runs_and_composites_follow() {
    let bench = Bench::new(WORLD).await;
    bench.run("registry.example:5000/web:v2", json!({})).await;
    wait(60).await;
    assert!(firing(&bench).await.is_empty());
    wait(60).await;
    assert_eq!(firing(&bench).await, ["errors", "any"]);

    assert!(bench.sandbox.with(|simulator| simulator.set_alarm("latency", StateValue::Alarm)));
    assert_eq!(firing(&bench).await, ["errors", "latency", "any", "both"]);
    bench.deploy("web:v3").await;
    wait(200).await;
    assert_eq!(firing(&bench).await, ["latency", "any"]);
}

#[test]
fn a_world_with_an_impossible_alarm_or_function_is_refused() {
    for (world, expected) in [
        ("existing: {alarms: {a: {state: RED}}}", "must be OK, ALARM or INSUFFICIENT_DATA"),
        ("existing: {alarms: {a: {any_of: [b]}}}", "no alarm named b"),
        ("existing: {alarms: {a: {any_of: [b]}, b: {all_of: [a]}}}", "depends on itself"),
        ("existing: {alarms: {a: {while_running: v2, any_of: [a]}}}", "only one of"),
        ("existing: {alarms: {a: {after: 1m}}}", "needs while_running"),
        ("functions: {smoke: {outcome: explodes}}", "explodes"),
    ] {
        assert_has!(World::from_yaml(world).unwrap_err(), expected);
    }
}

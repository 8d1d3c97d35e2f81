//! Following a one-off task's log.

use ecsmith_aws::{ecs, logs};
use serde_json::{Value, json};

use crate::containers::{Bench, command, logged};
use crate::harness::{items, merged, text, wait};
use crate::stack::LOG_GROUP;

const WORLD: &str = "commands: {'rake *': {exits: {after: 55s}}}
output: {'rake db:*': [one, two, three], 'rake quiet': [], 'web:sim-crash': [boom]}";

fn stream_of(task: &str) -> Value {
    let stream = format!("ecs/web/{}", task.rsplit('/').next().unwrap());
    json!({"logGroupName": LOG_GROUP, "logStreamName": stream, "startFromHead": true})
}

async fn launch(image: &str, words: &[&str]) -> (Bench, String) {
    let bench = Bench::new(WORLD).await;
    bench.define(json!({}), &[logged(json!({"image": image}))]).await;
    let task = bench.launch(command(words)).await;
    (bench, task)
}

#[tokio::test(start_paused = true)]
async fn lines_arrive_while_a_task_runs_and_the_last_after_it_has_stopped() {
    let (bench, task) = launch("web:1", &["rake", "db:migrate"]).await;
    assert_has!(refusal!(bench, logs::GetLogEvents, stream_of(&task)), "log stream does not exist");
    wait(35).await;
    let (mut token, mut seen) = (Value::Null, Vec::new());
    for _ in 0..120 {
        let status = text(&bench.task(&task).await["lastStatus"]);
        let page = call!(bench, logs::GetLogEvents, merged(stream_of(&task), json!({"nextToken": token})));
        assert_eq!(items(&page["events"]).is_empty(), token == page["nextForwardToken"] || token.is_null());
        seen.extend(
            items(&page["events"]).iter().map(|event| format!("{} {status}", text(&event["message"]))),
        );
        token = page["nextForwardToken"].clone();
        wait(1).await;
    }
    assert_eq!(seen, ["one RUNNING", "two RUNNING", "three STOPPED"]);
}

#[tokio::test(start_paused = true)]
async fn a_log_holds_what_the_container_lived_to_write() {
    for (image, job, stop_after, expected) in [
        ("web:1", "db:migrate", 60, &["one"][..]),
        ("web:1", "quiet", 200, &[]),
        ("web:sim-crash", "about", 200, &["boom"]),
    ] {
        let (bench, task) = launch(image, &["rake", job]).await;
        wait(stop_after).await;
        call!(bench, ecs::StopTask, {"cluster": "shop", "task": task});
        wait(200).await;
        let page = call!(bench, logs::GetLogEvents, stream_of(&task));
        let lines: Vec<_> = items(&page["events"]).iter().map(|event| text(&event["message"])).collect();
        assert_eq!(lines, expected);
    }
}

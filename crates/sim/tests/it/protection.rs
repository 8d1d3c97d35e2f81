//! Tasks that are protected from scaling in.

use ecsmith_aws::ecs;
use serde_json::{Value, json};

use crate::containers::Bench;
use crate::harness::{merged, text, wait};
use crate::stack::Stack;

impl Stack {
    async fn running_arns(&self) -> Vec<String> {
        self.tasks("RUNNING").await.iter().map(|task| text(&task["taskArn"])).collect()
    }

    async fn protect(&self, tasks: &[String], changes: Value) -> Value {
        let request = json!({"cluster": "shop", "tasks": tasks, "protectionEnabled": true});
        call!(self, ecs::UpdateTaskProtection, merged(request, changes))
    }
}

#[tokio::test(start_paused = true)]
async fn protection_holds_a_deployment_until_it_is_lifted_or_expires() {
    let stack = Stack::serving().await;
    let old = stack.running_arns().await;
    stack.protect(&old[..1], json!({})).await;
    stack.protect(&old[1..], json!({"expiresInMinutes": 10})).await;
    stack.deploy("web:2").await;
    wait(400).await;
    assert_eq!(stack.sandbox.with(|simulator| simulator.healthy_tasks("us-east-1", "shop", "web")), 4);
    assert_has!(stack.events().await, "2 tasks under protection");
    let mut new = stack.running_arns().await;
    new.retain(|arn| !old.contains(arn));
    assert_eq!(stack.protect(&new[..1], json!({})).await["failures"][0]["reason"], "DEPLOYMENT_BLOCKED");
    wait(400).await;
    assert_eq!((stack.running_arns().await.len(), stack.rollout().await), (3, "IN_PROGRESS".into()));
    stack.protect(&old[..1], json!({"protectionEnabled": false})).await;
    assert_eq!(stack.finished().await["status"], "SUCCESSFUL");
}

#[tokio::test(start_paused = true)]
async fn scaling_in_takes_the_tasks_that_are_not_protected() {
    for index in 0..2 {
        let stack = Stack::serving().await;
        let kept = [stack.running_arns().await.remove(index)];
        stack.protect(&kept, json!({})).await;
        for count in [1, 0] {
            stack.update(json!({"desiredCount": count})).await;
            wait(200).await;
            assert_eq!(stack.running_arns().await, kept);
        }
        wait(7200).await;
        assert!(stack.running_arns().await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_services_tasks_are_protected_and_within_limits() {
    let bench = Bench::new("").await;
    bench.define(json!({}), &[json!({})]).await;
    let reply = bench.protect(&[bench.launch(json!({})).await, "0".repeat(32)], json!({})).await;
    assert_eq!([0, 1].map(|it| text(&reply["failures"][it]["reason"])), ["TASK_NOT_VALID", "MISSING"]);
    let request = |tasks: usize, minutes: u32| {
        json!({"cluster": "shop", "tasks": vec!["a"; tasks], "protectionEnabled": true,
            "expiresInMinutes": minutes})
    };
    assert_has!(refusal!(bench, ecs::UpdateTaskProtection, request(11, 1)), "10");
    assert_has!(refusal!(bench, ecs::UpdateTaskProtection, request(1, 2881)), "2880");
}

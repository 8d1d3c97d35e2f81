//! The rolling scheduler and the circuit breaker.

use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_sim::Behaviour;
use serde_json::json;

use crate::harness::{items, wait};
use crate::stack::Stack;

/// The fewest and the most tasks that run at once during the next five minutes.
async fn running_range(stack: &Stack) -> (i64, i64) {
    let mut counts = Vec::new();
    for _ in 0..150 {
        counts.push(stack.service().await["runningCount"].as_i64().unwrap());
        wait(2).await;
    }
    (*counts.iter().min().unwrap(), *counts.iter().max().unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_good_release_replaces_every_task_with_no_outage() {
    let stack = Stack::serving().await;
    let id = stack.deploy("web:2").await;
    for _ in 0..150 {
        assert!(stack.browse().is_ok());
        wait(1).await;
    }
    let service = stack.service().await;
    assert_eq!(items(&service["deployments"]).len(), 1);
    assert_eq!(
        (&service["deployments"][0]["id"], &service["deployments"][0]["rolloutState"]),
        (&json!(id), &json!("COMPLETED"))
    );
    assert_eq!(stack.browse().unwrap().image, "web:2");
    assert_has!(
        stack.tasks("STOPPED").await[0]["stoppedReason"],
        "Scaling activity initiated by (deployment ecs-svc/"
    );
}

#[tokio::test(start_paused = true)]
async fn a_rollout_stays_between_its_percentages() {
    for (minimum, maximum, range) in
        [(100, 200, (2, 4)), (100, 150, (2, 3)), (50, 100, (1, 2)), (0, 100, (0, 2))]
    {
        let stack = Stack::serving().await;
        let percentages = json!({"minimumHealthyPercent": minimum, "maximumPercent": maximum});
        stack
            .update(
                json!({"deploymentConfiguration": percentages, "availabilityZoneRebalancing": "DISABLED"}),
            )
            .await;
        stack.deploy("web:2").await;
        assert_eq!(running_range(&stack).await, range);
        assert_eq!(stack.rollout().await, "COMPLETED");
    }
}

#[tokio::test(start_paused = true)]
async fn one_task_at_100_and_150_percent_deadlocks() {
    let stack = Stack::serving().await;
    stack.update(json!({"desiredCount": 1, "deploymentConfiguration": {"maximumPercent": 150}})).await;
    stack.deploy("web:2").await;
    wait(3600).await;
    assert_eq!(stack.rollout().await, "IN_PROGRESS");
    assert_has!(stack.events().await, "unable to stop or start tasks during a deployment");
}

#[tokio::test(start_paused = true)]
async fn a_rollout_waits_out_the_deregistration_delay() {
    let stack = Stack::serving().await;
    call!(stack, ecsmith_aws::elbv2::ModifyTargetGroupAttributes,
        {"TargetGroupArn": stack.target_group,
            "Attributes": [{"Key": "deregistration_delay.timeout_seconds", "Value": "300"}]});
    stack.deploy("web:2").await;
    wait(300).await;
    assert_eq!(stack.service().await["deployments"][1]["status"], "DRAINING");
    assert_eq!(stack.tasks("STOPPED").await[0]["lastStatus"], "DEACTIVATING");
    wait(80).await;
    assert_eq!(stack.rollout().await, "COMPLETED");
}

#[tokio::test(start_paused = true)]
async fn a_rollback_ends_looking_stable_under_the_old_id() {
    let stack = Stack::serving().await;
    let before = stack.service().await;
    let failed = stack.deploy("web:sim-crash").await;
    for _ in 0..60 {
        assert_eq!(stack.browse().unwrap().image, "web:1");
        wait(5).await;
    }
    let after = stack.service().await;
    assert_eq!(items(&after["deployments"]).len(), 1);
    assert_eq!(after["deployments"][0]["id"], before["deployments"][0]["id"]);
    assert_eq!((&after["taskDefinition"], &after["runningCount"]), (&before["taskDefinition"], &json!(2)));
    assert_eq!(stack.rollout().await, "COMPLETED");
    assert_has!(after["events"][0]["message"], "has reached a steady state.");
    assert_has!(
        stack.events().await,
        &format!("(deployment {failed}) deployment failed: tasks failed to start.")
    );
}

#[tokio::test(start_paused = true)]
async fn a_rollback_restarts_old_tasks_that_were_stopped_first() {
    let stack = Stack::serving().await;
    let all_at_once = json!({"minimumHealthyPercent": 0, "maximumPercent": 100});
    stack
        .update(json!({"deploymentConfiguration": all_at_once, "availabilityZoneRebalancing": "DISABLED"}))
        .await;
    stack.deploy("web:sim-missing").await;
    wait(60).await;
    assert_has!(stack.browse().unwrap_err(), "no healthy target");
    wait(300).await;
    assert_eq!(stack.browse().unwrap().image, "web:1");
}

#[tokio::test(start_paused = true)]
async fn without_rollback_a_failed_deployment_stays_until_a_good_one_replaces_it() {
    let stack = Stack::serving().await;
    stack
        .update(json!({"deploymentConfiguration": {"deploymentCircuitBreaker": {"enable": true,
        "rollback": false}}}))
        .await;
    stack.deploy("web:sim-crash").await;
    wait(1800).await;
    assert_eq!(stack.rollout().await, "FAILED");
    assert_eq!(stack.tasks("STOPPED").await.len(), 4);
    assert_eq!(stack.browse().unwrap().image, "web:1");
    stack.deploy("web:2").await;
    wait(150).await;
    assert_eq!(
        (stack.rollout().await.as_str(), stack.browse().unwrap().image.as_str()),
        ("COMPLETED", "web:2")
    );
}

#[tokio::test(start_paused = true)]
async fn the_breakers_threshold_can_be_a_count() {
    let stack = Stack::new().await;
    let breaker =
        json!({"enable": true, "rollback": true, "thresholdConfiguration": {"type": "COUNT", "value": 1}});
    stack
        .run(
            "web:sim-missing",
            json!({"desiredCount": 1, "deploymentConfiguration": {"deploymentCircuitBreaker": breaker}}),
        )
        .await;
    wait(600).await;
    assert_eq!((stack.rollout().await.as_str(), stack.tasks("STOPPED").await.len()), ("FAILED", 1));
}

#[tokio::test(start_paused = true)]
async fn without_a_breaker_a_bad_deployment_retries_ever_more_slowly() {
    let stack = Stack::new().await;
    stack.run("web:sim-missing", json!({"deploymentConfiguration": null})).await;
    wait(4 * 3600).await;
    assert_eq!(stack.rollout().await, "IN_PROGRESS");
    assert_has!(stack.events().await, "unable to consistently start tasks");
    let in_the_last_hour = stack.tasks("STOPPED").await.len();
    assert!((2..=6).contains(&in_the_last_hour), "{in_the_last_hour}");
}

#[tokio::test(start_paused = true)]
async fn a_breaker_that_never_counts_never_trips() {
    let stack = Stack::serving().await;
    stack.change_world(|world| world.quirks.breaker_never_counts = true);
    stack.deploy("web:sim-crash").await;
    wait(3600).await;
    let service = stack.service().await;
    assert_eq!(
        (&service["deployments"][0]["rolloutState"], &service["deployments"][0]["failedTasks"]),
        (&json!("IN_PROGRESS"), &json!(0))
    );
    assert_eq!(items(&service["events"]).len(), 100);
}

#[tokio::test(start_paused = true)]
async fn an_image_that_exits_late_completes_its_deployment_and_then_loops() {
    let stack = Stack::new().await;
    let behaviour = Behaviour::Exits { after: Duration::from_secs(90), code: 3 };
    stack.change_world(|world| world.images = [("web:*".to_owned(), behaviour)].into());
    stack.run("web:1", json!({"loadBalancers": null})).await;
    wait(600).await;
    assert_eq!(stack.rollout().await, "COMPLETED");
    let stopped = stack.tasks("STOPPED").await;
    assert!(stopped.len() >= 6 && stopped.iter().all(|task| task["containers"][0]["exitCode"] == 3));
}

#[tokio::test(start_paused = true)]
async fn scaling_starts_no_deployment() {
    let stack = Stack::serving().await;
    for count in [5, 1, 0] {
        assert_eq!(items(&stack.update(json!({"desiredCount": count})).await["deployments"]).len(), 1);
        wait(90).await;
        assert_eq!(stack.service().await["runningCount"], count);
    }
    assert_eq!(stack.events().await.matches("steady state").count(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_stopped_task_is_replaced_and_forgotten_after_an_hour() {
    let stack = Stack::serving().await;
    let arn = stack.tasks("RUNNING").await[0]["taskArn"].take();
    assert_eq!(
        call!(stack, ecs::StopTask, {"cluster": "shop", "task": arn})["task"]["stopCode"],
        "UserInitiated"
    );
    wait(3500).await;
    assert_eq!((stack.tasks("RUNNING").await.len(), stack.tasks("STOPPED").await.len()), (2, 1));
    wait(200).await;
    assert_eq!(
        call!(stack, ecs::DescribeTasks, {"cluster": "shop", "tasks": [arn]})["failures"][0]["reason"],
        "MISSING"
    );
}

#[tokio::test(start_paused = true)]
async fn a_read_straight_after_an_update_shows_the_service_as_it_was() {
    let stack = Stack::serving().await;
    stack.change_world(|world| world.quirks.stale_reads = Some(Duration::from_secs(10)));
    let new = stack.update(json!({"forceNewDeployment": true})).await["deployments"][0]["id"].take();
    let stale = stack.service().await;
    assert_eq!(
        (items(&stale["deployments"]).len(), &stale["deployments"][0]["rolloutState"]),
        (1, &json!("COMPLETED"))
    );
    wait(10).await;
    assert_eq!(stack.service().await["deployments"][0]["id"], new);
}

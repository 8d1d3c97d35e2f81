//! Determinism.

use ecsmith_sim::Simulator;
use jiff::SignedDuration;

use crate::stack::Stack;

async fn in_mid_rollout() -> Simulator {
    let stack = Stack::serving().await;
    stack.deploy("web:sim-unhealthy").await;
    stack.sandbox.snapshot()
}

fn saved(simulator: &Simulator) -> String {
    serde_json::to_string(simulator).unwrap()
}

#[tokio::test(start_paused = true)]
async fn the_same_calls_give_the_same_account() {
    assert_eq!(saved(&in_mid_rollout().await), saved(&in_mid_rollout().await));
}

#[tokio::test(start_paused = true)]
async fn neither_small_steps_nor_saving_between_them_changes_the_outcome() {
    let mut leaping = in_mid_rollout().await;
    let mut stepping = leaping.clone();
    let end = leaping.now() + SignedDuration::from_mins(7);
    leaping.advance_to(end);
    for step in 1..=600 {
        stepping.advance_to(stepping.now() + SignedDuration::from_millis(700));
        if step % 40 == 0 {
            stepping = serde_json::from_str(&saved(&stepping)).unwrap();
        }
    }
    assert_eq!(saved(&stepping), saved(&leaping));
}

#[tokio::test(start_paused = true)]
async fn a_settled_account_has_nothing_left_to_do() {
    let mut simulator = in_mid_rollout().await;
    simulator.advance_to(simulator.now() + SignedDuration::from_hours(24 * 365));
    assert_has!(saved(&simulator), "\"agenda\":[]");
}

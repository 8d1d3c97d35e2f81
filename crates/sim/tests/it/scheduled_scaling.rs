//! Application Auto Scaling's scheduled actions.

use ecsmith_aws::application_autoscaling as scaling;
use jiff::Timestamp;
use serde_json::json;

use crate::harness::merged;
use crate::scaling::{action, on_web};
use crate::stack::Stack;

impl Stack {
    /// Waits until `offset` seconds from a moment.
    async fn count_at(&self, moment: &str, offset: i64) -> u64 {
        let now = self.sandbox.with(|simulator| simulator.now());
        let seconds = moment.parse::<Timestamp>().unwrap().as_second() + offset - now.as_second();
        self.count_after(seconds.try_into().unwrap()).await
    }
}

#[tokio::test(start_paused = true)]
async fn scheduled_actions_overwrite_the_targets_range_in_their_own_time_zone() {
    let stack = Stack::scalable(1, 4).await;
    let zoned =
        |action| merged(action, json!({"Timezone": "America/New_York", "StartTime": "2031-03-07T00:00:00Z"}));
    call!(stack, scaling::PutScheduledAction, zoned(action("day", "cron(0 9 ? * MON-FRI *)", 3, 6)));
    call!(stack, scaling::PutScheduledAction, zoned(action("night", "cron(0 18 * * ? *)", 0, 0)));
    // A Friday, and the Monday after the clocks go forward.
    assert_eq!(stack.count_at("2031-03-07T14:00:00Z", -5).await, 2);
    assert_eq!(stack.count_after(10).await, 3);
    assert_eq!(stack.target().await["MaxCapacity"], 6);
    assert_eq!(stack.count_at("2031-03-10T13:00:00Z", -5).await, 0);
    assert_eq!(stack.count_after(10).await, 3);

    call!(stack, scaling::PutScheduledAction, action("day", "cron(0 8 ? * MON-FRI *)", 3, 6));
    let day =
        call!(stack, scaling::DescribeScheduledActions, on_web(json!({})))["ScheduledActions"][0].take();
    assert_eq!((&day["Timezone"], day.get("StartTime")), (&json!("America/New_York"), None));
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_schedule_runs_first_when_it_should() {
    for (schedule, first) in [
        ("at(2031-02-03T04:05:06)", "2031-02-03T04:05:06Z"),
        ("rate(2 hours)", "2031-02-01T00:00:00Z"),
        ("cron(10/20 3,5 L * ? *)", "2031-02-28T03:10:00Z"),
        ("cron(0 0 1W * ? *)", "2031-02-03T00:00:00Z"),
        ("cron(0 0 ? * 6#3 *)", "2031-02-21T00:00:00Z"),
        ("cron(0 0 ? MAR 2L *)", "2031-03-31T00:00:00Z"),
        ("cron(30 12 29 2 ? 2031-2040)", "2032-02-29T12:30:00Z"),
    ] {
        let stack = Stack::scalable(1, 4).await;
        let request = merged(action("once", schedule, 4, 4), json!({"StartTime": "2031-02-01T00:00:00Z"}));
        call!(stack, scaling::PutScheduledAction, request);
        assert_eq!((stack.count_at(first, -5).await, stack.count_after(10).await), (2, 4), "{schedule}");
    }
}

#[tokio::test(start_paused = true)]
async fn put_scheduled_action_refuses_what_aws_refuses() {
    let stack = Stack::scalable(1, 4).await;
    for (change, expected) in [
        (json!({"Schedule": "cron(0 9 * * *)"}), "Invalid schedule"),
        (json!({"Schedule": "cron(0 9 * * MON *)"}), "Invalid schedule"),
        (json!({"Schedule": "cron(0 9 ? * 0-4 *)"}), "Invalid schedule"),
        (json!({"Schedule": "rate(0 minutes)"}), "Invalid schedule"),
        (json!({"Schedule": "at(2031-02-30T00:00:00)"}), "Invalid schedule"),
        (json!({"Timezone": "europe/paris"}), "timezone europe/paris is not valid"),
        (json!({"ScheduledActionName": "a:b"}), "ScheduledActionName"),
        (json!({"ScalableTargetAction": {}}), "At least one of"),
        (json!({"ScalableTargetAction": {"MinCapacity": 2, "MaxCapacity": 1}}), "cannot be less"),
    ] {
        let request = merged(action("daily", "rate(1 day)", 1, 2), change);
        assert_has!(refusal!(stack, scaling::PutScheduledAction, request), expected);
    }
    let deletion = on_web(json!({"ScheduledActionName": "daily"}));
    assert_has!(refusal!(stack, scaling::DeleteScheduledAction, deletion), "ObjectNotFoundException");
}

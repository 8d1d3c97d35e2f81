//! CloudWatch Logs.

use ecsmith_aws::{ecs, logs};
use serde_json::json;

use crate::harness::{Account, items, merged, text, wait};
use crate::stack::{LOG_GROUP, Stack};

#[tokio::test(start_paused = true)]
async fn tags_are_read_through_the_arn_without_the_asterisk() {
    let account = Account::new();
    call!(account, logs::CreateLogGroup, {"logGroupName": "/a", "tags": {"team": "a"}});
    assert_has!(
        refusal!(account, logs::CreateLogGroup, {"logGroupName": "/a"}),
        "ResourceAlreadyExistsException"
    );
    let group = call!(account, logs::DescribeLogGroups, {"logGroupNamePrefix": "/a"})["logGroups"][0].take();
    assert_has!(
        refusal!(account, logs::ListTagsForResource, {"resourceArn": group["arn"]}),
        "Invalid resourceArn"
    );
    call!(account, logs::TagResource, {"resourceArn": group["logGroupArn"], "tags": {"env": "b"}});
    call!(account, logs::UntagResource, {"resourceArn": group["logGroupArn"], "tagKeys": ["team"]});
    assert_eq!(
        call!(account, logs::ListTagsForResource, {"resourceArn": group["logGroupArn"]})["tags"],
        json!({"env": "b"})
    );
}

#[tokio::test(start_paused = true)]
async fn a_stream_pages_until_its_token_repeats_and_expires_with_its_retention() {
    let stack = Stack::serving().await;
    let task = text(&stack.tasks("RUNNING").await[0]["taskArn"]);
    call!(stack, ecs::StopTask, {"cluster": "shop", "task": task});
    wait(60).await;
    let stream = format!("ecs/web/{}", task.rsplit('/').next().unwrap());
    let read = async |more| {
        call!(
            stack,
            logs::GetLogEvents,
            merged(json!({"logGroupName": LOG_GROUP, "logStreamName": stream, "limit": 1}), more)
        )
    };
    let first = read(json!({"startFromHead": true})).await;
    let second = read(json!({"startFromHead": true, "nextToken": first["nextForwardToken"]})).await;
    let third = read(json!({"startFromHead": true, "nextToken": second["nextForwardToken"]})).await;
    assert_has!(first["events"][0]["message"], "starting web:1");
    assert_has!(second["events"][0]["message"], "SIGTERM");
    assert_eq!((&third["events"], &third["nextForwardToken"]), (&json!([]), &second["nextForwardToken"]));

    assert_has!(
        refusal!(stack, logs::PutRetentionPolicy, {"logGroupName": LOG_GROUP, "retentionInDays": 2}),
        "Invalid retention"
    );
    call!(stack, logs::PutRetentionPolicy, {"logGroupName": LOG_GROUP, "retentionInDays": 1});
    wait(86_400).await;
    assert!(items(&read(json!({})).await["events"]).is_empty());
    call!(stack, logs::DeleteRetentionPolicy, {"logGroupName": LOG_GROUP});
    assert_eq!(call!(stack, logs::DescribeLogGroups, {})["logGroups"][0].get("retentionInDays"), None);
}

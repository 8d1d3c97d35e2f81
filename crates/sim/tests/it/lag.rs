//! What a world with `stale_reads` does not know at once, and what replies carry unasked.

use ecsmith_aws::{ecs, iam, logs, ssm};
use ecsmith_sim::World;
use serde_json::json;

use crate::harness::*;

fn in_world(world: &str) -> Account {
    Account::with(World::from_yaml(world).unwrap(), "us-east-1")
}

fn definition() -> serde_json::Value {
    json!({"family": "a", "containerDefinitions": [{"name": "a", "image": "a", "memory": 64}]})
}

#[tokio::test(start_paused = true)]
async fn a_new_resource_is_unknown_to_its_own_service_and_to_others_and_is_not_listed() {
    let account = in_world("quirks: {stale_reads: 30s}");
    let trust = json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ecs-tasks.amazonaws.com"}}]});
    let role =
        call!(account, iam::CreateRole, {"RoleName": "task", "AssumeRolePolicyDocument": trust.to_string()});
    let with_role = merged(definition(), json!({"taskRoleArn": role["Role"]["Arn"]}));
    call!(account, logs::CreateLogGroup, {"logGroupName": "a"});

    assert_has!(refusal!(account, iam::GetRole, {"RoleName": "task"}), "NoSuchEntity");
    assert_has!(refusal!(account, ecs::RegisterTaskDefinition, with_role), "InvalidParameterException");
    assert_has!(refusal!(account, logs::CreateLogGroup, {"logGroupName": "a"}), "AlreadyExists");
    assert_eq!(call!(account, iam::ListRoles, {})["Roles"], json!([]));
    assert_eq!(call!(account, logs::DescribeLogGroups, {})["logGroups"], json!([]));
    wait(30).await;
    call!(account, ecs::RegisterTaskDefinition, with_role);
    assert_eq!(items(&call!(account, logs::DescribeLogGroups, {})["logGroups"]).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn parameters_are_listed_late_and_in_no_order() {
    let account = in_world("quirks: {stale_reads: 30s}");
    for name in "abcdefghi".chars() {
        call!(account, ssm::PutParameter, {"Name": format!("/x/{name}"), "Type": "String", "Value": "1"});
    }
    let listed =
        async || items(&call!(account, ssm::GetParametersByPath, {"Path": "/x"})["Parameters"]).len();
    assert!((1..9).contains(&listed().await));
    wait(30).await;
    assert_eq!(listed().await, 9);
}

#[tokio::test(start_paused = true)]
async fn a_container_comes_back_with_empty_lists_and_in_some_worlds_false_flags() {
    for (world, privileged) in [("{}", json!(null)), ("quirks: {adds_false_flags: true}", json!(false))] {
        let made = call!(in_world(world), ecs::RegisterTaskDefinition, definition());
        let container = &made["taskDefinition"]["containerDefinitions"][0];
        assert_eq!((&container["links"], &container["privileged"]), (&json!([]), &privileged));
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_is_not_described_twice_in_one_call() {
    assert_has!(refusal!(Account::new(), ecs::DescribeServices, {"services": ["a", "a"]}), "duplicates");
}

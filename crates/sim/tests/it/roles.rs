//! IAM.

use ecsmith_aws::{decode_policy_document, iam};
use serde_json::json;

use crate::harness::{Account, items, text};
use crate::stack::{policy, trust};

#[tokio::test(start_paused = true)]
async fn a_role_is_global_and_its_policies_come_back_encoded() {
    let account = Account::new();
    account.execution_role().await;
    let statements =
        json!([{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::a b+c/100%"}]);
    account.grant(statements.clone()).await;
    let elsewhere = Account::of(account.sandbox.clone(), "eu-west-1");
    let document = text(
        &call!(elsewhere, iam::GetRolePolicy,
            {"RoleName": "EXECUTION", "PolicyName": "run"})["PolicyDocument"],
    );
    assert!(document.starts_with("%7B"));
    assert_eq!(decode_policy_document(&document), policy(statements));
}

#[tokio::test(start_paused = true)]
async fn a_listed_role_has_no_tags() {
    let account = Account::new();
    account.execution_role().await;
    call!(account, iam::CreateServiceLinkedRole, {"AWSServiceName": "ecs.amazonaws.com"});
    call!(account, iam::TagRole,
        {"RoleName": "execution", "Tags": [{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}]});
    call!(account, iam::UntagRole, {"RoleName": "execution", "TagKeys": ["A"]});
    let listed = call!(account, iam::ListRoles, {"PathPrefix": "/shop/"});
    assert_eq!((items(&listed["Roles"]).len(), listed["Roles"][0].get("Tags")), (1, None));
    assert_eq!(
        call!(account, iam::GetRole, {"RoleName": "execution"})["Role"]["Tags"],
        json!([{"Key": "b", "Value": "2"}])
    );
    assert_eq!(call!(account, iam::ListRoles, {"MaxItems": 1})["IsTruncated"], true);
}

#[tokio::test(start_paused = true)]
async fn iam_refuses_what_aws_refuses() {
    let account = Account::new();
    account.execution_role().await;
    call!(account, iam::CreateServiceLinkedRole, {"AWSServiceName": "ecs.amazonaws.com"});
    let role = |name: &str, document| json!({"RoleName": name, "AssumeRolePolicyDocument": document});
    let tasks = || trust("ecs-tasks.amazonaws.com");
    let inline = |resource| {
        let document = policy(json!([{"Effect": "Allow", "Action": "logs:*", "Resource": resource}]));
        json!({"RoleName": "execution", "PolicyName": "a", "PolicyDocument": document})
    };
    let attach =
        |path| json!({"RoleName": "execution", "PolicyArn": format!("arn:aws:iam::aws:policy/{path}")});
    call!(account, iam::AttachRolePolicy, attach("ReadOnlyAccess"));
    for (refusal, expected) in [
        (refusal!(account, iam::CreateRole, role("Execution", tasks())), "EntityAlreadyExists"),
        (refusal!(account, iam::CreateRole, role(&"a".repeat(65), tasks())), "less than or equal to 64"),
        (refusal!(account, iam::CreateRole, role("a", "{".to_owned())), "MalformedPolicyDocument"),
        (refusal!(account, iam::CreateRole, role("a", trust("ecs-tasks"))), "Invalid principal"),
        (refusal!(account, iam::PutRolePolicy, inline(json!([]))), "must contain resources"),
        (refusal!(account, iam::PutRolePolicy, inline(json!("/shop/web"))), "must be in ARN format"),
        (
            refusal!(account, iam::PutRolePolicy, inline(json!("arn:aws-cn:logs:*:*:*"))),
            "Partition \"aws-cn\"",
        ),
        (
            refusal!(account, iam::AttachRolePolicy, attach("AmazonECSTaskExecutionRolePolicy")),
            "NoSuchEntity",
        ),
        (refusal!(account, iam::DetachRolePolicy, attach("AdministratorAccess")), "NoSuchEntity"),
        (refusal!(account, iam::DeleteRole, {"RoleName": "execution"}), "must detach all policies first"),
        (refusal!(account, iam::DeleteRole, {"RoleName": "AWSServiceRoleForECS"}), "UnmodifiableEntity"),
    ] {
        assert_has!(refusal, expected);
    }
    assert_eq!(
        call!(account, iam::ListRolePolicies, {"RoleName": "execution"})["PolicyNames"],
        json!(["run"])
    );
    let attached = call!(account, iam::ListAttachedRolePolicies, {"RoleName": "execution"});
    assert_eq!(attached["AttachedPolicies"][0]["PolicyName"], "ReadOnlyAccess");
}

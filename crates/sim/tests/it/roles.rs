//! IAM.

use ecsmith_aws::{decode_policy_document, iam};
use ecsmith_sim::World;
use serde_json::{Value, json};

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

const WORLD: &str = "existing:
  policies: {team/boundary: {statements: [{Effect: Allow, Action: 's3:*', Resource: '*'}]}}
  roles: {team/app: {policies: [AdministratorAccess], boundary: team/boundary}}";

async fn decision(account: &Account, role: &str, action: &str, context: Value) -> String {
    let role = format!("arn:aws:iam::123456789012:role/{role}");
    let request = json!({"PolicySourceArn": role, "ActionNames": [action], "ContextEntries": context});
    text(&call!(account, iam::SimulatePrincipalPolicy, request)["EvaluationResults"][0]["EvalDecision"])
}

#[tokio::test(start_paused = true)]
async fn a_boundary_limits_a_role_and_shows_only_when_the_role_is_read_alone() {
    let account = Account::with(World::from_yaml(WORLD).unwrap(), "us-east-1");
    let boundary = "arn:aws:iam::123456789012:policy/team/boundary";
    let role = call!(account, iam::GetRole, {"RoleName": "app"});
    assert_eq!(role["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"], boundary);
    assert_eq!(call!(account, iam::ListRoles, {})["Roles"][0].get("PermissionsBoundary"), None);
    let policy = call!(account, iam::GetPolicy, {"PolicyArn": boundary})["Policy"].take();
    assert_eq!((&policy["Path"], &policy["PermissionsBoundaryUsageCount"]), (&json!("/team/"), &json!(1)));
    assert_has!(
        refusal!(account, iam::GetPolicy, {"PolicyArn": boundary.replace("team/", "")}),
        "NoSuchEntity"
    );

    assert_eq!(decision(&account, "team/app", "s3:GetObject", json!([])).await, "allowed");
    assert_eq!(decision(&account, "team/app", "sqs:SendMessage", json!([])).await, "implicitDeny");
    call!(account, iam::DeleteRolePermissionsBoundary, {"RoleName": "app"});
    assert_eq!(decision(&account, "team/app", "sqs:SendMessage", json!([])).await, "allowed");
}

#[tokio::test(start_paused = true)]
async fn conditions_hold_as_their_operators_say_whether_or_not_the_key_is_there() {
    let account = Account::new();
    account.execution_role().await;
    for (operator, wanted, given, holds) in [
        ("StringEqualsIgnoreCase", json!("ABC"), Some("abc"), true),
        ("StringEquals", json!("${aws:PrincipalAccount}"), Some("123456789012"), true),
        ("StringNotLike", json!(["a*", "b*"]), Some("bc"), false),
        ("StringNotEquals", json!("a"), None, true),
        ("StringEqualsIfExists", json!("a"), None, true),
        ("NumericLessThan", json!(10), Some("9"), true),
        ("DateGreaterThan", json!("2030-01-01T00:00:00Z"), Some("2029-01-01T00:00:00Z"), false),
        ("NotIpAddress", json!("10.0.0.0/8"), Some("10.1.2.3"), false),
        ("Null", json!(true), None, true),
        ("ForAllValues:StringEquals", json!("a"), None, true),
        ("ForAnyValue:StringNotEquals", json!("a"), None, false),
    ] {
        let denial = json!({"Effect": "Deny", "Action": "*", "Resource": "*",
            "Condition": {operator: {"s3:prefix": wanted}}});
        account.grant(json!([{"Effect": "Allow", "Action": "*", "Resource": "*"}, denial])).await;
        let entry = |value| json!({"ContextKeyName": "s3:prefix", "ContextKeyValues": [value]});
        let decided =
            decision(&account, "shop/execution", "s3:ListBucket", given.map(entry).into_iter().collect())
                .await;
        assert_eq!(decided, if holds { "explicitDeny" } else { "allowed" }, "{operator}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_holds_ten_managed_policies_and_10_kib_of_inline_ones() {
    let account = Account::new();
    account.execution_role().await;
    let attach =
        |name: &str| json!({"RoleName": "execution", "PolicyArn": format!("arn:aws:iam::aws:policy/{name}")});
    let ten = "AmazonS3ReadOnlyAccess AmazonSQSFullAccess CloudWatchAgentServerPolicy \
        AWSXRayDaemonWriteAccess AWSCodeDeployRoleForECS AWSCodeDeployRoleForECSLimited \
        AmazonECSInfrastructureRolePolicyForLoadBalancers \
        service-role/AmazonECSInfrastructureRolePolicyForServiceConnectTransportLayerSecurity \
        service-role/AmazonEC2ContainerServiceEventsRole PowerUserAccess";
    for name in ten.split(' ').chain(["PowerUserAccess"]) {
        call!(account, iam::AttachRolePolicy, attach(name));
    }
    assert_has!(refusal!(account, iam::AttachRolePolicy, attach("ReadOnlyAccess")), "PoliciesPerRole: 10");
    assert_eq!(decision(&account, "shop/execution", "kms:Decrypt", json!([])).await, "allowed");
    assert_eq!(decision(&account, "shop/execution", "iam:CreateRole", json!([])).await, "implicitDeny");

    let large = policy(json!({"Effect": "Allow", "Action": "s3:*",
            "Resource": format!("arn:aws:s3:::{}", "a".repeat(10_100))}));
    assert_has!(
        refusal!(account, iam::PutRolePolicy,
            {"RoleName": "execution", "PolicyName": "b", "PolicyDocument": large}),
        "Maximum policy size of 10240"
    );
}

//! A task's roles allow what it needs, for as long as any revision might.

use ecsmith_aws::{Service, iam};
use ecsmith_engine::Ending;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

#[tokio::test(start_paused = true)]
async fn the_roles_allow_only_what_the_manifest_shows() {
    let account = Account::platform_with(&web("image: '${ECR}/app:v1'")).await;
    let expected = [
        "ecr:BatchCheckLayerAvailability ecr…repository/app",
        "ecr:BatchGetImage ecr…repository/app",
        "ecr:GetAuthorizationToken *",
        "ecr:GetDownloadUrlForLayer ecr…repository/app",
        "logs:CreateLogStream logs…log-group:/ecsmith/shop/web:*",
        "logs:PutLogEvents logs…log-group:/ecsmith/shop/web:*",
    ];
    assert_eq!(account.grants("web.execution").await, expected);
    assert!(!account.has("role/web.task"));

    account
        .converge(&web("exec: true, iam: {
            statements: [{actions: 's3:GetObject', resources: 'arn:aws:s3:::a/*',
            condition: {Bool: {'aws:SecureTransport': 'true'}}}],
            execution_statements: [{actions: 'sns:Publish', resources: '*'}]}"))
        .await;
    let grants = account.grants("web.task").await;
    assert_eq!((grants[0].as_str(), grants.len()), ("s3:GetObject s3:::a/*", 5));
    assert!(grants[1..].iter().all(|grant| grant.starts_with("ssmmessages:")), "{grants:?}");
    assert!(account.grants("web.execution").await.contains(&"sns:Publish *".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn only_the_difference_in_policies_is_written() {
    let with = |policies: &str| web(&format!("iam: {{policies: [{policies}]}}"));
    let account = Account::platform_with(&with("'${READER}'")).await;
    assert_eq!(
        account.writes_of(&with("'${WRITER}', '${READER}'")).await,
        ["AttachRolePolicy", "TagResource"]
    );
    assert_eq!(account.writes_of(&with("'${READER}', '${WRITER}'")).await, ["TagResource"]);
    assert_eq!(account.writes_of(&with("'${WRITER}'")).await, ["TagResource", "DetachRolePolicy"]);
    assert_says(&account.sent("DetachRolePolicy").to_string(), &["policy/reader"]);
}

#[tokio::test(start_paused = true)]
async fn a_boundary_is_on_every_role_from_its_creation_and_can_be_lifted() {
    let unbounded = web("capacity: pool, exec: true, volumes: {disk: {ebs: 10}}")
        + "capacity: {pool: {instance_type: m6i.large}}\n";
    let account =
        Account::platform_with(&format!("{unbounded}iam: {{permissions_boundary: '${{BOUNDARY}}'}}\n")).await;
    let created = account.writes().into_iter().filter(|call| call.operation == "CreateRole");
    let boundaries: Vec<_> = created.map(|call| call.input["PermissionsBoundary"].clone()).collect();
    assert_eq!(boundaries, ["arn:aws:iam::123456789012:policy/boundary"; 4]);
    assert_eq!(account.writes_of(&unbounded).await, ["DeleteRolePermissionsBoundary"; 4]);
}

#[tokio::test(start_paused = true)]
async fn with_all_roles_given_nothing_is_written_to_iam() {
    let manifest = web(
        "exec: true, http: {public: true}, secrets: {A: {secret: sealed}}, count: {max: 2, cpu_percent: 50},
        iam: {task_role: app, execution_role: 'arn:aws:iam::123456789012:role/starter'}",
    );
    let account = Account::platform_with(&manifest).await;
    let roles = json!({"taskRoleArn": "arn:aws:iam::123456789012:role/app",
        "executionRoleArn": "arn:aws:iam::123456789012:role/starter"});
    assert_holds(&account.definition("web").await, roles);
    account.remove(&manifest).await;
    assert_eq!(
        account.writes().iter().find(|call| call.service == Service::Iam).map(|call| &call.operation),
        None
    );
}

#[tokio::test(start_paused = true)]
async fn on_a_host_the_execution_role_can_be_left_out() {
    let account = Account::platform_with(&web_on_hosts("iam: {execution_role: false}")).await;
    assert_eq!(account.definition("web").await.get("executionRoleArn"), None);
    assert!(!account.has("role/web.execution"));
}

#[tokio::test(start_paused = true)]
async fn a_grant_outlives_its_last_use_by_one_release() {
    let account =
        Account::platform_with(&web("image: '${ECR}/other:v1', secrets: {A: {secret: sealed}}")).await;
    let wide = account.grants("web.execution").await;
    assert_says(&wide.join("\n"), &["repository/other", "secret:sealed", "kms:Decrypt"]);
    account.converge(&web("")).await;
    assert_eq!(account.grants("web.execution").await, wide);

    // A release that fails moves nothing on: the last good revision is still the one before it.
    let failed = account.fork();
    assert_eq!(failed.up(&web("image: 'nginx:sim-missing'")).await.ending, Ending::Failed);
    assert_eq!(failed.tasks_of("web").await, 1);

    account.converge(&web("image: 'nginx:2'")).await;
    assert!(account.grants("web.execution").await.iter().all(|grant| grant.starts_with("logs:")));
}

#[tokio::test(start_paused = true)]
async fn a_failed_release_leaves_the_serving_revision_all_that_it_needs() {
    let first = web("secrets: {A: {secret: sealed}}, exec: true,
        iam: {policies: '${READER}', statements: [{actions: 's3:*', resources: '*'}]},
        volumes: {files: {efs: true}}, mounts: {files: /files}");
    let account = Account::platform_with(&first).await;
    let before = (account.grants("web.execution").await, account.grants("web.task").await);
    assert_eq!(account.up(&web("image: 'nginx:sim-missing'")).await.ending, Ending::Failed);
    assert_eq!((account.grants("web.execution").await, account.grants("web.task").await), before);
    let request = json!({"RoleName": account.role_name("web.task")});
    let attached = account.read::<iam::ListAttachedRolePolicies>(request).await;
    assert_holds(&attached["AttachedPolicies"], json!([{"PolicyName": "reader"}]));
    account.converge(&edit(&first, "exec: true", "exec: true, count: 2")).await;
}

#[tokio::test(start_paused = true)]
async fn a_role_that_is_replaced_by_a_given_one_stays_for_a_rollback() {
    let account = Account::platform_with(&web("exec: true")).await;
    let given = "exec: true, iam: {task_role: app, execution_role: starter}";
    account.keeping("web", 1, account.converge(&web(given))).await;
    assert!(account.has("role/web.execution") && account.has("role/web.task"));
    account.converge(&web(&format!("{given}, image: 'nginx:2'"))).await;
    assert!(!account.has("role/web.execution") && !account.has("role/web.task"));
}

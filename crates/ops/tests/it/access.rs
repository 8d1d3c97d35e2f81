//! Least access: for hosts, for file systems, and behind someone's sign-in.

use ecsmith_aws::{ec2, efs, elbv2, iam};
use ecsmith_engine::{Mark, PlanOptions};
use serde_json::{Value, json};

use crate::account::*;
use crate::platform::*;

const FILES: &str = "volumes: {files: {efs: true}}, mounts: {files: /files}";
const SECURE: &str = "host: shop.example.com, certificate: '${CERTIFICATE}', public: true";

async fn file_system(account: &Account) -> Value {
    json!({"FileSystemId": account.outputs(&web(FILES)).await.storage.file_systems["web.files"]})
}

async fn policy_of_files(account: &Account) -> Option<String> {
    let request = ecsmith_aws::Structure::from_json(file_system(account).await).unwrap();
    account.aws().call::<efs::DescribeFileSystemPolicy>(request).await.ok()?.policy
}

#[tokio::test(start_paused = true)]
async fn each_role_trusts_only_its_own_account_and_hosts_read_no_parameter() {
    let manifest = web("capacity: hosts, memory: 512, exec: true")
        + "capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 2}}\n"
        + "jobs: {report: {from: web, schedule: '@daily'}}\n";
    let account = Account::platform_with(&manifest).await;
    for call in account.writes().iter().filter(|call| call.operation == "CreateRole") {
        let trust = call.input["AssumeRolePolicyDocument"].as_str().unwrap();
        assert!(
            trust.contains("ec2.amazonaws.com") || trust.contains(r#""aws:SourceAccount":"123456789012""#)
        );
    }
    let request = json!({"RoleName": account.role_name("hosts.host")});
    let attached = account.read::<iam::ListAttachedRolePolicies>(request).await.to_string();
    assert!(attached.contains("AmazonEC2ContainerServiceforEC2Role") && !attached.contains("SSM"));
    let grants = account.grants("hosts.host").await;
    assert!(
        grants.iter().all(|it| it.starts_with("ssmmessages:") || it == "ssm:UpdateInstanceInformation *")
    );
    assert!(!grants.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_group_is_closed_even_while_aws_does_not_know_it_yet() {
    let account = Account::platform();
    account.change_world(|world| world.quirks.stale_reads = Some(std::time::Duration::from_secs(8)));
    let manifest = web("count: 0, egress: []");
    account.up(&manifest).await;
    pass(30).await;
    assert_eq!(account.rules("service.web").await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_file_system_admits_only_its_tasks_roles_and_root_only_where_needed() {
    let account = Account::platform_with(&web(FILES)).await;
    assert_says(&policy_of_files(&account).await.unwrap(), &["aws:SecureTransport", "Deny"]);
    assert_says(&account.grants("web.task").await.concat(), &["ClientRootAccess"]);
    let unprivileged = Account::platform_with(&edit(&web(FILES), "efs: true", "efs: {owner: '1:1'}")).await;
    assert!(!unprivileged.grants("web.task").await.concat().contains("ClientRootAccess"));
}

#[tokio::test(start_paused = true)]
async fn a_running_stack_gets_its_policy_after_the_grants_and_loses_no_task() {
    let account = Account::platform_with(&web(FILES)).await;
    by_hand::<efs::DeleteFileSystemPolicy>(&account, file_system(&account).await).await;
    let mut policy = account.policy("web.task").await;
    policy["Statement"].as_array_mut().unwrap().retain(|it| it["Sid"] != "MountEfsAsRoot");
    let request = json!({"RoleName": account.role_name("web.task"), "PolicyName": "ecsmith",
        "PolicyDocument": policy.to_string()});
    by_hand::<iam::PutRolePolicy>(&account, request).await;

    let written = account.keeping("web", 1, account.writes_of(&web(FILES))).await;
    assert_eq!(written, ["PutRolePolicy", "PutFileSystemPolicy"]);
}

#[tokio::test(start_paused = true)]
async fn someones_policy_stays_and_ours_waits_while_someones_group_is_admitted() {
    let base = Account::platform_with(&web(FILES)).await;
    let (account, mut request) = (base.fork(), file_system(&base).await);
    let theirs = json!({"Version": "2012-10-17", "Statement": [{"Sid": "Theirs", "Effect": "Allow",
        "Principal": {"AWS": "*"}, "Action": "elasticfilesystem:Client*", "Resource": "*"}]});
    request["Policy"] = theirs.to_string().into();
    by_hand::<efs::PutFileSystemPolicy>(&account, request).await;
    assert_eq!(account.writes_of(&web(FILES)).await, [""; 0]);
    assert_says(&policy_of_files(&account).await.unwrap(), &["Theirs"]);

    by_hand::<efs::DeleteFileSystemPolicy>(&base, file_system(&base).await).await;
    let rule = json!([{"IpProtocol": "tcp", "FromPort": 2049, "ToPort": 2049,
        "UserIdGroupPairs": [{"GroupId": "sg-db"}]}]);
    let group = base.id("security_group/file_system.web.files");
    by_hand::<ec2::AuthorizeSecurityGroupIngress>(&base, json!({"GroupId": group, "IpPermissions": rule}))
        .await;
    assert_says(&base.warnings(&web(FILES)).await, &["gets no policy", "sg-db"]);
    assert!(!changes(&base.plan(&web(FILES)).await).concat().contains("file_system_policy"));
}

/// A stack whose rule someone has put a sign-in on, and that rule.
async fn behind_a_sign_in(manifest: &str) -> (Account, String) {
    let account = Account::platform_with(manifest).await;
    let arn = account.id("listener_rule/public.web.https").unwrap();
    let rule = account.read::<elbv2::DescribeRules>(json!({"RuleArns": [arn]})).await;
    let mut forward = rule["Rules"][0]["Actions"][0].clone();
    forward["Order"] = 2.into();
    let provider = "https://id.example.com";
    let sign_in = json!({"Type": "authenticate-oidc", "Order": 1, "AuthenticateOidcConfig": {
        "Issuer": provider, "AuthorizationEndpoint": provider, "TokenEndpoint": provider,
        "UserInfoEndpoint": provider, "ClientId": "shop", "ClientSecret": "hunter2"}});
    by_hand::<elbv2::ModifyRule>(&account, json!({"RuleArn": arn, "Actions": [sign_in, forward]})).await;
    (account, arn)
}

#[tokio::test(start_paused = true)]
async fn an_authentication_action_is_no_drift_and_outlasts_every_change_of_its_rule() {
    let routed = |keys: &str, more: &str| web(&format!("http: {{{SECURE}, {keys}}}, {more}"));
    let (base, arn) = behind_a_sign_in(&routed("path: /a/*", "count: 1")).await;
    assert_eq!(changes(&base.plan(&routed("path: /a/*", "count: 1")).await), [""; 0]);
    let table = [
        routed("path: /*", "count: 1"),
        routed("path: /a/*, health_check: /up", "count: 1"),
        routed("path: /a/*, protocol: http2", "count: 1"),
        routed("path: /a/*", "deploy: {strategy: blue-green, bake: 0m}"),
    ];
    each(table, async |manifest| {
        let account = base.fork();
        account.converge(manifest).await;
        account.converge(&edit(manifest, "nginx:1", "nginx:2")).await;
        let rule = account.read::<elbv2::DescribeRules>(json!({"RuleArns": [arn]})).await;
        assert_eq!(rule["Rules"][0]["Actions"][0]["Type"], "authenticate-oidc");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_would_go_round_an_authentication_action_is_refused() {
    let keys = format!("http: {{{SECURE}, path: /a/*}}");
    let (account, _) = behind_a_sign_in(&web(&keys)).await;
    for manifest in [shop(&[("site", &keys)]), edit(&web(&keys), "/a/*", "[/b/*, /a/*]")] {
        assert_says(&account.refused(&manifest).await, &["would no longer have to"]);
    }
    let another = edit(&web(&keys), "/a/*", "[/a/*, /b/*]");
    account.try_plan(&another, PlanOptions::default()).await.unwrap();
    assert_eq!(account.marked(&another, Mark::Public).await, ["listener_rule/public.web.2.https"]);
}

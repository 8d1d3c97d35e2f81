//! Secrets reach a task by reference, and only ECS ever reads them.

use ecsmith_engine::{Ending, PlanOptions};
use serde_json::json;

use crate::account::*;
use crate::platform::*;

#[tokio::test(start_paused = true)]
async fn every_way_to_name_a_secret_gives_its_whole_arn_and_a_grant_for_just_that() {
    let manifest = web("secrets: {
        NAME: {secret: app-secret}, KEY: {secret: database, key: password},
        STAGE: {secret: database, version_stage: AWSCURRENT},
        WHOLE: '${SECRETS}:registry-AbCdEf', PARTIAL: '${SECRETS}:registry',
        TAIL: '${SECRETS}:database-AbCdEf:user::',
        PATH: {parameter: /shop/token}, BARE: {parameter: plain},
        ARN: 'arn:aws:ssm:us-east-1:123456789012:parameter/shop/token'}");
    let account = Account::platform_with(&manifest).await;
    let secrets = &account.container("web").await["secrets"];
    for (name, ending) in [
        ("NAME", "secret:app-secret-AbCdEf"),
        ("KEY", "secret:database-AbCdEf:password::"),
        ("STAGE", "secret:database-AbCdEf::AWSCURRENT:"),
        ("WHOLE", "secret:registry-AbCdEf"),
        ("PARTIAL", "secret:registry-AbCdEf"),
        ("TAIL", "secret:database-AbCdEf:user::"),
        ("PATH", "parameter/shop/token"),
        ("BARE", "parameter/plain"),
        ("ARN", "parameter/shop/token"),
    ] {
        let secret = named(secrets, name);
        assert!(
            secret["valueFrom"].as_str().unwrap().ends_with(&format!(":123456789012:{ending}")),
            "{secret}"
        );
    }
    let expected = [
        "secretsmanager:GetSecretValue secretsmanager…secret:app-secret-AbCdEf",
        "secretsmanager:GetSecretValue secretsmanager…secret:database-AbCdEf",
        "secretsmanager:GetSecretValue secretsmanager…secret:registry-AbCdEf",
        "ssm:GetParameters ssm…parameter/plain",
        "ssm:GetParameters ssm…parameter/shop/token",
    ];
    assert_eq!(account.grants("web.execution").await[2..], expected);

    for call in account.sandbox.calls() {
        let reads_values =
            call.operation.starts_with("GetSecret") || call.operation.starts_with("GetParameter");
        let named = call.input.to_string();
        assert!(!reads_values || named.contains("/ecsmith/"), "{} {named}", call.operation);
    }
}

#[tokio::test(start_paused = true)]
async fn a_customer_key_may_be_used_only_through_the_service_that_holds_the_secret() {
    let cases = [("{secret: sealed}", "secretsmanager"), ("{parameter: /shop/sealed}", "ssm")];
    each(cases, async |(secret, service)| {
        let account = Account::platform_with(&web(&format!("secrets: {{A: {secret}}}"))).await;
        let grants = account.grants("web.execution").await;
        assert_eq!(grants[0], "kms:Decrypt kms…key/11111111-1111-1111-1111-111111111111");
        let via = json!({"kms:ViaService": format!("{service}.us-east-1.amazonaws.com")});
        assert_says(&account.policy("web.execution").await.to_string(), &[&via.to_string()]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_check_that_is_denied_is_a_warning_and_the_manifest_can_say_the_rest() {
    let account = Account::platform();
    account.deny(&[
        "secretsmanager:DescribeSecret",
        "ssm:DescribeParameters",
        "kms:DescribeKey",
        "ecr:DescribeImages",
    ]);
    let manifest = web("image: '${ECR}/app:v1', secrets: {
        A: {secret: '${SECRETS}:sealed-AbCdEf', kms_key: 11111111-1111-1111-1111-111111111111},
        B: {parameter: /shop/token}, C: {secret: database, key: password}}");
    let denied = [
        "denied secretsmanager:DescribeSecret",
        "denied ssm:DescribeParameters",
        "denied ecr:DescribeImages",
    ];
    assert_says(&account.warnings(&manifest).await, &denied);
    account.converge(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn what_is_missing_stops_the_plan_but_not_one_that_starts_no_task() {
    let account = Account::platform();
    let manifest =
        web("image: '${ECR}/app:v9', secrets: {A: {secret: nope}, B: {secret: gone}, C: {parameter: /nope}}");
    let expected = [
        "services.web.image: there is no image",
        "services.web.secrets.A: there is no secret `nope`",
        "services.web.secrets.B: there is no secret `gone`",
        "services.web.secrets.C: there is no parameter `/nope`",
    ];
    assert_says(&account.refused(&manifest).await, &expected);
    assert_eq!(account.operations_written(), [""; 0]);

    let report = account.up_with(&manifest, PlanOptions { no_services: true, ..Default::default() }).await;
    assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
}

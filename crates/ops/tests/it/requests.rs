//! What a large stack costs in requests, and that reading it in bulk misses nothing.

use ecsmith_aws::iam;
use serde_json::json;

use crate::account::*;

const SERVICES: usize = 50;

fn many() -> String {
    let service = |it| format!("  s{it}: {{image: 'app:1', port: 80, http: {{path: /s{it}/*}}}}\n");
    format!("name: shop\nservices:\n{}", String::from_iter((0..SERVICES).map(service)))
}

fn calls(account: &Account, operation: &str) -> usize {
    account.sandbox.calls().iter().filter(|call| call.operation == operation).count()
}

#[tokio::test(start_paused = true)]
async fn roles_that_are_read_in_bulk_show_the_same_drift_as_one_by_one() {
    let (account, manifest) = (Account::running(&many()).await, many());
    account.sandbox.clear_calls();
    assert_eq!(account.plan(&manifest).await.changes, []);
    assert_eq!([calls(&account, "GetAccountAuthorizationDetails"), calls(&account, "GetRolePolicy")], [1, 0]);

    let listed = account.read::<iam::ListRoles>(json!({"PathPrefix": "/ecsmith/"})).await;
    let role = |index: usize| listed["Roles"][index]["RoleName"].clone();
    let managed = "arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy";
    let wide = json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]});
    let trust = json!({"Version": "2012-10-17", "Statement": [
        {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]});
    for (index, name) in [(0, "ecsmith"), (1, "theirs")] {
        let request =
            json!({"RoleName": role(index), "PolicyName": name, "PolicyDocument": wide.to_string()});
        by_hand::<iam::PutRolePolicy>(&account, request).await;
    }
    by_hand::<iam::AttachRolePolicy>(&account, json!({"RoleName": role(2), "PolicyArn": managed})).await;
    by_hand::<iam::PutRolePermissionsBoundary>(
        &account,
        json!({"RoleName": role(3), "PermissionsBoundary": managed}),
    )
    .await;
    by_hand::<iam::UpdateAssumeRolePolicy>(
        &account,
        json!({"RoleName": role(4), "PolicyDocument": trust.to_string()}),
    )
    .await;
    let in_bulk = account.plan(&manifest).await.changes;
    assert_eq!(in_bulk.len(), 5, "{in_bulk:#?}");

    // As under a policy that an earlier release printed.
    let statements = json!([
        {"Effect": "Allow", "Action": "*", "Resource": "*"},
        {"Effect": "Deny", "Action": "iam:GetAccount*", "Resource": "*"},
    ]);
    let policy = json!({"Version": "2012-10-17", "Statement": statements});
    account.change_world(|world| world.caller_policies = vec![policy.try_into().unwrap()]);
    account.sandbox.clear_calls();
    assert_eq!(account.plan(&manifest).await.changes, in_bulk);
    assert_eq!(calls(&account, "GetRolePolicy"), SERVICES);
}

#[tokio::test(start_paused = true)]
async fn an_account_of_many_more_roles_is_not_read_whole() {
    let roles = Vec::from_iter((0..900).map(|it| format!("theirs-{it}: {{}}")));
    let account = Account::in_world(&format!("existing: {{roles: {{{}}}}}", roles.join(", ")));
    account.converge(&many()).await;
    assert_eq!(account.plan(&many()).await.changes, []);
    assert_eq!(calls(&account, "GetAccountAuthorizationDetails"), 0);
}

#[tokio::test(start_paused = true)]
async fn doctor_makes_at_most_eight_requests_a_service() {
    let account = Account::running(&many()).await;
    account.sandbox.clear_calls();
    assert_eq!(account.diagnose(&many()).await, None);
    assert!(account.sandbox.calls().len() <= 8 * SERVICES, "{}", account.sandbox.calls().len());
}

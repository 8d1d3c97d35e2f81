//! Users' accounts hold these names and tags. If this snapshot changes, an upgrade replaces or
//! loses their resources, so a change needs a new format version and a migration.

use crate::account::*;

#[tokio::test(start_paused = true)]
async fn format_1() {
    let manifest = format!("{SHOP}protect: true\nenvironments: {{prod: {{}}}}\n");
    let account = Account::new().in_env("prod");
    account.converge(&manifest).await;

    let members = [
        "Name",
        "GroupName",
        "CidrBlock",
        "RoleName",
        "Path",
        "PolicyName",
        "Priority",
        "clusterName",
        "family",
        "serviceName",
        "logGroupName",
    ];
    let mut lines: Vec<_> = account
        .writes()
        .iter()
        .flat_map(|call| {
            members.iter().filter_map(|member| {
                Some(format!("{} {member}: {}", call.operation, call.input.get(member)?))
            })
        })
        .chain(account.inventory().into_iter().map(|item| format!("{:?}", item.tags)))
        .collect();
    lines.sort();
    lines.dedup();
    insta::assert_snapshot!(lines.join("\n"));
}

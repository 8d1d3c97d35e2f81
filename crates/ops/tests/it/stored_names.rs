//! Users' accounts hold these names and tags. If this snapshot changes, an upgrade replaces or
//! loses their resources, so a change needs a new format version and a migration.

use crate::account::*;
use crate::platform::*;

#[tokio::test(start_paused = true)]
async fn format_1() {
    let manifest = format!("{SHOP}protect: true\nenvironments: {{prod: {{}}}}\n");
    let account = Account::new().in_env("prod");
    account.converge(&manifest).await;
    insta::assert_snapshot!(stored(&account));
}

#[tokio::test(start_paused = true)]
async fn format_1_of_storage_discovery_domains_and_records() {
    let keys = "http: [{public: true, domain: shop.example.com},
        {load_balancer: shared, host: a.example.com}], nlb: true,
        discovery: true, service_connect: true, exec: true, connects_to: [{security_group: sg-db, port: 5432}],
        volumes: {files: {efs: {owner: '1:1'}}, disk: {ebs: 10}}, mounts: {files: /files},
        count: {max: 2, cpu_percent: 50, metric: {namespace: A, name: B, target: 1},
        schedules: [{schedule: '@daily', min: 2}]}";
    let rest = "cluster: {existing: platform}\nload_balancers: {shared: {listener: '${LISTENER}'}}
naming: {task_definition: [stack, name]}\nprotect: true\n";
    let account = Account::platform_with(&(web(keys) + rest)).await;
    account.converge("name: base\nnetwork: {nat: none, zones: 1, endpoints: [s3, logs]}\n").await;
    insta::assert_snapshot!(stored(&account));
}

fn stored(account: &Account) -> String {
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
        "CreationToken",
        "ScheduledActionName",
        "Value",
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
    // A release's id comes from the time.
    for line in &mut lines {
        if let Some(at) = line.find(" id=") {
            line.replace_range(at + 4..at + 16, "ID");
        }
    }
    lines.sort();
    lines.dedup();
    lines.join("\n")
}

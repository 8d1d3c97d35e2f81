//! What resources are called, and the outputs that tell other tools.

use serde_json::json;

use crate::account::*;
use crate::platform::*;

const ROUTED: &str = "http: {public: true}, exec: true";

#[tokio::test(start_paused = true)]
async fn each_kind_can_have_its_own_order_of_parts() {
    let naming = "environments: {prod: {}}
naming: {labels: {org: Acme, unit: [a, b]}, order: [org, stack, name], service: [name],
    role: [org, region, unit, name], case: lower, tags: [org]}
";
    let account = Account::platform().in_env("prod");
    account.converge(&(web(ROUTED) + naming)).await;
    assert_eq!(account.sent("CreateService")["serviceName"], "web");
    assert_eq!(account.sent("RegisterTaskDefinition")["family"], "acme-shop-prod-web");
    assert!(account.role_name("web.task").starts_with("acme-us-east-1-a-b-web-task-"));
    assert_says(&account.sent("CreateTargetGroup")["Name"].to_string(), &["\"acme-shop-prod-web-"]);
    assert_eq!(account.of_kind("service")[0].tags["org"], "Acme");
    account.remove(&(web(ROUTED) + naming)).await;
}

#[tokio::test(start_paused = true)]
async fn renaming_anything_but_a_balancer_loses_no_request() {
    let keys = format!(
        "{ROUTED}, allow: [web], connects_to: [{{security_group: sg-db, port: 5432}}], discovery: true,
        volumes: {{files: {{efs: true}}}}, mounts: {{files: /files}}, count: {{max: 2, requests: 100}}"
    );
    let base = Account::platform_with(&web(&keys)).await;
    let url = base.url(&web("")).await;
    each(["service", "task_definition", "role", "security_group", "target_group"], async |kind| {
        let (account, renamed) =
            (base.fork(), web(&keys) + &format!("naming: {{labels: {{org: acme}}, {kind}: [org, name]}}\n"));
        account.change_serving(&renamed, &url).await;
        assert_says(&format!("{:?}", account.inventory()), &["acme-web"]);
        account.fork().remove(&renamed).await;
        account.change_serving(&web(&keys), &url).await;
        account.remove(&renamed).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_rename_that_is_cut_short_or_fails_goes_on_without_downtime() {
    each(["[org, name]", "[name, org]"], async |order| {
        let renamed = web(ROUTED) + &format!("naming: {{labels: {{org: zed}}, service: {order}}}\n");
        for (image, patience) in [("nginx:1", 10), ("nginx:1", 50), ("nginx:sim-crash", 3600)] {
            let account = Account::platform_with(&web(ROUTED)).await;
            let (url, first) = (account.url(&web("")).await, edit(&renamed, "nginx:1", image));
            let proposal = account.try_plan(&first, Default::default()).await.unwrap();
            account.apply(&first, proposal, pass(patience)).await;
            assert_eq!(account.of_kind("service").len(), 2);
            assert_eq!(account.downtime(&renamed).await, [""; 0]);
            account.converge_serving(&renamed, &url).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_file_system_admits_the_old_tasks_until_its_renamed_group_has_taken_over() {
    let manifest = web("volumes: {files: {efs: true}}, mounts: {files: /files}");
    let account = Account::platform_with(&manifest).await;
    account.sandbox.clear_calls();
    account.converge(&(manifest + "naming: {security_group: [name]}\n")).await;
    let order = account.writes().into_iter().filter_map(|call| match call.operation.as_str() {
        "ModifyMountTargetSecurityGroups" => {
            Some(format!("{} groups", call.input["SecurityGroups"].as_array()?.len()))
        }
        "UpdateService" => Some(call.operation),
        _ => None,
    });
    assert_eq!(order.collect::<Vec<_>>(), ["2 groups", "2 groups", "UpdateService", "1 groups", "1 groups"]);
}

#[tokio::test(start_paused = true)]
async fn renaming_a_balancer_is_downtime_since_its_address_changes() {
    let account = Account::platform_with(&web(ROUTED)).await;
    let renamed = web(ROUTED) + "naming: {order: [name, stack], delimiter: _, case: title, max_length: 20}\n";
    assert!(account.downtime(&renamed).await.contains(&"load_balancer/public".to_owned()));
    account.converge(&renamed).await;
    assert_eq!(account.served_by(&account.url(&renamed).await), "Web_Shop");
    account.remove(&renamed).await;
}

#[tokio::test(start_paused = true)]
async fn the_outputs_of_a_service() {
    let manifest = web(&format!("{ROUTED}, discovery: true, security_groups: sg-ec5"));
    let account = Account::platform_with(&manifest).await;
    let (outputs, described) = (json!(account.outputs(&manifest).await), account.described("web").await);
    let role = |name: &str| {
        let role = account.role_name(name);
        json!({"name": role, "arn": account.id(&format!("role/{name}")), "policy_name": "ecsmith",
            "policy_id": format!("{role}:ecsmith")})
    };
    let definition = account.definition("web").await;
    let expected = json!({
        "name": "web", "arn": described["serviceArn"], "service_role_arn": described["roleArn"],
        "dns_name": "web.shop.internal", "log_group": "/ecsmith/shop/web",
        "security_group_id": account.id("security_group/service.web"),
        "target_group_arns": [account.id("target_group/public.web")],
        "task_definition_arn": definition["taskDefinitionArn"], "task_definition_family": definition["family"],
        "task_definition_revision": 1, "execution_role": role("web.execution"), "task_role": role("web.task"),
    });
    assert_holds(&outputs["services"]["web"], expected);
    assert!(!outputs["services"].to_string().contains("null"), "{outputs}");
    assert_holds(
        &outputs,
        json!({"cluster_name": "shop", "namespace_name": "shop.internal", "network": {"vpc_id": "vpc-1"}}),
    );
}

//! Whole stacks as people write them go up, plan empty and come down.

use crate::account::*;

#[tokio::test(start_paused = true)]
async fn three_containers_with_secrets_storage_discovery_and_scaling() {
    let manifest = include_str!("../../../../examples/multi-container.yaml");
    let account = Account::in_world(include_str!("../../../../examples/worlds/multi-container.yaml"));
    assert_eq!(account.warnings(manifest).await, "");
    account.converge(manifest).await;
    assert_eq!(account.tasks_of("site").await, 2);
    assert_eq!(account.served_by(&account.url(manifest).await), "site");
    assert_eq!(account.sandbox.with(|simulator| simulator.resolve("site.cms.internal")).len(), 2);
    account.remove(manifest).await;
}

#[tokio::test(start_paused = true)]
async fn bridged_tasks_get_no_network_configuration_group_or_legacy_role() {
    let (manifest, account) = (include_str!("../../../../examples/bridge.yaml"), Account::new());
    assert_eq!(account.warnings(manifest).await, "");
    account.converge(manifest).await;
    assert_eq!(account.tasks_of("jenkins").await, 1);
    assert_eq!(account.tasks_of("filebeat").await, account.hosts().await.len() as i64);
    let url = account.url(manifest).await;
    assert_eq!(account.sandbox.with(|simulator| simulator.browse_inside(&url)).unwrap().service, "jenkins");
    assert!(
        account.sandbox.with(|simulator| simulator.resolve("jenkins.ci.internal"))[0].port >= Some(32768)
    );

    for call in account.writes().iter().filter(|call| call.input.get("taskDefinition").is_some()) {
        assert_eq!((call.input.get("networkConfiguration"), call.input.get("role")), (None, None));
    }
    assert!(!account.has("security_group/service.jenkins") && !account.has("role/jenkins.service"));
    account.remove(manifest).await;
}

#[tokio::test(start_paused = true)]
async fn one_service_on_what_something_else_manages() {
    let manifest = include_str!("../../../../examples/existing.yaml");
    let account = Account::in_world(include_str!("../../../../examples/worlds/existing.yaml"));
    assert_eq!(account.warnings(manifest).await, "");
    account.converge(manifest).await;
    assert_eq!(account.tasks_of("api").await, 2);
    assert_eq!(account.served_by(&account.address_of("platform").await), "billing-api");
    let target = &account.sent("CreateService")["loadBalancers"][0];
    assert!(target["targetGroupArn"].is_string() && target.get("loadBalancerName").is_none(), "{target}");

    account.remove(manifest).await;
    for call in account.writes() {
        let is_theirs = ["Cluster", "Vpc", "Subnet", "TargetGroup", "Listener"]
            .iter()
            .any(|it| call.operation.contains(it));
        assert!(!is_theirs && call.input["RoleName"] != "billing-task", "{}", call.operation);
    }
}

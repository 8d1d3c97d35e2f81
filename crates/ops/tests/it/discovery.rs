//! Services find each other through Cloud Map and Service Connect.

use crate::account::*;
use crate::platform::*;

fn pair(api: &str, web: &str) -> String {
    shop(&[("api", &format!("allow: [web], {api}")), ("web", web)])
}

#[tokio::test(start_paused = true)]
async fn a_name_leads_to_the_tasks_and_the_namespace_goes_with_its_last_user() {
    let manifest = pair("discovery: true", "");
    let account = Account::platform_with(&manifest).await;
    assert_eq!(account.dial("web", "api.shop.internal", 80).unwrap(), "api");
    assert_eq!(
        account.outputs(&manifest).await.services["api"].dns_name.as_deref(),
        Some("api.shop.internal")
    );
    account.fork().remove(&manifest).await;
    account.keeping("api", 1, account.converge(&pair("", ""))).await;
    assert!(!account.has("namespace/main") && !account.has("registry/api"), "{:?}", account.keys());
}

#[tokio::test(start_paused = true)]
async fn a_names_every_setting_can_change() {
    let base = Account::platform_with(&pair("discovery: true", "")).await;
    let cases = [
        ("{ttl: 60}", "", "api.shop.internal"),
        ("{name: backend}", "", "backend.shop.internal"),
        ("true", "namespace: shop.local\n", "api.shop.local"),
        ("true", "namespace: {existing: corp.internal}\n", "shop-api.corp.internal"),
        ("{registry: '${REGISTRY}'}", "", "legacy.corp.internal"),
    ];
    each(cases, async |(discovery, namespace, name)| {
        let (account, edited) = (base.fork(), pair(&format!("discovery: {discovery}"), "") + namespace);
        account.keeping("api", 1, account.converge(&edited)).await;
        assert_eq!(account.dial("web", name, 80).unwrap(), "api");
        account.fork().remove(&edited).await;
        account.keeping("api", 1, account.converge(&pair("discovery: true", ""))).await;
        assert_eq!(account.keys(), base.keys());
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn another_type_of_record_is_downtime_since_cloud_map_cannot_change_it() {
    let account = Account::platform_with(&pair("discovery: true", "")).await;
    let manifest = pair("discovery: {type: SRV}", "");
    assert_eq!(account.downtime(&manifest).await, ["registry/api"]);
    assert_eq!(account.up(&manifest).await.ending, ecsmith_engine::Ending::Done);
    assert_eq!(account.plan(&manifest).await.changes, []);
    assert_eq!(account.sandbox.with(|simulator| simulator.resolve("api.shop.internal"))[0].port, Some(80));
}

#[tokio::test(start_paused = true)]
async fn a_client_starts_after_the_services_that_it_calls() {
    let both = "service_connect: true, discovery: true";
    each([(both, "service_connect: client"), (both, "service_connect: true")], async |(api, web)| {
        let account = Account::platform_with(&pair(api, web)).await;
        assert_eq!(account.dial("web", "api", 80).unwrap(), "api");
        account.remove(&pair(api, web)).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_running_client_learns_of_a_new_endpoint_at_its_next_release() {
    let account = Account::platform_with(&pair("", "service_connect: client")).await;
    let offered = pair("service_connect: true", "service_connect: client");
    assert_says(&format!("{:?}", account.plan(&offered).await.changes), &["at their next release"]);
    account.converge(&offered).await;
    assert!(account.dial("web", "api", 80).is_err());
    let renamed = "service_connect: {endpoints: [{alias: backend, alias_port: 8080}]}";
    account.converge(&pair(renamed, "service_connect: client, image: 'nginx:2'")).await;
    assert_eq!(account.dial("web", "backend", 8080).unwrap(), "api");
}

#[tokio::test(start_paused = true)]
async fn service_connect_can_move_to_another_namespace_and_be_turned_off() {
    let manifest = pair("service_connect: true", "service_connect: client");
    let account = Account::platform_with(&manifest).await;
    account.converge(&format!("{manifest}namespace: shop.local\n")).await;
    assert_eq!(account.dial("web", "api", 80).unwrap(), "api");
    account.converge(&format!("{manifest}namespace: {{existing: ns-corp}}\n")).await;
    assert_eq!(account.dial("web", "shop-api", 80).unwrap(), "api");
    account.converge(&pair("", "")).await;
    assert!(account.dial("web", "shop-api", 80).is_err());
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_name_can_pass_to_another_service() {
    let named = |api: &str, web: &str| {
        pair(&format!("discovery: {{name: {api}}}"), &format!("discovery: {{name: {web}}}"))
    };
    let account = Account::platform_with(&named("x", "y")).await;
    account.converge(&named("y", "x")).await;
    assert_eq!(account.dial("web", "y.shop.internal", 80).unwrap(), "api");
    assert_eq!(account.outputs(&web("")).await.services["api"].dns_name.as_deref(), Some("y.shop.internal"));

    let renamed = edit(&named("y", "x"), "  api:", "  backend:");
    account.converge(&renamed).await;
    assert_eq!(account.dial("web", "y.shop.internal", 80).unwrap(), "backend");
    account.remove(&renamed).await;
}

#[tokio::test(start_paused = true)]
async fn a_replaced_service_gets_its_service_connect_names_back_in_the_same_run() {
    let base = Account::platform_with(&web("service_connect: true")).await;
    let replacements = [
        web("service_connect: true") + "cluster: {existing: platform}\n",
        web("service_connect: true, port: null, ports: [{port: 80, app_protocol: http}]"),
    ];
    each(replacements, async |manifest| {
        let account = base.fork();
        assert_eq!(account.downtime(manifest).await, ["service/web"]);
        account.converge(manifest).await;
    })
    .await;
}

//! A service's key changes.

use crate::account::*;
use crate::platform::*;
use crate::release_kit::{BLUE_GREEN, CODEDEPLOY, ROLLING};

#[tokio::test(start_paused = true)]
async fn a_renamed_service_takes_over_before_the_old_one_goes_and_needs_no_flag() {
    each([ROLLING, BLUE_GREEN], async |way| {
        let keys = format!("http: {{path: /*, public: true}}, deploy: {{{way}}}");
        let account = Account::platform_with(&web(&keys)).await;
        let url = account.url(&web(&keys)).await;
        account.change_serving(&shop(&[("site", &keys)]), &url).await;
        assert_eq!(account.served_by(&url), "site");
        assert!(!account.has("service/web"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_worker_is_renamed_only_if_its_successor_does_the_same_work() {
    let account = Account::platform_with(&web("command: [work]")).await;
    assert_eq!(account.downtime(&shop(&[("jobs", "command: [work]")])).await, [""; 0]);
    assert_eq!(account.downtime(&shop(&[("jobs", "command: [mail]")])).await, ["service/web"]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_renamed_under_one_service_name_keeps_the_service() {
    let table = [
        "count: 1".to_owned(),
        "http: {path: /*, public: true}".to_owned(),
        "http: {path: /*, public: true}, count: {min: 1, max: 3, cpu_percent: 50}".to_owned(),
        format!("http: {{path: /*, public: true}}, deploy: {{{BLUE_GREEN}}}"),
        format!("http: {{path: /*, public: true}}, deploy: {{{CODEDEPLOY}}}"),
        "discovery: true".to_owned(),
    ];
    each(table, async |keys| {
        let named = |key: &str| shop(&[(key, &format!("service_name: front, {keys}"))]);
        let account = Account::platform_with(&named("web")).await;
        let made = account.described("web").await["createdAt"].take();
        let is_downtime = !account.downtime(&named("site")).await.is_empty();
        if keys.contains("http") && !is_downtime {
            account.converge_serving(&named("site"), &account.url(&named("web")).await).await;
        } else {
            account.converge(&named("site")).await;
        }
        assert!(is_downtime || account.described("site").await["createdAt"] == made);
        assert_eq!(account.tasks_of("site").await, 1);
        account.remove(&named("site")).await;
    })
    .await;
}

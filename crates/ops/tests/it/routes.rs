use std::collections::BTreeMap;

use crate::account::*;

fn manifest(routes: &[(&str, &str)]) -> String {
    let service = |(name, http): &(&str, &str)| {
        format!("  {name}: {{image: x, port: 80, http: {{public: true, {http}}}}}\n")
    };
    format!("name: shop\nservices:\n{}", routes.iter().map(service).collect::<String>())
}

#[tokio::test(start_paused = true)]
async fn the_most_specific_path_wins_whatever_the_services_are_called() {
    let manifest = manifest(&[
        ("a", "path: [/*, /api/v1/legacy/*]"),
        ("b", "path: /api/*"),
        ("c", "path: /api/v1/*"),
        ("d", "path: /api/"),
    ]);
    let account = Account::running(&manifest).await;
    let url = account.url(&manifest).await;
    for (path, service) in
        [("/", "a"), ("/api/x", "b"), ("/api/v1/x", "c"), ("/api/v1/legacy/x", "a"), ("/api/", "d")]
    {
        assert_eq!(account.browse(&format!("{url}{path}")).unwrap().service, service, "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_exact_host_comes_before_wildcards_and_any_host_before_none() {
    let manifest = manifest(&[
        ("a", "path: /a/very/long/path"),
        ("b", "host: '*.example.com'"),
        ("c", "host: '*.eu.example.com'"),
        ("d", "host: Shop.eu.example.com"),
    ]);
    let account = Account::running(&manifest).await;
    let rules = account.writes().into_iter().filter(|call| call.operation == "CreateRule");
    let by_priority: BTreeMap<_, _> =
        rules.map(|call| (call.input["Priority"].as_i64(), call.input["Tags"].to_string())).collect();
    for (tags, service) in by_priority.values().zip(["d", "c", "b", "a"]) {
        assert_says(tags, &[&format!("listener_rule/public.{service}")]);
    }
    assert_eq!(
        account.outputs(&manifest).await.services["d"].url.as_deref(),
        Some("http://shop.eu.example.com")
    );
}

#[tokio::test(start_paused = true)]
async fn adding_and_dropping_routes_moves_no_other_rule() {
    let account =
        Account::running(&manifest(&[("m", "path: /m/*"), ("n", "path: /n/*"), ("root", "path: /*")])).await;
    let next = manifest(&[
        ("a", "path: /a/*"),
        ("deep", "path: /n/deep/*"),
        ("n", "path: /n/*"),
        ("root", "path: /*"),
    ]);
    let mut rules = changes(&account.plan(&next).await);
    rules.retain(|change| change.contains("listener_rule"));
    assert_eq!(
        rules,
        [
            "create listener_rule/public.a",
            "create listener_rule/public.deep",
            "delete listener_rule/public.m"
        ]
    );
    account.converge(&next).await;
}

#[tokio::test(start_paused = true)]
async fn two_services_can_swap_routes() {
    let account = Account::running(&manifest(&[("a", "path: /*"), ("b", "path: /api/*")])).await;
    let next = manifest(&[("a", "path: /api/*"), ("b", "path: /*")]);
    account.converge(&next).await;
    let url = account.url(&next).await;
    assert_eq!(account.browse(&format!("{url}/api/x")).unwrap().service, "a");
    assert_eq!(account.browse(&url).unwrap().service, "b");
}

//! What a variable puts into the manifest stays out of plans.

use ecsmith_engine::PlanOptions;
use ecsmith_ops::Proposal;

use crate::account::*;
use crate::platform::*;
use crate::release_kit::{ROLLBACK, Shop};

const PLACES: [&str; 11] = [
    "command: 'serve --token ${KEY}'",
    "entrypoint: [init, '${KEY}']",
    "health_check: {command: 'check --token=${KEY}'}",
    "http: {headers: {X-Key: '${KEY}'}}",
    "http: {health_check: '/up?key=${KEY}'}",
    "labels: {key: '${KEY}'}",
    "logs: {driver: splunk, options: {splunk-url: 'https://logs.example.com', splunk-token: '${KEY}'}}",
    "sidecars: {agent: {image: 'agent:1', command: [run, '${KEY}']}}",
    "raw: {container: {dockerLabels: {key: '${KEY}'}}}",
    "env: {KEY: '${KEY}'}",
    "secrets: {A: {secret: '${KEY}'}, B: {parameter: '/${KEY}'}}",
];

fn account() -> Account {
    let keys = "variables:\n  KEY: hunter2-first\n  NEXT: hunter2-second\n";
    let mut world = include_str!("platform.yaml").replace("variables:\n", keys);
    for name in ["hunter2-first", "hunter2-second", "plain", "plainer"] {
        world = world.replace("  secrets:\n", &format!("  secrets:\n    {name}: {{}}\n"));
        world = world.replace("  parameters:\n", &format!("  parameters:\n    /{name}: {{value: x}}\n"));
    }
    Account::in_world(&world)
}

fn all_of(proposal: &Proposal) -> String {
    format!("{:?} {:?} {:?}", proposal.plan.changes, proposal.notices, proposal.warnings)
}

async fn assert_hidden(account: &Account, manifest: &str) {
    let shown = all_of(&account.try_plan(manifest, PlanOptions::default()).await.unwrap());
    assert!(shown.contains("(hidden)") && !shown.contains("hunter2"), "{shown}");
    let options = PlanOptions { show_values: true, ..PlanOptions::default() };
    assert_says(&all_of(&account.try_plan(manifest, options).await.unwrap()), &["hunter2"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_is_hidden_as_it_comes_as_it_changes_and_as_it_goes() {
    each(PLACES, async |keys| {
        let account = account();
        assert_hidden(&account, &web(keys)).await;
        account.converge(&web(keys)).await;
        assert_hidden(&account, &web(&keys.replace("${KEY}", "${NEXT}"))).await;
        let mut shown = all_of(&account.plan_down(&web(keys), DELETE_DATA).await);
        for later in
            [keys.replace("${KEY}", "plain"), keys.replace("${KEY}", "plainer"), "count: 1".to_owned()]
        {
            shown += &all_of(&account.try_plan(&web(&later), PlanOptions::default()).await.unwrap());
            account.converge(&web(&later)).await;
        }
        assert!(!shown.contains("hunter2"), "{shown}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_rollback_shows_neither_revisions_value() {
    each([PLACES[0], PLACES[4], PLACES[6]], async |keys| {
        let shop = Shop::open_in(account(), &web(keys)).await;
        shop.account.converge(&web(&keys.replace("${KEY}", "${NEXT}"))).await;
        let shown = all_of(&shop.propose(&["web"], &ROLLBACK, PlanOptions::default()).await.unwrap());
        assert!(!shown.contains("hunter2"), "{shown}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_written_out_is_shown() {
    let proposal = account().try_plan(&web("command: [serve, --quick]"), PlanOptions::default()).await;
    assert_says(&all_of(&proposal.unwrap()), &["--quick"]);
}

#[tokio::test(start_paused = true)]
async fn a_malformed_task_definition_is_refused_without_its_values() {
    let table = [
        r#"{"containerDefinitions": [{"name": "web", "image": "a", "environment": "hunter2"}]}"#,
        r#"{"containerDefinitions": [{"name": "web", "image": "a", "environment": ["KEY=hunter2"]}]}"#,
        r#"{"containerDefinitions": [{"name": "web", "image": "a", "cpu": "hunter2"}]}"#,
        r#"{"containerDefinitions": [{"name": "web", "environment": [{"name": "A", "value": "hunter2}]}]}"#,
        r#"{"containerDefinitions": [{"name": "web", "environment": [{"name": "A", "value": hunter2"}]}"#,
    ];
    each(table.iter().enumerate(), async |(number, text)| {
        let path = file(&format!("malformed-{number}.json"), text);
        let words = account().refused(&bare(&format!("task_definition: '{path}'"))).await;
        assert!(!words.contains("hunter2"), "{words}");
    })
    .await;
}

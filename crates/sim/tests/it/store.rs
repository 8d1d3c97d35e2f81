//! The saved account.

use std::fs;
use std::sync::mpsc;

use ecsmith_aws::ecs;
use ecsmith_sim::store::{self, Account as Saved};
use ecsmith_sim::{Sandbox, Simulator, World};
use jiff::Timestamp;
use serde_json::json;

use crate::harness::{Account, wait};
use crate::stack::Stack;

fn load(contents: &str) -> Result<Option<Simulator>, store::StoreError> {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("sandbox.json"), contents).unwrap();
    Saved::open(dir.path(), || {})?.load()
}

#[tokio::test(start_paused = true)]
async fn a_saved_account_comes_back_and_reset_forgets_it() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join(store::DIRECTORY);
    assert!(!store::reset(&dir).unwrap() && !dir.exists());
    let stack = Stack::serving().await;
    Saved::open(&dir, || {}).unwrap().save(&stack.sandbox.snapshot()).unwrap();

    let loaded = Saved::open(&dir, || {}).unwrap().load().unwrap().unwrap();
    assert_eq!(loaded.inventory(), stack.sandbox.snapshot().inventory());
    assert_eq!(loaded.browse(&stack.url), stack.browse());
    assert!(store::reset(&dir).unwrap());
    assert!(Saved::open(&dir, || {}).unwrap().load().unwrap().is_none());
}

/// The fixture was saved in the middle of a rollout from web:1 to web:2. It must never be regenerated.
#[tokio::test(start_paused = true)]
async fn an_account_saved_in_format_1_still_loads_and_carries_on() {
    let simulator = load(include_str!("../fixtures/format-1.json")).unwrap().unwrap();
    let account = Account::of(Sandbox::resume(simulator), "us-east-1");
    wait(120).await;
    let service =
        call!(account, ecs::DescribeServices, {"cluster": "shop", "services": ["web"]})["services"][0].take();
    assert_eq!(
        (&service["deployments"][0]["rolloutState"], &service["runningCount"]),
        (&json!("COMPLETED"), &json!(2))
    );
    assert_has!(service["taskDefinition"], "web:2");
    assert_eq!(account.sandbox.snapshot().inventory().len(), 21);
}

#[test]
fn a_newer_or_damaged_file_says_how_to_start_again() {
    for (contents, expected) in [
        (r#"{"format": 2, "account": 0}"#, "has format 2"),
        (r#"{"format": 1, "account": {"regions": 0}}"#, "damaged"),
        ("{\"form", "damaged"),
        ("", "damaged"),
    ] {
        let error = load(contents).unwrap_err();
        assert_has!(error, expected);
        assert_has!(error, "`ecsmith sandbox reset`");
    }
}

#[test]
fn a_second_run_waits_for_the_first_and_sees_what_it_saved() {
    let dir = tempfile::tempdir().unwrap();
    let first = Saved::open(dir.path(), || panic!("nobody holds the lock")).unwrap();
    let (announce, waiting) = mpsc::channel();
    let path = dir.path().to_owned();
    let second = std::thread::spawn(move || {
        Saved::open(&path, || announce.send(()).unwrap()).unwrap().load().unwrap()
    });
    waiting.recv().unwrap();
    first.save(&Simulator::new(World { seed: 9, ..World::default() }, Timestamp::UNIX_EPOCH)).unwrap();
    drop(first);
    assert_eq!(second.join().unwrap().unwrap().world().seed, 9);
}

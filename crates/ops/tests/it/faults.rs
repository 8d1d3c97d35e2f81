//! AWS's bad days, and the caller's.

use std::collections::BTreeSet;

use ecsmith_engine::{Ending, FailureKind, PlanOptions};
use ecsmith_sim::{CallRecord, Fault, World};

use crate::account::*;

fn actions(calls: &[CallRecord]) -> BTreeSet<String> {
    calls.iter().map(|call| format!("{}:{}", call.service.iam_prefix(), call.operation)).collect()
}

/// Strikes the first call of every operation that a clean life cycle makes.
async fn assert_survives(fault: fn(&str) -> Fault) {
    let clean = Account::running(SHOP).await;
    let (keys, next) = (clean.keys(), edit(SHOP, "nginx:1", "nginx:2"));
    clean.converge(&next).await;
    clean.remove(SHOP).await;
    let faults = actions(&clean.sandbox.calls()).iter().map(|action| fault(action).on_call(1)).collect();

    let account = Account::with(World { faults, ..World::default() });
    account.converge(SHOP).await;
    assert_eq!(account.keys(), keys);
    assert_eq!(account.inventory().len(), keys.len(), "a revision was registered twice");
    account.converge(&next).await;
    account.remove(SHOP).await;
}

#[tokio::test(start_paused = true)]
async fn lost_replies_make_no_duplicates() {
    assert_survives(Fault::lost_reply).await;
}

#[tokio::test(start_paused = true)]
async fn server_errors_are_retried() {
    assert_survives(|action| Fault::error(action, 500, "InternalFailure")).await;
}

#[tokio::test(start_paused = true)]
async fn throttles_are_retried() {
    assert_survives(|action| Fault::error(action, 400, "Throttling")).await;
}

#[tokio::test(start_paused = true)]
async fn an_address_whose_gateways_interface_is_not_found_is_still_released() {
    let account = Account::running(SHOP).await;
    let fault = Fault::error("ec2:ReleaseAddress", 400, "InvalidNetworkInterfaceID.NotFound").on_call(1);
    account.change_world(|world| world.faults.push(fault));
    account.remove(SHOP).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_never_means_absent() {
    let base = Account::running(SHOP).await;
    base.sandbox.clear_calls();
    base.plan(SHOP).await;
    for action in actions(&base.sandbox.calls()) {
        let account = base.fork();
        account.change_world(|world| world.faults.push(Fault::error(&action, 500, "InternalFailure")));
        assert_says(&refusal(account.try_plan(SHOP, PlanOptions::default()).await), &[&action, "request id"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_write_is_named_and_the_next_run_goes_on_from_there() {
    let account = Account::with(World { denied: vec!["iam:CreateRole".into()], ..World::default() });
    let report = account.up(SHOP).await;
    assert_eq!((report.ending, report.failures[0].1.kind), (Ending::Failed, FailureKind::Denied));
    assert_says(&failures(&report), &["AWS denied iam:CreateRole", "request id", "allow the action"]);
    assert!(report.unfinished.iter().any(|step| step.key.to_string() == "service/web"));

    account.change_world(|world| world.denied.clear());
    account.converge(SHOP).await;
}

#[tokio::test(start_paused = true)]
async fn credentials_that_expire_end_the_run_at_once() {
    let account = Account::new();
    let expire = async {
        pass(30).await;
        account.change_world(|world| world.expired_credentials = true);
    };
    let (report, ()) = tokio::join!(account.up(SHOP), expire);
    assert_eq!((report.ending, report.failures.len()), (Ending::Failed, 1));
    assert_says(&failures(&report), &["credentials have expired"]);
    assert!(report.elapsed.as_secs() < 45);
}

#[tokio::test(start_paused = true)]
async fn the_wrong_account_is_refused_after_one_call() {
    let account = Account::new();
    let refused = refusal(account.stack(&format!("{SHOP}account: '999999999999'\n")).await);
    assert_says(&refused, &["for account 999999999999", "are for 123456789012", "--profile"]);
    assert_eq!(account.sandbox.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn zones_that_the_account_lacks_are_refused_with_those_it_has() {
    let refused = refusal(
        Account::new()
            .in_region("eu-west-1")
            .try_plan("name: shop\nnetwork: {zones: 5}\n", PlanOptions::default())
            .await,
    );
    assert_says(&refused, &["network.zones", "eu-west-1a, eu-west-1b, eu-west-1c"]);
}

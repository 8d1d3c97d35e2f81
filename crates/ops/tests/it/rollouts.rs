//! Success means that the release which this run started is serving.

use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_engine::{Ending, PlanOptions};
use ecsmith_ops::{Consent, Health, Outcome};
use ecsmith_sim::Behaviour;

use crate::account::*;

#[tokio::test(start_paused = true)]
async fn a_release_that_is_rolled_back_fails_and_says_why_and_what_is_live() {
    let base = Account::running(SHOP).await;
    let url = base.url(SHOP).await;
    for (tag, cause) in [
        ("sim-crash", ["exited with code 1", "log: ", "must keep running"]),
        ("sim-missing", ["CannotPullContainerError", "not found", "names a tag that exists"]),
        ("sim-oom", ["OutOfMemoryError", "code 137", "raise `memory`"]),
        ("sim-unhealthy", ["failed ELB health checks", "is unhealthy in", "http.health_check"]),
    ] {
        let account = base.fork();
        let report = account.up(&edit(SHOP, "nginx:1", &format!("nginx:{tag}"))).await;
        assert_eq!(report.ending, Ending::Failed, "{tag}");
        assert_says(&failures(&report), &cause);
        assert_says(&failures(&report), &[":2 ", "rolled back", ":1 is live, with 2 tasks"]);
        assert_eq!(account.browse(&url).unwrap().image, "nginx:1");

        // ECS is stable again, on the old revision.
        pass(900).await;
        assert_eq!(account.plan(SHOP).await.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_bad_release_fails_again_as_a_release_of_its_own() {
    let account = Account::running(SHOP).await;
    let bad = edit(SHOP, "nginx:1", "nginx:sim-crash");
    account.up(&bad).await;
    pass(15).await;
    assert_eq!(changes(&account.plan(&bad).await), ["update task_definition/web", "update service/web"]);
    assert_eq!(account.up(&bad).await.ending, Ending::Failed);
    let history = account.stack(SHOP).await.unwrap().history("web").await.unwrap();
    let outcomes = Vec::from_iter(history.releases.iter().map(|release| release.outcome));
    assert_eq!(outcomes, [Outcome::RolledBack, Outcome::RolledBack, Outcome::Serving]);
    account.converge(&edit(SHOP, "nginx:1", "nginx:2")).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_first_deployment_never_passes_for_converged() {
    let account = Account::new();
    account.change_world(|world| world.images.extend([("nginx:1".into(), Behaviour::Missing)]));
    assert_says(
        &failures(&account.up(SHOP).await),
        &["CannotPullContainerError", "no other revision is running"],
    );
    assert_eq!(account.stack(SHOP).await.unwrap().status().await.unwrap().services[0].health, Health::Failed);
    assert_eq!(fields(&account.plan(SHOP).await), [r#"service/web rollout: "FAILED" -> null"#]);
    assert_eq!(account.up(SHOP).await.ending, Ending::Failed);

    // Someone pushes the image.
    account.change_world(|world| world.images.clear());
    account.converge(SHOP).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_fails_even_when_the_circuit_breaker_does_not_count() {
    let account = Account::running(SHOP).await;
    account.change_world(|world| world.quirks.breaker_never_counts = true);
    let report = account.up(&edit(SHOP, "busybox:1", "busybox:sim-crash")).await;
    assert_eq!(report.ending, Ending::Failed);
    assert_says(&failures(&report), &["does not stay up: 3 tasks failed", "exited with code 1", "log: "]);
}

#[tokio::test(start_paused = true)]
async fn stale_reads_of_the_steady_state_do_not_end_the_wait() {
    let base = Account::running(SHOP).await;
    let url = base.url(SHOP).await;
    base.change_world(|world| world.quirks.stale_reads = Some(Duration::from_secs(45)));

    let account = base.fork();
    account.converge(&edit(SHOP, "nginx:1", "nginx:2")).await;
    assert_eq!(account.browse(&url).unwrap().image, "nginx:2");

    // A forced deployment keeps its revision, so only its id tells it from the last one.
    let account = base.fork();
    account.converge(&edit(SHOP, "    count: 2\n", "    count: 2\n    capacity: fargate-spot\n")).await;
    let deployments = account.service("web").await.deployments;
    assert_eq!(deployments[0].capacity_provider_strategy.len(), 1);
    assert_eq!(deployments[0].rollout_state, Some(ecs::DeploymentRolloutState::Completed));

    let account = base.fork();
    assert_eq!(account.up(&edit(SHOP, "nginx:1", "nginx:sim-crash")).await.ending, Ending::Failed);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_not_a_failure_and_the_next_run_resumes_the_wait() {
    let account = Account::running(SHOP).await;
    let next = edit(SHOP, "nginx:1", "nginx:2");
    let approved =
        account.try_plan(&next, PlanOptions::default()).await.unwrap().approve(Consent::default()).unwrap();
    let stack = account.stack(SHOP).await.unwrap();
    let report = stack.apply(approved, Some(Duration::from_secs(20)), std::future::pending(), &|_| {}).await;
    assert_eq!((report.ending, report.unfinished.len()), (Ending::InProgress, 1));

    account.sandbox.clear_calls();
    assert_says(&account.converge(&next).await.remarks[0].1, &[":2 is serving on 2 tasks"]);
    assert_eq!(account.operations_written(), ["TagResource"]);
}

#[tokio::test(start_paused = true)]
async fn a_stack_goes_down_in_the_middle_of_a_failing_release() {
    let account = Account::running(SHOP).await;
    account.up_with(&edit(SHOP, "nginx:1", "nginx:sim-unhealthy"), NO_WAIT).await;
    pass(50).await;
    account.remove(SHOP).await;
}

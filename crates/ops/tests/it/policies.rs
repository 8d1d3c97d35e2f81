//! Each example lives its whole life with no more than `policy` gives, and `doctor` finds it sound.

use std::future::pending;
use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_engine::{Ending, PlanOptions};
use ecsmith_manifest::Source;
use ecsmith_ops::{Claim, Consent, Duty, Input, LogQuery, Purpose, ReleaseCommand, Selection, Size};
use serde_json::json;

use crate::account::*;
use crate::release_kit::{ROLLBACK, assert_ends, deploy};

/// IAM's limits on a managed policy, and on how many a role may have.
const LONGEST: usize = 6144;
const MOST: usize = 10;

fn limit_to(account: &Account, manifest: &str, duty: Duty) {
    limit_to_input(account, account.input(&Source::new("ecsmith.yaml", manifest)), duty);
}

/// As another stack, which only looks up the outputs of `stack`.
fn limit_to_reader_of(account: &Account, stack: &str) {
    let web = format!("{{image: 'nginx:1', env: {{THEIRS: '${{stack:{stack}.region}}'}}}}");
    let source = Source::new("ecsmith.yaml", &format!("name: reader\nservices: {{web: {web}}}\n"));
    limit_to_input(account, Input { env: None, ..account.input(&source) }, Duty::Plan);
}

fn limit_to_input(account: &Account, input: Input<'_>, duty: Duty) {
    let documents = ecsmith_ops::prepare(input).unwrap().policy(duty).unwrap().documents();
    assert!(documents.len() <= MOST && documents.iter().all(|it| it.to_string().len() <= LONGEST));
    account.change_world(|world| {
        world.caller_policies = documents.into_iter().map(|it| it.try_into().unwrap()).collect()
    });
    account.sandbox.clear_calls();
}

/// Some reads are done without when they are denied, which would hide a gap in the policy.
#[track_caller]
fn assert_nothing_denied(account: &Account) {
    let is_denial = |code: &str| code.contains("AccessDenied") || code.contains("Unauthorized");
    let denied =
        account.sandbox.calls().into_iter().filter(|call| call.error.as_deref().is_some_and(is_denial));
    let denied: std::collections::BTreeSet<_> =
        denied.map(|call| format!("{} {}", call.operation, call.input)).collect();
    assert!(denied.is_empty(), "{denied:#?}");
}

pub async fn release(account: &Account, manifest: &str, service: &str, order: ReleaseCommand) -> Ending {
    let (stack, services) =
        (account.stack(manifest).await.unwrap(), Selection::Named(vec![service.to_owned()]));
    let (command, holder, patience) = ("deploy".to_owned(), "test".to_owned(), Duration::ZERO);
    let lease = stack.lease(Claim {
        command,
        holder,
        purpose: Purpose::Change,
        services: services.clone(),
        patience,
    });
    lease.acquire(&|_| {}).await.unwrap();
    let proposal = stack.plan_release(&services, &order, None, PlanOptions::default()).await.unwrap();
    let approved = proposal.approve(Consent::default()).unwrap();
    let report = lease.keep(stack.apply_under(&lease, approved, None, pending(), &|_| {})).await;
    assert!(lease.release().await);
    assert_ne!(report.ending, Ending::Failed, "{}", failures(&report));
    report.ending
}

#[tokio::test(start_paused = true)]
async fn down_stops_a_jobs_task_on_someone_elses_cluster_and_no_other() {
    let manifest = crate::platform::web("count: 1")
        + "cluster: {existing: platform}\njobs: {import: {image: 'nginx:1'}}\n";
    let endless = "images: {'nginx:1': {exits: {after: 24h, code: 0}}}\n";
    let account = Account::in_world(&(include_str!("platform.yaml").to_owned() + endless));
    account.converge(&manifest).await;
    let theirs = json!({"family": "theirs", "containerDefinitions": [{"name": "a", "image": "nginx:1", "memory": 64}]});
    by_hand::<ecs::RegisterTaskDefinition>(&account, theirs).await;
    by_hand::<ecs::RunTask>(
        &account,
        json!({"cluster": "platform", "taskDefinition": "theirs", "launchType": "EC2"}),
    )
    .await;
    let ours = json!({
        "cluster": "platform", "launchType": "FARGATE", "propagateTags": "TASK_DEFINITION",
        "taskDefinition": account.read::<ecs::ListTaskDefinitionFamilies>(json!({"familyPrefix": "shop-import"})).await["families"][0],
        "networkConfiguration": {"awsvpcConfiguration": {"subnets": ["subnet-c"], "securityGroups": [account.id("security_group/service.import")]}},
    });
    by_hand::<ecs::RunTask>(&account, ours).await;
    pass(120).await;

    limit_to(&account, &manifest, Duty::Full);
    assert_ends(&account.down(&manifest, DELETE_DATA).await, Ending::Done);
    assert_nothing_denied(&account);
    assert_eq!(account.writes().iter().filter(|call| call.operation == "StopTask").count(), 1);
    assert_eq!(account.sandbox.with(|simulator| simulator.incidents()), Vec::<String>::new());
}

async fn live_within_policy(account: Account, manifest: &str, service: &str) {
    limit_to(&account, manifest, Duty::Full);
    let proposal = account.try_plan(manifest, PlanOptions::default()).await.unwrap();
    let stack = account.stack(manifest).await.unwrap();
    assert_eq!(stack.estimate(&proposal, None).await.unpriced, None);
    let report = account.apply(manifest, proposal, pending()).await;
    assert_nothing_denied(&account);
    assert_ends(&report, Ending::Done);

    limit_to(&account, manifest, Duty::Plan);
    assert_eq!(account.plan(manifest).await.changes, []);
    assert_eq!(account.diagnose(manifest).await, None);
    let status = stack.status().await.unwrap();
    stack.processes(None).await.unwrap();
    let outputs = stack.outputs().await.unwrap();
    stack.history(service).await.unwrap();
    assert_nothing_denied(&account);
    assert_ends(&account.fork().down(manifest, PlanOptions::default()).await, Ending::Failed);

    limit_to_reader_of(&account, &outputs.stack);
    stack.outputs().await.unwrap();
    assert_nothing_denied(&account);

    limit_to(&account, manifest, Duty::Release);
    let order = if manifest.contains("build:") { ReleaseCommand::Restart } else { deploy("v42") };
    let is_deploy = matches!(order, ReleaseCommand::Deploy(_));
    if release(&account, manifest, service, order).await == Ending::InProgress {
        assert_eq!(release(&account, manifest, service, ReleaseCommand::Abort).await, Ending::Done);
    } else if is_deploy {
        release(&account, manifest, service, ROLLBACK).await;
    }
    if let Ok(mut reader) = stack.logs(&[service], LogQuery::default()).await {
        reader.read(|_| true).await.unwrap();
    }
    stack.unlock().await.unwrap();
    assert_nothing_denied(&account);

    limit_to(&account, manifest, Duty::Full);
    let count = status.services.iter().find(|it| it.name == service).map(|it| it.desired);
    account.plan_scale(manifest, service, Size { count, ..Size::default() }).await.unwrap();
    let retagged = if manifest.contains("\ntags:") {
        manifest.to_owned()
    } else {
        format!("{manifest}\ntags: {{tier: gold}}\n")
    };
    assert_ne!(account.up(&retagged).await.ending, Ending::Failed);
    account.remove(manifest).await;
    assert_nothing_denied(&account);
}

macro_rules! example {
    ($test:ident, $name:literal, $service:literal, $account:expr) => {
        #[tokio::test(start_paused = true)]
        async fn $test() {
            Box::pin(live_within_policy($account, &example($name), $service)).await;
        }
    };
}

macro_rules! world {
    ($name:literal) => {
        Account::in_world(include_str!(concat!("../../../../examples/worlds/", $name, ".yaml")))
    };
}

example!(web, "web", "web", Account::new());
example!(gpu, "gpu", "model", Account::new());
example!(bridge, "bridge", "jenkins", Account::new());
example!(build, "build", "web", Account::new());
example!(canary, "canary", "api", Account::new());
example!(codedeploy, "codedeploy", "api", Account::new());
example!(existing, "existing", "api", world!("existing"));
example!(multi_container, "multi-container", "site", world!("multi-container"));
example!(watched, "watched", "api", Account::new());
example!(data, "data", "web", Account::new().in_env("preview"));
example!(rails, "rails", "web", world!("rails").in_env("staging"));

#[tokio::test(start_paused = true)]
async fn one_stacks_policy_cannot_delete_another_stack() {
    let account = Account::running(SHOP).await;
    let before = account.inventory();
    let doomed = account.plan_down(SHOP, DELETE_DATA).await;
    limit_to(&account, &edit(SHOP, "name: shop", "name: blog"), Duty::Full);
    assert_ends(&account.apply(SHOP, doomed, pending()).await, Ending::Failed);
    assert_eq!(account.inventory(), before);
}

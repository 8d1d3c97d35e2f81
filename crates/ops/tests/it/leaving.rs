//! `down --keep`, `render`, and releases between target groups that someone else made.

use std::future::pending;

use ecsmith_aws::{ecs, elbv2};
use ecsmith_engine::Ending;
use ecsmith_manifest::Source;
use serde_json::json;

use crate::account::*;
use crate::platform::web;
use crate::release_kit::*;

#[tokio::test(start_paused = true)]
async fn a_stack_that_is_let_go_serves_on_and_has_no_trace_of_its_owner() {
    let manifest = include_str!("../../../../examples/multi-container.yaml");
    let account = Account::in_world(include_str!("../../../../examples/worlds/multi-container.yaml"));
    account.converge(manifest).await;
    let (url, stack) = (account.url(manifest).await, account.stack(manifest).await.unwrap());
    let lasting = || {
        let items = account
            .inventory()
            .into_iter()
            .filter(|item| !item.id.contains("/ecsmith/cms/") || item.kind != "parameter");
        items.map(|item| item.id).collect::<Vec<_>>()
    };
    let before = lasting();
    assert_ends(&account.apply(manifest, stack.plan_let_go().await.unwrap(), pending()).await, Ending::Done);

    assert_eq!(lasting(), before);
    let tagged = account.inventory().into_iter().filter(|item| item.tags.contains_key("ecsmith:key"));
    let tagged: Vec<_> = tagged.map(|item| item.kind).filter(|kind| kind != "task").collect();
    assert_eq!(tagged, [""; 0]);
    assert!(account.browse(&url).is_ok());
    assert_eq!(account.plan_down(manifest, DELETE_DATA).await.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn ecs_takes_what_render_gives() {
    let manifest = web("http: {public: true}, volumes: {files: {efs: true}}, mounts: {files: /files}");
    let account = Account::platform_with(&manifest).await;
    let source = Source::new("ecsmith.yaml", &manifest);
    let prepared = ecsmith_ops::prepare(account.input(&source)).unwrap();
    assert!(!prepared.documents().unwrap()["web"].unknown.is_empty());
    let own =
        account.stack(&manifest).await.unwrap().documents(&prepared).await.unwrap().remove("web").unwrap();
    assert!(own.unknown.is_empty());

    let mut registered = by_hand::<ecs::RegisterTaskDefinition>(&account, own.task_definition.unwrap()).await;
    let (registered, running) = (registered["taskDefinition"].take(), account.definition("web").await);
    for member in ["containerDefinitions", "volumes", "executionRoleArn", "cpu"] {
        assert_eq!(registered[member], running[member]);
    }
    let mut service = own.service.unwrap();
    service["serviceName"] = json!("copy");
    by_hand::<ecs::CreateService>(&account, service).await;
    pass(120).await;
    assert_eq!(account.service("copy").await.running_count, Some(1));
}

#[tokio::test(start_paused = true)]
async fn ecs_shifts_traffic_between_someone_elses_target_groups() {
    let account = Account::platform();
    let groups = account.read::<elbv2::DescribeTargetGroups>(json!({})).await;
    let [first, second] = ["spare", "idle"].map(|name| {
        let group =
            groups["TargetGroups"].as_array().unwrap().iter().find(|it| it["TargetGroupName"] == name);
        group.unwrap()["TargetGroupArn"].as_str().unwrap()
    });
    let listener = account.sandbox.with(|simulator| simulator.world().variables["LISTENER"].clone());
    let both = json!({"TargetGroups": [{"TargetGroupArn": first, "Weight": 100}, {"TargetGroupArn": second, "Weight": 0}]});
    let rule = json!({
        "ListenerArn": listener, "Priority": 5, "Conditions": [{"Field": "path-pattern", "Values": ["/*"]}],
        "Actions": [{"Type": "forward", "ForwardConfig": both}],
    });
    let rule = by_hand::<elbv2::CreateRule>(&account, rule).await["Rules"][0]["RuleArn"].take();
    let pair = format!("{{arn: '{first}', alternate: '{second}', production_rule: {rule}}}");
    let manifest = web(&format!("allow: [sg-a1b], target_groups: [{pair}], deploy: {{{BLUE_GREEN}}}"));
    let with_rule = |priority: u32| {
        let other = format!("{}/{priority:016}", listener.replace(":listener/", ":listener-rule/"));
        edit(&manifest, rule.as_str().unwrap(), &other.replace("0000000000000443", "0000000000000080"))
    };
    assert_says(&account.refused(&with_rule(2)).await, &["there is no rule or listener"]);
    assert_says(&account.warnings(&with_rule(1)).await, &["ECS will roll each release back"]);
    assert!(!account.warnings(&manifest).await.contains("ECS will roll each release back"));
    account.converge(&manifest).await;
    account.converge(&with_tag(&manifest, "2")).await;
    account.converge(&with_tag(&manifest, "3")).await;
    assert_says(
        &account.refused(&edit(&manifest, BLUE_GREEN, "")).await,
        &["a rolling release has one target group"],
    );
}

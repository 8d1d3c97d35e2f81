//! What AWS takes is taken, and what it would fail on is provided for or refused.

use ecsmith_engine::Ending;
use ecsmith_sim::Fault;

use crate::account::*;
use crate::platform::*;
use crate::refusals::check;
use crate::release_kit::{Shop, deploy, in_world};

const BOTTLEROCKET: &str = "capacity: {hosts: {instance_type: m6i.xlarge, os: bottlerocket}}\n";

#[tokio::test(start_paused = true)]
async fn what_aws_takes_comes_up() {
    let table = [
        web(
            "logs: {driver: awsfirelens, options: {Name: stdout}}, sidecars: {router: {image: 'a:1', firelens: fluentbit, user: '1000'}}",
        ),
        web("memory: 1024, container_memory: 1024, sidecars: {side: {image: 'a:1', memory: 1024}}"),
        web("secrets: {A: {parameter: '/shop/token:1'}}"),
        web("capacity: hosts, memory: 512, privileged: true") + BOTTLEROCKET,
    ];
    each(table, async |manifest| assert_eq!(Account::platform_with(manifest).await.tasks_of("web").await, 1))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_canary_moves_in_tenths_and_behind_a_network_balancer() {
    let shop = Shop::open(&web(
        "count: 2, nlb: {}, deploy: {strategy: canary, percent: 0.5, interval: 1m, bake: 1m}",
    ))
    .await;
    let configuration = &shop.account.described("web").await["deploymentConfiguration"];
    assert_eq!(configuration["canaryConfiguration"]["canaryPercent"], 0.5);
    shop.succeed(deploy("2")).await;
    assert_eq!(shop.image().await, "nginx:2");
}

#[test]
fn bottlerocket_mounts_no_file_system() {
    let keys = "capacity: hosts, memory: 512, volumes: {a: {efs: true}}, mounts: {a: /a}";
    assert_says(&check(&(web(keys) + BOTTLEROCKET)), &["Bottlerocket cannot mount EFS"]);
}

#[tokio::test(start_paused = true)]
async fn the_fargate_quota_must_hold_the_tasks_and_a_release() {
    let account = in_world("quotas: {L-3032A538: 6}");
    assert_eq!(account.warnings(&web("cpu: 1024, count: 5")).await, "");
    assert_says(&account.warnings(&web("cpu: 1024, count: 6")).await, &["7 vCPUs", "cannot all be released"]);
    assert_says(&account.warnings(&web("cpu: 1024, count: 7")).await, &["cannot all run"]);
}

#[tokio::test(start_paused = true)]
async fn the_execution_role_may_fill_a_pull_through_cache() {
    let account = Account::platform_with(&web("count: 0, image: '${ECR}/docker-hub/library/nginx:1'")).await;
    let grant = "ecr:BatchImportUpstreamImage ecr…repository/docker-hub/library/nginx";
    assert_says(&account.grants("web.execution").await.join("\n"), &[grant]);
}

#[tokio::test(start_paused = true)]
async fn tags_stay_out_of_instance_metadata() {
    let options =
        &Account::running(VISION).await.sent("CreateLaunchTemplate")["LaunchTemplateData"]["MetadataOptions"];
    assert_eq!(options["InstanceMetadataTags"], "disabled");
}

#[tokio::test(start_paused = true)]
async fn a_raw_member_that_is_dropped_is_still_owed_after_a_failed_update() {
    let account = Account::platform_with(&web("raw: {service: {propagateTags: TASK_DEFINITION}}")).await;
    let manifest = web("count: 1");
    account.change_world(|world| {
        world.faults = vec![Fault::error("ecs:UpdateService", 400, "AccessDeniedException")]
    });
    assert_ne!(account.up(&manifest).await.ending, Ending::Done);
    account.change_world(|world| world.faults.clear());
    account.converge(&manifest).await;
    assert_eq!(account.described("web").await["propagateTags"], "SERVICE");
}

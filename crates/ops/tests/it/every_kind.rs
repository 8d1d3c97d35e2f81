//! Storage, discovery, domains, scaling and endpoints hold up to interruptions, faults, tags and drift.

use std::collections::BTreeSet;

use ecsmith_aws::{application_autoscaling as scaling, ec2, efs, elbv2, route53};
use ecsmith_engine::{Ending, PlanOptions};
use ecsmith_sim::Fault;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

/// Between them, one of each kind that a plain service lacks.
fn of_every_kind() -> [String; 2] {
    let keys = "http: {public: true, domain: shop.example.com}, discovery: true,
        count: {max: 2, requests: 100, schedules: [{schedule: '@daily', min: 2}]},
        volumes: {files: {efs: true}}, mounts: {files: /files},
        connects_to: [{security_group: sg-db, port: 5432}]";
    let guest = "cluster: {existing: platform}\nload_balancers: {public: {listener: '${LISTENER}'}}\nnaming: {task_definition: [name]}\n";
    [web(keys) + guest, "name: shop\nnetwork: {nat: none, zones: 1, endpoints: [s3, logs]}\n".to_owned()]
}

#[tokio::test(start_paused = true)]
async fn an_up_of_every_kind_can_be_killed_part_way() {
    for manifest in &of_every_kind() {
        let (platform, clean) = (Account::platform(), Account::platform_with(manifest).await);
        let writes = clean.writes().iter().filter(|call| call.error.is_none()).count();
        each((1..writes).step_by(KILL_STRIDE), async |count| {
            let account = platform.fork();
            let proposal = account.try_plan(manifest, PlanOptions::default()).await.unwrap();
            assert_ne!(
                account.apply(manifest, proposal, after_writes(&account, *count)).await.ending,
                Ending::Done
            );
            pass(3).await;
            let resumed = account.fork();
            tokio::join!(resumed.converge(manifest), account.remove(manifest));
            assert_eq!(resumed.own_keys(), clean.own_keys());
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_down_of_every_kind_can_be_killed_part_way() {
    for manifest in &of_every_kind() {
        let base = Account::platform_with(manifest).await;
        let clean = base.fork();
        clean.sandbox.clear_calls();
        clean.remove(manifest).await;
        let writes = clean.writes().iter().filter(|call| call.error.is_none()).count();
        each((1..writes).step_by(KILL_STRIDE), async |count| {
            let account = base.fork();
            let proposal = account.plan_down(manifest, DELETE_DATA).await;
            assert_ne!(
                account.apply(manifest, proposal, after_writes(&account, *count)).await.ending,
                Ending::Done
            );
            pass(3).await;
            let revived = account.fork();
            let revive = async {
                // Cloud Map lists a namespace that it is deleting like any other.
                let report = revived.up(manifest).await;
                assert!(
                    report.failures.iter().all(|(step, _)| step.key.kind.0 == "registry"),
                    "{}",
                    failures(&report)
                );
                pass(45).await;
                revived.converge(manifest).await;
            };
            tokio::join!(account.remove(manifest), revive);
        })
        .await;
    }
}

/// [`of_every_kind`]'s service with a balancer and a certificate of its own.
fn on_its_own() -> String {
    let [guest, _] = of_every_kind();
    let own = edit(&guest, "load_balancers: {public: {listener: '${LISTENER}'}}\n", "");
    edit(&own, "domain: shop.example.com", "domain: [shop.example.com, www.example.com]")
}

#[tokio::test(start_paused = true)]
async fn the_first_call_of_each_operation_may_be_lost_or_fail() {
    let [_, endpoints] = of_every_kind();
    let faults: [fn(&str) -> Fault; 2] =
        [Fault::lost_reply, |action| Fault::error(action, 500, "InternalFailure")];
    for manifest in &[on_its_own(), endpoints] {
        let clean = Account::platform_with(manifest).await;
        let keys = clean.own_keys();
        clean.remove(manifest).await;
        let calls = clean.sandbox.calls();
        let actions: BTreeSet<_> =
            calls.iter().map(|call| format!("{}:{}", call.service.iam_prefix(), call.operation)).collect();
        each(faults, async |fault| {
            let account = Account::platform();
            account.change_world(|world| {
                world.faults = actions.iter().map(|action| fault(action).on_call(1)).collect()
            });
            account.converge(manifest).await;
            assert_eq!(account.own_keys(), keys);
            account.remove(manifest).await;
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn tags_reach_everything_that_takes_them_and_can_be_dropped() {
    let [_, endpoints] = of_every_kind();
    for manifest in [on_its_own(), endpoints] {
        let account = Account::platform_with(&manifest).await;
        let lacking = |has: bool| -> Vec<_> {
            let ours = account.inventory().into_iter().filter(|item| item.tags.contains_key("ecsmith:key"));
            let odd =
                ours.filter(|item| item.kind != "task-definition" && item.tags.contains_key("team") != has);
            odd.map(|item| item.id).collect()
        };
        account.converge(&format!("{manifest}tags: {{team: a}}\n")).await;
        assert_eq!(lacking(true), [""; 0]);
        account.converge(&manifest).await;
        assert_eq!(lacking(false), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_removed_by_hand_is_put_back() {
    let manifest = on_its_own();
    let base = Account::platform_with(&manifest).await;
    each(["mount_targets/", "access_point/", "dns_record/", "listener/public.443", "autoscaling/"], async |key| {
        let it = &base.fork();
        match *key {
            "mount_targets/" => {
                let request = json!({"FileSystemId": it.outputs(&manifest).await.storage.file_systems["web.files"]});
                let id = it.read::<efs::DescribeMountTargets>(request).await["MountTargets"][0]["MountTargetId"].take();
                by_hand::<efs::DeleteMountTarget>(it, json!({"MountTargetId": id})).await
            }
            "access_point/" => {
                let id = it.id("access_point/web.files").unwrap();
                by_hand::<efs::DeleteAccessPoint>(it, json!({"AccessPointId": id.rsplit('/').next()})).await
            }
            "dns_record/" => {
                let mut made = base.writes().into_iter().find(|call| call.input.to_string().contains("AliasTarget")).unwrap().input;
                made["ChangeBatch"]["Changes"][0]["Action"] = "DELETE".into();
                by_hand::<route53::ChangeResourceRecordSets>(it, made).await
            }
            "listener/public.443" => by_hand::<elbv2::RemoveListenerCertificates>(it,
                base.sent("AddListenerCertificates")).await,
            _ => {
                let target = json!({"ServiceNamespace": "ecs", "ResourceId": "service/platform/shop-web",
                    "ScalableDimension": "ecs:service:DesiredCount"});
                by_hand::<scaling::DeregisterScalableTarget>(it, target).await
            }
        };
        assert_says(&changes(&it.plan(&manifest).await).join("\n"), &[key]);
        it.converge(&manifest).await;
        assert_eq!(it.own_keys(), base.own_keys());
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_deleted_by_hand_is_made_again() {
    let [_, manifest] = of_every_kind();
    let account = Account::running(&manifest).await;
    let keys = account.keys();
    by_hand::<ec2::DeleteVpcEndpoints>(
        &account,
        json!({"VpcEndpointIds": [account.id("vpc_endpoint/logs")]}),
    )
    .await;
    account.converge(&manifest).await;
    assert_eq!(account.keys(), keys);
}

#[tokio::test(start_paused = true)]
async fn a_record_that_someone_has_repointed_is_theirs() {
    let manifest = web("http: {public: true, domain: shop.example.com}");
    let account = Account::platform_with(&manifest).await;
    let record = json!({"Name": "shop.example.com", "Type": "A", "TTL": 60,
        "ResourceRecords": [{"Value": "192.0.2.7"}]});
    let batch = json!({"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]});
    by_hand::<route53::ChangeResourceRecordSets>(
        &account,
        json!({"HostedZoneId": "ZEXAMPLE", "ChangeBatch": batch}),
    )
    .await;
    assert_says(&account.refused(&manifest).await, &["shop.example.com", "is not this stack's"]);
    account.remove_one(&manifest).await;
    assert!(account.of_kind("dns-record").iter().any(|item| item.name == "shop.example.com."));
}

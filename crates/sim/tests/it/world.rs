//! The world file, and what stands between a call and its handler.

use std::time::Duration;

use ecsmith_aws::{CredentialsProblem, ErrorKind, ec2, ecs, elbv2, iam, logs, sts};
use ecsmith_sim::{Behaviour, Fault, Quirks, Shortage, Simulator, World};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::{Account, items, raw_request};

const ECS: &str = "AmazonEC2ContainerServiceV20141113";

fn account(world: &str) -> Account {
    Account::with(World::from_yaml(world).unwrap(), "us-east-1")
}

#[test]
fn every_key_is_read_and_survives_saving() {
    let world = World::from_yaml(
        "seed: 7\naccount: 012345678901\nimages:\n  a:1: oom\n  b:*: {exits: {after: 1m30s, code: 2}}\n\
         denied: [iam:PassRole]\nexpired_credentials: true\n\
         short_arns: true\nquotas: {L-DB2E81BA: 0}\nno_capacity: [{zone: us-east-1a}]\nkey_pairs: [ops]\n\
         guard_duty: true\nami_release: 2\n\
         quirks: {breaker_never_counts: true, stale_reads: 500ms, spot_lifetime: 1h,
             provider_blocks_group_deletion: true, container_instances_outlive_hosts: true}\n\
         faults:\n- {action: ec2:CreateVpc, nth: 2, effect: lost_reply}\n- {action: 'ecs:*',
             effect: {error: {code: Oops, status: 500}}}",
    );
    let exits = Behaviour::Exits { after: Duration::from_secs(90), code: 2 };
    let expected = World {
        seed: 7,
        account: "012345678901".into(),
        images: [("a:1".into(), Behaviour::Oom), ("b:*".into(), exits)].into(),
        denied: vec!["iam:PassRole".into()],
        expired_credentials: true,
        short_arns: true,
        quotas: [("L-DB2E81BA".into(), 0)].into(),
        no_capacity: vec![Shortage { zone: "us-east-1a".into(), ..Shortage::default() }],
        key_pairs: vec!["ops".into()],
        guard_duty: true,
        ami_release: 2,
        quirks: Quirks {
            breaker_never_counts: true,
            stale_reads: Some(Duration::from_millis(500)),
            spot_lifetime: Some(Duration::from_secs(3600)),
            provider_blocks_group_deletion: true,
            container_instances_outlive_hosts: true,
            ..Quirks::default()
        },
        faults: vec![Fault::lost_reply("ec2:CreateVpc").on_call(2), Fault::error("ecs:*", 500, "Oops")],
        ..World::default()
    };
    assert_eq!(world.unwrap(), expected);
    assert_eq!(serde_json::from_str::<World>(&serde_json::to_string(&expected).unwrap()).unwrap(), expected);
    assert_eq!(World::from_yaml("# nothing\n").unwrap(), World::default());
}

#[test]
fn a_mistake_in_a_world_file_is_refused_with_its_line() {
    for (second_line, expected) in [
        ("quotas: {L-1: 4}", "is not the code of a vCPU quota"),
        ("sead: 1", "unknown field `sead`"),
        ("quirks: {stale: 1s}", "unknown field `stale`"),
        ("quirks: {stale_reads: soon}", "is not a duration"),
        ("quirks: {stale_reads: -1s}", "is not a duration"),
        ("account: 123", "12 digits"),
        ("images: {a: explodes}", "explodes"),
        ("denied: [ecs:CreateServise]", "is not an action"),
        ("faults: [{action: s3:GetObject, effect: lost_reply}]", "is not an operation"),
        ("faults: [{action: '*', nth: 0, effect: lost_reply}]", "nonzero"),
        ("faults: [{action: '*', effect: {error: {code: A, status: 200}}}]", "400 to 599"),
    ] {
        let error = World::from_yaml(&format!("seed: 1\n{second_line}\n")).unwrap_err();
        assert_has!(error.message, expected);
        assert_eq!(error.line, 2, "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_seed_decides_ids_and_the_account_is_the_callers() {
    assert_eq!(account("seed: 1").vpc().await, account("seed: 1").vpc().await);
    assert_ne!(account("seed: 1").vpc().await, account("seed: 2").vpc().await);
    assert_eq!(
        call!(account("account: 111122223333"), sts::GetCallerIdentity, {})["Account"],
        "111122223333"
    );
}

#[tokio::test(start_paused = true)]
async fn each_service_denies_in_its_own_words() {
    let account = account("denied: ['*']");
    assert_has!(refusal!(account, ec2::DescribeVpcs, {}), "UnauthorizedOperation: You are not authorized");
    assert_has!(
        refusal!(account, ecs::ListClusters, {}),
        "AccessDeniedException: User: arn:aws:iam::123456789012:user/"
    );
    assert_has!(refusal!(account, logs::DescribeLogGroups, {}), "AccessDeniedException: ");
    assert_has!(
        refusal!(account, elbv2::DescribeLoadBalancers, {}),
        "perform: elasticloadbalancing:DescribeLoadBalancers"
    );
    assert_has!(refusal!(account, iam::ListRoles, {}), "AccessDenied: ");
    assert!(call!(account, sts::GetCallerIdentity, {})["Arn"].is_string());
}

#[tokio::test(start_paused = true)]
async fn a_call_can_be_denied_for_an_action_that_it_depends_on() {
    let account = account("denied: [iam:PassRole, ecs:TagResource]");
    assert_has!(
        refusal!(account, ecs::CreateCluster, {"tags": [{"key": "a", "value": "b"}]}),
        "ecs:TagResource"
    );
    let containers = json!([{"name": "a", "image": "a", "memory": 64}]);
    assert_has!(
        refusal!(account, ecs::RegisterTaskDefinition,
            {"family": "a", "taskRoleArn": "a", "containerDefinitions": containers}),
        "iam:PassRole"
    );
}

#[tokio::test(start_paused = true)]
async fn expired_credentials_fail_in_every_protocol() {
    let account = account("expired_credentials: true");
    for result in [
        account.send::<sts::GetCallerIdentity>(json!({})).await,
        account.send::<ecs::ListClusters>(json!({})).await,
        account.send::<ec2::DescribeVpcs>(json!({})).await,
    ] {
        assert_eq!(result.unwrap_err().kind, ErrorKind::Credentials(CredentialsProblem::Expired));
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_comes_before_the_effect_and_a_lost_reply_after_it() {
    let account = Account::new();
    account.change_world(|world| {
        world.faults = vec![
            Fault::error("ec2:CreateVpc", 500, "InternalError").on_call(2),
            Fault::lost_reply("ec2:CreateVpc").on_call(3),
        ]
    });
    let mut outcomes = Vec::new();
    for _ in 0..4 {
        let succeeded = account.send::<ec2::CreateVpc>(json!({"CidrBlock": "10.0.0.0/16"})).await.is_ok();
        outcomes.push((succeeded, items(&call!(account, ec2::DescribeVpcs, {})["Vpcs"]).len()));
    }
    assert_eq!(outcomes, [(true, 1), (false, 1), (false, 2), (true, 3)]);
    assert_eq!(account.attempts("CreateVpc"), ["ok", "InternalError", "ok", "ok"]);
    let first = account.sandbox.calls().remove(0);
    assert_eq!((first.is_write, first.input), (true, json!({"CidrBlock": "10.0.0.0/16"})));
}

#[test]
fn a_burst_is_throttled_until_its_bucket_refills() {
    let create_cluster = raw_request("ecs", Some(&format!("{ECS}.CreateCluster")), "{}");
    let allocate = raw_request("ec2", None, "Action=AllocateAddress&Version=2016-11-15");
    let describe =
        raw_request("elasticloadbalancing", None, "Action=DescribeLoadBalancers&Version=2015-12-01");
    for (request, burst, per_second, status, code) in [
        (create_cluster, 20, 1, 400, "ThrottlingException"),
        (allocate, 50, 5, 503, "RequestLimitExceeded"),
        (describe, 40, 10, 400, "Throttling"),
    ] {
        let start = Timestamp::UNIX_EPOCH;
        let mut simulator = Simulator::new(World::default(), start);
        let mut admitted =
            |now| (0..100).filter(|_| simulator.handle(now, &request).unwrap().status() == 200).count();
        assert_eq!((admitted(start), admitted(start + SignedDuration::from_secs(1))), (burst, per_second));
        let refused = simulator.handle(start, &request).unwrap();
        assert_eq!(refused.status(), status);
        assert_has!(String::from_utf8_lossy(refused.body()), code);
    }
}

#[test]
fn what_the_simulator_lacks_or_cannot_read_gets_a_clear_error() {
    let mut simulator = Simulator::new(World::default(), Timestamp::UNIX_EPOCH);
    for (request, expected) in [
        (
            raw_request("ecs", Some(&format!("{ECS}.SubmitTaskStateChange")), "{}"),
            "does not simulate the operation ecs:SubmitTaskStateChange",
        ),
        (raw_request("sqs", None, "Action=ListQueues"), "sqs"),
        (
            raw_request("ecs", Some(&format!("{ECS}.ListClusters")), "{\"maxResults\": []}"),
            "SerializationException",
        ),
        (raw_request("ec2", None, "Action=DeleteVpc&Version=2016-11-15"), "MissingParameter"),
    ] {
        let response = simulator.handle(Timestamp::UNIX_EPOCH, &request).unwrap();
        assert_eq!(response.status(), 400);
        assert_has!(String::from_utf8_lossy(response.body()), expected);
    }
}

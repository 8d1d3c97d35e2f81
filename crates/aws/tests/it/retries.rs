use std::sync::{Arc, Mutex};
use std::time::Duration;

use ecsmith_aws::Service::{Ec2, Ecs};
use ecsmith_aws::{Aws, Config, ErrorKind, TransportError, ec2, ecs};

use crate::script::{Answer, Script, empty, lost, raw, refusal};

fn throttle() -> Answer {
    refusal(Ec2, 503, "RequestLimitExceeded", "Request limit exceeded.")
}

fn refused_connection() -> Answer {
    Err(TransportError::NotSent("connection refused".into()))
}

#[tokio::test(start_paused = true)]
async fn a_write_is_repeated_while_it_certainly_did_not_happen() {
    let script = Script::of([throttle(), refused_connection(), throttle(), empty::<ec2::CreateVpc>()]);
    script.aws().call(ec2::CreateVpc::default()).await.unwrap();
    assert_eq!(script.count(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_write_without_a_token_is_never_repeated_once_it_may_have_happened() {
    for doubtful in
        [lost(), refusal(Ec2, 500, "InternalError", ""), raw(502, "<html>"), raw(200, "<CreateVpcResp")]
    {
        let script = Script::of([doubtful, empty::<ec2::CreateVpc>()]);
        let error = script.aws().call(ec2::CreateVpc::default()).await.unwrap_err();
        assert_eq!((error.kind, script.count()), (ErrorKind::OutcomeUnknown, 1), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_is_repeated_after_any_fault() {
    let script = Script::of([lost(), raw(503, ""), raw(200, "{\"clusterA"), empty::<ecs::ListClusters>()]);
    script.aws().call(ecs::ListClusters::default()).await.unwrap();
    assert_eq!(script.count(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_write_with_a_token_is_repeated_with_the_same_token() {
    let script =
        Script::of([lost(), refusal(Ecs, 500, "ServerException", ""), empty::<ecs::CreateService>()]);
    let aws = script.aws();
    aws.call(ecs::CreateService::default()).await.unwrap();
    aws.call(ecs::CreateService::default()).await.unwrap();
    let tokens: Vec<_> =
        script.inputs::<ecs::CreateService>().into_iter().map(|it| it.client_token.unwrap()).collect();
    assert_eq!([&tokens[1], &tokens[2]], [&tokens[0]; 2]);
    assert_ne!(tokens[3], tokens[0]);
    assert!(tokens[0].len() <= 36);
}

#[tokio::test(start_paused = true)]
async fn a_callers_own_token_is_kept() {
    let script = Script::of([empty::<ec2::CreateNatGateway>()]);
    let request = ec2::CreateNatGateway { client_token: Some("mine".into()), ..Default::default() };
    script.aws().call(request.clone()).await.unwrap();
    assert_eq!(script.inputs::<ec2::CreateNatGateway>(), [request]);
}

#[tokio::test(start_paused = true)]
async fn a_later_run_with_the_same_seed_gets_new_tokens() {
    let script = Script::of([empty::<ec2::CreateRouteTable>()]);
    let (first, second) = (script.aws(), script.aws());
    first.call(ec2::CreateRouteTable::default()).await.unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    second.call(ec2::CreateRouteTable::default()).await.unwrap();
    let inputs = script.inputs::<ec2::CreateRouteTable>();
    assert_ne!(inputs[0].client_token, inputs[1].client_token);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_stays_in_doubt_if_no_retry_gets_through() {
    for blocked in [throttle(), refused_connection()] {
        let error =
            Script::of([lost(), blocked]).aws().call(ec2::CreateNatGateway::default()).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::OutcomeUnknown);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_endpoint_is_given_up_on_in_seconds_and_a_throttle_in_minutes() {
    for (answer, kind, attempts, seconds) in [
        (refused_connection(), ErrorKind::Unavailable, 5, 3.0..6.1),
        (throttle(), ErrorKind::Throttled, 15, 95.0..200.0),
    ] {
        let script = Script::of([answer]);
        let error = script.aws().call(ec2::CreateVpc::default()).await.unwrap_err();
        assert_eq!((error.kind, script.count()), (kind, attempts));
        assert!(seconds.contains(script.times().last().unwrap()), "{:?}", script.times());
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_reported_at_once_with_its_request_id() {
    let script = Script::of([refusal(Ecs, 400, "ClusterNotFoundException", "Cluster not found.")]);
    let error = script.aws().call(ecs::ListServices::default()).await.unwrap_err();
    assert_eq!(script.count(), 1);
    assert_eq!(
        error.to_string(),
        "ecs:ListServices failed: ClusterNotFoundException: Cluster not found. (request id request-2)"
    );
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_never_comes_ends_at_the_deadline() {
    let script = Script::slow(Duration::from_secs(3600), |_, _| empty::<ec2::CreateVpc>());
    let error = script.aws().call(ec2::CreateVpc::default()).await.unwrap_err();
    assert_eq!(error.to_string(), "ec2:CreateVpc may or may not have taken effect: no reply in 60 s");
}

#[tokio::test(start_paused = true)]
async fn jitter_follows_the_seed() {
    let times = async |seed| {
        let script = Script::of([lost()]);
        Aws::new(Config { seed, ..script.config() }).call(ecs::ListClusters::default()).await.unwrap_err();
        script.times()
    };
    assert_eq!(times(7).await, times(7).await);
    assert_ne!(times(7).await, times(8).await);
}

#[tokio::test(start_paused = true)]
async fn each_attempt_is_signed_afresh() {
    let script = Script::of([lost()]);
    script.aws().call(ecs::ListClusters::default()).await.unwrap_err();
    let requests = script.requests();
    assert!(requests[0].headers()["x-amz-date"] < requests[4].headers()["x-amz-date"]);
}

#[tokio::test(start_paused = true)]
async fn an_observer_sees_every_attempt_of_its_own_client() {
    let answers = [throttle(), empty::<ec2::DescribeVpcs>()];
    let script = Script::slow(Duration::from_millis(30), move |number, _| answers[number.min(1)].clone());
    let lines = Arc::new(Mutex::new(Vec::new()));
    let (plain, seen) = (script.aws(), lines.clone());
    let observed = plain.observed(move |attempt| seen.lock().unwrap().push(attempt.to_string()));
    observed.call(ec2::DescribeVpcs::default()).await.unwrap();
    plain.call(ec2::DescribeVpcs::default()).await.unwrap();
    assert_eq!(
        *lines.lock().unwrap(),
        [
            "ec2:DescribeVpcs RequestLimitExceeded (30 ms, request id request-2)",
            "ec2:DescribeVpcs ok (30 ms, attempt 2, request id request-1)"
        ]
    );
}

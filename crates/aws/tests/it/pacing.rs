use std::sync::Mutex;
use std::time::Duration;

use ecsmith_aws::Service::Ecs;
use ecsmith_aws::{Aws, ecs, elbv2, route53, ssm};
use futures_util::future::{join, join_all};
use tokio::time::{Instant, sleep, timeout};

use crate::script::{Script, empty, refusal};

async fn register(aws: &Aws, count: usize) {
    let request = |number: usize| ecs::RegisterTaskDefinition {
        family: Some(number.to_string()),
        ..Default::default()
    };
    for result in join_all((0..count).map(|number| aws.call(request(number)))).await {
        result.unwrap();
    }
}

/// Whether a token bucket would have let through a request at each of these times.
fn fits(times: &[f64], burst: f64, per_second: f64) -> bool {
    let (mut tokens, mut last) = (burst, 0.0);
    times.iter().all(|&time| {
        tokens = (tokens + (time - std::mem::replace(&mut last, time)) * per_second).min(burst) - 1.0;
        tokens >= 0.0
    })
}

#[tokio::test(start_paused = true)]
async fn a_hundred_registrations_stay_just_inside_the_published_limit_and_in_order() {
    let script = Script::of([empty::<ecs::RegisterTaskDefinition>()]);
    register(&script.aws(), 100).await;
    assert!(fits(&script.times(), 20.0, 1.0));
    assert!(script.times()[99] < 80.0 * 1.15, "the limit itself allows 80 s");
    let families =
        script.inputs::<ecs::RegisterTaskDefinition>().into_iter().map(|input| input.family.unwrap());
    assert!(families.eq((0..100).map(|number| number.to_string())));
}

#[tokio::test(start_paused = true)]
async fn route_53_gets_at_most_five_calls_a_second() {
    let script = Script::of([empty::<route53::ListHostedZones>()]);
    let aws = script.aws();
    join_all((0..30).map(|_| aws.call(route53::ListHostedZones::default()))).await;
    assert_eq!(script.count(), 30);
    assert!(fits(&script.times(), 5.0, 5.0));
}

#[tokio::test(start_paused = true)]
async fn a_queue_for_one_limit_does_not_hold_up_another() {
    let script = Script::of([empty::<ecs::RegisterTaskDefinition>()]);
    let aws = script.aws();
    let read = async {
        let started = Instant::now();
        aws.call(ecs::DescribeServices::default()).await.unwrap();
        started.elapsed()
    };
    assert_eq!(join(register(&aws, 100), read).await.1, Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn load_balancer_reads_and_writes_also_share_one_limit() {
    let script = Script::new(|_, call| match call.operation.as_str() {
        "DeleteRule" => empty::<elbv2::DeleteRule>(),
        _ => empty::<elbv2::DescribeRules>(),
    });
    let aws = script.aws();
    let reads = join_all((0..150).map(|_| aws.call(elbv2::DescribeRules::default())));
    join(reads, join_all((0..60).map(|_| aws.call(elbv2::DeleteRule::default())))).await;
    assert_eq!(script.count(), 210);
    assert!(fits(&script.times(), 40.0, 10.0));
}

#[tokio::test(start_paused = true)]
async fn reads_of_tasks_and_of_hosts_share_one_limit() {
    let script = Script::new(|_, call| match call.operation.as_str() {
        "ListTasks" => empty::<ecs::ListTasks>(),
        _ => empty::<ecs::ListContainerInstances>(),
    });
    let aws = script.aws();
    let tasks = join_all((0..150).map(|_| aws.call(ecs::ListTasks::default())));
    join(tasks, join_all((0..150).map(|_| aws.call(ecs::ListContainerInstances::default())))).await;
    assert_eq!(script.count(), 300);
    assert!(fits(&script.times(), 100.0, 20.0));
}

#[tokio::test(start_paused = true)]
async fn parameters_are_written_at_most_three_a_second() {
    let script = Script::of([empty::<ssm::PutParameter>()]);
    let aws = script.aws();
    join_all((0..20).map(|_| aws.call(ssm::PutParameter::default()))).await;
    assert_eq!(script.count(), 20);
    assert!(fits(&script.times(), 3.0, 3.0));
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_call_gives_up_its_place_and_takes_no_token() {
    let script = Script::of([empty::<ecs::RegisterTaskDefinition>()]);
    let aws = script.aws();
    timeout(Duration::from_millis(500), register(&aws, 100)).await.unwrap_err();
    register(&aws, 1).await;
    assert!(*script.times().last().unwrap() < 1.2);
}

#[tokio::test(start_paused = true)]
async fn the_client_slows_to_what_a_busy_account_has_left_and_then_recovers() {
    let started = Instant::now();
    let next_free = Mutex::new(Duration::ZERO);
    // For five minutes, others leave one call in every three seconds.
    let script = Script::new(move |_, _| {
        let (now, mut next_free) = (started.elapsed(), next_free.lock().unwrap());
        if now < *next_free && now.as_secs() < 300 {
            return refusal(Ecs, 400, "ThrottlingException", "Rate exceeded");
        }
        *next_free = now + Duration::from_secs(3);
        empty::<ecs::RegisterTaskDefinition>()
    });
    let aws = script.aws();
    register(&aws, 40).await;
    assert!(script.count() < 60, "{} attempts for 40 calls", script.count());

    sleep(Duration::from_secs(300)).await;
    register(&aws, 60).await;
    let times = script.times();
    assert!(times[times.len() - 1] - times[times.len() - 2] < 1.2);
}

#[tokio::test(start_paused = true)]
async fn at_most_32_requests_are_in_flight() {
    let script = Script::slow(Duration::from_secs(5), |_, _| empty::<ecs::DescribeServices>());
    let aws = script.aws();
    join_all((0..80).map(|_| aws.call(ecs::DescribeServices::default()))).await;
    assert_eq!(script.times().iter().filter(|time| **time < 5.0).count(), 32);
    assert_eq!(script.count(), 80);
}

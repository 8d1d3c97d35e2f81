use std::time::Duration;

use ecsmith_aws::Service::Ecs;
use ecsmith_aws::{ErrorKind, ec2, ecs, elbv2, iam};

use crate::script::{Answer, Script, empty, refusal, reply};

fn page(arns: &[&str], token: Option<&str>) -> Answer {
    let service_arns = arns.iter().map(|arn| arn.to_string()).collect();
    let next_token = token.map(str::to_owned);
    reply::<ecs::ListServices>(ecs::ListServicesOutput { service_arns, next_token, ..Default::default() })
}

fn describe(count: usize) -> ecs::DescribeServices {
    let services = (0..count).map(|number| number.to_string()).collect();
    ecs::DescribeServices { cluster: Some("main".into()), services, ..Default::default() }
}

#[tokio::test(start_paused = true)]
async fn every_page_is_fetched_at_the_largest_size_even_past_an_empty_one() {
    let script = Script::of([page(&["a", "b"], Some("1")), page(&[], Some("2")), page(&["c"], Some(""))]);
    let all = script.aws().all(ecs::ListServices::default()).await.unwrap();
    assert_eq!(*all.service_arns, ["a", "b", "c"]);
    assert_eq!(all.next_token, None);
    let asked =
        script.inputs::<ecs::ListServices>().into_iter().map(|input| (input.next_token, input.max_results));
    assert!(asked.eq([None, Some("1".into()), Some("2".into())].map(|token| (token, Some(100)))));
}

#[tokio::test(start_paused = true)]
async fn tokens_that_go_round_in_a_circle_are_an_error() {
    let script = Script::of([page(&["a"], Some("1")), page(&["b"], Some("2")), page(&["a"], Some("1"))]);
    let error = script.aws().all(ecs::ListServices::default()).await.unwrap_err();
    assert_eq!((error.kind, script.count()), (ErrorKind::Unavailable, 3));
}

#[tokio::test(start_paused = true)]
async fn a_failed_page_fails_the_whole_list() {
    let script = Script::of([page(&["a"], Some("1")), refusal(Ecs, 400, "AccessDeniedException", "")]);
    assert_eq!(script.aws().all(ecs::ListServices::default()).await.unwrap_err().kind, ErrorKind::Denied);
}

#[tokio::test(start_paused = true)]
async fn a_marker_on_an_untruncated_page_is_not_followed() {
    let last =
        iam::ListRolesOutput { is_truncated: Some(false), marker: Some("m".into()), ..Default::default() };
    let script = Script::of([reply::<iam::ListRoles>(last)]);
    script.aws().all(iam::ListRoles::default()).await.unwrap();
    assert_eq!(script.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn no_page_size_is_sent_beside_ids_or_names() {
    let script = Script::of([empty::<ec2::DescribeSubnets>()]);
    let aws = script.aws();
    aws.all(ec2::DescribeSubnets { subnet_ids: ["subnet-1".into()].into(), ..Default::default() })
        .await
        .unwrap();
    aws.all(ec2::DescribeSubnets { filters: [Default::default()].into(), ..Default::default() })
        .await
        .unwrap();
    assert!(
        script.inputs::<ec2::DescribeSubnets>().iter().map(|input| input.max_results).eq([None, Some(1000)])
    );

    let script = Script::of([empty::<elbv2::DescribeLoadBalancers>()]);
    script
        .aws()
        .all(elbv2::DescribeLoadBalancers { names: ["web".into()].into(), ..Default::default() })
        .await
        .unwrap();
    assert_eq!(script.inputs::<elbv2::DescribeLoadBalancers>()[0].page_size, None);
}

#[tokio::test(start_paused = true)]
async fn a_long_list_is_split_over_concurrent_calls_and_joined_in_order() {
    let script = Script::slow(Duration::from_secs(1), |_, call| {
        let names = call.input::<ecs::DescribeServices>().unwrap().services;
        let services =
            names.into_iter().map(|name| ecs::Service { service_name: Some(name), ..Default::default() });
        let failures = [ecs::Failure::default()].into();
        reply::<ecs::DescribeServices>(ecs::DescribeServicesOutput {
            services: services.collect(),
            failures,
            ..Default::default()
        })
    });
    let joined = script.aws().batched(describe(25)).await.unwrap();
    assert!(joined.services.into_iter().filter_map(|service| service.service_name).eq(describe(25).services));
    assert_eq!(joined.failures.len(), 3);
    let inputs = script.inputs::<ecs::DescribeServices>();
    assert!(inputs.iter().map(|input| input.services.len()).eq([10, 10, 5]));
    assert!(inputs.iter().all(|input| input.cluster.as_deref() == Some("main")));
    assert_eq!(script.times(), [0.0; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_nothing_makes_no_call() {
    let script = Script::of([empty::<ecs::DescribeServices>()]);
    assert!(script.aws().batched(describe(0)).await.unwrap().services.is_empty());
    assert!(script.aws().batched(ecs::DescribeClusters::default()).await.unwrap().clusters.is_empty());
    assert_eq!(script.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_failed_batch_fails_the_whole_list() {
    let script =
        Script::of([empty::<ecs::DescribeServices>(), refusal(Ecs, 400, "ClusterNotFoundException", "")]);
    assert_eq!(script.aws().batched(describe(15)).await.unwrap_err().kind, ErrorKind::NotFound);
}

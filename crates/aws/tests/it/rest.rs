use ecsmith_aws::{Aws, Config, EndpointUrl, Endpoints, ErrorKind, Operation, efs, route53, scheduler};

use crate::script::{Script, empty, lost};

/// The method and URL of a call.
async fn sent<O: Operation>(request: O) -> String {
    let script = Script::of([empty::<O>()]);
    script.aws().call(request).await.unwrap();
    let request = &script.requests()[0];
    format!("{} {}", request.method(), request.uri())
}

#[tokio::test(start_paused = true)]
async fn a_zone_id_may_keep_the_prefix_that_replies_give_it() {
    for id in ["Z1", "/hostedzone/Z1"] {
        let sent = sent(route53::GetHostedZone { id: Some(id.into()) }).await;
        assert_eq!(sent, "GET https://route53.amazonaws.com/2013-04-01/hostedzone/Z1");
    }
}

#[tokio::test(start_paused = true)]
async fn text_in_a_path_or_query_string_stays_text() {
    let request = scheduler::UntagResource {
        resource_arn: Some("arn:group/a?b".into()),
        tag_keys: ["a b".into(), "c&d=+".into()].into(),
    };
    assert_eq!(
        sent(request).await,
        "DELETE https://scheduler.eu-west-1.amazonaws.com/tags/arn%3Agroup%2Fa%3Fb?TagKeys=a%20b&TagKeys=c%26d%3D%2B"
    );
}

#[tokio::test(start_paused = true)]
async fn a_name_that_would_change_the_path_is_refused_before_anything_is_sent() {
    let script = Script::of([empty::<scheduler::GetSchedule>()]);
    for name in [None, Some(""), Some("."), Some("..")] {
        let request = scheduler::GetSchedule { name: name.map(str::to_owned), ..Default::default() };
        let error = script.aws().call(request).await.unwrap_err();
        assert_eq!((error.kind, &*error.message), (ErrorKind::Invalid, "Name: expected a name or id"));
    }
    assert_eq!(script.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_path_goes_below_that_of_a_custom_endpoint() {
    let script = Script::of([empty::<scheduler::ListSchedules>()]);
    let endpoints = Endpoints::all_at(&EndpointUrl::new("http://127.0.0.1:9/aws/").unwrap());
    Aws::new(Config { endpoints, ..script.config() })
        .call(scheduler::ListSchedules::default())
        .await
        .unwrap();
    assert_eq!(script.requests()[0].uri(), "http://127.0.0.1:9/aws/schedules");
}

#[tokio::test(start_paused = true)]
async fn a_lost_create_is_repeated_with_the_token_that_the_caller_set() {
    let script = Script::of([lost(), empty::<efs::CreateFileSystem>()]);
    let request = efs::CreateFileSystem { creation_token: Some("shop-data".into()), ..Default::default() };
    script.aws().call(request.clone()).await.unwrap();
    assert_eq!(script.inputs::<efs::CreateFileSystem>(), [request.clone(), request]);
}

#[tokio::test(start_paused = true)]
async fn a_lost_change_of_records_is_not_repeated() {
    let script = Script::of([lost()]);
    let request =
        route53::ChangeResourceRecordSets { hosted_zone_id: Some("Z1".into()), ..Default::default() };
    let error = script.aws().call(request).await.unwrap_err();
    assert_eq!((error.kind, script.count()), (ErrorKind::OutcomeUnknown, 1));
}

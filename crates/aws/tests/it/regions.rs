use ecsmith_aws::{Aws, Config, EndpointUrl, Endpoints, Operation, Region, ecs, iam};

use crate::script::{Script, empty};

/// The URL that a call goes to, and the region that it is signed for.
async fn destination<O: Operation>(region: &str, endpoints: Endpoints) -> String {
    let script = Script::of([empty::<O>()]);
    Aws::new(Config { region: Region::new(region).unwrap(), endpoints, ..script.config() })
        .call(O::default())
        .await
        .unwrap();
    format!("{} {}", script.requests()[0].uri(), script.calls()[0].region)
}

#[test]
fn a_region_knows_its_partition_even_if_it_is_new() {
    for (region, partition, suffix) in [
        ("eu-west-1", "aws", "amazonaws.com"),
        ("xx-inner-9", "aws", "amazonaws.com"),
        ("cn-northwest-7", "aws-cn", "amazonaws.com.cn"),
        ("us-gov-east-1", "aws-us-gov", "amazonaws.com"),
        ("eusc-de-east-1", "aws-eusc", "amazonaws.eu"),
    ] {
        let found = Region::new(region).unwrap().partition();
        assert_eq!((found.as_str(), found.dns_suffix()), (partition, suffix));
    }
}

#[test]
fn a_malformed_region_is_refused_with_the_likely_one() {
    for name in ["us-east-1a", "US-EAST-1", "us_east_1", " us-east-1\n"] {
        assert_eq!(Region::new(name).unwrap_err().hint(), "did you mean us-east-1?");
    }
    for name in ["", "virginia", "us-east", "us-east1", "us--1", "example.com/us-east-1"] {
        assert!(Region::new(name).unwrap_err().hint().starts_with("use a region's code"), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn iam_is_global_within_each_partition() {
    for (region, expected) in [
        ("eu-west-1", "https://iam.amazonaws.com/ us-east-1"),
        ("cn-northwest-1", "https://iam.cn-north-1.amazonaws.com.cn/ cn-north-1"),
        ("us-gov-east-1", "https://iam.us-gov.amazonaws.com/ us-gov-west-1"),
    ] {
        assert_eq!(destination::<iam::ListRoles>(region, Endpoints::default()).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_override_wins_over_fips_and_keeps_the_signing_region() {
    let fips = Endpoints { fips: true, ..Default::default() };
    assert_eq!(
        destination::<ecs::ListClusters>("us-east-2", fips).await,
        "https://ecs-fips.us-east-2.amazonaws.com/ us-east-2"
    );
    let custom =
        Endpoints { fips: true, ..Endpoints::all_at(&EndpointUrl::new("http://127.0.0.1:9").unwrap()) };
    assert_eq!(destination::<iam::ListRoles>("eu-west-1", custom).await, "http://127.0.0.1:9/ us-east-1");
}

#[test]
fn an_endpoint_must_be_a_plain_http_url() {
    for url in [
        "",
        "localhost:4566",
        "ftp://host",
        "http://",
        "http://a b",
        "http://host:port",
        "http://me:pw@host",
        "http://host/?a",
    ] {
        assert!(EndpointUrl::new(url).is_err(), "{url}");
    }
    assert_eq!(EndpointUrl::new("http://[::1]:4566/aws").unwrap().to_string(), "http://[::1]:4566/aws");
}

//! The simulator over HTTP.

use std::net::SocketAddr;

use ecsmith_sim::serve::{ServeError, serve};
use ecsmith_sim::{Fault, Simulator, World};
use jiff::Timestamp;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

async fn start(world: World, speed: f64) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(serve(listener, Simulator::new(world, Timestamp::UNIX_EPOCH), speed));
    address
}

async fn post(address: SocketAddr, service: &str, body: &str) -> String {
    let request = format!(
        "POST / HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nContent-Type: \
         application/x-www-form-urlencoded\r\n\
         Authorization: AWS4-HMAC-SHA256 Credential=KEY/20260101/us-east-1/{service}/aws4_request\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    exchange(address, &request).await
}

async fn exchange(address: SocketAddr, request: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

const CREATE_VPC: &str = "Action=CreateVpc&Version=2016-11-15&CidrBlock=10.0.0.0%2F16";

#[tokio::test]
async fn connections_share_an_account_and_a_lost_reply_closes_one() {
    let world = World { faults: vec![Fault::lost_reply("ec2:CreateVpc").on_call(2)], ..World::default() };
    let address = start(world, 1.0).await;
    assert!(post(address, "ec2", CREATE_VPC).await.starts_with("HTTP/1.1 200"));
    assert_eq!(post(address, "ec2", CREATE_VPC).await, "");
    assert_eq!(
        post(address, "ec2", "Action=DescribeVpcs&Version=2016-11-15").await.matches("<vpcId>").count(),
        2
    );
}

#[tokio::test]
async fn every_call_is_counted_by_its_outcome_and_reading_the_count_is_not() {
    let world = World { faults: vec![Fault::lost_reply("ec2:CreateVpc").on_call(2)], ..World::default() };
    let address = start(world, 1.0).await;
    for body in [CREATE_VPC, CREATE_VPC, "Action=CreateVpc&Version=2016-11-15"] {
        post(address, "ec2", body).await;
    }
    for _ in 0..2 {
        let reply = exchange(address, "GET /_sandbox/requests HTTP/1.0\r\n\r\n").await;
        let (_, body) = reply.split_once("\r\n\r\n").unwrap();
        assert_eq!(body.trim(), r#"{"ec2:CreateVpc":{"MissingParameter":1,"ok":2}}"#);
    }
}

#[tokio::test(start_paused = true)]
async fn speed_multiplies_the_clock() {
    let address = start(World::default(), 3600.0).await;
    tokio::task::yield_now().await;
    crate::harness::wait(24).await;
    let created = post(
        address,
        "iam",
        "Action=CreateServiceLinkedRole&Version=2010-05-08&AWSServiceName=ecs.amazonaws.com",
    )
    .await;
    assert_has!(created, "<CreateDate>1970-01-02T00:00");
}

#[tokio::test]
async fn an_oversized_body_is_refused_and_the_server_carries_on() {
    let address = start(World::default(), 1.0).await;
    assert!(post(address, "ec2", &"a".repeat((1 << 20) + 1)).await.starts_with("HTTP/1.1 413"));
    assert!(post(address, "ec2", CREATE_VPC).await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_speed_must_be_a_positive_number() {
    for speed in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let outcome = serve(listener, Simulator::new(World::default(), Timestamp::UNIX_EPOCH), speed).await;
        assert!(matches!(outcome, Err(ServeError::Speed(_))));
    }
}

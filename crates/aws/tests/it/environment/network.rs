use super::machine::{Machine, Request};
use super::stand_in::{Act, StandIn};

const CA: &str = include_str!("../certificates/ca.pem");
const OTHER_CA: &str = include_str!("../certificates/other-ca.pem");
const UNPARSABLE: &str = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

fn trusting(bundle: &str, aws: &StandIn) -> Machine {
    Machine::with_keys(aws).file("ca.pem", bundle).set("AWS_CA_BUNDLE", "~/ca.pem")
}

#[test]
fn a_ca_bundle_is_trusted_despite_certificates_in_it_that_cannot_be_parsed() {
    let aws = StandIn::aws_over_tls();
    let machine = trusting(&format!("# Ours\n{OTHER_CA}{UNPARSABLE}{CA}"), &aws).succeeds();
    machine.unset("AWS_CA_BUNDLE").config("[default]\nca_bundle = ~/ca.pem\n").succeeds();
    assert_eq!(aws.take().len(), 2);
}

#[test]
fn a_server_that_is_not_trusted_is_sent_nothing() {
    let aws = StandIn::aws_over_tls();
    let outcome = trusting(OTHER_CA, &aws).calling(&[Request::CreateVpc]).run();
    assert_eq!(outcome.kind, "Unavailable");
    assert!(outcome.message.contains("AWS_CA_BUNDLE"), "{outcome:?}");
    assert!(aws.take().is_empty());
}

#[test]
fn the_ca_bundle_serves_for_fetching_credentials_too() {
    let aws = StandIn::aws_over_tls();
    let config = "[default]\nrole_arn = arn:role\ncredential_source = Environment\n";
    trusting(CA, &aws).config(config).profile_flag("default").succeeds();
    assert_eq!(aws.calls(), ["AssumeRole ENVKEY eu-west-1", "GetCallerIdentity ROLEKEY eu-west-1"]);
}

#[test]
fn https_is_tunnelled_through_the_proxy_with_its_password() {
    let (aws, proxy) = (StandIn::aws_over_tls(), StandIn::aws());
    trusting(CA, &aws)
        .set("https_proxy", &proxy.url.replace("//", "//me:p%40ss@"))
        .set("NO_PROXY", "")
        .succeeds();
    let [connect] = proxy.take().try_into().unwrap();
    assert_eq!(connect.method(), "CONNECT");
    assert_eq!(connect.headers()["proxy-authorization"], "Basic bWU6cEBzcw==");
    assert!(!aws.take()[0].headers().contains_key("proxy-authorization"));
}

#[test]
fn http_goes_to_the_proxy_unless_the_host_is_exempt() {
    let (aws, proxy) = (StandIn::aws(), StandIn::aws());
    let mut machine = Machine::with_keys(&aws).set("HTTP_PROXY", proxy.url.trim_start_matches("http://"));
    for (exempt, is_proxied) in [("example.com", true), ("example.com, 127.0.0.0/8", false), ("*", false)] {
        machine = machine.set("NO_PROXY", exempt).succeeds();
        assert_eq!(
            (proxy.take().len(), aws.take().len()),
            if is_proxied { (1, 0) } else { (0, 1) },
            "{exempt}"
        );
    }
}

#[test]
fn a_write_that_could_not_connect_certainly_did_not_happen() {
    let closed = "http://127.0.0.1:1";
    let outcome =
        Machine::with_keys(&StandIn::aws()).endpoint_flag(closed).calling(&[Request::CreateVpc]).run();
    assert_eq!(outcome.kind, "Unavailable");
    assert!(
        outcome.message.starts_with(&format!("ec2:CreateVpc failed: cannot connect to {closed}/: ")),
        "{outcome:?}"
    );
}

#[test]
fn a_write_whose_connection_breaks_is_in_doubt_and_is_sent_once() {
    for aws in [StandIn::new(|_| Act::HangUp), StandIn::new(|_| Act::CutShort)] {
        assert_eq!(Machine::with_keys(&aws).calling(&[Request::CreateVpc]).run().kind, "OutcomeUnknown");
        assert_eq!(aws.take().len(), 1);
    }
}

#[test]
fn a_handshake_that_never_ends_times_out_as_not_sent() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let machine =
        trusting(CA, &StandIn::aws()).endpoint_flag(&format!("https://{}", silent.local_addr().unwrap()));
    let outcome = machine.on_paused_time().calling(&[Request::CreateVpc]).run();
    assert_eq!(outcome.kind, "Unavailable");
    assert!(outcome.message.contains("connect timeout"), "{outcome:?}");
}

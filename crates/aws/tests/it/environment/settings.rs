use super::machine::{Machine, Request};
use super::stand_in::StandIn;

const PROFILES: &str = "
[default]
aws_access_key_id = DEFAULTKEY
aws_secret_access_key = hunter2
region = us-east-2
[profile prod]
aws_access_key_id = PRODKEY
aws_secret_access_key = hunter2
region = ap-south-1
";

#[test]
fn the_region_comes_from_the_flag_then_the_variables_then_the_profile() {
    let aws = StandIn::aws();
    let machine = Machine::bare(&aws).config(PROFILES).set("AWS_REGION", "").succeeds();
    let machine =
        machine.set("AWS_DEFAULT_REGION", "eu-west-2").succeeds().set("AWS_REGION", "eu-west-3").succeeds();
    machine.region_flag("cn-north-1").succeeds();
    let expected = ["us-east-2", "eu-west-2", "eu-west-3", "cn-north-1"];
    assert_eq!(aws.calls(), expected.map(|region| format!("GetCallerIdentity DEFAULTKEY {region}")));
}

#[test]
fn keys_in_the_environment_beat_the_profile_variable_but_not_the_flag() {
    let aws = StandIn::aws();
    let machine = Machine::bare(&aws).config(PROFILES).set("AWS_PROFILE", "prod").succeeds();
    let machine =
        machine.set("AWS_ACCESS_KEY_ID", "ENVKEY").set("AWS_SECRET_ACCESS_KEY", "hunter2").succeeds();
    machine.profile_flag("default").succeeds();
    let expected = ["PRODKEY ap-south-1", "ENVKEY ap-south-1", "DEFAULTKEY us-east-2"];
    assert_eq!(aws.calls(), expected.map(|signer| format!("GetCallerIdentity {signer}")));
}

#[test]
fn a_missing_region_says_where_to_set_one() {
    let outcome = Machine::with_keys(&StandIn::aws()).unset("AWS_REGION").run();
    assert_eq!(outcome.kind, "NoRegion");
    assert!(outcome.hint.contains("--region"));
}

#[test]
fn a_malformed_region_says_where_it_was_set() {
    let outcome = Machine::with_keys(&StandIn::aws()).set("AWS_REGION", "eu-west-1b").run();
    assert_eq!(outcome.message, r#""eu-west-1b" is not an AWS region (from AWS_REGION)"#);
    assert_eq!(outcome.hint, "did you mean eu-west-1?");
}

#[test]
fn a_mistyped_profile_is_refused_even_when_other_keys_are_at_hand() {
    let aws = StandIn::aws();
    let outcome = Machine::with_keys(&aws).config(PROFILES).set("AWS_PROFILE", "prd").run();
    assert_eq!(outcome.kind, "UnknownProfile");
    assert!(outcome.hint.ends_with("default, prod"));
    assert!(aws.take().is_empty());
}

#[test]
fn a_broken_config_file_is_reported_with_its_line() {
    let outcome =
        Machine::with_keys(&StandIn::aws()).config("[default]\naws_secret_access_key hunter2\n").run();
    assert!(outcome.message.contains(".aws/config on line 2"), "{outcome:?}");
}

#[test]
fn an_endpoint_comes_from_the_most_specific_setting() {
    let servers = [(); 5].map(|()| StandIn::aws());
    let [profile, section, general, specific, flag] = &servers;
    let counts = || servers.each_ref().map(|server| server.take().len());
    let config = format!(
        "[default]\nendpoint_url = {}\nservices = mine\n[services mine]\niam =\n  endpoint_url = {}\n",
        profile.url, section.url
    );
    let machine = Machine::with_keys(general).config(&config).calling(&[Request::Identity, Request::Roles]);
    let machine = machine.unset("AWS_ENDPOINT_URL").succeeds();
    assert_eq!(counts(), [1, 1, 0, 0, 0]);
    let machine = machine.set("AWS_ENDPOINT_URL", &general.url).succeeds();
    assert_eq!(counts(), [0, 0, 2, 0, 0]);
    let machine = machine.set("AWS_ENDPOINT_URL_IAM", &specific.url).succeeds();
    assert_eq!(counts(), [0, 0, 1, 1, 0]);
    machine.endpoint_flag(&flag.url).succeeds();
    assert_eq!(counts(), [0, 0, 0, 0, 2]);
}

#[test]
fn an_unusable_setting_is_named() {
    for (name, value, cause) in [
        ("AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2", "127.0.0.1:4566", "does not start with http://"),
        ("AWS_USE_FIPS_ENDPOINT", "yes", r#"it is "yes""#),
        ("AWS_CA_BUNDLE", "~/absent.pem", "absent.pem"),
        ("AWS_CA_BUNDLE", "~/junk.pem", "holds no usable certificate"),
        ("HTTPS_PROXY", "socks5://me:hunter2@127.0.0.1:1", "not an http:// or https:// URL"),
    ] {
        let outcome = Machine::with_keys(&StandIn::aws()).file("junk.pem", "junk").set(name, value).run();
        assert!(outcome.message.starts_with(&format!("cannot use {name}: ")), "{outcome:?}");
        assert!(outcome.message.contains(cause), "{outcome:?}");
    }
}

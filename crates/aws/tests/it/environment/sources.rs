use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use super::machine::{Machine, Request};
use super::stand_in::{Act, FAR_FUTURE, StandIn, agree, grant, parameter, refuse};

const ROLE: &str = "
[profile base]
aws_access_key_id = BASEKEY
aws_secret_access_key = hunter2
[profile deploy]
role_arn = arn:aws:iam::123456789012:role/deploy
source_profile = base
";

const SSO: &str = "
[profile sso]
sso_session = work
sso_account_id = 123456789012
sso_role_name = Deploy
[sso-session work]
sso_region = eu-west-1
sso_start_url = https://example.com/start
";

/// Named for the SHA-1 of the session's name.
const SSO_CACHE: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";

fn with_sso_token(aws: &StandIn, expires_at: &str) -> Machine {
    let token = json!({"accessToken": "hunter2", "expiresAt": expires_at});
    Machine::with_region(aws).config(SSO).file(SSO_CACHE, &token.to_string()).profile_flag("sso")
}

fn with_web_identity(aws: &StandIn) -> Machine {
    let machine =
        Machine::with_region(aws).file("token", "hunter2").set("AWS_WEB_IDENTITY_TOKEN_FILE", "~/token");
    machine.set("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/ci")
}

#[test]
fn with_no_credentials_anywhere_nothing_is_sent() {
    let aws = StandIn::aws();
    let outcome = Machine::with_region(&aws).run();
    assert_eq!((&*outcome.kind, &*outcome.message), ("Missing", "no AWS credentials were found"));
    assert!(outcome.hint.contains("aws login"));
    assert!(aws.take().is_empty());
}

#[test]
fn half_a_pair_of_keys_is_an_error() {
    let outcome = Machine::with_keys(&StandIn::aws()).unset("AWS_SECRET_ACCESS_KEY").run();
    assert_eq!(outcome.message, "AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not");
}

#[test]
fn a_role_is_assumed_once_at_the_endpoint_on_the_command_line() {
    let (configured, flag) = (StandIn::aws(), StandIn::aws());
    let machine =
        Machine::with_region(&configured).config(ROLE).profile_flag("deploy").endpoint_flag(&flag.url);
    let machine = machine.calling(&[Request::Identity, Request::Roles]).succeeds();
    let expected = [
        "AssumeRole BASEKEY eu-west-1",
        "GetCallerIdentity ROLEKEY eu-west-1",
        "ListRoles ROLEKEY us-east-1",
    ];
    assert_eq!(flag.calls(), expected);
    assert!(configured.take().is_empty());
    machine.unset("AWS_ENDPOINT_URL").set("AWS_USE_FIPS_ENDPOINT", "true").succeeds();
    assert_eq!(flag.calls(), expected);
}

#[test]
fn a_role_is_assumed_again_when_aws_says_its_session_has_expired() {
    let sessions = AtomicU32::new(1);
    let aws = StandIn::new(move |request| match request.headers()["authorization"].to_str().unwrap() {
        signature if signature.contains("BASEKEY") => {
            grant(request, &format!("S{}", sessions.fetch_add(1, Ordering::Relaxed)))
        }
        signature if signature.contains("=S1/") => refuse("ExpiredToken", "The security token is expired"),
        _ => agree(request),
    });
    Machine::with_region(&aws).config(ROLE).profile_flag("deploy").succeeds();
    let expected =
        ["AssumeRole BASEKEY", "GetCallerIdentity S1", "AssumeRole BASEKEY", "GetCallerIdentity S2"];
    assert_eq!(aws.calls(), expected.map(|call| format!("{call} eu-west-1")));
}

#[test]
fn a_role_that_cannot_be_assumed_gives_awss_reason() {
    let aws =
        StandIn::new(|_| refuse("AccessDenied", "User base is not authorized to perform: sts:AssumeRole"));
    let outcome = Machine::with_region(&aws).config(ROLE).profile_flag("deploy").run();
    assert_eq!(outcome.kind, "Invalid");
    assert!(
        outcome.message.starts_with(r#"cannot get credentials from the AWS profile "deploy": "#),
        "{outcome:?}"
    );
    assert!(outcome.message.contains("not authorized to perform: sts:AssumeRole"), "{outcome:?}");
}

#[test]
fn a_broken_profile_does_not_fall_through_to_the_machines_own_role() {
    let aws = StandIn::aws();
    for source in ["absent", "deploy"] {
        let config = ROLE.replace("source_profile = base", &format!("source_profile = {source}"));
        let machine = Machine::with_region(&aws).set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &aws.url);
        assert_eq!(machine.config(&config).set("AWS_PROFILE", "deploy").run().kind, "Invalid");
    }
    assert!(aws.take().is_empty());
}

#[test]
fn a_profile_that_needs_mfa_anywhere_in_its_chain_says_how_to_go_on() {
    let config = format!(
        "{ROLE}mfa_serial = arn:mfa\n[profile outer]\nrole_arn = arn:role\nsource_profile = deploy\n"
    );
    let outcome = Machine::with_region(&StandIn::aws()).config(&config).profile_flag("outer").run();
    assert_eq!(outcome.kind, "NeedsMfa");
    assert!(outcome.hint.contains("aws configure export-credentials --profile outer"));
}

#[test]
fn a_source_profiles_own_keys_are_used_without_its_role_or_mfa() {
    let aws = StandIn::aws();
    let config = ROLE.replace("[profile base]", "[profile base]\nrole_arn = arn:admin\nmfa_serial = arn:mfa");
    Machine::with_region(&aws).config(&config).profile_flag("deploy").succeeds();
    assert_eq!(aws.calls(), ["AssumeRole BASEKEY eu-west-1", "GetCallerIdentity ROLEKEY eu-west-1"]);
}

#[test]
fn a_web_identity_token_is_exchanged_once() {
    let aws = StandIn::new(|request| match parameter(request, "WebIdentityToken").as_str() {
        "" | "hunter2" => agree(request),
        _ => refuse("InvalidIdentityToken", ""),
    });
    with_web_identity(&aws).calling(&[Request::Identity; 2]).succeeds();
    let call = "GetCallerIdentity ROLEKEY eu-west-1";
    assert_eq!(aws.calls(), ["AssumeRoleWithWebIdentity", call, call]);
}

#[test]
fn an_expired_web_identity_token_is_reported_as_expired() {
    let outcome =
        with_web_identity(&StandIn::new(|_| refuse("ExpiredTokenException", "Token is too old"))).run();
    assert_eq!(outcome.kind, "Expired", "{outcome:?}");
    assert!(outcome.hint.contains("AWS_WEB_IDENTITY_TOKEN_FILE"));
}

#[test]
fn an_sso_session_is_exchanged_for_keys() {
    let keys = json!({"accessKeyId": "SSOKEY", "secretAccessKey": "hunter2", "sessionToken": "hunter2", "expiration": 32e12 as u64});
    let portal = StandIn::new(move |_| Act::Reply(200, json!({"roleCredentials": keys}).to_string()));
    let aws = StandIn::aws();
    with_sso_token(&aws, FAR_FUTURE).set("AWS_ENDPOINT_URL_SSO", &portal.url).succeeds();
    assert_eq!(aws.calls(), ["GetCallerIdentity SSOKEY eu-west-1"]);
}

#[test]
fn a_missing_expired_or_revoked_sso_session_says_to_sign_in() {
    let aws = StandIn::new(|_| {
        Act::Reply(401, r#"{"__type": "UnauthorizedException", "message": "Not valid"}"#.into())
    });
    let behind_a_role = format!("{SSO}[profile outer]\nrole_arn = arn:role\nsource_profile = sso\n");
    for (machine, kind) in [
        (Machine::with_region(&aws).config(SSO).profile_flag("sso"), "Missing"),
        (Machine::with_region(&aws).config(&behind_a_role).profile_flag("outer"), "Missing"),
        (with_sso_token(&aws, "2020-01-01T00:00:00Z"), "Expired"),
        (with_sso_token(&aws, FAR_FUTURE), "Expired"),
    ] {
        let outcome = machine.run();
        assert_eq!(
            (&*outcome.kind, &*outcome.hint),
            (kind, "sign in with `aws sso login --profile sso`"),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_console_session_is_read_from_its_cache_or_says_to_sign_in() {
    let aws = StandIn::aws();
    let machine =
        Machine::with_region(&aws).config("[default]\nlogin_session = arn:aws:iam::123456789012:user/me\n");
    let outcome = machine.run();
    assert_eq!(
        (&*outcome.kind, &*outcome.hint),
        ("Missing", "sign in with `aws login --profile default`"),
        "{outcome:?}"
    );

    let keys = json!({"accessKeyId": "LOGINKEY", "secretAccessKey": "hunter2", "sessionToken": "hunter2",
        "accountId": "123456789012", "expiresAt": FAR_FUTURE});
    let token = json!({"accessToken": keys, "tokenType": "aws_sigv4", "refreshToken": "hunter2", "idToken": "hunter2",
        "clientId": "client", "dpopKey": "hunter2"});
    // Named for the SHA-256 of the session's ARN.
    machine
        .file(
            ".aws/login/cache/286187707741fc2ccb93cf9e56dbd0ee0a16208feed5fbc8ae1baa86d44c283f.json",
            &token.to_string(),
        )
        .succeeds();
    assert_eq!(aws.calls(), ["GetCallerIdentity LOGINKEY eu-west-1"]);
}

#[cfg(unix)]
#[test]
fn a_credential_process_is_run_and_its_output_is_never_shown() {
    let aws = StandIn::aws();
    let machine = Machine::with_region(&aws).config("[default]\ncredential_process = cat ~/keys\n");
    assert!(machine.run().message.contains("No such file"));
    let machine =
        machine.file("keys", r#"{"Version": 1, "AccessKeyId": "PROCESSKEY", "SecretAccessKey": "hunter2"}"#);
    let machine = machine.succeeds();
    assert_eq!(aws.calls(), ["GetCallerIdentity PROCESSKEY eu-west-1"]);
    let broken = machine.file("keys", r#"{"Version": 1, "SecretAccessKey" "hunter2"}"#).run();
    assert!(broken.kind == "Invalid" && broken.hint.contains("credential_process"), "{broken:?}");
}

#[test]
fn a_containers_role_is_fetched_without_the_proxy() {
    let keys = json!({"AccessKeyId": "TASKKEY", "SecretAccessKey": "hunter2", "Token": "hunter2", "Expiration": FAR_FUTURE});
    let (agent, proxy) = (StandIn::new(move |_| Act::Reply(200, keys.to_string())), StandIn::aws());
    let machine = Machine::with_region(&StandIn::aws()).set("HTTP_PROXY", &proxy.url).set("NO_PROXY", "");
    machine.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent.url).succeeds();
    assert_eq!(proxy.calls(), ["GetCallerIdentity TASKKEY eu-west-1"]);
}

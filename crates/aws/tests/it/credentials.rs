use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use ecsmith_aws::Service::Sts;
use ecsmith_aws::{Aws, Config, Credentials, CredentialsProblem, Error, ErrorKind, sts};
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::script::{Script, empty, refusal};

const EXPIRED: ErrorKind = ErrorKind::Credentials(CredentialsProblem::Expired);

/// A client whose source hands out `KEY1`, `KEY2` and so on, each good for an hour, until `supply` runs out.
fn with_hourly_keys(script: &Arc<Script>, supply: u32) -> (Aws, Arc<AtomicU32>) {
    let config = script.config();
    let loads = Arc::new(AtomicU32::new(0));
    let (clock, counter) = (config.clock.clone(), loads.clone());
    let provider = provide_credentials_fn(move || {
        let number = counter.fetch_add(1, Ordering::Relaxed) + 1;
        let expiry = SystemTime::try_from(clock.now()).unwrap() + minutes(60);
        async move {
            sleep(Duration::from_millis(100)).await;
            if number > supply {
                return Err(CredentialsError::provider_error("the session has expired"));
            }
            Ok(aws_credential_types::Credentials::new(
                format!("KEY{number}"),
                "secret",
                None,
                Some(expiry),
                "test",
            ))
        }
    });
    (Aws::new(Config { credentials: Credentials::from_provider(provider), ..config }), loads)
}

fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

async fn ask(aws: &Aws) -> Result<(), Error> {
    aws.call(sts::GetCallerIdentity::default()).await.map(drop)
}

fn keys_used(script: &Script) -> Vec<String> {
    script.calls().into_iter().map(|call| call.access_key).collect()
}

#[tokio::test(start_paused = true)]
async fn keys_are_cached_and_replaced_shortly_before_they_expire() {
    let script = Script::of([empty::<sts::GetCallerIdentity>()]);
    let (aws, _) = with_hourly_keys(&script, 9);
    for wait in [0, 54, 2, 1] {
        sleep(minutes(wait)).await;
        ask(&aws).await.unwrap();
    }
    assert_eq!(keys_used(&script), ["KEY1", "KEY1", "KEY2", "KEY2"]);
}

#[tokio::test(start_paused = true)]
async fn concurrent_calls_share_one_load_and_one_replacement() {
    let script = Script::slow(Duration::from_millis(20), |_, call| match call.access_key.as_str() {
        "KEY1" => refusal(Sts, 403, "ExpiredToken", ""),
        _ => empty::<sts::GetCallerIdentity>(),
    });
    let (aws, loads) = with_hourly_keys(&script, 9);
    assert!(join_all((0..10).map(|_| ask(&aws))).await.iter().all(Result::is_ok));
    assert_eq!(loads.load(Ordering::Relaxed), 2);
}

#[tokio::test(start_paused = true)]
async fn a_failed_refresh_keeps_the_old_keys_until_they_end() {
    let script = Script::of([empty::<sts::GetCallerIdentity>()]);
    let (aws, loads) = with_hourly_keys(&script, 1);
    for wait in [0, 56, 0, 0] {
        sleep(minutes(wait)).await;
        ask(&aws).await.unwrap();
    }
    assert_eq!(loads.load(Ordering::Relaxed), 2, "a failing source is not asked on every call");
    sleep(minutes(5)).await;
    assert_eq!(ask(&aws).await.unwrap_err().kind, EXPIRED);
    assert_eq!(script.count(), 4);
}

#[tokio::test(start_paused = true)]
async fn keys_that_aws_calls_expired_are_replaced_only_once() {
    let script = Script::of([refusal(Sts, 403, "ExpiredToken", "")]);
    assert_eq!(ask(&with_hourly_keys(&script, 9).0).await.unwrap_err().kind, EXPIRED);
    assert_eq!(keys_used(&script), ["KEY1", "KEY2"]);
}

#[tokio::test(start_paused = true)]
async fn fixed_keys_that_have_expired_are_not_sent_again() {
    let script = Script::of([refusal(Sts, 403, "ExpiredToken", "")]);
    assert_eq!(ask(&script.aws()).await.unwrap_err().kind, EXPIRED);
    assert_eq!(script.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_line_break_in_a_key_is_an_error() {
    let script = Script::of([empty::<sts::GetCallerIdentity>()]);
    let aws =
        Aws::new(Config { credentials: Credentials::fixed("KEY\n", "secret", None), ..script.config() });
    assert_eq!(ask(&aws).await.unwrap_err().kind, ErrorKind::Credentials(CredentialsProblem::Invalid));
}

#[tokio::test(start_paused = true)]
async fn debug_output_holds_no_credentials() {
    let script = Script::of([empty::<sts::GetCallerIdentity>()]);
    let credentials = Credentials::fixed("hidden-key", "hidden-secret", Some("hidden-token"));
    let aws = Aws::new(Config { credentials: credentials.clone(), ..script.config() });
    ask(&aws).await.unwrap();
    let shown = format!("{aws:?} {credentials:?} {:?} {:?}", script.requests(), script.calls());
    assert!(!shown.contains("hidden"), "{shown}");
}

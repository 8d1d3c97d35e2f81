//! When a call is tried again, and after how long.

use std::time::Duration;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Aws;
use super::attempt::{Failure, Remedy, attempt};
use crate::codec::request;
use crate::{Error, ErrorKind, OperationInfo};

/// Throttles are expected in a busy account, so they are outlasted for a few minutes.
const THROTTLES: Backoff = Backoff { retries: 14, first: Duration::from_millis(500) };
/// Faults get a few seconds, so that a wrong endpoint or a dead network is reported promptly.
const FAULTS: Backoff = Backoff { retries: 4, first: Duration::from_millis(400) };
const LONGEST_DELAY: Duration = Duration::from_secs(20);

pub(super) async fn call(
    aws: &Aws,
    operation: &'static OperationInfo,
    mut input: Value,
) -> Result<Value, Error> {
    if let Some(member) = operation.token.filter(|member| input.get(member).is_none()) {
        input[member] = token(aws, &input).into();
    }
    let encoded = request::write(operation, &input)
        .map_err(|error| Error::local(operation, ErrorKind::Invalid, error.to_string()))?;
    let can_repeat = !operation.is_write || operation.token.is_some();
    let (mut throttles, mut faults, mut can_replace_keys) = (THROTTLES, FAULTS, true);
    let mut doubt = None;
    let (mut number, started) = (0, tokio::time::Instant::now());
    loop {
        number += 1;
        let Failure { error, remedy } = match attempt(aws, operation, (&input, &encoded), number).await {
            Ok(output) => return Ok(output),
            Err(failure) => *failure,
        };
        let delay = match remedy {
            Remedy::SlowDown => throttles.next(aws.random()),
            Remedy::Reconnect => faults.next(aws.random()),
            Remedy::Repeat if can_repeat => faults.next(aws.random()),
            Remedy::ReplaceKeys(refused) if std::mem::take(&mut can_replace_keys) => {
                aws.shared.config.credentials.replace(&refused, aws.clock()).await.then_some(Duration::ZERO)
            }
            _ => None,
        };
        let delay = delay.filter(|_| operation.is_write || started.elapsed() < aws.patience);
        let Some(delay) = delay else { return Err(verdict(error, doubt)) };
        if error.kind == ErrorKind::OutcomeUnknown {
            doubt = Some(error);
        }
        tokio::time::sleep(delay).await;
    }
}

/// An attempt that never got as far as the service says nothing about an earlier one whose reply was lost.
fn verdict(last: Error, doubt: Option<Error>) -> Error {
    match (last.kind, doubt) {
        (ErrorKind::Throttled | ErrorKind::Unavailable | ErrorKind::Credentials(_), Some(doubt)) => doubt,
        _ => last,
    }
}

struct Backoff {
    retries: u32,
    first: Duration,
}

impl Backoff {
    /// Between half and all of a ceiling that doubles, or `None` once the retries are spent.
    fn next(&mut self, random: u64) -> Option<Duration> {
        self.retries = self.retries.checked_sub(1)?;
        let ceiling = self.first;
        self.first = (ceiling * 2).min(LONGEST_DELAY);
        Some(ceiling.mul_f64(0.5 + 0.5 * (random as f64 / u64::MAX as f64)))
    }
}

/// 32 characters, the most that ACM takes. The time and the request are mixed in, so that two runs
/// with the same seed do not give two creates one token.
fn token(aws: &Aws, input: &Value) -> String {
    let digest = Sha256::digest(format!("{} {} {input}", aws.random(), aws.clock().now()));
    digest.iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

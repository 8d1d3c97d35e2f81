//! The keys that sign requests: fixed, or loaded on demand, cached and refreshed.

use std::fmt;
use std::sync::Arc;

use aws_credential_types::Credentials as Keys;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use crate::{Clock, CredentialsProblem};

/// How long before they expire keys are replaced.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// The least time between loads, so that a source that is failing or near its end is not asked on every call.
const REST: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone)]
pub struct Credentials {
    provider: SharedCredentialsProvider,
    /// Locked during a load, so that concurrent calls share it.
    cache: Arc<Mutex<Cache>>,
}

#[derive(Default)]
struct Cache {
    keys: Option<Keys>,
    /// `None` for keys that never expire.
    reload_at: Option<Timestamp>,
    failure: Option<Unobtainable>,
}

/// Why there are no keys to sign with.
#[derive(Clone, Debug)]
pub(crate) struct Unobtainable {
    pub problem: CredentialsProblem,
    pub cause: String,
}

impl Credentials {
    pub fn fixed(access_key: &str, secret_key: &str, session_token: Option<&str>) -> Self {
        Self::from_provider(Keys::new(
            access_key,
            secret_key,
            session_token.map(str::to_owned),
            None,
            "fixed",
        ))
    }

    pub fn from_provider(provider: impl ProvideCredentials + 'static) -> Self {
        Self { provider: SharedCredentialsProvider::new(provider), cache: Arc::default() }
    }

    pub(crate) async fn current(&self, clock: &Clock) -> Result<Keys, Unobtainable> {
        let mut cache = self.cache.lock().await;
        let is_empty = cache.keys.is_none() && cache.failure.is_none();
        if is_empty || cache.reload_at.is_some_and(|due| clock.now() >= due) {
            let loaded = self.provider.provide_credentials().await;
            cache.store(loaded, clock.now());
        }
        cache.usable(clock.now())
    }

    /// Replaces keys that AWS says have expired, and tells whether that gave different ones.
    pub(crate) async fn replace(&self, refused: &Keys, clock: &Clock) -> bool {
        let mut cache = self.cache.lock().await;
        if cache.keys.as_ref().is_some_and(|keys| are_same(keys, refused)) {
            let loaded = self.provider.provide_credentials().await;
            cache.store(loaded, clock.now());
        }
        cache.usable(clock.now()).is_ok_and(|keys| !are_same(&keys, refused))
    }
}

impl Cache {
    /// A failed load keeps the old keys, which may have minutes left.
    fn store(&mut self, loaded: Result<Keys, CredentialsError>, now: Timestamp) {
        let soonest = now.checked_add(REST).unwrap_or(now);
        match loaded {
            Ok(keys) => {
                let due = |end: Timestamp| end.checked_sub(MARGIN).unwrap_or(end).max(soonest).min(end);
                *self = Self { reload_at: expiry(&keys).map(due), keys: Some(keys), failure: None };
            }
            Err(error) => {
                self.reload_at = Some(soonest);
                self.failure = Some(Unobtainable::from(&error));
            }
        }
    }

    fn usable(&self, now: Timestamp) -> Result<Keys, Unobtainable> {
        match (&self.keys, &self.failure) {
            (Some(keys), _) if expiry(keys).is_none_or(|end| now < end) => Ok(keys.clone()),
            (None, Some(failure)) => Err(failure.clone()),
            (_, failure) => Err(Unobtainable {
                problem: CredentialsProblem::Expired,
                cause: failure.as_ref().map_or("their source has no newer ones", |it| &it.cause).to_owned(),
            }),
        }
    }
}

fn expiry(keys: &Keys) -> Option<Timestamp> {
    keys.expiry()?.try_into().ok()
}

fn are_same(one: &Keys, other: &Keys) -> bool {
    one.access_key_id() == other.access_key_id() && one.session_token() == other.session_token()
}

impl From<&CredentialsError> for Unobtainable {
    fn from(error: &CredentialsError) -> Self {
        let cause = error.to_string();
        let problem = match error {
            CredentialsError::CredentialsNotLoaded(_) => CredentialsProblem::Missing,
            _ => CredentialsProblem::Invalid,
        };
        Self { problem, cause }
    }
}

impl fmt::Display for Unobtainable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match self.problem {
            CredentialsProblem::Missing => "no AWS credentials were found",
            CredentialsProblem::Expired => "the AWS credentials have expired",
            CredentialsProblem::Invalid => "the AWS credentials could not be loaded",
        };
        write!(f, "{headline}: {}", self.cause)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

//! The keys that sign requests: fixed, or loaded on demand, cached and refreshed.

mod source;

use std::fmt;
use std::sync::Arc;

use aws_credential_types::Credentials as Keys;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use crate::Clock;
pub(crate) use source::{SignIn, Source, Unobtainable};

/// How long before they expire keys are replaced.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// The least time between loads, so that a source that is failing or near its end is not asked on every call.
const REST: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone)]
pub struct Credentials {
    source: Source,
    provider: SharedCredentialsProvider,
    /// Locked during a load, so that concurrent calls share it.
    cache: Arc<Mutex<Cache>>,
}

struct Cache {
    keys: Option<Keys>,
    reload_at: Timestamp,
    failure: Option<Unobtainable>,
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
        Self::from_source(Source::Given, provider)
    }

    pub(crate) fn from_source(source: Source, provider: impl ProvideCredentials + 'static) -> Self {
        let cache = Cache { keys: None, reload_at: Timestamp::MIN, failure: None };
        Self {
            source,
            provider: SharedCredentialsProvider::new(provider),
            cache: Arc::new(Mutex::new(cache)),
        }
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) async fn current(&self, clock: &Clock) -> Result<Keys, Unobtainable> {
        let mut cache = self.cache.lock().await;
        if clock.now() >= cache.reload_at {
            self.load(&mut cache, clock).await;
        }
        self.usable(&cache, clock.now())
    }

    /// Replaces keys that AWS says have expired, and tells whether that gave different ones.
    pub(crate) async fn replace(&self, refused: &Keys, clock: &Clock) -> bool {
        let mut cache = self.cache.lock().await;
        if cache.keys.as_ref().is_some_and(|keys| are_same(keys, refused)) {
            self.load(&mut cache, clock).await;
        }
        self.usable(&cache, clock.now()).is_ok_and(|keys| !are_same(&keys, refused))
    }

    /// A failed load keeps the old keys, which may have minutes left.
    async fn load(&self, cache: &mut Cache, clock: &Clock) {
        let loaded = self.provider.provide_credentials().await;
        let soonest = clock.now().checked_add(REST).unwrap_or(Timestamp::MAX);
        match loaded {
            Ok(keys) => {
                let due = |end: Timestamp| end.checked_sub(MARGIN).unwrap_or(end).max(soonest).min(end);
                *cache = Cache {
                    reload_at: expiry(&keys).map_or(Timestamp::MAX, due),
                    keys: Some(keys),
                    failure: None,
                };
            }
            Err(error) => {
                cache.reload_at = soonest;
                cache.failure = Some(self.source.diagnose(&error));
            }
        }
    }

    fn usable(&self, cache: &Cache, now: Timestamp) -> Result<Keys, Unobtainable> {
        match (&cache.keys, &cache.failure) {
            (Some(keys), _) if expiry(keys).is_none_or(|end| now < end) => Ok(keys.clone()),
            (_, Some(failure)) => Err(failure.clone()),
            (_, None) => Err(self.source.expired("it has no newer ones")),
        }
    }
}

fn expiry(keys: &Keys) -> Option<Timestamp> {
    keys.expiry()?.try_into().ok()
}

fn are_same(one: &Keys, other: &Keys) -> bool {
    one.access_key_id() == other.access_key_id() && one.session_token() == other.session_token()
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("source", &self.source).finish_non_exhaustive()
    }
}

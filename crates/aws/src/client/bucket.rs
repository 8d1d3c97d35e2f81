//! A fair token bucket on Tokio's clock, which slows down when AWS throttles anyway.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// The share of AWS's allowance that we use. The rest absorbs timing differences between its bucket and ours.
const SHARE: f64 = 0.9;
/// Throttles halve the rate, down to this fraction.
const SLOWEST: f64 = 0.125;
/// What each success wins back, as a fraction of the full rate.
const RECOVERY: f64 = 0.05;
/// Throttles this close together come from one burst, and count once.
const ONE_BURST: Duration = Duration::from_secs(1);

pub(super) struct Bucket {
    burst: f64,
    per_second: f64,
    /// Tokio's mutex serves waiters in order, and a waiter that is dropped takes no token.
    queue: tokio::sync::Mutex<()>,
    level: Mutex<Level>,
}

struct Level {
    tokens: f64,
    /// The fraction of the full rate in force.
    pace: f64,
    filled_at: Option<Instant>,
    slowed_at: Option<Instant>,
}

impl Bucket {
    /// A full bucket, a little under AWS's own `burst` and `per_second`.
    pub(super) fn under(burst: u32, per_second: f64) -> Self {
        let burst = (f64::from(burst) * SHARE).floor().max(1.0);
        let level = Level { tokens: burst, pace: 1.0, filled_at: None, slowed_at: None };
        Self {
            burst,
            per_second: per_second * SHARE,
            queue: tokio::sync::Mutex::new(()),
            level: Mutex::new(level),
        }
    }

    pub(super) async fn take(&self) {
        let _turn = self.queue.lock().await;
        while let Some(wait) = self.try_take() {
            sleep(wait).await;
        }
    }

    /// Takes a token, or says how long until there is one.
    fn try_take(&self) -> Option<Duration> {
        let mut level = self.refilled();
        if level.tokens >= 1.0 {
            level.tokens -= 1.0;
            return None;
        }
        let seconds = (1.0 - level.tokens) / (self.per_second * level.pace);
        Some(Duration::from_secs_f64(seconds).max(Duration::from_millis(1)))
    }

    /// Others share the account's bucket, and it is empty.
    pub(super) fn throttled(&self) {
        let mut level = self.refilled();
        level.tokens = 0.0;
        if level.slowed_at.is_none_or(|at| at.elapsed() >= ONE_BURST) {
            level.pace = (level.pace / 2.0).max(SLOWEST);
            level.slowed_at = Some(Instant::now());
        }
    }

    pub(super) fn succeeded(&self) {
        let mut level = self.refilled();
        level.pace = (level.pace + RECOVERY).min(1.0);
    }

    fn refilled(&self) -> MutexGuard<'_, Level> {
        let mut level = self.level.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let seconds = level.filled_at.replace(now).map_or(0.0, |at| (now - at).as_secs_f64());
        level.tokens = (level.tokens + seconds * self.per_second * level.pace).min(self.burst);
        level
    }
}

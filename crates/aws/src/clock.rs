//! The time of day.

use jiff::Timestamp;
use tokio::time::Instant;

/// The system's clock, or one that follows Tokio's, which tests and the sandbox pause.
#[derive(Clone, Debug)]
pub struct Clock {
    origin: Option<(Timestamp, Instant)>,
}

impl Clock {
    pub fn system() -> Self {
        Self { origin: None }
    }

    /// Reads `start` now, and then advances with the Tokio runtime that it was made in.
    pub fn starting_at(start: Timestamp) -> Self {
        Self { origin: Some((start, Instant::now())) }
    }

    pub fn now(&self) -> Timestamp {
        match self.origin {
            Some((start, instant)) => start.checked_add(instant.elapsed()).unwrap_or(Timestamp::MAX),
            None => Timestamp::now(),
        }
    }
}

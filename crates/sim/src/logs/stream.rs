//! A log stream. A line can be read only once it has arrived.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// In order, both of writing and of arrival.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stream(Vec<Line>);

/// When it is written, its text, and how long it takes to arrive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line(pub Time, pub String, #[serde(default)] pub Duration);

impl Line {
    pub fn arrival(&self) -> Time {
        self.0 + self.2
    }
}

impl Stream {
    /// `at` may be in the future.
    pub fn write(&mut self, at: Time, text: String, delay: Duration) {
        self.0.push(Line(at, text, delay));
    }

    /// Drops the lines that were to be written later.
    pub fn cut_at(&mut self, now: Time) {
        self.0.retain(|line| line.0 <= now);
    }

    pub fn delay_last(&mut self, now: Time, until: Time) {
        if let Some(line) = self.0.last_mut().filter(|line| now < line.arrival()) {
            line.2 = Duration::from_millis(until.0.abs_diff(line.0.0));
        }
    }

    pub fn lines(&self) -> &[Line] {
        &self.0
    }

    pub fn arrived(&self, now: Time) -> &[Line] {
        &self.0[..self.0.partition_point(|line| line.arrival() <= now)]
    }
}

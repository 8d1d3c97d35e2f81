//! Which steps are running, and what each waits for.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_engine::{Event, StepInfo, StepState};

pub struct Board {
    pub total: usize,
    pub done: usize,
    pub failed: usize,
    running: BTreeMap<usize, Running>,
}

pub struct Running {
    pub index: usize,
    pub step: StepInfo,
    pub since: Duration,
    pub waiting_for: Option<String>,
}

impl Board {
    pub fn new(total: usize) -> Self {
        Self { total, done: 0, failed: 0, running: BTreeMap::new() }
    }

    /// Returns how long the event's step has been running.
    pub fn update(&mut self, Event { at, index, step, state }: &Event) -> Duration {
        let started = || Running { index: *index, step: step.clone(), since: *at, waiting_for: None };
        let mut running = self.running.remove(index).unwrap_or_else(started);
        let took = at.saturating_sub(running.since);
        match state {
            StepState::Done(_) => self.done += 1,
            StepState::Failed(_) => self.failed += 1,
            StepState::Started | StepState::Output(_) => drop(self.running.insert(*index, running)),
            StepState::Waiting(reason) => {
                running.waiting_for = Some(reason.clone());
                self.running.insert(*index, running);
            }
        }
        took
    }

    /// The longest running first, as those are what holds the run up.
    pub fn running(&self) -> Vec<&Running> {
        let mut running: Vec<_> = self.running.values().collect();
        running.sort_by_key(|running| running.since);
        running
    }
}

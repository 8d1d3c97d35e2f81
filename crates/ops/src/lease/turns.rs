//! Which runs a listing must show before it can be believed.
//!
//! Each claim draws the next number from a counter, which SSM keeps exactly, and names its lease for that turn.
//! So a run knows the name of every lease that came before its own, however much a listing lags.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

const PREFIX: &str = "turn-";
/// A run looks into no more missing turns than this. Older ones belong to a record that someone has deleted.
const MOST_MISSING: usize = 20;

/// The turns that are known to be over. Whoever wrote one, and when, all that it says is still true.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Over {
    through: i64,
    except: BTreeSet<i64>,
}

pub(super) fn name(turn: i64) -> String {
    format!("{PREFIX}{turn}")
}

/// Leases of an earlier ecsmith have other names.
pub(super) fn of(name: &str) -> Option<i64> {
    name.strip_prefix(PREFIX)?.parse().ok()
}

impl Over {
    pub fn has(&self, turn: i64) -> bool {
        turn <= self.through && !self.except.contains(&turn)
    }

    pub fn add(&mut self, turn: i64) {
        self.reach(turn);
        self.except.remove(&turn);
    }

    /// Takes in what a run that ended earlier knew, unless that was before the counter started again.
    pub fn learn(&mut self, other: &Self, own_turn: i64) {
        if !other.has(own_turn) {
            let known = self.through;
            self.except.retain(|turn| !other.has(*turn));
            self.except.extend(other.except.iter().filter(|turn| **turn > known));
            self.through = known.max(other.through);
        }
    }

    /// The turns before `own_turn` that are neither over nor listed.
    pub fn missing(&mut self, own_turn: i64, listed: &BTreeSet<i64>) -> Vec<i64> {
        self.reach(own_turn - 1);
        let mut missing =
            Vec::from_iter(self.except.range(..own_turn).rev().filter(|it| !listed.contains(it)).copied());
        for old in missing.split_off(missing.len().min(MOST_MISSING)) {
            self.except.remove(&old);
        }
        missing
    }

    fn reach(&mut self, turn: i64) {
        self.except.extend(self.through + 1..=turn);
        self.through = self.through.max(turn);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn over(turns: impl IntoIterator<Item = i64>) -> Over {
        let mut over = Over::default();
        turns.into_iter().for_each(|turn| over.add(turn));
        over
    }

    #[test]
    fn a_turn_is_missing_until_it_is_listed_or_someone_knows_that_it_is_over() {
        let mut known = over([1, 3]);
        assert_eq!(known.missing(7, &[5].into()), [6, 4, 2]);
        known.learn(&over([1, 2, 6, 9]), 7);
        assert_eq!(known.missing(7, &[5].into()), [4]);
        assert_eq!(known, over([1, 2, 3, 6, 9]));
    }

    #[test]
    fn a_record_from_before_the_counter_started_again_is_not_believed() {
        let mut known = Over::default();
        known.learn(&over(1..=40), 3);
        assert_eq!(known.missing(3, &[].into()), [2, 1]);
    }

    #[test]
    fn with_no_record_only_the_latest_turns_are_looked_into() {
        let mut known = Over::default();
        assert_eq!(known.missing(5000, &[7].into()), Vec::from_iter((4980..5000).rev()));
        assert!(known.has(4979) && !known.has(7));
    }
}

//! Planning: every decision is made here, without calling AWS.

mod change;
mod concealed;
mod graph;
mod options;
mod planner;
mod refusal;
mod steps;

use std::collections::BTreeSet;

pub use change::{Action, Change, Field, Mark};
pub use concealed::{Concealed, HiddenPaths};
pub(crate) use graph::Step;
pub use options::{DeleteData, PlanOptions};
pub use planner::{Planner, Tie};
pub use refusal::stack_unreadable;
use serde::Serialize;
pub use steps::{StepOptions, Steps};

use crate::{Id, Ids, Key, StepInfo};

/// What will change, and the steps that change it.
pub struct Plan {
    pub changes: Vec<Change>,
    /// Data that is no longer wanted and stays all the same.
    pub kept: Vec<Kept>,
    /// What is not wanted either, and stays because data stands on it.
    pub kept_for_data: Vec<Key>,
    /// Resources whose rollout this plan was told not to wait for.
    pub unawaited: Vec<Key>,
    /// Resources with steps that this plan was told to hold back.
    pub postponed: BTreeSet<Key>,
    pub(crate) steps: Vec<Step>,
    pub(crate) ids: Ids,
}

impl Plan {
    /// The ids of what exists and stays.
    pub fn ids(&self) -> &Ids {
        &self.ids
    }

    pub fn deletes_anything(&self) -> bool {
        self.changes.iter().any(|change| matches!(change.action, Action::Delete | Action::Replace))
    }

    /// A plan without changes can still have steps: waits that an earlier run did not finish.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = &StepInfo> {
        self.steps.iter().map(|step| &step.info)
    }

    /// For each step, the positions of those that it waits for.
    pub fn waits(&self) -> impl Iterator<Item = &BTreeSet<usize>> {
        self.steps.iter().map(|step| &step.waits_for)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Kept {
    #[serde(flatten)]
    pub key: Key,
    pub id: Id,
}

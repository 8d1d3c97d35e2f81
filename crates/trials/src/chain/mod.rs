//! Chains of release commands on one service, interrupted and repeated, and held against a model.
//!
//! The model knows nothing of how ecsmith works. It keeps each state that the rules allow, and drops those
//! that the exit code or the simulator rules out. A chain fails when none is left.

mod action;
mod generator;
pub mod kills;
mod model;
mod player;
mod releasing;
mod revision;
mod rules;
mod sight;
mod state;

use std::collections::BTreeMap;

use ecsmith_sim::{Image, Quirks};
use serde::{Deserialize, Serialize};

use self::action::Action;
use self::player::Player;
use crate::Finding;
use crate::campaign::Reach;
use crate::wire::Kill;

/// Its manifests have a service `web` with one variable `MODE`, a job `report` on a schedule, and perhaps a
/// `before` job `migrate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chain {
    seed: u64,
    quirks: Quirks,
    /// By name. Any other works, on every port and path.
    images: BTreeMap<String, Image>,
    /// It is applied before the first step.
    manifest: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    run: Action,
    #[serde(default)]
    no_wait: bool,
    #[serde(default)]
    job_fails: bool,
    #[serde(default)]
    kill: Option<Kill>,
    /// From this step on.
    #[serde(default)]
    manifest: Option<String>,
}

impl From<Action> for Step {
    fn from(run: Action) -> Self {
        Self { run, no_wait: false, job_fails: false, kill: None, manifest: None }
    }
}

impl Chain {
    pub async fn play(&self, is_verbose: bool) -> Result<Reach, Finding> {
        let mut player = Player::begin(self, is_verbose).await?;
        for step in &self.steps {
            player.play(step).await?;
        }
        Ok(player.reach())
    }
}

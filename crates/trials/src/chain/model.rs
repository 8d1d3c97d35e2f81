//! Every state that may be true, and how what is seen narrows them.

use std::collections::BTreeSet;

use ecsmith_sim::Activity;

use super::action::Action;
use super::releasing::{Exit, Outcome, Promise, Setting};
use super::revision::Revision;
use super::sight::Sight;
use super::state::{Gate, Stage, State};
use crate::Finding;

#[derive(Clone, Debug)]
pub struct Model(BTreeSet<State>);

/// What a command came to.
pub struct Seen {
    /// `None` if it was killed.
    pub exit: Option<Exit>,
    /// The images of the `before` jobs that it started, and that passed.
    pub jobs: Vec<String>,
    pub now: Sight,
    /// Once AWS has been left alone for long enough to finish.
    pub future: Sight,
}

impl Model {
    pub fn new(first: Revision) -> Self {
        Self([State::first(first)].into())
    }

    pub fn catch_up(&mut self, setting: &Setting) -> Result<(), Finding> {
        let states: BTreeSet<_> = self.0.iter().flat_map(|state| setting.catch_up(state)).collect();
        if states.is_empty() {
            let states: String = self.0.iter().map(|state| format!("\n  {state}")).collect();
            return Err(format!("the service is {}, which does not follow from:{states}", setting.sight));
        }
        self.0 = states;
        Ok(())
    }

    /// `None` unless the rules cover the command in every state.
    pub fn outcomes(&self, setting: &Setting, action: &Action) -> Option<BTreeSet<Outcome>> {
        let each: Option<Vec<_>> = self.0.iter().map(|state| setting.outcomes(state, action)).collect();
        Some(each?.into_iter().flatten().collect())
    }

    /// For an `up` whose plan is marked as downtime, which only a new port or health check may be.
    pub fn refusals_of_downtime(&self, setting: &Setting) -> BTreeSet<Outcome> {
        let wanted = &setting.file.revision;
        let differs = |it: &Revision| (it.build.port, &it.check) != (wanted.build.port, &wanted.check);
        let moving = self.0.iter().filter(|it| differs(&it.base) || differs(&it.newest.revision));
        moving.flat_map(|state| setting.unchanged(state, Exit::Refused)).collect()
    }

    pub fn narrow(
        &mut self,
        setting: &Setting,
        outcomes: BTreeSet<Outcome>,
        seen: &Seen,
    ) -> Result<(), Finding> {
        let (matching, others): (Vec<_>, Vec<_>) =
            outcomes.into_iter().partition(|outcome| seen.exit.is_none() || outcome.exit == seen.exit);
        if matching.is_empty() {
            let allowed: BTreeSet<_> = others
                .iter()
                .filter_map(|it| Some(format!("\n  {}, as {}", it.exit? as u8, it.state)))
                .collect();
            return Err(format!("it should have exited with:{}", String::from_iter(allowed)));
        }
        let (mut states, mut objections) = (BTreeSet::new(), BTreeSet::new());
        for outcome in matching {
            match objection(setting, &outcome, seen) {
                Some(objection) => objections.insert(format!("\n  if {}: {objection}", outcome.state)),
                None => states.insert(outcome.state),
            };
        }
        if states.is_empty() {
            let Seen { now, future, .. } = seen;
            return Err(format!(
                "nothing allows this:{}\n  now: {now}\n  later: {future}",
                String::from_iter(objections)
            ));
        }
        self.0 = states;
        Ok(())
    }
}

fn objection(setting: &Setting, outcome: &Outcome, seen: &Seen) -> Option<&'static str> {
    let (Outcome { promise, state, .. }, Seen { now, jobs, .. }) = (outcome, seen);
    let base = &state.base.build;
    let is_followed = !setting.works(&state.base) || now.scheduled_image == base.image;
    // A release that fails leaves the job alone, even if it has yet to follow one that nobody watched.
    let is_left = *promise == Promise::Followed && now.scheduled_image == setting.sight.scheduled_image;
    let rules = [
        (jobs.len() <= usize::from(outcome.ran_job), "a `before` job ran that was not due"),
        (jobs.len() >= usize::from(outcome.ran_job), "its `before` job did not run"),
        (jobs.iter().all(|it| *it == state.newest.revision.build.image), "a job ran on another image"),
        (
            ![Promise::Serving, Promise::Finished].contains(promise) || now.only_serves(base),
            "the base should serve alone by now",
        ),
        (*promise != Promise::Finished || now.is_idle(), "its deployment is not over"),
        (
            *promise < Promise::Followed || is_followed || is_left,
            "the scheduled job should have the image that serves",
        ),
        (
            seen.exit.is_none() || !state.spurned.contains(&now.scheduled_image),
            "the scheduled job has an image that failed or was undone",
        ),
    ];
    rules.into_iter().find(|(holds, _)| !holds).map(|(_, objection)| objection).or(foresee(
        setting,
        state,
        &seen.future,
    ))
}

fn foresee(setting: &Setting, state: &State, future: &Sight) -> Option<&'static str> {
    let base_serves = !setting.works(&state.base) || future.only_serves(&state.base.build);
    let newest_serves = future.only_serves(&state.newest.revision.build);
    let (holds, objection) = match state.newest.stage {
        Stage::Out(_) if !setting.works(&state.newest.revision) => return None,
        Stage::Out(Gate::Open) => (newest_serves && future.is_idle(), "the release should finish by itself"),
        Stage::Out(Gate::Closed) => {
            (base_serves && future.activity == Activity::Paused, "the release should wait for its approval")
        }
        Stage::Out(Gate::Unattended) => (newest_serves || base_serves, "one side or the other should serve"),
        Stage::Undone if state.is_half_undone => {
            (!future.is_idle() && future.target == state.base.build, "the rollback should be held")
        }
        _ => (base_serves && future.target == state.base.build, "the base should serve in the end"),
    };
    (!holds).then_some(objection)
}

//! The course of one release, whichever command makes it or follows it.

use std::collections::BTreeMap;

use ecsmith_sim::{Activity, Image};

use super::revision::{Fate, File, Revision};
use super::sight::Sight;
use super::state::{Author, Gate, Job, Stage, State, Told};

/// All that decides a command's outcome, beside the state.
pub struct Setting<'a> {
    pub file: &'a File,
    pub images: &'a BTreeMap<String, Image>,
    /// Just before the command.
    pub sight: &'a Sight,
    pub no_wait: bool,
    pub job_fails: bool,
    pub may_be_killed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Refused = 2,
    InProgress = 4,
}

/// What must hold as soon as the command has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    Nothing,
    /// The base serves alone.
    Serving,
    /// The scheduled job has the base's image.
    Followed,
    /// Both, and nothing is under way.
    Finished,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    /// `None` is a point on the way, at which only a kill ends the command.
    pub exit: Option<Exit>,
    pub promise: Promise,
    /// Whether the command started a `before` job that passed.
    pub ran_job: bool,
    pub state: State,
}

impl State {
    pub fn on_the_way(self) -> Outcome {
        Outcome { exit: None, promise: Promise::Nothing, ran_job: false, state: self }
    }

    pub fn exits(self, exit: Exit) -> Outcome {
        Outcome { exit: Some(exit), ..self.on_the_way() }
    }
}

impl Outcome {
    pub fn with(self, promise: Promise) -> Self {
        Self { promise, ..self }
    }
}

impl Setting<'_> {
    pub fn works(&self, revision: &Revision) -> bool {
        revision.fate(self.images) == Fate::Works
    }

    pub fn is_under_way(&self, state: &State) -> bool {
        state.is_out() && !self.sight.is_idle()
    }

    /// Whether a move between the base and the newest release can need its command in order to finish.
    pub fn may_be_held(&self, state: &State) -> bool {
        let (new, old) = (&state.newest.revision, &state.base);
        self.file.is_codedeploy || (new.build.port, &new.check) != (old.build.port, &old.check)
    }

    /// What a command that writes makes of a release that AWS has finished and nobody watched.
    pub fn settle(&self, state: &State) -> Vec<State> {
        match state.newest.stage {
            Stage::Out(_) if self.is_under_way(state) => vec![state.clone()],
            Stage::Out(_) if !self.works(&state.newest.revision) => vec![state.unverified()],
            // A release that a killed `abort` or `rollback` has recorded as undone is never verified.
            Stage::Out(_) if self.sight.is_proven && !state.is_half_undone => vec![state.proven()],
            Stage::Out(_) => vec![state.proven(), state.unverified()],
            Stage::Gated(_) => vec![state.clone(), state.failed(Told::No)],
            _ => vec![state.clone()],
        }
    }

    /// A new release. `None` where the rules leave too much open.
    pub fn release(&self, state: &State, revision: &Revision, by: Author) -> Option<Vec<Outcome>> {
        let is_safe = self.works(revision) && !self.fails_job(revision);
        let cuts_in = self.is_under_way(state) && (self.may_be_killed || self.fails_job(revision));
        let follows_undoing = !state.is_out() && state.newest.stage == Stage::Undone && !self.sight.is_idle();
        let is_empty = self.sight.desired == 0 && (!is_safe || self.file.needs_approval);
        if cuts_in
            || is_empty
            || (follows_undoing
                && (!is_safe || self.file.needs_approval || (state.is_half_undone && self.may_be_killed)))
        {
            return None;
        }
        let mut earlier = self.settle(state);
        // A release that is replaced may have got far enough to be what serves, and even to be verified.
        if self.is_under_way(state) && state.newest.stage != Stage::Out(Gate::Closed) {
            earlier.push(state.unverified());
            earlier.extend(self.works(&state.newest.revision).then(|| state.proven()));
        }
        // A new health check has it rolled back first, and AWS passes over a base that it never completed.
        let is_rolled_back = self.is_under_way(state) && revision.check != state.newest.revision.check;
        if is_rolled_back && !state.verified.contains(&state.base) {
            earlier.extend(self.fallbacks(state));
        }
        Some(earlier.iter().flat_map(|earlier| self.pass_job(&earlier.begun(revision, by))).collect())
    }

    /// The same command again, for a release that never reached the service.
    pub fn resume(&self, state: &State, job: Job) -> Vec<Outcome> {
        match job {
            Job::Due => self.pass_job(state),
            Job::Passed => self.send(state),
            Job::Failed => [
                vec![state.failed(Told::Yes).exits(Exit::Failed)],
                self.pass_job(&state.at(Stage::Gated(Job::Due))),
            ]
            .concat(),
        }
    }

    fn fails_job(&self, revision: &Revision) -> bool {
        self.file.has_job && (self.job_fails || revision.fate(self.images) == Fate::Crashes)
    }

    fn pass_job(&self, state: &State) -> Vec<Outcome> {
        let mut outcomes = vec![state.clone().on_the_way()];
        if self.fails_job(&state.newest.revision) {
            outcomes.push(state.at(Stage::Gated(Job::Failed)).on_the_way());
            outcomes.push(state.failed(Told::Yes).exits(Exit::Failed));
        } else {
            let rest = self.send(&state.at(Stage::Gated(Job::Passed)));
            outcomes.extend(rest.into_iter().map(|it| Outcome { ran_job: self.file.has_job, ..it }));
        }
        outcomes
    }

    fn send(&self, state: &State) -> Vec<Outcome> {
        let gate = if self.file.needs_approval { Gate::Closed } else { Gate::Open };
        [vec![state.clone().on_the_way()], self.follow(&state.at(Stage::Out(gate)).redeployed())].concat()
    }

    /// For a release that is out.
    pub fn follow(&self, state: &State) -> Vec<Outcome> {
        let is_closed = state.newest.stage == Stage::Out(Gate::Closed);
        let mut outcomes = vec![state.clone().on_the_way()];
        if self.may_be_held(state) && !is_closed {
            outcomes.push(state.at(Stage::Out(Gate::Unattended)).on_the_way());
        }
        if self.no_wait {
            let gate = if is_closed { Gate::Closed } else { Gate::Open };
            outcomes.push(state.at(Stage::Out(gate)).exits(Exit::Done));
        }
        // `up` may have to outlast the old tasks, and CodeDeploy must be seen past its hold.
        if !self.no_wait || state.newest.by == Author::Up || self.file.is_codedeploy || state.owes_a_route {
            outcomes.extend(self.verdicts(state, is_closed));
        }
        outcomes
    }

    fn verdicts(&self, state: &State, is_closed: bool) -> Vec<Outcome> {
        let paused = is_closed.then(|| state.clone().exits(Exit::InProgress));
        match state.newest.revision.fate(self.images) {
            Fate::Works if self.sight.desired == 0 => vec![state.unverified().exits(Exit::Done)],
            Fate::Works => vec![paused.unwrap_or(state.proven().exits(Exit::Done).with(Promise::Finished))],
            Fate::DiesLate => self.failures(state).into_iter().chain(paused).collect(),
            Fate::Crashes | Fate::NeverHealthy => self.failures(state),
        }
    }

    fn failures(&self, state: &State) -> Vec<Outcome> {
        let bases = self.fallbacks(state).into_iter();
        bases.map(|state| state.failed(Told::Yes).exits(Exit::Failed).with(Promise::Followed)).collect()
    }

    /// What served before serves again. If that was never verified, the last that was will do too.
    pub fn fallbacks(&self, state: &State) -> Vec<State> {
        let proven = state.verified.last().filter(|last| **last != state.base);
        let further = proven.map(|base| State { base: base.clone(), ..state.clone() });
        [state.clone()].into_iter().chain(further).collect()
    }

    /// What AWS has made of a state since the last command. Nothing, if the state cannot have been true.
    pub fn catch_up(&self, state: &State) -> Vec<State> {
        let (sight, revision) = (self.sight, &state.newest.revision);
        let is_going_back = sight.activity == Activity::RollingBack;
        let mut states = match state.newest.stage {
            Stage::Out(_) if sight.target == revision.build && !is_going_back => vec![state.clone()],
            Stage::Out(gate) if gate == Gate::Unattended || !self.works(revision) => {
                self.fallbacks(state).iter().map(|state| state.failed(Told::No)).collect()
            }
            Stage::Out(_) => Vec::new(),
            _ => vec![state.clone()],
        };
        states.retain(|state| is_going_back || sight.target == state.present().build);
        // Any command that saw the base pass the proof may have written that down.
        let is_provable = |it: &&State| self.works(&it.base) && it.verified.last() != Some(&it.base);
        let proven = |state: &State| match state.newest.stage {
            Stage::Unverified => state.proven(),
            _ => State {
                verified: [&state.verified[..], std::slice::from_ref(&state.base)].concat(),
                ..state.clone()
            },
        };
        let more: Vec<_> =
            states.iter().filter(|_| sight.desired > 0).filter(is_provable).map(proven).collect();
        [states, more].concat()
    }
}

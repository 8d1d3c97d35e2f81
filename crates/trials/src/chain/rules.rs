//! What each command may do from a state. `None` is where the rules do not say, and the step is left out.

use ecsmith_sim::Activity;

use super::action::Action;
use super::releasing::{Exit, Outcome, Promise, Setting};
use super::revision::{REPOSITORY, Wish};
use super::state::{Author, Gate, Stage, State, Told, Undone};

/// The fewest failed tasks that make a crash loop.
const CRASH_LOOP: usize = 3;

type Outcomes = Option<Vec<Outcome>>;

impl Setting<'_> {
    pub fn outcomes(&self, state: &State, action: &Action) -> Outcomes {
        let mut outcomes = match action {
            Action::Rollback => self.rollback(state),
            Action::Abort => self.abort(state),
            Action::Deploy(tag) => self.deploy(state, &format!("{REPOSITORY}:{tag}")),
            Action::Wait if state.newest.stage == Stage::Undone && !state.has_lost_a_restart => {
                Some(self.arrive(state))
            }
            _ if state.is_half_undone => None,
            Action::Up => self.up(state),
            Action::Promote => self.promote(state),
            Action::Wait => self.wait(state),
            Action::Restart if self.file.needs_approval || self.sight.desired == 0 => None,
            Action::Restart => self.restart(state),
            Action::Scale(count) if *count == self.sight.desired => {
                Some([self.refresh(state)?, self.unchanged(state, Exit::Done)].concat())
            }
            Action::Scale(_) => self.refresh(state),
            Action::Pass(_) => None,
        }?;
        outcomes.extend(self.as_is(state).into_iter().map(State::on_the_way));
        Some(outcomes)
    }

    /// Settled or not.
    fn as_is(&self, state: &State) -> Vec<State> {
        [vec![state.clone()], self.settle(state)].concat()
    }

    pub fn unchanged(&self, state: &State, exit: Exit) -> Vec<Outcome> {
        self.as_is(state).into_iter().map(|state| state.exits(exit)).collect()
    }

    fn deploy(&self, state: &State, image: &str) -> Outcomes {
        let newest = &state.newest;
        let is_repeat = newest.by == Author::Deploy && newest.revision.build.image == image;
        match newest.stage {
            _ if is_repeat && state.is_half_undone => None,
            Stage::Gated(job) if is_repeat => Some(self.resume(state, job)),
            Stage::Out(_) if is_repeat => Some(self.follow(state)),
            Stage::Verified | Stage::Unverified if is_repeat && self.works(&state.base) => {
                Some(self.unchanged(state, Exit::Done))
            }
            _ if [state.present(), &state.base].iter().any(|it| it.build.image == image) => None,
            _ => {
                let mut earlier = vec![state.clone()];
                // A killed rollback may have withdrawn the newest release as a target.
                if state.is_half_undone && newest.stage == Stage::Verified && state.verified.len() > 1 {
                    let verified = state.verified[..state.verified.len() - 1].to_vec();
                    earlier.push(State { verified, ..state.clone() });
                }
                // Of a release that is under way, it may copy either side.
                let copied =
                    [state.present()].into_iter().chain(self.is_under_way(state).then_some(&state.base));
                let mut outcomes = self.unreported(state, is_repeat);
                for revision in copied.map(|revision| revision.with_image(image)) {
                    for state in &earlier {
                        outcomes.extend(self.release(state, &revision, Author::Deploy)?);
                    }
                }
                Some(outcomes)
            }
        }
    }

    /// A repeat may end with a failure that nobody has been told of, rather than try again.
    fn unreported(&self, state: &State, is_repeat: bool) -> Vec<Outcome> {
        let is_news = is_repeat && state.newest.stage == Stage::Failed(Told::No);
        Vec::from_iter(is_news.then(|| state.failed(Told::Yes).exits(Exit::Failed)))
    }

    fn up(&self, state: &State) -> Outcomes {
        let (asked, present) = (self.file.revision.wishes(), state.present().wishes());
        let is_asked = |wish: &Wish| asked.contains(wish) && !present.contains(wish);
        let is_binding = |undone: &Undone| {
            let asks_for_image = undone.wishes.iter().any(|it| matches!(it, Wish::Image(_)) && is_asked(it));
            // An image stays refused whatever else changes. Settings do until the file is edited.
            undone.is_certain
                && (asks_for_image || (undone.whole == asked && undone.wishes.iter().all(is_asked)))
        };
        let may_refuse = state.undone.iter().any(|undone| undone.wishes.iter().any(is_asked));
        let refusal = if may_refuse { self.unchanged(state, Exit::Refused) } else { Vec::new() };
        if state.undone.iter().any(is_binding) {
            return Some(refusal);
        }
        // The file has changed since, and the rules do not say what a change back meets.
        let undone =
            state.undone.iter().map(|undone| Undone { is_certain: false, ..undone.clone() }).collect();
        Some([refusal, self.apply(&State { undone, ..state.clone() })?].concat())
    }

    fn apply(&self, state: &State) -> Outcomes {
        let wanted = self.file.wanted(state.present());
        let newest = &state.newest;
        let is_repeat = newest.by == Author::Up && newest.revision == wanted;
        match newest.stage {
            _ if self.sight.desired == 0 => None,
            Stage::Gated(job) if is_repeat => Some(self.resume(state, job)),
            Stage::Out(_) if is_repeat => Some(self.follow(state)),
            // Going back to what serves could be a release, or the end of one.
            Stage::Out(_) if wanted == state.base && self.is_under_way(state) => None,
            _ if wanted != *state.present() => {
                Some([self.unreported(state, is_repeat), self.release(state, &wanted, Author::Up)?].concat())
            }
            _ => self.confirm(state),
        }
    }

    /// An `up` that makes no release.
    fn confirm(&self, state: &State) -> Outcomes {
        let scales = self.file.count != i64::from(self.sight.desired);
        if !self.works(state.present()) {
            let loops = self.sight.is_idle() && self.sight.crashes >= CRASH_LOOP && !self.no_wait && !scales;
            return loops.then(|| self.unchanged(state, Exit::Failed));
        }
        if self.is_under_way(state) {
            let left = self.no_wait.then(|| state.clone().exits(Exit::Done));
            // It may have to outlast the old tasks, whoever began the release.
            let waited = Setting { no_wait: false, ..*self }.follow(state);
            return Some(self.follow(state).into_iter().chain(waited).chain(left).collect());
        }
        let forgives = scales || state.newest.by == Author::Up;
        let settled = if self.no_wait { self.as_is(state) } else { self.settle(state) };
        let settled = settled.into_iter().map(|it| if forgives { it.forgiven() } else { it });
        Some(settled.map(|state| state.exits(Exit::Done)).collect())
    }

    /// Where two deployments cannot be under way at once, it has to roll an earlier restart back first.
    fn restart(&self, state: &State) -> Outcomes {
        let undoes = self.is_restarting(state) && (self.file.splits_traffic || self.file.is_codedeploy);
        let mut outcomes = self.refresh(&state.redeployed())?;
        let lost = |state: State| State { has_lost_a_restart: true, ..state.forgiven() }.on_the_way();
        outcomes.extend(self.settle(state).into_iter().filter(|_| undoes).map(lost));
        Some(outcomes)
    }

    /// A restart or a scaling.
    fn refresh(&self, state: &State) -> Outcomes {
        let promise = if self.no_wait { Promise::Nothing } else { Promise::Serving };
        let ends =
            |state: State| [state.forgiven().on_the_way(), state.forgiven().exits(Exit::Done).with(promise)];
        let is_plain = (self.sight.is_idle() || self.is_restarting(state)) && self.works(state.present());
        is_plain.then(|| self.settle(state).into_iter().flat_map(ends).collect())
    }

    fn is_restarting(&self, state: &State) -> bool {
        !self.sight.is_idle() && matches!(state.newest.stage, Stage::Verified | Stage::Unverified)
    }

    fn wait(&self, state: &State) -> Outcomes {
        match state.newest.stage {
            Stage::Out(_) => Some(self.follow(state)),
            Stage::Gated(_) if self.sight.is_job_running => {
                let forgiven = (!state.decides_wait).then_some(Exit::Done);
                let exits = [Exit::Failed, Exit::InProgress].into_iter().chain(forgiven);
                Some(exits.flat_map(|exit| self.unchanged(state, exit)).collect())
            }
            Stage::Gated(_) | Stage::Failed(_) | Stage::Aborted if state.decides_wait => {
                Some(self.unchanged(state, Exit::Failed))
            }
            _ if !self.works(&state.base) => None,
            _ if state.has_lost_a_restart => Some(self.unchanged(state, Exit::Failed)),
            _ => Some(
                self.unchanged(state, Exit::Done).into_iter().map(|it| it.with(Promise::Serving)).collect(),
            ),
        }
    }

    fn promote(&self, state: &State) -> Outcomes {
        if self.sight.is_idle() {
            return Some(self.unchanged(state, Exit::Refused));
        }
        let mut outcomes = self.follow(&state.is_out().then(|| state.at(Stage::Out(Gate::Open)))?);
        // There is nothing to approve yet.
        if self.sight.activity != Activity::Paused && state.newest.stage == Stage::Out(Gate::Closed) {
            outcomes.extend([Exit::Refused, Exit::InProgress].map(|exit| state.clone().exits(exit)));
        }
        Some(outcomes)
    }

    fn abort(&self, state: &State) -> Outcomes {
        let refused = self.unchanged(state, Exit::Refused);
        let abort = |state: &State| {
            let aborted = state.taken_back(&state.base, Stage::Aborted);
            let promise = if self.works(&state.base) { Promise::Serving } else { Promise::Nothing };
            let cut = State { is_half_undone: true, ..aborted.clone() };
            // What it goes back to is held to the proof like anything else.
            let failed = (!self.works(&state.base)).then(|| aborted.clone().spurning().exits(Exit::Failed));
            [cut.on_the_way(), aborted.spurning().exits(Exit::Done).with(promise)]
                .into_iter()
                .chain(failed)
                .collect::<Vec<_>>()
        };
        match state.newest.stage {
            _ if !self.works(&state.base) && !self.sight.is_idle() => None,
            Stage::Verified | Stage::Unverified if state.is_half_undone => None,
            Stage::Out(_) if self.is_under_way(state) => {
                let aborts = self.fallbacks(state).into_iter().flat_map(|state| abort(&state));
                Some(aborts.chain([state.half_undone().on_the_way()]).collect())
            }
            // Whether these are under way is a matter of words.
            Stage::Gated(_) => Some([refused, abort(state), vec![state.half_undone().on_the_way()]].concat()),
            Stage::Aborted if state.is_half_undone || !self.sight.is_idle() => {
                Some([refused, abort(state)].concat())
            }
            _ if self.sight.is_idle() => Some(refused),
            Stage::Failed(_) => {
                let noted = state.taken_back(&state.base, state.newest.stage);
                // What it stops may be a restart, and `wait` then reports that.
                let reported = State { has_lost_a_restart: true, ..noted.clone() };
                Some([refused, [noted, reported].map(|it| it.exits(Exit::Done)).into()].concat())
            }
            _ => None,
        }
    }

    fn rollback(&self, state: &State) -> Outcomes {
        let mut outcomes = Vec::new();
        for state in self.settle(state) {
            outcomes.extend(match state.newest.stage {
                Stage::Out(_) | Stage::Verified | Stage::Unverified => self.go_back(&state),
                _ if !self.works(&state.base) => return None,
                Stage::Undone => self.arrive(&state),
                stage => {
                    let stage = if stage == Stage::Aborted { stage } else { Stage::Failed(Told::Yes) };
                    let noted = if stage == Stage::Aborted {
                        state.clone()
                    } else {
                        state.taken_back(&state.base, stage)
                    };
                    let done = State { is_half_undone: false, ..noted.forgiven() };
                    // A killed rollback had withdrawn what serves, and this one may finish its work.
                    let target = state.verified.last().filter(|_| !state.verified.contains(&state.base));
                    let back = target.map(|target| self.arrive(&noted.taken_back(target, Stage::Undone)));
                    [vec![noted.on_the_way(), done.exits(Exit::Done)], back.unwrap_or_default()].concat()
                }
            });
        }
        Some(outcomes)
    }

    fn go_back(&self, state: &State) -> Vec<Outcome> {
        let mut earlier = state.clone();
        if state.newest.stage == Stage::Verified {
            earlier.verified.pop();
        }
        let Some(target) = earlier.verified.last() else { return self.unchanged(state, Exit::Refused) };
        [
            vec![state.half_undone().on_the_way()],
            self.arrive(&earlier.taken_back(target, Stage::Undone).redeployed()),
        ]
        .concat()
    }

    /// For a rollback that has begun.
    fn arrive(&self, state: &State) -> Vec<Outcome> {
        let state = State { is_half_undone: false, ..state.clone() };
        let end = match self.no_wait {
            true => state.clone().exits(Exit::Done),
            false => state.clone().spurning().exits(Exit::Done).with(Promise::Serving),
        };
        let held = self.may_be_held(&state).then(|| State { is_half_undone: true, ..state.clone() });
        held.into_iter().chain([state]).map(State::on_the_way).chain([end]).collect()
    }
}

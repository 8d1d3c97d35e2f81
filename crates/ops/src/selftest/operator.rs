//! Runs the self-test's commands as a user who approves every plan.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_engine::{Ending, Event, Failure, Plan, Report, StepInfo, StepState};

use super::Witness;
use crate::{
    Applied, Approval, Consent, Detail, Error, Holder, Operator, Proposal, Selection, Sequence, Stack, Verb,
};

/// Long enough for the lease of a run that has just been killed to lapse.
pub(super) const PATIENCE: Duration = Duration::from_secs(75);

/// Why a step did not get to its own verdict.
pub(super) enum Stop {
    Interrupted,
    Failed(Vec<Failure>),
}

/// What went wrong in a command that applied its plan, each with the step that it befell.
pub(super) type Faults = Vec<(StepInfo, Failure)>;

pub(super) struct Runner<'a, W> {
    pub witness: &'a W,
    pub holder: &'a str,
    pub timeout: Duration,
    pub faults: RefCell<Faults>,
    /// The steps that are waiting for AWS. A command that runs out of time is put down to them.
    pub waiting: RefCell<BTreeMap<usize, StepInfo>>,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(match error {
            Error::Manifest(found) => {
                let errors = found.into_iter().filter(|it| it.is_error());
                errors.map(|it| Failure::new(it.message).fix(it.fix)).collect()
            }
            Error::Refused(failures) => failures,
            Error::Aws(failure) | Error::Held(failure) => vec![failure],
        })
    }
}

impl<W: Witness> Runner<'_, W> {
    pub async fn converge(
        &self,
        stack: &Stack,
        verb: Verb,
        propose: impl AsyncFn() -> Result<Proposal, Error>,
    ) -> Result<Faults, Stop> {
        let consent = Consent { allow_downtime: true };
        self.outcome(Box::pin(self.sequence(stack, verb).converge(propose, consent, Approval::Given)).await?)
    }

    pub async fn directly(
        &self,
        stack: &Stack,
        verb: Verb,
        planning: impl Future<Output = Result<Proposal, Error>>,
    ) -> Result<Faults, Stop> {
        self.outcome(
            Box::pin(self.sequence(stack, verb).directly(&Selection::All, Box::pin(planning))).await?,
        )
    }

    fn sequence<'a>(&'a self, stack: &'a Stack, verb: Verb) -> Sequence<'a, Self> {
        // Giving up on a teardown would only leave more behind.
        let timeout = (!matches!(verb, Verb::Down { .. })).then_some(self.timeout);
        Sequence { stack, operator: self, verb, holder: self.holder.to_owned(), patience: PATIENCE, timeout }
    }

    fn outcome(&self, ending: Ending) -> Result<Faults, Stop> {
        match (ending, self.faults.take()) {
            (Ending::Interrupted, _) => Err(Stop::Interrupted),
            (Ending::Done, _) => Ok(Vec::new()),
            (_, faults) if faults.is_empty() => {
                Err(Stop::Failed(vec![Failure::in_progress("it did not finish in time")]))
            }
            (_, faults) => Ok(faults),
        }
    }
}

impl<W: Witness> Operator for Runner<'_, W> {
    type Error = Stop;

    fn explain(&self, error: Error) -> Stop {
        error.into()
    }

    async fn interrupted(&self) {
        self.witness.interrupted().await;
    }

    async fn guard<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Stop> {
        tokio::select! {
            biased;
            () = self.interrupted() => Err(Stop::Interrupted),
            outcome = Box::pin(work) => Ok(outcome?),
        }
    }

    async fn show(&self, _: &Proposal, _: Detail) -> Result<(), Stop> {
        Ok(())
    }

    async fn ask(&self, _: &Plan) -> Result<(), Stop> {
        Ok(())
    }

    fn consider(&self, _: &Plan) {}

    fn waiting_for(&self, holder: &Holder) {
        self.witness.waiting_for(holder);
    }

    fn warn(&self, _: Failure) {}

    async fn watch(
        &self,
        outline: &crate::Outline,
        apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report,
    ) -> Report {
        self.waiting.take();
        let noted = async |on_event: &dyn Fn(Event)| {
            apply(&|event: Event| {
                match event.state {
                    StepState::Waiting(_) => {
                        drop(self.waiting.borrow_mut().insert(event.index, event.step.clone()))
                    }
                    StepState::Done(_) | StepState::Failed(_) => {
                        drop(self.waiting.borrow_mut().remove(&event.index))
                    }
                    _ => {}
                }
                on_event(event);
            })
            .await
        };
        self.witness.watch(outline, noted).await
    }

    fn conclude(&self, applied: &Applied) {
        let mut faults = applied.report.failures.clone();
        if faults.is_empty() {
            faults.extend(self.waiting.take().into_values().map(|step| {
                let failure = Failure::in_progress(format!("{step} did not finish in time"));
                (step, failure)
            }));
        }
        self.faults.replace(faults);
    }
}

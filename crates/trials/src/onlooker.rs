//! A trial's side of a run: it says yes, and notes what each plan announced.

use std::cell::RefCell;

use ecsmith_engine::{Event, Plan, Report};
use ecsmith_ops::{Applied, Detail, Error, Holder, Operator, Proposal};

use crate::rig::Rig;

pub struct Onlooker<'a> {
    pub rig: &'a Rig,
    /// A line for each step that failed.
    pub failures: RefCell<String>,
}

impl Operator for Onlooker<'_> {
    type Error = Error;

    fn explain(&self, error: Error) -> Error {
        error
    }

    /// A trial's runs are killed instead.
    async fn interrupted(&self) {
        std::future::pending().await
    }

    async fn guard<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        Box::pin(work).await
    }

    async fn show(&self, proposal: &Proposal, _: Detail) -> Result<(), Error> {
        if self.rig.is_verbose {
            let lines = describe(&proposal.plan).into_iter().chain(proposal.notices.clone());
            lines.for_each(|line| self.rig.say(format_args!("  {line}")));
        }
        Ok(())
    }

    async fn ask(&self, _: &Plan) -> Result<(), Error> {
        Ok(())
    }

    fn consider(&self, plan: &Plan) {
        let mut journal = self.rig.journal.borrow_mut();
        for change in &plan.changes {
            journal.changes.insert(format!("{} {:?}", change.key.kind, change.action).to_lowercase());
            journal.excuses.note(change);
        }
    }

    fn waiting_for(&self, holder: &Holder) {
        self.rig.say(format_args!("  waiting for {}", holder.describe()));
    }

    fn warn(&self, warning: ecsmith_engine::Failure) {
        self.rig.say(format_args!("  warning: {warning}"));
    }

    async fn watch(
        &self,
        _: &ecsmith_ops::Outline,
        apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report,
    ) -> Report {
        apply(&|event| self.rig.say(format_args!("    {}: {:?}", event.step, event.state))).await
    }

    fn conclude(&self, applied: &Applied) {
        let failures = applied.report.failures.iter().map(|(step, failure)| format!("{step}: {failure}\n"));
        self.failures.replace(failures.collect());
    }
}

/// The changes, a line each, or the steps if there are none.
pub fn describe(plan: &Plan) -> Vec<String> {
    let changes = plan.changes.iter().map(|change| {
        let fields = change.fields.iter().filter(|_| change.id.is_some());
        let fields: String =
            fields.map(|it| format!("; {}: {} -> {}", it.path, it.before, it.after)).collect();
        format!("{:?} {} {:?} {:?}{fields}", change.action, change.key, change.marks, change.notes)
    });
    let steps = plan.steps().filter(|_| plan.changes.is_empty()).map(ToString::to_string);
    changes.chain(steps).collect()
}

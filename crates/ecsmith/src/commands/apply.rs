//! What the commands that write share: show the plan, ask, show the progress, and report.

use std::cell::RefCell;

use ecsmith_engine::{Ending, Event, Failure, Plan, Report};
use ecsmith_ops::{Applied, Approval, Consent, Detail, Holder, Operator, Proposal, Selection, Sequence};

use crate::error::Error;
use crate::lease;
use crate::progress::{self, JobLog};
use crate::render::report::{Run, Verb};
use crate::render::{advice, count, plan};
use crate::session::Session;
use crate::ui::{Line, style};

/// For `up` and `down`, which show the whole plan and ask.
pub async fn converge(
    session: &Session<'_>,
    verb: Verb,
    propose: impl AsyncFn() -> Result<Proposal, ecsmith_ops::Error>,
    consent: Consent,
    yes: bool,
) -> Result<Ending, Error> {
    let approval = if yes { Approval::Given } else { Approval::Ask };
    Terminal::new(session, verb, &[]).sequence().converge(propose, consent, approval).await
}

/// For releases and jobs, where nothing is asked. No names means every service.
pub async fn directly(
    session: &Session<'_>,
    verb: Verb,
    names: &[String],
    planning: impl Future<Output = Result<Proposal, ecsmith_ops::Error>>,
) -> Result<Ending, Error> {
    let services = if names.is_empty() { Selection::All } else { Selection::Named(names.to_vec()) };
    Terminal::new(session, verb, names).sequence().directly(&services, Box::pin(planning)).await
}

/// The user's side of one run.
struct Terminal<'a> {
    session: &'a Session<'a>,
    verb: Verb,
    names: &'a [String],
    /// The plan, for a question that is asked where it was not shown.
    shown: RefCell<Vec<Line>>,
}

impl<'a> Terminal<'a> {
    fn new(session: &'a Session<'a>, verb: Verb, names: &'a [String]) -> Self {
        Self { session, verb, names, shown: RefCell::default() }
    }

    fn sequence(&self) -> Sequence<'_, Self> {
        let Session { stack, flags, .. } = self.session;
        let (holder, patience) = (lease::holder(), lease::patience(flags));
        Sequence { stack, operator: self, verb: self.verb, holder, patience, timeout: flags.timeout }
    }

    /// `run` leaves standard output to the job's log.
    fn print(&self, lines: Vec<Line>) {
        if self.verb == Verb::Run { self.session.ui.say(lines) } else { self.session.ui.show(lines) }
    }
}

impl Operator for Terminal<'_> {
    type Error = Error;

    fn explain(&self, error: ecsmith_ops::Error) -> Error {
        self.session.explain(error)
    }

    async fn interrupted(&self) {
        self.session.interrupt.arrived().await;
    }

    async fn guard<T>(&self, work: impl Future<Output = Result<T, ecsmith_ops::Error>>) -> Result<T, Error> {
        self.session.interrupt.guard(async { work.await.map_err(|error| self.explain(error)) }).await
    }

    async fn read(
        &self,
        planning: impl Future<Output = Result<Proposal, ecsmith_ops::Error>>,
    ) -> Result<Proposal, Error> {
        self.session.read(planning).await
    }

    async fn show(&self, proposal: &Proposal, detail: Detail) -> Result<(), Error> {
        let (session, ui) = (self.session, self.session.ui);
        session.remark_on(proposal);
        let (lines, changes) = match detail {
            Detail::Whole => {
                let estimate = session.estimate(proposal).await?;
                (plan::lines(proposal, &estimate, session.place(), ui.width()), proposal.plan.changes.len())
            }
            Detail::Brief => (plan::briefly(proposal, self.verb, session.place(), ui.width()), 0),
        };
        self.print(lines.clone());
        self.shown.replace(lines);
        if changes + proposal.plan.steps().len() > 0 {
            ui.say([Line::default()]);
        }
        Ok(())
    }

    async fn ask(&self, changes: usize) -> Result<(), Error> {
        let (session, ui) = (self.session, self.session.ui);
        if ui.can_ask() && !ui.shows_on_terminal() {
            ui.say(self.shown.take().into_iter().chain([Line::default()]));
        }
        let question = match self.verb {
            Verb::Down { .. } => format!("Delete {} of ", count(changes, "resource")),
            _ => format!("Apply {} to ", count(changes, "change")),
        };
        let question = Line::new(question).append(session.place().line()).plain("?");
        ui.approve(question, "the plan", session.interrupt).await
    }

    fn consider(&self, plan: &Plan) {
        self.session.ui.record(plan::json(plan));
    }

    fn waiting_for(&self, holder: &Holder) {
        self.session.ui.say([Line::new(format_args!("Waiting for {}", holder.describe()))]);
    }

    fn lease_remains(&self) {
        let warning = Failure::new("this run's lease could not be given back");
        self.session.ui.warn(&warning.fix("it lapses within a minute, or `ecsmith unlock` clears it"));
    }

    async fn watch(&self, steps: usize, apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report) -> Report {
        let ui = self.session.ui;
        if steps > 0 {
            let clock = if self.session.place().is_simulated { " (times are simulated)" } else { "" };
            ui.say([
                Line::styled(style::STRONG, format_args!("Running {}", count(steps, "step"))).plain(clock)
            ]);
        }
        let log = if self.verb == Verb::Run { JobLog::Result } else { JobLog::Progress };
        progress::watch(ui, steps, log, apply).await
    }

    fn conclude(&self, applied: &Applied) {
        let &Applied { ref report, steps, ref unverified, keeps_data, postpones_tasks } = applied;
        let (&Self { verb, names, .. }, Session { ui, flags, .. }) = (self, self.session);
        let run =
            Run { verb, names, place: self.session.place(), report, unverified, keeps_data, postpones_tasks };
        ui.record(run.json());
        ui.say(run.problems());
        if steps > 0 || !unverified.is_empty() {
            self.print(run.result());
            ui.say(advice::lines(&run, flags));
        }
    }
}

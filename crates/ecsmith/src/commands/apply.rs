//! What the commands that write share: show the plan, ask, show the progress, and report.

use std::cell::RefCell;

use ecsmith_engine::{Ending, Event, Failure, Plan, Report};
use ecsmith_ops::{
    Applied, Approval, Consent, Detail, Holder, Operator, Outline, Proposal, Selection, Sequence, Stack,
};
use serde_json::json;

use crate::cli::Flags;
use crate::error::Error;
use crate::lease;
use crate::progress::{self, JobLog};
use crate::render::plan::Depth;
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
    Terminal::new(session, verb, &[]).sequence().converge(propose, consent, approval(yes)).await
}

pub fn approval(yes: bool) -> Approval<'static> {
    if yes { Approval::Given } else { Approval::Ask }
}

/// For releases and jobs, where nothing is asked. No names means every service.
pub async fn directly(
    session: &Session<'_>,
    verb: Verb,
    names: &[String],
    planning: impl Future<Output = Result<Proposal, ecsmith_ops::Error>>,
) -> Result<Ending, Error> {
    let services = Selection::of(names);
    Terminal::new(session, verb, names).sequence().directly(&services, Box::pin(planning)).await
}

/// The user's side of one run.
pub struct Terminal<'a> {
    pub session: &'a Session<'a>,
    pub verb: Verb,
    pub names: &'a [String],
    pub depth: Depth,
    /// The plan, for a question that is asked where it was not shown.
    pub shown: RefCell<Vec<Line>>,
}

impl<'a> Terminal<'a> {
    pub fn new(session: &'a Session<'a>, verb: Verb, names: &'a [String]) -> Self {
        Self { session, verb, names, depth: Depth::Summary, shown: RefCell::default() }
    }

    pub fn sequence(&self) -> Sequence<'_, Self> {
        sequence(&self.session.stack, self, self.verb, self.session.flags)
    }

    /// `run` leaves standard output to the job's log, and `build` to the digests.
    fn print(&self, lines: Vec<Line>) {
        if matches!(self.verb, Verb::Run | Verb::Build) {
            self.session.ui.say(lines)
        } else {
            self.session.ui.show(lines)
        }
    }
}

pub fn sequence<'a, O>(stack: &'a Stack, operator: &'a O, verb: Verb, flags: &Flags) -> Sequence<'a, O> {
    Sequence {
        stack,
        operator,
        verb,
        holder: lease::holder(),
        patience: lease::patience(flags),
        timeout: flags.timeout,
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
                (
                    plan::lines(proposal, &estimate, session.place(), ui.width(), self.depth),
                    proposal.plan.changes.len(),
                )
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

    async fn ask(&self, plan: &Plan) -> Result<(), Error> {
        let (session, ui, changes) = (self.session, self.session.ui, plan::counted(plan).len());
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

    fn warn(&self, warning: Failure) {
        self.session.ui.warn(&warning);
    }

    async fn watch(&self, outline: &Outline, apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report) -> Report {
        let ui = self.session.ui;
        if !outline.0.is_empty() {
            let clock = if self.session.place().is_simulated { " (times are simulated)" } else { "" };
            ui.say([Line::styled(style::STRONG, "Progress").plain(clock)]);
        }
        let log = if self.verb == Verb::Run { JobLog::Result } else { JobLog::Progress };
        progress::watch(ui, outline, log, apply).await
    }

    fn conclude(&self, applied: &Applied) {
        let &Applied { ref report, steps, ref unverified, keeps_data, postpones_tasks, expires } = applied;
        let (&Self { verb, names, .. }, Session { ui, flags, .. }) = (self, self.session);
        let run =
            Run { verb, names, place: self.session.place(), report, unverified, keeps_data, postpones_tasks };
        ui.record(run.json());
        ui.say(run.problems());
        if steps > 0 || !unverified.is_empty() {
            self.print(run.result());
            ui.say(advice::lines(&run, flags));
        }
        if let Some(at) = expires {
            ui.record(json!({"expires_at": at}));
            self.print(vec![Line::new(format_args!("It expires at {}.", at.strftime("%Y-%m-%d %H:%M UTC")))]);
        }
    }
}

//! What the commands that write share: show the plan, ask, apply it, and report.

use ecsmith_engine::{Ending, Failure, Key};
use ecsmith_ops::{Approved, Consent, Proposal};

use crate::error::Error;
use crate::progress::{self, JobLog};
use crate::render::report::{Run, Verb};
use crate::render::{advice, count, plan};
use crate::session::Session;
use crate::ui::{Line, Ui, style};

/// For `up` and `down`, which show the whole plan and ask.
pub async fn converge(
    session: &Session<'_>,
    verb: Verb,
    proposal: Proposal,
    consent: Consent,
    yes: bool,
) -> Result<Ending, Error> {
    let ui = session.ui;
    let (shown, changes) = (plan::lines(&proposal, session.place(), ui.width()), proposal.plan.changes.len());
    ui.show(shown.clone());
    if changes + proposal.plan.steps().len() > 0 {
        ui.say([Line::default()]);
    }
    let ready = Ready::approve(session, proposal, consent)?;
    if changes > 0 && !yes {
        ask(session, verb, changes, shown).await?;
    }
    Ok(ready.apply(session, verb, &[]).await)
}

/// For releases and jobs, where the command itself says what is to happen, so nothing is asked.
pub async fn directly(
    session: &Session<'_>,
    verb: Verb,
    names: &[String],
    proposal: Proposal,
) -> Result<Ending, Error> {
    let ui = session.ui;
    show(ui, verb, plan::briefly(&proposal, verb, session.place(), ui.width()));
    if proposal.plan.steps().len() > 0 {
        ui.say([Line::default()]);
    }
    Ok(Ready::approve(session, proposal, Consent::default())?.apply(session, verb, names).await)
}

/// `run` leaves standard output to the job's log.
fn show(ui: &Ui, verb: Verb, lines: Vec<Line>) {
    if verb == Verb::Run { ui.say(lines) } else { ui.show(lines) }
}

/// An approved plan, and what the report needs to know of it.
struct Ready {
    approved: Approved,
    steps: usize,
    unverified: Vec<Key>,
    keeps_data: bool,
    postpones_tasks: bool,
}

impl Ready {
    fn approve(session: &Session<'_>, proposal: Proposal, consent: Consent) -> Result<Self, Error> {
        let plan = &proposal.plan;
        session.ui.record(plan::json(plan));
        let (steps, unverified) = (plan.steps().len(), plan.unawaited.clone());
        let (keeps_data, postpones_tasks) = (!plan.kept.is_empty(), !plan.postponed.is_empty());
        let approved = proposal.approve(consent).map_err(|error| session.explain(error))?;
        Ok(Self { approved, steps, unverified, keeps_data, postpones_tasks })
    }

    async fn apply(self, session: &Session<'_>, verb: Verb, names: &[String]) -> Ending {
        let Self { approved, steps, unverified, keeps_data, postpones_tasks } = self;
        let (Session { stack, flags, ui, interrupt, .. }, place) = (session, session.place());
        if steps > 0 {
            let clock = if place.is_simulated { " (times are simulated)" } else { "" };
            ui.say([
                Line::styled(style::STRONG, format_args!("Running {}", count(steps, "step"))).plain(clock)
            ]);
        }
        let apply = async |on_event: &dyn Fn(_)| {
            stack.apply(approved, flags.timeout, interrupt.arrived(), on_event).await
        };
        let log = if verb == Verb::Run { JobLog::Result } else { JobLog::Progress };
        let report = progress::watch(ui, steps, log, apply).await;

        let run =
            Run { verb, names, place, report: &report, unverified: &unverified, keeps_data, postpones_tasks };
        ui.record(run.json());
        ui.say(run.problems());
        if steps > 0 || !unverified.is_empty() {
            show(ui, verb, run.result());
            ui.say(advice::lines(&run, flags));
        }
        report.ending
    }
}

async fn ask(session: &Session<'_>, verb: Verb, changes: usize, plan: Vec<Line>) -> Result<(), Error> {
    let ui = session.ui;
    if !ui.can_ask() {
        return Err(Error::refused("this needs approval, and there is no terminal to ask on", "add --yes"));
    }
    if !ui.shows_on_terminal() {
        ui.say(plan.into_iter().chain([Line::default()]));
    }
    let question = match verb {
        Verb::Down { .. } => format!("Delete {} of ", count(changes, "resource")),
        _ => format!("Apply {} to ", count(changes, "change")),
    };
    let question = Line::new(question).append(session.place().line()).plain("?");
    if ui.confirm(question, session.interrupt).await? {
        Ok(())
    } else {
        Err(Error::Refused(vec![Failure::new("the plan was not approved, so nothing was changed")]))
    }
}

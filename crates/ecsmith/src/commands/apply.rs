//! What the commands that write share: show the plan, ask, apply it, and report.

use ecsmith_engine::{Ending, Failure, Key};
use ecsmith_ops::{Approved, Consent, Lease, Proposal, Selection};

use crate::error::Error;
use crate::lease;
use crate::progress::{self, JobLog};
use crate::render::report::{Run, Verb};
use crate::render::{advice, count, plan};
use crate::session::Session;
use crate::ui::{Line, Ui, style};

/// For `up` and `down`, which show the whole plan and ask. Nobody holds the stack while reading a plan,
/// so what is approved is planned again under the lease, and applied only if that is the same.
pub async fn converge(
    session: &Session<'_>,
    verb: Verb,
    propose: impl AsyncFn() -> Result<Proposal, ecsmith_ops::Error>,
    consent: Consent,
    yes: bool,
) -> Result<Ending, Error> {
    let mut seen = None;
    if !yes {
        let proposal = session.plan(propose()).await?;
        let (shown, changes) = (present(session, &proposal).await?, proposal.plan.changes.clone());
        let ready = Ready::approve(session, proposal, consent)?;
        if !changes.is_empty() {
            ask(session, verb, changes.len(), shown).await?;
        } else if ready.steps == 0 {
            return Ok(ready.apply(session, None, verb, &[]).await);
        }
        seen = Some(changes);
    }
    lease::holding(session, verb, &Selection::All, async |lease| {
        let proposal = match &seen {
            Some(seen) => {
                let proposal = session.read(propose()).await?;
                proposal.check_against(seen).map_err(|error| session.explain(error))?;
                proposal
            }
            None => {
                let proposal = session.plan(propose()).await?;
                present(session, &proposal).await?;
                proposal
            }
        };
        Ok(Ready::approve(session, proposal, consent)?.apply(session, lease, verb, &[]).await)
    })
    .await
}

/// Shows the plan, and gives its lines.
async fn present(session: &Session<'_>, proposal: &Proposal) -> Result<Vec<Line>, Error> {
    let ui = session.ui;
    let lines = plan::lines(proposal, &session.estimate(proposal).await?, session.place(), ui.width());
    ui.show(lines.clone());
    if proposal.plan.changes.len() + proposal.plan.steps().len() > 0 {
        ui.say([Line::default()]);
    }
    Ok(lines)
}

/// For releases and jobs, where the command itself says what is to happen, so nothing is asked.
pub async fn directly(
    session: &Session<'_>,
    lease: Option<&Lease>,
    verb: Verb,
    names: &[String],
    proposal: Proposal,
) -> Result<Ending, Error> {
    let ui = session.ui;
    show(ui, verb, plan::briefly(&proposal, verb, session.place(), ui.width()));
    if proposal.plan.steps().len() > 0 {
        ui.say([Line::default()]);
    }
    Ok(Ready::approve(session, proposal, Consent::default())?.apply(session, lease, verb, names).await)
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

    async fn apply(
        self,
        session: &Session<'_>,
        lease: Option<&Lease>,
        verb: Verb,
        names: &[String],
    ) -> Ending {
        let Self { approved, steps, unverified, keeps_data, postpones_tasks } = self;
        let (Session { stack, flags, ui, interrupt, .. }, place) = (session, session.place());
        if steps > 0 {
            let clock = if place.is_simulated { " (times are simulated)" } else { "" };
            ui.say([
                Line::styled(style::STRONG, format_args!("Running {}", count(steps, "step"))).plain(clock)
            ]);
        }
        let apply = async |on_event: &dyn Fn(_)| match lease {
            Some(lease) => {
                stack.apply_under(lease, approved, flags.timeout, interrupt.arrived(), on_event).await
            }
            None => stack.apply(approved, flags.timeout, interrupt.arrived(), on_event).await,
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

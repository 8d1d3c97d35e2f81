//! What `up` and `down` share: show the plan, ask, apply it, and report.

use ecsmith_engine::{Ending, Failure};
use ecsmith_ops::{Consent, Goal, Proposal};

use crate::error::Error;
use crate::progress;
use crate::render::report::Run;
use crate::render::{count, plan};
use crate::session::Session;
use crate::ui::{Line, style};

pub async fn run(
    session: &Session<'_>,
    proposal: Proposal,
    consent: Consent,
    yes: bool,
) -> Result<Ending, Error> {
    let Session { stack, flags, ui, interrupt, .. } = session;
    let (goal, place) = (proposal.goal, session.place());
    let shown = plan::lines(&proposal, place, ui.width());
    ui.record(plan::json(&proposal.plan));

    let (changes, steps) = (proposal.plan.changes.len(), proposal.plan.steps().len());
    let (unverified, kept) = (proposal.plan.unawaited.clone(), proposal.plan.kept.len());
    ui.show(shown.clone());
    if changes + steps > 0 {
        ui.say([Line::default()]);
    }
    let approved = proposal.approve(consent).map_err(|error| session.explain(error))?;
    if changes > 0 && !yes {
        ask(session, goal, changes, shown).await?;
    }

    if steps > 0 {
        let clock = if place.is_simulated { " (times are simulated)" } else { "" };
        ui.say([Line::styled(style::STRONG, format_args!("Running {}", count(steps, "step"))).plain(clock)]);
    }
    let apply = async |on_event: &dyn Fn(_)| {
        stack.apply(approved, flags.timeout, interrupt.arrived(), on_event).await
    };
    let report = progress::watch(ui, steps, apply).await;

    let run = Run { goal, place, report: &report, unverified: &unverified, kept };
    ui.record(run.json());
    ui.say(run.problems());
    if steps > 0 || !unverified.is_empty() {
        ui.show(run.result());
        ui.say(run.advice());
    }
    Ok(report.ending)
}

async fn ask(session: &Session<'_>, goal: Goal, changes: usize, plan: Vec<Line>) -> Result<(), Error> {
    let ui = session.ui;
    if !ui.can_ask() {
        return Err(Error::refused("this needs approval, and there is no terminal to ask on", "add --yes"));
    }
    if !ui.shows_on_terminal() {
        ui.say(plan.into_iter().chain([Line::default()]));
    }
    let question = match goal {
        Goal::Up => format!("Apply {} to ", count(changes, "change")),
        Goal::Down => format!("Delete {} of ", count(changes, "resource")),
    };
    let question = Line::new(question).append(session.place().line()).plain("?");
    if ui.confirm(question, session.interrupt).await? {
        Ok(())
    } else {
        Err(Error::Refused(vec![Failure::new("the plan was not approved, so nothing was changed")]))
    }
}

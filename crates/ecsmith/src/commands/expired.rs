//! `ecsmith down --expired`

use std::cell::{Cell, RefCell};

use ecsmith_engine::{Ending, Event, Failure, Kind, Plan, PlanOptions, Report, StepInfo, StepState};
use ecsmith_ops::{
    Applied, Approval, Consent, Detail, Expired, Heading, Holder, Input, Operator, Outline, OutlinedStep,
    Proposal, Verb,
};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::apply;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::progress::{self, JobLog};
use crate::render::{cost, count, plan};
use crate::session::{self, Access, Session};
use crate::ui::{Line, Ui, style};

const STACK: Kind = Kind("stack");

pub async fn run(options: PlanOptions<'_>, yes: bool, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    if flags.instance.is_some() {
        return Err(Error::refused(
            "--expired covers every instance of the environment",
            "drop --instance, or drop --expired",
        ));
    }
    let file = ManifestFile::read(flags).await?;
    session::run(&file, &file.identify()?, Access::Write, ui, async |session| {
        let (expired, unread) = session.read(session.stack.expired_instances()).await?;
        unread.iter().for_each(|warning| ui.warn(warning));
        let plans = expired.iter().map(|it| Box::pin(it.stack.plan_down(Some(file.input()), options)));
        let plans = session.read(async { Ok(join_all(plans).await) }).await?;
        let opening = if expired.is_empty() { "There are no expired instances of " } else { "Expired instances of " };
        let mut shown = vec![Line::new(opening).append(session.place().line())];
        let (mut entries, mut doomed, mut exits) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (instance, planned)) in expired.iter().zip(plans).enumerate() {
            let Expired { stack, at, .. } = instance;
            let mut entry = json!({"stack": stack.name(), "instance": stack.instance_name(), "expired_at": at, "ending": null});
            shown.push(Line::default());
            match planned {
                Ok(proposal) => {
                    shown.extend(describe(session, instance, &proposal, &mut entry).await?);
                    let has_work = proposal.plan.steps().len() > 0 || proposal.has_upkeep();
                    doomed.extend((has_work && !proposal.is_protected).then_some((index, instance, proposal)));
                }
                Err(error) => {
                    shown.push(Line::styled(style::STRONG, stack.name()).plain(" cannot be removed"));
                    exits.push(session.explain(error).report(ui));
                }
            }
            entries.push(entry);
        }
        // Each estimate and plan is in its instance's entry.
        ui.record(json!({"instances": entries, "cost": null}));
        ui.show(shown.clone());
        if !yes && doomed.iter().any(|(.., it)| !it.plan.changes.is_empty()) {
            ui.say(shown.into_iter().filter(|_| ui.can_ask() && !ui.shows_on_terminal()).chain([Line::default()]));
            let question = Line::new(format_args!("Delete {}?", count(doomed.len(), "instance")));
            ui.approve(question, "the plan", session.interrupt).await?;
        }
        let outcomes = remove(session, &doomed, file.input(), options).await;
        for ((index, ..), outcome) in doomed.iter().zip(outcomes) {
            let ending = outcome.unwrap_or_else(|error| {
                exits.push(error.report(ui));
                None
            });
            entries[*index]["ending"] = json!(ending);
            exits.extend(ending.map(Exit::from));
        }
        let done = doomed.iter().filter(|(index, ..)| entries[*index]["ending"] == json!(Ending::Done));
        let has_changed = done.clone().next().is_some();
        // One that was down to its data before, and still has some, is where it was.
        let (gone, left): (Vec<_>, Vec<_>) = done.partition(|(_, instance, it)| !instance.is_down || it.plan.kept.is_empty());
        let thinned = left.iter().filter(|(.., it)| plan::losses(&it.plan).is_some()).count();
        let thinned = if thinned == 0 { String::new() } else { format!(", and some of the data of {}", count(thinned, "instance")) };
        ui.show((!doomed.is_empty()).then(|| Line::styled(style::STRONG, format_args!("Removed {}{thinned}.", count(gone.len(), "instance")))));
        ui.record(json!({"instances": entries}));
        // Exit 2 would say that nothing was changed.
        let exits = exits.into_iter().map(|it| if it == Exit::Refused && has_changed { Exit::Failed } else { it });
        let worst = |exit: &Exit| (*exit == Exit::Interrupted, *exit == Exit::Failed, *exit as u8);
        Ok(exits.max_by_key(worst).unwrap_or(Exit::Done))
    })
    .await
}

async fn describe(
    session: &Session<'_>,
    instance: &Expired,
    proposal: &Proposal,
    entry: &mut Value,
) -> Result<Vec<Line>, Error> {
    let name = Line::styled(style::STRONG, instance.stack.name());
    let heading = name.plain(format_args!(" expired at {}", instance.at.strftime("%Y-%m-%d %H:%M UTC")));
    entry["protected"] = proposal.is_protected.into();
    if proposal.is_protected {
        return Ok(vec![heading.plain(", and stays: it is ").with(style::CAUTION, "protected")]);
    }
    let (estimate, plan) = (session.estimate(proposal).await?, &proposal.plan);
    (entry["changes"], entry["kept"], entry["cost"]) =
        (json!(plan.changes), json!(plan.kept), json!(estimate));
    let fate = match plan::counted(plan).len() {
        0 if plan.kept.is_empty() => ", and nothing is left of it".to_owned(),
        0 => ", and only its data is left".to_owned(),
        resources => format!(": {} to delete", count(resources, "resource")),
    };
    let losses = plan::losses(plan);
    let unpriced = (!plan.kept.is_empty())
        .then(|| "It has no fixed cost. AWS charges for what is stored in it.".to_owned());
    let cost = cost::of_kept(&estimate).or(unpriced.filter(|_| estimate.unpriced.is_none())).map(Line::new);
    let lost = plan.changes.iter().filter(|it| it.marks.contains(&ecsmith_engine::Mark::DataLoss));
    let notes = lost.flat_map(|it| it.notes.iter().map(|note| format!("{}: {note}", it.key)));
    let notes =
        notes.chain(proposal.notices.clone()).map(|it| Line::styled(style::ACCENT, "note: ").plain(it));
    let body = losses.into_iter().chain(notes).chain(plan::kept(&plan.kept)).chain(cost);
    Ok([heading.plain(fate)].into_iter().chain(body.map(|it| it.indented(2))).collect())
}

/// All at once, each under its own lease. `None` for one that an `up` has given longer meanwhile.
async fn remove(
    session: &Session<'_>,
    doomed: &[(usize, &Expired, Proposal)],
    file: Input<'_>,
    options: PlanOptions<'_>,
) -> Vec<Result<Option<Ending>, Error>> {
    let step = |it: &Expired| StepInfo { key: STACK.key(it.stack.name()), action: "delete".to_owned() };
    let steps = doomed.iter().map(|(_, it, _)| step(it));
    let outline = Outline(
        steps.map(|info| OutlinedStep { heading: Heading::own(&info.key), info, waits: [].into() }).collect(),
    );
    let started = Instant::now();
    progress::watch(session.ui, &outline, JobLog::Progress, async |on_event| {
        let runs = doomed.iter().enumerate().map(async |(index, (_, instance, shown))| {
            let tell = |state| on_event(Event { at: started.elapsed(), index, step: step(instance), state });
            let (stack, is_renewed) = (&instance.stack, Cell::new(false));
            let sweeper = Sweeper { session, name: stack.name(), tell: &tell, failures: RefCell::default() };
            let propose = async || {
                is_renewed.set(!stack.has_expired().await?);
                if is_renewed.get() {
                    return Err(ecsmith_ops::Error::Refused(Vec::new()));
                }
                stack.plan_down(Some(file), options).await
            };
            tell(StepState::Started);
            let (sequence, seen) =
                (apply::sequence(stack, &sweeper, Verb::Down { by_name: true }, session.flags), shown.seen());
            let outcome =
                Box::pin(sequence.converge(propose, Consent::default(), Approval::Seen(&seen))).await;
            let failures = sweeper.failures.take();
            tell(match &outcome {
                Ok(Ending::Done) => StepState::Done(None),
                _ if is_renewed.get() => {
                    StepState::Output("it stays, since an `up` has given it longer".to_owned())
                }
                _ => StepState::Failed(Failure::new("it was not removed whole")),
            });
            (
                outcome.map(Some).or_else(|error| if is_renewed.get() { Ok(None) } else { Err(error) }),
                failures,
            )
        });
        join_all(runs).await
    })
    .await
    .into_iter()
    .map(|(outcome, failures)| {
        for failure in failures {
            Error::Failed(failure).report(session.ui);
        }
        outcome
    })
    .collect()
}

/// The user's side of one of many runs, which is a single row of the progress.
struct Sweeper<'a> {
    session: &'a Session<'a>,
    name: &'a str,
    tell: &'a dyn Fn(StepState),
    failures: RefCell<Vec<Failure>>,
}

impl Sweeper<'_> {
    fn named(&self, failure: Failure) -> Failure {
        Failure { summary: format!("{}: {}", self.name, failure.summary), ..failure }
    }
}

impl Operator for Sweeper<'_> {
    type Error = Error;

    fn explain(&self, error: ecsmith_ops::Error) -> Error {
        match self.session.explain(error) {
            Error::Refused(failures) => {
                Error::Refused(failures.into_iter().map(|it| self.named(it)).collect())
            }
            Error::Failed(failure) => Error::Failed(self.named(failure)),
            Error::Held(failure) => Error::Held(self.named(failure)),
            other => other,
        }
    }

    async fn interrupted(&self) {
        self.session.interrupt.arrived().await;
    }

    async fn guard<T>(&self, work: impl Future<Output = Result<T, ecsmith_ops::Error>>) -> Result<T, Error> {
        self.session
            .interrupt
            .guard(async { Box::pin(work).await.map_err(|error| self.explain(error)) })
            .await
    }

    /// They were all shown and approved together.
    async fn show(&self, _: &Proposal, _: Detail) -> Result<(), Error> {
        Ok(())
    }

    async fn ask(&self, _: &Plan) -> Result<(), Error> {
        Ok(())
    }

    fn consider(&self, _: &Plan) {}

    fn waiting_for(&self, holder: &Holder) {
        (self.tell)(StepState::Waiting(ecsmith_engine::Wait { reason: holder.describe(), error: None }));
    }

    fn warn(&self, warning: Failure) {
        self.session.ui.warn(&self.named(warning));
    }

    async fn watch(&self, _: &Outline, apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report) -> Report {
        apply(&|event: Event| match event.state {
            StepState::Waiting(_) => (self.tell)(event.state),
            StepState::Done(Some(remark)) => {
                (self.tell)(StepState::Output(format!("{}: {remark}", event.step.key)))
            }
            _ => {}
        })
        .await
    }

    fn conclude(&self, applied: &Applied) {
        let of_step = |(step, failure): &(StepInfo, Failure)| {
            self.named(Failure { summary: format!("{}: {}", step.key, failure.summary), ..failure.clone() })
        };
        self.failures.replace(applied.report.failures.iter().map(of_step).collect());
    }
}

//! Procedures: work that takes many reads, such as waiting for a rollout.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Error, ErrorKind, Operation};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::context::StepContext;
use super::{Outcome, Work};
use crate::{Context, Failure, Ids, StepState, Write};

/// A wait that drags on after all goes back to the usual tick.
const MOST_FINE_TICKS: u32 = 60;

/// The value is the intent. It keeps no state of its own, so a later run can resume it from what
/// AWS reports alone.
pub trait Procedure: 'static {
    type Live;

    /// How long it may go without progress before the run ends as still in progress. A timeout for the
    /// whole run replaces it.
    const DEADLINE: Duration = Duration::from_mins(15);

    /// For one whose deadline depends on its work.
    fn deadline(&self) -> Duration {
        Self::DEADLINE
    }

    /// How far it has got. Each answer that is new starts the deadline again.
    fn progress(&self, _live: &Self::Live) -> Option<String> {
        None
    }

    fn read(&self, context: &Context) -> impl Future<Output = Result<Self::Live, Error>>;

    /// Decides, without side effects, from one read and the time since the procedure began.
    fn next(&self, live: &Self::Live, elapsed: Duration) -> Next;

    /// Whether the wait is likely to end within seconds, and so is worth a look every second.
    fn is_nearly_over(&self, _live: &Self::Live, _elapsed: Duration) -> bool {
        false
    }

    /// How long the wait has left, where that is known. It is looked at again then, if that is before the next tick.
    fn ends_in(&self, _live: &Self::Live) -> Option<Duration> {
        None
    }

    /// Lines to pass on to the user, such as a job's log. Each read gives only the new ones.
    fn output(&self, _live: &Self::Live) -> Vec<String> {
        Vec::new()
    }

    /// Adds evidence that is worth reading only after a failure, such as log lines.
    fn explain(
        &self,
        _context: &Context,
        _live: &Self::Live,
        failure: Failure,
    ) -> impl Future<Output = Failure> {
        async { failure }
    }
}

#[derive(Debug)]
pub enum Next {
    /// Makes these writes in order, then looks again.
    Write(Vec<PendingWrite>),
    /// Look again at the next tick. The text completes "waiting for".
    Wait(String),
    /// Done, provided that this same answer is given for the whole period.
    Hold {
        period: Duration,
        waiting_for: String,
        remark: Option<String>,
    },
    /// Done once this much time has passed.
    Sleep(Duration, String),
    Done(Option<String>),
    /// Makes these writes, and is done.
    Finish(Vec<PendingWrite>),
    /// Makes these writes, and is done with this remark.
    Verified(Vec<PendingWrite>, String),
    /// The same, where the wait is over and has proved nothing. The report lists the resource.
    Unverified(Vec<PendingWrite>, String),
    Fail(Failure),
    /// Fails, after writes that undo what the procedure began.
    Abort(Vec<PendingWrite>, Failure),
}

/// With the name of its operation.
pub struct PendingWrite(Work, &'static str);

impl std::fmt::Debug for PendingWrite {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.1)
    }
}

impl<O: Operation> From<Write<O>> for PendingWrite {
    fn from(write: Write<O>) -> Self {
        Self(write.into_work(), O::NAME)
    }
}

impl PendingWrite {
    /// Sees another procedure through, between two writes.
    pub fn procedure<P: Procedure>(procedure: P) -> Self {
        Self(Box::new(move |step| async move { drive(&procedure, step).await }.boxed_local()), "procedure")
    }

    /// Lets time pass between two writes.
    pub fn pause(duration: Duration) -> Self {
        Self(Box::new(move |_| sleep(duration).map(|()| Ok(None)).boxed_local()), "pause")
    }
}

impl Next {
    pub fn write<O: Operation>(write: Write<O>) -> Self {
        Self::Write(vec![write.into()])
    }
}

/// Lets time pass, for a change that AWS spreads without saying when it has finished.
pub struct Pause {
    pub duration: Duration,
    pub waiting_for: &'static str,
}

impl Procedure for Pause {
    type Live = ();

    fn deadline(&self) -> Duration {
        self.duration
    }

    async fn read(&self, _: &Context) -> Result<(), Error> {
        Ok(())
    }

    fn next(&self, (): &(), _: Duration) -> Next {
        Next::Sleep(self.duration, self.waiting_for.to_owned())
    }
}

pub(crate) fn procedure_work<P: Procedure>(start: impl Fn(&Ids) -> P + 'static) -> Work {
    Box::new(move |step| {
        let procedure = start(&step.ids.borrow());
        async move { drive(&procedure, step).await }.boxed_local()
    })
}

async fn drive<P: Procedure>(procedure: &P, step: &StepContext<'_>) -> Outcome {
    let started = Instant::now();
    let mut holding: Option<(String, Instant)> = None;
    let mut just_wrote = false;
    let mut fine_ticks = 0;
    let (mut advanced, mut reached) = (started, BTreeSet::new());
    loop {
        let held = holding.take();
        let wrote_last = std::mem::take(&mut just_wrote);
        let read = procedure.read(step.context).await;
        read.iter()
            .flat_map(|live| procedure.output(live))
            .for_each(|line| (step.emit)(StepState::Output(line)));
        match &read {
            Ok(live) => match procedure.next(live, started.elapsed()) {
                Next::Done(remark) => return Ok(remark),
                Next::Finish(writes) => return perform(writes, step).await.map(|()| None),
                Next::Verified(writes, remark) => return perform(writes, step).await.map(|()| Some(remark)),
                Next::Unverified(writes, remark) => {
                    step.context.note_unverified(step.key);
                    return perform(writes, step).await.map(|()| Some(remark));
                }
                Next::Fail(failure) => return Err(procedure.explain(step.context, live, failure).await),
                Next::Wait(reason) => step.waiting(&reason),
                Next::Sleep(duration, reason) => {
                    step.waiting(&reason);
                    sleep(duration).await;
                    return Ok(None);
                }
                Next::Hold { period, waiting_for, remark } => {
                    let since = held.filter(|(reason, _)| *reason == waiting_for).map(|(_, since)| since);
                    let since = since.unwrap_or_else(Instant::now);
                    if since.elapsed() >= period {
                        return Ok(remark);
                    }
                    step.waiting(&waiting_for);
                    holding = Some((waiting_for, since));
                }
                // The read straight after a write may not show it yet.
                Next::Write(_) if wrote_last => step.waiting("AWS to catch up"),
                Next::Abort(writes, failure) => {
                    let failure = match perform(writes, step).await {
                        Ok(()) => failure,
                        Err(undo) => failure.detail(format!("undoing it failed too: {}", undo.summary)),
                    };
                    return Err(procedure.explain(step.context, live, failure).await);
                }
                Next::Write(writes) => {
                    step.reads_again.set(true);
                    let written = perform(writes, step).await;
                    step.reads_again.set(false);
                    written?;
                    just_wrote = true;
                    continue;
                }
            },
            // A failed read says nothing about the resource, so a passing fault only delays.
            Err(error) if matches!(error.kind, ErrorKind::Throttled | ErrorKind::Unavailable) => {
                step.retrying("AWS to answer", error);
            }
            Err(error) => return Err(error.clone().into()),
        }
        if read.iter().filter_map(|live| procedure.progress(live)).any(|point| reached.insert(point)) {
            advanced = Instant::now();
        }
        if step.context.keeps_deadlines() && advanced.elapsed() >= procedure.deadline() {
            let failure = overdue(procedure.deadline(), &step.waiting_for.borrow().to_string());
            return Err(match &read {
                Ok(live) => procedure.explain(step.context, live, failure).await,
                Err(_) => failure,
            });
        }
        let left = read.as_ref().ok().and_then(|live| procedure.ends_in(live)).filter(|_| !wrote_last);
        let is_nearly_over = read.is_ok_and(|live| procedure.is_nearly_over(&live, started.elapsed()));
        // A write that AWS is slow to show must not be sent again any sooner.
        if is_nearly_over && !wrote_last && fine_ticks < MOST_FINE_TICKS {
            fine_ticks += 1;
            step.context.next_fine_tick().await;
        } else {
            step.context.next_tick_or_after(left).await;
        }
    }
}

async fn perform(writes: Vec<PendingWrite>, step: &StepContext<'_>) -> Result<(), Failure> {
    for PendingWrite(write, _) in writes {
        write(step).await?;
    }
    Ok(())
}

fn overdue(deadline: Duration, waiting_for: &str) -> Failure {
    Failure::in_progress(format!("still waiting after {} minutes for {waiting_for}", deadline.as_secs() / 60))
        .fix("AWS carries on meanwhile; run the command again to resume")
}

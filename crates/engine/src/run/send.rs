//! Sends one write, and deals with each kind of error that it may meet.
//!
//! Nothing here knows the operation's type, so this is compiled once, and not for each of hundreds.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, ErrorKind};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::Work;
use super::context::StepContext;
use crate::{Failure, Ids, Key};

/// How long after its making a resource may be unknown to some of its service's calls.
const NEWNESS: Duration = Duration::from_secs(40);
/// How long a new resource may take to become visible to another call.
const PROPAGATION: Duration = Duration::from_secs(5 * 60);
/// How long a refusal that may be about something new, or gone, is doubted, whatever its words.
const DOUBT: Duration = Duration::from_secs(80);
/// How long AWS may hold on to a resource, as it does to a deleted balancer's network interfaces.
const RELEASE: Duration = Duration::from_secs(20 * 60);
/// How long a shortage that a reply reports may last.
const SHORTAGE: Duration = Duration::from_secs(10 * 60);
const SHORTAGE_RETRY: Duration = Duration::from_secs(15);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const SLOWEST_RETRY: Duration = Duration::from_secs(5);
/// The pauses before each look for a write's effect, which a read may lag behind.
const LOOKS: [Duration; 4] =
    [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(5), Duration::from_secs(12)];
const MOST_UNANSWERED: u32 = 5;
const MOST_REVISIONS: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// Sending it twice is the same as sending it once.
    Set,
    /// The goal is met if the thing is already there.
    Add,
    /// The goal is met if the thing is already gone.
    Remove,
    /// It only helps, so a refusal is no failure.
    Optional,
    /// It is tried as hard as any, but a caller who may not make it does without.
    IfAllowed,
    /// It steers work under way, which may have moved on by itself.
    Steer,
    /// Sending it twice could make two, so it is looked for first.
    Create,
}

pub(super) type Pending<'a, T> = LocalBoxFuture<'a, Result<T, Error>>;

/// A request, with the last reply that it has had. Where the goal was met already, that is an empty one.
pub(super) trait Request {
    fn call(&mut self, aws: Aws) -> Pending<'_, ()>;

    /// Whether what a create describes exists and is ours. If so, that stands for its reply.
    fn look(&mut self, aws: Aws) -> Pending<'_, bool>;

    /// Whether it claims one of many free places.
    fn can_be_revised(&self) -> bool;

    /// Moves it to another, and says whether there was one.
    fn revise(&mut self, aws: Aws) -> Pending<'_, bool>;

    /// `None` if no read can tell.
    fn is_met(&self, aws: Aws) -> Option<Pending<'static, bool>>;

    /// What the reply says is short for now. Such a reply is forgotten.
    fn take_shortage(&mut self) -> Option<String>;

    /// The id that the reply has for each key, unless it reports a failure.
    fn outputs(&self) -> Result<Vec<(Key, Option<String>)>, Failure>;
}

pub(super) type Build = Box<dyn FnOnce(&Ids) -> Box<dyn Request>>;

/// How a request is to be sent.
pub(super) struct Terms {
    pub operation: &'static str,
    pub effect: Effect,
    pub looks_first: bool,
    pub made_at: Option<Timestamp>,
    pub undo: Option<Work>,
}

impl Terms {
    pub(super) fn into_work(mut self, build: Build) -> Work {
        Box::new(|step| {
            let work = async move {
                let Err(failure) = self.perform(step, build).await else { return Ok(None) };
                let Some(undo) = self.undo.take() else { return Err(failure) };
                Err(match undo(step).await {
                    Ok(_) => failure,
                    Err(undo) => failure.detail(format!("undoing it failed too: {}", undo.summary)),
                })
            };
            work.boxed_local()
        })
    }

    async fn perform(&self, step: &StepContext<'_>, build: Build) -> Result<(), Failure> {
        if let Some(made_at) = self.made_at {
            let age = step.context.aws().remote_now().duration_since(made_at);
            sleep(NEWNESS.saturating_sub(age.try_into().unwrap_or_default())).await;
        }
        let mut request = build(&step.ids.borrow());
        self.send(step, &mut *request).await?;
        let outputs = request.outputs()?;
        if matches!(self.effect, Effect::Create | Effect::Add)
            || outputs.iter().any(|(key, _)| key == step.key)
        {
            step.writer.note_made(step.key);
        }
        for (key, id) in outputs {
            let id = id.ok_or_else(|| {
                Failure::new(format!("AWS's reply to {} has no id for {key}", self.operation))
                    .fix("run the command again: it finds whatever was made")
            })?;
            step.ids.borrow_mut().set(key, id);
        }
        Ok(())
    }

    async fn send(&self, step: &StepContext<'_>, request: &mut dyn Request) -> Result<(), Failure> {
        let (aws, is_create) = (step.context.aws(), self.effect == Effect::Create);
        if self.looks_first && is_create && is_there(aws, request).await? {
            return Ok(());
        }
        let (started, is_on_news) = (Instant::now(), step.builds_on_news());
        let (mut pause, mut unanswered, mut revisions) = (FIRST_RETRY, 0, 0);
        loop {
            let Err(error) = step.writer.write(step.key, request).await? else {
                step.refused_since.set(None);
                let may_wait = started.elapsed() < SHORTAGE;
                let Some(short) = may_wait.then(|| request.take_shortage()).flatten() else { return Ok(()) };
                step.waiting(&short);
                sleep(SHORTAGE_RETRY).await;
                continue;
            };
            if error.kind == ErrorKind::AlreadyExists && request.can_be_revised() {
                if unanswered > 0 && is_create && find(step, request).await? {
                    return Ok(());
                }
                revisions += 1;
                if !request.revise(aws.clone()).await? || revisions > MOST_REVISIONS {
                    return Err(error.into());
                }
                continue;
            }
            if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotYetVisible) {
                let may_be_made = is_create && (error.kind == ErrorKind::Invalid || unanswered > 0);
                if is_shown_to_be_met(aws, request, may_be_made).await {
                    return Ok(());
                }
            }
            let (patience, waiting_for) = match (error.kind, self.effect) {
                (_, Effect::Optional)
                | (
                    ErrorKind::Invalid
                    | ErrorKind::NotFound
                    | ErrorKind::AlreadyExists
                    | ErrorKind::InUse
                    | ErrorKind::NotYetVisible,
                    Effect::Steer,
                )
                | (ErrorKind::Denied | ErrorKind::NotFound | ErrorKind::Invalid, Effect::IfAllowed)
                | (ErrorKind::NotFound, Effect::Remove)
                | (ErrorKind::AlreadyExists, Effect::Add) => {
                    return Ok(());
                }
                (ErrorKind::AlreadyExists, Effect::Create) => {
                    return find(step, request).await?.then_some(()).ok_or_else(|| error.into());
                }
                (ErrorKind::OutcomeUnknown, effect) if unanswered < MOST_UNANSWERED => {
                    unanswered += 1;
                    if effect == Effect::Create && find(step, request).await? {
                        return Ok(());
                    }
                    (RELEASE, "AWS to answer")
                }
                (ErrorKind::NotFound, _) if step.follows_a_step => (PROPAGATION, "AWS to catch up"),
                (ErrorKind::Invalid, Effect::Remove | Effect::Add) if step.reads_again.get() => {
                    let since = step.refused_since.get().unwrap_or(started);
                    step.refused_since.set(Some(since));
                    return if since.elapsed() < DOUBT { Ok(()) } else { Err(error.into()) };
                }
                (ErrorKind::Invalid, Effect::Remove) => (DOUBT, "AWS to release it"),
                (ErrorKind::Invalid, _) if is_on_news || unanswered > 0 => (DOUBT, "AWS to catch up"),
                (ErrorKind::NotYetVisible, _) => (PROPAGATION, "AWS to catch up"),
                (ErrorKind::Throttled, _) => (PROPAGATION, "AWS to stop throttling"),
                (ErrorKind::InUse, Effect::Remove) => (RELEASE, "AWS to release it"),
                (ErrorKind::InUse, _) => (PROPAGATION, "AWS to release it"),
                _ => return Err(error.into()),
            };
            if started.elapsed() >= patience {
                return Err(error.into());
            }
            step.retrying(waiting_for, &error);
            sleep(pause).await;
            pause = SLOWEST_RETRY.min(pause * 2);
        }
    }
}

/// For a refused request. A read that fails shows nothing, and leaves the refusal to speak.
async fn is_shown_to_be_met(aws: &Aws, request: &mut dyn Request, may_be_made: bool) -> bool {
    match request.is_met(aws.clone()) {
        Some(read) => read.await == Ok(true),
        None => may_be_made && request.look(aws.clone()).await == Ok(true),
    }
}

async fn is_there(aws: &Aws, request: &mut dyn Request) -> Result<bool, Error> {
    request
        .look(aws.clone())
        .await
        .or_else(|error| if error.kind == ErrorKind::NotFound { Ok(false) } else { Err(error) })
}

async fn find(step: &StepContext<'_>, request: &mut dyn Request) -> Result<bool, Error> {
    step.waiting("AWS to show whether it was made");
    for pause in LOOKS {
        sleep(pause).await;
        if is_there(step.context.aws(), request).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

//! A single write, and what to do about each kind of error that it may meet.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, ErrorKind, Operation};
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

type Reply<O> = <O as Operation>::Output;
type Look<O> = Box<dyn Fn(Aws, O) -> LocalBoxFuture<'static, Result<Option<Reply<O>>, Error>>>;
type Revise<O> = Box<dyn Fn(Aws, O) -> LocalBoxFuture<'static, Result<Option<O>, Error>>>;
type IsMet<O> = Box<dyn Fn(Aws, O) -> LocalBoxFuture<'static, Result<bool, Error>>>;
type Extract<O> = fn(&Reply<O>) -> Option<String>;

enum Effect<O: Operation> {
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
    Create(Look<O>),
}

/// One request, built when its step starts, from the ids that exist by then.
pub struct Write<O: Operation> {
    build: Box<dyn Fn(&Ids) -> O>,
    effect: Effect<O>,
    outputs: Vec<(Key, Extract<O>)>,
    revise: Option<Revise<O>>,
    is_met: Option<IsMet<O>>,
    looks_first: bool,
    made_at: Option<Timestamp>,
    undo: Option<Work>,
    check: fn(&Reply<O>) -> Option<Failure>,
    shortage: Extract<O>,
}

impl<O: Operation> Write<O> {
    /// A request that is safe to repeat.
    pub fn set(build: impl Fn(&Ids) -> O + 'static) -> Self {
        Self {
            build: Box::new(build),
            effect: Effect::Set,
            outputs: Vec::new(),
            revise: None,
            is_met: None,
            looks_first: false,
            made_at: None,
            undo: None,
            check: |_| None,
            shortage: |_| None,
        }
    }

    /// As [`Write::set`], for a request that needs no ids.
    pub fn fixed(request: O) -> Self {
        Self::set(move |_| request.clone())
    }

    /// A request for which "already exists" is success.
    pub fn add(build: impl Fn(&Ids) -> O + 'static) -> Self {
        Self { effect: Effect::Add, ..Self::set(build) }
    }

    /// A request for which "not found" is success.
    pub fn remove(request: O) -> Self {
        Self::remove_with(move |_| request.clone())
    }

    /// As [`Write::remove`], for a request that needs ids.
    pub fn remove_with(build: impl Fn(&Ids) -> O + 'static) -> Self {
        Self { effect: Effect::Remove, ..Self::set(build) }
    }

    /// A request that the step can do without.
    pub fn optional(request: O) -> Self {
        Self { effect: Effect::Optional, ..Self::fixed(request) }
    }

    /// A request that is safe to repeat, and that is no failure if it is denied or its resource has gone.
    pub fn if_allowed(request: O) -> Self {
        Self::if_allowed_with(move |_| request.clone())
    }

    /// As [`Write::if_allowed`], for a request that needs ids.
    pub fn if_allowed_with(build: impl Fn(&Ids) -> O + 'static) -> Self {
        Self { effect: Effect::IfAllowed, ..Self::set(build) }
    }

    /// A request to stop or to go on. It is no failure if the moment for it has passed.
    pub fn steer(request: O) -> Self {
        Self { effect: Effect::Steer, ..Self::fixed(request) }
    }

    /// A request that makes a resource. If its outcome is unknown, or its name is taken, `look`
    /// says whether what it describes exists and is ours, in the form of the reply.
    pub fn create<F>(build: impl Fn(&Ids) -> O + 'static, look: impl Fn(Aws, O) -> F + 'static) -> Self
    where
        F: Future<Output = Result<Option<O::Output>, Error>> + 'static,
    {
        let look: Look<O> = Box::new(move |aws, request| look(aws, request).boxed_local());
        Self { effect: Effect::Create(look), ..Self::set(build) }
    }

    /// For a request that claims one of many free places. If someone else has just taken that
    /// one, `revise` picks another.
    pub fn or_revise<F>(self, revise: impl Fn(Aws, O) -> F + 'static) -> Self
    where
        F: Future<Output = Result<Option<O>, Error>> + 'static,
    {
        Self { revise: Some(Box::new(move |aws, request| revise(aws, request).boxed_local())), ..self }
    }

    /// For an operation whose codes do not tell "already so" from other refusals. `read` does.
    pub fn unless<F>(self, read: impl Fn(Aws, O) -> F + 'static) -> Self
    where
        F: Future<Output = Result<bool, Error>> + 'static,
    {
        Self { is_met: Some(Box::new(move |aws, request| read(aws, request).boxed_local())), ..self }
    }

    /// For a create whose effect no plan reads: if an earlier run made it, that one is taken.
    pub fn unless_found(self) -> Self {
        Self { looks_first: true, ..self }
    }

    /// For the removal of something that may be new. It waits until "not found" cannot mean "not known yet".
    pub fn of_one_made_at(self, made_at: Option<Timestamp>) -> Self {
        Self { made_at, ..self }
    }

    /// For an operation that reports its failure inside a successful reply.
    pub fn checked(self, check: fn(&O::Output) -> Option<Failure>) -> Self {
        Self { check, ..self }
    }

    /// Sends it again, for a while, as long as the reply tells of something that is short for now.
    pub fn retried_while(self, shortage: Extract<O>) -> Self {
        Self { shortage, ..self }
    }

    /// If it fails, `undo` takes back what an earlier step did for its sake.
    pub fn or_undo<U: Operation>(self, undo: Write<U>) -> Self {
        Self { undo: Some(undo.into_work()), ..self }
    }

    /// Takes `key`'s id from the reply. Where the goal was met already, it sees an empty reply.
    pub fn gives(mut self, key: Key, extract: Extract<O>) -> Self {
        self.outputs.push((key, extract));
        self
    }

    pub(crate) fn request(&self, ids: &Ids) -> O {
        (self.build)(ids)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Key> {
        self.outputs.iter().map(|(key, _)| key)
    }

    pub(crate) fn into_work(mut self) -> Work {
        Box::new(|step| {
            let work = async move {
                let Err(failure) = self.perform(step).await else { return Ok(None) };
                let Some(undo) = self.undo.take() else { return Err(failure) };
                Err(match undo(step).await {
                    Ok(_) => failure,
                    Err(undo) => failure.detail(format!("undoing it failed too: {}", undo.summary)),
                })
            };
            work.boxed_local()
        })
    }

    async fn perform(&self, step: &StepContext<'_>) -> Result<(), Failure> {
        if let Some(made_at) = self.made_at {
            let age = step.context.aws().remote_now().duration_since(made_at);
            sleep(NEWNESS.saturating_sub(age.try_into().unwrap_or_default())).await;
        }
        let request = self.request(&step.ids.borrow());
        let reply = self.send(step, request).await?.unwrap_or_default();
        (self.check)(&reply).map_or(Ok(()), Err)?;
        if matches!(self.effect, Effect::Create(_) | Effect::Add) || self.outputs().any(|key| key == step.key)
        {
            step.writer.note_made(step.key);
        }
        for (key, extract) in &self.outputs {
            let id = extract(&reply).ok_or_else(|| {
                Failure::new(format!("AWS's reply to {} has no id for {key}", O::NAME))
                    .fix("run the command again: it finds whatever was made")
            })?;
            step.ids.borrow_mut().set(key.clone(), id);
        }
        Ok(())
    }

    /// Gives no reply when the goal was already met.
    async fn send(&self, step: &StepContext<'_>, mut request: O) -> Result<Option<O::Output>, Failure> {
        if let (true, Effect::Create(look)) = (self.looks_first, &self.effect) {
            match look(step.context.aws().clone(), request.clone()).await {
                Ok(Some(reply)) => return Ok(Some(reply)),
                Err(error) if error.kind != ErrorKind::NotFound => return Err(error.into()),
                Ok(None) | Err(_) => {}
            }
        }
        let (started, is_on_news) = (Instant::now(), step.builds_on_news());
        let (mut pause, mut unanswered, mut revisions) = (FIRST_RETRY, 0, 0);
        loop {
            let error = match step.writer.write(step.key, request.clone()).await? {
                Ok(reply) => {
                    step.refused_since.set(None);
                    let Some(short) = (self.shortage)(&reply).filter(|_| started.elapsed() < SHORTAGE) else {
                        return Ok(Some(reply));
                    };
                    step.waiting(&short);
                    sleep(SHORTAGE_RETRY).await;
                    continue;
                }
                Err(error) => error,
            };
            if let (ErrorKind::AlreadyExists, Some(revise)) = (error.kind, &self.revise) {
                if let (1.., Effect::Create(look)) = (unanswered, &self.effect)
                    && let Some(reply) = find(look, step, &request).await?
                {
                    return Ok(Some(reply));
                }
                revisions += 1;
                let revised = revise(step.context.aws().clone(), request).await?;
                request = revised.filter(|_| revisions <= MOST_REVISIONS).ok_or(error)?;
                continue;
            }
            if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotYetVisible) {
                let may_be_made = error.kind == ErrorKind::Invalid || unanswered > 0;
                if let Some(reply) = self.outcome_by_reading(step, &request, may_be_made).await {
                    return Ok(reply);
                }
            }
            let (patience, waiting_for) = match (error.kind, &self.effect) {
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
                    return Ok(None);
                }
                (ErrorKind::AlreadyExists, Effect::Create(look)) => {
                    return find(look, step, &request).await?.map(Some).ok_or_else(|| error.into());
                }
                (ErrorKind::OutcomeUnknown, effect) if unanswered < MOST_UNANSWERED => {
                    unanswered += 1;
                    if let Effect::Create(look) = effect
                        && let Some(reply) = find(look, step, &request).await?
                    {
                        return Ok(Some(reply));
                    }
                    (RELEASE, "AWS to answer")
                }
                (ErrorKind::NotFound, _) if step.follows_a_step => (PROPAGATION, "AWS to catch up"),
                (ErrorKind::Invalid, Effect::Remove | Effect::Add) if step.reads_again.get() => {
                    let since = step.refused_since.get().unwrap_or(started);
                    step.refused_since.set(Some(since));
                    return if since.elapsed() < DOUBT { Ok(None) } else { Err(error.into()) };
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

    /// What `send` gives, if a read shows that the goal of a refused request is met. A read that fails
    /// shows nothing, and leaves the refusal to speak.
    async fn outcome_by_reading(
        &self,
        step: &StepContext<'_>,
        request: &O,
        may_be_made: bool,
    ) -> Option<Option<O::Output>> {
        let (aws, request) = (step.context.aws().clone(), request.clone());
        match (&self.is_met, &self.effect) {
            (Some(is_met), _) => (is_met(aws, request).await == Ok(true)).then_some(None),
            (None, Effect::Create(look)) if may_be_made => look(aws, request).await.ok().flatten().map(Some),
            _ => None,
        }
    }
}

async fn find<O: Operation>(
    look: &Look<O>,
    step: &StepContext<'_>,
    request: &O,
) -> Result<Option<O::Output>, Error> {
    step.waiting("AWS to show whether it was made");
    for pause in LOOKS {
        sleep(pause).await;
        match look(step.context.aws().clone(), request.clone()).await {
            Ok(Some(reply)) => return Ok(Some(reply)),
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            Ok(None) | Err(_) => {}
        }
    }
    Ok(None)
}

//! A single write, as a step describes it.

use ecsmith_aws::{Aws, Error, Operation};
use futures_util::future::{LocalBoxFuture, ready};
use futures_util::{FutureExt, TryFutureExt};
use jiff::Timestamp;

use super::Work;
use super::send::{Effect, Pending, Request, Terms};
use crate::{Failure, Ids, Key};

type Reply<O> = <O as Operation>::Output;
type Look<O> = Box<dyn Fn(Aws, O) -> LocalBoxFuture<'static, Result<Option<Reply<O>>, Error>>>;
type Revise<O> = Box<dyn Fn(Aws, O) -> LocalBoxFuture<'static, Result<Option<O>, Error>>>;
type IsMet<O> = Box<dyn Fn(Aws, O) -> LocalBoxFuture<'static, Result<bool, Error>>>;
type Extract<O> = fn(&Reply<O>) -> Option<String>;

/// One request, built when its step starts, from the ids that exist by then.
pub struct Write<O: Operation> {
    build: Box<dyn Fn(&Ids) -> O>,
    effect: Effect,
    look: Option<Look<O>>,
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
            look: None,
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
        Self { effect: Effect::Create, look: Some(look), ..Self::set(build) }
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
        let Self { effect, looks_first, made_at, .. } = self;
        let terms = Terms { operation: O::NAME, effect, looks_first, made_at, undo: self.undo.take() };
        terms.into_work(Box::new(|ids| {
            Box::new(Built { request: self.request(ids), reply: Reply::<O>::default(), write: self })
        }))
    }
}

struct Built<O: Operation> {
    write: Write<O>,
    request: O,
    reply: Reply<O>,
}

impl<O: Operation> Request for Built<O> {
    fn call(&mut self, aws: Aws) -> Pending<'_, ()> {
        Box::pin(async move { aws.call(self.request.clone()).await.map(|reply| self.reply = reply) })
    }

    fn look(&mut self, aws: Aws) -> Pending<'_, bool> {
        let Some(look) = &self.write.look else { return Box::pin(ready(Ok(false))) };
        Box::pin(look(aws, self.request.clone()).map_ok(|found| found.map(|it| self.reply = it).is_some()))
    }

    fn can_be_revised(&self) -> bool {
        self.write.revise.is_some()
    }

    fn revise(&mut self, aws: Aws) -> Pending<'_, bool> {
        let Some(revise) = &self.write.revise else { return Box::pin(ready(Ok(false))) };
        Box::pin(
            revise(aws, self.request.clone()).map_ok(|other| other.map(|it| self.request = it).is_some()),
        )
    }

    fn is_met(&self, aws: Aws) -> Option<Pending<'static, bool>> {
        Some(self.write.is_met.as_ref()?(aws, self.request.clone()))
    }

    fn take_shortage(&mut self) -> Option<String> {
        (self.write.shortage)(&self.reply).inspect(|_| self.reply = Reply::<O>::default())
    }

    fn outputs(&self) -> Result<Vec<(Key, Option<String>)>, Failure> {
        (self.write.check)(&self.reply).map_or(Ok(()), Err)?;
        Ok(self.write.outputs.iter().map(|(key, extract)| (key.clone(), extract(&self.reply))).collect())
    }
}

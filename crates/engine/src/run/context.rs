//! What running steps share: the client, the clock's ticks and batched reads.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::{Aws, Error};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{Ids, Key, StepState, Writer};

/// Procedures wake together, on multiples of this, so that their reads can be batched.
const TICK: Duration = Duration::from_secs(5);
/// The tick of a procedure whose wait is about to end.
const FINE_TICK: Duration = Duration::from_secs(1);
/// How long a change may be unknown to the rest of AWS.
const NEWS: Duration = Duration::from_secs(120);
/// How long a shared read waits for others to join it.
const GATHERING: Duration = Duration::from_millis(10);

/// A read that many steps make at once, and that AWS can answer for all of them together.
/// One value lives for the whole run, so it may remember what cannot change.
pub trait SharedRead: Default + 'static {
    type Subject: Ord + 'static;
    type Reply: 'static;

    fn read(
        &self,
        aws: &Aws,
        subjects: BTreeSet<Self::Subject>,
    ) -> impl Future<Output = Result<Self::Reply, Error>>;

    /// How long after one read the next may start. A read that grows with the stack is made less often, or
    /// its calls would grow with the square of it.
    fn rest(&self) -> Duration {
        Duration::ZERO
    }
}

type Pending<R> = Shared<LocalBoxFuture<'static, Result<Rc<<R as SharedRead>::Reply>, Error>>>;

struct Batcher<R: SharedRead> {
    reader: R,
    /// The batch that has not been sent yet.
    open: RefCell<Option<Batch<R>>>,
    sent_at: Cell<Instant>,
}

type Batch<R> = (BTreeSet<<R as SharedRead>::Subject>, Pending<R>);

pub struct Context {
    aws: Aws,
    started: Instant,
    timeout: Option<Duration>,
    unverified: RefCell<BTreeSet<Key>>,
    batchers: RefCell<BTreeMap<TypeId, Rc<dyn Any>>>,
}

impl Context {
    pub(crate) fn new(aws: Aws, timeout: Option<Duration>) -> Self {
        let (unverified, batchers) = Default::default();
        Self { aws, started: Instant::now(), timeout, unverified, batchers }
    }

    /// A timeout is the user's own word on how long to wait.
    pub(crate) fn keeps_deadlines(&self) -> bool {
        self.timeout.is_none()
    }

    pub(crate) fn note_unverified(&self, key: &Key) {
        self.unverified.borrow_mut().insert(key.clone());
    }

    pub(crate) fn unverified(&self) -> Vec<Key> {
        self.unverified.borrow().iter().cloned().collect()
    }

    /// For reads. Writes are made by the executor.
    pub fn aws(&self) -> &Aws {
        &self.aws
    }

    /// Reads `subject` along with whatever other steps are asking for right now.
    pub async fn shared<R: SharedRead>(&self, subject: R::Subject) -> Result<Rc<R::Reply>, Error> {
        let batcher = self.batcher::<R>();
        let pending = {
            let mut open = batcher.open.borrow_mut();
            let (subjects, pending) = open.get_or_insert_with(|| (BTreeSet::new(), self.gather(&batcher)));
            subjects.insert(subject);
            pending.clone()
        };
        pending.await
    }

    fn gather<R: SharedRead>(&self, batcher: &Rc<Batcher<R>>) -> Pending<R> {
        let (aws, batcher) = (self.aws.clone(), Rc::clone(batcher));
        let read = async move {
            sleep(GATHERING.max(batcher.reader.rest().saturating_sub(batcher.sent_at.get().elapsed()))).await;
            batcher.sent_at.set(Instant::now());
            let subjects = batcher.open.take().map(|(subjects, _)| subjects).unwrap_or_default();
            batcher.reader.read(&aws, subjects).await.map(Rc::new)
        };
        read.boxed_local().shared()
    }

    fn batcher<R: SharedRead>(&self) -> Rc<Batcher<R>> {
        let fresh = || {
            Rc::new(Batcher {
                reader: R::default(),
                open: RefCell::new(None),
                sent_at: Cell::new(self.started),
            })
        };
        let mut batchers = self.batchers.borrow_mut();
        let batcher = batchers.entry(TypeId::of::<R>()).or_insert_with(|| fresh());
        Rc::clone(batcher).downcast().unwrap_or_else(|_| fresh())
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub(crate) async fn next_tick_or_after(&self, left: Option<Duration>) {
        let tick = self.multiple_of(TICK, Duration::ZERO);
        sleep_until(left.map_or(tick, |left| tick.min(self.multiple_of(FINE_TICK, left)))).await;
    }

    pub(crate) async fn next_fine_tick(&self) {
        sleep_until(self.multiple_of(FINE_TICK, Duration::ZERO)).await;
    }

    /// The first that is more than `ahead` away.
    fn multiple_of(&self, tick: Duration, ahead: Duration) -> Instant {
        let ticks = (self.elapsed() + ahead).as_secs() / tick.as_secs() + 1;
        self.started + Duration::from_secs(ticks * tick.as_secs())
    }
}

/// One step's view of the run.
pub(crate) struct StepContext<'a> {
    pub context: &'a Context,
    pub writer: &'a Writer<'a>,
    pub key: &'a Key,
    pub ids: &'a RefCell<Ids>,
    /// Whether this step followed another, whose effect may not be visible yet.
    pub follows_a_step: bool,
    /// The other resources whose steps it waited for.
    pub upstream: &'a BTreeSet<Key>,
    pub started: Instant,
    /// Set while a procedure makes writes after which it reads again.
    pub reads_again: Cell<bool>,
    /// Since when such writes have been refused in words that say nothing.
    pub refused_since: Cell<Option<Instant>>,
    pub emit: &'a dyn Fn(StepState),
    pub waiting_for: RefCell<crate::Wait>,
}

impl StepContext<'_> {
    /// Whether its requests may name something that this run has just made or changed. What is yet
    /// to be made may build on the work of a run that was killed a moment ago.
    pub fn builds_on_news(&self) -> bool {
        self.started.elapsed() < NEWS
            && (self.writer.has_made(self.key)
                || !self.ids.borrow().has(self.key)
                || self.upstream.iter().any(|key| self.writer.has_written(key)))
    }

    pub fn waiting(&self, reason: &str) {
        self.report(crate::Wait { reason: reason.to_owned(), error: None });
    }

    pub fn retrying(&self, reason: &str, error: &Error) {
        self.report(crate::Wait { reason: reason.to_owned(), error: Some(crate::failure::quote(error)) });
    }

    fn report(&self, wait: crate::Wait) {
        if self.waiting_for.replace(wait.clone()) != wait {
            (self.emit)(StepState::Waiting(wait));
        }
    }
}

//! Keeps two runs from changing the same things at once.
//!
//! Each run announces itself in a parameter of its own, and then reads the others. Of two that do so, the one
//! with the later turn sees the other. The same two steps come before a run that has been waiting writes again.

mod claim;
mod entry;
mod guard;
mod register;
mod sight;
mod turns;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_engine::{Event, Failure, Report, Resource, StepState, Writer, execute};
use ecsmith_kinds::ecs::Service;
use ecsmith_kinds::releasing::Job;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

use self::entry::{Entry, Listed, State};
pub use self::entry::{Holder, Purpose};
use self::register::{Creation, Register};
use self::turns::Over;
use crate::{Approved, Error, Selection, Stack};

/// An interrupted run must end promptly, and a lease that is left behind lapses anyway.
const LONGEST_RELEASE: Duration = Duration::from_secs(3);
const LONGEST_CLEARING: Duration = Duration::from_secs(30);
/// These keep an entry within a parameter's 4,096 characters.
const LONGEST_HOLDER: usize = 300;
const LONGEST_SCOPE: usize = 2000;

/// What a run asks for.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The command's name, without arguments, which could be secret.
    pub command: String,
    /// Who or what is running it.
    pub holder: String,
    pub purpose: Purpose,
    pub services: Selection,
    /// How long to wait for a run that is in the way.
    pub patience: Duration,
}

/// Used as [`acquire`](Self::acquire), [`keep`](Self::keep), and in any case [`release`](Self::release).
pub struct Lease {
    register: Register,
    patience: Duration,
    /// The names of our parameters, each from just before it is first written. The last is the one in use.
    names: RefCell<Vec<String>>,
    turn: Cell<i64>,
    /// When a listing first showed this turn's parameter.
    first_listed: Cell<Option<Instant>>,
    over: RefCell<Over>,
    /// The leases that this run has deleted, or has found not to be there.
    gone: RefCell<BTreeSet<String>>,
    /// The parameters with which this run has taken turns from runs that never used them.
    marks: RefCell<Vec<String>>,
    /// Whether it has seen another lease.
    has_company: Cell<bool>,
    has_written: Cell<bool>,
    entry: RefCell<Entry>,
    version: Cell<i64>,
    /// When the last renewal that succeeded was sent.
    renewed: Cell<Instant>,
    /// The waiting runs that were in the way. They are displaced by the first write.
    passed: RefCell<BTreeSet<String>>,
    /// The runs that have displaced this one.
    usurpers: RefCell<Vec<Listed>>,
    /// One change of state at a time, so that AWS gets them in order.
    order: Mutex<()>,
    writes_in_flight: Cell<usize>,
    last_write: Cell<Instant>,
    /// The steps that are waiting for a release or a job.
    following: RefCell<BTreeSet<usize>>,
    loss: watch::Sender<Option<Failure>>,
}

impl Stack {
    pub fn lease(&self, claim: Claim) -> Lease {
        let services = match claim.services {
            Selection::Named(names)
                if names.iter().map(|it| it.len() + 3).sum::<usize>() <= LONGEST_SCOPE =>
            {
                names.iter().map(|name| storable(name)).collect()
            }
            _ => BTreeSet::new(),
        };
        let entry = Entry {
            command: claim.command,
            holder: storable(&claim.holder),
            caller: storable(&self.caller),
            purpose: claim.purpose,
            services,
            since: self.aws.clock().now(),
            ..Entry::new()
        };
        Lease {
            register: Register::of(self),
            patience: claim.patience,
            names: RefCell::default(),
            turn: Cell::default(),
            first_listed: Cell::default(),
            over: RefCell::default(),
            gone: RefCell::default(),
            marks: RefCell::default(),
            has_company: Cell::default(),
            has_written: Cell::default(),
            entry: RefCell::new(entry),
            version: Cell::default(),
            renewed: Cell::new(Instant::now()),
            passed: RefCell::default(),
            usurpers: RefCell::default(),
            order: Mutex::default(),
            writes_in_flight: Cell::default(),
            last_write: Cell::new(Instant::now()),
            following: RefCell::default(),
            loss: watch::Sender::default(),
        }
    }

    /// As [`Stack::apply`], with each write under `lease`.
    pub async fn apply_under(
        &self,
        lease: &Lease,
        Approved(plan, _): Approved,
        timeout: Option<Duration>,
        interrupt: impl Future<Output = ()>,
        on_event: &dyn Fn(Event),
    ) -> Report {
        let on_event = |event: Event| {
            lease.note(&event);
            on_event(event);
        };
        execute(plan, &Writer::open(self.aws.clone(), Some(lease)), timeout, interrupt, &on_event).await
    }

    pub(crate) async fn has_leases(&self) -> Result<bool, Error> {
        let (listed, _) = Register::of(self).list().await.map_err(|error| self.read_failed(error))?;
        Ok(!listed.is_empty())
    }

    /// Deletes every lease, and says whose they were. A holder that is alive stops at its next renewal.
    pub async fn unlock(&self) -> Result<Vec<Holder>, Error> {
        let register = Register::of(self);
        let (listed, _) = register.list().await.map_err(|error| self.read_failed(error))?;
        for lease in &listed {
            register.delete(&lease.id).await.map_err(|error| self.read_failed(error))?;
        }
        register.forget_turns().await.map_err(|error| self.read_failed(error))?;
        let held = listed.iter().filter(|it| it.entry.state != State::Ended);
        Ok(held.map(|it| it.holder(self.aws.clock().now())).collect())
    }
}

impl Lease {
    /// Gives back whatever was taken, even by an `acquire` that was dropped half way.
    /// Says whether that worked.
    pub async fn release(&self) -> bool {
        matches!(timeout(LONGEST_RELEASE, self.withdraw()).await, Ok(Ok(())))
    }

    /// The same for a run that has taken its stack down. Nobody comes later to delete what it leaves.
    pub(crate) async fn release_for_good(&self) -> bool {
        matches!(timeout(LONGEST_CLEARING, self.withdraw()).await, Ok(Ok(())))
    }

    async fn withdraw(&self) -> Result<(), ecsmith_aws::Error> {
        let Some(id) = self.names.borrow().last().cloned() else { return Ok(()) };
        let (entry, is_lost) = (self.entry.borrow().clone(), self.loss.borrow().is_some());
        let is_alone = !self.has_company.get() && self.first_listed.get().is_some();
        // With no stack there is nothing to take turns at. The first run of all may have been refused.
        let is_last =
            entry.purpose == Purpose::Remove || self.turn.get() == 1 && is_alone && !self.has_written.get();
        if is_last && self.clear_turns().await? {
            return self.drop_names(0).await;
        }
        if !entry.displaced.is_empty() && !is_lost {
            let renewed = self.register.aws.clock().now();
            self.register.put(&id, &Entry { state: State::Ended, renewed, ..entry.clone() }).await?;
            self.names.borrow_mut().pop();
        }
        self.drop_names(0).await?;
        if !is_alone || entry.state == State::Waiting {
            self.tidy(&self.listed().await?).await?;
        }
        let over = self.over.borrow().clone();
        if is_lost { Ok(()) } else { self.register.record(&over).await }
    }

    /// Deletes the count of turns, unless another run is there. This lease still stands meanwhile, so that
    /// no run that waits for it draws one of the old count's last turns.
    async fn clear_turns(&self) -> Result<bool, ecsmith_aws::Error> {
        let mut others = self.listed().await?;
        others.retain(|it| !self.names.borrow().contains(&it.id));
        for other in others.iter().filter(|it| it.entry.state != State::Ended) {
            // A listing may still show a run that has ended.
            if self.probe(&other.id).await? == Creation::Taken {
                return Ok(false);
            }
        }
        for id in others.into_iter().map(|it| it.id).chain(self.marks.take()) {
            self.register.delete(&id).await?;
        }
        self.register.forget_turns().await.map(|()| true)
    }

    /// Deletes our parameters, oldest first, but for the newest `kept`.
    async fn drop_names(&self, kept: usize) -> Result<(), ecsmith_aws::Error> {
        while self.names.borrow().len() > kept {
            let oldest = self.names.borrow()[0].clone();
            self.strike_off(&oldest).await?;
            self.names.borrow_mut().remove(0);
        }
        Ok(())
    }

    fn note(&self, event: &Event) {
        match event.state {
            StepState::Waiting(_) if [Service::KIND, Job::KIND].contains(&event.step.key.kind) => {
                self.following.borrow_mut().insert(event.index);
            }
            StepState::Done(_) | StepState::Failed(_) => {
                self.following.borrow_mut().remove(&event.index);
            }
            _ => {}
        }
    }
}

/// SSM reads `{{` as a reference to another parameter.
fn storable(text: &str) -> String {
    let kept = text.chars().filter(|it| !it.is_control() && !"{}\"\\".contains(*it));
    let mut text: String = kept.collect();
    text.truncate(text.floor_char_boundary(LONGEST_HOLDER));
    text
}

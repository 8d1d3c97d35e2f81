//! Keeps two runs from changing the same things at once.
//!
//! SSM has no conditional write, so each run announces itself in a parameter of its own and then reads
//! the others. Of two that do so, at least one sees the other. The same two steps, announce and then
//! read, come before a run that has been waiting writes again.

mod claim;
mod entry;
mod guard;
mod register;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_engine::{Event, Failure, Report, Resource, StepState, Writer, execute};
use ecsmith_stack::resources::{Job, Service};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

use self::entry::{Entry, Listed, State};
pub use self::entry::{Holder, Purpose};
use self::register::Register;
use crate::{Approved, Error, Selection, Stack};

/// An interrupted run must end promptly, and a lease that is left behind lapses anyway.
const LONGEST_RELEASE: Duration = Duration::from_secs(3);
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
    /// The name of our parameter, from just before it is first written.
    id: RefCell<Option<String>>,
    entry: RefCell<Entry>,
    version: Cell<i64>,
    /// When the last renewal that succeeded was sent.
    renewed: Cell<Instant>,
    /// The waiting runs that were in the way. They are displaced by the first write.
    passed: RefCell<BTreeSet<String>>,
    /// The runs that have displaced this one.
    usurpers: RefCell<Vec<Listed>>,
    /// One change of state at a time, so that AWS gets them in order.
    turn: Mutex<()>,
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
            id: RefCell::default(),
            entry: RefCell::new(entry),
            version: Cell::default(),
            renewed: Cell::new(Instant::now()),
            passed: RefCell::default(),
            usurpers: RefCell::default(),
            turn: Mutex::default(),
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
        Approved(plan): Approved,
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

    /// Deletes every lease, and says whose they were. A holder that is alive stops at its next renewal.
    pub async fn unlock(&self) -> Result<Vec<Holder>, Error> {
        let register = Register::of(self);
        let listed = register.list().await.map_err(|error| self.read_failed(error))?;
        for lease in &listed {
            register.delete(&lease.id).await.map_err(|error| self.read_failed(error))?;
        }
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

    async fn withdraw(&self) -> Result<(), ecsmith_aws::Error> {
        let Some(id) = self.id.borrow().clone() else { return Ok(()) };
        let entry = self.entry.borrow().clone();
        if entry.displaced.is_empty() || self.loss.borrow().is_some() {
            self.register.delete(&id).await?;
        } else {
            let renewed = self.register.aws.clock().now();
            self.register.put(&id, &Entry { state: State::Ended, renewed, ..entry.clone() }).await?;
        }
        self.id.take();
        if !entry.displaced.is_empty() || entry.state == State::Waiting || !self.usurpers.borrow().is_empty()
        {
            self.register.tidy(&self.register.list().await?).await?;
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

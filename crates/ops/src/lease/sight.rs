//! Taking a turn, and getting a listing that shows every lease before it.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Error, ErrorKind};
use jiff::Timestamp;
use tokio::time::Instant;

use super::entry::{Entry, Listed, State};
use super::guard::cleared;
use super::register::Creation;
use super::{Lease, turns};

/// How long a run that has drawn a turn gets to put up its lease, before the turn is taken from it.
const LEEWAY: Duration = Duration::from_secs(1);

/// A listing that shows this run's lease.
pub(super) struct Sight {
    /// Whether no earlier lease is missing from it.
    pub is_whole: bool,
    pub others: Vec<Listed>,
    /// When AWS stored this run's lease.
    pub now_at_aws: Timestamp,
}

impl Lease {
    /// Puts up the lease under a new turn, and says whether that worked. If not, another try may.
    pub(super) async fn take_turn(&self, state: State) -> Result<bool, Error> {
        let (sent, renewed) = (Instant::now(), self.register.aws.clock().now());
        let Some(turn) = self.register.draw().await? else { return Ok(false) };
        let (id, entry) = (turns::name(turn), Entry { state, renewed, ..self.entry.borrow().clone() });
        let has_restarted = turn <= self.turn.replace(turn);
        if self.names.borrow().is_empty() {
            // The counter may have started again since the last claim.
            self.over.take();
            self.gone.take();
        } else if has_restarted {
            self.lose(cleared());
            return Ok(false);
        }
        self.names.borrow_mut().insert(0, id.clone());
        if self.register.create(&id, &entry).await? != Creation::Made {
            // What is there is ours, from a try whose reply was lost, or only marks the turn as taken.
            self.strike_off(&id).await?;
            self.names.borrow_mut().remove(0);
            return Ok(false);
        }
        self.names.borrow_mut().rotate_left(1);
        self.entry.replace(entry);
        self.version.set(1);
        self.renewed.set(sent);
        self.first_listed.set(None);
        Ok(true)
    }

    /// The leases as SSM lists them, without those that this run has found to be gone.
    pub(super) async fn listed(&self) -> Result<Vec<Listed>, Error> {
        let (mut listed, recorded) = self.register.list().await?;
        self.over.borrow_mut().learn(&recorded, self.turn.get());
        listed.retain(|it| !self.gone.borrow().contains(&it.id));
        Ok(listed)
    }

    pub(super) async fn look(&self) -> Result<Option<Sight>, Error> {
        let listed = self.listed().await?;
        let id = turns::name(self.turn.get());
        // A list without our own parameter is too old to say anything of others.
        let Some(now_at_aws) = listed.iter().find(|it| it.id == id).map(|it| it.modified) else {
            return Ok(None);
        };
        let first_listed = self.first_listed.get().unwrap_or_else(Instant::now);
        self.first_listed.set(Some(first_listed));

        let shown: BTreeSet<_> = listed.iter().filter_map(|it| turns::of(&it.id)).collect();
        let mut missing = self.over.borrow_mut().missing(self.turn.get(), &shown);
        missing.retain(|turn| !self.names.borrow().contains(&turns::name(*turn)));
        let mut is_whole = true;
        for turn in missing {
            is_whole = is_whole
                && first_listed.elapsed() >= LEEWAY
                && self.probe(&turns::name(turn)).await? == Creation::Made;
        }
        let others = Vec::from_iter(listed.into_iter().filter(|it| !self.names.borrow().contains(&it.id)));
        self.has_company.set(self.has_company.get() || !others.is_empty());
        Ok(Some(Sight { is_whole, others, now_at_aws }))
    }

    /// Finds out whether a lease is there by trying to make it. If that works, no run can have that turn.
    pub(super) async fn probe(&self, id: &str) -> Result<Creation, Error> {
        let now = self.register.aws.clock().now();
        let mark = Entry { state: State::Ended, since: now, renewed: now, ..Entry::new() };
        let creation = self.register.create(id, &mark).await?;
        if creation == Creation::Made {
            self.marks.borrow_mut().push(id.to_owned());
            self.note_over(id);
        }
        Ok(creation)
    }

    /// Deletes a lease that seems to have lapsed, and says whether it had. The listing may lack its renewals,
    /// but the version of a write to it does not.
    pub(super) async fn depose(&self, lapsed: &Listed) -> Result<bool, Error> {
        if lapsed.entry.state != State::Ended {
            let renewed = self.register.aws.clock().now();
            match self
                .register
                .put(&lapsed.id, &Entry { state: State::Working, renewed, ..lapsed.entry.clone() })
                .await
            {
                Ok(version) if version > lapsed.version + 1 => return Ok(false),
                Err(error) if error.kind == ErrorKind::NotYetVisible => return Ok(false),
                written => drop(written?),
            }
        }
        self.strike_off(&lapsed.id).await.map(|()| true)
    }

    /// Deletes the leases of runs that have ended, and that no displaced run is left to read.
    pub(super) async fn tidy(&self, listed: &[Listed]) -> Result<(), Error> {
        let is_spent = |it: &&Listed| {
            let is_awaited = listed.iter().any(|other| it.entry.displaced.contains(&other.id));
            it.entry.state == State::Ended && !it.entry.displaced.is_empty() && !is_awaited
        };
        for spent in listed.iter().filter(is_spent) {
            self.strike_off(&spent.id).await?;
        }
        Ok(())
    }

    pub(super) async fn strike_off(&self, id: &str) -> Result<(), Error> {
        self.register.delete(id).await?;
        self.note_over(id);
        Ok(())
    }

    fn note_over(&self, id: &str) {
        self.gone.borrow_mut().insert(id.to_owned());
        turns::of(id).into_iter().for_each(|turn| self.over.borrow_mut().add(turn));
    }
}

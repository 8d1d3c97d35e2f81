//! Taking a lease.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_engine::Failure;
use tokio::time::{Instant, sleep};

use super::Lease;
use super::entry::{Entry, Holder, LAPSE, Listed, Purpose, State, age};
use crate::Error;
use crate::stack::read_failed;

/// Between looks at a claim that is not settled, and how many looks it gets.
const CONTEST: Duration = Duration::from_millis(300);
const MOST_LOOKS: u32 = 40;
const POLL: Duration = Duration::from_secs(2);
/// How long `rollback` and `abort` give a release to finish writing and begin to wait.
const GRACE: Duration = Duration::from_secs(30);

impl Lease {
    /// `on_wait` is told of each run that it waits for.
    pub async fn acquire(&self, on_wait: &dyn Fn(&Holder)) -> Result<(), Error> {
        let (started, aws) = (Instant::now(), &self.register.aws);
        let failed = |error| read_failed(aws, error);
        // An undo that was seen at work is not displaced, or two at once would cancel each other.
        let (mut spared, mut announced) = (BTreeSet::new(), None);
        loop {
            let Some(rival) = self.claim(&spared).await? else { return Ok(()) };
            self.withdraw().await.map_err(failed)?;
            let holder = rival.holder(aws.clock().now());
            let purposes = (self.entry.borrow().purpose, rival.entry.purpose);
            let grace = if purposes == (Purpose::Undo, Purpose::Change) { GRACE } else { Duration::ZERO };
            if rival.entry.purpose == Purpose::Undo {
                spared.insert(rival.id.clone());
            }
            // Only reading while it waits leaves the way clear for others.
            loop {
                if started.elapsed() >= self.patience.max(grace) {
                    return Err(Error::Held(held(&holder, rival.entry.services.is_empty())));
                }
                if announced.replace(rival.id.clone()).as_ref() != Some(&rival.id) {
                    on_wait(&holder);
                }
                sleep(POLL).await;
                let listed = self.register.list().await.map_err(failed)?;
                let is_heard = |it: &Listed| age(it.entry.renewed, aws.clock().now()) < LAPSE;
                if !listed
                    .iter()
                    .any(|it| it.id == rival.id && is_heard(it) && self.is_blocked_by(it, &spared))
                {
                    break;
                }
            }
        }
    }

    /// Announces this run, and gives the one that is in its way, if any.
    async fn claim(&self, spared: &BTreeSet<String>) -> Result<Option<Listed>, Error> {
        let aws = &self.register.aws;
        let failed = |error| read_failed(aws, error);
        // A name that was deleted cannot be used again at once.
        let id = aws.unique_token();
        self.id.replace(Some(id.clone()));
        self.renewed.set(Instant::now());
        let entry =
            Entry { state: State::Claiming, renewed: aws.clock().now(), ..self.entry.borrow().clone() };
        self.version.set(self.register.put(&id, &entry).await.map_err(failed)?);
        self.entry.replace(entry.clone());

        let mut undecided = None;
        for look in 0..MOST_LOOKS {
            if look > 0 {
                sleep(CONTEST).await;
            }
            let listed = self.register.list().await.map_err(failed)?;
            // A list without our own parameter is too old to say anything of others.
            let Some(now_at_aws) = listed.iter().find(|it| it.id == id).map(|it| it.modified) else {
                continue;
            };
            let others = listed.into_iter().filter(|it| it.id != id);
            let (lapsed, live): (Vec<_>, Vec<_>) =
                others.partition(|it| it.has_lapsed(aws.clock().now(), now_at_aws));
            for dead in &lapsed {
                self.register.delete(&dead.id).await.map_err(failed)?;
            }
            self.register.tidy(&live).await.map_err(failed)?;

            // Of two claims that see each other, the later withdraws. The earlier must see that happen,
            // since the later may have read too soon to see it, and be at work already.
            let is_later = |it: &&Listed| {
                it.entry.state == State::Claiming && (entry.since, &id) < (it.entry.since, &it.id)
            };
            let (later, ahead): (Vec<_>, Vec<_>) =
                live.iter().filter(|it| self.is_blocked_by(it, spared)).partition(is_later);
            if let Some(rival) = ahead.into_iter().min_by_key(|it| (it.entry.since, &it.id)) {
                return Ok(Some(rival.clone()));
            }
            undecided = later.first().map(|it| (*it).clone());
            if undecided.is_none() {
                let passed =
                    live.iter().filter(|it| it.entry.state == State::Waiting && it.entry.overlaps(&entry));
                self.passed.replace(passed.map(|it| it.id.clone()).collect());
                return Ok(None);
            }
        }
        let unseen = Failure::new("SSM does not show the lease that it has just stored");
        undecided.map(Some).ok_or(Error::Aws(unseen.fix("run the command again")))
    }

    fn is_blocked_by(&self, other: &Listed, spared: &BTreeSet<String>) -> bool {
        let ours = self.entry.borrow();
        other.entry.overlaps(&ours)
            && match other.entry.state {
                State::Claiming | State::Working => true,
                State::Waiting => ours.purpose != Purpose::Undo || spared.contains(&other.id),
                State::Ended => false,
            }
    }
}

fn held(holder: &Holder, is_whole: bool) -> Failure {
    let summary =
        if is_whole { "another run holds the stack" } else { "another run holds a part of the stack" };
    holder.refusal(summary).fix(
        "add --wait-lock to wait for it; if it is dead, its lease lapses within a minute, \
         and `ecsmith unlock` clears it now",
    )
}

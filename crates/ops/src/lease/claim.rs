//! Taking a lease.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_engine::Failure;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::entry::{Holder, LAPSE, Listed, Purpose, State, age};
use super::register::Creation;
use super::sight::Sight;
use super::{Lease, turns};
use crate::Error;
use crate::stack::read_failed;

/// Between looks at a claim that is not settled: at least this, and a tenth of the time so far.
const CONTEST: Duration = Duration::from_millis(300);
/// How long a later claim gets to withdraw, and how long SSM gets to show every lease.
const LONGEST_CONTEST: Duration = Duration::from_secs(12);
const LONGEST_CLAIM: Duration = Duration::from_secs(100);
const POLL: Duration = Duration::from_secs(2);
/// How long `rollback` and `abort` give a release to finish writing and begin to wait.
const GRACE: Duration = Duration::from_secs(30);

impl Lease {
    /// `on_wait` is told of each run that it waits for.
    pub async fn acquire(&self, on_wait: &dyn Fn(&Holder)) -> Result<(), Error> {
        let (mut started, aws) = (None, &self.register.aws);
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
                spared.insert(rival.entry.since);
            }
            // Only reading while it waits leaves the way clear for others.
            loop {
                if started.get_or_insert_with(Instant::now).elapsed() >= self.patience.max(grace) {
                    return Err(Error::Held(held(&holder, rival.entry.services.is_empty())));
                }
                if announced.replace(rival.entry.since) != Some(rival.entry.since) {
                    on_wait(&holder);
                }
                sleep(POLL).await;
                let listed = self.listed().await.map_err(failed)?;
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
    async fn claim(&self, spared: &BTreeSet<Timestamp>) -> Result<Option<Listed>, Error> {
        let aws = &self.register.aws;
        let failed = |error| read_failed(aws, error);
        let started = Instant::now();
        let mut contested = None;
        let mut pause = Duration::ZERO;
        while started.elapsed() < LONGEST_CLAIM {
            sleep(pause).await;
            pause = CONTEST.max(started.elapsed() / 10).min(POLL);
            if self.names.borrow().is_empty() && !self.take_turn(State::Claiming).await.map_err(failed)? {
                continue;
            }
            self.renew_if_due().await.map_err(Error::Aws)?;
            let Some(Sight { mut is_whole, others, now_at_aws }) = self.look().await.map_err(failed)? else {
                continue;
            };
            let (lapsed, live): (Vec<_>, Vec<_>) =
                others.into_iter().partition(|it| it.has_lapsed(aws.clock().now(), now_at_aws));
            for dead in &lapsed {
                is_whole &= self.depose(dead).await.map_err(failed)?;
            }
            self.tidy(&live).await.map_err(failed)?;

            // Of two claims that see each other, the later withdraws. The earlier must see that happen,
            // since the later may have read too soon to see it, and be at work already.
            let (entry, id) = (self.entry.borrow().clone(), turns::name(self.turn.get()));
            let is_later = |it: &&Listed| {
                it.entry.state == State::Claiming && (entry.since, &id) < (it.entry.since, &it.id)
            };
            let (later, ahead): (Vec<_>, Vec<_>) =
                live.iter().filter(|it| self.is_blocked_by(it, spared)).partition(is_later);
            let first = ahead
                .into_iter()
                .min_by_key(|it| (it.entry.state == State::Claiming, it.entry.since, &it.id));
            let rival = match (first, later.first()) {
                (Some(rival), _) => rival,
                (None, Some(rival))
                    if contested.get_or_insert_with(Instant::now).elapsed() >= LONGEST_CONTEST =>
                {
                    rival
                }
                (None, None) if is_whole => {
                    let passed = live
                        .iter()
                        .filter(|it| it.entry.state == State::Waiting && it.entry.overlaps(&entry));
                    self.passed.replace(passed.map(|it| it.id.clone()).collect());
                    return Ok(None);
                }
                (None, _) => continue,
            };
            // A listing may still show a run that has ended.
            if self.probe(&rival.id).await.map_err(failed)? == Creation::Taken {
                return Ok(Some(rival.clone()));
            }
        }
        let unseen = Failure::new("SSM's list of this stack's leases stays out of date");
        Err(Error::Aws(unseen.fix("run the command again")))
    }

    fn is_blocked_by(&self, other: &Listed, spared: &BTreeSet<Timestamp>) -> bool {
        let ours = self.entry.borrow();
        other.entry.overlaps(&ours)
            && match other.entry.state {
                State::Claiming | State::Working => true,
                State::Waiting => ours.purpose != Purpose::Undo || spared.contains(&other.entry.since),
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

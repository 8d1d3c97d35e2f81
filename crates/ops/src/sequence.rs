//! How every command that writes goes: plan, approve, lease, plan again, apply.

use std::time::Duration;

use ecsmith_engine::{Ending, Event, Failure, FailureKind, Key, Plan, Report};
use jiff::Timestamp;
use tokio::time::sleep;

use crate::journal::{Entry, Upkeep};
use crate::release::UNSEEN;
use crate::{
    Approved, Claim, Conclusion, Consent, Error, Holder, Lease, Lifetime, Outline, Proposal, Purpose,
    SavedPlan, Seen, Selection, Stack,
};

/// The command that is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Up,
    Down {
        by_name: bool,
    },
    /// `down --keep`.
    LetGo,
    Build,
    Deploy,
    Rollback,
    Restart,
    Promote,
    Abort,
    Wait,
    Run,
    Scale,
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Down { .. } | Self::LetGo => "down",
            Self::Build => "build",
            Self::Deploy => "deploy",
            Self::Rollback => "rollback",
            Self::Restart => "restart",
            Self::Promote => "promote",
            Self::Abort => "abort",
            Self::Wait => "wait",
            Self::Run => "run",
            Self::Scale => "scale",
        }
    }

    /// `wait`, `promote` and `run` take no lease: each steers only the deployment or task that it has read.
    /// Nor does `build`, which only adds images.
    fn purpose(self) -> Option<Purpose> {
        match self {
            Self::Up | Self::Deploy | Self::Restart | Self::Scale => Some(Purpose::Change),
            Self::Rollback | Self::Abort => Some(Purpose::Undo),
            Self::Down { .. } | Self::LetGo => Some(Purpose::Remove),
            Self::Build | Self::Promote | Self::Wait | Self::Run => None,
        }
    }
}

/// Whoever runs a command: what they are shown and asked, and how they stop it.
#[expect(async_fn_in_trait, reason = "a command runs on one thread")]
pub trait Operator {
    type Error;

    fn explain(&self, error: Error) -> Self::Error;

    /// Completes once the run is to stop.
    async fn interrupted(&self);

    /// Waits for `work`, unless the run is to stop first.
    async fn guard<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Self::Error>;

    /// [`Self::guard`] for the reads of a plan.
    async fn read(
        &self,
        planning: impl Future<Output = Result<Proposal, Error>>,
    ) -> Result<Proposal, Self::Error> {
        self.guard(planning).await
    }

    async fn show(&self, proposal: &Proposal, detail: Detail) -> Result<(), Self::Error>;

    /// About the plan that was last shown. An error is a no.
    async fn ask(&self, plan: &Plan) -> Result<(), Self::Error>;

    /// Told of each plan just before it is approved or refused.
    fn consider(&self, plan: &Plan);

    fn waiting_for(&self, holder: &Holder);

    fn warn(&self, warning: Failure);

    /// Runs `apply`, which tells of each step as it goes.
    async fn watch(&self, outline: &Outline, apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report) -> Report;

    fn conclude(&self, applied: &Applied);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Whole,
    Brief,
}

#[derive(Clone, Copy)]
pub enum Approval<'a> {
    Ask,
    /// `--yes`.
    Given,
    /// For this plan alone, which was shown a moment ago.
    Seen(&'a Seen),
    /// For this plan alone.
    Saved(&'a SavedPlan),
}

/// How a plan was applied.
pub struct Applied {
    pub report: Report,
    pub steps: usize,
    pub unverified: Vec<Key>,
    pub keeps_data: bool,
    pub postpones_tasks: bool,
    /// When the stack expires, if this run has set that.
    pub expires: Option<Timestamp>,
}

/// One run of a command.
pub struct Sequence<'a, O> {
    pub stack: &'a Stack,
    pub operator: &'a O,
    pub verb: Verb,
    /// Who or what is running it, for its lease.
    pub holder: String,
    /// How long to wait for a run that is in the way.
    pub patience: Duration,
    pub timeout: Option<Duration>,
}

impl<O: Operator> Sequence<'_, O> {
    /// For `up` and `down`, which show the whole plan and ask. Nobody holds the stack while reading a plan,
    /// so what is approved is planned again under the lease, and applied only if that is the same.
    pub async fn converge(
        &self,
        propose: impl AsyncFn() -> Result<Proposal, Error>,
        consent: Consent,
        approval: Approval<'_>,
    ) -> Result<Ending, O::Error> {
        let operator = self.operator;
        let seen;
        let approval = if matches!(approval, Approval::Ask) {
            let proposal = operator.read(propose()).await?;
            operator.show(&proposal, Detail::Whole).await?;
            seen = proposal.seen();
            let is_idle = proposal.plan.steps().len() == 0 && !proposal.has_upkeep();
            let approved = self.approve(proposal, consent)?;
            if !approved.0.changes.is_empty() {
                operator.ask(&approved.0).await?;
            } else if is_idle && !self.must_clear_leases().await? {
                return self.apply(None, approved).await;
            }
            Approval::Seen(&seen)
        } else {
            approval
        };
        self.holding(&Selection::All, async |lease| {
            let mut proposal = operator.read(propose()).await?;
            match approval {
                Approval::Seen(seen) => {
                    proposal.check_against(seen).map_err(|error| operator.explain(error))?
                }
                Approval::Saved(saved) => {
                    operator.guard(self.stack.hold_against(saved, &mut proposal)).await?;
                    operator.show(&proposal, Detail::Whole).await?;
                }
                Approval::Ask | Approval::Given => operator.show(&proposal, Detail::Whole).await?,
            }
            self.apply(lease, self.approve(proposal, consent)?).await
        })
        .await
    }

    /// A `down` that was cut short as it gave its lease back has left nothing else.
    async fn must_clear_leases(&self) -> Result<bool, O::Error> {
        Ok(self.verb.purpose() == Some(Purpose::Remove)
            && self.operator.guard(self.stack.has_leases()).await?)
    }

    /// For releases and jobs, where the command itself says what is to happen, so nothing is asked.
    pub async fn directly(
        &self,
        services: &Selection,
        planning: impl Future<Output = Result<Proposal, Error>>,
    ) -> Result<Ending, O::Error> {
        self.holding(services, async |lease| {
            let proposal = self.operator.read(planning).await?;
            self.operator.show(&proposal, Detail::Brief).await?;
            self.apply(lease, self.approve(proposal, Consent::default())?).await
        })
        .await
    }

    /// Runs `work` under a lease, if the command needs one, and gives the lease back however that ends.
    async fn holding(
        &self,
        services: &Selection,
        work: impl AsyncFnOnce(Option<&Lease>) -> Result<Ending, O::Error>,
    ) -> Result<Ending, O::Error> {
        let Self { stack, operator, verb, holder, patience, .. } = self;
        let Some(purpose) = verb.purpose() else { return Box::pin(work(None)).await };
        let lease = stack.lease(Claim {
            command: verb.name().to_owned(),
            holder: holder.clone(),
            purpose,
            services: services.clone(),
            patience: *patience,
        });
        if let Err(error) = operator.guard(lease.acquire(&|holder| operator.waiting_for(holder))).await {
            lease.release().await;
            return Err(error);
        }
        let outcome = lease.keep(Box::pin(work(Some(&lease)))).await;
        let is_released = match (purpose, &outcome) {
            (Purpose::Remove, Ok(Ending::Done)) => lease.release_for_good().await,
            _ => lease.release().await,
        };
        if !is_released {
            let warning = Failure::new("this run's lease could not be given back");
            operator.warn(warning.fix("it lapses within a minute, or `ecsmith unlock` clears it"));
        }
        outcome
    }

    fn approve(&self, proposal: Proposal, consent: Consent) -> Result<Approved, O::Error> {
        self.operator.consider(&proposal.plan);
        proposal.approve(consent).map_err(|error| self.operator.explain(error))
    }

    async fn apply(&self, lease: Option<&Lease>, approved: Approved) -> Result<Ending, O::Error> {
        let (&Self { stack, operator, timeout, .. }, Approved(plan, upkeep)) = (self, &approved);
        let expires = Box::pin(self.stamp(upkeep)).await?;
        let (outline, entry) = (Outline::of(plan), stack.entry(self.verb, plan, upkeep));
        let has_journal = upkeep.has_journal;
        let (steps, unverified) = (plan.steps().len(), plan.unawaited.clone());
        let (keeps_data, postpones_tasks) = (!plan.kept.is_empty(), !plan.postponed.is_empty());
        let is_release = !matches!(self.verb, Verb::Down { .. } | Verb::LetGo | Verb::Run | Verb::Build);
        let mut unrecorded = None;
        let apply = async |on_event: &dyn Fn(Event)| {
            // If this fails, the entry at the end says it all, or that is warned of.
            if let Some(entry) = &entry {
                let _ = stack.write_entry(entry).await;
            }
            let report = match lease {
                Some(lease) => {
                    stack.apply_under(lease, approved, timeout, operator.interrupted(), on_event).await
                }
                None => stack.apply(approved, timeout, operator.interrupted(), on_event).await,
            };
            let is_verified =
                unverified.is_empty() && (self.verb == Verb::Up || report.unverified.is_empty());
            let conclusion = Conclusion::of(report.ending, is_verified);
            let has_gone = report.ending == Ending::Done && self.verb.purpose() == Some(Purpose::Remove);
            unrecorded = match entry {
                Some(entry) => stack.write_entry(&Entry { conclusion, ..entry }).await.err(),
                None if has_gone && lease.is_some() && (has_journal || steps > 0) => {
                    stack.close_journal(keeps_data).await.err()
                }
                None => None,
            };
            let has_converged = report.ending == Ending::Done
                && matches!(self.verb, Verb::Up | Verb::Down { .. } | Verb::LetGo);
            if let Some(lease) = lease.filter(|_| has_converged) {
                tokio::select! {
                    () = lease.await_listings() => {}
                    () = operator.interrupted() => {}
                }
            }
            let is_open = match report.ending {
                Ending::Done => !unverified.is_empty() || self.verb.purpose() == Some(Purpose::Undo),
                Ending::Failed | Ending::InProgress => true,
                Ending::Interrupted | Ending::Displaced => false,
            };
            // The next command of a script comes at once, and would read the service as it was.
            if let Some(since) = report.since_last_write.filter(|_| is_release && is_open) {
                // What a failed `up` has just made takes longer to show than an update.
                let has_built = self.verb == Verb::Up && report.ending == Ending::Failed;
                let lag = if has_built { 2 * UNSEEN } else { UNSEEN };
                tokio::select! {
                    () = sleep(lag.saturating_sub(since)) => {}
                    () = operator.interrupted() => {}
                }
            }
            report
        };
        let report = Box::pin(operator.watch(&outline, apply)).await;
        unrecorded.into_iter().for_each(|cause| self.warn_of_journal(cause));
        let applied = Applied { report, steps, unverified, keeps_data, postpones_tasks, expires };
        operator.conclude(&applied);
        Ok(applied.report.ending)
    }

    /// It comes before the first change, so that a run which is killed leaves no instance without its expiry.
    async fn stamp(&self, upkeep: &Upkeep) -> Result<Option<Timestamp>, O::Error> {
        let Some(stamping) = &upkeep.stamping else { return Ok(None) };
        match self.operator.guard(async { Ok(self.stack.write_stamp(stamping).await) }).await? {
            written if stamping.lifetime != Lifetime::Unchanged => {
                written.map_err(|it| self.operator.explain(Error::Aws(it)))
            }
            written => {
                written.err().into_iter().for_each(|cause| self.warn_of_journal(cause));
                Ok(None)
            }
        }
    }

    fn warn_of_journal(&self, cause: Failure) {
        let fix = match cause.kind {
            FailureKind::Denied => "print `ecsmith policy` again, and give this role that",
            _ => "nothing else is amiss, but `ecsmith history` may lack this run",
        };
        self.operator
            .warn(Failure::new("the stack's journal could not be written").detail(cause.summary).fix(fix));
    }
}

//! How every command that writes goes: plan, approve, lease, plan again, apply.

use std::time::Duration;

use ecsmith_engine::{Ending, Event, Key, Plan, Report};
use tokio::time::sleep;

use crate::release::UNSEEN;
use crate::{Approved, Claim, Consent, Error, Holder, Lease, Proposal, Purpose, Selection, Stack};

/// The command that is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Up,
    Down {
        by_name: bool,
    },
    /// `down --keep`.
    LetGo,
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
    fn purpose(self) -> Option<Purpose> {
        match self {
            Self::Up | Self::Deploy | Self::Restart | Self::Scale => Some(Purpose::Change),
            Self::Rollback | Self::Abort => Some(Purpose::Undo),
            Self::Down { .. } | Self::LetGo => Some(Purpose::Remove),
            Self::Promote | Self::Wait | Self::Run => None,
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
    async fn ask(&self, changes: usize) -> Result<(), Self::Error>;

    /// Told of each plan just before it is approved or refused.
    fn consider(&self, plan: &Plan);

    fn waiting_for(&self, holder: &Holder);

    /// The lease could not be given back.
    fn lease_remains(&self);

    /// Runs `apply`, which tells of each step as it goes.
    async fn watch(&self, steps: usize, apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report) -> Report;

    fn conclude(&self, applied: &Applied);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Whole,
    Brief,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    Ask,
    /// `--yes`.
    Given,
}

/// How a plan was applied.
pub struct Applied {
    pub report: Report,
    pub steps: usize,
    pub unverified: Vec<Key>,
    pub keeps_data: bool,
    pub postpones_tasks: bool,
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
        approval: Approval,
    ) -> Result<Ending, O::Error> {
        let (operator, mut seen) = (self.operator, None);
        if approval == Approval::Ask {
            let proposal = operator.read(propose()).await?;
            operator.show(&proposal, Detail::Whole).await?;
            let changes = proposal.plan.changes.clone();
            let approved = self.approve(proposal, consent)?;
            if !changes.is_empty() {
                operator.ask(changes.len()).await?;
            } else if approved.0.steps().len() == 0 && !self.must_clear_leases().await? {
                return Ok(self.apply(None, approved).await);
            }
            seen = Some(changes);
        }
        self.holding(&Selection::All, async |lease| {
            let proposal = operator.read(propose()).await?;
            match &seen {
                Some(seen) => proposal.check_against(seen).map_err(|error| operator.explain(error))?,
                None => operator.show(&proposal, Detail::Whole).await?,
            }
            Ok(self.apply(lease, self.approve(proposal, consent)?).await)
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
            Ok(self.apply(lease, self.approve(proposal, Consent::default())?).await)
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
            operator.lease_remains();
        }
        outcome
    }

    fn approve(&self, proposal: Proposal, consent: Consent) -> Result<Approved, O::Error> {
        self.operator.consider(&proposal.plan);
        proposal.approve(consent).map_err(|error| self.operator.explain(error))
    }

    async fn apply(&self, lease: Option<&Lease>, approved: Approved) -> Ending {
        let (&Self { stack, operator, timeout, .. }, plan) = (self, &approved.0);
        let (steps, unverified) = (plan.steps().len(), plan.unawaited.clone());
        let (keeps_data, postpones_tasks) = (!plan.kept.is_empty(), !plan.postponed.is_empty());
        let is_release = !matches!(self.verb, Verb::Down { .. } | Verb::LetGo | Verb::Run);
        let apply = async |on_event: &dyn Fn(Event)| {
            let report = match lease {
                Some(lease) => {
                    stack.apply_under(lease, approved, timeout, operator.interrupted(), on_event).await
                }
                None => stack.apply(approved, timeout, operator.interrupted(), on_event).await,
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
        let report = operator.watch(steps, apply).await;
        let applied = Applied { report, steps, unverified, keeps_data, postpones_tasks };
        operator.conclude(&applied);
        applied.report.ending
    }
}

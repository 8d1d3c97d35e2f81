//! `selftest`: takes a tiny stack through its life, to find out whether ecsmith works in this account.

mod alerts;
mod data;
mod design;
mod findings;
mod operator;
mod probes;
mod roster;
mod steps;

use std::cell::RefCell;
use std::time::Duration;

use ecsmith_aws::Aws;
use ecsmith_engine::{Event, Failure, PlanOptions, Report};
use ecsmith_manifest::{Identity, Source};
use tokio::time::Instant;

pub use self::alerts::ASSUMPTIONS as OF_ALERTS;
pub use self::data::JOBS as DATA_JOBS;
use self::design::Edition;
pub use self::design::Extras;
pub use self::findings::{Assumption, Finding, Played, Standing, Step};
use self::operator::{PATIENCE, Runner, Stop};
use self::steps::Trial;
use crate::{Claim, Error, Estimate, Holder, Input, Prepared, Proposal, Purpose, Selection, Stack, prepare};

/// How long one command may wait, unless the user says otherwise. A certificate may take most of it.
const USUAL_TIMEOUT: Duration = Duration::from_secs(45 * 60);

pub struct Selftest {
    pub stack: Stack,
    extras: Extras,
    /// The self-tests' stacks that may still be there.
    remains: RefCell<Vec<String>>,
}

/// Whoever runs a self-test: what they are shown, and how they stop it.
#[expect(async_fn_in_trait, reason = "a command runs on one thread")]
pub trait Witness {
    /// Completes once the step that last began is to stop.
    async fn interrupted(&self);

    fn waiting_for(&self, holder: &Holder);

    fn begin(&self, step: &Step);

    /// Runs `apply`, which tells of each of a plan's steps as it goes.
    async fn watch(
        &self,
        outline: &crate::Outline,
        apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report,
    ) -> Report;

    fn end(&self, played: &Played);
}

pub struct Results {
    pub steps: Vec<Played>,
    pub findings: Vec<Finding>,
    /// The stacks that it could not take down.
    pub remains: Vec<String>,
    pub is_interrupted: bool,
}

impl Selftest {
    /// It writes nothing.
    pub async fn connect(aws: Aws, extras: Extras) -> Result<Self, Error> {
        // The name is short, as a target group's name, which starts with it, is kept to 32 characters.
        let name = format!("{}-{}", roster::PREFIX, &aws.unique_token()[..6]);
        let stack = Stack::connect(aws, &Identity { name, ..Identity::default() }).await?;
        let remains = roster::names(&stack.aws).await.map_err(|error| stack.read_failed(error))?;
        Ok(Self { stack, extras, remains: RefCell::new(remains) })
    }

    /// What it will make.
    pub async fn preview(&self) -> Result<Proposal, Error> {
        self.stack.plan_up(&self.prepared(Edition::First)?, PlanOptions::default()).await
    }

    /// The stacks of earlier self-tests, which it will take down first.
    pub fn leftovers(&self) -> Vec<String> {
        self.remains.borrow().clone()
    }

    /// An error means that nothing was made. One self-test runs in a region at a time, so any other's stack is
    /// one that was left behind.
    pub async fn run(
        &self,
        estimate: &Estimate,
        holder: String,
        timeout: Option<Duration>,
        witness: &impl Witness,
    ) -> Result<Results, Error> {
        let runner = Runner {
            witness,
            holder: &holder,
            timeout: timeout.unwrap_or(USUAL_TIMEOUT),
            faults: RefCell::default(),
            waiting: RefCell::default(),
        };
        let trial = Trial { test: self, runner, ledger: RefCell::default() };
        let lease = self.stack.beside(roster::PREFIX).lease(Claim {
            command: "selftest".to_owned(),
            holder: holder.clone(),
            purpose: Purpose::Remove,
            services: Selection::All,
            patience: PATIENCE,
        });
        let on_wait = |holder: &Holder| witness.waiting_for(holder);
        let played = tokio::select! {
            biased;
            () = witness.interrupted() => None,
            acquired = lease.acquire(&on_wait) => Some(acquired),
        };
        let played = match played {
            Some(Ok(())) => lease.keep(Box::pin(self.play(&trial))).await,
            Some(Err(error)) => Err(error),
            None => Ok((Vec::new(), true)),
        };
        lease.release().await;
        let (steps, is_interrupted) = played?;
        let is_clean = !is_interrupted && steps.iter().all(|it| it.failures.is_empty());
        Ok(Results {
            findings: self.findings(trial, estimate, is_clean),
            steps,
            remains: self.remains.take(),
            is_interrupted,
        })
    }

    /// Says too whether it was interrupted.
    async fn play(&self, trial: &Trial<'_, impl Witness>) -> Result<(Vec<Played>, bool), Error> {
        let Stack { aws, .. } = &self.stack;
        let leftovers = roster::names(aws).await.map_err(|error| self.stack.read_failed(error))?;
        self.remains.replace(leftovers.clone());
        let mut steps = Vec::new();
        for name in leftovers {
            if !self.step(trial, Step::Sweep(name), &mut steps).await {
                return Ok((steps, true));
            }
        }
        roster::enter(aws, self.stack.name()).await.map_err(|error| self.stack.read_failed(error))?;
        self.remains.borrow_mut().push(self.stack.name().to_owned());

        let mut script = vec![
            Step::Up,
            Step::Plan,
            Step::Probe,
            Step::Release,
            Step::Crash,
            Step::Rollback,
            Step::Job,
            Step::Logs,
        ];
        script.extend(self.extras.has_data().then_some(Step::Data));
        script.extend(self.extras.assumptions.contains(&Assumption::Alerts).then_some(Step::Alerts));
        script.extend(
            self.extras.assumptions.contains(&Assumption::CodeDeploy).then_some(Step::ChangeController),
        );
        let mut is_interrupted = false;
        for step in script {
            // The other steps stand alone, so each is tried whatever became of the last.
            let is_needed = step == Step::Up;
            is_interrupted = !self.step(trial, step, &mut steps).await;
            if is_interrupted || is_needed && steps.last().is_some_and(|it| !it.failures.is_empty()) {
                break;
            }
        }
        is_interrupted |= !self.step(trial, Step::Down, &mut steps).await;
        Ok((steps, is_interrupted))
    }

    /// Says whether it ran to its end.
    async fn step(&self, trial: &Trial<'_, impl Witness>, step: Step, steps: &mut Vec<Played>) -> bool {
        let (witness, started) = (trial.runner.witness, Instant::now());
        witness.begin(&step);
        let outcome = Box::pin(trial.play(&step)).await;
        let (bearing, ledger) = (trial.bearing(&step), &mut *trial.ledger.borrow_mut());
        let failures = match outcome {
            Err(Stop::Interrupted) => return false,
            Err(Stop::Failed(failures)) => {
                bearing
                    .first()
                    .zip(failures.first())
                    .into_iter()
                    .for_each(|(it, failure)| ledger.doubt(*it, failure));
                bearing.iter().for_each(|it| ledger.skip(*it, "its step could not run"));
                failures
            }
            // What an earlier run left, in whatever state, proves nothing.
            Ok(doubts) if bearing.is_empty() => doubts.into_iter().map(|(_, failure)| failure).collect(),
            Ok(doubts) => {
                doubts.iter().for_each(|(assumption, failure)| ledger.doubt(*assumption, failure));
                // A release is confirmed by the last of its three steps, and nothing by an `up` that stopped short.
                let is_final = |it: &&Assumption| match step {
                    Step::Release | Step::Crash => **it == Assumption::Wording,
                    Step::Up => doubts.is_empty(),
                    _ => true,
                };
                bearing.iter().filter(is_final).for_each(|it| ledger.confirm(*it, None));
                doubts.into_iter().map(|(_, failure)| failure).collect()
            }
        };
        let played = Played { step, took: started.elapsed(), failures };
        witness.end(&played);
        steps.push(played);
        true
    }

    /// Adds what the circumstances of the run show.
    fn findings(&self, trial: Trial<'_, impl Witness>, estimate: &Estimate, is_clean: bool) -> Vec<Finding> {
        let mut ledger = trial.ledger.take();
        match (&estimate.unpriced, estimate.items.iter().find(|it| it.monthly.is_none())) {
            (Some(cause), _) => ledger.skip(Assumption::Prices, cause),
            (None, Some(it)) => {
                ledger.doubt(Assumption::Prices, &Failure::new(format!("it has no price for: {}", it.item)))
            }
            (None, None) => ledger.confirm(Assumption::Prices, None),
        }
        let is_here = |assumption| match assumption {
            Assumption::Partitions => self.stack.site.region.partition().as_str() != "aws",
            Assumption::Systems => cfg!(any(target_os = "macos", windows)),
            Assumption::MetadataCredentials => self.stack.aws.has_instance_credentials(),
            _ => false,
        };
        for assumption in Assumption::ALL.iter().copied().filter(|it| is_here(*it)) {
            match is_clean || assumption == Assumption::MetadataCredentials {
                true => ledger.confirm(assumption, None),
                false => ledger.skip(assumption, "a step did not pass"),
            }
        }
        ledger.findings(|assumption| match assumption {
            Assumption::Certificates => self.extras.domain.is_some(),
            Assumption::Controllers => self.extras.assumptions.contains(&Assumption::CodeDeploy),
            _ => self.extras.assumptions.contains(&assumption),
        })
    }

    fn prepared(&self, edition: Edition) -> Result<Prepared, Error> {
        let write = || {
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, data::GREETING).map(|()| file)
        };
        let file = write().map_err(|error| {
            Error::refused(Failure::new(format!("cannot write a temporary file: {error}")))
        })?;
        let manifest = self.extras.manifest(self.stack.name(), edition, file.path());
        let source = Source::new("the self-test's manifest", &manifest);
        prepare(Input {
            source: &source,
            env: None,
            variables: &|_| None,
            region: Some(&self.stack.site.region),
        })
    }
}

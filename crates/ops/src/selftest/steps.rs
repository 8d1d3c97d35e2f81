//! Each step of a self-test, and what it shows.

use std::cell::RefCell;
use std::time::Duration;

use ecsmith_ecs::service::tasks_in;
use ecsmith_ecs::text;
use ecsmith_engine::{DeleteData, Failure, FailureKind, PlanOptions, Resource};
use ecsmith_kinds::domains::Certificate;
use ecsmith_kinds::releasing::Schedule;
use tokio::time::{Instant, sleep};

use super::alerts;
use super::design::{CRASHING_IMAGE, Edition, FIRST_IMAGE, GOOD_IMAGE, JOB, SCHEDULED_JOB, WEB};
use super::findings::Ledger;
use super::operator::{Faults, Runner, Stop};
use super::{Assumption, Selftest, Step, Witness, data, probes, roster};
use crate::{Error, Health, Images, LogQuery, Moment, Operator, ReleaseCommand, Selection, Stack, Verb};

/// How long what a command has left takes to show, and a job's lines to arrive.
const SETTLING: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_secs(5);

/// What a step found wrong, and which assumption each bears on.
pub(super) type Doubts = Vec<(Assumption, Failure)>;

pub(super) struct Trial<'a, W> {
    pub test: &'a Selftest,
    pub runner: Runner<'a, W>,
    pub ledger: RefCell<Ledger>,
}

impl<W: Witness> Trial<'_, W> {
    /// The assumptions that a step confirms unless it doubts them. If it cannot run, that bears on the first.
    pub fn bearing(&self, step: &Step) -> Vec<Assumption> {
        let releases = || self.test.extras.services().into_iter().map(|(_, assumption)| assumption);
        match step {
            Step::Sweep(_) => Vec::new(),
            Step::Up => [Assumption::Requests]
                .into_iter()
                .chain(self.test.extras.domain.as_ref().map(|_| Assumption::Certificates))
                .collect(),
            Step::Plan => vec![Assumption::Replies],
            Step::Probe => vec![Assumption::ErrorCodes, Assumption::Parameters],
            Step::Release | Step::Rollback => releases().collect(),
            Step::Crash => releases().chain([Assumption::Wording]).collect(),
            Step::Job => vec![Assumption::Jobs],
            Step::Data => data::JOBS.map(|(_, assumption)| assumption).into(),
            Step::Alerts => alerts::ASSUMPTIONS.into(),
            Step::Logs => vec![Assumption::Logs, Assumption::Schedules],
            Step::ChangeController => vec![Assumption::Controllers],
            Step::Down => vec![Assumption::Teardown],
        }
    }

    pub async fn play(&self, step: &Step) -> Result<Doubts, Stop> {
        let stack = &self.test.stack;
        let deploy = |image: &str| {
            ReleaseCommand::Deploy(Images { main: Some(image.to_owned()), ..Images::default() })
        };
        match step {
            Step::Sweep(name) => self.down(&stack.beside(name)).await,
            Step::Up => {
                let faults = self.up(Edition::First).await?;
                let doubts = faults.into_iter().map(|(step, failure)| {
                    let own = match step.key.kind {
                        Certificate::KIND => Some(Assumption::Certificates),
                        Schedule::KIND => Some(Assumption::Schedules),
                        _ => self.bearing_of(&step.key.name).filter(|it| *it != Assumption::Rolling),
                    };
                    (own.unwrap_or(Assumption::Requests), failure)
                });
                Ok(doubts.collect())
            }
            Step::Plan => self.plan(Edition::First, Assumption::Replies).await,
            Step::Probe => self.runner.guard(async { Ok(self.probe().await) }).await,
            Step::Release => {
                let faults = self.order(Verb::Deploy, &deploy(GOOD_IMAGE)).await?;
                self.serving(GOOD_IMAGE, self.blamed(faults)).await
            }
            Step::Crash => {
                let faults = self.order(Verb::Deploy, &deploy(CRASHING_IMAGE)).await?;
                let has_crashed = self.runner.guard(self.has_crashed()).await?;
                let mut doubts = self.judge_crash(&faults);
                if !has_crashed {
                    doubts.retain(|(assumption, _)| *assumption != Assumption::Wording);
                    self.ledger.borrow_mut().skip(Assumption::Wording, "no crash was seen");
                }
                self.serving(GOOD_IMAGE, doubts).await
            }
            Step::Rollback => self.roll_back().await,
            Step::Job => {
                let faults = self.runner.directly(stack, Verb::Run, stack.plan_run(JOB, None)).await?;
                Ok(all(Assumption::Jobs, faults))
            }
            Step::Data => {
                let mut doubts = Doubts::new();
                for (job, assumption) in data::JOBS {
                    doubts.extend(all(
                        assumption,
                        self.runner.directly(stack, Verb::Run, stack.plan_run(job, None)).await?,
                    ));
                }
                Ok(doubts)
            }
            Step::Alerts => {
                let faults =
                    self.runner.directly(stack, Verb::Run, stack.plan_run(alerts::LATE_JOB, None)).await?;
                let has_timed_out = faults.iter().any(|(_, it)| it.summary.contains("`timeout`"));
                let mut doubts =
                    Doubts::from_iter((!has_timed_out).then(|| {
                        (Assumption::Timeouts, Failure::new("a job was not ended by its `timeout`"))
                    }));
                let (counted, measured) = self
                    .runner
                    .guard(async { Ok((alerts::counted(stack).await, alerts::measured(stack).await?)) })
                    .await?;
                doubts.extend(counted.err().map(|it| (Assumption::Alerts, it)));
                doubts.extend(measured.map(|it| (Assumption::Metrics, it)));
                Ok(doubts)
            }
            Step::Logs => self.runner.guard(self.logs()).await,
            Step::ChangeController => match self.up(Edition::WithoutCodeDeploy).await? {
                faults if faults.is_empty() => {
                    self.plan(Edition::WithoutCodeDeploy, Assumption::Controllers).await
                }
                faults => Ok(all(Assumption::Controllers, faults)),
            },
            Step::Down => self.down(stack).await,
        }
    }

    async fn up(&self, edition: Edition) -> Result<Faults, Stop> {
        let (stack, prepared) = (&self.test.stack, self.test.prepared(edition)?);
        self.runner
            .converge(stack, Verb::Up, async || stack.plan_up(&prepared, PlanOptions::default()).await)
            .await
    }

    async fn plan(&self, edition: Edition, assumption: Assumption) -> Result<Doubts, Stop> {
        let prepared = self.test.prepared(edition)?;
        let proposal = self.runner.guard(self.test.stack.plan_up(&prepared, PlanOptions::default())).await?;
        let keys = Vec::from_iter(proposal.plan.changes.iter().map(|it| it.key.to_string()));
        let failure = Failure::new(format!("the plan would change {}", keys.join(", ")));
        Ok(Vec::from_iter((!keys.is_empty()).then_some((assumption, failure))))
    }

    async fn probe(&self) -> Doubts {
        let Stack { aws, .. } = &self.test.stack;
        let codes = probes::error_codes(aws, self.test.stack.name()).await;
        let mut doubts = Vec::from_iter(codes.into_iter().map(|it| (Assumption::ErrorCodes, it)));
        match probes::parameters(aws, self.test.stack.name()).await {
            Ok(lag) => {
                let evidence = format!("listed within {} s", lag.as_secs() + 1);
                self.ledger.borrow_mut().confirm(Assumption::Parameters, Some(evidence));
            }
            Err(failure) => doubts.push((Assumption::Parameters, failure)),
        }
        doubts
    }

    async fn order(&self, verb: Verb, order: &ReleaseCommand) -> Result<Faults, Stop> {
        let (stack, all) = (&self.test.stack, Selection::All);
        self.runner.directly(stack, verb, stack.plan_release(&all, order, None, PlanOptions::default())).await
    }

    /// Each service numbers its own revisions, so each is sent back by itself, and then all are waited for.
    async fn roll_back(&self) -> Result<Doubts, Stop> {
        let stack = &self.test.stack;
        let mut faults = Vec::new();
        for (service, _) in self.test.extras.services() {
            let releases = self.runner.guard(stack.history(service)).await?.releases;
            let to = releases
                .iter()
                .find(|it| it.images.values().any(|image| image == FIRST_IMAGE))
                .map(|it| it.revision);
            let (chosen, order) =
                (Selection::Named(vec![service.to_owned()]), ReleaseCommand::Rollback { to });
            let detached = PlanOptions { no_wait: true, ..PlanOptions::default() };
            faults.extend(
                self.runner
                    .directly(stack, Verb::Rollback, stack.plan_release(&chosen, &order, None, detached))
                    .await?,
            );
        }
        let mut waited = self.order(Verb::Wait, &ReleaseCommand::Wait).await?;
        // Of a rollback that was not sent, the wait can only say as much.
        waited.retain(|(step, _)| faults.iter().all(|(earlier, _)| earlier.key.name != step.key.name));
        faults.extend(waited);
        self.serving(FIRST_IMAGE, self.blamed(faults)).await
    }

    /// The release must fail for every service, and say why.
    fn judge_crash(&self, faults: &Faults) -> Doubts {
        let mut doubts = Vec::new();
        for (service, assumption) in self.test.extras.services() {
            match faults.iter().find(|(step, _)| step.key.name == service) {
                None => doubts.push((
                    assumption,
                    Failure::new(format!("a crashing release of `{service}` did not fail")),
                )),
                Some((_, failure)) if failure.kind != FailureKind::Failed => {
                    doubts.push((assumption, failure.clone()))
                }
                Some((_, failure)) if !failure.to_string().contains("exit") => {
                    let summary =
                        format!("the crash of `{service}` was not put down to its exit: {}", failure.summary);
                    doubts.push((Assumption::Wording, Failure { summary, ..failure.clone() }));
                }
                Some(_) => {}
            }
        }
        doubts
    }

    /// Whether the crashing image ran at all. It may not have been pulled, or sent.
    async fn has_crashed(&self) -> Result<bool, Error> {
        let stack = &self.test.stack;
        let tasks =
            tasks_in(&stack.aws, stack.name(), None).await.map_err(|error| stack.read_failed(error))?;
        let mut containers = tasks.iter().flat_map(|task| &task.containers);
        Ok(containers.any(|it| text(&it.image).starts_with(CRASHING_IMAGE) && it.exit_code.is_some()))
    }

    /// Adds a doubt for each service that does not come to be healthy on this image.
    async fn serving(&self, image: &str, mut doubts: Doubts) -> Result<Doubts, Stop> {
        let astray = async || {
            let services = self.test.stack.status().await?.services;
            let astray = self.test.extras.services().into_iter().filter_map(|(name, assumption)| {
                let summary = match services.iter().find(|it| it.name == name) {
                    _ if doubts.iter().any(|(doubted, _)| *doubted == assumption) => return None,
                    // A rollback pins the digest that it ran.
                    Some(it) if it.image.as_deref().and_then(|it| it.split('@').next()) != Some(image) => {
                        format!(
                            "`{name}` has {}, and should have {image}",
                            it.image.as_deref().unwrap_or("no image")
                        )
                    }
                    Some(it) if it.health == Health::Healthy => return None,
                    _ => format!("`{name}` is not healthy on {image}"),
                };
                Some((assumption, Failure::new(summary)))
            });
            Ok(astray.collect())
        };
        let astray = self.runner.guard(until_clear(astray)).await?;
        doubts.extend(astray);
        Ok(doubts)
    }

    async fn logs(&self) -> Result<Doubts, Error> {
        let mut sources = vec![(WEB, Assumption::Logs), (SCHEDULED_JOB, Assumption::Schedules)];
        sources
            .extend(self.ledger.borrow().is_confirmed(Assumption::Jobs).then_some((JOB, Assumption::Logs)));
        let query = LogQuery { since: Some(Moment::Ago(Duration::from_secs(86_400))), ..LogQuery::default() };
        until_clear(async || {
            let mut doubts = Vec::new();
            for &(name, assumption) in &sources {
                let mut lines = 0;
                let count = |_| {
                    lines += 1;
                    false
                };
                self.test.stack.logs(&[name], query.clone()).await?.read(count).await?;
                doubts.extend(
                    (lines == 0).then(|| (assumption, Failure::new(format!("`{name}` has logged nothing")))),
                );
            }
            Ok(doubts)
        })
        .await
    }

    /// A second plan finds what the first pass left, or did not yet see. That goes too.
    async fn down(&self, stack: &Stack) -> Result<Doubts, Stop> {
        let options = PlanOptions { delete_data: DeleteData::All, ..PlanOptions::default() };
        let pass = async || {
            self.runner
                .converge(stack, Verb::Down { by_name: true }, async || stack.plan_down(None, options).await)
                .await
        };
        let left = async || {
            let changes = stack.plan_down(None, options).await?.plan.changes;
            let keys = Vec::from_iter(changes.iter().map(|it| it.key.to_string()));
            let failure = Failure::new(format!("the first pass left {}", keys.join(", ")));
            Ok(Vec::from_iter((!keys.is_empty()).then_some((Assumption::Teardown, failure))))
        };
        let mut doubts = all(Assumption::Teardown, pass().await?);
        if doubts.is_empty() {
            doubts = self.runner.guard(until_clear(left)).await?;
        }
        if doubts.is_empty() || pass().await?.is_empty() {
            let struck = async {
                roster::strike_off(&stack.aws, stack.name()).await.map_err(|it| stack.read_failed(it))
            };
            self.runner.guard(struck).await?;
            self.test.remains.borrow_mut().retain(|name| name != stack.name());
        }
        Ok(doubts)
    }

    fn blamed(&self, faults: Faults) -> Doubts {
        let blame = |name: &str| self.bearing_of(name).unwrap_or(Assumption::Rolling);
        faults.into_iter().map(|(step, failure)| (blame(&step.key.name), failure)).collect()
    }

    /// What a resource of this name is there to try.
    fn bearing_of(&self, name: &str) -> Option<Assumption> {
        self.test
            .extras
            .services()
            .into_iter()
            .chain(data::JOBS)
            .find(|(own, _)| *own == name)
            .map(|(_, it)| it)
    }
}

fn all(assumption: Assumption, faults: Faults) -> Doubts {
    faults.into_iter().map(|(_, failure)| (assumption, failure)).collect()
}

/// Looks until nothing is wrong, or until AWS has had time to show as much.
async fn until_clear(look: impl AsyncFn() -> Result<Doubts, Error>) -> Result<Doubts, Error> {
    let started = Instant::now();
    loop {
        let doubts = look().await?;
        if doubts.is_empty() || started.elapsed() >= SETTLING {
            return Ok(doubts);
        }
        sleep(POLL).await;
    }
}

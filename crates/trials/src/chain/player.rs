//! Runs a chain's steps, and shows the model what came of each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::ecs::DeploymentConfiguration;
use ecsmith_ops::{Consent, Size};
use ecsmith_sim::{Behaviour, Image, Outage, Sandbox, Simulator, World};

use super::action::Action;
use super::model::{Model, Seen};
use super::releasing::{Exit, Setting};
use super::revision::File;
use super::sight::{self, Names, Sight, later};
use super::{Chain, Step};
use crate::Finding;
use crate::campaign::Reach;
use crate::outages::Coverage;
use crate::rig::{Command, Manner, REGION, Rig, UP, Verdict, none_of, pass};
use crate::wire::Weather;

const WORLD: &str = "
watch_outages: true
existing:
  vpcs: {vpc-1: {public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}}
  alarms: {errors: {}}
";
const SERVICE: &str = "web";
/// A command has read the service by then.
const FIRST_READS: Duration = Duration::from_secs(20);
/// The `unlock` after a kill deletes the lease's parameters, and SSM keeps the next run waiting for their names.
const AFTER_UNLOCK: Duration = Duration::from_secs(30);
/// AWS has finished by then whatever it will finish by itself.
const HORIZON: Duration = Duration::from_secs(15 * 60);
/// How long a task that dies of itself can be the cause of an outage.
const AFTERMATH: Duration = Duration::from_secs(5 * 60);

pub struct Player {
    pub rig: Rig,
    memory: Memory,
    reach: Reach,
}

/// All of a chain in progress but its account.
#[derive(Clone)]
pub struct Memory {
    images: BTreeMap<String, Image>,
    file: File,
    names: Names,
    /// The strategy, bake, hooks and alarms that the service was made with.
    gates: DeploymentConfiguration,
    model: Model,
    was_unlocked: bool,
    /// A line for each step so far.
    log: Vec<String>,
}

impl Player {
    pub async fn begin(chain: &Chain, is_verbose: bool) -> Result<Self, Finding> {
        let mut world: World = serde_saphyr::from_str(WORLD).map_err(|error| error.to_string())?;
        (world.seed, world.quirks) = (chain.seed, chain.quirks.clone());
        world.images.extend(chain.images.clone());
        let mut rig = Rig::new(Sandbox::new(world).snapshot(), None);
        rig.is_verbose = is_verbose;
        rig.succeed(&UP, &chain.manifest).await?;
        let (simulator, file) = (rig.sandbox.snapshot(), File::read(&chain.manifest)?);
        let names = Names::find(&simulator).ok_or("a chain needs a service, and a job called report")?;
        let (gates, model) = (names.look(&simulator)?.configuration, Model::new(file.revision.clone()));
        Ok(Self::resume(
            rig,
            Memory {
                images: chain.images.clone(),
                file,
                names,
                gates,
                model,
                was_unlocked: false,
                log: Vec::new(),
            },
        ))
    }

    pub fn resume(mut rig: Rig, memory: Memory) -> Self {
        rig.consent = Consent { allow_downtime: false };
        Self { rig, memory, reach: Reach::default() }
    }

    pub fn memory(&self) -> Memory {
        self.memory.clone()
    }

    pub fn reach(self) -> Reach {
        self.reach.with(self.rig.journal.take())
    }

    /// Gives the verdict, unless the step ran no command.
    pub async fn play(&mut self, step: &Step) -> Result<Option<Verdict>, Finding> {
        let flag = if step.no_wait { " --no-wait" } else { "" };
        self.memory.log.push(format!("{}{flag}", step.run));
        self.rig.say(format_args!("Step {}: {}{flag}", self.memory.log.len(), step.run));
        let outcome = self.take(step).await;
        let log = &self.memory.log;
        outcome
            .map_err(|finding| format!("step {}: {finding}\nThe steps:\n  {}", log.len(), log.join("\n  ")))
    }

    async fn take(&mut self, step: &Step) -> Result<Option<Verdict>, Finding> {
        if let Some(text) = &step.manifest {
            self.memory.file = File::read(text)?;
        }
        let routes = self.rig.sandbox.with(|simulator| simulator.served_routes().len());
        let verdict = match command(&step.run) {
            Ok(command) => self.command(step, &command).await?,
            Err(seconds) => {
                pass(seconds).await;
                self.memory.was_unlocked &= seconds < AFTER_UNLOCK.as_secs();
                None
            }
        };
        self.check_traffic(routes)?;
        self.rig.check_conduct()?;
        Ok(verdict)
    }

    async fn command(&mut self, step: &Step, command: &Command) -> Result<Option<Verdict>, Finding> {
        let (sight, file, images) =
            (self.steady_sight().await?, self.memory.file.clone(), self.memory.images.clone());
        let &Step { no_wait, job_fails, kill, .. } = step;
        let setting = Setting {
            file: &file,
            images: &images,
            sight: &sight,
            no_wait,
            job_fails,
            may_be_killed: kill.is_some(),
        };
        self.memory.model.catch_up(&setting)?;
        let Some(mut outcomes) = self.memory.model.outcomes(&setting, &step.run) else {
            self.note(&step.run, "left out, as the rules do not say", "");
            return Ok(None);
        };
        let (verdict, seen) = self.observe(step, command).await?;
        self.memory.was_unlocked = seen.exit.is_none();
        let ending = seen.exit.map_or("killed".to_owned(), |exit| format!("exit {}", exit as u8));
        if std::mem::take(&mut self.rig.journal.borrow_mut().excuses).has_downtime()
            && seen.exit == Some(Exit::Refused)
        {
            self.note(&step.run, "refused as downtime", verdict.reason());
            outcomes.extend(self.memory.model.refusals_of_downtime(&setting));
        } else {
            self.note(&step.run, &ending, verdict.reason());
        }
        self.memory.model.narrow(&setting, outcomes, &seen)?;
        let restores = matches!(step.run, Action::Up | Action::Deploy(_) | Action::Wait);
        if restores
            && seen.exit.is_some_and(|it| it != Exit::Refused)
            && seen.now.configuration != self.memory.gates
        {
            return Err(format!("the service lacks its own strategy or gates: {:?}", seen.now.configuration));
        }
        Ok(Some(verdict))
    }

    /// Lets any change that is about to come pass, so that the command meets what the model is shown.
    async fn steady_sight(&self) -> Result<Sight, Finding> {
        const MOST_TRIES: usize = 30;
        let names = &self.memory.names;
        let mut ahead = FIRST_READS + if self.memory.was_unlocked { AFTER_UNLOCK } else { Duration::ZERO };
        for _ in 0..MOST_TRIES {
            let now = self.rig.sandbox.with(|simulator| names.look(simulator))?;
            if now.is_idle() {
                return Ok(now);
            }
            let soon = self.rig.sandbox.with(|simulator| names.look(&later(simulator, ahead)))?;
            if (now.activity, &now.target) == (soon.activity, &soon.target) {
                return Ok(now);
            }
            pass(FIRST_READS.as_secs()).await;
            ahead = ahead.saturating_sub(FIRST_READS).max(FIRST_READS);
        }
        Err("the service's deployment never holds still".to_owned())
    }

    async fn observe(&self, step: &Step, command: &Command) -> Result<(Verdict, Seen), Finding> {
        let (rig, Memory { file, names, .. }) = (&self.rig, &self.memory);
        let job = Behaviour::Exits { after: Duration::from_secs(20), code: step.job_fails.into() };
        let earlier: BTreeSet<_> = rig.sandbox.with(|simulator| {
            simulator.world_mut().commands.insert("migrate".to_owned(), job);
            simulator.standalone_tasks(REGION).into_iter().map(|task| task.id).collect()
        });
        let manner = if step.no_wait { Manner::Detached } else { Manner::Plain };
        let weather = Weather { kill: step.kill, ..Weather::default() };
        let verdict = tokio::select! {
            biased;
            run = rig.run_as(manner, command, &file.text, weather) => run.verdict,
            () = self.traffic_splits(), if step.run == Action::Rollback => {
                return Err("a rollback moved only a share of the traffic".to_owned());
            }
        };
        let exit = match verdict {
            Verdict::Done => Some(Exit::Done),
            Verdict::Failed(_) => Some(Exit::Failed),
            Verdict::Refused(_) => Some(Exit::Refused),
            Verdict::InProgress(_) => Some(Exit::InProgress),
            Verdict::Killed => None,
        };
        let (now, future) = rig.sandbox.with(|simulator| (names.look(simulator), later(simulator, HORIZON)));
        let passed = future.standalone_tasks(REGION).into_iter();
        let passed = passed.filter(|task| !earlier.contains(&task.id) && task.exit_code == Some(0));
        let jobs = passed.map(|task| sight::unpinned(&task.image)).collect();
        let seen = Seen { exit, jobs, now: now?, future: names.look(&future)? };
        if exit.is_none() {
            pass(3).await;
            rig.unlock(&file.text).await?;
        }
        Ok((verdict, seen))
    }

    /// Completes when traffic that was in one group, once the command had had time to act, is in two.
    async fn traffic_splits(&self) {
        // A restart that the rollback finds under way has the same build on both sides.
        let names = &self.memory.names;
        let is_split = || {
            self.rig.sandbox.with(|simulator| {
                names.service(simulator).is_some_and(|it| it.is_split)
                    && names.look(simulator).is_ok_and(|it| it.traffic.len() > 1)
            })
        };
        pass(FIRST_READS.as_secs()).await;
        for wanted in [false, true] {
            while is_split() != wanted {
                pass(FIRST_READS.as_secs()).await;
            }
        }
    }

    /// No chain allows downtime, so the only excuses are a count of 0 and tasks that die of themselves.
    fn check_traffic(&mut self, routes: usize) -> Result<(), Finding> {
        let (excused, lost): (Vec<_>, Vec<_>) = self.rig.sandbox.with(|simulator| {
            let outages = simulator.outage_records().to_vec();
            simulator.clear_outages();
            outages.into_iter().partition(|outage| self.is_excused(simulator, outage))
        });
        self.reach.coverage += Coverage::of_round(routes, if excused.is_empty() { 0 } else { routes });
        none_of("traffic was lost", lost.iter().map(Outage::to_string).collect())
    }

    fn is_excused(&self, simulator: &Simulator, outage: &Outage) -> bool {
        let Some(service) = self.memory.names.service(simulator) else { return false };
        let dies = |image: &str| {
            let image = self.memory.images.get(&sight::unpinned(image));
            image.is_some_and(|image| matches!(image.behaviour, Behaviour::Exits { .. }))
        };
        let lately = outage.at - AFTERMATH..=outage.at;
        let mut recent =
            service.tasks.iter().filter(|task| task.started.is_some_and(|at| lately.contains(&at)));
        service.desired == 0 || recent.any(|task| dies(&task.image))
    }

    fn note(&mut self, action: &Action, ending: &str, reason: &str) {
        self.reach.endings.insert(format!("{}: {ending}", action.name()));
        if let Some(line) = self.memory.log.last_mut() {
            *line = format!("{line}: {ending} {}", reason.lines().next().unwrap_or_default());
        }
    }
}

/// Or else the seconds to let pass.
fn command(action: &Action) -> Result<Command, u64> {
    let service = SERVICE.to_owned();
    Ok(match action {
        Action::Up => UP,
        Action::Deploy(tag) => Command::Deploy { service, tag: tag.clone() },
        Action::Rollback => Command::Rollback { service },
        Action::Abort => Command::Abort { service },
        Action::Promote => Command::Promote { service },
        Action::Restart => Command::Restart { service },
        Action::Wait => Command::Wait { service },
        Action::Scale(count) => {
            Command::Scale { name: service, size: Size { count: Some(*count), ..Size::default() } }
        }
        Action::Pass(seconds) => return Err(*seconds),
    })
}

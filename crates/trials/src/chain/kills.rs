//! The sweep of the release commands: each is killed at every request, and then repeated.

use std::fmt;
use std::sync::Arc;

use ecsmith_sim::{Image, Simulator};

use super::action::Action;
use super::generator::{Draft, STRATEGIES, late_crash};
use super::player::{Memory, Player};
use super::revision::REPOSITORY;
use super::{Chain, Step};
use crate::picture::Picture;
use crate::rig::{Rig, Verdict, none_of, pass};
use crate::wire::Kill;
use crate::{Finding, simulate};

/// The names of its cases begin with this.
pub const NAME: &str = "releases";
/// Long enough for any strategy to finish what a command has left to it.
const SETTLING: u64 = 600;

/// The steps that lead up to a command, and the command.
pub struct Scenario {
    pub name: String,
    chain: Chain,
    victim: Step,
}

/// What a clean run of a scenario starts from, and leaves.
struct Phase {
    name: String,
    before: Simulator,
    memory: Memory,
    victim: Step,
    verdict: Option<Verdict>,
    clean: Picture,
}

pub struct Case {
    phase: Arc<Phase>,
    request: usize,
}

pub fn scenarios() -> Vec<Scenario> {
    let deploy = |tag: &str| Step::from(Action::Deploy(tag.to_owned()));
    let detached = |tag| Step { no_wait: true, ..deploy(tag) };
    let mut scenarios = Vec::new();
    for (strategy, keys) in STRATEGIES {
        let plain = Draft::new(format!("{keys}, before: [migrate]"));
        let gated = Draft::new(format!("{keys}, approval: true, alarms: [errors]"));
        let moved = Draft { tag: "moved".to_owned(), mode: 1, port: 8080, check: "/up", ..plain.clone() };
        let edit = Step { manifest: Some(moved.manifest()), ..Action::Up.into() };
        let mut planned = vec![
            ("deploy", &plain, vec![], deploy("good")),
            ("failing deploy", &plain, vec![], deploy("late")),
            ("new port", &plain, vec![], edit.clone()),
            ("rollback", &plain, vec![deploy("older"), deploy("good")], Action::Rollback.into()),
            ("rollback of a new port", &plain, vec![edit], Action::Rollback.into()),
            ("abort", &plain, vec![detached("good")], Action::Abort.into()),
            ("wait", &plain, vec![detached("good")], Action::Wait.into()),
            ("failing wait", &plain, vec![detached("late")], Action::Wait.into()),
            ("restart", &plain, vec![], Action::Restart.into()),
            ("scale", &plain, vec![], Action::Scale(3).into()),
        ];
        if strategy != "rolling" {
            planned.push(("promote", &gated, vec![deploy("good")], Action::Promote.into()));
            planned.push((
                "rollback with gates",
                &gated,
                vec![deploy("good"), Action::Promote.into()],
                Action::Rollback.into(),
            ));
        }
        let images = [
            plain.fitted(Image::default()),
            moved.fitted(Image::default()),
            (format!("{REPOSITORY}:late"), late_crash()),
        ];
        scenarios.extend(planned.into_iter().map(|(command, draft, steps, victim)| Scenario {
            name: format!("{NAME} {strategy} {command}"),
            chain: Chain {
                images: images.clone().into(),
                manifest: draft.manifest(),
                steps,
                ..Chain::default()
            },
            victim,
        }));
    }
    scenarios
}

impl Scenario {
    pub fn cases(&self) -> Result<Vec<Case>, Finding> {
        let (phase, requests) =
            simulate(self.phase()).map_err(|finding| format!("{}: {finding}", self.name))?;
        let phase = Arc::new(phase);
        Ok((1..=requests).map(|request| Case { phase: Arc::clone(&phase), request }).collect())
    }

    async fn phase(&self) -> Result<(Phase, usize), Finding> {
        let mut player = Player::begin(&self.chain, false).await?;
        for step in &self.chain.steps {
            player.play(step).await?;
        }
        let (before, memory) = (player.rig.sandbox.snapshot(), player.memory());
        let mut player = Player::resume(Rig::new(before.clone(), None), memory.clone());
        let verdict = player.play(&self.victim).await?;
        let requests = player.rig.journal.borrow().requests;
        pass(SETTLING).await;
        let (name, victim, clean) = (self.name.clone(), self.victim.clone(), player.rig.picture());
        Ok((Phase { name, before, memory, victim, verdict, clean }, requests))
    }
}

impl Case {
    pub fn run(&self, is_verbose: bool) -> Result<(), Finding> {
        simulate(self.try_out(is_verbose)).map_err(|finding| format!("{self}: {finding}"))
    }

    async fn try_out(&self, is_verbose: bool) -> Result<(), Finding> {
        let Phase { before, memory, victim, verdict, clean, .. } = &*self.phase;
        let mut player = Player::resume(Rig::new(before.clone(), None), memory.clone());
        player.rig.is_verbose = is_verbose;
        player.play(&Step { kill: Some(Kill::At(self.request)), ..victim.clone() }).await?;
        let repeated = player.play(victim).await?;
        player.play(&Action::Pass(SETTLING).into()).await?;
        // A repeat that fails may be a second release, and one that is refused came too late.
        if *verdict == Some(Verdict::Done) && repeated == *verdict {
            none_of("the account is not as a clean run leaves it", player.rig.picture().differences(clean))?;
        }
        player.play(&Action::Wait.into()).await.map(drop)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, killed at request {}.", self.phase.name, self.request)
    }
}

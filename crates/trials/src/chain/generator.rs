//! Chains made from a seed.

use std::time::Duration;

use ecsmith_sim::{Behaviour, Image, Quirks};
use fastrand::Rng;

use super::action::Action;
use super::revision::REPOSITORY;
use super::{Chain, Step};
use crate::wire::Kill;

/// Each with its name.
pub const STRATEGIES: [(&str, &str); 7] = [
    ("rolling", "strategy: rolling"),
    ("blue-green", "strategy: blue-green, bake: 1m"),
    ("canary", "strategy: canary, interval: 1m, bake: 0m"),
    ("linear", "strategy: linear, percent: 50, interval: 1m, bake: 0m"),
    ("CodeDeploy blue-green", "controller: codedeploy, strategy: blue-green, bake: 0m"),
    ("CodeDeploy canary", "controller: codedeploy, strategy: canary, interval: 1m, bake: 1m"),
    ("CodeDeploy linear", "controller: codedeploy, strategy: linear, percent: 50, bake: 0m"),
];

/// What varies in a chain's manifests.
#[derive(Clone)]
pub struct Draft {
    pub deploy: String,
    pub count: u8,
    pub tag: String,
    pub mode: usize,
    pub port: u16,
    pub check: &'static str,
}

impl Draft {
    pub fn new(deploy: String) -> Self {
        Self { deploy, count: 2, tag: "first".to_owned(), mode: 0, port: 80, check: "/" }
    }

    pub fn manifest(&self) -> String {
        let Self { deploy, count, tag, mode, port, check } = self;
        let migrate =
            if deploy.contains("migrate") { "  migrate: {from: web, command: [migrate]}\n" } else { "" };
        format!(
            "name: shop
network: {{vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}}
services:
  web:
    image: {REPOSITORY}:{tag}
    port: {port}
    count: {count}
    env: {{MODE: m{mode}}}
    http: {{path: /*, public: true, health_check: {check}}}
    deploy: {{{deploy}}}
jobs:
  report: {{from: web, command: [report], schedule: '0 6 * * 1'}}
{migrate}"
        )
    }

    /// An image that answers only where this manifest looks for it.
    pub fn fitted(&self, image: Image) -> (String, Image) {
        let image = Image { ports: Some(vec![self.port]), paths: Some(vec![self.check.to_owned()]), ..image };
        (format!("{REPOSITORY}:{}", self.tag), image)
    }
}

pub fn late_crash() -> Image {
    Behaviour::Exits { after: Duration::from_secs(40), code: 1 }.into()
}

struct Generator {
    random: Rng,
    chain: Chain,
    /// The manifest as it is, and as it has been.
    drafts: Vec<Draft>,
    present: Draft,
}

impl Chain {
    pub fn from_seed(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        // Rolling is what most services use.
        let (name, keys) = STRATEGIES[random.usize(..STRATEGIES.len() + 2).saturating_sub(2)];
        let extras = [
            (if name == "rolling" { 0.0 } else { 0.3 }, ", approval: true"),
            (0.5, ", before: [migrate]"),
            (if name == "rolling" { 0.1 } else { 0.3 }, ", alarms: [errors]"),
        ];
        let extras: String =
            extras.into_iter().filter(|(chance, _)| random.f64() < *chance).map(|it| it.1).collect();
        let present = Draft { count: random.u8(1..=2), ..Draft::new(format!("{keys}{extras}")) };
        let quirks = Quirks {
            blue_green_swaps_groups: random.bool(),
            first_deployment_on_primary_group: random.bool(),
            reconciles_split_traffic: random.bool(),
            codedeploy_drops_old_group: random.bool(),
            oldest_deployments_first: random.bool(),
            current_deployment_only_while_active: random.bool(),
            rewords_errors: random.bool(),
            ..Quirks::default()
        };
        let images = [present.fitted(Image::default())].into();
        let chain = Self { seed, quirks, images, manifest: present.manifest(), steps: Vec::new() };
        let mut generator = Generator { random, chain, drafts: Vec::new(), present };
        for turn in 0..generator.random.usize(3..=5) {
            generator.add_turn(turn);
        }
        generator.chain.steps.push(Action::Wait.into());
        generator.chain
    }
}

impl Generator {
    /// A command, and what tends to follow it.
    fn add_turn(&mut self, turn: usize) {
        let mut step = match self.random.usize(..if turn == 0 { 10 } else { 20 }) {
            0..=5 => Action::Deploy(self.new_image(None)).into(),
            6..=9 => Step { manifest: Some(self.edit()), ..Action::Up.into() },
            10 | 11 => Action::Up.into(),
            12..=15 => Action::Rollback.into(),
            16 => Action::Restart.into(),
            17 => Action::Scale([0, 1, 3, 3][self.random.usize(..4)]).into(),
            _ => self.steering().into(),
        };
        let releases = matches!(step.run, Action::Up | Action::Deploy(_));
        step.no_wait = step.run.can_detach() && self.chance(0.25);
        step.job_fails = releases && self.present.deploy.contains("migrate") && self.chance(0.15);
        let again = Step { manifest: None, ..step.clone() };
        self.push(step.clone(), 0.35);
        let was_killed = self.chain.steps.last().is_some_and(|step| step.kill.is_some());
        if self.chance(if was_killed || step.no_wait { 0.4 } else { 0.1 }) {
            self.chain.steps.push(Action::Pass(self.random.u64(10..600)).into());
        }
        if self.chance(if was_killed { 0.6 } else { 0.2 }) {
            let job_fails = again.job_fails && self.random.bool();
            self.push(Step { job_fails, ..again }, 0.15);
        }
        let is_left_open = step.no_wait || self.present.deploy.contains("approval");
        if releases && self.chance(if is_left_open { 0.7 } else { 0.1 }) {
            let steering = self.steering();
            self.push(steering.into(), 0.2);
        }
    }

    fn push(&mut self, mut step: Step, chance_of_kill: f64) {
        let kills = [
            Kill::Before(self.random.usize(1..12)),
            Kill::After(self.random.usize(1..12)),
            Kill::At(self.random.usize(1..120)),
        ];
        step.kill = self.chance(chance_of_kill).then(|| kills[self.random.usize(..kills.len())]);
        self.chain.steps.push(step);
    }

    fn steering(&mut self) -> Action {
        match self.random.usize(..4) {
            0 => Action::Abort,
            1 => Action::Promote,
            2 if self.present.deploy.contains("approval") => Action::Promote,
            _ => Action::Wait,
        }
    }

    /// Gives its tag. One for a manifest answers only on that manifest's port and path.
    fn new_image(&mut self, draft: Option<&Draft>) -> String {
        let (kind, image) = match self.random.usize(..10) {
            0..=4 => ("good", Image::default()),
            5 => ("slow", Image { starts_after: Duration::from_secs(25), ..Image::default() }),
            6 | 7 => ("crash", Behaviour::Crash.into()),
            _ => ("late", late_crash()),
        };
        let tag = format!("{kind}{}", self.chain.steps.len() + 1);
        let (name, image) = match draft {
            Some(draft) => Draft { tag: tag.clone(), ..draft.clone() }.fitted(image),
            None => (format!("{REPOSITORY}:{tag}"), image),
        };
        self.chain.images.extend((image != Image::default()).then_some((name, image)));
        tag
    }

    fn edit(&mut self) -> String {
        let (mut next, mode) = (self.present.clone(), self.chain.steps.len() + 1);
        let edit = self.random.usize(..10);
        match edit {
            0..=2 => {}
            3 | 4 => next.port = if next.port == 80 { 8080 } else { 80 },
            // A health check alone is no new revision, so it shows in none.
            5 | 6 => (next.check, next.mode) = (if next.check == "/" { "/up" } else { "/" }, mode),
            7 | 8 if let Some(earlier) = self.drafts.last() => next = earlier.clone(),
            _ => next.mode = mode,
        }
        if edit <= 2 || (edit <= 6 && self.chance(0.8)) {
            next.tag = self.new_image(Some(&next));
        }
        self.drafts.push(std::mem::replace(&mut self.present, next));
        self.present.manifest()
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.random.f64() < chance
    }
}

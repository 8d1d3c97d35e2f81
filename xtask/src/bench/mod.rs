//! Measures ecsmith beside Terraform, on the same stack and the same simulator.
//!
//! The stacks are built side by side, since only their requests count. Whatever is timed runs alone.

mod commands;
mod ecs_deploy;
mod ecsmith;
mod measure;
mod report;
mod server;
mod stacks;
mod terraform;

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, anyhow, ensure};

use self::ecs_deploy::EcsDeploy;
use self::ecsmith::Ecsmith;
use self::measure::Outcome;
use self::report::{Report, Step, Tool};
use self::server::Server;
use self::stacks::Shape;
use self::terraform::{Baseline, Terraform};
use crate::workspace::{self, Workspace};

/// For commands that take milliseconds.
const QUICK_RUNS: usize = 21;
const SLOW_RUNS: usize = 3;
/// Before a timed plan, so that it starts with the rate limits' buckets full.
const REFILL: std::time::Duration = std::time::Duration::from_secs(6);

#[derive(clap::Args)]
pub struct Options {
    /// The parts to run. Left out, all of them
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// Leave Terraform out, and with it every ratio to it
    #[arg(long)]
    no_terraform: bool,
    /// Measure this program instead of building a release
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The stacks for `commands`. Left out, all of them
    #[arg(long, value_enum)]
    shape: Vec<Shape>,
    /// How many times as fast the simulator's clock runs
    #[arg(long, default_value_t = 20, value_name = "N")]
    speed: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// `check` at 50 and 500 services, and `terraform validate`
    Check,
    /// The life of a stack of one service
    One,
    /// The life of a stack of 50 services
    Fifty,
    /// Every command at 1, 50 and 500 services, under `--sandbox`
    Commands,
    /// The time to a verdict on an image that crashes, beside `ecs-deploy`
    Verdict,
}

struct Bench<'a> {
    options: &'a Options,
    binary: PathBuf,
    baseline: Option<Baseline>,
    ecs_deploy: Option<EcsDeploy>,
    /// Holds a folder for each size, with its files and logs.
    folder: PathBuf,
    report: Report,
}

/// One size of stack, on a server of its own.
struct Built {
    services: usize,
    server: Server,
    ecsmith: Ecsmith,
    terraform: Option<Terraform>,
}

pub fn run(options: &Options) -> Result<()> {
    let workspace = Workspace::locate()?;
    let folder = workspace.target.join("bench/run");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let compares = !options.no_terraform
        && [Part::Check, Part::One, Part::Fifty].into_iter().any(|it| options.wants(it));
    let bench = Bench {
        options,
        baseline: compares.then(|| Baseline::install(&workspace)).transpose()?,
        ecs_deploy: options.wants(Part::Verdict).then(|| EcsDeploy::install(&workspace)).transpose()?,
        binary: options
            .binary
            .as_ref()
            .map_or_else(|| release(&workspace), |path| Ok(path.canonicalize()?))?,
        folder,
        report: Report::default(),
    };
    let outcome = bench.measure();
    bench.report.print();
    let missed = outcome? + bench.report.missed();
    ensure!(missed == 0, "targets missed: {missed}");
    Ok(())
}

fn release(workspace: &Workspace) -> Result<PathBuf> {
    workspace::run(workspace::cargo(&workspace.root).args(["build", "--release", "--locked"]))?;
    Ok(workspace.target.join(format!("release/ecsmith{EXE_SUFFIX}")))
}

impl Options {
    fn wants(&self, part: Part) -> bool {
        self.parts.is_empty() || self.parts.contains(&part)
    }
}

impl Bench<'_> {
    /// Gives the number of figures that grew faster than their stack.
    fn measure(&self) -> Result<usize> {
        if self.options.wants(Part::Check) {
            self.check()?;
        }
        let sizes =
            [(1, Part::One), (50, Part::Fifty)].into_iter().filter(|(_, part)| self.options.wants(*part));
        let stacks = side_by_side(sizes, |(services, _)| self.build(services))?;
        stacks.iter().try_for_each(|built| self.plan(built))?;
        drop(stacks);
        self.ecs_deploy.iter().try_for_each(|peer| self.verdict(peer))?;
        let chosen = &self.options.shape;
        let shapes = [Shape::Plain, Shape::Rich, Shape::Crowded].into_iter();
        let shapes = shapes
            .filter(|it| self.options.wants(Part::Commands) && (chosen.is_empty() || chosen.contains(it)));
        shapes.map(|shape| commands::measure(&self.binary, &self.folder.join("commands"), shape)).sum()
    }

    fn plain(&self, folder: &str, services: usize) -> Result<Ecsmith> {
        Ecsmith::new(&self.binary, &self.folder.join(folder), ("bench", Shape::Plain), services)
    }

    fn check(&self) -> Result<()> {
        for services in [50, 500] {
            let ecsmith = self.plain("check", services)?;
            self.report.add(Tool::Ecsmith, Step::Check, services, QUICK_RUNS, || ecsmith.check())?;
        }
        if let Some(baseline) = &self.baseline {
            let terraform = baseline.prepare(&self.folder, 50)?;
            self.report.add(Tool::Peer, Step::Check, 50, SLOW_RUNS, || terraform.validate())?;
        }
        Ok(())
    }

    fn build(&self, services: usize) -> Result<Built> {
        let ecsmith = self.plain("served", services)?;
        let server = Server::start(&self.binary, &self.folder, self.options.speed)?;
        let up = || ecsmith.on(&server, "up --yes", Outcome::Succeeds);
        self.report.add(Tool::Ecsmith, Step::Create, services, 1, up)?;
        if services == 50 {
            self.report
                .add(Tool::Ecsmith, Step::CreateUnhurried, services, 1, || ecsmith.in_sandbox("up --yes"))?;
        }
        let terraform = self.baseline.as_ref().map(|it| it.prepare(&self.folder, services)).transpose()?;
        if let Some(terraform) = &terraform {
            self.report.add(Tool::Peer, Step::Create, services, 1, || terraform.apply(&server))?;
        }
        Ok(Built { services, server, ecsmith, terraform })
    }

    /// Each plan must be empty.
    fn plan(&self, Built { services, server, ecsmith, terraform }: &Built) -> Result<()> {
        self.report.add(Tool::Ecsmith, Step::Plan, *services, SLOW_RUNS, || {
            thread::sleep(REFILL);
            ecsmith.on(server, "plan --exit-code", Outcome::Succeeds)
        })?;
        terraform.iter().try_for_each(|terraform| {
            self.report.add(Tool::Peer, Step::Plan, *services, SLOW_RUNS, || {
                thread::sleep(REFILL);
                terraform.plan(server)
            })
        })
    }

    /// Both tools only wait, so they run side by side. Their servers' clocks keep real time, as their timeouts do.
    fn verdict(&self, peer: &EcsDeploy) -> Result<()> {
        let release = |(tool, folder)| {
            let (ecsmith, server) = (self.plain(folder, 1)?, Server::start(&self.binary, &self.folder, 1)?);
            ecsmith.on(&server, "up --yes", Outcome::Succeeds)?;
            self.report.add(tool, Step::Verdict, 1, 1, || match tool {
                Tool::Ecsmith => ecsmith.on(&server, "deploy svc0 --tag sim-crash --yes", Outcome::Fails),
                Tool::Peer => peer.release_crash(&server, &self.folder.join(folder)),
            })
        };
        side_by_side([(Tool::Ecsmith, "verdict"), (Tool::Peer, "peer")].into_iter(), release).map(drop)
    }
}

fn side_by_side<I: Send, T: Send>(
    items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?).collect()
    })
}

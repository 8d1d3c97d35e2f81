//! Measures ecsmith beside Terraform, on the same stack and the same simulator.
//!
//! The stacks are built side by side, since only their requests count. Whatever is timed runs alone.

mod ecsmith;
mod measure;
mod report;
mod server;
mod terraform;

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, anyhow};

use self::ecsmith::Ecsmith;
use self::report::{Report, Step, Tool};
use self::server::Server;
use self::terraform::{Baseline, Terraform};
use crate::workspace::{self, Workspace};

/// For commands that take milliseconds.
const QUICK_RUNS: usize = 21;
const SLOW_RUNS: usize = 3;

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
    /// A plan at 500 services against one at 50
    Scale,
}

struct Bench<'a> {
    options: &'a Options,
    binary: PathBuf,
    baseline: Option<Baseline>,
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
    let compares = !options.no_terraform && options.parts != [Part::Scale];
    let bench = Bench {
        options,
        baseline: compares.then(|| Baseline::install(&workspace)).transpose()?,
        binary: options
            .binary
            .as_ref()
            .map_or_else(|| release(&workspace), |path| Ok(path.canonicalize()?))?,
        folder,
        report: Report::default(),
    };
    let outcome = bench.measure();
    bench.report.print();
    outcome.and_then(|()| bench.report.verdict())
}

fn release(workspace: &Workspace) -> Result<PathBuf> {
    workspace::run(workspace::cargo(&workspace.root).args(["build", "--release", "--locked"]))?;
    Ok(workspace.target.join(format!("release/ecsmith{EXE_SUFFIX}")))
}

impl Bench<'_> {
    fn wants(&self, part: Part) -> bool {
        self.options.parts.is_empty() || self.options.parts.contains(&part)
    }

    fn measure(&self) -> Result<()> {
        if self.wants(Part::Check) {
            self.check()?;
        }
        let (one, fifty, scale) = (self.wants(Part::One), self.wants(Part::Fifty), self.wants(Part::Scale));
        let sizes = [(1, one, one), (50, fifty || scale, fifty), (500, scale, false)];
        let sizes = sizes.into_iter().filter(|(_, wanted, _)| *wanted);
        let stacks = side_by_side(sizes, |(services, _, compares)| self.build(services, compares))?;
        stacks.iter().try_for_each(|built| self.plan(built))?;
        side_by_side(stacks.iter(), |built| self.destroy(built)).map(drop)
    }

    fn check(&self) -> Result<()> {
        for services in [50, 500] {
            let ecsmith = Ecsmith::new(&self.binary, &self.folder, services)?;
            self.report.add(Tool::Ecsmith, Step::Check, services, QUICK_RUNS, || ecsmith.check())?;
        }
        if let Some(baseline) = &self.baseline {
            let terraform = baseline.prepare(&self.folder, 50)?;
            self.report.add(Tool::Terraform, Step::Check, 50, SLOW_RUNS, || terraform.validate())?;
        }
        Ok(())
    }

    fn build(&self, services: usize, compares: bool) -> Result<Built> {
        let ecsmith = Ecsmith::new(&self.binary, &self.folder, services)?;
        let server = Server::start(&self.binary, self.options.speed)?;
        self.report.add(Tool::Ecsmith, Step::Create, services, 1, || ecsmith.up(&server))?;
        if services == 50 {
            self.report.add(Tool::Ecsmith, Step::CreateUnhurried, services, 1, || ecsmith.up_unhurried())?;
        }
        let baseline = self.baseline.as_ref().filter(|_| compares);
        let terraform = baseline.map(|baseline| baseline.prepare(&self.folder, services)).transpose()?;
        if let Some(terraform) = &terraform {
            self.report.add(Tool::Terraform, Step::Create, services, 1, || terraform.apply(&server))?;
        }
        Ok(Built { services, server, ecsmith, terraform })
    }

    fn plan(&self, Built { services, server, ecsmith, terraform }: &Built) -> Result<()> {
        // The larger plans wait out AWS's rate limits, which at 500 services takes minutes.
        let runs = match services {
            1 => QUICK_RUNS,
            50 => SLOW_RUNS,
            _ => 1,
        };
        self.report.add(Tool::Ecsmith, Step::Plan, *services, runs, || ecsmith.plan(server))?;
        terraform.iter().try_for_each(|terraform| {
            self.report.add(Tool::Terraform, Step::Plan, *services, SLOW_RUNS, || terraform.plan(server))
        })
    }

    fn destroy(&self, Built { services, server, terraform, .. }: &Built) -> Result<()> {
        terraform.iter().try_for_each(|terraform| {
            self.report.add(Tool::Terraform, Step::Destroy, *services, 1, || terraform.destroy(server))
        })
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

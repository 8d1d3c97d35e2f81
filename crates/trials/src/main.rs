//! Runs any number of trials, and says what they reached. `cargo xtask` builds it optimised.

#![expect(clippy::print_stdout, reason = "its report is its output")]

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::{Parser, Subcommand};
use ecsmith_trials::campaign::{Kind, Reach};
use ecsmith_trials::case::Case;
use ecsmith_trials::chain::kills;
use ecsmith_trials::outages::Coverage;
use ecsmith_trials::sweep::{self, SCENARIOS};
use ecsmith_trials::{Finding, campaign, in_parallel, mixes};

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    trials: Trials,
    /// How many to run at once [default: one for each core]
    #[arg(long, global = true)]
    threads: Option<usize>,
    /// Print each manifest, plan and step
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Trials {
    /// Apply generated manifests and edits under faults, and run chains of release commands
    Campaign {
        #[arg(long, default_value_t = 100)]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        from: u64,
        /// Only the seeds of this kind
        #[arg(long)]
        only: Option<Kind>,
        /// Write each seed that fails into this folder, as a case
        #[arg(long, value_name = "FOLDER")]
        keep: Option<PathBuf>,
    },
    /// Bring up generated mixes of keys that AWS may not take together
    Mixes {
        #[arg(long, default_value_t = 100)]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        from: u64,
    },
    /// Run cases from their files
    Replay { files: Vec<PathBuf> },
    /// Kill each example's commands at every write, and the release commands at every request
    Sweep {
        /// Only the cases whose names contain this, such as "gpu host roll"
        #[arg(default_value = "")]
        only: String,
        /// Only one case in this many
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
        every: u16,
    },
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    /// How many trials reached each thing, under a heading.
    reached: BTreeMap<&'static str, BTreeMap<String, usize>>,
    /// By the kind of round.
    coverage: BTreeMap<&'static str, Coverage>,
}

impl Tally {
    fn count<T>(&mut self, outcome: Result<T, Finding>) -> Option<T> {
        *(if outcome.is_ok() { &mut self.passed } else { &mut self.failed }) += 1;
        outcome.inspect_err(|finding| println!("{finding}\n")).ok()
    }

    fn add(&mut self, outcome: Result<Reach, Finding>) {
        let Some(reach) = self.count(outcome) else { return };
        let rounds = if reach.endings.is_empty() { "rounds of stacks" } else { "steps of chains" };
        *self.coverage.entry(rounds).or_default() += reach.coverage;
        self.reach("Faults", reach.faults);
        self.reach("Changes", reach.changes);
        self.reach("Edits that the plan refused", reach.refusals);
        self.reach("Commands in chains", reach.endings);
    }

    fn print(&self) {
        for (heading, counts) in self.reached.iter().filter(|(_, counts)| !counts.is_empty()) {
            println!("{heading}");
            counts.iter().for_each(|(thing, count)| println!("{count:>8}  {thing}"));
        }
        for (kind, Coverage { rounds, with_traffic, checked, routes, excused_routes }) in
            self.coverage.iter().filter(|(_, it)| it.rounds > 0)
        {
            println!(
                "Checked for outages: {checked} of {rounds} {kind}. {with_traffic} began with traffic, on \
                 {routes} routes, of which {excused_routes} were excused"
            );
        }
        println!("{} passed, {} failed", self.passed, self.failed);
    }

    fn reach(&mut self, heading: &'static str, things: impl IntoIterator<Item = impl Into<String>>) {
        let counts = self.reached.entry(heading).or_default();
        things.into_iter().for_each(|thing| *counts.entry(thing.into()).or_default() += 1);
    }
}

struct Runner {
    threads: usize,
    tally: Mutex<Tally>,
}

impl Runner {
    fn lock(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn kill<C: Display + Sync>(
        &self,
        cases: Result<Vec<C>, Finding>,
        only: &str,
        every: u16,
        run: impl Fn(&C) -> Result<(), Finding> + Sync,
    ) {
        let cases = cases.map_err(|finding| self.lock().count::<()>(Err(finding))).unwrap_or_default();
        let cases = cases.iter().filter(|case| case.to_string().contains(only)).step_by(every.into());
        in_parallel(cases, self.threads, |case| {
            let (outcome, name) = (run(case), case.to_string());
            let mut tally = self.lock();
            tally.count(outcome);
            tally.reach("Kills", name.split(',').next());
        });
    }

    fn sweep(&self, only: &str, every: u16, verbose: bool) {
        let names = || SCENARIOS.iter().map(|it| it.name).chain([sweep::ADOPTION]);
        if !only.starts_with(kills::NAME) {
            for wanted in names().filter(|name| only.contains(name) || !names().any(|it| only.contains(it))) {
                self.kill(sweep::cases(|name| name == wanted), only, every, |case| case.run(verbose));
            }
        }
        let scenario = only.split(',').next().unwrap_or_default();
        let is_wanted =
            |name: &str| only.is_empty() || (only.starts_with(kills::NAME) && name.starts_with(scenario));
        for scenario in kills::scenarios().iter().filter(|it| is_wanted(&it.name)) {
            self.kill(scenario.cases(), only, every, |case| case.run(verbose));
        }
    }
}

fn try_seed(seed: u64, keep: Option<&PathBuf>, verbose: bool) -> Result<Reach, Finding> {
    let Some(folder) = keep else { return campaign::run(seed, verbose) };
    let (case, outcome) = campaign::generate(Kind::of(seed), seed, verbose);
    outcome.map_err(|finding| {
        let file = folder.join(format!("{seed}.yaml"));
        match std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, case.to_string())) {
            Ok(()) => format!("seed {seed}: {finding}\nKept as {}", file.display()),
            Err(error) => format!("seed {seed}: {finding}\nNot kept: {error}\n{case}"),
        }
    })
}

fn main() -> ExitCode {
    let Cli { trials, threads, verbose } = Cli::parse();
    let threads = threads.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1);
    let runner = Runner { threads, tally: Mutex::default() };
    match trials {
        Trials::Campaign { seeds, from, only, keep } => {
            let seeds =
                (from..from.saturating_add(seeds)).filter(|&seed| only.is_none_or(|it| it == Kind::of(seed)));
            in_parallel(seeds, threads, |seed| {
                let outcome = try_seed(seed, keep.as_ref(), verbose);
                runner.lock().add(outcome);
            });
        }
        Trials::Mixes { seeds, from } => in_parallel(from..from.saturating_add(seeds), threads, |seed| {
            let outcome = mixes::run(seed, verbose);
            runner.lock().add(outcome);
        }),
        Trials::Replay { files } => in_parallel(files.iter(), threads, |file| {
            let outcome = Case::read(file).and_then(|case| case.replay(verbose));
            runner.lock().add(outcome.map_err(|finding| format!("{}: {finding}", file.display())));
        }),
        Trials::Sweep { only, every } => runner.sweep(&only, every, verbose),
    }
    let tally = runner.lock();
    tally.print();
    if tally.failed == 0 && tally.passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

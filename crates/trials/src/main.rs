//! Runs any number of trials, and says what they reached. `cargo xtask` builds it optimised.

#![expect(clippy::print_stdout, reason = "its report is its output")]

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::{Parser, Subcommand};
use ecsmith_trials::sweep::{self, SCENARIOS};
use ecsmith_trials::{Finding, campaign, in_parallel};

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
    /// Apply generated manifests and edits under faults
    Campaign {
        #[arg(long, default_value_t = 100)]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        from: u64,
    },
    /// Kill each example's commands at every write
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
}

impl Tally {
    fn count<T>(&mut self, outcome: Result<T, Finding>) -> Option<T> {
        *(if outcome.is_ok() { &mut self.passed } else { &mut self.failed }) += 1;
        outcome.inspect_err(|finding| println!("{finding}\n")).ok()
    }

    fn reach(&mut self, heading: &'static str, things: impl IntoIterator<Item = impl Into<String>>) {
        let counts = self.reached.entry(heading).or_default();
        things.into_iter().for_each(|thing| *counts.entry(thing.into()).or_default() += 1);
    }
}

fn main() -> ExitCode {
    let Cli { trials, threads, verbose } = Cli::parse();
    let threads = threads.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1);
    let tally = Mutex::new(Tally::default());
    let lock = || -> MutexGuard<'_, Tally> { tally.lock().unwrap_or_else(PoisonError::into_inner) };
    match trials {
        Trials::Campaign { seeds, from } => in_parallel(from..from.saturating_add(seeds), threads, |seed| {
            let outcome = campaign::run(seed, verbose);
            let mut tally = lock();
            if let Some(reach) = tally.count(outcome) {
                tally.reach("Faults", reach.faults);
                tally.reach("Changes", reach.changes);
                tally.reach("Edits that the plan refused", reach.refusals);
            }
        }),
        Trials::Sweep { only, every } => {
            let names = || SCENARIOS.iter().map(|it| it.name).chain([sweep::ADOPTION]);
            for wanted in names().filter(|name| only.contains(name) || !names().any(|it| only.contains(it))) {
                let cases = sweep::cases(|name| name == wanted);
                let cases = cases.map_err(|finding| lock().count::<()>(Err(finding))).unwrap_or_default();
                let cases =
                    cases.iter().filter(|case| case.to_string().contains(&only)).step_by(every.into());
                in_parallel(cases, threads, |case| {
                    let (outcome, name) = (case.run(verbose), case.to_string());
                    let mut tally = lock();
                    tally.count(outcome);
                    tally.reach("Kills", name.split(',').next());
                });
            }
        }
    }
    let tally = lock();
    for (heading, counts) in &tally.reached {
        println!("{heading}");
        counts.iter().for_each(|(thing, count)| println!("{count:>8}  {thing}"));
    }
    println!("{} passed, {} failed", tally.passed, tally.failed);
    if tally.failed == 0 && tally.passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

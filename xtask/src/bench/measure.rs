//! What one run of a program costs.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: Duration,
    /// Of the program and all its children, user and system.
    pub cpu: Duration,
    /// The peak resident bytes of its largest process.
    pub memory: u64,
    pub requests: u64,
    /// Those of the requests that were refused for their rate.
    pub throttled: u64,
    pub has_succeeded: bool,
}

impl Cost {
    /// Each figure's own median.
    pub fn median(runs: &[Self]) -> Option<Self> {
        fn middle<T: Ord + Copy>(runs: &[Cost], figure: fn(&Cost) -> T) -> Option<T> {
            let mut figures: Vec<_> = runs.iter().map(figure).collect();
            figures.sort();
            figures.get(figures.len() / 2).copied()
        }
        Some(Self {
            wall: middle(runs, |run| run.wall)?,
            cpu: middle(runs, |run| run.cpu)?,
            memory: middle(runs, |run| run.memory)?,
            requests: middle(runs, |run| run.requests)?,
            throttled: middle(runs, |run| run.throttled)?,
            has_succeeded: runs.iter().all(|run| run.has_succeeded),
        })
    }
}

/// A program that sees none of the caller's settings or credentials.
pub fn isolated(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null()).env_clear().env("HOME", folder).envs([
        ("AWS_ACCESS_KEY_ID", "bench"),
        ("AWS_SECRET_ACCESS_KEY", "bench"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    command
}

/// How a measured command must end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Succeeds,
    /// With exit code 1, as a release of a bad image should.
    Fails,
    /// With 0 or 1. Which it was is part of the result.
    Decides,
}

/// Its output goes to `log`.
pub fn measure(command: &mut Command, log: &Path, outcome: Outcome) -> Result<Cost> {
    let output = File::create(log)?;
    command.stdout(output.try_clone()?).stderr(output);
    let started = Instant::now();
    let program = command.get_program().to_owned();
    let used = command.spawn().with_context(|| format!("cannot start {}", program.display()))?.wait4()?;
    let wall = started.elapsed();
    let codes: &[i32] = match outcome {
        Outcome::Succeeds => &[0],
        Outcome::Fails => &[1],
        Outcome::Decides => &[0, 1],
    };
    ensure!(
        used.status.code().is_some_and(|code| codes.contains(&code)),
        "{}; the end of {}:\n{}",
        used.status,
        log.display(),
        ending(log)
    );
    let usage = used.rusage;
    Ok(Cost {
        wall,
        cpu: usage.utime + usage.stime,
        memory: usage.maxrss,
        requests: 0,
        throttled: 0,
        has_succeeded: used.status.success(),
    })
}

fn ending(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(30)..].join("\n")
}

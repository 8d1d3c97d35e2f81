//! Development tasks for ecsmith: `cargo xtask --help`.

#![allow(clippy::print_stderr, reason = "tasks report their progress on the terminal")]

mod bench;
mod codegen;
mod conformance;
mod install_check;
mod python;
mod reference;
mod trials;
mod workspace;

use clap::Parser;

/// Development tasks for ecsmith
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Generate the AWS types and endpoints from the pinned botocore
    Codegen {
        /// Write nothing, and fail if the committed output is stale
        #[arg(long)]
        check: bool,
    },
    /// Generate docs/reference.md from the manifest's schema
    Reference,
    /// Compare ecsmith with botocore, moto and ministack
    Conformance {
        /// Passed on to pytest, such as `-k endpoint`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        pytest: Vec<String>,
    },
    /// Check the conformance suite's Python with ruff and mypy
    LintPython,
    /// Install the last commit from Git and from its packages, and try each binary
    InstallCheck,
    /// Measure ecsmith beside Terraform on the simulator
    Bench(bench::Options),
    /// Kill each example's commands at every write, and compare what the next run leaves
    Sweep(trials::Options),
    /// Apply generated manifests and edits under faults, for any number of seeds
    Campaign(trials::Options),
    /// Bring up generated mixes of keys that AWS may not take together
    Mixes(trials::Options),
    /// Run trials that are kept as files
    Replay(trials::Options),
    /// Hold the client and the simulator against calls that were recorded on AWS
    Recordings(trials::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen { check } => codegen::run(check),
        Task::Reference => reference::run(),
        Task::Conformance { pytest } => conformance::run(&pytest),
        Task::LintPython => conformance::lint(),
        Task::InstallCheck => install_check::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Sweep(options) => trials::run("sweep", &options),
        Task::Replay(options) => trials::run("replay", &options),
        Task::Recordings(options) => trials::recordings(&options),
        Task::Mixes(options) => trials::run("mixes", &options),
        Task::Campaign(options) => trials::run("campaign", &options),
    }
}

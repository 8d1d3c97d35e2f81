//! Development tasks for ecsmith: `cargo xtask --help`.

#![allow(clippy::print_stderr, reason = "tasks report their progress on the terminal")]

mod codegen;
mod python;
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
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen { check } => codegen::run(check),
    }
}

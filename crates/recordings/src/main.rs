//! Prints the three figures for a folder of recordings. `cargo xtask recordings` runs it.

#![expect(clippy::print_stdout, reason = "its report is its output")]

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ecsmith_recordings::{Detail, Report, record};

/// Hold the client and the simulator against calls that were recorded on AWS
#[derive(Parser)]
#[command(bin_name = "cargo xtask recordings")]
struct Cli {
    /// Folders of JSON Lines files, or files that `ecsmith --record` wrote
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Also list what was not tried, and the differences in members that the product does not read
    #[arg(short, long)]
    verbose: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    let cli = Cli::parse();
    let report = Report::of(&record::read(&cli.paths)?)?;
    print!("{}", report.text(if cli.verbose { Detail::Everything } else { Detail::Failures }));
    Ok(if report.is_complete() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

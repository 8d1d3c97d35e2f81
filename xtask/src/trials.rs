//! Runs the programs that put the product on trial.

use anyhow::Result;

use crate::workspace::{self, Workspace};

/// Each program explains its own flags.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(kind: &str, options: &Options) -> Result<()> {
    let run = ["run", "--locked", "--profile", "trials", "--package", "ecsmith-trials", "--", kind];
    workspace::run(workspace::cargo(&Workspace::locate()?.root).args(run).args(&options.arguments))
}

/// It runs where it was called from, since its arguments are paths.
pub fn recordings(options: &Options) -> Result<()> {
    let run = ["run", "--locked", "--quiet", "--package", "ecsmith-recordings", "--"];
    workspace::run(workspace::cargo(&std::env::current_dir()?).args(run).args(&options.arguments))
}

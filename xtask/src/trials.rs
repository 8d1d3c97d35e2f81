//! Runs the crash sweep and the seeded campaigns, optimised.

use anyhow::Result;

use crate::workspace::{self, Workspace};

/// The trials' own program explains its flags.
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

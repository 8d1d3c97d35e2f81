//! `ecsmith run`

use super::apply;
use super::release::Unasked;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::report::Verb;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
The task's log is all that goes to standard output.

Examples:
  ecsmith run migrate
  ecsmith run web --env prod -- bin/rails db:migrate:status";

/// Run a job, or a command in a service's image
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A job, or a service if a command follows
    #[arg(value_name = "JOB|SERVICE")]
    name: String,
    /// What to run in place of the main container's command
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    _unasked: Unasked,
}

pub async fn run(Args { name, command, .. }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    let command = (!command.is_empty()).then(|| command.clone());
    session::run(&file, &file.identify()?, Access::Write, ui, async |session| {
        let planning = session.stack.plan_run(name, command);
        Ok(apply::directly(session, Verb::Run, std::slice::from_ref(name), planning).await?.into())
    })
    .await
}

//! `ecsmith ps`

use ecsmith_ops::Task;
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::processes;
use crate::session::{self, Access, Session};
use crate::ui::Ui;

const EXAMPLES: &str = "\
ECS remembers a task for about an hour after it has stopped.

Examples:
  ecsmith ps
  ecsmith ps web --json | jq '.tasks[] | select(.stopped_at) | .stop_reason'";

/// List tasks and hosts, and why each task that has stopped did
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the tasks of this service or job
    #[arg(value_name = "SERVICE|JOB")]
    name: Option<String>,
    /// Show every stopped task, not only the last ten
    #[arg(short, long)]
    all: bool,
}

pub async fn run(Args { name, all }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
        list(session, name.as_deref(), *all, |_| true).await
    })
    .await
}

pub async fn list(
    session: &Session<'_>,
    name: Option<&str>,
    all: bool,
    keeps: impl Fn(&Task) -> bool,
) -> Result<Exit, Error> {
    let mut found = session.read(session.stack.processes(name)).await?;
    found.tasks.retain(keeps);
    session.ui.show(processes::lines(&found, session.place(), all));
    session.ui.record(json!(found));
    Ok(Exit::Done)
}

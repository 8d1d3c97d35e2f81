//! What the commands that drive a release share.

use ecsmith_engine::PlanOptions;
use ecsmith_ops::{ReleaseCommand, Selection};

use super::apply;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::report::Verb;
use crate::session::{self, Access};
use crate::ui::Ui;

/// For a command that starts a release, and so must be told of which services.
#[derive(clap::Args)]
pub struct Chosen {
    /// The services, as the manifest names them
    #[arg(value_name = "SERVICE", required_unless_present = "all")]
    pub services: Vec<String>,
    /// Every service of the stack
    #[arg(long, conflicts_with = "services")]
    all: bool,
}

/// For a command that acts on releases that have started.
#[derive(clap::Args)]
pub struct Optional {
    /// The services, as the manifest names them [default: all]
    #[arg(value_name = "SERVICE")]
    pub services: Vec<String>,
}

#[derive(clap::Args)]
pub struct Unasked {
    /// Has no effect, since this command does not ask
    #[arg(short, long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct Detach {
    /// Do not wait for the release to finish, which leaves it unverified
    #[arg(long)]
    no_wait: bool,
}

impl Detach {
    pub fn options(&self) -> PlanOptions<'static> {
        PlanOptions { no_wait: self.no_wait, ..PlanOptions::default() }
    }
}

/// No names means every service.
pub async fn run(
    order: ReleaseCommand,
    names: &[String],
    options: PlanOptions<'_>,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    let services = Selection::of(names);
    let verb = match order {
        ReleaseCommand::Deploy(_) => Verb::Deploy,
        ReleaseCommand::Rollback { .. } => Verb::Rollback,
        ReleaseCommand::Restart => Verb::Restart,
        ReleaseCommand::Promote => Verb::Promote,
        ReleaseCommand::Abort => Verb::Abort,
        ReleaseCommand::Wait => Verb::Wait,
    };
    let file = ManifestFile::read(flags).await?;
    session::run(&file, &file.identify()?, Access::Write, ui, async |session| {
        let planning = session.stack.plan_release(&services, &order, Some(file.input()), options);
        Ok(apply::directly(session, verb, names, planning).await?.into())
    })
    .await
}

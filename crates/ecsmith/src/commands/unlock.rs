//! `ecsmith unlock`

use serde_json::json;

use super::down::stack_name;
use super::release::Unasked;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::session::{self, Access, Session};
use crate::ui::{Line, Ui};

const EXAMPLES: &str = "\
A dead run's lease lapses within a minute anyway. A run that is still alive stops within 15 seconds,
and may write until then.

Examples:
  ecsmith unlock --env prod
  ecsmith unlock --stack shop-pr-42";

/// Clear the leases that killed runs have left on the stack
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The stack as `ecsmith ls` names it, which needs no manifest
    #[arg(long, value_name = "NAME", value_parser = stack_name, conflicts_with = "env")]
    stack: Option<String>,
    #[command(flatten)]
    _unasked: Unasked,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let unlock = async |session: &Session<'_>| {
        let cleared = session.read(session.stack.unlock()).await?;
        let mut lines = Vec::from_iter(cleared.iter().map(|holder| {
            Line::new(format_args!(
                "Cleared the lease of {}, last heard from {} s ago",
                holder.describe(),
                holder.silent_seconds
            ))
        }));
        if lines.is_empty() {
            lines.push(Line::new("No run holds ").append(session.place().line()));
        }
        ui.show(lines);
        ui.record(json!({"cleared": cleared}));
        Ok(Exit::Done)
    };
    match &args.stack {
        Some(_) if flags.instance.is_some() => Err(super::down::two_choices()),
        Some(name) => session::run_named(name, flags, Access::Read, ui, unlock).await,
        None => {
            let file = ManifestFile::read(flags).await?;
            session::run(&file, &file.identify()?, Access::Read, ui, unlock).await
        }
    }
}

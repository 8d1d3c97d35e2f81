//! `ecsmith ls`

use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::nearby::Nearby;
use crate::render::listing;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
It needs no manifest, but takes the region and the account from one that is there.

Examples:
  ecsmith ls
  ecsmith ls --region eu-west-1 --json | jq -r '.stacks[].stack'";

/// List the stacks in a region
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub async fn run(flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let nearby = Nearby::read(flags, None, ui).await?;
    session::run_unnamed(&nearby, flags, Access::Read, ui, async |connection| {
        let found = connection.read(ui, "Looking for stacks", ecsmith_ops::list(&connection.aws)).await?;
        ui.show(listing::lines(&found, flags.sandbox));
        ui.record(json!(found));
        Ok(Exit::Done)
    })
    .await
}

//! `ecsmith status`

use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::status;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith status
  ecsmith status --json | jq '.services[] | {name, health}'";

/// Show how each service is doing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub async fn run(flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
        let found = session.read(session.stack.status()).await?;
        ui.show(status::lines(&found, session.place(), ui.shows_on_terminal().then(|| ui.width())));
        ui.record(json!(found));
        Ok(Exit::Done)
    })
    .await
}

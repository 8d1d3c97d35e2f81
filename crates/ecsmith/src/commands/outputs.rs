//! `ecsmith outputs`

use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::outputs;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith outputs
  ecsmith outputs --json | jq -r .url";

/// Show the stack's URLs, ids and ARNs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub async fn run(flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags)?;
    session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
        let found = session.read(session.stack.outputs()).await?;
        ui.show(outputs::lines(&found, session.place()));
        ui.record(json!(found));
        Ok(Exit::Done)
    })
    .await
}

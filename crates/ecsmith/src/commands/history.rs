//! `ecsmith history`

use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::history;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith history --env prod
  ecsmith history web
  ecsmith history web --json | jq '.releases[] | {revision, outcome}'";

/// List who changed what, or one service's releases
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The service, as the manifest names it [default: the whole stack]
    service: Option<String>,
}

pub async fn run(Args { service }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
        let Some(service) = service else {
            let found = session.read(session.stack.timeline()).await?;
            found.unread.iter().for_each(|warning| ui.warn(warning));
            ui.show(history::timeline(&found, session.place()));
            ui.record(json!(found));
            return Ok(Exit::Done);
        };
        let found = session.read(session.stack.history(service)).await?;
        ui.show(history::lines(&found, session.place()));
        ui.record(json!(found));
        Ok(Exit::Done)
    })
    .await
}

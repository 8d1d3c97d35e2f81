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
  ecsmith outputs --json | jq -r .url
  eval \"$(ecsmith outputs --format env)\"; curl \"$ECSMITH_URL\"";

/// Show the stack's URLs, ids and ARNs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// How to print them [default: table]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Env,
}

impl Args {
    pub fn wants_json(&self) -> bool {
        self.format == Some(Format::Json)
    }
}

pub async fn run(&Args { format }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    if flags.json && matches!(format, Some(Format::Table | Format::Env)) {
        return Err(Error::refused("--json and --format ask for different formats", "drop one of them"));
    }
    let file = ManifestFile::read(flags).await?;
    session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
        let found = session.read(session.stack.outputs()).await?;
        if format == Some(Format::Env) {
            let (script, clashes) = outputs::variables(&found);
            clashes.iter().for_each(|clash| ui.warn(clash));
            ui.verbatim(script);
        } else {
            ui.show(outputs::lines(&found, session.place()));
            ui.record(json!(found));
        }
        Ok(Exit::Done)
    })
    .await
}

//! `ecsmith graph`

use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::graph;
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith graph > stack.mmd
  ecsmith graph --all --format dot | dot -Tsvg > stack.svg";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

/// Draw the stack that the manifest describes, without calling AWS
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The drawing tool's language
    #[arg(long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,
    /// Also draw the network, roles, log groups and the like
    #[arg(long)]
    all: bool,
}

pub async fn run(&Args { format, all }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let prepared = ManifestFile::read(flags).await?.prepare(ui)?;
    let found = prepared.graph(all).map_err(|error| Error::from_ops(error, None))?;
    ui.show_text(&match format {
        Format::Mermaid => graph::mermaid(&found),
        Format::Dot => graph::dot(&found),
    });
    ui.record(json!(found));
    Ok(Exit::Done)
}

//! `ecsmith schema`

use crate::error::Exit;
use crate::ui::Ui;

const EXAMPLE: &str = "\
Example:
  ecsmith schema > ecsmith.schema.json";

/// Print the manifest's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {}

pub fn run(ui: &Ui) -> Exit {
    ui.verbatim(format_args!("{:#}\n", ecsmith_manifest::schema()));
    Exit::Done
}

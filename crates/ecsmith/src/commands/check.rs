//! `ecsmith check`

use ecsmith_manifest::Diagnostic;
use ecsmith_ops::{Checked, CheckedStack};
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::{count, diagnostic};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
Without --env, every environment is checked. With --sandbox, the world's variables fill unset ones.

Examples:
  ecsmith check
  ecsmith check -m deploy/shop.yaml --env prod";

/// Find every problem in the manifest, without calling AWS
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub async fn run(flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    let Checked { stacks, diagnostics } = ecsmith_ops::check(file.input());
    ui.record(json!({"file": file.source.name(), "stacks": stacks}));
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::Manifest(file.source, diagnostics));
    }
    diagnostic::report(ui, &file.source, &diagnostics);
    let verdict = Line::new(file.source.name()).with(style::GOOD, " is valid");
    ui.show([match diagnostics.len() {
        0 => verdict.plain("."),
        warnings => verdict.plain(format_args!(", with {}.", count(warnings, "warning"))),
    }]);
    ui.show(stacks.iter().map(describe));
    Ok(Exit::Done)
}

fn describe(CheckedStack { stack, services, .. }: &CheckedStack) -> Line {
    const MOST_NAMED: usize = 6;
    let line = Line::new("  ").with(style::STRONG, stack).plain(": ").plain(count(services.len(), "service"));
    match services.len() {
        1..=MOST_NAMED => line.plain(format_args!(" ({})", services.join(", "))),
        _ => line,
    }
}

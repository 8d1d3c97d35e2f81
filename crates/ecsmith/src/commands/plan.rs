//! `ecsmith plan`

use std::path::PathBuf;

use ecsmith_ops::Consent;
use serde_json::{Value, json};

use super::saved;
use super::shaping::Shaping;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::{markdown, plan};
use crate::session::{self, Access};
use crate::shell;
use crate::ui::failure;
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
Examples:
  ecsmith plan
  ecsmith plan --env prod --out prod.plan
  ecsmith plan --env prod --exit-code --json
  ecsmith plan --format markdown >> \"$GITHUB_STEP_SUMMARY\"";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
}

/// Show what `up` would change, and change nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Exit with 3 if there are changes
    #[arg(long)]
    exit_code: bool,
    /// Markdown is for a pull request's comment
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also save it, so that `up --plan FILE` applies this or nothing
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    shaping: Shaping,
}

pub async fn run(
    &Args { exit_code, format, ref out, ref shaping }: &Args,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    shaping.check(flags)?;
    out.as_deref().map_or(Ok(()), saved::check_room)?;
    let file = ManifestFile::read(flags).await?;
    let mut prepared = file.prepare(ui)?;
    shaping.apply_to(&mut prepared);
    session::run(&file, &prepared.identity().clone(), Access::Plan, ui, async |session| {
        prepared.builder = Some(session.builder());
        let proposal = session.plan(session.stack.plan_up(&prepared, shaping.options())).await?;
        let estimate = session.estimate(&proposal).await?;
        ui.record(plan::json(&proposal.plan));

        let objections = proposal.objections(Consent::default());
        if format == Format::Markdown {
            let text = markdown::plan(&proposal, &estimate, &objections, session.place());
            ui.show_text(&text);
            ui.record(json!({"markdown": text}));
        } else {
            ui.show(plan::lines(&proposal, &estimate, session.place(), ui.width(), shaping.depth()));
            for objection in &objections {
                ui.show([Line::default()]);
                ui.show(failure::lines(Line::styled(style::CAUTION, "note: `up` will refuse: "), objection));
            }
        }
        ui.record(json!({"objections": objections.iter().map(failure::json).collect::<Value>()}));
        if let Some(path) = out {
            saved::write(
                path,
                &session.stack.save(&proposal, shaping.saved()).map_err(|it| session.explain(it))?,
            )?;
            let needs = shaping.saved().delete_data.into_iter().map(|it| format!(" {}", shell::word(&it)));
            let up =
                format!("up --plan {}{}", shell::word(&path.to_string_lossy()), needs.collect::<String>());
            ui.say([
                Line::default(),
                Line::new(format_args!(
                    "Saved. `{}` applies this plan, or nothing.",
                    flags.command_line(&up)
                )),
            ]);
            ui.record(json!({"file": path.to_string_lossy()}));
        }
        Ok(if exit_code && !proposal.plan.changes.is_empty() { Exit::HasChanges } else { Exit::Done })
    })
    .await
}

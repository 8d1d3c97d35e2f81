//! `ecsmith status`

use std::time::Duration;

use ecsmith_ops::Measurements;
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::status;
use crate::repeat::repeat;
use crate::session::{self, Access, Session};
use crate::ui::{Line, Ui};

const EXAMPLES: &str = "\
Examples:
  ecsmith status
  ecsmith status --watch
  ecsmith status --json | jq '.services[] | {name, health}'";

const REFRESH: Duration = Duration::from_secs(5);

/// Show how the services, pools and schedules are doing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Keep it up to date, until q, Ctrl-C or --timeout
    #[arg(short, long)]
    watch: bool,
}

pub async fn run(&Args { watch }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    if watch && flags.json {
        return Err(Error::refused("--json prints one document, and --watch has no end", "drop one of them"));
    }
    let file = ManifestFile::read(flags).await?;
    let declared = file.input().service_names();
    let access = if watch { Access::Endless } else { Access::Read };
    session::run(&file, &file.identify()?, access, ui, async |session| {
        if watch {
            return tokio::select! {
                biased;
                () = crate::keyboard::quit(), if ui.shows_on_terminal() => Ok(Exit::Done),
                ending = keep_showing(session, &declared) => ending,
            };
        }
        let found = session.read(session.stack.status_with(&declared, &mut Measurements::default())).await?;
        ui.show(status::lines(&found, session.place(), ui.shows_on_terminal().then(|| ui.width())));
        ui.record(json!(found));
        Ok(Exit::Done)
    })
    .await
}

/// In place on a terminal. Anywhere else it is printed again whenever it changes.
async fn keep_showing(session: &Session<'_>, declared: &[String]) -> Result<Exit, Error> {
    let (ui, mut last, mut kept) = (session.ui, Vec::new(), Measurements::default());
    repeat(session, REFRESH, async || {
        let found =
            session.stack.status_with(declared, &mut kept).await.map_err(|error| session.explain(error))?;
        let lines = status::lines(&found, session.place(), ui.shows_on_terminal().then(|| ui.width()));
        let text: Vec<_> = lines.iter().map(Line::text).collect();
        if ui.shows_on_terminal() && ui.is_live() {
            let hint = ui.can_ask().then(|| Line::styled(crate::ui::style::QUIET, "Press q to leave."));
            ui.redraw(lines.into_iter().chain(hint).collect());
        } else if text != last {
            ui.show(lines.into_iter().chain([Line::default()]));
        }
        last = text;
        Ok(true)
    })
    .await
}

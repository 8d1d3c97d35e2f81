//! `ecsmith up`

use std::path::PathBuf;

use ecsmith_engine::{Ending, Failure, PlanOptions};
use ecsmith_ops::{Approval, Consent};
use serde_json::json;

use super::apply::{self, Terminal};
use super::saved;
use super::shaping::Shaping;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::outputs;
use crate::render::report::Verb;
use crate::session::{self, Access, Session};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith up --sandbox
  ecsmith up --env prod --yes --timeout 20m
  ecsmith up --env prod --plan prod.plan
  ecsmith up --env preview --instance pr-42 --ttl 3d";

/// Create or update the stack, and wait until it is serving
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Apply the plan without asking
    #[arg(short, long)]
    yes: bool,
    /// Do not wait for services to roll out or hosts to join, which leaves them unverified
    #[arg(long)]
    no_wait: bool,
    /// Allow changes that can fail requests or stop running work
    #[arg(long)]
    allow_downtime: bool,
    /// Apply without asking, but only if the changes are those that `plan --out FILE` saved
    #[arg(long, value_name = "FILE", conflicts_with = "ttl")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    shaping: Shaping,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let &Args { yes, no_wait, allow_downtime, ref plan, ref shaping } = args;
    shaping.check(flags)?;
    let saved = plan.as_deref().map(saved::read).transpose()?;
    let shaping = saved.as_ref().map_or_else(|| shaping.clone(), |it| shaping.and(&it.flags));
    let file = ManifestFile::read(flags).await?;
    if let Some(saved) = &saved {
        saved.check_stack(&file.identify()?).map_err(|error| file.explain(error))?;
    }
    let mut prepared = file.prepare(ui)?;
    shaping.apply_to(&mut prepared);
    session::run(&file, &prepared.identity().clone(), Access::Write, ui, async |session| {
        saved
            .iter()
            .try_for_each(|it| it.check_place(&session.stack))
            .map_err(|error| session.explain(error))?;
        prepared.builder = Some(session.builder());
        let propose =
            async || session.stack.plan_up(&prepared, PlanOptions { no_wait, ..shaping.options() }).await;
        ui.record(json!({"url": null, "outputs": null}));
        let approval = saved.as_ref().map_or(apply::approval(yes), Approval::Saved);
        let terminal = Terminal { depth: shaping.depth(), ..Terminal::new(session, Verb::Up, &[]) };
        let ending = terminal.sequence().converge(propose, Consent { allow_downtime }, approval).await?;
        if ending == Ending::Done {
            show_urls(session).await;
        }
        Ok(ending.into())
    })
    .await
}

/// The stack is up by now, whatever becomes of this read.
async fn show_urls(session: &Session<'_>) {
    let ui = session.ui;
    let causes = match session.read(session.stack.outputs()).await {
        Ok(found) => {
            ui.record(json!({"url": found.url, "outputs": found}));
            let urls = found.services.iter().map(|(name, service)| (name, &service.url));
            return ui.show(outputs::urls(urls, session.place()));
        }
        Err(Error::Refused(failures)) => failures,
        Err(Error::Failed(failure)) => vec![failure],
        Err(_) => Vec::new(),
    };
    let warning = Failure::new("the stack's URLs could not be read").fix("run `ecsmith outputs`");
    ui.warn(&causes.into_iter().fold(warning, |warning, cause| warning.detail(cause.summary)));
}

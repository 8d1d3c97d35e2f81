//! `ecsmith up`

use ecsmith_engine::{Ending, Failure, PlanOptions};
use ecsmith_ops::Consent;
use serde_json::json;

use super::{apply, data, images};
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
  ecsmith up --env prod --yes --timeout 20m";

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
    /// Build all that the services need, but start no task
    #[arg(long)]
    no_services: bool,
    /// Allow changes that can fail requests or stop running work
    #[arg(long)]
    allow_downtime: bool,
    #[command(flatten)]
    data: data::Leave,
    /// Show `env` values, user data and what came from variables in the plan
    #[arg(long)]
    show_values: bool,
    /// Move pools to the AMIs that AWS recommends now, which replaces their hosts
    #[arg(long)]
    refresh_ami: bool,
    /// Take over the services and task definitions that have the manifest's names
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    images: images::Choice,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let &Args {
        yes,
        no_wait,
        allow_downtime,
        ref data,
        show_values,
        refresh_ami,
        no_services,
        adopt,
        ref images,
    } = args;
    let file = ManifestFile::read(flags).await?;
    let mut prepared = file.prepare(ui)?;
    (prepared.refresh_ami, prepared.adopts) = (refresh_ami, adopt);
    images.apply_to(&mut prepared);
    session::run(&file, &prepared.identity().clone(), Access::Write, ui, async |session| {
        prepared.builder = Some(session.builder());
        let options = PlanOptions { delete_data: data.allowed(), no_wait, show_values, no_services };
        let propose = async || session.stack.plan_up(&prepared, options).await;
        ui.record(json!({"url": null, "outputs": null}));
        let ending = apply::converge(session, Verb::Up, propose, Consent { allow_downtime }, yes).await?;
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

//! `ecsmith build`

use ecsmith_engine::Ending;
use ecsmith_ops::{Builds, Built, Selection, Verb};
use serde_json::json;

use super::apply;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::table;
use crate::session::{self, Access, Session};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
An image whose sources have been pushed already is not built again. Nothing is released.

Examples:
  ecsmith build --env staging
  ecsmith build web --json | jq -r '.images[0].image'";

/// Build and push images, and print their digests
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The services or jobs, as the manifest names them [default: all that have `build`]
    #[arg(value_name = "SERVICE|JOB")]
    names: Vec<String>,
}

pub async fn run(Args { names }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    let mut prepared = file.prepare(ui)?;
    session::run(&file, &prepared.identity().clone(), Access::Write, ui, async |session| {
        prepared.builder = Some(session.builder());
        let builds = session.read(session.stack.builds(&prepared, &Selection::of(names))).await?;
        let built = match push(session, &builds, names).await? {
            Ok(built) => built,
            Err(ending) => return Ok(ending.into()),
        };
        let rows = built.iter().map(|Built { name, container, image, .. }| {
            let label = if name == container { name.clone() } else { format!("{name}/{container}") };
            vec![Line::styled(style::STRONG, label), Line::new(image)]
        });
        table(rows.collect()).iter().for_each(|row| ui.show_text(&row.text()));
        Ok(Exit::Done)
    })
    .await
}

/// Builds what has not been pushed. The inner error is how a run ended that did not get them all there.
pub async fn push(
    session: &Session<'_>,
    builds: &Builds,
    names: &[String],
) -> Result<Result<Vec<Built>, Ending>, Error> {
    let ending = apply::directly(session, Verb::Build, names, session.stack.plan_build(builds)).await?;
    if ending != Ending::Done {
        return Ok(Err(ending));
    }
    let built = session.read(session.stack.built(builds)).await?;
    session.ui.record(json!({"images": built}));
    Ok(Ok(built))
}

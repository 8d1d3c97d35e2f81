//! `ecsmith down`

use ecsmith_engine::PlanOptions;
use ecsmith_ops::{Consent, Input};

use super::{apply, data};
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::report::Verb;
use crate::session::{self, Access, Session};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith down
  ecsmith down --env preview --yes --delete-data
  ecsmith down --env preview --expired --yes
  ecsmith down --stack shop-pr-42 --region eu-west-1
  ecsmith export moved && ecsmith down --keep";

/// Delete the stack, but keep its data
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    data: data::Leave,
    /// Let go of the stack and leave it running: only ecsmith's tags and records are removed
    #[arg(long, conflicts_with = "delete_data")]
    keep: bool,
    /// The stack as `ecsmith ls` names it, which needs no manifest
    #[arg(long, value_name = "NAME", value_parser = stack_name)]
    stack: Option<String>,
    /// Delete every instance of the environment whose `up --ttl` has run out
    #[arg(long, conflicts_with_all = ["keep", "stack"])]
    expired: bool,
}

pub async fn run(
    Args { yes, data, keep, stack, expired }: &Args,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    let options = PlanOptions { delete_data: data.allowed(), ..PlanOptions::default() };
    if *expired {
        return Box::pin(super::expired::run(options, *yes, flags, ui)).await;
    }
    let delete = async |session: &Session<'_>, file: Option<Input<'_>>| {
        let propose = async || {
            if *keep {
                session.stack.plan_let_go().await
            } else {
                session.stack.plan_down(file, options).await
            }
        };
        let verb = if *keep { Verb::LetGo } else { Verb::Down { by_name: stack.is_some() } };
        Ok(apply::converge(session, verb, propose, Consent::default(), *yes).await?.into())
    };
    match stack {
        Some(_) if flags.env.is_some() => Err(Error::refused(
            "--stack and --env each choose a stack",
            "drop --env, and give the whole name as `ecsmith ls` shows it, such as shop-staging",
        )),
        Some(_) if flags.instance.is_some() => Err(two_choices()),
        Some(name) => {
            session::run_named(name, flags, Access::Write, ui, async |it| delete(it, None).await).await
        }
        None => {
            let file = ManifestFile::read(flags).await?;
            session::run(&file, &file.identify()?, Access::Write, ui, async |it| {
                delete(it, Some(file.input())).await
            })
            .await
        }
    }
}

pub fn two_choices() -> Error {
    Error::refused(
        "--stack and --instance each choose a stack",
        "drop --instance, and give the whole name as `ecsmith ls` shows it, such as shop-preview-pr-42",
    )
}

/// The name goes into AWS's filters and paths, where `*` and `/` have a meaning.
pub fn stack_name(text: &str) -> Result<String, &'static str> {
    let is_name =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_name.then(|| text.to_owned()).ok_or("a stack's name has only letters, digits, `-` and `_`")
}

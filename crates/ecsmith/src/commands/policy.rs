//! `ecsmith policy`

use std::num::NonZeroUsize;

use ecsmith_engine::Failure;
use ecsmith_ops::{Duty, Policy};
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::count;
use crate::ui::Ui;

const EXAMPLES: &str = "\
A policy that is too large for IAM comes in parts, each a managed policy of its own.

Examples:
  ecsmith policy --scope release --env prod > release.json
  ecsmith policy --scope release --env prod --from staging
  ecsmith policy --env preview --every-instance --part 2
  ecsmith policy --json | jq -c '.policies[]'";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scope {
    /// Every command
    Full,
    /// `plan`, `status`, `ps`, `doctor`, `history` and `outputs`
    #[value(alias = "plan-only")]
    Plan,
    /// `build`, the release commands, `run` and `logs`
    #[value(alias = "release-only")]
    Release,
}

/// Print the IAM policy that this manifest's deployer needs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What the deployer has to do
    #[arg(long, value_enum, default_value_t = Scope::Full)]
    scope: Scope,
    /// Cover each instance of the environment, whatever its name, and `down --expired`
    #[arg(long)]
    every_instance: bool,
    /// Also allow what `deploy --from ENV` reads of that environment
    #[arg(long, value_name = "ENV")]
    from: Option<String>,
    /// Print only this part
    #[arg(long, value_name = "N")]
    part: Option<NonZeroUsize>,
}

pub async fn run(
    &Args { scope, part, every_instance, ref from }: &Args,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    let duty = match scope {
        Scope::Full => Duty::Full,
        Scope::Plan => Duty::Plan,
        Scope::Release => Duty::Release,
    };
    if every_instance && flags.instance.is_some() {
        return Err(Error::refused(
            "--every-instance and --instance each say which stacks to cover",
            "drop one of them",
        ));
    }
    let file = ManifestFile::read(flags).await?;
    let policy = if every_instance {
        Policy::of_every_instance(file.input(), duty)
    } else {
        file.prepare(ui)?.policy(duty)
    };
    let mut policy = policy.map_err(|error| file.explain(error))?;
    if from.is_some() {
        let theirs = Flags { env: from.clone(), instance: None, region: None, ..flags.clone() };
        let source = ecsmith_ops::prepare(ManifestFile::read(&theirs).await?.input());
        policy =
            policy.and(source.and_then(|it| it.policy(Duty::Source)).map_err(|error| file.explain(error))?);
    }
    let (documents, unknown) = (policy.documents(), &policy.unknown);
    let parts = count(documents.len(), "part");
    let chosen = match part {
        None => &documents[..],
        Some(part) => documents.get(part.get() - 1..part.get()).ok_or_else(|| {
            Error::refused(format!("this policy has only {parts}"), "drop --part, or give a lower one")
        })?,
    };
    if !unknown.is_empty() {
        let warning = Failure::new(format!("the policy holds for any {}", unknown.join(" and any ")));
        ui.warn(&warning.fix(format!("to narrow it, set `{}` in the manifest", unknown.join("` and `"))));
    }
    if chosen.len() > 1 && !flags.json {
        let warning = Failure::new(format!("IAM would not take this policy whole, so it comes in {parts}"));
        ui.warn(&warning.fix("attach them all; --part N prints one"));
    }
    chosen.iter().for_each(|document| ui.show_json(document));
    ui.record(json!({"policies": chosen}));
    Ok(Exit::Done)
}

//! `ecsmith down`

use ecsmith_engine::PlanOptions;
use ecsmith_ops::Consent;

use super::apply;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith down
  ecsmith down --env preview --yes --delete-data";

/// Delete the stack, but keep its data
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
    /// Also delete the stack's logs
    #[arg(long)]
    delete_data: bool,
}

pub async fn run(&Args { yes, delete_data }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags)?;
    session::run(&file, &file.identify()?, Access::Write, ui, async |session| {
        let options = PlanOptions { delete_data, ..PlanOptions::default() };
        let proposal = session.read(session.stack.plan_down(options)).await?;
        Ok(apply::run(session, proposal, Consent::default(), yes).await?.into())
    })
    .await
}

//! `ecsmith rollback`

use ecsmith_ops::Order;

use super::release::{self, Detach, Unasked};
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith rollback web sidekiq --env prod
  ecsmith rollback web --to 41";

/// Go back to the last release that worked
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The services, as the manifest names them
    #[arg(value_name = "SERVICE", required = true)]
    services: Vec<String>,
    /// Go to this revision instead, as `ecsmith history` numbers them
    #[arg(long, value_name = "REVISION", value_parser = clap::value_parser!(i32).range(1..))]
    to: Option<i32>,
    #[command(flatten)]
    detach: Detach,
    #[command(flatten)]
    _unasked: Unasked,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    release::run(Order::Rollback { to: args.to }, &args.services, args.detach.options(), flags, ui).await
}

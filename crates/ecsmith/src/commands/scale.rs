//! `ecsmith scale`

use clap::value_parser;
use ecsmith_engine::PlanOptions;
use ecsmith_ops::{Input, Size};

use super::apply;
use super::release::Unasked;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::report::Verb;
use crate::session::{self, Access, Session};
use crate::ui::Ui;

const EXAMPLES: &str = "\
The manifest is not changed, and the output says what the next `up` will do. ECS decides how many hosts
a pool has, so a pool's COUNT is the fewest that it keeps.

Examples:
  ecsmith scale web 6
  ecsmith scale web --min 4 --max 20
  ecsmith scale gpu 2";

/// ECS's quota of tasks for one service.
const MOST: i64 = 5000;

/// Change a service's count or range, or a pool's size
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The service or pool, as the manifest names it
    #[arg(value_name = "SERVICE|POOL")]
    name: String,
    /// The number of tasks or hosts
    #[arg(value_parser = value_parser!(i32).range(0..=MOST), required_unless_present_any = ["min", "max"])]
    count: Option<i32>,
    /// The fewest that autoscaling may leave
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(0..=MOST))]
    min: Option<i32>,
    /// The most that autoscaling may start
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(0..=MOST))]
    max: Option<i32>,
    /// Mean the pool, where a service has the same name
    #[arg(long)]
    pool: bool,
    /// Do not wait for the tasks or hosts, which leaves them unverified
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    _unasked: Unasked,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let &Args { ref name, count, min, max, pool, no_wait, .. } = args;
    let size = Size { count, min, max, is_pool: pool };
    let file = ManifestFile::read(flags).await?;
    let scale = async |session: &Session<'_>| resize(session, name, size, Some(file.input()), no_wait).await;
    session::run(&file, &file.identify()?, Access::Write, ui, scale).await
}

pub async fn resize(
    session: &Session<'_>,
    name: &str,
    size: Size,
    file: Option<Input<'_>>,
    no_wait: bool,
) -> Result<Exit, Error> {
    let planning =
        session.stack.plan_scale(name, size, file, PlanOptions { no_wait, ..PlanOptions::default() });
    Ok(apply::directly(session, Verb::Scale, &[name.to_owned()], planning).await?.into())
}

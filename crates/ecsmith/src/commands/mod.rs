//! One file for each command: its flags, its help, and what it prints.

pub mod abort;
mod apply;
pub mod build;
pub mod check;
pub mod cluster;
pub mod completions;
mod data;
pub mod deploy;
pub mod doctor;
pub mod down;
pub mod exec;
mod expired;
pub mod export;
pub mod graph;
pub mod history;
pub mod import;
pub mod init;
pub mod logs;
pub mod ls;
pub mod man;
pub mod metrics;
pub mod outputs;
pub mod plan;
pub mod policy;
pub mod promote;
pub mod ps;
mod release;
pub mod render;
pub mod restart;
pub mod rollback;
pub mod run;
pub mod sandbox;
mod saved;
pub mod scale;
pub mod schema;
pub mod secret;
pub mod selftest;
mod shaping;
pub mod status;
pub mod unlock;
pub mod up;
pub mod wait;

use serde_json::json;

use crate::cli::{Cli, Command};
use crate::error::{Error, Exit};
use crate::ui::Ui;

pub async fn run(Cli { command, flags }: &Cli, ui: &Ui) -> Result<Exit, Error> {
    let is_simulated = flags.sandbox || matches!(command, Command::Sandbox(_));
    ui.record(json!({"simulated": is_simulated}));
    // clap cannot relate two global flags when the subcommand stands between them.
    if flags.world.is_some() && !is_simulated {
        return Err(Error::refused("--world sets up a simulated account", "add --sandbox, or drop --world"));
    }
    match command {
        Command::Init(args) => init::run(args, flags, ui),
        Command::Check(_) => check::run(flags, ui).await,
        Command::Schema(_) => Ok(schema::run(ui)),
        Command::Plan(args) => plan::run(args, flags, ui).await,
        Command::Up(args) => up::run(args, flags, ui).await,
        Command::Build(args) => Box::pin(build::run(args, flags, ui)).await,
        Command::Deploy(args) => Box::pin(deploy::run(args, flags, ui)).await,
        Command::Rollback(args) => rollback::run(args, flags, ui).await,
        Command::Restart(args) => restart::run(args, flags, ui).await,
        Command::Promote(args) => promote::run(args, flags, ui).await,
        Command::Abort(args) => abort::run(args, flags, ui).await,
        Command::Wait(args) => wait::run(args, flags, ui).await,
        Command::History(args) => history::run(args, flags, ui).await,
        Command::Run(args) => run::run(args, flags, ui).await,
        Command::Status(args) => status::run(args, flags, ui).await,
        Command::Ps(args) => ps::run(args, flags, ui).await,
        Command::Metrics(args) => metrics::run(args, flags, ui).await,
        Command::Logs(args) => logs::run(args, flags, ui).await,
        Command::Exec(args) => exec::run(args, flags, ui).await,
        Command::Secret(args) => Box::pin(secret::run(args, flags, ui)).await,
        Command::Scale(args) => scale::run(args, flags, ui).await,
        Command::Doctor(args) => doctor::run(args, flags, ui).await,
        Command::Import(args) => import::run(args, flags, ui).await,
        Command::Render(args) => render::run(args, flags, ui).await,
        Command::Export(args) => export::run(args, flags, ui).await,
        Command::Cluster(args) => Box::pin(cluster::run(args, flags, ui)).await,
        Command::Graph(args) => graph::run(args, flags, ui).await,
        Command::Policy(args) => policy::run(args, flags, ui).await,
        Command::Completions(args) => Ok(completions::run(args, ui)),
        Command::Man(args) => man::run(args, ui),
        Command::Outputs(args) => outputs::run(args, flags, ui).await,
        Command::Ls(_) => ls::run(flags, ui).await,
        Command::Unlock(args) => unlock::run(args, flags, ui).await,
        Command::Down(args) => down::run(args, flags, ui).await,
        Command::Selftest(args) => Box::pin(selftest::run(args, flags, ui)).await,
        Command::Sandbox(args) => sandbox::run(args, flags, ui).await,
    }
}

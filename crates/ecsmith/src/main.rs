//! The `ecsmith` command: arguments in; text, JSON and an exit code out. The decisions are in `ecsmith-ops`.

mod builder;
mod cli;
mod commands;
mod error;
mod files;
mod help;
mod interrupt;
mod keyboard;
mod lease;
mod manifest;
mod nearby;
mod progress;
mod provenance;
mod recording;
mod render;
mod repeat;
mod sandbox;
mod session;
mod shell;
mod ui;

use std::process::ExitCode;

use ecsmith_engine::Failure;

use crate::cli::Cli;
use crate::error::{Error, Exit};
use crate::ui::Ui;

fn main() -> ExitCode {
    let (ui, outcome) = match help::parse() {
        Ok(mut cli) => {
            let ui = Ui::new(cli.wants_json(), cli.flags.verbose);
            let outcome = recorded(&mut cli, &ui);
            (ui, outcome)
        }
        Err(asked) if !asked.use_stderr() => {
            let ui = Ui::new(false, false);
            ui.verbatim(asked.render().ansi());
            (ui, Ok(Exit::Done))
        }
        Err(usage) => {
            let wants_json = std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
            (Ui::new(wants_json, false), Err(help::explain(usage)))
        }
    };
    let exit = outcome.unwrap_or_else(|error| error.report(&ui));
    ExitCode::from(ui.finish(exit) as u8)
}

fn recorded(cli: &mut Cli, ui: &Ui) -> Result<Exit, Error> {
    cli.flags.recorder = cli.flags.record.as_deref().map(recording::start).transpose()?.map(Into::into);
    let outcome = run(cli, ui);
    if let Some(error) = cli.flags.recorder.as_ref().and_then(|recorder| recorder.failure()) {
        ui.warn(&Failure::new(format!("the recording is not whole: {error}")));
    }
    outcome
}

fn run(cli: &Cli, ui: &Ui) -> Result<Exit, Error> {
    // A paused clock jumps to the next timer whenever the program is idle, so simulated minutes take no time.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(cli.uses_saved_sandbox())
        .build()
        .map_err(|error| Error::Failed(Failure::new(format!("cannot start: {error}"))))?;
    let outcome = runtime.block_on(commands::run(cli, ui));
    // After an interrupt, a thread may still be waiting for an answer or a lock.
    runtime.shutdown_background();
    outcome
}

//! `ecsmith sandbox` and its commands

use std::net::Ipv4Addr;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use ecsmith_aws::Region;
use ecsmith_engine::Failure;
use ecsmith_sim::{Simulator, store};
use futures_util::FutureExt;
use jiff::Timestamp;
use serde_json::{Map, json};
use tokio::net::TcpListener;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::interrupt::Interrupt;
use crate::sandbox::{REGION, SavedSandbox, WorldFile, unusable};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
Other commands use the simulator when given --sandbox.

Examples:
  ecsmith sandbox serve --port 4566
  ecsmith sandbox reset";

const SERVE_EXAMPLE: &str = "\
Example:
  ecsmith sandbox serve --port 4566 --speed 20";

const RESET_EXAMPLE: &str = "\
Example:
  ecsmith sandbox reset";

/// Serve, reset or look into the built-in AWS simulator
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Serve a fresh simulated account to the AWS CLI, boto3 or Terraform
    #[command(after_help = SERVE_EXAMPLE)]
    Serve {
        /// The port on 127.0.0.1, or 0 for any free one
        #[arg(long, default_value_t = 0)]
        port: u16,
        /// Run the account's clock this many times as fast
        #[arg(long, default_value_t = 1.0, value_name = "N")]
        speed: f64,
    },
    /// Let simulated time pass, so that schedules run and alarms go off
    #[command(after_help = "Example:\n  ecsmith sandbox wait 20m --world trouble.yaml")]
    Wait {
        /// How long, up to 24h
        #[arg(value_parser = crate::cli::duration)]
        time: Duration,
    },
    /// Show the alerts that have reached a topic in the simulated account
    #[command(after_help = "Example:\n  ecsmith sandbox inbox")]
    Inbox,
    /// Forget the simulated account that --sandbox keeps in .ecsmith/
    #[command(after_help = RESET_EXAMPLE)]
    Reset,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    match args.command {
        Command::Serve { port, speed } => serve(port, speed, flags, ui).await,
        Command::Wait { time } => wait(time, flags, ui).await,
        Command::Inbox => inbox(flags, ui).await,
        Command::Reset => reset(ui),
    }
}

async fn serve(port: u16, speed: f64, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let world =
        flags.world.as_deref().map(WorldFile::read).transpose()?.map(|file| file.world).unwrap_or_default();
    let account = world.account.clone();
    let interrupt = Interrupt::listen()?;
    let unbound = |error| {
        let fix = "choose another --port, or 0 for any free one";
        Error::refused(format!("cannot listen on 127.0.0.1:{port}: {error}"), fix)
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unbound)?;
    let url = format!("http://{}", listener.local_addr().map_err(unbound)?);

    let mut serving =
        pin!(ecsmith_sim::serve::serve(listener, Simulator::new(world, Timestamp::now()), speed));
    // It refuses bad settings at its first poll, which must come before the address is announced.
    if let Some(Err(error)) = serving.as_mut().now_or_never() {
        return Err(Error::Refused(vec![Failure::new(error.to_string())]));
    }
    announce(&url, &account, speed, flags, ui);
    tokio::select! {
        () = interrupt.arrived() => {}
        stopped = serving => stopped.map_err(|error| Error::Failed(Failure::new(error.to_string())))?,
    }
    ui.say([Line::new("Stopped. The simulated account is gone.")]);
    Ok(Exit::Done)
}

/// The text is a shell script.
fn announce(url: &str, account: &str, speed: f64, flags: &Flags, ui: &Ui) {
    let region = flags.region.as_ref().map_or(REGION, Region::as_str);
    let variables = [
        ("AWS_ENDPOINT_URL", url),
        ("AWS_REGION", region),
        // boto3 reads only this one.
        ("AWS_DEFAULT_REGION", region),
        ("AWS_ACCESS_KEY_ID", "sandbox"),
        ("AWS_SECRET_ACCESS_KEY", "sandbox"),
    ];
    let heading = Line::new(format_args!("# Simulated AWS account {account} is listening on "));
    let exports = variables.map(|(name, value)| Line::new(format_args!("export {name}={value}")));
    ui.show([heading.with(style::ACCENT, url)].into_iter().chain(exports));

    let environment: Map<_, _> =
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    ui.record(json!({"url": url, "account": account, "speed": speed, "environment": environment}));
    ui.publish();
    ui.say([Line::styled(style::QUIET, "Set those variables in another shell. Ctrl-C stops the server.")]);
}

async fn wait(time: Duration, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    if time > Duration::from_hours(24) {
        return Err(Error::refused(
            "the sandbox waits for at most 24h at a time",
            "run the command several times",
        ));
    }
    let saved = SavedSandbox::open(flags, None, ui, &Interrupt::listen()?).await?;
    let now = saved.sandbox.with(|account| {
        account.advance_to(account.now().saturating_add(time).unwrap_or(Timestamp::MAX));
        account.now()
    });
    saved.save()?;
    ui.record(json!({"now": now}));
    ui.show([Line::new(format_args!(
        "It is now {} UTC in the simulated account.",
        now.strftime("%b %d %H:%M")
    ))]);
    Ok(Exit::Done)
}

async fn inbox(flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let saved = SavedSandbox::open(flags, None, ui, &Interrupt::listen()?).await?;
    let messages = saved.sandbox.snapshot().inbox();
    ui.show(
        messages.iter().map(|it| Line::styled(style::QUIET, it.at.strftime("%b %d %H:%M  ")).plain(&it.text)),
    );
    ui.show(messages.is_empty().then(|| Line::new("No alert has reached a topic.")));
    ui.record(json!({"messages": messages}));
    saved.save().map(|()| Exit::Done)
}

fn reset(ui: &Ui) -> Result<Exit, Error> {
    let removed = store::reset(Path::new(store::DIRECTORY)).map_err(unusable)?;
    ui.record(json!({"removed": removed}));
    ui.show([Line::new(if removed {
        "The simulated account is forgotten. The next --sandbox starts a new one."
    } else {
        "There is no simulated account in this folder."
    })]);
    Ok(Exit::Done)
}

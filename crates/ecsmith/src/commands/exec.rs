//! `ecsmith exec`

use std::process::Command;

use ecsmith_engine::Failure;
use ecsmith_manifest::StoreId;
use ecsmith_ops::{Errand, PLUGIN, Plugin};
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::session::{self, Access};
use crate::ui::{Line, Ui};

const EXAMPLES: &str = "\
It needs `exec: true` on the service, and AWS's Session Manager plugin. ECS Exec does not pass on a
command's exit code; `ecsmith run` does.

Examples:
  ecsmith exec web
  ecsmith exec web --container proxy -- cat /etc/hosts
  ecsmith exec web --forward 8080:80
  ecsmith exec web --forward 5432:db.internal:5432
  ecsmith exec --forward databases.main";

/// Open a shell in a task, run a command there, or forward a port
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The service, as the manifest names it [default for a database or cache: one that uses it]
    #[arg(required_unless_present = "forward")]
    service: Option<String>,
    /// This task; the start of its id is enough [default: the newest]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// This container [default: the main one]
    #[arg(long, value_name = "NAME")]
    container: Option<String>,
    /// Forward a local port to the container, to a host that the task can reach, or to [LOCAL:]databases.NAME or caches.NAME
    #[arg(short = 'L', long, value_name = "[LOCAL:][HOST:]PORT", value_parser = forward, conflicts_with = "command")]
    forward: Option<Forward>,
    /// What to run in place of a shell
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Clone)]
enum Forward {
    Port(Errand),
    /// With the local port, if that is not its own.
    Server(Option<u16>, StoreId),
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    if flags.json && !flags.sandbox {
        return Err(Error::refused("a session takes over standard output, so it has no JSON", "drop --json"));
    }
    let typed = if args.command.is_empty() { Errand::Shell } else { Errand::Command(args.command.clone()) };
    let file = ManifestFile::read(flags).await?;
    let mut handed_over = None;
    let exit = session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
        let (service, errand) = match (args.forward.clone(), args.service.clone()) {
            (Some(Forward::Server(local, store)), through) => {
                session.read(session.stack.tunnel(file.input(), (local, &store), through.as_deref())).await?
            }
            (Some(Forward::Port(errand)), Some(service)) => (service, errand),
            (None, Some(service)) => (service, typed),
            (_, None) => {
                return Err(Error::refused(
                    "this needs a service",
                    "name one, as in `ecsmith exec web --forward 80`",
                ));
            }
        };
        let finding = session.stack.exec_target(&service, args.task.as_deref(), args.container.as_deref());
        let target = session.read(finding).await?;
        let plugin =
            (!flags.sandbox).then(Plugin::find).transpose().map_err(|error| session.explain(error))?;
        let handoff = session.read(session.stack.open_session(&target, &errand)).await?;
        let what = match &errand {
            Errand::Forward { local, host, port } => {
                format!("localhost:{local} to {}:{port}", host.as_deref().unwrap_or("localhost"))
            }
            errand => target.command_line(errand),
        };
        let place = format!("`{what}` in {} of task {}", target.container, target.task);
        match plugin {
            Some(plugin) => {
                ui.say([Line::new(format_args!("Opening {place}"))]);
                handed_over = Some(plugin.command(handoff, flags.profile.as_deref()));
            }
            None => ui.show([Line::new(format_args!("Would run {PLUGIN} for {place} (simulated)"))]),
        }
        ui.record(json!({"target": target, "session": what}));
        Ok(Exit::Done)
    })
    .await?;
    handed_over.map_or(Ok(exit), hand_over)
}

/// The plugin takes this process's place, so the terminal and every signal are its own.
#[cfg(unix)]
fn hand_over(mut plugin: Command) -> Result<Exit, Error> {
    Err(not_started(&std::os::unix::process::CommandExt::exec(&mut plugin)))
}

#[cfg(not(unix))]
fn hand_over(mut plugin: Command) -> Result<Exit, Error> {
    // Ctrl-C is for the remote shell, so it must not end this process.
    let _ignored = tokio::signal::windows::ctrl_c();
    let status = plugin.status().map_err(|error| not_started(&error))?;
    Ok(if status.success() { Exit::Done } else { Exit::Failed })
}

fn not_started(error: &std::io::Error) -> Error {
    Error::Failed(Failure::new(format!("cannot run {PLUGIN}: {error}")).fix("install it again"))
}

fn forward(text: &str) -> Result<Forward, &'static str> {
    let number = |text: &str| text.parse::<u16>().ok().filter(|port| *port > 0);
    let (local, last) = text.split_once(':').map_or((None, text), |(local, last)| (Some(local), last));
    if let Some(store) = StoreId::parse(last).filter(|it| it.section.is_server()) {
        let local = local.map(|it| number(it).ok_or("write it as in 5433:databases.main")).transpose()?;
        return Ok(Forward::Server(local, store));
    }
    let (local, host, port) = match text.split(':').collect::<Vec<_>>()[..] {
        [port] => (port, None, port),
        [local, port] if local.bytes().all(|it| it.is_ascii_digit()) => (local, None, port),
        [host, port] => (port, Some(host), port),
        [local, host, port] => (local, Some(host), port),
        _ => ("", None, ""),
    };
    let is_name = |host: &str| {
        !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it))
    };
    let ports = number(local).zip(number(port)).filter(|_| host.is_none_or(is_name));
    let (local, port) = ports.ok_or("write it as in 80, 8080:80, 5432:db.internal:5432 or databases.main")?;
    Ok(Forward::Port(Errand::Forward { local, host: host.map(str::to_owned), port }))
}

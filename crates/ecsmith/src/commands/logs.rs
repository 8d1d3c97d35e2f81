//! `ecsmith logs`

use std::time::Duration;

use ecsmith_engine::Failure;
use ecsmith_ops::{LogLine, LogQuery, Moment};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::{Flags, duration_or_days};
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::render::processes::short_id;
use crate::repeat::repeat;
use crate::session::{self, Access};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
A time is either how long ago (30m, 2h, 3d) or a date (2026-03-01T12:00), in UTC unless it has an offset.

Examples:
  ecsmith logs web worker --follow
  ecsmith logs web --since 3h --until 2h --filter ERROR
  ecsmith logs migrate --task 1a2b3c4d --raw";

const POLL: Duration = Duration::from_secs(2);

/// Print the logs of services and jobs, merged in time order
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The services or jobs, as the manifest names them [default: all]
    #[arg(value_name = "SERVICE|JOB")]
    names: Vec<String>,
    /// Keep printing new lines, until Ctrl-C, --until or --timeout
    #[arg(short, long)]
    follow: bool,
    /// Where to start [default: 1h; 10m with --follow; its start with --task]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Moment>,
    /// Where to end
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Moment>,
    /// Only lines that match this CloudWatch Logs filter pattern
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Only this container
    #[arg(long, value_name = "NAME")]
    container: Option<String>,
    /// Only this task; the start of its id is enough
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Print only the messages, with no time or task
    #[arg(long)]
    raw: bool,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let &Args { follow, since, until, raw, .. } = args;
    let names = Vec::from_iter(args.names.iter().map(String::as_str));
    if follow && flags.json && until.is_none() && flags.timeout.is_none() {
        return Err(Error::refused(
            "--json prints one document, and --follow has no end",
            "add --timeout or --until",
        ));
    }
    let (filter, container, task) = (args.filter.clone(), args.container.clone(), args.task.clone());
    let query = LogQuery { since, until, filter, container, task, follows: follow };
    let file = ManifestFile::read(flags).await?;
    let access = if follow { Access::Endless } else { Access::Read };
    session::run(&file, &file.identify()?, access, ui, async |session| {
        let mut reader = session.read(session.stack.logs(&names, query)).await?;
        reader.elsewhere.iter().for_each(|reason| ui.warn(&Failure::new(format!("not shown: {reason}"))));
        let (names_containers, since, mut printed) = (reader.has_several_containers(), reader.since, 0);
        ui.record(json!({"since": since, "lines": []}));
        let mut look = async || {
            let print = |line: LogLine| {
                printed += 1;
                if flags.json {
                    ui.append("lines", json!(line));
                } else {
                    let label =
                        if raw { Line::default() } else { label(&line, names.len() != 1, names_containers) };
                    ui.relay(&label, line.message.trim_end_matches(['\r', '\n']));
                }
                ui.has_reader()
            };
            reader.read(print).await.map_err(|error| session.explain(error))?;
            Ok(!reader.is_finished())
        };
        if follow {
            return repeat(session, POLL, look).await;
        }
        session.interrupt.guard(look()).await?;
        if printed == 0 {
            let since = since.strftime("%Y-%m-%d %H:%M");
            ui.say([Line::new(format_args!(
                "No line was found since {since} UTC. --since looks further back."
            ))]);
        }
        Ok(Exit::Done)
    })
    .await
}

fn label(
    LogLine { at, name, task, container, .. }: &LogLine,
    names_services: bool,
    names_containers: bool,
) -> Line {
    let parts =
        [names_services.then_some(&**name), Some(short_id(task)), names_containers.then_some(&**container)];
    let source = Vec::from_iter(parts.into_iter().flatten()).join("/") + " ";
    Line::styled(style::QUIET, at.strftime("%Y-%m-%dT%H:%M:%SZ ")).with(style::ACCENT, source)
}

pub(super) fn moment(text: &str) -> Result<Moment, &'static str> {
    let ago = duration_or_days(text).ok().or((text == "0d").then_some(Duration::ZERO));
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let at = || text.parse().ok().or_else(in_utc).map(Moment::At);
    ago.map(Moment::Ago)
        .or_else(at)
        .ok_or("write how long ago, such as 30m or 2d, or a date such as 2026-03-01T12:00")
}

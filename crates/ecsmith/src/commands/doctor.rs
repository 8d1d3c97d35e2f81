//! `ecsmith doctor`

use ecsmith_ops::Examined;
use serde_json::{Value, json};

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::nearby::Nearby;
use crate::render::diagnosis;
use crate::session::{self, Access};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
It only reads, and exits with 1 if it finds a fault. With --cluster it needs no manifest, and works on a
service that any tool made.

Examples:
  ecsmith doctor
  ecsmith doctor web
  ecsmith doctor --cluster prod --service api --region eu-west-1";

/// Find the first broken link in a request or a task's launch
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The service or job, as the manifest names it [default: all services]
    #[arg(value_name = "SERVICE|JOB", conflicts_with = "service")]
    name: Option<String>,
    /// Look in this ECS cluster, with no manifest
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The service, as ECS names it [default: all of the cluster's]
    #[arg(long, value_name = "NAME", requires = "cluster")]
    service: Option<String>,
}

pub async fn run(Args { name, cluster, service }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let service = name.as_deref().or(service.as_deref());
    let Some(cluster) = cluster else {
        let file = ManifestFile::read(flags).await?;
        return session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
            let found = session.read(session.stack.doctor(service, Some(file.input()))).await?;
            Ok(report(ui, session.place().line(), &found))
        })
        .await;
    };
    let nearby = Nearby::read(flags, None, ui).await?;
    session::run_unnamed(&nearby, flags, Access::Read, ui, async |connection| {
        let aws = &connection.aws;
        let found =
            connection.read(ui, "Examining services", ecsmith_ops::doctor(aws, cluster, service)).await?;
        let place =
            Line::new("cluster ").with(style::STRONG, cluster).plain(format_args!(" in {}", aws.region()));
        ui.record(json!({"cluster": cluster, "region": aws.region().as_str()}));
        Ok(report(ui, if flags.sandbox { place.with(style::ACCENT, " (simulated)") } else { place }, &found))
    })
    .await
}

fn report(ui: &Ui, place: Line, found: &[Examined]) -> Exit {
    ui.show([Line::new("Examining ").append(place)]);
    ui.show(diagnosis::lines(found));
    ui.record(json!({"services": found.iter().map(diagnosis::json).collect::<Value>()}));
    if found.iter().any(|it| it.diagnosis.cause().is_some()) { Exit::Failed } else { Exit::Done }
}

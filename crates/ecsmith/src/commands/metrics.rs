//! `ecsmith metrics`

use ecsmith_ops::{Metrics, Moment};
use serde_json::json;

use super::logs::moment;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::nearby::Nearby;
use crate::render::charts;
use crate::session::{self, Access};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
With --cluster it needs no manifest, and works on a service that any tool made.

Examples:
  ecsmith metrics
  ecsmith metrics api --since 6h
  ecsmith metrics databases.main --since 7d
  ecsmith metrics --cluster prod --service api --json";

/// Chart CPU, memory, tasks, requests, errors and latency
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A service as the manifest names it, `hosts`, or a store such as `databases.main` [default: all]
    #[arg(value_name = "SERVICE", conflicts_with = "service")]
    name: Option<String>,
    /// Where to start: how long ago, or a date
    #[arg(long, value_name = "TIME", value_parser = moment, default_value = "1h")]
    since: Moment,
    /// Look in this ECS cluster, with no manifest
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The service, as ECS names it [default: all of the cluster's]
    #[arg(long, value_name = "NAME", requires = "cluster")]
    service: Option<String>,
}

pub async fn run(
    Args { name, since, cluster, service }: &Args,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    let service = name.as_deref().or(service.as_deref());
    let Some(cluster) = cluster else {
        let file = ManifestFile::read(flags).await?;
        return session::run(&file, &file.identify()?, Access::Read, ui, async |session| {
            let found = session.read(session.stack.metrics(service, *since)).await?;
            Ok(report(ui, session.place().line(), &found, service.is_some()))
        })
        .await;
    };
    let nearby = Nearby::read(flags, None, ui).await?;
    session::run_unnamed(&nearby, flags, Access::Read, ui, async |connection| {
        let aws = &connection.aws;
        let found = connection
            .read(ui, "Reading metrics", ecsmith_ops::metrics(aws, cluster, service, *since))
            .await?;
        let place =
            Line::new("cluster ").with(style::STRONG, cluster).plain(format_args!(" in {}", aws.region()));
        ui.record(json!({"cluster": cluster, "region": aws.region().as_str()}));
        Ok(report(
            ui,
            if flags.sandbox { place.with(style::ACCENT, " (simulated)") } else { place },
            &found,
            service.is_some(),
        ))
    })
    .await
}

fn report(ui: &Ui, place: Line, found: &Metrics, is_alone: bool) -> Exit {
    ui.show([Line::new("Metrics of ").append(place)]);
    ui.show(charts::lines(found, if is_alone { charts::Size::Tall } else { charts::Size::Row }));
    ui.record(json!(found));
    Exit::Done
}

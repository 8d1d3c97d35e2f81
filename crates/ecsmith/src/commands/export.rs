//! `ecsmith export`

use std::path::PathBuf;

use ecsmith_convert::export;
use ecsmith_ops::Documents;
use serde_json::{Value, json};

use super::render::{warn_of_stand_ins, with_documents};
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::files;
use crate::ui::{Line, Ui, escape_json};

const EXAMPLES: &str = "\
Each service and job gets a folder. The files hold `env` values as they are.

Examples:
  ecsmith export requests
  ecsmith export moved --format ecspresso && ecsmith down --keep";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// What `ecsmith render` prints
    Json,
    /// A project for each
    Ecspresso,
}

/// Write the stack's requests as JSON, or as ecspresso's projects
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write
    #[arg(default_value = "export")]
    folder: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Json)]
    format: Format,
    /// Do not read the stack from AWS, and leave stand-ins for its ids
    #[arg(long)]
    offline: bool,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
}

pub async fn run(
    &Args { ref folder, format, offline, force }: &Args,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    with_documents(!offline, flags, ui, |all, region| {
        let mut written = Vec::new();
        for (name, own) in &all {
            let documents = match format {
                Format::Json => requests(own),
                Format::Ecspresso => project(name, own, &all, region)?,
            };
            written.extend(documents.into_iter().map(|(file, it)| (folder.join(name).join(file), own, it)));
        }
        if let Some((path, ..)) = written.iter().find(|(path, ..)| !force && path.exists()) {
            return Err(files::exists(path));
        }
        for (path, _, document) in &written {
            // Writing the file reports a folder that could not be made.
            let _ = path.parent().map(std::fs::create_dir_all);
            files::write_new(path, &escape_json(&format!("{document:#}\n")), force)?;
            ui.show([Line::new(format_args!("Wrote {}", path.display()))]);
        }
        warn_of_stand_ins(written.iter().map(|(_, own, document)| (*own, document)), !offline, ui);
        ui.record(
            json!({"files": written.iter().map(|(path, ..)| path.to_string_lossy()).collect::<Value>()}),
        );
        Ok(Exit::Done)
    })
    .await
}

fn requests(own: &Documents) -> Vec<(&'static str, Value)> {
    let all = [
        ("task-definition.json", &own.task_definition),
        ("service.json", &own.service),
        ("appspec.json", &own.app_spec),
    ];
    all.into_iter().filter_map(|(file, document)| Some((file, document.clone()?))).collect()
}

fn project(
    name: &str,
    own: &Documents,
    all: &std::collections::BTreeMap<String, Documents>,
    region: Option<&str>,
) -> Result<Vec<(&'static str, Value)>, Error> {
    let task_definition = own.task_definition.clone().ok_or_else(|| {
        let fix = format!("run `ecspresso init` for {name}, and export the rest as JSON");
        Error::refused(format!("`{name}` runs a task definition that the manifest does not describe"), fix)
    })?;
    let cluster = all.values().find_map(|it| it.service.as_ref()?["cluster"].as_str());
    Ok(export::ecspresso(export::Service {
        region: region
            .ok_or_else(|| Error::refused("ecspresso's config needs the region", "pass --region"))?
            .to_owned(),
        cluster: cluster.unwrap_or("default").to_owned(),
        request: own.service.clone(),
        deployment_group: own.deployment_group.clone(),
        app_spec: own.app_spec.clone(),
        task_definition,
    }))
}

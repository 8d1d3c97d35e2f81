//! `ecsmith import`

use std::path::{Path, PathBuf};

use ecsmith_convert::{self as convert, ComposeFiles, Imported, Servers, Variable};
use ecsmith_engine::Failure;
use ecsmith_manifest::Source;
use ecsmith_ops::Input;
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::files;
use crate::nearby::Nearby;
use crate::render::{count, table};
use crate::session::{self, Access};
use crate::ui::{Line, Ui, style};

const EXAMPLES: &str = "\
The manifest goes to standard output. What you must act on, its variables, and all that was changed or
left out go to standard error. Only `live` calls AWS, and it only reads.

Examples:
  ecsmith import task-definition web.json
  ecsmith import compose . -o ecsmith.yaml
  ecsmith import live --cluster prod --service api -o ecsmith.yaml && ecsmith up --adopt";

/// Write a manifest from another tool's files, or from what runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
    /// Write the manifest to this file
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite the file if it exists
    #[arg(long, global = true)]
    force: bool,
    /// Write the manifest even if `check` would refuse it
    #[arg(long, global = true)]
    unchecked: bool,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// An ECS task definition or a list of containers, in JSON or YAML
    TaskDefinition { path: PathBuf },
    /// A Compose project: its folder, or its files in order
    Compose {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// ecs-cli's parameters, which make the project one task [default: ecs-params.yml beside it]
        #[arg(long, value_name = "FILE")]
        ecs_params: Option<PathBuf>,
        /// Turn Postgres, MySQL and Redis containers into RDS databases and ElastiCache caches
        #[arg(long)]
        managed: bool,
    },
    /// A Copilot workspace, or one workload's manifest
    Copilot { path: PathBuf },
    /// An ecspresso config, or its folder
    Ecspresso { path: PathBuf },
    /// What `terraform show -json` prints, a state file, or HCL that calls Cloud Posse's service module
    Terraform {
        path: PathBuf,
        /// From a state, only the ECS service of this name. Repeat it for more
        #[arg(long, value_name = "NAME")]
        service: Vec<String>,
    },
    /// Services that are running, with all around them as existing infrastructure
    Live {
        /// The ECS cluster
        #[arg(long, value_name = "NAME")]
        cluster: String,
        /// Only this service. Repeat it for more
        #[arg(long, value_name = "NAME")]
        service: Vec<String>,
    },
}

pub async fn run(
    Args { kind, output, force, unchecked }: &Args,
    flags: &Flags,
    ui: &Ui,
) -> Result<Exit, Error> {
    let destination = Destination { file: output.as_deref(), force: *force, unchecked: *unchecked };
    let home = destination.folder();
    let imported = match kind {
        Kind::TaskDefinition { path } => convert::task_definition(path),
        Kind::Compose { paths, ecs_params, managed } => {
            let servers = if *managed { Servers::Managed } else { Servers::Containers };
            convert::compose(&ComposeFiles { paths, ecs_params: ecs_params.as_deref(), home, servers })
        }
        Kind::Copilot { path } => convert::copilot(path, home),
        Kind::Ecspresso { path } => convert::ecspresso(path, home),
        Kind::Terraform { path, service } => convert::terraform(path, service),
        Kind::Live { cluster, service } => {
            let nearby = Nearby::read(flags, None, ui).await?.without_region();
            return session::run_unnamed(&nearby, flags, Access::Read, ui, async |connection| {
                let reading = ecsmith_ops::running(&connection.aws, cluster, service);
                destination.deliver(
                    convert::live::import(connection.read(ui, "Reading services", reading).await?),
                    ui,
                )
            })
            .await;
        }
    };
    destination.deliver(imported, ui)
}

struct Destination<'a> {
    file: Option<&'a Path>,
    force: bool,
    unchecked: bool,
}

impl Destination<'_> {
    fn folder(&self) -> &Path {
        self.file.and_then(Path::parent).filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn deliver(&self, imported: Result<Imported, Failure>, ui: &Ui) -> Result<Exit, Error> {
        let Imported { manifest, variables, notes, cautions } =
            imported.map_err(|failure| Error::Refused(vec![failure]))?;
        let (mut faults, doubts) = self.errors(&manifest, &variables);
        if !faults.is_empty() && !self.unchecked {
            // One of these is often the cause.
            cautions.iter().for_each(|failure| ui.warn(failure));
            let failure =
                Failure::new("the source asks for what ECS or ecsmith would refuse, so nothing was written");
            faults.push(failure.fix("correct the source; or add --unchecked, and correct the manifest"));
            return Err(Error::Refused(faults));
        }
        match self.file {
            Some(file) => {
                files::write_new(file, &manifest, self.force)?;
                ui.show([Line::new("Wrote ").with(style::STRONG, file.display())]);
            }
            None => ui.show_text(&manifest),
        }
        let file = self.file.map(Path::to_string_lossy);
        ui.record(json!({"manifest": manifest, "file": file, "variables": variables, "notes": notes}));
        faults.iter().chain(&cautions).chain(&doubts).for_each(|failure| ui.warn(failure));
        if !variables.is_empty() {
            let rows = variables.iter().map(|it| {
                let hint = match (&it.origin, it.required) {
                    (Some(origin), _) => format!("is {origin}"),
                    (None, true) => format!("such as {}", it.example),
                    (None, false) => "has a default".to_owned(),
                };
                vec![Line::new(&it.name).indented(2), Line::styled(style::QUIET, hint)]
            });
            ui.say([
                Line::default(),
                Line::new(format_args!("It takes {}:", count(variables.len(), "variable"))),
            ]);
            ui.say(table(rows.collect()));
        }
        if !notes.is_empty() {
            ui.say([Line::default(), Line::new("Changed or left out:")]);
            ui.say(notes.iter().map(|it| {
                Line::styled(style::STRONG, &it.subject).plain(": ").plain(&it.message).indented(2)
            }));
        }
        Ok(Exit::Done)
    }

    /// What `check` says with each variable at its example: first what no value could mend, then the rest.
    fn errors(&self, manifest: &str, variables: &[Variable]) -> (Vec<Failure>, Vec<Failure>) {
        let source = Source::new("the manifest", manifest).in_folder(self.folder());
        let example = |name: &str| {
            variables.iter().find(|it| it.required && it.name == name).map(|it| it.example.clone())
        };
        let checked =
            ecsmith_ops::check(Input { source: &source, env: None, variables: &example, region: None });
        let errors = checked.diagnostics.into_iter().filter(|it| it.is_error());
        let failures =
            errors.map(|error| Failure::new(format!("{}: {}", error.path, error.message)).fix(error.fix));
        failures.partition(|it| {
            !variables.iter().any(|variable| it.to_string().contains(&format!("`{}`", variable.name)))
        })
    }
}

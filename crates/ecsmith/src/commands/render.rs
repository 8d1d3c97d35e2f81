//! `ecsmith render`

use std::collections::BTreeMap;

use ecsmith_engine::Failure;
use ecsmith_ops::Documents;
use serde_json::{Value, json};

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::session::{self, Access};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Offline, what only AWS knows is a stand-in, and a warning names it. `env` values are printed as they are.

Examples:
  ecsmith render web > web.json && aws ecs register-task-definition --cli-input-json file://web.json
  ecsmith render web --as service --live
  ecsmith render api --as appspec --live";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Document {
    /// For `aws ecs register-task-definition`
    TaskDefinition,
    /// For `aws ecs create-service`
    Service,
    /// For `aws ecs deploy`, under CodeDeploy
    Appspec,
}

/// Print a task definition, a service or an AppSpec for the AWS CLI
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The service or job [default: the only one]
    #[arg(value_name = "SERVICE|JOB")]
    name: Option<String>,
    /// Which document
    #[arg(long = "as", alias = "kind", value_enum, default_value_t = Document::TaskDefinition)]
    document: Document,
    /// Read the stack from AWS, for its real ids and the images that were released
    #[arg(long)]
    live: bool,
}

pub async fn run(Args { name, document, live }: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    with_documents(*live, flags, ui, |mut all, _| {
        let names = all.keys().cloned().collect::<Vec<_>>();
        let name = name.as_ref().or(names.first().filter(|_| names.len() == 1));
        let Some((name, own)) = name.and_then(|name| all.remove_entry(name)) else {
            let summary = name.map_or("no service or job was named".to_owned(), |it| {
                format!("the manifest has no service or job `{it}`")
            });
            return Err(Error::refused(summary, format!("name one of: {}", names.join(", "))));
        };
        let (found, lack) = match document {
            Document::TaskDefinition => (&own.task_definition, "runs a task definition that exists already"),
            Document::Service => (&own.service, "is a job, and has no service"),
            Document::Appspec => (&own.app_spec, "is not released by CodeDeploy, so it has no AppSpec"),
        };
        let found = found
            .as_ref()
            .ok_or_else(|| Error::refused(format!("`{name}` {lack}"), "choose another document with --as"))?;
        warn_of_stand_ins([(&own, found)], *live, ui);
        ui.show_json(found);
        ui.record(json!({"name": name, "document": found}));
        Ok(Exit::Done)
    })
    .await
}

/// `work` also gets the region, if that is known.
pub async fn with_documents(
    is_live: bool,
    flags: &Flags,
    ui: &Ui,
    work: impl FnOnce(BTreeMap<String, Documents>, Option<&str>) -> Result<Exit, Error>,
) -> Result<Exit, Error> {
    let file = ManifestFile::read(flags).await?;
    let mut prepared = file.prepare(ui)?;
    // Nothing is released, so what a rollback undid is shown as the file has it.
    prepared.undone = ecsmith_ops::Undone::Redone;
    if is_live {
        return session::run(&file, prepared.identity(), Access::Read, ui, async |session| {
            work(session.read(session.stack.documents(&prepared)).await?, Some(session.stack.region()))
        })
        .await;
    }
    let (all, assumed) =
        (prepared.documents().map_err(|error| Error::from_ops(error, None))?, prepared.assumptions());
    if !assumed.is_empty() {
        let warning = Failure::new(format!("without AWS, there are stand-ins for {}", assumed.join(", ")));
        ui.warn(&warning.fix("read the stack from AWS for the real ones"));
    }
    work(all, flags.region.as_ref().map(|it| it.as_str()).or(prepared.identity().region.as_deref()))
}

pub fn warn_of_stand_ins<'a>(
    documents: impl IntoIterator<Item = (&'a Documents, &'a Value)>,
    is_live: bool,
    ui: &Ui,
) {
    let shown = documents.into_iter().flat_map(|(all, one)| {
        let text = one.to_string();
        all.unknown.iter().map(ToString::to_string).filter(move |key| text.contains(key))
    });
    let keys = Vec::from_iter(shown.collect::<std::collections::BTreeSet<_>>());
    if !keys.is_empty() {
        let warning = Failure::new(format!("these stand where AWS needs their ids: {}", keys.join(", ")));
        ui.warn(&warning.fix(if is_live {
            "run `ecsmith up` first"
        } else {
            "read the stack from AWS once it is up"
        }));
    }
}

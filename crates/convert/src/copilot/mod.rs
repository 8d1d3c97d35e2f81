//! `import copilot`
//!
//! The workloads are converted once as they are written and once for each environment, and what differs
//! becomes that environment's overlay.

mod environment;
mod traffic;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ecsmith_engine::Failure;
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::draft::{Draft, Imported, identifier};
use crate::files;
use crate::json::{Json, difference, each_text, entry, overlay};
use crate::placeholders::with_real_places;
use crate::variables::{pattern, reference};

const ON_ECS: [&str; 4] = ["Load Balanced Web Service", "Backend Service", "Worker Service", "Scheduled Job"];
/// Keys of a section that exclude each other, so that an environment's choice drops the other.
const EITHER_OR: [(&str, &str, &str); 2] = [("image", "location", "build"), ("count", "spot", "range")];

struct Workspace {
    application: String,
    /// Whether `.workspace` named the application, so that its DNS names are known.
    is_named: bool,
    /// What the paths of Dockerfiles are relative to.
    root: PathBuf,
    home: PathBuf,
    workloads: Vec<Value>,
    environments: BTreeMap<String, Value>,
}

/// `path` is a workspace, its `copilot` folder, or one workload's manifest. `home` is the new manifest's folder.
pub fn copilot(path: &Path, home: &Path) -> Result<Imported, Failure> {
    let mut notes = Draft::default();
    let workspace = Workspace::read(path, home, &mut notes)?;
    let mut draft = workspace.convert(None);
    draft.hear(notes);
    let base = draft.manifest.clone();
    for name in workspace.environment_names() {
        let own = workspace.convert(Some(name));
        *entry(entry(&mut draft.manifest, "environments"), &identifier(name)) =
            difference(&base, &own.manifest);
        draft.hear(own);
    }
    Ok(draft.finish(&format!("Copilot's {}", workspace.application)))
}

impl Workspace {
    fn read(path: &Path, home: &Path, draft: &mut Draft) -> Result<Self, Failure> {
        let manifest_in = |folder: &Path| {
            ["manifest.yml", "manifest.yaml"].map(|it| folder.join(it)).into_iter().find(|it| it.is_file())
        };
        let one = if path.is_dir() { manifest_in(path) } else { Some(path.to_owned()) };
        let folder = match &one {
            Some(file) => files::folder_of(file).join(".."),
            None if path.join("copilot").is_dir() => path.join("copilot"),
            None => path.to_owned(),
        };
        let is_workspace = folder.join(".workspace").is_file() || files::name_of(&folder) == "copilot";
        let under = |folder: &Path| {
            files::children(folder).iter().filter_map(|it| manifest_in(it)).collect::<Vec<_>>()
        };
        let mut paths = one.clone().map_or_else(|| under(&folder), |file| vec![file]);
        paths.extend(
            under(&folder.join("environments")).into_iter().filter(|_| is_workspace || one.is_none()),
        );
        let application =
            files::yaml(&folder.join(".workspace")).map(|it| it["application"].text()).unwrap_or_default();
        let root = match &one {
            Some(file) if !is_workspace => files::folder_of(file).to_owned(),
            _ => folder.join(".."),
        };
        let (workloads, environments, is_named) = (Vec::new(), BTreeMap::new(), !application.is_empty());
        let mut workspace =
            Self { application, is_named, root, home: home.to_owned(), workloads, environments };
        let mut refusals = Vec::new();
        for path in paths {
            let mut manifest = files::yaml(&path)?;
            // Early versions called a service an app.
            let (name, kind) = (manifest["name"].text(), manifest["type"].text().replace(" App", " Service"));
            manifest.put("type", kind.as_str());
            if files::folder_of(&path).join("addons").is_dir()
                || files::folder_of(&path).join("overrides").is_dir()
            {
                draft.note(&name, "its addons and overrides are left out: they are CloudFormation, so keep them as a stack and look up its outputs");
            }
            match kind.as_str() {
                kind if ON_ECS.contains(&kind) => workspace.workloads.push(manifest),
                "Environment" => drop(workspace.environments.insert(name, manifest)),
                _ => refusals.push((name.clone(), refusal(&name, &kind, &manifest, &path))),
            }
        }
        let Some(first) = workspace.workloads.first() else {
            let only_environments = workspace.environments.keys().next().map(|name| {
                Failure::new(format!("`{name}` is an Environment, and there is no workload to run in it"))
                    .fix("import the whole workspace, or a service's manifest in it")
            });
            let nothing = Failure::new(format!("{} holds no Copilot manifest", path.display()))
                .fix("give the folder that holds `copilot/`");
            return Err(refusals
                .into_iter()
                .map(|(_, failure)| failure)
                .chain(only_environments)
                .next()
                .unwrap_or(nothing));
        };
        if !is_named {
            workspace.application = first["name"].text();
        }
        refusals
            .into_iter()
            .for_each(|(name, failure)| draft.note(name, format!("it is left out: {}", failure.summary)));
        Ok(workspace)
    }

    fn environment_names(&self) -> BTreeSet<&String> {
        let overridden = self.workloads.iter().flat_map(|it| it["environments"].as_object());
        overridden.flat_map(|all| all.keys()).chain(self.environments.keys()).collect()
    }

    fn convert(&self, env: Option<&str>) -> Draft {
        let mut draft = Draft::named(&self.application);
        let mut settings = env.and_then(|env| self.environments.get(env)).cloned().unwrap_or_default();
        self.substitute(&mut settings, env);
        let manifests = self.workloads.iter().map(|manifest| {
            let mut manifest = manifest.clone();
            let mut over =
                manifest.pull("environments").members().remove(env.unwrap_or_default()).unwrap_or(json!({}));
            for (section, one, other) in EITHER_OR {
                for (chosen, dropped) in [(one, other), (other, one)] {
                    if !over[section][chosen].is_null() {
                        manifest.pull(&format!("{section}.{dropped}"));
                    }
                }
            }
            overlay(&mut manifest, over.take().members().into());
            self.substitute(&mut manifest, env);
            manifest
        });
        let manifests: Vec<_> = manifests.collect();
        let is_any_private = manifests
            .iter()
            .any(|it| !["", "public"].contains(&it["network"]["vpc"]["placement"].text().as_str()));
        let names: Vec<_> = manifests.iter().map(|it| identifier(&it["name"].text())).collect();
        for manifest in manifests {
            workload::add(manifest, self, &names, is_any_private, &mut draft);
        }
        let first = self.environment_names().first().map(|name| name.as_str());
        traffic::tell_apart(&format!("{}.{}", env.or(first).unwrap_or("env"), self.application), &mut draft);
        if let Some(env) = env.filter(|_| self.is_named) {
            draft.manifest.put("namespace", format!("{env}.{}.local", self.application));
        }
        environment::apply(env.unwrap_or_default(), settings, is_any_private, &mut draft);
        draft
    }

    fn substitute(&self, manifest: &mut Value, env: Option<&str>) {
        static USE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\?\$\{([A-Za-z_]\w*)\}"));
        // The other environments override what the first one's name leaves in the base.
        let env = env.or(self.environment_names().first().map(|name| name.as_str()));
        each_text(manifest, &mut |_, text| {
            let replaced = USE.replace_all(text, |found: &Captures<'_>| match (&found[1], env) {
                _ if found[0].starts_with('\\') => found[0][1..].to_owned(),
                ("COPILOT_APPLICATION_NAME", _) if self.is_named => self.application.clone(),
                ("COPILOT_ENVIRONMENT_NAME", Some(env)) => env.to_owned(),
                (name, _) => reference(name, None),
            });
            *text = with_real_places(&replaced);
        });
    }
}

fn refusal(name: &str, kind: &str, manifest: &Value, path: &Path) -> Failure {
    let (summary, fix) = match kind {
        "Request-Driven Web Service" => (
            format!("`{name}` is a {kind}, which runs on App Runner and not on ECS"),
            "to move it to ECS, change its `type` to Load Balanced Web Service, and import that",
        ),
        "Static Site" => (
            format!("`{name}` is a {kind}, which is S3 and CloudFront and does not run on ECS"),
            "leave it where it is",
        ),
        "" if manifest["stages"].is_array() => (
            format!("`{name}` is a pipeline, and not a workload"),
            "have your pipeline run `ecsmith up` or `ecsmith deploy`",
        ),
        _ => (
            format!("{} is not the manifest of a Copilot workload: its `type` is `{kind}`", path.display()),
            "check the path",
        ),
    };
    Failure::new(summary).fix(fix)
}

/// CloudFormation's exports have no lookup, so each becomes a variable.
fn imported(value: Value, draft: &mut Draft) -> Value {
    let Some(export) = value["from_cfn"].as_str() else { return value };
    let stand_in = draft.stand_in(export, &crate::variables::without_variables(export));
    draft.note(
        export,
        format!("this export is now {stand_in}; `${{cloudformation:STACK.Output}}` would look it up"),
    );
    stand_in.into()
}

//! A project's files, found and merged as Compose does it.

use std::path::{Path, PathBuf};

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use super::ComposeFiles;
use super::interpolation::{Values, env_file, interpolate};
use super::tags::{self, REPLACES};
use crate::draft::Draft;
use crate::files;
use crate::json::{Json, each_text, entry, overlay};

const USUAL_NAMES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
/// An override adds to these lists. It replaces any other.
const ADDED_TO: [&str; 9] =
    ["ports", "expose", "volumes", "links", "cap_add", "cap_drop", "devices", "env_file", "secrets"];
/// These may be written as lists, and merge as maps.
const MAPS: [&str; 5] = ["environment", "labels", "sysctls", "depends_on", "networks"];
const LONGEST_CHAIN: usize = 16;

pub struct Project {
    pub name: String,
    pub origin: String,
    pub folder: PathBuf,
    pub home: PathBuf,
    pub document: Value,
    /// Those of `.env`.
    pub values: Values,
    pub params: Option<Value>,
}

impl Project {
    pub fn read(given: &ComposeFiles<'_>, draft: &mut Draft) -> Result<Self, Failure> {
        let paths = match given.paths {
            [folder] if folder.is_dir() => in_folder(folder)?,
            paths => paths.to_vec(),
        };
        let folder = paths.first().map_or(Path::new("."), |path| files::folder_of(path)).to_owned();
        let dotenv = folder.join(".env");
        let values = if dotenv.is_file() { env_file(&files::text(&dotenv)?) } else { Values::new() };
        let mut document = json!({});
        for path in &paths {
            merge(&mut document, load(path, &values, 0)?);
        }
        let beside = Some(folder.join("ecs-params.yml")).filter(|path| path.is_file());
        if given.ecs_params.is_none() && beside.is_some() {
            draft.note("ecs-params.yml", "it is beside the Compose file, so it is used, as ecs-cli would");
        }
        let params = given
            .ecs_params
            .map(Path::to_owned)
            .or(beside)
            .map(|path| interpolated(&path, &values))
            .transpose()?;
        let names: Vec<_> = paths.iter().map(|path| files::name_of(path)).collect();
        Ok(Self {
            name: document.pull("name").or(files::name_of(&folder)).text(),
            origin: names.join(" and "),
            home: given.home.to_owned(),
            folder,
            document,
            values,
            params,
        })
    }

    /// Of `volumes` and `networks`, the services have taken what carries over.
    pub fn list_the_rest(&mut self, draft: &mut Draft) {
        let mut rest = self.document.take().members();
        rest.retain(|key, _| key != "version" && (!key.starts_with("x-") || key.starts_with("x-aws-")));
        let reasons = [
            ("networks", "the stack has one VPC, and `allow` says who reaches whom"),
            ("volumes", "a named volume becomes an EFS file system, whatever its driver"),
            (
                "secrets configs",
                "ECS mounts no files; use `secrets`, which sets variables, or put the file in the image",
            ),
            (
                "x-aws-loadbalancer",
                "the stack makes its own; name a listener under `load_balancers` to use yours",
            ),
        ];
        draft.leftovers(&self.origin, rest.into(), &reasons);
    }
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let is_compose = |path: &PathBuf| {
        let name = files::name_of(path);
        name.contains("compose")
            && !name.contains(".override.")
            && (name.ends_with(".yml") || name.ends_with(".yaml"))
    };
    let others: Vec<_> = files::children(folder).into_iter().filter(is_compose).collect();
    let usual = USUAL_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    let main = usual.or(others.first().filter(|_| others.len() == 1).cloned()).ok_or_else(|| {
        let how_many = if others.is_empty() { "no" } else { "more than one" };
        Failure::new(format!("{} holds {how_many} Compose file", folder.display()))
            .fix("name the files themselves, in order")
    })?;
    let over = ["override.yaml", "override.yml"]
        .map(|end| main.with_extension(end))
        .into_iter()
        .find(|it| it.is_file());
    Ok([main].into_iter().chain(over).collect())
}

fn interpolated(path: &Path, values: &Values) -> Result<Value, Failure> {
    let mut document = files::parse_yaml(path, &tags::into_keys(&files::text(path)?))?;
    each_text(&mut document, &mut |_, text| *text = interpolate(text, values));
    Ok(document)
}

/// One file, with what it includes and what its services extend.
fn load(path: &Path, values: &Values, depth: usize) -> Result<Value, Failure> {
    if depth > LONGEST_CHAIN {
        return Err(endless(path));
    }
    let mut own = interpolated(path, values)?;
    // The first format had its services at the top.
    if own["services"].is_null()
        && own
            .as_object()
            .is_some_and(|all| all.values().any(|it| it["image"].is_string() || !it["build"].is_null()))
    {
        own = json!({"services": own});
    }
    let mut document = json!({});
    for included in own.pull("include").items() {
        for name in included["path"].clone().or(included).items() {
            merge(&mut document, load(&files::folder_of(path).join(name.text()), values, depth + 1)?);
        }
    }
    let services = own.pull("services");
    if let Some(name) = services.as_object().and_then(|all| all.keys().find(|name| name.contains('!'))) {
        let failure = Failure::new(format!(
            "{}: `{}` is on a whole service, and ecsmith reads it only on a service's keys",
            path.display(),
            name.replace('!', ": !")
        ));
        return Err(failure.fix("run `docker compose config`, save what it prints, and import that"));
    }
    for name in services.as_object().into_iter().flat_map(|all| all.keys()) {
        *entry(entry(&mut own, "services"), name) = extended(name, &services, path, values, depth)?;
    }
    merge(&mut document, own);
    Ok(document)
}

fn extended(
    name: &str,
    services: &Value,
    path: &Path,
    values: &Values,
    depth: usize,
) -> Result<Value, Failure> {
    let mut own = services[name].clone();
    if depth > LONGEST_CHAIN {
        return Err(endless(path));
    }
    if !own.is_object() {
        return Err(Failure::new(format!(
            "{}: there is no service `{name}` with any settings",
            path.display()
        ))
        .fix("correct the file"));
    }
    let replaced = tags::take(&mut own);
    own.put(REPLACES, replaced);
    for key in MAPS {
        let map = as_map(own.pull(key));
        own.put(key, map);
    }
    let parent = own.pull("extends");
    let parent_name = parent["service"].clone().or(parent.text()).text();
    let mut service = match parent["file"].as_str().map(|file| files::folder_of(path).join(file)) {
        _ if parent.is_null() => json!({}),
        Some(other) => {
            extended(&parent_name, &interpolated(&other, values)?["services"], &other, values, depth + 1)?
        }
        None => extended(&parent_name, services, path, values, depth + 1)?,
    };
    service.pull(REPLACES);
    merge_service(&mut service, own);
    Ok(service)
}

fn endless(path: &Path) -> Failure {
    Failure::new(format!(
        "{}: `extends` or `include` goes on for more than {LONGEST_CHAIN} levels",
        path.display()
    ))
    .fix("break the circle")
}

/// `[A=1, B]` as `{A: 1, B: null}`.
pub fn as_map(value: Value) -> Value {
    let Value::Array(items) = value else { return value };
    let pair = |text: String| {
        text.split_once('=').map_or((text.clone(), Value::Null), |(name, it)| (name.to_owned(), it.into()))
    };
    items.iter().map(|item| pair(item.text())).collect()
}

fn merge(document: &mut Value, mut over: Value) {
    for (name, service) in over.pull("services").members() {
        merge_service(entry(entry(document, "services"), &name), service);
    }
    overlay(document, over.members().into());
}

fn merge_service(service: &mut Value, mut over: Value) {
    over[REPLACES].clone().items().iter().for_each(|path| drop(service.pull(&path.text())));
    for key in ADDED_TO {
        service.add(key, over.pull(key).items());
    }
    for key in MAPS {
        over.pull(key).members().into_iter().for_each(|(name, it)| *entry(entry(service, key), &name) = it);
    }
    overlay(service, over);
}

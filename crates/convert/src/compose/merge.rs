//! Lays one Compose file, or service, over another.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::interpolation::fields;
use crate::json::{Json, entry};
use crate::variables::MARK;

const RESET: &str = "!reset";
pub const OVERRIDE: &str = "!override";

/// Gives each key that has two forms the one in which it merges.
pub fn normalize(service: &mut Value) {
    let pairs = |list: Value| {
        let pair = |text: String| match fields(&text, '=')[0].len() {
            end if end < text.len() => (text[..end].to_owned(), text[end + 1..].into()),
            _ => (text, Value::Null),
        };
        list.items().iter().map(|item| pair(item.text())).collect()
    };
    let names = |list: Value| list.items().iter().map(|name| (name.text(), json!({}))).collect();
    reshape(service, "build", Value::is_string, |context| json!({"context": context}));
    reshape(service, "extends", Value::is_string, |name| json!({"service": name}));
    ["environment", "labels", "sysctls"]
        .into_iter()
        .for_each(|key| reshape(service, key, Value::is_array, pairs));
    ["depends_on", "networks"].into_iter().for_each(|key| reshape(service, key, Value::is_array, names));
    for key in ["env_file", "dns", "dns_search", "tmpfs"] {
        reshape(service, key, Value::is_string, |one| json!([one]));
    }
    if let Some(build) = member(service, "build") {
        reshape(build, "args", Value::is_array, pairs);
    }
    let hosts = |map: Value| {
        let each = |(name, all): (String, Value)| {
            all.items().into_iter().map(move |it| format!("{name}={}", it.text()))
        };
        map.members().into_iter().flat_map(each).collect()
    };
    reshape(service, "extra_hosts", Value::is_object, hosts);
}

fn member<'v>(value: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    let found = untagged(value).get_mut(key)?;
    found.get(RESET).is_none().then(|| untagged(found))
}

fn untagged(value: &mut Value) -> &mut Value {
    if value.get(OVERRIDE).is_some() { &mut value[OVERRIDE] } else { value }
}

fn reshape(service: &mut Value, key: &str, applies: fn(&Value) -> bool, change: impl Fn(Value) -> Value) {
    if let Some(value) = member(service, key).filter(|it| applies(it)) {
        *value = change(value.take());
    }
}

/// `key` is the one that holds both.
pub fn merge(base: &mut Value, key: &str, mut over: Value) {
    if over.get(OVERRIDE).is_some() {
        (*base, over) = (Value::Null, over[OVERRIDE].take());
    }
    if key == "logging"
        && !base["driver"].is_null()
        && !over["driver"].is_null()
        && base["driver"] != over["driver"]
    {
        *base = Value::Null;
    }
    match (base, over) {
        (base, Value::Object(members)) => {
            if !base.is_object() {
                *base = json!({});
            }
            for (name, value) in members {
                match value {
                    _ if value.get(RESET).is_some() => {
                        drop(base.as_object_mut().map(|all| all.remove(&name)))
                    }
                    Value::Null if ["environment", "args"].contains(&key) => {
                        *entry(base, &name) = Value::Null
                    }
                    _ => merge(entry(base, &name), &name, value),
                }
            }
        }
        (Value::Array(items), Value::Array(more)) if !["command", "entrypoint", "test"].contains(&key) => {
            let mut places =
                BTreeMap::from_iter(items.iter().enumerate().map(|(place, it)| (identity(key, it), place)));
            for item in more {
                match *places.entry(identity(key, &item)).or_insert(items.len()) {
                    place if place < items.len() => items[place] = item,
                    _ => items.push(item),
                }
            }
        }
        (_, Value::Null) if !["command", "entrypoint"].contains(&key) => {}
        (base, over) => *base = over,
    }
}

/// An item replaces an earlier one that is the same in this.
fn identity(key: &str, item: &Value) -> String {
    match (key, item) {
        ("volumes" | "devices", Value::String(text)) => {
            fields(text, ':').into_iter().take(2).next_back().unwrap_or_default().to_owned()
        }
        ("volumes" | "devices", long) if long["target"].is_string() => long["target"].text(),
        ("env_file", _) => item["path"].clone().or(item.clone()).text().trim_start_matches("./").to_owned(),
        _ => item.to_string(),
    }
}

/// Puts `folder` before each relative path of a service from a file in another folder.
pub fn rebase(service: &mut Value, folder: &Path) {
    let moved = |path: &mut Value| {
        if let Some(text) = path
            .as_str()
            .filter(|it| !it.starts_with(['/', '~', MARK]) && !it.contains("://") && !it.starts_with("git@"))
        {
            *path = format!("./{}/{text}", folder.display()).into();
        }
    };
    if let Some(build) = member(service, "build").filter(|it| it.is_object()) {
        build["context"] = build["context"].take().or(".");
        moved(&mut build["context"]);
    }
    for file in member(service, "env_file").and_then(Value::as_array_mut).into_iter().flatten() {
        moved(if file.is_object() { &mut file["path"] } else { file });
    }
    for mount in member(service, "volumes").and_then(Value::as_array_mut).into_iter().flatten() {
        if mount["type"] == "bind" {
            moved(&mut mount["source"]);
        } else if mount.as_str().is_some_and(|it| it.starts_with('.')) {
            moved(mount);
        }
    }
}

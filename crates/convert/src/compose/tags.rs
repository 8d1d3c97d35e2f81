//! Compose's `!reset` and `!override`, which make a key replace what it would be merged with.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::json::{Json, entry};
use crate::variables::pattern;

/// The member of a service that lists the paths of its tagged keys.
pub const REPLACES: &str = "!replaces";

/// Moves each tag into its key, since the YAML reader drops tags.
pub fn into_keys(text: &str) -> String {
    static TAGGED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)(^ *|[{,] *)([\w-]+): +(!reset|!override)\b"));
    TAGGED.replace_all(text, "$1$2$3:").into_owned()
}

/// Takes the tags out of the keys again, and returns those keys' paths.
pub fn take(value: &mut Value) -> Vec<String> {
    let mut paths = Vec::new();
    if !value.is_object() {
        return paths;
    }
    for (name, mut member) in std::mem::replace(value, serde_json::Map::new().into()).members() {
        if let Some(name) = name.strip_suffix("!reset") {
            paths.push(name.to_owned());
        } else if let Some(name) = name.strip_suffix("!override") {
            paths.push(name.to_owned());
            *entry(value, name) = member;
        } else {
            paths.extend(take(&mut member).into_iter().map(|inner| format!("{name}.{inner}")));
            *entry(value, &name) = member;
        }
    }
    paths
}

//! Compose's variables, and the files that give them values.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::draft::{is_secret_name, is_secret_value};
use crate::variables::{MARK, pattern, reference};

pub type Values = BTreeMap<String, String>;

pub fn env_file(text: &str) -> Values {
    let pairs = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, value) = line.trim_start_matches("export ").split_once('=')?;
        let value = value.trim();
        let quoted =
            ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
        let bare = || value.split(" #").next().unwrap_or_default().trim_end();
        Some((name.trim().to_owned(), quoted.unwrap_or_else(bare).to_owned()))
    });
    pairs.collect()
}

/// A value from `.env` becomes the default, unless it looks like a secret: that file is kept out of Git.
pub fn from_environment(name: &str, default: Option<&str>, values: &Values) -> String {
    let is_fit =
        |value: &&String| !is_secret_name(name) && !is_secret_value(value) && !value.contains(['}', '$']);
    match values.get(name) {
        Some(value) => reference(name, Some(value).filter(is_fit).map(String::as_str)),
        None => reference(name, default),
    }
}

pub fn interpolate(text: &str, values: &Values) -> String {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?::?([-?+])((?:[^{}]|\{[^{}]*\})*))?\}")
    });
    let replaced = USE.replace_all(text, |found: &Captures<'_>| {
        let Some(name) = found.get(1).or(found.get(2)).map(|name| name.as_str()) else {
            return "$".to_owned();
        };
        let operand = found.get(4).map(|it| interpolate(it.as_str(), values));
        match (found.get(3).map(|it| it.as_str()), operand) {
            (Some("?"), Some(message)) if !values.contains_key(name) => {
                format!("{MARK}{{{name}:?{message}}}")
            }
            (Some("+"), Some(other)) => {
                if values.contains_key(name) {
                    other
                } else {
                    String::new()
                }
            }
            (Some("-"), default) => from_environment(name, default.as_deref(), values),
            _ => from_environment(name, None, values),
        }
    });
    replaced.into_owned()
}

/// Splits at the colons that are outside variables and brackets.
pub fn fields(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_between = |character| {
        depth += i32::from(matches!(character, '{' | '[')) - i32::from(matches!(character, '}' | ']'));
        character == ':' && depth <= 0
    };
    text.split(is_between).collect()
}

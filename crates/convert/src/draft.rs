//! A manifest that is being put together, with what its reader should know.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::json::{Json, each_text, pruned};
use crate::variables::{self, Variable, has_any, pattern, without_variables};
use crate::yaml;

#[derive(Debug, Serialize)]
pub struct Imported {
    pub manifest: String,
    pub variables: Vec<Variable>,
    /// What was changed, or could not be carried over.
    pub notes: Vec<Note>,
    /// What could do harm if it were passed over.
    pub cautions: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// A service, a container or a key, as the source names it.
    pub subject: String,
    pub message: String,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub manifest: Value,
    pub notes: Vec<Note>,
    pub cautions: Vec<Note>,
}

impl Draft {
    pub fn named(name: &str) -> Self {
        let mut draft = Self::default();
        draft.manifest.put("name", identifier(name).chars().take(60).collect::<String>());
        draft
    }

    pub fn note(&mut self, subject: impl AsRef<str>, message: impl AsRef<str>) {
        let note = Note { subject: shown(subject.as_ref()), message: shown(message.as_ref()) };
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn caution(&mut self, subject: &str, message: impl Into<String>) {
        self.cautions.push(Note { subject: shown(subject), message: message.into() });
    }

    /// Lists what nobody has taken out of `rest`. `reasons` are by the start of a key's path.
    pub fn leftovers(&mut self, subject: &str, rest: Value, reasons: &[(&str, &str)]) {
        fn paths(value: Value, path: &str, reasons: &[(&str, &str)]) -> Vec<String> {
            match value {
                Value::Object(members)
                    if !reasons.iter().any(|(keys, _)| keys.split(' ').any(|key| key == path)) =>
                {
                    let dot = if path.is_empty() { "" } else { "." };
                    members
                        .into_iter()
                        .flat_map(|(name, it)| paths(it, &format!("{path}{dot}{name}"), reasons))
                        .collect()
                }
                Value::Null | Value::Bool(false) => Vec::new(),
                _ => vec![path.to_owned()],
            }
        }
        for path in paths(pruned(rest), "", reasons) {
            let reason = reasons.iter().find(|(keys, _)| keys.split(' ').any(|key| key == path));
            let reason = reason.map_or("the manifest has nothing like it", |(_, reason)| reason);
            self.note(subject, format!("`{path}` is left out: {reason}"));
        }
    }

    pub fn finish(mut self, origin: &str) -> Imported {
        let variables = variables::settle(&mut self.manifest);
        let mut secrets = Vec::new();
        each_text(&mut self.manifest, &mut |path, text| {
            secrets.extend(is_secret(path, text).then(|| path.join(".")));
        });
        secrets.dedup();
        for path in secrets {
            let advice = "looks like a secret, which anyone who reads the file or the task definition would see; move it to `secrets`";
            self.caution(&path, advice);
        }
        let mut comments = vec![format!("Imported from {origin}.")];
        let required: Vec<_> = variables.iter().filter(|it| it.required).map(|it| it.name.as_str()).collect();
        comments.extend(required.chunks(4).enumerate().map(|(index, names)| {
            format!("{} {}", if index == 0 { "It needs the variables" } else { "and" }, names.join(", "))
        }));
        let manifest = yaml::document(&comments, &self.manifest);
        Imported { manifest, variables, notes: self.notes, cautions: self.cautions }
    }
}

fn shown(text: &str) -> String {
    text.replace(variables::MARK, "$")
}

/// Text as a name that a manifest takes.
pub(crate) fn identifier(text: &str) -> String {
    let plain = if has_any(text) { without_variables(text).to_lowercase() } else { text.to_owned() };
    let name = plain.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '-', "-");
    let name = name.trim_start_matches(['-', '_']);
    if name.is_empty() { "app".to_owned() } else { name.to_owned() }
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)passw|secret|token|credential|(api|access|private|license|app)[_-]?key|(^|_)(pass|pwd?)($|_)",
        )
    });
    static POINTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)[_-](file|path|arn|name|id|url|ttl|enabled)$"));
    SECRET.is_match(name) && !POINTER.is_match(name)
}

pub(crate) fn is_secret_value(text: &str) -> bool {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"://[^/:@\s]+:[\w%!*.~+-]+@|(AKIA|ASIA)[A-Z0-9]{16}|PRIVATE KEY-----|gh[pousr]_\w{30}|xox[abp]-\w|sk_live_\w|(?i)--password[= ]\w",
        )
    });
    SHAPE.is_match(text)
}

fn is_secret(path: &[&str], text: &str) -> bool {
    let is_named = matches!(path, [.., "env" | "options" | "args" | "labels", name] if is_secret_name(name));
    let is_a_value = (!has_any(text) || text.contains(":-") && !text.contains(":-}"))
        && !["", "true", "false", "yes", "no", "0", "1"].contains(&text)
        && !text.starts_with("arn:");
    is_named && is_a_value || is_secret_value(text)
}

//! A JSON value as people would write it.

use serde_json::Value;

use crate::ui::{escape_json, is_unsafe};

/// A value on one line. Text is quoted only where its ends or its characters would otherwise be unclear.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => "(none)".to_owned(),
        Value::String(string) if is_clear(string) => string.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(member).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().filter(|(_, value)| !value.is_null());
            let members: Vec<_> = members.map(|(name, value)| format!("{name}: {}", member(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
        _ => escape_json(&value.to_string()),
    }
}

fn member(value: &Value) -> String {
    match value {
        Value::String(string) if string.contains([',', ';']) => escape_json(&value.to_string()),
        _ => text(value),
    }
}

fn is_clear(string: &str) -> bool {
    let is_ambiguous =
        string.is_empty() || string == "(none)" || string.starts_with('"') || string.contains("  ");
    !is_ambiguous && string.trim() == string && !string.contains(is_unsafe)
}

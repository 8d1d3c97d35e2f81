//! The fields of one change. Values are never cut short.

use std::collections::BTreeMap;

use ecsmith_engine::Field;
use serde_json::Value;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::ui::{Line, escape_json, is_unsafe, style};

const GAP: usize = 2;
const STEP: usize = 2;

/// A new resource's settings, as many to a line as fit. Those with a parent in common follow it.
pub fn settings<'a>(fields: impl Iterator<Item = &'a Field>, width: usize) -> Vec<Line> {
    let mut groups = BTreeMap::<&str, Vec<(&str, &Field)>>::new();
    for field in fields {
        let (parent, name) = split(&field.path);
        groups.entry(parent).or_default().push((name, field));
    }
    let mut top = Vec::new();
    let mut nested = Vec::new();
    for (parent, members) in groups {
        if parent.is_empty() || members.len() == 1 {
            top.extend(members.iter().map(|(_, field)| (field.path.as_str(), *field)));
        } else {
            nested.extend(pack(Some(parent), &members, width));
        }
    }
    let mut lines = pack(None, &top, width);
    lines.extend(nested);
    lines
}

/// A tag's key may have dots of its own.
fn split(path: &str) -> (&str, &str) {
    let tag = path.strip_prefix("tags.").map(|key| ("tags", key));
    tag.or_else(|| path.rsplit_once('.')).unwrap_or(("", path))
}

fn pack(parent: Option<&str>, members: &[(&str, &Field)], width: usize) -> Vec<Line> {
    let margin = if parent.is_some() { STEP } else { 0 };
    let mut lines: Vec<_> =
        parent.map(|parent| Line::styled(style::QUIET, format_args!("{parent}:"))).into_iter().collect();
    let mut lists = Vec::new();
    for (name, field) in members {
        let label = Line::styled(style::QUIET, format_args!("{name}="));
        let setting = label.clone().plain(text(&field.after));
        match (&field.after, lines.last_mut()) {
            (Value::Array(items), _) if items.len() > 1 && margin + setting.width() > width => {
                lists.push(label.indented(margin));
                lists.extend(items.iter().map(|item| Line::new(text(item)).indented(margin + STEP)));
            }
            (_, Some(last)) if last.width() + GAP + setting.width() <= width => {
                *last = std::mem::take(last).append(setting.indented(GAP));
            }
            _ => lines.push(setting.indented(margin)),
        }
    }
    lines.extend(lists);
    lines
}

/// One field of an update, as `before → after`.
pub fn difference(Field { path, before, after }: &Field, width: usize) -> Vec<Line> {
    let label = Line::new(format_args!("{path}:"));
    let side = |value: &Value, colour| {
        Line::styled(if value.is_null() { style::QUIET } else { colour }, text(value))
    };
    let (old, new) = (side(before, style::REMOVED), side(after, style::ADDED));
    let inline = label.clone().plain(" ").append(old.clone()).plain(" → ").append(new.clone());
    let fits = inline.width() <= width;
    let body = match (items(before), items(after)) {
        (Some(before), Some(after)) if !fits || before.len().min(after.len()) > 1 => {
            list_difference(before, after)
        }
        _ if fits => return vec![inline],
        _ => vec![old.indented(2), Line::new("→ ").append(new)],
    };
    [label].into_iter().chain(body.into_iter().map(|line| line.indented(STEP))).collect()
}

fn items(value: &Value) -> Option<&[Value]> {
    match value {
        Value::Array(items) => Some(items),
        Value::Null => Some(&[]),
        _ => None,
    }
}

/// Every item in order, since the order can be the whole change.
fn list_difference(before: &[Value], after: &[Value]) -> Vec<Line> {
    let (before, after): (Vec<_>, Vec<_>) =
        (before.iter().map(text).collect(), after.iter().map(text).collect());
    let edits = capture_diff_slices(Algorithm::Myers, &before, &after);
    let changes = edits.iter().flat_map(|edit| edit.iter_changes(&before, &after));
    let lines = changes.map(|change| {
        let colour = match change.tag() {
            ChangeTag::Delete => style::REMOVED,
            ChangeTag::Equal => style::QUIET,
            ChangeTag::Insert => style::ADDED,
        };
        Line::styled(colour, format_args!("{} {}", change.tag(), change.value()))
    });
    lines.collect()
}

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

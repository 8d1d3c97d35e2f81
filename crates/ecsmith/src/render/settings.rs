//! A new resource's settings, packed into few lines. Values are never cut short.

use std::collections::BTreeMap;

use ecsmith_engine::Field;
use serde_json::Value;

use super::value::text;
use crate::ui::{Line, style};

const GAP: usize = 2;
const STEP: usize = 2;

/// A value, under what is left of its path.
type Setting<'a> = (&'a str, &'a Value);

pub fn lines<'a>(fields: impl Iterator<Item = &'a Field>, width: usize) -> Vec<Line> {
    let settings = fields.map(|field| (field.path.as_str(), &field.after));
    block(None, settings.collect(), 0, width)
}

/// For a few that have no parents: in their order, and on the line of `title` if they all fit there.
pub fn after(title: Line, fields: &[Field], margin: usize, width: usize) -> Vec<Line> {
    let settings = fields
        .iter()
        .map(|it| Line::styled(style::QUIET, format_args!("{}=", it.path)).plain(text(&it.after)));
    let whole = settings.clone().fold(title.clone(), |line, setting| line.append(setting.indented(GAP)));
    if whole.width() <= width {
        return vec![whole];
    }
    let mut lines = Vec::<Line>::new();
    for setting in settings {
        match lines.last_mut().filter(|last| last.width() + GAP + setting.width() <= width) {
            Some(last) => *last = std::mem::take(last).append(setting.indented(GAP)),
            None => lines.extend(setting.indented(margin).wrapped(width)),
        }
    }
    [vec![title], lines].concat()
}

/// The settings that stand alone, and then a block for each parent that several share.
fn block(label: Option<&str>, settings: Vec<Setting<'_>>, depth: usize, width: usize) -> Vec<Line> {
    let mut by_parent = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in settings {
        by_parent.entry(path.split('.').next()).or_default().push((path, value));
    }
    let margin = (depth + usize::from(label.is_some())) * STEP;
    let (mut alone, mut blocks) = (Vec::new(), Vec::new());
    for family in by_parent.into_values() {
        match common_parent(&family) {
            Some(parent) => {
                let members = family.iter().map(|(path, value)| (&path[parent.len() + 1..], *value));
                blocks.extend(block(Some(parent), members.collect(), margin / STEP, width));
            }
            None => alone.extend(family),
        }
    }
    alone.sort_by_key(|(path, _)| !matches!(*path, "name" | "family" | "image"));
    let label =
        label.map(|label| Line::styled(style::QUIET, format_args!("{label}:")).indented(depth * STEP));
    [pack(label, &alone, margin, width), blocks].concat()
}

/// The longest path that two or more settings are all under.
fn common_parent<'a>(family: &[Setting<'a>]) -> Option<&'a str> {
    let [(first, _), _, ..] = family else { return None };
    let mut prefixes = first.rmatch_indices('.').map(|(dot, _)| &first[..=dot]);
    prefixes.find(|prefix| family.iter().all(|(path, _)| path.starts_with(prefix)))?.strip_suffix('.')
}

/// Each setting goes on the first line that has room, and a list that fits none gets a line per item.
fn pack(label: Option<Line>, settings: &[Setting<'_>], margin: usize, width: usize) -> Vec<Line> {
    let mut lines = Vec::from_iter(label.map(|label| (label.width(), label)));
    let mut lists = Vec::new();
    for (path, value) in settings {
        let name = Line::styled(style::QUIET, format_args!("{path}="));
        let setting = name.clone().plain(text(value));
        let needed = setting.width();
        match (value, lines.iter_mut().find(|(used, _)| used + GAP + needed <= width)) {
            (_, Some((used, line))) => {
                *used += GAP + needed;
                *line = std::mem::take(line).append(setting.indented(GAP));
            }
            (Value::Array(items), None) if items.len() > 1 && margin + needed > width => {
                lists.push(name.indented(margin));
                lists.extend(items.iter().map(|item| Line::new(text(item)).indented(margin + STEP)));
            }
            (_, None) => lines.push((margin + needed, setting.indented(margin))),
        }
    }
    lines.into_iter().map(|(_, line)| line).chain(lists).collect()
}

//! How one field changes. Values are never cut short.

use ecsmith_engine::Field;
use serde_json::Value;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::value::text;
use crate::ui::{Line, style};

/// `before → after`, or item by item for a list where that reads better.
pub fn lines(Field { path, before, after }: &Field, width: usize) -> Vec<Line> {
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
    [label].into_iter().chain(body.into_iter().map(|line| line.indented(2))).collect()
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

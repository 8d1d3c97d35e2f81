//! A stack's ids and addresses.

use ecsmith_ops::Outputs;
use serde_json::{Value, json};

use super::{Place, table, value};
use crate::ui::{Line, style};

/// The heading says these.
const IN_HEADING: [&str; 3] = ["stack", "region", "account"];

/// A line for each value, under the path that it has in the JSON.
pub fn lines(outputs: &Outputs, place: Place<'_>) -> Vec<Line> {
    let mut lines = vec![Line::new("Outputs of ").append(place.line()), Line::default()];
    let document = json!(outputs);
    for (name, value) in document.as_object().into_iter().flatten() {
        if !IN_HEADING.contains(&name.as_str()) {
            flatten(name, value, &mut lines);
        }
    }
    lines
}

fn flatten(path: &str, value: &Value, lines: &mut Vec<Line>) {
    let text = match value {
        Value::Null => return,
        Value::Array(items) if items.is_empty() => return,
        Value::Object(members) => {
            return members
                .iter()
                .for_each(|(name, member)| flatten(&format!("{path}.{name}"), member, lines));
        }
        Value::Array(items) => items.iter().map(value::text).collect::<Vec<_>>().join(","),
        scalar => value::text(scalar),
    };
    lines.push(Line::styled(style::ACCENT, path).with(style::QUIET, " = ").plain(text));
}

/// Where each service answers, by name.
pub fn urls<'a>(urls: impl Iterator<Item = (&'a String, &'a Option<String>)>, place: Place<'_>) -> Vec<Line> {
    let rows = urls
        .filter_map(|(name, url)| Some(vec![Line::new(name), Line::styled(style::ACCENT, url.as_ref()?)]));
    let rows = table(rows.collect());
    let heading = match (rows.len(), place.is_simulated) {
        (0, _) => return Vec::new(),
        (1, false) => "URL:",
        (1, true) => "URL (simulated, so it will not open):",
        (_, false) => "URLs:",
        (_, true) => "URLs (simulated, so they will not open):",
    };
    [Line::default(), Line::new(heading)]
        .into_iter()
        .chain(rows.into_iter().map(|row| row.indented(2)))
        .collect()
}

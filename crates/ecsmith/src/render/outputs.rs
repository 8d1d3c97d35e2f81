//! A stack's ids and addresses.

use std::collections::BTreeMap;

use ecsmith_engine::Failure;
use ecsmith_ops::Outputs;
use serde_json::{Value, json};

use super::{Place, table};
use crate::shell;
use crate::ui::{Line, style};

/// The heading says these.
const IN_HEADING: [&str; 3] = ["stack", "region", "account"];

/// A row for each value, under the path that it has in the JSON.
pub fn lines(outputs: &Outputs, place: Place<'_>) -> Vec<Line> {
    let values =
        flatten("", &json!(outputs)).into_iter().filter(|(path, _)| !IN_HEADING.contains(&path.as_str()));
    let rows = values.map(|(path, text)| vec![Line::styled(style::ACCENT, path), Line::new(text)]);
    [vec![Line::new("Outputs of ").append(place.line()), Line::default()], table(rows.collect())].concat()
}

/// A shell script that exports each value, and a warning for each name that two values would share.
pub fn variables(outputs: &Outputs) -> (String, Vec<Failure>) {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (path, text) in flatten("", &json!(outputs)) {
        let name = path.replace(|character: char| !character.is_ascii_alphanumeric(), "_").to_uppercase();
        by_name.entry(format!("ECSMITH_{name}")).or_default().push((path, text));
    }
    let (mut script, mut clashes) = (String::new(), Vec::new());
    for (name, values) in by_name {
        match values.as_slice() {
            [(_, text), others @ ..] if others.iter().all(|(_, other)| other == text) => {
                script += &format!("export {name}={}\n", shell::quoted(text));
            }
            _ => {
                let paths: Vec<_> = values.into_iter().map(|(path, _)| path).collect();
                let clash =
                    Failure::new(format!("{name} is left out, as it could be {}", paths.join(" or ")));
                clashes.push(clash.fix("read those from `ecsmith outputs --json`"));
            }
        }
    }
    (script, clashes)
}

/// Each value that is there, by its dotted path. A list is its items with commas between.
fn flatten(path: &str, value: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let below = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) if items.is_empty() => Vec::new(),
        Value::Array(items) => vec![(path.to_owned(), items.iter().map(text).collect::<Vec<_>>().join(","))],
        Value::Object(members) => {
            members.iter().flat_map(|(name, member)| flatten(&below(name), member)).collect()
        }
        scalar => vec![(path.to_owned(), text(scalar))],
    }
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

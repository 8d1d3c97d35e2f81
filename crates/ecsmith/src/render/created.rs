//! What a plan creates, summed up in the manifest's words.

use ecsmith_engine::{Change, Field};
use ecsmith_ops::{Heading, gist};
use serde_json::Value;

use super::plan::{INDENT, labels};
use super::settings;
use crate::ui::{Line, style};

/// Those that a reader looks for first.
const LEADING: [&str; 9] = ["image", "count", "min", "max", "cpu", "memory", "port", "host", "path"];
const MOST_ITEMS: usize = 12;

/// All that is new under one heading.
pub fn lines(heading: &Heading, changes: &[&Change], width: usize) -> Vec<Line> {
    let mut marks = Vec::from_iter(changes.iter().flat_map(|it| it.marks.iter().copied()));
    marks.sort();
    marks.dedup();
    let title = Line::styled(style::GOOD, "+ ").with(style::STRONG, heading).append(labels(marks));
    let mut notes = Vec::from_iter(changes.iter().flat_map(|it| &it.notes));
    notes.dedup();
    let notes = notes.into_iter().map(|note| Line::styled(style::ACCENT, "note: ").plain(note));
    let mut lines = settings::after(title, &words(changes), INDENT, width);
    lines.extend(
        parts(heading, changes, width.saturating_sub(INDENT))
            .into_iter()
            .chain(notes)
            .map(|line| line.indented(INDENT)),
    );
    lines
}

/// A word that several resources have gets all their values.
pub fn words(changes: &[&Change]) -> Vec<Field> {
    let mut words = Vec::<(String, Vec<Value>)>::new();
    for Field { path, after, .. } in changes.iter().flat_map(|it| gist(it)) {
        let place = words.iter().position(|(word, _)| *word == path).unwrap_or_else(|| {
            words.push((path.clone(), Vec::new()));
            words.len() - 1
        });
        // A command's words are no set.
        let values = if path == "command" {
            vec![after]
        } else {
            after.as_array().cloned().unwrap_or_else(|| vec![after])
        };
        for value in values {
            if !words[place].1.contains(&value) {
                words[place].1.push(value);
            }
        }
    }
    words.sort_by_key(|(word, _)| LEADING.iter().position(|it| it == word).unwrap_or(LEADING.len()));
    let field = |(path, mut values): (String, Vec<Value>)| {
        if values.len() > MOST_ITEMS {
            let more = values.split_off(MOST_ITEMS).len();
            values.push(format!("and {more} more").into());
        }
        Field {
            path,
            before: Value::Null,
            after: if values.len() == 1 { values.remove(0) } else { values.into() },
        }
    };
    words.into_iter().map(field).collect()
}

/// What a feature is made of. A service, or anything else that has a name, goes without saying.
fn parts(heading: &Heading, changes: &[&Change], room: usize) -> Vec<Line> {
    let is_its_namesake = |it: &&Change| heading.to_string().starts_with(&format!("{}/", it.key.kind));
    if changes.iter().any(|it| heading.is(&it.key)) || changes.iter().all(is_its_namesake) {
        return Vec::new();
    }
    let mut counts = Vec::<(String, usize)>::new();
    for noun in changes.iter().map(|it| it.key.kind.noun()) {
        match counts.iter_mut().find(|(known, _)| *known == noun) {
            Some((_, count)) => *count += 1,
            None => counts.push((noun, 1)),
        }
    }
    let counted = |(noun, count): (String, usize)| match count {
        1 => noun,
        _ => format!("{count} {noun}{}", if noun.ends_with('s') { "" } else { "s" }),
    };
    let all = Vec::from_iter(counts.into_iter().map(counted));
    Line::styled(style::QUIET, all.join(", ")).wrapped(room)
}

//! Writes a manifest as a person would: the telling keys first, and what is short on one line.

use serde_json::{Map, Value};

use crate::variables::MARK;

const WIDTH: usize = 100;
/// The order of keys. Those that are not here go between the two lists, by name.
const FIRST: &str = "name region account tags network cluster namespace capacity load_balancers vpc existing \
    instance_type min max service_name family container_name image build context command entrypoint provider \
    arn id port ports cpu memory count controller strategy path from type driver group soft";
const LAST: &str = "env secrets volumes mounts logs iam sidecars raw services jobs environments";
/// What these hold is named by the user, so it is in no special order.
const NAMED: &str = "env secrets tags labels options args services jobs sidecars volumes mounts environments";

pub fn document(comments: &[String], manifest: &Value) -> String {
    let mut text: String =
        comments.iter().map(|line| format!("# {}\n", line.replace(is_unsafe, " "))).collect();
    for (name, value) in in_order(manifest.as_object().unwrap_or(&Map::new()), "") {
        if ["services", "jobs", "environments"].contains(&name.as_str()) {
            text.push('\n');
        }
        member(&mut text, 0, name, value, matches!(name.as_str(), "services" | "jobs" | "environments"));
    }
    text
}

fn member(text: &mut String, indent: usize, name: &str, value: &Value, spreads: bool) {
    let start = format!("{:indent$}{}:", "", scalar(name, false, true));
    let line = format!("{start} {}", flow(value, name, false));
    let is_short = line.chars().count() <= WIDTH && depth(value) <= 2 && !spreads;
    match value {
        Value::Object(members) if !is_short && !members.is_empty() => {
            *text += &(start + "\n");
            let holds_tasks = ["services", "jobs", "sidecars", "environments"].contains(&name);
            in_order(members, name).for_each(|(name, it)| member(text, indent + 2, name, it, holds_tasks));
        }
        Value::Array(items) if !is_short && !items.is_empty() => {
            *text += &(start + "\n");
            for item in items {
                let mut lines = String::new();
                match (item, flow(item, "", false)) {
                    (Value::Object(members), line) if indent + 4 + line.len() > WIDTH => {
                        in_order(members, "")
                            .for_each(|(name, it)| member(&mut lines, indent + 4, name, it, false));
                    }
                    (_, line) => lines = line + "\n",
                }
                *text += &format!("{:indent$}  - {}", "", lines.trim_start());
            }
        }
        _ => *text += &(line + "\n"),
    }
}

fn flow(value: &Value, name: &str, is_inside: bool) -> String {
    match value {
        Value::Object(members) => {
            let pairs = in_order(members, name)
                .map(|(name, it)| format!("{}: {}", scalar(name, true, true), flow(it, name, true)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|it| flow(it, "", true)).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => scalar(text, is_inside, false),
        other => other.to_string(),
    }
}

/// Variables expand in values, and never in keys.
fn scalar(text: &str, is_inside: bool, is_key: bool) -> String {
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let text = if is_key { text.to_owned() } else { text.replace("${", "$${") }.replace(MARK, "$");
    let is_plain =
        |it: char| it.is_ascii_alphanumeric() || "-_./:@=*$".contains(it) || !is_inside && "{} ".contains(it);
    let has_unit = ["s", "m", "h", "MiB", "GiB", "/udp"]
        .iter()
        .any(|unit| text.strip_suffix(unit).is_some_and(|it| it.parse::<u32>().is_ok()));
    let can_be_bare = (has_unit
        || text.starts_with(|first: char| first.is_ascii_alphabetic() || "/$_".contains(first)))
        && text.chars().all(is_plain)
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !KEYWORDS.contains(&text.to_lowercase().as_str());
    if can_be_bare {
        return text;
    }
    let quoted = Value::from(text).to_string();
    quoted
        .chars()
        .map(|it| if is_unsafe(it) { format!("\\u{:04x}", u32::from(it)) } else { it.to_string() })
        .collect()
}

fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn in_order<'a>(
    members: &'a Map<String, Value>,
    parent: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let position = |list: &str, name: &str| list.split(' ').position(|it| it == name);
    let mut members: Vec<_> = members.iter().collect();
    if position(NAMED, parent).is_none() {
        members.sort_by_key(|(name, _)| (position(LAST, name), position(FIRST, name).unwrap_or(usize::MAX)));
    }
    members.into_iter()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or_default(),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

//! Finds the values on a line of the manifest that may be secrets, and must stay out of CI logs: free
//! text such as `env` and `command`, whatever stands where a secret's name belongs, and the value of any key
//! that the manifest does not have.
//!
//! It goes by the text as well as the diagnostic's path, since the line may hold other keys or may not parse.
//! When in doubt, it hides more.

use std::ops::Range;

use ecsmith_manifest::KeyPath;

/// With the name that other tools use for `env`, as that is an error which gets shown.
const KEYS: [&str; 13] = [
    "env",
    "environment",
    "secrets",
    "credentials",
    "registry_credentials",
    "command",
    "entrypoint",
    "args",
    "headers",
    "labels",
    "options",
    "driver_opts",
    "raw",
];
/// These count only under `capacity`, since a service may well be called `agent`.
const POOL_KEYS: [&str; 2] = ["agent", "user_data"];

/// The bytes of `line` to hide. `above` is the text before it.
pub fn secret_values(above: &str, line: &str, path: &KeyPath) -> Vec<Range<usize>> {
    let free = free_text(above, line, path);
    let strays = stray_values(line).filter(|it| !free.contains(&it.start));
    strays.chain([free.clone()]).filter(|it| !it.is_empty()).collect()
}

/// An entry of `env` that has slipped out of its place looks like a key that nobody knows.
fn stray_values(line: &str) -> impl Iterator<Item = Range<usize>> {
    line.match_indices([':', '=']).filter_map(|(at, separator)| {
        let (before, after) = (line[..at].trim_end_matches(['"', '\'']), &line[at + 1..]);
        let name = before.rsplit(|it: char| !it.is_alphanumeric() && !"_-.".contains(it)).next()?;
        let lead = before[..before.len() - name.len()].trim_end_matches([' ', '\t', '"', '\'', '-']);
        let value = after.trim_start();
        let is_in_flow = lead.ends_with([',', '{']) && lead.contains('{') && !lead.ends_with("${");
        let is_entry = !name.is_empty() && (lead.is_empty() || is_in_flow) && !value.starts_with(['{', '[']);
        let is_known = separator == ":" && ecsmith_manifest::is_key(name);
        let end = if is_in_flow && !value.starts_with(['"', '\'']) { value.find([',', '}']) } else { None };
        let start = line.len() - value.len();
        (is_entry && !is_known).then(|| start..start + end.unwrap_or(value.len()))
    })
}

fn free_text(above: &str, line: &str, path: &KeyPath) -> Range<usize> {
    let is_in_pool = is_under(above, line, &["capacity"]) || after_keys(line, &["capacity"]).next().is_some();
    let keys = if is_in_pool { [&KEYS[..], &POOL_KEYS].concat() } else { KEYS.to_vec() };
    let mut inline = inline_values(line, &keys);
    let in_block = is_under(above, line, &keys);
    match inline.next() {
        Some(first) if !in_block => {
            first.start..inline.last().map_or(first.end, |last| last.end.max(first.end))
        }
        _ if in_block || may_hold_secret(path) => after_name(line)..line.len(),
        _ => 0..0,
    }
}

fn may_hold_secret(path: &KeyPath) -> bool {
    let path = path.to_string();
    let within = |section| path.split(['.', '[']).skip_while(move |key| *key != section).skip(2);
    within("services").chain(within("jobs")).any(|key| KEYS.contains(&key))
        || within("capacity").any(|key| POOL_KEYS.contains(&key))
}

/// Whether one of `keys` is among the line's parents, going by indentation.
fn is_under(above: &str, line: &str, keys: &[&str]) -> bool {
    let mut depth = indentation(line);
    for earlier in above.rsplit(['\n', '\r']) {
        let content = earlier.trim_start();
        if content.is_empty() || content.starts_with('#') || indentation(earlier) >= depth {
            continue;
        }
        depth = indentation(earlier);
        if after_keys(earlier, keys).next().is_some() {
            return true;
        }
        if depth == 0 {
            break;
        }
    }
    false
}

/// A list's items may stand directly below their key, so the dash counts. A tab is a mistake, of any depth.
fn indentation(line: &str) -> usize {
    let margin = &line[..line.len() - line.trim_start_matches([' ', '\t', '-']).len()];
    if margin.contains('\t') { usize::MAX } else { margin.len() }
}

/// Where each of these keys on the line ends, with its colon.
fn after_keys(line: &str, keys: &[&str]) -> impl Iterator<Item = usize> {
    line.match_indices(':').filter_map(|(at, _)| {
        let key = line[..at].trim_end_matches(['"', '\'', ' ']);
        let last_word = key.rsplit(|character: char| !character.is_alphanumeric()).next()?;
        (keys.contains(&last_word) || keys.iter().any(|name| name.contains('_') && key.ends_with(name)))
            .then_some(at + 1)
    })
}

fn inline_values(line: &str, keys: &[&str]) -> impl Iterator<Item = Range<usize>> {
    after_keys(line, keys).map(|after| {
        let value = line[after..].trim_start();
        let start = line.len() - value.len();
        start..start + flow_length(value).unwrap_or(value.len())
    })
}

/// The length of the `{...}` or `[...]` that `text` starts with, if it ends on this line.
fn flow_length(text: &str) -> Option<usize> {
    let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
    for (at, character) in text.char_indices() {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| character != open),
            (None, '{' | '[') => depth += 1,
            _ if depth == 0 => return None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '}' | ']') if depth == 1 => return Some(at + 1),
            (None, '}' | ']') => depth -= 1,
            (None, _) => {}
        }
    }
    None
}

/// Where the value starts in `NAME: value` or `- NAME=value`. Any other line is all value.
fn after_name(line: &str) -> usize {
    let content = line.trim_start();
    let (entry, separator) = content.strip_prefix("- ").map_or((content, ": "), |item| (item, "="));
    let value = match entry.split_once(separator) {
        // Base64 ends in `=`.
        Some((name, value)) if !name.contains([' ', ':']) && !value.trim_matches('=').trim().is_empty() => {
            value
        }
        _ => entry,
    };
    line.len() - value.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let (above, line) = text.rsplit_once('\n').unwrap_or(("", text));
        let hidden = secret_values(above, line, &KeyPath::root());
        let is_hidden = |at: usize| hidden.iter().any(|range| range.contains(&at));
        let shown = line.char_indices().filter(|(at, _)| !is_hidden(*at) || *at == 0 || !is_hidden(at - 1));
        shown.map(|(at, character)| if is_hidden(at) { '*' } else { character }).collect()
    }

    #[test]
    fn an_entry_that_has_slipped_out_of_env_is_hidden() {
        assert_eq!(masked("    env:\n    DB_PASSWORD: hunter2"), "    DB_PASSWORD: *");
        assert_eq!(masked("  DB_PASSWORD=hunter2"), "  DB_PASSWORD=*");
        assert_eq!(masked("web: {TOKEN: hunter2, cpu: 3}"), "web: {TOKEN: *, cpu: 3}");
        assert_eq!(masked("    command: run --token hunter2 | tee"), "    command: *");
        assert_eq!(masked("    image: registry:5000/app:1"), "    image: registry:5000/app:1");
    }

    #[test]
    fn values_are_hidden_however_env_is_written() {
        assert_eq!(masked("  env:\n    # note\n    A: b\n    KEY: \"open"), "    KEY: *");
        assert_eq!(masked("  env:\n    KEY: a env: b"), "    KEY: *");
        assert_eq!(masked("  environment:\n  - KEY=secret"), "  - KEY=*");
        assert_eq!(masked("  env:\n    KEY: |\n      c2VjcmV0=="), "      *");
        assert_eq!(masked("  env:\n\tKEY: secret"), "\tKEY: *");
        assert_eq!(masked("x-env: &shared\n  KEY: secret"), "  KEY: *");
        assert_eq!(masked(r#"web: {env: {A: "x\"}", B: y}, prot: 80}"#), "web: {env: *, prot: *}");
        assert_eq!(masked(r#"{"a": {"env": {"A": 1}}, "b": {"env": {"B": 2}}}"#), r#"{"a": {"env": *}}"#);
        assert_eq!(masked("env: KEY=secret"), "env: *");
    }

    #[test]
    fn what_stands_for_a_secret_is_hidden() {
        assert_eq!(masked("  secrets:\n    DB: hunter2"), "    DB: *");
        assert_eq!(masked("  secrets:\n  - aHVudGVyMg=="), "  - *");
        assert_eq!(masked("web: {secrets: {DB: hunter2}, prot: 80}"), "web: {secrets: *, prot: *}");
        assert_eq!(masked("  registry_credentials: me:hunter2"), "  registry_credentials: *");
    }

    #[test]
    fn a_pools_agent_settings_and_user_data_are_hidden() {
        assert_eq!(
            masked("capacity:\n  a:\n    agent:\n      ECS_ENGINE_AUTH_DATA: x"),
            "      ECS_ENGINE_AUTH_DATA: *"
        );
        assert_eq!(masked("capacity:\n  a:\n    user_data: |\n      login --token x"), "      *");
        assert_eq!(masked("capacity: {a: {user_data: login x}}"), "capacity: {a: {user_data: *");
    }

    #[test]
    fn other_keys_stay_readable() {
        assert_eq!(masked("services:\n  agent:\n    cpu: 3"), "    cpu: 3");
        assert_eq!(masked("  web:\n    env:\n      A: b\n    cpu: 3"), "    cpu: 3");
        assert_eq!(masked("environments:\n  prod:\n    region: nowhere"), "    region: nowhere");
    }
}

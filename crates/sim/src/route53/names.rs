//! Domain names, as Route 53 keeps and sorts them.
//!
//! Guide: "DNS domain name format".

use crate::refusal::Reply;

pub const WILDCARD: &str = "\\052";

/// In lower case, with a final dot, and with an octal escape for all but letters, digits, `-` and `_`.
pub fn canonical(name: &str) -> String {
    let mut kept = String::new();
    for byte in name.strip_suffix('.').unwrap_or(name).bytes() {
        match byte {
            b'-' | b'_' | b'.' | b'\\' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                kept.push(char::from(byte.to_ascii_lowercase()));
            }
            _ => kept += &format!("\\{byte:03o}"),
        }
    }
    kept + "."
}

pub fn valid(name: &str) -> Reply<String> {
    let bare = name.strip_suffix('.').unwrap_or(name);
    let fits = bare.len() <= 255 && bare.split('.').all(|label| (1..=63).contains(&label.len()));
    ensure!(fits && name.is_ascii(), super::INVALID, "'{name}' is not a valid domain name");
    Ok(canonical(name))
}

/// Of canonical names.
pub fn is_within(name: &str, zone: &str) -> bool {
    name.strip_suffix(zone).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Model, ListResourceRecordSets: names sort with their labels reversed, and a final dot.
pub fn sort_key(name: &str) -> String {
    name.trim_end_matches('.').rsplit('.').flat_map(|label| [label, "."]).collect()
}

//! The stack's tags go on every resource, so they must suit the strictest service: ECS's characters
//! (its API model, `Tag`), and IAM's keys that ignore case.

use std::collections::BTreeSet;

use ecsmith_engine::Tags;
use ecsmith_manifest::{Diagnostic, KeyPath, Manifest, SourceMap};

/// AWS allows 50, and ecsmith and ECS add up to ten of their own.
const MOST_TAGS: usize = 40;

/// Tags that are refused for their size are not worth a copy on each resource.
pub(crate) fn fit(tags: &Tags) -> bool {
    tags.len() <= MOST_TAGS && tags.iter().all(|(key, value)| key.len() + value.len() <= 4 * (128 + 256))
}

pub(crate) fn check(Manifest { tags, identity, .. }: &Manifest, map: &SourceMap) -> Vec<Diagnostic> {
    let path = KeyPath::root().key("tags");
    let mut found = Vec::new();
    // An instance has one more of ecsmith's.
    let (what, most) =
        if identity.instance.is_some() { ("an instance", MOST_TAGS - 1) } else { ("a stack", MOST_TAGS) };
    if tags.len() > most {
        found.push(map.error(
            &path,
            format!("{what} can have {most} tags, not {}", tags.len()),
            "remove some",
        ));
    }
    let mut keys = BTreeSet::new();
    for (key, value) in tags {
        let repeated = (!keys.insert(key.to_lowercase())).then(|| {
            ("IAM takes keys that differ only in case to be the same".to_owned(), "keep one of them")
        });
        let problems = [bad_text(key, "key", 128), bad_text(value, "value", 256), repeated];
        found.extend(
            problems.into_iter().flatten().map(|(message, fix)| map.error(&path.key(key), message, fix)),
        );
    }
    found
}

fn bad_text(text: &str, part: &str, longest: usize) -> Option<(String, &'static str)> {
    let is_allowed = |character: char| character.is_alphanumeric() || " _.:/=+-@".contains(character);
    if let Some(character) = text.chars().find(|character| !is_allowed(*character)) {
        Some((
            format!("ECS does not allow {character:?} in a tag's {part}"),
            "use only letters, digits, spaces and `_.:/=+-@`",
        ))
    } else if text.chars().count() > longest {
        Some((format!("a tag's {part} may have at most {longest} characters"), "shorten it"))
    } else if text.to_lowercase().starts_with("aws:") {
        Some((format!("AWS reserves `aws:` at the start of a tag's {part}"), "start it with something else"))
    } else if text.trim() != text {
        Some((format!("some AWS services drop the spaces around a tag's {part}"), "remove them"))
    } else {
        (text.is_empty() && part == "key").then(|| ("a tag's key cannot be empty".to_owned(), "name the tag"))
    }
}

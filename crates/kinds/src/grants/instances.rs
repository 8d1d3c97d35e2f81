//! One policy for every instance of an environment.
//!
//! Names are shortened and end in digests, so no feature could say which of them an instance changes. The
//! policies of a few instances show it: what differs between them becomes a wildcard.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// Each of `samples` is the same part of another instance's statements.
pub fn for_every_instance(samples: &[&Value]) -> Value {
    let Some(&first) = samples.first() else { return Value::Null };
    match first {
        _ if samples.iter().all(|it| *it == first) => first.clone(),
        Value::String(_) => pattern(&Vec::from_iter(samples.iter().filter_map(|it| it.as_str()))).into(),
        Value::Array(items) => {
            // What they all have may sort on either side of the rest.
            let is_common =
                |item: &&Value| samples.iter().all(|it| it.as_array().is_some_and(|it| it.contains(item)));
            let rests = samples.iter().filter_map(|it| it.as_array());
            let rests =
                Vec::from_iter(rests.map(|it| Vec::from_iter(it.iter().filter(|item| !is_common(item)))));
            let own = (0..items.len())
                .map(|index| Vec::from_iter(rests.iter().filter_map(|it| it.get(index).copied())));
            let own = own.filter(|it| !it.is_empty()).map(|it| for_every_instance(&it));
            let mut seen = BTreeSet::new();
            items
                .iter()
                .filter(is_common)
                .cloned()
                .chain(own)
                .filter(|it| seen.insert(it.to_string()))
                .collect()
        }
        Value::Object(members) => {
            let mut merged = json!({});
            for (name, own) in members {
                let member = for_every_instance(&Vec::from_iter(samples.iter().map(|it| &it[name])));
                let name =
                    if member == *own { name.clone() } else { name.replace("StringEquals", "StringLike") };
                ecsmith_ecs::json::merge(&mut merged, &json!({name: member}));
            }
            merged
        }
        _ => first.clone(),
    }
}

/// What all of them start and end with, around a `*`.
fn pattern(texts: &[&str]) -> String {
    let first = texts.first().copied().unwrap_or_default();
    let ends = || (0..=first.len()).filter(|at| first.is_char_boundary(*at));
    let start = ends().rfind(|at| texts.iter().all(|it| it.starts_with(&first[..*at]))).unwrap_or_default();
    let end = ends().find(|at| *at >= start && texts.iter().all(|it| it.ends_with(&first[*at..])));
    format!("{}*{}", &first[..start], first[end.unwrap_or(first.len())..].trim_start_matches('*'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_instance_changes_becomes_a_wildcard() {
        let of = |name: &str, digest: &str| {
            let mut resources = [format!("cluster/shop-{name}"), "cluster/shop-1".to_owned()];
            resources.sort();
            json!({"Resource": resources, "Family": format!("shop-{name}-web-{digest}:*"), "Condition": {"StringEquals": {"tag": format!("shop-{name}")}}})
        };
        assert_eq!(
            for_every_instance(&[&of("00", "abc"), &of("22", "xyz")]),
            json!({"Resource": ["cluster/shop-1", "cluster/shop-*"], "Family": "shop-*:*", "Condition": {"StringLike": {"tag": "shop-*"}}})
        );
    }
}

//! JSON that is passed on to AWS as it is written.

use serde_json::{Map, Number, Value as Json};

use super::{Form, Place, Reader, Shape};
use crate::yaml::{Style, Value};

pub fn object() -> Shape<Map<String, Json>> {
    Shape::new(Form::Free, |place, reader| match &place.node.value {
        Value::Map(_) => members(place, reader),
        _ => reader.mismatch(place, "a map", "give it keys, spelt as in ECS's API"),
    })
}

pub fn value(place: &Place<'_>, reader: &mut Reader<'_>) -> Option<Json> {
    match &place.node.value {
        Value::Invalid => None,
        Value::Blank => {
            reader.refuse(place, "has no value", "give it one, or write `null` to remove the field")
        }
        Value::Null | Value::Removed => Some(Json::Null),
        Value::Map(_) => members(place, reader).map(Json::Object),
        Value::List(items) => {
            let items: Vec<_> = (0..items.len()).map(|index| value(&place.item(index), reader)).collect();
            items.into_iter().collect()
        }
        Value::Text(written, style) => {
            let expanded = reader.expand(place, written)?;
            let text = expanded.text();
            // A plan is of little use without its images.
            if place.name() != "image" {
                reader.concealed.add(&expanded, [&*text].into_iter());
            }
            let typed = (*style == Style::Plain).then(|| typed(&text)).flatten();
            // A variable's `1.10` or `1e5` is more likely a version or a commit than a number.
            let is_faithful = |typed: &Json| expanded.variables().is_none() || format!("{typed}") == text;
            Some(typed.filter(is_faithful).unwrap_or(Json::String(text)))
        }
    }
}

fn members(place: &Place<'_>, reader: &mut Reader<'_>) -> Option<Map<String, Json>> {
    let entries = place.node.entries().filter(|(_, entry)| !entry.node.is_removed());
    let members: Vec<_> =
        entries.map(|(key, _)| Some((key.to_string(), value(&place.child(key), reader)?))).collect();
    members.into_iter().collect()
}

/// An unquoted boolean or number. Digits with a leading zero, such as an account's, stay text.
fn typed(text: &str) -> Option<Json> {
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => text.parse::<Number>().ok().map(Json::Number),
    }
}

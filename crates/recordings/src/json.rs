//! Finding things in JSON whose names may be in either case.

use ecsmith_aws::{Member, Shape};
use serde_json::Value;

pub fn get<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut members = object.as_object()?.iter();
    members.find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null()).map(|(_, value)| value)
}

pub fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    get(object, name)?.as_str()
}

pub fn member(members: &'static [Member], name: &str) -> Option<&'static Member> {
    members.iter().find(|it| it.name.eq_ignore_ascii_case(name))
}

/// A list's items, or else the value alone.
pub fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Everything at a path such as `Reservations.Instances`, through any lists.
pub fn all_at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    let step = |found: Vec<&'a Value>, name| {
        found.into_iter().filter_map(|it| get(it, name)).flat_map(each).collect()
    };
    path.split_terminator('.').fold(vec![value], step)
}

/// The shape of what [`all_at`] gives.
pub fn shape_at(members: &'static [Member], path: &str) -> Option<Shape> {
    path.split_terminator('.').try_fold(Shape::Structure(members), |shape, name| {
        let Shape::Structure(members) = shape else { return None };
        Some(match member(members, name)?.shape {
            Shape::List(item) => *item,
            other => other,
        })
    })
}

/// Every string, with the name of the member that holds it.
pub fn strings(value: &Value) -> Vec<(&str, &str)> {
    fn collect<'a>(name: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a str)>) {
        match value {
            Value::String(text) => found.push((name, text)),
            Value::Array(items) => items.iter().for_each(|it| collect(name, it, found)),
            Value::Object(members) => members.iter().for_each(|(name, it)| collect(name, it, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect("", value, &mut found);
    found
}

/// `change` gets each string, after the name of the member that holds it.
pub fn map_strings(value: &Value, change: &dyn Fn(&str, &str) -> String) -> Value {
    fn map(name: &str, value: &Value, change: &dyn Fn(&str, &str) -> String) -> Value {
        match value {
            Value::String(text) => change(name, text).into(),
            Value::Array(items) => items.iter().map(|it| map(name, it, change)).collect(),
            Value::Object(members) => {
                members.iter().map(|(name, it)| (name.clone(), map(name, it, change))).collect()
            }
            other => other.clone(),
        }
    }
    map("", value, change)
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A scalar as it would be typed, so that `80`, `80.0` and `"80"` are alike.
pub fn spelling(value: &Value) -> String {
    match (value.as_str(), value.as_i64(), value.as_f64()) {
        (Some(text), ..) => text.to_owned(),
        (_, None, Some(number)) => number.to_string(),
        _ => value.to_string(),
    }
}

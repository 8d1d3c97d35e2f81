//! The bodies of the AWS JSON and REST-JSON protocols, which differ from plain JSON only in their timestamps.

use serde_json::Value;

use super::scalar;
use crate::model::{DecodeError, Member, Object, Shape};

pub(super) fn write(members: &'static [Member], value: &Value) -> Vec<u8> {
    let mut value = value.clone();
    use_epoch_seconds(Shape::Structure(members), &mut value);
    value.to_string().into_bytes()
}

fn use_epoch_seconds(shape: Shape, value: &mut Value) {
    match (shape, value) {
        (Shape::Timestamp, value) => {
            if let Some(time) = scalar::timestamp(value) {
                *value = scalar::to_epoch(time);
            }
        }
        (Shape::List(item), Value::Array(items)) => {
            items.iter_mut().for_each(|it| use_epoch_seconds(*item, it))
        }
        (Shape::Map(inner), Value::Object(map)) => {
            map.values_mut().for_each(|it| use_epoch_seconds(*inner, it))
        }
        (Shape::Structure(members), Value::Object(object)) => {
            for member in members {
                if let Some(value) = object.get_mut(member.name) {
                    use_epoch_seconds(member.shape, value);
                }
            }
        }
        _ => {}
    }
}

/// Parses a body without judging its members. An empty body is an empty object.
pub(super) fn parse(body: &[u8]) -> Result<Value, DecodeError> {
    if body.trim_ascii().is_empty() {
        return Ok(Object::new().into());
    }
    serde_json::from_slice(body).map_err(|error| DecodeError::new(format!("not JSON: {error}")))
}

/// Reads a reply, accepting `null` for anything and any spelling of a scalar, such as `"80"` for `80`.
pub(super) fn read(members: &'static [Member], body: &[u8]) -> Result<Value, DecodeError> {
    let shape = Shape::Structure(members);
    conform(shape, parse(body)?)?.ok_or_else(|| DecodeError::expected(shape))
}

fn conform(shape: Shape, value: Value) -> Result<Option<Value>, DecodeError> {
    Ok(Some(match (shape, value) {
        (_, Value::Null) => return Ok(None),
        (Shape::Document, value) => value,
        (Shape::List(item), Value::Array(items)) => {
            let mut list = Vec::new();
            for (index, value) in items.into_iter().enumerate() {
                list.extend(conform(*item, value).map_err(|error| error.at(index))?);
            }
            list.into()
        }
        (Shape::Map(inner), Value::Object(map)) => conform_entries(map, |_| *inner)?,
        (Shape::Structure(members), Value::Object(object)) => conform_entries(object, |name| {
            members.iter().find(|member| member.name == name).map_or(Shape::Document, |member| member.shape)
        })?,
        // An empty collection of the wrong kind holds nothing that could be lost.
        (_, Value::Array(items)) if items.is_empty() => return Ok(None),
        (_, Value::Object(entries)) if entries.is_empty() => return Ok(None),
        (_, Value::Array(_) | Value::Object(_)) => return Err(DecodeError::expected(shape)),
        (_, scalar) => return scalar::from_text(shape, &scalar::to_text(&scalar)),
    }))
}

fn conform_entries(entries: Object, shape_of: impl Fn(&str) -> Shape) -> Result<Value, DecodeError> {
    let mut object = Object::new();
    for (name, value) in entries {
        if let Some(value) = conform(shape_of(&name), value).map_err(|error| error.under(&name))? {
            object.insert(name, value);
        }
    }
    Ok(object.into())
}

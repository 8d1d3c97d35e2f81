//! Structures, to and from plain JSON.
//!
//! A generated struct only lists its fields. The work is done here, once, which keeps builds short.

use std::fmt::{self, Debug};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Data, DecodeError, List, Member, Shape};

pub(crate) type Object = serde_json::Map<String, Value>;

/// A generated struct. These are the conversions that serde uses, with the path of a mismatch as data.
pub trait Structure:
    Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
    fn to_json(&self) -> Value;

    /// `null` means absent. Unknown members go to `extra` if the struct has it, and are ignored otherwise.
    fn from_json(json: Value) -> Result<Self, DecodeError>;
}

/// A struct's fields in the order of its members, and its `extra` if it has one.
pub(crate) struct Fields<'a, F, E> {
    pub members: &'static [Member],
    pub values: &'a mut [F],
    pub extra: Option<E>,
}

/// A member's slot in a struct.
pub(crate) trait Field {
    fn shown(&self) -> Option<&dyn Debug>;

    fn get(&self) -> Option<Value>;

    fn set(&mut self, json: Value) -> Result<(), DecodeError>;
}

impl<T: Data> Data for Option<T> {
    const SHAPE: Shape = T::SHAPE;

    fn encode(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::encode)
    }

    fn decode(json: Value) -> Result<Self, DecodeError> {
        T::decode(json).map(Some)
    }
}

impl<T: Data> Field for Option<T> {
    fn shown(&self) -> Option<&dyn Debug> {
        Some(self.as_ref()?)
    }

    fn get(&self) -> Option<Value> {
        Some(self.as_ref()?.encode())
    }

    fn set(&mut self, json: Value) -> Result<(), DecodeError> {
        *self = Some(T::decode(json)?);
        Ok(())
    }
}

impl<T: Data> Field for List<T> {
    fn shown(&self) -> Option<&dyn Debug> {
        if self.is_absent() { None } else { Some(self) }
    }

    fn get(&self) -> Option<Value> {
        if self.is_absent() { None } else { Some(self.encode()) }
    }

    fn set(&mut self, json: Value) -> Result<(), DecodeError> {
        *self = Self::decode(json)?;
        Ok(())
    }
}

pub(crate) fn to_json(fields: Fields<&dyn Field, &Object>) -> Value {
    let mut object = Object::new();
    for (member, field) in fields.members.iter().zip(fields.values) {
        object.extend(field.get().map(|value| (member.name.to_owned(), value)));
    }
    for (name, value) in fields.extra.into_iter().flatten() {
        object.entry(name).or_insert_with(|| value.clone());
    }
    Value::Object(object)
}

pub(crate) fn from_json(
    mut fields: Fields<&mut dyn Field, &mut Object>,
    json: Value,
) -> Result<(), DecodeError> {
    let Value::Object(object) = json else {
        return Err(DecodeError::expected(Shape::Structure(fields.members)));
    };
    for (name, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
        if let Some(index) = fields.members.iter().position(|member| member.name == name) {
            fields.values[index].set(value).map_err(|error| error.under(&name))?;
        } else if let Some(extra) = &mut fields.extra {
            extra.insert(name, value);
        }
    }
    Ok(())
}

/// Shows only what is present, since most requests set a few members out of dozens.
pub(crate) fn debug(name: &str, fields: Fields<&dyn Field, &Object>, f: &mut fmt::Formatter) -> fmt::Result {
    let mut shown = f.debug_struct(name);
    for (member, field) in fields.members.iter().zip(fields.values) {
        match field.shown() {
            Some(_) if member.sensitive => shown.field(member.name, &format_args!("<sensitive>")),
            Some(value) => shown.field(member.name, value),
            None => continue,
        };
    }
    if let Some(extra) = fields.extra.filter(|extra| !extra.is_empty()) {
        shown.field("extra", extra);
    }
    shown.finish()
}

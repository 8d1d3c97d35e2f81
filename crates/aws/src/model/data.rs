//! Scalars and collections, to and from plain JSON.

use std::collections::BTreeMap;
use std::fmt::Debug;

use jiff::Timestamp;
use serde_json::Value;

use super::{DecodeError, List, Object, Shape};
use crate::codec::scalar;

/// Anything that a member can hold.
pub(crate) trait Data: Debug + Sized {
    const SHAPE: Shape;

    fn encode(&self) -> Value;

    fn decode(json: Value) -> Result<Self, DecodeError>;
}

macro_rules! scalars {
    ($($rust:ty: $shape:ident, $encode:expr, $decode:expr;)*) => {$(
        impl Data for $rust {
            const SHAPE: Shape = Shape::$shape;

            fn encode(&self) -> Value {
                let encode: fn(&Self) -> Value = $encode;
                encode(self)
            }

            fn decode(json: Value) -> Result<Self, DecodeError> {
                let decode: fn(Value) -> Option<Self> = $decode;
                decode(json).ok_or_else(|| DecodeError::expected(Self::SHAPE))
            }
        }
    )*};
}

scalars! {
    String: String, |text| text.as_str().into(), |json| json.as_str().map(str::to_owned);
    i32: Integer, |number| (*number).into(), |json| json.as_i64()?.try_into().ok();
    i64: Long, |number| (*number).into(), |json| json.as_i64();
    f64: Double, |number| (*number).into(), |json| json.as_f64();
    bool: Boolean, |flag| (*flag).into(), |json| json.as_bool();
    Timestamp: Timestamp, |time| time.to_string().into(), |json| scalar::timestamp(&json);
    Value: Document, Value::clone, Some;
}

impl<T: Data> Data for List<T> {
    const SHAPE: Shape = Shape::List(&T::SHAPE);

    fn encode(&self) -> Value {
        // Plain loops here and below: iterator adapters are compiled again for each of hundreds of types.
        let mut items = Vec::new();
        for item in self {
            items.push(item.encode());
        }
        Value::Array(items)
    }

    fn decode(json: Value) -> Result<Self, DecodeError> {
        let Value::Array(items) = json else { return Err(DecodeError::expected(Self::SHAPE)) };
        let mut list = Vec::new();
        for item in items {
            match T::decode(item) {
                Ok(item) => list.push(item),
                Err(error) => return Err(error.at(list.len())),
            }
        }
        Ok(list.into())
    }
}

impl<T: Data> Data for BTreeMap<String, T> {
    const SHAPE: Shape = Shape::Map(&T::SHAPE);

    fn encode(&self) -> Value {
        let mut entries = Object::new();
        for (key, value) in self {
            entries.insert(key.clone(), value.encode());
        }
        Value::Object(entries)
    }

    fn decode(json: Value) -> Result<Self, DecodeError> {
        let Value::Object(entries) = json else { return Err(DecodeError::expected(Self::SHAPE)) };
        let mut map = Self::new();
        for (key, value) in entries {
            let value = T::decode(value).map_err(|error| error.under(&key))?;
            map.insert(key, value);
        }
        Ok(map)
    }
}

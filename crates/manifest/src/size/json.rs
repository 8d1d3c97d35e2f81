//! Weighs JSON without building it, since a tree can take a hundred times the room of its text.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::VALUE;

pub struct JsonWeight(pub usize);

impl<'de> Deserialize<'de> for JsonWeight {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scales).map(Self)
    }
}

struct Scales;

impl<'de> Visitor<'de> for Scales {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<usize, E> {
        Ok(VALUE)
    }

    fn visit_bool<E>(self, _: bool) -> Result<usize, E> {
        Ok(VALUE)
    }

    fn visit_i64<E>(self, _: i64) -> Result<usize, E> {
        Ok(VALUE)
    }

    fn visit_u64<E>(self, _: u64) -> Result<usize, E> {
        Ok(VALUE)
    }

    fn visit_f64<E>(self, _: f64) -> Result<usize, E> {
        Ok(VALUE)
    }

    fn visit_str<E>(self, text: &str) -> Result<usize, E> {
        Ok(VALUE + text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<usize, A::Error> {
        let mut weight = VALUE;
        while let Some(JsonWeight(item)) = items.next_element()? {
            weight = weight.saturating_add(item);
        }
        Ok(weight)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<usize, A::Error> {
        let mut weight = 2 * VALUE;
        while let Some((JsonWeight(key), JsonWeight(value))) = members.next_entry()? {
            weight = weight.saturating_add(key - VALUE).saturating_add(value);
        }
        Ok(weight)
    }
}

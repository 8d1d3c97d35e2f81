//! The form-encoded requests of the Query and EC2 protocols.
//!
//! Nesting is spelled with dots. Query writes `Tags.member.1.Key`, and `Tags=` for an empty list.
//! EC2 writes `Tag.1.Key`, and cannot express an empty list.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{MAP_ENTRY, MAP_KEY, MAP_VALUE, escape, scalar};
use crate::model::{DecodeError, Dialect, Member, Object, OperationInfo, Shape};

pub(super) const ACTION: &str = "Action";
pub(super) const VERSION: &str = "Version";

pub(super) fn write(dialect: Dialect, version: &str, operation: &OperationInfo, input: &Value) -> Vec<u8> {
    let mut form = Writer { dialect, pairs: Vec::new() };
    form.pair(ACTION, operation.name);
    form.pair(VERSION, version);
    form.members("", operation.input, input);
    form.pairs.join("&").into_bytes()
}

struct Writer {
    dialect: Dialect,
    pairs: Vec<String>,
}

impl Writer {
    fn pair(&mut self, key: &str, text: &str) {
        let text = escape(text).replace("%20", "+");
        self.pairs.push(format!("{key}={text}"));
    }

    fn members(&mut self, prefix: &str, members: &[Member], object: &Value) {
        for member in members {
            if let Some(value) = object.get(member.name) {
                self.value(&format!("{prefix}{}", member.form), member.shape, member.item, value);
            }
        }
    }

    fn value(&mut self, key: &str, shape: Shape, item_name: &str, value: &Value) {
        match (shape, value) {
            (Shape::Structure(members), _) => self.members(&format!("{key}."), members, value),
            (Shape::List(item), Value::Array(items)) => self.list(key, *item, item_name, items),
            (Shape::Map(inner), Value::Object(entries)) => {
                for (number, (name, value)) in (1..).zip(entries) {
                    let entry = format!("{key}.{MAP_ENTRY}.{number}");
                    self.pair(&format!("{entry}.{MAP_KEY}"), name);
                    self.value(&format!("{entry}.{MAP_VALUE}"), *inner, Member::DEFAULT_ITEM, value);
                }
            }
            _ => self.pair(key, &scalar::to_text(value)),
        }
    }

    fn list(&mut self, key: &str, item: Shape, item_name: &str, items: &[Value]) {
        let prefix = match self.dialect {
            Dialect::Query if items.is_empty() => return self.pair(key, ""),
            Dialect::Query => format!("{key}.{item_name}"),
            Dialect::Ec2 => key.to_owned(),
        };
        for (number, value) in (1..).zip(items) {
            self.value(&format!("{prefix}.{number}"), item, Member::DEFAULT_ITEM, value);
        }
    }
}

/// A form's pairs, by key.
#[derive(Clone)]
pub(crate) struct Form(BTreeMap<String, String>);

impl Form {
    pub(super) fn parse(query: &str, body: &[u8]) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(body)).map(owned).collect(),
        )
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub(super) fn read(&self, dialect: Dialect, members: &[Member]) -> Result<Value, DecodeError> {
        Reader { form: self, dialect }.members("", members)
    }

    /// What follows `prefix` in each key that starts with it.
    fn below<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.range(prefix.to_owned()..).map_while(move |(key, _)| key.strip_prefix(prefix))
    }

    /// The keys of a list's items, in order. Gaps in the numbering are closed.
    fn numbered(&self, key: &str) -> Vec<String> {
        let prefix = format!("{key}.");
        let mut numbers: Vec<u32> =
            self.below(&prefix).filter_map(|rest| rest.split('.').next()?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.iter().map(|number| format!("{prefix}{number}")).collect()
    }
}

fn owned((key, value): (std::borrow::Cow<str>, std::borrow::Cow<str>)) -> (String, String) {
    (key.into_owned(), value.into_owned())
}

struct Reader<'a> {
    form: &'a Form,
    dialect: Dialect,
}

impl Reader<'_> {
    fn members(&self, prefix: &str, members: &[Member]) -> Result<Value, DecodeError> {
        let mut object = Object::new();
        for member in members {
            let value = self.value(&format!("{prefix}{}", member.form), member.shape, member.item);
            if let Some(value) = value.map_err(|error| error.under(member.name))? {
                object.insert(member.name.to_owned(), value);
            }
        }
        Ok(object.into())
    }

    fn value(&self, key: &str, shape: Shape, item_name: &str) -> Result<Option<Value>, DecodeError> {
        let prefix = format!("{key}.");
        let is_nested = self.form.below(&prefix).next().is_some();
        match shape {
            Shape::Structure(members) if is_nested => self.members(&prefix, members).map(Some),
            Shape::List(item) if is_nested => self.list(key, *item, item_name).map(Some),
            Shape::List(_) if self.form.get(key) == Some("") => Ok(Some(Value::Array(Vec::new()))),
            Shape::Map(inner) if is_nested => self.map(key, *inner).map(Some),
            _ => self.form.get(key).map_or(Ok(None), |text| scalar::from_text(shape, text)),
        }
    }

    fn list(&self, key: &str, item: Shape, item_name: &str) -> Result<Value, DecodeError> {
        let keys = match self.dialect {
            Dialect::Query => self.form.numbered(&format!("{key}.{item_name}")),
            Dialect::Ec2 => self.form.numbered(key),
        };
        if keys.is_empty() {
            return Err(DecodeError::new("expected numbered items"));
        }
        let mut items = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            items.extend(self.value(key, item, Member::DEFAULT_ITEM).map_err(|error| error.at(index))?);
        }
        Ok(items.into())
    }

    fn map(&self, key: &str, inner: Shape) -> Result<Value, DecodeError> {
        let mut entries = Object::new();
        for entry in self.form.numbered(&format!("{key}.{MAP_ENTRY}")) {
            let name = self.form.get(&format!("{entry}.{MAP_KEY}"));
            let name = name.ok_or_else(|| DecodeError::new("an entry has no key"))?;
            let value = self.value(&format!("{entry}.{MAP_VALUE}"), inner, Member::DEFAULT_ITEM);
            entries.extend(value.map_err(|error| error.under(name))?.map(|value| (name.to_owned(), value)));
        }
        Ok(entries.into())
    }
}

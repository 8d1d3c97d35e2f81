//! YAML as a tree with spans. Scalars stay text: only the key that reads one knows what `1.10` or `no` means.

mod build;
mod syntax;

use std::sync::Arc;

use indexmap::IndexMap;

pub use self::build::documents;
pub(crate) use self::build::parse;
pub(crate) use self::syntax::{is_odd_space, is_smart_quote};
use crate::Span;

/// Cheap to clone, so aliases and overlays share what they do not change.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    /// Where a diagnostic should point: at the value, or at its key if the value is blank or takes several lines.
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// Nothing after the colon. This is often a slip, so it never removes anything.
    #[default]
    Blank,
    /// `null` or `~`.
    Null,
    /// A `null` that took away what a merge key or the base of an overlay had set.
    Removed,
    Text(Arc<str>, Style),
    List(Arc<[Node]>),
    Map(Arc<Entries>),
    /// Already reported, so readers pass over it in silence.
    Invalid,
}

/// Only free JSON cares how a scalar was written: there `"1"` is a string, and `1` a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
}

pub type Entries = IndexMap<Arc<str>, Entry>;

#[derive(Clone, Debug)]
pub struct Entry {
    pub key_span: Span,
    pub node: Node,
}

impl Node {
    pub fn map(entries: Entries, span: Span) -> Self {
        Self { value: Value::Map(Arc::new(entries)), span }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Arc<str>, &Entry)> {
        self.as_map().into_iter().flatten()
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        Some(&self.as_map()?.get(key)?.node)
    }

    pub fn as_map(&self) -> Option<&Entries> {
        if let Value::Map(entries) = &self.value { Some(entries) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text, _) = &self.value { Some(text) } else { None }
    }

    pub fn is_unset(&self) -> bool {
        matches!(self.value, Value::Blank | Value::Null | Value::Removed)
    }

    /// The value under `key`, unless it is blank or `null`.
    pub fn get_set(&self, key: &str) -> Option<&Node> {
        self.get(key).filter(|node| !node.is_unset())
    }

    pub fn has(&self, key: &str) -> bool {
        self.get_set(key).is_some()
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.value, Value::Removed)
    }

    pub fn is_invalid(&self) -> bool {
        matches!(self.value, Value::Invalid)
    }

    /// This map with `change` applied to the value under `key`, if it has one.
    pub fn with(&self, key: &str, change: impl FnOnce(&Node) -> Node) -> Self {
        let Some(mut entries) = self.as_map().cloned() else { return self.clone() };
        if let Some(entry) = entries.get_mut(key) {
            entry.node = change(&entry.node);
        }
        Self::map(entries, self.span)
    }

    /// This map or list with `change` applied to each value in it.
    pub fn with_each(&self, change: impl Fn(&Node) -> Node) -> Self {
        let changed = |(key, entry): (&Arc<str>, &Entry)| {
            (key.clone(), Entry { key_span: entry.key_span, node: change(&entry.node) })
        };
        match &self.value {
            Value::Map(entries) => Self::map(entries.iter().map(changed).collect(), self.span),
            Value::List(items) => {
                Self { value: Value::List(items.iter().map(&change).collect()), span: self.span }
            }
            _ => self.clone(),
        }
    }

    /// A map of just the entries whose keys pass.
    pub fn filter(&self, keep: impl Fn(&str) -> bool) -> Self {
        let kept = self.entries().filter(|(key, _)| keep(key));
        Self::map(kept.map(|(key, entry)| (key.clone(), entry.clone())).collect(), self.span)
    }
}

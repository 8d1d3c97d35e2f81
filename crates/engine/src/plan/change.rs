//! A plan as people read it: changes, field by field.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Key, Tags};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub action: Action,
    #[serde(flatten)]
    pub key: Key,
    /// The live resource's id or ARN, unless it is being created.
    pub id: Option<crate::Id>,
    pub fields: Vec<Field>,
    pub marks: BTreeSet<Mark>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub hidden: HiddenFields,
}

/// The fields whose values a plan does not show, with those values.
#[derive(Clone, Default, PartialEq)]
pub struct HiddenFields(pub(super) Vec<Field>);

impl HiddenFields {
    pub fn has(&self, path: &str) -> bool {
        self.0.iter().any(|field| field.path == path)
    }

    /// For telling whether they are the same as another plan's, and for nothing that is shown or stored.
    pub fn reveal(&self) -> &[Field] {
        &self.0
    }
}

impl std::fmt::Debug for HiddenFields {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|field| &field.path)).finish()
    }
}

impl Change {
    /// What a field is to be, as the plan shows it.
    pub fn after(&self, path: &str) -> Option<&Value> {
        self.fields.iter().find(|field| field.path == path).map(|field| &field.after)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

/// A consequence that deserves a second look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// Tasks are replaced, or moved to other hosts.
    Restart,
    /// A service that must not run twice stops before it starts again.
    Interruption,
    /// Requests can fail, or running work is stopped.
    Downtime,
    /// Something can be reached, or can reach, further than before.
    Public,
    DataLoss,
    /// A duplicate that an interrupted run left behind.
    Leftover,
    /// It was someone else's, and becomes the stack's.
    Adopted,
}

/// One setting that differs. `Null` stands for absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

impl Field {
    /// What differs between two settings of one kind, as a plan would show it with its values hidden.
    pub fn between<S: Serialize>(before: &S, after: &S, is_sensitive: fn(&str) -> bool) -> Vec<Self> {
        let mut fields = Leaves::of(before, &Tags::new()).changed_to(&Leaves::of(after, &Tags::new()));
        fields.iter_mut().filter(|field| is_sensitive(&field.path)).for_each(Self::mask);
        fields
    }

    pub fn mask(&mut self) {
        for value in [&mut self.before, &mut self.after].into_iter().filter(|value| !value.is_null()) {
            *value = "(hidden)".into();
        }
    }
}

/// A resource's settings by dotted path. Lists are compared whole, since their order has meaning.
#[derive(Default)]
pub(super) struct Leaves(BTreeMap<String, Value>);

impl Leaves {
    pub fn of(settings: &impl Serialize, tags: &Tags) -> Self {
        let mut leaves = Self::default();
        // Settings are plain data with string keys, which always serialise.
        leaves.collect(String::new(), serde_json::to_value(settings).unwrap_or_default());
        leaves.0.extend(tags.iter().map(|(key, value)| (format!("tags.{key}"), value.as_str().into())));
        leaves
    }

    fn collect(&mut self, path: String, value: Value) {
        match value {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(members) => {
                for (name, member) in members {
                    self.collect(if path.is_empty() { name } else { format!("{path}.{name}") }, member);
                }
            }
            leaf => drop(self.0.insert(path, leaf)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    pub fn changed_to(&self, after: &Self) -> Vec<Field> {
        let paths: BTreeSet<&String> = self.0.keys().chain(after.0.keys()).collect();
        let at = |leaves: &Self, path: &String| leaves.0.get(path).cloned().unwrap_or_default();
        paths
            .into_iter()
            .filter(|path| self.0.get(*path) != after.0.get(*path))
            .map(|path| Field { path: path.clone(), before: at(self, path), after: at(after, path) })
            .collect()
    }
}

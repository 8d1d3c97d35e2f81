//! A plan in the manifest's words: which of the things that the user named each resource belongs to.

use std::collections::BTreeSet;
use std::fmt;

use ecsmith_engine::{Change, Field, Key, Plan, StepInfo};
use serde_json::Value;

use crate::registry;

/// What a resource is listed under: something that a manifest names, or a feature that it has only once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    /// Such as the network.
    Sole(&'static str),
    /// By its kind and its name.
    Named(String, String),
    /// A service or a job, until [`Headings`] knows which.
    Task(String),
    /// What the whole account shares.
    Account,
    /// ecsmith's own records.
    Bookkeeping,
}

impl Heading {
    pub(crate) fn named(kind: &str, name: &str) -> Self {
        Self::Named(kind.to_owned(), name.to_owned())
    }

    /// For a resource that the manifest names itself.
    pub fn own(key: &Key) -> Self {
        Self::named(key.kind.0, &key.name)
    }

    /// From a name such as `web.execution`.
    pub(crate) fn task(name: &str) -> Self {
        Self::Task(part(name, 0).to_owned())
    }

    /// From a name such as `databases.main`, or one that goes on after that.
    pub(crate) fn store(name: &str) -> Self {
        Self::named(part(name, 0).trim_end_matches('s'), part(name, 1))
    }

    /// Whether this is the resource that it is named for.
    pub fn is(&self, key: &Key) -> bool {
        *self == Self::own(key) || matches!(self, Self::Sole(kind) if *kind == key.kind.0)
    }
}

impl fmt::Display for Heading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sole(feature) => f.write_str(feature),
            Self::Named(kind, name) => write!(f, "{kind}/{name}"),
            Self::Task(name) => f.write_str(name),
            Self::Account => f.write_str("account"),
            Self::Bookkeeping => f.write_str("records"),
        }
    }
}

/// The headings of one plan's resources.
pub struct Headings(BTreeSet<Key>);

impl Headings {
    pub fn new(plan: &Plan) -> Self {
        let keys = plan.changes.iter().map(|it| &it.key).chain(plan.steps().map(|it| &it.key));
        Self(keys.filter(|key| TASKS.contains(&key.kind)).cloned().collect())
    }

    pub fn of(&self, key: &Key) -> Heading {
        match registry::heading(key) {
            Heading::Task(name) => {
                let own = TASKS.iter().map(|kind| kind.key(&name)).find(|key| self.0.contains(key));
                own.map_or(Heading::Task(name), |key| Heading::own(&key))
            }
            heading => heading,
        }
    }
}

/// A plan's steps, for showing its progress.
pub struct Outline(pub Vec<OutlinedStep>);

pub struct OutlinedStep {
    pub info: StepInfo,
    pub heading: Heading,
    /// The positions of the steps that it waits for.
    pub waits: BTreeSet<usize>,
}

impl Outline {
    pub fn of(plan: &Plan) -> Self {
        let headings = Headings::new(plan);
        let outlined = |(info, waits): (&StepInfo, &BTreeSet<usize>)| {
            let heading = headings.of(&info.key);
            // To hear that `down` is done with a database would be to hear that it has gone.
            let is_kept =
                matches!(heading, Heading::Named(..)) && plan.kept.iter().any(|it| heading.is(&it.key));
            OutlinedStep {
                info: info.clone(),
                heading: if is_kept { Heading::Bookkeeping } else { heading },
                waits: waits.clone(),
            }
        };
        Self(plan.steps().zip(plan.waits()).map(outlined).collect())
    }
}

const TASKS: [ecsmith_engine::Kind; 2] = [ecsmith_ecs::kind::SERVICE, ecsmith_ecs::kind::JOB];

/// One of the parts between the dots of a key's name.
pub(crate) fn part(name: &str, index: usize) -> &str {
    name.split(['.', '@']).nth(index).unwrap_or(name)
}

/// Those of these fields that a new resource has, each under the word that goes with its path.
pub(crate) fn pick(change: &Change, words: &[(&str, &str)]) -> Vec<Field> {
    words.iter().filter_map(|(path, name)| Some(word(name, change.after(path)?.clone()))).collect()
}

pub(crate) fn word(name: &str, value: impl Into<Value>) -> Field {
    Field { path: name.to_owned(), before: Value::Null, after: value.into() }
}

/// The next part of each path that starts with `prefix`, under one word.
pub(crate) fn names_under(change: &Change, prefix: &str, name: &str) -> Option<Field> {
    let names = change.fields.iter().filter_map(|field| field.path.strip_prefix(prefix));
    let names = BTreeSet::from_iter(names.map(|rest| part(rest, 0)));
    (!names.is_empty()).then(|| word(name, Vec::from_iter(names)))
}

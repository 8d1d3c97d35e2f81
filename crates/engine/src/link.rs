//! References between resources, and the ids that they resolve to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Id, Key};

/// One resource's reference to another.
///
/// A live id is read as `Owned` only if that very resource stays in the stack. So a wanted link
/// equals a live one exactly when nothing has to be repointed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// A resource of this stack, whose id may not exist yet.
    Owned(Key),
    /// Anything else, by its id or ARN.
    Id(Id),
}

impl Link {
    pub fn to(id: impl Into<Id>) -> Self {
        Self::Id(id.into())
    }

    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Owned(key) => Some(key),
            Self::Id(_) => None,
        }
    }
}

impl From<Key> for Link {
    fn from(key: Key) -> Self {
        Self::Owned(key)
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owned(key) => key.fmt(f),
            Self::Id(id) => f.write_str(id),
        }
    }
}

impl Serialize for Link {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The ids known so far: from AWS while planning, and from finished steps while executing.
#[derive(Clone, Debug, Default)]
pub struct Ids {
    by_key: BTreeMap<Key, Id>,
    by_id: BTreeMap<Id, Key>,
    unknown: RefCell<BTreeSet<Key>>,
}

impl Ids {
    /// The id behind a link, as a request carries it. Until it exists, the key stands in for it.
    pub fn of(&self, link: &Link) -> String {
        match link {
            Link::Id(id) => id.into(),
            Link::Owned(key) => self.by_key.get(key).map(String::from).unwrap_or_else(|| {
                self.unknown.borrow_mut().insert(key.clone());
                key.to_string()
            }),
        }
    }

    /// The link that a live id amounts to.
    pub fn link(&self, id: &str) -> Link {
        self.by_id.get(id).map_or_else(|| Link::to(id), |key| key.clone().into())
    }

    pub fn has(&self, key: &Key) -> bool {
        self.by_key.contains_key(key)
    }

    /// Ids in which each of these links stands for itself, so that a request which was built before
    /// anything exists can be read back.
    pub fn standing_in<'l>(links: impl IntoIterator<Item = &'l Link>) -> Self {
        let mut ids = Self::default();
        links.into_iter().filter_map(Link::key).for_each(|key| ids.set(key.clone(), key.to_string()));
        ids
    }

    pub(crate) fn set(&mut self, key: Key, id: impl Into<Id>) {
        let id = id.into();
        self.forget(&key);
        self.by_id.insert(id.clone(), key.clone());
        self.by_key.insert(key, id);
    }

    pub(crate) fn forget(&mut self, key: &Key) {
        if let Some(id) = self.by_key.remove(key) {
            self.by_id.remove(&id);
        }
    }

    /// The keys that `build` asks for and that have no id yet. A step's inputs are found this way,
    /// so none can be left undeclared.
    pub fn unknown_in<T>(&self, build: impl FnOnce(&Self) -> T) -> BTreeSet<Key> {
        self.unknown.take();
        build(self);
        self.unknown.take()
    }
}

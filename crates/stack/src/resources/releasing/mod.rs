//! What releases and jobs need beside the service itself.

pub mod deployment_group;
pub mod document;
pub mod job;
pub mod release_settings;
pub mod schedule;
pub mod schedule_group;

use std::fmt;
use std::rc::Rc;

use ecsmith_engine::Ids;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// Settings that are compared in the very form in which they are sent, ids and all.
#[derive(Clone)]
pub struct Shaped {
    build: Rc<dyn Fn(&Ids) -> Value>,
    shown: Value,
}

impl Shaped {
    pub(crate) fn new(build: impl Fn(&Ids) -> Value + 'static) -> Self {
        Self { shown: build(&Ids::default()), build: Rc::new(build) }
    }

    pub(crate) fn fixed(value: Value) -> Self {
        Self::new(move |_| value.clone())
    }

    /// Fills in the ids that exist, before it is compared.
    pub(crate) fn settle(&mut self, ids: &Ids) {
        self.shown = self.with(ids);
    }

    pub(crate) fn with(&self, ids: &Ids) -> Value {
        (self.build)(ids)
    }

    pub(crate) fn shown(&self) -> &Value {
        &self.shown
    }
}

impl PartialEq for Shaped {
    fn eq(&self, other: &Self) -> bool {
        let bare = |it: &Self| crate::json::without_empty(it.shown.clone());
        bare(self) == bare(other)
    }
}

impl fmt::Debug for Shaped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(f)
    }
}

impl Serialize for Shaped {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.shown.serialize(serializer)
    }
}

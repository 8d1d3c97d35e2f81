//! Values that a plan never shows, wherever they end up.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::change::Leaves;
use crate::{Tags, digest};

const DIGEST_LENGTH: usize = 3;
/// As many as leave room in a tag for other things.
const MOST_PATHS: usize = 30;
const EVERY_PATH: &str = "-";

/// Texts that may be secret.
#[derive(Clone, Debug, Default)]
pub struct Concealed(pub BTreeSet<String>);

impl Concealed {
    pub(super) fn is_in(&self, value: &Value) -> bool {
        match value {
            _ if self.0.is_empty() => false,
            Value::String(text) => self.0.contains(text),
            Value::Number(number) => self.0.contains(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.is_in(item)),
            Value::Object(members) => members.values().any(|member| self.is_in(member)),
            Value::Null | Value::Bool(_) => false,
        }
    }

    /// Where these settings hold one.
    pub fn paths_in(&self, settings: &impl Serialize) -> HiddenPaths {
        if self.0.is_empty() {
            return HiddenPaths::default();
        }
        let leaves = Leaves::of(settings, &Tags::new());
        let paths = leaves.iter().filter(|(_, value)| self.is_in(value));
        HiddenPaths::of(paths.map(|(path, _)| digest(&[path], DIGEST_LENGTH)).collect())
    }
}

/// Digests of the paths at which a resource holds a concealed value. It is stored with the resource, so
/// that the value stays hidden once the manifest has forgotten it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HiddenPaths(pub String);

impl HiddenPaths {
    pub const TAG: &str = "ecsmith:hidden";

    fn of(digests: BTreeSet<String>) -> Self {
        let is_all = digests.len() > MOST_PATHS || digests.contains(EVERY_PATH);
        Self(if is_all { EVERY_PATH.to_owned() } else { digests.into_iter().collect() })
    }

    pub fn and(&self, other: &Self) -> Self {
        let digests = [self, other].into_iter().flat_map(|it| it.0.as_bytes().chunks(DIGEST_LENGTH));
        Self::of(digests.map(|it| String::from_utf8_lossy(it).into_owned()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, path: &str) -> bool {
        let is_among = |own: String| self.0.as_bytes().chunks(DIGEST_LENGTH).any(|it| it == own.as_bytes());
        !self.is_empty() && (self.0 == EVERY_PATH || is_among(digest(&[path], DIGEST_LENGTH)))
    }
}

impl fmt::Display for HiddenPaths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

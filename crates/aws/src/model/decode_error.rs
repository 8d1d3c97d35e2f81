//! Why a document does not fit its shape.

use std::fmt;

use super::Shape;

/// A value that does not fit the API model. It names the place, never the value, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    /// Such as `containerDefinitions[0].cpu`. Empty for the document as a whole.
    pub path: String,
    pub problem: String,
}

impl DecodeError {
    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    pub(crate) fn expected(shape: Shape) -> Self {
        Self::new(format!("expected {}", shape.expected()))
    }

    /// The same problem, seen from the object that holds it under `key`.
    pub(crate) fn under(self, key: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        Self { path: format!("{key}{dot}{}", self.path), ..self }
    }

    pub(crate) fn at(self, index: usize) -> Self {
        self.under(&format!("[{index}]"))
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            f.write_str(&self.problem)
        } else {
            write!(f, "{}: {}", self.path, self.problem)
        }
    }
}

impl std::error::Error for DecodeError {}

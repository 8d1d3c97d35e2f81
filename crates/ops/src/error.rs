//! Why a command stopped before it changed anything.

use ecsmith_engine::Failure;
use ecsmith_manifest::Diagnostic;

#[derive(Debug)]
pub enum Error {
    /// The manifest has errors. Any warnings are among them, in file order.
    Manifest(Vec<Diagnostic>),
    /// The command cannot be done as asked, for each of these reasons.
    Refused(Vec<Failure>),
    /// A read failed.
    Aws(Failure),
    /// Another run holds the stack.
    Held(Failure),
}

impl Error {
    pub(crate) fn refused(failure: Failure) -> Self {
        Self::Refused(vec![failure])
    }
}

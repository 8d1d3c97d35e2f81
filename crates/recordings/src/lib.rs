//! Holds the client and the simulator against calls that were recorded on AWS. `docs/testing.md` has the format.

/// A pattern that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).expect("a valid pattern"));
        &*COMPILED
    }};
}

mod classes;
mod decoding;
mod json;
mod placeholder;
pub mod record;
mod replay;
mod report;

pub use report::{Detail, Figure, Report};

//! Reads an ecsmith manifest into a typed model. Internal to ecsmith, with no stable API.

mod model;

pub use model::*;

#![allow(clippy::unwrap_used)]

mod diagnostics;
mod environments;
mod files;
mod limits;
mod properties;
mod reading;
mod schema;
mod support;
mod variables;

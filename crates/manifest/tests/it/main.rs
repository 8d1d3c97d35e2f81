#![allow(clippy::unwrap_used)]

mod diagnostics;
mod environments;
mod files;
mod limits;
mod pools;
mod properties;
mod reading;
mod scheduling;
mod schema;
mod support;
mod variables;

#![allow(clippy::unwrap_used)]

mod balancers;
mod containers;
mod definitions;
mod diagnostics;
mod environments;
mod files;
mod infrastructure;
mod inheritance;
mod jobs;
mod limits;
mod lookups;
mod naming;
mod pools;
mod properties;
mod reading;
mod releases;
mod rules;
mod scaling;
mod scheduling;
mod schema;
mod support;
mod variables;

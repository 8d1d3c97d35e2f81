//! Other tools' formats, in and out.
//!
//! Most importers turn their input into ECS's own JSON, from which `ecs` makes the manifest's keys. Each
//! takes what it understands out of its input, and whatever is left is either kept under `raw` or listed.
//!
//! This crate is internal to ecsmith and has no stable API.

pub mod cluster;
mod compose;
mod copilot;
mod draft;
mod ecs;
mod ecspresso;
pub mod export;
mod files;
mod json;
pub mod live;
mod placeholders;
mod secrets;
mod task_definition;
mod terraform;
mod variables;
mod yaml;

pub use compose::{ComposeFiles, compose};
pub use copilot::copilot;
pub use draft::{Imported, Note};
pub use ecspresso::ecspresso;
pub use task_definition::task_definition;
pub use terraform::terraform;
pub use variables::Variable;

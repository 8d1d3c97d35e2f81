//! The procedures that follow a service: its rollout and its removal.

mod diagnosis;
mod drain;
mod poll;
mod rollout;

pub(crate) use drain::Drain;
pub use poll::target_health;
pub(crate) use poll::{ServiceId, is_task_of, stopped_task_arns};
pub(crate) use rollout::Rollout;

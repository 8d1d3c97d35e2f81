//! Work that takes many reads: following a service, a cluster's providers or a pool's hosts.

mod attach;
pub mod codedeploy;
mod diagnosis;
mod drain;
mod first_target;
pub mod hosts;
pub(crate) mod job;
mod poll;
mod prune;
mod rollout;
pub(crate) mod service_deployment;

pub(crate) use attach::Attach;
pub(crate) use drain::{Drain, Drained, LastTasks};
pub(crate) use first_target::FirstTarget;
pub use poll::target_health;
pub(crate) use poll::{ServiceId, is_task_of, stopping_tasks};
pub(crate) use prune::Prune;
pub(crate) use rollout::RolloutPlan;

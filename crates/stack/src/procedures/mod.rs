//! Work that takes many reads: following a service, a cluster's providers or a pool's hosts.

mod attach;
pub mod codedeploy;
pub(crate) mod diagnosis;
mod drain;
mod first_target;
pub mod hosts;
pub(crate) mod job;
mod poll;
mod prune;
mod rollout;
pub(crate) mod service_deployment;
pub(crate) mod way_out;

pub(crate) use attach::Attach;
pub(crate) use drain::{Drain, Drained, LastTasks};
pub(crate) use first_target::FirstTarget;
pub(crate) use poll::stopping_tasks;
pub use poll::{ServiceId, is_task_of, target_health, tasks_in};
pub(crate) use prune::Prune;
pub(crate) use rollout::RolloutPlan;

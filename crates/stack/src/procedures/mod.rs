//! Work that takes many reads: following a service, a cluster's providers or a pool's hosts.

mod approval;
mod attach;
pub mod codedeploy;
pub(crate) mod diagnosis;
mod drain;
mod earlier_job;
mod first_target;
pub(crate) mod handover;
pub mod hosts;
pub(crate) mod job;
mod outlast;
mod poll;
pub(crate) mod proof;
mod prune;
mod realign;
mod rollout;
mod rollout_plan;
pub(crate) mod service_deployment;
mod shown;
pub(crate) mod singleton;
mod surroundings;
mod verdict;
pub(crate) mod way_out;

pub(crate) use attach::Attach;
pub(crate) use drain::{Drain, Drained, LastTasks};
pub(crate) use earlier_job::EarlierJob;
pub(crate) use first_target::FirstTarget;
pub(crate) use outlast::Outlast;
pub use poll::{ServiceId, addresses, is_task_of, target_health, tasks_in};
pub(crate) use poll::{stopping_tasks, tasks_with};
pub(crate) use prune::{DeleteDrafts, Prune};
pub(crate) use realign::Realign;
pub(crate) use rollout_plan::{Fallback, RolloutPlan, Routes, Tally, Watcher};
pub(crate) use shown::Shown;
pub(crate) use surroundings::{hiding, parked, switches};
pub(crate) use verdict::KnownFailure;

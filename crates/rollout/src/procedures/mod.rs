//! The waits that a release is made of.

pub mod approval;
pub mod codedeploy;
pub mod earlier_job;
pub mod first_target;
pub mod give_way;
pub mod handover;
pub mod job;
mod judge;
pub mod outlast;
mod patience;
pub mod proof;
pub mod prune;
pub mod realign;
pub mod rollout;
pub mod rollout_plan;
pub mod shown;
pub mod singleton;
pub mod surroundings;
pub mod verdict;
mod waiting;

pub use self::give_way::Reason;
pub use self::job::Containers;
pub use self::proof::Scrutiny;
pub use self::rollout_plan::{Fallback, RolloutPlan, Routes, Tally, Watcher};
pub use self::singleton::{Halt, Revive};

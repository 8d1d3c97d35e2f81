//! A live service, its tasks and its deployments.

pub mod cause;
pub mod codedeploy;
pub mod deployments;
pub mod diagnosis;
pub mod live;
pub mod poll;
pub mod read;
pub mod releases;

pub use self::cause::Link;
pub use self::codedeploy::{CodeDeployGroup, Guard, Route, TaskSet};
pub use self::live::{LiveService, awsvpc, primary, primary_id, target_groups};
pub use self::poll::{ServiceId, Snapshot, tasks_in, tasks_of};
pub use self::read::{Detail, active_services, services};
pub use self::releases::{Course, Evidence};

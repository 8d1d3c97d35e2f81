//! Releases. `up` and the release commands keep one record, go by one decision, and add their steps
//! through the same functions.

pub(crate) mod before;
pub(crate) mod gates;
pub(crate) mod going_back;
mod images;
pub(crate) mod job;
pub(crate) mod ledger;
mod orders;
pub mod record;
pub(crate) mod run;
mod scale;
mod standing;
pub(crate) mod steps;
pub mod transition;
pub(crate) mod written;

use std::time::Duration;

pub use going_back::{Destination, destination};
pub use images::check_image;
pub use orders::{Alarms, Assignment, Work, plan_release};
pub use run::{Runnable, plan_run};
pub use scale::{Range, plan_pool_size, plan_service_size};
pub use standing::Standing;
pub use steps::{HALT, HAND_OVER, LET_GO};

pub(crate) const USUAL_ROLLOUT: Duration = Duration::from_secs(120);
pub(crate) const USUAL_REVISIONS: u32 = 20;

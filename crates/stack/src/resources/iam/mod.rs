//! Roles, their policies and their profiles.

pub(crate) mod grants;
pub mod instance_profile;
pub mod policy;
pub mod role;
pub mod service_linked_role;
pub mod simulation;

use std::time::Duration;

use ecsmith_engine::{Ids, Pause, Steps};

/// IAM gives no sign that a change has spread, and a task or host that starts before it has may fail.
const PROPAGATION: Duration = Duration::from_secs(10);

fn await_propagation(steps: &mut Steps<'_>) {
    let pause = |_: &Ids| Pause { duration: PROPAGATION, waiting_for: "IAM to spread the change" };
    steps.run("let it take effect", pause).takes_about(PROPAGATION);
}

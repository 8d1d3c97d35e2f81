//! How a rule takes over requests that are served elsewhere now.

use ecsmith_engine::{Id, Kind, Link, Steps};
use ecsmith_rollout::procedures::RolloutPlan;

/// Not a resource: the point in a run from which rules may stop forwarding to a target group.
const GIVEN_UP: Kind = Kind("given_up");

/// A rule's requests are served elsewhere now, and stay there until its own group can take them.
#[derive(Clone, Debug)]
pub struct Takeover {
    /// The stack's own group that gets all of them, if there is one.
    pub from: Option<Id>,
    pub waiting: Waiting,
    pub until: Readiness,
}

/// How a rule has its own group checked without sending it a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// It forwards to its old group, and names the new one with no weight.
    Weightless,
    /// It matches no request.
    Parked,
}

#[derive(Clone, Debug)]
pub enum Readiness {
    /// The rollout has put a healthy target into this group.
    FirstTarget(Link, Box<RolloutPlan>),
    /// This service has finished its release, which decides which group of a pair has its tasks.
    Serving(Link),
}

/// What a rule waits for before it leaves `group`. That is nothing, unless a service calls [`give_up`].
pub(super) fn given_up(group: &str, steps: &mut Steps<'_>) -> Link {
    steps.use_id(GIVEN_UP.key(group), String::new());
    GIVEN_UP.key(group).into()
}

/// Keeps the rules on `group` until this step. ECS never finishes a deployment whose new tasks are in
/// a group that no rule forwards to, since they cannot be healthy there.
pub(crate) fn give_up(group: &str, steps: &mut Steps<'_>) {
    steps.find("hand over its requests", GIVEN_UP.key(group), async |_| Ok(Some(String::new())));
}

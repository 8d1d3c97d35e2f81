//! Turns what is wanted and what is live into a [`Plan`], and carries it out.
//!
//! The engine knows keys, links, ownership and order. It knows no resource kind: those implement
//! [`Resource`]. Planning is pure, and [`execute`] makes every write.
//!
//! This crate is internal to ecsmith and has no stable API.

mod executor;
mod failure;
mod id;
mod key;
mod link;
mod owner;
mod plan;
mod resource;
mod run;
mod tags;

pub use executor::execute;
pub use failure::{Failure, FailureKind};
pub use id::{Holds, Id};
pub use key::{Key, Kind};
pub use link::{Ids, Link};
pub use owner::{Claim, Owner};
pub use plan::{
    Action, Change, Concealed, DeleteData, Field, HiddenPaths, Kept, Mark, Plan, PlanOptions, Planner,
    StepOptions, Steps, Tie, stack_unreadable,
};
pub use resource::{ByName, Found, Observed, Outsider, Replacement, Resource, Wanted};
pub use run::{
    Context, Ending, Event, Guard, Next, Pause, PendingWrite, Procedure, Report, SharedRead, StepInfo,
    StepState, Wait, Write, Writer,
};
pub use tags::{TagChange, Tags, digest};

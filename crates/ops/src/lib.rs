//! What ecsmith's commands do, without printing any of it.
//!
//! [`check`] and [`prepare`] work offline. [`Stack::connect`] is the way to everything that reaches AWS.
//!
//! This crate is internal to ecsmith and has no stable API.

mod converge;
mod error;
mod history;
mod images;
mod input;
mod lease;
mod listing;
mod lookups;
mod outputs;
mod release;
mod run;
mod stack;
mod status;

pub use converge::{Approved, Consent, Goal, Proposal};
pub use ecsmith_stack::ImagePolicy;
pub use ecsmith_stack::observe::Outcome;
pub use error::Error;
pub use history::{History, Release};
pub use images::Images;
pub use input::{Checked, CheckedStack, Input, Prepared, check, identify, prepare};
pub use lease::{Claim, Holder, Lease, Purpose};
pub use listing::{Listed, Listing, State, list};
pub use outputs::{BalancerOutputs, NetworkOutputs, Outputs, RoleOutputs, ServiceOutputs};
pub use release::{Order, Selection};
pub use stack::Stack;
pub use status::{Health, ServiceEvent, ServiceStatus, Status, Targets};

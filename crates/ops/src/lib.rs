//! What ecsmith's commands do, without printing any of it.
//!
//! [`check`] and [`prepare`] work offline. [`Stack::connect`] is the way to everything that reaches AWS.
//!
//! This crate is internal to ecsmith and has no stable API.

mod build;
mod converge;
mod cost;
mod doctor;
mod error;
mod exec;
mod figures;
mod history;
mod images;
mod input;
mod instances;
mod job_runs;
mod journal;
mod lease;
mod listing;
mod logs;
mod lookups;
mod metrics;
mod offline;
mod outputs;
mod policy;
mod pools;
mod program;
mod release;
mod review;
mod run;
mod running;
mod scale;
mod secrets;
pub mod selftest;
mod sequence;
mod stack;
mod status;
mod stores;
mod tasks;
mod traffic;

pub use build::{Builder, Builds, Built, Image, Registry, Tool, build_arguments};
pub use converge::{Approved, Consent, Goal, Proposal};
pub use cost::{CostItem, Estimate};
pub use doctor::{Examined, doctor};
pub use ecsmith_doctor::{Diagnosis, Link, Verdict};
pub use ecsmith_ecs::revision::record::ByTraffic;
pub use ecsmith_ecs::revision::record::State as ReleaseState;
pub use ecsmith_kinds::data::report::StoreStatus;
pub use ecsmith_kinds::grants::Duty;
pub use ecsmith_kinds::outline::{Heading, Headings, Outline, OutlinedStep};
pub use ecsmith_kinds::registry::gist;
pub use ecsmith_kinds::settle::images::{ImagePolicy, Undone};
pub use ecsmith_rollout::history::Outcome;
pub use ecsmith_rollout::steps::{HALT, HAND_OVER, LET_GO, START_CODEDEPLOY, UPDATE};
pub use ecsmith_stack::documents::Documents;
pub use ecsmith_stack::graph::Graph;
pub use error::Error;
pub use exec::{Errand, ExecTarget, Handoff, PLUGIN, Plugin};
pub use figures::Figures;
pub use history::{History, Release, Released, Run, Timeline};
pub use images::Images;
pub use input::{Checked, CheckedStack, Input, Prepared, check, identify, prepare};
pub use instances::Expired;
pub use job_runs::{JobRun, JobStatus, RunOutcome};
pub use journal::{Conclusion, Lifetime, Provenance};
pub use lease::{Claim, Holder, Lease, Purpose};
pub use listing::{Listed, Listing, State, list};
pub use logs::{LogLine, LogQuery, LogReader, Moment};
pub use metrics::{Chart, Measured, MeasuredKind, Metrics, Unit, metrics};
pub use outputs::{BalancerOutputs, NetworkOutputs, Outputs, RoleOutputs, ServiceOutputs};
pub use policy::Policy;
pub use pools::{Amount, Host, HostState, Pool, Room};
pub use release::{ReleaseCommand, Selection};
pub use review::{SavedFlags, SavedPlan, Seen};
pub use running::running;
pub use scale::Size;
pub use secrets::{DeclaredSecret, LONGEST_SECRET, ListedSecret, SecretValue};
pub use sequence::{Applied, Approval, Detail, Operator, Sequence, Verb};
pub use stack::{Stack, account};
pub use status::{
    Health, Measurements, ReleaseStatus, ScheduleStatus, ServiceEvent, ServiceStatus, Status, Targets,
};
pub use tasks::{Container, Processes, Task};
pub use traffic::Deployment;

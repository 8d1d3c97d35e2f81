//! An ECS stack: what a manifest asks of AWS, what AWS would refuse, and what is live.
//!
//! [`survey`] finds the [`Facts`] that a manifest depends on, [`lower`] turns both into [`Desired`],
//! [`check`] holds that against AWS's rules, [`observe()`] reads [`Live`], and [`plan`] compares the
//! two. Only `survey` and `observe` call AWS.
//!
//! This crate is internal to ecsmith and has no stable API.

mod arn;
pub mod billing;
mod blanks;
mod desired;
pub mod doctor;
pub mod documents;
mod glob;
pub mod graph;
mod harm;
mod json;
mod lower;
mod names;
pub mod observe;
mod packing;
pub mod permissions;
mod plan;
pub mod procedures;
pub mod release;
pub mod resources;
mod rules;
mod settle;
mod site;
mod survey;

pub use desired::{Desired, Stance};
pub use harm::Gate;
pub use lower::lower;
pub use observe::{Live, observe};
pub use plan::{Planned, plan};
pub use resources::ecs::task_definition::log_client;
pub use rules::check;
pub use settle::{ImagePolicy, Undone};
pub use site::Site;
pub use survey::{Facts, SurveyOptions, survey};

/// The end of an ARN: a name, a task's id, or `family:revision`. A bare name is its own.
pub fn short_name(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

/// A reply's member as text. AWS's models make every member optional, even those always sent.
pub fn text(member: &Option<String>) -> &str {
    member.as_deref().unwrap_or_default()
}

/// Turns "not found" into `None`, and leaves every other error an error.
pub fn if_exists<T>(result: Result<T, ecsmith_aws::Error>) -> Result<Option<T>, ecsmith_aws::Error> {
    match result {
        Err(error) if error.kind == ecsmith_aws::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

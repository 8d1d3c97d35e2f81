//! What all who read ECS share: names, ARNs, a live service and its revisions, and why a task stopped.
//!
//! This crate is internal to ecsmith and has no stable API.

pub mod account;
pub mod arn;
pub mod balancing;
pub mod blanks;
pub mod deploy;
pub mod harm;
pub mod hosts;
pub mod json;
pub mod kind;
pub mod metrics;
pub mod names;
pub mod network;
pub mod revision;
pub mod service;
pub mod simulation;
mod site;
mod status;
pub mod tags;
pub mod traffic;
pub mod uses;

pub use ecsmith_aws::tags::{has_tags, read_tags, wire_tags};

pub use self::arn::{Arn, BalancerType, DefinitionId, Ec2Id, EcrImage};
pub use self::deploy::{Count, Deploy, LATEST_PLATFORMS, Way};
pub use self::harm::Harm;
pub use self::names::Names;
pub use self::simulation::is_denied;
pub use self::site::Site;
pub use self::status::{ACTIVE, DIMENSION, FARGATE, FARGATE_SPOT, INACTIVE, NAMESPACE, PRIMARY, STOPPED};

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

/// For a read that a command can do without.
pub fn unless_denied<T: Default>(read: Result<T, ecsmith_aws::Error>) -> Result<T, ecsmith_aws::Error> {
    read.or_else(
        |error| if error.kind == ecsmith_aws::ErrorKind::Denied { Ok(T::default()) } else { Err(error) },
    )
}

/// What a container exits with when ECS stops it, by SIGKILL and by SIGTERM.
pub const SIGNALLED: [i32; 2] = [137, 143];

/// Leaves an empty list out of a request.
pub fn listed<T>(items: impl IntoIterator<Item = T>) -> ecsmith_aws::List<T> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty()).map(Into::into).unwrap_or_default()
}

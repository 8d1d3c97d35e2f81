//! The stacks in a region.

use ecsmith_aws::Aws;
use ecsmith_stack::stacks::Presence;
use jiff::Timestamp;
use serde::Serialize;

use crate::Error;
use crate::stack::{caller, read_failed};

#[derive(Debug, Serialize)]
pub struct Listing {
    pub region: String,
    pub account: String,
    pub stacks: Vec<Listed>,
    #[serde(skip)]
    pub at: Timestamp,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub stack: String,
    pub env: Option<String>,
    pub instance: Option<String>,
    pub state: State,
    pub cluster: Option<String>,
    /// In a cluster of its own, those of other stacks count too.
    pub services: usize,
    pub protected: bool,
    /// Unknown until an `up` has changed it.
    pub created_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Up,
    /// An `up` or a `down` has not finished.
    Partial,
    /// Only its data is left.
    DataOnly,
}

pub async fn list(aws: &Aws) -> Result<Listing, Error> {
    let account = caller(aws).await?.account.unwrap_or_default();
    let seen = ecsmith_stack::stacks::stacks(aws, None).await.map_err(|error| read_failed(aws, error))?;
    let stacks = seen.into_iter().map(|(owner, sighting)| Listed {
        stack: owner.stack,
        env: owner.env,
        instance: owner.instance,
        created_at: sighting.stamp.as_ref().map(|it| it.created),
        expires_at: sighting.stamp.and_then(|it| it.expires),
        state: match sighting.presence {
            Presence::Up => State::Up,
            Presence::Partial => State::Partial,
            Presence::Data => State::DataOnly,
        },
        cluster: sighting.cluster,
        services: sighting.services,
        protected: sighting.is_protected,
    });
    Ok(Listing { region: aws.region().to_string(), account, stacks: stacks.collect(), at: aws.remote_now() })
}

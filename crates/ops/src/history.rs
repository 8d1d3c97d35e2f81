//! `history`: a service's releases.

use std::collections::BTreeMap;

use ecsmith_stack::observe::Outcome;
use ecsmith_stack::short_name;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Error, Stack};

#[derive(Debug, Serialize)]
pub struct History {
    pub service: String,
    /// Newest first.
    pub releases: Vec<Release>,
}

#[derive(Debug, Serialize)]
pub struct Release {
    pub revision: i32,
    pub task_definition: String,
    /// By container.
    pub images: BTreeMap<String, String>,
    /// The ecsmith command that registered it, unless another tool did.
    pub command: Option<String>,
    pub at: Option<Timestamp>,
    pub by: Option<String>,
    pub outcome: Outcome,
}

impl Stack {
    pub async fn history(&self, service: &str) -> Result<History, Error> {
        let revisions =
            self.subject(service).await?.history(&self.aws).await.map_err(|error| self.read_failed(error))?;
        let releases = revisions.into_iter().map(|(revision, outcome)| Release {
            revision: revision.definition.revision.unwrap_or_default(),
            task_definition: short_name(revision.arn()).to_owned(),
            images: revision.images(),
            command: revision.command().map(str::to_owned),
            at: revision.definition.registered_at,
            by: revision.definition.registered_by,
            outcome,
        });
        Ok(History { service: service.to_owned(), releases: releases.collect() })
    }
}

//! `history`: a service's releases, or all that was done to a stack.

use std::collections::BTreeMap;

use ecsmith_aws::ErrorKind;
use ecsmith_ecs::revision::{Command, State};
use ecsmith_ecs::short_name;
use ecsmith_engine::Failure;
use ecsmith_rollout::history::{MOST_LISTED, Past};
use ecsmith_rollout::{Depth, Outcome};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::Serialize;

use crate::journal::Entry;
use crate::{Conclusion, Error, Provenance, Stack};

/// Of all a stack's services together. Each takes a call.
const MOST_REVISIONS: usize = 200;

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
    pub command: Option<Command>,
    pub at: Option<Timestamp>,
    pub by: Option<String>,
    pub outcome: Outcome,
    /// How far its record says that it got, if it has one.
    pub state: Option<State>,
    /// What `rollback_on` made of it, if that saw it through.
    pub by_traffic: Option<crate::ByTraffic>,
    /// Shared by the services of one command.
    #[serde(skip)]
    id: String,
}

#[derive(Debug, Serialize)]
pub struct Timeline {
    /// Newest first.
    pub runs: Vec<Run>,
    /// Why the journal is not among them.
    #[serde(skip)]
    pub unread: Option<Failure>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub at: Timestamp,
    /// `None` for another tool.
    pub command: Option<String>,
    pub by: Option<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
    /// `None` if it is known only by its releases.
    pub conclusion: Option<Conclusion>,
    pub changes: Vec<String>,
    pub releases: Vec<Released>,
}

#[derive(Debug, Serialize)]
pub struct Released {
    pub service: String,
    pub revision: i32,
    pub outcome: Outcome,
    pub state: Option<State>,
}

impl Run {
    fn of(release: &Release) -> Self {
        let (provenance, conclusion, changes, releases) = Default::default();
        let (at, command) = (release.at.unwrap_or_default(), release.command.map(|it| it.name().to_owned()));
        Self { at, command, by: release.by.clone(), provenance, conclusion, changes, releases }
    }

    fn add(&mut self, service: &str, release: &Release, earlier: Option<&Release>) {
        let &Release { revision, outcome, state, .. } = release;
        self.releases.push(Released { service: service.to_owned(), revision, outcome, state });
        for (container, image) in release.images.iter().filter(|_| self.conclusion.is_none()) {
            let before = earlier.and_then(|it| it.images.get(container));
            let from = before.map(|it| format!("{it} → ")).unwrap_or_default();
            self.changes.extend(
                (before != Some(image))
                    .then(|| format!("service/{service}: {container}.image {from}{image}")),
            );
        }
    }
}

impl Stack {
    pub async fn history(&self, service: &str) -> Result<History, Error> {
        self.newest_releases(service, MOST_LISTED).await
    }

    /// The journal's runs, and the releases that it lacks, such as another tool's.
    pub async fn timeline(&self) -> Result<Timeline, Error> {
        let (entries, unread) = match self.entries().await {
            Err(error) if error.kind == ErrorKind::Denied => {
                let warning =
                    Failure::new(format!("only releases are listed, since AWS denied {}", error.action()));
                (Vec::new(), Some(warning.fix("print `ecsmith policy` again, and give this role that")))
            }
            read => (read.map_err(|error| self.read_failed(error))?, None),
        };
        let names = self.service_names().await?;
        if names.is_empty() && entries.is_empty() {
            return Err(self.not_up());
        }
        let most = (MOST_REVISIONS / names.len().max(1)).clamp(2, MOST_LISTED);
        let histories = try_join_all(names.iter().map(|name| self.newest_releases(name, most))).await?;
        let mut runs = Vec::from_iter(entries.into_iter().map(|entry| {
            let Entry { at, command, caller, provenance, release, changes, conclusion, .. } = entry;
            let (command, by, conclusion) = (Some(command), Some(caller), Some(conclusion));
            (release, Run { at, command, by, provenance, conclusion, changes, releases: Vec::new() })
        }));
        for History { service, releases } in &histories {
            for (index, release) in releases.iter().enumerate() {
                let id = Some(release.id.clone()).filter(|it| !it.is_empty());
                let place =
                    runs.iter().position(|(own, _)| id.is_some() && *own == id).unwrap_or_else(|| {
                        runs.push((id, Run::of(release)));
                        runs.len() - 1
                    });
                runs[place].1.add(service, release, releases.get(index + 1));
            }
        }
        let mut runs = Vec::from_iter(runs.into_iter().map(|(_, run)| run));
        runs.sort_by_key(|run| run.at);
        runs.reverse();
        Ok(Timeline { runs, unread })
    }

    async fn newest_releases(&self, service: &str, most: usize) -> Result<History, Error> {
        let mut subject = self.subject(service).await?;
        let read = async {
            subject.read_releases(&self.aws, Depth::Whole).await?;
            subject.history(&self.aws, most).await
        };
        let past = read.await.map_err(|error| self.read_failed(error))?;
        let releases = past.into_iter().map(|Past { revision, state, outcome }| Release {
            revision: revision.definition.revision.unwrap_or_default(),
            task_definition: short_name(revision.arn()).to_owned(),
            images: revision.images(),
            command: revision.record().command,
            by_traffic: revision.record().by_traffic,
            id: revision.record().id,
            at: revision.definition.registered_at,
            by: revision.definition.registered_by,
            outcome,
            state,
        });
        Ok(History { service: service.to_owned(), releases: releases.collect() })
    }
}

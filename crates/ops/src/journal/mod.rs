//! Who did what: an entry for each run that changes a stack.
//!
//! The entries are the versions of one SSM parameter. SSM keeps the last hundred, with who wrote each, so
//! nothing has to be read first or pruned.

mod changes;
mod stamp;

use std::time::Duration;

use ecsmith_aws::{ErrorKind, only, ssm};
use ecsmith_ecs::{if_exists, text};
use ecsmith_engine::{Ending, Failure, Plan};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

pub use self::stamp::Lifetime;
pub(crate) use self::stamp::Stamping;
use crate::{Error, Stack, Verb};

/// A run must not wait long for its own bookkeeping, least of all a rollback.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(400);
/// SSM's limit for a standard parameter is 4,096 characters, and the entry's end has yet to be added.
const LONGEST: usize = 4000;
const LONGEST_TEXT: usize = 600;

/// Where a command is run from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// Such as `github.com/acme/shop`.
    pub repository: Option<String>,
    pub commit: Option<String>,
    /// Whether tracked files differ from that commit.
    pub is_dirty: bool,
    /// The URL of its page.
    pub ci_run: Option<String>,
}

/// What a run keeps in the journal, beside what its plan changes.
#[derive(Default)]
pub(crate) struct Upkeep {
    pub stamping: Option<Stamping>,
    /// Whether the stack has a stamp or entries.
    pub has_journal: bool,
    /// The id of the releases that it starts.
    pub release: Option<String>,
    /// For `up --plan`: a digest of that file and of what the manifest asked for.
    pub saved_plan: Option<String>,
}

/// Users' accounts hold these, so a field keeps its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: String,
    pub at: Timestamp,
    pub command: String,
    pub caller: String,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub release: Option<String>,
    pub saved_plan: Option<String>,
    pub changes: Vec<String>,
    pub conclusion: Conclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Done,
    /// It ended well, without waiting for the proof.
    Unverified,
    Failed,
    /// It ran out of time, was interrupted, or lost the stack to another run.
    Unfinished,
    /// It is still running, or was killed.
    #[serde(other)]
    Started,
}

impl Conclusion {
    pub(crate) fn of(ending: Ending, is_verified: bool) -> Self {
        match ending {
            Ending::Done if is_verified => Self::Done,
            Ending::Done => Self::Unverified,
            Ending::Failed => Self::Failed,
            Ending::InProgress | Ending::Interrupted | Ending::Displaced => Self::Unfinished,
        }
    }
}

impl Stack {
    /// `None` for a run that is not worth one.
    pub(crate) fn entry(&self, verb: Verb, plan: &Plan, upkeep: &Upkeep) -> Option<Entry> {
        let ttl = upkeep.stamping.as_ref().and_then(|it| it.lifetime.text());
        let is_kept = match verb {
            Verb::Promote => plan.steps().len() > 0,
            Verb::Up | Verb::Deploy | Verb::Rollback | Verb::Restart | Verb::Abort | Verb::Scale => {
                !plan.changes.is_empty() || ttl.is_some()
            }
            Verb::Down { .. } | Verb::LetGo | Verb::Build | Verb::Wait | Verb::Run => false,
        };
        if !is_kept {
            return None;
        }
        let Provenance { repository, commit, is_dirty, ci_run } = &self.provenance;
        let [repository, commit, ci_run] = [repository, commit, ci_run].map(|it| it.as_deref().map(storable));
        let mut entry = Entry {
            id: ecsmith_ecs::revision::record::new_id(self.aws.clock().now(), &self.caller),
            at: self.aws.remote_now(),
            command: verb.name().to_owned(),
            caller: storable(&self.caller),
            provenance: Provenance { repository, commit, is_dirty: *is_dirty, ci_run },
            release: upkeep.release.clone(),
            saved_plan: upkeep.saved_plan.clone(),
            changes: Vec::new(),
            conclusion: Conclusion::Started,
        };
        let room = LONGEST.saturating_sub(serde_json::json!(entry).to_string().len());
        let changes = ttl.map(|it| format!("ttl {it}")).into_iter().chain(changes::describe(verb, plan));
        entry.changes = changes::fitted(changes.collect(), room);
        Some(entry)
    }

    /// A later version with the same id replaces an earlier one.
    pub(crate) async fn write_entry(&self, entry: &Entry) -> Result<(), Failure> {
        let request = only!(ssm::PutParameter {
            name: self.site.journal_name(),
            r#type: ssm::ParameterType::String,
            value: serde_json::json!(entry).to_string(),
            description: "Its versions are the runs that `ecsmith history` lists",
            overwrite: true
        });
        let late = |_| Failure::new("SSM did not take it in time");
        Ok(timeout(PATIENCE, self.overwrite(request)).await.map_err(late)??)
    }

    /// SSM takes one write of a name at a time, and none for a while after it is deleted.
    async fn overwrite(&self, request: ssm::PutParameter) -> Result<(), ecsmith_aws::Error> {
        loop {
            match self.aws.call(request.clone()).await {
                Err(error) if matches!(error.kind, ErrorKind::NotYetVisible | ErrorKind::OutcomeUnknown) => {
                    sleep(RETRY).await
                }
                reply => return reply.map(drop),
            }
        }
    }

    pub(crate) async fn last_entry(&self) -> Result<Option<Entry>, Error> {
        let parameter =
            self.stored(self.site.journal_name()).await.map_err(|error| self.read_failed(error))?;
        Ok(parameter.and_then(|it| serde_json::from_str(text(&it.value)).ok()))
    }

    /// Unlike a listing, this is never out of date.
    pub(crate) async fn stored(&self, name: String) -> Result<Option<ssm::Parameter>, ecsmith_aws::Error> {
        Ok(if_exists(self.aws.call(only!(ssm::GetParameter { name })).await)?.and_then(|it| it.parameter))
    }

    /// Oldest first.
    pub(crate) async fn entries(&self) -> Result<Vec<Entry>, ecsmith_aws::Error> {
        let request = only!(ssm::GetParameterHistory { name: self.site.journal_name() });
        let mut versions = if_exists(self.aws.all(request).await)?.unwrap_or_default().parameters.into_vec();
        versions.sort_by_key(|it| it.version);
        let mut entries = Vec::<Entry>::new();
        for version in versions {
            let Ok(entry) = serde_json::from_str::<Entry>(text(&version.value)) else { continue };
            // A caller could claim to be anyone, and SSM knows better.
            let entry = Entry { caller: version.last_modified_user.unwrap_or(entry.caller), ..entry };
            match entries.iter_mut().find(|it| it.id == entry.id) {
                Some(earlier) => *earlier = entry,
                None => entries.push(entry),
            }
        }
        Ok(entries)
    }

    /// Once the stack has gone.
    pub(crate) async fn close_journal(&self, keeps_data: bool) -> Result<(), Failure> {
        self.forget(self.site.journal_name()).await?;
        self.retire_stamp(keeps_data).await
    }

    async fn forget(&self, name: String) -> Result<(), ecsmith_aws::Error> {
        let request = only!(ssm::DeleteParameter { name });
        match self.aws.call(request.clone()).await {
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => {
                if_exists(self.aws.call(request).await).map(drop)
            }
            reply => if_exists(reply).map(drop),
        }
    }
}

/// SSM reads `{{` as a reference to another parameter.
fn storable(text: &str) -> String {
    let mut text: String = text.chars().filter(|it| !it.is_control() && !"{}\"\\".contains(*it)).collect();
    text.truncate(text.floor_char_boundary(LONGEST_TEXT));
    text
}

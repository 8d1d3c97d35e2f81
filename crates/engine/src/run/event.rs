//! What a run tells its caller, while it goes and when it ends.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::{Failure, Key};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepInfo {
    #[serde(flatten)]
    pub key: Key,
    /// A short imperative, such as `create` or `attach to the VPC`.
    pub action: String,
}

impl fmt::Display for StepInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.action)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The time since the run began.
    pub at: Duration,
    /// The step's position in [`Plan::steps`](crate::Plan::steps).
    pub index: usize,
    pub step: StepInfo,
    pub state: StepState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepState {
    Started,
    /// It is sent again only when it changes.
    Waiting(Wait),
    /// A line of a job's log. It is untrusted text.
    Output(String),
    /// With a remark, where there is something to say.
    Done(Option<String>),
    Failed(Failure),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wait {
    /// It completes "waiting for".
    pub reason: String,
    /// AWS's last answer, if that is an error which is expected to pass.
    pub error: Option<String>,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.error.iter().try_for_each(|error| write!(f, " ({error})"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Failed,
    /// A deadline passed while AWS was still at work. Running again resumes.
    InProgress,
    Interrupted,
    /// The run lost its right to write. Running again resumes.
    Displaced,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub ending: Ending,
    pub elapsed: Duration,
    /// What finished steps had to say, such as which revision is serving.
    pub remarks: Vec<(StepInfo, String)>,
    pub failures: Vec<(StepInfo, Failure)>,
    /// Steps that were cut short or never started.
    pub unfinished: Vec<StepInfo>,
    /// Resources whose wait ended with nothing to verify, such as a service without tasks.
    pub unverified: Vec<Key>,
    /// How long before its end the run last wrote, if it did.
    pub since_last_write: Option<Duration>,
}

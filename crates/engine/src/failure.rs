//! What went wrong, with the evidence and what to do about it.

use std::fmt;

use ecsmith_aws::{CredentialsProblem, ErrorKind};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub summary: String,
    /// Evidence, a line each. It may quote AWS or a container's log, so it is untrusted text.
    pub details: Vec<String>,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Failed,
    /// A wait reached its deadline while AWS was still at work.
    StillInProgress,
    /// The caller lacks a permission.
    Denied,
    /// No call can succeed until the credentials are put right.
    Credentials,
    /// Another run holds the stack, or may do.
    Held,
}

impl Failure {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { kind: FailureKind::Failed, summary: summary.into(), details: Vec::new(), fix: None }
    }

    /// For work that AWS has not finished, and that a later run can take up.
    pub fn in_progress(summary: impl Into<String>) -> Self {
        Self::new(summary).kind(FailureKind::StillInProgress)
    }

    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn kind(self, kind: FailureKind) -> Self {
        Self { kind, ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        self.details.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}

impl std::error::Error for Failure {}

impl From<ecsmith_aws::Error> for Failure {
    fn from(error: ecsmith_aws::Error) -> Self {
        let action = error.action();
        let mut failure = match error.kind {
            ErrorKind::Credentials(problem) => credentials(problem),
            ErrorKind::Denied => Self::new(format!("AWS denied {action}")).kind(FailureKind::Denied).fix(
                "allow the action that AWS names for these credentials, or pick others with --profile; \
                 then run the command again",
            ),
            ErrorKind::LimitExceeded => Self::new(format!("{action} reached a quota"))
                .fix("free some up or ask for more in Service Quotas, then run the command again"),
            ErrorKind::Throttled => Self::new(format!("AWS kept throttling {action}"))
                .fix("something else is using up the account's request rate; run the command again later"),
            ErrorKind::Unavailable | ErrorKind::OutcomeUnknown => {
                Self::new(format!("{action} got no answer"))
                    .fix("check the network, any proxy and any endpoint override, then run the command again")
            }
            ErrorKind::InUse => Self::new(format!("AWS refused {action}: the resource is still in use"))
                .fix("remove what uses it, then run the command again"),
            ErrorKind::NotYetVisible | ErrorKind::NotFound | ErrorKind::AlreadyExists => {
                Self::new(format!("AWS refused {action}"))
                    .fix("the account may have changed since it was read; run the command again")
            }
            ErrorKind::Invalid => Self::new(format!("AWS refused {action}")),
        };
        failure.details.push(quote(&error));
        failure.details.extend(error.request_id.map(|id| format!("request id: {id}")));
        failure
    }
}

/// AWS's own words for an error.
pub(crate) fn quote(error: &ecsmith_aws::Error) -> String {
    match (error.code.as_str(), error.message.as_str()) {
        ("", text) | (text, "") => text.to_owned(),
        (code, message) => format!("{code}: {message}"),
    }
}

fn credentials(problem: CredentialsProblem) -> Failure {
    let (summary, fix) = match problem {
        CredentialsProblem::Missing => (
            "no AWS credentials were found",
            "sign in with `aws login` or `aws sso login`, pass --profile, or set AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY; to try ecsmith without an account, add --sandbox",
        ),
        CredentialsProblem::Expired => (
            "the AWS credentials have expired",
            "sign in again with `aws login` or `aws sso login`, or set fresh keys; then run the command again",
        ),
        CredentialsProblem::Invalid => (
            "the AWS credentials are not valid",
            "check the profile or keys with `aws sts get-caller-identity`, and that the region is enabled \
             for the account",
        ),
    };
    Failure::new(summary).kind(FailureKind::Credentials).fix(fix)
}

//! Why no client could be set up, and what to do about it.

use crate::{CredentialsProblem, InvalidRegion};

#[derive(Clone, Debug, thiserror::Error)]
pub enum SetupError {
    #[error("no AWS region is set")]
    NoRegion,
    #[error("{error}{}", origin.as_ref().map(|origin| format!(" (from {origin})")).unwrap_or_default())]
    InvalidRegion { error: InvalidRegion, origin: Option<String> },
    #[error("there is no AWS profile named {name:?}")]
    UnknownProfile { name: String, known: Vec<String> },
    #[error("the AWS profile {profile:?} needs an MFA code, and ecsmith cannot ask for one")]
    NeedsMfa { profile: String },
    #[error("{message}")]
    Credentials { problem: CredentialsProblem, message: String, hint: String },
    /// A flag, variable or config file that cannot be used.
    #[error("cannot use {origin}: {cause}")]
    Setting { origin: String, cause: String, hint: &'static str },
}

impl SetupError {
    /// What to do, as a phrase to follow `fix:`.
    pub fn hint(&self) -> String {
        match self {
            Self::NoRegion => {
                "add `region:` to the manifest, pass --region, set AWS_REGION, or give your AWS profile a region".into()
            }
            Self::InvalidRegion { error, .. } => error.hint(),
            Self::UnknownProfile { name, known } if known.is_empty() => {
                format!("no profiles are configured: create it with `aws configure --profile {name}`")
            }
            Self::UnknownProfile { known, .. } => {
                format!("check --profile and AWS_PROFILE; the profiles are: {}", known.join(", "))
            }
            Self::NeedsMfa { profile } => format!(
                "let the AWS CLI ask: run `eval \"$(aws configure export-credentials --profile {profile} --format env)\"`, \
                 then run ecsmith without --profile"
            ),
            Self::Credentials { hint, .. } => hint.clone(),
            Self::Setting { hint, .. } => (*hint).to_owned(),
        }
    }
}

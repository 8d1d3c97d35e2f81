//! Where credentials come from, and what to tell the user when they fail.

use std::fmt;

use aws_credential_types::provider::error::CredentialsError;

use crate::CredentialsProblem::{self, Expired, Invalid, Missing};
use crate::cause::explain;

#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// Passed in by the program.
    Given,
    Variables,
    Profile {
        name: String,
        sign_in: SignIn,
        assumes_role: bool,
    },
    WebIdentity,
    Container,
    /// The last resort.
    Instance,
}

/// How the profile at the start of a chain of roles gets its keys, and that profile's name.
#[derive(Clone, Debug)]
pub(crate) enum SignIn {
    Sso(String),
    Console(String),
    Process(String),
    Keys(String),
    Other,
}

/// Why there are no keys to sign with.
#[derive(Clone, Debug)]
pub(crate) struct Unobtainable {
    pub problem: CredentialsProblem,
    message: String,
}

impl Source {
    pub(crate) fn is_instance(&self) -> bool {
        matches!(self, Self::Instance)
    }

    /// `aws-config` keeps its error types private, so only their text tells an expiry from another failure.
    pub(super) fn diagnose(&self, error: &CredentialsError) -> Unobtainable {
        let cause = explain(error);
        let says = |texts: &[&str]| texts.iter().any(|text| cause.to_lowercase().contains(text));
        let is_absent = matches!(error, CredentialsError::CredentialsNotLoaded(_));
        let has_session = matches!(self, Self::Profile { sign_in: SignIn::Sso(_) | SignIn::Console(_), .. });
        let has_lapsed = says(&["expired"]) && !says(&["certificate", "signature expired"]);
        let was_revoked = has_session && says(&["unauthorizedexception", "invalidgrant"]);
        let (problem, message) = match self {
            Self::Given | Self::Instance if is_absent => {
                (Missing, "no AWS credentials were found".to_owned())
            }
            Self::Variables => {
                (Invalid, "AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not".to_owned())
            }
            _ if has_session && says(&["failed to read", "failed to load the cached"]) => {
                (Missing, format!("{self} is not signed in"))
            }
            _ if has_lapsed || was_revoked => return self.expired(&cause),
            _ => (Invalid, format!("cannot get credentials from {self}: {cause}")),
        };
        Unobtainable { problem, message }
    }

    pub(super) fn expired(&self, cause: &str) -> Unobtainable {
        Unobtainable {
            problem: Expired,
            message: format!("the credentials from {self} have expired: {cause}"),
        }
    }

    pub(crate) fn hint(&self, problem: CredentialsProblem) -> String {
        match (self, problem) {
            (Self::Profile { sign_in, assumes_role: true, .. }, Invalid) => {
                format!("check the profile's role_arn and source, and that the role trusts that source; {}", sign_in.hint(problem))
            }
            (Self::Profile { sign_in, .. }, _) => sign_in.hint(problem),
            (Self::Variables, Expired) => {
                "export fresh keys, or unset AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN to use a profile".into()
            }
            (Self::Variables, _) => "check that AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN belong together, \
                                     and that the account has this region enabled"
                .into(),
            (Self::WebIdentity, _) => "check that AWS_WEB_IDENTITY_TOKEN_FILE holds a current token, and that the role in \
                                       AWS_ROLE_ARN trusts its issuer and subject"
                .into(),
            (Self::Container, _) => "check that this task or pod has a role, and that its credential agent is running".into(),
            (Self::Given | Self::Instance, _) => "sign in with `aws login` or `aws sso login`, choose a profile with --profile, \
                                                  or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                .into(),
        }
    }
}

impl SignIn {
    fn hint(&self, problem: CredentialsProblem) -> String {
        match (self, problem) {
            (Self::Sso(profile), _) => format!("sign in with `aws sso login --profile {profile}`"),
            (Self::Console(profile), _) => format!("sign in with `aws login --profile {profile}`"),
            (Self::Process(profile), _) => {
                format!("run the credential_process of the profile {profile:?} by hand, to see what it needs")
            }
            (Self::Keys(profile), Expired) => format!("renew the temporary keys in the profile {profile:?}"),
            (Self::Keys(profile), _) => format!("set its keys with `aws configure --profile {profile}`"),
            (Self::Other, _) => "test the same settings with `aws sts get-caller-identity`".into(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given => f.write_str("the program"),
            Self::Variables => f.write_str("AWS_ACCESS_KEY_ID"),
            Self::Profile { name, .. } => write!(f, "the AWS profile {name:?}"),
            Self::WebIdentity => f.write_str("AWS_WEB_IDENTITY_TOKEN_FILE"),
            Self::Container => f.write_str("this container's role"),
            Self::Instance => f.write_str("this EC2 instance's role"),
        }
    }
}

impl fmt::Display for Unobtainable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

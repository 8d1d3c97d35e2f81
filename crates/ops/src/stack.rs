//! A stack in a particular account and region.

use ecsmith_aws::{Aws, ErrorKind, sts};
use ecsmith_ecs::Site;
use ecsmith_engine::{Failure, Owner};
use ecsmith_manifest::Identity;

use crate::input::owner;
use crate::{Error, Provenance};

#[derive(Clone)]
pub struct Stack {
    pub(crate) aws: Aws,
    pub(crate) site: Site,
    /// The ARN of the credentials.
    pub(crate) caller: String,
    pub provenance: Provenance,
}

impl Stack {
    /// Finds out whose credentials these are, and refuses if the manifest is for another account.
    pub async fn connect(aws: Aws, identity: &Identity) -> Result<Self, Error> {
        let caller = caller(&aws).await?;
        let account = caller.account.unwrap_or_default();
        if let Some(expected) = identity.account.as_ref().filter(|expected| **expected != account) {
            let failure = Failure::new(format!(
                "the manifest is for account {expected}, but these credentials are for {account}"
            ))
            .detail(format!("they come from {}", aws.credentials_source()))
            .detail(format!("caller: {}", caller.arn.unwrap_or_default()))
            .fix("choose that account's credentials with --profile or AWS_PROFILE, or correct `account`");
            return Err(Error::refused(failure));
        }
        let site = Site { owner: owner(identity), region: aws.region().clone(), account };
        Ok(Self { aws, site, caller: caller.arn.unwrap_or_default(), provenance: Provenance::default() })
    }

    /// Connects to a stack by its name in AWS, with no manifest. Its resources say which environment it is.
    pub async fn find(aws: Aws, name: &str) -> Result<Self, Error> {
        let identity = caller(&aws).await?;
        let (account, caller) = (identity.account.unwrap_or_default(), identity.arn.unwrap_or_default());
        let site = Site { owner: Owner::named(name), region: aws.region().clone(), account };
        let mut stack = Self { site, aws, caller, provenance: Provenance::default() };
        let seen = ecsmith_stack::stacks::stacks(&stack.aws, Some(name))
            .await
            .map_err(|error| stack.read_failed(error))?;
        // A run that was cut short may have left only roles, which are named for the stack alone.
        stack.site.owner = seen.into_keys().next().unwrap_or(stack.site.owner);
        Ok(stack)
    }

    /// Another stack, in the same account and region.
    pub(crate) fn beside(&self, name: &str) -> Self {
        Self { site: Site { owner: Owner::named(name), ..self.site.clone() }, ..self.clone() }
    }

    pub fn name(&self) -> &str {
        &self.site.owner.stack
    }

    pub fn instance_name(&self) -> Option<&str> {
        self.site.owner.instance.as_deref()
    }

    pub fn client(&self) -> &Aws {
        &self.aws
    }

    pub fn region(&self) -> &str {
        self.site.region.as_str()
    }

    pub fn account(&self) -> &str {
        &self.site.account
    }

    pub(crate) fn read_failed(&self, error: ecsmith_aws::Error) -> Error {
        read_failed(&self.aws, error)
    }

    pub(crate) fn not_up(&self) -> Error {
        let summary = format!(
            "there is no stack `{}` in account {}, region {}",
            self.name(),
            self.account(),
            self.region()
        );
        Error::refused(Failure::new(summary).fix("run `ecsmith up`, or check --env, --region and --profile"))
    }
}

/// The account of the credentials.
pub async fn account(aws: &Aws) -> Result<String, Error> {
    Ok(caller(aws).await?.account.unwrap_or_default())
}

pub(crate) async fn caller(aws: &Aws) -> Result<sts::GetCallerIdentityOutput, Error> {
    aws.call(sts::GetCallerIdentity::default()).await.map_err(|error| read_failed(aws, error))
}

/// The client knows where its credentials come from, and so what exactly would renew them.
pub(crate) fn read_failed(aws: &Aws, error: ecsmith_aws::Error) -> Error {
    Error::Aws(match error.kind {
        ErrorKind::Credentials(problem) => Failure::from(error).fix(aws.credentials_hint(problem)),
        _ => error.into(),
    })
}

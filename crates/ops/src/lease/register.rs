//! The SSM parameters that are a stack's leases.

use ecsmith_aws::{Aws, Error, ErrorKind, ssm};

use super::entry::{Entry, Listed, State};
use crate::Stack;

/// How often a write is sent when its replies get lost. Each is safe to repeat.
const TRIES: u32 = 5;

pub(super) struct Register {
    pub aws: Aws,
    path: String,
}

impl Register {
    pub fn of(stack: &Stack) -> Self {
        // A renewal must not queue behind the run's own writes.
        Self { aws: stack.aws.unpaced(), path: stack.site.lease_path() }
    }

    pub async fn list(&self) -> Result<Vec<Listed>, Error> {
        let request = ssm::GetParametersByPath { path: Some(self.path.clone()), ..Default::default() };
        Ok(self.aws.all(request).await?.parameters.iter().map(Listed::read).collect())
    }

    /// Gives the parameter's version, which starts again from 1 if someone has deleted it.
    pub async fn put(&self, id: &str, entry: &Entry) -> Result<i64, Error> {
        let request = ssm::PutParameter {
            name: Some(format!("{}/{id}", self.path)),
            r#type: Some(ssm::ParameterType::String),
            value: Some(serde_json::json!(entry).to_string()),
            overwrite: Some(true),
            ..Default::default()
        };
        Ok(self.insist(request).await?.version.unwrap_or_default())
    }

    pub async fn delete(&self, id: &str) -> Result<(), Error> {
        match self.insist(ssm::DeleteParameter { name: Some(format!("{}/{id}", self.path)) }).await {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// Deletes those of `listed` that have ended and that nobody is left to read.
    pub async fn tidy(&self, listed: &[Listed]) -> Result<(), Error> {
        let is_awaited = |ended: &Listed| listed.iter().any(|it| ended.entry.displaced.contains(&it.id));
        for spent in listed.iter().filter(|it| it.entry.state == State::Ended && !is_awaited(it)) {
            self.delete(&spent.id).await?;
        }
        Ok(())
    }

    async fn insist<O: ecsmith_aws::Operation>(&self, request: O) -> Result<O::Output, Error> {
        for _ in 1..TRIES {
            match self.aws.call(request.clone()).await {
                Err(error) if error.kind == ErrorKind::OutcomeUnknown => {}
                reply => return reply,
            }
        }
        self.aws.call(request).await
    }
}

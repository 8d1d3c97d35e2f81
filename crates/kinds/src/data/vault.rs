//! Secrets Manager, as both secrets and credentials use it. No type here that holds a value has `Debug`.

use std::time::Duration;

use ecsmith_aws::secretsmanager::{self as api, DescribeSecretOutput};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{if_exists, read_tags, text, wire_tags};
use ecsmith_engine::{Context, Failure, Next, Owner, Procedure, Steps, TagChange, Tags, Write};
use jiff::Timestamp;
use serde_json::json;

const CURRENT: &str = "AWSCURRENT";
const PASSWORD_LENGTH: u32 = 32;

pub struct LiveSecret {
    pub name: String,
    pub description: String,
    pub has_value: bool,
    /// When it got its present value. A report does not read it.
    pub set_at: Option<Timestamp>,
}

pub(super) async fn describe(aws: &Aws, name: &str) -> Result<Option<DescribeSecretOutput>, Error> {
    if_exists(aws.call(only!(api::DescribeSecret { secret_id: name })).await)
}

pub(super) fn has_value(secret: &DescribeSecretOutput) -> bool {
    secret.version_ids_to_stages.iter().flatten().any(|(_, stages)| stages.iter().any(|it| it == CURRENT))
}

/// A secret's own date moves with its tags too.
pub(super) async fn set_at(aws: &Aws, name: &str) -> Result<Option<Timestamp>, Error> {
    let versions = if_exists(aws.all(only!(api::ListSecretVersionIds { secret_id: name })).await)?;
    let mut versions = versions.unwrap_or_default().versions.into_iter();
    Ok(versions.find(|it| it.version_stages.iter().any(|it| it == CURRENT)).and_then(|it| it.created_date))
}

pub(super) fn put(name: &str, value: &str) -> Write<api::PutSecretValue> {
    Write::fixed(only!(api::PutSecretValue { secret_id: name, secret_string: value }))
}

pub(super) fn retag(name: &str, change: TagChange, steps: &mut Steps<'_>) {
    let remove = |tag_keys| only!(api::UntagResource { secret_id: name, tag_keys });
    steps.retag(change, remove, |tags| only!(api::TagResource { secret_id: name, tags: wire_tags(tags) }));
}

/// With a recovery window it would keep its name, and the next `up` would bring it back.
pub(super) fn delete(name: &str, steps: &mut Steps<'_>) {
    let request = only!(api::DeleteSecret { secret_id: name, force_delete_without_recovery: true });
    steps.write("delete", Write::remove(request));
    let name = name.to_owned();
    steps.run("wait until gone", move |_| AwaitGone(name.to_string()));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FirstValue {
    /// The user gives it.
    None,
    /// This many letters and digits, which no URL or shell needs to have escaped.
    Random(u32),
    /// JSON, with a random `password`.
    Password,
}

/// Makes a secret, or brings back one that is waiting to be deleted. It never replaces a value.
#[derive(Clone)]
pub(super) struct Establish {
    pub name: String,
    pub description: String,
    pub tags: Tags,
    pub first: FirstValue,
}

impl Establish {
    pub fn add_to(self, steps: &mut Steps<'_>, needs: &[ecsmith_engine::Link]) {
        steps.run("create", move |_| self.clone()).after(needs);
    }

    async fn draw(&self, aws: &Aws) -> Result<Option<String>, Error> {
        let length = match self.first {
            FirstValue::None => return Ok(None),
            FirstValue::Random(length) => length,
            FirstValue::Password => PASSWORD_LENGTH,
        };
        let request =
            only!(api::GetRandomPassword { password_length: i64::from(length), exclude_punctuation: true });
        let random = aws.call(request).await?.random_password.filter(|it| !it.is_empty());
        let wrap =
            |it| if self.first == FirstValue::Password { json!({"password": it}).to_string() } else { it };
        Ok(random.map(wrap))
    }
}

impl Procedure for Establish {
    /// With a value to give it, if it has none.
    type Live = (Option<DescribeSecretOutput>, Option<String>);
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let found = describe(context.aws(), &self.name).await?;
        let value =
            if found.as_ref().is_some_and(has_value) { None } else { self.draw(context.aws()).await? };
        Ok((found, value))
    }

    fn next(&self, (found, value): &Self::Live, _: Duration) -> Next {
        let Some(found) = found else {
            let request = only!(api::CreateSecret {
                name: &self.name,
                description: &self.description,
                secret_string: value,
                tags: wire_tags(&self.tags)
            });
            return Next::write(Write::add(move |_| request.clone()));
        };
        match value {
            _ if Owner::of(&read_tags(&found.tags)) != Owner::of(&self.tags) => Next::Fail(
                Failure::new(format!("the secret {} is not this stack's", text(&found.name)))
                    .fix("give the store another name, or delete that secret if it is unused"),
            ),
            // One that was deleted by force cannot come back, and goes within seconds.
            _ if found.deleted_date.is_some() => {
                Next::write(Write::steer(only!(api::RestoreSecret { secret_id: &self.name })))
            }
            Some(value) => Next::write(put(&self.name, value)),
            None if has_value(found) || self.first == FirstValue::None => Next::Done(None),
            None => Next::Wait("Secrets Manager to generate a value".to_owned()),
        }
    }

    fn is_nearly_over(&self, _: &Self::Live, _: Duration) -> bool {
        true
    }
}

struct AwaitGone(String);

impl Procedure for AwaitGone {
    type Live = bool;

    async fn read(&self, context: &Context) -> Result<bool, Error> {
        Ok(describe(context.aws(), &self.0).await?.is_some())
    }

    fn next(&self, exists: &bool, _: Duration) -> Next {
        if *exists { Next::Wait("Secrets Manager to delete it".to_owned()) } else { Next::Done(None) }
    }
}

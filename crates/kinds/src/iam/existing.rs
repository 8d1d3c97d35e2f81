//! Existing secrets, keys, roles and policies. Only what describes a secret is read, never its value.

use ecsmith_aws::{Aws, Error, iam, kms, only, secretsmanager, ssm};
use ecsmith_ecs::{Site, short_name, text};

use super::policy::Policy;
use crate::Referent;
use crate::existing::{Questions, Role};

/// The most names that one filter of DescribeParameters takes.
const PARAMETER_BATCH: usize = 50;

pub struct Secret {
    pub arn: String,
    /// An id, an alias or an ARN.
    pub key: Option<String>,
    pub changed_at: Option<jiff::Timestamp>,
}

impl Referent for Secret {
    const NOUN: &'static str = "secret";
    const FIX: &'static str =
        "create it, or restore it if it is being deleted; `up --no-services` builds the rest meanwhile";
    const ROLE: Role = Role::ReadByTasks;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let secret = aws.call(only!(secretsmanager::DescribeSecret { secret_id: id })).await?;
        Ok(secret.arn.filter(|_| secret.deleted_date.is_none()).map(|arn| Self {
            arn,
            key: secret.kms_key_id,
            changed_at: secret.last_changed_date,
        }))
    }
}

/// Found by its name.
pub struct Parameter {
    pub key: Option<String>,
}

impl Referent for Parameter {
    const NOUN: &'static str = "parameter";
    const FIX: &'static str = "create it; `up --no-services` builds the rest meanwhile";
    const ROLE: Role = Role::ReadByTasks;

    async fn find(aws: &Aws, site: &Site, name: &str) -> Result<Option<Self>, Error> {
        Self::find_all(aws, site, &[name]).await.pop().unwrap_or(Ok(None))
    }

    /// AWS allows few of these calls a second. An ARN does not say whether a name that has no other
    /// slash starts with one, so both forms are asked for.
    async fn find_all(aws: &Aws, _: &Site, names: &[&str]) -> Vec<Result<Option<Self>, Error>> {
        let mut answers = Vec::new();
        for batch in names.chunks(PARAMETER_BATCH / 2) {
            let forms = batch.iter().flat_map(|name| {
                let bare = name.trim_start_matches('/');
                [Some(format!("/{bare}")), (!bare.contains('/')).then(|| bare.to_owned())]
            });
            let filter = only!(ssm::ParameterStringFilter {
                key: "Name",
                option: "Equals",
                values: Vec::from_iter(forms.flatten())
            });
            let reply = aws.all(only!(ssm::DescribeParameters { parameter_filters: [filter] })).await;
            answers.extend(batch.iter().map(|name| {
                let mut listed = reply.as_ref().map_err(Error::clone)?.parameters.iter();
                let found =
                    listed.find(|it| text(&it.name).trim_start_matches('/') == name.trim_start_matches('/'));
                Ok(found.map(|parameter| Self { key: parameter.key_id.clone() }))
            }));
        }
        answers
    }
}

pub struct Key {
    pub arn: String,
    pub is_customers: bool,
}

impl Referent for Key {
    const NOUN: &'static str = "KMS key";
    const ROLE: Role = Role::ReadByTasks;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws.call(only!(kms::DescribeKey { key_id: id })).await?;
        Ok(reply.key_metadata.and_then(|key| {
            Some(Self { arn: key.arn?, is_customers: key.key_manager != Some(kms::KeyManagerType::Aws) })
        }))
    }
}

/// Found by its name or ARN.
pub struct IamRole {
    pub arn: String,
    pub trust: Policy,
}

impl Referent for IamRole {
    const NOUN: &'static str = "role";
    const FIX: &'static str =
        "name one that exists in this account, or leave the key out and the stack makes one";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws.call(only!(iam::GetRole { role_name: short_name(id) })).await?;
        Ok(reply.role.and_then(|role| {
            Some(Self { trust: Policy::read(text(&role.assume_role_policy_document)), arn: role.arn? })
        }))
    }
}

pub struct ManagedPolicy;

impl Referent for ManagedPolicy {
    const NOUN: &'static str = "policy";
    const FIX: &'static str =
        "give its ARN, or the name of one of AWS's own with any path, such as `service-role/NAME`";

    async fn find(aws: &Aws, _: &Site, arn: &str) -> Result<Option<Self>, Error> {
        Ok(aws.call(only!(iam::GetPolicy { policy_arn: arn })).await?.policy.map(|_| Self))
    }
}

impl Questions {
    pub(crate) fn roles(&self) -> Vec<String> {
        self.named::<IamRole>()
    }
}

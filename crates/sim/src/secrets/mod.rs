//! Secrets Manager: what there is to know about the world's secrets. None has a value.

use std::collections::BTreeMap;

use ecsmith_aws::{Service, secretsmanager as api};
use serde::{Deserialize, Serialize};

use crate::context::{Cx, Env};
use crate::inventory::Listing;
use crate::refusal::{Refusal, Reply};
use crate::routes::Route;
use crate::tags::Tags;
use crate::text::{is_name, text};
use crate::time::Time;

pub const CURRENT: &str = "AWSCURRENT";
pub const NO_SUCH_SECRET: &str = "Secrets Manager can't find the specified secret.";

mod described {
    use super::api;

    routes! {
        DescribeSecret => super::describe,
    }
}

pub const ROUTES: &[Route] =
    &[Route { ..described::ROUTES[0] }, value_route("GetSecretValue"), value_route("BatchGetSecretValue")];

/// The client has no types for these calls, and an attempt at one is all that there is to record.
const fn value_route(operation: &'static str) -> Route {
    Route {
        service: Service::Secretsmanager,
        operation,
        run: |cx, call, _| {
            cx.incidents.push(format!("the caller asked for a secret's value with {}", call.operation));
            Err(Refusal::not_simulated("the values of secrets"))
        },
        input: |_| serde_json::Value::Null,
        handler: &(),
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Secrets {
    /// By name.
    secrets: BTreeMap<String, Secret>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Secret {
    name: String,
    pub arn: String,
    /// As it was given: an id, an alias or an ARN.
    pub kms_key: Option<String>,
    /// The keys of its JSON value.
    pub keys: Vec<String>,
    /// Version ids, by staging label.
    pub versions: BTreeMap<String, String>,
    pub deleted: bool,
    created: Time,
}

impl Secrets {
    /// Guide, "Troubleshooting Secrets Manager", on partial ARNs: one that ends in a hyphen and six
    /// characters is taken for a complete ARN.
    pub fn find(&self, env: &Env, reference: &str) -> Option<&Secret> {
        let Some(resource) = reference.strip_prefix(&env.arn("secretsmanager", "secret:")) else {
            return self.secrets.get(reference);
        };
        match resource.rsplit_once('-').filter(|(_, suffix)| suffix.len() == 6) {
            Some((name, _)) => self.secrets.get(name).filter(|secret| secret.arn == reference),
            None => self.secrets.get(resource),
        }
    }

    pub fn list(&self, listing: &mut Listing) {
        for secret in self.secrets.values() {
            listing.add("secret", &secret.arn, &secret.name, &Tags::new());
        }
    }
}

/// Model, DescribeSecret: only the members that have a value are returned, so the default key is not named.
fn describe(cx: &mut Cx, request: api::DescribeSecret) -> Reply<api::DescribeSecretOutput> {
    let reference = text(&request.secret_id);
    match reference.split(':').collect::<Vec<_>>()[..] {
        [name] if is_name(name, 2048, "-/_+=.@!") => {}
        // Reported: nothing tells a secret in another account from one that is not shared.
        ["arn", _, "secretsmanager", _, account, "secret", _] => ensure!(
            account == cx.env.account(),
            "AccessDeniedException",
            "User: {} is not authorized to perform: secretsmanager:DescribeSecret on resource: {reference} \
             because no resource-based policy allows the secretsmanager:DescribeSecret action",
            cx.env.caller()
        ),
        _ => refuse!(
            "ValidationException",
            "Invalid name. Must be a valid name containing alphanumeric characters, or any of the \
             following: -/_+=.@!"
        ),
    }
    let Some(secret) = cx.secrets.find(&cx.env, reference) else {
        refuse!("ResourceNotFoundException", "{NO_SUCH_SECRET}")
    };
    let created = Some(secret.created.timestamp());
    let versions = secret.versions.iter().map(|(stage, id)| (id.clone(), [stage.clone()].into()));
    Ok(api::DescribeSecretOutput {
        arn: Some(secret.arn.clone()),
        name: Some(secret.name.clone()),
        kms_key_id: secret.kms_key.clone(),
        created_date: created,
        last_changed_date: created,
        deleted_date: created.filter(|_| secret.deleted),
        version_ids_to_stages: Some(versions.collect()),
        ..Default::default()
    })
}

/// An entry of the world's `existing.secrets`, under its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    /// Without any, its value is plain text.
    keys: Vec<String>,
    kms_key: Option<String>,
    /// The six characters that end its ARN.
    suffix: Option<String>,
    /// Its staging labels besides AWSCURRENT.
    stages: Vec<String>,
    /// It is scheduled for deletion.
    deleted: bool,
}

pub fn install(cx: &mut Cx, name: &str, declared: &Existing) -> Reply<()> {
    let suffix = declared.suffix.as_deref().unwrap_or("AbCdEf");
    ensure!(
        is_name(name, 512, "-/_+=.@!"),
        "ValidationException",
        "a secret's name is up to 512 letters, digits and characters of -/_+=.@!"
    );
    let well_formed = suffix.len() == 6 && is_name(suffix, 6, "");
    ensure!(well_formed, "ValidationException", "a secret's suffix is six letters or digits");
    cx.kms.check_declared(&cx.env, &declared.kms_key)?;
    let stages = declared.stages.iter().cloned().chain([CURRENT.to_owned()]);
    let secret = Secret {
        name: name.to_owned(),
        arn: cx.env.arn("secretsmanager", format_args!("secret:{name}-{suffix}")),
        kms_key: declared.kms_key.clone(),
        keys: declared.keys.clone(),
        versions: stages.map(|stage| (stage, cx.ids.uuid())).collect(),
        deleted: declared.deleted,
        created: cx.env.now,
    };
    cx.secrets.secrets.insert(name.to_owned(), secret);
    Ok(())
}

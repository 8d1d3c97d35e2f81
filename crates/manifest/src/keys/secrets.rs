//! References to secrets. No message here quotes what was written, as that may be the value itself.

use std::collections::BTreeMap;

use crate::names::is_one_word;
use crate::shape::collections::{Names, map};
use crate::shape::ids::{Arn, kms_key};
use crate::shape::scalar::{Refusal, any_scalar, matching, scalar, text};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape};
use crate::{Secret, SecretStore};

const SECRET: Arn =
    Arn { noun: "a secret", service: "secretsmanager", prefix: "secret:", example: "app-Ab0000" };
const PARAMETER: Arn = Arn { noun: "a parameter", service: "ssm", prefix: "parameter/", example: "app" };
const FIX: &str = "write `{secret: NAME}` for Secrets Manager, or `{parameter: NAME}` for Parameter Store";

pub fn secrets(names: Names) -> Shape<BTreeMap<String, Secret>> {
    map(names, secret(), "DB_PASSWORD: {secret: shop/db, key: password}")
}

pub fn secret() -> Shape<Secret> {
    let arn = scalar("an ARN", FIX, vec![matching(&[], r"arn:\S+")], |text| match text.trim() {
        arn if PARAMETER.matches(arn) => Ok(parameter(arn)),
        arn if SECRET.matches(arn) => in_secrets_manager(arn),
        _ => Err(Refusal::Because("must say where the secret is kept, and never hold its value", FIX.into())),
    });
    arn.standing_in(|number| SECRET.stand_in(number)).or_map(table()).concealed()
}

pub fn registry_credentials() -> Shape<Secret> {
    secret_id().or_map(table()).concealed()
}

fn secret_id() -> Shape<Secret> {
    let fix = "write the secret's name, like `shop/db`, or its ARN";
    scalar("the name or ARN of a secret", fix, any_scalar(), |text| match text.trim() {
        arn if PARAMETER.matches(arn) => {
            Err(Refusal::Because("is a parameter's ARN", "write it as `{parameter: ARN}`".into()))
        }
        id => in_secrets_manager(id),
    })
    .standing_in(|number| SECRET.stand_in(number))
}

fn parameter(id: &str) -> Secret {
    Secret { store: SecretStore::Parameter, id: id.to_owned(), kms_key: None }
}

/// A name, or an ARN that may end in `:key:stage:version`.
fn in_secrets_manager(text: &str) -> Result<Secret, Refusal> {
    const FIELDS_OF_AN_ARN: usize = 7;
    let fields: Vec<_> = text.split(':').collect();
    let (id, tail) = match fields.split_at_checked(FIELDS_OF_AN_ARN) {
        Some((arn, tail)) if SECRET.matches(&arn.join(":")) && tail.len() <= 3 => (arn.join(":"), tail),
        None if fields.len() == 1 && is_one_word(text) => (text.to_owned(), &[][..]),
        _ => return Err(Refusal::Unexpected),
    };
    let part = |index: usize| tail.get(index).filter(|part| !part.is_empty()).map(|part| (*part).to_owned());
    let store = SecretStore::SecretsManager { key: part(0), version_stage: part(1), version_id: part(2) };
    Ok(Secret { store, id, kms_key: None })
}

#[derive(Default)]
struct Draft {
    secret: Option<Secret>,
    key: Option<String>,
    version_stage: Option<String>,
    version_id: Option<String>,
    kms_key: Option<String>,
}

fn table() -> Shape<Secret> {
    let fix = "write the parameter's name, like `/shop/token`, or its ARN";
    let parameter = scalar("the name or ARN of a parameter", fix, any_scalar(), |text| match text.trim() {
        arn if SECRET.matches(arn) => {
            Err(Refusal::Because("is a secret's ARN", "write it as `{secret: ARN}`".into()))
        }
        id if PARAMETER.matches(id) || (is_one_word(id) && !id.starts_with("arn:")) => Ok(parameter(id)),
        _ => Err(Refusal::Unexpected),
    });
    let mut keys = Table::<Draft>::new();
    keys.add("secret", secret_id(), |draft, secret| draft.secret = Some(secret))
        .doc("A secret in Secrets Manager.")
        .elsewhere_called(&["secretsmanager", "value_from", "arn", "name", "credentials_parameter"])
        .vital();
    keys.add("parameter", parameter.standing_in(|number| format!("/pending/{number}")), |draft, secret| {
        draft.secret = Some(secret)
    })
    .doc("A parameter in Parameter Store, in place of `secret`.")
    .elsewhere_called(&["ssm", "ssm_parameter"])
    .vital();
    keys.add("key", text("password"), |draft, key| draft.key = Some(key))
        .doc("One key of a secret that holds JSON. Left out, the whole value.")
        .elsewhere_called(&["json_key", "field"]);
    keys.add("version_stage", text("AWSPREVIOUS"), |draft, stage| draft.version_stage = Some(stage))
        .doc("The secret's version, by its staging label.")
        .default("AWSCURRENT")
        .elsewhere_called(&["stage"]);
    keys.add("version_id", text("a1b2c3d4-5678-90ab-cdef-123456789012"), |draft, id| {
        draft.version_id = Some(id)
    })
    .doc("The secret's version, by its ID.")
    .elsewhere_called(&["version"]);
    keys.add("kms_key", kms_key(), |draft, key| draft.kms_key = Some(key))
        .doc("The customer key that encrypts it, for when ecsmith cannot look that up.")
        .elsewhere_called(&["kms_key_id", "kms_key_arn"]);
    keys.shape().then(finish)
}

fn finish(draft: Draft, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<Secret> {
    reader.exclude(place, "parameter", &["secret"], "a value comes from one place")?;
    reader.exclude(
        place,
        "parameter",
        &["key", "version_stage", "version_id"],
        "only Secrets Manager has it",
    )?;
    reader.exclude(place, "version_stage", &["version_id"], "each chooses a version")?;
    let Some(mut secret) = draft.secret else {
        return reader.refuse(place, "has no `secret` or `parameter`", FIX);
    };
    if let SecretStore::SecretsManager { key, version_stage, version_id } = &mut secret.store {
        let parts = [
            ("key", key, draft.key),
            ("version_stage", version_stage, draft.version_stage),
            ("version_id", version_id, draft.version_id),
        ];
        for (name, in_arn, written) in parts {
            if in_arn.is_some() && written.is_some() {
                return reader.refuse(
                    &place.child(name),
                    "is also at the end of the ARN",
                    "keep one of them",
                );
            }
            if written.as_ref().is_some_and(|text| text.contains(':')) {
                return reader.refuse(
                    &place.child(name),
                    "cannot hold `:`, which ECS reads as its end",
                    "choose one without it",
                );
            }
            *in_arn = in_arn.take().or(written);
        }
    }
    Some(Secret { kms_key: draft.kms_key, ..secret })
}

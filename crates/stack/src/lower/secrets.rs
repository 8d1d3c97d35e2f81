//! References to secrets: their whole ARNs, and the keys that they need.

use std::collections::BTreeMap;

use ecsmith_aws::{List, ecs, only};
use ecsmith_ecs::arn::{has_secret_suffix, split_secret};
use ecsmith_ecs::{Arn, listed};
use ecsmith_kinds::iam::existing::{Key, Parameter as ExistingParameter, Secret as ExistingSecret};
use ecsmith_kinds::iam::grants::parameter_arn;
use ecsmith_kinds::iam::{Policy, Purpose};
use ecsmith_manifest::{KeyPath, Secret, SecretStore};
use serde_json::json;

use super::Lowering;

impl<'a> Lowering<'a> {
    pub(super) fn secrets(&mut self, secrets: &BTreeMap<String, Secret>, at: &KeyPath) -> List<ecs::Secret> {
        listed(secrets.iter().map(|(name, secret)| {
            only!(ecs::Secret { name: name.clone(), value_from: self.value_from(secret, &at.key(name)) })
        }))
    }

    /// ECS takes anything but a secret's ARN for a parameter, and Secrets Manager can mistake a
    /// partial ARN for another secret's, so the whole one is looked up.
    pub(super) fn value_from(&mut self, secret: &Secret, at: &KeyPath) -> String {
        let value_from = match &secret.store {
            SecretStore::Parameter => {
                self.parameter_key(&secret.id, at);
                let selector = secret.id.rsplit_once(':').filter(|(_, end)| !end.contains('/'));
                parameter_arn(self.site, &secret.id)
                    + &selector.map(|(_, end)| format!(":{end}")).unwrap_or_default()
            }
            SecretStore::SecretsManager { key, version_stage, version_id } => {
                let arn = self.secret_arn(&secret.id, at);
                match [key, version_stage, version_id].map(|part| part.as_deref().unwrap_or_default()) {
                    ["", "", ""] => arn,
                    tail => format!("{arn}:{}", tail.join(":")),
                }
            }
        };
        if let Some(key) = &secret.kms_key {
            self.given_keys.insert(value_from.clone(), (key.clone(), at.key("kms_key")));
        }
        value_from
    }

    fn secret_arn(&mut self, id: &str, at: &KeyPath) -> String {
        if self.secret_keys.contains_key(id) {
            return id.to_owned();
        }
        let found = self.existing.get::<ExistingSecret>(id, at);
        let arn = match found {
            Some(found) => found.arn.clone(),
            None if Arn::parse(id).is_none() => self.site.arn("secretsmanager", &format!("secret:{id}")),
            None => id.to_owned(),
        };
        if !self.facts.is_surveyed && arn == id && !has_secret_suffix(id) {
            let message = "this ARN lacks the six characters that end a secret's, and neither it nor its KMS key can be checked offline";
            self.warn(at, message, "give the whole ARN, or the name; `plan` looks up both if it may");
        }
        self.desired.secrets_changed_at.extend(found.and_then(|it| Some((arn.clone(), it.changed_at?))));
        self.secret_keys.insert(arn.clone(), found.and_then(|found| found.key.as_deref()));
        arn
    }

    /// Completes the partial ARNs that a file or `raw` gave.
    pub(super) fn complete_secrets(&mut self, request: &mut ecs::RegisterTaskDefinition, at: &KeyPath) {
        for container in request.container_definitions.to_mut() {
            if container.secrets.is_empty() {
                continue;
            }
            for value_from in
                container.secrets.to_mut().iter_mut().filter_map(|secret| secret.value_from.as_mut())
            {
                if Arn::parse(value_from).is_some_and(|arn| arn.service == "secretsmanager") {
                    let (arn, tail) = split_secret(value_from);
                    *value_from = self.secret_arn(arn, at) + tail;
                }
            }
        }
    }

    /// Lets the role decrypt a secret that has a customer's key, and only through the service that holds it.
    pub(super) fn allow_decrypting(&mut self, value_from: &str, at: &KeyPath, policy: &mut Policy) {
        let arn = Arn::parse(value_from);
        let found = match arn {
            Some(Arn { service: "secretsmanager", .. }) => {
                let arn = self.secret_arn(split_secret(value_from).0, at);
                self.secret_keys.get(&arn).copied().flatten()
            }
            _ => self.parameter_key(value_from, at),
        };
        let given = self.given_keys.get(value_from).cloned();
        let Some((key, at)) = given.or_else(|| Some((found?.to_owned(), at.clone()))) else { return };
        if let Some(key) = self.customer_key(&key, &at) {
            let (service, region) =
                arn.map_or(("ssm", self.site.region.as_str()), |arn| (arn.service, arn.region));
            let via = format!("{service}.{region}.{}", self.site.region.partition().dns_suffix());
            policy.allow_if(
                Purpose::DECRYPT,
                &["kms:Decrypt"],
                &key,
                json!({"StringEquals": {"kms:ViaService": via}}),
            );
        }
    }

    /// Another account's parameters are not listed in this one.
    fn parameter_key(&self, id: &str, at: &KeyPath) -> Option<&'a str> {
        let name = match Arn::parse(id) {
            Some(arn) if arn.account != self.site.account || arn.region != self.site.region.as_str() => {
                return None;
            }
            Some(arn) => arn.resource.strip_prefix("parameter")?,
            None => id,
        };
        let name = name.split(':').next().filter(|name| !name.starts_with("/aws/"))?;
        self.existing
            .get::<ExistingParameter>(&format!("/{}", name.trim_start_matches('/')), at)?
            .key
            .as_deref()
    }

    /// A policy must name a key by its ARN, never by an alias.
    fn customer_key(&mut self, key: &str, at: &KeyPath) -> Option<String> {
        let (is_alias, is_arn) = (key.contains("alias/"), key.starts_with("arn:"));
        if key.contains("alias/aws/") {
            return None;
        }
        // One in another account or region cannot be described, and its ARN is all that is needed.
        if is_arn && !is_alias {
            return Some(key.to_owned());
        }
        match self.existing.get::<Key>(key, at) {
            Some(found) => found.is_customers.then(|| found.arn.clone()),
            None => (!is_alias).then(|| self.site.arn("kms", &format!("key/{key}"))),
        }
    }
}

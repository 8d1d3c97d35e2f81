//! Parameter Store: the account's own parameters, and the public ones that name AMIs.

mod history;
mod search;

use std::collections::BTreeMap;

use ecsmith_aws::{Service, ssm as api};
use serde::{Deserialize, Serialize};

use crate::context::{Cx, Env};
use crate::delays;
use crate::ec2::images::Image;
use crate::ids::{Ids, fingerprint};
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::tags::{TagRules, Tags};
use crate::text::{is_name, text};
use crate::time::Time;

const INVALID: &str = "ValidationException";
const NOT_FOUND: &str = "ParameterNotFound";
const PAGING: Paging = Paging { default: 10, allowed: 1..=10, code: INVALID };
const TAGS: TagRules =
    TagRules { invalid: INVALID, too_many: "TooManyTagsError", any_character: false, duplicate: None };

routes! {
    PutParameter => put,
    GetParameter => get,
    GetParameterHistory => history::get,
    GetParametersByPath => get_by_path,
    DescribeParameters => search::describe,
    DeleteParameter => delete,
    StartSession => crate::ecs::start_session,
}

/// Each map is by name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ssm {
    parameters: BTreeMap<String, Parameter>,
    /// When the name of a deleted parameter can be used again.
    reusable_at: BTreeMap<String, Time>,
    /// What a listing shows of a parameter until each time, oldest first.
    stale: BTreeMap<String, Vec<(Time, Option<Parameter>)>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parameter {
    pub arn: String,
    #[serde(default = "plain")]
    kind: api::ParameterType,
    /// The KMS key of a SecureString, as it was given.
    #[serde(default)]
    pub key: Option<String>,
    value: String,
    version: i64,
    modified: Time,
    tags: Tags,
    /// Its earlier values, oldest first, each with when it was written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    history: Vec<(Time, String)>,
}

fn plain() -> api::ParameterType {
    api::ParameterType::String
}

pub fn arn(env: &Env, name: &str) -> String {
    env.arn("ssm", format_args!("parameter/{}", name.trim_start_matches('/')))
}

impl Ssm {
    pub fn value(&self, env: &Env, name: &str) -> Option<String> {
        self.find(env, name).map(|(_, parameter)| parameter.value)
    }

    /// By name or ARN. Gives its name too.
    pub fn find(&self, env: &Env, reference: &str) -> Option<(String, Parameter)> {
        let is_it = |name: &str, parameter: &Parameter| name == reference || parameter.arn == reference;
        let own = self.parameters.iter().find(|(name, parameter)| is_it(name, parameter));
        own.map(|(name, parameter)| (name.clone(), parameter.clone()))
            .or_else(|| public(env).find(|(name, parameter)| is_it(name, parameter)))
    }

    /// Comes before a change. Parameters lag by different amounts, so a listing is of no one moment.
    fn keep_stale(&mut self, env: &Env, name: &str) {
        self.stale.retain(|_, views| {
            views.retain(|(until, _)| env.now < *until);
            !views.is_empty()
        });
        if let Some(lag) = env.wider_lag() {
            let halves = u32::try_from((fingerprint(name) ^ env.world.seed) % 3).unwrap_or_default();
            let view = (env.now + lag * halves / 2, self.parameters.get(name).cloned());
            self.stale.entry(name.to_owned()).or_default().push(view);
        }
    }

    fn listed(&self, now: Time) -> BTreeMap<&String, &Parameter> {
        let mut listed = BTreeMap::from_iter(&self.parameters);
        for (name, views) in &self.stale {
            match views.iter().find(|(until, _)| now < *until) {
                Some((_, Some(earlier))) => listed.insert(name, earlier),
                Some((_, None)) => listed.remove(name),
                None => None,
            };
        }
        listed
    }

    pub fn list(&self, listing: &mut Listing) {
        for (name, parameter) in &self.parameters {
            listing.add("parameter", &parameter.arn, name, &parameter.tags);
        }
    }
}

fn public(env: &Env) -> impl Iterator<Item = (String, Parameter)> {
    Image::recommended(env).map(|image| {
        let name = image.parameter();
        let parameter = Parameter {
            arn: format!("arn:{}:ssm:{}::parameter{name}", env.partition, env.region),
            kind: plain(),
            key: None,
            value: image.id(env),
            version: i64::from(image.release) + 1,
            modified: image.published(),
            tags: Tags::new(),
            history: Vec::new(),
        };
        (name, parameter)
    })
}

/// Model, GetParameter.WithDecryption: without it, a SecureString comes as its ciphertext.
fn read(cx: &mut Cx, (name, parameter): (String, Parameter), decrypt: Option<bool>) -> api::Parameter {
    let value = match (&parameter.key, decrypt) {
        (None, _) => parameter.value,
        (Some(_), Some(true)) => {
            cx.incidents.push(format!("the caller read the value of the secure parameter {name}"));
            parameter.value
        }
        (Some(_), _) => format!("AQICAH{}", Ids { seed: fingerprint(&name), issued: &mut 0 }.hex(90)),
    };
    api::Parameter {
        name: Some(name),
        r#type: Some(parameter.kind),
        value: Some(value),
        version: Some(parameter.version),
        last_modified_date: Some(parameter.modified.timestamp()),
        arn: Some(parameter.arn),
        data_type: Some("text".to_owned()),
        ..Default::default()
    }
}

/// Model, PutParameter.Name. Reported texts.
fn check_name(name: &str) -> Reply<()> {
    let qualified = name.starts_with('/') || !name.contains('/');
    ensure!(qualified, INVALID, "Parameter name must be a fully qualified name.");
    let path = name.strip_prefix('/').unwrap_or(name);
    ensure!(
        name.len() <= 1011 && path.split('/').all(|level| is_name(level, 1011, "_.-")),
        INVALID,
        "Parameter name: if formed as a path, it can consist of sub-paths divided by slash symbol; each \
         sub-path can be formed as a mix of letters, numbers and the following 3 symbols .-_"
    );
    let reserved = ["aws", "ssm"].iter().any(|prefix| path.to_ascii_lowercase().starts_with(prefix));
    ensure!(!reserved, "AccessDeniedException", "No access to reserved parameter name: {name}.");
    ensure!(
        path.split('/').count() <= 15,
        "HierarchyLevelLimitExceededException",
        "A hierarchy can have a maximum of 15 levels."
    );
    Ok(())
}

fn check_value(value: &str) -> Reply<()> {
    ensure!(
        (1..=4096).contains(&value.len()),
        INVALID,
        "Standard tier parameters support a parameter value of 1 to 4096 characters."
    );
    let nested = value.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"));
    ensure!(
        !nested,
        INVALID,
        "Parameter value can't nest another parameter. Do not use \"{{{{}}}}\" in the value."
    );
    Ok(())
}

/// Model, PutParameter.KeyId: a SecureString has the account's default key unless it names one.
fn read_type(cx: &Cx, request: &api::PutParameter) -> Reply<(api::ParameterType, Option<String>)> {
    let earlier = cx.ssm.parameters.get(text(&request.name)).map(|earlier| earlier.kind.clone());
    let Some(kind) = request.r#type.clone().or(earlier) else {
        refuse!(INVALID, "A parameter type is required when you create a parameter.")
    };
    let known = api::ParameterType::VALUES;
    ensure!(known.contains(&kind.as_str()), INVALID, "The type {kind} is not one of {}.", known.join(", "));
    if kind != api::ParameterType::SecureString {
        ensure!(request.key_id.is_none(), INVALID, "KeyId is required for SecureString type parameter only.");
        return Ok((kind, None));
    }
    let key = request.key_id.as_deref().unwrap_or("alias/aws/ssm");
    ensure!(cx.kms.find(&cx.env, key).is_some(), "InvalidKeyId", "Key '{key}' does not exist");
    Ok((kind, Some(key.to_owned())))
}

fn put(cx: &mut Cx, request: api::PutParameter) -> Reply<api::PutParameterOutput> {
    not_simulated!(request => allowed_pattern, policies);
    let standard = request.tier.as_ref().is_none_or(|tier| *tier == api::ParameterTier::Standard)
        && matches!(text(&request.data_type), "" | "text");
    if !standard {
        return Err(Refusal::not_simulated("parameters other than standard text ones"));
    }
    let (kind, key) = read_type(cx, &request)?;
    let (name, value, overwrite) =
        (text(&request.name), text(&request.value), request.overwrite == Some(true));
    check_name(name)?;
    check_value(value)?;
    if !request.tags.is_empty() {
        ensure!(!overwrite, INVALID, "Invalid request: tags and overwrite can't be used together.");
        cx.env.authorize(Service::Ssm, "ssm:AddTagsToResource")?;
    }
    let tags = TAGS.read(request.tags.into_iter().map(|tag| (tag.key, tag.value)))?;
    // Model, DeleteParameter: "wait for at least 30 seconds". Unverified: what happens to one who does not.
    cx.ssm.reusable_at.retain(|_, at| cx.env.now < *at);
    ensure!(
        !cx.ssm.reusable_at.contains_key(name),
        "TooManyUpdates",
        "There are concurrent updates for a resource that supports one update at a time."
    );
    let (version, tags) = match cx.ssm.parameters.get(name) {
        Some(earlier) if overwrite => (earlier.version + 1, earlier.tags.clone()),
        Some(_) => refuse!(
            "ParameterAlreadyExists",
            "The parameter already exists. To overwrite this value, set the overwrite option in the request \
             to true."
        ),
        None => (1, tags),
    };
    let arn = arn(&cx.env, name);
    cx.ssm.keep_stale(&cx.env, name);
    let history = cx.ssm.parameters.remove(name).map(history::with_present).unwrap_or_default();
    cx.ssm.parameters.insert(
        name.to_owned(),
        Parameter { arn, kind, key, value: value.to_owned(), version, modified: cx.env.now, tags, history },
    );
    Ok(api::PutParameterOutput { version: Some(version), tier: Some(api::ParameterTier::Standard) })
}

fn get(cx: &mut Cx, request: api::GetParameter) -> Reply<api::GetParameterOutput> {
    let name = text(&request.name);
    if !matches!(name.matches(':').count(), 0 | 5) {
        return Err(Refusal::not_simulated("reading a parameter by version or label"));
    }
    let parameter =
        cx.ssm.find(&cx.env, name).ok_or_else(|| refusal!(NOT_FOUND, "Parameter {name} not found."))?;
    Ok(api::GetParameterOutput { parameter: Some(read(cx, parameter, request.with_decryption)) })
}

fn get_by_path(cx: &mut Cx, request: api::GetParametersByPath) -> Reply<api::GetParametersByPathOutput> {
    not_simulated!(request => parameter_filters);
    let path = text(&request.path);
    ensure!(path.starts_with('/'), INVALID, "The parameter path must begin with a forward slash.");
    let prefix = format!("{}/", path.trim_end_matches('/'));
    let published = Vec::from_iter(public(&cx.env).filter(|_| path.starts_with("/aws/service/")));
    let all = cx.ssm.listed(cx.env.now).into_iter().chain(published.iter().map(|(name, it)| (name, it)));
    let below = all.filter(|(name, _)| {
        name.strip_prefix(&prefix).is_some_and(|rest| request.recursive == Some(true) || !rest.contains('/'))
    });
    let (parameters, next_token) = PAGING.page(below, request.max_results, &request.next_token)?;
    let parameters = Vec::from_iter(parameters.into_iter().map(|(name, it)| (name.clone(), it.clone())));
    Ok(api::GetParametersByPathOutput {
        parameters: parameters
            .into_iter()
            .map(|parameter| read(cx, parameter, request.with_decryption))
            .collect(),
        next_token,
    })
}

fn delete(cx: &mut Cx, request: api::DeleteParameter) -> Reply<api::DeleteParameterOutput> {
    let name = text(&request.name);
    ensure!(cx.ssm.parameters.contains_key(name), NOT_FOUND, "Parameter {name} not found.");
    cx.ssm.keep_stale(&cx.env, name);
    cx.ssm.parameters.remove(name);
    cx.ssm.reusable_at.insert(name.to_owned(), cx.env.now + delays::PARAMETER_NAME_REUSE);
    Ok(Default::default())
}

/// An entry of the world's `existing.parameters`, under its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    r#type: Option<String>,
    value: Option<String>,
    kms_key: Option<String>,
}

pub fn install(cx: &mut Cx, name: &str, declared: &Existing) -> Reply<()> {
    cx.kms.check_declared(&cx.env, &declared.kms_key)?;
    let request = api::PutParameter {
        name: Some(name.to_owned()),
        r#type: Some(declared.r#type.as_deref().map_or_else(plain, Into::into)),
        value: Some(declared.value.as_deref().unwrap_or("simulated").to_owned()),
        key_id: declared.kms_key.clone(),
        ..Default::default()
    };
    put(cx, request).map(drop)
}

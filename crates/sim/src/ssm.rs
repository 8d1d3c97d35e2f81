//! Parameter Store: the account's own String parameters, and the public ones that name AMIs.

use std::collections::BTreeMap;

use ecsmith_aws::{Service, ssm as api};
use serde::{Deserialize, Serialize};

use crate::context::{Cx, Env};
use crate::delays;
use crate::ec2::images::Image;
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
    GetParametersByPath => get_by_path,
    DeleteParameter => delete,
}

/// Each map is by name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ssm {
    parameters: BTreeMap<String, Parameter>,
    /// When the name of a deleted parameter can be used again.
    reusable_at: BTreeMap<String, Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Parameter {
    arn: String,
    value: String,
    version: i64,
    modified: Time,
    tags: Tags,
}

impl Ssm {
    pub fn value(&self, env: &Env, name: &str) -> Option<String> {
        self.find(env, name).map(|parameter| parameter.value)
    }

    fn find(&self, env: &Env, name: &str) -> Option<Parameter> {
        let published = || public(env).find(|(known, _)| known == name).map(|(_, parameter)| parameter);
        self.parameters.get(name).cloned().or_else(published)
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
            value: image.id(env),
            version: i64::from(image.release) + 1,
            modified: image.published(),
            tags: Tags::new(),
        };
        (name, parameter)
    })
}

fn render((name, parameter): (String, Parameter)) -> api::Parameter {
    api::Parameter {
        name: Some(name),
        r#type: Some(api::ParameterType::String),
        value: Some(parameter.value),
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

fn put(cx: &mut Cx, request: api::PutParameter) -> Reply<api::PutParameterOutput> {
    not_simulated!(request => key_id, allowed_pattern, policies);
    let plain = request.r#type.as_ref().is_none_or(|kind| *kind == api::ParameterType::String)
        && request.tier.as_ref().is_none_or(|tier| *tier == api::ParameterTier::Standard)
        && matches!(text(&request.data_type), "" | "text");
    if !plain {
        return Err(Refusal::not_simulated("parameters other than standard String ones"));
    }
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
        None if request.r#type.is_none() => {
            refuse!(INVALID, "A parameter type is required when you create a parameter.")
        }
        None => (1, tags),
    };
    let arn = cx.env.arn("ssm", format_args!("parameter/{}", name.trim_start_matches('/')));
    cx.ssm.parameters.insert(
        name.to_owned(),
        Parameter { arn, value: value.to_owned(), version, modified: cx.env.now, tags },
    );
    Ok(api::PutParameterOutput { version: Some(version), tier: Some(api::ParameterTier::Standard) })
}

fn get(cx: &mut Cx, request: api::GetParameter) -> Reply<api::GetParameterOutput> {
    let name = text(&request.name);
    if name.contains(':') {
        return Err(Refusal::not_simulated("reading a parameter by ARN, version or label"));
    }
    let parameter =
        cx.ssm.find(&cx.env, name).ok_or_else(|| refusal!(NOT_FOUND, "Parameter {name} not found."))?;
    Ok(api::GetParameterOutput { parameter: Some(render((name.to_owned(), parameter))) })
}

fn get_by_path(cx: &mut Cx, request: api::GetParametersByPath) -> Reply<api::GetParametersByPathOutput> {
    not_simulated!(request => parameter_filters);
    let path = text(&request.path);
    ensure!(path.starts_with('/'), INVALID, "The parameter path must begin with a forward slash.");
    let prefix = format!("{}/", path.trim_end_matches('/'));
    let published = public(&cx.env).filter(|_| path.starts_with("/aws/service/"));
    let below = cx.ssm.parameters.clone().into_iter().chain(published).filter(|(name, _)| {
        name.strip_prefix(&prefix).is_some_and(|rest| request.recursive == Some(true) || !rest.contains('/'))
    });
    let (parameters, next_token) = PAGING.page(below, request.max_results, &request.next_token)?;
    Ok(api::GetParametersByPathOutput {
        parameters: parameters.into_iter().map(render).collect(),
        next_token,
    })
}

fn delete(cx: &mut Cx, request: api::DeleteParameter) -> Reply<api::DeleteParameterOutput> {
    let name = text(&request.name);
    ensure!(cx.ssm.parameters.remove(name).is_some(), NOT_FOUND, "Parameter {name} not found.");
    cx.ssm.reusable_at.insert(name.to_owned(), cx.env.now + delays::PARAMETER_NAME_REUSE);
    Ok(Default::default())
}

/// An entry of the world's `existing.parameters`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {}

pub fn install(_cx: &mut Cx, _key: &str, _declared: &Existing) -> Reply<()> {
    Err(crate::refusal::Refusal::not_simulated("existing parameters"))
}

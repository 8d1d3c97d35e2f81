//! Launch templates and their versions.
//!
//! Guide, "Restrictions for launch templates": little is checked until something is launched from one.

use base64::prelude::{BASE64_STANDARD, Engine};
use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::table::{Entry, Filter, Kind, Query, filtered, one};
use super::{COMBINATION, Ec2, INVALID, required, tagging};
use crate::context::{Cx, Env};
use crate::ids::fingerprint;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::{is_name, text};
use crate::time::Time;

/// Only ModifyLaunchTemplate could change this.
const DEFAULT_VERSION: i64 = 1;
const LARGEST_USER_DATA: usize = 16_384;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Template {
    pub name: String,
    /// Oldest first, and never empty.
    versions: Vec<Version>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Version {
    pub number: i64,
    pub data: api::RequestLaunchTemplateData,
    description: Option<String>,
    created: Time,
    /// The call's token, and a fingerprint of its parameters.
    creation: Option<(String, u64)>,
}

impl Kind for Template {
    const PREFIX: &str = "lt";
    const RESOURCE_TYPE: &str = "launch-template";
    const NOT_FOUND: &str = "InvalidLaunchTemplateId.NotFound";
    const MALFORMED: &str = "InvalidLaunchTemplateId.Malformed";
    const NOUN: &str = "launch template";
    const LARGEST_PAGE: i32 = 200;
    const FILTERS: &[Filter<Self>] = &[("launch-template-name", |template| one(&template.name))];

    fn name(&self) -> Option<&str> {
        Some(&self.name)
    }
}

impl Template {
    /// By number, `$Latest` or `$Default`.
    pub fn version(&self, name: &str) -> Reply<&Version> {
        let found = match name {
            "$Latest" => self.versions.last(),
            "$Default" => self.versions.first(),
            _ => self.versions.iter().find(|version| version.number.to_string() == name),
        };
        found.ok_or_else(|| {
            refusal!(
                "InvalidLaunchTemplateId.VersionNotFound",
                "Could not find launch template version {name}."
            )
        })
    }

    /// The version that an earlier call with the same token made.
    fn repeated(&self, creation: &Option<(String, u64)>) -> Reply<Option<&Version>> {
        let Some((token, _)) = creation else { return Ok(None) };
        let earlier = self
            .versions
            .iter()
            .find(|version| version.creation.as_ref().is_some_and(|(used, _)| used == token));
        let same = earlier.is_none_or(|version| version.creation == *creation);
        ensure!(
            same,
            "IdempotentParameterMismatch",
            "The client token has been used with different parameters."
        );
        Ok(earlier)
    }
}

impl Ec2 {
    pub fn template(&self, env: &Env, id: &Option<String>, name: &Option<String>) -> Reply<&Entry<Template>> {
        match (id, name) {
            (Some(id), None) => self.templates.find(env, id),
            (None, Some(name)) => {
                let named = self.templates.iter().find(|template| template.name == *name);
                named.and_then(|template| self.templates.find(env, &template.id).ok()).ok_or_else(|| {
                    refusal!(
                        "InvalidLaunchTemplateName.NotFoundException",
                        "The specified launch template, with template name {name}, does not exist."
                    )
                })
            }
            _ => refuse!(
                COMBINATION,
                "Either a launch template ID or a launch template name must be specified, but not both."
            ),
        }
    }
}

fn creation(token: &Option<String>, request: &impl Serialize) -> Option<(String, u64)> {
    Some((token.clone()?, fingerprint(&serde_json::to_string(request).ok()?)))
}

fn check(description: &Option<String>, data: &api::RequestLaunchTemplateData) -> Reply<()> {
    not_simulated!(data => kernel_id, ram_disk_id, placement, elastic_gpu_specifications, security_groups,
        elastic_inference_accelerators, cpu_options, capacity_reservation_specification,
        instance_requirements, operator, secondary_interfaces, disable_api_termination);
    ensure!(
        text(description).chars().count() <= 255,
        INVALID,
        "The version description can have at most 255 characters."
    );
    let Ok(user_data) = BASE64_STANDARD.decode(text(&data.user_data)) else {
        refuse!("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.");
    };
    ensure!(
        user_data.len() <= LARGEST_USER_DATA,
        "InvalidUserData.Malformed",
        "User data is limited to {LARGEST_USER_DATA} bytes."
    );
    for specification in &data.tag_specifications {
        let kind = specification.resource_type.as_ref().map_or("", |kind| kind.as_str());
        let taggable = matches!(kind, "instance" | "volume" | "network-interface" | "spot-instances-request");
        ensure!(taggable, INVALID, "'{kind}' is not a valid taggable resource type for this operation.");
        ensure!(!specification.tags.is_empty(), INVALID, "Tag specification must have at least one tag");
        tagging::read(&specification.tags)?;
    }
    Ok(())
}

fn render(env: &Env, template: &Entry<Template>) -> api::LaunchTemplate {
    api::LaunchTemplate {
        launch_template_id: Some(template.id.clone()),
        launch_template_name: Some(template.name.clone()),
        create_time: template.versions.first().map(|version| version.created.timestamp()),
        created_by: Some(env.caller()),
        default_version_number: Some(DEFAULT_VERSION),
        latest_version_number: template.versions.last().map(|version| version.number),
        tags: template.api_tags(),
        ..Default::default()
    }
}

fn render_version(env: &Env, template: &Entry<Template>, version: &Version) -> api::LaunchTemplateVersion {
    api::LaunchTemplateVersion {
        launch_template_id: Some(template.id.clone()),
        launch_template_name: Some(template.name.clone()),
        version_number: Some(version.number),
        version_description: version.description.clone(),
        create_time: Some(version.created.timestamp()),
        created_by: Some(env.caller()),
        default_version: Some(version.number == DEFAULT_VERSION),
        // The request's shape and the reply's have the same members.
        launch_template_data: serde_json::to_value(&version.data).and_then(serde_json::from_value).ok(),
        ..Default::default()
    }
}

pub fn create(cx: &mut Cx, request: api::CreateLaunchTemplate) -> Reply<api::CreateLaunchTemplateOutput> {
    not_simulated!(request => operator);
    let name = required(&request.launch_template_name, "launchTemplateName")?;
    ensure!(
        name.len() >= 3 && is_name(name, 128, "().-/_"),
        "InvalidLaunchTemplateName.MalformedException",
        "A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and \
         the following characters: - ( ) . / _."
    );
    let data = required(&request.launch_template_data, "launchTemplateData")?.clone();
    check(&request.version_description, &data)?;
    let tags = tagging::on_create::<Template>(&cx.env, &request.tag_specifications)?;
    let creation = creation(&request.client_token, &request);
    let namesake = cx.ec2.templates.iter().find(|template| template.name == *name).cloned();
    let template = match namesake {
        Some(earlier) if earlier.repeated(&creation)?.is_some() => earlier,
        Some(_) => refuse!(
            "InvalidLaunchTemplateName.AlreadyExistsException",
            "Launch template name already in use."
        ),
        None => {
            let first = Version {
                number: 1,
                data,
                description: request.version_description,
                created: cx.env.now,
                creation,
            };
            cx.ec2.templates.insert(
                &cx.env,
                &mut cx.ids,
                tags,
                Template { name: name.clone(), versions: vec![first] },
            )
        }
    };
    Ok(api::CreateLaunchTemplateOutput { launch_template: Some(render(&cx.env, &template)), warning: None })
}

/// Model, CreateLaunchTemplateVersion.SourceVersion: members that are given replace the source's.
fn overlaid(
    source: &api::RequestLaunchTemplateData,
    given: &api::RequestLaunchTemplateData,
) -> Option<api::RequestLaunchTemplateData> {
    let [Ok(Value::Object(mut members)), Ok(Value::Object(given))] =
        [source, given].map(serde_json::to_value)
    else {
        return None;
    };
    members.extend(given);
    serde_json::from_value(members.into()).ok()
}

pub fn create_version(
    cx: &mut Cx,
    request: api::CreateLaunchTemplateVersion,
) -> Reply<api::CreateLaunchTemplateVersionOutput> {
    not_simulated!(request => resolve_alias);
    let template = cx.ec2.template(&cx.env, &request.launch_template_id, &request.launch_template_name)?;
    let given = required(&request.launch_template_data, "launchTemplateData")?;
    check(&request.version_description, given)?;
    let source = request.source_version.as_ref().map(|name| template.version(name)).transpose()?;
    let creation = creation(&request.client_token, &request);
    let earlier = template.repeated(&creation)?.cloned();
    let version = Version {
        number: template.version("$Latest")?.number + 1,
        data: source.and_then(|source| overlaid(&source.data, given)).unwrap_or_else(|| given.clone()),
        description: request.version_description,
        created: cx.env.now,
        creation,
    };
    let (id, rendered) =
        (template.id.clone(), render_version(&cx.env, template, earlier.as_ref().unwrap_or(&version)));
    if earlier.is_none() {
        cx.ec2.templates.find_mut(&cx.env, &id)?.versions.push(version);
    }
    Ok(api::CreateLaunchTemplateVersionOutput { launch_template_version: Some(rendered), warning: None })
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeLaunchTemplates,
) -> Reply<api::DescribeLaunchTemplatesOutput> {
    let mut ids = request.launch_template_ids.into_vec();
    for name in request.launch_template_names {
        ids.push(cx.ec2.template(&cx.env, &None, &Some(name))?.id.clone());
    }
    let size = request.max_results.filter(|_| ids.is_empty());
    let query = Query { ids: &ids, filters: &request.filters, size, token: &request.next_token };
    let (launch_templates, next_token) =
        cx.ec2.templates.describe(&cx.env, query, |template| render(&cx.env, template))?;
    Ok(api::DescribeLaunchTemplatesOutput { launch_templates, next_token })
}

/// Model, DescribeLaunchTemplateVersions.Versions: with no template named, `$Latest` and `$Default` are of
/// every template. The newest version comes first.
pub fn describe_versions(
    cx: &mut Cx,
    request: api::DescribeLaunchTemplateVersions,
) -> Reply<api::DescribeLaunchTemplateVersionsOutput> {
    not_simulated!(request => resolve_alias);
    let (id, name, wanted) = (&request.launch_template_id, &request.launch_template_name, &request.versions);
    let of_all = id.is_none() && name.is_none();
    ensure!(
        !of_all || !wanted.is_empty() && wanted.iter().all(|name| name.starts_with('$')),
        if wanted.is_empty() { "MissingParameter" } else { INVALID },
        "Name a launch template, or ask for the $Latest or $Default version of them all."
    );
    let templates =
        if of_all { cx.ec2.templates.iter().collect() } else { vec![cx.ec2.template(&cx.env, id, name)?] };
    let bound = |number: &Option<String>, otherwise| text(number).parse().unwrap_or(otherwise);
    let range = bound(&request.min_version, 1)..=bound(&request.max_version, i64::MAX);
    let mut versions = Vec::new();
    for template in templates {
        let numbers =
            wanted.iter().map(|name| Ok(template.version(name)?.number)).collect::<Reply<Vec<_>>>()?;
        let is_wanted = |version: &&Version| {
            range.contains(&version.number) && (numbers.is_empty() || numbers.contains(&version.number))
        };
        versions.extend(template.versions.iter().rev().filter(is_wanted).map(|version| (template, version)));
    }
    let versions = filtered(versions, &request.filters, |(_, version), filter| match filter {
        "image-id" => Some(one(text(&version.data.image_id))),
        "instance-type" => Some(one(text(&version.data.instance_type))),
        "is-default-version" => Some(one(version.number == DEFAULT_VERSION)),
        _ => None,
    })?;
    let paging = Paging { default: 200, allowed: 1..=200, code: INVALID };
    let (page, next_token) = paging.page(versions, request.max_results, &request.next_token)?;
    Ok(api::DescribeLaunchTemplateVersionsOutput {
        launch_template_versions: page
            .into_iter()
            .map(|(template, version)| render_version(&cx.env, template, version))
            .collect(),
        next_token,
    })
}

/// Nothing checks whether a group launches from it.
pub fn delete(cx: &mut Cx, request: api::DeleteLaunchTemplate) -> Reply<api::DeleteLaunchTemplateOutput> {
    let template =
        cx.ec2.template(&cx.env, &request.launch_template_id, &request.launch_template_name)?.clone();
    cx.ec2.templates.remove(&template.id);
    Ok(api::DeleteLaunchTemplateOutput { launch_template: Some(render(&cx.env, &template)) })
}

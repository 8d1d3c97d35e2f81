//! Tags on whatever ECS has.

use ecsmith_aws::{List, Service, ecs as api};

use super::{CLIENT, INVALID};
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::{last_segment, text};

pub const RULES: TagRules =
    TagRules { invalid: INVALID, too_many: INVALID, any_character: false, duplicate: Some(INVALID) };

/// Terraform, ecs/task_definition.go, has the text.
fn read(tags: List<api::Tag>) -> Reply<Tags> {
    ensure!(!tags.is_empty(), CLIENT, "Tags can not be empty.");
    RULES.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

/// Guide, "Grant permission to tag resources on creation": this needs `ecs:TagResource` too.
pub fn on_create(env: &Env, tags: List<api::Tag>) -> Reply<Tags> {
    if tags.is_empty() {
        return Ok(Tags::new());
    }
    env.authorize(Service::Ecs, "ecs:TagResource")?;
    read(tags)
}

pub fn render(tags: &Tags) -> List<api::Tag> {
    tags.iter()
        .map(|(key, value)| api::Tag {
            key: Some(key.clone()),
            value: Some(value.clone()),
            ..Default::default()
        })
        .collect()
}

/// Terraform, ecs/tags_gen.go and cluster.go: what is inactive has no tags to read or change.
fn tags_of<'a>(cx: &'a mut Cx, arn: &Option<String>) -> Reply<&'a mut Tags> {
    let arn = text(arn);
    let resource = arn.strip_prefix(&cx.env.arn("ecs", "")).and_then(|resource| resource.split_once('/'));
    let (kind, found) = match resource {
        Some((kind @ "cluster", name)) => {
            (kind, cx.ecs.clusters.get_mut(name).map(|cluster| (cluster.is_active(), &mut cluster.tags)))
        }
        // Reported text.
        Some(("service" | "task" | "container-instance", rest)) if !rest.contains('/') => {
            refuse!(INVALID, "Long arn format must be used for tagging operations.")
        }
        Some((kind @ "capacity-provider", name)) => {
            (kind, cx.ecs.providers.get_mut(name).map(|provider| (provider.exists(), &mut provider.tags)))
        }
        Some((kind @ "container-instance", _)) => {
            let host = cx.ecs.hosts.get_mut(last_segment(arn)).filter(|host| host.arn == arn);
            (kind, host.map(|host| (host.is_registered(), &mut host.tags)))
        }
        Some((kind @ "service", _)) => (
            kind,
            cx.ecs
                .services
                .get_mut(arn)
                .filter(|service| service.public_arn() == arn)
                .map(|service| (!service.is_inactive(), &mut service.tags)),
        ),
        Some((kind @ "task", _)) => {
            (kind, cx.ecs.tasks.get_mut(last_segment(arn)).map(|task| (task.is_live(), &mut task.tags)))
        }
        Some((kind @ "task-definition", _)) => {
            let revision = cx.ecs.revision_mut(arn);
            (
                kind,
                revision.map(|revision| (revision.is(api::TaskDefinitionStatus::Active), &mut revision.tags)),
            )
        }
        _ => refuse!(INVALID, "The ARN provided is invalid."),
    };
    match found {
        Some((true, tags)) => Ok(tags),
        Some((false, _)) => {
            refuse!(INVALID, "The specified {kind} is inactive. Specify an active {kind} and try again.")
        }
        None if kind == "cluster" => refuse!("ClusterNotFoundException", "Cluster not found."),
        None => refuse!(INVALID, "The specified {kind} could not be found."),
    }
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let tags = tags_of(cx, &request.resource_arn)?;
    *tags = RULES.merged(tags, &read(request.tags)?)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    ensure!(!request.tag_keys.is_empty(), INVALID, "Tag keys can not be empty.");
    tags_of(cx, &request.resource_arn)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

pub fn list(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    Ok(api::ListTagsForResourceOutput {
        tags: render(tags_of(cx, &request.resource_arn)?),
        ..Default::default()
    })
}

//! Tags on namespaces and services.

use ecsmith_aws::{List, Service, servicediscovery as api};

use super::INVALID;
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::{last_segment, text};

pub const RULES: TagRules = TagRules {
    invalid: INVALID,
    too_many: "TooManyTagsException",
    any_character: false,
    duplicate: Some(INVALID),
};

/// Model, Tag: a value may be empty, but not absent.
fn read(tags: List<api::Tag>) -> Reply<Tags> {
    ensure!(tags.iter().all(|tag| tag.value.is_some()), INVALID, "A tag's value must not be null.");
    RULES.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

pub fn on_create(env: &Env, tags: List<api::Tag>) -> Reply<Tags> {
    if !tags.is_empty() {
        env.authorize(Service::Servicediscovery, "servicediscovery:TagResource")?;
    }
    read(tags)
}

fn tags_of<'a>(cx: &'a mut Cx, arn: &Option<String>) -> Reply<&'a mut Tags> {
    let arn = text(arn);
    ensure!(arn.starts_with("arn:"), INVALID, "{arn} is not an ARN.");
    let id = last_segment(arn);
    let namespace =
        cx.discovery.namespaces.get_mut(id).map(|namespace| (&namespace.arn, &mut namespace.tags));
    let registry = cx.discovery.registries.get_mut(id).map(|registry| (&registry.arn, &mut registry.tags));
    match namespace.or(registry) {
        Some((own, tags)) if own == arn => Ok(tags),
        _ => refuse!("ResourceNotFoundException", "The resource {arn} was not found."),
    }
}

pub fn list(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    let tags = tags_of(cx, &request.resource_arn)?.clone().into_iter();
    let tags = tags.map(|(key, value)| api::Tag { key: Some(key), value: Some(value) }).collect();
    Ok(api::ListTagsForResourceOutput { tags })
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let tags = tags_of(cx, &request.resource_arn)?;
    *tags = RULES.merged(tags, &read(request.tags)?)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    tags_of(cx, &request.resource_arn)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

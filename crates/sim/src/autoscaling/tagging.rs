//! Tags on groups.

use std::collections::BTreeMap;

use ecsmith_aws::{List, Service, autoscaling as api};
use serde::{Deserialize, Serialize};

use super::{Group, INVALID};
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::text;

const RESOURCE_TYPE: &str = "auto-scaling-group";
const RULES: TagRules =
    TagRules { invalid: INVALID, too_many: "LimitExceeded", any_character: true, duplicate: None };

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tag {
    pub value: String,
    /// Whether instances launched from now on get it. Their volumes never do.
    pub propagates: bool,
}

type GroupTags = BTreeMap<String, Tag>;

pub fn values(tags: &GroupTags, wanted: fn(&Tag) -> bool) -> Tags {
    tags.iter().filter(|(_, tag)| wanted(tag)).map(|(key, tag)| (key.clone(), tag.value.clone())).collect()
}

fn add(tags: &mut GroupTags, tag: &api::Tag) -> Reply<()> {
    RULES.merged(&values(tags, |_| true), &RULES.read([(tag.key.clone(), tag.value.clone())])?)?;
    let added =
        Tag { value: text(&tag.value).to_owned(), propagates: tag.propagate_at_launch != Some(false) };
    tags.insert(text(&tag.key).to_owned(), added);
    Ok(())
}

pub fn on_create(env: &Env, given: &[api::Tag]) -> Reply<GroupTags> {
    let mut tags = GroupTags::new();
    for tag in given {
        env.authorize(Service::Autoscaling, "autoscaling:CreateOrUpdateTags")?;
        add(&mut tags, tag)?;
    }
    Ok(tags)
}

pub fn render(group: &Group) -> List<api::TagDescription> {
    let render = |(key, tag): (&String, &Tag)| api::TagDescription {
        resource_id: Some(group.name.clone()),
        resource_type: Some(RESOURCE_TYPE.to_owned()),
        key: Some(key.clone()),
        value: Some(tag.value.clone()),
        propagate_at_launch: Some(tag.propagates),
    };
    group.tags.iter().map(render).collect()
}

/// Changes every group or none.
fn change(cx: &mut Cx, given: &[api::Tag], edit: fn(&mut GroupTags, &api::Tag) -> Reply<()>) -> Reply<()> {
    ensure!(!given.is_empty(), INVALID, "At least one tag must be specified.");
    let mut edited = BTreeMap::new();
    for tag in given {
        ensure!(
            text(&tag.resource_type) == RESOURCE_TYPE,
            INVALID,
            "The resource type must be {RESOURCE_TYPE}."
        );
        let group = cx.autoscaling.find(&tag.resource_id)?;
        edit(edited.entry(&tag.resource_id).or_insert_with(|| group.tags.clone()), tag)?;
    }
    for (name, tags) in edited {
        cx.autoscaling.find(name)?.tags = tags;
    }
    Ok(())
}

/// Reported: unlike a create, this needs PropagateAtLaunch.
pub fn put(cx: &mut Cx, request: api::CreateOrUpdateTags) -> Reply<api::CreateOrUpdateTagsOutput> {
    let complete = request.tags.iter().all(|tag| tag.propagate_at_launch.is_some());
    ensure!(complete, INVALID, "Incomplete tags information for these tags: PropagateAtLaunch is required.");
    change(cx, &request.tags, add)?;
    crate::ecs::capacity::wake(cx.agenda, cx.env.now);
    Ok(Default::default())
}

pub fn delete(cx: &mut Cx, request: api::DeleteTags) -> Reply<api::DeleteTagsOutput> {
    change(cx, &request.tags, |tags, tag| {
        tags.remove(text(&tag.key));
        Ok(())
    })?;
    Ok(Default::default())
}

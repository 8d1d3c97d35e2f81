//! Tags on EC2 resources.

use ecsmith_aws::{Service, ec2 as api};

use super::table::Kind;
use super::{Ec2, INVALID};
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags, is_reserved};

const RULES: TagRules = TagRules {
    invalid: INVALID,
    too_many: "TagLimitExceeded",
    any_character: true,
    duplicate: Some(INVALID),
};

pub fn read<'a>(tags: impl IntoIterator<Item = &'a api::Tag>) -> Reply<Tags> {
    RULES.read(tags.into_iter().map(|tag| (tag.key.clone(), tag.value.clone())))
}

pub fn on_create<T: Kind>(env: &Env, specifications: &[api::TagSpecification]) -> Reply<Tags> {
    specified(env, T::RESOURCE_TYPE, specifications)
}

/// Guide, "Grant permission to tag Amazon EC2 resources during creation": this needs `ec2:CreateTags` too.
pub fn specified(env: &Env, resource_type: &str, specifications: &[api::TagSpecification]) -> Reply<Tags> {
    for specification in specifications {
        let kind = specification.resource_type.as_ref().map_or("", |kind| kind.as_str());
        ensure!(
            kind == resource_type,
            INVALID,
            "'{kind}' is not a valid taggable resource type for this operation."
        );
        ensure!(!specification.tags.is_empty(), INVALID, "Tag specification must have at least one tag");
        env.authorize(Service::Ec2, "ec2:CreateTags")?;
    }
    read(specifications.iter().flat_map(|specification| &specification.tags))
}

fn tags_of<'a>(ec2: &'a mut Ec2, env: &Env, id: &str) -> Reply<&'a mut Tags> {
    Ok(match id.split('-').next().unwrap_or_default() {
        "vpc" => &mut ec2.vpcs.find_mut(env, id)?.tags,
        "subnet" => &mut ec2.subnets.find_mut(env, id)?.tags,
        "igw" => &mut ec2.gateways.find_mut(env, id)?.tags,
        "eipalloc" => &mut ec2.addresses.find_mut(env, id)?.tags,
        "nat" => &mut ec2.nats.find_mut(env, id)?.tags,
        "rtb" => &mut ec2.route_tables.find_mut(env, id)?.tags,
        "sg" => &mut ec2.groups.find_mut(env, id)?.tags,
        "eni" => &mut ec2.interfaces.find_mut(env, id)?.tags,
        "vpce" => &mut ec2.endpoints.find_mut(env, id)?.tags,
        "lt" => &mut ec2.templates.find_mut(env, id)?.tags,
        "i" => &mut ec2.instances.find_mut(env, id)?.tags,
        "vol" => &mut ec2.volumes.find_mut(env, id)?.tags,
        "sgr" => ec2.rule_tags(id)?,
        _ => refuse!("InvalidID", "The ID '{id}' is not valid"),
    })
}

/// Changes every resource or none.
fn change(cx: &mut Cx, resources: &[String], edit: impl Fn(&Tags) -> Reply<Tags>) -> Reply<()> {
    ensure!(
        !resources.is_empty(),
        "MissingParameter",
        "The request must contain the parameter resourceIdSet"
    );
    let edited = resources.iter().map(|id| edit(tags_of(cx.ec2, &cx.env, id)?)).collect::<Reply<Vec<_>>>()?;
    for (id, tags) in resources.iter().zip(edited) {
        *tags_of(cx.ec2, &cx.env, id)? = tags;
    }
    Ok(())
}

pub fn create(cx: &mut Cx, request: api::CreateTags) -> Reply<api::CreateTagsOutput> {
    ensure!(!request.tags.is_empty(), "MissingParameter", "The request must contain the parameter tagSet");
    let added = read(&request.tags)?;
    change(cx, &request.resources, |tags| RULES.merged(tags, &added))?;
    Ok(Default::default())
}

/// Model, DeleteTags.Tags: with no tags, all go; a tag given with a value goes only if it has that value.
pub fn delete(cx: &mut Cx, request: api::DeleteTags) -> Reply<api::DeleteTagsOutput> {
    let goes = |key: &String, value: &String| {
        let names = |tag: &api::Tag| {
            tag.key.as_ref() == Some(key) && tag.value.as_ref().is_none_or(|only| only == value)
        };
        !is_reserved(key) && (request.tags.is_empty() || request.tags.iter().any(names))
    };
    change(cx, &request.resources, |tags| {
        Ok(tags.clone().into_iter().filter(|(key, value)| !goes(key, value)).collect())
    })?;
    Ok(Default::default())
}

//! Tags on balancers, listeners, rules and target groups.

use ecsmith_aws::{List, Service, elbv2 as api};

use super::{BALANCER, INVALID, LARGEST_BATCH, LISTENER, RULE, TARGET_GROUP};
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};

const RULES: TagRules = TagRules {
    invalid: INVALID,
    too_many: "TooManyTags",
    any_character: false,
    duplicate: Some("DuplicateTagKeys"),
};

/// Model, `TagList`: a list that is sent has at least one tag.
fn read(tags: List<api::Tag>) -> Reply<Tags> {
    ensure!(
        !tags.is_empty(),
        INVALID,
        "Value at 'tags' failed to satisfy constraint: Member must have length greater than or equal to 1"
    );
    RULES.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

/// Guide, "Tag your Elastic Load Balancing resources during creation": this needs `AddTags` too.
pub fn on_create(env: &Env, tags: List<api::Tag>) -> Reply<Tags> {
    if tags.is_absent() {
        return Ok(Tags::new());
    }
    env.authorize(Service::Elbv2, "elasticloadbalancing:AddTags")?;
    read(tags)
}

fn tags_of<'a>(cx: &'a mut Cx, arn: &str) -> Reply<&'a mut Tags> {
    let (env, elb) = (&cx.env, &mut *cx.elb);
    Ok(match arn.rsplit(':').next().and_then(|resource| resource.split('/').next()) {
        Some("listener") => &mut LISTENER.find_mut(env, &mut elb.listeners, arn)?.tags,
        Some("listener-rule") => &mut RULE.find_mut(env, &mut elb.rules, arn)?.tags,
        Some("targetgroup") => &mut TARGET_GROUP.find_mut(env, &mut elb.target_groups, arn)?.tags,
        _ => &mut BALANCER.find_mut(env, &mut elb.balancers, arn)?.tags,
    })
}

/// Reported: though the model has a list, tags change on one resource at a time.
fn only(arns: &[String]) -> Reply<&str> {
    let [arn] = arns else { refuse!(INVALID, "Only one resource can be tagged at a time") };
    Ok(arn)
}

pub fn describe(cx: &mut Cx, request: api::DescribeTags) -> Reply<api::DescribeTagsOutput> {
    ensure!(!request.resource_arns.is_empty(), INVALID, "An ARN must be specified");
    ensure!(
        request.resource_arns.len() <= LARGEST_BATCH,
        INVALID,
        "You cannot describe more than '{LARGEST_BATCH}' resources at a time"
    );
    let describe = |arn: String| {
        let tags = tags_of(cx, &arn)?
            .clone()
            .into_iter()
            .map(|(key, value)| api::Tag { key: Some(key), value: Some(value) });
        Ok(api::TagDescription { resource_arn: Some(arn), tags: tags.collect() })
    };
    Ok(api::DescribeTagsOutput {
        tag_descriptions: request.resource_arns.into_iter().map(describe).collect::<Reply<_>>()?,
    })
}

pub fn add(cx: &mut Cx, request: api::AddTags) -> Reply<api::AddTagsOutput> {
    let tags = tags_of(cx, only(&request.resource_arns)?)?;
    *tags = RULES.merged(tags, &read(request.tags)?)?;
    Ok(Default::default())
}

pub fn remove(cx: &mut Cx, request: api::RemoveTags) -> Reply<api::RemoveTagsOutput> {
    ensure!(!request.tag_keys.is_empty(), INVALID, "A tag key must be specified");
    tags_of(cx, only(&request.resource_arns)?)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

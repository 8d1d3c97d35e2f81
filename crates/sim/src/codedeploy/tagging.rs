//! Tags on applications and deployment groups. Model: a deployment configuration takes none.

use ecsmith_aws::{List, Service, codedeploy as api};

use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::text;

const INVALID: &str = "InvalidTagsToAddException";
const RULES: TagRules =
    TagRules { invalid: INVALID, too_many: INVALID, any_character: false, duplicate: Some(INVALID) };

fn read(tags: List<api::Tag>) -> Reply<Tags> {
    RULES.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

pub fn on_create(env: &Env, tags: List<api::Tag>) -> Reply<Tags> {
    if !tags.is_empty() {
        env.authorize(Service::Codedeploy, "codedeploy:TagResource")?;
    }
    read(tags)
}

fn tags_of<'a>(cx: &'a mut Cx, arn: &Option<String>) -> Reply<&'a mut Tags> {
    let resource = text(arn).strip_prefix(&cx.env.arn("codedeploy", "")).and_then(|it| it.split_once(':'));
    match resource.map(|(kind, path)| (kind, path, path.split_once('/'))) {
        Some(("application", name, _)) => {
            Ok(&mut cx.codedeploy.application_mut(&Some(name.to_owned()))?.tags)
        }
        Some(("deploymentgroup", _, Some((application, name)))) => {
            let groups = &mut cx.codedeploy.application_mut(&Some(application.to_owned()))?.groups;
            Ok(&mut groups.get_mut(name).ok_or_else(|| super::groups::missing(name))?.tags)
        }
        Some(("deploymentconfig", ..)) => {
            refuse!("ArnNotSupportedException", "This kind of resource cannot be tagged.")
        }
        _ => refuse!("InvalidArnException", "The specified ARN is not in a valid format."),
    }
}

/// Model: it has no error for a resource that does not exist. Unverified: it then lists nothing.
pub fn list(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    let tags = match tags_of(cx, &request.resource_arn) {
        Err(refusal) if refusal.code.ends_with("DoesNotExistException") => Tags::new(),
        found => found?.clone(),
    };
    let tags = tags.into_iter().map(|(key, value)| api::Tag { key: Some(key), value: Some(value) });
    Ok(api::ListTagsForResourceOutput { tags: tags.collect(), next_token: None })
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    ensure!(!request.tags.is_empty(), "TagRequiredException", "A tag was not specified.");
    let tags = tags_of(cx, &request.resource_arn)?;
    *tags = RULES.merged(tags, &read(request.tags)?)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    ensure!(!request.tag_keys.is_empty(), "TagRequiredException", "A tag was not specified.");
    tags_of(cx, &request.resource_arn)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

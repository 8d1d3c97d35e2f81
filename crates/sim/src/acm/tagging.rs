//! Tags on certificates.

use ecsmith_aws::{List, acm as api};

use super::INVALID;
use crate::context::Cx;
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};

const RULES: TagRules = TagRules {
    invalid: "InvalidTagException",
    too_many: "TooManyTagsException",
    any_character: false,
    duplicate: Some("InvalidTagException"),
};

/// Model, `TagList`: a list that is sent has at least one tag.
pub fn read(tags: List<api::Tag>) -> Reply<Tags> {
    ensure!(
        !tags.is_empty(),
        INVALID,
        "Value at 'tags' failed to satisfy constraint: Member must have length greater than or equal to 1"
    );
    RULES.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

pub fn list(cx: &mut Cx, request: api::ListTagsForCertificate) -> Reply<api::ListTagsForCertificateOutput> {
    let tags = cx.acm.find(&cx.env, &request.certificate_arn)?.tags.clone();
    let tags = tags.into_iter().map(|(key, value)| api::Tag { key: Some(key), value: Some(value) });
    Ok(api::ListTagsForCertificateOutput { tags: tags.collect() })
}

pub fn add(cx: &mut Cx, request: api::AddTagsToCertificate) -> Reply<api::AddTagsToCertificateOutput> {
    let tags = &mut cx.acm.find(&cx.env, &request.certificate_arn)?.tags;
    *tags = RULES.merged(tags, &read(request.tags)?)?;
    Ok(Default::default())
}

/// Model, RemoveTagsFromCertificate: a tag given with a value goes only if it has that value.
pub fn remove(
    cx: &mut Cx,
    request: api::RemoveTagsFromCertificate,
) -> Reply<api::RemoveTagsFromCertificateOutput> {
    read(request.tags.clone())?;
    cx.acm.find(&cx.env, &request.certificate_arn)?.tags.retain(|key, value| {
        let names = |tag: &api::Tag| {
            tag.key.as_ref() == Some(key) && tag.value.as_ref().is_none_or(|only| only == value)
        };
        !request.tags.iter().any(names)
    });
    Ok(Default::default())
}

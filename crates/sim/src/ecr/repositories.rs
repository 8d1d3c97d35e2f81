//! Making and deleting repositories, their tags, and signing in to the registry. Reported texts.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ecsmith_aws::{Service, ecr as api};

use super::{Address, Repository};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::tags::TagRules;
use crate::text::text;
use crate::time::minutes;

pub const NOT_FOUND: &str = "RepositoryNotFoundException";
const TAGS: TagRules = TagRules {
    invalid: "InvalidTagParameterException",
    too_many: "TooManyTagsException",
    any_character: false,
    duplicate: None,
};

pub fn create(cx: &mut Cx, request: api::CreateRepository) -> Reply<api::CreateRepositoryOutput> {
    not_simulated!(request => image_tag_mutability, image_tag_mutability_exclusion_filters,
        image_scanning_configuration, encryption_configuration);
    let address = Address::new(&cx.env, &request.registry_id, text(&request.repository_name))?;
    let Address { registry, name, uri, arn } = &address;
    ensure!(
        !cx.ecr.repositories.contains_key(uri),
        "RepositoryAlreadyExistsException",
        "The repository with name '{name}' already exists in the registry with id '{registry}'"
    );
    let tags = TAGS.read(request.tags.into_iter().map(|tag| (tag.key, tag.value)))?;
    if !tags.is_empty() {
        cx.env.authorize(Service::Ecr, "ecr:TagResource")?;
    }
    let (name, arn, created) = ((*name).to_owned(), arn.clone(), cx.env.now);
    cx.ecr.repositories.insert(uri.clone(), Repository { name, arn, tags, created, ..Repository::default() });
    Ok(api::CreateRepositoryOutput { repository: Some(address.render(created)) })
}

pub fn delete(cx: &mut Cx, request: api::DeleteRepository) -> Reply<api::DeleteRepositoryOutput> {
    let address = Address::new(&cx.env, &request.registry_id, text(&request.repository_name))?;
    let Repository { name, image_tags, created, .. } = find(cx, &address.arn)?.clone();
    ensure!(
        image_tags.is_empty() || request.force == Some(true),
        "RepositoryNotEmptyException",
        "The repository with name '{name}' cannot be deleted because it still contains images"
    );
    cx.ecr.repositories.remove(&address.uri);
    cx.ecr.pulled.remove(&address.uri);
    cx.ecr.deleted.insert(address.uri.clone());
    Ok(api::DeleteRepositoryOutput { repository: Some(address.render(created)) })
}

/// Model, `AuthorizationData`: the token is `user:password` in Base64, and lasts 12 hours.
pub fn sign_in(cx: &mut Cx, _: api::GetAuthorizationToken) -> Reply<api::GetAuthorizationTokenOutput> {
    let env = &cx.env;
    // No name under `.invalid` resolves, so a real builder is never sent to AWS.
    let nowhere = || format!("https://{}.dkr.ecr.{}.invalid", env.account(), env.region);
    let data = api::AuthorizationData {
        authorization_token: Some(BASE64_STANDARD.encode("AWS:sandbox-registry-password")),
        expires_at: Some((env.now + minutes(12 * 60)).timestamp()),
        proxy_endpoint: Some(env.world.registry.clone().unwrap_or_else(nowhere)),
    };
    Ok(api::GetAuthorizationTokenOutput { authorization_data: [data].into() })
}

pub fn list_tags(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    let tags = find(cx, text(&request.resource_arn))?.tags.clone().into_iter();
    let tags = tags.map(|(key, value)| api::Tag { key: Some(key), value: Some(value) });
    Ok(api::ListTagsForResourceOutput { tags: tags.collect() })
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let given = TAGS.read(request.tags.into_iter().map(|tag| (tag.key, tag.value)))?;
    let repository = find(cx, text(&request.resource_arn))?;
    repository.tags = TAGS.merged(&repository.tags, &given)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    find(cx, text(&request.resource_arn))?.tags.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

pub(super) fn find<'a>(cx: &'a mut Cx, arn: &str) -> Reply<&'a mut Repository> {
    let found = cx.ecr.repositories.values_mut().find(|repository| repository.arn == arn);
    found.ok_or_else(|| refusal!(NOT_FOUND, "The repository '{arn}' does not exist in the registry"))
}

//! Elastic Container Registry.
//!
//! A repository that was declared or created holds just what was declared or pushed. Any other is taken to
//! exist and to hold whatever a task could pull, so that trying an image needs no world file.

mod content;
mod deletion;
mod repositories;

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::ecr as api;
use serde::{Deserialize, Serialize};

pub use self::content::{Content, resolve};
use crate::context::{Cx, Env};
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{is_name, text};
use crate::time::Time;
use crate::world::{Behaviour, Image, World};

const INVALID: &str = "InvalidParameterException";
const PAGING: Paging = Paging { default: 100, allowed: 1..=1000, code: INVALID };

routes! {
    BatchDeleteImage => deletion::delete_images,
    DescribeImages => describe_images,
    DescribeRepositories => describe_repositories,
    CreateRepository => repositories::create,
    DeleteRepository => repositories::delete,
    GetAuthorizationToken => repositories::sign_in,
    ListTagsForResource => repositories::list_tags,
    TagResource => repositories::tag,
    UntagResource => repositories::untag,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ecr {
    /// By URI.
    repositories: BTreeMap<String, Repository>,
    /// The URIs of those that were deleted, which are no longer taken to hold anything.
    deleted: BTreeSet<String>,
    /// What tasks have run, from any registry, by repository and then by digest.
    pulled: BTreeMap<String, BTreeMap<String, Image>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Repository {
    name: String,
    arn: String,
    image_tags: Vec<String>,
    /// By tag, where a real registry has said what it is.
    digests: BTreeMap<String, String>,
    /// The digests of those whose tag a later push has taken.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    untagged: BTreeSet<String>,
    /// By tag, for those that came after the repository was made.
    pushed: BTreeMap<String, Time>,
    created: Time,
    tags: Tags,
}

impl Ecr {
    /// Whether an image's repository is known, and does not hold it.
    pub fn lacks(&self, world: &World, image: &str) -> bool {
        let (name, pinned) = image.split_once('@').map_or((image, None), |(name, pin)| (name, Some(pin)));
        let (uri, wanted) = name.split_once(':').unwrap_or((name, "latest"));
        self.repositories.get(uri).map_or(self.deleted.contains(uri), |repository| {
            let is_pinned = |tag, pin| pin == self.digest(world, &format!("{uri}:{tag}"));
            // An image stays when its tag moves on.
            let stayed = pinned.zip(self.pulled.get(uri)).is_some_and(|(pin, known)| known.contains_key(pin));
            !stayed
                && !pinned.is_some_and(|pin| repository.untagged.contains(pin))
                && !repository
                    .image_tags
                    .iter()
                    .any(|tag| pinned.map_or(tag == wanted, |pin| is_pinned(tag, pin)))
        })
    }

    /// Says whether there is such a repository.
    pub fn receive(&mut self, name: &str, tag: &str, digest: Option<&str>, now: Time) -> bool {
        let Some(repository) = self.repositories.values_mut().find(|it| it.name == name) else {
            return false;
        };
        repository.image_tags.retain(|other| other != tag);
        repository.image_tags.push(tag.to_owned());
        repository.pushed.insert(tag.to_owned(), now);
        let former = digest.and_then(|digest| repository.digests.insert(tag.to_owned(), digest.to_owned()));
        repository.untagged.extend(former.filter(|former| Some(former.as_str()) != digest));
        true
    }

    pub fn list(&self, listing: &mut Listing) {
        for repository in self.repositories.values() {
            listing.add("repository", &repository.arn, &repository.name, &repository.tags);
        }
    }
}

/// Where a repository is, or would be.
struct Address<'a> {
    registry: &'a str,
    name: &'a str,
    uri: String,
    arn: String,
}

impl<'a> Address<'a> {
    /// Model, `RepositoryName`.
    fn new(env: &Env<'a>, registry: &'a Option<String>, name: &'a str) -> Reply<Self> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let is_part = |part: &str| {
            part.starts_with(is_plain)
                && part.ends_with(is_plain)
                && part.chars().all(|c| is_plain(c) || "._-".contains(c))
        };
        ensure!(
            (2..=256).contains(&name.len()) && name.split('/').all(is_part),
            INVALID,
            "Invalid parameter at 'repositoryName' failed to satisfy constraint: 2 to 256 lower-case \
             letters and digits, with . _ - or / between them"
        );
        let (registry, region) = (registry.as_deref().unwrap_or(env.account()), env.region);
        Ok(Self {
            registry,
            name,
            uri: format!("{registry}.dkr.ecr.{region}.{}/{name}", env.partition.dns_suffix()),
            arn: format!("arn:{}:ecr:{region}:{registry}:repository/{name}", env.partition),
        })
    }

    fn render(self, created: Time) -> api::Repository {
        api::Repository {
            repository_arn: Some(self.arn),
            registry_id: Some(self.registry.to_owned()),
            repository_name: Some(self.name.to_owned()),
            repository_uri: Some(self.uri),
            created_at: Some(created.timestamp()),
            image_tag_mutability: Some(api::ImageTagMutability::Mutable),
            ..Default::default()
        }
    }
}

/// Model, DescribeImages: one id that is not found fails the call. Reported text.
fn describe_images(cx: &mut Cx, request: api::DescribeImages) -> Reply<api::DescribeImagesOutput> {
    not_simulated!(request => filter);
    let address = Address::new(&cx.env, &request.registry_id, text(&request.repository_name))?;
    let Address { registry, name, uri, .. } = &address;
    ensure!(
        request.image_ids.is_empty() || request.max_results.is_none(),
        INVALID,
        "Invalid parameter at 'maxResults' failed to satisfy constraint: 'cannot be used with imageIds'"
    );
    ensure!(
        !cx.ecr.deleted.contains(uri) || cx.ecr.repositories.contains_key(uri),
        repositories::NOT_FOUND,
        "The repository with name '{name}' does not exist in the registry with id '{registry}'"
    );
    let declared = cx.ecr.repositories.get(uri);
    let tags = declared.map_or(&[][..], |repository| &repository.image_tags);
    let tagged = |tag: &String| format!("{uri}:{tag}");
    let digest = |image: &str| cx.ecr.digest(cx.env.world, image);
    let mut images: Vec<_> = tags.iter().filter(|_| request.image_ids.is_empty()).map(tagged).collect();
    for api::ImageIdentifier { image_tag: tag, image_digest: pin } in &request.image_ids {
        let Some(image) = pin.as_ref().map(|pin| format!("{uri}@{pin}")).or(tag.as_ref().map(tagged)) else {
            refuse!(
                INVALID,
                "Invalid parameter at 'imageIds' failed to satisfy constraint: a tag or a digest"
            )
        };
        ensure!(
            !cx.ecr.lacks(cx.env.world, &image)
                && cx.ecr.content(cx.env.world, &image).image.behaviour != Behaviour::Missing,
            "ImageNotFoundException",
            "The image with imageId {{imageDigest:'{}', imageTag:'{}'}} does not exist within the repository \
             with name '{name}' in the registry with id '{registry}'",
            pin.as_deref().unwrap_or("null"),
            tag.as_deref().unwrap_or("null")
        );
        images.push(tags.iter().map(tagged).find(|known| digest(known) == digest(&image)).unwrap_or(image));
    }
    let (images, next_token) = PAGING.page(images, request.max_results, &request.next_token)?;
    let pushed_at = |image: &str| {
        let pushed = |it: &Repository| it.pushed.get(&image[uri.len() + 1..]).copied().unwrap_or(it.created);
        declared.map_or(cx.env.now, pushed).timestamp()
    };
    let detail = |image: String| api::ImageDetail {
        registry_id: Some((*registry).to_owned()),
        repository_name: Some((*name).to_owned()),
        image_digest: Some(digest(&image)),
        image_tags: image[uri.len()..]
            .strip_prefix(':')
            .map(|tag| [tag.to_owned()].into())
            .unwrap_or_default(),
        image_pushed_at: Some(pushed_at(&image)),
        image_manifest_media_type: Some("application/vnd.oci.image.manifest.v1+json".to_owned()),
        image_status: Some(api::ImageStatus::Active),
        ..Default::default()
    };
    Ok(api::DescribeImagesOutput { image_details: images.into_iter().map(detail).collect(), next_token })
}

fn describe_repositories(
    cx: &mut Cx,
    request: api::DescribeRepositories,
) -> Reply<api::DescribeRepositoriesOutput> {
    let own = request.registry_id.as_ref().is_none_or(|registry| registry == cx.env.account());
    let declared = cx.ecr.repositories.iter().filter(|(uri, _)| uri.starts_with(cx.env.account()));
    let declared = declared.map(|(_, it)| it).filter(|_| own && request.repository_names.is_empty());
    let names = request.repository_names.iter().chain(declared.map(|repository| &repository.name));
    let (names, next_token) = PAGING.page(names, request.max_results, &request.next_token)?;
    let render = |name: &String| {
        let address = Address::new(&cx.env, &request.registry_id, name)?;
        let created = cx.ecr.repositories.get(&address.uri).map_or(cx.env.now, |declared| declared.created);
        Ok(address.render(created))
    };
    let repositories = names.into_iter().map(render).collect::<Reply<_>>()?;
    Ok(api::DescribeRepositoriesOutput { repositories, next_token })
}

/// An entry of the world's `existing.repositories`, under its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    /// Those of its images.
    tags: Vec<String>,
    /// Another account that has it, and lets this one push and pull.
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
}

pub fn install(cx: &mut Cx, name: &str, declared: &Existing) -> Reply<()> {
    let Address { uri, arn, .. } = Address::new(&cx.env, &declared.account, name)?;
    if let Some(tag) = declared.tags.iter().find(|tag| !is_name(tag, 128, "._-")) {
        refuse!(INVALID, "{tag:?} is not an image tag: up to 128 letters, digits and characters of ._-");
    }
    let (name, image_tags, created) = (name.to_owned(), declared.tags.clone(), cx.env.now);
    cx.ecr.repositories.insert(uri, Repository { name, arn, image_tags, created, ..Repository::default() });
    Ok(())
}

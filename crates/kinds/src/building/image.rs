//! An image that the stack builds. Its tag is a digest of all that goes into it, so it exists or it does not.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ecsmith_aws::{Aws, Error, Region, ecr, only};
use ecsmith_ecs::{EcrImage, if_exists, text};
use ecsmith_engine::{Failure, Id, Ids, Kind, Link, Resource, Steps, TagChange};
use ecsmith_manifest::Build;
use futures_util::future::LocalBoxFuture;
use serde::{Serialize, Serializer};

/// Starts the tag of each image that ecsmith has built.
pub const TAG_PREFIX: &str = "src-";
const USUAL_BUILD: Duration = Duration::from_secs(180);

/// The program that builds and pushes.
pub trait Builder {
    /// Why it cannot, if that is known before it is asked to.
    fn obstacle(&self) -> Option<Failure>;

    fn build_and_push<'a>(
        &'a self,
        image: &'a Image,
        registry: &'a Registry,
        output: &'a dyn Fn(String),
    ) -> LocalBoxFuture<'a, Result<(), Failure>>;
}

/// Where to push, and as whom. It has no `Debug`, so that the password cannot be printed by accident.
pub struct Registry {
    pub host: String,
    pub user: String,
    pub password: String,
}

#[derive(Clone)]
pub struct Image {
    pub build: Build,
    /// Such as `linux/arm64`.
    pub platform: String,
    /// The repository's name, and its address as tasks know it.
    pub repository: String,
    pub address: String,
    pub tag: String,
    /// The stack's own repository, or the address of one that it shares.
    pub home: Link,
    pub builder: Option<Rc<dyn Builder>>,
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            repository: &'a Link,
            context: &'a str,
            dockerfile: &'a str,
            target: &'a Option<String>,
            args: &'a BTreeMap<String, String>,
            platform: &'a str,
        }

        let Self { build: Build { context, dockerfile, target, args, .. }, platform, home, .. } = self;
        Shown { repository: home, context, dockerfile, target, args, platform }.serialize(serializer)
    }
}

impl Resource for Image {
    const KIND: Kind = Kind("image");
    /// Only wanted images are looked for.
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn is_sensitive(path: &str) -> bool {
        path.starts_with("args.")
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (image, pushed) = (self.clone(), self.clone());
        let push = async move |aws: &Aws, output: &dyn Fn(String)| {
            let builder = image.builder.as_ref().ok_or_else(|| Failure::new("there is no builder"))?;
            let pushed = builder.build_and_push(&image, &image.sign_in(aws).await?, output).await;
            match pushed {
                // Another run may have pushed the same sources meanwhile, to a repository whose tags cannot move.
                Err(failure) if !matches!(image.pinned(aws).await, Ok(Some(_))) => Err(failure),
                _ => Ok(image.tagged()),
            }
        };
        let tagged = Kind("tagged_image").key(steps.key().name);
        steps.make("build and push", tagged, push).after([&self.home]).takes_about(USUAL_BUILD);
        steps.find("read its digest", steps.key(), move |aws| {
            let image = pushed.clone();
            async move { image.pinned(&aws).await }
        });
    }

    fn update(&self, _: &Self, _: &Self, _: &mut Steps<'_>) {}

    fn retag(_: &Id, _: &Self, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(_: &Id, _: &Self, _: &mut Steps<'_>) {}
}

impl Image {
    /// What a task definition names until the digest is known.
    pub fn tagged(&self) -> String {
        format!("{}:{}", self.address, self.tag)
    }

    pub fn is_shared(&self) -> bool {
        self.home.key().is_none()
    }

    /// Its name by its digest, once it has been pushed.
    pub async fn pinned(&self, aws: &Aws) -> Result<Option<String>, Error> {
        let (ecr, registry_id) = client_for(aws, &self.address);
        let request = only!(ecr::DescribeImages {
            registry_id: registry_id.filter(|_| self.is_shared()),
            repository_name: &self.repository,
            image_ids: [only!(ecr::ImageIdentifier { image_tag: &self.tag })]
        });
        let details = match ecr.call(request).await {
            Err(error) if self.is_shared() && error.code == "RepositoryNotFoundException" => {
                return Err(error);
            }
            reply => if_exists(reply)?.unwrap_or_default().image_details,
        };
        Ok(details
            .into_iter()
            .find_map(|it| it.image_digest)
            .map(|digest| format!("{}@{digest}", self.address)))
    }

    /// A region's token is good for each of its registries, but the reply names only the caller's own.
    async fn sign_in(&self, aws: &Aws) -> Result<Registry, Failure> {
        let (ecr, account) = client_for(aws, &self.address);
        let reply = ecr.call(ecr::GetAuthorizationToken::default()).await?;
        let registry = reply.authorization_data.first().and_then(|data| {
            let token =
                String::from_utf8(BASE64_STANDARD.decode(text(&data.authorization_token)).ok()?).ok()?;
            let (user, password) = token.split_once(':')?;
            let (_, host) = text(&data.proxy_endpoint).trim_end_matches('/').split_once("://")?;
            let theirs = account
                .zip(host.split_once(".dkr."))
                .map(|(account, (_, rest))| format!("{account}.dkr.{rest}"));
            let host = theirs.unwrap_or_else(|| host.to_owned());
            Some(Registry { host, user: user.to_owned(), password: password.to_owned() })
        });
        registry.ok_or_else(|| Failure::new("ECR's reply has no usable token").fix("run the command again"))
    }
}

/// A client for the region that a repository is in, and its account.
pub(super) fn client_for(aws: &Aws, address: &str) -> (Aws, Option<String>) {
    let found = EcrImage::parse(address);
    let region = found.as_ref().and_then(|it| Region::new(it.region).ok()).filter(|it| it != aws.region());
    (region.map_or_else(|| aws.clone(), |it| aws.in_region(it)), found.map(|it| it.account.to_owned()))
}

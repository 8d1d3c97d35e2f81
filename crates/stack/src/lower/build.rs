//! `build`: the image that a container gets, and the repository that it goes to.

use ecsmith_aws::Region;
use ecsmith_ecs::names::slug;
use ecsmith_ecs::{EcrImage, short_name};
use ecsmith_engine::{Link, digest};
use ecsmith_kinds::Origin;
use ecsmith_kinds::building::existing::Repository as ExistingRepository;
use ecsmith_kinds::building::image::TAG_PREFIX;
use ecsmith_kinds::building::{Image, Repository};
use ecsmith_kinds::paths::pools_of;
use ecsmith_manifest::{Architecture, Build, KeyPath, Task};

use super::Lowering;

impl Lowering<'_> {
    /// The image's name by its tag. Containers that are built alike share one.
    pub(super) fn built_image(&mut self, build: &Build, task: &Task, at: &KeyPath) -> String {
        let (at, platform, args) =
            (at.key("build"), self.platform_of(task), serde_json::json!(build.args).to_string());
        let mut recipe = vec![&*build.sources, &platform, &args];
        let (label, address, home) = match &build.repository {
            Some(given) => {
                // The name of the stack's own repository says which stage it holds.
                recipe.extend(build.target.as_deref());
                self.shared_repository(given, &at.key("repository"))
            }
            None => self.own_repository(build, &at),
        };
        let image = Image {
            tag: format!("{TAG_PREFIX}{}", digest(&recipe, 20)),
            repository: address.split_once('/').map_or("", |(_, name)| name).to_owned(),
            address,
            build: build.clone(),
            platform,
            home,
            builder: None,
        };
        let tagged = image.tagged();
        self.add_untagged(&format!("{label}:{}", image.tag), Origin::new(at), image);
        tagged
    }

    /// Its label in keys, its address, and a link to it.
    fn own_repository(&mut self, build: &Build, at: &KeyPath) -> (String, String, Link) {
        // However the path is spelt, and whichever service uses it, the repository stays the same.
        let folders: Vec<_> = build.context.split(['/', '\\']).filter(|it| !["", "."].contains(it)).collect();
        let (context, target) = (folders.join("/"), build.target.as_deref().unwrap_or_default());
        let recipe = [context.as_str(), build.dockerfile.trim_start_matches("./"), target];
        let label = format!("{}-{}", slug(folders.last().unwrap_or(&"")), digest(&recipe, 4));
        let name = format!("{}{label}", self.site.repository_prefix());
        let address = format!("{}/{name}", self.site.registry());
        let repository = Repository { arn: self.site.arn("ecr", &format!("repository/{name}")), name };
        let home = self.add(&label, Origin::new(at.clone()), repository);
        (label, address, home)
    }

    fn shared_repository(&mut self, given: &str, at: &KeyPath) -> (String, String, Link) {
        let found = EcrImage::parse(given);
        let address =
            if found.is_some() { given.to_owned() } else { format!("{}/{given}", self.site.registry()) };
        let has_host = given.split_once('/').is_some_and(|(first, _)| first.contains('.'));
        match &found {
            None if has_host => {
                self.refuse(
                    at,
                    "this is not a private repository in ECR",
                    "write its name, or its address as ECR shows it",
                );
            }
            Some(found) if Region::new(found.region).is_err() => {
                self.refuse(
                    at,
                    format!("`{}` is not an AWS region", found.region),
                    "write its address as ECR shows it",
                );
            }
            _ if found.as_ref().map_or(given, |it| it.repository).starts_with("ecsmith/") => self.refuse(
                at,
                "this repository is a stack's own, and that stack deletes the images which it does not use",
                "create one outside `ecsmith/` for the environments to share",
            ),
            _ => drop(self.existing.get::<ExistingRepository>(&address, at)),
        }
        let label = format!("{}-{}", slug(short_name(given)), digest(&[&address], 4));
        (label, address.clone(), Link::to(address))
    }

    fn platform_of(&self, task: &Task) -> String {
        let of_hosts = pools_of(task).find_map(|pool| self.facts.pools.get(pool)?.hardware.first());
        let architecture = match task.architecture.or(of_hosts.map(|hardware| hardware.architecture)) {
            Some(Architecture::Arm64) => "arm64",
            Some(Architecture::X86_64) | None => "amd64",
        };
        format!("{}/{architecture}", if task.windows.is_some() { "windows" } else { "linux" })
    }
}

//! What an image's name leads to, in ECR or any other registry. A tag can move, and a digest cannot.

use super::Ecr;
use crate::context::Cx;
use crate::ids::{Ids, fingerprint};
use crate::text::image_tag;
use crate::world::{Image, World};

pub struct Content {
    pub digest: String,
    pub image: Image,
}

/// A name without its tag and digest.
pub(super) fn repository_of(name: &str) -> &str {
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    image_tag(name).map_or(name, |tag| &name[..name.len() - tag.len() - 1])
}

impl Ecr {
    /// The digest that a name pins, or else the one that its tag has now.
    pub(super) fn digest(&self, world: &World, name: &str) -> String {
        if let Some((_, digest)) = name.split_once('@') {
            return digest.to_owned();
        }
        let repository = self.repositories.get(repository_of(name));
        let pushed = repository.and_then(|it| it.digests.get(image_tag(name).unwrap_or("latest")));
        pushed.cloned().unwrap_or_else(|| {
            let seed = match world.images.get(name).build {
                0 => fingerprint(name),
                build => fingerprint(&format!("{name} {build}")),
            };
            format!("sha256:{}", Ids { seed, issued: &mut 0 }.hex(64))
        })
    }

    /// The world describes only what each tag holds now. Anything else is as it was when it last ran.
    pub(super) fn content(&self, world: &World, name: &str) -> Content {
        let digest = self.digest(world, name);
        let left_behind = name.split_once('@').is_some_and(|(tagged, pin)| pin != self.digest(world, tagged));
        let remembered = left_behind.then(|| self.pulled.get(repository_of(name))?.get(&digest)).flatten();
        Content { image: remembered.cloned().unwrap_or_else(|| world.images.get(name)), digest }
    }
}

/// What a task gets that asks for this name.
pub fn resolve(cx: &mut Cx, name: &str) -> Content {
    let repository = repository_of(name);
    let mut others = cx.other_regions.values_mut().map(|region| &mut region.ecr);
    let registry = others.find(|it| it.repositories.contains_key(repository)).unwrap_or(cx.ecr);
    let content = registry.content(cx.env.world, name);
    if !registry.lacks(cx.env.world, name) {
        let pulled = registry.pulled.entry(repository.to_owned()).or_default();
        pulled.insert(content.digest.clone(), content.image.clone());
    }
    content
}

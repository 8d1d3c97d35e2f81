//! `build`: what an image is made from, and the program that makes it.

mod ignore;
mod push;
mod sources;
mod tool;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use ecsmith_kinds::building::image::{Builder, Image, Registry};
use ecsmith_manifest::{Build, Diagnostic, Manifest, SourceMap};
pub use push::{Builds, Built};
pub use tool::{Tool, build_arguments};

use crate::{Error, Prepared};

impl Prepared {
    /// Whether an image, or the repository that is made for it, depends on a value that only AWS can give.
    pub(crate) fn builds_from_lookups(&self) -> bool {
        let mut manifest = self.manifest.clone();
        let builds = manifest.builds_mut();
        let texts = builds.iter().flat_map(|(_, it)| {
            [&it.context, &it.dockerfile]
                .into_iter()
                .chain(&it.target)
                .chain(&it.repository)
                .chain(it.args.values())
        });
        let tags =
            self.manifest.tags.values().filter(|_| builds.iter().any(|(_, it)| it.repository.is_none()));
        texts.chain(tags).any(|text| self.map.is_stand_in(text))
    }

    /// The manifest with each build's sources digested. `None` if it builds nothing.
    pub(crate) async fn with_sources(&self) -> Result<Option<Manifest>, Error> {
        if !self.manifest.builds_anything() {
            return Ok(None);
        }
        let mut manifest = self.manifest.clone();
        let (mut digests, mut problems) = (BTreeMap::new(), Vec::new());
        for (at, build) in manifest.builds_mut() {
            let recipe = (build.context_path(), build.dockerfile_path());
            if !digests.contains_key(&recipe) {
                digests.insert(recipe.clone(), digest(build, self.path()).await);
            }
            match &digests[&recipe] {
                Ok(digest) => build.sources.clone_from(digest),
                Err(cause) => problems.push(self.map.error(&at, cause, FIX)),
            }
        }
        if !problems.is_empty() {
            return Err(Error::Manifest(problems));
        }
        Ok(Some(manifest))
    }
}

const FIX: &str = "check `context` and `dockerfile`; paths start from the manifest's folder";

/// Only warnings, since a checkout that is only checked may lack them.
pub(crate) fn missing_dockerfiles(manifest: &mut Manifest, map: &SourceMap) -> Vec<Diagnostic> {
    let missing = manifest.builds_mut().into_iter().filter(|(_, build)| !build.dockerfile_path().is_file());
    missing
        .map(|(at, build)| {
            let file = build.dockerfile_path();
            map.warning(&at, format!("there is no {}, which `plan` and `up` need", file.display()), FIX)
        })
        .collect()
}

async fn digest(build: &Build, manifest: &Path) -> Result<String, String> {
    let (build, manifest) = (build.clone(), PathBuf::from(manifest));
    let reading = tokio::task::spawn_blocking(move || sources::digest(&build, &manifest));
    reading.await.map_err(|error| error.to_string())?
}

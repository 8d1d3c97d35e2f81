//! `build`: repositories in ECR, and the images that are pushed to them.

pub mod existing;
pub mod image;
mod permissions;
pub mod prune;
pub mod read;
pub mod repository;

use ecsmith_aws::Error;
use ecsmith_engine::{Change, Field, Key, Kind, Resource};

pub use self::image::{Builder, Image, Registry};
pub use self::repository::Repository;
use crate::feature::kinds;
use crate::outline::{Heading, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    building: Building {
        repositories: Repository;
        images: Image, after [Repository::KIND];
    }
}

impl Feature for Building {
    const PROMINENT: &[Kind] = &[Repository::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(_: &mut Live, _: &Scope<'_>) {}

    fn check(_: &mut Checker<'_>) {}

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        Heading::named("image", key.name.split(':').next().unwrap_or_default())
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(
            change,
            &[
                ("context", "context"),
                ("dockerfile", "dockerfile"),
                ("target", "target"),
                ("platform", "platform"),
            ],
        )
    }

    fn bill(_: &mut Ledger<'_>) {}
}

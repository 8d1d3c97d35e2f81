//! The ranges, policies and schedules that move a service's count.

mod permissions;
pub mod policy;
pub mod read;
pub mod rules;
pub mod target;

use std::collections::BTreeMap;

use ecsmith_aws::Error;
use ecsmith_engine::{Change, Field, Key, Kind, Resource};

pub use self::policy::Metric;
pub use self::target::Scaling;
use crate::ecs::Service;
use crate::feature::kinds;
use crate::outline::{Heading, names_under, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    scaling: Autoscaling {
        targets: Scaling, after [Service::KIND];
    }
}

impl Feature for Autoscaling {
    const PROMINENT: &[Kind] = &[Scaling::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        Ok(Self { targets: read::targets(scope).await? })
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        // Of two with one name, the first is the one that counts.
        let services =
            live.ecs.services.owned.iter().rev().map(|it| (format!("service/{}", it.live.id()), &it.id));
        let services = BTreeMap::from_iter(services);
        for target in &mut live.scaling.targets.owned {
            target.live.service = services.get(target.id.as_str()).copied().cloned();
            target.holds.extend(target.live.service.clone());
        }
    }

    fn check(checker: &mut Checker<'_>) {
        checker.found.extend(rules::check(checker.manifest, checker.map));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        Heading::task(&key.name)
    }

    fn gist(change: &Change) -> Vec<Field> {
        let range = pick(change, &[("min", "min"), ("max", "max")]);
        range.into_iter().chain(names_under(change, "policies.", "scales_on")).collect()
    }

    fn bill(_: &mut Ledger<'_>) {}
}

//! Pools of hosts: an Auto Scaling group behind a capacity provider, or ECS Managed Instances.

pub mod ami;
pub mod auto_scaling_group;
pub mod bottlerocket;
pub mod capacity_provider;
pub(crate) mod cost;
pub mod existing;
pub mod fargate_quota;
pub mod fit;
pub mod hardware;
pub mod head_start;
mod holds;
pub mod hosts;
pub mod instance_profile;
pub mod join;
pub mod launch_template;
pub mod managed_instances;
pub mod packing;
mod permissions;
pub mod provider;
pub mod quotas;
pub mod read;
pub mod roll;
pub mod rules;
pub mod survey;
#[cfg(test)]
mod tests;
pub mod user_data;
pub mod vacate;

use ecsmith_aws::Error;
use ecsmith_engine::{Change, Field, Ids, Key, Kind, Resource};

pub use self::auto_scaling_group::AutoScalingGroup;
pub use self::capacity_provider::CapacityProvider;
pub use self::hosts::Hosts;
pub use self::instance_profile::InstanceProfile;
pub use self::launch_template::LaunchTemplate;
pub use self::managed_instances::{DEFAULT_DISK_GIB, ManagedInstances};
pub use self::survey::PoolFacts;
use crate::ecs::Cluster;
use crate::feature::kinds;
use crate::iam::Role;
use crate::network::SecurityGroup;
use crate::outline::{Heading, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    capacity: Capacity {
        instance_profiles: InstanceProfile, after [Role::KIND];
        launch_templates: LaunchTemplate, after [InstanceProfile::KIND, SecurityGroup::KIND];
        auto_scaling_groups: AutoScalingGroup, after [LaunchTemplate::KIND];
        capacity_providers: CapacityProvider, after [AutoScalingGroup::KIND];
        managed_instances: ManagedInstances, after [InstanceProfile::KIND, Cluster::KIND];
        hosts: Hosts, after [AutoScalingGroup::KIND, Cluster::KIND];
    }
}

impl Feature for Capacity {
    const PROMINENT: &[Kind] = &[CapacityProvider::KIND, ManagedInstances::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        holds::link(live);
    }

    fn check(checker: &mut Checker<'_>) {
        let Checker { manifest, desired, facts, map, .. } = *checker;
        let (wanted, ids) = (&desired.capacity, &Ids::default());
        checker.each(&wanted.launch_templates, |it, findings| {
            rules::launch_template(&it.request(ids), findings)
        });
        checker.each(&wanted.capacity_providers, |it, findings| {
            rules::capacity_provider(&it.request(ids), findings)
        });
        checker.found.extend(rules::check(manifest, map));
        checker.found.extend(bottlerocket::check(manifest, map));
        checker.found.extend(fargate_quota::check(facts, map));
        checker.found.extend(fit::check(manifest, desired, facts, map));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        Heading::named("pool", &key.name)
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(
            change,
            &[
                ("instance_type", "instance_type"),
                ("instance_types", "instance_types"),
                ("min", "min"),
                ("max", "max"),
            ],
        )
    }

    fn bill(ledger: &mut Ledger<'_>) {
        cost::bill(ledger);
    }
}

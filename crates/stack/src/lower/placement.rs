//! Where a service's tasks run.

use ecsmith_aws::ecs::{self, PlacementConstraintType, PlacementStrategyType};
use ecsmith_aws::only;
use ecsmith_ecs::hosts::PoolId;
use ecsmith_ecs::{FARGATE, FARGATE_SPOT};
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::capacity::existing::Provider as ExistingProvider;
use ecsmith_kinds::capacity::user_data::pool_expression;
use ecsmith_kinds::capacity::{CapacityProvider, Hosts, ManagedInstances};
use ecsmith_kinds::ecs::capacity::Share;
use ecsmith_kinds::ecs::existing::Cluster as ExistingCluster;
use ecsmith_kinds::ecs::{Capacity, Placement};
use ecsmith_kinds::paths::{pool_path, pools_of};
use ecsmith_manifest::{Binpack, Constraint, KeyPath, Provider, Strategy, Task};

use super::{Lowering, int, pool};

use ecsmith_manifest as manifest;

impl Lowering<'_> {
    /// ECS runs a daemon by launch type, never through a capacity provider. Any other daemon is
    /// lowered as it stands, for the rules to refuse.
    pub(super) fn capacity(&self, task: &Task, is_daemon: bool) -> Capacity {
        let is_on_any_host = task.capacity.iter().any(|share| share.provider == Provider::Ec2);
        if is_on_any_host || self.daemon_pool(task, is_daemon).is_some() {
            return Capacity::Ec2;
        }
        let shares = task.capacity.iter().map(|share| Share {
            provider: self.provider_link(&share.provider),
            weight: int(share.weight),
            base: int(share.base),
        });
        Capacity::of(shares.collect())
    }

    pub(super) fn placement(&self, task: &Task, is_daemon: bool) -> Placement {
        let strategies = task.placement.strategies.iter().map(|strategy| {
            let (kind, field) = match strategy {
                Strategy::Spread(field) => (PlacementStrategyType::Spread, Some(field.as_str())),
                Strategy::Binpack(Binpack::Cpu) => (PlacementStrategyType::Binpack, Some("cpu")),
                Strategy::Binpack(Binpack::Memory) => (PlacementStrategyType::Binpack, Some("memory")),
                Strategy::Random => (PlacementStrategyType::Random, None),
            };
            only!(ecs::PlacementStrategy { r#type: kind, field: field.map(str::to_owned) })
        });
        let own_pool =
            self.daemon_pool(task, is_daemon).map(|pool| Constraint::MemberOf(pool_expression(pool)));
        let constraints = task.placement.constraints.iter().chain(&own_pool).map(|constraint| {
            let (kind, expression) = match constraint {
                Constraint::DistinctInstance => (PlacementConstraintType::DistinctInstance, None),
                Constraint::MemberOf(expression) => {
                    (PlacementConstraintType::MemberOf, Some(expression.clone()))
                }
            };
            only!(ecs::PlacementConstraint { r#type: kind, expression })
        });
        Placement { strategies: strategies.collect(), constraints: constraints.collect() }
    }

    /// What a service's tasks need of their pools before they can start.
    pub(super) fn pool_needs(&self, task: &Task) -> Vec<Link> {
        let providers = task.capacity.iter().map(|share| self.provider_link(&share.provider));
        providers.chain(pools_of(task).flat_map(|name| [pool::group_link(name), Hosts::link(name)])).collect()
    }

    /// The pools whose hosts can be watched, for why tasks have nowhere to run.
    pub(super) fn watched_pools(&self, task: &Task) -> Vec<PoolId> {
        pools_of(task).filter(|name| !self.is_managed(name)).map(|name| self.pool_id(name)).collect()
    }

    pub(super) fn compatibility(&self, task: &Task) -> ecs::Compatibility {
        match task.capacity.first().map(|share| &share.provider) {
            Some(Provider::Pool(name)) if self.is_managed(name) => ecs::Compatibility::ManagedInstances,
            Some(Provider::ExistingPool(name)) if self.is_existing_managed(name) => {
                ecs::Compatibility::ManagedInstances
            }
            Some(Provider::Pool(_) | Provider::ExistingPool(_) | Provider::Ec2) => ecs::Compatibility::Ec2,
            _ => ecs::Compatibility::Fargate,
        }
    }

    fn daemon_pool<'s>(&self, task: &'s Task, is_daemon: bool) -> Option<&'s str> {
        let is_on_one = is_daemon && task.capacity.len() == 1;
        pools_of(task).next().filter(|name| is_on_one && !self.is_managed(name))
    }

    fn is_managed(&self, pool: &str) -> bool {
        self.manifest
            .capacity
            .get(pool)
            .is_some_and(|pool| matches!(pool.hosts, manifest::Hosts::Managed { .. }))
    }

    fn is_existing_managed(&self, name: &str) -> bool {
        let pool = self.manifest.existing_pools.get(name);
        let provider = pool.and_then(|pool| {
            self.existing.get::<ExistingProvider>(&pool.provider, &pool_path(name).key("existing"))
        });
        provider.is_some_and(|provider| provider.is_managed)
    }

    /// ECS takes only the providers that are attached to the cluster, and an existing one stays as it is.
    pub(super) fn check_attached(&mut self, capacity: &Capacity, at: &KeyPath) {
        let manifest::Cluster::Existing(cluster) = &self.manifest.cluster else { return };
        let Some(found) =
            self.existing.get::<ExistingCluster>(cluster, &KeyPath::root().key("cluster").key("existing"))
        else {
            return;
        };
        if capacity.launch_type().is_some() {
            return;
        }
        for provider in
            capacity.providers().map(Link::to_string).filter(|name| !found.providers.contains(name))
        {
            let message =
                format!("the cluster {} does not have the capacity provider {provider}", self.cluster_name());
            self.refuse(
                &at.key("capacity"),
                message,
                "have the cluster's owner attach it, or use another `capacity`",
            );
        }
    }

    fn provider_link(&self, provider: &Provider) -> Link {
        match provider {
            Provider::Fargate => Link::to(FARGATE),
            Provider::FargateSpot => Link::to(FARGATE_SPOT),
            Provider::Pool(name) if self.is_managed(name) => ManagedInstances::link(name),
            Provider::Pool(name) => CapacityProvider::link(name),
            Provider::ExistingPool(name) => {
                Link::to(self.manifest.existing_pools.get(name).map_or(name, |pool| &pool.provider).clone())
            }
            Provider::Ec2 => Link::to("EC2"),
        }
    }
}

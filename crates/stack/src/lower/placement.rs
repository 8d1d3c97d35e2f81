//! Where a service's tasks run.

use ecsmith_aws::ecs::{self, PlacementConstraintType, PlacementStrategyType};
use ecsmith_engine::{Link, Resource};
use ecsmith_manifest::{self as manifest, Binpack, Constraint, Count, Provider, Strategy};

use super::user_data::POOL_ATTRIBUTE;
use super::{Lowering, int, pool, pools_of};
use crate::procedures::hosts::PoolId;
use crate::resources::ecs::capacity::{Capacity, Placement, Share};
use crate::resources::ecs::cluster::{FARGATE, FARGATE_SPOT};
use crate::resources::{CapacityProvider, Hosts, ManagedInstances};

impl Lowering<'_> {
    /// ECS runs a daemon by launch type, never through a capacity provider. Any other daemon is
    /// lowered as it stands, for the rules to refuse.
    pub(super) fn capacity(&self, service: &manifest::Service) -> Capacity {
        if self.daemon_pool(service).is_some() {
            return Capacity::Ec2;
        }
        let shares = service.capacity.iter().map(|share| Share {
            provider: self.provider_link(&share.provider),
            weight: int(share.weight),
            base: int(share.base),
        });
        Capacity::of(shares.collect())
    }

    pub(super) fn placement(&self, service: &manifest::Service) -> Placement {
        let strategies = service.placement.strategies.iter().map(|strategy| {
            let (kind, field) = match strategy {
                Strategy::Spread(field) => (PlacementStrategyType::Spread, Some(field.as_str())),
                Strategy::Binpack(Binpack::Cpu) => (PlacementStrategyType::Binpack, Some("cpu")),
                Strategy::Binpack(Binpack::Memory) => (PlacementStrategyType::Binpack, Some("memory")),
                Strategy::Random => (PlacementStrategyType::Random, None),
            };
            ecs::PlacementStrategy {
                r#type: Some(kind),
                field: field.map(str::to_owned),
                ..Default::default()
            }
        });
        let own_pool = self.daemon_pool(service).map(|pool| Constraint::MemberOf(pool_expression(pool)));
        let constraints = service.placement.constraints.iter().chain(&own_pool).map(|constraint| {
            let (kind, expression) = match constraint {
                Constraint::DistinctInstance => (PlacementConstraintType::DistinctInstance, None),
                Constraint::MemberOf(expression) => {
                    (PlacementConstraintType::MemberOf, Some(expression.clone()))
                }
            };
            ecs::PlacementConstraint { r#type: Some(kind), expression, ..Default::default() }
        });
        Placement { strategies: strategies.collect(), constraints: constraints.collect() }
    }

    /// What a service's tasks need of their pools before they can start.
    pub(super) fn pool_needs(&self, service: &manifest::Service) -> Vec<Link> {
        let providers = service.capacity.iter().map(|share| self.provider_link(&share.provider));
        providers
            .chain(pools_of(service).flat_map(|name| [pool::group_link(name), Hosts::link(name)]))
            .collect()
    }

    /// The pools whose hosts can be watched, for why tasks have nowhere to run.
    pub(super) fn watched_pools(&self, service: &manifest::Service) -> Vec<PoolId> {
        pools_of(service).filter(|name| !self.is_managed(name)).map(|name| self.pool_id(name)).collect()
    }

    pub(super) fn compatibility(&self, service: &manifest::Service) -> ecs::Compatibility {
        match service.capacity.first().map(|share| &share.provider) {
            Some(Provider::Pool(name)) if self.is_managed(name) => ecs::Compatibility::ManagedInstances,
            Some(Provider::Pool(_)) => ecs::Compatibility::Ec2,
            _ => ecs::Compatibility::Fargate,
        }
    }

    fn daemon_pool<'s>(&self, service: &'s manifest::Service) -> Option<&'s str> {
        let is_on_one = service.count == Count::Daemon && service.capacity.len() == 1;
        pools_of(service).next().filter(|name| is_on_one && !self.is_managed(name))
    }

    fn is_managed(&self, pool: &str) -> bool {
        self.manifest
            .capacity
            .get(pool)
            .is_some_and(|pool| matches!(pool.hosts, manifest::Hosts::Managed { .. }))
    }

    fn provider_link(&self, provider: &Provider) -> Link {
        match provider {
            Provider::Fargate => Link::Id(FARGATE.to_owned()),
            Provider::FargateSpot => Link::Id(FARGATE_SPOT.to_owned()),
            Provider::Pool(name) if self.is_managed(name) => ManagedInstances::link(name),
            Provider::Pool(name) => CapacityProvider::link(name),
        }
    }
}

pub(crate) fn pool_expression(pool: &str) -> String {
    format!("attribute:{POOL_ATTRIBUTE} == {pool}")
}

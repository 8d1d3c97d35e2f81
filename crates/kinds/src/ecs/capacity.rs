//! What a service runs on, and how its tasks are spread over it.

use std::fmt;

use ecsmith_aws::{List, ecs, only};
use ecsmith_ecs::{FARGATE, text};
use ecsmith_engine::{Ids, Link};
use serde::{Serialize, Serializer};

const ZONE_ATTRIBUTE: &str = "attribute:ecs.availability-zone";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Capacity {
    /// The launch type: any host of the cluster, outside every capacity provider.
    Ec2,
    Providers(Vec<Share>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share {
    pub provider: Link,
    pub weight: i32,
    pub base: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Placement {
    pub strategies: Vec<ecs::PlacementStrategy>,
    pub constraints: Vec<ecs::PlacementConstraint>,
}

impl Capacity {
    /// The order of a strategy means nothing, and neither do the numbers of a provider that is alone.
    pub fn of(mut shares: Vec<Share>) -> Self {
        shares.sort();
        if let [only] = shares.as_mut_slice()
            && only.weight > 0
        {
            (only.weight, only.base) = (1, 0);
        }
        Self::Providers(shares)
    }

    /// The Fargate launch type and a strategy of the Fargate provider alone are the same thing.
    pub(super) fn read(service: &ecs::Service, ids: &Ids) -> Self {
        let shares = service.capacity_provider_strategy.iter().map(|item| Share {
            provider: ids.link(text(&item.capacity_provider)),
            weight: item.weight.unwrap_or_default(),
            base: item.base.unwrap_or_default(),
        });
        match &service.launch_type {
            _ if !service.capacity_provider_strategy.is_empty() => Self::of(shares.collect()),
            Some(ecs::LaunchType::Ec2) => Self::Ec2,
            _ => Self::fargate(),
        }
    }

    /// For a new service, which needs no provider attached if it has one of these.
    pub fn launch_type(&self) -> Option<ecs::LaunchType> {
        match self {
            Self::Ec2 => Some(ecs::LaunchType::Ec2),
            Self::Providers(_) => (*self == Self::fargate()).then_some(ecs::LaunchType::Fargate),
        }
    }

    pub(crate) fn is_fargate(&self) -> bool {
        self.providers().any(|provider| matches!(provider, Link::Id(name) if name.starts_with(FARGATE)))
    }

    pub fn providers(&self) -> impl Iterator<Item = &Link> {
        let shares = if let Self::Providers(shares) = self { &shares[..] } else { &[] };
        shares.iter().map(|share| &share.provider)
    }

    /// Empty means the launch type.
    pub fn strategy(&self, ids: &Ids) -> List<ecs::CapacityProviderStrategyItem> {
        let Self::Providers(shares) = self else { return Vec::new().into() };
        let item = |share: &Share| {
            only!(ecs::CapacityProviderStrategyItem {
                capacity_provider: ids.of(&share.provider),
                weight: share.weight,
                base: Some(share.base).filter(|base| *base > 0)
            })
        };
        shares.iter().map(item).collect()
    }

    fn fargate() -> Self {
        Self::Providers(vec![Share { provider: Link::to(FARGATE), weight: 1, base: 0 }])
    }
}

impl Placement {
    /// ECS returns `cpu` and `memory` in upper case.
    pub(super) fn read(service: &ecs::Service) -> Self {
        let strategies = service.placement_strategy.iter().map(|strategy| {
            let is_binpack = strategy.r#type == Some(ecs::PlacementStrategyType::Binpack);
            let field = strategy
                .field
                .as_ref()
                .map(|field| if is_binpack { field.to_lowercase() } else { field.clone() });
            only!(ecs::PlacementStrategy { r#type: &strategy.r#type, field })
        });
        let constraints = service.placement_constraints.iter().map(|constraint| {
            only!(ecs::PlacementConstraint { r#type: &constraint.r#type, expression: &constraint.expression })
        });
        Self { strategies: strategies.collect(), constraints: constraints.collect() }
    }

    /// ECS refuses to rebalance zones for a service that has another idea of where tasks go.
    pub fn allows_rebalancing(&self) -> bool {
        self.strategies.first().is_none_or(|first| text(&first.field) == ZONE_ATTRIBUTE)
            && !self
                .constraints
                .iter()
                .any(|constraint| text(&constraint.expression).contains(ZONE_ATTRIBUTE))
    }
}

impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ec2 => f.write_str("EC2"),
            Self::Providers(shares) if shares.len() == 1 => shares[0].provider.fmt(f),
            Self::Providers(shares) => {
                let describe = |Share { provider, weight, base }: &Share| match base {
                    0 => format!("{provider} (weight {weight})"),
                    _ => format!("{provider} (weight {weight}, base {base})"),
                };
                f.write_str(&shares.iter().map(describe).collect::<Vec<_>>().join(" + "))
            }
        }
    }
}

impl Serialize for Capacity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

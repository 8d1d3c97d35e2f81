//! How many tasks a service runs, and where.

use super::Scaling;

#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    Tasks(u32),
    Scaled(Box<Scaling>),
    /// One task on each host of the pool.
    Daemon,
}

impl Default for Count {
    fn default() -> Self {
        Self::Tasks(1)
    }
}

/// A provider's part of a service's tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    pub provider: Provider,
    pub weight: u32,
    pub base: u32,
}

impl Default for Share {
    fn default() -> Self {
        Self { provider: Provider::Fargate, weight: 1, base: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Provider {
    Fargate,
    FargateSpot,
    /// A key of [`super::Manifest::capacity`].
    Pool(String),
    /// A key of [`super::Manifest::existing_pools`].
    ExistingPool(String),
    /// `ec2`, unless a pool has that name: any host of an existing cluster. It stands alone.
    Ec2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NetworkMode {
    #[default]
    Awsvpc,
    Bridge,
    Host,
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub strategies: Vec<Strategy>,
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The field as ECS spells it: `instanceId` or `attribute:...`.
    Spread(String),
    Binpack(Binpack),
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binpack {
    Cpu,
    Memory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constraint {
    DistinctInstance,
    /// An expression in ECS's cluster query language.
    MemberOf(String),
}

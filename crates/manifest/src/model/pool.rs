//! `capacity.NAME`: a pool of EC2 hosts.

use std::collections::BTreeMap;

use super::{Rule, Subnets};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pool {
    /// The key `instance_type` or `instance_types`. Empty only for managed hosts.
    pub instance_types: Vec<String>,
    /// GiB.
    pub disk: Option<u32>,
    pub subnets: Option<Subnets>,
    /// The IDs of existing groups, attached beside the pool's own.
    pub security_groups: Vec<String>,
    pub allow: Vec<Rule>,
    /// The key `iam.instance_role`: an existing role's name or ARN.
    pub instance_role: Option<String>,
    pub hosts: Hosts,
}

/// A capacity provider that the existing cluster has already.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExistingPool {
    /// The key `existing`: its name.
    pub provider: String,
    /// The group of its hosts, through which tasks outside `awsvpc` are reached.
    pub security_group: Option<String>,
}

/// Who runs a pool's hosts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hosts {
    /// An Auto Scaling group of the stack's own. Its keys are inline in the file.
    Group(Group),
    /// ECS Managed Instances.
    Managed { spot: bool },
}

impl Default for Hosts {
    fn default() -> Self {
        Self::Group(Group::default())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub min: u32,
    /// At least 1, and at least `min`.
    pub max: u32,
    pub spot: Option<Spot>,
    pub ami: Option<String>,
    pub os: Os,
    pub key_pair: Option<String>,
    /// Each becomes a MIME part.
    pub user_data: Vec<String>,
    /// Settings of the ECS agent.
    pub agent: BTreeMap<String, String>,
    pub public_ip: Option<bool>,
    /// Percent.
    pub target_capacity: Option<u32>,
    pub managed_scaling: bool,
    pub termination_protection: bool,
    pub managed_draining: bool,
}

impl Default for Group {
    fn default() -> Self {
        Self {
            min: 0,
            max: 10,
            spot: None,
            ami: None,
            os: Os::default(),
            key_pair: None,
            user_data: Vec::new(),
            agent: BTreeMap::new(),
            public_ip: None,
            target_capacity: None,
            managed_scaling: true,
            termination_protection: true,
            managed_draining: true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Os {
    #[default]
    Al2023,
    Bottlerocket,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    /// The share of hosts that are Spot, from 1 to 100.
    pub percent: u32,
    /// Dollars an hour: a positive decimal, with no needless zeros.
    pub max_price: Option<String>,
    pub draining: bool,
}

impl Default for Spot {
    fn default() -> Self {
        Self { percent: 100, max_price: None, draining: true }
    }
}

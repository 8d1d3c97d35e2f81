//! `network`, and who may talk to whom.

use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Network {
    New(NewNetwork),
    Existing(ExistingNetwork),
}

impl Default for Network {
    fn default() -> Self {
        Self::New(NewNetwork::default())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewNetwork {
    pub cidr: Ipv4Net,
    pub zones: Zones,
    pub nat: Nat,
    pub endpoints: Endpoints,
}

impl Default for NewNetwork {
    fn default() -> Self {
        let cidr = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 16);
        Self { cidr, zones: Zones::Count(2), nat: Nat::default(), endpoints: Endpoints::Named(Vec::new()) }
    }
}

/// At least one of the lists has a subnet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExistingNetwork {
    pub vpc: String,
    pub public_subnets: Vec<String>,
    pub private_subnets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Zones {
    Count(u8),
    Named(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Nat {
    None,
    #[default]
    Single,
    PerZone,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoints {
    /// `true`: those that the stack's tasks and hosts need in order to start.
    Needed,
    /// AWS's short service names, such as `s3` or `ecr.api`.
    Named(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subnets {
    Public,
    Private,
    Ids(Vec<String>),
}

/// An item of `allow`, `egress` or `connects_to`. One that names several peers becomes several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub peer: Peer,
    pub traffic: Traffic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Peer {
    Cidr(IpNet),
    SecurityGroup(String),
    PrefixList(String),
    /// A key of [`super::Manifest::services`] or, in a service's `allow`, of [`super::Manifest::jobs`].
    Service(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// The first port and the last.
    Ports(Protocol, u16, u16),
    Icmp,
    All,
    /// No port was given: in a service's `allow`, its main container's ports; in a balancer's, its
    /// listeners'; in an `egress` to a service, that service's. Anywhere else it cannot occur.
    Listening,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
}

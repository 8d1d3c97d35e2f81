//! Whether a connection gets through. An error says which link is broken.
//!
//! Guide: "Security group rules", "Route priority", "Enable internet access", "NAT gateway basics",
//! "Gateway endpoints" and "Access AWS services through AWS PrivateLink".

use std::fmt;
use std::net::Ipv4Addr;

use super::interfaces::Interface;
use super::nat::Status;
use super::permissions::{Direction, Party};
use super::route_tables::RouteTable;
use super::routing::Hop;
use super::table::Entry;
use super::{Ec2, prefix_lists};

const HTTPS: Port = Port::Tcp(443);

#[derive(Clone, Copy, PartialEq)]
pub enum Port {
    Tcp(i32),
    Udp(i32),
}

impl Port {
    pub fn number(self) -> i32 {
        let (Self::Tcp(number) | Self::Udp(number)) = self;
        number
    }

    pub fn with_number(self, number: i32) -> Self {
        match self {
            Self::Tcp(_) => Self::Tcp(number),
            Self::Udp(_) => Self::Udp(number),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(number) => write!(formatter, "port {number}"),
            Self::Udp(number) => write!(formatter, "UDP port {number}"),
        }
    }
}

/// One end of a connection.
#[derive(Clone, Copy)]
pub struct Peer<'a> {
    pub ip: Ipv4Addr,
    pub groups: &'a [String],
}

impl Peer<'_> {
    /// Any host outside AWS's private ranges (RFC 5737).
    pub const INTERNET: Peer<'static> = Peer { ip: Ipv4Addr::new(203, 0, 113, 7), groups: &[] };
}

impl Interface {
    pub fn peer(&self) -> Peer<'_> {
        Peer { ip: self.ip, groups: &self.groups }
    }
}

/// Where a TCP connection goes.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// As an endpoint's service name ends, such as `ecr.dkr`, `logs` or `s3`.
    Service(&'a str),
    /// A public host, on port 443.
    Internet,
    Interface(&'a Interface, i32),
}

impl Ec2 {
    pub fn reaches(&self, from: &Interface, destination: Destination) -> Result<(), String> {
        match destination {
            Destination::Interface(to, port) => self.connects(from, to, port),
            _ if !self.vpcs.get(&from.vpc).is_some_and(|vpc| vpc.dns_support) => {
                Err(format!("VPC {} has DNS resolution turned off", from.vpc))
            }
            Destination::Service(service) => self.reaches_service(from, service),
            Destination::Internet => self.reaches_public(from, Peer::INTERNET),
        }
    }

    /// Guide, ECS's "Amazon ECS interface VPC endpoints": what the agent of a host must reach.
    pub fn reaches_ecs(&self, host: &Interface) -> Result<(), String> {
        ["ecs", "ecs-agent"].into_iter().try_for_each(|name| self.reaches(host, Destination::Service(name)))
    }

    /// What has no groups, such as some Network Load Balancers, filters nothing.
    fn allows(&self, own: Peer, direction: Direction, other: Peer, port: Port) -> bool {
        let mut rules = own.groups.iter().filter_map(|id| self.groups.get(id)).flat_map(|group| &group.rules);
        own.groups.is_empty()
            || rules.any(|rule| {
                rule.direction == direction && rule.covers(port) && self.names(&rule.party, other)
            })
    }

    fn names(&self, party: &Party, peer: Peer) -> bool {
        match party {
            Party::Ipv4(block) => block.contains(&peer.ip),
            Party::Ipv6(_) => false,
            Party::Group(id) => peer.groups.contains(id),
            Party::PrefixList(id) => self
                .prefix_lists
                .get(id)
                .is_some_and(|list| list.blocks.iter().any(|block| block.contains(&peer.ip))),
        }
    }

    pub fn lets_in(&self, from: Peer, to: Peer, port: Port) -> Result<(), String> {
        if self.allows(to, Direction::Ingress, from, port) {
            return Ok(());
        }
        Err(format!("no rule of security group {} admits {} on {port}", to.groups.join(" or "), from.ip))
    }

    pub fn lets_out(&self, from: Peer, to: Peer, port: Port) -> Result<(), String> {
        if self.allows(from, Direction::Egress, to, port) {
            return Ok(());
        }
        let groups = from.groups.join(" or ");
        Err(format!("no rule of security group {groups} lets traffic out to {} on {port}", to.ip))
    }

    pub fn connects(&self, from: &Interface, to: &Interface, port: i32) -> Result<(), String> {
        if from.vpc != to.vpc {
            return Err(format!("{} and {} are in different VPCs", from.ip, to.ip));
        }
        self.lets_out(from.peer(), to.peer(), Port::Tcp(port))?;
        self.lets_in(from.peer(), to.peer(), Port::Tcp(port))
    }

    /// A subnet without a table of its own uses the main one.
    fn table_of(&self, subnet: &str) -> Option<&Entry<RouteTable>> {
        let vpc = &self.subnets.get(subnet)?.vpc;
        let main = || self.route_tables.iter().find(|table| table.vpc == *vpc && table.is_main());
        self.route_tables.iter().find(|table| table.serves(subnet)).or_else(main)
    }

    /// The longest prefix wins.
    pub(super) fn hop_to_internet(&self, subnet: &str) -> Option<&Hop> {
        let routes = self.table_of(subnet)?.routes.iter();
        let routes = routes.filter(|(destination, _)| destination.contains(&Peer::INTERNET.ip));
        routes.max_by_key(|(destination, _)| destination.prefix_len()).map(|(_, hop)| hop)
    }

    pub fn is_public(&self, vpc: &str, subnet: &str) -> Result<(), String> {
        match self.hop_to_internet(subnet) {
            Some(hop @ Hop::Gateway(_)) if hop.is_active(self, vpc) => Ok(()),
            _ => Err(format!("subnet {subnet} has no route to an attached internet gateway")),
        }
    }

    /// Private DNS sends the whole VPC to an interface endpoint, even a subnet with a NAT gateway, and may
    /// give a client any of its addresses.
    fn reaches_service(&self, from: &Interface, service: &str) -> Result<(), String> {
        let endpoints = || self.endpoints.iter().filter(|endpoint| endpoint.serves(&from.vpc, service));
        if let Some(endpoint) = endpoints().find(|endpoint| endpoint.private_dns) {
            let nodes = endpoint.interfaces.iter().filter_map(|id| self.interfaces.get(id));
            let outcomes = nodes.map(|node| self.connects(from, node, HTTPS.number()));
            return outcomes
                .reduce(Result::and)
                .unwrap_or(Err(format!("endpoint {} has no subnets", endpoint.id)));
        }
        let to = prefix_lists::address_of(service).map_or(Peer::INTERNET, |ip| Peer { ip, groups: &[] });
        let table = self.table_of(&from.subnet);
        if endpoints().any(|endpoint| table.is_some_and(|table| endpoint.route_tables.contains(&table.id))) {
            return self.lets_out(from.peer(), to, HTTPS);
        }
        self.reaches_public(from, to)
    }

    fn reaches_public(&self, from: &Interface, to: Peer) -> Result<(), String> {
        let Interface { vpc, subnet, .. } = from;
        self.lets_out(from.peer(), to, HTTPS)?;
        match self.hop_to_internet(subnet) {
            Some(Hop::Nat(id)) => match self.nats.get(id) {
                Some(nat) if nat.status == Status::Available => self.is_public(vpc, &nat.subnet),
                _ => Err(format!("NAT gateway {id} is not available")),
            },
            Some(Hop::Gateway(_)) if from.public_ip.is_none() => {
                Err(format!("{} has no public address", from.ip))
            }
            _ => self.is_public(vpc, subnet),
        }
    }
}

//! Whether a TCP connection gets through. An error says which link is broken.
//!
//! Guide: "Security group rules", "Route priority", "Enable internet access" and "NAT gateway basics".

use std::net::Ipv4Addr;

use super::Ec2;
use super::interfaces::Interface;
use super::nat::Status;
use super::permissions::{Direction, Party};
use super::routing::Hop;

const HTTPS: i32 = 443;

/// One end of a connection.
#[derive(Clone, Copy)]
pub struct Peer<'a> {
    ip: Ipv4Addr,
    groups: &'a [String],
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
            Destination::Service(_) | Destination::Internet => self.way_out(from),
            Destination::Interface(to, port) => self.connects(from, to, port),
        }
    }

    fn allows(&self, own: Peer, direction: Direction, other: Peer, port: i32) -> bool {
        let mut rules = own.groups.iter().filter_map(|id| self.groups.get(id)).flat_map(|group| &group.rules);
        rules.any(|rule| {
            let names_other = match &rule.party {
                Party::Ipv4(block) => block.contains(&other.ip),
                Party::Ipv6(_) => false,
                Party::Group(id) => other.groups.contains(id),
            };
            rule.direction == direction && rule.covers_tcp(port) && names_other
        })
    }

    pub fn lets_in(&self, from: Peer, to: Peer, port: i32) -> Result<(), String> {
        if self.allows(to, Direction::Ingress, from, port) {
            return Ok(());
        }
        Err(format!("no rule of security group {} admits {} on port {port}", to.groups.join(" or "), from.ip))
    }

    fn lets_out(&self, from: Peer, to: Peer, port: i32) -> Result<(), String> {
        if self.allows(from, Direction::Egress, to, port) {
            return Ok(());
        }
        Err(format!(
            "no rule of security group {} lets traffic out to {} on port {port}",
            from.groups.join(" or "),
            to.ip
        ))
    }

    pub fn connects(&self, from: &Interface, to: &Interface, port: i32) -> Result<(), String> {
        if from.vpc != to.vpc {
            return Err(format!("{} and {} are in different VPCs", from.ip, to.ip));
        }
        self.lets_out(from.peer(), to.peer(), port)?;
        self.lets_in(from.peer(), to.peer(), port)
    }

    /// A subnet without a table of its own uses the main one. The longest prefix wins.
    pub(super) fn hop_to_internet(&self, subnet: &str) -> Option<&Hop> {
        let vpc = &self.subnets.get(subnet)?.vpc;
        let main = || self.route_tables.iter().find(|table| table.vpc == *vpc && table.is_main());
        let table = self.route_tables.iter().find(|table| table.serves(subnet)).or_else(main)?;
        let routes = table.routes.iter().filter(|(destination, _)| destination.contains(&Peer::INTERNET.ip));
        routes.max_by_key(|(destination, _)| destination.prefix_len()).map(|(_, hop)| hop)
    }

    pub fn is_public(&self, vpc: &str, subnet: &str) -> Result<(), String> {
        match self.hop_to_internet(subnet) {
            Some(hop @ Hop::Gateway(_)) if hop.is_active(self, vpc) => Ok(()),
            _ => Err(format!("subnet {subnet} has no route to an attached internet gateway")),
        }
    }

    /// Whether an interface can call AWS's public endpoints and public registries.
    pub fn way_out(&self, interface: &Interface) -> Result<(), String> {
        let Interface { vpc, subnet, .. } = interface;
        if !self.vpcs.get(vpc).is_some_and(|vpc| vpc.dns_support) {
            return Err(format!("VPC {vpc} has DNS resolution turned off"));
        }
        self.lets_out(interface.peer(), Peer::INTERNET, HTTPS)?;
        match self.hop_to_internet(subnet) {
            Some(Hop::Nat(id)) => match self.nats.get(id) {
                Some(nat) if nat.status == Status::Available => self.is_public(vpc, &nat.subnet),
                _ => Err(format!("NAT gateway {id} is not available")),
            },
            Some(Hop::Gateway(_)) if interface.public_ip.is_none() => {
                Err(format!("{} has no public address", interface.ip))
            }
            _ => self.is_public(vpc, subnet),
        }
    }
}

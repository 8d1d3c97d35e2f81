//! One rule of a security group, with exactly one peer.

use std::collections::BTreeSet;
use std::fmt;

use ecsmith_aws::ec2;
use ecsmith_engine::{Ids, Link};
use serde::{Serialize, Serializer};

use crate::text;

const ANY_PROTOCOL: &str = "-1";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    protocol: String,
    ports: Option<(i32, i32)>,
    pub peer: Peer,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Ipv4(String),
    Ipv6(String),
    Group(Link),
    PrefixList(String),
}

impl Peer {
    pub fn is_anywhere(&self) -> bool {
        matches!(self, Self::Ipv4(block) | Self::Ipv6(block) if block.ends_with("/0"))
    }

    pub fn anywhere() -> Self {
        Self::Ipv4("0.0.0.0/0".to_owned())
    }
}

impl Permission {
    pub fn tcp(from: u16, to: u16, peer: Peer) -> Self {
        Self { protocol: "tcp".to_owned(), ports: Some((from.into(), to.into())), peer }
    }

    pub fn udp(from: u16, to: u16, peer: Peer) -> Self {
        Self { protocol: "udp".to_owned(), ..Self::tcp(from, to, peer) }
    }

    pub fn covers_tcp(&self, port: i32) -> bool {
        [ANY_PROTOCOL, "tcp"].contains(&self.protocol.as_str())
            && self.ports.is_none_or(|(from, to)| (from..=to).contains(&port))
    }

    /// The egress rule that AWS gives every new group.
    pub fn everything() -> Self {
        Self { protocol: ANY_PROTOCOL.to_owned(), ports: None, peer: Peer::anywhere() }
    }

    /// AWS merges rules that share a protocol and ports; this takes them apart again.
    pub fn read(rules: &[ec2::IpPermission], ids: &Ids) -> BTreeSet<Self> {
        let mut permissions = BTreeSet::new();
        for rule in rules {
            let protocol = text(&rule.ip_protocol);
            let ports = rule.from_port.zip(rule.to_port).filter(|_| protocol != ANY_PROTOCOL);
            let ipv4 = rule.ip_ranges.iter().filter_map(|range| range.cidr_ip.clone()).map(Peer::Ipv4);
            let ipv6 = rule.ipv6_ranges.iter().filter_map(|range| range.cidr_ipv6.clone()).map(Peer::Ipv6);
            let groups =
                rule.user_id_group_pairs.iter().map(|pair| Peer::Group(ids.link(text(&pair.group_id))));
            let lists = rule
                .prefix_list_ids
                .iter()
                .filter_map(|list| list.prefix_list_id.clone())
                .map(Peer::PrefixList);
            let peers = ipv4.chain(ipv6).chain(groups).chain(lists);
            permissions.extend(peers.map(|peer| Self { protocol: protocol.to_owned(), ports, peer }));
        }
        permissions
    }

    pub fn wire(&self, ids: &Ids) -> ec2::IpPermission {
        let mut rule = ec2::IpPermission {
            ip_protocol: Some(self.protocol.clone()),
            from_port: self.ports.map(|(from, _)| from),
            to_port: self.ports.map(|(_, to)| to),
            ..Default::default()
        };
        match self.peer.clone() {
            Peer::Ipv4(cidr) => {
                rule.ip_ranges = [ec2::IpRange { cidr_ip: Some(cidr), description: None }].into()
            }
            Peer::Ipv6(cidr) => {
                rule.ipv6_ranges = [ec2::Ipv6Range { cidr_ipv6: Some(cidr), description: None }].into()
            }
            Peer::Group(group) => {
                let pair = ec2::UserIdGroupPair { group_id: Some(ids.of(&group)), ..Default::default() };
                rule.user_id_group_pairs = [pair].into();
            }
            Peer::PrefixList(id) => {
                rule.prefix_list_ids =
                    [ec2::PrefixListId { prefix_list_id: Some(id), description: None }].into();
            }
        }
        rule
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ports {
            None if self.protocol == ANY_PROTOCOL => f.write_str("all traffic")?,
            None => write!(f, "protocol {}", self.protocol)?,
            Some((from, to)) if from == to => write!(f, "{} {from}", self.protocol)?,
            Some((from, to)) => write!(f, "{} {from}-{to}", self.protocol)?,
        }
        match &self.peer {
            Peer::Ipv4(peer) | Peer::Ipv6(peer) | Peer::PrefixList(peer) => write!(f, " ({peer})"),
            Peer::Group(group) => write!(f, " ({group})"),
        }
    }
}

impl Serialize for Permission {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

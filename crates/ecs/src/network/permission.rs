//! One rule of a security group, with exactly one peer.

use std::collections::BTreeSet;
use std::fmt;

use ecsmith_aws::{ec2, only};
use ecsmith_engine::{Ids, Link};
use ipnet::IpNet;
use serde::{Serialize, Serializer};

use crate::text;

const ANY_PROTOCOL: &str = "-1";
/// Starts the description of a rule that a stack has added to a group which is not its own.
pub const GUEST: &str = "Added by the ecsmith stack ";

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

    fn contains(&self, other: &Self) -> bool {
        let block = |peer: &Self| match peer {
            Self::Ipv4(block) | Self::Ipv6(block) => block.parse::<IpNet>().ok(),
            Self::Group(_) | Self::PrefixList(_) => None,
        };
        self == other
            || self.is_anywhere() && block(other).is_none()
            || block(self).zip(block(other)).is_some_and(|(wide, narrow)| wide.contains(&narrow))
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

    /// Every type and code.
    pub fn icmp(peer: Peer) -> Self {
        let protocol = if matches!(peer, Peer::Ipv6(_)) { "icmpv6" } else { "icmp" };
        Self { protocol: protocol.to_owned(), ports: Some((-1, -1)), peer }
    }

    pub fn all(peer: Peer) -> Self {
        Self { protocol: ANY_PROTOCOL.to_owned(), ports: None, peer }
    }

    /// Its port, if it has just one.
    pub fn port(&self) -> Option<i32> {
        self.ports.filter(|(from, to)| from == to).map(|(port, _)| port)
    }

    pub fn with_peer(&self, peer: Peer) -> Self {
        Self { peer, ..self.clone() }
    }

    /// All of it in a form that a tag can hold.
    pub fn label(&self) -> String {
        let ports = self.ports.filter(|(from, _)| *from >= 0).map(|(from, to)| format!("{from}-{to}"));
        let peer = match &self.peer {
            Peer::Group(Link::Owned(key)) => &key.name,
            Peer::Ipv4(id) | Peer::Ipv6(id) | Peer::PrefixList(id) => id.as_str(),
            Peer::Group(Link::Id(id)) => id,
        };
        format!("{}.{}.{peer}", self.protocol, ports.as_deref().unwrap_or("all"))
    }

    pub fn covers_tcp(&self, port: i32) -> bool {
        self.covers_port("tcp", port)
    }

    pub fn covers_port(&self, protocol: &str, port: i32) -> bool {
        [ANY_PROTOCOL, protocol].contains(&self.protocol.as_str())
            && self.ports.is_none_or(|(from, to)| (from..=to).contains(&port))
    }

    /// Whether this lets through all that `other` does, from the very same peer.
    pub fn covers(&self, other: &Self) -> bool {
        let spans =
            |(first, last): (i32, i32)| other.ports.is_some_and(|(from, to)| first <= from && to <= last);
        self.peer == other.peer
            && (self.protocol == ANY_PROTOCOL
                || self.protocol == other.protocol && self.ports.is_none_or(spans))
    }

    /// As [`covers`](Self::covers), from that peer or from more.
    pub fn includes(&self, other: &Self) -> bool {
        self.peer.contains(&other.peer) && self.covers(&other.with_peer(self.peer.clone()))
    }

    /// The egress rule that AWS gives every new group.
    pub fn everything() -> Self {
        Self::all(Peer::anywhere())
    }

    /// AWS merges rules that share a protocol and ports; this takes them apart again. Those that
    /// other stacks have added are theirs.
    pub fn read(rules: &[ec2::IpPermission], ids: &Ids) -> BTreeSet<Self> {
        Self::read_where(rules, ids, |description| !description.starts_with(GUEST))
    }

    /// Every rule, whoever added it.
    pub fn in_force(rules: &[ec2::IpPermission]) -> BTreeSet<Self> {
        Self::read_where(rules, &Ids::default(), |_| true)
    }

    fn read_where(rules: &[ec2::IpPermission], ids: &Ids, counts: fn(&str) -> bool) -> BTreeSet<Self> {
        let mut permissions = BTreeSet::new();
        for rule in rules {
            let id = |id: &Option<String>| text(id).to_owned();
            let ipv4 = rule.ip_ranges.iter().map(|it| (Peer::Ipv4(id(&it.cidr_ip)), &it.description));
            let ipv6 = rule.ipv6_ranges.iter().map(|it| (Peer::Ipv6(id(&it.cidr_ipv6)), &it.description));
            let groups = rule.user_id_group_pairs.iter();
            let groups = groups.map(|it| (Peer::Group(ids.link(text(&it.group_id))), &it.description));
            let lists = rule.prefix_list_ids.iter();
            let lists = lists.map(|it| (Peer::PrefixList(id(&it.prefix_list_id)), &it.description));
            let peers = ipv4.chain(ipv6).chain(groups).chain(lists);
            let own = peers.filter(|(_, description)| counts(text(description)));
            permissions.extend(
                own.map(|(peer, _)| Self::of(&rule.ip_protocol, rule.from_port.zip(rule.to_port), peer)),
            );
        }
        permissions
    }

    pub fn of_rule(rule: &ec2::SecurityGroupRule, link: impl Fn(&str) -> Link) -> Self {
        let group = rule.referenced_group_info.as_ref().map(|group| Peer::Group(link(text(&group.group_id))));
        let peer = group
            .or(rule.cidr_ipv6.clone().map(Peer::Ipv6))
            .or(rule.prefix_list_id.clone().map(Peer::PrefixList))
            .unwrap_or_else(|| Peer::Ipv4(text(&rule.cidr_ipv4).to_owned()));
        Self::of(&rule.ip_protocol, rule.from_port.zip(rule.to_port), peer)
    }

    fn of(protocol: &Option<String>, ports: Option<(i32, i32)>, peer: Peer) -> Self {
        let protocol = if text(protocol) == "58" { "icmpv6" } else { text(protocol) };
        Self { protocol: protocol.to_owned(), ports: ports.filter(|_| protocol != ANY_PROTOCOL), peer }
    }

    pub fn wire(&self, ids: &Ids) -> ec2::IpPermission {
        self.described(None, ids)
    }

    pub fn described(&self, description: Option<String>, ids: &Ids) -> ec2::IpPermission {
        let mut rule = only!(ec2::IpPermission {
            ip_protocol: &self.protocol,
            from_port: self.ports.map(|(from, _)| from),
            to_port: self.ports.map(|(_, to)| to)
        });
        match self.peer.clone() {
            Peer::Ipv4(cidr) => rule.ip_ranges = [only!(ec2::IpRange { cidr_ip: cidr, description })].into(),
            Peer::Ipv6(cidr) => {
                rule.ipv6_ranges = [only!(ec2::Ipv6Range { cidr_ipv6: cidr, description })].into()
            }
            Peer::Group(group) => {
                let pair = only!(ec2::UserIdGroupPair { group_id: ids.of(&group), description });
                rule.user_id_group_pairs = [pair].into();
            }
            Peer::PrefixList(id) => {
                rule.prefix_list_ids = [only!(ec2::PrefixListId { prefix_list_id: id, description })].into();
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
            Some((-1, _)) => f.write_str(&self.protocol)?,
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

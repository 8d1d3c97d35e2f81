//! `allow`, `egress` and `connects_to`: who may reach which ports.

use std::net::IpAddr;

use ipnet::IpNet;

use super::ports::range;
use super::references::Section;
use crate::shape::collections::list;
use crate::shape::ids::{is_id, security_groups, stand_in_id};
use crate::shape::scalar::{Refusal, any_scalar, choice, reference};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape, is_list};
use crate::{Peer, Protocol, Rule, Traffic};

#[derive(Default)]
struct Draft {
    peers: Vec<Peer>,
    ports: Option<(u16, u16)>,
    protocol: Option<Carrier>,
}

#[derive(Clone, Copy)]
enum Carrier {
    Ported(Protocol),
    Whole(Traffic),
}

/// What a rule with no port means.
#[derive(Clone, Copy)]
enum Portless {
    Refused,
    Listening,
    /// A service's own ports, and everything to any other peer.
    Outbound,
}

/// Whose names may stand as peers.
#[derive(Clone, Copy, PartialEq)]
enum Named {
    Services,
    ServicesAndJobs,
}

const LISTENERS_FIX: &str = "write it like `[web, {from: 10.0.0.0/8, port: 8080}]`";

/// A service's `allow`.
pub fn to_service() -> Shape<Vec<Rule>> {
    let mut keys = sources(Named::ServicesAndJobs);
    keys.shorthand_for("from");
    rules(keys, Portless::Listening, LISTENERS_FIX)
}

/// A balancer's `allow`.
pub fn to_listeners() -> Shape<Vec<Rule>> {
    let mut keys = sources(Named::Services);
    keys.shorthand_for("from");
    rules(keys, Portless::Listening, LISTENERS_FIX)
}

/// The `allow` of a test route, which has only one port.
pub fn to_test_route() -> Shape<Vec<Rule>> {
    let mut keys = sources(Named::Services);
    keys.shorthand_for("from");
    list(keys.shape()).map(|drafts| {
        let peers = drafts.into_iter().flat_map(|draft| draft.peers);
        peers.map(|peer| Rule { peer, traffic: Traffic::Listening }).collect()
    })
}

/// A pool's `allow`.
pub fn to_hosts() -> Shape<Vec<Rule>> {
    rules(sources(Named::Services), Portless::Refused, "write it like `[{from: 10.0.0.0/8, port: 22}]`")
}

pub fn egress() -> Shape<Vec<Rule>> {
    let mut keys = Table::<Draft>::new();
    keys.shorthand_for("to");
    keys.add("to", peers(Named::Services), |rule, peers| rule.peers = peers)
        .doc(PEERS_DOC)
        .required("10.0.0.0/8")
        .elsewhere_called(&[
            "cidr",
            "cidr_ip",
            "cidr_ipv4",
            "cidr_block",
            "cidr_blocks",
            "destination",
            "peer",
        ]);
    rules(keys, Portless::Outbound, "write it like `[{to: 0.0.0.0/0, port: 443}]`").or_empty()
}

pub fn connects_to() -> Shape<Vec<Rule>> {
    let mut keys = Table::<Draft>::new();
    keys.add("security_group", security_groups(), |rule, ids| {
        rule.peers = ids.into_iter().map(Peer::SecurityGroup).collect();
    })
    .doc("The existing group to let the tasks into, such as a database's.")
    .required("sg-0123456789abcdef0")
    .elsewhere_called(&["security_groups", "security_group_id", "group", "to"]);
    rules(keys, Portless::Refused, "write it like `[{security_group: sg-0123456789abcdef0, port: 5432}]`")
}

fn sources(named: Named) -> Table<Draft> {
    let mut keys = Table::<Draft>::new();
    keys.add("from", peers(named), |rule, peers| rule.peers = peers)
        .doc(if named == Named::Services { PEERS_DOC } else { PEERS_AND_JOBS_DOC })
        .required("10.0.0.0/8")
        .elsewhere_called(&[
            "cidr",
            "cidr_ip",
            "cidr_ipv4",
            "cidr_block",
            "cidr_blocks",
            "source",
            "peer",
            "security_group",
            "alb_security_group",
            "nlb_cidr_blocks",
        ]);
    keys
}

fn rules(mut keys: Table<Draft>, portless: Portless, fix: &'static str) -> Shape<Vec<Rule>> {
    let ports = range().standing_in(|number| (1024 + number % 60_000).to_string());
    keys.add("port", ports.unless(is_list, "is one port or one range", "write a rule for each"), |rule, ports| rule.ports = Some(ports))
        .doc(match portless {
            Portless::Refused => "One port (`22`) or a range (`8000-8100`). TCP and UDP need it.",
            Portless::Listening => "One port (`22`) or a range (`8000-8100`). Left out, the main container's ports, or a balancer's listeners.",
            Portless::Outbound => "One port (`443`) or a range (`8000-8100`). Left out, a service's own ports, and all traffic to any other peer.",
        })
        .elsewhere_called(&["ports", "port_range", "from_port", "to_port"])
        .vital();
    let protocol = choice(&[
        ("tcp", Carrier::Ported(Protocol::Tcp)),
        ("udp", Carrier::Ported(Protocol::Udp)),
        ("icmp", Carrier::Whole(Traffic::Icmp)),
        ("all", Carrier::Whole(Traffic::All)),
    ]);
    keys.add("protocol", protocol, |rule, protocol| rule.protocol = Some(protocol))
        .doc("The protocol. `udp` needs a port, and `icmp` and `all` take none.")
        .default("tcp")
        .elsewhere_called(&["ip_protocol"])
        .vital();
    let item = keys.shape().then(move |draft, place, reader| {
        let rule = |peer: &Peer| {
            Some(Rule { peer: peer.clone(), traffic: traffic(&draft, peer, portless, place, reader)? })
        };
        draft.peers.iter().map(rule).collect::<Option<Vec<_>>>()
    });
    list(item).map(|rules| rules.concat()).unless(
        |node| !is_list(node) && !node.is_unset(),
        "must be a list of rules",
        fix,
    )
}

fn traffic(
    draft: &Draft,
    peer: &Peer,
    portless: Portless,
    place: &Place<'_>,
    reader: &mut Reader<'_>,
) -> Option<Traffic> {
    match (draft.protocol, draft.ports, portless, peer) {
        (Some(Carrier::Whole(traffic)), None, ..) => Some(traffic),
        (Some(Carrier::Whole(_)), Some(_), ..) => reader.refuse(
            &place.child("port"),
            "goes only with `tcp` or `udp`",
            "remove it, or change `protocol`",
        ),
        (Some(Carrier::Ported(protocol)), Some((first, last)), ..) => {
            Some(Traffic::Ports(protocol, first, last))
        }
        (None, Some((first, last)), ..) => Some(Traffic::Ports(Protocol::Tcp, first, last)),
        (None | Some(Carrier::Ported(Protocol::Tcp)), None, Portless::Listening, _)
        | (None | Some(Carrier::Ported(Protocol::Tcp)), None, Portless::Outbound, Peer::Service(_)) => {
            Some(Traffic::Listening)
        }
        (None, None, Portless::Outbound, _) => Some(Traffic::All),
        (_, None, ..) => {
            reader.refuse(place, "has no `port`", "add it, like `port: 443` or `port: 8000-8100`")
        }
    }
}

const PEERS_DOC: &str = "An address range (`10.0.0.0/8`, or `203.0.113.7/32` for one address), a security group (`sg-...`), a prefix list (`pl-...`) or a service in this file.";
const PEERS_AND_JOBS_DOC: &str = "An address range (`10.0.0.0/8`, or `203.0.113.7/32` for one address), a security group (`sg-...`), a prefix list (`pl-...`), or a service or a job in this file.";
const PEER_FIX: &str =
    "write a range like `10.0.0.0/8`, an ID like `sg-...` or `pl-...`, or a service's name";

fn peers(named: Named) -> Shape<Vec<Peer>> {
    let joined = || {
        let expected = "an address range, a security group, a prefix list or a service";
        reference(expected, PEER_FIX, any_scalar(), move |text, reader| {
            text.split(',').map(|peer| parse_peer(peer, named, reader)).collect::<Result<Vec<_>, _>>()
        })
        .standing_in(|number| stand_in_id("sg", number))
    };
    joined().or_list(list(joined()).map(|lists| lists.concat()))
}

fn parse_peer(text: &str, named: Named, reader: &Reader<'_>) -> Result<Peer, Refusal> {
    let (text, services, jobs) = (text.trim(), Section::services(reader), Section::jobs(reader));
    if let Ok(address) = text.parse::<IpAddr>() {
        let fix = format!("write `{}` for that address alone", IpNet::from(address));
        return Err(Refusal::Because("is an address, not a range", fix));
    }
    match text.parse::<IpNet>() {
        Ok(range) if range == range.trunc() => Ok(Peer::Cidr(range)),
        Ok(range) => {
            let fix = format!(
                "write `{}`, or `{}` for that address alone",
                range.trunc(),
                IpNet::from(range.addr())
            );
            Err(Refusal::Because("must start at the range's first address", fix))
        }
        _ if services.has(text) => Ok(Peer::Service(text.to_owned())),
        _ if jobs.has(text) => match named {
            Named::ServicesAndJobs => Ok(Peer::Service(text.to_owned())),
            Named::Services => Err(Refusal::Because(
                "names a job, and only a service's `allow` can do that",
                PEER_FIX.into(),
            )),
        },
        _ if is_id("sg", text) => Ok(Peer::SecurityGroup(text.to_owned())),
        _ if is_id("pl", text) => Ok(Peer::PrefixList(text.to_owned())),
        _ if text.is_empty() || text.contains(['.', ':', '/']) => Err(Refusal::Unexpected),
        _ if named == Named::ServicesAndJobs && jobs.may_mean(text) => {
            jobs.explain(text, &[], "names no service or job in this file", PEER_FIX)?;
            Ok(Peer::Service(text.to_owned()))
        }
        _ => {
            services.explain(text, &[], "names no service in this file", PEER_FIX)?;
            Ok(Peer::Service(text.to_owned()))
        }
    }
}

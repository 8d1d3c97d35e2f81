//! `allow`: who may reach which ports.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::json;

use super::references::Section;
use crate::shape::collections::list;
use crate::shape::scalar::{Refusal, any_scalar, choice, digits, is_id, matching, reference, scalar};
use crate::shape::table::Table;
use crate::shape::{Reader, Shape, is_list};
use crate::{Allow, Peer, Protocol};

#[derive(Default)]
struct Draft {
    from: Option<Peer>,
    ports: (u16, u16),
    protocol: Protocol,
}

pub fn rules() -> Shape<Vec<Allow>> {
    let mut keys = Table::<Draft>::new();
    keys.add("from", peer(), |rule, peer| rule.from = Some(peer))
        .doc("An address range, a security group (`sg-...`), a prefix list (`pl-...`) or a service in this file.")
        .required("10.0.0.0/8")
        .elsewhere_called(&["cidr", "cidr_ip", "cidr_ipv4", "cidr_block", "cidr_blocks", "source", "peer"]);
    keys.add("port", ports(), |rule, ports| rule.ports = ports)
        .doc("One port (`22`) or a range (`8000-8100`).")
        .required("22")
        .elsewhere_called(&["ports", "port_range", "from_port", "to_port"]);
    let protocol = choice(&[("tcp", Protocol::Tcp), ("udp", Protocol::Udp)]);
    keys.add("protocol", protocol, |rule, protocol| rule.protocol = protocol)
        .doc("The protocol of `port`.")
        .default("tcp")
        .elsewhere_called(&["ip_protocol"])
        .vital();
    let rule = |Draft { from, ports, protocol }| Some(Allow { from: from?, ports, protocol });
    list(keys.shape().then(move |draft, _, _| rule(draft))).unless(
        |node| !is_list(node) && !node.is_unset(),
        "must be a list of rules",
        "write it like `[{from: 10.0.0.0/8, port: 22}]`",
    )
}

const PEER_FIX: &str =
    "write a range like `10.0.0.0/8`, an ID like `sg-...` or `pl-...`, or a service's name";

fn peer() -> Shape<Peer> {
    reference(
        "an address range, a security group, a prefix list or a service",
        PEER_FIX,
        any_scalar(),
        parse_peer,
    )
}

fn parse_peer(text: &str, reader: &Reader<'_>) -> Result<Peer, Refusal> {
    let (text, services) = (text.trim(), Section::services(reader));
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
        _ if is_id("sg", text) => Ok(Peer::SecurityGroup(text.to_owned())),
        _ if is_id("pl", text) => Ok(Peer::PrefixList(text.to_owned())),
        _ if text.is_empty() || text.contains(['.', ':', '/']) => Err(Refusal::Unexpected),
        _ => {
            services.explain(text, &[], "names no service in this file", PEER_FIX)?;
            Ok(Peer::Service(text.to_owned()))
        }
    }
}

fn ports() -> Shape<(u16, u16)> {
    let mut schema = matching(&["integer"], r"[0-9]+(?:\s*-\s*[0-9]+)?");
    schema["minimum"] = json!(1);
    schema["maximum"] = json!(u16::MAX);
    let (expected, fix) = ("a port from 1 to 65535, or a range", "write it like `22` or `8000-8100`");
    let port = |text: &str| u16::try_from(digits(text.trim())?).ok();
    let ports = scalar(expected, fix, vec![schema], move |text| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match port(first).zip(port(last)) {
            None | Some((0, 0)) => Err(Refusal::Unexpected),
            Some((first, last)) if first > last => {
                Err(Refusal::Because("ends before it starts", format!("write `{last}-{first}`")))
            }
            Some(ports) => Ok(ports),
        }
    });
    ports.unless(is_list, "is one port or one range", "write a rule for each")
}

//! `network`.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use crate::shape::Shape;
use crate::shape::collections::list;
use crate::shape::scalar::{Refusal, choice, integer, matching, scalar, text};
use crate::shape::table::Table;
use crate::{Nat, Network, Zones};

pub fn network() -> Shape<Network> {
    let mut keys = Table::<Network>::new();
    keys.add("cidr", cidr(), |network, cidr| network.cidr = cidr)
        .doc("The VPC's IPv4 range, from /16 to /23.")
        .default("10.0.0.0/16")
        .elsewhere_called(&["cidr_block", "vpc_cidr"]);
    keys.add("zones", zones(), |network, zones| network.zones = zones)
        .doc("How many availability zones to use, or a list of their names.")
        .default(2)
        .elsewhere_called(&["azs", "max_azs", "availability_zones"]);
    let nat = choice(&[("none", Nat::None), ("single", Nat::Single), ("per-zone", Nat::PerZone)]);
    keys.add("nat", nat, |network, nat| network.nat = nat)
        .doc("NAT gateways for the private subnets. With `none`, tasks run in public subnets behind closed security groups.")
        .default("single")
        .elsewhere_called(&["nat_gateway", "nat_gateways"]);
    keys.not_yet(&["endpoints", "private_subnets", "public_subnets", "vpc"]);
    keys.shape()
}

fn cidr() -> Shape<Ipv4Net> {
    let schema = matching(&[], r"[0-9]+(?:\.[0-9]+){3}/[0-9]+");
    scalar("an IPv4 range", "write a range like `10.0.0.0/16`", vec![schema], |text| {
        let range: Ipv4Net = text.trim().parse().map_err(|_| Refusal::Unexpected)?;
        if range != range.trunc() {
            return Err(Refusal::Because(
                "must start at the range's first address",
                format!("write `{}`", range.trunc()),
            ));
        }
        Ok(range)
    })
}

fn zones() -> Shape<Zones> {
    let named = list(text("us-east-1a")).then(|names, place, reader| {
        if names.iter().collect::<BTreeSet<_>>().len() < names.len() {
            return reader.refuse(place, "names a zone twice", "list each zone once");
        }
        Some(Zones::Named(names))
    });
    integer(1..=u8::MAX.into(), 2).map(Zones::Count).or_list(named).unless(
        |node| node.as_text().is_some_and(|text| text.starts_with(char::is_alphabetic)),
        "must be a count or a list of names",
        "write `2`, or a list like `[us-east-1a, us-east-1b]`",
    )
}

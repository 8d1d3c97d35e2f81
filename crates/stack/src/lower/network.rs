//! A VPC with a public and a private subnet in each zone.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_engine::{Link, Resource};
use ecsmith_manifest::{KeyPath, Nat};
use ipnet::Ipv4Net;

use super::Lowering;
use crate::desired::Origin;
use crate::observe::Tier;
use crate::resources::network::{MAIN, PUBLIC_TABLE};
use crate::resources::{ElasticIp, InternetGateway, NatGateway, RouteTable, Subnet, Vpc};

/// The VPC is cut into sixteen blocks: eight private, then eight public.
const BLOCK_BITS: u8 = 4;
const BLOCKS_PER_TIER: usize = 8;

impl Lowering<'_> {
    pub(super) fn network(&mut self) {
        let network = &self.manifest.network;
        let vpc = Vpc { cidr: network.cidr.to_string(), dns_support: true, dns_hostnames: true };
        let vpc =
            self.add_named(|desired| &mut desired.vpcs, MAIN, origin().with("CidrBlock", &["cidr"]), vpc);
        let gateway = InternetGateway { vpc: Some(vpc.clone()) };
        let gateway = self.add_named(|desired| &mut desired.internet_gateways, MAIN, origin(), gateway);

        for tier in [Tier::Public, Tier::Private] {
            for (index, zone) in self.facts.zones.iter().enumerate() {
                let cidr = block(network.cidr, tier, zone).to_string();
                let subnet =
                    Subnet { vpc: vpc.clone(), cidr, zone: zone.clone(), public_ip_on_launch: false };
                let zone_path = KeyPath::root().key("network").key("zones").index(index);
                let origin = origin().with("CidrBlock", &["cidr"]).with_path("AvailabilityZone", zone_path);
                self.add_named(|desired| &mut desired.subnets, &tier.name_in(zone), origin, subnet);
            }
        }
        self.route_table(PUBLIC_TABLE, Some(gateway), self.subnets(Tier::Public));

        // Each private subnet has a table of its own, so a change of `nat` only moves routes.
        let first = self.facts.zones.iter().min();
        let shared = first.filter(|_| network.nat == Nat::Single).map(|zone| self.nat_gateway(zone));
        for zone in &self.facts.zones {
            let way_out =
                if network.nat == Nat::PerZone { Some(self.nat_gateway(zone)) } else { shared.clone() };
            let name = Tier::Private.name_in(zone);
            self.route_table(&name, way_out, [Subnet::link(&name)].into());
        }
    }

    pub(super) fn subnets(&self, tier: Tier) -> BTreeSet<Link> {
        self.facts.zones.iter().map(|zone| Subnet::link(tier.name_in(zone))).collect()
    }

    /// Without NAT, a task can only reach its image with a public address of its own.
    pub(super) fn workload_tier(&self) -> Tier {
        if self.manifest.network.nat == Nat::None { Tier::Public } else { Tier::Private }
    }

    /// All that a task's way to the internet depends on.
    pub(super) fn way_out(&self) -> Vec<Link> {
        let tables = self.desired.route_tables.iter().map(|table| RouteTable::link(&table.name));
        let gateways = self.desired.nat_gateways.iter().map(|gateway| NatGateway::link(&gateway.name));
        tables.chain(gateways).chain([Vpc::link(MAIN), InternetGateway::link(MAIN)]).collect()
    }

    fn nat_gateway(&mut self, zone: &str) -> Link {
        let address =
            self.add_named(|desired| &mut desired.elastic_ips, zone, origin(), ElasticIp::default());
        let gateway = NatGateway {
            subnet: Subnet::link(Tier::Public.name_in(zone)),
            address: Some(address),
            state: None,
        };
        self.add_named(|desired| &mut desired.nat_gateways, zone, origin(), gateway)
    }

    fn route_table(&mut self, name: &str, default_route: Option<Link>, subnets: BTreeSet<Link>) {
        let table =
            RouteTable { vpc: Vpc::link(MAIN), default_route, subnets, associations: BTreeMap::new() };
        self.add_named(|desired| &mut desired.route_tables, name, origin(), table);
    }
}

fn origin() -> Origin {
    Origin::new(KeyPath::root().key("network"))
}

/// A zone's block follows from its letter, so adding or dropping a zone moves no other subnet.
fn block(network: Ipv4Net, tier: Tier, zone: &str) -> Ipv4Net {
    let letter = zone.bytes().last().unwrap_or_default().wrapping_sub(b'a');
    let index =
        usize::from(letter) % BLOCKS_PER_TIER + if tier == Tier::Public { BLOCKS_PER_TIER } else { 0 };
    let blocks = network.subnets(network.prefix_len() + BLOCK_BITS);
    blocks.ok().and_then(|mut blocks| blocks.nth(index)).unwrap_or(network)
}

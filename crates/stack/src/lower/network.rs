//! A stack's network: a VPC with a public and a private subnet in each zone, or an
//! existing one.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::network::existing::Vpc as ExistingVpc;
use ecsmith_kinds::network::existing::{self, Exit};
use ecsmith_kinds::network::{
    ElasticIp, Endpoint, InternetGateway, MAIN, NatGateway, PUBLIC_TABLE, RouteTable, Subnet, Tier, Vpc,
};
use ecsmith_manifest::{ExistingNetwork, KeyPath, Nat, Network, NewNetwork, Subnets};
use ipnet::Ipv4Net;

use super::Lowering;

/// The VPC is cut into sixteen blocks: eight private, then eight public.
const BLOCK_BITS: u8 = 4;
const BLOCKS_PER_TIER: usize = 8;

#[derive(Default)]
pub(super) struct Layout {
    /// The VPC's address ranges.
    pub blocks: Vec<String>,
    public: Vec<Place>,
    private: Vec<Place>,
}

#[derive(Clone)]
pub(super) struct Place {
    pub subnet: Link,
    /// Until AWS has been asked, each existing subnet is taken to have a zone to itself.
    pub zone: String,
    pub exit: Exit,
}

/// What tells one network from another, in the names of things that cannot move between them.
pub(crate) fn network_id(network: &Network) -> String {
    match network {
        Network::New(network) => network.cidr.to_string(),
        Network::Existing(network) => network.vpc.clone(),
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn network(&mut self) {
        match &self.manifest.network {
            Network::New(network) => self.new_network(network),
            Network::Existing(network) => self.existing_network(network),
        }
    }

    pub(super) fn vpc(&self) -> Link {
        match &self.manifest.network {
            Network::New(_) => Vpc::link(MAIN),
            Network::Existing(network) => Link::to(&network.vpc),
        }
    }

    pub(super) fn existing_vpc(&self) -> Option<&'a existing::Vpc> {
        let Network::Existing(network) = &self.manifest.network else { return None };
        self.existing.get::<ExistingVpc>(&network.vpc, &KeyPath::root().key("network").key("vpc"))
    }

    pub(super) fn tier(&self, tier: Tier) -> &[Place] {
        match tier {
            Tier::Public => &self.layout.public,
            Tier::Private => &self.layout.private,
        }
    }

    /// Private, unless the network has no such subnets.
    pub(super) fn inner_tier(&self) -> Tier {
        if self.layout.private.is_empty() { Tier::Public } else { Tier::Private }
    }

    /// Without NAT, a task can only reach its image with a public address of its own.
    pub(super) fn workload_tier(&self) -> Tier {
        match &self.manifest.network {
            Network::New(NewNetwork { nat: Nat::None, .. }) => Tier::Public,
            _ => self.inner_tier(),
        }
    }

    /// The subnets that the key `subnets` at `at` stands for.
    pub(super) fn places(&mut self, subnets: Option<&Subnets>, otherwise: Tier, at: &KeyPath) -> Vec<Place> {
        let tier = match (subnets, &self.manifest.network) {
            (Some(Subnets::Ids(ids)), Network::Existing(_)) => {
                return self.existing_places(ids, Exit::Unknown, &at.key("subnets"));
            }
            (Some(Subnets::Ids(_)), Network::New(_)) => {
                self.refuse(
                    &at.key("subnets"),
                    "subnets can be named only in an existing VPC",
                    "use `public` or `private`, or set `network.vpc`",
                );
                otherwise
            }
            (Some(Subnets::Public), _) => Tier::Public,
            (Some(Subnets::Private), _) => Tier::Private,
            (None, _) => otherwise,
        };
        if self.tier(tier).is_empty() {
            let key = if tier == Tier::Public { "public_subnets" } else { "private_subnets" };
            self.refuse(
                &at.key("subnets"),
                format!("this needs the network's `{key}`, and it has none"),
                format!("add `network.{key}`"),
            );
        }
        self.tier(tier).to_vec()
    }

    /// All that a task's way to the internet and to AWS depends on.
    pub(super) fn way_out(&self) -> Vec<Link> {
        let tables = self.desired.network.route_tables.iter().map(|table| RouteTable::link(&table.name));
        let gateways =
            self.desired.network.nat_gateways.iter().map(|gateway| NatGateway::link(&gateway.name));
        let endpoints = self.desired.network.endpoints.iter().map(|endpoint| Endpoint::link(&endpoint.name));
        tables.chain(gateways).chain(endpoints).chain([self.vpc(), InternetGateway::link(MAIN)]).collect()
    }

    /// For what is reached by a private DNS name.
    pub(super) fn need_dns(&mut self, at: &KeyPath) {
        if self.existing_vpc().is_some_and(|vpc| !vpc.has_dns) {
            self.warn(
                at,
                "this is reached by a name that does not resolve in this VPC",
                "turn on the VPC's DNS resolution and DNS hostnames",
            );
        }
    }

    fn existing_network(&mut self, network: &ExistingNetwork) {
        let at = KeyPath::root().key("network");
        self.layout = Layout {
            blocks: self
                .existing_vpc()
                .map_or_else(|| vec!["10.0.0.0/8".to_owned()], |vpc| vpc.blocks.clone()),
            public: self.existing_places(
                &network.public_subnets,
                Exit::InternetGateway,
                &at.key("public_subnets"),
            ),
            private: self.existing_places(&network.private_subnets, Exit::Other, &at.key("private_subnets")),
        };
    }

    fn existing_places(&mut self, ids: &[String], assumed: Exit, at: &KeyPath) -> Vec<Place> {
        let vpc = self.existing_vpc();
        let place = |(index, id): (usize, &String)| {
            let found = vpc.and_then(|vpc| vpc.subnets.get(id));
            if vpc.is_some() && found.is_none() {
                self.refuse(
                    &at.index(index),
                    format!("{} has no subnet `{id}`", self.vpc()),
                    "check it, and `network.vpc`",
                );
            }
            let exit =
                found.map(|subnet| subnet.exit).filter(|exit| *exit != Exit::Unknown).unwrap_or(assumed);
            Place { subnet: Link::to(id), zone: found.map_or(id, |subnet| &subnet.zone).clone(), exit }
        };
        ids.iter().enumerate().map(place).collect()
    }

    fn new_network(&mut self, network: &NewNetwork) {
        let vpc = Vpc { cidr: network.cidr.to_string(), dns_support: true, dns_hostnames: true };
        let vpc = self.add_named(MAIN, origin().with("CidrBlock", &["cidr"]), vpc);
        let gateway = InternetGateway { vpc: Some(vpc) };
        let gateway = self.add_named(MAIN, origin(), gateway);

        let private_exit = if network.nat == Nat::None { Exit::Nowhere } else { Exit::Other };
        self.layout = Layout {
            blocks: vec![network.cidr.to_string()],
            public: self.new_subnets(network.cidr, Tier::Public, Exit::InternetGateway),
            private: self.new_subnets(network.cidr, Tier::Private, private_exit),
        };
        self.route_table(PUBLIC_TABLE, Some(gateway), subnets_of(&self.layout.public));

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

    fn new_subnets(&mut self, network: Ipv4Net, tier: Tier, exit: Exit) -> Vec<Place> {
        let zones = &self.facts.zones;
        let place = |(index, zone): (usize, &String)| {
            let cidr = block(network, tier, zone).to_string();
            let subnet =
                Subnet { vpc: Vpc::link(MAIN), cidr, zone: zone.clone(), public_ip_on_launch: false };
            let zone_path = KeyPath::root().key("network").key("zones").index(index);
            let origin = origin().with("CidrBlock", &["cidr"]).with_path("AvailabilityZone", zone_path);
            let subnet = self.add_named(&tier.name_in(zone), origin, subnet);
            Place { subnet, zone: zone.clone(), exit }
        };
        zones.iter().enumerate().map(place).collect()
    }

    fn nat_gateway(&mut self, zone: &str) -> Link {
        let address = self.add_named(zone, origin(), ElasticIp::default());
        let gateway = NatGateway {
            subnet: Subnet::link(Tier::Public.name_in(zone)),
            address: Some(address),
            state: None,
        };
        self.add_named(zone, origin(), gateway)
    }

    fn route_table(&mut self, name: &str, default_route: Option<Link>, subnets: BTreeSet<Link>) {
        let table =
            RouteTable { vpc: Vpc::link(MAIN), default_route, subnets, associations: BTreeMap::new() };
        self.add_named(name, origin(), table);
    }
}

pub(super) fn subnets_of(places: &[Place]) -> BTreeSet<Link> {
    places.iter().map(|place| place.subnet.clone()).collect()
}

/// For what takes one subnet in each zone: the first.
pub(super) fn by_zone(places: &[Place]) -> BTreeMap<String, Link> {
    places.iter().rev().map(|place| (place.zone.clone(), place.subnet.clone())).collect()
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

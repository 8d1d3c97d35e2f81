//! The networks, prefix lists and security groups of a world file.

use ecsmith_aws::{List, ec2 as api};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::prefix_lists::PrefixList;
use super::table::{Kind, Table};
use super::zones::zones;
use super::{INVALID, groups, tagging, vpcs};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::is_name;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vpc {
    cidr: Ipv4Net,
    /// Each list has its first subnet in the region's first zone, and so on.
    public_subnets: Vec<String>,
    private_subnets: Vec<String>,
    nat: bool,
    dns_hostnames: bool,
    tags: Tags,
}

impl Default for Vpc {
    fn default() -> Self {
        Self {
            cidr: Ipv4Net::new_assert([10, 0, 0, 0].into(), 16),
            public_subnets: Vec::new(),
            private_subnets: Vec::new(),
            nat: true,
            dns_hostnames: true,
            tags: Tags::new(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prefixes {
    name: Option<String>,
    cidrs: Vec<Ipv4Net>,
    max_entries: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Group {
    vpc: Option<String>,
    name: Option<String>,
    ingress: Vec<Permission>,
    /// Replaces the rule that lets everything out.
    egress: Option<Vec<Permission>>,
    tags: Tags,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Permission {
    /// A block, a security group or a prefix list.
    #[serde(alias = "to")]
    from: String,
    /// Without one, all traffic of the protocol.
    port: Option<u16>,
    protocol: Option<String>,
}

fn check_id<T: Kind>(table: &Table<T>, id: &str) -> Reply<()> {
    let prefix = T::PREFIX;
    let valid = id.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    ensure!(
        valid.is_some_and(|rest| is_name(rest, 32, "")),
        INVALID,
        "{id:?} is not an id such as {prefix}-0123456789abcdef0"
    );
    ensure!(table.get(id).is_none(), INVALID, "{id} is declared twice");
    Ok(())
}

fn checked(tags: &Tags) -> Reply<Tags> {
    let tag =
        |(key, value): (&String, &String)| api::Tag { key: Some(key.clone()), value: Some(value.clone()) };
    tagging::read(&tags.iter().map(tag).collect::<Vec<_>>())
}

/// The VPC that an entry names, or else the only one.
pub fn vpc_or_only(cx: &Cx, named: &Option<String>) -> Reply<String> {
    let all: Vec<_> = cx.ec2.vpcs.iter().collect();
    match (named, &all[..]) {
        (Some(id), _) => Ok(cx.ec2.vpcs.find(&cx.env, id)?.id.clone()),
        (None, [only]) => Ok(only.id.clone()),
        (None, _) => refuse!(INVALID, "it needs `vpc`, unless `vpcs` has exactly one"),
    }
}

pub fn install_vpc(cx: &mut Cx, id: &str, declared: &Vpc) -> Reply<()> {
    check_id(&cx.ec2.vpcs, id)?;
    let block = vpcs::valid_block(declared.cidr.trunc())?;
    let vpc = vpcs::Vpc { dns_hostnames: declared.dns_hostnames, ..vpcs::Vpc::new(block) };
    cx.ec2.vpcs.insert_as(id.to_owned(), checked(&declared.tags)?, vpc);
    vpcs::furnish(cx, id);

    let (public, private) = (&declared.public_subnets, &declared.private_subnets);
    let mut blocks = block.subnets(block.prefix_len() + 4).into_iter().flatten();
    let zones = zones(cx.env.region);
    for (subnet, zone) in [public, private].into_iter().flat_map(|ids| ids.iter().zip(zones.iter().cycle())) {
        let Some(block) = blocks.next() else { refuse!(INVALID, "a VPC here has at most 16 subnets") };
        add_subnet(cx, id, subnet, block, &zone.name)?;
    }
    let mut way_out = None;
    if let Some(first) = public.first() {
        let gateway_id = add_gateway(cx, id)?;
        add_table(cx, id, public, Some(api::CreateRoute { gateway_id, ..Default::default() }))?;
        if declared.nat && !private.is_empty() {
            way_out = Some(api::CreateRoute { nat_gateway_id: add_nat(cx, first)?, ..Default::default() });
        }
    }
    ensure!(
        way_out.is_some() || !declared.nat || private.is_empty(),
        INVALID,
        "its NAT gateway needs a public subnet: add `public_subnets`, or set `nat: false`"
    );
    if private.is_empty() { Ok(()) } else { add_table(cx, id, private, way_out) }
}

fn add_subnet(cx: &mut Cx, vpc: &str, id: &str, block: Ipv4Net, zone: &str) -> Reply<()> {
    check_id(&cx.ec2.subnets, id)?;
    let made = cx.call(api::CreateSubnet {
        vpc_id: Some(vpc.to_owned()),
        cidr_block: Some(block.to_string()),
        availability_zone: Some(zone.to_owned()),
        ..Default::default()
    })?;
    cx.ec2.subnets.rename(&made.subnet.and_then(|subnet| subnet.subnet_id).unwrap_or_default(), id);
    Ok(())
}

fn add_gateway(cx: &mut Cx, vpc: &str) -> Reply<Option<String>> {
    let made = cx.call(api::CreateInternetGateway::default())?;
    let id = made.internet_gateway.and_then(|gateway| gateway.internet_gateway_id);
    let (internet_gateway_id, vpc_id) = (id.clone(), Some(vpc.to_owned()));
    cx.call(api::AttachInternetGateway { internet_gateway_id, vpc_id, ..Default::default() })?;
    Ok(id)
}

fn add_nat(cx: &mut Cx, subnet: &str) -> Reply<Option<String>> {
    let allocation_id = cx.call(api::AllocateAddress::default())?.allocation_id;
    let subnet_id = Some(subnet.to_owned());
    let made = cx.call(api::CreateNatGateway { allocation_id, subnet_id, ..Default::default() })?;
    Ok(made.nat_gateway.and_then(|nat| nat.nat_gateway_id))
}

fn add_table(cx: &mut Cx, vpc: &str, subnets: &[String], way_out: Option<api::CreateRoute>) -> Reply<()> {
    let made = cx.call(api::CreateRouteTable { vpc_id: Some(vpc.to_owned()), ..Default::default() })?;
    let route_table_id = made.route_table.and_then(|table| table.route_table_id);
    for subnet in subnets {
        let (route_table_id, subnet_id) = (route_table_id.clone(), Some(subnet.clone()));
        cx.call(api::AssociateRouteTable { route_table_id, subnet_id, ..Default::default() })?;
    }
    if let Some(route) = way_out {
        let destination_cidr_block = Some(Ipv4Net::default().to_string());
        cx.call(api::CreateRoute { route_table_id, destination_cidr_block, ..route })?;
    }
    Ok(())
}

pub fn install_prefix_list(cx: &mut Cx, id: &str, declared: &Prefixes) -> Reply<()> {
    super::prefix_lists::publish(cx);
    check_id(&cx.ec2.prefix_lists, id)?;
    let least = declared.cidrs.len().max(1);
    let weight = declared.max_entries.unwrap_or(least);
    ensure!((least..=1000).contains(&weight), INVALID, "max_entries must be from {least} to 1000");
    let list = PrefixList {
        name: declared.name.clone().unwrap_or_else(|| id.to_owned()),
        owner: cx.env.account().to_owned(),
        blocks: declared.cidrs.clone(),
        weight,
    };
    cx.ec2.prefix_lists.insert_as(id.to_owned(), Tags::new(), list);
    Ok(())
}

pub fn install_group(cx: &mut Cx, id: &str, declared: &Group) -> Reply<()> {
    check_id(&cx.ec2.groups, id)?;
    let name = declared.name.clone().unwrap_or_else(|| id.replacen("sg", "group", 1));
    let request = api::CreateSecurityGroup {
        vpc_id: Some(vpc_or_only(cx, &declared.vpc)?),
        description: Some(name.clone()),
        group_name: Some(name),
        ..Default::default()
    };
    let made = groups::create(cx, request)?.group_id.unwrap_or_default();
    cx.ec2.groups.rename(&made, id);
    let group = cx.ec2.groups.find_mut(&cx.env, id)?;
    group.tags = checked(&declared.tags)?;
    group.rules.retain(|_| declared.egress.is_none());
    Ok(())
}

/// Once every group exists, as groups may name each other.
pub fn install_rules(cx: &mut Cx, id: &str, declared: &Group) -> Reply<()> {
    let group_id = || Some(id.to_owned());
    let read = |permission: &Permission| List::from([permission.as_request()]);
    for ip_permissions in declared.ingress.iter().map(read) {
        cx.call(api::AuthorizeSecurityGroupIngress {
            group_id: group_id(),
            ip_permissions,
            ..Default::default()
        })?;
    }
    for ip_permissions in declared.egress.iter().flatten().map(read) {
        cx.call(api::AuthorizeSecurityGroupEgress {
            group_id: group_id(),
            ip_permissions,
            ..Default::default()
        })?;
    }
    Ok(())
}

impl Permission {
    fn as_request(&self) -> api::IpPermission {
        let protocol = self.protocol.as_deref().unwrap_or(if self.port.is_some() { "tcp" } else { "-1" });
        let (from, to) = match self.port {
            _ if protocol == "icmp" => (-1, -1),
            Some(port) => (port.into(), port.into()),
            None => (0, 65535),
        };
        let mut request = api::IpPermission {
            ip_protocol: Some(protocol.to_owned()),
            from_port: Some(from),
            to_port: Some(to),
            ..Default::default()
        };
        let party = Some(self.from.clone());
        match self.from.split('-').next() {
            Some("sg") => {
                request.user_id_group_pairs =
                    [api::UserIdGroupPair { group_id: party, ..Default::default() }].into();
            }
            Some("pl") => {
                request.prefix_list_ids =
                    [api::PrefixListId { prefix_list_id: party, description: None }].into()
            }
            _ => request.ip_ranges = [api::IpRange { cidr_ip: party, description: None }].into(),
        }
        request
    }
}

//! Load balancers.

use std::collections::BTreeMap;

use ecsmith_aws::{List, Service, elbv2 as api};
use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use super::{BAD_CONFIGURATION, BALANCER, Event, INVALID, PAGING, certificates, tagging};
use crate::context::{Cx, Env};
use crate::ec2::Ec2;
use crate::ec2::interfaces::{self, Interface, Owner};
use crate::ids::fingerprint;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{first_duplicate, text};
use crate::time::Time;
use crate::{delays, ec2, iam};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Balancer {
    #[serde(default)]
    pub flavour: Flavour,
    pub name: String,
    pub dns_name: String,
    pub vpc: String,
    pub internet_facing: bool,
    pub active: bool,
    /// Its interface in each subnet.
    pub nodes: BTreeMap<String, String>,
    pub groups: Vec<String>,
    pub created: Time,
    pub attributes: Attributes,
    pub tags: Tags,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flavour {
    #[default]
    Application,
    Network,
    Classic,
}

impl Flavour {
    /// Guide, "Elastic Load Balancing endpoints and quotas": a region has one zone for its Network Load
    /// Balancers and one for the rest. Outside us-east-1 the ids are invented.
    pub fn hosted_zone(self, region: &str) -> String {
        match (region, self == Self::Network) {
            ("us-east-1", true) => "Z26RNL4JYFTOTI".to_owned(),
            ("us-east-1", false) => "Z35SXDOTRQ7X7K".to_owned(),
            (_, true) => format!("Z{:013X}", !fingerprint(region) >> 12),
            (_, false) => format!("Z{:013X}", fingerprint(region) >> 12),
        }
    }
}

/// The hosted zone that a name lies in, if it has the form of a balancer's.
pub fn hosted_zone_of(dns_name: &str) -> Option<String> {
    let mut labels = dns_name.split_once(".amazonaws.com")?.0.rsplit('.');
    match (labels.next()?, labels.next()?) {
        ("elb", region) => Some(Flavour::Application.hosted_zone(region)),
        (region, "elb") => Some(Flavour::Network.hosted_zone(region)),
        _ => None,
    }
}

impl Balancer {
    pub fn scheme(&self) -> &'static str {
        if self.internet_facing { "internet-facing" } else { "internal" }
    }

    pub fn node_in<'a>(&self, ec2: &'a Ec2, zone: &str) -> Option<&'a Interface> {
        self.nodes.values().filter_map(|id| Some(&**ec2.interfaces.get(id)?)).find(|node| node.zone == zone)
    }

    /// Guide, "Application Load Balancers" and "Network Load Balancers", under "DNS name". The name keeps
    /// its capitals.
    pub fn dns_name(&self, env: &Env, id: &str) -> String {
        let (name, region, suffix) = (&self.name, env.region, env.partition.dns_suffix());
        if self.flavour == Flavour::Network {
            return format!("{name}-{id}.elb.{region}.{suffix}");
        }
        let prefix = if self.internet_facing { "" } else { "internal-" };
        format!("{prefix}{name}-{}.{region}.elb.{suffix}", fingerprint(id) % 2_000_000_000)
    }
}

fn zones(cx: &Cx, balancer: &Balancer) -> List<api::AvailabilityZone> {
    let zone = |subnet: &String| api::AvailabilityZone {
        zone_name: cx.ec2.subnets.get(subnet).map(|subnet| subnet.zone.clone()),
        subnet_id: Some(subnet.clone()),
        load_balancer_addresses: Vec::new().into(),
        ..Default::default()
    };
    balancer.nodes.keys().map(zone).collect()
}

fn render(cx: &Cx, arn: &str, balancer: &Balancer) -> api::LoadBalancer {
    api::LoadBalancer {
        load_balancer_arn: Some(arn.to_owned()),
        load_balancer_name: Some(balancer.name.clone()),
        dns_name: Some(balancer.dns_name.clone()),
        canonical_hosted_zone_id: Some(balancer.flavour.hosted_zone(cx.env.region)),
        created_time: Some(balancer.created.timestamp()),
        scheme: Some(balancer.scheme().into()),
        vpc_id: Some(balancer.vpc.clone()),
        state: Some(api::LoadBalancerState {
            code: Some(if balancer.active { "active" } else { "provisioning" }.into()),
            reason: None,
        }),
        r#type: Some(if balancer.flavour == Flavour::Network { "network" } else { "application" }.into()),
        availability_zones: zones(cx, balancer),
        security_groups: if balancer.groups.is_empty() {
            List::default()
        } else {
            balancer.groups.clone().into()
        },
        ip_address_type: Some("ipv4".into()),
        ..Default::default()
    }
}

fn read_subnets(subnets: List<String>, mappings: &[api::SubnetMapping]) -> Reply<Vec<String>> {
    ensure!(
        subnets.is_empty() || mappings.is_empty(),
        INVALID,
        "You can specify either subnets or subnet mappings, not both"
    );
    for mapping in mappings {
        not_simulated!(mapping => allocation_id, private_i_pv4_address, i_pv6_address,
            source_nat_ipv6_prefix);
    }
    Ok(subnets.into_iter().chain(mappings.iter().filter_map(|mapping| mapping.subnet_id.clone())).collect())
}

/// Gives the subnets' VPC. Model, CreateLoadBalancer.Subnets. Guide, "Subnets for your load balancer".
fn check_subnets(cx: &Cx, flavour: Flavour, ids: &[String], internet_facing: bool) -> Reply<String> {
    let find = |id: &String| {
        cx.ec2
            .subnets
            .find(&cx.env, id)
            .map_err(|_| refusal!("SubnetNotFound", "The subnet ID '{id}' is not valid"))
    };
    let subnets = ids.iter().map(find).collect::<Reply<Vec<_>>>()?;
    ensure!(
        subnets.len() >= 2 || flavour != Flavour::Application,
        INVALID,
        "At least two subnets in two different Availability Zones must be specified"
    );
    let Some(first) = subnets.first() else { refuse!(INVALID, "At least one subnet must be specified") };
    let vpc = &first.vpc;
    ensure!(
        subnets.iter().all(|subnet| subnet.vpc == *vpc),
        BAD_CONFIGURATION,
        "All subnets must belong to the same VPC"
    );
    ensure!(
        first_duplicate(subnets.iter().map(|subnet| &subnet.zone)).is_none(),
        BAD_CONFIGURATION,
        "A load balancer cannot be attached to multiple subnets in the same Availability Zone"
    );
    if let Some(full) = ids.iter().find(|id| cx.ec2.free_addresses(id) < 8) {
        refuse!(
            "InvalidSubnet",
            "Not enough IP space available in {full}. ELB requires at least 8 free IP addresses in each \
             subnet."
        );
    }
    // Reported. Whether the subnets have a route to that gateway is not checked.
    ensure!(
        !internet_facing || cx.ec2.has_gateway(vpc),
        "InvalidSubnet",
        "VPC {vpc} has no internet gateway"
    );
    Ok(vpc.clone())
}

fn check_groups(cx: &Cx, ids: &[String], vpc: &str) -> Reply<()> {
    ensure!(
        (1..=5).contains(&ids.len()),
        BAD_CONFIGURATION,
        "A load balancer must have between 1 and 5 security groups"
    );
    for id in ids {
        let Ok(group) = cx.ec2.groups.find(&cx.env, id) else {
            refuse!("InvalidSecurityGroup", "Security group '{id}' does not exist")
        };
        ensure!(group.vpc == vpc, BAD_CONFIGURATION, "One or more security groups are invalid");
    }
    Ok(())
}

fn ipv4_only(address_type: &Option<api::IpAddressType>) -> Reply<()> {
    match address_type {
        None | Some(api::IpAddressType::Ipv4) => Ok(()),
        Some(other) => Err(Refusal::not_simulated(format_args!("the IP address type {other}"))),
    }
}

/// Gives the balancer an interface in each of `subnets`. Those that it gives up linger.
pub fn place(cx: &mut Cx, arn: &str, balancer: &mut Balancer, subnets: &[String]) {
    for (_, interface) in balancer.nodes.extract_if(.., |subnet, _| !subnets.contains(subnet)) {
        cx.agenda
            .ec2(cx.env.now + delays::BALANCER_INTERFACE_LINGERS, ec2::Event::InterfaceReleased(interface));
    }
    for subnet in subnets {
        let description = format!("ELB {}", arn.rsplit(BALANCER.in_arn).next().unwrap_or(arn));
        let request = interfaces::Request {
            owner: Owner::Balancer,
            subnet,
            groups: &balancer.groups,
            public: balancer.internet_facing,
            description,
        };
        if !balancer.nodes.contains_key(subnet)
            && let Some(interface) = interfaces::create(cx, request)
        {
            balancer.nodes.insert(subnet.clone(), interface.id);
        }
    }
}

/// A balancer that has no DNS name or interfaces yet, and the subnets that it is to be in.
pub fn read(cx: &Cx, flavour: Flavour, request: api::CreateLoadBalancer) -> Reply<(Balancer, Vec<String>)> {
    not_simulated!(request => customer_owned_ipv4_pool, enable_prefix_for_ipv6_source_nat, ipam_pools);
    ipv4_only(&request.ip_address_type)?;
    let name = BALANCER.valid_name(&request.name)?;
    ensure!(
        !name.starts_with("internal-"),
        INVALID,
        "The load balancer name '{name}' cannot begin with 'internal-'"
    );
    let internet_facing = match request.scheme {
        None | Some(api::LoadBalancerSchemeEnum::InternetFacing) => true,
        Some(api::LoadBalancerSchemeEnum::Internal) => false,
        Some(other) => refuse!(INVALID, "The scheme '{other}' must be one of 'internet-facing, internal'"),
    };
    let subnets = read_subnets(request.subnets, &request.subnet_mappings)?;
    let vpc = check_subnets(cx, flavour, &subnets, internet_facing)?;
    let mut groups = request.security_groups.into_vec();
    if groups.is_empty() && flavour != Flavour::Network {
        groups.extend(cx.ec2.default_group(&vpc));
    }
    if !groups.is_empty() {
        check_groups(cx, &groups, &vpc)?;
    }
    let balancer = Balancer {
        flavour,
        name: name.to_owned(),
        dns_name: String::new(),
        vpc,
        internet_facing,
        active: false,
        nodes: BTreeMap::new(),
        groups,
        created: cx.env.now,
        attributes: Attributes::default(),
        tags: tagging::on_create(&cx.env, request.tags)?,
    };
    Ok((balancer, subnets))
}

pub fn create(cx: &mut Cx, request: api::CreateLoadBalancer) -> Reply<api::CreateLoadBalancerOutput> {
    create_as(cx, request, None)
}

/// With `id` as the end of its ARN, if given.
pub fn create_as(
    cx: &mut Cx,
    request: api::CreateLoadBalancer,
    id: Option<&str>,
) -> Reply<api::CreateLoadBalancerOutput> {
    let (flavour, in_arn) = match request.r#type.as_ref().map_or("application", |kind| kind.as_str()) {
        "application" => (Flavour::Application, "app"),
        "network" => (Flavour::Network, "net"),
        "gateway" => return Err(Refusal::not_simulated("Gateway Load Balancers")),
        other => refuse!(INVALID, "The type '{other}' must be one of 'application, network, gateway'"),
    };
    let (mut balancer, subnets) = read(cx, flavour, request)?;
    let name = &balancer.name;
    // Model, CreateLoadBalancer: a repeat with the same settings succeeds.
    if let Some((arn, earlier)) =
        cx.elb.balancers.iter().find(|(_, other)| other.name.eq_ignore_ascii_case(name))
    {
        let same_subnets =
            earlier.nodes.len() == subnets.len() && subnets.iter().all(|id| earlier.nodes.contains_key(id));
        let settings = |of: &Balancer| (of.flavour, of.internet_facing, of.groups.clone());
        ensure!(
            same_subnets && settings(earlier) == settings(&balancer),
            "DuplicateLoadBalancerName",
            "A load balancer with the same name '{name}' exists, but with different settings"
        );
        return Ok(api::CreateLoadBalancerOutput { load_balancers: [render(cx, arn, earlier)].into() });
    }
    iam::ensure_linked_role(cx, Service::Elbv2)?;
    let id = id.map_or_else(|| cx.ids.hex(16), str::to_owned);
    let arn = cx.env.arn("elasticloadbalancing", format_args!("loadbalancer/{in_arn}/{name}/{id}"));
    balancer.dns_name = balancer.dns_name(&cx.env, &id);
    place(cx, &arn, &mut balancer, &subnets);
    let load_balancers = [render(cx, &arn, &balancer)].into();
    cx.agenda.elb(cx.env.now + delays::BALANCER_PROVISIONING, Event::BalancerProvisioned(arn.clone()));
    cx.elb.balancers.insert(arn, balancer);
    Ok(api::CreateLoadBalancerOutput { load_balancers })
}

pub fn describe(cx: &mut Cx, request: api::DescribeLoadBalancers) -> Reply<api::DescribeLoadBalancersOutput> {
    let named = (&*request.load_balancer_arns, &*request.names);
    let selected = BALANCER.select(&cx.env, &cx.elb.balancers, named, |balancer| &balancer.name)?;
    let (page, next_marker) = PAGING.page(selected, request.page_size, &request.marker)?;
    let load_balancers = page.into_iter().map(|(arn, balancer)| render(cx, arn, balancer)).collect();
    Ok(api::DescribeLoadBalancersOutput { load_balancers, next_marker })
}

/// Nothing here can reserve capacity. Guide, "Capacity reservations for your Application Load Balancer": a
/// reservation may be lowered twice a day. Unverified: the reply's members when there is none.
pub fn describe_reservation(
    cx: &mut Cx,
    request: api::DescribeCapacityReservation,
) -> Reply<api::DescribeCapacityReservationOutput> {
    BALANCER.find(&cx.env, &cx.elb.balancers, text(&request.load_balancer_arn))?;
    Ok(api::DescribeCapacityReservationOutput {
        decrease_requests_remaining: Some(2),
        capacity_reservation_state: Vec::new().into(),
        ..Default::default()
    })
}

/// Model, DeleteLoadBalancer: its listeners go too, protection refuses it, and a repeat succeeds.
pub fn delete(cx: &mut Cx, request: api::DeleteLoadBalancer) -> Reply<api::DeleteLoadBalancerOutput> {
    let arn = text(&request.load_balancer_arn);
    BALANCER.check_arn(&cx.env, arn)?;
    let protected = cx.elb.balancers.get(arn).is_some_and(|balancer| balancer.is_protected());
    ensure!(
        !protected,
        "OperationNotPermitted",
        "Load balancer '{arn}' cannot be deleted because deletion protection is enabled"
    );
    if let Some(mut balancer) = cx.elb.balancers.remove(arn) {
        place(cx, arn, &mut balancer, &[]);
        cx.elb.listeners.retain(|_, listener| listener.balancer != arn);
        cx.elb.rules.retain(|_, rule| rule.balancer != arn);
        certificates::report_use(cx);
    }
    Ok(Default::default())
}

pub fn set_subnets(cx: &mut Cx, request: api::SetSubnets) -> Reply<api::SetSubnetsOutput> {
    not_simulated!(request => enable_prefix_for_ipv6_source_nat);
    ipv4_only(&request.ip_address_type)?;
    let arn = text(&request.load_balancer_arn);
    let mut balancer = BALANCER.find(&cx.env, &cx.elb.balancers, arn)?.clone();
    let subnets = read_subnets(request.subnets, &request.subnet_mappings)?;
    let same_vpc = check_subnets(cx, balancer.flavour, &subnets, balancer.internet_facing)? == balancer.vpc;
    ensure!(same_vpc, BAD_CONFIGURATION, "The subnets must belong to the load balancer's VPC");
    place(cx, arn, &mut balancer, &subnets);
    let availability_zones = zones(cx, &balancer);
    cx.elb.balancers.insert(arn.to_owned(), balancer);
    Ok(api::SetSubnetsOutput {
        availability_zones,
        ip_address_type: Some("ipv4".into()),
        ..Default::default()
    })
}

pub fn set_groups(cx: &mut Cx, request: api::SetSecurityGroups) -> Reply<api::SetSecurityGroupsOutput> {
    not_simulated!(request => enforce_security_group_inbound_rules_on_private_link_traffic);
    let arn = text(&request.load_balancer_arn);
    let balancer = BALANCER.find(&cx.env, &cx.elb.balancers, arn)?;
    // Model, SetSecurityGroups.
    ensure!(
        !balancer.groups.is_empty(),
        BAD_CONFIGURATION,
        "You cannot set security groups on a Network Load Balancer which was created without any security \
         groups."
    );
    check_groups(cx, &request.security_groups, &balancer.vpc)?;
    let balancer = BALANCER.find_mut(&cx.env, &mut cx.elb.balancers, arn)?;
    balancer.groups = request.security_groups.to_vec();
    for interface in
        cx.ec2.interfaces.iter_mut().filter(|interface| balancer.nodes.values().any(|id| *id == interface.id))
    {
        interface.groups = balancer.groups.clone();
    }
    Ok(api::SetSecurityGroupsOutput { security_group_ids: request.security_groups, ..Default::default() })
}

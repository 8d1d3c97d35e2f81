//! Subnets.

use ecsmith_aws::ec2 as api;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::table::{Entry, Filter, Kind, Query, one};
use super::zones::{Zone, zones};
use super::{COMBINATION, DEPENDENCY, INVALID, cidr, required, tagging};
use crate::context::Cx;
use crate::refusal::Reply;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Subnet {
    pub vpc: String,
    pub cidr: Ipv4Net,
    pub zone: String,
    pub zone_id: String,
    pub(super) map_public_ip: bool,
}

impl Kind for Subnet {
    const PREFIX: &str = "subnet";
    const RESOURCE_TYPE: &str = "subnet";
    const NOT_FOUND: &str = "InvalidSubnetID.NotFound";
    const MALFORMED: &str = "InvalidSubnetID.Malformed";
    const NOUN: &str = "subnet ID";
    const FILTERS: &[Filter<Self>] = &[
        ("subnet-id", |subnet| one(&subnet.id)),
        ("vpc-id", |subnet| one(&subnet.vpc)),
        ("cidr-block", |subnet| one(subnet.cidr)),
        ("availability-zone", |subnet| one(&subnet.zone)),
        ("availability-zone-id", |subnet| one(&subnet.zone_id)),
        ("map-public-ip-on-launch", |subnet| one(subnet.map_public_ip)),
        ("default-for-az", |_| one(false)),
        ("state", |_| one("available")),
    ];
}

fn render(cx: &Cx, subnet: &Entry<Subnet>) -> api::Subnet {
    api::Subnet {
        subnet_id: Some(subnet.id.clone()),
        subnet_arn: Some(cx.env.arn("ec2", format_args!("subnet/{}", subnet.id))),
        vpc_id: Some(subnet.vpc.clone()),
        owner_id: Some(cx.env.account().to_owned()),
        state: Some("available".into()),
        cidr_block: Some(subnet.cidr.to_string()),
        availability_zone: Some(subnet.zone.clone()),
        availability_zone_id: Some(subnet.zone_id.clone()),
        available_ip_address_count: i32::try_from(cx.ec2.free_addresses(&subnet.id)).ok(),
        map_public_ip_on_launch: Some(subnet.map_public_ip),
        map_customer_owned_ip_on_launch: Some(false),
        default_for_az: Some(false),
        assign_ipv6_address_on_creation: Some(false),
        enable_dns64: Some(false),
        ipv6_native: Some(false),
        ipv6_cidr_block_association_set: Vec::new().into(),
        private_dns_name_options_on_launch: Some(api::PrivateDnsNameOptionsOnLaunch {
            hostname_type: Some("ip-name".into()),
            enable_resource_name_dns_a_record: Some(false),
            enable_resource_name_dns_aaaa_record: Some(false),
        }),
        tags: subnet.api_tags(),
        ..Default::default()
    }
}

fn choose_zone(region: &str, request: &api::CreateSubnet) -> Reply<Zone> {
    let (parameter, wanted, label): (_, _, fn(&Zone) -> &str) =
        match (&request.availability_zone, &request.availability_zone_id) {
            (Some(_), Some(_)) => {
                refuse!(COMBINATION, "Specify either availabilityZone or availabilityZoneId")
            }
            (None, Some(id)) => ("availabilityZoneId", Some(id), |zone| &zone.id),
            (name, None) => ("availabilityZone", name.as_ref(), |zone| &zone.name),
        };
    zones(region).into_iter().find(|zone| wanted.is_none_or(|wanted| wanted == label(zone))).ok_or_else(|| {
        refusal!(
            INVALID,
            "Value ({}) for parameter {parameter} is invalid. Subnets can currently only be created in the \
             following availability zones: {}.",
            wanted.map_or("", String::as_str),
            zones(region).iter().map(label).collect::<Vec<_>>().join(", ")
        )
    })
}

pub fn create(cx: &mut Cx, request: api::CreateSubnet) -> Reply<api::CreateSubnetOutput> {
    not_simulated!(request => ipv6_cidr_block, outpost_arn, ipv6_native, ipv4_ipam_pool_id,
        ipv4_netmask_length, ipv6_ipam_pool_id, ipv6_netmask_length);
    let vpc = cx.ec2.vpcs.find(&cx.env, required(&request.vpc_id, "vpcId")?)?;
    let block = cidr(required(&request.cidr_block, "cidrBlock")?, "cidrBlock")?;
    // Model, CreateSubnet: /16 to /28, inside the VPC's block, and overlapping no other subnet's.
    let fits = block.prefix_len() <= 28 && vpc.cidr.contains(&block);
    ensure!(fits, "InvalidSubnet.Range", "The CIDR '{block}' is invalid.");
    let overlaps = |other: &Entry<Subnet>| {
        other.vpc == vpc.id && (other.cidr.contains(&block) || block.contains(&other.cidr))
    };
    ensure!(
        !cx.ec2.subnets.iter().any(overlaps),
        "InvalidSubnet.Conflict",
        "The CIDR '{block}' conflicts with another subnet"
    );
    let zone = choose_zone(cx.env.region, &request)?;
    let tags = tagging::on_create::<Subnet>(&cx.env, &request.tag_specifications)?;

    let subnet =
        Subnet { vpc: vpc.id.clone(), cidr: block, zone: zone.name, zone_id: zone.id, map_public_ip: false };
    let subnet = cx.ec2.subnets.insert(&cx.env, &mut cx.ids, tags, subnet);
    Ok(api::CreateSubnetOutput { subnet: Some(render(cx, &subnet)) })
}

pub fn describe(cx: &mut Cx, request: api::DescribeSubnets) -> Reply<api::DescribeSubnetsOutput> {
    let query = Query {
        ids: &request.subnet_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (subnets, next_token) = cx.ec2.subnets.describe(&cx.env, query, |subnet| render(cx, subnet))?;
    Ok(api::DescribeSubnetsOutput { subnets, next_token })
}

/// Guide, "Delete a subnet": any network interface blocks it. Its route table association goes with it.
pub fn delete(cx: &mut Cx, request: api::DeleteSubnet) -> Reply<api::DeleteSubnetOutput> {
    let id = required(&request.subnet_id, "subnetId")?;
    cx.ec2.subnets.find(&cx.env, id)?;
    let in_use = cx.ec2.interfaces.iter().any(|interface| interface.subnet == *id);
    ensure!(!in_use, DEPENDENCY, "The subnet '{id}' has dependencies and cannot be deleted.");
    for table in cx.ec2.route_tables.iter_mut() {
        table.associations.retain(|_, subnet| subnet.as_ref() != Some(id));
    }
    cx.ec2.subnets.remove(id);
    Ok(Default::default())
}

pub fn modify_attribute(
    cx: &mut Cx,
    request: api::ModifySubnetAttribute,
) -> Reply<api::ModifySubnetAttributeOutput> {
    not_simulated!(request => assign_ipv6_address_on_creation, map_customer_owned_ip_on_launch,
        customer_owned_ipv4_pool, enable_dns64, private_dns_hostname_type_on_launch,
        enable_resource_name_dns_a_record_on_launch, enable_resource_name_dns_aaaa_record_on_launch,
        enable_lni_at_device_index, disable_lni_at_device_index);
    let subnet = cx.ec2.subnets.find_mut(&cx.env, required(&request.subnet_id, "subnetId")?)?;
    let Some(on) = request.map_public_ip_on_launch.and_then(|attribute| attribute.value) else {
        refuse!(COMBINATION, "No attributes specified.");
    };
    subnet.map_public_ip = on;
    Ok(Default::default())
}

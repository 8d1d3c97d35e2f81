//! VPCs.

use ecsmith_aws::ec2 as api;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::groups;
use super::route_tables::RouteTable;
use super::table::{Entry, Filter, Kind, Query, one};
use super::{COMBINATION, DEPENDENCY, INVALID, cidr, required, tagging};
use crate::context::{Cx, Env};
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vpc {
    pub cidr: Ipv4Net,
    pub dns_support: bool,
    pub dns_hostnames: bool,
    pub(super) usage_metrics: bool,
}

impl Vpc {
    /// Guide, "DNS attributes for your VPC": resolution starts on, and host names off.
    pub(super) fn new(cidr: Ipv4Net) -> Self {
        Self { cidr, dns_support: true, dns_hostnames: false, usage_metrics: false }
    }
}

impl Kind for Vpc {
    const PREFIX: &str = "vpc";
    const RESOURCE_TYPE: &str = "vpc";
    const NOT_FOUND: &str = "InvalidVpcID.NotFound";
    const MALFORMED: &str = "InvalidVpcID.Malformed";
    const NOUN: &str = "vpc ID";
    const FILTERS: &[Filter<Self>] = &[
        ("vpc-id", |vpc| one(&vpc.id)),
        ("cidr", |vpc| one(vpc.cidr)),
        ("cidr-block", |vpc| one(vpc.cidr)),
        ("cidr-block-association.cidr-block", |vpc| one(vpc.cidr)),
        ("state", |_| one("available")),
        ("is-default", |_| one(false)),
        ("isDefault", |_| one(false)),
    ];
}

fn render(env: &Env, vpc: &Entry<Vpc>) -> api::Vpc {
    let block = api::VpcCidrBlockAssociation {
        association_id: Some(vpc.id.replace("vpc", "vpc-cidr-assoc")),
        cidr_block: Some(vpc.cidr.to_string()),
        cidr_block_state: Some(api::VpcCidrBlockState {
            state: Some("associated".into()),
            status_message: None,
        }),
    };
    api::Vpc {
        vpc_id: Some(vpc.id.clone()),
        owner_id: Some(env.account().to_owned()),
        state: Some("available".into()),
        cidr_block: Some(vpc.cidr.to_string()),
        cidr_block_association_set: [block].into(),
        instance_tenancy: Some("default".into()),
        is_default: Some(false),
        dhcp_options_id: Some("default".into()),
        tags: vpc.api_tags(),
        ..Default::default()
    }
}

/// Guide, "VPC CIDR blocks": /16 to /28, outside 0/8, 127/8, 169.254/16 and 224/4.
pub fn valid_block(block: Ipv4Net) -> Reply<Ipv4Net> {
    let reserved = matches!(block.addr().octets(), [0 | 127 | 224..=239, ..] | [169, 254, ..]);
    ensure!(
        (16..=28).contains(&block.prefix_len()) && !reserved,
        "InvalidVpc.Range",
        "The CIDR '{block}' is invalid."
    );
    Ok(block)
}

/// Gives a new VPC its main route table and its default group.
pub fn furnish(cx: &mut Cx, vpc: &str) {
    let main = RouteTable::main(vpc, cx.ids.ec2("rtbassoc"));
    cx.ec2.route_tables.insert(&cx.env, &mut cx.ids, Tags::new(), main);
    groups::create_default(cx, vpc);
}

pub fn create(cx: &mut Cx, request: api::CreateVpc) -> Reply<api::CreateVpcOutput> {
    not_simulated!(request => ipv6_pool, ipv6_cidr_block, ipv4_ipam_pool_id, ipv4_netmask_length,
        ipv6_ipam_pool_id, ipv6_netmask_length, ipv6_cidr_block_network_border_group, vpc_encryption_control,
        amazon_provided_ipv6_cidr_block);
    if request.instance_tenancy.as_ref().is_some_and(|tenancy| tenancy.as_str() != "default") {
        return Err(Refusal::not_simulated("dedicated tenancy"));
    }
    let block = valid_block(cidr(required(&request.cidr_block, "cidrBlock")?, "cidrBlock")?)?;
    let tags = tagging::on_create::<Vpc>(&cx.env, &request.tag_specifications)?;
    let vpc = cx.ec2.vpcs.insert(&cx.env, &mut cx.ids, tags, Vpc::new(block));
    furnish(cx, &vpc.id);
    Ok(api::CreateVpcOutput {
        vpc: Some(api::Vpc { state: Some("pending".into()), ..render(&cx.env, &vpc) }),
    })
}

pub fn describe(cx: &mut Cx, request: api::DescribeVpcs) -> Reply<api::DescribeVpcsOutput> {
    let query = Query {
        ids: &request.vpc_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (vpcs, next_token) = cx.ec2.vpcs.describe(&cx.env, query, |vpc| render(&cx.env, vpc))?;
    Ok(api::DescribeVpcsOutput { vpcs, next_token })
}

/// Model, DeleteVpc: everything must be gone but the default group and the main route table.
pub fn delete(cx: &mut Cx, request: api::DeleteVpc) -> Reply<api::DeleteVpcOutput> {
    let (ec2, id) = (&mut *cx.ec2, required(&request.vpc_id, "vpcId")?);
    ec2.vpcs.find(&cx.env, id)?;
    let in_use = ec2.subnets.iter().any(|subnet| subnet.vpc == *id)
        || ec2.has_gateway(id)
        || ec2.endpoints.iter().any(|endpoint| endpoint.vpc == *id)
        || ec2.groups.iter().any(|group| group.vpc == *id && !group.is_default())
        || ec2.route_tables.iter().any(|table| table.vpc == *id && !table.is_main());
    ensure!(!in_use, DEPENDENCY, "The vpc '{id}' has dependencies and cannot be deleted.");
    ec2.groups.retain(|group| group.vpc != *id);
    ec2.route_tables.retain(|table| table.vpc != *id);
    ec2.vpcs.remove(id);
    crate::discovery::note_vpc_deleted(cx, id);
    Ok(Default::default())
}

pub fn describe_attribute(
    cx: &mut Cx,
    request: api::DescribeVpcAttribute,
) -> Reply<api::DescribeVpcAttributeOutput> {
    let vpc = cx.ec2.vpcs.find(&cx.env, required(&request.vpc_id, "vpcId")?)?;
    let value = |on| Some(api::AttributeBooleanValue { value: Some(on) });
    let mut output = api::DescribeVpcAttributeOutput { vpc_id: Some(vpc.id.clone()), ..Default::default() };
    match required(&request.attribute, "attribute")?.as_str() {
        "enableDnsSupport" => output.enable_dns_support = value(vpc.dns_support),
        "enableDnsHostnames" => output.enable_dns_hostnames = value(vpc.dns_hostnames),
        "enableNetworkAddressUsageMetrics" => {
            output.enable_network_address_usage_metrics = value(vpc.usage_metrics)
        }
        other => refuse!(INVALID, "Value ({other}) for parameter attribute is invalid. Unknown attribute."),
    }
    Ok(output)
}

/// Model, ModifyVpcAttribute.EnableDnsHostnames: each attribute takes a request of its own.
pub fn modify_attribute(
    cx: &mut Cx,
    request: api::ModifyVpcAttribute,
) -> Reply<api::ModifyVpcAttributeOutput> {
    let vpc = cx.ec2.vpcs.find_mut(&cx.env, required(&request.vpc_id, "vpcId")?)?;
    let attributes = [
        request.enable_dns_support,
        request.enable_dns_hostnames,
        request.enable_network_address_usage_metrics,
    ];
    match attributes.map(|attribute| attribute?.value) {
        [Some(on), None, None] => vpc.dns_support = on,
        [None, Some(on), None] => vpc.dns_hostnames = on,
        [None, None, Some(on)] => vpc.usage_metrics = on,
        [None, None, None] => refuse!(COMBINATION, "No attributes specified."),
        _ => refuse!(COMBINATION, "Fields for multiple attribute types specified"),
    }
    Ok(Default::default())
}

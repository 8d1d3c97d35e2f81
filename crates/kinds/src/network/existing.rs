//! Existing VPCs, groups and prefix lists, and the services that endpoints lead to.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, List, ec2, only, service_quotas};
use ecsmith_ecs::network::route_tables::default_target;
use ecsmith_ecs::network::{Permission, filter};
use ecsmith_ecs::{Ec2Id, Site, read_tags, text};
use ecsmith_engine::{Claim, Link, Resource};
use futures_util::try_join;

use super::guest_rule::GuestRule;
use super::read::read_vpc;
use super::security_group::SecurityGroup;
use crate::Referent;
use crate::existing::Role;

pub struct Vpc {
    pub blocks: Vec<String>,
    pub subnets: BTreeMap<String, Subnet>,
    /// Whether private DNS names resolve in it.
    pub has_dns: bool,
}

pub struct Subnet {
    pub zone: String,
    pub exit: Exit,
}

/// Where a subnet's default route leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    InternetGateway,
    /// NAT, a transit gateway, or an endpoint for S3 that may have others beside it.
    Other,
    Nowhere,
    /// The owner of a shared subnet need not show its routes.
    Unknown,
}

impl Referent for Vpc {
    const NOUN: &'static str = "VPC";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let filters = || List::from([filter("vpc-id", [id])]);
        let (vpcs, subnets, tables) = try_join!(
            aws.all(only!(ec2::DescribeVpcs { filters: filters() })),
            aws.all(only!(ec2::DescribeSubnets { filters: filters() })),
            aws.all(only!(ec2::DescribeRouteTables { filters: filters() })),
        )?;
        let Some(vpc) = vpcs.vpcs.first() else { return Ok(None) };
        let associated = vpc.cidr_block_association_set.iter().filter(|block| {
            block
                .cidr_block_state
                .as_ref()
                .is_none_or(|it| it.state == Some(ec2::VpcCidrBlockStateCode::Associated))
        });
        let mut blocks: Vec<_> =
            associated.filter_map(|it| it.cidr_block.clone()).chain(vpc.cidr_block.clone()).collect();
        blocks.sort();
        blocks.dedup();
        let subnets = subnets.subnets.iter().map(|subnet| {
            let zone = text(&subnet.availability_zone).to_owned();
            (
                text(&subnet.subnet_id).to_owned(),
                Subnet { zone, exit: exit(&subnet.subnet_id, &tables.route_tables) },
            )
        });
        // It only decides a warning, and only a VPC's owner may read it.
        let has_dns = read_vpc(aws, vpc).await.map_or(true, |vpc| vpc.dns_support && vpc.dns_hostnames);
        Ok(Some(Self { blocks, subnets: subnets.collect(), has_dns }))
    }
}

fn exit(subnet: &Option<String>, tables: &[ec2::RouteTable]) -> Exit {
    let with = |is_it: &dyn Fn(&ec2::RouteTableAssociation) -> bool| {
        tables.iter().find(|table| table.associations.iter().any(is_it))
    };
    let Some(table) = with(&|tie| tie.subnet_id == *subnet).or_else(|| with(&|tie| tie.main == Some(true)))
    else {
        return Exit::Unknown;
    };
    match default_target(table) {
        Some(target) if Ec2Id::InternetGateway.is(target) => Exit::InternetGateway,
        None if table.routes.iter().all(|route| route.destination_prefix_list_id.is_none()) => Exit::Nowhere,
        _ => Exit::Other,
    }
}

pub struct Group {
    pub vpc: String,
    pub is_ours: bool,
}

impl Referent for Group {
    const NOUN: &'static str = "security group";

    async fn find(aws: &Aws, site: &Site, id: &str) -> Result<Option<Self>, Error> {
        let request = only!(ec2::DescribeSecurityGroups { filters: [filter("group-id", [id])] });
        Ok(aws.all(request).await?.security_groups.first().map(|group| Self {
            vpc: text(&group.vpc_id).to_owned(),
            is_ours: site.owner.owns(SecurityGroup::KIND, &read_tags(&group.tags)),
        }))
    }
}

/// The inbound rules of a group, each with whose it is.
pub struct Ingress(pub Vec<(Permission, Claim)>);

impl Referent for Ingress {
    const NOUN: &'static str = "security group";

    async fn find(aws: &Aws, site: &Site, group: &str) -> Result<Option<Self>, Error> {
        let filters = [filter("group-id", [group])];
        let reply = aws.all(only!(ec2::DescribeSecurityGroupRules { filters })).await?;
        let inbound = reply.security_group_rules.iter().filter(|rule| rule.is_egress != Some(true));
        let rules = inbound.map(|rule| {
            let permission = Permission::of_rule(rule, |id| Link::to(id));
            (permission, site.owner.claim(GuestRule::KIND, &read_tags(&rule.tags)))
        });
        Ok(Some(Self(rules.collect())))
    }
}

/// Found by its id, or by its name.
pub struct PrefixList {
    pub id: String,
    /// How many of a group's rules one that names it counts as.
    pub weight: usize,
}

/// Of AWS's own lists, by how their names end (Amazon VPC User Guide, "AWS-managed prefix list weight").
const WEIGHTS: [(&str, usize); 5] = [
    ("cloudfront.origin-facing", 55),
    ("route53-healthchecks", 25),
    ("vpc-lattice", 10),
    ("groundstation", 5),
    ("ec2-instance-connect", 2),
];

/// How many rules a security group takes each way. It is found by its quota's code.
pub struct RuleQuota(pub usize);

impl Referent for RuleQuota {
    const NOUN: &'static str = "quota";

    async fn find(aws: &Aws, _: &Site, code: &str) -> Result<Option<Self>, Error> {
        let (service_code, quota_code) = (Some("vpc".to_owned()), Some(code.to_owned()));
        let reply = aws.call(only!(service_quotas::GetServiceQuota { service_code, quota_code })).await?;
        Ok(reply.quota.and_then(|quota| Some(Self(quota.value? as usize))))
    }
}

impl Referent for PrefixList {
    const NOUN: &'static str = "prefix list";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let by = if Ec2Id::PrefixList.is(id) { "prefix-list-id" } else { "prefix-list-name" };
        let request = only!(ec2::DescribeManagedPrefixLists { filters: [filter(by, [id])] });
        Ok(aws.all(request).await?.prefix_lists.into_iter().find_map(|list| {
            let of_aws = WEIGHTS.iter().find(|(end, _)| text(&list.prefix_list_name).ends_with(end));
            let own = list.max_entries.map(|most| most.unsigned_abs() as usize);
            Some(Self {
                id: list.prefix_list_id?,
                weight: own.or(of_aws.map(|(_, weight)| *weight)).unwrap_or(1),
            })
        }))
    }
}

/// Found by its short name, such as `ecr.api`.
pub struct EndpointService {
    pub name: String,
    pub zones: Vec<String>,
}

impl EndpointService {
    pub fn usual_name(site: &Site, short: &str) -> String {
        format!("com.amazonaws.{}.{short}", site.region)
    }
}

impl Referent for EndpointService {
    const NOUN: &'static str = "endpoint service";
    const FIX: &'static str =
        "`aws ec2 describe-vpc-endpoint-services` lists them; leave out `com.amazonaws.REGION.`";
    const ROLE: Role = Role::Needed;

    /// In China, some of the names start with `cn.`.
    async fn find(aws: &Aws, site: &Site, short: &str) -> Result<Option<Self>, Error> {
        let usual = Self::usual_name(site, short);
        let filters = [filter("service-name", [format!("cn.{usual}"), usual.clone()])];
        let reply = aws.all(only!(ec2::DescribeVpcEndpointServices { filters })).await?;
        let found =
            reply.service_details.into_iter().filter(|service| text(&service.service_name).ends_with(&usual));
        Ok(found.min_by_key(|service| text(&service.service_name).len()).map(|service| Self {
            name: text(&service.service_name).to_owned(),
            zones: service.availability_zones.into_vec(),
        }))
    }
}

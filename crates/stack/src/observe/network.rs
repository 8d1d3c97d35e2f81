//! The stack's VPC and all that is in it, its own or not.

use ecsmith_aws::{Aws, Error, List, ec2};
use ecsmith_engine::{Observed, Owner};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::obstacles::is_guard_dutys;
use crate::resources::network::elastic_ip::LiveElasticIp;
use crate::resources::network::route_table::{self, Association};
use crate::resources::network::security_group::{self, LiveSecurityGroup};
use crate::resources::network::{filter, nat_gateway, stack_filter};
use crate::resources::{
    ElasticIp, InternetGateway, NatGateway, RouteTable, SecurityGroup, Subnet, Vpc, read_tags,
};
use crate::{Site, text};

#[derive(Default)]
pub struct Network {
    pub vpcs: Observed<Vpc>,
    pub subnets: Observed<Subnet>,
    pub internet_gateways: Observed<InternetGateway>,
    pub elastic_ips: Observed<ElasticIp>,
    pub nat_gateways: Observed<NatGateway>,
    pub route_tables: Observed<RouteTable>,
    pub security_groups: Observed<SecurityGroup>,
    /// Those of every table in the VPC.
    pub(crate) associations: Vec<Association>,
    pub(super) guard_duty_groups: Vec<ec2::SecurityGroup>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Public,
    Private,
}

impl Tier {
    /// The name of the tier's subnet, or route table, in a zone.
    pub(crate) fn name_in(self, zone: &str) -> String {
        match self {
            Self::Public => format!("public.{zone}"),
            Self::Private => format!("private.{zone}"),
        }
    }
}

pub async fn network(aws: &Aws, site: &Site) -> Result<Network, Error> {
    let owner = &site.owner;
    let filters = || List::from([stack_filter(owner)]);
    let (vpcs, gateways, addresses) = try_join!(
        aws.all(ec2::DescribeVpcs { filters: filters(), ..Default::default() }),
        aws.all(ec2::DescribeInternetGateways { filters: filters(), ..Default::default() }),
        aws.call(ec2::DescribeAddresses { filters: filters(), ..Default::default() }),
    )?;

    let mut network = Network::default();
    for (vpc, live) in
        vpcs.vpcs.iter().zip(try_join_all(vpcs.vpcs.iter().map(|vpc| read_vpc(aws, vpc))).await?)
    {
        let id = text(&vpc.vpc_id);
        network.vpcs.add(owner, id, id, read_tags(&vpc.tags), Vec::new(), live);
    }
    for gateway in gateways.internet_gateways {
        let (id, vpc) = (
            text(&gateway.internet_gateway_id),
            gateway.attachments.iter().find_map(|tie| tie.vpc_id.clone()),
        );
        network.internet_gateways.add(
            owner,
            id,
            id,
            read_tags(&gateway.tags),
            Vec::from_iter(vpc.clone()),
            vpc,
        );
    }
    if !network.vpcs.owned.is_empty() {
        network.read_contents(aws, owner).await?;
    }
    for address in addresses.addresses {
        let id = text(&address.allocation_id);
        let user =
            network.nat_gateways.owned.iter().find(|gateway| gateway.holds.iter().any(|held| held == id));
        let vpc = user.and_then(|gateway| gateway.live.vpc_id.clone());
        let live = LiveElasticIp { public_ip: text(&address.public_ip).to_owned(), vpc };
        network.elastic_ips.add(owner, id, id, read_tags(&address.tags), Vec::new(), live);
    }
    Ok(network)
}

async fn read_vpc(aws: &Aws, vpc: &ec2::Vpc) -> Result<Vpc, Error> {
    let attribute = |name| {
        aws.call(ec2::DescribeVpcAttribute {
            vpc_id: vpc.vpc_id.clone(),
            attribute: Some(name),
            ..Default::default()
        })
    };
    let (support, hostnames) = try_join!(
        attribute(ec2::VpcAttributeName::EnableDnsSupport),
        attribute(ec2::VpcAttributeName::EnableDnsHostnames)
    )?;
    let is_on =
        |value: Option<ec2::AttributeBooleanValue>| value.and_then(|value| value.value).unwrap_or_default();
    Ok(Vpc {
        cidr: text(&vpc.cidr_block).to_owned(),
        dns_support: is_on(support.enable_dns_support),
        dns_hostnames: is_on(hostnames.enable_dns_hostnames),
    })
}

impl Network {
    pub fn subnet_ids(&self, tier: Tier) -> Vec<String> {
        let mut subnets: Vec<_> =
            self.subnets.owned.iter().filter(|found| found.name.starts_with(&tier.name_in(""))).collect();
        subnets.sort_by_key(|found| &found.name);
        subnets.into_iter().map(|found| found.id.clone()).collect()
    }

    pub(super) fn references(&self) -> impl Iterator<Item = &String> {
        (self
            .subnets
            .references()
            .chain(self.internet_gateways.references())
            .chain(self.nat_gateways.references()))
        .chain(self.route_tables.references().chain(self.security_groups.references()))
        .chain(self.associations.iter().map(|association| &association.table))
    }

    pub(super) fn table_of(&self, subnet: &str) -> Option<&String> {
        self.associations
            .iter()
            .find(|association| association.subnet == subnet)
            .map(|association| &association.table)
    }

    pub(super) fn gateway_of(&self, vpc: &Option<String>) -> Option<String> {
        self.internet_gateways
            .owned
            .iter()
            .find(|gateway| gateway.live == *vpc)
            .map(|gateway| gateway.id.clone())
    }

    async fn read_contents(&mut self, aws: &Aws, owner: &Owner) -> Result<(), Error> {
        let in_vpc = filter("vpc-id", self.vpcs.ids());
        let filters = || List::from([in_vpc.clone()]);
        let standing = [in_vpc.clone(), nat_gateway::standing_filter()].into();
        let (subnets, gateways, tables, groups) = try_join!(
            aws.all(ec2::DescribeSubnets { filters: filters(), ..Default::default() }),
            aws.all(ec2::DescribeNatGateways { filter: standing, ..Default::default() }),
            aws.all(ec2::DescribeRouteTables { filters: filters(), ..Default::default() }),
            aws.all(ec2::DescribeSecurityGroups { filters: filters(), ..Default::default() }),
        )?;
        self.associations = tables.route_tables.iter().flat_map(route_table::associations).collect();

        for subnet in subnets.subnets {
            let (id, cidr) = (text(&subnet.subnet_id), text(&subnet.cidr_block));
            let mut holds = Vec::from_iter(subnet.vpc_id.clone());
            let tags = read_tags(&subnet.tags);
            // Someone else's subnet may be getting its way out from one of our tables.
            if !owner.owns::<Subnet>(&tags) {
                holds.extend(self.table_of(id).cloned());
            }
            self.subnets.add(owner, cidr, id, tags, holds, subnet.clone());
        }
        for gateway in gateways.nat_gateways {
            let id = text(&gateway.nat_gateway_id);
            let places = [gateway.subnet_id.clone(), self.gateway_of(&gateway.vpc_id)].into_iter().flatten();
            let holds = nat_gateway::allocations(&gateway).cloned().chain(places).collect();
            self.nat_gateways.add(owner, id, id, read_tags(&gateway.tags), holds, gateway.clone());
        }
        // The main table and the default group come and go with the VPC.
        for table in tables
            .route_tables
            .iter()
            .filter(|table| !table.associations.iter().any(|tie| tie.main == Some(true)))
        {
            let id = text(&table.route_table_id);
            let holds = table
                .vpc_id
                .iter()
                .cloned()
                .chain(route_table::default_target(table).map(str::to_owned))
                .collect();
            // Someone else's subnet may use the table, and is no difference.
            let mut live = table.clone();
            live.associations.to_mut().retain(|tie| self.subnets.by_id(text(&tie.subnet_id)).is_some());
            self.route_tables.add(owner, id, id, read_tags(&table.tags), holds, live);
        }
        self.add_security_groups(owner, &groups.security_groups);
        Ok(())
    }

    fn add_security_groups(&mut self, owner: &Owner, groups: &[ec2::SecurityGroup]) {
        let named: Vec<_> = groups.iter().flat_map(security_group::peers).collect();
        for group in groups.iter().filter(|group| text(&group.group_name) != "default") {
            let (id, tags) = (text(&group.group_id), read_tags(&group.tags));
            if is_guard_dutys(&tags) {
                self.guard_duty_groups.push(group.clone());
                continue;
            }
            let peers: Vec<_> = security_group::peers(group).cloned().collect();
            let is_entangled = !peers.is_empty()
                && named.iter().any(|peer| *peer == id)
                && owner.owns::<SecurityGroup>(&tags);
            let holds =
                group.vpc_id.iter().cloned().chain(peers.into_iter().filter(|_| !is_entangled)).collect();
            let live = LiveSecurityGroup { group: group.clone(), is_entangled };
            self.security_groups.add(owner, text(&group.group_name), id, tags, holds, live);
        }
    }
}

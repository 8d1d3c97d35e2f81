//! The stack's VPC and all that is in it, its own or not; and its groups and rules in other VPCs.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, List, ec2, only};
use ecsmith_ecs::network::route_tables::{self, default_target};
use ecsmith_ecs::network::{Peer, Permission, endpoints, filter};
use ecsmith_ecs::{read_tags, text};
use ecsmith_engine::{Holds, Id, Link, Owner, Resource, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::elastic_ip::LiveElasticIp;
use super::endpoint::{self, Endpoint};
use super::guest_rule::{self, GuestRule};
use super::security_group::{self, LiveSecurityGroup, SecurityGroup};
use super::subnet::Subnet;
use super::vpc::Vpc;
use super::{Network, nat_gateway, stack_filter};
use crate::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Public,
    Private,
}

impl Tier {
    /// The name of the tier's subnet, or route table, in a zone.
    pub fn name_in(self, zone: &str) -> String {
        match self {
            Self::Public => format!("public.{zone}"),
            Self::Private => format!("private.{zone}"),
        }
    }
}

pub(super) async fn read(scope: &Scope<'_>) -> Result<Network, Error> {
    let (aws, owner) = (scope.aws, &scope.site.owner);
    let filters = || List::from([stack_filter(owner)]);
    let (vpcs, gateways, addresses, groups, guest_rules) = try_join!(
        aws.all(only!(ec2::DescribeVpcs { filters: filters() })),
        aws.all(only!(ec2::DescribeInternetGateways { filters: filters() })),
        aws.call(only!(ec2::DescribeAddresses { filters: filters() })),
        aws.all(only!(ec2::DescribeSecurityGroups { filters: filters() })),
        read_guest_rules(scope),
    )?;

    let mut network = Network::default();
    for (vpc, live) in
        vpcs.vpcs.iter().zip(try_join_all(vpcs.vpcs.iter().map(|vpc| read_vpc(aws, vpc))).await?)
    {
        let id = text(&vpc.vpc_id);
        network.vpcs.add(owner, id, id, read_tags(&vpc.tags), Holds::default(), live);
    }
    for gateway in gateways.internet_gateways {
        let (id, vpc) = (
            text(&gateway.internet_gateway_id),
            gateway.attachments.iter().find_map(|tie| tie.vpc_id.clone()),
        );
        network.internet_gateways.add(owner, id, id, read_tags(&gateway.tags), Holds::of(&vpc), vpc);
    }
    let mut in_use: BTreeSet<_> =
        groups.security_groups.into_iter().filter_map(|group| group.vpc_id).collect();
    in_use.extend(network.vpcs.ids().iter().map(String::from));
    let (groups, ()) = try_join!(read_groups(aws, in_use), network.read_contents(aws, owner))?;
    network.add_security_groups(owner, &groups, &guest_rules);
    network.add_guest_rules(owner, guest_rules);
    for address in addresses.addresses {
        let id = text(&address.allocation_id);
        let user = network.nat_gateways.owned.iter().find(|gateway| gateway.holds.has(id));
        let vpc = user.and_then(|gateway| gateway.live.vpc_id.clone());
        let live = LiveElasticIp { public_ip: text(&address.public_ip).to_owned(), vpc };
        network.elastic_ips.add(owner, id, id, read_tags(&address.tags), Holds::default(), live);
    }
    Ok(network)
}

/// Everyone's, since any of them may name one of the stack's.
async fn read_groups(aws: &Aws, vpcs: BTreeSet<String>) -> Result<Vec<ec2::SecurityGroup>, Error> {
    if vpcs.is_empty() {
        return Ok(Vec::new());
    }
    let request = only!(ec2::DescribeSecurityGroups { filters: [filter("vpc-id", vpcs)] });
    Ok(aws.all(request).await?.security_groups.into_vec())
}

/// The stack's own, and all those of the groups that it means to add one to.
async fn read_guest_rules(scope: &Scope<'_>) -> Result<Vec<ec2::SecurityGroupRule>, Error> {
    let hosts: BTreeSet<_> =
        scope.desired.network.guest_rules.iter().map(|wanted| &wanted.settings.group).collect();
    let filters = [stack_filter(&scope.site.owner)]
        .into_iter()
        .chain((!hosts.is_empty()).then(|| filter("group-id", hosts)));
    let reads =
        filters.map(|filter| scope.aws.all(only!(ec2::DescribeSecurityGroupRules { filters: [filter] })));
    let rules = try_join_all(reads).await?.into_iter().flat_map(|reply| reply.security_group_rules);
    let inbound = rules.filter(|rule| rule.is_egress != Some(true));
    Ok(inbound
        .map(|rule| (rule.security_group_rule_id.clone(), rule))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect())
}

pub(crate) async fn read_vpc(aws: &Aws, vpc: &ec2::Vpc) -> Result<Vpc, Error> {
    let attribute =
        |name| aws.call(only!(ec2::DescribeVpcAttribute { vpc_id: &vpc.vpc_id, attribute: name }));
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
    pub fn subnet_ids(&self, tier: Tier) -> Vec<Id> {
        let mut subnets: Vec<_> =
            self.subnets.owned.iter().filter(|found| found.name.starts_with(&tier.name_in(""))).collect();
        subnets.sort_by_key(|found| &found.name);
        subnets.into_iter().map(|found| found.id.clone()).collect()
    }

    pub(super) fn table_of(&self, subnet: &str) -> Option<&Id> {
        self.associations
            .iter()
            .find(|association| association.subnet == subnet)
            .map(|association| &association.table)
    }

    pub(crate) fn gateway_of(&self, vpc: &Option<String>) -> Option<Id> {
        self.internet_gateways
            .owned
            .iter()
            .find(|gateway| gateway.live == *vpc)
            .map(|gateway| gateway.id.clone())
    }

    async fn read_contents(&mut self, aws: &Aws, owner: &Owner) -> Result<(), Error> {
        if self.vpcs.owned.is_empty() {
            return Ok(());
        }
        let in_vpc = filter("vpc-id", self.vpcs.ids());
        let filters = || List::from([in_vpc.clone()]);
        let standing = [in_vpc.clone(), nat_gateway::standing_filter()];
        let (subnets, gateways, tables, endpoints) = try_join!(
            aws.all(only!(ec2::DescribeSubnets { filters: filters() })),
            aws.all(only!(ec2::DescribeNatGateways { filter: standing })),
            aws.all(only!(ec2::DescribeRouteTables { filters: filters() })),
            aws.all(only!(ec2::DescribeVpcEndpoints { filters: filters() })),
        )?;
        self.associations = tables.route_tables.iter().flat_map(route_tables::associations).collect();

        for subnet in subnets.subnets {
            let (id, cidr) = (text(&subnet.subnet_id), text(&subnet.cidr_block));
            let mut holds = Holds::of(subnet.vpc_id.clone());
            let tags = read_tags(&subnet.tags);
            // Someone else's subnet may be getting its way out from one of our tables.
            if !owner.owns(Subnet::KIND, &tags) {
                holds.extend(self.table_of(id).cloned());
            }
            self.subnets.add(owner, cidr, id, tags, holds, subnet.clone());
        }
        for gateway in gateways.nat_gateways {
            let id = text(&gateway.nat_gateway_id);
            let mut holds = Holds::of(nat_gateway::allocations(&gateway).chain(&gateway.subnet_id));
            holds.extend(self.gateway_of(&gateway.vpc_id));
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
                .chain(route_tables::default_target(table).map(str::to_owned))
                .collect();
            // Someone else's subnet may use the table, and is no difference.
            let mut live = table.clone();
            live.associations.to_mut().retain(|tie| self.subnets.by_id(text(&tie.subnet_id)).is_some());
            self.route_tables.add(owner, id, id, read_tags(&table.tags), holds, live);
        }
        for found in endpoints.vpc_endpoints.into_iter().filter(|found| endpoints::state(found) != "deleted")
        {
            let (id, tags) = (text(&found.vpc_endpoint_id).to_owned(), read_tags(&found.tags));
            if owner.owns(Endpoint::KIND, &tags) {
                self.endpoints.add(owner, &id, &id, tags, endpoint::holds(&found), found);
            } else {
                self.other_endpoints.push(found);
            }
        }
        Ok(())
    }

    fn add_guest_rules(&mut self, owner: &Owner, rules: Vec<ec2::SecurityGroupRule>) {
        for rule in rules {
            let link = |id: &str| {
                self.security_groups.by_id(id).map_or(Link::to(id), |ours| SecurityGroup::link(&ours.name))
            };
            let name = guest_rule::name(text(&rule.group_id), &Permission::of_rule(&rule, link));
            let (id, tags) = (text(&rule.security_group_rule_id).to_owned(), read_tags(&rule.tags));
            let holds = Holds::of(peer_of(&rule).filter(|_| owner.owns(GuestRule::KIND, &tags)));
            self.guest_rules.add(owner, &name, &id, tags, holds, rule);
        }
    }

    fn add_security_groups(
        &mut self,
        owner: &Owner,
        groups: &[ec2::SecurityGroup],
        guest_rules: &[ec2::SecurityGroupRule],
    ) {
        self.vpc_of_group =
            groups.iter().filter_map(|group| group.group_id.clone().zip(group.vpc_id.clone())).collect();
        let ours = guest_rules.iter().filter(|rule| owner.owns(GuestRule::KIND, &read_tags(&rule.tags)));
        let ours: Vec<_> = ours.filter_map(|rule| Some((text(&rule.group_id), peer_of(rule)?))).collect();
        let named: Vec<_> = groups.iter().flat_map(security_group::peers).collect();
        for group in groups.iter().filter(|group| text(&group.group_name) != "default") {
            let (id, tags) = (text(&group.group_id), read_tags(&group.tags));
            if is_guard_dutys(&tags) {
                self.guard_duty_groups.push(group.clone());
                continue;
            }
            // A rule that the stack added goes before the group that it names.
            let peers =
                security_group::peers(group).filter(|peer| !ours.contains(&(id, String::clone(peer))));
            let peers: Vec<_> = peers.cloned().collect();
            let is_entangled = !peers.is_empty()
                && named.iter().any(|peer| *peer == id)
                && owner.owns(SecurityGroup::KIND, &tags);
            let holds =
                group.vpc_id.iter().cloned().chain(peers.into_iter().filter(|_| !is_entangled)).collect();
            let live = LiveSecurityGroup { group: group.clone(), is_entangled };
            self.security_groups.add(owner, text(&group.group_name), id, tags, holds, live);
        }
    }
}

/// The group that a rule admits.
pub(crate) fn peer_of(rule: &ec2::SecurityGroupRule) -> Option<String> {
    match Permission::of_rule(rule, |id| Link::to(id)).peer {
        Peer::Group(group) => Some(group.to_string()),
        _ => None,
    }
}

/// The route tables between the internet and any subnets among `ids`, those of NAT gateways included,
/// and the VPC's endpoints.
pub(crate) fn ways_out(network: &Network, ids: &Holds) -> Vec<Id> {
    let nat_table = |table: &Id| {
        let gateway =
            network.nat_gateways.by_id(default_target(&network.route_tables.by_id(table)?.live)?)?;
        network.table_of(text(&gateway.live.subnet_id))
    };
    let tables = ids.iter().filter_map(|id| network.table_of(id));
    let mut ways: Vec<_> =
        tables.flat_map(|table| [Some(table), nat_table(table)]).flatten().cloned().collect();
    if !ways.is_empty() {
        ways.extend(network.endpoints.ids());
    }
    ways
}

pub(crate) fn is_guard_dutys(tags: &Tags) -> bool {
    tags.get("GuardDutyManaged").is_some_and(|value| value == "true")
}

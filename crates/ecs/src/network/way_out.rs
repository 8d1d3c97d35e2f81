//! Whether a host or a task can reach the internet, read from its VPC.

use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_engine::Ids;
use futures_util::try_join;

use super::permission::Permission;
use super::{endpoints, filter, route_tables};
use crate::{Ec2Id, text};

const HTTPS: i32 = 443;

/// By id, the security groups that need not be read again.
type KnownGroups = std::collections::BTreeMap<String, ec2::SecurityGroup>;

pub struct Network {
    endpoints: Vec<ec2::VpcEndpoint>,
    tables: Vec<ec2::RouteTable>,
}

/// Where a host's or a task's traffic starts.
pub struct Place {
    pub noun: &'static str,
    pub subnet: String,
    pub has_public_address: bool,
    pub groups: Vec<String>,
}

impl Place {
    pub fn of_host(instance: &ec2::Instance) -> Self {
        Self {
            noun: "host",
            subnet: text(&instance.subnet_id).to_owned(),
            has_public_address: instance.public_ip_address.is_some(),
            groups: instance.security_groups.iter().filter_map(|group| group.group_id.clone()).collect(),
        }
    }
}

impl Network {
    pub async fn read(aws: &Aws, vpc: &str) -> Result<Self, Error> {
        let in_vpc = || [filter("vpc-id", [vpc])];
        let (endpoints, tables) = try_join!(
            aws.all(only!(ec2::DescribeVpcEndpoints { filters: in_vpc() })),
            aws.all(only!(ec2::DescribeRouteTables { filters: in_vpc() })),
        )?;
        Ok(Self { endpoints: endpoints.vpc_endpoints.into_vec(), tables: tables.route_tables.into_vec() })
    }

    /// `service` is a short name, such as `ecr.dkr`.
    pub fn has_endpoint(&self, service: &str) -> bool {
        let mut standing = self.endpoints.iter().filter(|it| !endpoints::state(it).starts_with("delet"));
        standing.any(|it| text(&it.service_name).ends_with(&format!(".{service}")))
    }

    /// Where the subnet's default route leads, unless that has gone.
    pub fn exit(&self, subnet: &str) -> Option<&str> {
        let tied = |test: &dyn Fn(&ec2::RouteTableAssociation) -> bool| {
            self.tables.iter().find(|table| table.associations.iter().any(test))
        };
        let table =
            tied(&|tie| text(&tie.subnet_id) == subnet).or_else(|| tied(&|tie| tie.main == Some(true)))?;
        let target = route_tables::default_target(table)?;
        let is_detached = |route: &ec2::Route| {
            text(&route.gateway_id) == target && route.state == Some(ec2::RouteState::Blackhole)
        };
        (!table.routes.iter().any(is_detached)).then_some(target)
    }

    /// What cuts `place` off from the internet, if anything does.
    pub async fn cut(&self, aws: &Aws, place: &Place, known: &KnownGroups) -> Result<Option<String>, Error> {
        let subnet = &place.subnet;
        Ok(Some(match self.exit(subnet) {
            None => format!("{subnet} has no default route"),
            Some(target) if Ec2Id::InternetGateway.is(target) && !place.has_public_address => {
                format!("{subnet} is public, and the {} has no public address", place.noun)
            }
            Some(target) if Ec2Id::NatGateway.is(target) => {
                let request =
                    only!(ec2::DescribeNatGateways { filter: [filter("nat-gateway-id", [target])] });
                let gateway = aws.call(request).await?.nat_gateways.into_iter().next().unwrap_or_default();
                match (gateway.state, self.exit(text(&gateway.subnet_id))) {
                    (Some(ec2::NatGatewayState::Available), Some(_)) => {
                        return place.closed_groups(aws, known).await;
                    }
                    (Some(ec2::NatGatewayState::Available), None) => {
                        format!("the subnet of {target} has no default route")
                    }
                    _ => format!("{subnet} routes to {target}, which is not available"),
                }
            }
            Some(_) => return place.closed_groups(aws, known).await,
        }))
    }
}

impl Place {
    pub async fn closed_groups(&self, aws: &Aws, known: &KnownGroups) -> Result<Option<String>, Error> {
        // With none, a task has the VPC's default group.
        if self.groups.is_empty() {
            return Ok(None);
        }
        let request = only!(ec2::DescribeSecurityGroups { group_ids: self.groups.clone() });
        let groups = match self.groups.iter().map(|id| known.get(id).cloned()).collect() {
            Some(groups) => groups,
            None => aws.call(request).await?.security_groups.into_vec(),
        };
        let mut egress =
            groups.iter().flat_map(|group| Permission::read(&group.ip_permissions_egress, &Ids::default()));
        Ok((!egress.any(|rule| rule.covers_tcp(HTTPS)))
            .then(|| "its security groups let no HTTPS out".to_owned()))
    }
}

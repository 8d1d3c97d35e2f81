//! Route tables, as EC2 lists them.

use ecsmith_aws::ec2;
use ecsmith_engine::Id;

use crate::text;

pub const ANYWHERE: &str = "0.0.0.0/0";

/// A subnet's tie to a route table.
pub struct Association {
    pub id: Id,
    pub subnet: Id,
    pub table: Id,
}

pub fn associations(table: &ec2::RouteTable) -> impl Iterator<Item = Association> {
    table.associations.iter().filter_map(|association| {
        Some(Association {
            id: association.route_table_association_id.as_ref()?.into(),
            subnet: association.subnet_id.as_ref()?.into(),
            table: table.route_table_id.as_ref()?.into(),
        })
    })
}

pub fn default_target(table: &ec2::RouteTable) -> Option<&str> {
    let route = table.routes.iter().find(|route| text(&route.destination_cidr_block) == ANYWHERE)?;
    let targets = [
        &route.nat_gateway_id,
        &route.gateway_id,
        &route.transit_gateway_id,
        &route.network_interface_id,
        &route.vpc_peering_connection_id,
    ];
    Some(targets.into_iter().find_map(Option::as_deref).unwrap_or("another target"))
}

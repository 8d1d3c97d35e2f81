//! The routes in a route table.

use ecsmith_aws::{List, ec2 as api};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::route_tables::RouteTable;
use super::table::Entry;
use super::{COMBINATION, Ec2, INVALID, cidr, required};
use crate::context::Cx;
use crate::refusal::Reply;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hop {
    Gateway(String),
    Nat(String),
}

impl Hop {
    pub fn gateway(&self) -> Option<String> {
        if let Self::Gateway(id) = self { Some(id.clone()) } else { None }
    }

    pub fn nat(&self) -> Option<String> {
        if let Self::Nat(id) = self { Some(id.clone()) } else { None }
    }

    /// Model, Route.State: a route whose target is gone or detached is a black hole.
    pub fn is_active(&self, ec2: &Ec2, vpc: &str) -> bool {
        match self {
            Self::Gateway(id) => {
                ec2.gateways.get(id).is_some_and(|gateway| gateway.vpc.as_deref() == Some(vpc))
            }
            Self::Nat(id) => ec2.nats.get(id).is_some_and(|nat| nat.exists()),
        }
    }
}

pub fn render(ec2: &Ec2, table: &Entry<RouteTable>) -> List<api::Route> {
    let local = api::Route {
        destination_cidr_block: ec2.vpcs.get(&table.vpc).map(|vpc| vpc.cidr.to_string()),
        gateway_id: Some("local".into()),
        origin: Some("CreateRouteTable".into()),
        state: Some("active".into()),
        ..Default::default()
    };
    let added = table.routes.iter().map(|(destination, hop)| api::Route {
        destination_cidr_block: Some(destination.to_string()),
        gateway_id: hop.gateway(),
        nat_gateway_id: hop.nat(),
        origin: Some("CreateRoute".into()),
        state: Some(if hop.is_active(ec2, &table.vpc) { "active" } else { "blackhole" }.into()),
        ..Default::default()
    });
    // Guide, "Gateway endpoints": each adds a route to its service's prefix list.
    let endpoints = ec2.endpoints.iter().filter(|endpoint| endpoint.route_tables.contains(&table.id));
    let to_services = endpoints.map(|endpoint| api::Route {
        destination_prefix_list_id: ec2.prefix_list_of(endpoint.short_name()).map(|list| list.id.clone()),
        gateway_id: Some(endpoint.id.clone()),
        origin: Some("CreateRoute".into()),
        state: Some("active".into()),
        ..Default::default()
    });
    std::iter::once(local).chain(added).chain(to_services).collect()
}

/// The route that a request names, and whether it is the local one.
fn locate<'a>(
    cx: &Cx,
    table: &'a Option<String>,
    destination: &Option<String>,
) -> Reply<(&'a str, Ipv4Net, bool)> {
    let id = required(table, "routeTableId")?;
    let vpc = cx.ec2.vpcs.find(&cx.env, &cx.ec2.route_tables.find(&cx.env, id)?.vpc)?;
    let destination = cidr(required(destination, "destinationCidrBlock")?, "destinationCidrBlock")?;
    Ok((id, destination, vpc.cidr.contains(&destination)))
}

/// Model, CreateRoute: exactly one target. Reported texts.
fn hop(cx: &Cx, table: &str, gateway: &Option<String>, nat: &Option<String>) -> Reply<Hop> {
    let (hop, id, vpc) = match (gateway, nat) {
        (Some(id), None) => {
            let found = cx.ec2.gateways.find(&cx.env, id);
            let gateway = found
                .map_err(|_| refusal!("InvalidGatewayID.NotFound", "The gateway ID '{id}' does not exist"))?;
            (Hop::Gateway(id.clone()), id, gateway.vpc.as_ref())
        }
        (None, Some(id)) => {
            let found = cx.ec2.nats.find(&cx.env, id).ok().filter(|nat| nat.exists());
            let nat = found.ok_or_else(|| {
                refusal!("InvalidNatGatewayID.NotFound", "The natGateway ID '{id}' does not exist")
            })?;
            (Hop::Nat(id.clone()), id, Some(&nat.vpc))
        }
        _ => refuse!(
            COMBINATION,
            "The request must contain exactly one of gatewayId, natGatewayId or another target"
        ),
    };
    let same_network = vpc == Some(&cx.ec2.route_tables.find(&cx.env, table)?.vpc);
    ensure!(
        same_network,
        INVALID,
        "route table {table} and network gateway {id} belong to different networks"
    );
    Ok(hop)
}

pub fn create(cx: &mut Cx, request: api::CreateRoute) -> Reply<api::CreateRouteOutput> {
    not_simulated!(request => destination_prefix_list_id, destination_ipv6_cidr_block, vpc_endpoint_id,
        transit_gateway_id, local_gateway_id, carrier_gateway_id, core_network_arn, odb_network_arn,
        egress_only_internet_gateway_id, instance_id, network_interface_id, vpc_peering_connection_id);
    let (id, destination, local) = locate(cx, &request.route_table_id, &request.destination_cidr_block)?;
    let hop = hop(cx, id, &request.gateway_id, &request.nat_gateway_id)?;
    ensure!(
        !local,
        INVALID,
        "The destination CIDR block {destination} is equal to or more specific than one of this VPC's CIDR \
         blocks."
    );
    let existing =
        cx.ec2.route_tables.find_mut(&cx.env, id)?.routes.entry(destination).or_insert_with(|| hop.clone());
    // Unverified: repeating a route with the same target succeeds.
    ensure!(*existing == hop, "RouteAlreadyExists", "The route identified by {destination} already exists.");
    Ok(api::CreateRouteOutput { r#return: Some(true) })
}

pub fn replace(cx: &mut Cx, request: api::ReplaceRoute) -> Reply<api::ReplaceRouteOutput> {
    not_simulated!(request => destination_prefix_list_id, destination_ipv6_cidr_block, vpc_endpoint_id,
        local_target, transit_gateway_id, local_gateway_id, carrier_gateway_id, core_network_arn,
        odb_network_arn, egress_only_internet_gateway_id, instance_id, network_interface_id,
        vpc_peering_connection_id);
    let (id, destination, _) = locate(cx, &request.route_table_id, &request.destination_cidr_block)?;
    let hop = hop(cx, id, &request.gateway_id, &request.nat_gateway_id)?;
    let Some(route) = cx.ec2.route_tables.find_mut(&cx.env, id)?.routes.get_mut(&destination) else {
        refuse!(
            INVALID,
            "There is no route defined for '{destination}' in the route table. Use CreateRoute instead."
        );
    };
    *route = hop;
    Ok(Default::default())
}

pub fn delete(cx: &mut Cx, request: api::DeleteRoute) -> Reply<api::DeleteRouteOutput> {
    not_simulated!(request => destination_prefix_list_id, destination_ipv6_cidr_block);
    let (id, destination, local) = locate(cx, &request.route_table_id, &request.destination_cidr_block)?;
    ensure!(!local, INVALID, "cannot remove local route {destination} in route table {id}");
    let removed = cx.ec2.route_tables.find_mut(&cx.env, id)?.routes.remove(&destination).is_some();
    ensure!(
        removed,
        "InvalidRoute.NotFound",
        "no route with destination-cidr-block {destination} in route table {id}"
    );
    Ok(Default::default())
}

//! Creating and changing an endpoint. Reported texts.

use ecsmith_aws::ec2 as api;

use super::services::Offer;
use super::{Endpoint, place, render};
use crate::context::Cx;
use crate::delays;
use crate::ec2::{Event, prefix_lists, required, tagging};
use crate::refusal::{Refusal, Reply};
use crate::text::first_duplicate;

const INVALID: &str = "InvalidParameter";

/// `own` is the endpoint's id, once it has one.
fn check(cx: &Cx, own: &str, endpoint: &Endpoint, subnets: &[String]) -> Reply<()> {
    let offer = Offer::find(&cx.env, &endpoint.service, endpoint.gateway)?;
    let rivals =
        cx.ec2.endpoints.iter().filter(|other| {
            other.id != own && other.vpc == endpoint.vpc && other.service == endpoint.service
        });
    let rivals: Vec<&Endpoint> = rivals.map(|other| &**other).collect();
    if endpoint.gateway {
        ensure!(
            subnets.is_empty() && endpoint.groups.is_empty() && !endpoint.private_dns,
            INVALID,
            "Subnets, security groups and private DNS are only supported for Interface endpoints."
        );
        return check_route_tables(cx, endpoint, offer, &rivals);
    }
    ensure!(
        endpoint.route_tables.is_empty(),
        INVALID,
        "Route table IDs are only supported for Gateway type VPC Endpoint."
    );
    check_subnets(cx, endpoint, offer, subnets)?;
    ensure!(!endpoint.groups.is_empty(), INVALID, "The VPC endpoint must have at least one security group.");
    for id in &endpoint.groups {
        let found = cx.ec2.groups.find(&cx.env, id).is_ok_and(|group| group.vpc == endpoint.vpc);
        ensure!(found, "InvalidSecurityGroupId.NotFound", "The Security Group Id '{id}' does not exist");
    }
    if endpoint.private_dns { check_private_dns(cx, endpoint, offer, &rivals) } else { Ok(()) }
}

/// Guide, "Gateway endpoints": a table has at most one route to a service.
fn check_route_tables(cx: &Cx, endpoint: &Endpoint, offer: Offer, rivals: &[&Endpoint]) -> Reply<()> {
    for id in &endpoint.route_tables {
        let found = cx.ec2.route_tables.find(&cx.env, id).is_ok_and(|table| table.vpc == endpoint.vpc);
        ensure!(found, "InvalidRouteTableId.NotFound", "The Route Table Id '{id}' does not exist");
        ensure!(
            !rivals.iter().any(|rival| rival.route_tables.contains(id)),
            "RouteAlreadyExists",
            "route table {id} already has a route with destination-prefix-list-id {}",
            cx.ec2.prefix_list_of(offer.short).map_or("", |list| &list.id)
        );
    }
    Ok(())
}

/// Guide, "Access an AWS service using an interface VPC endpoint": one subnet to a zone.
fn check_subnets(cx: &Cx, endpoint: &Endpoint, offer: Offer, ids: &[String]) -> Reply<()> {
    let mut zones = Vec::new();
    for id in ids {
        let Some(subnet) = cx.ec2.subnets.find(&cx.env, id).ok().filter(|subnet| subnet.vpc == endpoint.vpc)
        else {
            refuse!("InvalidSubnetId.NotFound", "The Subnet Id '{id}' does not exist");
        };
        ensure!(
            offer.zones(&cx.env).iter().any(|zone| zone.name == subnet.zone),
            INVALID,
            "The VPC endpoint service {} does not support the availability zone of the subnet: {id}.",
            endpoint.service
        );
        zones.push(&subnet.zone);
        ensure!(
            first_duplicate(&zones).is_none(),
            "DuplicateSubnetsInSameZone",
            "Found another VPC endpoint subnet in the availability zone of {id}. VPC endpoint subnets should \
             be in different availability zones supported by the VPC endpoint service."
        );
    }
    Ok(())
}

/// Model, CreateVpcEndpoint.PrivateDnsEnabled.
fn check_private_dns(cx: &Cx, endpoint: &Endpoint, offer: Offer, rivals: &[&Endpoint]) -> Reply<()> {
    if prefix_lists::address_of(offer.short).is_some() {
        return Err(Refusal::not_simulated(format_args!("private DNS for {}", endpoint.service)));
    }
    let vpc = &endpoint.vpc;
    ensure!(
        cx.ec2.vpcs.get(vpc).is_some_and(|vpc| vpc.dns_support && vpc.dns_hostnames),
        INVALID,
        "Enabling private DNS requires both enableDnsSupport and enableDnsHostnames VPC attributes set to \
         true for {vpc}"
    );
    ensure!(
        !rivals.iter().any(|rival| rival.private_dns),
        INVALID,
        "private-dns-enabled cannot be set because there is already a conflicting DNS domain for {} in the \
         VPC {vpc}",
        offer.private_dns_name(&cx.env)
    );
    Ok(())
}

fn ipv4_only(address_type: &Option<api::IpAddressType>) -> Reply<()> {
    match address_type {
        None | Some(api::IpAddressType::Ipv4) => Ok(()),
        Some(other) => Err(Refusal::not_simulated(format_args!("the IP address type {other}"))),
    }
}

/// Model, CreateVpcEndpoint: it is a gateway unless told, and an interface gets the default group.
/// Unverified: private DNS is off unless asked for.
pub fn create(cx: &mut Cx, request: api::CreateVpcEndpoint) -> Reply<api::CreateVpcEndpointOutput> {
    not_simulated!(request => policy_document, dns_options, subnet_configurations, service_network_arn,
        resource_configuration_arn, service_region);
    ipv4_only(&request.ip_address_type)?;
    let gateway = match request.vpc_endpoint_type {
        None | Some(api::VpcEndpointType::Gateway) => true,
        Some(api::VpcEndpointType::Interface) => false,
        Some(other) => return Err(Refusal::not_simulated(format_args!("{other} endpoints"))),
    };
    let (vpc, service) =
        (required(&request.vpc_id, "VpcId")?, required(&request.service_name, "ServiceName")?);
    let client_token = request.client_token;
    // Guide, "Ensuring idempotency in Amazon EC2 API requests".
    if let Some(earlier) =
        cx.ec2.endpoints.iter().find(|other| other.token.is_some() && other.token == client_token)
    {
        let same = earlier.vpc == *vpc && earlier.service == *service;
        ensure!(
            same,
            "IdempotentParameterMismatch",
            "The client token was already used with other parameters"
        );
        return Ok(api::CreateVpcEndpointOutput { vpc_endpoint: Some(render(cx, earlier)), client_token });
    }
    ensure!(
        cx.ec2.vpcs.find(&cx.env, vpc).is_ok(),
        "InvalidVpcId.NotFound",
        "The Vpc Id '{vpc}' does not exist"
    );
    let mut endpoint = Endpoint {
        gateway,
        pending: !gateway,
        private_dns: request.private_dns_enabled.unwrap_or(false),
        route_tables: request.route_table_ids.into_vec(),
        groups: request.security_group_ids.into_vec(),
        token: client_token.clone(),
        ..Endpoint::new(vpc, service, cx.env.now)
    };
    if !gateway && endpoint.groups.is_empty() {
        endpoint.groups.extend(cx.ec2.default_group(vpc));
    }
    prefix_lists::publish(cx);
    check(cx, "", &endpoint, &request.subnet_ids)?;
    let tags = tagging::on_create::<Endpoint>(&cx.env, &request.tag_specifications)?;
    let id = cx.ec2.endpoints.insert(&cx.env, &mut cx.ids, tags, endpoint).id;
    place(cx, &id, &request.subnet_ids);
    cx.agenda.ec2(cx.env.now + delays::ENDPOINT_CREATION, Event::EndpointProvisioned(id.clone()));
    let vpc_endpoint = cx.ec2.endpoints.get(&id).map(|endpoint| render(cx, endpoint));
    Ok(api::CreateVpcEndpointOutput { vpc_endpoint, client_token })
}

fn edit(ids: &mut Vec<String>, added: &[String], removed: &[String]) {
    ids.retain(|id| !removed.contains(id) && !added.contains(id));
    ids.extend_from_slice(added);
}

pub fn modify(cx: &mut Cx, request: api::ModifyVpcEndpoint) -> Reply<api::ModifyVpcEndpointOutput> {
    not_simulated!(request => policy_document, dns_options, subnet_configurations);
    ipv4_only(&request.ip_address_type)?;
    let id = required(&request.vpc_endpoint_id, "VpcEndpointId")?;
    let mut endpoint = Endpoint::clone(cx.ec2.endpoints.find(&cx.env, id)?);
    ensure!(!endpoint.deleting, "InvalidState", "The VPC endpoint {id} is being deleted");
    let mut subnets = endpoint.subnets(cx.ec2);
    edit(&mut subnets, &request.add_subnet_ids, &request.remove_subnet_ids);
    edit(&mut endpoint.groups, &request.add_security_group_ids, &request.remove_security_group_ids);
    edit(&mut endpoint.route_tables, &request.add_route_table_ids, &request.remove_route_table_ids);
    endpoint.private_dns = request.private_dns_enabled.unwrap_or(endpoint.private_dns);
    check(cx, id, &endpoint, &subnets)?;
    **cx.ec2.endpoints.find_mut(&cx.env, id)? = endpoint;
    place(cx, id, &subnets);
    Ok(api::ModifyVpcEndpointOutput { r#return: Some(true) })
}

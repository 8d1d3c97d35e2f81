//! Elastic IP addresses.

use std::net::Ipv4Addr;

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::interfaces::Interface;
use super::table::{Entry, Filter, Kind, Query, one};
use super::{Ec2, INVALID, required, tagging};
use crate::context::Cx;
use crate::ids::Ids;
use crate::refusal::Reply;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Address {
    pub ip: Ipv4Addr,
}

impl Kind for Address {
    const PREFIX: &str = "eipalloc";
    const RESOURCE_TYPE: &str = "elastic-ip";
    const NOT_FOUND: &str = "InvalidAllocationID.NotFound";
    const MALFORMED: &str = "InvalidAllocationID.NotFound";
    const NOUN: &str = "allocation ID";
    const FILTERS: &[Filter<Self>] = &[
        ("allocation-id", |address| one(&address.id)),
        ("public-ip", |address| one(address.ip)),
        ("domain", |_| one("vpc")),
    ];
}

/// From 198.18.0.0/15, which RFC 2544 keeps off the internet, so that it can never be someone's host.
pub fn public_ip(ids: &mut Ids) -> Ipv4Addr {
    let [high, third, fourth, ..] = ids.number().to_le_bytes();
    Ipv4Addr::new(198, 18 + high % 2, third, fourth)
}

impl Ec2 {
    pub(super) fn holder_of(&self, allocation: &str) -> Option<&Entry<Interface>> {
        self.interfaces.iter().find(|interface| interface.allocation.as_deref() == Some(allocation))
    }
}

fn render(cx: &Cx, address: &Entry<Address>) -> api::Address {
    let holder = cx.ec2.holder_of(&address.id);
    api::Address {
        allocation_id: Some(address.id.clone()),
        public_ip: Some(address.ip.to_string()),
        domain: Some("vpc".into()),
        public_ipv4_pool: Some("amazon".into()),
        network_border_group: Some(cx.env.region.to_owned()),
        association_id: holder.map(|interface| interface.id.replace("eni", "eipassoc")),
        network_interface_id: holder.map(|interface| interface.id.clone()),
        network_interface_owner_id: holder.map(|_| cx.env.account().to_owned()),
        private_ip_address: holder.map(|interface| interface.ip.to_string()),
        tags: address.api_tags(),
        ..Default::default()
    }
}

pub fn allocate(cx: &mut Cx, request: api::AllocateAddress) -> Reply<api::AllocateAddressOutput> {
    not_simulated!(request => address, public_ipv4_pool, network_border_group, customer_owned_ipv4_pool,
        ipam_pool_id);
    let tags = tagging::on_create::<Address>(&cx.env, &request.tag_specifications)?;
    let address = Address { ip: public_ip(&mut cx.ids) };
    let address = cx.ec2.addresses.insert(&cx.env, &mut cx.ids, tags, address);
    let api::Address { allocation_id, public_ip, domain, public_ipv4_pool, network_border_group, .. } =
        render(cx, &address);
    Ok(api::AllocateAddressOutput {
        allocation_id,
        public_ip,
        domain,
        public_ipv4_pool,
        network_border_group,
        ..Default::default()
    })
}

pub fn describe(cx: &mut Cx, request: api::DescribeAddresses) -> Reply<api::DescribeAddressesOutput> {
    let mut ids = request.allocation_ids.into_vec();
    for ip in &request.public_ips {
        let Some(address) = cx.ec2.addresses.iter().find(|address| address.ip.to_string() == *ip) else {
            refuse!("InvalidAddress.NotFound", "Address '{ip}' not found.");
        };
        ids.push(address.id.clone());
    }
    let query = Query { ids: &ids, filters: &request.filters, size: None, token: &None };
    let (addresses, _) = cx.ec2.addresses.describe(&cx.env, query, |address| render(cx, address))?;
    Ok(api::DescribeAddressesOutput { addresses })
}

/// The one attribute is the reverse DNS name, which nothing here can set.
pub fn describe_attribute(
    cx: &mut Cx,
    request: api::DescribeAddressesAttribute,
) -> Reply<api::DescribeAddressesAttributeOutput> {
    if let Some(other) = request.attribute.filter(|name| name.as_str() != "domain-name") {
        refuse!(INVALID, "Value ({other}) for parameter attribute is invalid. Unknown attribute.");
    }
    let query = Query {
        ids: &request.allocation_ids,
        filters: &[],
        size: request.max_results,
        token: &request.next_token,
    };
    let render = |address: &Entry<Address>| api::AddressAttribute {
        allocation_id: Some(address.id.clone()),
        public_ip: Some(address.ip.to_string()),
        ..Default::default()
    };
    let (addresses, next_token) = cx.ec2.addresses.describe(&cx.env, query, render)?;
    Ok(api::DescribeAddressesAttributeOutput { addresses, next_token })
}

/// Only NAT gateways hold addresses here. Reported: a caller may not change their associations.
/// Terraform, `ec2_eip.go`: one that has ended is not found.
pub fn disassociate(cx: &mut Cx, request: api::DisassociateAddress) -> Reply<api::DisassociateAddressOutput> {
    not_simulated!(request => public_ip);
    let id = required(&request.association_id, "AssociationId")?;
    let holder = id.strip_prefix("eipassoc").and_then(|rest| cx.ec2.interfaces.get(&format!("eni{rest}")));
    if holder.is_some_and(|interface| interface.allocation.is_some()) {
        refuse!("AuthFailure", "You do not have permission to access the specified resource.");
    }
    refuse!("InvalidAssociationID.NotFound", "The association ID '{id}' does not exist")
}

/// Model, ReleaseAddress: an associated address gives `InvalidIPAddress.InUse`.
pub fn release(cx: &mut Cx, request: api::ReleaseAddress) -> Reply<api::ReleaseAddressOutput> {
    let id = required(&request.allocation_id, "allocationId")?;
    let ip = cx.ec2.addresses.find(&cx.env, id)?.ip;
    ensure!(cx.ec2.holder_of(id).is_none(), "InvalidIPAddress.InUse", "Address {ip} is in use.");
    cx.ec2.addresses.remove(id);
    Ok(Default::default())
}

//! NAT gateways.

use std::net::Ipv4Addr;

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::interfaces::{self, Owner};
use super::routing::Hop;
use super::table::{Entry, Filter, Kind, Query, one};
use super::{Event, INVALID, required, tagging};
use crate::context::Cx;
use crate::delays;
use crate::refusal::{Refusal, Reply};
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Nat {
    pub vpc: String,
    pub subnet: String,
    pub status: Status,
    allocation: String,
    public_ip: Ipv4Addr,
    interface: Option<(String, Ipv4Addr)>,
    token: Option<String>,
    /// The code and message with which provisioning ends.
    failure: Option<(String, String)>,
    created: Time,
    deleted: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Available,
    Failed,
    Deleting,
    Deleted,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Available => "available",
            Self::Failed => "failed",
            Self::Deleting => "deleting",
            Self::Deleted => "deleted",
        }
    }
}

impl Nat {
    pub fn exists(&self) -> bool {
        !matches!(self.status, Status::Failed | Status::Deleted)
    }
}

impl Kind for Nat {
    const PREFIX: &str = "nat";
    const RESOURCE_TYPE: &str = "natgateway";
    const NOT_FOUND: &str = "NatGatewayNotFound";
    const MALFORMED: &str = "NatGatewayMalformed";
    const NOUN: &str = "NAT gateway";
    const FILTERS: &[Filter<Self>] = &[
        ("nat-gateway-id", |nat| one(&nat.id)),
        ("vpc-id", |nat| one(&nat.vpc)),
        ("subnet-id", |nat| one(&nat.subnet)),
        ("state", |nat| one(nat.status.as_str())),
    ];
}

fn render(nat: &Entry<Nat>) -> api::NatGateway {
    let interface = nat.interface.as_ref().filter(|_| nat.status != Status::Pending);
    let failure = nat.failure.clone().filter(|_| nat.status == Status::Failed);
    let (failure_code, failure_message) = failure.unzip();
    let address = api::NatGatewayAddress {
        allocation_id: Some(nat.allocation.clone()),
        public_ip: interface.map(|_| nat.public_ip.to_string()),
        private_ip: interface.map(|(_, ip)| ip.to_string()),
        network_interface_id: interface.map(|(id, _)| id.clone()),
        association_id: interface.map(|(id, _)| id.replace("eni", "eipassoc")),
        is_primary: Some(true),
        status: Some(if interface.is_some() { "succeeded" } else { "associating" }.into()),
        ..Default::default()
    };
    api::NatGateway {
        nat_gateway_id: Some(nat.id.clone()),
        vpc_id: Some(nat.vpc.clone()),
        subnet_id: Some(nat.subnet.clone()),
        state: Some(nat.status.as_str().into()),
        connectivity_type: Some("public".into()),
        availability_mode: Some("zonal".into()),
        nat_gateway_addresses: [address].into(),
        create_time: Some(nat.created.timestamp()),
        delete_time: nat.deleted.map(Time::timestamp),
        failure_code,
        failure_message,
        tags: nat.api_tags(),
        ..Default::default()
    }
}

/// Model, NatGateway.FailureMessage: the call succeeds, and the gateway fails later.
fn coming_failure(cx: &Cx, vpc: &str, subnet: &str, allocation: &str) -> Option<(String, String)> {
    let (code, message) = if !cx.ec2.has_gateway(vpc) {
        ("Gateway.NotAttached", format!("Network {vpc} has no Internet gateway attached"))
    } else if cx.ec2.holder_of(allocation).is_some() {
        ("Resource.AlreadyAssociated", format!("Elastic IP address [{allocation}] is already associated"))
    } else if cx.ec2.free_addresses(subnet) == 0 {
        (
            "InsufficientFreeAddressesInSubnet",
            "Subnet has insufficient free addresses to create this NAT gateway".into(),
        )
    } else {
        return None;
    };
    Some((code.to_owned(), message))
}

pub fn create(cx: &mut Cx, request: api::CreateNatGateway) -> Reply<api::CreateNatGatewayOutput> {
    not_simulated!(request => vpc_id, availability_zone_addresses, private_ip_address,
        secondary_allocation_ids, secondary_private_ip_addresses, secondary_private_ip_address_count);
    if request.connectivity_type.as_ref().is_some_and(|kind| kind.as_str() != "public")
        || request.availability_mode.as_ref().is_some_and(|mode| mode.as_str() != "zonal")
    {
        return Err(Refusal::not_simulated("private or regional NAT gateways"));
    }
    let (subnet, allocation) =
        (required(&request.subnet_id, "SubnetId")?, required(&request.allocation_id, "AllocationId")?);
    let token = request.client_token.clone();
    // Guide, "Ensuring idempotency in Amazon EC2 API requests". Unverified: even a deleted gateway comes
    // back.
    ensure!(
        token.as_ref().is_none_or(|token| token.len() <= 64),
        INVALID,
        "The client token exceeds 64 characters"
    );
    if let Some(earlier) = cx.ec2.nats.iter().find(|nat| token.is_some() && nat.token == token) {
        let same = earlier.subnet == *subnet && earlier.allocation == *allocation;
        ensure!(
            same,
            "IdempotentParameterMismatch",
            "The client token was already used with other parameters"
        );
        return Ok(api::CreateNatGatewayOutput { client_token: token, nat_gateway: Some(render(earlier)) });
    }
    let vpc = cx.ec2.subnets.find(&cx.env, subnet)?.vpc.clone();
    let public_ip = cx.ec2.addresses.find(&cx.env, allocation)?.ip;
    let tags = tagging::on_create::<Nat>(&cx.env, &request.tag_specifications)?;

    let nat = Nat {
        failure: coming_failure(cx, &vpc, subnet, allocation),
        vpc,
        subnet: subnet.clone(),
        status: Status::Pending,
        allocation: allocation.clone(),
        public_ip,
        interface: None,
        token: token.clone(),
        created: cx.env.now,
        deleted: None,
    };
    let nat = cx.ec2.nats.insert(&cx.env, &mut cx.ids, tags, nat);
    if nat.failure.is_none() {
        connect(cx, &nat);
    }
    cx.agenda.ec2(cx.env.now + delays::NAT_CREATION, Event::NatProvisioned(nat.id.clone()));
    Ok(api::CreateNatGatewayOutput { client_token: token, nat_gateway: Some(render(&nat)) })
}

fn connect(cx: &mut Cx, nat: &Entry<Nat>) -> Option<()> {
    let description = format!("Interface for NAT Gateway {}", nat.id);
    let request = interfaces::Request {
        owner: Owner::Nat,
        subnet: &nat.subnet,
        groups: &[],
        public: false,
        description,
    };
    let id = interfaces::create(cx, request)?.id;
    let interface = cx.ec2.interfaces.get_mut(&id)?;
    interface.public_ip = Some(nat.public_ip);
    interface.allocation = Some(nat.allocation.clone());
    cx.ec2.nats.get_mut(&nat.id)?.interface = Some((id, interface.ip));
    Some(())
}

pub fn describe(cx: &mut Cx, request: api::DescribeNatGateways) -> Reply<api::DescribeNatGatewaysOutput> {
    let query = Query {
        ids: &request.nat_gateway_ids,
        filters: &request.filter,
        size: request.max_results,
        token: &request.next_token,
    };
    let (nat_gateways, next_token) = cx.ec2.nats.describe(&cx.env, query, render)?;
    Ok(api::DescribeNatGatewaysOutput { nat_gateways, next_token })
}

/// Model, DeleteNatGateway: its address stays allocated, and routes to it stay too.
pub fn delete(cx: &mut Cx, request: api::DeleteNatGateway) -> Reply<api::DeleteNatGatewayOutput> {
    let id = required(&request.nat_gateway_id, "NatGatewayId")?;
    let nat = cx.ec2.nats.find_mut(&cx.env, id)?;
    if matches!(nat.status, Status::Pending | Status::Available) {
        nat.status = Status::Deleting;
        nat.deleted = Some(cx.env.now);
        cx.agenda.ec2(cx.env.now + delays::NAT_DELETION, Event::NatDeleted(id.clone()));
        let hop = Hop::Nat(id.clone());
        if let Some(task) =
            cx.ecs.live_tasks().find(|task| cx.ec2.hop_to_internet(&task.subnet) == Some(&hop))
        {
            cx.incidents.push(format!("NAT gateway {id} was deleted while {task} routed through it"));
        }
    }
    Ok(api::DeleteNatGatewayOutput { nat_gateway_id: Some(id.clone()) })
}

pub fn provisioned(cx: &mut Cx, id: &str) -> Option<()> {
    let nat = cx.ec2.nats.get_mut(id).filter(|nat| nat.status == Status::Pending)?;
    if nat.failure.is_some() {
        nat.status = Status::Failed;
        cx.agenda.ec2(cx.env.now + delays::NAT_VISIBLE_AFTER_END, Event::NatForgotten(id.to_owned()));
    } else {
        nat.status = Status::Available;
    }
    Some(())
}

pub fn deleted(cx: &mut Cx, id: &str) -> Option<()> {
    let nat = cx.ec2.nats.get_mut(id)?;
    nat.status = Status::Deleted;
    cx.agenda.ec2(cx.env.now + delays::NAT_VISIBLE_AFTER_END, Event::NatForgotten(id.to_owned()));
    cx.ec2.interfaces.remove(&nat.interface.as_ref()?.0)
}

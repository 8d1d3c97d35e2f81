//! Internet gateways.

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::table::{Entry, Filter, Kind, Query, one};
use super::{DEPENDENCY, Ec2, INVALID, required, tagging};
use crate::context::{Cx, Env};
use crate::refusal::Reply;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gateway {
    pub vpc: Option<String>,
}

impl Kind for Gateway {
    const PREFIX: &str = "igw";
    const RESOURCE_TYPE: &str = "internet-gateway";
    const NOT_FOUND: &str = "InvalidInternetGatewayID.NotFound";
    const MALFORMED: &str = "InvalidInternetGatewayId.Malformed";
    const NOUN: &str = "internetGateway ID";
    const FILTERS: &[Filter<Self>] = &[
        ("internet-gateway-id", |gateway| one(&gateway.id)),
        ("attachment.vpc-id", |gateway| gateway.vpc.iter().cloned().collect()),
        ("attachment.state", |gateway| gateway.vpc.iter().map(|_| ATTACHED.to_owned()).collect()),
    ];
}

/// Model, InternetGatewayAttachment.State: this, though the enum lacks it, and never `attached`.
const ATTACHED: &str = "available";

impl Ec2 {
    pub fn has_gateway(&self, vpc: &str) -> bool {
        self.gateways.iter().any(|gateway| gateway.vpc.as_deref() == Some(vpc))
    }
}

fn render(env: &Env, gateway: &Entry<Gateway>) -> api::InternetGateway {
    let attachment = |vpc: &String| api::InternetGatewayAttachment {
        state: Some(ATTACHED.into()),
        vpc_id: Some(vpc.clone()),
    };
    api::InternetGateway {
        internet_gateway_id: Some(gateway.id.clone()),
        owner_id: Some(env.account().to_owned()),
        attachments: gateway.vpc.iter().map(attachment).collect(),
        tags: gateway.api_tags(),
    }
}

pub fn create(cx: &mut Cx, request: api::CreateInternetGateway) -> Reply<api::CreateInternetGatewayOutput> {
    let tags = tagging::on_create::<Gateway>(&cx.env, &request.tag_specifications)?;
    let gateway = cx.ec2.gateways.insert(&cx.env, &mut cx.ids, tags, Gateway { vpc: None });
    Ok(api::CreateInternetGatewayOutput { internet_gateway: Some(render(&cx.env, &gateway)) })
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeInternetGateways,
) -> Reply<api::DescribeInternetGatewaysOutput> {
    let (ids, filters) = (&request.internet_gateway_ids, &request.filters);
    let query = Query { ids, filters, size: request.max_results, token: &request.next_token };
    let (internet_gateways, next_token) =
        cx.ec2.gateways.describe(&cx.env, query, |gateway| render(&cx.env, gateway))?;
    Ok(api::DescribeInternetGatewaysOutput { internet_gateways, next_token })
}

/// Guide, "Amazon VPC quotas": one gateway to a VPC. Reported texts.
pub fn attach(cx: &mut Cx, request: api::AttachInternetGateway) -> Reply<api::AttachInternetGatewayOutput> {
    let (id, vpc) =
        (required(&request.internet_gateway_id, "internetGatewayId")?, required(&request.vpc_id, "vpcId")?);
    cx.ec2.vpcs.find(&cx.env, vpc)?;
    let taken = cx.ec2.has_gateway(vpc);
    let gateway = cx.ec2.gateways.find_mut(&cx.env, id)?;
    if let Some(attached) = &gateway.vpc {
        refuse!("Resource.AlreadyAssociated", "resource {id} is already attached to network {attached}");
    }
    ensure!(!taken, INVALID, "Network {vpc} already has an internet gateway attached");
    gateway.vpc = Some(vpc.clone());
    Ok(Default::default())
}

/// Model, DetachInternetGateway: no public address may be left in the VPC. Reported texts.
pub fn detach(cx: &mut Cx, request: api::DetachInternetGateway) -> Reply<api::DetachInternetGatewayOutput> {
    let (id, vpc) =
        (required(&request.internet_gateway_id, "internetGatewayId")?, required(&request.vpc_id, "vpcId")?);
    let gateway = cx.ec2.gateways.find_mut(&cx.env, id)?;
    ensure!(
        gateway.vpc.as_ref() == Some(vpc),
        "Gateway.NotAttached",
        "resource {id} is not attached to network {vpc}"
    );
    ensure!(
        !cx.ec2.interfaces.iter().any(|interface| interface.vpc == *vpc && interface.public_ip.is_some()),
        DEPENDENCY,
        "Network {vpc} has some mapped public address(es). Please unmap those public address(es) before \
         detaching the gateway."
    );
    gateway.vpc = None;
    Ok(Default::default())
}

/// Model, DeleteInternetGateway: it must be detached first.
pub fn delete(cx: &mut Cx, request: api::DeleteInternetGateway) -> Reply<api::DeleteInternetGatewayOutput> {
    let id = required(&request.internet_gateway_id, "internetGatewayId")?;
    let detached = cx.ec2.gateways.find(&cx.env, id)?.vpc.is_none();
    ensure!(detached, DEPENDENCY, "The internetGateway '{id}' has dependencies and cannot be deleted.");
    cx.ec2.gateways.remove(id);
    Ok(Default::default())
}

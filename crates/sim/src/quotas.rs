//! Service Quotas, for the vCPUs of EC2 instances and Fargate tasks, and the rules of a security group.
//!
//! Guide: "Amazon EC2 instance type quotas" and "Amazon ECS endpoints and quotas".

use ecsmith_aws::service_quotas as api;

use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;
use crate::world::World;

routes! { GetServiceQuota => get }

const AMPLE: u32 = 1024;
const FARGATE: &str = "L-3032A538";
const FARGATE_SPOT: &str = "L-36FBB829";
const GROUP_RULES: &str = "L-0EA8095F";

/// Instance families that share their quotas.
#[derive(Debug, PartialEq)]
pub struct Class {
    families: &'static str,
    on_demand: &'static str,
    spot: &'static str,
}

pub const STANDARD: Class =
    Class { families: "Standard (A, C, D, H, I, M, R, T, Z)", on_demand: "L-1216C47A", spot: "L-34B43A08" };
pub const G: Class = Class { families: "G and VT", on_demand: "L-DB2E81BA", spot: "L-3819A6DF" };
pub const P: Class = Class { families: "P", on_demand: "L-417A185B", spot: "L-7212CCBC" };
pub const INF: Class = Class { families: "Inf", on_demand: "L-1945791B", spot: "L-B5D1601B" };
pub const TRN: Class = Class { families: "Trn", on_demand: "L-2C3B7624", spot: "L-6B0D517C" };

impl Class {
    pub fn vcpus(&self, world: &World, spot: bool) -> u32 {
        value(world, if spot { self.spot } else { self.on_demand })
    }
}

pub fn fargate_vcpus(world: &World, spot: bool) -> u32 {
    value(world, if spot { FARGATE_SPOT } else { FARGATE })
}

pub fn group_rules(world: &World) -> u32 {
    value(world, GROUP_RULES)
}

fn value(world: &World, code: &str) -> u32 {
    world.quotas.get(code).copied().unwrap_or(if code == GROUP_RULES { 60 } else { AMPLE })
}

pub fn name(code: &str) -> Option<String> {
    [STANDARD, G, P, INF, TRN].into_iter().find_map(|Class { families, on_demand, spot }| match code {
        GROUP_RULES => Some("Inbound or outbound rules per security group".to_owned()),
        FARGATE => Some("Fargate On-Demand vCPU resource count".to_owned()),
        FARGATE_SPOT => Some("Fargate Spot vCPU resource count".to_owned()),
        _ if code == on_demand => Some(format!("Running On-Demand {families} instances")),
        _ if code == spot => Some(format!("All {families} Spot Instance Requests")),
        _ => None,
    })
}

fn get(cx: &mut Cx, request: api::GetServiceQuota) -> Reply<api::GetServiceQuotaOutput> {
    not_simulated!(request => context_id);
    let (service, code) = (text(&request.service_code), text(&request.quota_code));
    ensure!(
        !service.is_empty() && !code.is_empty(),
        "IllegalArgumentException",
        "ServiceCode and QuotaCode are required."
    );
    let (owner, service_name) = match code {
        FARGATE | FARGATE_SPOT => ("fargate", "AWS Fargate"),
        GROUP_RULES => ("vpc", "Amazon Virtual Private Cloud (Amazon VPC)"),
        _ => ("ec2", "Amazon Elastic Compute Cloud (Amazon EC2)"),
    };
    let name = name(code).filter(|_| service == owner);
    let name = name.ok_or_else(|| Refusal::not_simulated(format_args!("the quota {code} of {service}")))?;
    let quota = api::ServiceQuota {
        service_name: Some(service_name.to_owned()),
        quota_arn: Some(cx.env.arn("servicequotas", format_args!("{owner}/{code}"))),
        quota_name: Some(name),
        value: Some(value(cx.env.world, code).into()),
        unit: Some("None".to_owned()),
        adjustable: Some(true),
        global_quota: Some(false),
        quota_applied_at_level: Some("ACCOUNT".into()),
        service_code: request.service_code,
        quota_code: request.quota_code,
        ..Default::default()
    };
    Ok(api::GetServiceQuotaOutput { quota: Some(quota) })
}

//! The services that have endpoints.
//!
//! Guide, PrivateLink's "AWS services that integrate with AWS PrivateLink".

use ecsmith_aws::ec2 as api;

use crate::context::{Cx, Env};
use crate::ec2::INVALID;
use crate::ec2::table::{filtered, one};
use crate::ec2::zones::{Zone, zones};
use crate::ids::fingerprint;
use crate::paging::Paging;
use crate::refusal::Reply;

const WITH_GATEWAY: [&str; 2] = ["dynamodb", "s3"];
const WITH_INTERFACE: [&str; 26] = [
    "application-autoscaling",
    "autoscaling",
    "dynamodb",
    "ec2",
    "ec2messages",
    "ecr.api",
    "ecr.dkr",
    "ecs",
    "ecs-agent",
    "ecs-telemetry",
    "elasticfilesystem",
    "elasticloadbalancing",
    "events",
    "guardduty-data",
    "kms",
    "lambda",
    "logs",
    "monitoring",
    "s3",
    "secretsmanager",
    "servicediscovery",
    "sns",
    "sqs",
    "ssm",
    "ssmmessages",
    "sts",
];

#[derive(Clone, Copy)]
pub struct Offer {
    /// How the service's name ends.
    pub short: &'static str,
    pub gateway: bool,
}

impl Offer {
    fn all() -> impl Iterator<Item = Self> {
        let interfaces = WITH_INTERFACE.map(|short| Self { short, gateway: false });
        interfaces.into_iter().chain(WITH_GATEWAY.map(|short| Self { short, gateway: true }))
    }

    pub fn find(env: &Env, name: &str, gateway: bool) -> Reply<Self> {
        let mut offers = Self::all().filter(|offer| offer.name(env) == name).peekable();
        ensure!(
            offers.peek().is_some(),
            "InvalidServiceName",
            "The Vpc Endpoint Service '{name}' does not exist"
        );
        offers.find(|offer| offer.gateway == gateway).ok_or_else(|| {
            refusal!(
                "InvalidParameter",
                "Endpoint type ({}) does not match available service types ([{}]).",
                type_name(gateway),
                type_name(!gateway)
            )
        })
    }

    /// Reported: in China some names, those of ECR and ECS among them, begin with `cn.`.
    pub fn name(self, env: &Env) -> String {
        let in_china =
            env.region.starts_with("cn-") && ["ecr", "ecs"].iter().any(|s| self.short.starts_with(s));
        format!("{}com.amazonaws.{}.{}", if in_china { "cn." } else { "" }, env.region, self.short)
    }

    pub fn private_dns_name(self, env: &Env) -> String {
        let host = match self.short {
            "ecr.api" => "api.ecr",
            "ecr.dkr" => "*.dkr.ecr",
            "ecs-agent" => "ecs-a",
            "ecs-telemetry" => "ecs-t",
            other => other,
        };
        format!("{host}.{}.{}", env.region, env.partition.dns_suffix())
    }

    /// A service need not be in every zone. Which one lacks them is invented.
    pub fn zones(self, env: &Env) -> Vec<Zone> {
        zones(env.region).into_iter().filter(|zone| self.gateway || zone.id != "use1-az3").collect()
    }

    fn render(self, env: &Env) -> api::ServiceDetail {
        let name = self.name(env);
        api::ServiceDetail {
            service_id: Some(format!("vpce-svc-0{:016x}", fingerprint(&format!("{name}{}", self.gateway)))),
            service_name: Some(name),
            service_type: [api::ServiceTypeDetail { service_type: Some(type_name(self.gateway).into()) }]
                .into(),
            service_region: Some(env.region.to_owned()),
            availability_zones: self.zones(env).into_iter().map(|zone| zone.name).collect(),
            availability_zone_ids: self.zones(env).into_iter().map(|zone| zone.id).collect(),
            owner: Some("amazon".to_owned()),
            private_dns_name: (!self.gateway).then(|| self.private_dns_name(env)),
            vpc_endpoint_policy_supported: Some(true),
            acceptance_required: Some(false),
            manages_vpc_endpoints: Some(false),
            supported_ip_address_types: ["ipv4".into()].into(),
            ..Default::default()
        }
    }
}

pub fn type_name(gateway: bool) -> &'static str {
    if gateway { "Gateway" } else { "Interface" }
}

/// One unknown name fails the call, while a filter that matches nothing gives an empty list.
pub fn describe(
    cx: &mut Cx,
    request: api::DescribeVpcEndpointServices,
) -> Reply<api::DescribeVpcEndpointServicesOutput> {
    not_simulated!(request => service_regions);
    let (env, names) = (&cx.env, &request.service_names);
    for name in names {
        Offer::find(env, name, false)?;
    }
    let named = Offer::all().filter(|offer| names.is_empty() || names.contains(&offer.name(env))).collect();
    let offers = filtered(named, &request.filters, |offer: &Offer, filter| match filter {
        "service-name" => Some(one(offer.name(env))),
        "service-type" => Some(one(type_name(offer.gateway))),
        "service-region" => Some(one(env.region)),
        "owner" => Some(one("amazon")),
        _ => None,
    })?;
    let paging = Paging { default: i32::MAX, allowed: 1..=i32::MAX, code: INVALID };
    let (page, next_token) = paging.page(offers, request.max_results, &request.next_token)?;
    let service_names: std::collections::BTreeSet<_> = page.iter().map(|offer| offer.name(env)).collect();
    Ok(api::DescribeVpcEndpointServicesOutput {
        service_names: service_names.into_iter().collect(),
        service_details: page.into_iter().map(|offer| offer.render(env)).collect(),
        next_token,
    })
}

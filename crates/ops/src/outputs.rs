//! The ids and addresses that other tools need.

use std::collections::BTreeMap;

use ecsmith_aws::elbv2::LoadBalancerSchemeEnum;
use ecsmith_stack::observe::{self, Balancing, Network, Tier};
use ecsmith_stack::resources::ecs::live_service::LiveService;
use futures_util::try_join;
use serde::Serialize;

use crate::{Error, Stack};

#[derive(Debug, Serialize)]
pub struct Outputs {
    pub stack: String,
    pub region: String,
    pub account: String,
    /// The internet-facing balancer, or else the internal one.
    pub url: Option<String>,
    pub cluster_name: Option<String>,
    pub cluster_arn: Option<String>,
    pub network: NetworkOutputs,
    pub load_balancers: BTreeMap<String, BalancerOutputs>,
    pub services: BTreeMap<String, ServiceOutputs>,
}

#[derive(Debug, Serialize)]
pub struct NetworkOutputs {
    pub vpc_id: Option<String>,
    pub public_subnet_ids: Vec<String>,
    pub private_subnet_ids: Vec<String>,
    /// The addresses that private tasks have on the internet.
    pub nat_public_ips: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct BalancerOutputs {
    pub arn: String,
    pub public: bool,
    pub dns_name: String,
    /// For a Route 53 alias record.
    pub hosted_zone_id: Option<String>,
    pub security_group_ids: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ServiceOutputs {
    pub name: String,
    pub arn: String,
    pub url: Option<String>,
    pub task_definition_arn: Option<String>,
    pub execution_role_arn: Option<String>,
    pub security_group_ids: Vec<String>,
    pub target_group_arns: Vec<String>,
    pub log_group: Option<String>,
}

impl Stack {
    pub async fn outputs(&self) -> Result<Outputs, Error> {
        let (aws, site) = (&self.aws, &self.site);
        let reads = try_join!(
            observe::network(aws, site),
            observe::balancing(aws, site),
            observe::running(aws, site)
        );
        let (network, balancing, ecs) = reads.map_err(|error| self.read_failed(error))?;
        let cluster = ecs.clusters.owned.first();
        if cluster.is_none() && network.vpcs.owned.is_empty() {
            return Err(self.not_up());
        }

        let load_balancers = balancers(&balancing);
        let front = load_balancers.values().max_by_key(|balancer| balancer.public);
        let services = ecs.services.owned.iter().filter(|found| found.live.is_active()).map(|found| {
            let family = ecs.task_definitions.by_name(&found.name).map(|family| &family.live);
            let outputs = ServiceOutputs {
                name: found.live.name().to_owned(),
                arn: found.id.clone(),
                url: service_url(&found.live, &balancing),
                task_definition_arn: found.live.service.task_definition.clone(),
                execution_role_arn: family.and_then(|family| family.execution_roles().next().cloned()),
                security_group_ids: found.live.security_groups().to_vec(),
                target_group_arns: found.live.target_groups().cloned().collect(),
                log_group: family.and_then(|family| family.log_groups().next().cloned()),
            };
            (found.name.clone(), outputs)
        });
        Ok(Outputs {
            stack: self.name().to_owned(),
            region: self.region().to_owned(),
            account: self.account().to_owned(),
            url: front.map(|balancer| format!("http://{}", balancer.dns_name)),
            cluster_name: cluster.and_then(|cluster| cluster.live.cluster.cluster_name.clone()),
            cluster_arn: cluster.map(|cluster| cluster.id.clone()),
            network: network_outputs(&network),
            services: services.collect(),
            load_balancers,
        })
    }
}

/// The address of the service's first route, as far as its patterns are literal.
pub(crate) fn service_url(service: &LiveService, balancing: &Balancing) -> Option<String> {
    let route = service.target_groups().find_map(|group| balancing.routes_to(group).next())?;
    let host = route.host.filter(|host| !host.contains(['*', '?'])).or(route.balancer.dns_name.clone())?;
    let path = route.path.unwrap_or_default();
    let path = path.split(['*', '?']).next().filter(|path| *path != "/").unwrap_or_default();
    Some(format!("http://{host}{path}"))
}

fn balancers(balancing: &Balancing) -> BTreeMap<String, BalancerOutputs> {
    let outputs = balancing.load_balancers.owned.iter().map(|found| {
        let outputs = BalancerOutputs {
            arn: found.id.clone(),
            public: found.live.scheme == Some(LoadBalancerSchemeEnum::InternetFacing),
            dns_name: found.live.dns_name.clone().unwrap_or_default(),
            hosted_zone_id: found.live.canonical_hosted_zone_id.clone(),
            security_group_ids: found.live.security_groups.to_vec(),
        };
        (found.name.clone(), outputs)
    });
    outputs.collect()
}

fn network_outputs(network: &Network) -> NetworkOutputs {
    let mut nat_public_ips: Vec<_> =
        network.elastic_ips.owned.iter().map(|ip| ip.live.public_ip.clone()).collect();
    nat_public_ips.sort();
    NetworkOutputs {
        vpc_id: network.vpcs.ids().into_iter().next(),
        public_subnet_ids: network.subnet_ids(Tier::Public),
        private_subnet_ids: network.subnet_ids(Tier::Private),
        nat_public_ips,
    }
}

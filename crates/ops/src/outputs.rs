//! The ids and addresses that other tools need.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::elbv2::{LoadBalancerSchemeEnum, ProtocolEnum};
use ecsmith_ecs::service::LiveService;
use ecsmith_ecs::{BalancerType, DefinitionId, short_name};
use ecsmith_engine::Id;
use ecsmith_kinds::Scope;
use ecsmith_kinds::balancing::{Balancing, Route};
use ecsmith_kinds::data::report;
use ecsmith_kinds::iam::role::POLICY_NAME;
use ecsmith_kinds::network::{Network, Tier};
use ecsmith_kinds::registry::{Desired, Live};
use ecsmith_kinds::storage::StorageOutputs;
use serde::Serialize;

use crate::{Error, Stack};

#[derive(Debug, Serialize)]
pub struct Outputs {
    pub stack: String,
    pub region: String,
    pub account: String,
    /// Its first domain, or else its internet-facing balancer, or else an internal one.
    pub url: Option<String>,
    pub cluster_name: Option<String>,
    pub cluster_arn: Option<Id>,
    pub network: NetworkOutputs,
    pub namespace_id: Option<String>,
    pub namespace_name: Option<String>,
    pub load_balancers: BTreeMap<String, BalancerOutputs>,
    #[serde(flatten)]
    pub storage: StorageOutputs,
    #[serde(flatten)]
    pub stores: report::StoreOutputs,
    /// Those that `up --no-services` has prepared are here too.
    pub services: BTreeMap<String, ServiceOutputs>,
}

#[derive(Debug, Serialize)]
pub struct NetworkOutputs {
    pub vpc_id: Option<Id>,
    pub public_subnet_ids: Vec<Id>,
    pub private_subnet_ids: Vec<Id>,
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
    /// The one that serves routes: HTTPS if there is one. Another stack can share it.
    pub listener_arn: Option<Id>,
    /// By port.
    pub listener_arns: BTreeMap<i32, Id>,
}

#[derive(Debug, Default, Serialize)]
pub struct ServiceOutputs {
    pub name: Option<String>,
    pub arn: Option<String>,
    pub url: Option<String>,
    /// Its name in Cloud Map.
    pub dns_name: Option<String>,
    /// The role through which ECS acts for it.
    pub service_role_arn: Option<String>,
    /// The group that the stack made for its tasks.
    pub security_group_id: Option<Id>,
    pub security_group_ids: Vec<String>,
    pub target_group_arns: Vec<String>,
    pub log_group: Option<String>,
    pub task_definition_arn: Option<String>,
    pub task_definition_arn_without_revision: Option<String>,
    pub task_definition_family: Option<String>,
    pub task_definition_revision: Option<i32>,
    pub execution_role_arn: Option<String>,
    pub execution_role: Option<RoleOutputs>,
    pub task_role: Option<RoleOutputs>,
}

/// Of a role that the stack did not make, only the name and the ARN are known.
#[derive(Debug, Serialize)]
pub struct RoleOutputs {
    pub name: String,
    pub arn: String,
    /// IAM's unique id, for `aws:userId` conditions.
    pub id: Option<String>,
    /// Its inline policy.
    pub policy_name: Option<String>,
    /// `ROLE:POLICY`.
    pub policy_id: Option<String>,
}

impl Stack {
    pub async fn outputs(&self) -> Result<Outputs, Error> {
        self.outputs_if_up().await?.ok_or_else(|| self.not_up())
    }

    pub(crate) async fn outputs_if_up(&self) -> Result<Option<Outputs>, Error> {
        let nothing = Desired::default();
        let observed = async {
            ecsmith_kinds::registry::observe(Scope::for_report(&self.aws, &self.site, &nothing).await?).await
        };
        let live = observed.await.map_err(|error| self.read_failed(error))?;
        let Live { network, ecs, .. } = &live;
        let active = ecs.services.owned.iter().filter(|found| found.live.is_active());
        let names: BTreeSet<_> = active
            .clone()
            .map(|found| &found.name)
            .chain(ecs.task_definitions.owned.iter().map(|found| &found.name))
            .collect();
        let cluster_arn =
            ecs.clusters.ids().pop().or(active.map(|found| found.live.cluster_arn().into()).next());
        if cluster_arn.is_none()
            && names.is_empty()
            && live.data.stores().is_empty()
            && network.vpcs.owned.is_empty()
            && network.security_groups.owned.is_empty()
        {
            return Ok(None);
        }
        let services: BTreeMap<_, _> =
            names.into_iter().map(|name| (name.clone(), service(name, &live))).collect();
        let (load_balancers, namespace) =
            (balancers(&live.balancing), live.discovery.namespaces.owned.first());
        Ok(Some(Outputs {
            stack: self.name().to_owned(),
            region: self.region().to_owned(),
            account: self.account().to_owned(),
            url: front_door(&live).map(|url| by_domain(url, &live)),
            cluster_name: cluster_arn.as_deref().map(|arn| short_name(arn).to_owned()),
            cluster_arn,
            network: network_outputs(network),
            namespace_id: namespace.and_then(|found| found.live.id.clone()),
            namespace_name: namespace.and_then(|found| found.live.name.clone()),
            load_balancers,
            storage: live.storage.outputs(),
            stores: report::outputs(&live),
            services,
        }))
    }
}

fn service(name: &str, live: &Live) -> ServiceOutputs {
    let mut services = live.ecs.services.owned.iter();
    let service =
        services.find(|found| found.name == name && found.live.is_active()).map(|found| &found.live);
    let registered = live.ecs.task_definitions.by_name(name).map(|family| &family.live.current);
    let revision = service.and_then(|service| service.revision.as_ref()).or(registered);
    let definition = revision.map(|revision| revision.definition.clone()).unwrap_or_default();
    let described = service.map(|service| &service.service);
    ServiceOutputs {
        name: service.map(|service| service.name().to_owned()),
        arn: described.and_then(|service| service.service_arn.clone()),
        url: service
            .and_then(|service| service_url(service, &live.balancing))
            .map(|url| by_domain(url, live)),
        dns_name: live.discovery.registries.by_name(name).map(|found| found.live.dns_name()),
        service_role_arn: described.and_then(|service| service.role_arn.clone()),
        security_group_id: live
            .network
            .security_groups
            .by_name(&format!("service.{name}"))
            .map(|found| found.id.clone()),
        security_group_ids: service.map(|service| service.security_groups().to_vec()).unwrap_or_default(),
        target_group_arns: service.into_iter().flat_map(LiveService::target_groups).cloned().collect(),
        log_group: revision.and_then(|revision| revision.log_groups().next().cloned()),
        task_definition_arn_without_revision: revision.map(|it| DefinitionId::of(it.arn()).stem.to_owned()),
        task_definition_arn: definition.task_definition_arn,
        task_definition_family: definition.family,
        task_definition_revision: definition.revision,
        execution_role: role(definition.execution_role_arn.as_deref(), live),
        task_role: role(definition.task_role_arn.as_deref(), live),
        execution_role_arn: definition.execution_role_arn,
    }
}

fn role(arn: Option<&str>, live: &Live) -> Option<RoleOutputs> {
    let arn = arn.filter(|arn| !arn.is_empty())?;
    let (name, ours) = (short_name(arn), live.iam.roles.by_id(arn).map(|found| &found.live));
    let policy_name = ours.filter(|role| !role.policy.is_empty()).map(|_| POLICY_NAME.to_owned());
    Some(RoleOutputs {
        name: name.to_owned(),
        arn: arn.to_owned(),
        id: ours.and_then(|role| role.id.clone()),
        policy_id: policy_name.as_ref().map(|policy| format!("{name}:{policy}")),
        policy_name,
    })
}

pub(crate) fn main_route<'a>(service: &LiveService, balancing: &'a Balancing) -> Option<Route<'a>> {
    let of_sets = service.service.task_sets.iter().flat_map(|set| &set.load_balancers);
    let groups = service.target_groups().chain(of_sets.filter_map(|it| it.target_group_arn.as_ref()));
    let routes = groups.filter_map(|group| balancing.routes_to(group).next());
    routes.min_by_key(|route| (route.path.is_none(), !is_public(route)))
}

/// The address of the service's first route, as far as its patterns are literal.
pub(crate) fn service_url(service: &LiveService, balancing: &Balancing) -> Option<String> {
    let route = main_route(service, balancing)?;
    let path =
        route.path.as_deref().and_then(|path| path.split(['*', '?']).next()).filter(|path| *path != "/");
    Some(origin(&route)? + path.unwrap_or_default())
}

fn origin(route: &Route<'_>) -> Option<String> {
    let host =
        route.host.as_ref().filter(|host| !host.contains(['*', '?'])).or(route.balancer.dns_name.as_ref())?;
    Some(match (route.listener.protocol.as_ref()?, route.listener.port?) {
        (ProtocolEnum::Http, 80) => format!("http://{host}"),
        (ProtocolEnum::Https, 443) => format!("https://{host}"),
        (ProtocolEnum::TcpUdp, port) => format!("tcp://{host}:{port}"),
        (protocol, port) => format!("{}://{host}:{port}", protocol.as_str().to_lowercase()),
    })
}

/// A Network Load Balancer has no rule that names its domain, so only the DNS record tells.
fn by_domain(url: String, Live { balancing, domains, .. }: &Live) -> String {
    let named =
        balancing.load_balancers.owned.iter().filter(|it| BalancerType::Network.is(&it.id)).find_map(|nlb| {
            let address = nlb.live.balancer.dns_name.as_ref().filter(|address| url.contains(*address))?;
            let aliases = domains.aliases.owned.iter().filter(|alias| alias.live.target == nlb.id);
            let [alias] = aliases.collect::<Vec<_>>()[..] else { return None };
            let name = alias.live.record.name.as_ref().filter(|name| !name.starts_with(['*', '\\']))?;
            Some(url.replacen(address, name.trim_end_matches('.'), 1))
        });
    named.unwrap_or(url)
}

fn is_public(route: &Route<'_>) -> bool {
    route.balancer.scheme == Some(LoadBalancerSchemeEnum::InternetFacing)
}

fn front_door(Live { balancing, domains, .. }: &Live) -> Option<String> {
    let is_domain = |host: &String| domains.aliases.by_name(host).is_some();
    let routes = balancing.target_groups.owned.iter().flat_map(|group| balancing.routes_to(&group.id));
    let is_shared = |route: &Route<'_>| {
        route
            .balancer
            .load_balancer_arn
            .as_ref()
            .is_some_and(|arn| balancing.load_balancers.by_id(arn).is_none())
    };
    let named = routes.map(|route| Route {
        host: route.host.clone().filter(|host| is_domain(host) || is_shared(&route)),
        ..route
    });
    let best = named.min_by_key(|route| {
        (!is_public(route), route.host.is_none(), route.path.is_none(), route.host.clone())
    });
    let bare = || {
        balancing
            .load_balancers
            .owned
            .iter()
            .find_map(|found| Some(format!("http://{}", found.live.balancer.dns_name.as_ref()?)))
    };
    best.as_ref().and_then(origin).or_else(bare)
}

fn balancers(balancing: &Balancing) -> BTreeMap<String, BalancerOutputs> {
    let outputs = balancing.load_balancers.owned.iter().map(|found| {
        let balancer = &found.live.balancer;
        let listeners = balancing
            .listeners
            .owned
            .iter()
            .filter(|it| it.live.listener.load_balancer_arn == balancer.load_balancer_arn);
        let listener_arns: BTreeMap<_, _> =
            listeners.filter_map(|it| Some((it.live.listener.port?, it.id.clone()))).collect();
        let outputs = BalancerOutputs {
            arn: found.id.to_string(),
            public: balancer.scheme == Some(LoadBalancerSchemeEnum::InternetFacing),
            dns_name: balancer.dns_name.clone().unwrap_or_default(),
            hosted_zone_id: balancer.canonical_hosted_zone_id.clone(),
            security_group_ids: balancer.security_groups.to_vec(),
            listener_arn: listener_arns.get(&443).or(listener_arns.values().next()).cloned(),
            listener_arns,
        };
        (found.name.clone(), outputs)
    });
    outputs.collect()
}

fn network_outputs(network: &Network) -> NetworkOutputs {
    let mut nat_public_ips: Vec<_> =
        network.elastic_ips.owned.iter().map(|ip| ip.live.public_ip.clone()).collect();
    nat_public_ips.sort();
    let of_groups = || {
        network.security_groups.owned.iter().find_map(|found| found.live.group.vpc_id.as_ref().map(Id::from))
    };
    NetworkOutputs {
        vpc_id: network.vpcs.ids().into_iter().next().or_else(of_groups),
        public_subnet_ids: network.subnet_ids(Tier::Public),
        private_subnet_ids: network.subnet_ids(Tier::Private),
        nat_public_ips,
    }
}

//! VPC endpoints, for tasks and hosts that reach AWS without NAT.

use std::collections::BTreeSet;

use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_engine::Resource;
use ecsmith_kinds::Origin;
use ecsmith_kinds::iam::{Purpose, grants};
use ecsmith_kinds::network::existing::EndpointService;
use ecsmith_kinds::network::existing::{
    EndpointService as ExistingEndpointService, PrefixList as ExistingPrefixList,
};
use ecsmith_kinds::network::{Endpoint, RouteTable, SecurityGroup, Tier};
use ecsmith_manifest::{Endpoints, KeyPath, Network};

use super::Lowering;

pub(super) const HTTPS_PORT: u16 = 443;
const GROUP: &str = "endpoints";
/// These cost nothing, and work through routes.
const GATEWAYS: [&str; 2] = ["s3", "dynamodb"];

impl Lowering<'_> {
    pub(super) fn endpoints(&mut self) {
        let Network::New(network) = &self.manifest.network else { return };
        let named = match &network.endpoints {
            Endpoints::Named(names) => names.iter().map(String::as_str).collect(),
            Endpoints::Needed => self.needed_endpoints(),
        };
        let at = KeyPath::root().key("network").key("endpoints");
        for name in named.into_iter().flat_map(expand).collect::<BTreeSet<_>>() {
            let found = self.existing.get::<ExistingEndpointService>(name, &at);
            let mut endpoint = Endpoint {
                service: found
                    .map_or_else(|| EndpointService::usual_name(self.site, name), |found| found.name.clone()),
                vpc: Some(self.vpc()),
                ..Endpoint::default()
            };
            if GATEWAYS.contains(&name) {
                endpoint.route_tables = self
                    .desired
                    .network
                    .route_tables
                    .iter()
                    .map(|table| RouteTable::link(&table.name))
                    .collect();
            } else {
                let places = self.tier(Tier::Private).iter();
                let offered =
                    places.filter(|place| found.is_none_or(|found| found.zones.contains(&place.zone)));
                endpoint.subnets = offered.map(|place| place.subnet.clone()).collect();
                if endpoint.subnets.is_empty() {
                    self.refuse(
                        &at,
                        format!("`{name}` has no endpoint in the stack's zones"),
                        "add another zone, or leave it out",
                    );
                }
                let group =
                    self.group(GROUP, GROUP, "The VPC endpoints of an ecsmith stack", BTreeSet::new(), &at);
                self.admit(
                    &group,
                    Permission::tcp(HTTPS_PORT, HTTPS_PORT, Peer::Ipv4(network.cidr.to_string())),
                    &at,
                );
                (endpoint.security_groups, endpoint.private_dns) = ([group].into(), true);
            }
            self.add_named(name, Origin::new(at.clone()), endpoint);
        }
    }

    /// What a task with narrowed egress needs in order to use the endpoints.
    pub(super) fn egress_to_endpoints(&self, at: &KeyPath) -> Vec<Permission> {
        let peers = self.desired.network.endpoints.iter().filter_map(|endpoint| {
            if endpoint.settings.private_dns {
                return Some(Peer::Group(SecurityGroup::link(GROUP)));
            }
            Some(Peer::PrefixList(
                self.existing.get::<ExistingPrefixList>(&endpoint.settings.service, at)?.id.clone(),
            ))
        });
        peers.map(|peer| Permission::tcp(HTTPS_PORT, HTTPS_PORT, peer)).collect()
    }

    fn needed_endpoints(&self) -> Vec<&'static str> {
        let uses = [
            (Purpose::PULL_IMAGE, "ecr"),
            (Purpose::WRITE_LOGS, "logs"),
            (Purpose::READ_SECRETS, "secretsmanager"),
            (Purpose::READ_PARAMETERS, "ssm"),
        ];
        let mut needed = vec!["s3"];
        for blueprint in self.blueprints.values() {
            let policy = grants::to_start(self.site, &blueprint.request);
            let used = ecsmith_ecs::uses::stores_of(&blueprint.request.container_definitions);
            needed.extend(
                used.iter().any(|it| it.section == ecsmith_manifest::StoreSection::Queues).then_some("sqs"),
            );
            needed.extend(
                uses.iter()
                    .filter(|(purpose, _)| !policy.resources(*purpose).is_empty())
                    .map(|(_, name)| *name),
            );
        }
        needed.extend(self.manifest.tasks().any(|(_, task)| task.exec).then_some("ssmmessages"));
        needed.extend((!self.manifest.capacity.is_empty()).then_some("ecs"));
        needed.extend(
            self.manifest
                .services
                .values()
                .any(|service| service.service_connect.is_some())
                .then_some("ecs-agent"),
        );
        needed
    }
}

/// Pulling an image and joining a cluster each take three.
fn expand(name: &str) -> Vec<&str> {
    match name {
        "ecr" => vec!["ecr.api", "ecr.dkr", "s3"],
        "ecs" => vec!["ecs", "ecs-agent", "ecs-telemetry"],
        name => vec![name],
    }
}

//! A service, with the group and log that are its own.

use std::time::Duration;

use ecsmith_aws::ecs::PropagateTags;
use ecsmith_engine::{Link, Resource};
use ecsmith_manifest::{self as manifest, NetworkMode, Retention};

use super::balancing::Front;
use super::{Lowering, int, pools_of, seconds, service_path};
use crate::desired::Origin;
use crate::observe::Tier;
use crate::resources::ecs::capacity::Placement;
use crate::resources::ecs::service::{Count, Deploy, Network, Target};
use crate::resources::network::MAIN;
use crate::resources::network::permission::{Peer, Permission};
use crate::resources::{Cluster, LogGroup, SecurityGroup, Service, ServiceLinkedRole, Vpc};

const ECS_STOP_TIMEOUT: Duration = Duration::from_secs(30);

impl Lowering<'_> {
    pub(super) fn service(&mut self, name: &str, service: &manifest::Service) {
        let (port, is_on_fargate) = (service.container.port, pools_of(service).next().is_none());
        let front = service
            .http
            .as_ref()
            .zip(port)
            .map(|(http, port)| (self.routes(name, http, service.network_mode), port));
        let group =
            (service.network_mode == NetworkMode::Awsvpc).then(|| self.task_group(name, front.as_ref()));
        let log_group = self.log_group(name, service.logs.retention);
        let (role, role_arn) = self.execution_role(name, &service.container.image, is_on_fargate);
        let task_definition = self.task_definition(name, service, role.clone(), role_arn);

        let mut needs = self.way_out();
        needs.extend([Cluster::link(MAIN), ServiceLinkedRole::ECS.as_link()]);
        needs.extend([log_group, role].into_iter().chain(group.clone()).chain(self.pool_needs(service)));
        needs.extend(front.iter().flat_map(|(front, _)| front.needs.clone()));

        let targets = front.iter().map(|(front, port)| Target {
            group: front.target_group.clone(),
            container: name.to_owned(),
            port: (*port).into(),
        });
        let (tier, placement) = (self.workload_tier(), self.placement(service));
        // Only Fargate gives a task's own interface a public address.
        let public_ip = tier == Tier::Public && is_on_fargate;
        let count = match service.count {
            manifest::Count::Daemon => Count::Daemon,
            manifest::Count::Tasks(count) => Count::Tasks(int(count)),
        };
        let settings = Service {
            name: name.to_owned(),
            task_definition,
            count,
            capacity: self.capacity(service),
            vpc: Vpc::link(MAIN),
            network: group.map(|group| Network {
                subnets: self.subnets(tier),
                security_groups: [group].into(),
                public_ip,
            }),
            targets: targets.collect(),
            grace_seconds: front.as_ref().map_or(0, |(front, _)| seconds(front.grace)),
            deploy: deploy(&service.deploy, count, &placement),
            placement,
            pools: self.watched_pools(service),
            is_taggable: true,
            exec: false,
            propagate_tags: PropagateTags::Service,
            managed_tags: true,
            status: None,
            rollout: None,
            cluster: self.site.cluster_name().to_owned(),
            needs,
            handover: front.map_or(Duration::ZERO, |(front, _)| front.handover)
                + service.container.stop_timeout.unwrap_or(ECS_STOP_TIMEOUT),
        };
        let origin = Origin::new(service_path(name))
            .with("desiredCount", &["count"])
            .with("schedulingStrategy", &["count"])
            .with("capacityProviderStrategy", &["capacity"])
            .with("placementStrategy", &["placement"])
            .with("healthCheckGracePeriodSeconds", &["http", "grace"])
            .with("deploymentConfiguration", &["deploy"])
            .with("deploymentConfiguration.minimumHealthyPercent", &["deploy", "min_healthy_percent"])
            .with("deploymentConfiguration.maximumPercent", &["deploy", "max_percent"]);
        self.add(|desired| &mut desired.services, name, origin, settings);
    }

    /// Closed to all but the service's balancer.
    fn task_group(&mut self, service: &str, front: Option<&(Front, u16)>) -> Link {
        let name = group_name(service);
        let ingress = front
            .map(|(front, port)| Permission::tcp(*port, *port, Peer::Group(front.balancer_group.clone())));
        let group = SecurityGroup {
            name: self.site.security_group_name(&SecurityGroup::key(&name), service),
            vpc: Vpc::link(MAIN),
            ingress: ingress.into_iter().collect(),
            egress: [Permission::everything()].into(),
            description: "The tasks of an ecsmith service",
        };
        self.add_named(
            |desired| &mut desired.security_groups,
            &name,
            Origin::new(service_path(service)),
            group,
        )
    }

    fn log_group(&mut self, service: &str, retention: Retention) -> Link {
        let retention_days = match retention {
            Retention::Days(days) => Some(int(days)),
            Retention::Forever => None,
        };
        let group = LogGroup { name: self.site.log_group_name(service), retention_days };
        let origin = Origin::new(service_path(service)).with("retentionInDays", &["logs", "retention"]);
        self.add(|desired| &mut desired.log_groups, service, origin, group)
    }
}

pub(super) fn group_name(service: &str) -> String {
    format!("service.{service}")
}

fn deploy(deploy: &manifest::Deploy, count: Count, placement: &Placement) -> Deploy {
    let (least, most) = Deploy::default_percents(count);
    let max_percent = deploy.max_percent.map_or(most, int);
    Deploy {
        min_healthy_percent: deploy.min_healthy_percent.map_or(least, int),
        max_percent,
        circuit_breaker: true,
        rollback: deploy.rollback,
        // Rebalancing starts a task before it stops one, so ECS refuses it without room for that.
        zone_rebalancing: max_percent > 100 && placement.allows_rebalancing(),
    }
}

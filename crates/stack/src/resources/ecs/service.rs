//! An ECS service: what is compared, and which steps a difference calls for.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_aws::ecs::{DeploymentRolloutState, PropagateTags};
use ecsmith_engine::{Ids, Key, Kind, Link, Mark, Order, Resource, Steps, TagChange, Write};
use serde::{Serialize, Serializer};

use super::cluster::FARGATE;
use super::service_requests::look;
use super::{ACTIVE, PRIMARY};
use crate::procedures::{Drain, Rollout, ServiceId};
use crate::resources::network::MAIN;
use crate::resources::{Vpc, wire_tags};
use crate::text;

/// Not a resource: the id of the deployment that a service's write started, for the wait after it.
const DEPLOYMENT: Kind = Kind("deployment");
const USUAL_ROLLOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Serialize)]
pub struct Service {
    pub name: String,
    pub task_definition: Link,
    pub count: i32,
    pub capacity: String,
    pub vpc: Link,
    #[serde(flatten)]
    pub network: Network,
    pub targets: BTreeSet<Target>,
    pub grace_seconds: i32,
    pub deploy: Deploy,
    pub exec: bool,
    pub propagate_tags: PropagateTags,
    pub managed_tags: bool,
    /// Set only when the service is on its way out.
    pub status: Option<String>,
    /// Set only when the last deployment failed, and nothing was rolled back to.
    pub rollout: Option<DeploymentRolloutState>,
    #[serde(skip)]
    pub cluster: String,
    /// What must be ready before a task starts.
    #[serde(skip)]
    pub needs: Vec<Link>,
    /// How long one task may take to become healthy and its predecessor to stop.
    #[serde(skip)]
    pub handover: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Network {
    pub subnets: BTreeSet<Link>,
    pub security_groups: BTreeSet<Link>,
    pub public_ip: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub group: Link,
    pub container: String,
    pub port: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deploy {
    pub min_healthy_percent: i32,
    pub max_percent: i32,
    pub circuit_breaker: bool,
    pub rollback: bool,
    pub zone_rebalancing: bool,
}

pub struct LiveService {
    pub service: ecs::Service,
    /// The VPC of its subnets, if that is one of the stack's.
    pub vpc: Option<String>,
}

impl Resource for Service {
    const KIND: Kind = Kind("service");
    type Live = LiveService;

    fn read(live: &LiveService, ids: &Ids) -> Self {
        let service = &live.service;
        let links = |live: &[String]| live.iter().map(|id| ids.link(id)).collect();
        let targets = service.load_balancers.iter().map(|target| Target {
            group: ids.link(text(&target.target_group_arn)),
            container: text(&target.container_name).to_owned(),
            port: target.container_port.unwrap_or_default(),
        });
        Self {
            name: live.name().to_owned(),
            task_definition: match ids.link(text(&service.task_definition)) {
                Link::Id(arn) => Link::Id(super::short_name(&arn).to_owned()),
                owned => owned,
            },
            count: service.desired_count.unwrap_or_default(),
            capacity: capacity(service),
            vpc: live.vpc.as_ref().map_or_else(|| Vpc::link(MAIN), |vpc| ids.link(vpc)),
            network: Network {
                subnets: links(live.subnets()),
                security_groups: links(live.security_groups()),
                public_ip: awsvpc(&service.network_configuration)
                    .is_some_and(|network| network.assign_public_ip == Some(ecs::AssignPublicIp::Enabled)),
            },
            targets: targets.collect(),
            grace_seconds: service.health_check_grace_period_seconds.unwrap_or_default(),
            deploy: Deploy::read(service),
            exec: service.enable_execute_command.unwrap_or_default(),
            propagate_tags: service.propagate_tags.clone().unwrap_or(PropagateTags::None),
            managed_tags: service.enable_ecs_managed_tags.unwrap_or_default(),
            status: service.status.clone().filter(|_| !live.is_active()),
            rollout: live.rollout_state().filter(|state| **state == DeploymentRolloutState::Failed).cloned(),
            cluster: live.id().cluster,
            needs: Vec::new(),
            handover: Duration::ZERO,
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    /// AWS does not document moving a service to another VPC, so that is not relied on.
    fn replacement(&self, have: &Self) -> Option<Order> {
        (have.status.is_some() || self.vpc != have.vpc).then_some(Order::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (service, tags) = (self.clone(), steps.tags());
        let request =
            move |ids: &Ids| ecs::CreateService { tags: wire_tags(&tags), ..service.create_request(ids) };
        let write = Write::create(request, look)
            .gives(deployment(steps), |reply| primary_id(reply.service.as_ref()?));
        steps.write("create", write).after(&self.needs);
        self.await_rollout(true, steps);
    }

    fn update(&self, have: &Self, live: &LiveService, steps: &mut Steps<'_>) {
        if self.update_request(have, &Ids::default()).is_some() {
            let restarts = self.restarts(have);
            if restarts && (have.count > 0 || self.count > 0) {
                steps.mark(Mark::Restart);
            }
            if self.count == 0 && have.count > 0 {
                steps.note("stops every task");
            }
            let (service, have) = (self.clone(), have.clone());
            let write = Write::set(move |ids| service.update_request(&have, ids).unwrap_or_default())
                .gives(deployment(steps), |reply| primary_id(reply.service.as_ref()?));
            steps.write("update", write).after(&self.needs);
            self.await_rollout(restarts, steps);
        } else if let Some(id) = primary_id(&live.service)
            && (!live.is_steady()
                || self.needs.iter().filter_map(Link::key).any(|key| steps.is_changing(key)))
        {
            steps.use_id(deployment(steps), id);
            self.await_rollout(false, steps);
        }
    }

    fn retag(arn: &str, _: &LiveService, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(_: &str, live: &LiveService, steps: &mut Steps<'_>) {
        if live.is_active() && live.service.desired_count.max(live.service.running_count) > Some(0) {
            steps.mark(Mark::Downtime);
        }
        let service = live.id();
        steps.run("delete", move |_| Drain { service: service.clone() }).takes_about(USUAL_ROLLOUT);
    }
}

impl Service {
    /// Whether ECS has to replace the tasks to get from `have` to this.
    pub(super) fn restarts(&self, have: &Self) -> bool {
        (&self.task_definition, &self.network, &self.targets)
            != (&have.task_definition, &have.network, &have.targets)
            || self.must_force(have)
    }

    /// ECS starts no deployment of its own for these.
    pub(super) fn must_force(&self, have: &Self) -> bool {
        self.capacity != have.capacity || self.exec != have.exec || have.rollout.is_some()
    }

    fn await_rollout(&self, is_new: bool, steps: &mut Steps<'_>) {
        let service = ServiceId { cluster: self.cluster.clone(), name: self.name.clone() };
        let (deployment, count, handover) = (Link::from(deployment(steps)), self.count, self.handover);
        let rollout = move |ids: &Ids| Rollout {
            service: service.clone(),
            deployment: ids.of(&deployment),
            is_new,
            count,
            handover,
        };
        steps
            .run("wait until it is serving", rollout)
            .after(&self.needs)
            .is_rollout()
            .takes_about(USUAL_ROLLOUT);
    }
}

impl Deploy {
    /// ECS's defaults apply to each member on its own, not just to an absent block.
    fn read(service: &ecs::Service) -> Self {
        let configuration = service.deployment_configuration.clone().unwrap_or_default();
        let breaker = configuration.deployment_circuit_breaker.unwrap_or_default();
        Self {
            min_healthy_percent: configuration.minimum_healthy_percent.unwrap_or(100),
            max_percent: configuration.maximum_percent.unwrap_or(200),
            circuit_breaker: breaker.enable.unwrap_or_default(),
            rollback: breaker.rollback.unwrap_or_default(),
            zone_rebalancing: service.availability_zone_rebalancing
                == Some(ecs::AvailabilityZoneRebalancing::Enabled),
        }
    }
}

impl LiveService {
    pub fn name(&self) -> &str {
        text(&self.service.service_name)
    }

    pub fn is_active(&self) -> bool {
        text(&self.service.status) == ACTIVE
    }

    pub fn primary(&self) -> Option<&ecs::Deployment> {
        primary(&self.service)
    }

    pub fn subnets(&self) -> &[String] {
        awsvpc(&self.service.network_configuration).map_or(&[], |network| &network.subnets)
    }

    pub fn security_groups(&self) -> &[String] {
        awsvpc(&self.service.network_configuration).map_or(&[], |network| &network.security_groups)
    }

    pub fn target_groups(&self) -> impl Iterator<Item = &String> {
        self.service.load_balancers.iter().filter_map(|target| target.target_group_arn.as_ref())
    }

    fn id(&self) -> ServiceId {
        ServiceId {
            cluster: super::short_name(text(&self.service.cluster_arn)).to_owned(),
            name: self.name().to_owned(),
        }
    }

    fn rollout_state(&self) -> Option<&DeploymentRolloutState> {
        self.primary()?.rollout_state.as_ref()
    }

    fn is_steady(&self) -> bool {
        self.rollout_state() == Some(&DeploymentRolloutState::Completed)
            && self.service.running_count == self.service.desired_count
    }
}

pub(crate) fn awsvpc(configuration: &Option<ecs::NetworkConfiguration>) -> Option<&ecs::AwsVpcConfiguration> {
    configuration.as_ref()?.awsvpc_configuration.as_ref()
}

pub(crate) fn primary(service: &ecs::Service) -> Option<&ecs::Deployment> {
    service.deployments.iter().find(|deployment| text(&deployment.status) == PRIMARY)
}

fn primary_id(service: &ecs::Service) -> Option<String> {
    primary(service)?.id.clone()
}

fn deployment(steps: &Steps<'_>) -> Key {
    DEPLOYMENT.key(steps.key().name)
}

/// The Fargate launch type and a strategy of the Fargate provider alone are the same thing.
fn capacity(service: &ecs::Service) -> String {
    let providers: Vec<_> =
        service.capacity_provider_strategy.iter().map(|item| text(&item.capacity_provider)).collect();
    if providers.is_empty() {
        service.launch_type.as_ref().map_or(FARGATE, ecs::LaunchType::as_str).to_owned()
    } else {
        providers.join(" + ")
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} in {}", self.container, self.port, self.group)
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

//! An ECS service: what is compared, and which steps a difference calls for.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_aws::ecs::{DeploymentRolloutState, PropagateTags};
use ecsmith_engine::{Ids, Key, Kind, Link, Mark, Order, Resource, Steps, TagChange, Write};
use serde::{Serialize, Serializer};

use super::capacity::{Capacity, Placement};
use super::live_service::{LiveService, awsvpc, primary_id};
use super::service_requests::look;
use crate::procedures::hosts::PoolId;
use crate::procedures::{Drain, Rollout, ServiceId};
use crate::resources::network::MAIN;
use crate::resources::{Hosts, Vpc, wire_tags};
use crate::{short_name, text};

/// Not a resource: the id of the deployment that a service's write started, for the wait after it.
const DEPLOYMENT: Kind = Kind("deployment");
const USUAL_ROLLOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Serialize)]
pub struct Service {
    pub name: String,
    pub task_definition: Link,
    pub count: Count,
    pub capacity: Capacity,
    pub placement: Placement,
    pub vpc: Link,
    /// Only for tasks with interfaces of their own.
    #[serde(flatten)]
    pub network: Option<Network>,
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
    #[serde(skip)]
    pub pools: Vec<PoolId>,
    #[serde(skip)]
    pub is_taggable: bool,
    /// How long one task may take to become healthy and its predecessor to stop.
    #[serde(skip)]
    pub handover: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    /// One task on each host.
    Daemon,
    #[serde(untagged)]
    Tasks(i32),
}

impl Count {
    pub(crate) fn tasks(self) -> Option<i32> {
        match self {
            Self::Daemon => None,
            Self::Tasks(count) => Some(count),
        }
    }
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

impl Resource for Service {
    const KIND: Kind = Kind("service");
    type Live = LiveService;

    fn read(live: &LiveService, ids: &Ids) -> Self {
        let service = &live.service;
        let is_daemon = service.scheduling_strategy == Some(ecs::SchedulingStrategy::Daemon);
        let count =
            if is_daemon { Count::Daemon } else { Count::Tasks(service.desired_count.unwrap_or_default()) };
        let links = |live: &[String]| live.iter().map(|id| ids.link(id)).collect();
        let targets = service.load_balancers.iter().map(|target| Target {
            group: ids.link(text(&target.target_group_arn)),
            container: text(&target.container_name).to_owned(),
            port: target.container_port.unwrap_or_default(),
        });
        Self {
            name: live.name().to_owned(),
            task_definition: match ids.link(text(&service.task_definition)) {
                Link::Id(arn) => Link::Id(short_name(&arn).to_owned()),
                owned => owned,
            },
            count,
            capacity: Capacity::read(service, ids),
            placement: Placement::read(service),
            vpc: live.vpc.as_ref().map_or_else(|| Vpc::link(MAIN), |vpc| ids.link(vpc)),
            network: awsvpc(&service.network_configuration).map(|network| Network {
                subnets: links(&network.subnets),
                security_groups: links(&network.security_groups),
                public_ip: network.assign_public_ip == Some(ecs::AssignPublicIp::Enabled),
            }),
            targets: targets.collect(),
            grace_seconds: service.health_check_grace_period_seconds.unwrap_or_default(),
            deploy: Deploy::read(service, count),
            exec: service.enable_execute_command.unwrap_or_default(),
            propagate_tags: service.propagate_tags.clone().unwrap_or(PropagateTags::None),
            managed_tags: service.enable_ecs_managed_tags.unwrap_or_default(),
            status: service.status.clone().filter(|_| !live.is_active()),
            rollout: live.rollout_state().filter(|state| **state == DeploymentRolloutState::Failed).cloned(),
            cluster: live.id().cluster,
            needs: Vec::new(),
            pools: Vec::new(),
            is_taggable: !live.has_short_arn(),
            handover: Duration::ZERO,
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    /// ECS cannot make a service a daemon or take its network configuration away, and does not
    /// document moving it to another VPC.
    fn replacement(&self, have: &Self) -> Option<Order> {
        let nature = |it: &Self| (it.count == Count::Daemon, it.network.is_some(), it.vpc.clone());
        (have.status.is_some() || nature(self) != nature(have)).then_some(Order::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (service, tags) =
            (self.clone(), if self.is_taggable { wire_tags(&steps.tags()) } else { Default::default() });
        let request =
            move |ids: &Ids| ecs::CreateService { tags: tags.clone(), ..service.create_request(ids) };
        let write = Write::create(request, look)
            .gives(deployment(steps), |reply| primary_id(reply.service.as_ref()?));
        steps.write("create", write).after(&self.needs);
        self.await_rollout(true, steps);
    }

    fn update(&self, have: &Self, live: &LiveService, steps: &mut Steps<'_>) {
        if self.update_request(have, &Ids::default()).is_some() {
            let restarts = self.restarts(have);
            let [was_idle, is_idle] = [have.count, self.count].map(|count| count == Count::Tasks(0));
            if restarts && !(was_idle && is_idle) {
                steps.mark(Mark::Restart);
            }
            if is_idle && !was_idle {
                steps.note("stops every task");
            } else if restarts
                && !is_idle
                && self.deploy.min_healthy_percent == 0
                && self.deploy.max_percent == 100
            {
                steps.note("old tasks stop before new ones start, so for a while none may be running");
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
        (&self.capacity, &self.placement) != (&have.capacity, &have.placement)
            || self.exec != have.exec
            || have.rollout.is_some()
    }

    fn await_rollout(&self, is_new: bool, steps: &mut Steps<'_>) {
        let service = ServiceId { cluster: self.cluster.clone(), name: self.name.clone() };
        let (deployment, pools) = (Link::from(deployment(steps)), self.pools.clone());
        let (count, handover) = (self.count.tasks(), self.handover);
        let rollout = move |ids: &Ids| Rollout {
            service: service.clone(),
            deployment: ids.of(&deployment),
            pools: pools.clone(),
            is_new,
            count,
            handover,
        };
        // A daemon has no tasks until its hosts have joined, and tasks that a roll is about to move
        // say nothing about the new hosts.
        let follows_hosts = self.count == Count::Daemon || !is_new;
        let is_hosts = |link: &&Link| follows_hosts && link.key().is_some_and(|key| key.kind == Hosts::KIND);
        steps
            .run("wait until it is serving", rollout)
            .after(&self.needs)
            .after_all_of(self.needs.iter().filter(is_hosts))
            .is_rollout()
            .takes_about(USUAL_ROLLOUT);
    }
}

impl Deploy {
    /// ECS's minimum healthy and maximum percent.
    pub(crate) fn default_percents(count: Count) -> (i32, i32) {
        if count == Count::Daemon { (0, 100) } else { (100, 200) }
    }

    /// ECS's defaults apply to each member on its own, not just to an absent block.
    fn read(service: &ecs::Service, count: Count) -> Self {
        let (least, most) = Self::default_percents(count);
        let configuration = service.deployment_configuration.clone().unwrap_or_default();
        let breaker = configuration.deployment_circuit_breaker.unwrap_or_default();
        Self {
            min_healthy_percent: configuration.minimum_healthy_percent.unwrap_or(least),
            max_percent: configuration.maximum_percent.unwrap_or(most),
            circuit_breaker: breaker.enable.unwrap_or_default(),
            rollback: breaker.rollback.unwrap_or_default(),
            zone_rebalancing: service.availability_zone_rebalancing
                == Some(ecs::AvailabilityZoneRebalancing::Enabled),
        }
    }
}

fn deployment(steps: &Steps<'_>) -> Key {
    DEPLOYMENT.key(steps.key().name)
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

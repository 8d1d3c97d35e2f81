//! Container instances: EC2 instances whose agent has registered with a cluster.

pub mod agent;
pub mod calls;
mod shell;
mod user_data;

use std::collections::BTreeMap;

use ecsmith_aws::ecs::TaskStopCode;
use serde::{Deserialize, Serialize};

use super::placement::Resources;
use super::placement::expression::Facts;
use super::tasks::{self, Stop, lifecycle};
use super::{Ecs, Event, capacity};
use crate::context::Cx;
use crate::delays;
use crate::tags::Tags;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Host {
    pub id: String,
    pub arn: String,
    pub cluster: String,
    /// Its EC2 instance's id.
    pub instance: String,
    pub provider: Option<String>,
    /// Whether it is one of ECS's Managed Instances.
    pub managed: bool,
    pub status: Status,
    pub zone: String,
    pub vpc: String,
    /// What it registered.
    pub resources: Resources,
    pub attributes: BTreeMap<String, String>,
    /// Those that its agent offers. `None` is any.
    #[serde(default)]
    pub log_drivers: Option<Vec<String>>,
    #[serde(default)]
    pub lacks: Vec<crate::ecs::placement::Capability>,
    drains_on_spot_notice: bool,
    registered: Time,
    /// Kept for Managed Instances only.
    pub idle_since: Option<Time>,
    pub tags: Tags,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Active,
    Draining,
    Inactive,
}

impl Host {
    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    pub fn is_registered(&self) -> bool {
        self.status != Status::Inactive
    }

    /// Whether its agent can still reach ECS and be given work.
    pub fn is_connected(&self, cx: &Cx) -> bool {
        let instance = cx.ec2.instances.get(&self.instance).filter(|instance| instance.is_online(cx.ec2));
        let role = instance.filter(|_| self.is_registered()).and_then(|instance| instance.role(cx));
        role.is_some_and(|role| {
            let cluster = cx.env.arn("ecs", format_args!("cluster/{}", self.cluster));
            cx.iam.allows(&cx.env, role, "ecs:DiscoverPollEndpoint", "*")
                && cx.iam.allows_given(&cx.env, role, "ecs:Poll", &self.arn, &[("ecs:cluster", &cluster)])
        })
    }

    pub fn facts(&self) -> Facts {
        let attributes =
            self.attributes.iter().map(|(name, value)| (format!("attribute:{name}"), value.clone()));
        attributes.chain([("ec2InstanceId".to_owned(), self.instance.clone())]).collect()
    }
}

impl Ecs {
    pub(super) fn host_of(&self, instance: &str) -> Option<&Host> {
        self.hosts.values().find(|host| host.instance == instance && host.is_registered())
    }

    pub(super) fn hosts_in<'a>(&'a self, cluster: &'a str) -> impl Iterator<Item = &'a Host> {
        self.hosts.values().filter(move |host| host.cluster == cluster && host.is_registered())
    }

    pub(super) fn is_draining(&self, task: &tasks::Task) -> bool {
        task.host().and_then(|id| self.hosts.get(id)).is_some_and(|host| host.status == Status::Draining)
    }

    /// Guide, "Amazon ECS managed scaling behavior": daemons do not count.
    pub(super) fn is_busy(&self, host: &Host) -> bool {
        self.tasks_on(&host.id).any(|task| !task.daemon)
    }
}

pub fn set_status(cx: &mut Cx, id: &str, status: Status) -> Option<()> {
    cx.ecs.hosts.get_mut(id).filter(|host| host.status != status)?.status = status;
    if status == Status::Inactive {
        cx.agenda.ecs(cx.env.now + delays::INACTIVE_VISIBLE, Event::HostForgotten(id.to_owned()));
    }
    capacity::wake(cx.agenda, cx.env.now);
    Some(())
}

/// Guide, "Configuring Amazon ECS Linux container instances to receive Spot Instance notices".
pub fn note_spot_notice(cx: &mut Cx, instance: &str) -> Option<()> {
    cx.ecs.note_spot_loss(cx.env.now, |task| task.instance() == Some(instance));
    let id = cx
        .ecs
        .host_of(instance)
        .filter(|host| host.drains_on_spot_notice && host.is_connected(cx))?
        .id
        .clone();
    set_status(cx, &id, Status::Draining)
}

/// Model, DeregisterContainerInstance: only a connected agent deregisters its host as that terminates.
pub fn note_shutdown(cx: &mut Cx, instance: &str) -> Option<()> {
    let host = cx.ecs.host_of(instance)?;
    let deregisters =
        host.managed || (host.is_connected(cx) && !cx.env.world.quirks.container_instances_outlive_hosts);
    let id = host.id.clone();
    for task in cx.ecs.tasks_on(&id).filter(|task| task.is_serving() && !task.daemon) {
        cx.incidents.push(format!("host {instance} was terminated while {task} was running on it"));
    }
    abort_tasks(cx, &id, &format!("Host EC2 (instance {instance}) terminated."));
    capacity::wake(cx.agenda, cx.env.now);
    deregisters.then(|| set_status(cx, &id, Status::Inactive))?
}

fn abort_tasks(cx: &mut Cx, host: &str, reason: &str) {
    let tasks: Vec<_> = cx.ecs.tasks_on(host).map(|task| task.id.clone()).collect();
    for id in tasks {
        lifecycle::abort(cx, &id, Stop::routine(TaskStopCode::TerminationNotice, reason.to_owned()));
    }
}

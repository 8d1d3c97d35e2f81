//! What is really so in ECS, for tests that must not take a client's word for it. It is no part of AWS.

use ecsmith_aws::ecs as api;
use jiff::Timestamp;

use super::Ecs;
use super::tasks::Task;
use crate::simulator::Simulator;
use crate::time::Time;

/// What a service's deployment is doing, under either controller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Idle,
    Advancing,
    /// It waits to be continued.
    Paused,
    RollingBack,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ServiceState {
    pub activity: Activity,
    /// The ARN of the task definition that it runs, or is on its way to.
    pub target: String,
    pub desired: i32,
    pub configuration: api::DeploymentConfiguration,
    /// Whether a rule shares its traffic between two target groups.
    pub is_split: bool,
    /// With those that have stopped within the hour.
    pub tasks: Vec<TaskState>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TaskState {
    pub id: String,
    /// The ARN of its task definition.
    pub definition: String,
    /// Its first container's.
    pub image: String,
    pub started: Option<Timestamp>,
    pub has_stopped: bool,
    /// It is healthy in a target group to which a rule gives weight.
    pub takes_traffic: bool,
    /// The highest of its containers' exit codes, once one has exited.
    pub exit_code: Option<i32>,
}

impl Simulator {
    pub fn service_state(&self, region: &str, cluster: &str, name: &str) -> Option<ServiceState> {
        let state = self.regions.get(region)?;
        let service = state.ecs.services.values().find(|it| it.cluster == cluster && it.name == name)?;
        let (activity, target) = match state.codedeploy.activity(cluster, name) {
            Some((activity, Some(target))) => (activity, target),
            Some((activity, None)) => (activity, service.primary.release.definition.as_str()),
            None => (service.activity(), service.primary.release.definition.as_str()),
        };
        let tasks = || state.ecs.tasks.values().filter(|task| task.service == service.arn);
        Some(ServiceState {
            activity,
            target: state.ecs.revision(target)?.arn().to_owned(),
            desired: service.settings.desired,
            configuration: service.settings.deployment_configuration(),
            is_split: tasks().any(|task| task.groups().any(|group| state.elb.shares_traffic(group))),
            tasks: tasks().map(|task| task.state(&state.elb)).collect(),
        })
    }

    /// The tasks that belong to no service, with those that have stopped within the hour.
    pub fn standalone_tasks(&self, region: &str) -> Vec<TaskState> {
        let Some(state) = self.regions.get(region) else { return Vec::new() };
        state.ecs.tasks.values().filter(|it| it.service.is_empty()).map(|it| it.state(&state.elb)).collect()
    }

    /// By ARN, or a family's newest active revision.
    pub fn task_definition(&self, region: &str, name: &str) -> Option<&api::TaskDefinition> {
        Some(&self.regions.get(region)?.ecs.revision(name)?.definition)
    }
}

impl Ecs {
    /// Its ARN, or nothing.
    pub fn service_of(&self, task: &str) -> &str {
        self.tasks.get(task).map_or("", |task| &task.service)
    }

    pub fn last_spot_loss(&self, service: &str) -> Option<Time> {
        self.spot_losses.get(service).copied()
    }

    pub(super) fn note_spot_loss(&mut self, now: Time, is_lost: impl Fn(&Task) -> bool) {
        let lost = self.tasks.values().filter(|task| task.stop.is_none() && is_lost(task));
        self.spot_losses.extend(lost.map(|task| (task.service.clone(), now)));
    }
}

//! Task sets, which are what a service's deployments are under the CODE_DEPLOY controller.
//!
//! Model: TaskSet and DescribeTaskSets.

use ecsmith_aws::ecs::{self as api, DeploymentRolloutState as Rollout};

use super::lookup::{self, Counts, unless_empty};
use super::scheduler::wake;
use super::{Deployment, Service};
use crate::context::Cx;
use crate::ecs::tasks::Task;
use crate::ecs::tasks::standing::{Standing, standing};
use crate::ecs::{INVALID, arn_in_cluster, count, failure};
use crate::elb::Health;
use crate::refusal::Reply;
use crate::text::{last_segment, text};
use crate::time::seconds;

/// A service as CodeDeploy names it.
#[derive(Clone, Copy)]
pub struct TaskSets<'a> {
    pub cluster: &'a str,
    pub service: &'a str,
}

/// A task set at one moment.
pub struct TaskSet {
    pub id: String,
    pub status: &'static str,
    pub group: String,
    pub counts: Counts,
    pub is_steady: bool,
}

impl TaskSets<'_> {
    pub fn arn(self, cx: &Cx) -> String {
        arn_in_cluster(&cx.env, "service", self.cluster, self.service)
    }

    /// The primary one comes first. An error says why CodeDeploy cannot deploy to the service.
    pub fn list(self, cx: &Cx) -> Result<Vec<TaskSet>, &'static str> {
        let service = cx.ecs.services.get(&self.arn(cx)).filter(|service| service.is_active());
        let service = service.ok_or("The ECS service could not be found, or is not active.")?;
        if !service.settings.code_deploy {
            return Err("Deployment group's ECS service must be configured for a CODE_DEPLOY deployment \
                        controller.");
        }
        Ok(service.deployments().map(|set| summarise(cx, service, set)).collect())
    }

    /// Makes a set like the primary one but for `changes`, and gives its id.
    pub fn create(self, cx: &mut Cx, changes: &api::UpdateService, external_id: &str) -> Reply<String> {
        let cluster = cx.ecs.active_cluster(&Some(self.cluster.to_owned()))?;
        let service = lookup::find(cx, cluster, self.service)?;
        // Guide, "AppSpec 'resources' section" of CodeDeploy: the platform version is not inherited.
        let mut like = service.primary.release.clone();
        like.platform_version = None;
        let release = like.changed_for_task_set(cx, cluster, changes)?;
        super::update::check_together(cx, &service.settings, &release)?;
        let set = Deployment {
            state: Rollout::Completed,
            scaled_up: true,
            external_id: Some(external_id.to_owned()),
            ..Deployment::new(cx.env.now, &mut cx.ids, release)
        };
        let id = set.id.clone();
        self.change(cx, |service| service.replaced.insert(0, set));
        Ok(id)
    }

    pub fn make_primary(self, cx: &mut Cx, id: &str) {
        let now = cx.env.now;
        self.change(cx, |service| {
            if let Some(set) = service.replaced.iter().find(|set| set.id == id && set.scaled_up).cloned() {
                service.promote(now, set);
            }
        });
    }

    pub fn delete_all_but_primary(self, cx: &mut Cx) {
        self.change(cx, |service| service.replaced.iter_mut().for_each(|set| set.scaled_up = false));
    }

    fn change(self, cx: &mut Cx, change: impl FnOnce(&mut Service)) {
        let arn = self.arn(cx);
        if let Some(service) = cx.ecs.services.get_mut(&arn).filter(|service| service.is_active()) {
            change(service);
            wake(cx.agenda, cx.env.now, &arn);
        }
    }
}

/// The roles that tasks of a definition take, which whoever starts them must be allowed to pass.
pub fn roles_of(cx: &Cx, definition: &str) -> Vec<String> {
    let Some(found) = cx.ecs.revision(definition).map(|revision| &revision.definition) else {
        return Vec::new();
    };
    found.execution_role_arn.iter().chain(&found.task_role_arn).cloned().collect()
}

/// Guide, "Troubleshoot Amazon ECS deployment issues" of CodeDeploy: a group that no listener names is not
/// checked, and that does not hold a task set back.
fn summarise(cx: &Cx, service: &Service, set: &Deployment) -> TaskSet {
    let group = set.release.targets().next().map_or("", |(group, _)| group);
    let counts = Counts::of(cx, service, &set.id);
    let is_up =
        |task: &&Task| match standing(cx.env.now, cx.elb, task, seconds(service.settings.grace_seconds)) {
            Standing::Ready => true,
            Standing::Starting { review_at: None } => {
                cx.elb.health_of(group, &task.id) == Some(Health::NoBalancer)
            }
            _ => false,
        };
    let tasks = service.tasks.iter().filter_map(|id| cx.ecs.tasks.get(id));
    let up = count(tasks.filter(|task| task.deployment == set.id && task.is_serving()).filter(is_up));
    TaskSet {
        id: set.id.clone(),
        status: match set.scaled_up {
            _ if set.id == service.primary.id => "PRIMARY",
            true => "ACTIVE",
            false => "DRAINING",
        },
        group: group.to_owned(),
        is_steady: set.scaled_up && up == counts.desired && counts.pending == 0,
        counts,
    }
}

/// Reported: `startedBy` is `CodeDeploy`, though the model says `CODE_DEPLOY`.
pub fn render(cx: &Cx, service: &Service, set: &Deployment) -> api::TaskSet {
    let (summary, release) = (summarise(cx, service, set), &set.release);
    let (platform_version, platform_family) = lookup::platform(cx, release).unzip();
    let path = format!("{}/{}/{}", service.cluster, service.name, set.id);
    api::TaskSet {
        id: Some(set.id.clone()),
        task_set_arn: Some(cx.env.arn("ecs", format_args!("task-set/{path}"))),
        service_arn: Some(service.public_arn().to_owned()),
        cluster_arn: Some(service.cluster_arn(&cx.env)),
        started_by: set.external_id.as_ref().map(|_| "CodeDeploy".to_owned()),
        external_id: set.external_id.clone(),
        status: Some(summary.status.to_owned()),
        task_definition: Some(release.definition.clone()),
        computed_desired_count: Some(summary.counts.desired),
        pending_count: Some(summary.counts.pending),
        running_count: Some(summary.counts.running),
        created_at: Some(set.created.timestamp()),
        updated_at: Some(set.updated.timestamp()),
        launch_type: release.launch_type.clone(),
        capacity_provider_strategy: unless_empty(&release.strategy),
        platform_version,
        platform_family,
        network_configuration: release.network_configuration(),
        load_balancers: release.load_balancers.clone().into(),
        service_registries: release.registries.clone().into(),
        scale: Some(api::Scale {
            value: Some(if set.scaled_up { 100.0 } else { 0.0 }),
            unit: Some(api::ScaleUnit::Percent),
            ..Default::default()
        }),
        stability_status: Some(match summary.is_steady {
            true => api::StabilityStatus::SteadyState,
            false => api::StabilityStatus::Stabilizing,
        }),
        stability_status_at: Some(set.updated.timestamp()),
        tags: Vec::new().into(),
        ..Default::default()
    }
}

pub fn describe(cx: &mut Cx, request: api::DescribeTaskSets) -> Reply<api::DescribeTaskSetsOutput> {
    let service = lookup::find(cx, cx.ecs.cluster(&request.cluster)?, text(&request.service))?;
    ensure!(service.is_active(), "ServiceNotActiveException", "Service was not ACTIVE.");
    ensure!(service.settings.code_deploy, INVALID, "A service with the ECS controller has no task sets.");
    let names = |set: &Deployment, reference: &String| last_segment(reference) == last_segment(&set.id);
    let asked = &request.task_sets;
    let found = service.deployments().filter(|set| asked.is_empty() || asked.iter().any(|it| names(set, it)));
    let missing = asked.iter().filter(|reference| !service.deployments().any(|set| names(set, reference)));
    Ok(api::DescribeTaskSetsOutput {
        task_sets: found.map(|set| render(cx, service, set)).collect(),
        failures: missing.map(|reference| failure(reference.clone(), "MISSING")).collect(),
        ..Default::default()
    })
}

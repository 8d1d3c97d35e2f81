//! A service as Application Auto Scaling and CloudWatch see it.

use ecsmith_aws::ecs::{self as api, DeploymentRolloutState as Rollout};

use super::{Service, balancing, scheduler};
use crate::context::Cx;
use crate::ecs::tasks::Status;
use crate::ecs::{Ecs, arn_in_cluster, count};
use crate::text::text;

/// A service at one moment.
pub struct Scaled<'a> {
    pub desired: i32,
    pub running: i32,
    pub daemon: bool,
    pub deploying: bool,
    /// Whether reads can find it yet.
    pub visible: bool,
    /// The ARNs of its target groups.
    pub target_groups: Vec<&'a str>,
    /// The CPU units and the MiB that each task reserves, which are what 100 percent stands for.
    pub cpu: f64,
    pub memory: f64,
    /// Whether its tasks are unable to use more than that.
    pub capped: bool,
    pub has_insights: bool,
}

/// Guide, "Amazon ECS service utilization metrics": the task's size, or else the sum of its containers'.
fn reserved(
    definition: &api::TaskDefinition,
    whole: &Option<String>,
    part: fn(&api::ContainerDefinition) -> Option<i32>,
) -> f64 {
    let parts = || definition.container_definitions.iter().filter_map(part).map(f64::from).sum();
    text(whole).parse().unwrap_or_else(|_| parts())
}

fn find<'a>(cx: &Cx, ecs: &'a Ecs, cluster: &str, name: &str) -> Option<&'a Service> {
    ecs.services.get(&arn_in_cluster(&cx.env, "service", cluster, name)).filter(|service| service.is_active())
}

/// `None` unless the service is active.
pub fn scaled<'a>(cx: &'a Cx, cluster: &str, name: &str) -> Option<Scaled<'a>> {
    let service = find(cx, cx.ecs, cluster, name)?;
    let release = &service.primary.release;
    let definition = &cx.ecs.revision(&release.definition)?.definition;
    let tasks = service.tasks.iter().filter_map(|id| cx.ecs.tasks.get(id));
    Some(Scaled {
        desired: service.settings.desired,
        running: count(tasks.filter(|task| task.status == Status::Running)),
        daemon: service.settings.daemon,
        deploying: service.primary.state == Rollout::InProgress || cx.codedeploy.is_deploying(cluster, name),
        visible: service
            .stale
            .as_ref()
            .is_none_or(|stale| stale.shown.is_some() || stale.until <= cx.env.now),
        target_groups: service
            .deployments()
            .flat_map(|it| &it.release.load_balancers)
            .flat_map(balancing::groups)
            .collect(),
        cpu: reserved(definition, &definition.cpu, |container| container.cpu),
        memory: reserved(definition, &definition.memory, |container| {
            container.memory_reservation.or(container.memory)
        }),
        capped: definition.cpu.is_some() && definition.memory.is_some(),
        has_insights: cx.ecs.clusters.get(cluster).is_some_and(|cluster| cluster.has_insights()),
    })
}

pub fn set_desired(cx: &mut Cx, cluster: &str, name: &str, desired: i32) -> Option<()> {
    let arn =
        find(cx, cx.ecs, cluster, name).filter(|service| service.settings.desired != desired)?.arn.clone();
    let service = cx.ecs.services.get_mut(&arn)?;
    // Guide, "Amazon ECS service quotas".
    service.settings.desired = desired.min(5000);
    service.steady = false;
    scheduler::wake(cx.agenda, cx.env.now, &arn);
    Some(())
}

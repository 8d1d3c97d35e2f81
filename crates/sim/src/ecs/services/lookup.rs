//! Finding, listing and describing services.

use ecsmith_aws::{List, ecs as api};

use super::{Deployment, Release, Service, Status, progress, release, task_sets};
use crate::context::Cx;
use crate::ecs::clusters::Cluster;
use crate::ecs::tasks;
use crate::ecs::{INVALID, PAGING, arn_in_cluster, check_batch, count, failure, tagging, with_new_member};
use crate::iam;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::first_duplicate;

pub fn find<'a>(cx: &'a Cx, cluster: &Cluster, reference: &str) -> Reply<&'a Service> {
    let found = cx.ecs.services.get(&arn_in_cluster(&cx.env, "service", &cluster.name, reference));
    found
        .filter(|service| service.name == reference || service.public_arn() == reference)
        .ok_or_else(not_found)
}

pub fn not_found() -> crate::refusal::Refusal {
    refusal!("ServiceNotFoundException", "Service not found.")
}

/// The tasks of one deployment.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub desired: i32,
    pub running: i32,
    pub pending: i32,
}

impl Counts {
    pub fn of(cx: &Cx, service: &Service, deployment: &str) -> Self {
        let tasks = service.tasks.iter().filter_map(|id| cx.ecs.tasks.get(id));
        let own = tasks.filter(|task| task.deployment == deployment);
        let is_whole = match service.runs_side_by_side() {
            true => service.deployments().any(|it| it.id == deployment && it.scaled_up),
            false => deployment == service.primary.id,
        };
        Self {
            desired: if is_whole {
                service.settings.desired
            } else {
                count(own.clone().filter(|task| task.stop.is_none()))
            },
            running: count(own.clone().filter(|task| task.status == tasks::Status::Running)),
            pending: count(own.filter(|task| task.status < tasks::Status::Running)),
        }
    }
}

/// Model, Deployment.status. Reported: a replaced deployment whose tasks are all leaving shows as DRAINING.
fn render_deployment(cx: &Cx, service: &Service, deployment: &Deployment) -> api::Deployment {
    let counts = Counts::of(cx, service, &deployment.id);
    let status = match counts.desired {
        _ if deployment.id == service.primary.id => "PRIMARY",
        0 if deployment.state != api::DeploymentRolloutState::Failed && !deployment.scaled_up => "DRAINING",
        _ => "ACTIVE",
    };
    let rollout = Some(deployment).filter(|_| !service.settings.code_deploy);
    let release = &deployment.release;
    let (platform_version, platform_family) = platform(cx, release).unzip();
    api::Deployment {
        id: Some(deployment.id.clone()),
        status: Some(status.to_owned()),
        task_definition: Some(release.definition.clone()),
        desired_count: Some(counts.desired),
        running_count: Some(counts.running),
        pending_count: Some(counts.pending),
        failed_tasks: Some(deployment.failed_tasks),
        created_at: Some(deployment.created.timestamp()),
        updated_at: Some(deployment.updated.timestamp()),
        launch_type: release.launch_type.clone(),
        capacity_provider_strategy: unless_empty(&release.strategy),
        platform_version,
        platform_family,
        service_connect_configuration: release.connect.clone(),
        service_connect_resources: unless_empty(&deployment.connect_resources),
        volume_configurations: unless_empty(&release.volumes),
        network_configuration: release.network_configuration(),
        rollout_state: rollout.map(|it| it.state.clone()),
        rollout_state_reason: rollout.map(|it| it.reason.clone()),
        ..Default::default()
    }
}

/// On Fargate, the platform's version and family.
pub fn platform(cx: &Cx, release: &Release) -> Option<(String, String)> {
    let definition = &cx.ecs.revision(&release.definition).filter(|_| release.on_fargate())?.definition;
    let system =
        definition.runtime_platform.as_ref().and_then(|platform| platform.operating_system_family.as_ref());
    let family = system.filter(|_| release::is_windows(definition)).map_or("Linux", |system| system.as_str());
    Some((release::platform(definition).to_owned(), family.to_owned()))
}

pub fn unless_empty<T: Clone>(items: &[T]) -> List<T> {
    if items.is_empty() { List::default() } else { items.to_vec().into() }
}

pub fn render(cx: &Cx, service: &Service, with_tags: bool) -> api::Service {
    let (settings, release) = (&service.settings, &service.primary.release);
    let listed = || service.deployments().filter(|_| !service.is_inactive());
    let counts = || listed().map(|deployment| Counts::of(cx, service, &deployment.id));
    let (deployments, task_sets) = match service.shows_task_sets {
        true => (List::default(), listed().map(|set| task_sets::render(cx, service, set)).collect()),
        false => (listed().map(|it| render_deployment(cx, service, it)).collect(), List::default()),
    };
    let status = match service.status {
        Status::Active => "ACTIVE",
        Status::Draining { .. } => "DRAINING",
        Status::Inactive { .. } => "INACTIVE",
    };
    api::Service {
        service_arn: Some(service.public_arn().to_owned()),
        service_name: Some(service.name.clone()),
        cluster_arn: Some(service.cluster_arn(&cx.env)),
        status: Some(status.to_owned()),
        desired_count: Some(settings.desired),
        running_count: Some(counts().map(|counts| counts.running).sum()),
        pending_count: Some(counts().map(|counts| counts.pending).sum()),
        deployments,
        task_sets,
        current_service_deployment: progress::current_deployment(cx, service),
        current_service_revisions: progress::current_revisions(cx, service),
        task_definition: Some(release.definition.clone()),
        launch_type: release.launch_type.clone(),
        capacity_provider_strategy: unless_empty(&release.strategy),
        platform_version: release.platform_version.clone(),
        platform_family: platform(cx, release).map(|(_, family)| family),
        network_configuration: release.network_configuration(),
        load_balancers: release.load_balancers.clone().into(),
        service_registries: release.registries.clone().into(),
        placement_constraints: settings.placement.constraints.clone().into(),
        placement_strategy: settings.placement.strategy.clone().into(),
        deployment_configuration: Some(settings.deployment_configuration()),
        deployment_controller: Some(api::DeploymentController {
            r#type: Some(match settings.code_deploy {
                true => api::DeploymentControllerType::CodeDeploy,
                false => api::DeploymentControllerType::Ecs,
            }),
            ..Default::default()
        }),
        scheduling_strategy: Some(settings.scheduling_strategy()),
        health_check_grace_period_seconds: Some(settings.grace_seconds),
        availability_zone_rebalancing: Some(settings.rebalancing.clone()),
        enable_ecs_managed_tags: Some(settings.managed_tags),
        propagate_tags: Some(settings.propagate_tags.clone()),
        enable_execute_command: Some(settings.execute_command),
        resource_management_type: Some(api::ResourceManagementType::Customer),
        role_arn: Some(iam::linked_role_arn(&cx.env, ecsmith_aws::Service::Ecs)),
        events: service.events.iter().cloned().collect(),
        created_at: Some(service.created.timestamp()),
        created_by: Some(cx.env.caller()),
        tags: render_tags(service, with_tags),
        extra: with_new_member(service.extra.clone()),
    }
}

fn render_tags(service: &Service, wanted: bool) -> List<api::Tag> {
    if wanted && !service.tags.is_empty() { tagging::render(&service.tags) } else { List::default() }
}

pub fn describe(cx: &mut Cx, request: api::DescribeServices) -> Reply<api::DescribeServicesOutput> {
    check_batch(&request.services, "Services", 10)?;
    // Reported, but not the words.
    ensure!(first_duplicate(&request.services).is_none(), INVALID, "Services cannot contain duplicates.");
    let cluster = cx.ecs.cluster(&request.cluster)?;
    let with_tags = request.include.contains(&api::ServiceField::Tags);
    let view = |service: &Service| match service.stale.as_ref().filter(|stale| cx.env.now < stale.until) {
        Some(stale) => {
            stale.shown.clone().map(|shown| api::Service { tags: render_tags(service, with_tags), ..*shown })
        }
        None => Some(render(cx, service, with_tags)),
    };
    let (mut services, mut failures) = (Vec::new(), Vec::new());
    for reference in &request.services {
        match find(cx, cluster, reference).ok().and_then(view) {
            Some(service) => services.push(service),
            None => failures
                .push(failure(arn_in_cluster(&cx.env, "service", &cluster.name, reference), "MISSING")),
        }
    }
    Ok(api::DescribeServicesOutput {
        services: services.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

/// Model: ListServices gives ten unless asked for more, and by DeleteService a draining one is not listed.
pub fn list(cx: &mut Cx, request: api::ListServices) -> Reply<api::ListServicesOutput> {
    let cluster = cx.ecs.cluster(&request.cluster)?;
    let is_listed = |service: &&Service| {
        let launch_type = &service.primary.release.runs_on(cx.ecs);
        service.cluster == cluster.name
            && service.is_active()
            && request.launch_type.as_ref().is_none_or(|wanted| wanted == launch_type)
            && request
                .scheduling_strategy
                .as_ref()
                .is_none_or(|wanted| *wanted == service.settings.scheduling_strategy())
            && request.resource_management_type != Some(api::ResourceManagementType::Ecs)
    };
    let arns = cx.ecs.services.values().filter(is_listed).map(|service| service.public_arn().to_owned());
    let (arns, next_token) =
        Paging { default: 10, ..PAGING }.page(arns, request.max_results, &request.next_token)?;
    Ok(api::ListServicesOutput { service_arns: arns.into(), next_token, ..Default::default() })
}

//! UpdateService and DeleteService.

use ecsmith_aws::ecs as api;

use super::settings::Settings;
use super::{
    Deployment, Release, Service, Stale, Status, connect, controller, lookup, progress, scheduler, volumes,
};
use crate::context::Cx;
use crate::ecs::INVALID;
use crate::ecs::placement::Rules;
use crate::refusal::Reply;
use crate::scaling;
use crate::text::text;

/// Reported texts.
pub fn check_placement(release: &Release, rules: &Rules) -> Reply<()> {
    if release.on_fargate() {
        ensure!(
            rules.constraints.is_empty(),
            INVALID,
            "Placement constraints are not supported with FARGATE launch type."
        );
        ensure!(
            rules.strategy.is_empty(),
            INVALID,
            "Placement strategies are not supported with FARGATE launch type."
        );
    }
    Ok(())
}

/// Guide, "Tagging Amazon ECS resources": all of these need long ARNs. Reported texts.
pub fn check_short_arn(settings: &Settings, has_tags: bool) -> Reply<()> {
    let uses = [
        ("add tags to the service", has_tags),
        ("propagate tags", settings.propagate_tags != api::PropagateTags::None),
        ("work with ECS managed tags", settings.managed_tags),
    ];
    match uses.into_iter().find(|(_, used)| *used) {
        Some((what, _)) => refuse!(
            INVALID,
            "The new ARN and resource ID format must be enabled to {what}. Opt in to the new format and try \
             again."
        ),
        None => Ok(()),
    }
}

/// Refuses what the simulator lacks.
pub fn check_features(request: &api::UpdateService) -> Reply<()> {
    not_simulated!(request => vpc_lattice_configurations, gateway_connectors, monitoring);
    Ok(())
}

/// Reported text.
pub fn check_together(cx: &Cx, settings: &Settings, release: &Release) -> Reply<()> {
    check_placement(release, &settings.placement)?;
    if settings.code_deploy {
        controller::check(settings, release)?;
    } else if !settings.plan.is_rolling() {
        progress::lanes::check_complete(&release.load_balancers)?;
    }
    let Some(revision) = cx.ecs.revision(&release.definition) else { return Ok(()) };
    volumes::check(&revision.definition, release, settings.daemon)?;
    ensure!(
        revision.definition.task_role_arn.is_some() || !settings.execute_command,
        INVALID,
        "The service couldn't be created because a valid taskRoleArn is not being used. Specify a valid \
         task role in your task definition and try again."
    );
    Ok(())
}

/// Guide, "Update Amazon ECS service parameters", says which changes start a deployment.
pub fn update(cx: &mut Cx, request: api::UpdateService) -> Reply<api::UpdateServiceOutput> {
    let cluster = cx.ecs.active_cluster(&request.cluster)?;
    let mut service = lookup::find(cx, cluster, text(&request.service))?.clone();
    ensure!(service.is_active(), "ServiceNotActiveException", "Service was not ACTIVE.");
    let current = &service.primary.release;
    let settings = service.settings.changed(&request)?;
    check_way_of_deploying(cx, &service, &settings, &request)?;
    let release = current.changed(cx, cluster, &request)?;
    check_features(&request)?;
    if service.short_arn.is_some() {
        check_short_arn(&settings, false)?;
    }
    check_together(cx, &settings, &release)?;
    let forced = request.force_new_deployment == Some(true);
    // Terraform, ecs/service.go. Reported text.
    ensure!(
        forced || release.strategy == current.strategy,
        INVALID,
        "When switching from launch type to capacity provider strategy on an existing service, or making a \
         change to a capacity provider strategy on a service that is already using one, you must force a \
         new deployment."
    );

    let deploys = forced || release != *current;
    hide_change(cx, &mut service);
    service.steady &= settings.desired == service.settings.desired;
    let before = std::mem::replace(&mut service.settings, settings);
    if before.code_deploy != service.settings.code_deploy {
        controller::hand_over(&mut service);
    }
    service.extra.extend(request.extra);
    if deploys {
        service.promote(cx.env.now, Deployment::new(cx.env.now, &mut cx.ids, release));
        connect::check_names(cx, &service, false)?;
        connect::join(cx, &mut service);
        progress::begin(cx, &mut service);
    }
    Ok(api::UpdateServiceOutput { service: Some(save(cx, service)), ..Default::default() })
}

/// Guide, "Updating the deployment strategy from Amazon ECS blue/green to rolling update".
fn check_way_of_deploying(
    cx: &Cx,
    service: &Service,
    settings: &Settings,
    request: &api::UpdateService,
) -> Reply<()> {
    if settings.code_deploy != service.settings.code_deploy {
        controller::check_change(cx, service)?;
    }
    if settings.code_deploy {
        controller::check_update(request)?;
    }
    ensure!(
        !(service.is_deploying() && settings.plan.is_rolling() && !service.settings.plan.is_rolling()),
        INVALID,
        "The deployment strategy cannot be updated to ROLLING during an ongoing service deployment."
    );
    Ok(())
}

/// Model, DeleteService: it must be scaled to zero, or the call forced. Reported text.
pub fn delete(cx: &mut Cx, request: api::DeleteService) -> Reply<api::DeleteServiceOutput> {
    let mut service = lookup::find(cx, cx.ecs.cluster(&request.cluster)?, text(&request.service))?.clone();
    if service.is_active() {
        let allowed = request.force == Some(true) || service.settings.desired == 0 || service.settings.daemon;
        ensure!(allowed, INVALID, "The service cannot be stopped while it is scaled above 0.");
        hide_change(cx, &mut service);
        service.settings.desired = 0;
        progress::stop(cx.env.now, &mut service, "The service was deleted.".to_owned());
        service.status = Status::Draining { since: cx.env.now };
        scaling::note_service_deleted(cx, &service.cluster, &service.name);
    }
    Ok(api::DeleteServiceOutput { service: Some(save(cx, service)), ..Default::default() })
}

/// Unverified, but it would explain reported waits that end before a rollout starts: for a moment, reads
/// show the service as it was.
fn hide_change(cx: &Cx, service: &mut Service) {
    service.stale =
        Some(Stale { until: cx.env.visible_at(), shown: Some(Box::new(lookup::render(cx, service, false))) });
}

fn save(cx: &mut Cx, service: Service) -> api::Service {
    let rendered = lookup::render(cx, &service, false);
    scheduler::wake(cx.agenda, cx.env.now, &service.arn);
    cx.ecs.services.insert(service.arn.clone(), service);
    rendered
}

//! What the CODE_DEPLOY controller rules out, and moving a service between controllers.
//!
//! Model: UpdateService. Guide: "Update Amazon ECS service parameters". Reported texts for the balancer,
//! Service Connect, and most of what UpdateService refuses.

use ecsmith_aws::ecs::{self as api, DeploymentRolloutState as Rollout};

use super::settings::Settings;
use super::{Deployment, Release, Service};
use crate::context::Cx;
use crate::ecs::INVALID;
use crate::refusal::Reply;

/// What a service under CodeDeploy must be like.
pub fn check(settings: &Settings, release: &Release) -> Reply<()> {
    ensure!(
        release.load_balancers.iter().any(|entry| entry.target_group_arn.is_some()),
        INVALID,
        "When specifying the CODE_DEPLOY deployment controller type, the service requires an Application \
         Load Balancer or Network Load Balancer."
    );
    ensure!(
        release.connect.is_none(),
        INVALID,
        "DeploymentController#type CODE_DEPLOY is not supported by ECS Service Connect."
    );
    let unsupported = [
        ("Multiple target groups are", release.load_balancers.len() > 1),
        ("The daemon scheduling strategy is", settings.daemon),
        ("The deployment circuit breaker is", settings.breaker.enabled),
        ("Deployment alarms are", !settings.plan.watched_alarms().is_empty()),
        ("A deployment strategy other than ROLLING is", !settings.plan.is_rolling()),
        ("Volumes that are configured at launch are", !release.volumes.is_empty()),
    ];
    match unsupported.into_iter().find(|(_, used)| *used) {
        Some((what, _)) => refuse!(INVALID, "{what} only supported with the ECS deployment controller."),
        None => Ok(()),
    }
}

/// Unverified: a member is refused even when its value is the present one.
pub fn check_update(request: &api::UpdateService) -> Reply<()> {
    let connects = request.service_connect_configuration.as_ref().is_some_and(|it| it.enabled == Some(true));
    let refused = [
        ("Unable to update task definition", request.task_definition.is_some()),
        ("Unable to update network parameters", request.network_configuration.is_some()),
        ("Unable to update platform version", request.platform_version.is_some()),
        ("Unable to update load balancers", !request.load_balancers.is_absent()),
        ("Unable to update capacity provider strategy", !request.capacity_provider_strategy.is_absent()),
        ("Unable to update service registries", !request.service_registries.is_absent()),
        ("Unable to update Service Connect", connects),
        ("Unable to update volumes", !request.volume_configurations.is_empty()),
        ("Cannot force a new deployment", request.force_new_deployment == Some(true)),
    ];
    match refused.into_iter().find(|(_, given)| *given) {
        Some((what, _)) => refuse!(
            INVALID,
            "{what} on services with a CODE_DEPLOY deployment controller. Use AWS CodeDeploy to trigger a \
             new deployment."
        ),
        None => Ok(()),
    }
}

/// The guide's list of valid changes lacks the one to CODE_DEPLOY, and its notes then give conditions for it.
pub fn check_change(cx: &Cx, service: &Service) -> Reply<()> {
    ensure!(
        service.settings.code_deploy || !cx.env.world.quirks.no_switch_to_codedeploy,
        INVALID,
        "Updating the deployment controller from ECS to CODE_DEPLOY is not supported."
    );
    ensure!(
        !service.is_deploying() && !cx.codedeploy.is_deploying(&service.cluster, &service.name),
        INVALID,
        "The deployment controller cannot be updated during an ongoing service deployment."
    );
    ensure!(
        service.primary.release.connect.is_none(),
        INVALID,
        "DeploymentController#type CODE_DEPLOY is not supported by ECS Service Connect."
    );
    Ok(())
}

/// Gives the running tasks to the controller that the settings now name. None is replaced.
pub fn hand_over(service: &mut Service) {
    let (code_deploy, primary) = (service.settings.code_deploy, &mut service.primary);
    (primary.state, primary.scaled_up) = (Rollout::Completed, code_deploy);
    primary.reason = format!("ECS deployment {} completed.", primary.id);
    service.known_good = (!code_deploy).then(|| Deployment::clone(primary));
    service.replaced.iter_mut().for_each(|old| old.scaled_up = false);
    service.shows_task_sets &= code_deploy;
}

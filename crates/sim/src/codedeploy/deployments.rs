//! Starting, continuing and stopping deployments.
//!
//! Model: CreateDeployment, ContinueDeployment and StopDeployment.

use ecsmith_aws::Service;
use ecsmith_aws::codedeploy::{self as api, DeploymentStatus as Status, RevisionLocationType as Location};
use serde::{Deserialize, Serialize};

use super::CodeDeploy;
use super::appspec::AppSpec;
use super::configs::Pace;
use super::groups::Group;
use super::run::{self, Step};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deployment {
    pub id: String,
    /// As it was at the start, with this deployment's overrides.
    pub group: Group,
    pub pace: Pace,
    pub revision: Option<api::RevisionLocation>,
    pub previous_revision: Option<api::RevisionLocation>,
    pub description: Option<String>,
    pub overridden_alarms: Option<api::AlarmConfiguration>,
    pub spec: AppSpec,
    pub status: Status,
    pub error: Option<api::ErrorInformation>,
    pub rollback: api::RollbackInfo,
    pub step: Step,
    /// When the step's wait ends, and the error that it then ends in.
    pub due: Time,
    pub objection: Option<api::ErrorInformation>,
    pub events: Vec<api::LifecycleEvent>,
    pub original: Option<Side>,
    pub replacement: Option<Side>,
    /// Since when the replacement task set has been steady.
    pub steady_since: Option<Time>,
    /// The replacement's percentage of production traffic.
    pub shifted: i32,
    /// Set by StopDeployment, to whether it is to be rolled back.
    pub stop: Option<bool>,
    pub created: Time,
    pub completed: Option<Time>,
}

/// A task set, and the ARN of its target group.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Side {
    pub task_set: String,
    pub group: String,
}

impl Deployment {
    pub fn new(cx: &mut Cx, group: Group, pace: Pace, revision: Option<api::RevisionLocation>) -> Self {
        let previous = cx.codedeploy.last_of(&group, |earlier| earlier.status == Status::Succeeded);
        let previous_revision = previous.and_then(|earlier| earlier.revision.clone());
        let id = format!("d-{}", cx.ids.hex(9).to_uppercase());
        run::wake(cx, cx.env.now, &id);
        Self {
            id,
            group,
            pace,
            revision,
            previous_revision,
            description: None,
            overridden_alarms: None,
            spec: AppSpec::default(),
            status: Status::Created,
            error: None,
            rollback: Default::default(),
            step: Step::Created,
            due: cx.env.now,
            objection: None,
            events: run::pending_events(),
            original: None,
            replacement: None,
            steady_since: None,
            shifted: 0,
            stop: None,
            created: cx.env.now,
            completed: None,
        }
    }

    pub fn is_active(&self) -> bool {
        self.completed.is_none()
    }

    pub fn is_rollback(&self) -> bool {
        self.rollback.rollback_triggering_deployment_id.is_some()
    }

    /// The text of its AppSpec.
    pub fn content(&self) -> Option<&str> {
        let revision = self.revision.as_ref()?;
        match revision.revision_type.as_ref()? {
            Location::String => revision.string.as_ref()?.content.as_deref(),
            Location::AppSpecContent => revision.app_spec_content.as_ref()?.content.as_deref(),
            _ => None,
        }
    }
}

impl CodeDeploy {
    pub(super) fn last_of(&self, group: &Group, wanted: fn(&Deployment) -> bool) -> Option<&Deployment> {
        self.deployments.iter().rfind(|deployment| deployment.group.id == group.id && wanted(deployment))
    }

    pub(super) fn position(&self, id: &Option<String>) -> Reply<usize> {
        let id = text(id);
        ensure!(!id.is_empty(), "DeploymentIdRequiredException", "A deployment ID must be specified.");
        ensure!(id.starts_with("d-"), "InvalidDeploymentIdException", "'{id}' is not a valid deployment ID.");
        self.deployments.iter().position(|deployment| deployment.id == id).ok_or_else(|| {
            refusal!("DeploymentDoesNotExistException", "The deployment {id} could not be found")
        })
    }
}

/// Reported text about an active deployment. Unverified: the AppSpec is read only once it has started.
pub fn create(cx: &mut Cx, request: api::CreateDeployment) -> Reply<api::CreateDeploymentOutput> {
    not_simulated!(request => target_instances, ec2_deployment_options, update_outdated_instances_only);
    let mut group = cx.codedeploy.group(&request.application_name, &request.deployment_group_name)?.clone();
    ensure!(
        request.deployment_mode != Some(api::DeploymentMode::Restart),
        "InvalidComputePlatformException",
        "The RESTART mode is not supported for ECS deployments."
    );
    let is_short = text(&request.description).chars().count() <= 256;
    ensure!(is_short, "DescriptionTooLongException", "The description can have at most 256 characters.");
    if request.override_alarm_configuration.is_some() {
        cx.env.authorize(Service::Codedeploy, "codedeploy:UpdateDeploymentGroup")?;
    }
    group.config = request.deployment_config_name.unwrap_or(group.config);
    group.rollback = request.auto_rollback_configuration.or(group.rollback);
    group.alarms = request.override_alarm_configuration.clone().or(group.alarms);
    group.check_overridable(cx)?;
    check_revision(&request.revision)?;
    if let Some(active) = cx.codedeploy.last_of(&group, Deployment::is_active) {
        refuse!(
            "DeploymentLimitExceededException",
            "The Deployment Group '{}' (id={}) already has an active Deployment '{}'",
            group.name,
            group.id,
            active.id
        );
    }
    let pace = cx.codedeploy.pace(&group.config)?;
    let deployment = Deployment {
        description: request.description,
        overridden_alarms: request.override_alarm_configuration,
        ..Deployment::new(cx, group, pace, request.revision)
    };
    let deployment_id = Some(deployment.id.clone());
    cx.codedeploy.deployments.push(deployment);
    Ok(api::CreateDeploymentOutput { deployment_id })
}

fn check_revision(revision: &Option<api::RevisionLocation>) -> Reply<()> {
    let Some(given) = revision else {
        refuse!("RevisionRequiredException", "The revision was not specified.")
    };
    let content = match &given.revision_type {
        Some(Location::S3) => return Err(Refusal::not_simulated("revisions in S3")),
        Some(Location::String) => given.string.as_ref().map(|it| text(&it.content)),
        Some(Location::AppSpecContent) => given.app_spec_content.as_ref().map(|it| text(&it.content)),
        _ => None,
    };
    let has_content = content.is_some_and(|content| !content.is_empty());
    ensure!(has_content, "InvalidRevisionException", "The revision was specified in an invalid format.");
    Ok(())
}

/// CodeDeploy will look at whatever the caller makes of it.
fn take_up<'a>(cx: &'a mut Cx, id: &Option<String>) -> Reply<&'a mut Deployment> {
    let index = cx.codedeploy.position(id)?;
    run::wake(cx, cx.env.now, text(id));
    let deployment = &mut cx.codedeploy.deployments[index];
    ensure!(
        deployment.is_active(),
        "DeploymentAlreadyCompletedException",
        "The deployment is already complete."
    );
    Ok(deployment)
}

pub fn resume(cx: &mut Cx, request: api::ContinueDeployment) -> Reply<api::ContinueDeploymentOutput> {
    let now = cx.env.now;
    let deployment = take_up(cx, &request.deployment_id)?;
    match request.deployment_wait_type.unwrap_or(api::DeploymentWaitType::ReadyWait) {
        api::DeploymentWaitType::ReadyWait => ensure!(
            deployment.status == Status::Ready,
            "DeploymentIsNotInReadyStateException",
            "The deployment does not have a status of Ready and can't continue yet."
        ),
        api::DeploymentWaitType::TerminationWait => ensure!(
            deployment.step == Step::TerminationWait,
            "InvalidDeploymentStatusException",
            "The deployment is not waiting to terminate its original task set."
        ),
        other => refuse!("InvalidDeploymentWaitTypeException", "'{other}' is not a wait type."),
    }
    (deployment.status, deployment.due, deployment.objection) = (Status::InProgress, now, None);
    Ok(Default::default())
}

pub fn stop(cx: &mut Cx, request: api::StopDeployment) -> Reply<api::StopDeploymentOutput> {
    let deployment = take_up(cx, &request.deployment_id)?;
    let usual = deployment.group.rolls_back_on(&api::AutoRollbackEvent::DeploymentStopOnRequest);
    deployment.stop.get_or_insert(request.auto_rollback_enabled.unwrap_or(usual));
    Ok(api::StopDeploymentOutput {
        status: Some(api::StopStatus::Pending),
        status_message: Some("Stopping the deployment.".to_owned()),
    })
}

//! ECS's own record of a release, which has its stage, its hooks and why it was rolled back.

use std::time::Duration;

use ecsmith_aws::ecs::{self, ServiceDeploymentLifecycleStage as Stage, ServiceDeploymentStatus as Status};
use ecsmith_aws::{Aws, Error, ErrorKind};
use ecsmith_engine::{Context, Failure, Next, Procedure, Write};

use super::ServiceId;
use crate::{short_name, text};

/// The record of the deployment `ecs-svc/N`, or else the newest. It appears a little late, and a
/// rolling release can be followed without it.
pub(crate) async fn read(
    aws: &Aws,
    service: &ServiceId,
    deployment: Option<&str>,
) -> Result<Option<ecs::ServiceDeployment>, Error> {
    let request = ecs::ListServiceDeployments {
        cluster: Some(service.cluster.clone()),
        service: Some(service.name.clone()),
        ..Default::default()
    };
    let listed = match aws.call(request).await {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Invalid) => return Ok(None),
        reply => reply?.service_deployments,
    };
    let is_it = |brief: &ecs::ServiceDeploymentBrief| {
        deployment.is_none_or(|id| short_name(text(&brief.target_service_revision_arn)) == short_name(id))
    };
    let newest = listed.into_iter().filter(is_it).max_by_key(|brief| brief.created_at);
    let Some(arn) = newest.and_then(|brief| brief.service_deployment_arn) else { return Ok(None) };
    let request =
        ecs::DescribeServiceDeployments { service_deployment_arns: [arn].into(), ..Default::default() };
    Ok(aws.call(request).await?.service_deployments.into_iter().next())
}

/// The id that the service's own list of deployments has for it.
pub(crate) fn deployment_id(record: &ecs::ServiceDeployment) -> Option<String> {
    Some(format!("ecs-svc/{}", short_name(record.target_service_revision.as_ref()?.arn.as_ref()?)))
}

pub(crate) fn is_advancing(record: &ecs::ServiceDeployment) -> bool {
    matches!(record.status, Some(Status::Pending | Status::InProgress))
}

pub(crate) fn is_rolling_back(record: &ecs::ServiceDeployment) -> bool {
    matches!(
        record.status,
        Some(Status::RollbackRequested | Status::RollbackInProgress | Status::StopRequested)
    )
}

/// With nothing to go back to, the status's own reason says only that.
pub(super) fn rollback(record: &ecs::ServiceDeployment, revision: &str) -> Option<Failure> {
    let summary = match record.status.as_ref()? {
        Status::RollbackRequested | Status::RollbackInProgress => {
            format!("the deployment of {revision} failed, and is being rolled back")
        }
        Status::RollbackSuccessful => format!("the deployment of {revision} failed, and was rolled back"),
        Status::RollbackFailed => {
            format!("the deployment of {revision} failed, and could not be rolled back")
        }
        _ => return None,
    };
    let mut failure = Failure::new(summary);
    failure.details.extend(
        record.rollback.iter().filter_map(|it| it.reason.clone()).chain(record.status_reason.clone()),
    );
    failure.details.dedup();
    let alarms = record.alarms.iter().flat_map(|alarms| &alarms.triggered_alarm_names);
    failure.details.extend(alarms.map(|name| format!("the alarm {name} went off")));
    Some(failure)
}

pub(super) fn awaited_hook(record: &ecs::ServiceDeployment) -> Option<&ecs::DeploymentLifecycleHookDetail> {
    record
        .lifecycle_hook_details
        .iter()
        .find(|hook| hook.status == Some(ecs::DeploymentLifecycleHookStatus::AwaitingAction))
}

pub(super) fn stop(record: &ecs::ServiceDeployment) -> Write<ecs::StopServiceDeployment> {
    Write::steer(ecs::StopServiceDeployment {
        service_deployment_arn: record.service_deployment_arn.clone(),
        stop_type: Some(ecs::StopServiceDeploymentStopType::Rollback),
        ..Default::default()
    })
}

/// The stage and the split of traffic, in words.
pub(super) fn progress(record: &ecs::ServiceDeployment) -> Option<String> {
    let share = record
        .target_service_revision
        .as_ref()
        .and_then(|it| it.requested_production_traffic_weight)
        .unwrap_or_default();
    Some(match record.lifecycle_stage.as_ref()? {
        Stage::ScaleUp => return None,
        Stage::ProductionTrafficShift => {
            format!("traffic to shift ({share}% on the new tasks, {}% on the old)", 100.0 - share)
        }
        Stage::BakeTime => "the bake time to pass, with all traffic on the new tasks".to_owned(),
        Stage::CleanUp => "the old tasks to stop".to_owned(),
        stage => {
            format!("the stage {}, with {share}% of traffic on the new tasks", stage.as_str().to_lowercase())
        }
    })
}

/// Why a release that is under way has to give way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Another follows. ECS copes with that, unless traffic is split.
    Superseded,
    /// The strategy or the controller is to change, which ECS refuses meanwhile.
    Reconfigured,
    Aborted,
}

/// Rolls back the release that is under way, if that is called for, and waits until it is over.
pub(crate) struct GiveWay {
    pub service: ServiceId,
    pub reason: Reason,
}

impl Procedure for GiveWay {
    type Live = Option<ecs::ServiceDeployment>;

    fn deadline(&self) -> Duration {
        Duration::from_secs(60 * 60)
    }

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        read(context.aws(), &self.service, None).await
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        let Some(record) = live else { return Next::Done(None) };
        let strategy = record.deployment_configuration.as_ref().and_then(|it| it.strategy.as_ref());
        let has_shifted = matches!(record.lifecycle_stage, Some(Stage::BakeTime | Stage::CleanUp));
        let may_split =
            matches!(strategy, Some(ecs::DeploymentStrategy::Canary | ecs::DeploymentStrategy::Linear))
                && !has_shifted;
        match self.reason {
            _ if is_rolling_back(record) => Next::Wait("ECS to roll the release back".to_owned()),
            Reason::Aborted if record.status == Some(Status::RollbackSuccessful) => {
                Next::Done(Some("the release was rolled back".to_owned()))
            }
            Reason::Aborted if !is_advancing(record) => {
                let mut failure = Failure::new("the release could not be rolled back")
                    .fix("if it had just finished, use `ecsmith rollback`");
                failure.details.extend(record.status_reason.clone());
                Next::Fail(failure)
            }
            _ if !is_advancing(record) => Next::Done(None),
            Reason::Superseded if !may_split => Next::Done(None),
            Reason::Reconfigured if has_shifted => Next::Wait("the last release to finish".to_owned()),
            _ => Next::write(stop(record)),
        }
    }
}

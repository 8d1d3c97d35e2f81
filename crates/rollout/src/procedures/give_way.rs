//! Ends a deployment that is in the way of another.

use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::Error;
use ecsmith_aws::ecs::{self, ServiceDeploymentLifecycleStage as Stage, ServiceDeploymentStatus as Status};
use ecsmith_ecs::service::deployments::{is_advancing, is_rolling_back, read, stop};
use ecsmith_ecs::service::{ServiceId, primary};
use ecsmith_engine::{Context, Failure, Next, Procedure, Write};

/// Why a release that is under way has to give way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// Another follows. ECS copes with that, unless traffic is split.
    Superseded,
    /// The strategy or the controller is to change, which ECS refuses meanwhile.
    Reconfigured,
    Aborted,
    /// Aborted in a handover. The rollback cannot end until the route has moved, so it is only started.
    HandedBack,
}

/// Rolls back the release that is under way, if that is called for, and waits until it is over.
pub(crate) struct GiveWay {
    pub service: ServiceId,
    pub reason: Reason,
    /// What takes a release back where ECS keeps no record to stop, as behind a Classic balancer.
    pub fallback: Option<ecs::UpdateService>,
}

impl Procedure for GiveWay {
    type Live = (Option<Rc<ecs::Service>>, Option<ecs::ServiceDeployment>);
    const DEADLINE: Duration = Duration::from_mins(60);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let Some(service) = self.service.snapshot(context).await?.service else { return Ok((None, None)) };
        let record = read(context.aws(), &service, None).await?;
        Ok((Some(service), record))
    }

    fn next(&self, (service, record): &Self::Live, _: Duration) -> Next {
        let serving = service.as_deref().and_then(primary).map(|it| &it.task_definition);
        let is_back = self.fallback.as_ref().is_some_and(|it| serving == Some(&it.task_definition));
        let Some(record) = record else {
            let fallback =
                self.fallback.clone().filter(|it| serving.is_some_and(|own| *own != it.task_definition));
            return fallback.map_or(Next::Done(None), |update| Next::write(Write::fixed(update)));
        };
        let strategy = record.deployment_configuration.as_ref().and_then(|it| it.strategy.as_ref());
        let has_shifted = matches!(record.lifecycle_stage, Some(Stage::BakeTime | Stage::CleanUp));
        let may_split =
            matches!(strategy, Some(ecs::DeploymentStrategy::Canary | ecs::DeploymentStrategy::Linear))
                && !has_shifted;
        match self.reason {
            Reason::HandedBack if is_back => Next::Done(Some("the release was rolled back".to_owned())),
            _ if is_rolling_back(record) => Next::Wait("ECS to roll the release back".to_owned()),
            Reason::Aborted | Reason::HandedBack if record.status == Some(Status::RollbackSuccessful) => {
                Next::Done(Some("the release was rolled back".to_owned()))
            }
            Reason::Aborted | Reason::HandedBack if !is_advancing(record) => {
                let mut failure = not_rolled_back();
                failure.details.extend(record.status_reason.clone());
                Next::Fail(failure)
            }
            _ if !is_advancing(record) => Next::Done(None),
            // It is moments from counting as a success, and so from being what ECS would roll back to.
            Reason::Superseded if record.lifecycle_stage == Some(Stage::CleanUp) => {
                Next::Wait("the last release to finish".to_owned())
            }
            Reason::Superseded if !may_split => Next::Done(None),
            Reason::Reconfigured if has_shifted => Next::Wait("the last release to finish".to_owned()),
            _ => Next::write(stop(record)),
        }
    }
}

pub(crate) fn not_rolled_back() -> Failure {
    Failure::new("the release could not be rolled back")
        .fix("if it had just finished, use `ecsmith rollback`")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{decides, reply, service_id};

    use super::*;

    #[test]
    fn a_release_is_stopped_only_where_it_could_not_be_left_alone() {
        let (stop, is_finishing) = ("Write([StopServiceDeployment])", "Wait(\"the last release to finish");
        for (reason, status, strategy, stage, expected) in [
            (Reason::Superseded, "IN_PROGRESS", "ROLLING", "SCALE_UP", "Done"),
            (Reason::Superseded, "IN_PROGRESS", "CANARY", "PRODUCTION_TRAFFIC_SHIFT", stop),
            (Reason::Superseded, "IN_PROGRESS", "CANARY", "BAKE_TIME", "Done"),
            (Reason::Superseded, "IN_PROGRESS", "CANARY", "CLEAN_UP", is_finishing),
            (Reason::Reconfigured, "IN_PROGRESS", "ROLLING", "SCALE_UP", stop),
            (Reason::Reconfigured, "IN_PROGRESS", "BLUE_GREEN", "BAKE_TIME", is_finishing),
            (Reason::Aborted, "IN_PROGRESS", "BLUE_GREEN", "BAKE_TIME", stop),
            (Reason::Aborted, "ROLLBACK_IN_PROGRESS", "ROLLING", "SCALE_UP", "Wait(\"ECS to roll"),
            (Reason::Aborted, "ROLLBACK_SUCCESSFUL", "ROLLING", "CLEAN_UP", "Done(Some"),
            (Reason::Aborted, "SUCCESSFUL", "ROLLING", "CLEAN_UP", "Fail"),
        ] {
            let record = json!({"status": status, "lifecycleStage": stage, "deploymentConfiguration": {"strategy": strategy}});
            decides(
                &GiveWay { service: service_id(), reason, fallback: None },
                [((None, Some(reply(record))), 0, expected)],
            );
        }
    }
}

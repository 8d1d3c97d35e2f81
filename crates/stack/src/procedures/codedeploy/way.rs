//! Clears a deployment group for a new deployment, or rolls its present one back.

use std::cell::Cell;
use std::time::Duration;

use ecsmith_aws::Error;
use ecsmith_aws::codedeploy::{DeploymentCreator, DeploymentInfo, DeploymentWaitType};
use ecsmith_engine::{Context, Next, Procedure};

use super::{Desk, Route, active, go_on, stop};
use crate::procedures::service_deployment::Reason;
use crate::resources::balancing::action::target_groups;

/// A rollback is a deployment of its own, which starts a little after the one that it undoes has stopped.
const ROLLBACK_LAG: Duration = Duration::from_secs(15);

pub(crate) struct MakeWay {
    desk: Desk,
    reason: Reason,
    /// The description of the deployment that is to follow. If that is the one under way, it stays.
    successor: Option<String>,
    has_seen_one: Cell<bool>,
}

pub(crate) struct Way {
    active: Option<DeploymentInfo>,
    routes: Vec<Route>,
}

impl MakeWay {
    pub fn new(desk: Desk, reason: Reason, successor: Option<String>) -> Self {
        Self { desk, reason, successor, has_seen_one: Cell::new(false) }
    }
}

impl Procedure for MakeWay {
    type Live = Way;

    fn deadline(&self) -> Duration {
        Duration::from_secs(60 * 60)
    }

    async fn read(&self, context: &Context) -> Result<Way, Error> {
        let active = active(context.aws(), &Some(self.desk.application.clone())).await?;
        self.has_seen_one.set(self.has_seen_one.get() || active.is_some());
        let routes = if active.is_none() && self.successor.is_some() {
            self.desk.routes(context.aws()).await?
        } else {
            Vec::new()
        };
        Ok(Way { active, routes })
    }

    fn next(&self, Way { active, routes }: &Way, _: Duration) -> Next {
        let Some(active) = active else {
            // A balancer checks no target in a group that no rule names, so the new tasks could not be
            // found healthy before they got traffic.
            let lacking = routes.iter().filter(|route| target_groups(&route.rule.actions).len() < 2);
            let writes: Vec<_> = lacking
                .map(|route| route.point_at(route.serving(), self.desk.other(route.serving())))
                .collect();
            let remark = (self.reason == Reason::Aborted).then(|| "the release was rolled back".to_owned());
            return match self.has_seen_one.get() {
                _ if !writes.is_empty() => Next::Write(writes),
                true => Next::Hold {
                    period: ROLLBACK_LAG,
                    waiting_for: "CodeDeploy to settle".to_owned(),
                    remark,
                },
                false => Next::Done(None),
            };
        };
        let is_rollback = active.creator == Some(DeploymentCreator::CodeDeployRollback);
        match active.instance_termination_wait_time_started == Some(true) {
            _ if !is_rollback && self.successor.is_some() && active.description == self.successor => {
                Next::Done(None)
            }
            // It has all the traffic, so it is the release to build on.
            true if is_rollback || self.reason != Reason::Aborted => {
                Next::write(go_on(&active.deployment_id, DeploymentWaitType::TerminationWait))
            }
            _ if is_rollback => Next::Wait("CodeDeploy to roll the last release back".to_owned()),
            _ => Next::Write(vec![stop(&active.deployment_id, true)]),
        }
    }
}

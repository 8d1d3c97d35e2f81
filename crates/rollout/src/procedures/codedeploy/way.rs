//! Clears a deployment group for a new deployment, or rolls its present one back.

use std::cell::Cell;
use std::time::Duration;

use ecsmith_aws::Error;
use ecsmith_aws::codedeploy::{DeploymentCreator, DeploymentInfo, DeploymentStatus, DeploymentWaitType};
use ecsmith_ecs::balancing::target_groups;
use ecsmith_ecs::service::codedeploy::{active, get, go_on, stop};
use ecsmith_ecs::service::poll::target_health;
use ecsmith_ecs::service::{CodeDeployGroup, Route, ServiceId};
use ecsmith_ecs::text;
use ecsmith_engine::{Context, Next, Procedure};

use super::follow::{has_shifted, target};
use crate::procedures::give_way::{Reason, not_rolled_back};
use crate::procedures::waiting::is_healthy;

/// A rollback is a deployment of its own, which starts a little after the one that it undoes has stopped.
const ROLLBACK_LAG: Duration = Duration::from_secs(15);
/// How long an abort waits for the balancer to check the old tasks again.
const RECHECK: Duration = Duration::from_secs(30);
/// Traffic moves a whole number of minutes after it first did. A stop keeps this many seconds clear of that.
const SHIFT_MARGIN: i64 = 8;

pub(crate) struct MakeWay {
    code_deploy: CodeDeployGroup,
    service: ServiceId,
    reason: Reason,
    /// The description of the deployment that is to follow. If that is the one under way, it stays.
    successor: Option<String>,
    /// The id of the deployment that is to be rolled back.
    undone: Option<String>,
    has_seen_one: Cell<bool>,
}

pub struct Way {
    active: Option<DeploymentInfo>,
    routes: Vec<Route>,
    /// The primary task set's group. It is read only when the routes are in doubt, and once no deployment
    /// is under way, it counts only if it is healthy.
    primary: Option<String>,
    /// For an abort once all traffic has moved: whether the balancer is not checking the old tasks, or finds none healthy.
    is_way_back_unchecked: bool,
    /// A stop that came just after the last shift would send the traffic back to a group that is not being checked.
    may_be_shifting: bool,
    /// The deployment that was to be rolled back has succeeded.
    is_too_late: bool,
}

impl MakeWay {
    pub fn new(
        code_deploy: CodeDeployGroup,
        service: ServiceId,
        reason: Reason,
        successor: Option<String>,
    ) -> Self {
        Self { code_deploy, service, reason, successor, undone: None, has_seen_one: Cell::new(false) }
    }

    pub fn undoing(self, undone: Option<String>) -> Self {
        Self { undone, ..self }
    }

    async fn primary(&self, context: &Context) -> Result<Option<String>, Error> {
        let service = self.service.snapshot(context).await?.service;
        Ok(service.and_then(|service| service.load_balancers.first()?.target_group_arn.clone()))
    }

    async fn may_be_shifting(&self, context: &Context, active: &DeploymentInfo) -> Result<bool, Error> {
        let events =
            target(context.aws(), text(&active.deployment_id), &self.service).await?.lifecycle_events;
        let began = events
            .iter()
            .find(|it| text(&it.lifecycle_event_name) == "AllowTraffic")
            .and_then(|it| it.start_time);
        let seconds = began.map(|it| context.aws().remote_now().duration_since(it).as_secs() + SHIFT_MARGIN);
        Ok(seconds.is_some_and(|it| it >= 60 && it % 60 < 2 * SHIFT_MARGIN))
    }

    async fn healthy_primary(&self, context: &Context) -> Result<Option<String>, Error> {
        let group = self.primary(context).await?;
        let health = target_health(context.aws(), group.iter()).await?;
        Ok(group.filter(|_| health.iter().any(is_healthy)))
    }
}

impl Procedure for MakeWay {
    type Live = Way;
    const DEADLINE: Duration = Duration::from_mins(60);

    async fn read(&self, context: &Context) -> Result<Way, Error> {
        let active = active(
            context.aws(),
            &Some(self.code_deploy.application.clone()),
            &self.code_deploy.group_name(),
        )
        .await?;
        self.has_seen_one.set(self.has_seen_one.get() || active.is_some());
        let routes = if self.successor.is_some() || active.is_some() || self.reason == Reason::Aborted {
            self.code_deploy.routes(context.aws()).await?
        } else {
            Vec::new()
        };
        let agree = routes.iter().all(|route| routes.iter().all(|other| route.is_wholly_on(other.serving())));
        let is_in_doubt =
            !routes.is_empty() && (!agree || self.has_seen_one.get() || self.reason == Reason::Aborted);
        let primary = match active {
            _ if !is_in_doubt => None,
            Some(_) => self.primary(context).await?,
            None => self.healthy_primary(context).await?,
        };
        // Its own task set may have become the primary one since it was read.
        let active = match active {
            Some(earlier) if !has_shifted(&earlier) => {
                let again = get(context.aws(), text(&earlier.deployment_id)).await?;
                again.filter(has_shifted).or(Some(earlier))
            }
            active => active,
        };
        let old = match (&active, routes.first()) {
            _ if self.reason != Reason::Aborted => None,
            (Some(active), Some(route)) if has_shifted(active) => {
                Some(self.code_deploy.other(route.serving()))
            }
            (Some(_), _) => primary.as_deref().filter(|old| routes.iter().all(|it| !it.sends_to(old))),
            (None, _) => None,
        };
        let health = target_health(context.aws(), old.map(str::to_owned).iter()).await?;
        // A group that has just left its rule can still read as healthy.
        let is_off_a_rule = routes.iter().any(|route| target_groups(&route.rule.actions).len() < 2);
        let is_way_back_unchecked = !health.is_empty() && (is_off_a_rule || !health.iter().any(is_healthy));
        let is_split = routes.iter().any(|route| !route.is_wholly_on(route.serving()));
        let may_be_shifting = match &active {
            Some(active) if is_split && self.reason != Reason::Aborted => {
                self.may_be_shifting(context, active).await?
            }
            _ => false,
        };
        let ended = match &self.undone {
            Some(id) if active.is_none() => get(context.aws(), id).await?,
            _ => None,
        };
        let is_too_late = ended.is_some_and(|it| it.status == Some(DeploymentStatus::Succeeded));
        Ok(Way { active, routes, primary, is_way_back_unchecked, may_be_shifting, is_too_late })
    }

    fn next(&self, way: &Way, elapsed: Duration) -> Next {
        let Way { active, routes, primary, is_way_back_unchecked, may_be_shifting, is_too_late } = way;
        if *is_too_late {
            return Next::Fail(not_rolled_back());
        }
        let Some(active) = active else {
            // A balancer checks no target in a group that no rule names, so the new tasks could not be
            // found healthy before they got traffic.
            // And a deployment that was stopped may have left a route on its own group, or split.
            let writes = routes.iter().filter_map(|route| {
                let group = primary.as_deref().unwrap_or(route.serving());
                let is_astray = primary.is_some() && !route.is_wholly_on(group);
                (is_astray || target_groups(&route.rule.actions).len() < 2)
                    .then(|| route.point_at(group, self.code_deploy.other(group)))
            });
            let writes: Vec<_> = writes.collect();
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
        match has_shifted(active) {
            _ if !is_rollback && self.successor.is_some() && active.description == self.successor => {
                Next::Done(None)
            }
            // It has all the traffic, so it is the release to build on.
            true if is_rollback || self.reason != Reason::Aborted => {
                Next::write(go_on(&active.deployment_id, DeploymentWaitType::TerminationWait))
            }
            _ if is_rollback => Next::Wait("CodeDeploy to roll the last release back".to_owned()),
            // The old group may be off the rule by now, and would get the requests back unchecked.
            _ if *is_way_back_unchecked && elapsed < RECHECK => {
                let alone = routes.iter().filter(|route| target_groups(&route.rule.actions).len() < 2);
                let writes = Vec::from_iter(
                    alone.map(|it| it.point_at(it.serving(), self.code_deploy.other(it.serving()))),
                );
                match writes.is_empty() {
                    true => Next::Wait("the load balancer to check the old tasks".to_owned()),
                    false => Next::Write(writes),
                }
            }
            _ if self.reason == Reason::Aborted => Next::Write(vec![stop(&active.deployment_id, true)]),
            _ if primary.iter().any(|old| routes.iter().all(|route| !route.sends_to(old))) => {
                Next::Wait("the last release, which has all the traffic, to finish".to_owned())
            }
            _ if *may_be_shifting => Next::Wait("the last release's next shift of traffic".to_owned()),
            _ => Next::Write(vec![stop(&active.deployment_id, true)]),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{decides, deployment_group, reply, service_id};

    use super::*;

    #[test]
    fn a_deployment_in_the_way_is_stopped_unless_it_has_all_the_traffic() {
        let way = |active: serde_json::Value| {
            let (routes, primary, is_way_back_unchecked, may_be_shifting, is_too_late) = Default::default();
            Way {
                active: Some(active).filter(|it| !it.is_null()).map(reply),
                routes,
                primary,
                is_way_back_unchecked,
                may_be_shifting,
                is_too_late,
            }
        };
        let baking = || way(json!({"instanceTerminationWaitTimeStarted": true}));
        let make = |reason, successor| MakeWay::new(deployment_group(false), service_id(), reason, successor);
        decides(
            &make(Reason::Superseded, Some("ours".to_owned())),
            [
                (way(json!(null)), 0, "Done"),
                (way(json!({"description": "ours"})), 0, "Done"),
                (way(json!({})), 0, "Write([StopDeployment])"),
                (Way { may_be_shifting: true, ..way(json!({})) }, 0, "Wait"),
                (way(json!({"creator": "codeDeployRollback"})), 0, "Wait"),
                (baking(), 0, "Write([ContinueDeployment])"),
            ],
        );
        decides(
            &make(Reason::Aborted, None),
            [
                (baking(), 0, "Write([StopDeployment])"),
                (Way { is_too_late: true, ..way(json!(null)) }, 0, "Fail"),
                (Way { is_way_back_unchecked: true, ..baking() }, 29, "Wait"),
                (Way { is_way_back_unchecked: true, ..baking() }, 30, "Write([StopDeployment])"),
            ],
        );
    }
}

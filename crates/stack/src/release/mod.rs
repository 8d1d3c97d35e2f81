//! Releases. `up` and the commands that release one service add their steps through the same functions.

mod images;
pub(crate) mod job;
mod orders;
pub(crate) mod run;
mod scale;
mod waiting;

use std::time::Duration;

use ecsmith_aws::{codedeploy, ecs};
use ecsmith_engine::{Ids, Key, Kind, Link, Owner, StepOptions, Steps, Write};
pub use images::check_image;
pub use orders::{Assignment, Order, plan_release};
pub use run::{Runnable, plan_run};
pub use scale::{Range, plan_pool_size, plan_service_size};
pub use waiting::changes_waiting;

use crate::procedures::codedeploy::{Desk, Follow, MakeWay, look};
use crate::procedures::service_deployment::{GiveWay, Reason};
use crate::procedures::{Prune, RolloutPlan, ServiceId};
use crate::resources::ecs::live_service::{LiveService, primary_id};

/// Not a resource: the id of the deployment that a service's write started, for the wait after it.
const DEPLOYMENT: Kind = Kind("deployment");
/// As [`DEPLOYMENT`], for one of CodeDeploy's.
const CODEDEPLOY: Kind = Kind("codedeploy_deployment");
pub(crate) const USUAL_ROLLOUT: Duration = Duration::from_secs(120);
pub(crate) const USUAL_REVISIONS: u32 = 20;
const WAIT: &str = "wait until it is serving";

pub(crate) fn deployment_of(service: &str) -> Link {
    DEPLOYMENT.key(service).into()
}

pub(crate) fn deployment(steps: &Steps<'_>) -> Key {
    DEPLOYMENT.key(steps.key().name)
}

/// Ends a release that is under way, where that is needed for `reason`.
pub(crate) fn give_way<'s>(
    live: &LiveService,
    reason: Reason,
    steps: &'s mut Steps<'_>,
) -> Option<StepOptions<'s>> {
    let (action, service) =
        (if reason == Reason::Aborted { "roll back" } else { "end the last release" }, live.id());
    if let Some(desk) = live.desk.clone().filter(|_| live.is_codedeploys()) {
        return Some(steps.run(action, move |_| MakeWay::new(desk.clone(), service.clone(), reason, None)));
    }
    let is_needed = reason == Reason::Aborted
        || live.is_releasing() && (reason == Reason::Reconfigured || live.shifts_traffic());
    is_needed.then(|| steps.run(action, move |_| GiveWay { service: service.clone(), reason }))
}

pub(crate) fn update_service<'s>(
    action: &str,
    request: impl Fn(&Ids) -> ecs::UpdateService + 'static,
    steps: &'s mut Steps<'_>,
) -> StepOptions<'s> {
    let write = Write::set(request).gives(deployment(steps), |reply| primary_id(reply.service.as_ref()?));
    steps.write(action, write)
}

pub(crate) fn await_rollout<'s>(rollout: RolloutPlan, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    steps.run(WAIT, move |ids| rollout.start(ids)).is_rollout().takes_about(USUAL_ROLLOUT)
}

/// Starts a CodeDeploy deployment once `after` is ready, or finds that it is under way already.
/// `stage` tells it from another of the same service in one plan.
pub(crate) fn start_codedeploy(
    build: impl Fn(&Ids) -> (Desk, codedeploy::CreateDeployment) + Clone + 'static,
    service: ServiceId,
    stage: &str,
    after: &[Link],
    steps: &mut Steps<'_>,
) -> Link {
    let (key, way) = (CODEDEPLOY.key(steps.key().name + stage), build.clone());
    let make_way = move |ids: &Ids| {
        let (desk, request) = way(ids);
        MakeWay::new(desk, service.clone(), Reason::Superseded, request.description)
    };
    steps.run("make way", make_way).after(after);
    steps.write(
        "start a CodeDeploy deployment",
        Write::create(move |ids| build(ids).1, look)
            .unless_found()
            .gives(key.clone(), |reply| reply.deployment_id.clone()),
    );
    key.into()
}

/// The deployment that was started last.
pub(crate) fn find_codedeploy(desk: Desk, steps: &mut Steps<'_>) -> Link {
    let key = CODEDEPLOY.key(steps.key().name);
    steps.find("find its release", key.clone(), move |aws| {
        let desk = desk.clone();
        async move { Ok(desk.latest(&aws).await?.and_then(|latest| latest.deployment_id)) }
    });
    key.into()
}

#[derive(Clone)]
pub(crate) struct Following {
    pub service: ServiceId,
    pub deployment: Link,
    pub handover: Duration,
    pub approves: bool,
    pub skips_bake: bool,
}

pub(crate) fn await_codedeploy(
    desk: impl Fn(&Ids) -> Desk + 'static,
    following: Following,
    steps: &mut Steps<'_>,
) {
    let follow = move |ids: &Ids| {
        let Following { service, deployment, handover, approves, skips_bake } = following.clone();
        Follow { desk: desk(ids), service, deployment: ids.of(&deployment), handover, approves, skips_bake }
    };
    steps.run(WAIT, follow).is_rollout().takes_about(USUAL_ROLLOUT);
}

/// What it takes to prune a family once its new revision has been released.
#[derive(Clone, Debug)]
pub(crate) struct Pruning {
    pub owner: Owner,
    pub keep: u32,
    /// The service whose release must have succeeded.
    pub after: Option<Link>,
}

impl Pruning {
    /// `newest` is the highest number that the family had before. The step belongs to the task definition.
    pub fn add(&self, newest: i32, steps: &mut Steps<'_>) {
        if newest.unsigned_abs() >= self.keep {
            let (owner, keep, this) = (self.owner.clone(), self.keep as usize, steps.this());
            let prune = move |ids: &Ids| Prune { owner: owner.clone(), current: ids.of(&this), keep };
            steps.run("prune old revisions", prune).after_all_of(&self.after).in_background();
        }
    }
}

//! The stages of a blue/green, linear or canary deployment.
//!
//! Model: ServiceDeployment.lifecycleStage. Guide: "Lifecycle hooks for Amazon ECS service deployments".

use std::time::Duration;

use ecsmith_aws::ecs::{
    DeploymentLifecycleHookStage as Hook, ServiceDeploymentLifecycleStage as Stage,
    ServiceDeploymentStatus as Status,
};
use serde::{Deserialize, Serialize};

use super::lanes::{self, Lane, Traffic};
use super::{Cause, Record, hooks};
use crate::context::Cx;
use crate::delays;
use crate::ecs::services::scheduler::wake;
use crate::ecs::services::{Deployment, Service};
use crate::elb::ALL_TRAFFIC;
use crate::time::minutes;
use crate::world::Quirks;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Starting,
    Reconcile,
    PreScaleUp,
    ScaleUp,
    PostScaleUp,
    TestShift,
    PostTestShift,
    PreShift,
    Shift,
    /// Between two steps of a linear or canary shift.
    Hold,
    PostShift,
    Bake,
    /// These four are a rollback's. The first is only for a revision that had been scaled down.
    Restore,
    ShiftBack,
    TestShiftBack,
    Resume,
    CleanUp,
}

impl Step {
    pub(super) fn stage(self) -> Option<Stage> {
        Some(match self {
            Self::Starting => return None,
            Self::Reconcile => Stage::ReconcileService,
            Self::PreScaleUp => Stage::PreScaleUp,
            Self::ScaleUp | Self::Restore | Self::Resume => Stage::ScaleUp,
            Self::PostScaleUp => Stage::PostScaleUp,
            Self::TestShift | Self::TestShiftBack => Stage::TestTrafficShift,
            Self::PostTestShift => Stage::PostTestTrafficShift,
            Self::PreShift | Self::Shift | Self::Hold | Self::ShiftBack => Stage::ProductionTrafficShift,
            Self::PostShift => Stage::PostProductionTrafficShift,
            Self::Bake => Stage::BakeTime,
            Self::CleanUp => Stage::CleanUp,
        })
    }

    fn hook(self) -> Option<Hook> {
        Some(match self {
            Self::Reconcile => Hook::ReconcileService,
            Self::PreScaleUp => Hook::PreScaleUp,
            Self::PostScaleUp => Hook::PostScaleUp,
            Self::TestShift | Self::TestShiftBack => Hook::TestTrafficShift,
            Self::PostTestShift => Hook::PostTestTrafficShift,
            Self::PreShift => Hook::PreProductionTrafficShift,
            Self::Shift | Self::ShiftBack => Hook::ProductionTrafficShift,
            Self::PostShift => Hook::PostProductionTrafficShift,
            _ => return None,
        })
    }
}

impl Record {
    /// `ready` says whether the primary deployment has all its tasks.
    fn next_step(&self, quirks: &Quirks, ready: bool) -> Option<Step> {
        let backwards = self.rollback.is_some();
        Some(match self.step {
            Step::ScaleUp | Step::Restore | Step::Resume if !ready => return None,
            Step::Starting | Step::Restore | Step::ShiftBack | Step::TestShiftBack if backwards => {
                match (self.production, self.test) {
                    (1.., _) => Step::ShiftBack,
                    (_, 1..) => Step::TestShiftBack,
                    _ => Step::Resume,
                }
            }
            Step::Starting if self.sources.iter().any(|id| Some(id) != self.blue.as_ref()) => Step::Reconcile,
            Step::Starting | Step::Reconcile => Step::PreScaleUp,
            Step::PreScaleUp => Step::ScaleUp,
            Step::ScaleUp => Step::PostScaleUp,
            Step::PostScaleUp if quirks.skips_test_stages && !self.lanes.iter().any(Lane::has_test_route) => {
                Step::PreShift
            }
            Step::PostScaleUp => Step::TestShift,
            Step::TestShift => Step::PostTestShift,
            Step::PostTestShift | Step::Hold => Step::PreShift,
            Step::PreShift => Step::Shift,
            Step::Shift if self.production < ALL_TRAFFIC => Step::Hold,
            Step::Shift => Step::PostShift,
            Step::PostShift => Step::Bake,
            Step::Bake | Step::Resume => Step::CleanUp,
            Step::Restore | Step::ShiftBack | Step::TestShiftBack | Step::CleanUp => return None,
        })
    }

    fn length_of(&self, step: Step) -> Duration {
        let is_slow = self.production == 0 && self.lanes.iter().any(Lane::is_on_network_balancer);
        match step {
            Step::TestShift | Step::Shift if is_slow => {
                delays::DEPLOYMENT_STAGE + delays::NETWORK_BALANCER_SHIFT
            }
            Step::Hold => self.plan.shift.interval(),
            Step::Bake => minutes(self.plan.bake_minutes),
            Step::PreShift | Step::Resume => Duration::ZERO,
            _ => delays::DEPLOYMENT_STAGE,
        }
    }
}

/// Takes the next step, if the present one is over.
pub fn advance(cx: &mut Cx, service: &mut Service, ready: bool) {
    let under_way = |record: &mut Record| record.is_active() && !record.plan.is_rolling();
    let Some(mut record) = service.history.pop_if(under_way) else { return };
    let outcome = take_step(cx, service, &mut record, ready);
    service.history.push(record);
    if let Err(explanation) = outcome {
        super::fail(cx, service, Cause::Other(explanation), true);
        wake(cx.agenda, cx.env.now, &service.arn);
    }
}

fn take_step(cx: &mut Cx, service: &mut Service, record: &mut Record, ready: bool) -> Result<(), String> {
    let now = cx.env.now;
    if let Some(until) = hooks::awaited(now, record)?.or(Some(record.due).filter(|&due| now < due)) {
        wake(cx.agenda, until, &service.arn);
        return Ok(());
    }
    let Some(step) = record.next_step(&cx.env.world.quirks, ready) else { return Ok(()) };
    if record.step == Step::Starting && record.rollback.is_none() {
        record.lanes = lanes::choose(cx, service)?;
        lanes::assign(cx, &mut service.primary.release, &record.lanes);
        record.release = service.primary.release.clone();
    }
    (record.step, record.due, record.updated) = (step, now + record.length_of(step), now);
    wake(cx.agenda, now, &service.arn);
    act(cx, service, record)?;
    step.hook().map_or(Ok(()), |stage| hooks::start(cx, service, record, stage))
}

/// Does what a step begins with. Unverified: a first deployment, with nothing to shift from, takes one step.
fn act(cx: &mut Cx, service: &mut Service, record: &mut Record) -> Result<(), String> {
    let (traffic, share) = match record.step {
        Step::Reconcile | Step::CleanUp => {
            let spared = record.blue.as_ref().filter(|_| record.step == Step::Reconcile);
            service.replaced.iter_mut().for_each(|old| old.scaled_up = Some(&old.id) == spared);
            return Ok(());
        }
        Step::ScaleUp => {
            service.primary.scaled_up = true;
            return Ok(());
        }
        Step::TestShift => (Traffic::Test, ALL_TRAFFIC),
        Step::Shift if record.blue.is_none() => (Traffic::Production, ALL_TRAFFIC),
        Step::Shift => (Traffic::Production, record.plan.shift.after(record.production)),
        Step::ShiftBack => (Traffic::Production, 0),
        Step::TestShiftBack => (Traffic::Test, 0),
        _ => return Ok(()),
    };
    let stage = if traffic == Traffic::Test { Hook::TestTrafficShift } else { Hook::ProductionTrafficShift };
    lanes::shift(cx, &record.lanes, traffic, share).map_err(|error| hooks::failure(&stage, error))?;
    *(if traffic == Traffic::Test { &mut record.test } else { &mut record.production }) = share;
    Ok(())
}

/// Makes the last good deployment primary again, and sets the stages on their way back to it.
pub(super) fn turn_back(cx: &mut Cx, service: &mut Service, mut good: Deployment) {
    let now = cx.env.now;
    let standing_by: Vec<_> =
        service.replaced.iter().filter(|old| old.scaled_up).map(|old| old.id.clone()).collect();
    good.scaled_up = false;
    let way_here = service
        .history
        .iter()
        .nth_back(1)
        .filter(|it| it.status == Status::Stopped && it.production == ALL_TRAFFIC);
    let way_here = way_here.filter(|it| it.blue.as_ref() == Some(&good.id)).cloned();
    if let Some(record) = service.ongoing().filter(|record| !record.plan.is_rolling()) {
        let blue_stands_by = record.blue.as_ref().is_some_and(|blue| standing_by.contains(blue));
        // One that has started nothing yet goes back the way that the deployment which it replaced came.
        let way_here = way_here.filter(|_| matches!(record.step, Step::Starting | Step::Reconcile));
        record.step = if blue_stands_by && way_here.is_none() { Step::Starting } else { Step::Restore };
        if let Some(earlier) = way_here {
            (record.lanes, record.production, record.test) =
                (earlier.lanes, earlier.production, earlier.test);
        }
        record.due = now;
        record.hooks.iter_mut().for_each(hooks::Run::dismiss);
        good.scaled_up = true;
        if !standing_by.contains(&good.id) {
            lanes::assign_blue(&mut good.release, &record.lanes);
        }
    }
    service.promote(now, good);
    wake(cx.agenda, now, &service.arn);
}

//! Compares what is desired with what is live, kind by kind.

use ecsmith_ecs::{DefinitionId, Site, kind, short_name};
use ecsmith_engine::{Action, Failure, Plan, PlanOptions, Planner, Resource};
use ecsmith_kinds::ecs::{Cluster, Service};
use ecsmith_kinds::iam::Role;
use ecsmith_kinds::registry::{Desired, Live};
use ecsmith_kinds::releasing::Schedule;
use ecsmith_kinds::scaling::Scaling;
use ecsmith_kinds::settle::{self, Given, ImagePolicy, Settled};
use ecsmith_kinds::{Charge, Ownership, cost};

pub struct Planned {
    pub plan: Plan,
    /// How the plan changes what is billed by the hour.
    pub charges: Vec<Charge>,
    pub settled: Settled,
}

pub fn plan(
    site: &Site,
    desired: &Desired,
    live: &Live,
    images: ImagePolicy,
    options: PlanOptions<'_>,
) -> Result<Planned, Vec<Failure>> {
    let mut planner = Planner::new(&site.owner, live.references(), options);
    planner.conceal(desired.concealed.clone());
    planner.adopt(live.ecs.adopted.clone());
    if desired.ownership == Ownership::LettingGo {
        planner.let_go();
    }
    if options.no_services {
        planner.hold_back(&[Service::KIND, Scaling::KIND, Schedule::KIND]);
    }
    let settled = settle::plan_kinds(Given { site, desired, live, images, options }, &mut planner)?;
    planner.sweep(&live.obstacles);
    let mut plan = refuse_deleting_what_is_borrowed(desired, live, planner.finish()?)?;
    settle::mark_harms(&settled.wanted, live, &mut plan);
    Ok(Planned { charges: cost::changes(&settled.wanted, live, &plan), plan, settled })
}

/// Naming one of the stack's own resources as an existing one drops it from the stack, and so would
/// delete it under whatever uses it.
fn refuse_deleting_what_is_borrowed(
    desired: &Desired,
    live: &Live,
    plan: Plan,
) -> Result<Plan, Vec<Failure>> {
    let deleted =
        plan.changes.iter().filter(|change| matches!(change.action, Action::Delete | Action::Replace));
    let refusals = deleted.filter_map(|change| {
        let id = live.storage.whole_of(change.id.as_deref()?);
        let is_found_by_name = [Cluster::KIND, Role::KIND].contains(&change.key.kind);
        let by_family = desired.borrowed_definitions.get(DefinitionId::of(id).family);
        let named = (desired.borrowed.get(id))
            .or(desired.borrowed.get(short_name(id)).filter(|_| is_found_by_name))
            .or(by_family.filter(|_| change.key.kind == kind::TASK_DEFINITION))?;
        let failure = Failure::new(format!(
            "the manifest names `{named}` as an existing resource, but the stack made it"
        ))
        .detail(format!("this would delete {}", change.key))
        .fix("go back to the keys that made it");
        Some(failure)
    });
    Some(refusals.collect::<Vec<_>>()).filter(|refusals| !refusals.is_empty()).map_or(Ok(plan), Err)
}

//! Plans for `scale`, which changes how many there are of one thing and nothing else.

use ecsmith_aws::{application_autoscaling as scaling, autoscaling, ecs};
use ecsmith_engine::{Failure, Field, Plan, PlanOptions, Planner, Resource, Write};
use serde_json::json;

use super::{Assignment, Order, await_rollout, deployment};
use crate::Site;
use crate::observe::{Latest, Subject};
use crate::procedures::RolloutPlan;
use crate::procedures::hosts::{Fleet, Join};
use crate::resources::ecs::live_service::primary_id;
use crate::resources::scaling::{DIMENSION, NAMESPACE};
use crate::resources::{Hosts, Scaling, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i32,
    pub max: i32,
}

/// `range` is what autoscaling has and what it is to have, for a service that is scaled.
pub fn plan_service_size(
    site: &Site,
    subject: Subject,
    count: Option<i32>,
    range: Option<(Range, Range)>,
    options: PlanOptions,
) -> Result<Plan, Vec<Failure>> {
    let mut planner = Planner::new(&site.owner, [], options);
    let (key, id, present) = (subject.key.clone(), subject.live.id(), subject.live.service.desired_count);
    if let Some((before, after)) = range.filter(|(before, after)| before != after) {
        let request = scaling::RegisterScalableTarget {
            service_namespace: NAMESPACE,
            resource_id: Some(format!("service/{id}")),
            scalable_dimension: DIMENSION,
            min_capacity: Some(after.min),
            max_capacity: Some(after.max),
            ..Default::default()
        };
        planner.perform(Scaling::key(&key), Some(range_fields(before, after)), |steps| {
            steps.write("set the range", Write::fixed(request));
        });
    }
    // Autoscaling would move the count into a new range by itself, but only in its own time.
    let within = |(_, range): (_, Range)| present.map(|count| count.min(range.max).max(range.min));
    let count = count.or(range.and_then(within)).filter(|count| Some(*count) != present);
    let fields = count.map(|count| vec![field("count", present.unwrap_or_default(), count)]);
    let serving = primary_id(&subject.live.service).unwrap_or_default();
    let (images, order) = (subject.revision.images(), Order::Follow(Latest::Ecs(None), false));
    let rollout = Assignment { subject, order, images, is_rollback: false }.rollout(false, false);
    planner.perform(Service::key(&key), fields, |steps| {
        steps.use_id(deployment(steps), serving);
        if count.is_some() {
            let (cluster, service) = (Some(id.cluster), Some(id.name));
            let request = ecs::UpdateService { cluster, service, desired_count: count, ..Default::default() };
            steps.write("set the count", Write::fixed(request)).after([&Scaling::link(&key)]);
        }
        // Tasks that will not start are no reason to undo a release.
        let count = count.filter(|_| range.is_none());
        await_rollout(RolloutPlan { count, fallback: None, ..rollout }, steps);
    });
    planner.finish()
}

pub fn plan_pool_size(
    site: &Site,
    name: &str,
    fleet: &Fleet,
    (before, after): (Range, Range),
    options: PlanOptions,
) -> Result<Plan, Vec<Failure>> {
    let mut planner = Planner::new(&site.owner, [], options);
    planner.perform(Hosts::key(name), (before != after).then(|| range_fields(before, after)), |steps| {
        if before != after {
            let request = autoscaling::UpdateAutoScalingGroup {
                min_size: Some(after.min),
                max_size: Some(after.max),
                ..fleet.pool.update()
            };
            steps.write("set the size", Write::fixed(request));
        }
        let (pool, min) = (fleet.pool.clone(), after.min.unsigned_abs() as usize);
        if fleet.ready().count() < min {
            steps.run("wait until they join", move |_| Join { pool: pool.clone(), min }).is_rollout();
        }
    });
    planner.finish()
}

fn range_fields(before: Range, after: Range) -> Vec<Field> {
    let both = [field("min", before.min, after.min), field("max", before.max, after.max)];
    both.into_iter().filter(|field| field.before != field.after).collect()
}

fn field(path: &str, before: i32, after: i32) -> Field {
    Field { path: path.to_owned(), before: json!(before), after: json!(after) }
}

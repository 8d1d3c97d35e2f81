//! Scalable targets.

use std::collections::BTreeMap;

use ecsmith_aws::{Service, application_autoscaling as api};
use serde::{Deserialize, Serialize};

use super::actions::Action;
use super::policies::Policy;
use super::{DIMENSION, Event, INVALID, NAMESPACE, cluster_and_service, target_id};
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::text;
use crate::time::Time;
use crate::{delays, ecs, iam};

const RULES: TagRules =
    TagRules { invalid: INVALID, too_many: "TooManyTagsException", any_character: false, duplicate: None };
pub const PAGING: Paging = Paging { default: 50, allowed: 1..=50, code: INVALID };

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Target {
    pub arn: String,
    /// Part of the ARN of each of its policies and actions.
    pub uuid: String,
    pub min: i32,
    pub max: i32,
    pub suspended: Suspended,
    /// By name, as are its actions.
    pub policies: BTreeMap<String, Policy>,
    pub actions: BTreeMap<String, Action>,
    /// When a policy last scaled it out, and how many tasks ran then.
    pub scaled_out: Option<(Time, i32)>,
    pub scaled_in: Option<Time>,
    created: Time,
    pub tags: Tags,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Suspended {
    pub scale_in: bool,
    pub scale_out: bool,
    pub schedules: bool,
}

impl Suspended {
    fn changed(self, change: api::SuspendedState) -> Self {
        Self {
            scale_in: change.dynamic_scaling_in_suspended.unwrap_or(self.scale_in),
            scale_out: change.dynamic_scaling_out_suspended.unwrap_or(self.scale_out),
            schedules: change.scheduled_scaling_suspended.unwrap_or(self.schedules),
        }
    }
}

pub fn check_range(min: Option<i32>, max: Option<i32>) -> Reply<()> {
    ensure!(min.into_iter().chain(max).all(|limit| limit >= 0), INVALID, "Capacity cannot be less than 0");
    let ordered = min.zip(max).is_none_or(|(min, max)| min <= max);
    ensure!(ordered, INVALID, "Maximum capacity cannot be less than minimum capacity");
    Ok(())
}

fn read_tags(tags: Option<Tags>) -> Reply<Tags> {
    RULES.read(tags.into_iter().flatten().map(|(key, value)| (Some(key), Some(value))))
}

/// Terraform, appautoscaling/target.go, retries the refusals for a service or a role that is too new.
fn check_service(cx: &mut Cx, id: &str) -> Reply<()> {
    let found = cluster_and_service(id).and_then(|(cluster, name)| ecs::scaled(cx, cluster, name));
    let Some(service) = found.filter(|service| service.visible) else {
        refuse!(INVALID, "ECS service doesn't exist: {id}");
    };
    ensure!(!service.daemon, INVALID, "The daemon scheduling strategy does not support scaling: {id}");
    let assumable = iam::ensure_linked_role(cx, Service::ApplicationAutoscaling)?;
    let role = iam::linked_role_arn(&cx.env, Service::ApplicationAutoscaling);
    ensure!(assumable, INVALID, "Unable to assume IAM role: {role}");
    Ok(())
}

/// Model, RegisterScalableTarget: what an update leaves out keeps its value. The text about tags is
/// reported. Unverified: the service-linked role is used whatever `RoleARN` says.
pub fn register(
    cx: &mut Cx,
    request: api::RegisterScalableTarget,
) -> Reply<api::RegisterScalableTargetOutput> {
    let id = target_id(&request.service_namespace, &request.resource_id, &request.scalable_dimension)?;
    let (tags, earlier) = (read_tags(request.tags)?, cx.scaling.targets.get(id).cloned());
    if !tags.is_empty() {
        cx.env.authorize(Service::ApplicationAutoscaling, "application-autoscaling:TagResource")?;
        ensure!(
            earlier.is_none(),
            INVALID,
            "The scalable target that you tried to tag already exists. To update tags on an existing \
             scalable target, use the TagResource API."
        );
    }
    let min = request.min_capacity.or(earlier.as_ref().map(|target| target.min));
    let max = request.max_capacity.or(earlier.as_ref().map(|target| target.max));
    check_range(min, max)?;
    let Some((min, max)) = min.zip(max) else {
        refuse!(INVALID, "Minimum and maximum capacity must be specified for a new scalable target");
    };
    check_service(cx, id)?;
    let mut target = earlier.unwrap_or_else(|| {
        let uuid = cx.ids.uuid();
        let resource = format!("scalable-target/0ec5{}", uuid.replace('-', ""));
        let arn = cx.env.arn("application-autoscaling", resource);
        Target { arn, uuid, created: cx.env.now, tags, ..Target::default() }
    });
    (target.min, target.max) = (min, max);
    target.suspended = target.suspended.changed(request.suspended_state.unwrap_or_default());
    let scalable_target_arn = Some(target.arn.clone());
    cx.scaling.targets.insert(id.to_owned(), target);
    cx.agenda.scaling(cx.env.now + delays::SCALING_ACTIVITY, Event::RangeChanged(id.to_owned()));
    Ok(api::RegisterScalableTargetOutput { scalable_target_arn })
}

pub fn move_into_range(cx: &mut Cx, id: &str) -> Option<()> {
    let (target, (cluster, name)) = (cx.scaling.targets.get(id)?, cluster_and_service(id)?);
    let desired = ecs::scaled(cx, cluster, name)?.desired.clamp(target.min, target.max);
    ecs::set_desired(cx, cluster, name, desired)
}

/// Model, DeregisterScalableTarget: its policies and actions go too. The count stays as it is.
pub fn deregister(
    cx: &mut Cx,
    request: api::DeregisterScalableTarget,
) -> Reply<api::DeregisterScalableTargetOutput> {
    let id = target_id(&request.service_namespace, &request.resource_id, &request.scalable_dimension)?;
    cx.scaling.target(id)?;
    cx.scaling.targets.remove(id);
    Ok(Default::default())
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeScalableTargets,
) -> Reply<api::DescribeScalableTargetsOutput> {
    ensure!(request.resource_ids.len() <= 50, INVALID, "ResourceIds can have at most 50 items.");
    let render = |(id, target): (&String, &Target)| api::ScalableTarget {
        service_namespace: NAMESPACE,
        resource_id: Some(id.clone()),
        scalable_dimension: DIMENSION,
        min_capacity: Some(target.min),
        max_capacity: Some(target.max),
        predicted_capacity: None,
        role_arn: Some(iam::linked_role_arn(&cx.env, Service::ApplicationAutoscaling)),
        creation_time: Some(target.created.timestamp()),
        suspended_state: Some(api::SuspendedState {
            dynamic_scaling_in_suspended: Some(target.suspended.scale_in),
            dynamic_scaling_out_suspended: Some(target.suspended.scale_out),
            scheduled_scaling_suspended: Some(target.suspended.schedules),
        }),
        scalable_target_arn: Some(target.arn.clone()),
    };
    let targets = cx.scaling.described(
        &request.service_namespace,
        &request.resource_ids,
        &request.scalable_dimension,
    )?;
    let (targets, next_token) = PAGING.page(targets.map(render), request.max_results, &request.next_token)?;
    Ok(api::DescribeScalableTargetsOutput { scalable_targets: targets.into(), next_token })
}

fn tags_of<'a>(cx: &'a mut Cx, arn: &Option<String>) -> Reply<&'a mut Tags> {
    let found = cx.scaling.targets.values_mut().find(|target| target.arn == text(arn));
    found
        .map(|target| &mut target.tags)
        .ok_or_else(|| refusal!("ResourceNotFoundException", "No scalable target has the ARN {}.", text(arn)))
}

pub fn list_tags(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    Ok(api::ListTagsForResourceOutput { tags: Some(tags_of(cx, &request.resource_arn)?.clone()) })
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let tags = tags_of(cx, &request.resource_arn)?;
    *tags = RULES.merged(tags, &read_tags(request.tags)?)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    tags_of(cx, &request.resource_arn)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

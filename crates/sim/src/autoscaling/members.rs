//! A group's instances.
//!
//! Guide: "Amazon EC2 Auto Scaling instance lifecycle".
//! The commonest texts are reported, and the rest unverified.

use std::collections::BTreeMap;

use ecsmith_aws::autoscaling::{self as api, ScalingActivityStatusCode as Status};
use serde::{Deserialize, Serialize};

use super::hooks::Action;
use super::{Group, INVALID, Transition, activities, wake};
use crate::context::Cx;
use crate::ec2::instances::{self, State};
use crate::refusal::Reply;
use crate::text::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    pub id: String,
    pub phase: Phase,
    pub protected: bool,
    /// The lifecycle actions that hold it in its phase, by their hooks' names.
    pub actions: BTreeMap<String, Action>,
    pub(super) zone: String,
    /// With the number of the version that it was launched from.
    pub(super) template: api::LaunchTemplateSpecification,
    /// The id of its launch or its termination.
    pub(super) activity: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Pending,
    InService,
    Terminating,
}

impl Member {
    pub fn is_staying(&self) -> bool {
        self.phase != Phase::Terminating
    }

    pub(super) fn lifecycle_state(&self) -> &'static str {
        match (self.phase, self.actions.is_empty()) {
            (Phase::Pending, true) => "Pending",
            (Phase::Pending, false) => "Pending:Wait",
            (Phase::InService, _) => "InService",
            (Phase::Terminating, true) => "Terminating",
            (Phase::Terminating, false) => "Terminating:Wait",
        }
    }
}

/// Starts to take a member out of a group that is itself out of its table.
pub fn dismiss(cx: &mut Cx, group: &mut Group, index: usize, cause: &str) {
    let Member { id, activity, .. } = &group.members[index];
    activities::mark(
        cx,
        activity,
        Status::Cancelled,
        Some("Instance was terminated before it entered service.".to_owned()),
    );
    let activity = activities::begin(cx, group, format!("Terminating EC2 instance: {id}"), cause);
    let actions = group.actions(Transition::Terminating, cx.env.now);
    if !actions.is_empty() {
        activities::mark(cx, &activity, Status::MidLifecycleAction, None);
    }
    let member = &mut group.members[index];
    (member.phase, member.activity, member.actions) = (Phase::Terminating, activity, actions);
    wake(cx.agenda, cx.env.now, &group.name);
}

/// Moves a member on as far as its instance and its hooks allow, and says whether it is still in the group.
pub fn advance(cx: &mut Cx, group: &mut Group, index: usize) -> bool {
    let (now, member) = (cx.env.now, &mut group.members[index]);
    let state = cx.ec2.instances.get(&member.id).map_or(State::Terminated, |instance| instance.status);
    let abandoned = member.actions.values().any(|action| action.ends <= now && action.abandons);
    // Model, DeleteAutoScalingGroup.ForceDelete: it deletes outstanding lifecycle actions.
    member.actions.retain(|_, action| now < action.ends && !abandoned && !group.deleting);
    if let Some(next) = member.actions.values().map(|action| action.ends).min() {
        wake(cx.agenda, next, &group.name);
    }
    match (member.phase, state) {
        (Phase::Terminating, _) if !member.actions.is_empty() => {}
        (Phase::Terminating, State::Terminated) => {
            activities::mark(cx, &member.activity, Status::Successful, None);
            return false;
        }
        (Phase::Terminating, _) => drop(instances::terminate(cx, &member.id)),
        _ if group.deleting => dismiss(cx, group, index, "a user request force deleted the group"),
        _ if abandoned => {
            dismiss(cx, group, index, "an instance was taken out of service in response to a launch failure")
        }
        (_, State::ShuttingDown | State::Terminated) => dismiss(
            cx,
            group,
            index,
            "an instance was taken out of service in response to an EC2 health check indicating it has been \
             terminated or stopped",
        ),
        (Phase::Pending, State::Running) if member.actions.is_empty() => {
            member.phase = Phase::InService;
            activities::mark(cx, &member.activity, Status::Successful, None);
        }
        _ => {}
    }
    true
}

pub fn set_protection(
    cx: &mut Cx,
    request: api::SetInstanceProtection,
) -> Reply<api::SetInstanceProtectionOutput> {
    let (group, ids) = (cx.autoscaling.find(&request.auto_scaling_group_name)?, &request.instance_ids);
    ensure!((1..=50).contains(&ids.len()), INVALID, "Between 1 and 50 instance ids must be specified.");
    let Some(protected) = request.protected_from_scale_in else {
        refuse!(INVALID, "ProtectedFromScaleIn must be specified.")
    };
    for id in ids {
        let Some(member) = group.members.iter().find(|member| member.id == *id) else {
            refuse!(INVALID, "The instance {id} is not part of Auto Scaling group {}.", group.name);
        };
        ensure!(
            member.phase == Phase::InService,
            INVALID,
            "The instance {id} is not in InService or EnteringStandby or Standby."
        );
    }
    for member in group.members.iter_mut().filter(|member| ids.contains(&member.id)) {
        member.protected = protected;
    }
    wake(cx.agenda, cx.env.now, &group.name);
    Ok(Default::default())
}

/// Guide, "Use instance scale-in protection": it is no bar to this call. Hooks still run.
pub fn terminate(
    cx: &mut Cx,
    request: api::TerminateInstanceInAutoScalingGroup,
) -> Reply<api::TerminateInstanceInAutoScalingGroupOutput> {
    not_simulated!(request => instance_ids);
    let id = text(&request.instance_id);
    let Some(shrinks) = request.should_decrement_desired_capacity else {
        refuse!(INVALID, "ShouldDecrementDesiredCapacity must be specified.")
    };
    let found =
        cx.autoscaling.groups.values().find_map(|group| {
            Some((group.clone(), group.members.iter().position(|member| member.id == id)?))
        });
    let Some((mut group, index)) = found else {
        refuse!(INVALID, "Instance Id not found - No managed instance found for instance ID: {id}");
    };
    ensure!(
        group.members[index].is_staying(),
        "ScalingActivityInProgress",
        "Activity {} is in progress.",
        group.members[index].activity
    );
    ensure!(
        !shrinks || group.desired > group.min,
        INVALID,
        "Currently, desiredSize equals minSize ({}). Terminating instance without replacement will violate \
         group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower \
         group's min size.",
        group.min
    );
    group.desired -= i32::from(shrinks);
    dismiss(
        cx,
        &mut group,
        index,
        &format!("instance {id} was taken out of service in response to a user request"),
    );
    let activity = activities::find(cx, &group.members[index].activity).cloned();
    cx.autoscaling.groups.insert(group.name.clone(), group);
    Ok(api::TerminateInstanceInAutoScalingGroupOutput { activity, ..Default::default() })
}

//! Bringing a group to its desired capacity. A pass runs only when something has happened to the group.
//!
//! Guide: "Auto Scaling benefits for application architecture" and "Configure termination policies".

use std::cmp::Reverse;

use ecsmith_aws::autoscaling::ScalingActivityStatusCode as Status;

use super::source::Resolved;
use super::{Group, Member, Phase, Transition, activities, groups, members, processes, tagging};
use crate::agenda::Agenda;
use crate::context::Cx;
use crate::ec2::instances::Operator;
use crate::ec2::launch;
use crate::tags::Tags;
use crate::text::text;
use crate::time::Time;
use crate::{delays, ecs};

const LAUNCHING: &str = "Launching a new EC2 instance";
const GROWTH: &str =
    "an instance was started in response to a difference between desired and actual capacity";
const SHRINKAGE: &str =
    "an instance was taken out of service in response to a difference between desired and actual capacity";

/// Asks for a pass soon after `at`.
pub fn wake(agenda: &mut Agenda, at: Time, group: &str) {
    agenda.group_pass(at.next_multiple(delays::GROUP_PERIOD), group);
}

pub fn pass(cx: &mut Cx, name: &str) -> Option<()> {
    let mut group = cx.autoscaling.groups.remove(name)?;
    for index in (0..group.members.len()).rev() {
        if !members::advance(cx, &mut group, index) {
            group.members.remove(index);
        }
    }
    grow(cx, &mut group);
    shrink(cx, &mut group);
    if !(group.deleting && group.members.is_empty()) {
        cx.autoscaling.groups.insert(name.to_owned(), group);
    }
    ecs::capacity::wake(cx.agenda, cx.env.now);
    Some(())
}

fn grow(cx: &mut Cx, group: &mut Group) {
    while group.size() < group.desired && !group.suspended.contains(processes::LAUNCH) {
        if cx.env.now < group.next_launch {
            return wake(cx.agenda, group.next_launch, &group.name);
        }
        match launch_anywhere(cx, group) {
            Some(member) => {
                group.members.push(member);
                group.failures = 0;
            }
            None => {
                let pause = delays::LAUNCH_RETRY * (1 << group.failures.min(16));
                group.next_launch = cx.env.now + pause.min(delays::LONGEST_LAUNCH_RETRY);
                group.failures += 1;
            }
        }
    }
}

fn note_failure(cx: &mut Cx, group: &Group, cause: &str) {
    activities::setback(
        cx,
        group,
        Status::Failed,
        (LAUNCHING, GROWTH),
        format!("{cause}. Launching EC2 instance failed."),
    );
}

fn in_zone(group: &Group, zone: &str) -> usize {
    group.staying().filter(|member| member.zone == zone).count()
}

/// Tries the emptiest zone first, and in each zone every type. A zone that fails leaves an activity.
fn launch_anywhere(cx: &mut Cx, group: &Group) -> Option<Member> {
    let source = group.source.resolve(cx).inspect_err(|cause| note_failure(cx, group, cause)).ok()?;
    let is_on_demand =
        |member: &&Member| cx.ec2.instances.get(&member.id).is_some_and(|instance| !instance.spot);
    let on_demand = i32::try_from(group.staying().filter(is_on_demand).count()).ok()?;
    let spot = group.source.wants_spot(&source.data, group.size() + 1, on_demand);
    let mut subnets = group.subnets.clone();
    subnets.sort_by_key(|id| cx.ec2.subnets.get(id).map(|subnet| in_zone(group, &subnet.zone)));
    let mut reported = None;
    for subnet in &subnets {
        let mut cause = None;
        for instance_type in &source.instance_types {
            let request = launch::Request {
                data: &source.data,
                instance_type,
                subnet,
                spot,
                price_cap: group.source.price_cap(&source.data),
                operator: Operator::Group(group.name.clone()),
                tags: instance_tags(group, &source),
            };
            match launch::launch(cx, request) {
                Ok(id) => return enrol(cx, group, id, source),
                Err(error) => cause = cause.or(Some(error)),
            }
        }
        if cause != reported {
            note_failure(cx, group, text(&cause));
            reported = cause;
        }
    }
    None
}

/// Guide, "Tag Auto Scaling groups and instances".
fn instance_tags(group: &Group, source: &Resolved) -> Tags {
    let mut tags = tagging::values(&group.tags, |tag| tag.propagates);
    let own = [
        ("aws:autoscaling:groupName", group.name.as_str()),
        ("aws:ec2launchtemplate:id", text(&source.template.launch_template_id)),
        ("aws:ec2launchtemplate:version", text(&source.template.version)),
    ];
    tags.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
    tags
}

fn enrol(cx: &mut Cx, group: &Group, id: String, source: Resolved) -> Option<Member> {
    let activity = activities::begin(cx, group, format!("{LAUNCHING}: {id}"), GROWTH);
    activities::mark(cx, &activity, Status::PreInService, None);
    Some(Member {
        zone: cx.ec2.instances.get(&id)?.zone.clone(),
        id,
        phase: Phase::Pending,
        protected: group.protects_new,
        actions: group.actions(Transition::Launching, cx.env.now),
        template: source.template,
        activity,
    })
}

/// The text about protection is reported, and the other unverified.
fn shrink(cx: &mut Cx, group: &mut Group) {
    while group.size() > group.desired && !group.deleting && !group.suspended.contains(processes::TERMINATE) {
        let reason = match choose_victim(group) {
            // No function runs here, which is how one behaves whose role or permission is gone.
            Some(_) if group.termination_policies.iter().any(|policy| groups::is_function(policy)) => {
                "Could not scale to desired capacity because the custom termination policy's Lambda function \
                 returned no instances."
            }
            Some(index) => {
                members::dismiss(cx, group, index, SHRINKAGE);
                continue;
            }
            None => {
                "Could not scale to desired capacity because all remaining instances are protected from \
                 scale-in."
            }
        };
        let latest = cx
            .autoscaling
            .activities
            .iter()
            .find(|activity| text(&activity.auto_scaling_group_arn) == group.arn);
        if latest.is_none_or(|activity| text(&activity.status_message) != reason) {
            activities::setback(
                cx,
                group,
                Status::Cancelled,
                ("Terminating EC2 instance", SHRINKAGE),
                reason.to_owned(),
            );
        }
        return;
    }
}

/// The balance between zones comes before any policy. Unverified: AWS's last resort, the next billing hour,
/// is as good as random, and here it is the newest instance.
fn choose_victim(group: &Group) -> Option<usize> {
    let candidates =
        group.members.iter().enumerate().filter(|(_, member)| member.is_staying() && !member.protected);
    let rank = |(index, member): &(usize, &Member)| {
        let age = i64::try_from(*index).unwrap_or(i64::MAX);
        let by_policy = |policy: &String| match policy.as_str() {
            "OldestInstance" => age,
            "NewestInstance" => -age,
            "Default" | "OldestLaunchTemplate"
                if member.template.launch_template_id == group.source.template.launch_template_id =>
            {
                text(&member.template.version).parse().unwrap_or(0)
            }
            _ => 0,
        };
        (
            Reverse(in_zone(group, &member.zone)),
            group.termination_policies.iter().map(by_policy).collect::<Vec<_>>(),
            -age,
        )
    };
    candidates.min_by_key(rank).map(|(index, _)| index)
}

//! Suspended processes. Only launching and terminating have an effect here.
//!
//! Guide: "Suspend and resume Amazon EC2 Auto Scaling processes".

use ecsmith_aws::autoscaling as api;

use super::{Group, INVALID, groups};
use crate::context::Cx;
use crate::refusal::Reply;

pub const LAUNCH: &str = "Launch";
pub const TERMINATE: &str = "Terminate";
const ALL: [&str; 9] = [
    LAUNCH,
    TERMINATE,
    "AddToLoadBalancer",
    "AlarmNotification",
    "AZRebalance",
    "HealthCheck",
    "InstanceRefresh",
    "ReplaceUnhealthy",
    "ScheduledActions",
];

/// Model, ScalingProcessQuery: none stands for all.
fn named(processes: &[String]) -> Reply<Vec<String>> {
    ensure!(processes.iter().all(|it| ALL.contains(&it.as_str())), INVALID, "Invalid scaling process name");
    Ok(if processes.is_empty() { ALL.map(str::to_owned).into() } else { processes.to_vec() })
}

pub fn suspend(cx: &mut Cx, request: api::SuspendProcesses) -> Reply<api::SuspendProcessesOutput> {
    let mut group = cx.autoscaling.find(&request.auto_scaling_group_name)?.clone();
    group.suspended.extend(named(&request.scaling_processes)?);
    groups::save(cx, group);
    Ok(Default::default())
}

pub fn resume(cx: &mut Cx, request: api::ResumeProcesses) -> Reply<api::ResumeProcessesOutput> {
    let mut group = cx.autoscaling.find(&request.auto_scaling_group_name)?.clone();
    let resumed = named(&request.scaling_processes)?;
    group.suspended.retain(|process| !resumed.contains(process));
    groups::save(cx, group);
    Ok(Default::default())
}

pub fn render(group: &Group) -> impl Iterator<Item = api::SuspendedProcess> {
    group.suspended.iter().map(|process| api::SuspendedProcess {
        process_name: Some(process.clone()),
        suspension_reason: Some("User suspended".to_owned()),
    })
}

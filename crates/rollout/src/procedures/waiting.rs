//! What a deployment is waiting for, in words.

use ecsmith_aws::{ecs, elbv2};
use ecsmith_ecs::revision::gates;
use ecsmith_ecs::service::diagnosis;
use ecsmith_ecs::text;
use jiff::Timestamp;

pub(super) fn for_tasks(
    service: &ecs::Service,
    ours: &ecs::Deployment,
    count: i32,
    targets: &[elbv2::TargetHealth],
) -> String {
    let running = ours.running_count.unwrap_or_default();
    let old = service.deployments.iter().filter(|other| other.id != ours.id);
    let reason = match old.filter_map(|other| other.running_count).sum::<i32>() {
        0 if running < count => format!("tasks to start ({running} of {count} running)"),
        old if running < count => format!("tasks to start ({running} of {count} new running, {old} old)"),
        _ if running > count => format!("tasks to stop ({running} running, {count} wanted)"),
        0 if has_alarms(service) => "the bake time to pass".to_owned(),
        0 => "ECS to find the tasks healthy".to_owned(),
        old => format!("the new tasks to be healthy and {old} old to stop"),
    };
    let healthy = targets.iter().filter(|it| is_healthy(it)).count();
    if targets.is_empty() {
        reason
    } else {
        format!("{reason}; {healthy} of {} targets healthy", targets.len())
    }
}

pub(super) fn and_failed(failures: usize) -> String {
    if failures > 0 { format!("; {failures} failed") } else { String::new() }
}

/// ECS's last complaint, if it came after the wait began.
pub(super) fn complaint(service: &ecs::Service, began: Option<Timestamp>) -> String {
    let event = diagnosis::latest_complaint(service).filter(|event| event.created_at >= began);
    event.map(|event| format!("; ECS says: {}", text(&event.message))).unwrap_or_default()
}

pub(super) fn is_healthy(target: &elbv2::TargetHealth) -> bool {
    target.state == Some(elbv2::TargetHealthStateEnum::Healthy)
}

pub(super) fn has_alarms(service: &ecs::Service) -> bool {
    service.deployment_configuration.iter().any(|it| !gates::alarms(it).is_empty())
}

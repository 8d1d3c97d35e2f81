//! The services' health, a row each.

use ecsmith_ops::{Health, ServiceStatus, Status};

use super::{Place, outputs, table};
use crate::ui::{Line, style};

const HEADINGS: [&str; 6] = ["SERVICE", "HEALTH", "TASKS", "TARGETS", "REV", "IMAGE"];

pub fn lines(status: &Status, place: Place<'_>) -> Vec<Line> {
    let mut heading = Line::new("Status of ").append(place.line());
    if status.protected {
        heading = heading.plain(", protected");
    }
    let mut lines = vec![heading, Line::default()];
    match (status.exists, status.services.as_slice()) {
        (false, _) => lines.push(Line::new("The stack is not up. `ecsmith up` creates it.")),
        (true, []) => lines.push(Line::new("The stack has no services.")),
        (true, services) => {
            let headings = HEADINGS.map(|heading| Line::styled(style::QUIET, heading)).to_vec();
            lines.extend(table([headings].into_iter().chain(services.iter().map(row)).collect()));
            lines.extend(services.iter().flat_map(events));
            lines.extend(outputs::urls(services.iter().map(|service| (&service.name, &service.url)), place));
        }
    }
    lines
}

fn row(service: &ServiceStatus) -> Vec<Line> {
    let health = match service.health {
        Health::Healthy => Line::styled(style::GOOD, "healthy"),
        Health::Idle => Line::new("idle"),
        Health::Deploying => Line::styled(style::CAUTION, "deploying"),
        Health::Degraded => Line::styled(style::BAD, "degraded"),
        Health::Failed => Line::styled(style::BAD, "failed"),
        Health::Deleting => Line::styled(style::CAUTION, "deleting"),
    };
    let mut tasks = Line::new(format_args!("{}/{}", service.running, service.desired));
    if service.pending > 0 {
        tasks = tasks.plain(format_args!(", {} pending", service.pending));
    }
    let targets = service.targets.map(|targets| format!("{}/{}", targets.healthy, targets.total));
    let revision = service.task_definition.rsplit(':').next().unwrap_or_default();
    // A revision from elsewhere has no known image, so its family is the next best thing.
    let image = service.image.as_ref().unwrap_or(&service.task_definition);
    vec![
        Line::styled(style::STRONG, &service.name),
        health,
        tasks,
        Line::new(targets.as_deref().unwrap_or("-")),
        Line::new(revision),
        Line::new(image),
    ]
}

/// ECS's own account of a service that needs a look.
fn events(service: &ServiceStatus) -> Vec<Line> {
    if matches!(service.health, Health::Healthy | Health::Idle) || service.events.is_empty() {
        return Vec::new();
    }
    let heading = Line::new("Latest events of ").with(style::STRONG, &service.name).plain(" (UTC):");
    let events = service.events.iter().rev().map(|event| {
        let at = event.at.map(|at| at.strftime("%b %d %H:%M:%S  ").to_string()).unwrap_or_default();
        Line::styled(style::QUIET, at).plain(&event.message).indented(2)
    });
    [Line::default(), heading].into_iter().chain(events).collect()
}

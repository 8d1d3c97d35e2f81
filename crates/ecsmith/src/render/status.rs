//! The services' health, a row each.

use ecsmith_ops::{Health, ServiceStatus, Status};

use super::{Place, outputs, table};
use crate::ui::{Line, style};

const HEADINGS: [&str; 5] = ["SERVICE", "HEALTH", "TASKS", "TARGETS", "REV"];

/// `width` is the terminal's, if there is one.
pub fn lines(status: &Status, place: Place<'_>, width: Option<usize>) -> Vec<Line> {
    let mut heading = Line::new("Status of ").append(place.line());
    if status.protected {
        heading = heading.plain(", protected");
    }
    let mut lines = vec![heading, Line::default()];
    match (status.exists, status.services.as_slice()) {
        (false, _) => lines.push(Line::new("The stack is not up. `ecsmith up` creates it.")),
        (true, []) => lines.push(Line::new("The stack has no services.")),
        (true, services) => {
            lines.extend(overview(services, width));
            lines.extend(services.iter().flat_map(events));
            lines.extend(outputs::urls(services.iter().map(|service| (&service.name, &service.url)), place));
        }
    }
    lines
}

fn overview(services: &[ServiceStatus], width: Option<usize>) -> Vec<Line> {
    let headings = HEADINGS.map(|heading| Line::styled(style::QUIET, heading)).to_vec();
    let rows = table([headings].into_iter().chain(services.iter().map(row)).collect());
    let used = rows.iter().map(Line::width).max().unwrap_or_default() + 2;
    let room = width.map_or(usize::MAX, |width| width.saturating_sub(used));
    // A revision from elsewhere has no known image, so its family is the next best thing.
    let images = services.iter().map(|service| service.image.as_ref().unwrap_or(&service.task_definition));
    let cells =
        [Line::styled(style::QUIET, "IMAGE")].into_iter().chain(images.map(|image| shortened(image, room)));
    rows.into_iter().zip(cells).map(|(row, image)| row.padded(used).append(image)).collect()
}

/// Drops the registry and then folders until the image fits, but never its name or tag.
fn shortened(image: &str, room: usize) -> Line {
    let tails = || image.match_indices('/').map(|(slash, _)| &image[slash..]);
    match tails().find(|tail| tail.len() < room).or_else(|| tails().next_back()) {
        Some(tail) if image.len() > room => Line::styled(style::QUIET, '…').plain(tail),
        _ => Line::new(image),
    }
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
    vec![
        Line::styled(style::STRONG, &service.name),
        health,
        tasks,
        Line::new(targets.as_deref().unwrap_or("-")),
        Line::new(revision),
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

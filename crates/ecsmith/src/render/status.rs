//! The services' health, a row each, and then their releases, stores, pools, schedules and events.

use ecsmith_ops::{Health, ReleaseState, ScheduleStatus, ServiceEvent, ServiceStatus, Status, StoreStatus};

use super::charts::amount;
use super::{Place, headings, outputs, pools, table};
use crate::ui::{Line, style};
use ecsmith_ops::{ByTraffic, Figures, JobRun, JobStatus, RunOutcome, Unit};

const HEADINGS: [&str; 5] = ["SERVICE", "HEALTH", "TASKS", "TARGETS", "REV"];
const CALM_EVENTS: usize = 3;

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
            lines.extend(figures(services));
            lines.extend(services.iter().flat_map(release));
            let news = Vec::from_iter(services.iter().flat_map(news));
            lines.extend((!news.is_empty()).then(Line::default).into_iter().chain(news));
        }
    }
    if !status.missing_services.is_empty() {
        let missing = Line::styled(style::BAD, status.missing_services.join(", "));
        lines
            .extend([Line::default(), missing.plain(": in the manifest, and not in ECS. Run `ecsmith up`.")]);
    }
    let services = &status.services;
    lines.extend(stores(&status.stores));
    lines.extend(pools::summary(&status.pools));
    lines.extend(schedules(&status.schedules));
    lines.extend(runs(&status.jobs));
    if let Some(at) = status.dropped_run {
        let news = format!("Scheduler could not start a job at about {}.", at.strftime("%b %d %H:%M UTC"));
        let advice =
            " Look for the one whose last run is older; CloudTrail has the RunTask that was refused.";
        lines.extend([Line::default(), Line::styled(style::CAUTION, news).plain(advice)]);
    }
    for address in &status.unconfirmed_addresses {
        lines.extend([
            Line::default(),
            Line::styled(style::CAUTION, address)
                .plain(" gets no alerts until the link in SNS's e-mail is followed."),
        ]);
    }
    lines.extend(events(services));
    lines.extend(outputs::urls(services.iter().map(|service| (&service.name, &service.url)), place));
    lines
}

fn overview(services: &[ServiceStatus], width: Option<usize>) -> Vec<Line> {
    let rows = table([headings(HEADINGS)].into_iter().chain(services.iter().map(row)).collect());
    let used = rows.iter().map(Line::width).max().unwrap_or_default() + 2;
    let room = width.map_or(usize::MAX, |width| width.saturating_sub(used));
    // A revision from elsewhere has no known image, so its family is the next best thing.
    let images = services.iter().map(|service| service.image.as_ref().unwrap_or(&service.task_definition));
    let cells =
        [Line::styled(style::QUIET, "IMAGE")].into_iter().chain(images.map(|image| shortened(image, room)));
    rows.into_iter().zip(cells).map(|(row, image)| row.padded(used).append(image)).collect()
}

/// Drops the registry and then folders until the image fits, but never its name or tag. A digest is
/// cut as Docker cuts it.
fn shortened(image: &str, room: usize) -> Line {
    const DIGEST_SHOWN: usize = "@sha256:".len() + 12;
    let image = image.find("@sha256:").and_then(|at| image.get(..at + DIGEST_SHOWN)).unwrap_or(image);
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
        Health::Failing => Line::styled(style::BAD, "failing"),
        Health::Degraded => Line::styled(style::BAD, "degraded"),
        Health::Failed => Line::styled(style::BAD, "failed"),
        Health::Deleting => Line::styled(style::CAUTION, "deleting"),
    };
    let mut tasks = Line::new(format_args!("{}/{}", service.running, service.desired));
    if service.pending > 0 {
        tasks = tasks.plain(format_args!(", {} pending", service.pending));
    }
    if let Some((min, max)) = service.min.zip(service.max) {
        tasks = tasks.with(style::QUIET, format_args!(" ({min}-{max})"));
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

fn release(ServiceStatus { name, deployments, .. }: &ServiceStatus) -> Vec<Line> {
    if deployments.len() < 2 {
        return Vec::new();
    }
    let rows = deployments.iter().map(|it| {
        let revision = it.task_definition.rsplit(':').next().unwrap_or_default();
        let traffic = it.traffic_percent.map(|percent| format!("{percent}% of the traffic"));
        let cells = [format!("  revision {revision}"), format!("{}/{} tasks", it.running, it.desired)];
        cells.into_iter().chain(traffic).map(Line::new).collect()
    });
    let heading = Line::new("Release of ").with(style::STRONG, name).plain(":");
    [vec![Line::default(), heading], table(rows.collect())].concat()
}

/// What a service's record says that its health does not.
fn news(ServiceStatus { name, release, health, .. }: &ServiceStatus) -> Vec<Line> {
    let Some(release) = release else { return Vec::new() };
    let fate = match (release.state, release.reached) {
        (ReleaseState::Started, false) => Some("has not reached the service"),
        (ReleaseState::Started, true) if *health == Health::Failing => Some("is failing"),
        (ReleaseState::Started, true) if *health != Health::Deploying => Some("is not verified yet"),
        (ReleaseState::Unverified, _) => Some("is not verified"),
        (ReleaseState::Failed, _) => Some("failed"),
        (ReleaseState::Undone, _) => Some("was undone"),
        (ReleaseState::Verified, _) if release.by_traffic == Some(ByTraffic::Unverified) => {
            Some("is unverified by its traffic")
        }
        (ReleaseState::Started | ReleaseState::Verified, _) => None,
    };
    let fate = fate.map(|fate| format!(": its newest release, revision {}, {fate}", release.revision));
    let gates = release
        .gates_lifted
        .then(|| ": some of its gates are lifted, until the next `wait`, `deploy` or `up`".to_owned());
    let route = release.handing_over.then(|| {
        ": its route may still be on the old tasks, which stop within 48 hours; `wait` moves it".to_owned()
    });
    fate.into_iter()
        .chain(gates)
        .chain(route)
        .map(|text| Line::styled(style::STRONG, name).plain(text))
        .collect()
}

/// Left out until CloudWatch has any.
fn figures(services: &[ServiceStatus]) -> Vec<Line> {
    if services.iter().all(|it| it.figures == Figures::default()) {
        return Vec::new();
    }
    let rows = services.iter().map(|ServiceStatus { name, figures: it, .. }| {
        let cells = [
            (it.cpu_percent, Unit::Percent),
            (it.memory_percent, Unit::Percent),
            (it.requests_per_minute, Unit::PerMinute),
            (it.error_percent, Unit::Percent),
            (it.p99_ms, Unit::Milliseconds),
        ];
        [Line::styled(style::STRONG, name)]
            .into_iter()
            .chain(cells.map(|(value, unit)| Line::new(amount(value, unit))))
            .collect()
    });
    let rows = [headings(["LATELY", "CPU", "MEMORY", "REQUESTS", "ERRORS", "P99"])].into_iter().chain(rows);
    [vec![Line::default()], table(rows.collect())].concat()
}

fn runs(jobs: &[JobStatus]) -> Vec<Line> {
    let word = |run: &JobRun| match run.outcome {
        RunOutcome::Running => Line::new("running"),
        RunOutcome::Succeeded => Line::styled(style::GOOD, "ok"),
        RunOutcome::Failed => Line::styled(style::BAD, "failed"),
        RunOutcome::TimedOut => Line::styled(style::BAD, "timed out"),
    };
    let rows = jobs.iter().map(|JobStatus { name, runs }| {
        let at = runs
            .first()
            .and_then(|it| it.at)
            .map_or("none known".to_owned(), |at| at.strftime("%b %d %H:%M").to_string());
        let outcomes = runs.iter().map(word).reduce(|all, it| all.plain(", ").append(it));
        vec![Line::styled(style::STRONG, name), Line::new(at), outcomes.unwrap_or(Line::new("-"))]
    });
    let rows =
        table([headings(["JOB", "LAST RUN (UTC)", "RUNS, NEWEST FIRST"])].into_iter().chain(rows).collect());
    if jobs.is_empty() { Vec::new() } else { [vec![Line::default()], rows].concat() }
}

fn stores(stores: &[StoreStatus]) -> Vec<Line> {
    if stores.is_empty() {
        return Vec::new();
    }
    let rows = stores.iter().map(|it| {
        let state = Line::styled(
            if it.healthy { style::GOOD } else { style::CAUTION },
            it.state.as_deref().unwrap_or("-"),
        );
        vec![Line::styled(style::STRONG, &it.name), state, Line::new(&it.detail)]
    });
    [vec![Line::default()], table([headings(["STORE", "STATE", "DETAIL"])].into_iter().chain(rows).collect())]
        .concat()
}

fn schedules(schedules: &[ScheduleStatus]) -> Vec<Line> {
    if schedules.is_empty() {
        return Vec::new();
    }
    let rows = schedules.iter().map(|it| {
        vec![
            Line::styled(style::STRONG, &it.job),
            Line::new(&it.schedule),
            Line::new(it.timezone.as_deref().unwrap_or("UTC")),
            if it.enabled { Line::new("on") } else { Line::styled(style::CAUTION, "off") },
        ]
    });
    let rows = [headings(["JOB", "SCHEDULE", "TIME ZONE", "STATE"])].into_iter().chain(rows);
    [vec![Line::default()], table(rows.collect())].concat()
}

/// ECS's own account of each service that needs a look. While none does, the last few of them all.
fn events(services: &[ServiceStatus]) -> Vec<Line> {
    let troubled = services.iter().filter(|it| !matches!(it.health, Health::Healthy | Health::Idle));
    let sections = troubled.flat_map(|service| {
        let heading = Line::new("Latest events of ").with(style::STRONG, &service.name);
        section(heading, service.events.iter().rev().collect())
    });
    let lines: Vec<_> = sections.collect();
    if !lines.is_empty() {
        return lines;
    }
    let mut all: Vec<_> = services.iter().flat_map(|service| service.events.iter().rev()).collect();
    all.sort_by_key(|event| event.at);
    section(Line::new("Latest events"), all.split_off(all.len().saturating_sub(CALM_EVENTS)))
}

fn section(heading: Line, events: Vec<&ServiceEvent>) -> Vec<Line> {
    if events.is_empty() {
        return Vec::new();
    }
    let events = events.into_iter().map(|event| {
        let at = event.at.map(|at| at.strftime("%b %d %H:%M:%S  ").to_string()).unwrap_or_default();
        Line::styled(style::QUIET, at).plain(&event.message).indented(2)
    });
    [Line::default(), heading.plain(" (UTC):")].into_iter().chain(events).collect()
}

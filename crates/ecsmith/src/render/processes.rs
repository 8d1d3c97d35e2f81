//! Tasks and hosts, a row each, and why each task that has stopped did.

use ecsmith_ops::{Processes, Task};
use jiff::Timestamp;

use super::{Place, duration, headings, pools, table};
use crate::ui::{Line, style};

const MOST_STOPPED: usize = 10;

/// Enough of a task's id to tell it by. `--task` takes it.
pub fn short_id(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

pub fn lines(Processes { at, tasks, pools }: &Processes, place: Place<'_>, shows_all: bool) -> Vec<Line> {
    let mut lines = vec![Line::new("Tasks of ").append(place.line()), Line::default()];
    let (mut stopped, running): (Vec<_>, Vec<_>) = tasks.iter().partition(|task| task.stopped_at.is_some());
    if running.is_empty() {
        lines.push(Line::new("No task is running."));
    } else {
        let first = headings(["NAME", "TASK", "REV", "STATE", "AGE", "ADDRESS", "ON"]);
        lines.extend(table([first].into_iter().chain(running.iter().map(|task| row(task, *at))).collect()));
    }
    lines.extend(pools::hosts(pools));
    if !stopped.is_empty() {
        stopped.sort_by_key(|task| std::cmp::Reverse(task.stopped_at));
        let hidden = if shows_all { 0 } else { stopped.split_off(stopped.len().min(MOST_STOPPED)).len() };
        lines.extend([Line::default(), Line::new("Stopped lately:")]);
        lines.extend(stopped.iter().flat_map(|task| ending(task, *at)));
        lines.extend((hidden > 0).then(|| Line::new(format_args!("  and {hidden} more, which --all shows"))));
    }
    lines
}

fn row(task: &Task, now: Timestamp) -> Vec<Line> {
    let state = match (task.status.as_str(), task.healthy, &task.stop_reason) {
        (_, _, Some(_)) => Line::styled(style::CAUTION, "stopping"),
        ("running", Some(false), _) => Line::styled(style::BAD, "unhealthy"),
        ("running", Some(true), _) => Line::styled(style::GOOD, "healthy"),
        ("running", None, _) => Line::styled(style::GOOD, "running"),
        (status, ..) => Line::styled(style::CAUTION, status),
    };
    vec![
        Line::styled(style::STRONG, &task.name),
        Line::new(short_id(&task.id)),
        Line::new(task.revision.unwrap_or_default()),
        state,
        Line::new(age(task.created_at, now)),
        Line::new(task.address.as_deref().unwrap_or("-")),
        Line::new(&task.runs_on),
    ]
}

fn ending(task: &Task, now: Timestamp) -> Vec<Line> {
    let (id, revision) = (short_id(&task.id), task.revision.unwrap_or_default());
    let heading = Line::styled(style::STRONG, &task.name).indented(2);
    let heading =
        heading.plain(format_args!(" {id}, revision {revision}, {} ago", age(task.stopped_at, now)));
    let containers = task.containers.iter().filter_map(|it| {
        let parts = it.exit_code.map(|code| format!("exit code {code}")).into_iter().chain(it.reason.clone());
        Some(format!("{}: {}", it.name, parts.reduce(|all, part| format!("{all}, {part}"))?))
    });
    let reasons = task.stop_reason.clone().into_iter().filter(|it| !it.is_empty()).chain(containers);
    [heading].into_iter().chain(reasons.map(|reason| Line::new(reason).indented(4))).collect()
}

fn age(since: Option<Timestamp>, now: Timestamp) -> String {
    const DAY: u64 = 24 * 3600;
    match since.map(|since| now.duration_since(since.min(now)).unsigned_abs()) {
        None => "-".to_owned(),
        Some(age) if age.as_secs() >= 2 * DAY => format!("{}d", age.as_secs() / DAY),
        Some(age) => duration(age),
    }
}

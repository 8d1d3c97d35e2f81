//! A region's stacks, a row each.

use ecsmith_ops::{Listed, Listing, State};
use jiff::{SignedDuration, Timestamp};

use super::table;
use crate::ui::{Line, style};

const HEADINGS: [&str; 7] = ["STACK", "ENV", "STATE", "SERVICES", "CLUSTER", "AGE", "EXPIRES"];

pub fn lines(Listing { region, account, stacks, at }: &Listing, is_simulated: bool) -> Vec<Line> {
    let opening = if stacks.is_empty() { "There are no stacks" } else { "Stacks" };
    let heading = Line::new(format_args!("{opening} in {region}, account {account}"));
    let heading = if is_simulated { heading.with(style::ACCENT, " (simulated)") } else { heading };
    if stacks.is_empty() {
        return vec![heading];
    }
    let headings = HEADINGS.map(|heading| Line::styled(style::QUIET, heading)).to_vec();
    let rows = table([headings].into_iter().chain(stacks.iter().map(|it| row(it, *at))).collect());
    [vec![heading, Line::default()], rows].concat()
}

fn row(listed: &Listed, now: Timestamp) -> Vec<Line> {
    let state = match listed.state {
        State::Up => Line::styled(style::GOOD, "up"),
        State::Partial => Line::styled(style::CAUTION, "partial"),
        State::DataOnly => Line::new("data only"),
    };
    vec![
        Line::styled(style::STRONG, &listed.stack),
        Line::new(listed.env.as_deref().unwrap_or("-")),
        if listed.protected { state.plain(", protected") } else { state },
        Line::new(listed.services),
        Line::new(listed.cluster.as_deref().unwrap_or("-")),
        Line::new(listed.created_at.map_or("-".to_owned(), |at| roughly(now.duration_since(at)))),
        match listed.expires_at {
            Some(at) if at <= now => Line::styled(style::CAUTION, "expired"),
            Some(at) => Line::new(format_args!("in {}", roughly(at.duration_since(now)))),
            None => Line::new("-"),
        },
    ]
}

/// In the largest unit of which there are two.
fn roughly(time: SignedDuration) -> String {
    match time.as_mins().max(0) {
        minutes @ ..120 => format!("{minutes}m"),
        minutes @ ..2850 => format!("{}h", (minutes + 30) / 60),
        minutes => format!("{}d", (minutes + 720) / 1440),
    }
}

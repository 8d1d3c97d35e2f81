//! A region's stacks, a row each.

use ecsmith_ops::{Listed, Listing, State};

use super::table;
use crate::ui::{Line, style};

const HEADINGS: [&str; 5] = ["STACK", "ENV", "STATE", "SERVICES", "CLUSTER"];

pub fn lines(Listing { region, account, stacks }: &Listing, is_simulated: bool) -> Vec<Line> {
    let opening = if stacks.is_empty() { "There are no stacks" } else { "Stacks" };
    let heading = Line::new(format_args!("{opening} in {region}, account {account}"));
    let heading = if is_simulated { heading.with(style::ACCENT, " (simulated)") } else { heading };
    if stacks.is_empty() {
        return vec![heading];
    }
    let headings = HEADINGS.map(|heading| Line::styled(style::QUIET, heading)).to_vec();
    let rows = table([headings].into_iter().chain(stacks.iter().map(row)).collect());
    [vec![heading, Line::default()], rows].concat()
}

fn row(listed: &Listed) -> Vec<Line> {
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
    ]
}

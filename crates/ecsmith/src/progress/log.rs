//! Progress for a CI log: a line when something is done, and now and then what the slow ones wait for.

use std::collections::BTreeMap;
use std::time::Duration;

use anstyle::Style;

use super::View;
use super::board::{Board, News, Open};
use crate::render::duration;
use crate::ui::{Line, Ui, style};

/// A wait that ends sooner is not worth a line.
const NOTICEABLE: Duration = Duration::from_secs(10);
/// The least time between two lines about one row's wait.
const REST: Duration = Duration::from_secs(20);
/// The longest silence. CI systems kill jobs that print nothing.
const HEARTBEAT: Duration = Duration::from_secs(55);

pub struct Log<'a> {
    ui: &'a Ui,
    last_line: Duration,
    /// By row: when its wait was last reported, and as what.
    reported: BTreeMap<usize, (Duration, String)>,
}

impl<'a> Log<'a> {
    pub fn new(ui: &'a Ui) -> Self {
        Self { ui, last_line: Duration::ZERO, reported: BTreeMap::new() }
    }

    fn print(&mut self, at: Duration, colour: Style, state: &str, text: Line) {
        self.last_line = at;
        let stamp =
            Line::styled(style::QUIET, format_args!("[{:02}:{:02}] ", at.as_secs() / 60, at.as_secs() % 60));
        self.ui.say([stamp.with(colour, format_args!("{state:8}")).append(text)]);
    }

    fn report_wait(&mut self, open: &Open<'_>, now: Duration) {
        let Some(reason) = &open.waiting_for else { return };
        let is_due = match self.reported.get(&open.row) {
            // The rows that it waits for say themselves when they are done.
            Some((_, said)) if !open.is_running && reason.split(", ").all(|it| said.contains(it)) => false,
            Some((at, said)) => said != reason && now >= *at + REST,
            None => now > open.since + NOTICEABLE,
        };
        if is_due {
            self.reported.insert(open.row, (now, reason.clone()));
            self.print(now, style::CAUTION, "waiting", describe(open));
        }
    }
}

impl View for Log<'_> {
    fn news(&mut self, _: &Board<'_>, news: News, now: Duration) {
        let timed = |label: String, took: Duration| match took >= NOTICEABLE {
            true => Line::new(label).with(style::QUIET, format_args!(" ({})", duration(took))),
            false => Line::new(label),
        };
        match news {
            News::Done { label, took } => self.print(now, style::GOOD, "done", timed(label, took)),
            News::Failed { label, took, cause } => {
                self.print(now, style::BAD, "failed", timed(label, took).plain(format_args!(": {cause}")));
            }
            News::Left { label, took, cause } => {
                self.print(now, style::CAUTION, "open", timed(label, took).plain(format_args!(": {cause}")));
            }
            News::Output { label, text } => {
                self.print(now, style::QUIET, "log", Line::new(format_args!("{label}: {text}")))
            }
        }
    }

    fn tick(&mut self, board: &Board<'_>, now: Duration) {
        let open = board.open();
        open.iter().for_each(|open| self.report_wait(open, now));
        if let Some(longest) = open.first().filter(|_| now >= self.last_line + HEARTBEAT) {
            let others = match open.len() - 1 {
                0 => String::new(),
                others => format!(", with {others} more to go"),
            };
            let time = duration(now.saturating_sub(longest.since));
            let text = describe(longest).with(style::QUIET, format_args!(" ({time}{others})"));
            self.print(now, style::CAUTION, "waiting", text);
        }
    }
}

fn describe(Open { label, waiting_for, .. }: &Open<'_>) -> Line {
    match waiting_for {
        Some(reason) => Line::new(format_args!("{label}: for {reason}")),
        None => Line::new(label),
    }
}

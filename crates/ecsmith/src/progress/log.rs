//! Progress for a CI log: a line when a step ends, and now and then what the slow ones wait for.

use std::collections::BTreeMap;
use std::time::Duration;

use anstyle::Style;
use ecsmith_engine::{Event, StepState};

use super::View;
use super::board::{Board, Running};
use crate::render::duration;
use crate::ui::{Line, Ui, style};

/// A wait that ends sooner is not worth a line.
const NOTICEABLE: Duration = Duration::from_secs(6);
/// The least time between two lines about one step's wait.
const REST: Duration = Duration::from_secs(20);
/// The longest silence. CI systems kill jobs that print nothing.
const HEARTBEAT: Duration = Duration::from_secs(45);

pub struct Log<'a> {
    ui: &'a Ui,
    last_line: Duration,
    /// By step: when its wait was last reported, and as what.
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

    fn report_wait(&mut self, running: &Running, now: Duration) {
        let Some(reason) = &running.waiting_for else { return };
        let is_due = match self.reported.get(&running.index) {
            Some((at, said)) => said != reason && now >= *at + REST,
            None => now >= running.since + NOTICEABLE,
        };
        if is_due {
            self.reported.insert(running.index, (now, reason.clone()));
            self.print(now, style::CAUTION, "waiting", describe(running));
        }
    }
}

impl View for Log<'_> {
    fn event(&mut self, _: &Board, event: &Event, took: Duration) {
        let mut step = Line::new(&event.step);
        if took >= NOTICEABLE {
            step = step.with(style::QUIET, format_args!(" ({})", duration(took)));
        }
        match &event.state {
            StepState::Done(_) => self.print(event.at, style::GOOD, "done", step),
            StepState::Failed(failure) => {
                self.print(event.at, style::BAD, "failed", step.plain(format_args!(": {}", failure.summary)));
            }
            StepState::Output(text) => {
                self.print(
                    event.at,
                    style::QUIET,
                    "log",
                    Line::new(format_args!("{}: {text}", event.step.key)),
                );
            }
            StepState::Started | StepState::Waiting(_) => {}
        }
    }

    fn tick(&mut self, board: &Board, now: Duration) {
        let running = board.running();
        running.iter().for_each(|running| self.report_wait(running, now));
        if let Some(longest) = running.first().filter(|_| now >= self.last_line + HEARTBEAT) {
            let others = match running.len() - 1 {
                0 => String::new(),
                others => format!(", with {others} more running"),
            };
            let time = duration(now.saturating_sub(longest.since));
            let text = describe(longest).with(style::QUIET, format_args!(" ({time}{others})"));
            self.print(now, style::CAUTION, "waiting", text);
        }
    }
}

fn describe(running: &Running) -> Line {
    match &running.waiting_for {
        Some(reason) => Line::new(format_args!("{}: for {reason}", running.step.key)),
        None => Line::new(&running.step),
    }
}

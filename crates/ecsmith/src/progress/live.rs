//! Progress on a terminal: what is done scrolls by, above a panel of what is not.

use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use console::Term;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::View;
use super::board::{Board, News, Open};
use crate::render::duration;
use crate::ui::{Line, Ui, style};

const FRAME: Duration = Duration::from_millis(100);
const MOST_ROWS: usize = 16;
const MOST_REASON_ROWS: usize = 3;

/// Lines at the foot of the terminal, the first with a spinner. They vanish when this is dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn start(ui: &Ui, text: Line) -> Option<Self> {
        ui.is_live().then(|| {
            let spinner = Self::new();
            spinner.set(vec![text.truncated(columns().saturating_sub(2))]);
            spinner
        })
    }

    fn new() -> Self {
        let look = ProgressStyle::default_spinner().tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ");
        let bar = ProgressBar::new_spinner().with_style(look).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(FRAME);
        Self(bar)
    }

    fn set(&self, lines: Vec<Line>) {
        let text = lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n");
        // indicatif writes past anstream, which elsewhere drops the colours.
        self.0.set_message(match AutoStream::choice(&std::io::stderr()) {
            ColorChoice::Never => anstream::adapter::strip_str(&text).to_string(),
            _ => text,
        });
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

pub struct Live<'a> {
    ui: &'a Ui,
    spinner: Spinner,
}

impl<'a> Live<'a> {
    pub fn new(ui: &'a Ui) -> Self {
        Self { ui, spinner: Spinner::new() }
    }
}

impl View for Live<'_> {
    fn news(&mut self, board: &Board<'_>, news: News, now: Duration) {
        self.tick(board, now);
        let timed = |line: Line, took: Duration| match took.as_secs() {
            0 => line,
            _ => line.with(style::QUIET, format_args!(" ({})", duration(took))),
        };
        let lines = match news {
            News::Done { label, took } => vec![timed(Line::styled(style::GOOD, "✓ ").plain(label), took)],
            News::Failed { label, took, cause } => {
                vec![
                    timed(Line::styled(style::BAD, "✗ ").plain(label), took),
                    Line::styled(style::REMOVED, cause).indented(4),
                ]
            }
            News::Left { label, took, cause } => {
                vec![
                    timed(Line::styled(style::CAUTION, "… ").plain(label), took),
                    Line::new(cause).indented(4),
                ]
            }
            News::Output { label, text } => {
                vec![Line::styled(style::QUIET, format_args!("  {label} │ ")).plain(text)]
            }
        };
        self.spinner.0.suspend(|| self.ui.say(lines));
    }

    fn tick(&mut self, board: &Board<'_>, now: Duration) {
        let rows = usize::from(Term::stderr().size().0).saturating_sub(2).min(MOST_ROWS);
        self.spinner.set(panel(board, now, rows, columns()));
    }

    fn aside(&self, print: &dyn Fn()) {
        self.spinner.0.suspend(print);
    }
}

/// One short of the edge, where terminals differ on when to wrap.
fn columns() -> usize {
    usize::from(Term::stderr().size().1).saturating_sub(1)
}

/// A heading, and as many open rows as fit.
fn panel(board: &Board<'_>, now: Duration, rows: usize, columns: usize) -> Vec<Line> {
    let mut heading = Line::styled(style::STRONG, format_args!("{} of {} done", board.done, board.total));
    if board.failed > 0 {
        heading = heading.plain(", ").with(style::BAD, format_args!("{} failed", board.failed));
    }
    heading = heading.with(style::QUIET, format_args!(" ({})", duration(now)));

    let mut lines = vec![heading.truncated(columns.saturating_sub(2))];
    let running = board.open();
    for (position, step) in running.iter().enumerate() {
        let (entry, rest) = (entry(step, now, columns), running.len() - position);
        if lines.len() + entry.len() + usize::from(rest > 1) > rows {
            lines.push(Line::styled(style::QUIET, format_args!("  and {rest} more")).truncated(columns));
            break;
        }
        lines.extend(entry);
    }
    lines
}

/// The reason for a wait moves to lines of its own rather than being cut short.
fn entry(running: &Open<'_>, now: Duration, columns: usize) -> Vec<Line> {
    let time =
        Line::styled(style::QUIET, format_args!("{:>9}  ", duration(now.saturating_sub(running.since))));
    let start = time.with(style::ACCENT, running.label);
    let lines =
        match running.waiting_for.as_ref().map(|reason| Line::new(format_args!("waiting for {reason}"))) {
            None => vec![start],
            Some(wait) if start.width() + 2 + wait.width() <= columns => vec![start.plain(": ").append(wait)],
            Some(wait) => {
                let mut reason = wait.indented(13).wrapped(columns);
                reason.truncate(MOST_REASON_ROWS);
                [vec![start.plain(":")], reason].concat()
            }
        };
    lines.into_iter().map(|line| line.truncated(columns)).collect()
}

#[cfg(test)]
mod tests {
    use ecsmith_engine::{Event, Kind, StepInfo, StepState, Wait};
    use ecsmith_ops::{Heading, Outline, OutlinedStep};

    use super::super::board::Grain;
    use super::*;

    #[test]
    fn the_panel_fits_the_terminal_however_many_steps_run() {
        let steps = (0..50)
            .map(|index| StepInfo { key: Kind("service").key(format!("s{index}")), action: "wait".into() });
        let outline = Outline(
            steps
                .map(|info| OutlinedStep { heading: Heading::own(&info.key), info, waits: [].into() })
                .collect(),
        );
        let mut board = Board::new(&outline, Grain::Heading);
        for (index, step) in outline.0.iter().enumerate() {
            let state = StepState::Waiting(Wait { reason: "tasks ".repeat(index * 4), error: None });
            board.update(&Event { at: Duration::ZERO, index, step: step.info.clone(), state });
        }
        let lines = panel(&board, Duration::from_secs(90), 10, 79);
        assert!(lines.len() <= 10 && lines.iter().all(|line| line.width() <= 79));
        let shown = lines.iter().filter(|line| line.to_string().contains("service/")).count();
        assert!(lines.last().unwrap().to_string().contains(&format!("and {} more", 50 - shown)));
    }
}

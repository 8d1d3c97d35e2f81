//! Results as text and as JSON.

pub mod advice;
pub mod charts;
pub mod cost;
mod created;
pub mod diagnosis;
pub mod diagnostic;
mod difference;
pub mod graph;
pub mod history;
pub mod listing;
pub mod markdown;
mod mask;
pub mod outputs;
pub mod plan;
mod pools;
pub mod processes;
pub mod report;
pub mod secrets;
pub mod selftest;
mod settings;
pub mod status;
mod value;

use std::time::Duration;

use crate::ui::{Line, style};

/// Which stack a result is about.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub stack: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub is_simulated: bool,
}

impl Place<'_> {
    pub fn line(self) -> Line {
        let Self { stack, region, account, .. } = self;
        let line = Line::styled(style::STRONG, stack).plain(format_args!(" in {region}, account {account}"));
        if self.is_simulated { line.with(style::ACCENT, " (simulated)") } else { line }
    }
}

/// Such as `45s`, `3m 05s` or `1h 02m`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Such as `1 error` or `2 errors`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A table's first row.
pub fn headings<const N: usize>(names: [&str; N]) -> Vec<Line> {
    names.map(|name| Line::styled(style::QUIET, name)).into()
}

/// Lines cells up in columns, two spaces apart.
pub fn table(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let widest =
        |column| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or_default();
    let widths: Vec<_> = (0..columns).map(widest).collect();
    let lines = rows.into_iter().map(|mut row| {
        let last = row.pop().unwrap_or_default();
        let cells = row.into_iter().zip(&widths).map(|(cell, width)| cell.padded(width + 2));
        cells.fold(Line::default(), Line::append).append(last)
    });
    lines.collect()
}

//! A problem in the manifest, shown in its place.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use ecsmith_manifest::{Diagnostic, Source};
use serde_json::{Value, json};

use super::{count, mask};
use crate::ui::{Line, Ui, clean, is_unsafe, style};

/// A longer line is generated text, which is no help to look at.
const LONGEST_LINE: usize = 1000;

pub fn report(ui: &Ui, source: &Source, diagnostics: &[Diagnostic]) {
    let renderer = Renderer::styled()
        .term_width(ui.width())
        .error(style::BAD)
        .warning(style::CAUTION)
        .help(style::ACCENT)
        .line_num(style::QUIET);
    for diagnostic in diagnostics {
        ui.say_rendered(&(renderer.render(&[group(source, diagnostic)]) + "\n\n"));
        ui.append(if diagnostic.is_error() { "errors" } else { "warnings" }, to_json(source, diagnostic));
    }
}

pub fn tally(source: &Source, diagnostics: &[Diagnostic]) -> Line {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let line = Line::new(source.name()).plain(" has ").with(style::BAD, count(errors, "error"));
    match diagnostics.len() - errors {
        0 => line.plain("."),
        warnings => line.plain(format_args!(" and {}.", count(warnings, "warning"))),
    }
}

fn to_json(source: &Source, diagnostic: &Diagnostic) -> Value {
    let (line, column) = source.position(diagnostic.span);
    json!({
        "cause": "manifest",
        "message": diagnostic.message,
        "details": [],
        "fix": diagnostic.fix,
        "file": source.name(),
        "line": line,
        "column": column,
        "path": diagnostic.path.to_string(),
    })
}

fn group(source: &Source, diagnostic: &Diagnostic) -> Group<'static> {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(clean(&diagnostic.message));
    let (line, column) = source.position(diagnostic.span);
    let name = clean(source.name());
    let group = match excerpt(source, diagnostic) {
        Some((text, span)) => {
            let snippet = Snippet::source(text).path(name).line_start(line);
            title.element(snippet.annotation(AnnotationKind::Primary.span(span)))
        }
        None => title.element(Origin::path(name).line(line).char_column(column)),
    };
    group.element(Level::HELP.with_name("fix").message(clean(&diagnostic.fix)))
}

/// The line where the diagnostic starts, and its span within that. Each character that may not be shown is
/// replaced by one that may, so the columns stay true.
fn excerpt(source: &Source, diagnostic: &Diagnostic) -> Option<(String, Range<usize>)> {
    let text = source.text();
    let start = text.floor_char_boundary(diagnostic.span.start);
    let (before, after) = text.as_bytes().split_at(start);
    let line_start = start - run_to_break(before.iter().rev())?;
    let line =
        Some(&text[line_start..start + run_to_break(after.iter())?]).filter(|line| !line.is_empty())?;
    let hidden = mask::secret_values(&text[..line_start], line, &diagnostic.path);

    let (mut shown, mut span) = (String::new(), 0..0);
    for (at, character) in line.char_indices() {
        shown.push(match character {
            _ if hidden.iter().any(|range| range.contains(&at)) => '*',
            _ if is_unsafe(character) && character != '\t' => char::REPLACEMENT_CHARACTER,
            _ => character,
        });
        if line_start + at < start {
            span.start = shown.len();
        }
        if line_start + at < diagnostic.span.end.max(start) {
            span.end = shown.len();
        }
    }
    Some((shown, span))
}

/// How many bytes come before a line break or the end, unless that is too many.
fn run_to_break<'a>(bytes: impl Iterator<Item = &'a u8>) -> Option<usize> {
    let length = bytes.take(LONGEST_LINE).take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
    (length < LONGEST_LINE).then_some(length)
}

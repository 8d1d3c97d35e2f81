//! Names the cause of a syntax error, which is seldom what the parser tripped over.

use granit_parser::{ErrorKind, Marker, ScanError};

use crate::{Diagnostic, KeyPath, Span, limits};

const QUOTE_IT: &str = "put the whole value in quotes";

/// Spaces and invisible marks that web pages and word processors put in copied text.
pub fn is_odd_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii())
        || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

pub fn is_smart_quote(character: char) -> bool {
    matches!(character, '\u{2018}'..='\u{201f}')
}

pub(super) fn offset(text: &str, marker: Marker) -> usize {
    text.floor_char_boundary(marker.byte_offset().unwrap_or(marker.index()))
}

/// YAML allows no raw control characters, and a NUL would end the parser's input early.
pub(super) fn forbidden_character(text: &str) -> Option<Diagnostic> {
    let is_forbidden = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r');
    let (at, character) = text.char_indices().find(|&(_, c)| is_forbidden(c))?;
    let message = format!("the file holds the control character U+{:04X}", u32::from(character));
    Some(error_at(text, at, 0, message, "delete it, or write it as an escape inside double quotes"))
}

/// Finds a look-alike standing where YAML's own space or quote was meant, in an unquoted scalar at `base`.
pub(super) fn pasted_character(written: &str, base: usize) -> Option<Diagnostic> {
    if written.starts_with(is_smart_quote) {
        return Some(smart_quote(written, 0, base));
    }
    let (at, _) = written.char_indices().find(|&(at, character)| {
        let (before, after) = (&written[..at], &written[at + character.len_utf8()..]);
        let is_inside_words = before.ends_with(|c: char| !c.is_whitespace() && c != ':')
            && after.starts_with(|c: char| c != '#')
            && before != "-";
        is_odd_space(character) && !is_inside_words
    })?;
    Some(odd_space(written, at, base))
}

pub(super) fn explain(text: &str, error: &ScanError) -> Diagnostic {
    let at = offset(text, *error.marker());
    let start = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let line = text[start..].split(['\n', '\r']).next().unwrap_or_default();
    cause_on_line(line, start, at - start).unwrap_or_else(|| {
        let (message, fix) = reword(error.kind(), line);
        error_at(text, at, 0, message, fix)
    })
}

fn cause_on_line(line: &str, base: usize, column: usize) -> Option<Diagnostic> {
    let indentation = &line[..line.len() - line.trim_start().len()];
    if let Some(at) = indentation.find('\t') {
        return Some(error_at(
            line,
            at,
            base,
            "YAML does not allow tabs in indentation",
            "indent with spaces",
        ));
    }
    if let Some(at) = line.find(is_odd_space) {
        return Some(odd_space(line, at, base));
    }
    if let Some(at) = line.find(is_smart_quote) {
        return Some(smart_quote(line, at, base));
    }
    if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
        return Some(error_at(line, 0, base, "the file holds a merge conflict", "resolve the conflict"));
    }
    if line.trim_start().starts_with("```") {
        return Some(error_at(
            line,
            indentation.len(),
            base,
            "this is a Markdown code fence",
            "delete both fences",
        ));
    }
    let (before, after) = line.split_at_checked(column)?;
    if before.ends_with('$') && after.starts_with('{') {
        let message = "inside `{...}` or `[...]`, YAML takes the braces of `${...}` for its own";
        return Some(error_at(line, column - 1, base, message, "put the whole value in quotes: \"${NAME}\""));
    }
    let starts_a_value = before.trim_end().ends_with([':', ',', '[', '-']);
    let first = after.chars().next().filter(|first| starts_a_value && "*&@`%".contains(*first))?;
    Some(error_at(line, column, base, format!("an unquoted value cannot start with `{first}`"), QUOTE_IT))
}

fn reword(kind: &ErrorKind, line: &str) -> (String, &'static str) {
    use ErrorKind::*;
    const LINE_UP: &str = "indent the keys of one map alike, and end each with `: `";
    let has_second_colon =
        line.split_once(": ").is_some_and(|(_, value)| value.contains(": ") || value.ends_with(':'));
    let (message, fix) = match kind {
        RecursionLimitExceeded => {
            return (
                format!("the file passes the limit of {} levels of nesting", limits::DEPTH),
                "nest less",
            );
        }
        UnclosedFlowCollection { open } | MismatchedFlowCollectionEnd { open, .. } => {
            return (format!("a `{open}` is never closed"), "add the bracket that closes it");
        }
        MappingValueNotAllowed | InvalidColonPlacement if has_second_colon => {
            ("an unquoted value cannot hold a colon before a space or at its end", QUOTE_IT)
        }
        MappingValueNotAllowed => {
            ("this key does not line up with the one above, or that one lacks its `: `", LINE_UP)
        }
        ExpectedBlockMappingKey | ExpectedBlockSequenceEntry | InvalidIndentation => {
            ("this line does not line up with those above", LINE_UP)
        }
        SimpleKeyExpected | InvalidSimpleKey => {
            ("this line is not `key: value`", "put a colon and a space after the key")
        }
        UnclosedQuotedScalar | InvalidQuotedScalarIndent | DocumentIndicatorInQuotedScalar => {
            ("a quote is not closed", "add the closing quote, here or on a line above")
        }
        InvalidTrailingSingleQuotedScalar | InvalidTrailingDoubleQuotedScalar => {
            ("text follows a closing quote", "put the whole value in the other kind of quotes")
        }
        UnknownQuotedScalarEscape | InvalidQuotedScalarHexEscape => {
            ("inside double quotes a backslash starts an escape", "use single quotes, or write `\\\\`")
        }
        ExpectedFlowMappingSeparator
        | ExpectedFlowSequenceSeparator
        | InvalidFlowScalarIndent
        | InvalidColonPlacement => (
            "a comma or a closing bracket is missing",
            "add it, here or on a line above, and put quotes around values that hold any of `,[]{}`",
        ),
        other => {
            return (
                format!("this is not valid YAML: {other}"),
                "check the indentation, and put the value in quotes",
            );
        }
    };
    (message.to_owned(), fix)
}

fn odd_space(text: &str, at: usize, base: usize) -> Diagnostic {
    let code = text[at..].chars().next().map_or(0, u32::from);
    let message = format!("this is a no-break or invisible space (U+{code:04X}), which YAML reads as text");
    error_at(text, at, base, message, "replace each one in the file with an ordinary space")
}

fn smart_quote(text: &str, at: usize, base: usize) -> Diagnostic {
    let fix = "replace each one with a straight quote, or put straight quotes around the value to keep it";
    error_at(text, at, base, "this is a curly quote, which YAML reads as text", fix)
}

/// An error on the character at `at` in `text`, where `text` starts `base` bytes into the file.
fn error_at(text: &str, at: usize, base: usize, message: impl Into<String>, fix: &str) -> Diagnostic {
    let width = text[at..].chars().next().filter(|c| !matches!(c, '\n' | '\r')).map_or(0, char::len_utf8);
    Diagnostic::error(&KeyPath::root(), Span { start: base + at, end: base + at + width }, message, fix)
}

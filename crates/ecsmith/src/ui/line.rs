//! A line of styled text. Whatever goes into one is cleaned, so no text from a manifest, from AWS or from a
//! container can drive the terminal.

use std::fmt::{self, Display, Write};

use anstyle::Style;
use console::{measure_text_width, truncate_str};

use super::style;

#[derive(Clone, Debug, Default)]
pub struct Line {
    spans: Vec<(Style, String)>,
}

impl Line {
    pub fn new(text: impl Display) -> Self {
        Self::default().plain(text)
    }

    pub fn styled(style: Style, text: impl Display) -> Self {
        Self::default().with(style, text)
    }

    pub fn plain(self, text: impl Display) -> Self {
        self.with(style::PLAIN, text)
    }

    pub fn with(mut self, style: Style, text: impl Display) -> Self {
        self.spans.push((style, clean(&text.to_string())));
        self
    }

    pub fn append(mut self, other: Self) -> Self {
        self.spans.extend(other.spans);
        self
    }

    pub fn indented(self, columns: usize) -> Self {
        Self::new(" ".repeat(columns)).append(self)
    }

    pub fn padded(self, columns: usize) -> Self {
        let gap = columns.saturating_sub(self.width());
        self.plain(" ".repeat(gap))
    }

    /// Without its styles.
    pub fn text(&self) -> String {
        self.spans.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| measure_text_width(text)).sum()
    }

    /// Ends the line with an ellipsis if it is too wide.
    pub fn truncated(self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        let mut kept = Self::default();
        for (style, text) in self.spans {
            let room = columns.saturating_sub(kept.width() + 1);
            if measure_text_width(&text) > room {
                return kept.with(style, truncate_str(&text, room, "")).with(style, '…');
            }
            kept.spans.push((style, text));
        }
        kept
    }

    /// Breaks between words, with a hanging indent. What is in backticks stays whole, so it can be copied.
    pub fn wrapped(self, columns: usize) -> Vec<Self> {
        if self.width() <= columns {
            return vec![self];
        }
        let words = self.words();
        let margin = words.iter().take_while(|word| word.is_blank()).count();
        let (mut lines, mut line) = (Vec::new(), Self::default());
        for word in words {
            // A word that fits no line is left for the terminal to break.
            if line.width() + word.width() > columns
                && margin + 2 + word.width() <= columns
                && !line.is_blank()
            {
                lines.push(std::mem::replace(&mut line, Self::default().indented(margin + 2)));
            }
            line = line.append(word);
        }
        lines.push(line);
        lines
    }

    /// Each with the space that follows it.
    fn words(self) -> Vec<Self> {
        let (mut words, mut word, mut is_quoted) = (Vec::new(), Self::default(), false);
        for (style, text) in &self.spans {
            for piece in text.split_inclusive(' ') {
                is_quoted ^= piece.matches('`').count() % 2 == 1;
                word.spans.push((*style, piece.to_owned()));
                if piece.ends_with(' ') && !is_quoted {
                    words.push(std::mem::take(&mut word));
                }
            }
        }
        words.push(word);
        words
    }

    fn is_blank(&self) -> bool {
        self.spans.iter().all(|(_, text)| text.trim().is_empty())
    }
}

/// With the styles as ANSI escapes.
impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans.iter().try_for_each(|(style, text)| write!(f, "{style}{text}{style:#}"))
    }
}

/// Whether a terminal would act on the character, or reorder the text around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Drops escape sequences and unsafe characters. Line breaks and tabs become spaces.
pub fn clean(text: &str) -> String {
    let characters = anstream::adapter::strip_str(text).flat_map(str::chars);
    let kept = characters.filter_map(|character| match character {
        _ if !is_unsafe(character) => Some(character),
        _ if character.is_whitespace() => Some(' '),
        _ => None,
    });
    kept.collect()
}

/// JSON escapes only some of the unsafe characters. This does the rest, and means the same to a parser.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if is_unsafe(character) && character != '\n' {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_leaves_only_text() {
        let text = "a\x1b[2Jb\x1b]0;title\x07c\u{202e}d\u{9b}e\x08f\r\ng é 日本";
        assert_eq!(clean(text), "abcdef  g é 日本");
    }

    #[test]
    fn wrapping_hangs_and_keeps_commands_whole() {
        let lines = Line::new("  fix: ").plain("sign in with `aws sso login` and try again").wrapped(24);
        let lines: Vec<_> = lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect();
        assert_eq!(lines, ["  fix: sign in with", "    `aws sso login` and", "    try again"]);
    }

    #[test]
    fn truncating_counts_columns_across_spans() {
        let line = Line::new("日本").plain("語です");
        assert_eq!(line.clone().truncated(10).to_string(), "日本語です");
        assert_eq!(line.clone().truncated(8).to_string(), "日本語…");
        assert_eq!(line.truncated(4).to_string(), "日…");
    }
}

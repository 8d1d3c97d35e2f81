//! Splits a command that is written as one line.

use crate::variables::{MARK, until_closing_brace};

pub struct Words {
    pub words: Vec<String>,
    /// Whether the line goes on after one of a shell's operators. Compose drops the rest.
    pub is_cut_short: bool,
}

/// As Compose does it, which is not as a shell would: `#` starts no comment. A variable stays whole.
/// `None` if a quote is left open.
pub fn split(line: &str) -> Option<Words> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut rest = line.chars();
    while let Some(character) = rest.next() {
        match (character, quote) {
            (MARK, _) => {
                let (inner, after) = until_closing_brace(rest.as_str().strip_prefix('{')?)?;
                word.get_or_insert_default().push_str(&format!("{MARK}{{{inner}}}"));
                rest = after.chars();
            }
            ('\\', None | Some('"')) => word.get_or_insert_default().push(match rest.next()? {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            (_, Some(open)) if character == open => quote = None,
            ('"' | '\'', None) => (quote, word) = (Some(character), word.or(Some(String::new()))),
            (' ' | '\t' | '\r' | '\n', None) => words.extend(word.take()),
            (';' | '&' | '|' | '<' | '>', None) => {
                // In `2>file`, the digit is a part of the operator.
                words.extend(
                    word.filter(|it| {
                        character != '>' || !it.starts_with(|first: char| first.is_ascii_digit())
                    }),
                );
                return Some(Words { words, is_cut_short: true });
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(Words { words, is_cut_short: false })
}

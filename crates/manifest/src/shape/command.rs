//! Commands: a list of arguments, or one string that is split as a shell would split it.

use serde_json::json;

use super::collections::list;
use super::scalar::{any_text, text};
use super::{Form, Place, Reader, Shape};
use crate::HealthCommand;
use crate::size::PIECE;
use crate::variables::Piece;
use crate::yaml::{Value, is_odd_space, is_smart_quote};

pub fn arguments() -> Shape<Vec<String>> {
    let form = Form::Scalar(vec![json!({"type": ["string", "number", "boolean"], "title": "text"})]);
    let line = Shape::new(form, |place, reader| {
        let Some(written) = place.node.as_text() else {
            return reader.mismatch(place, "a list or a string", "write it like `[npm, start]`");
        };
        let expanded = reader.expand(place, written.trim())?;
        match split(&expanded.pieces) {
            Ok(words) => {
                reader.spend(words.len() * PIECE, place)?;
                reader.concealed.add(&expanded, words.iter().map(String::as_str));
                Some(words)
            }
            Err((problem, fix)) => reader.refuse(place, problem, fix),
        }
    });
    line.or_list(list(any_text()).concealed())
}

/// A string runs in a shell and a list runs directly, unless the list starts with Docker's own marker.
pub fn health_command() -> Shape<HealthCommand> {
    text("curl -f http://localhost/")
        .map(HealthCommand::Shell)
        .or_list(list(any_text()).then(strip_marker))
        .concealed()
}

fn strip_marker(mut words: Vec<String>, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<HealthCommand> {
    // The marker counts only as written, so that a variable cannot bring in a shell.
    let Value::List(nodes) = &place.node.value else { return None };
    match (nodes.first()?.as_text()?, words.len()) {
        ("NONE", _) => reader.refuse(place, "cannot be `NONE`", "remove `health_check`, and ECS runs none"),
        ("CMD" | "CMD-SHELL", 1) => {
            reader.refuse(place, "names nothing to run", "add the command to the list")
        }
        ("CMD", _) => Some(HealthCommand::Exec(words.split_off(1))),
        ("CMD-SHELL", 2) => words.pop().map(HealthCommand::Shell),
        ("CMD-SHELL", _) => {
            reader.refuse(place, "takes one string after `CMD-SHELL`", "join the rest in one string")
        }
        _ => Some(HealthCommand::Exec(words)),
    }
}

/// A problem and its fix.
type Mistake = (&'static str, &'static str);

const NEEDS_SHELL: Mistake = (
    "holds a shell operator or a second line, but it runs without a shell",
    "write `[sh, -c, \"...\"]` with the script as the last item, or put quotes around the operator",
);
const PASTED: Mistake =
    ("holds a curly quote or a no-break space", "use straight quotes and ordinary spaces");
const UNCLOSED: Mistake = ("ends inside a quote or after a backslash", "close the quote, or write a list");
const LOST_BACKSLASH: Mistake = (
    "holds a backslash that splitting it into arguments would drop",
    "write a list, like `['C:\\app\\run.exe', --verbose]`, or put single quotes around that argument",
);
const EMPTY: Mistake = ("is empty", "write it like `[npm, start]`, or remove the key");
const ONE_WORD: Mistake = (
    "starts with a variable that holds spaces, but a variable is never split into arguments",
    "use a variable for each argument, or write `[sh, -c, \"${NAME}\"]`",
);

/// Splits by POSIX quoting rules. A variable's value always stays inside the word where it stands.
fn split(pieces: &[Piece<'_>]) -> Result<Vec<String>, Mistake> {
    let mut splitter = Splitter::default();
    for piece in pieces {
        match piece {
            Piece::Written(text) => text.chars().try_for_each(|character| splitter.accept(character))?,
            Piece::Variable { value, .. } => splitter.insert(value)?,
        }
    }
    if splitter.quote.is_some() || splitter.is_escaped {
        return Err(UNCLOSED);
    }
    // A Windows share in double quotes would lose one of its first two.
    if splitter.has_lone_backslash && splitter.has_double_backslash {
        return Err(LOST_BACKSLASH);
    }
    splitter.words.extend(splitter.word);
    if splitter.words.iter().all(String::is_empty) { Err(EMPTY) } else { Ok(splitter.words) }
}

#[derive(Default)]
struct Splitter {
    words: Vec<String>,
    word: Option<String>,
    quote: Option<char>,
    is_escaped: bool,
    has_lone_backslash: bool,
    has_double_backslash: bool,
}

impl Splitter {
    fn accept(&mut self, character: char) -> Result<(), Mistake> {
        let is_escaped = std::mem::take(&mut self.is_escaped);
        match (self.quote, character) {
            (_, '\n') if is_escaped => {}
            (Some('"'), _) if is_escaped && !"\"\\$`".contains(character) => {
                self.has_lone_backslash = true;
                self.word().extend(['\\', character]);
            }
            // Before anything else it escapes nothing, so it was meant as itself.
            _ if is_escaped && !" \t\"'\\$`|&;<>()#".contains(character) => return Err(LOST_BACKSLASH),
            _ if is_escaped => {
                self.has_double_backslash |= character == '\\';
                self.word().push(character);
            }
            (None | Some('"'), '\\') => self.is_escaped = true,
            (Some(quote), _) if character == quote => self.quote = None,
            (Some(_), _) => self.word().push(character),
            (None, '"' | '\'') => {
                self.quote = Some(character);
                self.word();
            }
            (None, ' ' | '\t') => self.words.extend(self.word.take()),
            (None, '|' | '&' | ';' | '<' | '>' | '(' | ')' | '`' | '\n') => return Err(NEEDS_SHELL),
            (None, '#') if self.word.is_none() => return Err(NEEDS_SHELL),
            (None, _) if is_smart_quote(character) || is_odd_space(character) => return Err(PASTED),
            (None, _) => self.word().push(character),
        }
        Ok(())
    }

    fn insert(&mut self, value: &str) -> Result<(), Mistake> {
        if self.words.is_empty() && self.quote.is_none() && value.contains(' ') {
            return Err(ONE_WORD);
        }
        if std::mem::take(&mut self.is_escaped) {
            self.word().push('\\');
        }
        self.word().push_str(value);
        Ok(())
    }

    /// The current word, which this starts if need be.
    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }
}

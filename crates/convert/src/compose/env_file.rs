//! Env files, by Compose's own grammar. An error names the line and never quotes it, since it may be secret.
//!
//! The crates for `.env` files follow a shell's grammar, and refuse or misread lines that Compose takes: a value
//! with spaces or an apostrophe, `NAME: value`, or a name alone.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use ecsmith_engine::Failure;

use super::template;
use crate::files::{self, Budget};
use crate::secrets::is_secret;

/// A task definition holds no more.
const LONGEST_VALUE: usize = 64 * 1024;

/// A name that stands alone takes its value from where Compose runs.
pub type Values = BTreeMap<String, Option<Setting>>;

#[derive(Clone, PartialEq)]
pub struct Setting {
    pub text: String,
    /// Whether a variable that is a secret went into it.
    pub holds_a_secret: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Compose,
    /// As `docker run --env-file` has it: no quotes and no variables.
    Raw,
}

/// Where a value uses a variable, those of `outer` win over the file's own, and those over the `earlier` files'.
pub fn read<'v>(
    path: &Path,
    format: Format,
    outer: &impl Fn(&str) -> Option<&'v str>,
    earlier: &Values,
    budget: &mut Budget,
) -> Result<Values, Failure> {
    let (text, mut values) = (files::text(path)?, Values::new());
    let mut rest = statement(&text);
    while !rest.is_empty() {
        let refusal = |cause: &str| {
            let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
            Failure::new(format!("{}:{line}: {cause}", path.display())).fix("write each line as NAME=value")
        };
        let (name, written, after) = assignment(rest, format).map_err(refusal)?;
        let value = match written {
            Written::Nothing => None,
            Written::Literal(text) => Some(Setting { text, holds_a_secret: false }),
            Written::Template(text) => {
                let tokens = template::tokens(&text)
                    .ok_or_else(|| refusal("a `${` starts no variable; write `$$` for a dollar"))?;
                let own = |name: &str| values.get(name).or(earlier.get(name))?.as_ref();
                let holds_a_secret = Cell::new(false);
                let value = |name: &str| {
                    let value = outer(name).or_else(|| Some(&own(name)?.text));
                    let is_one = value.is_some() && is_secret(name, value)
                        || own(name).is_some_and(|it| it.holds_a_secret);
                    holds_a_secret.set(holds_a_secret.get() || is_one);
                    value
                };
                let text = template::expand(&tokens, &value, LONGEST_VALUE);
                Some(Setting { text, holds_a_secret: holds_a_secret.get() })
            }
        };
        let length = value.as_ref().map_or(0, |it| it.text.len());
        if length > LONGEST_VALUE {
            return Err(refusal("the value is longer than the 64 KiB that a task definition holds"));
        }
        budget.spend(path, 1, name.len() + length)?;
        values.extend((!name.is_empty()).then(|| (name.to_owned(), value)));
        rest = statement(after);
    }
    Ok(values)
}

enum Written {
    Nothing,
    Literal(String),
    Template(String),
}

/// From the next line that is neither blank nor a comment.
fn statement(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix('#') {
        text = line(comment).1;
    }
    text.trim_start()
}

fn line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// A name, its value, and what follows.
fn assignment(text: &str, format: Format) -> Result<(&str, Written, &str), &'static str> {
    let text =
        text.strip_prefix("export").filter(|it| it.starts_with([' ', '\t'])).map_or(text, str::trim_start);
    let (name, rest) = text.split_at(text.find(['=', ':', '\n']).unwrap_or(text.len()));
    let name = name.trim_end();
    if !name.chars().all(|it| it.is_alphanumeric() || "_.-[]".contains(it)) {
        return Err("this is no variable's name, so Compose would refuse the file too");
    }
    let Some(rest) = rest.strip_prefix(['=', ':']) else { return Ok((name, Written::Nothing, rest)) };
    if format == Format::Raw {
        return Ok((name, Written::Literal(line(rest).0.to_owned()), line(rest).1));
    }
    let rest = rest.trim_start_matches([' ', '\t']);
    let Some(quote) = rest.chars().next().filter(|it| ['"', '\''].contains(it)) else {
        let (value, after) = line(rest);
        let value = value.split_once(" #").map_or(value, |(value, _)| value);
        return Ok((name, Written::Template(value.trim_end().to_owned()), after));
    };
    let (mut value, mut characters) = (String::new(), rest[1..].chars());
    loop {
        match (characters.next().ok_or("a quote is opened and never closed")?, quote) {
            (closing, '"') if closing == quote => {
                return Ok((name, Written::Template(value), characters.as_str()));
            }
            (closing, _) if closing == quote => {
                return Ok((name, Written::Literal(value), characters.as_str()));
            }
            ('\\', _) => match (characters.next().unwrap_or_default(), quote) {
                ('n', '"') => value.push('\n'),
                ('r', '"') => value.push('\r'),
                ('t', '"') => value.push('\t'),
                ('$', '"') => value += "$$",
                (kept @ '\\', '"') => value.push(kept),
                (kept, _) if kept == quote => value.push(kept),
                (other, _) => value.extend(['\\', other]),
            },
            (character, _) => value.push(character),
        }
    }
}

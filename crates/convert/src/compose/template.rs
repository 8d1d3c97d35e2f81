//! Compose's grammar of `$NAME` and `${NAME}`, which its env files share.

use crate::variables::until_closing_brace;

/// Defaults nest no deeper than this.
const DEEPEST: usize = 16;

pub enum Token<'t> {
    Written(&'t str),
    Use(Use<'t>),
}

pub struct Use<'t> {
    pub name: &'t str,
    pub operator: Operator<'t>,
    /// With a colon, a variable that is empty counts as one that is not set.
    has_colon: bool,
}

pub enum Operator<'t> {
    Plain,
    Default(Vec<Token<'t>>),
    Required,
    /// What stands there if the variable is set.
    Alternative(Vec<Token<'t>>),
}

impl Use<'_> {
    pub fn is_set_by(&self, value: Option<&str>) -> bool {
        value.is_some_and(|it| !self.has_colon || !it.is_empty())
    }
}

/// `None` if Compose would refuse it.
pub fn tokens(text: &str) -> Option<Vec<Token<'_>>> {
    nested(text, 0)
}

fn nested(text: &str, depth: usize) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), Some(text).filter(|_| depth <= DEEPEST)?);
    while let Some((before, after)) = rest.split_once('$') {
        let (token, after) = match (after.strip_prefix('{'), split_name(after)) {
            (Some(open), _) => {
                let (inner, after) = until_closing_brace(open).or_else(|| open.split_once('}'))?;
                (Token::Use(braced(inner, depth)?), after)
            }
            (None, ("", _)) => (Token::Written("$"), after.strip_prefix('$').unwrap_or(after)),
            (None, (name, after)) => {
                (Token::Use(Use { name, operator: Operator::Plain, has_colon: false }), after)
            }
        };
        tokens.extend([Token::Written(before), token]);
        rest = after;
    }
    tokens.push(Token::Written(rest));
    Some(tokens)
}

fn braced(inner: &str, depth: usize) -> Option<Use<'_>> {
    let (name, rest) = split_name(inner);
    let (has_colon, rest) = rest.strip_prefix(':').map_or((false, rest), |rest| (true, rest));
    let operator = match rest.split_at_checked(1) {
        None if rest.is_empty() && !has_colon => Operator::Plain,
        Some(("-", operand)) => Operator::Default(nested(operand, depth + 1)?),
        Some(("+", operand)) => Operator::Alternative(nested(operand, depth + 1)?),
        Some(("?", _)) => Operator::Required,
        _ => return None,
    };
    (!name.is_empty()).then_some(Use { name, operator, has_colon })
}

pub fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(text.len());
    text.split_at(if text.starts_with(|it: char| it.is_ascii_digit()) { 0 } else { end })
}

/// What Compose makes of it. It stops once the text is longer than `most` bytes.
pub fn expand<'v>(tokens: &[Token<'_>], value: &impl Fn(&str) -> Option<&'v str>, most: usize) -> String {
    let mut text = String::new();
    for token in tokens {
        match token {
            _ if text.len() > most => break,
            Token::Written(written) => text += written,
            Token::Use(used) => match (&used.operator, used.is_set_by(value(used.name))) {
                (Operator::Default(other), false) | (Operator::Alternative(other), true) => {
                    text += &expand(other, value, most)
                }
                (Operator::Alternative(_), false) => {}
                _ => text += value(used.name).unwrap_or_default(),
            },
        }
    }
    text
}

//! `${VAR}`, `${VAR:-default}`, `${VAR:?message}` `$${`, and lookups such as `${ssm:/path}`.

use std::collections::HashMap;

use crate::limits::{self, KIB};
use crate::lookups::{self, Kind, terraform};
use crate::path::{printable, quoted};
use crate::{Lookup, Source};

/// Looks a variable up, normally in the process's environment. It is also asked for each lookup that needs AWS, by
/// its whole text, such as `ssm:/shop/vpc`.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// With a number, what stands in for a lookup inside other text.
pub(crate) const PENDING: &str = "pending-";

/// A value after expansion, which remembers what came from where.
#[derive(Default)]
pub(crate) struct Expanded<'a> {
    pub pieces: Vec<Piece<'a>>,
    /// The lookups that have no answer yet, each with its text. Their pieces hold a placeholder.
    pub pending: Vec<(String, Lookup)>,
}

pub(crate) enum Piece<'a> {
    Written(&'a str),
    /// It may be secret, so it never reaches a message, and it is never read as syntax.
    Variable {
        name: &'a str,
        value: String,
    },
}

impl Expanded<'_> {
    pub fn text(&self) -> String {
        self.pieces.iter().map(Piece::text).collect()
    }

    pub fn commas(&self) -> usize {
        self.pieces.iter().map(|piece| piece.text().matches(',').count()).sum()
    }

    /// Whether one variable or lookup is the whole value.
    pub fn is_one_reference(&self) -> bool {
        self.pieces.iter().filter(|piece| !piece.text().trim().is_empty()).count() == 1
    }

    /// The first variable that is set and empty.
    pub fn blank(&self) -> Option<&str> {
        self.pieces.iter().find_map(|piece| match piece {
            Piece::Variable { name, value } if value.trim().is_empty() => Some(*name),
            _ => None,
        })
    }

    /// The variables used, as "`A`, `B`", if there are any.
    pub fn variables(&self) -> Option<String> {
        let names = self.pieces.iter().filter_map(|piece| match piece {
            Piece::Written(_) => None,
            Piece::Variable { name, .. } => Some(quoted(name)),
        });
        let names: Vec<_> = names.take(5).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}

impl Piece<'_> {
    fn text(&self) -> &str {
        match self {
            Self::Written(text) => text,
            Self::Variable { value, .. } => value,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Problem {
    pub message: String,
    pub fix: String,
}

impl Problem {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }

    fn malformed(message: &str) -> Self {
        let fix =
            "write `${NAME}`, `${NAME:-default}` or `${NAME:?message}`, or `$${` to pass `${` on to a shell";
        Self::new(message, fix)
    }

    /// For `${aws:username}` and the like, which are IAM's to expand.
    fn policy_variable(reference: &str) -> Option<Self> {
        let is_prefix = |text: &str| {
            text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c))
        };
        let is_key = |(prefix, key): (&str, &str)| is_prefix(prefix) && key.starts_with(char::is_alphabetic);
        (matches!(reference, "*" | "?" | "$") || reference.split_once(':').is_some_and(is_key)).then(|| {
            let reference = printable(reference);
            let fix = format!(
                "write `$${{{reference}}}` to leave a policy variable to IAM; a lookup starts with {}",
                lookups::PREFIXES
            );
            Self::new(format!("`${{{reference}}}` is neither a variable nor a lookup"), fix)
        })
    }
}

pub(crate) struct Expander<'v> {
    pub source: &'v Source,
    variables: Variables<'v>,
    /// By variables, to the value that was expanded last.
    pub bytes_added: usize,
    terraform: terraform::Files,
    numbers: HashMap<String, usize>,
}

impl<'v> Expander<'v> {
    pub fn new(source: &'v Source, variables: Variables<'v>) -> Self {
        Self {
            source,
            variables,
            bytes_added: 0,
            terraform: terraform::Files::default(),
            numbers: HashMap::new(),
        }
    }

    pub fn instance(&self) -> Option<String> {
        (self.variables)(crate::Identity::INSTANCE)
    }

    /// A number from 1 that is the same for the same text, so that stand-ins differ where their lookups do.
    pub fn number(&mut self, text: &str) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(text.to_owned()).or_insert(next)
    }

    /// Expands one value, or gives every problem in it.
    pub fn expand<'a>(&mut self, text: &'a str) -> Result<Expanded<'a>, Vec<Problem>> {
        self.bytes_added = 0;
        self.expand_part(text)
    }

    /// There may be no problem to give, if the limit was passed earlier in the value.
    fn expand_part<'a>(&mut self, text: &'a str) -> Result<Expanded<'a>, Vec<Problem>> {
        let (mut expanded, mut problems) = (Expanded::default(), Vec::new());
        let is_complete = self.expand_into(text, 0, &mut expanded, &mut problems).is_some();
        if is_complete && problems.is_empty() { Ok(expanded) } else { Err(problems) }
    }

    fn expand_into<'a>(
        &mut self,
        mut rest: &'a str,
        depth: usize,
        expanded: &mut Expanded<'a>,
        problems: &mut Vec<Problem>,
    ) -> Option<()> {
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                expanded.pieces.extend([Piece::Written(before), Piece::Written("${")]);
                rest = after;
                continue;
            }
            let Some((reference, after)) = split_at_closing_brace(after) else {
                problems.push(Problem::malformed("a `${` is never closed"));
                return None;
            };
            if self.bytes_added > limits::VALUE_BYTES || problems.len() > limits::DIAGNOSTICS {
                return None;
            }
            expanded.pieces.push(Piece::Written(before));
            match self.resolve(reference, depth) {
                Ok(Resolved::Value(piece)) => expanded.pieces.push(piece),
                Ok(Resolved::Default(text)) => self.expand_into(text, depth + 1, expanded, problems)?,
                Ok(Resolved::Pending(text, lookup)) => {
                    let value = format!("{PENDING}{}", self.number(&text));
                    expanded.pieces.push(Piece::Variable { name: reference, value });
                    expanded.pending.push((text, lookup));
                }
                Ok(Resolved::Failed(inner)) if inner.is_empty() => return None,
                Ok(Resolved::Failed(inner)) => problems.extend(inner),
                Err(problem) => problems.push(problem),
            }
            rest = after;
        }
        expanded.pieces.push(Piece::Written(rest));
        Some(())
    }

    /// Resolves what stands between `${` and `}`.
    fn resolve<'a>(&mut self, reference: &'a str, depth: usize) -> Result<Resolved<'a>, Problem> {
        if depth >= limits::DEPTH {
            let message = format!("defaults pass the limit of {} levels of nesting", limits::DEPTH);
            return Err(Problem::new(message, "nest fewer of them"));
        }
        if let Some((kind, address)) = Kind::of(reference) {
            return self.look_up(reference, kind, address);
        }
        if let Some(problem) = Problem::policy_variable(reference) {
            return Err(problem);
        }
        let modifier = reference.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &reference[..reference.len() - modifier.len()];
        if !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(Problem::malformed("a `${` is not followed by a variable's name"));
        }
        let (operator, operand) = modifier.split_at(modifier.floor_char_boundary(2));
        match (operator, (self.variables)(name)) {
            ("", Some(value)) => self.spend(name, value),
            (":-" | ":?", Some(value)) if !value.is_empty() => self.spend(name, value),
            (":-", _) => Ok(Resolved::Default(operand)),
            ("" | ":?", None) if name == crate::Identity::INSTANCE => Err(Problem::new(
                format!("`{name}` has a value only in an instance"),
                "pass --instance NAME, or to `policy` --every-instance",
            )),
            ("", None) => {
                let name = printable(name);
                let fix = format!(
                    "set it, or write `${{{name}:-default}}`, or `$${{{name}}}` to leave it to a shell"
                );
                Err(Problem::new(format!("the variable `{name}` is not set"), fix))
            }
            (":?", value) => {
                let state = if value.is_some() { "is empty" } else { "is not set" };
                let reason =
                    if operand.is_empty() { String::new() } else { format!(": {}", printable(operand)) };
                let message = format!("the variable {} {state}{reason}", quoted(name));
                let fix = format!(
                    "set {} where ecsmith runs, or write `$${{` to leave it to a shell",
                    quoted(name)
                );
                Err(Problem::new(message, fix))
            }
            _ => Err(Problem::malformed("only `:-` or `:?` may follow a variable's name")),
        }
    }

    fn look_up<'a>(
        &mut self,
        reference: &'a str,
        kind: Kind,
        address: &str,
    ) -> Result<Resolved<'a>, Problem> {
        if lookups::kinds_in(address).next().is_some() {
            return Err(Problem::new(
                "a lookup cannot hold another lookup",
                "write the inner one out, or use a variable",
            ));
        }
        let address = match self.expand_part(address) {
            Ok(expanded) => expanded.text(),
            Err(problems) => return Ok(Resolved::Failed(problems)),
        };
        let Some(lookup) = kind.parse(address.trim())? else {
            let value = self.terraform.output(self.source, address.trim())?;
            return self.spend(reference, value);
        };
        let text = lookup.to_string();
        match (self.variables)(&text) {
            Some(value) => self.spend(reference, value),
            None => Ok(Resolved::Pending(text, lookup)),
        }
    }

    fn spend<'a>(&mut self, name: &'a str, value: String) -> Result<Resolved<'a>, Problem> {
        self.bytes_added += value.len();
        if self.bytes_added > limits::VALUE_BYTES {
            let message =
                format!("variables pass the limit of {} KiB in one value", limits::VALUE_BYTES / KIB);
            return Err(Problem::new(message, "keep large values out of the manifest"));
        }
        Ok(Resolved::Value(Piece::Variable { name, value }))
    }
}

enum Resolved<'a> {
    Value(Piece<'a>),
    Default(&'a str),
    Pending(String, Lookup),
    /// The variables inside a lookup have these problems.
    Failed(Vec<Problem>),
}

/// Splits around the `}` that closes an open `${`. Braces pair up, so a default may hold JSON or another variable.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut open = 1_usize;
    let (at, _) = text.match_indices(['{', '}']).find(|(_, brace)| {
        open = if *brace == "{" { open + 1 } else { open - 1 };
        open == 0
    })?;
    Some((&text[..at], &text[at + 1..]))
}

//! Where reading stands, and how it reports.

use std::collections::{BTreeMap, HashMap};

use super::{Form, StandIn};
use crate::concealed::Concealed;
use crate::diagnostic::Report;
use crate::lookups::Pending;
use crate::path::printable;
use crate::size::{Budget, PIECE, VALUE};
use crate::variables::{Expanded, Expander, PENDING};
use crate::yaml::{Node, Value};
use crate::{Diagnostic, KeyPath, LoadBalancer, Span};

/// A node and its address.
pub struct Place<'a> {
    pub node: &'a Node,
    pub path: KeyPath,
}

impl Place<'_> {
    /// Where to report a problem with `key`: at its value, or here if it has none.
    pub fn child(&self, key: &str) -> Self {
        Self { node: self.node.get(key).unwrap_or(self.node), path: self.path.key(key) }
    }

    /// The same for an item, which may be written without its list.
    pub fn item(&self, index: usize) -> Self {
        match &self.node.value {
            Value::List(items) => {
                Self { node: items.get(index).unwrap_or(self.node), path: self.path.index(index) }
            }
            _ => Self { node: self.node, path: self.path.clone() },
        }
    }

    /// The key that this value is under.
    pub fn name(&self) -> &str {
        self.path.keys().next_back().unwrap_or_default()
    }
}

/// What reading a file needs besides the node at hand.
pub struct Reader<'a> {
    pub report: &'a mut Report,
    pub expander: Expander<'a>,
    pub budget: &'a mut Budget,
    /// The whole manifest's form, to find where a misplaced key belongs.
    pub root: &'a Form,
    /// The whole file, to look up the names that values refer to.
    pub file: &'a Node,
    /// What each unknown key seemed to mean. An anchor's keys come by many times, and guessing is slow.
    pub guesses: HashMap<Span, Option<&'static str>>,
    /// Top-level keys that the file seems to have under another spelling.
    pub misspelt_sections: Vec<&'static str>,
    /// The file's `load_balancers`, which are read before the routes that name them.
    pub balancers: BTreeMap<String, LoadBalancer>,
    pub pending: Pending,
    pub concealed: Concealed,
    pub(super) stand_in: Option<StandIn>,
    pub(super) care: Option<Care>,
}

/// What the value that is being read asks of its variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    Concealed,
    NeverBlank,
}

impl<'a> Reader<'a> {
    pub fn new(
        file: &'a Node,
        root: &'a Form,
        expander: Expander<'a>,
        budget: &'a mut Budget,
        report: &'a mut Report,
    ) -> Self {
        Self {
            report,
            expander,
            budget,
            root,
            file,
            guesses: HashMap::new(),
            misspelt_sections: Vec::new(),
            balancers: BTreeMap::new(),
            pending: Pending::default(),
            concealed: Concealed::default(),
            stand_in: None,
            care: None,
        }
    }

    /// Reports a whole message.
    pub fn error<T>(&mut self, place: &Place<'_>, message: String, fix: impl Into<String>) -> Option<T> {
        self.report.add(Diagnostic::error(&place.path, place.node.span, message, fix));
        None
    }

    /// Reports "`key` {problem}".
    pub fn refuse<T>(&mut self, place: &Place<'_>, problem: &str, fix: impl Into<String>) -> Option<T> {
        self.error(place, format!("{} {problem}", place.path.subject()), fix)
    }

    /// Reports each of `keys` that the map at `place` sets, and gives `None` if there is any.
    pub fn forbid(&mut self, place: &Place<'_>, keys: &[&str], problem: &str, fix: &str) -> Option<()> {
        let mut outcome = Some(());
        for key in keys.iter().filter(|key| place.node.has(key)) {
            outcome = self.refuse(&place.child(key), problem, fix);
        }
        outcome
    }

    /// Forbids `others` if the map at `place` sets `key`.
    pub fn exclude(&mut self, place: &Place<'_>, key: &str, others: &[&str], reason: &str) -> Option<()> {
        if !place.node.has(key) {
            return Some(());
        }
        let fix =
            "keep one; if the other is inherited or comes from outside an environment, set it to `null`";
        self.forbid(place, others, &format!("cannot go with `{key}`: {reason}"), fix)
    }

    /// Reports a node of the wrong kind.
    pub fn mismatch<T>(&mut self, place: &Place<'_>, expected: &str, fix: impl Into<String>) -> Option<T> {
        let problem = match place.node.value {
            Value::Blank | Value::Null | Value::Removed => "has no value".to_owned(),
            Value::List(_) => format!("must be {expected}, not a list"),
            Value::Map(_) => format!("must be {expected}, not a map"),
            Value::Text(..) | Value::Invalid => format!("must be {expected}"),
        };
        self.refuse(place, &problem, fix)
    }

    pub fn spend(&mut self, weight: usize, place: &Place<'_>) -> Option<()> {
        self.budget.spend(weight, &place.path, place.node.span)
    }

    pub fn expand<'t>(&mut self, place: &Place<'_>, text: &'t str) -> Option<Expanded<'t>> {
        if self.budget.refusal.is_some() {
            return None;
        }
        let expanded = self.expander.expand(text);
        self.spend(self.expander.bytes_added, place)?;
        match expanded {
            Ok(expanded) => {
                // Many keys split their value at its commas.
                self.spend(expanded.commas() * PIECE + expanded.pending.len() * VALUE, place)?;
                self.pending.note(&expanded.pending, &place.path, place.node.span);
                self.pending.stand_ins.extend((!expanded.pending.is_empty()).then(|| PENDING.to_owned()));
                if self.care == Some(Care::Concealed) {
                    let text = expanded.text();
                    self.concealed.add(&expanded, [&text, text.trim()].into_iter());
                }
                if let Some(name) = expanded.blank().filter(|_| self.care == Some(Care::NeverBlank)) {
                    let (name, subject) = (printable(name), place.path.subject());
                    let message = format!("`${{{name}}}` is empty, so {subject} would name something else");
                    return self.error(
                        place,
                        message,
                        format!("give it a value, or write `${{{name}:-}}` if it may be empty"),
                    );
                }
                Some(expanded)
            }
            Err(problems) => {
                for problem in problems {
                    self.error::<()>(place, problem.message, problem.fix);
                }
                None
            }
        }
    }
}

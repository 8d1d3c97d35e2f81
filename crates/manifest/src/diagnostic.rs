//! Problems in a manifest, each with its place and its fix.

use std::collections::{BTreeMap, BTreeSet};

use crate::concealed::Concealed;
use crate::path::Step;
use crate::yaml::{Node, Value};
use crate::{KeyPath, Span, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    pub path: KeyPath,
    pub span: Span,
}

impl Diagnostic {
    pub(crate) fn error(
        path: &KeyPath,
        span: Span,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let (message, fix) = (shortened(message.into()), shortened(fix.into()));
        Self { severity: Severity::Error, message, fix, path: path.clone(), span }
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

fn shortened(text: String) -> String {
    if text.len() <= limits::MESSAGE_BYTES {
        return text;
    }
    format!("{}...", &text[..text.floor_char_boundary(limits::MESSAGE_BYTES)])
}

fn overflow(span: Span) -> Diagnostic {
    let message = format!("stopped listing problems after {}", limits::DIAGNOSTICS);
    Diagnostic::error(&KeyPath::root(), span, message, "fix those above, then check again")
}

/// Puts diagnostics in file order, up to the limit. One mistake counts once, however many resources it spoils.
pub fn tidy(diagnostics: &mut Vec<Diagnostic>) {
    let notice = overflow(Span::default()).message;
    let earlier: Vec<_> = diagnostics.extract_if(.., |it| it.message == notice).collect();
    let by_place = |a: &Diagnostic, b: &Diagnostic| (a.span, &a.message).cmp(&(b.span, &b.message));
    diagnostics.sort_by(by_place);
    diagnostics.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    if diagnostics.len() > limits::DIAGNOSTICS {
        // Warnings make way for errors.
        diagnostics.sort_by_key(|it| it.severity);
    }
    let left_out = diagnostics.split_off(diagnostics.len().min(limits::DIAGNOSTICS));
    diagnostics.sort_by(by_place);
    let worst = left_out.iter().chain(&earlier).min_by_key(|it| it.severity);
    diagnostics.extend(worst.map(|it| Diagnostic { severity: it.severity, ..overflow(it.span) }));
}

/// Finds where a value of the model was written, be that in an anchor or an environment.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub(crate) root: Node,
    /// The values that stand in for lookups.
    pub(crate) pending: BTreeSet<Span>,
    pub(crate) stand_ins: BTreeSet<String>,
    pub(crate) concealed: Concealed,
}

impl SourceMap {
    /// Whether a text of the model holds what stands in for a lookup.
    pub fn is_stand_in(&self, text: &str) -> bool {
        !self.pending.is_empty()
            && (text.contains(crate::variables::PENDING) || self.stand_ins.iter().any(|it| text.contains(it)))
    }

    /// Whatever in the model depends on a lookup that has no answer yet holds one of these.
    pub fn stand_ins(&self) -> &BTreeSet<String> {
        &self.stand_ins
    }

    /// The texts of the model that variables have gone into, and that may be secret.
    pub fn concealed(&self) -> &BTreeSet<String> {
        &self.concealed.texts
    }

    pub fn error(&self, path: &KeyPath, message: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
        let [message, fix] = [message.into(), fix.into()].map(|text| self.concealed.scrub(text));
        Diagnostic::error(path, self.span(path), message, fix)
    }

    pub fn warning(&self, path: &KeyPath, message: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
        self.error(path, message, fix).into_warning()
    }

    /// The value at `path`, or its nearest ancestor in the file. A value of several lines is shown by its key.
    pub fn span(&self, path: &KeyPath) -> Span {
        self.trail(path).last().unwrap_or(&self.root).span
    }

    /// Whether the file itself sets `path`, rather than leaving it to a default.
    pub fn contains(&self, path: &KeyPath) -> bool {
        self.trail(path).nth(path.steps().len()).is_some_and(|node| !node.is_unset())
    }

    /// Each key of the map at `path`, with its value as one text. Layout, comments and the order of keys
    /// make no difference to it, and variables stay as they are written.
    pub fn written_under(&self, path: &KeyPath) -> BTreeMap<String, String> {
        fn written(node: &Node) -> BTreeMap<String, String> {
            let set = node.entries().filter(|(_, entry)| !entry.node.is_unset());
            set.map(|(key, entry)| (key.to_string(), text(&entry.node))).collect()
        }
        fn text(node: &Node) -> String {
            match &node.value {
                Value::Text(text, _) => serde_json::json!(**text).to_string(),
                Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(text)).join(",")),
                _ => format!(
                    "{{{}}}",
                    Vec::from_iter(written(node).iter().map(|(key, text)| format!("{key}:{text}"))).join(",")
                ),
            }
        }
        self.trail(path).nth(path.steps().len()).map(written).unwrap_or_default()
    }

    /// Whether `diagnostic` is about a stand-in, or a list that holds one, and so may not be true of the real value.
    pub fn is_pending(&self, diagnostic: &Diagnostic) -> bool {
        let items = match self.trail(&diagnostic.path).last().map(|node| &node.value) {
            Some(Value::List(items)) => &items[..],
            _ => &[],
        };
        self.pending.contains(&diagnostic.span) || items.iter().any(|item| self.pending.contains(&item.span))
    }

    /// The nodes from the root towards `path`, as far as the file goes.
    fn trail<'a>(&'a self, path: &'a KeyPath) -> impl Iterator<Item = &'a Node> {
        let mut steps = path.steps().iter();
        std::iter::successors(Some(&self.root), move |node| match (steps.next()?, &node.value) {
            (Step::Key(key), _) => node.get(key),
            (Step::Index(index), Value::List(items)) => items.get(*index),
            // One item may be written without its list.
            (Step::Index(index), _) => (*index == 0).then_some(*node),
        })
    }
}

/// Collects diagnostics in file order. A mistake in an anchor counts once, however often the anchor is used.
#[derive(Default)]
pub(crate) struct Report {
    found: BTreeMap<(Span, String), Diagnostic>,
    overflow: Option<Diagnostic>,
}

impl Report {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        if self.found.len() < limits::DIAGNOSTICS {
            self.found.entry((diagnostic.span, diagnostic.message.clone())).or_insert(diagnostic);
        } else if self.overflow.is_none() {
            self.overflow = Some(overflow(diagnostic.span));
        }
    }

    pub fn is_full(&self) -> bool {
        self.overflow.is_some()
    }

    pub fn retain(&mut self, keep: impl Fn(&Diagnostic) -> bool) {
        self.found.retain(|_, diagnostic| keep(diagnostic));
    }

    pub fn finish(self) -> Vec<Diagnostic> {
        self.found.into_values().chain(self.overflow).collect()
    }
}

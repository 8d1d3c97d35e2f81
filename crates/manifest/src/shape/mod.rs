//! The vocabulary in which keys are declared.
//!
//! A [`Shape`] pairs a function that reads a value with a [`Form`] that describes it. Shapes are built from smaller
//! shapes, both halves at once, so the reader, the JSON Schema and the suggestions cannot disagree about a key.

pub mod collections;
pub mod command;
pub mod scalar;
pub mod suggest;
pub mod table;
pub mod units;

use std::collections::HashMap;
use std::rc::Rc;

use self::table::Layout;
use crate::diagnostic::Report;
use crate::variables::{Expanded, Expander};
use crate::yaml::{Node, Value};
use crate::{Diagnostic, KeyPath, Span};

/// Gives `None` for a bad value, once the reason is reported.
type ReadFn<T> = dyn Fn(&Place<'_>, &mut Reader<'_>) -> Option<T>;

pub struct Shape<T> {
    pub form: Form,
    read: Box<ReadFn<T>>,
}

#[derive(Clone)]
pub enum Form {
    /// The JSON Schemas of which a value must match one.
    Scalar(Vec<serde_json::Value>),
    List(Rc<Form>),
    /// Keys that the user names, with the JSON Schema of those names.
    Map {
        names: serde_json::Value,
        values: Rc<Form>,
    },
    /// Keys that we name.
    Table(Rc<Layout>),
    Either(Rc<[Form; 2]>),
}

impl Form {
    /// The form of the value under `key`.
    pub fn child(&self, key: &str) -> Option<&Form> {
        match self {
            Self::Map { values, .. } => Some(values),
            Self::Table(layout) => layout.key(key).map(|key| &key.form),
            Self::Either(forms) => forms.iter().find_map(|form| form.child(key)),
            Self::Scalar(_) | Self::List(_) => None,
        }
    }
}

impl<T: 'static> Shape<T> {
    pub fn new(form: Form, read: impl Fn(&Place<'_>, &mut Reader<'_>) -> Option<T> + 'static) -> Self {
        Self { form, read: Box::new(read) }
    }

    pub fn read(&self, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<T> {
        if place.node.is_invalid() { None } else { (self.read)(place, reader) }
    }

    pub fn map<U: 'static>(self, convert: impl Fn(T) -> U + 'static) -> Shape<U> {
        self.then(move |value, _, _| Some(convert(value)))
    }

    /// Adds a step that may refuse what was read.
    pub fn then<U: 'static>(
        self,
        step: impl Fn(T, &Place<'_>, &mut Reader<'_>) -> Option<U> + 'static,
    ) -> Shape<U> {
        Shape::new(self.form.clone(), move |place, reader| step(self.read(place, reader)?, place, reader))
    }

    /// Reads a list with `list`, and anything else with `self`.
    pub fn or_list(self, list: Self) -> Self {
        self.or(is_list, list)
    }

    /// Reads a map with `map`, and anything else with `self`.
    pub fn or_map(self, map: Self) -> Self {
        self.or(is_map, map)
    }

    fn or(self, is_other: fn(&Node) -> bool, other: Self) -> Self {
        Self::new(Form::Either(Rc::new([self.form.clone(), other.form.clone()])), move |place, reader| {
            if is_other(place.node) { other.read(place, reader) } else { self.read(place, reader) }
        })
    }

    /// Answers a likely mistake in its own words.
    pub fn unless(self, is_mistake: fn(&Node) -> bool, problem: &'static str, fix: &'static str) -> Self {
        Self::new(self.form.clone(), move |place, reader| {
            if is_mistake(place.node) { reader.refuse(place, problem, fix) } else { self.read(place, reader) }
        })
    }

    /// Refuses a way of writing the value that is reserved, such as "as a range".
    pub fn not_yet(self, is_reserved: fn(&Node) -> bool, how: &'static str, fix: &'static str) -> Self {
        Self::new(self.form.clone(), move |place, reader| {
            if is_reserved(place.node) {
                return reader.refuse(place, &format!("{how} {NOT_SUPPORTED}"), fix);
            }
            self.read(place, reader)
        })
    }
}

const NOT_SUPPORTED: &str = "is not supported by this version of ecsmith";

pub fn is_list(node: &Node) -> bool {
    matches!(node.value, Value::List(_))
}

pub fn is_map(node: &Node) -> bool {
    node.as_map().is_some()
}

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
}

/// What reading a file needs besides the node at hand.
pub struct Reader<'a> {
    pub report: &'a mut Report,
    pub expander: Expander<'a>,
    /// The whole manifest's form, to find where a misplaced key belongs.
    pub root: &'a Form,
    /// The whole file, to look up the names that values refer to.
    pub file: &'a Node,
    /// What each unknown key seemed to mean. An anchor's keys come by many times, and guessing is slow.
    pub guesses: HashMap<Span, Option<&'static str>>,
    /// Top-level keys that the file seems to have under another spelling.
    pub misspelt_sections: Vec<&'static str>,
}

impl Reader<'_> {
    /// Reports "`key` {problem}".
    pub fn refuse<T>(&mut self, place: &Place<'_>, problem: &str, fix: impl Into<String>) -> Option<T> {
        let message = format!("{} {problem}", place.path.subject());
        self.report.add(Diagnostic::error(&place.path, place.node.span, message, fix));
        None
    }

    /// Reports a node of the wrong kind.
    pub fn mismatch<T>(&mut self, place: &Place<'_>, expected: &str, fix: impl Into<String>) -> Option<T> {
        let problem = match place.node.value {
            Value::Blank | Value::Null | Value::Removed => "has no value".to_owned(),
            Value::List(_) => format!("must be {expected}, not a list"),
            Value::Map(_) => format!("must be {expected}, not a map"),
            Value::Text(_) | Value::Invalid => format!("must be {expected}"),
        };
        self.refuse(place, &problem, fix)
    }

    pub fn expand<'t>(&mut self, place: &Place<'_>, text: &'t str) -> Option<Expanded<'t>> {
        let problems = match self.expander.expand(text) {
            Ok(expanded) => return Some(expanded),
            Err(problems) => problems,
        };
        for problem in problems {
            self.report.add(Diagnostic::error(&place.path, place.node.span, problem.message, problem.fix));
        }
        None
    }
}

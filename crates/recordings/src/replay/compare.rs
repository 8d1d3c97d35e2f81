//! Holds the simulator's reply against AWS's.
//!
//! Each value that AWS gave must be there, and lists are in no order. A member that only the simulator gives
//! may be newer than the recording, so it is no difference.

use std::fmt;

use ecsmith_aws::{Shape, decode_policy_document};
use serde_json::Value;

use super::account::Ids;
use crate::{json, placeholder};

const LONGEST_VALUE: usize = 160;

#[derive(Clone)]
pub struct Difference {
    pub path: Vec<String>,
    recorded: Value,
    simulated: Value,
}

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// Each value that AWS chose, and the simulator's choice.
    pub choices: Vec<(String, String)>,
}

pub struct Comparer<'a> {
    pub ids: &'a Ids,
    /// The members of which the simulator's list may be the longer.
    pub partial: &'a [&'a str],
}

impl Difference {
    /// One has an empty value where the other has none, which the product's types read alike.
    pub fn is_of_emptiness(&self) -> bool {
        json::is_empty(&self.recorded) && json::is_empty(&self.simulated)
    }

    /// Whether it is a whole item of the list at `path`, which only AWS gave.
    pub fn is_item_of(&self, path: &[&str]) -> bool {
        self.path == path && self.simulated.is_null()
    }
}

impl Comparer<'_> {
    pub fn compare(&self, path: &[&str], shape: Shape, recorded: &Value, simulated: &Value) -> Comparison {
        let mut all = Comparison::default();
        match (shape, recorded, simulated) {
            (Shape::Timestamp, _, Value::String(_)) => {}
            // These count what went before.
            (_, _, Value::Number(_)) if matches!(path, [.., "revision" | "storedBytes"]) => {}
            // CloudWatch Logs gives its times as plain numbers.
            (_, _, Value::Number(_))
                if path.last().is_some_and(|it| regex!(r"([tT]imestamp|Time)$").is_match(it)) => {}
            (_, Value::Object(object), Value::Object(_)) => {
                for (name, value) in object {
                    let (inner, step) = match shape {
                        Shape::Structure(members) => {
                            (json::member(members, name).map(|it| it.shape), Some(name.as_str()))
                        }
                        Shape::Map(inner) => (Some(*inner), None),
                        _ => (None, None),
                    };
                    let (path, other) = ([path, step.as_slice()].concat(), &simulated[name]);
                    all.add(self.compare(&path, inner.unwrap_or(Shape::Document), value, other));
                }
            }
            (_, Value::Array(recorded), Value::Array(simulated)) => {
                let item = if let Shape::List(item) = shape { *item } else { Shape::Document };
                return self.lists(path, item, recorded, simulated);
            }
            (_, Value::String(old), Value::String(new)) => return self.texts(path, old, new),
            _ if json::spelling(recorded) == json::spelling(simulated) => {}
            _ => all.differ(path, recorded, simulated),
        }
        all
    }

    /// Pairs the most alike items first.
    pub fn lists(&self, path: &[&str], shape: Shape, recorded: &[Value], simulated: &[Value]) -> Comparison {
        let mut pairs = Vec::new();
        for (old, one) in recorded.iter().enumerate() {
            for (new, other) in simulated.iter().enumerate().filter(|(_, other)| key(one) == key(other)) {
                pairs.push((old, new, self.compare(path, shape, one, other)));
            }
        }
        pairs.sort_by_key(|(old, new, it)| (it.differences.len() + it.choices.len(), old.abs_diff(*new)));
        let (mut olds, mut news) =
            (Vec::from_iter(recorded.iter().map(Some)), Vec::from_iter(simulated.iter().map(Some)));
        let mut all = Comparison::default();
        for (old, new, comparison) in pairs {
            if olds[old].is_some() && news[new].is_some() {
                (olds[old], news[new]) = (None, None);
                all.add(comparison);
            }
        }
        olds.into_iter().flatten().for_each(|it| all.differ(path, it, &Value::Null));
        if !path.last().is_some_and(|name| self.partial.contains(name)) {
            news.into_iter().flatten().for_each(|it| all.differ(path, &Value::Null, it));
        }
        all
    }

    fn texts(&self, path: &[&str], recorded: &str, simulated: &str) -> Comparison {
        if let (Some(old), Some(new)) = (document(recorded), document(simulated)) {
            return self.compare(path, Shape::Document, &old, &new);
        }
        let (mut all, expected) = (Comparison::default(), self.ids.translate(recorded));
        let name = path.last().copied().unwrap_or_default();
        // CloudFormation gives back a name where the service gives its ARN, and a set in its own order.
        let is_same = expected == simulated
            || simulated.starts_with("arn:") && simulated.ends_with(&format!("/{expected}"))
            || expected.contains(',') && sorted(&expected) == sorted(simulated)
            || placeholder::is_in(&expected) && placeholder::matches(&expected, simulated)
            || expected.starts_with("REDACTED")
            || is_prose(name);
        // A task's interface is described by names and values.
        let is_open = (is_chosen(name) || path.ends_with(&["details", "value"]))
            && !self.ids.knows(recorded)
            && !self.ids.given.contains(&expected);
        match is_same {
            true => {}
            false if is_open && form(recorded) == form(simulated) => {
                all.choices.push((recorded.into(), simulated.into()))
            }
            false => all.differ(path, &expected.into(), &simulated.into()),
        }
        all
    }
}

impl Comparison {
    pub fn add(&mut self, other: Self) {
        self.differences.extend(other.differences);
        self.choices.extend(other.choices);
    }

    fn differ(&mut self, path: &[&str], recorded: &Value, simulated: &Value) {
        let path = path.iter().map(|it| (*it).to_owned()).collect();
        self.differences.push(Difference { path, recorded: recorded.clone(), simulated: simulated.clone() });
    }
}

/// Whether AWS picks such a member's value, where no request gives one.
fn is_chosen(name: &str) -> bool {
    regex!(
        r"(Id|ID|Arn|ARN|^arn|^id|^taskDefinition|ServiceDeployment|Token|Marker|Reference|By|Digest|Uri|Ip|Ip(v[46])?Address|D[Nn][Ss]Name|Zone|ZoneName|LaunchTemplateName|Servers?|MacAddress)s?$"
    )
    .is_match(name)
}

/// No success depends on AWS's wording.
fn is_prose(name: &str) -> bool {
    regex!(r"(?i)(message|reason|cause)$").is_match(name)
}

/// An ARN's service and type of resource, or the word that an id starts with.
fn form(text: &str) -> Option<(&str, &str)> {
    let found = regex!(r"^arn:[^:]*:([^:]*):[^:]*:[^:]*:([\w-]*)|^([g-z][a-z]*|[a-z]{2,7})-[0-9a-z]{8,}$")
        .captures(text)?;
    let part = |index| found.get(index).map_or("", |it| it.as_str());
    Some((part(1), if part(1).is_empty() { part(3) } else { part(2) }))
}

/// Tags and attributes are the same item only if they have the same key.
fn key(item: &Value) -> Option<&Value> {
    json::get(item, "key")
}

fn sorted(list: &str) -> Vec<&str> {
    let mut items = Vec::from_iter(list.split(','));
    items.sort_unstable();
    items
}

fn document(text: &str) -> Option<Value> {
    let is_object = text.trim_start().starts_with('{') || text.starts_with("%7B");
    serde_json::from_str(&is_object.then(|| decode_policy_document(text))?).ok()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [recorded, simulated] = [&self.recorded, &self.simulated].map(|value| match value {
            Value::Null => "nothing".to_owned(),
            _ => value.to_string().chars().take(LONGEST_VALUE).collect(),
        });
        write!(f, "{}: AWS gave {recorded}, the simulator {simulated}", self.path.join("."))
    }
}

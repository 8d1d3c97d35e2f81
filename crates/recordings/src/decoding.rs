//! The first figure: whether a reply reaches the product whole.

use std::collections::BTreeMap;

use ecsmith_aws::{DecodeError, Operation, OperationInfo, Service, Shape, Structure, Visitor, wire};
use jiff::Timestamp;
use serde_json::Value;

use crate::{json, placeholder};

/// Decodes a reply into its type, and encodes it again.
type RoundTrip = fn(Value) -> Result<Value, DecodeError>;

#[derive(Default)]
pub struct Decoder(BTreeMap<(Service, &'static str), RoundTrip>);

impl Visitor for Decoder {
    fn visit<O: Operation>(&mut self) {
        self.0.insert((O::SERVICE, O::NAME), |json| Ok(O::Output::from_json(json)?.to_json()));
    }
}

impl Decoder {
    pub fn new() -> Self {
        let mut decoder = Self::default();
        ecsmith_aws::visit_operations(&mut decoder);
        decoder
    }

    /// Writes the reply in its service's protocol, reads that as the client does, and names what did not survive.
    pub fn losses(&self, operation: &OperationInfo, reply: &Value) -> Vec<String> {
        let shape = Shape::Structure(operation.output);
        let sent = placeholder::as_sent(shape, reply).unwrap_or_default();
        let read = wire::read_reply(operation, &wire::write_reply(operation, &sent, ""));
        let mut lost = Vec::new();
        match read.and_then(self.0[&(operation.service, operation.name)]) {
            Ok(kept) => find_losses("", shape, &sent, &kept, &mut lost),
            Err(error) => lost.push(error.to_string()),
        }
        lost.sort();
        lost.dedup();
        lost
    }
}

/// A reply that has members, and none of its operation's, was edited by hand.
pub fn is_of(operation: &OperationInfo, reply: &Value) -> bool {
    operation.output.is_empty()
        || json::is_empty(reply)
        || operation.output.iter().any(|it| reply.get(it.name).is_some())
}

fn find_losses(path: &str, shape: Shape, sent: &Value, kept: &Value, lost: &mut Vec<String>) {
    match sent {
        Value::Object(object) => {
            for (name, value) in object {
                let shape = match shape {
                    Shape::Structure(members) => json::member(members, name).map(|it| it.shape),
                    Shape::Map(inner) => Some(*inner),
                    _ => None,
                };
                find_losses(
                    &format!("{path}.{name}"),
                    shape.unwrap_or(Shape::Document),
                    value,
                    &kept[name],
                    lost,
                );
            }
        }
        Value::Array(items) => {
            let shape = if let Shape::List(item) = shape { *item } else { Shape::Document };
            items.iter().enumerate().for_each(|(index, it)| find_losses(path, shape, it, &kept[index], lost));
        }
        Value::Null => {}
        _ if matches!(shape, Shape::Timestamp)
            && instant(sent).is_some()
            && instant(sent) == instant(kept) => {}
        _ if !kept.is_null() && json::spelling(sent) == json::spelling(kept) => {}
        _ => lost.push(format!(
            "{} is {}",
            &path[path.len().min(1)..],
            if kept.is_null() { "lost" } else { "changed" }
        )),
    }
}

/// In milliseconds. A time with no zone is in UTC.
fn instant(value: &Value) -> Option<i64> {
    let Some(text) = value.as_str() else { return Some((value.as_f64()? * 1000.0) as i64) };
    let time = text.parse::<Timestamp>().or_else(|_| format!("{text}Z").parse());
    Some(time.ok()?.as_millisecond())
}

//! What a variable's `type` makes of its value.

use std::collections::BTreeSet;

use hcl::Expression;
use serde_json::Value;

use super::functions::{is_unknown, number};
use crate::json::Json;

/// `None` if that is not certain. `evaluate` is for the default in an `optional`.
pub fn convert(
    value: Value,
    kind: &Expression,
    evaluate: &impl Fn(&Expression) -> Option<Value>,
) -> Option<Value> {
    let each = |items: Vec<Value>, kind| {
        items.into_iter().map(|it| convert(it, kind, evaluate)).collect::<Option<Vec<_>>>()
    };
    let (name, arguments) = match kind {
        Expression::Variable(name) => (name.as_str(), &[][..]),
        Expression::FuncCall(call) => (call.name.name.as_str(), &call.args[..]),
        // Terraform 0.11 quoted a type.
        _ => return Some(value),
    };
    Some(match (name, arguments, value) {
        ("optional", [kind, default], Value::Null) => convert(evaluate(default)?, kind, evaluate)?,
        ("optional", [kind, ..], value) => convert(value, kind, evaluate)?,
        (.., value) if value.is_null() || is_unknown(&value) => value,
        ("string", _, value @ (Value::Bool(_) | Value::Number(_))) => value.text().into(),
        ("number", _, value) => number(&value)?,
        ("bool", _, value) => value.text().parse::<bool>().ok()?.into(),
        ("list", [kind], Value::Array(items)) => each(items, kind)?.into(),
        ("set", [kind], Value::Array(items)) => set(each(items, kind)?),
        ("map", [kind], Value::Object(members)) => members
            .into_iter()
            .map(|(name, it)| Some((name, convert(it, kind, evaluate)?)))
            .collect::<Option<_>>()?,
        ("tuple", [Expression::Array(kinds)], Value::Array(items)) => items
            .into_iter()
            .zip(kinds)
            .map(|(it, kind)| convert(it, kind, evaluate))
            .collect::<Option<_>>()?,
        ("object", [Expression::Object(kinds)], Value::Object(mut members)) => {
            let member = |(key, kind): (&hcl::expr::ObjectKey, _)| {
                let name = key.to_string().trim_matches('"').to_owned();
                let value = convert(members.remove(&name).unwrap_or_default(), kind, evaluate)?;
                Some((name, value))
            };
            kinds.iter().map(member).collect::<Option<_>>()?
        }
        (.., value) => value,
    })
}

/// Terraform orders a set's numbers by size, and its texts by their bytes.
pub fn set(mut items: Vec<Value>) -> Value {
    let mut seen = BTreeSet::new();
    items.retain(|it| seen.insert(it.to_string()));
    items.sort_by(|a, b| {
        a.as_f64()
            .unwrap_or_default()
            .total_cmp(&b.as_f64().unwrap_or_default())
            .then_with(|| a.text().cmp(&b.text()))
    });
    items.into()
}

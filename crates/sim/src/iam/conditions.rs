//! A statement's conditions, and the keys that a request has.
//!
//! Guide: "IAM JSON policy elements: Condition operators" and "Variables and tags".

use std::cmp::Ordering;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use super::policy::{Access, strings, syntax};
use crate::refusal::Reply;
use crate::text::glob;

/// Whether a request's value, the second, passes for one that a policy gives.
type Test = fn(&str, &str) -> bool;

pub struct Condition {
    /// `None` for the operator `Null`.
    test: Option<Test>,
    negated: bool,
    /// What it comes to for a request that lacks the key.
    if_absent: bool,
    key: String,
    values: Vec<String>,
}

/// Numbers and dates compare alike, since a date may be given in seconds.
fn order(wanted: &str, given: &str) -> Option<Ordering> {
    let number = |text: &str| {
        let date = || text.parse::<jiff::Timestamp>().ok().map(|at| at.as_second() as f64);
        text.parse::<f64>().ok().or_else(date)
    };
    number(given)?.partial_cmp(&number(wanted)?)
}

fn is_within(block: &str, address: &str) -> bool {
    let block = block.parse::<IpNet>().or_else(|_| block.parse::<IpAddr>().map(IpNet::from));
    block.is_ok_and(|block| address.parse::<IpAddr>().is_ok_and(|address| block.contains(&address)))
}

/// An operator's test, and whether it is negated.
fn test_of(operator: &str) -> Option<(Test, bool)> {
    let ordered = operator.strip_prefix("Numeric").or_else(|| operator.strip_prefix("Date"));
    let test: Test = match (operator, ordered) {
        ("StringEquals" | "StringNotEquals" | "BinaryEquals", _) => |wanted, given| wanted == given,
        ("StringEqualsIgnoreCase" | "StringNotEqualsIgnoreCase" | "Bool", _) => str::eq_ignore_ascii_case,
        ("StringLike" | "StringNotLike" | "ArnEquals" | "ArnNotEquals" | "ArnLike" | "ArnNotLike", _) => glob,
        ("IpAddress" | "NotIpAddress", _) => is_within,
        (_, Some("Equals" | "NotEquals")) => {
            |wanted, given| order(wanted, given).is_some_and(Ordering::is_eq)
        }
        (_, Some("LessThan")) => |wanted, given| order(wanted, given).is_some_and(Ordering::is_lt),
        (_, Some("LessThanEquals")) => |wanted, given| order(wanted, given).is_some_and(Ordering::is_le),
        (_, Some("GreaterThan")) => |wanted, given| order(wanted, given).is_some_and(Ordering::is_gt),
        (_, Some("GreaterThanEquals")) => |wanted, given| order(wanted, given).is_some_and(Ordering::is_ge),
        _ => return None,
    };
    Some((test, operator.contains("Not")))
}

impl Condition {
    pub fn read_block(block: &Value) -> Reply<Vec<Self>> {
        let mut conditions = Vec::new();
        for (operator, tests) in block.as_object().ok_or_else(syntax)? {
            for (key, values) in tests.as_object().ok_or_else(syntax)? {
                conditions.push(Self::new(operator, key, strings(values)?).ok_or_else(syntax)?);
            }
        }
        Ok(conditions)
    }

    /// No key here has more than one value, so a set operator matters only when the key is absent.
    fn new(operator: &str, key: &str, values: Vec<String>) -> Option<Self> {
        let (set, operator) = operator.split_once(':').unwrap_or(("", operator));
        let plain = operator.strip_suffix("IfExists");
        let (test, negated) = match operator {
            "Null" => (None, false),
            _ => test_of(plain.unwrap_or(operator)).map(|(test, negated)| (Some(test), negated))?,
        };
        let if_absent = match set {
            "" => negated || plain.is_some(),
            "ForAllValues" => true,
            "ForAnyValue" => plain.is_some(),
            _ => return None,
        };
        Some(Self { test, negated, if_absent, key: key.to_owned(), values })
    }

    pub fn holds(&self, access: &Access) -> bool {
        match (self.test, access.value(&self.key)) {
            (None, given) => self.values.contains(&given.is_none().to_string()),
            (Some(_), None) => self.if_absent,
            (Some(test), Some(given)) => {
                self.values.iter().any(|wanted| test(&access.expand(wanted), &given)) != self.negated
            }
        }
    }
}

impl Access<'_> {
    /// Guide, "AWS global condition context keys".
    fn value(&self, key: &str) -> Option<String> {
        if let Some((_, given)) = self.context.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
            return Some((*given).to_owned());
        }
        let in_arn = |field| self.target.split(':').nth(field).filter(|part| !part.is_empty());
        let value = match key.to_ascii_lowercase().as_str() {
            "aws:currenttime" | "aws:epochtime" => {
                return Some(self.env.now.timestamp().as_second().to_string());
            }
            "aws:sourcearn" => self.source_arn?,
            "aws:sourceaccount" => self.source_arn.map(|_| self.env.account())?,
            "aws:principalaccount" => self.env.account(),
            "aws:resourceaccount" => in_arn(4).unwrap_or(self.env.account()),
            "aws:requestedregion" => in_arn(3).unwrap_or(self.env.region),
            "aws:securetransport" => "true",
            _ => return None,
        };
        Some(value.to_owned())
    }

    /// Fills in policy variables. One that has no value stays as it is, and so matches nothing.
    pub fn expand(&self, pattern: &str) -> String {
        let mut parts = pattern.split("${");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, part| {
            let filled = part.split_once('}').and_then(|(key, rest)| Some(self.value(key)? + rest));
            done + &filled.unwrap_or_else(|| format!("${{{part}"))
        })
    }
}

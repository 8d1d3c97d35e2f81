//! Policy documents: their grammar, and what they allow.
//!
//! Guide: "Grammar of the IAM JSON policy language" and "Policy evaluation logic".

use serde_json::{Map, Value};

use crate::context::Env;
use crate::refusal::{Refusal, Reply};
use crate::text::{glob, glob_ignoring_case, is_name};

const MALFORMED: &str = "MalformedPolicyDocument";

pub struct Policy(Vec<Statement>);

/// In order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Silent,
    Allow,
    Deny,
}

pub struct Access<'a> {
    pub env: &'a Env<'a>,
    pub action: &'a str,
    /// The resource, or for a trust policy the service that asks.
    pub target: &'a str,
    pub source_arn: Option<&'a str>,
    /// Condition keys that the request brings, with their values.
    pub context: &'a [(&'a str, &'a str)],
}

struct Statement {
    effect: Verdict,
    actions: Patterns,
    targets: Patterns,
    conditions: Vec<Condition>,
}

struct Patterns {
    patterns: Vec<String>,
    negated: bool,
}

struct Condition {
    operator: String,
    key: String,
    values: Vec<String>,
}

type Object = Map<String, Value>;

impl Policy {
    pub fn identity(text: &str) -> Reply<Self> {
        Self::parse(text, resources)
    }

    pub fn trust(text: &str) -> Reply<Self> {
        Self::parse(text, principals)
    }

    pub fn allowing_everywhere(actions: &[&str]) -> Self {
        let any_of = |patterns: &[&str]| Patterns {
            patterns: patterns.iter().map(|&p| p.to_owned()).collect(),
            negated: false,
        };
        Self(vec![Statement {
            effect: Verdict::Allow,
            actions: any_of(actions),
            targets: any_of(&["*"]),
            conditions: Vec::new(),
        }])
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// A partition other than this one that a resource names, which IAM refuses.
    pub fn foreign_partition(&self, partition: &str) -> Option<&str> {
        let resources = self.0.iter().flat_map(|statement| &statement.targets.patterns);
        resources.filter_map(|arn| arn.split(':').nth(1)).find(|named| !glob(named, partition))
    }

    pub fn verdict(&self, access: &Access) -> Verdict {
        let applies = |statement: &&Statement| {
            statement.actions.cover(access.action, glob_ignoring_case)
                && statement.targets.cover(access.target, glob)
                && statement.conditions.iter().all(|condition| condition.holds(access))
        };
        self.0.iter().filter(applies).map(|statement| statement.effect).max().unwrap_or(Verdict::Silent)
    }

    fn parse(text: &str, targets: fn(&Object) -> Reply<Patterns>) -> Reply<Self> {
        let document: Object = serde_json::from_str(text).map_err(|_| syntax())?;
        only_keys(&document, &["Version", "Id", "Statement"])?;
        let version = document.get("Version");
        ensure!(
            version.is_none_or(|v| v == "2012-10-17" || v == "2008-10-17"),
            MALFORMED,
            "The policy must contain a valid version string"
        );
        let statements = match document.get("Statement") {
            Some(Value::Array(statements)) if !statements.is_empty() => statements.as_slice(),
            Some(statement @ Value::Object(_)) => std::slice::from_ref(statement),
            _ => return Err(syntax()),
        };
        let ids = statements
            .iter()
            .filter_map(|statement| statement.get("Sid")?.as_str())
            .filter(|id| !id.is_empty());
        ensure!(
            ids.clone().all(|id| is_name(id, usize::MAX, "")),
            MALFORMED,
            "Statement IDs (SID) must be alpha-numeric."
        );
        ensure!(
            crate::text::first_duplicate(ids).is_none(),
            MALFORMED,
            "Statement IDs (SID) in a single policy must be unique."
        );
        let parse = |value: &Value| statement(value.as_object().ok_or_else(syntax)?, targets);
        Ok(Self(statements.iter().map(parse).collect::<Reply<_>>()?))
    }
}

impl Patterns {
    fn cover(&self, text: &str, matches: fn(&str, &str) -> bool) -> bool {
        self.patterns.iter().any(|pattern| matches(pattern, text)) != self.negated
    }
}

impl Condition {
    /// Guide, "Condition operators": a key that the request lacks satisfies only negated and IfExists
    /// operators.
    fn holds(&self, access: &Access) -> bool {
        let value = match self.key.to_ascii_lowercase().as_str() {
            "aws:sourcearn" => access.source_arn,
            "aws:sourceaccount" => access.source_arn.map(|_| access.env.account()),
            "aws:principalaccount" | "aws:resourceaccount" => Some(access.env.account()),
            "aws:requestedregion" => Some(access.env.region),
            "aws:securetransport" => Some("true"),
            _ => None,
        };
        let given = access.context.iter().find(|(key, _)| key.eq_ignore_ascii_case(&self.key));
        let value = given.map(|(_, value)| *value).or(value);
        let negated = self.operator.contains("Not");
        let Some(value) = value else { return negated || self.operator.ends_with("IfExists") };
        let exact = !self.operator.contains("Like") && !self.operator.starts_with("Arn");
        self.values.iter().any(|wanted| if exact { wanted == value } else { glob(wanted, value) }) != negated
    }
}

fn syntax() -> Refusal {
    refusal!(MALFORMED, "Syntax errors in policy.")
}

fn only_keys(object: &Object, allowed: &[&str]) -> Reply<()> {
    if object.keys().all(|key| allowed.contains(&key.as_str())) { Ok(()) } else { Err(syntax()) }
}

fn strings(value: &Value) -> Reply<Vec<String>> {
    match value {
        Value::String(one) => Ok(vec![one.clone()]),
        Value::Bool(one) => Ok(vec![one.to_string()]),
        Value::Array(many) => {
            many.iter().map(|item| item.as_str().map(str::to_owned).ok_or_else(syntax)).collect()
        }
        _ => Err(syntax()),
    }
}

/// An element such as `Action`, or its opposite, `NotAction`.
fn patterns(statement: &Object, element: &str, plural: &str) -> Reply<Patterns> {
    let (patterns, negated) = match (statement.get(element), statement.get(&format!("Not{element}"))) {
        (Some(value), None) => (strings(value)?, false),
        (None, Some(value)) => (strings(value)?, true),
        (None, None) => (Vec::new(), false),
        (Some(_), Some(_)) => return Err(syntax()),
    };
    ensure!(!patterns.is_empty(), MALFORMED, "Policy statement must contain {plural}.");
    Ok(Patterns { patterns, negated })
}

fn statement(statement: &Object, targets: fn(&Object) -> Reply<Patterns>) -> Reply<Statement> {
    only_keys(
        statement,
        &["Sid", "Effect", "Principal", "Action", "NotAction", "Resource", "NotResource", "Condition"],
    )?;
    let effect = match statement.get("Effect").and_then(Value::as_str) {
        Some("Allow") => Verdict::Allow,
        Some("Deny") => Verdict::Deny,
        _ => return Err(syntax()),
    };
    let actions = patterns(statement, "Action", "actions")?;
    let prefixed = actions.patterns.iter().all(|action| action == "*" || action.matches(':').count() == 1);
    ensure!(
        prefixed,
        MALFORMED,
        "Actions/Conditions must be prefaced by a vendor, e.g., iam, sdb, ec2, etc."
    );
    Ok(Statement { effect, actions, targets: targets(statement)?, conditions: conditions(statement)? })
}

fn resources(statement: &Object) -> Reply<Patterns> {
    ensure!(
        !statement.contains_key("Principal"),
        MALFORMED,
        "Policy document should not specify a principal."
    );
    let resources = patterns(statement, "Resource", "resources")?;
    for resource in &resources.patterns {
        let is_arn =
            resource.starts_with("arn:") && (resource.matches(':').count() >= 5 || resource.ends_with('*'));
        ensure!(is_arn || resource == "*", MALFORMED, "Resource {resource} must be in ARN format or \"*\".");
    }
    Ok(resources)
}

/// Only services ever assume a role here, so other kinds of principal match nothing.
fn principals(statement: &Object) -> Reply<Patterns> {
    ensure!(!statement.contains_key("Resource"), MALFORMED, "Has prohibited field Resource");
    let Some(principal) = statement.get("Principal").and_then(Value::as_object) else {
        refuse!(MALFORMED, "Missing required field Principal");
    };
    only_keys(principal, &["Service", "AWS", "Federated"])?;
    let services = principal.get("Service").map(strings).transpose()?.unwrap_or_default();
    for service in &services {
        let known = is_name(service, 255, ".-")
            && (service.ends_with(".amazonaws.com") || service.ends_with(".amazonaws.com.cn"));
        ensure!(known, MALFORMED, "Invalid principal in policy: \"SERVICE\":\"{service}\"");
    }
    Ok(Patterns { patterns: services, negated: false })
}

fn conditions(statement: &Object) -> Reply<Vec<Condition>> {
    const OPERATORS: [&str; 9] = [
        "StringEquals",
        "StringNotEquals",
        "StringLike",
        "StringNotLike",
        "ArnEquals",
        "ArnNotEquals",
        "ArnLike",
        "ArnNotLike",
        "Bool",
    ];
    let Some(block) = statement.get("Condition") else { return Ok(Vec::new()) };
    let mut conditions = Vec::new();
    for (operator, tests) in block.as_object().ok_or_else(syntax)? {
        if !OPERATORS.contains(&operator.trim_end_matches("IfExists")) {
            return Err(Refusal::not_simulated(format_args!("the condition operator {operator}")));
        }
        for (key, values) in tests.as_object().ok_or_else(syntax)? {
            conditions.push(Condition {
                operator: operator.clone(),
                key: key.clone(),
                values: strings(values)?,
            });
        }
    }
    Ok(conditions)
}

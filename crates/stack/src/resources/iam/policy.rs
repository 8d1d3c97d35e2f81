//! Policy documents, in a form where two that mean the same are equal.

use std::collections::BTreeMap;

use ecsmith_engine::digest;
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) const WRITE_LOGS: &str = "WriteLogs";
pub(crate) const SIGN_IN_TO_ECR: &str = "SignInToEcr";
pub(crate) const PULL_IMAGE: &str = "PullImage";
pub(crate) const PULL_GUARD_DUTY: &str = "PullGuardDutyAgent";
pub(crate) const PASS_HOST_ROLE: &str = "PassHostRole";
/// What the `Sid` of each of ecsmith's own statements starts with.
const PURPOSES: [&str; 5] = [WRITE_LOGS, PULL_GUARD_DUTY, SIGN_IN_TO_ECR, PULL_IMAGE, PASS_HOST_ROLE];

/// Statements by their `Sid`, or by position where they have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Policy(BTreeMap<String, Value>);

impl Policy {
    pub fn allow(mut self, sid: &str, actions: &[&str], resource: &str) -> Self {
        self.add(Some(sid), json!({"Effect": "Allow", "Action": actions, "Resource": resource}));
        self
    }

    /// A trust policy that lets an AWS service assume the role.
    pub fn trusting(service: &str) -> Self {
        let mut policy = Self::default();
        policy.add(
            None,
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}}),
        );
        policy
    }

    /// Reads a document as IAM returns it. IAM has checked that it is JSON.
    pub fn read(encoded: &str) -> Self {
        let mut document: Value =
            serde_json::from_str(&ecsmith_aws::decode_policy_document(encoded)).unwrap_or_default();
        let statements = match document.get_mut("Statement").map(Value::take) {
            Some(Value::Array(statements)) => statements,
            single => single.into_iter().collect(),
        };
        let mut policy = Self::default();
        for mut statement in statements {
            let sid = statement.as_object_mut().and_then(|members| members.remove("Sid"));
            policy.add(sid.as_ref().and_then(Value::as_str).filter(|sid| !sid.is_empty()), statement);
        }
        policy
    }

    pub fn document(&self) -> String {
        let statements = self.0.iter().map(|(label, statement)| {
            let mut statement = statement.clone();
            if let (false, Some(members)) = (label.starts_with('#'), statement.as_object_mut()) {
                members.insert("Sid".to_owned(), label.as_str().into());
            }
            statement
        });
        json!({"Version": "2012-10-17", "Statement": statements.collect::<Vec<_>>()}).to_string()
    }

    /// This policy, plus the grants that ecsmith made in `earlier`. Those made by hand do not linger.
    pub fn and_grants_of(&self, earlier: &Self) -> Self {
        let mut wider = self.clone();
        for (label, statement) in &earlier.0 {
            let purpose = PURPOSES.into_iter().find(|purpose| label.starts_with(purpose));
            if let Some(purpose) = purpose
                .filter(|_| statement["Effect"] == "Allow" && !wider.0.values().any(|it| it == statement))
            {
                wider.add(
                    Some(&format!("{purpose}{}", digest(&[&statement.to_string()], 6))),
                    statement.clone(),
                );
            }
        }
        wider
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_same_statements(&self, other: &Self) -> bool {
        let within =
            |a: &Self, b: &Self| a.0.values().all(|statement| b.0.values().any(|other| other == statement));
        within(self, other) && within(other, self)
    }

    fn add(&mut self, sid: Option<&str>, statement: Value) {
        let label = sid.map_or_else(|| format!("#{}", self.0.len() + 1), str::to_owned);
        self.0.insert(label, canonical(statement));
    }
}

/// In a statement, lists are sets, and a list of one is the same as its item.
fn canonical(value: Value) -> Value {
    match value {
        Value::Array(mut items) if items.len() == 1 => canonical(items.remove(0)),
        Value::Array(mut items) => {
            items.sort_by_key(Value::to_string);
            Value::Array(items)
        }
        Value::Object(members) => {
            members.into_iter().map(|(name, member)| (name, canonical(member))).collect()
        }
        scalar => scalar,
    }
}

//! Statements, and the documents that they are packed into.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// IAM's limit on a managed policy, in characters other than white space.
const LARGEST: usize = 6144;

#[derive(Default)]
pub(super) struct Statements(Vec<Statement>);

struct Statement {
    actions: BTreeSet<String>,
    resources: BTreeSet<String>,
    condition: Value,
}

impl Statements {
    /// `actions` are separated by spaces. With no resources, nothing is allowed.
    pub fn allow(&mut self, service: &str, actions: &str, resources: impl IntoIterator<Item = String>) {
        self.allow_if(service, actions, resources, Value::Null);
    }

    /// For the actions that AWS gives no resource type.
    pub fn allow_anywhere(&mut self, service: &str, actions: &str) {
        self.allow(service, actions, ["*".to_owned()]);
    }

    pub fn allow_if(
        &mut self,
        service: &str,
        actions: &str,
        resources: impl IntoIterator<Item = String>,
        condition: Value,
    ) {
        let actions = actions.split_whitespace().map(|action| format!("{service}:{action}"));
        let resources = BTreeSet::from_iter(resources);
        match self.0.iter_mut().find(|it| it.resources == resources && it.condition == condition) {
            Some(alike) => alike.actions.extend(actions),
            None if resources.is_empty() => {}
            None => self.0.push(Statement { actions: actions.collect(), resources, condition }),
        }
    }

    pub fn documents(self) -> Vec<Value> {
        let document = |statements: &[Value]| json!({"Version": "2012-10-17", "Statement": statements});
        let mut parts: Vec<Vec<Value>> = Vec::new();
        for statement in self.0.into_iter().map(Statement::json) {
            let has_room = |part: &&mut Vec<Value>| {
                document(part).to_string().len() + ",".len() + statement.to_string().len() <= LARGEST
            };
            match parts.iter_mut().find(has_room) {
                Some(part) => part.push(statement),
                None => parts.push(vec![statement]),
            }
        }
        parts.iter().map(|part| document(part)).collect()
    }
}

impl Statement {
    fn json(self) -> Value {
        let listed = |all: BTreeSet<String>| if all.len() == 1 { json!(all.first()) } else { json!(all) };
        let mut json =
            json!({"Effect": "Allow", "Action": listed(self.actions), "Resource": listed(self.resources)});
        if !self.condition.is_null() {
            json["Condition"] = self.condition;
        }
        json
    }
}

//! Statements, and the documents that they are packed into.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Grants;

/// IAM's limit on a managed policy, in characters other than white space.
const LARGEST: usize = 6144;

pub(super) struct Statement {
    actions: BTreeSet<String>,
    resources: BTreeSet<String>,
    condition: Value,
}

pub(crate) trait Texts: IntoIterator<Item: Into<String>> {}

impl<T: IntoIterator<Item: Into<String>>> Texts for T {}

fn set_of(texts: impl Texts) -> BTreeSet<String> {
    texts.into_iter().map(Into::into).collect()
}

impl Grants<'_> {
    /// With no resources, nothing is allowed.
    pub(crate) fn allow(&mut self, actions: impl Texts, resources: impl Texts) {
        self.allow_if(actions, resources, Value::Null);
    }

    /// For the actions that AWS gives no resource type.
    pub(crate) fn allow_anywhere(&mut self, actions: impl Texts) {
        self.allow(actions, ["*"]);
    }

    /// On whatever of each action's service has the stack's tag.
    pub(crate) fn allow_on_own(&mut self, actions: impl Texts) {
        for action in set_of(actions) {
            let all = self.arn(service_of(&action), "*");
            self.allow_if([action], [all], self.has_the_stacks_tag("ResourceTag"));
        }
    }

    /// Only with the stack's tag in the request.
    pub(crate) fn allow_making(&mut self, actions: impl Texts, resources: impl Texts) {
        self.allow_if(actions, resources, self.has_the_stacks_tag("RequestTag"));
    }

    /// So that the stack's tag cannot be put on something that exists, which would hand that over.
    pub(crate) fn allow_tagging_as_made(&mut self, [action]: [String; 1]) {
        let service = service_of(&action);
        let is_being_made = json!({"Null": {format!("{service}:CreateAction"): "false"}});
        self.allow_if([&action], [self.arn(service, "*")], is_being_made);
    }

    pub(crate) fn allow_if(&mut self, actions: impl Texts, resources: impl Texts, condition: Value) {
        let (actions, resources) = (set_of(actions), set_of(resources));
        match self.statements.iter_mut().find(|it| it.resources == resources && it.condition == condition) {
            Some(alike) => alike.actions.extend(actions),
            None if resources.is_empty() => {}
            None => self.statements.push(Statement { actions, resources, condition }),
        }
    }

    /// AWS makes such a role as the caller, when the service is first used.
    pub(crate) fn allow_linked_role(&mut self, service: &str) {
        let roles = set_of([self.arn("iam", "role/aws-service-role/*")]);
        let known = self.statements.iter_mut().find(|it| it.resources == roles);
        match known.and_then(|it| it.condition["StringEquals"]["iam:AWSServiceName"].as_array_mut()) {
            Some(services) => services.push(service.into()),
            None => {
                let for_it = json!({"StringEquals": {"iam:AWSServiceName": [service]}});
                self.allow_if(super::actions!(iam: CreateServiceLinkedRole), roles, for_it);
            }
        }
    }

    /// Lets the DNS records with these names be changed.
    pub(crate) fn allow_records(&mut self, names: BTreeSet<String>) {
        let names = if names.iter().any(|it| self.known.is_looked_up(it)) { set_of(["*"]) } else { names };
        let zones = (!names.is_empty()).then(|| self.hosted_zones());
        let only_those = json!({"ForAllValues:StringLike": {"route53:ChangeResourceRecordSetsNormalizedRecordNames": names}});
        self.allow_if(super::actions!(route53: ChangeResourceRecordSets), zones, only_those);
    }

    /// The roles of an existing task definition cannot be known offline.
    pub(crate) fn pass_roles(&mut self, services: &[&str]) {
        let named = self.existing.roles();
        let bare = named.iter().filter(|role| !role.starts_with("arn:")).map(|name| format!("*/{name}"));
        let mut roles = self.named("iam", "role/{}", named.iter().cloned().chain(bare));
        roles.push(self.own_iam("role"));
        if !self.existing.definitions().is_empty() {
            roles = vec![self.arn("iam", "role/*")];
        }
        self.allow_if(["iam:PassRole"], roles, json!({"StringLike": {"iam:PassedToService": services}}));
    }
}

fn service_of(action: &str) -> &str {
    action.split(':').next().unwrap_or_default()
}

/// As few as IAM's limit on a managed policy's size allows.
pub fn documents(statements: Vec<Value>) -> Vec<Value> {
    let document = |statements: &[Value]| json!({"Version": "2012-10-17", "Statement": statements});
    let mut parts: Vec<Vec<Value>> = Vec::new();
    for statement in statements {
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

impl Statement {
    pub(super) fn json(self) -> Value {
        let listed = |all: BTreeSet<String>| if all.len() == 1 { json!(all.first()) } else { json!(all) };
        let mut json =
            json!({"Effect": "Allow", "Action": listed(self.actions), "Resource": listed(self.resources)});
        if !self.condition.is_null() {
            json["Condition"] = self.condition;
        }
        json
    }
}

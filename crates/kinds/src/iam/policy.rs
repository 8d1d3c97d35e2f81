//! Policy documents, in a form where two that mean the same are equal.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

const RESOURCE: &str = "Resource";

/// Why ecsmith grants something. It is the start of the statement's `Sid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Purpose(pub(crate) &'static str);

macro_rules! purposes {
    ($($name:ident = $sid:literal,)*) => {
        impl Purpose {
            $(pub const $name: Self = Self($sid);)*
            const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

purposes! {
    WRITE_LOGS = "WriteLogs",
    CREATE_LOG_GROUP = "CreateLogGroup",
    SIGN_IN_TO_ECR = "SignInToEcr",
    PULL_IMAGE = "PullImage",
    PULL_GUARD_DUTY = "PullGuardDutyAgent",
    READ_SECRETS = "ReadSecrets",
    READ_PARAMETERS = "ReadParameters",
    DECRYPT = "Decrypt",
    READ_FILES = "ReadFiles",
    FIND_BUCKETS = "FindBuckets",
    DESCRIBE_FSX = "DescribeFsx",
    EXEC = "Exec",
    FILL_CACHE = "FillCache",
    OPEN_SESSIONS = "OpenSessions",
    PASS_HOST_ROLE = "PassHostRole",
    INVOKE_HOOKS = "InvokeHooks",
    RUN_JOB = "RunJob",
    TAG_TASKS = "TagTasks",
    PASS_TASK_ROLES = "PassTaskRoles",
    DECLARED = "Declared",
}

impl Purpose {
    fn of(label: &str) -> Option<Self> {
        let stem = label.trim_end_matches(|character: char| character.is_ascii_digit());
        Self::ALL
            .iter()
            .chain(crate::registry::PURPOSES.iter().copied().flatten())
            .copied()
            .find(|purpose| purpose.0 == stem)
    }
}

/// Statements by their `Sid`, or by position where they have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Policy(BTreeMap<String, Value>);

impl Policy {
    pub fn allow(&mut self, purpose: Purpose, actions: &[&str], resource: &str) {
        self.grant(purpose, None, json!({"Effect": "Allow", "Action": actions, RESOURCE: resource}));
    }

    pub fn allow_if(&mut self, purpose: Purpose, actions: &[&str], resource: &str, condition: Value) {
        let statement =
            json!({"Effect": "Allow", "Action": actions, RESOURCE: resource, "Condition": condition});
        self.grant(purpose, None, statement);
    }

    /// Adds one of the manifest's own statements.
    pub fn declare(&mut self, statement: Value) {
        self.grant(Purpose::DECLARED, None, statement);
    }

    /// A trust policy that lets an AWS service assume the role, but not on behalf of another account.
    pub fn trusting(service: &str, account: &str) -> Self {
        let mut statement =
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}});
        // AWS's guides promise the key for two services. An instance profile never crosses accounts.
        let operator = match service {
            "ec2.amazonaws.com" => None,
            "ecs-tasks.amazonaws.com" | "scheduler.amazonaws.com" => Some("StringEquals"),
            _ => Some("StringEqualsIfExists"),
        };
        operator
            .into_iter()
            .for_each(|it| statement["Condition"] = json!({it: {"aws:SourceAccount": account}}));
        Self([("#1".to_owned(), statement)].into())
    }

    /// For a policy on a resource, whose statements are not grants to a role.
    pub fn insert(&mut self, label: String, statement: Value) {
        self.0.insert(label, canonical(statement));
    }

    pub fn statements(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    pub fn trusts(&self, service: &str) -> bool {
        self.0.values().any(|statement| strings(&statement["Principal"]["Service"]).contains(service))
    }

    /// Reads a document as IAM returns it. IAM has checked that it is JSON.
    pub fn read(encoded: &str) -> Self {
        Self::parse(&ecsmith_aws::decode_policy_document(encoded))
    }

    pub fn parse(document: &str) -> Self {
        let mut document: Value = serde_json::from_str(document).unwrap_or_default();
        let statements = match document.get_mut("Statement").map(Value::take) {
            Some(Value::Array(statements)) => statements,
            single => single.into_iter().collect(),
        };
        let labelled = statements.into_iter().enumerate().map(|(index, mut statement)| {
            let sid = statement.as_object_mut().and_then(|members| members.remove("Sid"));
            let sid = sid.as_ref().and_then(Value::as_str).filter(|sid| !sid.is_empty());
            (sid.map_or_else(|| format!("#{}", index + 1), str::to_owned), canonical(statement))
        });
        Self(labelled.collect())
    }

    pub(crate) fn document(&self) -> String {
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
    pub(crate) fn and_grants_of(&self, earlier: &Self) -> Self {
        let mut wider = self.clone();
        earlier
            .grants()
            .for_each(|(purpose, label, statement)| wider.grant(purpose, Some(label), statement.clone()));
        wider
    }

    /// Adds what `live` grants of `needed`. So it keeps a role as wide as it is, and never widens it.
    pub fn keep(&mut self, needed: &Self, live: &Self) {
        let reads = |policy: &Self| {
            [Purpose::READ_SECRETS, Purpose::READ_PARAMETERS].map(|purpose| policy.resources(purpose).len())
        };
        let before = reads(self);
        for (purpose, label, granted) in live.grants() {
            let kept = &strings(&granted[RESOURCE]) & &needed.resources_like(granted).collect();
            if !kept.is_empty() {
                let mut statement = granted.clone();
                statement[RESOURCE] = json!(kept);
                self.grant(purpose, Some(label), statement);
            }
        }
        // A revision does not say which keys its secrets have, so they all stay while one of those does.
        if reads(self) != before {
            for (purpose, label, keys) in live.grants().filter(|(purpose, ..)| *purpose == Purpose::DECRYPT) {
                self.grant(purpose, Some(label), keys.clone());
            }
        }
    }

    /// Whether `policies` between them have each of its grants, in the form that ecsmith writes them.
    pub(crate) fn is_granted_by(&self, policies: &[&Self]) -> bool {
        self.0.values().all(|needed| {
            let granted = policies.iter().flat_map(|it| it.resources_like(needed)).collect();
            strings(&needed[RESOURCE]).is_subset(&granted)
        })
    }

    /// The resources of its statements that differ from `model` in nothing else.
    fn resources_like<'a>(&'a self, model: &'a Value) -> impl Iterator<Item = &'a str> {
        self.0.values().filter(|it| is_alike(it, model)).flat_map(|it| strings(&it[RESOURCE]))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_same_statements(&self, other: &Self) -> bool {
        let within =
            |a: &Self, b: &Self| a.0.values().all(|statement| b.0.values().any(|other| other == statement));
        within(self, other) && within(other, self)
    }

    pub fn resources(&self, purpose: Purpose) -> BTreeSet<&str> {
        let statements = self.grants().filter(|(found, ..)| *found == purpose);
        statements.flat_map(|(.., statement)| strings(&statement[RESOURCE])).collect()
    }

    pub(crate) fn grants(&self) -> impl Iterator<Item = (Purpose, &str, &Value)> {
        let allowing = self.0.iter().filter(|(_, statement)| statement["Effect"] == "Allow");
        allowing.filter_map(|(label, statement)| Some((Purpose::of(label)?, label.as_str(), statement)))
    }

    /// Statements that differ only in their resources become one, as a role has little room.
    pub(crate) fn grant(&mut self, purpose: Purpose, label: Option<&str>, statement: Value) {
        let statement = canonical(statement);
        let mut same_purpose = self.0.iter_mut().filter(|(label, _)| Purpose::of(label) == Some(purpose));
        if let Some((_, alike)) = same_purpose.find(|(_, other)| is_alike(other, &statement)) {
            let resources = json!(&strings(&alike[RESOURCE]) | &strings(&statement[RESOURCE]));
            alike[RESOURCE] = canonical(resources);
            return;
        }
        let numbered = (2..).map(|number: usize| format!("{}{number}", purpose.0));
        let mut labels = label.into_iter().chain([purpose.0]).map(str::to_owned).chain(numbered);
        let free = labels.find(|label| !self.0.contains_key(label)).unwrap_or_default();
        self.0.insert(free, statement);
    }
}

fn is_alike(a: &Value, b: &Value) -> bool {
    let (Some(a), Some(b)) = (a.as_object(), b.as_object()) else { return false };
    a.len() == b.len()
        && a.iter().all(|(name, member)| b.get(name).is_some_and(|other| name == RESOURCE || other == member))
}

fn strings(value: &Value) -> BTreeSet<&str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str).collect()
}

/// In a statement, lists are sets, and a list of one is the same as its item.
fn canonical(value: Value) -> Value {
    match value {
        Value::Array(mut items) => {
            items.sort_by_key(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned));
            items.dedup();
            if items.len() == 1 { canonical(items.remove(0)) } else { Value::Array(items) }
        }
        Value::Object(members) => {
            members.into_iter().map(|(name, member)| (name, canonical(member))).collect()
        }
        scalar => scalar,
    }
}

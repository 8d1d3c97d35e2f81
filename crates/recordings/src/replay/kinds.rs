//! How each kind of resource is made and read. The table is `kinds.yaml`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use ecsmith_aws::{OperationInfo, Service, Shape};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{json, record};

/// By CloudFormation's name for the type, without `AWS::`.
pub struct Kinds(BTreeMap<String, Kind>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    pub service: Service,
    /// The member that tells one from another.
    pub id: String,
    /// The member that gets a name if the resource has none.
    pub name: Option<String>,
    /// Its request has each of the resource's properties that it has a member for.
    pub create: Option<Step>,
    /// For a kind that only a world file can make: entries of its `existing`.
    pub existing: Option<Value>,
    pub read: Step,
    /// Other operations that give resources of this kind, and where.
    #[serde(default)]
    pub listed_by: BTreeMap<String, String>,
    /// The properties that have calls of their own.
    #[serde(default)]
    pub parts: BTreeMap<String, Part>,
    /// Members that other calls or the passing of time decide. They count only where they were declared.
    #[serde(default)]
    pub history: Vec<String>,
    /// One with a member that holds this text is AWS's own, and no call makes it.
    #[serde(default)]
    pub built_in: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    #[serde(default)]
    pub write: Vec<Step>,
    pub read: Option<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub call: String,
    /// A template: see [`expand`].
    #[serde(default)]
    pub request: Map<String, Value>,
    /// It is made for each item of this property, which is then `$it`, and whose members are in scope.
    pub each: Option<String>,
    /// The path of what matters in the reply.
    #[serde(default)]
    pub gives: String,
    /// Only the items that have these members.
    #[serde(default)]
    pub only: Map<String, Value>,
}

impl Kinds {
    pub fn load() -> Result<Self> {
        let kinds: BTreeMap<String, Kind> = serde_saphyr::from_str(include_str!("kinds.yaml"))?;
        for (name, kind) in &kinds {
            let parts = kind.parts.values().flat_map(|it| it.write.iter().chain(&it.read));
            for Step { call, gives, .. } in kind.create.iter().chain([&kind.read]).chain(parts) {
                let shape =
                    record::operation(kind.service, call).and_then(|it| json::shape_at(it.output, gives));
                ensure!(shape.is_some(), "{name}: there is no {call} that gives `{gives}`");
            }
        }
        Ok(Self(kinds))
    }

    pub fn get(&self, name: &str) -> Option<&Kind> {
        self.0.get(name.trim_start_matches("AWS::"))
    }

    pub fn made_by(&self, operation: &OperationInfo) -> Option<&Kind> {
        self.0.values().find(|it| {
            it.service == operation.service && it.create.as_ref().is_some_and(|it| it.call == operation.name)
        })
    }

    /// The kind that an operation reads, and where its reply has them.
    pub fn read_by(&self, operation: &OperationInfo) -> Option<(&Kind, &str)> {
        self.0
            .values()
            .filter(|it| it.service == operation.service)
            .find_map(|kind| Some((kind, kind.listed_by.get(operation.name)?.as_str())))
    }
}

impl Kind {
    pub fn operation(&self, step: &Step) -> &'static OperationInfo {
        record::operation(self.service, &step.call).expect("loading the table checked it")
    }

    /// Of what the step gives.
    pub fn shape(&self, step: &Step) -> Shape {
        json::shape_at(self.operation(step).output, &step.gives).expect("loading the table checked it")
    }

    pub fn is_built_in(&self, resource: &Value) -> bool {
        let holds = |(name, text): (&String, &String)| {
            json::get(resource, name).is_some_and(|it| it.to_string().contains(text))
        };
        self.built_in.iter().any(holds)
    }
}

/// Puts the value of `scope`'s member `Name` in place of `$Name`, in keys too. If there is none, what holds it
/// goes, up to the nearest list. `$Name?` goes alone.
pub fn expand(template: &Value, scope: &Value) -> Option<Value> {
    match template {
        Value::String(text) => match text.strip_prefix('$') {
            Some(path) if !path.starts_with('$') => {
                let found = path.trim_end_matches('?').split('.').try_fold(scope, json::get);
                found.filter(|it| !json::is_empty(it)).cloned().or(path.ends_with('?').then_some(Value::Null))
            }
            literal => Some(literal.unwrap_or(text).into()),
        },
        Value::Array(items) => {
            let items = Vec::from_iter(items.iter().filter_map(|it| expand(it, scope)));
            Some(if items.is_empty() { Value::Null } else { items.into() })
        }
        Value::Object(members) => {
            let entry = |(key, it): (&String, _)| {
                Some((json::spelling(&expand(&key.as_str().into(), scope)?), expand(it, scope)?))
            };
            let mut members: Map<_, _> = members.iter().map(entry).collect::<Option<_>>()?;
            members.retain(|_, it| !it.is_null());
            Some(members.into())
        }
        _ => Some(template.clone()),
    }
}

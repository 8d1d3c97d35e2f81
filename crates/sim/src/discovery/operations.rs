//! Operations: the changes that Cloud Map makes after it has answered.

use std::collections::BTreeMap;

use ecsmith_aws::servicediscovery as api;
use serde::{Deserialize, Serialize};

use super::{Discovery, Event, Namespace, namespaces, new_id};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::text::text;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Operation {
    work: Work,
    created: Time,
    ended: Option<Time>,
    /// Why its hosted zone could not be made.
    failure: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    CreateNamespace(Box<Namespace>),
    DeleteNamespace(String),
    UpdateRegistry { id: String, description: Option<String>, dns: Option<api::DnsConfig> },
    Deregister { registry: String, instance: String },
}

impl Discovery {
    pub(super) fn unfinished(&self) -> impl Iterator<Item = (&String, &Work)> {
        let unfinished = self.operations.iter().filter(|(_, operation)| operation.ended.is_none());
        unfinished.map(|(id, operation)| (id, &operation.work))
    }

    /// The operation that is deleting a namespace.
    pub(super) fn deletion_of(&self, namespace: &str) -> Option<&String> {
        let deletes = |work: &Work| matches!(work, Work::DeleteNamespace(id) if id == namespace);
        self.unfinished().find(|(_, work)| deletes(work)).map(|(operation, _)| operation)
    }
}

/// Gives the operation's id.
pub fn submit(cx: &mut Cx, work: Work) -> String {
    let delay = match work {
        Work::CreateNamespace(_) | Work::DeleteNamespace(_) => delays::NAMESPACE_OPERATION,
        Work::UpdateRegistry { .. } | Work::Deregister { .. } => delays::REGISTRY_OPERATION,
    };
    let id = new_id(&mut cx.ids, "", 32) + &new_id(&mut cx.ids, "-", 8);
    cx.agenda.discovery(cx.env.now + delay, Event::OperationEnded(id.clone()));
    let operation = Operation { work, created: cx.env.now, ended: None, failure: None };
    cx.discovery.operations.insert(id.clone(), operation);
    id
}

pub fn finish(cx: &mut Cx, id: &str) -> Option<()> {
    let mut failure = None;
    match cx.discovery.operations.get(id)?.work.clone() {
        Work::CreateNamespace(namespace) => failure = namespaces::establish(cx, *namespace).err(),
        Work::DeleteNamespace(id) => namespaces::remove(cx, &id),
        Work::UpdateRegistry { id, description, dns } => {
            if let Some(registry) = cx.discovery.registries.get_mut(&id) {
                (registry.description, registry.dns) = (description, dns);
            }
        }
        Work::Deregister { registry, instance } => {
            if let Some(registry) = cx.discovery.registries.get_mut(&registry) {
                registry.instances.remove(&instance);
            }
        }
    }
    let operation = cx.discovery.operations.get_mut(id)?;
    (operation.ended, operation.failure) = (Some(cx.env.now), failure);
    Some(())
}

pub fn get(cx: &mut Cx, request: api::GetOperation) -> Reply<api::GetOperationOutput> {
    use api::{OperationStatus as Status, OperationType as Kind};
    let id = text(&request.operation_id);
    let Some(found) = cx.discovery.operations.get(id) else {
        refuse!("OperationNotFound", "No operation exists with the ID {id}.");
    };
    let (kind, targets) = match &found.work {
        Work::CreateNamespace(namespace) => (Kind::CreateNamespace, vec![("NAMESPACE", &namespace.id)]),
        Work::DeleteNamespace(id) => (Kind::DeleteNamespace, vec![("NAMESPACE", id)]),
        Work::UpdateRegistry { id, .. } => (Kind::UpdateService, vec![("SERVICE", id)]),
        Work::Deregister { registry, instance } => {
            (Kind::DeregisterInstance, vec![("SERVICE", registry), ("INSTANCE", instance)])
        }
    };
    let status = match (found.ended, &found.failure) {
        (None, _) if cx.env.now < found.created + delays::OPERATION_SUBMITTED => Status::Submitted,
        (None, _) => Status::Pending,
        (Some(_), None) => Status::Success,
        (Some(_), Some(_)) => Status::Fail,
    };
    let targets: BTreeMap<_, _> = targets.into_iter().map(|(kind, id)| (kind.into(), id.clone())).collect();
    let operation = api::Operation {
        id: Some(id.to_owned()),
        owner_account: Some(cx.env.account().to_owned()),
        r#type: Some(kind),
        status: Some(status),
        error_code: found.failure.as_ref().map(|_| "CANNOT_CREATE_HOSTED_ZONE".to_owned()),
        error_message: found.failure.clone(),
        create_date: Some(found.created.timestamp()),
        update_date: Some(found.ended.unwrap_or(found.created).timestamp()),
        targets: Some(targets),
    };
    Ok(api::GetOperationOutput { operation: Some(operation) })
}

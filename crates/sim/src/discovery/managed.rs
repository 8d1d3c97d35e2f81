//! What ECS makes in Cloud Map for Service Connect.
//!
//! Guide: ECS's "Amazon ECS Service Connect components".

use ecsmith_aws::{ecs, servicediscovery as api};
use serde::{Deserialize, Serialize};

use super::{Discovery, Event, Namespace, Registry, namespaces, registries};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::last_segment;

/// The endpoint of an ECS service that a registry stands for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Owner {
    /// The service's ARN.
    pub service: String,
    /// The name and port by which clients know it.
    pub alias: Option<(String, i32)>,
    pub protocol: Option<ecs::ApplicationProtocol>,
}

fn managed_tags() -> Tags {
    Tags::from([("AmazonECSManaged".to_owned(), "true".to_owned())])
}

impl Discovery {
    /// By ARN or by name. Reported: the name that ECS goes by is the HTTP name, so of two namesakes it finds
    /// the older.
    pub fn namespace_for_ecs(&self, reference: &str) -> Option<&Namespace> {
        let mut usable =
            self.namespaces.values().filter(|namespace| self.deletion_of(&namespace.id).is_none());
        usable.find(|namespace| namespace.arn == reference || namespace.http_name == reference)
    }

    /// The registries in the namespace with this ARN.
    pub fn neighbours(&self, namespace: &str) -> impl Iterator<Item = &Registry> {
        self.registries_in(last_segment(namespace))
    }

    pub fn owned_by(&self, service: &str) -> impl Iterator<Item = &Registry> {
        let owned =
            move |registry: &&Registry| registry.owner.as_ref().is_some_and(|owner| owner.service == service);
        self.registries.values().filter(owned)
    }
}

/// Model, ClusterServiceConnectDefaultsRequest: a new name gets an HTTP namespace, which outlives the
/// cluster. Gives its ARN.
pub fn ensure_namespace(cx: &mut Cx, reference: &str) -> Option<String> {
    if let Some(namespace) = cx.discovery.namespace_for_ecs(reference) {
        return Some(namespace.arn.clone());
    }
    let mut namespace = Namespace::new(cx, None, reference, None).ok()?;
    namespace.tags = managed_tags();
    let arn = namespace.arn.clone();
    namespaces::establish(cx, namespace).ok().map(|()| arn)
}

/// Makes the registry for a discovery name, or takes up the one that the same service made. Gives its ARN.
pub fn claim(cx: &mut Cx, namespace: &str, name: &str, owner: Owner) -> Reply<String> {
    let namespace = cx.discovery.namespace(namespace)?.id.clone();
    let earlier = cx.discovery.registries.values_mut().find(|registry| {
        (registry.namespace == namespace && registry.name == name)
            && registry.owner.as_ref().is_some_and(|earlier| earlier.service == owner.service)
    });
    if let Some(registry) = earlier {
        registry.owner = Some(owner);
        return Ok(registry.arn.clone());
    }
    let request = api::CreateService {
        name: Some(name.to_owned()),
        namespace_id: Some(namespace),
        description: Some(format!("Managed by {}", owner.service)),
        r#type: Some(api::ServiceTypeOption::Http),
        ..Default::default()
    };
    let registry = registries::add(cx, None, request)?;
    (registry.owner, registry.tags) = (Some(owner), managed_tags());
    Ok(registry.arn.clone())
}

pub fn abandon(cx: &mut Cx, registry: &str) {
    cx.agenda.discovery(cx.env.now + delays::MANAGED_REGISTRY_LINGERS, Event::Abandoned(registry.to_owned()));
}

pub(super) fn remove(cx: &mut Cx, id: &str) -> Option<()> {
    let registry = cx.discovery.registries.get(id)?;
    if cx.ecs.registering_in(&registry.arn).next().is_some() {
        return None;
    }
    if !registry.instances.is_empty() {
        abandon(cx, id);
        return None;
    }
    cx.discovery.registries.remove(id).map(drop)
}

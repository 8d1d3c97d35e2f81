//! A stack's services and jobs as the JSON that ECS and CodeDeploy take.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Structure, ecs};
use ecsmith_ecs::service::TaskSet;
use ecsmith_ecs::{text, wire_tags};
use ecsmith_engine::{Ids, Key, Link, Resource, Wanted};
use ecsmith_kinds::ecs::{Service, TaskDefinition};
use ecsmith_kinds::registry::Desired;
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Default, Serialize)]
pub struct Documents {
    /// For RegisterTaskDefinition. It has the manifest's tags, and none of ecsmith's own.
    pub task_definition: Option<Value>,
    /// For CreateService.
    pub service: Option<Value>,
    pub app_spec: Option<Value>,
    /// CodeDeploy's application and deployment group.
    pub deployment_group: Option<(String, String)>,
    /// What does not exist yet. Each stands in the documents by its key, in place of an id.
    #[serde(skip)]
    pub unknown: BTreeSet<Key>,
}

/// By the name of the service or job.
pub fn documents(desired: &Desired, ids: &Ids) -> BTreeMap<String, Documents> {
    let mut all = BTreeMap::<_, Documents>::new();
    for Wanted { name, settings, tags } in &desired.ecs.task_definitions {
        let request = |ids: &Ids| {
            let mut definition = settings.clone();
            definition.fill_blanks(ids);
            ecs::RegisterTaskDefinition { tags: any_tags(tags), ..definition.request().clone() }.to_json()
        };
        let documents = all.entry(name.clone()).or_default();
        documents.unknown.extend(ids.unknown_in(request));
        documents.task_definition = Some(request(ids));
    }
    for wanted in &desired.ecs.services {
        let documents = all.entry(wanted.name.clone()).or_default();
        let family =
            documents.task_definition.as_ref().and_then(|it| it["family"].as_str()).map(str::to_owned);
        let request = |ids: &Ids| service_request(wanted, family.clone(), &desired.tags, ids);
        documents.unknown.extend(ids.unknown_in(request));
        let request = request(ids);
        if let Some(code_deploy) =
            wanted.settings.context.code_deploy.as_ref().map(|code_deploy| code_deploy.with(ids))
        {
            documents.app_spec = Some(code_deploy.app_spec(&TaskSet {
                task_definition: text(&request.task_definition),
                target: request.load_balancers.first(),
                network: &request.network_configuration,
                platform_version: &request.platform_version,
                strategy: &request.capacity_provider_strategy,
            }));
            documents.deployment_group =
                code_deploy.group_name().map(|group| (code_deploy.application, group));
        }
        documents.service = Some(request.to_json());
    }
    all
}

/// A family's name means its newest revision, which serves until the wanted one is registered.
fn service_request(
    Wanted { name, settings, .. }: &Wanted<Service>,
    family: Option<String>,
    tags: &ecsmith_engine::Tags,
    ids: &Ids,
) -> ecs::CreateService {
    let mut service = settings.clone();
    if let Some(family) = family.filter(|_| !ids.has(&TaskDefinition::key(name))) {
        service.task_definition = Link::to(family);
    }
    ecs::CreateService { tags: any_tags(tags), ..service.create_request(ids) }
}

/// ECS refuses an empty list of tags.
fn any_tags(tags: &ecsmith_engine::Tags) -> ecsmith_aws::List<ecs::Tag> {
    if tags.is_empty() { Default::default() } else { wire_tags(tags) }
}

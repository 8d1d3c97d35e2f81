//! Task definitions.

mod containers;
mod defaults;
mod dependencies;
mod inputs;
mod linux;
mod logging;
mod platforms;
mod ports;
mod rules;
mod volumes;

use std::collections::BTreeMap;

use ecsmith_aws::Service;
use ecsmith_aws::ecs::{self as api, TaskDefinitionStatus as Status};
use serde::{Deserialize, Serialize};

pub use self::containers::ecr_repository;
pub use self::dependencies::prerequisites;
pub use self::inputs::secrets_of;
pub use self::logging::{LogDestination, driver as log_driver, router_file};
pub use self::platforms::windows_family;
pub use self::ports::port_range;
pub use self::rules::{amount, check_runnable};
use super::{CLIENT, Ecs, Event, PAGING, check_batch, failure, tagging};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{last_segment, text};
use crate::time::Time;

/// Model, DeleteTaskDefinitions: a family outlives its revisions, so no number is used twice.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Family {
    pub revisions: BTreeMap<i32, Revision>,
    latest: i32,
    busy_until: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    pub definition: api::TaskDefinition,
    pub tags: Tags,
}

impl Revision {
    pub fn arn(&self) -> &str {
        text(&self.definition.task_definition_arn)
    }

    pub fn is(&self, status: Status) -> bool {
        self.definition.status == Some(status)
    }
}

impl Ecs {
    /// By ARN, by `family:revision`, or by family alone for its latest active revision.
    pub(super) fn revision(&self, reference: &str) -> Option<&Revision> {
        let name = last_segment(reference);
        let Some((family, number)) = name.split_once(':') else {
            return self.families.get(name)?.revisions.values().rfind(|revision| revision.is(Status::Active));
        };
        let revision = self.families.get(family)?.revisions.get(&number.parse().ok()?)?;
        (reference == name || reference == revision.arn()).then_some(revision)
    }

    /// The reference must have a revision's number.
    pub(super) fn revision_mut(&mut self, reference: &str) -> Option<&mut Revision> {
        self.revision(reference)?;
        let (family, number) = last_segment(reference).split_once(':')?;
        self.families.get_mut(family)?.revisions.get_mut(&number.parse().ok()?)
    }
}

pub fn register(
    cx: &mut Cx,
    mut request: api::RegisterTaskDefinition,
) -> Reply<api::RegisterTaskDefinitionOutput> {
    not_simulated!(request => trusted_execution_configuration, inference_accelerators);
    let size = serde_json::to_vec(&request).map_or(0, |json| json.len());
    // Guide, "Amazon ECS service quotas".
    ensure!(size <= 65_536, CLIENT, "Actual length: '{size}'. Max allowed length is '65536' bytes.");
    let tags_sent = std::mem::take(&mut request.tags);
    // Terraform, ecs/task_definition.go: an empty list is refused.
    ensure!(tags_sent.is_absent() || !tags_sent.is_empty(), CLIENT, "Tags can not be empty.");
    let tags = tagging::on_create(&cx.env, tags_sent)?;
    let mut definition = defaults::complete(&cx.env, request)?;
    rules::check(&definition)?;
    if definition.execution_role_arn.is_some() || definition.task_role_arn.is_some() {
        cx.env.authorize(Service::Ecs, "iam:PassRole")?;
    }
    definition.compatibilities = rules::compatibilities(&definition);

    let name = text(&definition.family).to_owned();
    let family = cx.ecs.families.entry(name.clone()).or_default();
    // Reported text.
    ensure!(
        family.busy_until <= cx.env.now,
        CLIENT,
        "Too many concurrent attempts to create a new revision of the specified family."
    );
    family.busy_until = cx.env.now + delays::REVISION_REGISTRATION;
    family.latest += 1;
    definition.revision = Some(family.latest);
    definition.task_definition_arn =
        Some(cx.env.arn("ecs", format_args!("task-definition/{name}:{}", family.latest)));
    let output = api::RegisterTaskDefinitionOutput {
        task_definition: Some(definition.clone()),
        tags: tagging::render(&tags),
        ..Default::default()
    };
    family.revisions.insert(family.latest, Revision { definition, tags });
    Ok(output)
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeTaskDefinition,
) -> Reply<api::DescribeTaskDefinitionOutput> {
    // Reported text.
    let Some(revision) = cx.ecs.revision(text(&request.task_definition)) else {
        refuse!(CLIENT, "Unable to describe task definition.")
    };
    Ok(api::DescribeTaskDefinitionOutput {
        task_definition: Some(revision.definition.clone()),
        tags: if request.include.contains(&api::TaskDefinitionField::Tags) {
            tagging::render(&revision.tags)
        } else {
            Vec::new().into()
        },
        ..Default::default()
    })
}

/// Model, ListTaskDefinitions.familyPrefix: despite its name, it is a whole family name.
pub fn list(cx: &mut Cx, request: api::ListTaskDefinitions) -> Reply<api::ListTaskDefinitionsOutput> {
    let status = request.status.unwrap_or(Status::Active);
    let families = cx
        .ecs
        .families
        .iter()
        .filter(|(name, _)| request.family_prefix.as_ref().is_none_or(|wanted| wanted == *name));
    let revisions = families
        .flat_map(|(_, family)| family.revisions.values())
        .filter(|revision| revision.is(status.clone()));
    let mut arns: Vec<_> = revisions.map(|revision| revision.arn().to_owned()).collect();
    if request.sort == Some(api::SortOrder::Desc) {
        arns.reverse();
    }
    let (arns, next_token) = PAGING.page(arns, request.max_results, &request.next_token)?;
    Ok(api::ListTaskDefinitionsOutput { task_definition_arns: arns.into(), next_token, ..Default::default() })
}

/// Model, ListTaskDefinitionFamilies.status: a family is inactive when it has no active revision.
pub fn list_families(
    cx: &mut Cx,
    request: api::ListTaskDefinitionFamilies,
) -> Reply<api::ListTaskDefinitionFamiliesOutput> {
    let has_status = |family: &Family| {
        let active = family.revisions.values().any(|revision| revision.is(Status::Active));
        match request.status {
            Some(api::TaskDefinitionFamilyStatus::Active) => active,
            Some(api::TaskDefinitionFamilyStatus::Inactive) => !active,
            _ => true,
        }
    };
    let families = cx.ecs.families.iter().filter(|(name, family)| {
        name.starts_with(text(&request.family_prefix)) && !family.revisions.is_empty() && has_status(family)
    });
    let (names, next_token) =
        PAGING.page(families.map(|(name, _)| name.clone()), request.max_results, &request.next_token)?;
    Ok(api::ListTaskDefinitionFamiliesOutput { families: names.into(), next_token, ..Default::default() })
}

/// Model, DeregisterTaskDefinition: it needs a revision's number, and what runs that revision carries on.
pub fn deregister(
    cx: &mut Cx,
    request: api::DeregisterTaskDefinition,
) -> Reply<api::DeregisterTaskDefinitionOutput> {
    let reference = text(&request.task_definition);
    ensure!(last_segment(reference).contains(':'), CLIENT, "Revision is missing.");
    let Some(revision) = cx.ecs.revision_mut(reference) else {
        refuse!(CLIENT, "The specified task definition does not exist.")
    };
    // Terraform, ecs/task_definition.go.
    ensure!(
        !revision.is(Status::DeleteInProgress),
        CLIENT,
        "The task definition could not be deregistered because it is in the process of being deleted."
    );
    revision.definition.status = Some(Status::Inactive);
    revision.definition.deregistered_at.get_or_insert(cx.env.now.timestamp());
    Ok(api::DeregisterTaskDefinitionOutput {
        task_definition: Some(revision.definition.clone()),
        ..Default::default()
    })
}

/// Model, DeleteTaskDefinitions: a revision must be deregistered first. The call succeeds either way.
pub fn delete(cx: &mut Cx, request: api::DeleteTaskDefinitions) -> Reply<api::DeleteTaskDefinitionsOutput> {
    check_batch(&request.task_definitions, "taskDefinitions", 10)?;
    let (mut deleted, mut failures) = (Vec::new(), Vec::new());
    for reference in request.task_definitions {
        match cx.ecs.revision_mut(&reference) {
            None => failures.push(failure(
                reference,
                "The specified task definition does not exist. Specify a valid account, family, revision \
                 and try again.",
            )),
            Some(revision) if revision.is(Status::Active) => failures.push(failure(
                reference,
                "The specified task definition is still in ACTIVE status. Please deregister the target and \
                 try again.",
            )),
            Some(revision) => {
                revision.definition.status = Some(Status::DeleteInProgress);
                revision.definition.delete_requested_at.get_or_insert(cx.env.now.timestamp());
                cx.agenda.ecs(
                    cx.env.now + delays::REVISION_DELETION,
                    Event::RevisionDeleted(revision.arn().to_owned()),
                );
                deleted.push(revision.definition.clone());
            }
        }
    }
    Ok(api::DeleteTaskDefinitionsOutput {
        task_definitions: deleted.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

/// Model, DeleteTaskDefinitions: a revision stays while any task or service uses it.
pub fn finish_deleting(cx: &mut Cx, arn: &str) -> Option<()> {
    let mut services = cx.ecs.services.values().filter(|service| !service.is_inactive());
    if services.any(|service| service.may_run(arn)) || cx.ecs.live_tasks().any(|task| task.definition == arn)
    {
        cx.agenda.ecs(cx.env.now + delays::REVISION_DELETION, Event::RevisionDeleted(arn.to_owned()));
        return None;
    }
    let (family, number) = last_segment(arn).split_once(':')?;
    cx.ecs.families.get_mut(family)?.revisions.remove(&number.parse().ok()?).map(drop)
}

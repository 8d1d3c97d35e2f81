//! A task-definition family. A change adds a revision; the older ones stay for rollbacks.

use ecsmith_aws::{Aws, Error, Structure, ecs};
use ecsmith_engine::{Ids, Kind, Link, Resource, Steps, TagChange, Tags, Write, digest};
use serde::{Serialize, Serializer};

use super::normal_form::{as_request, normal_form};
use crate::resources::{has_tags, wire_tags};
use crate::{short_name, text};

pub(crate) const LOG_GROUP_OPTION: &str = "awslogs-group";
pub(crate) const LOG_PREFIX_OPTION: &str = "awslogs-stream-prefix";
/// The most that one DeleteTaskDefinitions call takes.
const DELETE_BATCH: usize = 10;

#[derive(Clone, Debug)]
pub struct TaskDefinition {
    pub request: ecs::RegisterTaskDefinition,
    /// The roles that it names.
    pub needs: Vec<Link>,
}

pub struct Family {
    /// The revision that the service runs, or else the newest.
    pub current: Revision,
    /// The rest of ours that were read. For a family that is being deleted, that is all of them.
    pub others: Vec<Revision>,
}

pub struct Revision {
    pub definition: ecs::TaskDefinition,
    pub tags: Tags,
}

impl Serialize for TaskDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        normal_form(&self.request).serialize(serializer)
    }
}

impl Resource for TaskDefinition {
    const KIND: Kind = Kind("task_definition");
    type Live = Family;

    fn read(family: &Family, _: &Ids) -> Self {
        Self { request: as_request(&family.current.definition), needs: Vec::new() }
    }

    fn unique_name(&self) -> Option<String> {
        self.request.family.clone()
    }

    fn is_sensitive(path: &str) -> bool {
        path.contains(".environment.")
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = ecs::RegisterTaskDefinition {
            tags: wire_tags(&self.revision_tags(steps)),
            ..self.request.clone()
        };
        let write = Write::create(move |_| request.clone(), look)
            .gives(steps.key(), |reply| reply.task_definition.as_ref()?.task_definition_arn.clone());
        steps.write("register", write).after(&self.needs);
    }

    fn update(&self, _: &Self, family: &Family, steps: &mut Steps<'_>) {
        if self.is(&family.current) {
            return;
        }
        // An interrupted or rolled-back release has registered it already.
        let tags = self.revision_tags(steps);
        match family
            .others
            .iter()
            .find(|revision| revision.is_active() && revision.tags == tags && self.is(revision))
        {
            Some(revision) => {
                steps.note(format!("already registered as {}", short_name(revision.arn())));
                steps.use_id(steps.key(), revision.arn().to_owned());
            }
            None => self.create(steps),
        }
    }

    fn retag(arn: &str, _: &Family, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(_: &str, family: &Family, steps: &mut Steps<'_>) {
        for revision in family.revisions().filter(|revision| revision.is_active()) {
            let request = ecs::DeregisterTaskDefinition {
                task_definition: Some(revision.arn().to_owned()),
                ..Default::default()
            };
            steps.write(&format!("deregister {}", short_name(revision.arn())), Write::remove(request));
        }
        let arns: Vec<_> = family.revisions().map(|revision| revision.arn().to_owned()).collect();
        if arns.len() > 1 {
            steps.note(format!("all {} revisions", arns.len()));
        }
        for batch in arns.chunks(DELETE_BATCH) {
            let request =
                ecs::DeleteTaskDefinitions { task_definitions: batch.to_vec().into(), ..Default::default() };
            steps.write("delete", Write::remove(request));
        }
    }
}

impl TaskDefinition {
    fn is(&self, revision: &Revision) -> bool {
        normal_form(&self.request) == normal_form(&as_request(&revision.definition))
    }

    /// Each revision records what the manifest said when it was made, and which command made it.
    fn revision_tags(&self, steps: &Steps<'_>) -> Tags {
        let images: Vec<_> =
            self.request.container_definitions.iter().map(|container| text(&container.image)).collect();
        let mut declared = self.request.to_json();
        declared.sort_all_objects();
        let mut tags = steps.tags();
        tags.insert("ecsmith:declared".to_owned(), digest(&[&declared.to_string()], 16));
        tags.insert("ecsmith:image".to_owned(), digest(&images, 16));
        tags.insert("ecsmith:command".to_owned(), "up".to_owned());
        tags
    }
}

impl Family {
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        std::iter::once(&self.current).chain(&self.others)
    }

    pub fn revision(&self, arn: &str) -> Option<&Revision> {
        self.revisions().find(|revision| revision.arn() == arn)
    }

    pub fn execution_roles(&self) -> impl Iterator<Item = &String> {
        self.revisions().filter_map(|revision| revision.definition.execution_role_arn.as_ref())
    }

    pub fn log_groups(&self) -> impl Iterator<Item = &String> {
        let containers = self.revisions().flat_map(|revision| &revision.definition.container_definitions);
        containers.filter_map(|container| log_option(container, LOG_GROUP_OPTION))
    }
}

impl Revision {
    pub fn arn(&self) -> &str {
        text(&self.definition.task_definition_arn)
    }

    pub(crate) fn is_active(&self) -> bool {
        self.definition.status == Some(ecs::TaskDefinitionStatus::Active)
    }
}

pub(crate) fn log_option<'a>(container: &'a ecs::ContainerDefinition, option: &str) -> Option<&'a String> {
    container.log_configuration.as_ref()?.options.as_ref()?.get(option)
}

/// Takes a family's name for its newest active revision, or one revision's ARN.
pub(crate) fn describe(name: &str) -> ecs::DescribeTaskDefinition {
    ecs::DescribeTaskDefinition {
        task_definition: Some(name.to_owned()),
        include: [ecs::TaskDefinitionField::Tags].into(),
        ..Default::default()
    }
}

/// The tags include a digest of the request, so a revision that has them all is the one asked for.
async fn look(
    aws: Aws,
    request: ecs::RegisterTaskDefinition,
) -> Result<Option<ecs::RegisterTaskDefinitionOutput>, Error> {
    let newest = aws.call(describe(text(&request.family))).await?;
    let is_ours = has_tags(&newest.tags, &request.tags);
    Ok(is_ours.then(|| ecs::RegisterTaskDefinitionOutput {
        task_definition: newest.task_definition,
        ..Default::default()
    }))
}

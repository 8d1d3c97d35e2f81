//! The revisions of a task definition as ECS describes them, and what their tags record.

use super::normal_form::as_whole_request;
use crate::resources::{TaskDefinition, wire_tags};
use ecsmith_aws::ecs;
use ecsmith_engine::{Resource, Tags, digest};
use std::collections::BTreeMap;

use super::task_definition::{LOG_GROUP_OPTION, log_option};
use crate::{Site, text};

/// A digest of the request, but for its images.
pub(super) const DECLARED_TAG: &str = "ecsmith:declared";
/// A digest for each container, of the image that the manifest gave it.
pub(super) const IMAGE_TAG: &str = "ecsmith:image";
pub(super) const COMMAND_TAG: &str = "ecsmith:command";
/// A digest of the members that the API model lacks, if there are any.
pub(super) const RAW_TAG: &str = "ecsmith:raw";
/// The number of the last revision that had worked when this one was made.
pub(super) const PREVIOUS_TAG: &str = "ecsmith:previous";

/// A digest for each image that a release chose in place of the manifest's.
pub(super) const RELEASED_TAG: &str = "ecsmith:released";
/// The digests of what a rollback undid: its images, and its request if that differed.
pub(super) const REJECTED_TAG: &str = "ecsmith:rejected";
/// The number of the revision that a rollback undid.
const UNDOES_TAG: &str = "ecsmith:undoes";

/// Each container's image.
pub type Images = BTreeMap<String, String>;

/// How a revision that is copied from another comes to be.
#[derive(Clone, Copy)]
pub enum Lineage<'a> {
    /// A release, after the one of this number that worked.
    After(Option<i32>),
    /// A rollback from this one.
    InsteadOf(&'a Revision),
}

pub struct Successor {
    pub request: ecs::RegisterTaskDefinition,
}

impl Successor {
    pub fn images(&self) -> Images {
        images_of(&self.request.container_definitions)
    }
}

pub struct Family {
    /// The revision that the service runs, or else the newest.
    pub current: Revision,
    /// The rest of ours that were read. For a family that is being deleted, that is all of them.
    pub others: Vec<Revision>,
}

#[derive(Clone)]
pub struct Revision {
    pub definition: ecs::TaskDefinition,
    pub tags: Tags,
}

impl Family {
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        std::iter::once(&self.current).chain(&self.others)
    }

    pub fn revision(&self, arn: &str) -> Option<&Revision> {
        self.revisions().find(|revision| revision.arn() == arn)
    }

    /// The revision that a rollback from this one would go to.
    pub(crate) fn before(&self, revision: &Revision) -> Option<&Revision> {
        self.revision(&revision.previous_arn()?)
    }
}

impl Revision {
    pub fn arn(&self) -> &str {
        text(&self.definition.task_definition_arn)
    }

    pub(crate) fn is_active(&self) -> bool {
        self.definition.status == Some(ecs::TaskDefinitionStatus::Active)
    }

    pub fn previous_arn(&self) -> Option<String> {
        self.sibling_arn(self.tags.get(PREVIOUS_TAG)?)
    }

    pub fn undone_arn(&self) -> Option<String> {
        self.sibling_arn(self.tags.get(UNDOES_TAG)?)
    }

    /// The ARN of another revision of its family.
    pub fn sibling_arn(&self, number: impl std::fmt::Display) -> Option<String> {
        Some(format!("{}:{number}", self.arn().rsplit_once(':')?.0))
    }

    pub fn command(&self) -> Option<&str> {
        self.tags.get(COMMAND_TAG).map(String::as_str)
    }

    pub fn images(&self) -> Images {
        images_of(&self.definition.container_definitions)
    }

    /// Whether the stack may add to its family.
    pub fn is_extensible(&self, site: &Site, key: &str) -> bool {
        site.owner.owns::<TaskDefinition>(&self.tags)
            || text(&self.definition.family) == site.family_name(key)
    }

    pub(super) fn marks(&self, tag: &str) -> impl Iterator<Item = &str> {
        self.tags.get(tag).into_iter().flat_map(|marks| marks.split_whitespace())
    }

    /// A copy with these images. It keeps the record of what the manifest said.
    pub fn successor(&self, site: &Site, key: &str, images: &Images, lineage: Lineage<'_>) -> Successor {
        let mut request = as_whole_request(&self.definition);
        for container in request.container_definitions.to_mut() {
            container.image = images.get(text(&container.name)).cloned().or(container.image.take());
        }
        let mut tags = self.tags.clone();
        tags.retain(|key, _| !key.starts_with("aws:") && ![REJECTED_TAG, UNDOES_TAG].contains(&key.as_str()));
        tags.extend(site.owner.tags(&TaskDefinition::key(key)));
        tags.insert(RELEASED_TAG.to_owned(), marks_of(&request.container_definitions).join(" "));
        let command = match lineage {
            Lineage::After(previous) => {
                tags.extend(previous.map(|number| (PREVIOUS_TAG.to_owned(), number.to_string())));
                "deploy"
            }
            Lineage::InsteadOf(undone) => {
                tags.extend(self.rejecting(undone));
                "rollback"
            }
        };
        tags.insert(COMMAND_TAG.to_owned(), command.to_owned());
        Successor { request: ecs::RegisterTaskDefinition { tags: wire_tags(&tags), ..request } }
    }

    /// Records on this very revision that a release of `undone` was rolled back to it.
    pub fn rejection(&self, undone: &Self) -> ecs::TagResource {
        ecs::TagResource {
            resource_arn: Some(self.arn().to_owned()),
            tags: wire_tags(&self.rejecting(undone)),
            ..Default::default()
        }
    }

    fn rejecting(&self, undone: &Self) -> Tags {
        let kept = marks_of(&self.definition.container_definitions);
        let mut rejected = marks_of(&undone.definition.container_definitions);
        rejected.retain(|mark| !kept.contains(mark));
        rejected.extend(
            undone.tags.get(DECLARED_TAG).filter(|mark| Some(*mark) != self.tags.get(DECLARED_TAG)).cloned(),
        );
        let tags = [
            (IMAGE_TAG, undone.tags.get(IMAGE_TAG).cloned()),
            (RELEASED_TAG, Some(kept.join(" "))),
            (REJECTED_TAG, Some(rejected.join(" ")).filter(|marks| !marks.is_empty())),
            (UNDOES_TAG, undone.definition.revision.map(|number| number.to_string())),
        ];
        tags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
    }

    pub fn log_groups(&self) -> impl Iterator<Item = &String> {
        self.definition
            .container_definitions
            .iter()
            .filter_map(|container| log_option(container, LOG_GROUP_OPTION))
    }

    /// The roles and log groups that its tasks use.
    pub(crate) fn holds(&self) -> impl Iterator<Item = &String> {
        let roles = self.definition.execution_role_arn.iter().chain(&self.definition.task_role_arn);
        roles.chain(self.log_groups())
    }

    /// The file systems and access points that its tasks mount.
    pub(crate) fn storage(&self) -> impl Iterator<Item = &String> {
        let volumes =
            self.definition.volumes.iter().filter_map(|volume| volume.efs_volume_configuration.as_ref());
        volumes.flat_map(|efs| {
            efs.authorization_config
                .iter()
                .flat_map(|access| &access.access_point_id)
                .chain(&efs.file_system_id)
        })
    }
}

pub(super) fn image_mark(container: &ecs::ContainerDefinition) -> String {
    mark_of(text(&container.name), text(&container.image))
}

pub(super) fn mark_of(container: &str, image: &str) -> String {
    digest(&[container, image], 10)
}

pub(super) fn marks_of(containers: &[ecs::ContainerDefinition]) -> Vec<String> {
    containers.iter().map(image_mark).collect()
}

pub(crate) fn images_of(containers: &[ecs::ContainerDefinition]) -> Images {
    containers.iter().filter_map(|container| container.name.clone().zip(container.image.clone())).collect()
}

pub fn number_of(arn: &str) -> Option<i32> {
    arn.rsplit_once(':')?.1.parse().ok()
}

/// An image without its tag or digest. A colon before the last slash is a registry's port.
pub fn repository(image: &str) -> &str {
    let named = image.split('@').next().unwrap_or(image);
    named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(named, |(repository, _)| repository)
}

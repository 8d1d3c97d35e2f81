//! The revisions of a task definition as ECS describes them, and what their tags record.

use ecsmith_aws::ecs;
use ecsmith_engine::{Tags, digest};

use super::task_definition::{LOG_GROUP_OPTION, log_option};
use crate::text;

/// A digest of the request, but for its images.
pub(super) const DECLARED_TAG: &str = "ecsmith:declared";
/// A digest for each container, of the image that the manifest gave it.
pub(super) const IMAGE_TAG: &str = "ecsmith:image";
pub(super) const COMMAND_TAG: &str = "ecsmith:command";
/// A digest of the members that the API model lacks, if there are any.
pub(super) const RAW_TAG: &str = "ecsmith:raw";
/// The number of the last revision that had worked when this one was made.
pub(super) const PREVIOUS_TAG: &str = "ecsmith:previous";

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

    pub(crate) fn previous_arn(&self) -> Option<String> {
        Some(format!("{}:{}", self.arn().rsplit_once(':')?.0, self.tags.get(PREVIOUS_TAG)?))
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
    digest(&[text(&container.name), text(&container.image)], 10)
}

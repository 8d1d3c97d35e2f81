//! The EFS volumes of a task definition.

use ecsmith_aws::ecs;

use super::Revision;

/// The members of a volume that hold ids, as a plan's paths spell them.
pub const ID_MEMBERS: [&str; 2] = ["fileSystemId", "accessPointId"];

/// A fragment of ECS's words for a mount that failed, and its fix.
pub(crate) const REFUSED: (&str, &str) = (
    "access denied by server",
    "let the task role mount the file system, with `elasticfilesystem:ClientMount`",
);
pub(crate) const UNREACHED: (&str, &str) = (
    "EFS",
    "the file system needs a mount target in each of the task's zones, whose group admits the task on port 2049",
);

impl Revision {
    /// The file systems and access points that its tasks mount.
    pub fn storage(&self) -> impl Iterator<Item = &String> {
        let volumes = self.definition.volumes.iter().filter_map(|it| it.efs_volume_configuration.as_ref());
        volumes.flat_map(|efs| {
            efs.authorization_config.iter().flat_map(|it| &it.access_point_id).chain(&efs.file_system_id)
        })
    }
}

/// As [`Revision::storage`], for a request whose blanks are to be filled.
pub fn storage_ids(request: &mut ecs::RegisterTaskDefinition) -> impl Iterator<Item = &mut String> {
    let volumes = request.volumes.to_mut().iter_mut().filter_map(|it| it.efs_volume_configuration.as_mut());
    volumes.flat_map(|efs| {
        let points = efs.authorization_config.iter_mut().flat_map(|it| &mut it.access_point_id);
        points.chain(&mut efs.file_system_id)
    })
}

//! What a task's role must allow for it to mount a file system.

use ecsmith_aws::ecs;
use ecsmith_ecs::{Site, text};
use serde_json::json;

use crate::iam::{Policy, Purpose};

pub(super) const MOUNT: Purpose = Purpose("MountEfs");
pub(super) const MOUNT_AS_ROOT: Purpose = Purpose("MountEfsAsRoot");

/// What ECS does with the task role on the task's behalf.
pub fn to_run(site: &Site, definition: &ecs::RegisterTaskDefinition) -> Policy {
    let mut policy = Policy::default();
    for volume in &definition.volumes {
        let Some(efs) = &volume.efs_volume_configuration else { continue };
        let access = efs.authorization_config.clone().unwrap_or_default();
        if access.iam != Some(ecs::EFSAuthorizationConfigIAM::Enabled) {
            continue;
        }
        let mut mounts =
            definition.container_definitions.iter().flat_map(|container| &container.mount_points);
        let writes = mounts.any(|mount| mount.source_volume == volume.name && mount.read_only != Some(true));
        let mut actions = vec!["elasticfilesystem:ClientMount"];
        actions.extend(writes.then_some("elasticfilesystem:ClientWrite"));
        let arn = |kind: &str, id: &str| site.arn("elasticfilesystem", &format!("{kind}/{id}"));
        let file_system = arn("file-system", text(&efs.file_system_id));
        if let Some(id) = &access.access_point_id {
            let through =
                json!({"StringEquals": {"elasticfilesystem:AccessPointArn": arn("access-point", id)}});
            policy.allow_if(MOUNT, &actions, &file_system, through);
        } else {
            actions.extend(writes.then_some("elasticfilesystem:ClientRootAccess"));
            policy.allow(MOUNT, &actions, &file_system);
        }
    }
    policy
}

impl Policy {
    /// Lets it use as root those of its file systems that it mounts through this access point.
    pub(crate) fn allow_root_through(&mut self, access_point: &str) {
        let mounts = self.grants().filter(|(purpose, _, it)| {
            let through = it["Condition"]["StringEquals"]["elasticfilesystem:AccessPointArn"].as_str();
            *purpose == MOUNT && through.is_some_and(|arn| arn.ends_with(access_point))
        });
        for mut statement in Vec::from_iter(mounts.map(|(.., statement)| statement.clone())) {
            statement["Action"] = "elasticfilesystem:ClientRootAccess".into();
            self.grant(MOUNT_AS_ROOT, None, statement);
        }
    }
}

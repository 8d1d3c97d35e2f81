//! A task's EFS and EBS volumes.

use ecsmith_aws::ecs as api;

use super::Obstacle;
use crate::context::Cx;
use crate::ecs::Ecs;
use crate::ecs::tasks::{Status, Task};
use crate::efs::mounting::{self, Mount};
use crate::text::text;

/// A volume that no container uses is mounted all the same.
fn mounts(definition: &api::TaskDefinition) -> impl Iterator<Item = Mount<'_>> {
    definition.volumes.iter().filter_map(|volume| {
        let efs = volume.efs_volume_configuration.as_ref()?;
        let access = efs.authorization_config.as_ref();
        let by_role =
            access.is_some_and(|access| access.iam == Some(api::EFSAuthorizationConfigIAM::Enabled));
        let mut points =
            definition.container_definitions.iter().flat_map(|container| &container.mount_points);
        Some(Mount {
            file_system: text(&efs.file_system_id),
            access_point: access.map(|access| text(&access.access_point_id)).filter(|id| !id.is_empty()),
            directory: text(&efs.root_directory),
            role: definition.task_role_arn.as_deref().filter(|_| by_role),
            is_encrypted: efs.transit_encryption == Some(api::EFSTransitEncryption::Enabled),
            writable: points.any(|point| point.source_volume == volume.name && point.read_only != Some(true)),
        })
    })
}

impl Ecs {
    /// The EFS mounts of the tasks whose containers have started and not yet ended.
    pub fn mounts(&self) -> impl Iterator<Item = (&Task, Mount<'_>)> {
        let running =
            self.live_tasks().filter(|task| task.times.pulled.is_some() && task.status <= Status::Stopping);
        running
            .filter_map(|task| Some((task, &self.revision(&task.definition)?.definition)))
            .flat_map(|(task, definition)| mounts(definition).map(move |mount| (task, mount)))
    }
}

/// Guide, "Best practices for using Amazon EFS volumes with Amazon ECS": a task with an interface of its own
/// mounts through that, and any other through its host's. Reported text.
pub fn check_file_systems(cx: &Cx, task: &Task, definition: &api::TaskDefinition) -> Result<(), Obstacle> {
    let Some(client) = cx.ec2.interfaces.get(&task.interface) else { return Ok(()) };
    mounts(definition).try_for_each(|mount| mounting::check(cx, client, &mount)).map_err(|output| {
        Obstacle::Refused(format!(
            "ResourceInitializationError: failed to invoke EFS utils commands to set up EFS volumes: stderr: \
             {output} : unsuccessful EFS utils command execution"
        ))
    })
}

/// Guide, "Status reasons for Amazon EBS volume attachment to Amazon ECS tasks": a role that lacks a
/// permission gets the same words as one that cannot be assumed.
pub fn check_volume_role(cx: &Cx, task: &Task) -> Result<(), String> {
    let Some(role) = &task.volume_role else { return Ok(()) };
    let (arn, volume) = (task.arn(&cx.env), cx.env.arn("ec2", "volume/*"));
    let context = [
        ("aws:RequestTag/AmazonECSManaged", "true"),
        ("aws:RequestTag/AmazonECSCreated", &arn),
        ("aws:ResourceTag/AmazonECSManaged", "true"),
        ("aws:ResourceTag/AmazonECSCreated", &arn),
        ("ec2:CreateAction", "CreateVolume"),
    ];
    let may = |action: &&str| cx.iam.allows_given(&cx.env, role, action, &volume, &context);
    if cx.iam.trusts(&cx.env, role, "ecs.amazonaws.com", Some(&arn))
        && ["ec2:CreateVolume", "ec2:CreateTags", "ec2:AttachVolume"].iter().all(may)
    {
        return Ok(());
    }
    Err(format!(
        "ECS was unable to assume the configured ECS Infrastructure Role '{role}'. Please verify that the \
         role being passed has the proper trust relationship with Amazon ECS"
    ))
}

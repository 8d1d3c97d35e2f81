//! What RegisterTaskDefinition refuses in volumes and mount points.
//!
//! Model: Volume and the shapes under it. Reported texts.

use ecsmith_aws::ecs::{self as api, TaskDefinition};

use super::containers::check_range;
use crate::ecs::{CLIENT, check_enum, is_valid_name};
use crate::refusal::Reply;
use crate::text::{first_duplicate, text};

pub fn types(volume: &api::Volume) -> usize {
    let types = [
        volume.host.is_some(),
        volume.docker_volume_configuration.is_some(),
        volume.efs_volume_configuration.is_some(),
        volume.s3files_volume_configuration.is_some(),
        volume.fsx_windows_file_server_volume_configuration.is_some(),
        volume.configured_at_launch == Some(true),
    ];
    types.into_iter().filter(|&set| set).count()
}

pub fn check(task: &TaskDefinition) -> Reply<()> {
    task.volumes.iter().try_for_each(|volume| check_volume(task, volume))?;
    let distinct = first_duplicate(task.volumes.iter().map(|volume| &volume.name)).is_none();
    ensure!(distinct, CLIENT, "Volume names must be unique.");
    let at_launch = task.volumes.iter().filter(|volume| volume.configured_at_launch == Some(true));
    ensure!(at_launch.count() <= 1, CLIENT, "Only one volume can be configured at launch.");
    for mount in task.container_definitions.iter().flat_map(|container| &container.mount_points) {
        let known = task.volumes.iter().any(|volume| volume.name == mount.source_volume);
        ensure!(known, CLIENT, "Unknown volume '{}'.", text(&mount.source_volume));
        ensure!(
            !text(&mount.container_path).is_empty(),
            CLIENT,
            "A mount point's 'containerPath' cannot be null or blank."
        );
    }
    Ok(())
}

fn check_volume(task: &TaskDefinition, volume: &api::Volume) -> Reply<()> {
    ensure!(is_valid_name(text(&volume.name)), CLIENT, "Volume name contains invalid characters.");
    ensure!(
        types(volume) <= 1,
        CLIENT,
        "When the volume parameter is specified, only one volume configuration type should be used."
    );
    if let Some(docker) = &volume.docker_volume_configuration {
        check_enum("scope", docker.scope.as_ref(), api::Scope::VALUES)?;
        ensure!(
            docker.autoprovision != Some(true) || docker.scope == Some(api::Scope::Shared),
            CLIENT,
            "The 'autoprovision' setting is only supported for volumes with a shared scope."
        );
    }
    if let Some(fsx) = &volume.fsx_windows_file_server_volume_configuration {
        let access = fsx.authorization_config.clone().unwrap_or_default();
        let required =
            [&fsx.file_system_id, &fsx.root_directory, &access.credentials_parameter, &access.domain];
        ensure!(
            required.iter().all(|member| !text(member).is_empty()) && task.execution_role_arn.is_some(),
            CLIENT,
            "An FSx for Windows File Server volume needs a fileSystemId, a rootDirectory, a \
             credentialsParameter, a domain and an 'executionRoleArn'."
        );
    }
    volume.efs_volume_configuration.as_ref().map_or(Ok(()), |efs| check_efs(task, efs))
}

fn check_efs(task: &TaskDefinition, efs: &api::EFSVolumeConfiguration) -> Reply<()> {
    let access = efs.authorization_config.clone().unwrap_or_default();
    ensure!(!text(&efs.file_system_id).is_empty(), CLIENT, "An EFS volume's 'fileSystemId' cannot be blank.");
    check_enum("transitEncryption", efs.transit_encryption.as_ref(), api::EFSTransitEncryption::VALUES)?;
    check_enum("iam", access.iam.as_ref(), api::EFSAuthorizationConfigIAM::VALUES)?;
    check_range(efs.transit_encryption_port, "transitEncryptionPort", 0..=65_535)?;
    let by_role = access.iam == Some(api::EFSAuthorizationConfigIAM::Enabled);
    let by_access_point = !text(&access.access_point_id).is_empty();
    let encrypted = efs.transit_encryption == Some(api::EFSTransitEncryption::Enabled);
    ensure!(
        encrypted || !(by_role || by_access_point),
        CLIENT,
        "EFS IAM authorization and access points require TransitEncryption to be enabled."
    );
    ensure!(
        encrypted || efs.transit_encryption_port.is_none_or(|port| port == 0),
        CLIENT,
        "A transit encryption port requires TransitEncryption to be enabled."
    );
    ensure!(!by_role || task.task_role_arn.is_some(), CLIENT, "EFS IAM authorization requires a task role.");
    ensure!(
        !by_access_point || matches!(text(&efs.root_directory), "" | "/"),
        CLIENT,
        "When using an EFS access point, the root directory must either be set to \"/\" or be omitted."
    );
    Ok(())
}

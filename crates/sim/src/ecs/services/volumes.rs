//! The EBS volume that a service gives each of its tasks.
//!
//! Model: ServiceManagedEBSVolumeConfiguration. Guide: "Use Amazon EBS volumes with Amazon ECS".

use ecsmith_aws::{Service, ecs as api};

use super::Release;
use crate::context::Cx;
use crate::ecs::{INVALID, check_enum};
use crate::refusal::Reply;
use crate::text::text;

pub fn read(
    cx: &Cx,
    volumes: &[api::ServiceVolumeConfiguration],
) -> Reply<Vec<api::ServiceVolumeConfiguration>> {
    ensure!(volumes.len() <= 1, INVALID, "volumeConfigurations can have at most 1 item.");
    for volume in volumes {
        let Some(ebs) = &volume.managed_ebs_volume else {
            refuse!(INVALID, "managedEBSVolume must be specified.")
        };
        ensure!(text(&ebs.role_arn).starts_with("arn:"), INVALID, "roleArn must be the ARN of a role.");
        cx.env.authorize(Service::Ecs, "iam:PassRole")?;
        check_enum("filesystemType", ebs.filesystem_type.as_ref(), api::TaskFilesystemType::VALUES)?;
        check_disk(ebs)?;
    }
    Ok(volumes.to_vec())
}

fn kind(ebs: &api::ServiceManagedEBSVolumeConfiguration) -> &str {
    ebs.volume_type.as_deref().unwrap_or("gp2")
}

/// The upper limits are EBS's own, which the model's text lags behind: EBS's guide, "Amazon EBS volume
/// types".
fn check_disk(ebs: &api::ServiceManagedEBSVolumeConfiguration) -> Reply<()> {
    let kind = kind(ebs);
    let (sizes, iops) = match kind {
        "gp2" => (1..=16_384, None),
        "gp3" => (1..=65_536, Some(3000..=80_000)),
        "io1" => (4..=16_384, Some(100..=64_000)),
        "io2" => (4..=65_536, Some(100..=256_000)),
        "st1" | "sc1" => (125..=16_384, None),
        "standard" => (1..=1024, None),
        _ => refuse!(INVALID, "volumeType should be one of [gp2,gp3,io1,io2,st1,sc1,standard]"),
    };
    let rules = [
        (
            ebs.size_in_gi_b.is_some() || ebs.snapshot_id.is_some(),
            "sizeInGiB or snapshotId must be specified",
        ),
        (ebs.size_in_gi_b.is_none_or(|size| sizes.contains(&size)), "sizeInGiB is out of range"),
        (ebs.iops.is_some() || !kind.starts_with("io"), "iops must be specified"),
        (ebs.iops.is_none() || iops.is_some(), "iops is not supported"),
        (ebs.iops.zip(iops).is_none_or(|(given, range)| range.contains(&given)), "iops is out of range"),
        (ebs.throughput.is_none() || kind == "gp3", "throughput is not supported"),
        (ebs.throughput.is_none_or(|rate| (125..=2000).contains(&rate)), "throughput is out of range"),
        (
            ebs.volume_initialization_rate.is_none() || ebs.snapshot_id.is_some(),
            "volumeInitializationRate needs a snapshotId",
        ),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, rule)) => refuse!(INVALID, "{rule} for a volume of type {kind}."),
        None => Ok(()),
    }
}

/// The first text is reported.
pub fn check(definition: &api::TaskDefinition, release: &Release, daemon: bool) -> Reply<()> {
    let awaited: Vec<_> =
        definition.volumes.iter().filter(|volume| volume.configured_at_launch == Some(true)).collect();
    for given in &release.volumes {
        ensure!(
            awaited.iter().any(|volume| volume.name == given.name),
            INVALID,
            "Volume configuration provided but no matching configuredAtLaunch volume found in task \
             definition."
        );
        ensure!(!daemon, INVALID, "The daemon scheduling strategy does not support volume configurations.");
        let magnetic = given.managed_ebs_volume.as_ref().is_some_and(|ebs| kind(ebs) == "standard");
        ensure!(
            !(magnetic && release.on_fargate()),
            INVALID,
            "Fargate does not support the standard volume type."
        );
    }
    ensure!(
        awaited.len() <= release.volumes.len(),
        INVALID,
        "The task definition has a configuredAtLaunch volume, but no volume configuration was provided."
    );
    Ok(())
}

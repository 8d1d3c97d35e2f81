//! A task definition's volumes, and a service's disks, as keys.

use serde_json::{Value, json};

use super::container::{container_key, secrets};
use crate::json::{Json, entry};

pub(super) fn volumes(list: Value) -> Value {
    list.items().into_iter().map(|volume| (container_key(&volume["name"]), volume_keys(volume))).collect()
}

fn volume_keys(mut from: Value) -> Value {
    let mut keys = json!({});
    keys.put("host", from.pull("host.sourcePath"));
    let mut docker = from.pull("dockerVolumeConfiguration");
    if docker.is_object() {
        *entry(&mut keys, "docker") = json!({});
        keys.put("docker.scope", docker.pull("scope").unless("task"));
        keys.put("docker.autoprovision", docker.pull("autoprovision").unless(false));
        keys.put("docker.driver", docker.pull("driver").unless("local"));
        keys.put("docker.driver_opts", docker.pull("driverOpts"));
        keys.put("docker.labels", docker.pull("labels"));
    }
    let mut efs = from.pull("efsVolumeConfiguration");
    if efs.is_object() {
        keys.put("efs.id", efs.pull("fileSystemId"));
        keys.put("efs.path", efs.pull("rootDirectory").unless("/"));
        keys.put("efs.transit_encryption", efs["transitEncryption"] == "ENABLED");
        keys.put("efs.transit_encryption_port", efs.pull("transitEncryptionPort").unless(0));
        keys.put("efs.access_point", efs.pull("authorizationConfig.accessPointId"));
        keys.put("efs.iam", efs["authorizationConfig"]["iam"] == "ENABLED");
    }
    let mut fsx = from.pull("fsxWindowsFileServerVolumeConfiguration");
    if fsx.is_object() {
        let credentials =
            json!({"name": "it", "valueFrom": fsx.pull("authorizationConfig.credentialsParameter")});
        keys.put("fsx.id", fsx.pull("fileSystemId"));
        keys.put("fsx.path", fsx.pull("rootDirectory"));
        keys.put("fsx.domain", fsx.pull("authorizationConfig.domain"));
        keys.put("fsx.credentials", secrets(credentials).pull("it"));
    }
    // A service says how large, and ECS's smallest stands in until one does.
    if from["configuredAtLaunch"].is_on() {
        keys.put("ebs.size", 1);
    }
    // Compose's named volumes ask for a file system of the stack's own.
    keys.put("efs", from.pull("efs"));
    keys
}

/// Returns what has no key.
pub(super) fn disks(configurations: Value, keys: &mut Value) -> Value {
    let mut rest = json!({});
    for mut from in configurations.items() {
        let (mut disk, mut ebs) = (from.pull("managedEBSVolume"), json!({}));
        let members = [
            ("sizeInGiB", "size"),
            ("volumeType", "type"),
            ("iops", "iops"),
            ("throughput", "throughput"),
            ("kmsKeyId", "kms_key"),
            ("snapshotId", "snapshot"),
            ("filesystemType", "filesystem"),
        ];
        members.into_iter().for_each(|(member, key)| ebs.put(key, disk.pull(member)));
        keys.put("iam.infrastructure_role", disk.pull("roleArn"));
        disk.pull("encrypted");
        *entry(entry(keys, "volumes"), &from["name"].text()) = json!({"ebs": ebs});
        rest.put("managedEBSVolume", disk);
    }
    rest
}

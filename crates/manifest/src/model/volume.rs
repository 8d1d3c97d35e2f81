//! `volumes.NAME`. Each has exactly one type.

use std::collections::BTreeMap;

use super::Secret;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Volume {
    /// `{}`: empty when the task starts, and gone when it stops.
    Scratch,
    Host(String),
    Docker(DockerVolume),
    /// `efs` without an `id`.
    NewEfs(NewEfs),
    ExistingEfs(ExistingEfs),
    Fsx(Fsx),
    Ebs(Ebs),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DockerVolume {
    /// `scope: shared`, where the default is `task`.
    pub is_shared: bool,
    pub autoprovision: Option<bool>,
    pub driver: Option<String>,
    pub driver_opts: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewEfs {
    /// Volumes with the same name share a file system. Left out, it is `SERVICE.VOLUME`, for the
    /// service that declares the volume rather than one that inherits it.
    pub name: String,
    /// The user and the group that every file operation is made as.
    pub owner: Option<(u32, u32)>,
    pub path: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExistingEfs {
    pub id: String,
    pub access_point: Option<String>,
    pub path: Option<String>,
    pub iam: Option<bool>,
    pub transit_encryption: Option<bool>,
    pub transit_encryption_port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fsx {
    pub id: String,
    pub path: String,
    pub credentials: Secret,
    pub domain: String,
}

/// A disk that ECS makes for each task.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ebs {
    /// GiB. It or `snapshot` is set.
    pub size: Option<u32>,
    pub snapshot: Option<String>,
    /// The key `type`, such as `gp3`.
    pub volume_type: Option<String>,
    pub iops: Option<u32>,
    /// MiB a second.
    pub throughput: Option<u32>,
    pub kms_key: Option<String>,
    /// `xfs`, `ext3`, `ext4` or `ntfs`.
    pub filesystem: Option<String>,
}

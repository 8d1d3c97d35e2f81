//! File systems that the world declares.

use std::collections::BTreeMap;

use ecsmith_aws::efs as api;
use serde::{Deserialize, Serialize};

use super::{INVALID, Life, access_points, file_systems, is_id, mount_targets};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::world::values;

/// An entry of the world's `existing.file_systems`, under its id.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    /// Each gets a mount target.
    subnets: Vec<String>,
    security_groups: Vec<String>,
    /// By id.
    #[serde(deserialize_with = "values::entries")]
    access_points: BTreeMap<String, ExistingAccessPoint>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExistingAccessPoint {
    path: Option<String>,
    /// As `UID:GID`.
    owner: Option<String>,
}

pub fn install(cx: &mut Cx, id: &str, declared: &Existing) -> Reply<()> {
    ensure!(is_id(id, "fs-"), INVALID, "a file system's id is fs- and 8 to 40 hexadecimal digits");
    let (now, named) = (cx.env.now, || Some(id.to_owned()));
    let request = api::CreateFileSystem { creation_token: named(), ..Default::default() };
    let system = file_systems::add(cx, id.to_owned(), request)?;
    (system.life, system.directories) = (Life::AvailableAt(now), None);
    for subnet in &declared.subnets {
        let request = api::CreateMountTarget {
            file_system_id: named(),
            subnet_id: Some(subnet.clone()),
            security_groups: declared.security_groups.clone().into(),
            ..Default::default()
        };
        mount_targets::create(cx, request)?;
    }
    for (point_id, point) in &declared.access_points {
        ensure!(
            is_id(point_id, "fsap-"),
            INVALID,
            "an access point's id is fsap- and 8 to 40 hexadecimal digits"
        );
        let request = api::CreateAccessPoint {
            client_token: Some(point_id.clone()),
            file_system_id: named(),
            posix_user: point.owner.as_deref().map(user).transpose()?,
            root_directory: Some(api::RootDirectory { path: point.path.clone(), creation_info: None }),
            ..Default::default()
        };
        access_points::add(cx, point_id.clone(), request)?;
    }
    Ok(())
}

fn user(owner: &str) -> Reply<api::PosixUser> {
    match owner.split_once(':').map(|(uid, gid)| (uid.parse(), gid.parse())) {
        Some((Ok(uid), Ok(gid))) => {
            Ok(api::PosixUser { uid: Some(uid), gid: Some(gid), ..Default::default() })
        }
        _ => refuse!(INVALID, "{owner:?} is not an owner, such as \"1000:1000\""),
    }
}

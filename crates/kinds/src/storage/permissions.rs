//! The IAM actions that file systems need.

use super::existing::FileSystem;
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    let has_own = !grants.desired.storage.file_systems.is_empty();
    match access {
        Access::Outputs => {
            grants.allow_anywhere(
                actions!(efs: DescribeAccessPoints DescribeMountTargetSecurityGroups DescribeMountTargets),
            );
            grants.allow_anywhere(["ec2:DescribeNetworkInterfaceAttribute"]);
        }
        Access::Plan => {
            let all = [grants.arn("elasticfilesystem", "*")];
            grants.allow(actions!(efs: DescribeFileSystems), &all);
            if has_own || grants.existing.has::<FileSystem>() {
                grants.allow(
                    actions!(efs: DescribeAccessPoints DescribeFileSystemPolicy
                DescribeMountTargetSecurityGroups DescribeMountTargets),
                    all,
                );
                grants.allow_anywhere(["ec2:DescribeNetworkInterfaceAttribute"]);
            }
        }
        Access::Write => {
            if has_own {
                grants.allow_making(actions!(efs: CreateFileSystem), ["*"]);
                grants.allow_tagging_as_made(actions!(efs: TagResource));
                let changes = actions!(efs: CreateAccessPoint CreateMountTarget DeleteAccessPoint DeleteFileSystem
                DeleteFileSystemPolicy DeleteMountTarget ModifyMountTargetSecurityGroups
                PutFileSystemPolicy TagResource UntagResource);
                grants.allow_on_own(changes);
                grants.allow(
                    actions!(ec2: CreateNetworkInterface; "ec2:ModifyNetworkInterfaceAttribute"),
                    [grants.arn("ec2", "*")],
                );
                grants.allow_linked_role("elasticfilesystem.amazonaws.com");
            }
        }
        Access::Follow | Access::Release => {}
    }
}

//! Permissions, storage, settings and monitoring.

use super::{Listing, PLAIN};

pub(super) const SERVICES: &[Listing] = &[
    Listing { name: "cloudformation", operations: &["DescribeStacks"], ..PLAIN },
    Listing {
        name: "cloudwatch",
        operations: &["DescribeAlarms"],
        iam_prefix: Some("cloudwatch"),
        batches: &[("DescribeAlarms", "AlarmNames", 100)],
        ..PLAIN
    },
    Listing {
        name: "efs",
        operations: &[
            "CreateAccessPoint",
            "CreateFileSystem",
            "CreateMountTarget",
            "DeleteAccessPoint",
            "DeleteFileSystem",
            "DeleteFileSystemPolicy",
            "DeleteMountTarget",
            "DescribeAccessPoints",
            "DescribeFileSystemPolicy",
            "DescribeFileSystems",
            "DescribeMountTargetSecurityGroups",
            "DescribeMountTargets",
            "ModifyMountTargetSecurityGroups",
            "PutFileSystemPolicy",
            "TagResource",
            "UntagResource",
            "UpdateFileSystem",
        ],
        ..PLAIN
    },
    Listing {
        name: "iam",
        operations: &[
            "AddRoleToInstanceProfile",
            "AttachRolePolicy",
            "CreateInstanceProfile",
            "CreateRole",
            "CreateServiceLinkedRole",
            "DeleteInstanceProfile",
            "DeleteRole",
            "DeleteRolePermissionsBoundary",
            "DeleteRolePolicy",
            "DetachRolePolicy",
            "GetInstanceProfile",
            "GetPolicy",
            "GetRole",
            "GetRolePolicy",
            "ListAttachedRolePolicies",
            "ListInstanceProfiles",
            "ListInstanceProfilesForRole",
            "ListRolePolicies",
            "ListRoles",
            "PutRolePermissionsBoundary",
            "PutRolePolicy",
            "RemoveRoleFromInstanceProfile",
            "SimulatePrincipalPolicy",
            "TagInstanceProfile",
            "TagRole",
            "UntagInstanceProfile",
            "UntagRole",
            "UpdateAssumeRolePolicy",
        ],
        ..PLAIN
    },
    Listing { name: "kms", operations: &["DescribeKey"], ..PLAIN },
    Listing {
        name: "logs",
        operations: &[
            "CreateLogGroup",
            "DeleteLogGroup",
            "DeleteRetentionPolicy",
            "DescribeLogGroups",
            "FilterLogEvents",
            "GetLogEvents",
            "ListTagsForResource",
            "PutRetentionPolicy",
            "TagResource",
            "UntagResource",
        ],
        ..PLAIN
    },
    Listing { name: "pricing", operations: &["GetProducts"], ..PLAIN },
    Listing { name: "secretsmanager", operations: &["DescribeSecret"], ..PLAIN },
    Listing { name: "service-quotas", operations: &["GetServiceQuota"], ..PLAIN },
    Listing {
        name: "ssm",
        operations: &[
            "DeleteParameter",
            "DescribeParameters",
            "GetParameter",
            "GetParametersByPath",
            "PutParameter",
            "StartSession",
        ],
        ..PLAIN
    },
    Listing { name: "sts", operations: &["GetCallerIdentity"], ..PLAIN },
];

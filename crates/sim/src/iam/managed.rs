//! The AWS managed policies that the account knows.

use serde_json::json;

use super::NOT_FOUND;
use super::policy::Policy;
use crate::context::Env;
use crate::refusal::{Refusal, Reply};
use crate::text::last_segment;

const HOST: &str = "service-role/AmazonEC2ContainerServiceforEC2Role";
const INFRASTRUCTURE: &str = "AmazonECSInfrastructureRolePolicyForManagedInstances";

/// AWS Managed Policy Reference: each policy's path, and those of its grants that a task or a host can need.
const POLICIES: &[(&str, &[&str])] = &[
    ("AdministratorAccess", &["*"]),
    ("PowerUserAccess", &["ecr:*", "logs:*"]),
    ("ReadOnlyAccess", &["ecr:BatchCheck*", "ecr:BatchGet*", "ecr:Get*"]),
    ("AmazonEC2ContainerRegistryReadOnly", &["ecr:BatchCheck*", "ecr:BatchGet*", "ecr:Get*"]),
    ("AmazonS3ReadOnlyAccess", &["s3:Get*", "s3:List*"]),
    ("CloudWatchLogsFullAccess", &["logs:*"]),
    (
        "AmazonSSMManagedInstanceCore",
        &[
            "ssm:GetParameter",
            "ssm:GetParameters",
            "ssm:UpdateInstanceInformation",
            "ssmmessages:*",
            "ec2messages:*",
        ],
    ),
    (
        "CloudWatchAgentServerPolicy",
        &["cloudwatch:PutMetricData", "ec2:DescribeTags", "logs:CreateLog*", "logs:PutLogEvents"],
    ),
    (
        HOST,
        &[
            "ec2:DescribeTags",
            "ecs:CreateCluster",
            "ecs:DeregisterContainerInstance",
            "ecs:DiscoverPollEndpoint",
            "ecs:Poll",
            "ecs:RegisterContainerInstance",
            "ecs:StartTelemetrySession",
            "ecs:UpdateContainerInstancesState",
            "ecs:Submit*",
            "ecr:GetAuthorizationToken",
            "ecr:BatchCheckLayerAvailability",
            "ecr:GetDownloadUrlForLayer",
            "ecr:BatchGetImage",
            "logs:CreateLogStream",
            "logs:PutLogEvents",
        ],
    ),
    (
        "AmazonECSInstanceRolePolicyForManagedInstances",
        &[
            "ecs:DiscoverPollEndpoint",
            "ecs:RegisterContainerInstance",
            "ecs:Poll",
            "ecs:StartTelemetrySession",
            "ecs:PutSystemLogEvents",
            "ecs:SubmitAttachmentStateChanges",
            "ecs:SubmitTaskStateChange",
        ],
    ),
    (
        INFRASTRUCTURE,
        &[
            "ec2:CreateLaunchTemplate*",
            "ec2:CreateFleet",
            "ec2:RunInstances",
            "ec2:CreateTags",
            "ec2:Describe*",
        ],
    ),
    (
        "service-role/AmazonECSTaskExecutionRolePolicy",
        &[
            "ecr:GetAuthorizationToken",
            "ecr:BatchCheckLayerAvailability",
            "ecr:GetDownloadUrlForLayer",
            "ecr:BatchGetImage",
            "logs:CreateLogStream",
            "logs:PutLogEvents",
        ],
    ),
];

/// The grants that hold only for some resources or requests.
fn narrow_grant(policy: &str) -> Option<Policy> {
    let statement = match policy {
        HOST => json!({"Effect": "Allow", "Action": "ecs:TagResource", "Resource": "*",
            "Condition": {"StringEquals": {"ecs:CreateAction":
                ["CreateCluster", "RegisterContainerInstance"]}}}),
        INFRASTRUCTURE => json!({"Effect": "Allow", "Action": "iam:PassRole",
            "Resource": "arn:*:iam::*:role/ecsInstanceRole*",
            "Condition": {"StringLike": {"iam:PassedToService": "ec2.*"}}}),
        _ => return None,
    };
    Policy::identity(&json!({"Statement": statement}).to_string()).ok()
}

pub fn find(env: &Env, arn: &str) -> Reply<Policy> {
    ensure!(arn.starts_with("arn:") && arn.contains(":policy/"), "InvalidInput", "ARN {arn} is not valid.");
    let path = arn.strip_prefix(&format!("arn:{}:iam::aws:policy/", env.partition.as_str()));
    match (path, POLICIES.iter().find(|(known, _)| last_segment(known) == last_segment(arn))) {
        (Some(path), Some((known, actions))) if path == *known => {
            Ok(narrow_grant(known).into_iter().fold(Policy::allowing_everywhere(actions), Policy::and))
        }
        (Some(_), None) => Err(Refusal::not_simulated(format_args!("the managed policy {arn}"))),
        _ => refuse!(NOT_FOUND, "Policy {arn} does not exist or is not attachable."),
    }
}

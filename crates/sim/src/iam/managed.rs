//! The AWS managed policies that the account knows.

use super::NOT_FOUND;
use super::policy::Policy;
use crate::context::Env;
use crate::refusal::{Refusal, Reply};
use crate::text::last_segment;

/// AWS Managed Policy Reference: each policy's path, and those of its grants that a task can need to start.
const POLICIES: &[(&str, &[&str])] = &[
    ("AdministratorAccess", &["*"]),
    ("PowerUserAccess", &["ecr:*", "logs:*"]),
    ("ReadOnlyAccess", &["ecr:BatchCheck*", "ecr:BatchGet*", "ecr:Get*"]),
    ("AmazonEC2ContainerRegistryReadOnly", &["ecr:BatchCheck*", "ecr:BatchGet*", "ecr:Get*"]),
    ("AmazonS3ReadOnlyAccess", &["s3:Get*", "s3:List*"]),
    ("CloudWatchLogsFullAccess", &["logs:*"]),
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

pub fn find(env: &Env, arn: &str) -> Reply<Policy> {
    ensure!(arn.starts_with("arn:") && arn.contains(":policy/"), "InvalidInput", "ARN {arn} is not valid.");
    let path = arn.strip_prefix(&format!("arn:{}:iam::aws:policy/", env.partition.as_str()));
    match (path, POLICIES.iter().find(|(known, _)| last_segment(known) == last_segment(arn))) {
        (Some(path), Some((known, actions))) if path == *known => Ok(Policy::allowing_everywhere(actions)),
        (Some(_), None) => Err(Refusal::not_simulated(format_args!("the managed policy {arn}"))),
        _ => refuse!(NOT_FOUND, "Policy {arn} does not exist or is not attachable."),
    }
}

//! The AWS managed policies that the account knows.

use serde_json::json;

use super::NOT_FOUND;
use super::policy::Policy;
use crate::context::Env;
use crate::refusal::{Refusal, Reply};
use crate::text::last_segment;

const HOST: &str = "service-role/AmazonEC2ContainerServiceforEC2Role";
const INFRASTRUCTURE: &str = "AmazonECSInfrastructureRolePolicyForManagedInstances";
const VOLUMES: &str = "service-role/AmazonECSInfrastructureRolePolicyForVolumes";
const CODE_DEPLOY: &str = "AWSCodeDeployRoleForECS";
const CODE_DEPLOY_LIMITED: &str = "AWSCodeDeployRoleForECSLimited";
const EVENTS: &str = "service-role/AmazonEC2ContainerServiceEventsRole";
const POWER_USER: &str = "PowerUserAccess";
const CONNECT_TLS: &str =
    "service-role/AmazonECSInfrastructureRolePolicyForServiceConnectTransportLayerSecurity";

const SHIFTS_TRAFFIC: &[&str] = &[
    "ecs:DescribeServices",
    "ecs:CreateTaskSet",
    "ecs:UpdateServicePrimaryTaskSet",
    "ecs:DeleteTaskSet",
    "elasticloadbalancing:DescribeTargetGroups",
    "elasticloadbalancing:DescribeListeners",
    "elasticloadbalancing:DescribeRules",
    "elasticloadbalancing:ModifyListener",
    "elasticloadbalancing:ModifyRule",
    "cloudwatch:DescribeAlarms",
];

/// AWS Managed Policy Reference: each policy's path, and those of its grants that a task, a host or a
/// service can need.
const POLICIES: &[(&str, &[&str])] = &[
    ("AdministratorAccess", &["*"]),
    (POWER_USER, &[]),
    ("ReadOnlyAccess", &["ecr:BatchCheck*", "ecr:BatchGet*", "ecr:Get*", "s3:Get*", "s3:List*", "ssm:Get*"]),
    ("AmazonEC2ContainerRegistryReadOnly", &["ecr:BatchCheck*", "ecr:BatchGet*", "ecr:Get*"]),
    ("AmazonS3ReadOnlyAccess", &["s3:Get*", "s3:List*"]),
    ("AmazonS3FullAccess", &["s3:*"]),
    ("AmazonSQSFullAccess", &["sqs:*"]),
    ("AmazonSQSReadOnlyAccess", &["sqs:GetQueue*", "sqs:List*"]),
    ("AmazonSNSFullAccess", &["sns:*"]),
    ("AmazonSESFullAccess", &["ses:*"]),
    ("AmazonDynamoDBFullAccess", &["dynamodb:*"]),
    (
        "AmazonDynamoDBReadOnlyAccess",
        &["dynamodb:BatchGetItem", "dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan"],
    ),
    ("AmazonSSMReadOnlyAccess", &["ssm:Describe*", "ssm:Get*", "ssm:List*"]),
    ("SecretsManagerReadWrite", &["secretsmanager:*"]),
    ("AWSXRayDaemonWriteAccess", &["xray:PutTraceSegments", "xray:PutTelemetryRecords", "xray:GetSampling*"]),
    ("AmazonPrometheusRemoteWriteAccess", &["aps:RemoteWrite"]),
    ("AWSAppMeshEnvoyAccess", &["appmesh:StreamAggregatedResources"]),
    (
        "AmazonEC2ContainerRegistryPullOnly",
        &["ecr:GetAuthorizationToken", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
    ),
    ("AmazonElasticFileSystemClientReadOnlyAccess", &["elasticfilesystem:ClientMount"]),
    (
        "AmazonElasticFileSystemClientReadWriteAccess",
        &["elasticfilesystem:ClientMount", "elasticfilesystem:ClientWrite"],
    ),
    ("AmazonElasticFileSystemClientFullAccess", &["elasticfilesystem:Client*"]),
    (VOLUMES, &["ec2:DescribeVolumes", "ec2:DescribeAvailabilityZones", "ec2:DescribeInstances"]),
    (
        "AmazonECSInfrastructureRolePolicyForLoadBalancers",
        &[
            "elasticloadbalancing:DescribeListeners",
            "elasticloadbalancing:DescribeRules",
            "elasticloadbalancing:DescribeTargetGroups",
            "elasticloadbalancing:DescribeTargetHealth",
            "elasticloadbalancing:RegisterTargets",
            "elasticloadbalancing:DeregisterTargets",
            "elasticloadbalancing:ModifyListener",
            "elasticloadbalancing:ModifyRule",
        ],
    ),
    (CONNECT_TLS, &[]),
    (CODE_DEPLOY, SHIFTS_TRAFFIC),
    (CODE_DEPLOY_LIMITED, SHIFTS_TRAFFIC),
    (EVENTS, &["ecs:RunTask"]),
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
    let pass_to_tasks = |roles: &[&str]| {
        json!({"Effect": "Allow", "Action": "iam:PassRole", "Resource": roles,
            "Condition": {"StringLike": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}}})
    };
    let allow = |actions: &[&str], resource: &str| json!({"Effect": "Allow", "Action": actions, "Resource": resource});
    let if_managed = |actions: &[&str], tag: &str| {
        json!({"Effect": "Allow", "Action": actions, "Resource": "*",
            "Condition": {"StringEquals": {format!("aws:{tag}/AmazonECSManaged"): "true"}}})
    };
    let statement = match policy {
        POWER_USER => json!({"Effect": "Allow", "NotAction": ["iam:*", "organizations:*", "account:*"],
            "Resource": "*"}),
        VOLUMES => json!([
            if_managed(&["ec2:CreateVolume", "ec2:CreateTags"], "RequestTag"),
            if_managed(&["ec2:AttachVolume", "ec2:DetachVolume", "ec2:DeleteVolume"], "ResourceTag"),
        ]),
        CONNECT_TLS => json!([
            allow(&["secretsmanager:*"], "arn:*:secretsmanager:*:*:secret:ecs-sc!*"),
            if_managed(&["acm-pca:Get*", "acm-pca:Describe*", "acm-pca:IssueCertificate"], "ResourceTag"),
        ]),
        CODE_DEPLOY => {
            json!([
                pass_to_tasks(&["*"]),
                allow(&["lambda:InvokeFunction", "sns:Publish", "s3:GetObject*"], "*")
            ])
        }
        CODE_DEPLOY_LIMITED => json!([
            pass_to_tasks(&["arn:*:iam::*:role/ecsTaskExecutionRole", "arn:*:iam::*:role/ECSTaskExecution*"]),
            allow(&["lambda:InvokeFunction"], "arn:*:lambda:*:*:function:CodeDeployHook_*"),
        ]),
        EVENTS => json!([pass_to_tasks(&["*"]), {"Effect": "Allow", "Action": "ecs:TagResource",
            "Resource": "*", "Condition": {"StringEquals": {"ecs:CreateAction": "RunTask"}}}]),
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
    ensure!(arn.starts_with("arn:"), "ValidationError", "Invalid ARN:  Could not be parsed!");
    ensure!(arn.contains(":policy/"), "InvalidInput", "ARN {arn} is not valid.");
    let path = arn.strip_prefix(&format!("arn:{}:iam::aws:policy/", env.partition.as_str()));
    match (path, POLICIES.iter().find(|(known, _)| last_segment(known) == last_segment(arn))) {
        (Some(path), Some((known, actions))) if path == *known => {
            Ok(narrow_grant(known).into_iter().fold(Policy::allowing_everywhere(actions), Policy::and))
        }
        (Some(_), None) => Err(Refusal::not_simulated(format_args!("the managed policy {arn}"))),
        _ => refuse!(NOT_FOUND, "Policy {arn} does not exist or is not attachable."),
    }
}

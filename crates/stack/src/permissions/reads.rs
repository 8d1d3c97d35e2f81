//! What the commands read.

use ecsmith_manifest::Lookup;
use serde_json::json;

use super::Needs;
use super::document::Statements;

impl Needs<'_> {
    /// What it takes to find a service and to follow its release.
    pub(super) fn read_services(&self, policy: &mut Statements) {
        policy.allow("ssm", "GetParameter GetParametersByPath", self.parameters(&self.site.record_path()));
        policy.allow_anywhere("ecs", "DescribeTaskDefinition ListTaskDefinitionFamilies ListTaskDefinitions");
        // The cluster that has the stack's name is looked for even if the stack is on another.
        let clusters = [self.cluster_arn(), self.arn("ecs", format!("cluster/{}", self.site.cluster_name()))];
        let in_cluster = json!({"ArnLike": {"ecs:cluster": self.cluster_arn()}});
        policy.allow_if("ecs", "ListServices ListTasks", ["*".to_owned()], in_cluster);
        let inside = [
            clusters.into(),
            vec![self.in_cluster("task"), self.in_cluster("container-instance")],
            self.of_services("service", ""),
            self.of_services("service-deployment", "/*"),
            self.of_services("service-revision", "/*"),
        ];
        let reads = "DescribeClusters DescribeContainerInstances DescribeServiceDeployments \
            DescribeServiceRevisions DescribeServices DescribeTasks ListContainerInstances ListServiceDeployments";
        policy.allow("ecs", reads, inside.concat());
        let routes = "DescribeListeners DescribeRules DescribeTargetGroups DescribeTargetHealth";
        policy.allow_anywhere("elasticloadbalancing", routes);
        // Anyone's autoscaling may give a service its range.
        policy.allow_anywhere("application-autoscaling", "DescribeScalableTargets");
        // Composite alarms are described only to a caller who may describe them all.
        if !self.existing.alarms.named().is_empty() || !self.existing.deployment_groups.named().is_empty() {
            policy.allow_anywhere("cloudwatch", "DescribeAlarms");
        }
        policy.allow("ecr", "DescribeImages", [self.arn("ecr", "repository/*")]);
        policy.allow("iam", "SimulatePrincipalPolicy", [self.arn("iam", "role/*")]);
        if !self.codedeploy().is_empty() {
            policy.allow_anywhere("codedeploy", "GetDeploymentTarget ListDeploymentConfigs");
            let reads = "GetApplication GetDeployment GetDeploymentGroup ListDeployments ListTagsForResource";
            policy.allow("codedeploy", reads, self.codedeploy());
        }
    }

    pub(super) fn codedeploy(&self) -> Vec<String> {
        [self.applications("application", ""), self.applications("deploymentgroup", "/*")].concat()
    }

    /// A plan looks for every kind of thing, since the file may have dropped it.
    pub(super) fn read_the_rest(&self, policy: &mut Statements) {
        let network = "DescribeAddresses DescribeAvailabilityZones DescribeInstances DescribeInternetGateways \
            DescribeLaunchTemplates DescribeNatGateways DescribeNetworkInterfaces DescribeRouteTables \
            DescribeSecurityGroupRules DescribeSecurityGroups DescribeSubnets DescribeVpcEndpoints DescribeVpcs";
        policy.allow_anywhere("ec2", network);
        policy.allow("ec2", "DescribeVpcAttribute", [self.arn("ec2", "vpc/*")]);
        let balancing = "DescribeListenerCertificates DescribeLoadBalancerAttributes DescribeLoadBalancers \
            DescribeTags DescribeTargetGroupAttributes";
        policy.allow_anywhere("elasticloadbalancing", balancing);
        policy.allow_anywhere("autoscaling", "DescribeAutoScalingGroups");
        policy.allow_anywhere("ecs", "ListAccountSettings");
        policy.allow_anywhere("pricing", "GetProducts");
        policy.allow_anywhere("logs", "DescribeLogGroups");
        policy.allow("logs", "ListTagsForResource", [self.own_log_groups()]);
        policy.allow("ecr", "DescribeRepositories", [self.arn("ecr", "repository/*")]);
        policy.allow("ecr", "ListTagsForResource", [self.own_repositories()]);
        policy.allow_anywhere("iam", "ListInstanceProfiles ListRoles");
        // A role that does not exist yet has no path.
        policy.allow("iam", "GetRole", [self.arn("iam", "role/*")]);
        policy.allow(
            "iam",
            "GetRolePolicy ListAttachedRolePolicies ListRolePolicies",
            [self.own_iam("role")],
        );
        policy.allow("elasticfilesystem", "DescribeFileSystems", [self.arn("elasticfilesystem", "*")]);
        self.read_features(policy);
        self.read_what_exists(policy);
        self.known.lookups.iter().for_each(|lookup| self.look_up(lookup, policy));
    }

    fn read_features(&self, policy: &mut Statements) {
        policy.allow("servicequotas", "GetServiceQuota", [self.arn("servicequotas", "fargate/*")]);
        let desired = self.desired;
        if self.has_hosts() {
            let hardware = "DescribeImages DescribeInstanceTypeOfferings DescribeInstanceTypes DescribeKeyPairs \
                DescribeLaunchTemplateVersions";
            policy.allow_anywhere("ec2", hardware);
            policy.allow_anywhere("autoscaling", "DescribeScalingActivities");
            policy.allow("iam", "GetInstanceProfile", [self.arn("iam", "instance-profile/*")]);
            policy.allow("ssm", "GetParameter", [self.public_ssm_arn("parameter/aws/service/*")]);
            policy.allow("servicequotas", "GetServiceQuota", [self.arn("servicequotas", "ec2/*")]);
        }
        if self.has_hosts() || !self.existing.providers.named().is_empty() {
            policy.allow("ecs", "DescribeCapacityProviders", [self.arn("ecs", "capacity-provider/*")]);
        }
        if !desired.file_systems.is_empty() || !self.existing.file_systems.named().is_empty() {
            let reads = "DescribeAccessPoints DescribeFileSystemPolicy DescribeMountTargetSecurityGroups DescribeMountTargets";
            policy.allow("elasticfilesystem", reads, [self.arn("elasticfilesystem", "*")]);
            policy.allow_anywhere("ec2", "DescribeNetworkInterfaceAttribute");
        }
        if !desired.scaling.is_empty() {
            let reads = "DescribeScalingPolicies DescribeScheduledActions";
            policy.allow_anywhere("application-autoscaling", reads);
        }
        if !desired.schedules.is_empty() {
            policy.allow_anywhere("scheduler", "ListSchedules");
            policy.allow("scheduler", "GetSchedule GetScheduleGroup ListTagsForResource", self.schedules());
        }
        if self.has_cloud_map() {
            policy.allow_anywhere("servicediscovery", "ListNamespaces ListServices ListTagsForResource");
            policy.allow(
                "servicediscovery",
                "GetOperation GetService ListInstances",
                [self.arn("servicediscovery", "*")],
            );
        }
        if self.has_domains() {
            policy.allow_anywhere("acm", "ListCertificates");
            policy.allow_anywhere("route53", "ListHostedZones");
            policy.allow("route53", "GetHostedZone ListResourceRecordSets", [self.hosted_zones()]);
        }
        if !self.existing.prefix_lists.named().is_empty() || !self.existing.rule_quotas.named().is_empty() {
            policy.allow("servicequotas", "GetServiceQuota", [self.arn("servicequotas", "vpc/*")]);
        }
        if self.has_domains() || !self.existing.certificates.named().is_empty() {
            policy.allow(
                "acm",
                "DescribeCertificate ListTagsForCertificate",
                [self.arn("acm", "certificate/*")],
            );
        }
        if !desired.endpoints.is_empty() {
            policy.allow_anywhere("ec2", "DescribeManagedPrefixLists DescribeVpcEndpointServices");
        }
    }

    /// None of these gives a secret's value.
    fn read_what_exists(&self, policy: &mut Statements) {
        let existing = self.existing;
        let (secrets, parameters) = (existing.secrets.named(), existing.parameters.named());
        if !secrets.is_empty() || !parameters.is_empty() || !existing.keys.named().is_empty() {
            policy.allow("kms", "DescribeKey", [self.arn("kms", "key/*")]);
        }
        if !parameters.is_empty() {
            policy.allow_anywhere("ssm", "DescribeParameters");
        }
        if !existing.prefix_lists.named().is_empty() {
            policy.allow_anywhere("ec2", "DescribeManagedPrefixLists");
        }
        policy.allow("secretsmanager", "DescribeSecret", self.named("secretsmanager", "secret:{}*", secrets));
        policy.allow("iam", "GetPolicy", self.named("iam", "policy/{}", existing.policies.named()));
    }

    fn look_up(&self, lookup: &Lookup, policy: &mut Statements) {
        match lookup {
            Lookup::Ssm { name } if name.starts_with("arn:") => {
                policy.allow("ssm", "GetParameter", [name.clone()])
            }
            Lookup::Ssm { name } if name.starts_with("/aws/") => {
                policy.allow("ssm", "GetParameter", [self.public_ssm_arn(&format!("parameter{name}"))]);
            }
            Lookup::Ssm { name } => {
                let name = name.trim_start_matches('/').split(':').next().unwrap_or_default();
                policy.allow("ssm", "GetParameter", [self.arn("ssm", format!("parameter/{name}"))]);
            }
            Lookup::CloudFormation { stack, .. } => {
                policy.allow(
                    "cloudformation",
                    "DescribeStacks",
                    [self.arn("cloudformation", format!("stack/{stack}/*"))],
                );
            }
            // Which clusters and features that stack has is not known here.
            Lookup::Stack { stack, .. } => {
                policy.allow("ssm", "GetParametersByPath", self.parameters(&format!("/ecsmith/{stack}")));
                let roles = self.arn("iam", format!("role/ecsmith/{}/{stack}/*", self.region()));
                policy.allow("iam", "GetRolePolicy", [roles]);
                for (service, reads) in OTHER_STACKS {
                    policy.allow_anywhere(service, reads);
                }
            }
        }
    }
}

const OTHER_STACKS: [(&str, &str); 12] = [
    ("acm", "ListCertificates ListTagsForCertificate"),
    ("application-autoscaling", "DescribeScalableTargets DescribeScalingPolicies DescribeScheduledActions"),
    ("codedeploy", "GetApplication GetDeploymentGroup ListDeploymentConfigs ListTagsForResource"),
    ("ec2", "DescribeLaunchTemplateVersions DescribeNetworkInterfaceAttribute"),
    ("ecs", "DescribeCapacityProviders DescribeClusters DescribeContainerInstances DescribeServices"),
    ("ecs", "DescribeTasks ListClusters ListContainerInstances ListServices ListTasks"),
    ("elasticfilesystem", "DescribeAccessPoints DescribeMountTargetSecurityGroups DescribeMountTargets"),
    ("iam", "GetInstanceProfile"),
    ("route53", "ListResourceRecordSets"),
    ("scheduler", "GetSchedule GetScheduleGroup ListSchedules ListTagsForResource"),
    ("servicediscovery", "ListNamespaces ListServices ListTagsForResource"),
    ("ssm", "DescribeParameters"),
];

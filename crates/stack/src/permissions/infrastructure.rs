//! What `up`, `down`, `scale` and `exec` write, beyond a release. It includes what AWS does as the caller.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Needs;
use super::document::Statements;
use crate::resources::ServiceLinkedRole;

const ELB: &str = "elasticloadbalancing";
const EFS: &str = "elasticfilesystem";

impl Needs<'_> {
    pub(super) fn build(&self, policy: &mut Statements) {
        policy.allow("ssm", "DeleteParameter PutParameter", self.parameters(&self.site.record_path()));
        let logs = "CreateLogGroup DeleteLogGroup DeleteRetentionPolicy PutRetentionPolicy TagResource UntagResource";
        policy.allow("logs", logs, [self.own_log_groups()]);
        self.services(policy);
        self.roles(policy);
        self.network(policy);
        self.balancing(policy);
        self.hosts(policy);
        self.storage(policy);
        self.names(policy);
        self.automation(policy);
    }

    /// On whatever of that service has the stack's tag.
    fn allow_on_own(&self, service: &str, actions: &str, policy: &mut Statements) {
        policy.allow_if(service, actions, [self.arn(service, "*")], self.has_the_stacks_tag("ResourceTag"));
    }

    /// Only with the stack's tag in the request.
    fn allow_making(&self, service: &str, actions: &str, resources: Vec<String>, policy: &mut Statements) {
        policy.allow_if(service, actions, resources, self.has_the_stacks_tag("RequestTag"));
    }

    /// So that the stack's tag cannot be put on something that exists, which would hand that over.
    fn allow_tagging_as_made(&self, service: &str, action: &str, policy: &mut Statements) {
        let is_being_made = json!({"Null": {format!("{service}:CreateAction"): "false"}});
        policy.allow_if(service, action, [self.arn(service, "*")], is_being_made);
    }

    fn services(&self, policy: &mut Statements) {
        policy.allow("ecs", "CreateService DeleteService", self.of_services("service", ""));
        if !self.desired.clusters.is_empty() {
            let writes = "CreateCluster DeleteCluster DeregisterContainerInstance PutClusterCapacityProviders \
                StopTask TagResource UntagResource UpdateCluster UpdateContainerInstancesState";
            policy.allow(
                "ecs",
                writes,
                [self.cluster_arn(), self.in_cluster("task"), self.in_cluster("container-instance")],
            );
        } else {
            // A job's task has the tags of its definition.
            let tasks = [self.in_cluster("task")];
            policy.allow_if("ecs", "StopTask", tasks, self.has_the_stacks_tag("ResourceTag"));
        }
        if self.desired.services.iter().any(|it| it.settings.exec) {
            policy.allow("ecs", "ExecuteCommand", [self.cluster_arn(), self.in_cluster("task")]);
            let forwarding = self.public_ssm_arn("document/AWS-StartPortForwardingSession*");
            policy.allow("ssm", "StartSession", [self.in_cluster("task"), forwarding]);
            policy.allow("ssm", "ResumeSession TerminateSession", [self.arn("ssm", "session/*")]);
        }
        if !self.desired.repositories.is_empty() {
            let writes = "BatchCheckLayerAvailability BatchGetImage CompleteLayerUpload CreateRepository \
                DeleteRepository InitiateLayerUpload PutImage TagResource UntagResource UploadLayerPart";
            policy.allow("ecr", writes, [self.own_repositories()]);
            policy.allow_anywhere("ecr", "GetAuthorizationToken");
        }
    }

    /// Whoever can write a role's policy can give it anything, unless every role must have a boundary.
    fn roles(&self, policy: &mut Statements) {
        let (desired, own) = (self.desired, || [self.own_iam("role")]);
        let roles = desired.roles.iter().map(|it| &it.settings);
        let boundaries: Option<BTreeSet<_>> =
            roles.clone().map(|it| it.permissions_boundary.clone()).collect();
        let attached = self.named("iam", "policy/{}", roles.flat_map(|it| it.attached_policies.clone()));
        if !desired.roles.is_empty() {
            let bounded = boundaries.map(|all| self.named("iam", "policy/{}", all));
            let removal = if bounded.is_some() { "" } else { "DeleteRolePermissionsBoundary" };
            let mut within =
                bounded.map_or(Value::Null, |all| json!({"ArnLike": {"iam:PermissionsBoundary": all}}));
            policy.allow_if(
                "iam",
                "CreateRole PutRolePermissionsBoundary PutRolePolicy",
                own(),
                within.clone(),
            );
            let writes =
                "DeleteRole DeleteRolePolicy DetachRolePolicy TagRole UntagRole UpdateAssumeRolePolicy";
            policy.allow("iam", &format!("{writes} {removal}"), own());
            if !attached.is_empty() {
                within["ArnLike"]["iam:PolicyARN"] = json!(attached);
                policy.allow_if("iam", "AttachRolePolicy", own(), within);
            }
        }
        let linked = [
            (true, ServiceLinkedRole::ECS.service),
            (!desired.auto_scaling_groups.is_empty(), ServiceLinkedRole::AUTO_SCALING.service),
            (self.has_hosts(), "spot.amazonaws.com"),
            (!desired.managed_instances.is_empty(), "ecs-compute.amazonaws.com"),
            (!desired.load_balancers.is_empty(), "elasticloadbalancing.amazonaws.com"),
            (!desired.scaling.is_empty(), "ecs.application-autoscaling.amazonaws.com"),
            (!desired.file_systems.is_empty(), "elasticfilesystem.amazonaws.com"),
        ];
        let linked: Vec<_> =
            linked.into_iter().filter_map(|(is_used, service)| is_used.then_some(service)).collect();
        let for_those = json!({"StringEquals": {"iam:AWSServiceName": linked}});
        policy.allow_if(
            "iam",
            "CreateServiceLinkedRole",
            [self.arn("iam", "role/aws-service-role/*")],
            for_those,
        );
    }

    fn network(&self, policy: &mut Statements) {
        let desired = self.desired;
        let all = |kinds: &str| kinds.split(' ').map(|kind| self.arn("ec2", format!("{kind}/*"))).collect();
        // A request is judged on what it makes, and again on each thing that it is made in.
        let mut make = |actions: &str, kinds: &str, changes: &str| {
            self.allow_making("ec2", actions, all(kinds), policy);
            self.allow_on_own("ec2", changes, policy);
        };
        let rules = "AuthorizeSecurityGroupEgress AuthorizeSecurityGroupIngress RevokeSecurityGroupEgress \
            RevokeSecurityGroupIngress";
        let groups = format!("CreateSecurityGroup DeleteSecurityGroup CreateTags DeleteTags {rules}");
        make("CreateSecurityGroup", "security-group", &groups);
        if !desired.vpcs.is_empty() {
            let changes = "AssociateRouteTable AttachInternetGateway CreateRoute CreateRouteTable CreateSubnet \
                DeleteInternetGateway DeleteRoute DeleteRouteTable DeleteSubnet DeleteVpc DetachInternetGateway \
                DisassociateRouteTable ModifySubnetAttribute ModifyVpcAttribute ReplaceRoute \
                ReplaceRouteTableAssociation";
            let makes = "CreateInternetGateway CreateRouteTable CreateSubnet CreateVpc";
            make(makes, "internet-gateway route-table subnet vpc", changes);
        }
        if !desired.nat_gateways.is_empty() {
            make(
                "AllocateAddress CreateNatGateway",
                "elastic-ip natgateway",
                "CreateNatGateway DeleteNatGateway ReleaseAddress",
            );
        }
        if !desired.launch_templates.is_empty() {
            make(
                "CreateLaunchTemplate",
                "launch-template",
                "CreateLaunchTemplateVersion DeleteLaunchTemplate TerminateInstances",
            );
        }
        if !desired.endpoints.is_empty() {
            make(
                "CreateVpcEndpoint",
                "vpc-endpoint",
                "CreateVpcEndpoint DeleteVpcEndpoints ModifyVpcEndpoint",
            );
            policy.allow_anywhere("route53", "AssociateVPCWithHostedZone");
        }
        self.allow_tagging_as_made("ec2", "CreateTags", policy);
        policy.allow(
            "ec2",
            "AuthorizeSecurityGroupEgress AuthorizeSecurityGroupIngress",
            all("security-group-rule"),
        );
        policy.allow("ec2", "CreateSecurityGroup", self.named("ec2", "vpc/{}", self.existing.vpcs.named()));
        let hosts = self.named("ec2", "security-group/{}", self.existing.groups.named());
        policy.allow("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress", hosts);
        // What ECS and GuardDuty leave in the way. Only an interface that is attached to nothing can be deleted.
        policy.allow("ec2", "DeleteNetworkInterface", all("network-interface"));
        if !desired.vpcs.is_empty() {
            let is_guard_dutys = json!({"StringEquals": {"aws:ResourceTag/GuardDutyManaged": "true"}});
            policy.allow_if(
                "ec2",
                "DeleteSecurityGroup DeleteVpcEndpoints",
                [self.arn("ec2", "*")],
                is_guard_dutys,
            );
        }
    }

    fn balancing(&self, policy: &mut Statements) {
        let (desired, name) = (self.desired, self.site.balancing_pattern());
        if desired.target_groups.is_empty() && desired.load_balancers.is_empty() {
            return;
        }
        let own = ["loadbalancer/*", "listener/*", "listener-rule/*", "targetgroup"];
        let writes = "AddListenerCertificates AddTags CreateListener CreateLoadBalancer CreateRule CreateTargetGroup \
            DeleteListener DeleteLoadBalancer DeleteRule DeleteTargetGroup ModifyListener \
            ModifyLoadBalancerAttributes ModifyRule ModifyTargetGroup ModifyTargetGroupAttributes \
            RemoveListenerCertificates RemoveTags SetRulePriorities SetSecurityGroups SetSubnets";
        policy.allow(ELB, writes, own.map(|kind| self.arn(ELB, format!("{kind}/{name}/*"))));
        policy.allow_anywhere("ec2", "DescribeAccountAttributes");
        policy.allow("ec2", "GetSecurityGroupsForVpc", [self.arn("ec2", "vpc/*")]);

        let shared = self.existing.listeners.named();
        if !shared.is_empty() {
            let rules = shared.iter().map(|arn| arn.replacen(":listener/", ":listener-rule/", 1));
            policy.allow(ELB, "SetRulePriorities", self.named(ELB, "listener-rule/{}/*", rules));
            self.allow_making(ELB, "CreateRule", self.named(ELB, "listener/{}", shared), policy);
            self.allow_on_own(ELB, "AddTags DeleteRule ModifyRule RemoveTags", policy);
            self.allow_tagging_as_made(ELB, "AddTags", policy);
        }
    }

    fn hosts(&self, policy: &mut Statements) {
        if !self.has_hosts() {
            return;
        }
        let profiles = "AddRoleToInstanceProfile CreateInstanceProfile DeleteInstanceProfile \
            RemoveRoleFromInstanceProfile TagInstanceProfile UntagInstanceProfile";
        policy.allow("iam", profiles, [self.own_iam("instance-profile")]);
        self.pass_roles(&["ec2.amazonaws.com*"], policy);
        let providers = vec![self.arn("ecs", "capacity-provider/*"), self.cluster_arn()];
        self.allow_making("ecs", "CreateCapacityProvider", providers, policy);
        self.allow_tagging_as_made("ecs", "TagResource", policy);
        self.allow_on_own(
            "ecs",
            "DeleteCapacityProvider TagResource UntagResource UpdateCapacityProvider",
            policy,
        );
        if self.desired.auto_scaling_groups.is_empty() {
            return;
        }
        // The digest at the end of a group's name covers its network, which may come from a lookup.
        let groups =
            self.desired.auto_scaling_groups.iter().filter_map(|it| it.settings.name.rsplit_once('-'));
        let arn = |(stem, _)| {
            self.arn("autoscaling", format!("autoScalingGroup:*:autoScalingGroupName/{stem}-??????"))
        };
        let writes = "CompleteLifecycleAction CreateAutoScalingGroup CreateOrUpdateTags DeleteAutoScalingGroup \
            DeleteTags ResumeProcesses SetInstanceProtection TerminateInstanceInAutoScalingGroup UpdateAutoScalingGroup";
        policy.allow("autoscaling", writes, super::abridged(groups.map(arn).collect()));
        // Auto Scaling tries the template out as the caller.
        let from_a_template =
            json!({"ArnLike": {"ec2:LaunchTemplate": self.arn("ec2", "launch-template/*")}});
        policy.allow_if("ec2", "RunInstances", ["*".to_owned()], from_a_template);
    }

    fn storage(&self, policy: &mut Statements) {
        if self.desired.file_systems.is_empty() {
            return;
        }
        self.allow_making(EFS, "CreateFileSystem", vec!["*".to_owned()], policy);
        self.allow_tagging_as_made(EFS, "TagResource", policy);
        let changes = "CreateAccessPoint CreateMountTarget DeleteAccessPoint DeleteFileSystem DeleteFileSystemPolicy \
            DeleteMountTarget ModifyMountTargetSecurityGroups PutFileSystemPolicy TagResource UntagResource";
        self.allow_on_own(EFS, changes, policy);
        policy.allow("ec2", "CreateNetworkInterface ModifyNetworkInterfaceAttribute", [self.arn("ec2", "*")]);
    }

    fn names(&self, policy: &mut Statements) {
        let mut records = BTreeSet::new();
        let aliases = self.desired.aliases.iter().map(|it| &it.settings.name);
        for domain in aliases.chain(self.desired.certificates.iter().map(|it| &it.settings.domain)) {
            records.extend([domain.replace('*', "\\052"), format!("_*.{}", domain.trim_start_matches("*."))]);
        }
        if self.has_domains() {
            self.allow_making("acm", "AddTagsToCertificate RequestCertificate", vec!["*".to_owned()], policy);
            self.allow_on_own(
                "acm",
                "AddTagsToCertificate DeleteCertificate RemoveTagsFromCertificate",
                policy,
            );
        }
        if self.has_cloud_map() {
            self.allow_making(
                "servicediscovery",
                "CreatePrivateDnsNamespace CreateService",
                vec!["*".to_owned()],
                policy,
            );
            self.allow_on_own(
                "servicediscovery",
                "DeleteNamespace DeleteService DeregisterInstance UpdateService",
                policy,
            );
            policy.allow_anywhere("servicediscovery", "TagResource UntagResource");
            policy.allow_anywhere("route53", "ListHostedZonesByName");
            policy.allow("route53", "GetHostedZone", [self.hosted_zones()]);
        }
        for namespace in &self.desired.namespaces {
            policy.allow_anywhere("route53", "CreateHostedZone");
            policy.allow("route53", "DeleteHostedZone", [self.hosted_zones()]);
            policy.allow_anywhere("ec2", "DescribeRegions");
            records.insert(format!("*.{}", namespace.settings.name));
        }
        if !records.is_empty() {
            let records = if records.iter().any(|it| self.known.is_looked_up(it)) {
                ["*".to_owned()].into()
            } else {
                records
            };
            let only_those = json!({"ForAllValues:StringLike": {"route53:ChangeResourceRecordSetsNormalizedRecordNames": records}});
            policy.allow_if("route53", "ChangeResourceRecordSets", [self.hosted_zones()], only_those);
        }
    }

    fn automation(&self, policy: &mut Statements) {
        if !self.desired.scaling.is_empty() {
            let writes = "DeleteScalingPolicy DeleteScheduledAction DeregisterScalableTarget PutScalingPolicy \
                PutScheduledAction RegisterScalableTarget";
            let of_ecs = json!({"StringEquals": {"application-autoscaling:service-namespace": "ecs"}});
            policy.allow_if(
                "application-autoscaling",
                writes,
                [self.arn("application-autoscaling", "scalable-target/*")],
                of_ecs,
            );
            policy.allow(
                "cloudwatch",
                "DeleteAlarms DescribeAlarms PutMetricAlarm",
                [self.arn("cloudwatch", "alarm:*")],
            );
        }
        if !self.desired.deployment_groups.is_empty() {
            let writes = "CreateApplication CreateDeploymentGroup DeleteApplication DeleteDeploymentGroup TagResource \
                UntagResource";
            policy.allow("codedeploy", writes, self.codedeploy());
            policy.allow(
                "codedeploy",
                "CreateDeploymentConfig DeleteDeploymentConfig",
                self.applications("deploymentconfig", ".*"),
            );
            self.pass_roles(&["codedeploy.amazonaws.com"], policy);
        }
        if !self.desired.schedules.is_empty() {
            let writes = "CreateSchedule CreateScheduleGroup DeleteSchedule DeleteScheduleGroup TagResource \
                UntagResource UpdateSchedule";
            policy.allow("scheduler", writes, self.schedules());
            self.pass_roles(&["scheduler.amazonaws.com"], policy);
        }
    }
}

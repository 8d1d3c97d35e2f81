//! What a release or a job writes.

use std::collections::BTreeSet;

use serde_json::json;

use super::Needs;
use super::document::Statements;
use crate::resources::ecs::task_definition::{LOG_GROUP_OPTION, LOG_REGION_OPTION, log_option};
use crate::resources::scaling::Metric;
use crate::short_name;

impl Needs<'_> {
    pub(super) fn release(&self, policy: &mut Statements) {
        policy.allow("ssm", "DeleteParameter PutParameter", self.parameters(&self.site.lease_path()));
        let own =
            [self.families(), self.of_services("service", ""), self.of_services("service-deployment", "/*")];
        let writes = "ContinueServiceDeployment DeleteTaskDefinitions RegisterTaskDefinition \
            StopServiceDeployment TagResource UntagResource UpdateService";
        policy.allow("ecs", writes, own.concat());
        policy.allow_anywhere("ecs", "DeregisterTaskDefinition");

        let families = self.existing.definitions.named();
        let families = families.iter().filter_map(|id| short_name(id).split(':').next()).map(str::to_owned);
        let runnable = [self.families(), self.named("ecs", "task-definition/{}:*", families)].concat();
        policy.allow_if("ecs", "RunTask", runnable, json!({"ArnLike": {"ecs:cluster": self.cluster_arn()}}));
        let on_launch = json!({"StringEquals": {"ecs:CreateAction": "RunTask"}});
        policy.allow_if("ecs", "TagResource", [self.in_cluster("task")], on_launch);
        self.pass_roles(&["ecs-tasks.amazonaws.com", "ecs.amazonaws.com"], policy);
        self.read_logs(policy);
        // A rollback takes a route back to the group, or to the health check, that its revision had.
        if !self.desired.target_groups.is_empty() {
            policy.allow("ecs", "UpdateTaskProtection", [self.in_cluster("task")]);
            let (key, stack) = self.site.owner.stack_tag();
            let is_ours = json!({"StringEquals": {format!("aws:ResourceTag/{key}"): stack}});
            let changes = "ModifyListener ModifyRule ModifyTargetGroup";
            policy.allow_if(
                "elasticloadbalancing",
                changes,
                [self.arn("elasticloadbalancing", "*")],
                is_ours,
            );
        }
        // A policy that counts requests moves with the route.
        let mut policies = self.desired.scaling.iter().flat_map(|it| it.settings.policies.values());
        if policies.any(|it| matches!(it.metric, Metric::Requests { .. })) {
            policy.allow_anywhere("application-autoscaling", "DescribeScalingPolicies");
            let of_ecs = json!({"StringEquals": {"application-autoscaling:service-namespace": "ecs"}});
            let targets = [self.arn("application-autoscaling", "scalable-target/*")];
            policy.allow_if("application-autoscaling", "PutScalingPolicy", targets, of_ecs);
            let alarms = [self.arn("cloudwatch", "alarm:TargetTracking-*")];
            policy.allow("cloudwatch", "DeleteAlarms DescribeAlarms PutMetricAlarm", alarms);
        }

        if !self.codedeploy().is_empty() {
            let starts =
                "CreateDeployment GetApplicationRevision RegisterApplicationRevision UpdateDeploymentGroup";
            policy.allow("codedeploy", starts, self.codedeploy());
            policy.allow("codedeploy", "GetDeploymentConfig", [self.arn("codedeploy", "deploymentconfig:*")]);
            policy.allow_anywhere("codedeploy", "ContinueDeployment StopDeployment");
        }
    }

    /// The roles of an existing task definition cannot be known offline.
    pub(super) fn pass_roles(&self, services: &[&str], policy: &mut Statements) {
        let named = self.existing.roles.named();
        let bare = named.iter().filter(|role| !role.starts_with("arn:")).map(|name| format!("*/{name}"));
        let mut roles = self.named("iam", "role/{}", named.iter().cloned().chain(bare));
        roles.push(self.own_iam("role"));
        if !self.existing.definitions.named().is_empty() {
            roles = vec![self.arn("iam", "role/*")];
        }
        policy.allow_if("iam", "PassRole", roles, json!({"StringLike": {"iam:PassedToService": services}}));
    }

    fn read_logs(&self, policy: &mut Statements) {
        let containers =
            self.desired.task_definitions.iter().flat_map(|it| &it.settings.request().container_definitions);
        let (mut others, mut elsewhere) = (BTreeSet::new(), Vec::new());
        for container in containers {
            let Some(group) = log_option(container, LOG_GROUP_OPTION) else { continue };
            match log_option(container, LOG_REGION_OPTION).filter(|it| *it != self.site.region.as_str()) {
                Some(region) => {
                    elsewhere.push(self.arn_in(region, "logs", format_args!("log-group:{group}:*")))
                }
                None if group.starts_with(&self.site.log_group_prefix()) => {}
                None => drop(others.insert(group.clone())),
            }
        }
        others.extend((!self.existing.definitions.named().is_empty()).then(|| "*".to_owned()));
        let groups =
            [vec![self.own_log_groups()], self.named("logs", "log-group:{}:*", others), elsewhere].concat();
        policy.allow("logs", "FilterLogEvents GetLogEvents", groups);
    }
}

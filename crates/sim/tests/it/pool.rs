//! A web stack with what EC2 hosts need, built call by call.

use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use ecsmith_aws::{autoscaling, ec2, ecs, iam, ssm};
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::stack::{Stack, trust};

pub const HOST_POLICY: &str = "arn:aws:iam::aws:policy/service-role/AmazonEC2ContainerServiceforEC2Role";
pub const HOST_ROLE: &str = "arn:aws:iam::123456789012:role/host";
pub const JOIN: &str = "#!/bin/bash\necho ECS_CLUSTER=shop >> /etc/ecs/ecs.config\n";
pub const STANDARD: &str = "ecs/optimized-ami/amazon-linux-2023/recommended/image_id";
pub const GPU: &str = "ecs/optimized-ami/amazon-linux-2023/gpu/recommended/image_id";
pub const BOTTLEROCKET: &str = "bottlerocket/aws-ecs-2/x86_64/latest/image_id";

pub struct Pool {
    stack: Stack,
    pub host_group: String,
}

impl Deref for Pool {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.stack
    }
}

pub fn user_data(text: &str) -> Value {
    json!({"UserData": BASE64_STANDARD.encode(text)})
}

/// User data that joins the cluster, with more lines for the agent's configuration.
pub fn configured(lines: &str) -> Value {
    user_data(&format!("{JOIN}cat <<'EOF' >> /etc/ecs/ecs.config\n{lines}\nEOF\n"))
}

impl Account {
    pub async fn ami(&self, path: &str) -> String {
        text(&call!(self, ssm::GetParameter, {"Name": format!("/aws/service/{path}")})["Parameter"]["Value"])
    }

    /// A role, in a profile of the same name.
    pub async fn profile(&self, name: &str, policy: &str) {
        call!(self, iam::CreateRole,
            {"RoleName": name, "AssumeRolePolicyDocument": trust("ec2.amazonaws.com")});
        call!(self, iam::AttachRolePolicy, {"RoleName": name, "PolicyArn": policy});
        call!(self, iam::CreateInstanceProfile, {"InstanceProfileName": name});
        call!(self, iam::AddRoleToInstanceProfile, {"InstanceProfileName": name, "RoleName": name});
    }

    pub fn count(&self, kind: &str) -> usize {
        self.sandbox.with(|simulator| simulator.inventory()).iter().filter(|item| item.kind == kind).count()
    }

    pub fn incidents(&self) -> String {
        self.sandbox.with(|simulator| simulator.incidents()).join("\n")
    }
}

impl Pool {
    /// With no template or group yet.
    pub async fn new() -> Self {
        let stack = Stack::start(Account::new()).await;
        stack.profile("host", HOST_POLICY).await;
        call!(stack, iam::CreateServiceLinkedRole, {"AWSServiceName": "autoscaling.amazonaws.com"});
        let host_group = stack.group(&stack.network.vpc, "hosts").await;
        wait(160).await;
        Self { stack, host_group }
    }

    /// With a group whose hosts have had time to join.
    pub async fn of(hosts: u32, data: Value) -> Self {
        let pool = Self::new().await;
        pool.launch(hosts, data).await;
        pool
    }

    /// With an empty, protected group behind a provider that has everything turned on.
    pub async fn managed(data: Value) -> Self {
        let pool = Self::new().await;
        pool.template(data).await;
        call!(
            pool,
            autoscaling::CreateAutoScalingGroup,
            pool.group_request(json!({"NewInstancesProtectedFromScaleIn": true}))
        );
        pool.provide().await;
        pool
    }

    pub async fn launch(&self, hosts: u32, data: Value) {
        self.template(data).await;
        call!(
            self,
            autoscaling::CreateAutoScalingGroup,
            self.group_request(json!({"DesiredCapacity": hosts}))
        );
        wait(100).await;
    }

    pub async fn template(&self, data: Value) {
        let base = json!({"ImageId": self.ami(STANDARD).await, "InstanceType": "m5.large",
            "IamInstanceProfile": {"Name": "host"}, "SecurityGroupIds": [self.host_group]});
        call!(self, ec2::CreateLaunchTemplate,
            {"LaunchTemplateName": "hosts", "LaunchTemplateData": merged(merged(base, user_data(JOIN)),
            data)});
    }

    pub fn group_request(&self, changes: Value) -> Value {
        let base = json!({"AutoScalingGroupName": "hosts", "MinSize": 0, "MaxSize": 6,
            "LaunchTemplate": {"LaunchTemplateName": "hosts", "Version": "$Latest"},
            "VPCZoneIdentifier": self.network.private.join(",")});
        merged(base, changes)
    }

    pub async fn provide(&self) {
        call!(self, ecs::CreateCapacityProvider, {"name": "hosts", "autoScalingGroupProvider": {
            "autoScalingGroupArn": "hosts", "managedScaling": {"status": "ENABLED"},
            "managedTerminationProtection": "ENABLED"}});
        self.attach(json!(["FARGATE", "hosts"])).await;
    }

    pub async fn attach(&self, providers: Value) {
        call!(self, ecs::PutClusterCapacityProviders,
            {"cluster": "shop", "capacityProviders": providers, "defaultCapacityProviderStrategy": []});
        wait(31).await;
    }

    pub async fn resize(&self, hosts: u32) {
        call!(self, autoscaling::UpdateAutoScalingGroup,
            {"AutoScalingGroupName": "hosts", "DesiredCapacity": hosts});
    }

    /// Null once it is gone.
    pub async fn scaling_group(&self) -> Value {
        call!(self, autoscaling::DescribeAutoScalingGroups, {})["AutoScalingGroups"][0].clone()
    }

    /// One member of each of the group's instances.
    pub async fn members(&self, member: &str) -> Vec<String> {
        items(&self.scaling_group().await["Instances"])
            .iter()
            .map(|instance| text(&instance[member]))
            .collect()
    }

    pub async fn activities(&self) -> String {
        call!(self, autoscaling::DescribeScalingActivities, {"AutoScalingGroupName": "hosts"}).to_string()
    }

    pub async fn hosts(&self) -> Vec<Value> {
        let arns =
            call!(self, ecs::ListContainerInstances, {"cluster": "shop"})["containerInstanceArns"].take();
        if items(&arns).is_empty() {
            return Vec::new();
        }
        let described = call!(self, ecs::DescribeContainerInstances,
            {"cluster": "shop", "containerInstances": arns, "include": ["TAGS"]});
        items(&described["containerInstances"]).to_vec()
    }

    pub async fn define(&self, mode: &str, container: Value) {
        let base = json!({"name": "web", "image": "web:1", "memory": 512});
        call!(self, ecs::RegisterTaskDefinition,
            {"family": "web", "networkMode": mode, "containerDefinitions": [merged(base, container)]});
    }

    /// For a service called web, on the EC2 launch type unless `changes` has a strategy.
    pub fn hosted(&self, changes: Value) -> Value {
        merged(
            json!({"cluster": "shop", "serviceName": "web", "taskDefinition": "web", "desiredCount": 2}),
            changes,
        )
    }

    pub async fn serve(&self, changes: Value) {
        call!(self, ecs::CreateService, self.hosted(changes));
    }

    pub fn healthy(&self) -> usize {
        self.sandbox.with(|simulator| simulator.healthy_tasks("us-east-1", "shop", "web"))
    }

    /// The fewest healthy tasks at any second of the next `seconds`.
    pub async fn fewest_healthy(&self, seconds: u64) -> usize {
        let mut fewest = usize::MAX;
        for _ in 0..seconds {
            wait(1).await;
            fewest = fewest.min(self.healthy());
        }
        fewest
    }
}

pub fn on_provider(name: &str) -> Value {
    json!({"capacityProviderStrategy": [{"capacityProvider": name, "weight": 1}]})
}

pub fn one_gpu() -> Value {
    json!({"resourceRequirements": [{"type": "GPU", "value": "1"}]})
}

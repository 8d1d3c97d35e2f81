//! The ECS clusters of a world file, and their hosts.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use ecsmith_aws::{Operation, Service, autoscaling, ec2, ecs, iam};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::context::Cx;
use crate::ec2::hardware::{Hardware, Maker};
use crate::ec2::images::{Edition, Image};
use crate::refusal::Reply;

const INVALID: &str = "ValidationError";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    /// `false` leaves out the providers FARGATE and FARGATE_SPOT.
    fargate: Option<bool>,
    capacity_providers: BTreeMap<String, Provider>,
}

/// Its Auto Scaling group, launch template, role and instance profile share its name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    instance_type: String,
    subnets: Vec<String>,
    #[serde(default)]
    security_groups: Vec<String>,
    hosts: u16,
    /// Managed scaling may grow it to this many hosts.
    max: Option<u16>,
}

fn call<O: Operation + 'static>(cx: &mut Cx, request: Value) -> Reply<O::Output> {
    cx.call(O::from_json(request).map_err(|error| refusal!(INVALID, "{error}"))?)
}

pub fn install(cx: &mut Cx, name: &str, declared: &Cluster) -> Reply<()> {
    call::<ecs::CreateCluster>(cx, json!({"clusterName": name}))?;
    for name in declared.capacity_providers.keys() {
        crate::iam::ensure_linked_role(cx, Service::Autoscaling)?;
        add_profile(cx, name)?;
    }
    Ok(())
}

fn add_profile(cx: &mut Cx, name: &str) -> Reply<()> {
    let trust = json!({"Version": "2012-10-17", "Statement": [
        {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}]});
    let partition = cx.env.partition.as_str();
    let policy = format!("arn:{partition}:iam::aws:policy/service-role/AmazonEC2ContainerServiceforEC2Role");
    call::<iam::CreateRole>(cx, json!({"RoleName": name, "AssumeRolePolicyDocument": trust.to_string()}))?;
    call::<iam::AttachRolePolicy>(cx, json!({"RoleName": name, "PolicyArn": policy}))?;
    call::<iam::CreateInstanceProfile>(cx, json!({"InstanceProfileName": name}))?;
    call::<iam::AddRoleToInstanceProfile>(cx, json!({"InstanceProfileName": name, "RoleName": name}))
        .map(drop)
}

/// Once the roles have taken effect.
pub fn add_hosts(cx: &mut Cx, cluster: &str, declared: &Cluster) -> Reply<()> {
    let mut providers =
        if declared.fargate == Some(false) { Vec::new() } else { vec!["FARGATE", "FARGATE_SPOT"] };
    for (name, provider) in &declared.capacity_providers {
        add_template(cx, cluster, name, provider)?;
        let group = json!({"AutoScalingGroupName": name, "MinSize": provider.hosts,
            "MaxSize": provider.max.unwrap_or(provider.hosts),
                "VPCZoneIdentifier": provider.subnets.join(","),
            "LaunchTemplate": {"LaunchTemplateName": template_name(name), "Version": "$Latest"}});
        call::<autoscaling::CreateAutoScalingGroup>(cx, group)?;
        let link = json!({"autoScalingGroupArn": name, "managedScaling": {"status": "ENABLED"}});
        call::<ecs::CreateCapacityProvider>(cx, json!({"name": name, "autoScalingGroupProvider": link}))?;
        providers.push(name);
    }
    let request =
        json!({"cluster": cluster, "capacityProviders": providers, "defaultCapacityProviderStrategy": []});
    call::<ecs::PutClusterCapacityProviders>(cx, request).map(drop)
}

/// A provider's name may be shorter than the three characters that EC2 asks of a template's.
fn template_name(provider: &str) -> String {
    format!("{provider:_<3}")
}

fn add_template(cx: &mut Cx, cluster: &str, name: &str, provider: &Provider) -> Reply<()> {
    let Some(hardware) = Hardware::named(&provider.instance_type) else {
        refuse!(INVALID, "the sandbox does not know the instance type {:?}", provider.instance_type);
    };
    let arm = hardware.is_arm();
    let nvidia = hardware.family.accelerator.is_some_and(|device| device.maker == Maker::Nvidia);
    let edition = if nvidia && !arm { Edition::EcsGpu } else { Edition::Ecs };
    let image = Image { edition, arm, release: 0 }.id(&cx.env);
    let user_data = format!("#!/bin/bash\necho ECS_CLUSTER={cluster} >> /etc/ecs/ecs.config\n");
    let data = json!({"ImageId": image, "InstanceType": provider.instance_type,
        "IamInstanceProfile": {"Name": name},
        "SecurityGroupIds": provider.security_groups, "UserData": BASE64_STANDARD.encode(user_data)});
    call::<ec2::CreateLaunchTemplate>(
        cx,
        json!({"LaunchTemplateName": template_name(name), "LaunchTemplateData": data}),
    )
    .map(drop)
}

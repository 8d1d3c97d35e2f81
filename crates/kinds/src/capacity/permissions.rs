//! The IAM actions that pools of hosts need.

use serde_json::json;

use super::existing::Provider;
use crate::grants::{abridged, actions};
use crate::iam::ServiceLinkedRole;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    match access {
        Access::Outputs => {
            grants.allow_anywhere(actions!(ec2: DescribeLaunchTemplateVersions));
            grants.allow_anywhere(actions!(iam: GetInstanceProfile));
        }
        Access::Plan => {
            grants.allow_anywhere(actions!(autoscaling: DescribeAutoScalingGroups));
            grants
                .allow(actions!(service_quotas: GetServiceQuota), [grants.arn("servicequotas", "fargate/*")]);
            if has_hosts(grants) {
                let hardware = actions!(ec2: DescribeImages DescribeInstanceTypeOfferings DescribeInstanceTypes
                DescribeKeyPairs DescribeLaunchTemplateVersions);
                grants.allow_anywhere(hardware);
                grants.allow_anywhere(actions!(autoscaling: DescribeScalingActivities));
                grants.allow(actions!(iam: GetInstanceProfile), [grants.arn("iam", "instance-profile/*")]);
                grants.allow(actions!(ssm: GetParameter), [grants.public_ssm_arn("parameter/aws/service/*")]);
                grants
                    .allow(actions!(service_quotas: GetServiceQuota), [grants.arn("servicequotas", "ec2/*")]);
            }
            if has_hosts(grants) || grants.existing.has::<Provider>() {
                grants.allow(
                    actions!(ecs: DescribeCapacityProviders),
                    [grants.arn("ecs", "capacity-provider/*")],
                );
            }
        }
        Access::Write => write(grants),
        Access::Follow | Access::Release => {}
    }
}

fn write(grants: &mut Grants<'_>) {
    if !has_hosts(grants) {
        return;
    }
    let profiles = actions!(iam: AddRoleToInstanceProfile CreateInstanceProfile DeleteInstanceProfile
                RemoveRoleFromInstanceProfile TagInstanceProfile UntagInstanceProfile);
    grants.allow(profiles, [grants.own_iam("instance-profile")]);
    grants.pass_roles(&["ec2.amazonaws.com*"]);
    let providers = vec![grants.arn("ecs", "capacity-provider/*"), grants.cluster_arn()];
    grants.allow_making(actions!(ecs: CreateCapacityProvider), providers);
    grants.allow_tagging_as_made(actions!(ecs: TagResource));
    grants
        .allow_on_own(actions!(ecs: DeleteCapacityProvider TagResource UntagResource UpdateCapacityProvider));
    grants.allow_linked_role("spot.amazonaws.com");
    if !grants.desired.capacity.managed_instances.is_empty() {
        grants.allow_linked_role("ecs-compute.amazonaws.com");
    }
    if grants.desired.capacity.auto_scaling_groups.is_empty() {
        return;
    }
    grants.allow_linked_role(ServiceLinkedRole::AUTO_SCALING.service);
    grants.allow_making(actions!(ec2: CreateLaunchTemplate), [grants.arn("ec2", "launch-template/*")]);
    grants.allow_on_own(actions!(ec2: CreateLaunchTemplateVersion DeleteLaunchTemplate TerminateInstances));
    // The digest at the end of a group's name covers its network, which may come from a lookup.
    let groups =
        grants.desired.capacity.auto_scaling_groups.iter().filter_map(|it| it.settings.name.rsplit_once('-'));
    let arn = |(stem, _)| {
        grants.arn("autoscaling", format!("autoScalingGroup:*:autoScalingGroupName/{stem}-??????"))
    };
    let groups = abridged(groups.map(arn).collect());
    let writes = actions!(autoscaling: CompleteLifecycleAction CreateAutoScalingGroup CreateOrUpdateTags
                DeleteAutoScalingGroup DeleteTags ResumeProcesses SetInstanceProtection
                TerminateInstanceInAutoScalingGroup UpdateAutoScalingGroup);
    grants.allow(writes, groups);
    // Auto Scaling tries the template out as the caller.
    let from_a_template = json!({"ArnLike": {"ec2:LaunchTemplate": grants.arn("ec2", "launch-template/*")}});
    grants.allow_if(["ec2:RunInstances"], ["*"], from_a_template);
}

fn has_hosts(grants: &Grants<'_>) -> bool {
    !grants.desired.capacity.instance_profiles.is_empty()
}

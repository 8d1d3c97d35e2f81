//! The IAM actions that load balancers need.

use super::existing::Listener;
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    match access {
        Access::Plan => {
            let balancing = actions!(elbv2: DescribeListenerCertificates DescribeLoadBalancerAttributes
                DescribeLoadBalancers DescribeTags DescribeTargetGroupAttributes);
            grants.allow_anywhere(balancing);
        }
        Access::Release => {
            // A rollback takes a route back to the group, or to the health check, that its revision had.
            if !grants.desired.balancing.target_groups.is_empty() {
                grants.allow(actions!(ecs: UpdateTaskProtection), [grants.in_cluster("task")]);
                grants.allow_on_own(actions!(elbv2: ModifyListener ModifyRule ModifyTargetGroup));
            }
        }
        Access::Write => write(grants),
        Access::Follow | Access::Outputs => {}
    }
}

fn write(grants: &mut Grants<'_>) {
    let (desired, name) = (grants.desired, grants.site.balancing_pattern());
    if desired.balancing.target_groups.is_empty() && desired.balancing.load_balancers.is_empty() {
        return;
    }
    if !desired.balancing.load_balancers.is_empty() {
        grants.allow_linked_role("elasticloadbalancing.amazonaws.com");
    }
    let own = ["loadbalancer/*", "listener/*", "listener-rule/*", "targetgroup"];
    let writes = actions!(elbv2: AddListenerCertificates AddTags CreateListener CreateLoadBalancer CreateRule
                CreateTargetGroup DeleteListener DeleteLoadBalancer DeleteRule
                DeleteTargetGroup ModifyListener ModifyLoadBalancerAttributes ModifyRule
                ModifyTargetGroup ModifyTargetGroupAttributes RemoveListenerCertificates
                RemoveTags SetRulePriorities SetSecurityGroups SetSubnets);
    grants.allow(writes, own.map(|kind| grants.arn("elasticloadbalancing", format!("{kind}/{name}/*"))));
    grants.allow_anywhere(["ec2:DescribeAccountAttributes"]);
    grants.allow(["ec2:GetSecurityGroupsForVpc"], [grants.arn("ec2", "vpc/*")]);

    let shared = grants.existing.named::<Listener>();
    if !shared.is_empty() {
        let rules = shared.iter().map(|arn| arn.replacen(":listener/", ":listener-rule/", 1));
        grants.allow(
            actions!(elbv2: SetRulePriorities),
            grants.named("elasticloadbalancing", "listener-rule/{}/*", rules),
        );
        grants.allow_making(
            actions!(elbv2: CreateRule),
            grants.named("elasticloadbalancing", "listener/{}", shared),
        );
        grants.allow_on_own(actions!(elbv2: AddTags DeleteRule ModifyRule RemoveTags));
        grants.allow_tagging_as_made(actions!(elbv2: AddTags));
    }
}

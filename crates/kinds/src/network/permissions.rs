//! The IAM actions that the network needs.

use serde_json::json;

use super::existing::{Group, PrefixList, RuleQuota, Vpc};
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    match access {
        Access::Plan => {
            let network = actions!(ec2: DescribeAddresses DescribeAvailabilityZones DescribeInstances
                DescribeInternetGateways DescribeLaunchTemplates DescribeNatGateways
                DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroupRules
                DescribeSecurityGroups DescribeSubnets DescribeVpcEndpoints DescribeVpcs);
            grants.allow_anywhere(network);
            grants.allow(actions!(ec2: DescribeVpcAttribute), [grants.arn("ec2", "vpc/*")]);
            if grants.existing.has::<PrefixList>() || grants.existing.has::<RuleQuota>() {
                grants
                    .allow(actions!(service_quotas: GetServiceQuota), [grants.arn("servicequotas", "vpc/*")]);
            }
            if grants.existing.has::<PrefixList>() {
                grants.allow_anywhere(actions!(ec2: DescribeManagedPrefixLists));
            }
            if !grants.desired.network.endpoints.is_empty() {
                grants.allow_anywhere(actions!(ec2: DescribeManagedPrefixLists DescribeVpcEndpointServices));
            }
        }
        Access::Write => write(grants),
        Access::Follow | Access::Release | Access::Outputs => {}
    }
}

fn write(grants: &mut Grants<'_>) {
    let desired = grants.desired;
    // A request is judged on what it makes, and again on each thing that it is made in.
    grants.allow_making(actions!(ec2: CreateSecurityGroup), all(grants, "security-group"));
    grants.allow_on_own(actions!(ec2: CreateSecurityGroup DeleteSecurityGroup CreateTags DeleteTags
                AuthorizeSecurityGroupEgress AuthorizeSecurityGroupIngress
                RevokeSecurityGroupEgress RevokeSecurityGroupIngress));
    if !desired.network.vpcs.is_empty() {
        let makes = actions!(ec2: CreateInternetGateway CreateRouteTable CreateSubnet CreateVpc);
        grants.allow_making(makes, all(grants, "internet-gateway route-table subnet vpc"));
        grants.allow_on_own(
            actions!(ec2: AssociateRouteTable AttachInternetGateway CreateRoute CreateRouteTable
                CreateSubnet DeleteInternetGateway DeleteRoute DeleteRouteTable DeleteSubnet
                DeleteVpc DetachInternetGateway DisassociateRouteTable ModifySubnetAttribute
                ModifyVpcAttribute ReplaceRoute ReplaceRouteTableAssociation),
        );
    }
    if !desired.network.nat_gateways.is_empty() {
        grants.allow_making(
            actions!(ec2: AllocateAddress CreateNatGateway),
            all(grants, "elastic-ip natgateway"),
        );
        grants.allow_on_own(actions!(ec2: CreateNatGateway DeleteNatGateway ReleaseAddress));
    }
    if !desired.network.endpoints.is_empty() {
        grants.allow_making(actions!(ec2: CreateVpcEndpoint), all(grants, "vpc-endpoint"));
        grants.allow_on_own(actions!(ec2: CreateVpcEndpoint DeleteVpcEndpoints ModifyVpcEndpoint));
        grants.allow_anywhere(["route53:AssociateVPCWithHostedZone"]);
    }
    grants.allow_tagging_as_made(actions!(ec2: CreateTags));
    grants.allow(
        actions!(ec2: AuthorizeSecurityGroupEgress AuthorizeSecurityGroupIngress),
        all(grants, "security-group-rule"),
    );
    grants.allow(
        actions!(ec2: CreateSecurityGroup),
        grants.named("ec2", "vpc/{}", grants.existing.named::<Vpc>()),
    );
    let hosts = grants.named("ec2", "security-group/{}", grants.existing.named::<Group>());
    grants.allow(actions!(ec2: AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress), hosts);
    // What ECS and GuardDuty leave in the way. Only an interface that is attached to nothing can be deleted.
    grants.allow(actions!(ec2: DeleteNetworkInterface), all(grants, "network-interface"));
    if !desired.network.vpcs.is_empty() {
        let is_guard_dutys = json!({"StringEquals": {"aws:ResourceTag/GuardDutyManaged": "true"}});
        grants.allow_if(
            actions!(ec2: DeleteSecurityGroup DeleteVpcEndpoints),
            [grants.arn("ec2", "*")],
            is_guard_dutys,
        );
    }
}

fn all(grants: &Grants<'_>, kinds: &str) -> Vec<String> {
    kinds.split(' ').map(|kind| grants.arn("ec2", format!("{kind}/*"))).collect()
}

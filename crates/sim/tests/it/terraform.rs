//! The calls that Terraform's AWS provider makes, and ecsmith does not.

use ecsmith_aws::{ec2, elbv2, iam};
use serde_json::json;

use crate::harness::{Account, items, wait};
use crate::stack::{Stack, trust};

#[tokio::test(start_paused = true)]
async fn a_vpc_has_a_default_acl_over_its_own_subnets_for_as_long_as_it_exists() {
    let account = Account::new();
    let (vpc, other) = (account.vpc().await, account.vpc().await);
    let subnet = account.subnet(&vpc, 0, 'a').await;
    let of =
        |vpc: &str| json!([{"Name": "default", "Values": ["true"]}, {"Name": "vpc-id", "Values": [vpc]}]);
    let found = call!(account, ec2::DescribeNetworkAcls, {"Filters": of(&vpc)});
    let [acl] = items(&found["NetworkAcls"]) else { panic!("{found}") };
    assert_eq!(acl["Associations"][0]["SubnetId"], subnet);
    assert_eq!(items(&acl["Entries"]).len(), 4);

    let acl = &call!(account, ec2::DescribeNetworkAcls, {"Filters": of(&other)})["NetworkAcls"][0];
    assert_eq!(acl["Associations"], json!([]));
    call!(account, ec2::DeleteVpc, {"VpcId": other});
    assert_has!(
        refusal!(account, ec2::DescribeNetworkAcls, {"NetworkAclIds": [acl["NetworkAclId"]]}),
        "InvalidNetworkAclID.NotFound"
    );
}

#[tokio::test(start_paused = true)]
async fn a_nat_gateways_address_cannot_be_taken_from_it() {
    let account = Account::new();
    let network = account.network().await;
    let address =
        &call!(account, ec2::DescribeAddresses, {"AllocationIds": [network.address]})["Addresses"][0];
    assert_eq!(
        call!(account, ec2::DescribeAddressesAttribute,
            {"AllocationIds": [network.address], "Attribute": "domain-name"})["Addresses"],
        json!([{"AllocationId": network.address, "PublicIp": address["PublicIp"]}])
    );
    let association = &address["AssociationId"];
    assert_has!(refusal!(account, ec2::DisassociateAddress, {"AssociationId": association}), "AuthFailure");
    call!(account, ec2::DeleteNatGateway, {"NatGatewayId": network.nat});
    wait(60).await;
    assert_has!(
        refusal!(account, ec2::DisassociateAddress, {"AssociationId": association}),
        "InvalidAssociationID.NotFound"
    );
}

#[tokio::test(start_paused = true)]
async fn a_listener_has_default_attributes_and_a_balancer_no_reservation() {
    let Stack { account, balancer, listener, .. } = Stack::new().await;
    let attributes = call!(account, elbv2::DescribeListenerAttributes, {"ListenerArn": listener});
    let server = json!({"Key": "routing.http.response.server.enabled", "Value": "true"});
    assert!(items(&attributes["Attributes"]).contains(&server));
    assert!(!attributes.to_string().contains("tls"));
    let reservation = call!(account, elbv2::DescribeCapacityReservation, {"LoadBalancerArn": balancer});
    assert_eq!(reservation.get("MinimumLoadBalancerCapacity"), None);

    call!(account, elbv2::DeleteLoadBalancer, {"LoadBalancerArn": balancer});
    assert_has!(
        refusal!(account, elbv2::DescribeListenerAttributes, {"ListenerArn": listener}),
        "ListenerNotFound"
    );
    assert_has!(
        refusal!(account, elbv2::DescribeCapacityReservation, {"LoadBalancerArn": balancer}),
        "LoadBalancerNotFound"
    );
}

#[tokio::test(start_paused = true)]
async fn a_role_lists_only_the_profiles_that_hold_it() {
    let account = Account::new();
    assert_has!(refusal!(account, iam::ListInstanceProfilesForRole, {"RoleName": "host"}), "NoSuchEntity");
    call!(account, iam::CreateRole,
        {"RoleName": "host", "AssumeRolePolicyDocument": trust("ec2.amazonaws.com")});
    for name in ["empty", "filled"] {
        call!(account, iam::CreateInstanceProfile, {"InstanceProfileName": name});
    }
    call!(account, iam::AddRoleToInstanceProfile, {"InstanceProfileName": "filled", "RoleName": "host"});
    let listed = call!(account, iam::ListInstanceProfilesForRole, {"RoleName": "host"});
    let names: Vec<_> =
        items(&listed["InstanceProfiles"]).iter().map(|it| &it["InstanceProfileName"]).collect();
    assert_eq!(names, ["filled"]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_protocol_version_is_the_default() {
    let account = Account::new();
    let vpc = account.vpc().await;
    let made = call!(account, elbv2::CreateTargetGroup,
        {"Name": "web", "Protocol": "HTTP", "ProtocolVersion": "", "Port": 80, "VpcId": vpc});
    assert_eq!(made["TargetGroups"][0]["ProtocolVersion"], "HTTP1");
}

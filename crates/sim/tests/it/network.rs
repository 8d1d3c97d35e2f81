//! EC2.

use ecsmith_aws::ec2;
use ecsmith_sim::World;
use serde_json::json;

use crate::harness::{Account, items, text, wait};
use crate::stack::http_from;

#[tokio::test(start_paused = true)]
async fn a_new_id_is_unknown_for_a_moment() {
    let account = Account::with(World::default(), "us-east-1");
    let vpc = account.vpc().await;
    assert_has!(refusal!(account, ec2::CreateRouteTable, {"VpcId": vpc}), "InvalidVpcID.NotFound");
    assert_eq!(call!(account, ec2::DescribeVpcs, {})["Vpcs"], json!([]));
    wait(2).await;
    assert_eq!(call!(account, ec2::DescribeVpcs, {"VpcIds": [vpc]})["Vpcs"][0]["State"], "available");
}

#[tokio::test(start_paused = true)]
async fn regions_share_nothing_and_have_their_own_zones() {
    let virginia = Account::new();
    let tokyo = Account::of(virginia.sandbox.clone(), "ap-northeast-1");
    assert_has!(
        refusal!(tokyo, ec2::DescribeVpcs, {"VpcIds": [virginia.vpc().await]}),
        "InvalidVpcID.NotFound"
    );
    let zones = call!(tokyo, ec2::DescribeAvailabilityZones,
        {"Filters": [{"Name": "state", "Values": ["available"]}]});
    let second = &zones["AvailabilityZones"][1];
    assert_eq!((&second["ZoneName"], &second["ZoneId"]), (&json!("ap-northeast-1c"), &json!("apne1-az1")));
}

#[tokio::test(start_paused = true)]
async fn filters_and_pages_select_by_tag() {
    let account = Account::new();
    for number in 0..7 {
        let tags =
            json!([{"ResourceType": "vpc", "Tags": [{"Key": "name", "Value": format!("shop<{number}>")}]}]);
        call!(account, ec2::CreateVpc, {"CidrBlock": "10.0.0.0/16", "TagSpecifications": tags});
    }
    let untagged = account.vpc().await;
    let filters = json!([{"Name": "tag:name", "Values": ["shop<*"]}]);
    let first = call!(account, ec2::DescribeVpcs, {"Filters": filters, "MaxResults": 5});
    let second = call!(account, ec2::DescribeVpcs,
        {"Filters": filters, "MaxResults": 5, "NextToken": first["NextToken"]});
    assert_eq!(
        (items(&first["Vpcs"]).len(), items(&second["Vpcs"]).len(), second.get("NextToken")),
        (5, 2, None)
    );

    call!(account, ec2::CreateTags,
        {"Resources": [untagged], "Tags": [{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}]});
    call!(account, ec2::DeleteTags,
        {"Resources": [untagged], "Tags": [{"Key": "a"}, {"Key": "b", "Value": "other"}]});
    assert_eq!(
        call!(account, ec2::DescribeVpcs, {"VpcIds": [untagged]})["Vpcs"][0]["Tags"],
        json!([{"Key": "b", "Value": "2"}])
    );
}

#[tokio::test(start_paused = true)]
async fn ec2_refuses_what_aws_refuses() {
    let account = Account::new();
    let network = account.network().await;
    let subnet = |block, zone| json!({"VpcId": network.vpc, "CidrBlock": block, "AvailabilityZone": zone});
    let group =
        |name, description| json!({"VpcId": network.vpc, "GroupName": name, "Description": description});
    let rule = |from| json!({"GroupId": network.task_group, "IpPermissions": http_from(from)});
    let on = json!({"Value": true});
    for (refusal, expected) in [
        (refusal!(account, ec2::CreateVpc, {"CidrBlock": "10.0.0.0/8"}), "InvalidVpc.Range"),
        (refusal!(account, ec2::CreateVpc, {"CidrBlock": "10.0.0.0/16", "DryRun": true}), "DryRunOperation"),
        (
            refusal!(account, ec2::CreateVpc,
                {"CidrBlock": "10.0.0.0/16", "AmazonProvidedIpv6CidrBlock": true}),
            "NotSimulated",
        ),
        (
            refusal!(account, ec2::AllocateAddress, {"TagSpecifications": [{"ResourceType": "vpc"}]}),
            "not a valid taggable",
        ),
        (
            refusal!(account, ec2::DescribeVpcs, {"Filters": [{"Name": "colour", "Values": ["a"]}]}),
            "The filter 'colour' is invalid",
        ),
        (
            refusal!(account, ec2::DescribeVpcs, {"VpcIds": [network.vpc], "MaxResults": 5}),
            "InvalidParameterCombination",
        ),
        (
            refusal!(account, ec2::ModifyVpcAttribute,
                {"VpcId": network.vpc, "EnableDnsSupport": on, "EnableDnsHostnames": on}),
            "multiple",
        ),
        (
            refusal!(account, ec2::CreateSubnet, subnet("10.0.0.128/25", "us-east-1a")),
            "InvalidSubnet.Conflict",
        ),
        (refusal!(account, ec2::CreateSubnet, subnet("10.1.0.0/24", "us-east-1a")), "InvalidSubnet.Range"),
        (
            refusal!(account, ec2::CreateSubnet, subnet("10.0.9.0/24", "us-east-1z")),
            "availability zones: us-east-1a",
        ),
        (refusal!(account, ec2::CreateSecurityGroup, group("TASKS", "a")), "InvalidGroup.Duplicate"),
        (
            refusal!(account, ec2::CreateSecurityGroup, group("a", "web's tasks")),
            "Invalid security group description",
        ),
        (
            refusal!(account, ec2::AuthorizeSecurityGroupIngress, rule(&network.balancer_group)),
            "InvalidPermission.Duplicate",
        ),
        (
            refusal!(account, ec2::RevokeSecurityGroupIngress, rule(&network.task_group)),
            "InvalidPermission.NotFound",
        ),
        (
            refusal!(account, ec2::DeleteSecurityGroup, {"GroupId": network.balancer_group}),
            "DependencyViolation",
        ),
        (
            refusal!(account, ec2::AssociateRouteTable,
                {"RouteTableId": network.public_table, "SubnetId": network.private[0]}),
            "AlreadyAssociated",
        ),
        (
            refusal!(account, ec2::CreateTags, {"Resources": [network.vpc], "Tags": [{"Key": "aws:a"}]}),
            "reserved",
        ),
        (
            refusal!(account, ec2::CreateRoute,
                {"RouteTableId": network.public_table, "DestinationCidrBlock": "0.0.0.0/0",
                    "NatGatewayId": network.nat}),
            "RouteAlreadyExists",
        ),
    ] {
        assert_has!(refusal, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_vpc_comes_with_defaults() {
    let account = Account::new();
    let vpc = account.vpc().await;
    let hostnames =
        call!(account, ec2::DescribeVpcAttribute, {"VpcId": vpc, "Attribute": "enableDnsHostnames"});
    assert_eq!(hostnames["EnableDnsHostnames"]["Value"], false);
    let group = call!(account, ec2::DescribeSecurityGroups, {})["SecurityGroups"][0].take();
    assert_eq!(
        (&group["GroupName"], &group["IpPermissionsEgress"][0]["IpProtocol"]),
        (&json!("default"), &json!("-1"))
    );
    assert_has!(refusal!(account, ec2::DeleteSecurityGroup, {"GroupId": group["GroupId"]}), "CannotDelete");
    assert_eq!(
        call!(account, ec2::DescribeRouteTables, {})["RouteTables"][0]["Associations"][0]["Main"],
        true
    );
    assert_eq!(account.sandbox.with(|simulator| simulator.inventory().len()), 1);
}

#[tokio::test(start_paused = true)]
async fn a_nat_gateway_takes_time_to_come_and_go_and_leaves_a_black_hole() {
    let account = Account::new();
    let network = account.network().await;
    let state = async || call!(account, ec2::DescribeNatGateways, {})["NatGateways"][0]["State"].clone();
    assert_eq!(state().await, "pending");
    wait(100).await;
    assert_eq!(state().await, "available");
    call!(account, ec2::DeleteNatGateway, {"NatGatewayId": network.nat});
    assert_eq!(state().await, "deleting");
    assert!(call!(account, ec2::DescribeAddresses, {})["Addresses"][0]["AssociationId"].is_string());
    wait(60).await;
    assert_eq!(state().await, "deleted");
    let route = async || {
        call!(account, ec2::DescribeRouteTables, {"RouteTableIds": [network.private_table]})["RouteTables"][0]
            ["Routes"][1]
            .take()
    };
    assert_eq!(route().await["State"], "blackhole");
    call!(account, ec2::ReplaceRoute,
        {"RouteTableId": network.private_table, "DestinationCidrBlock": "0.0.0.0/0",
            "GatewayId": network.gateway});
    assert_eq!(route().await["State"], "active");
    wait(3600).await;
    assert!(state().await.is_null());
}

#[tokio::test(start_paused = true)]
async fn a_nat_gateway_made_before_the_internet_gateway_is_attached_fails_later() {
    let account = Account::new();
    let subnet = account.subnet(&account.vpc().await, 0, 'a').await;
    let request = json!({"SubnetId": subnet,
        "AllocationId": call!(account, ec2::AllocateAddress, {})["AllocationId"], "ClientToken": "one"});
    let id = text(&call!(account, ec2::CreateNatGateway, request)["NatGateway"]["NatGatewayId"]);
    wait(100).await;
    let again = call!(account, ec2::CreateNatGateway, request)["NatGateway"].take();
    assert_eq!(
        [&again["NatGatewayId"], &again["State"], &again["FailureCode"]],
        [&id, "failed", "Gateway.NotAttached"]
    );
}

#[tokio::test(start_paused = true)]
async fn replacing_an_association_gives_it_a_new_id() {
    let account = Account::new();
    let network = account.network().await;
    let old = call!(account, ec2::AssociateRouteTable,
        {"RouteTableId": network.private_table, "SubnetId": network.private[0]});
    let new = call!(account, ec2::ReplaceRouteTableAssociation,
        {"AssociationId": old["AssociationId"], "RouteTableId": network.public_table});
    let serving = json!({"Filters": [{"Name": "association.subnet-id", "Values": [network.private[0]]}]});
    assert_eq!(
        call!(account, ec2::DescribeRouteTables, serving)["RouteTables"][0]["RouteTableId"],
        network.public_table
    );
    assert_has!(
        refusal!(account, ec2::DisassociateRouteTable, {"AssociationId": old["AssociationId"]}),
        "InvalidAssociationID.NotFound"
    );
    call!(account, ec2::DisassociateRouteTable, {"AssociationId": new["NewAssociationId"]});
    assert_eq!(call!(account, ec2::DescribeRouteTables, serving)["RouteTables"], json!([]));
}

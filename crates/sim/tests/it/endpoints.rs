//! VPC endpoints, prefix lists, and the rules of security groups as resources.

use ecsmith_aws::{ec2, ecs};
use ecsmith_sim::Sandbox;
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::stack::everything;

const S3_LIST: &str = "pl-63a5400a";

/// No NAT gateway.
const ISOLATED: &str = "
quirks: {stale_reads: 0s}
existing:
  vpcs:
    vpc-main: {private_subnets: [subnet-a, subnet-b, subnet-c, subnet-d, subnet-e], nat: false}
    vpc-plain: {dns_hostnames: false}
  security_groups:
    sg-app: {vpc: vpc-main}
    sg-closed: {vpc: vpc-main}
    sg-endpoints: {vpc: vpc-main, ingress: [{port: 443, from: sg-app}]}
  roles:
    execution: {policies: [service-role/AmazonECSTaskExecutionRolePolicy]}
  clusters:
    main:
";

fn interface(service: &str, changes: Value) -> Value {
    let base = json!({"VpcId": "vpc-main", "VpcEndpointType": "Interface", "PrivateDnsEnabled": true,
        "ServiceName": format!("com.amazonaws.us-east-1.{service}"), "SubnetIds": ["subnet-b"],
        "SecurityGroupIds": ["sg-endpoints"]});
    merged(base, changes)
}

fn https(party: Value) -> Value {
    merged(json!({"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443}), party)
}

fn to_list(id: &str) -> Value {
    https(json!({"PrefixListIds": [{"PrefixListId": id}]}))
}

impl Account {
    async fn endpoint(&self, request: Value) -> Value {
        call!(self, ec2::CreateVpcEndpoint, request)["VpcEndpoint"].take()
    }

    async fn private_table(&self) -> Value {
        call!(self, ec2::DescribeRouteTables,
            {"Filters": [{"Name": "association.subnet-id", "Values": ["subnet-a"]}]})["RouteTables"][0]
            .take()
    }

    async fn s3_gateway(&self) -> Value {
        json!({"VpcId": "vpc-main", "ServiceName": "com.amazonaws.us-east-1.s3",
            "RouteTableIds": [self.private_table().await["RouteTableId"]]})
    }

    /// Whether a task in the group `sg-app` can pull an image from ECR.
    async fn can_pull(&self) -> bool {
        call!(self, ecs::RegisterTaskDefinition,
            {"family": "web", "networkMode": "awsvpc", "cpu": "256", "memory": "512",
            "requiresCompatibilities": ["FARGATE"],
                "executionRoleArn": "arn:aws:iam::123456789012:role/execution",
            "containerDefinitions": [{"name": "web", "portMappings": [{"containerPort": 80}],
                "image": "123456789012.dkr.ecr.us-east-1.amazonaws.com/web:1"}]});
        let run = call!(self, ecs::RunTask,
            {"cluster": "main", "taskDefinition": "web", "launchType": "FARGATE",
            "networkConfiguration": {"awsvpcConfiguration": {"subnets": ["subnet-a"],
                "securityGroups": ["sg-app"]}}});
        wait(200).await;
        let described =
            call!(self, ecs::DescribeTasks, {"cluster": "main", "tasks": [run["tasks"][0]["taskArn"]]});
        described["tasks"][0]["stopCode"] != "TaskFailedToStart"
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_nat_a_task_pulls_through_endpoints_that_both_sides_groups_allow() {
    let account = Account::from_yaml(ISOLATED);
    account.endpoint(interface("ecr.api", json!({}))).await;
    let registry = account.endpoint(interface("ecr.dkr", json!({}))).await;
    assert_eq!(registry["State"], "pending");
    wait(60).await;
    assert!(!account.can_pull().await, "the layers are in S3");
    assert_eq!(account.endpoint(account.s3_gateway().await).await["State"], "available");
    assert_eq!(account.private_table().await["Routes"][1]["DestinationPrefixListId"], S3_LIST);
    assert!(account.can_pull().await);

    let egress = |permissions: Value| json!({"GroupId": "sg-app", "IpPermissions": permissions});
    call!(account, ec2::RevokeSecurityGroupEgress, egress(everything()));
    call!(
        account,
        ec2::AuthorizeSecurityGroupEgress,
        egress(json!([https(json!({"IpRanges": [{"CidrIp": "10.0.0.0/16"}]}))]))
    );
    assert!(!account.can_pull().await, "S3 is outside the VPC's block");
    call!(account, ec2::AuthorizeSecurityGroupEgress, egress(json!([to_list(S3_LIST)])));
    assert!(account.can_pull().await);
    call!(account, ec2::ModifyVpcEndpoint, {"VpcEndpointId": registry["VpcEndpointId"],
        "AddSecurityGroupIds": ["sg-closed"], "RemoveSecurityGroupIds": ["sg-endpoints"]});
    assert!(!account.can_pull().await, "the endpoint admits nobody");
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_holds_its_subnets_groups_and_vpc_until_it_is_gone() {
    let account = Account::from_yaml(ISOLATED);
    let request = interface("logs", json!({"ClientToken": "once"}));
    let id = account.endpoint(request.clone()).await["VpcEndpointId"].take();
    assert_eq!(account.endpoint(request).await["VpcEndpointId"], id);
    call!(account, ec2::ModifyVpcEndpoint,
        {"VpcEndpointId": id, "AddSubnetIds": ["subnet-c"], "RemoveSubnetIds": ["subnet-b"]});
    assert_eq!(
        call!(account, ec2::DescribeVpcEndpoints, {})["VpcEndpoints"][0]["SubnetIds"],
        json!(["subnet-c"])
    );
    call!(account, ec2::DeleteVpcEndpoints, {"VpcEndpointIds": [id]});
    assert_has!(refusal!(account, ec2::DeleteSubnet, {"SubnetId": "subnet-c"}), "DependencyViolation");
    assert_has!(
        refusal!(account, ec2::DeleteSecurityGroup, {"GroupId": "sg-endpoints"}),
        "DependencyViolation"
    );
    wait(90).await;
    call!(account, ec2::DeleteSubnet, {"SubnetId": "subnet-b"});
    call!(account, ec2::DeleteSubnet, {"SubnetId": "subnet-c"});
    call!(account, ec2::DeleteSecurityGroup, {"GroupId": "sg-endpoints"});

    account.endpoint(json!({"VpcId": "vpc-plain", "ServiceName": "com.amazonaws.us-east-1.dynamodb"})).await;
    assert_has!(refusal!(account, ec2::DeleteVpc, {"VpcId": "vpc-plain"}), "DependencyViolation");
}

#[tokio::test(start_paused = true)]
async fn endpoints_refuse_what_aws_refuses() {
    let account = Account::from_yaml(ISOLATED);
    account.endpoint(interface("logs", json!({}))).await;
    account.endpoint(account.s3_gateway().await).await;
    for (request, expected) in [
        (interface("logs", json!({})), "conflicting DNS domain for logs.us-east-1"),
        (account.s3_gateway().await, "RouteAlreadyExists"),
        (interface("nothing", json!({})), "InvalidServiceName"),
        (interface("ssm", json!({"VpcEndpointType": null})), "does not match available service types"),
        (interface("ssm", json!({"SubnetIds": ["subnet-e"]})), "does not support the availability zone"),
        (interface("ssm", json!({"SubnetIds": ["subnet-a", "subnet-a"]})), "DuplicateSubnetsInSameZone"),
        (
            interface("ssm", json!({"VpcId": "vpc-plain", "SubnetIds": null, "SecurityGroupIds": null})),
            "enableDnsHostnames",
        ),
    ] {
        assert_has!(refusal!(account, ec2::CreateVpcEndpoint, request), expected);
    }
    let offered = call!(account, ec2::DescribeVpcEndpointServices,
        {"Filters": [{"Name": "service-name", "Values": ["*.ecr.dkr"]}]});
    assert_eq!(offered["ServiceNames"], json!(["com.amazonaws.us-east-1.ecr.dkr"]));
    assert!(!items(&offered["ServiceDetails"][0]["AvailabilityZones"]).contains(&json!("us-east-1e")));
}

#[tokio::test(start_paused = true)]
async fn a_rule_is_tagged_found_and_revoked_by_itself() {
    let account = Account::platform();
    let tags = json!([{"ResourceType": "security-group-rule", "Tags": [{"Key": "owner", "Value": "shop"}]}]);
    let made = call!(account, ec2::AuthorizeSecurityGroupIngress,
        {"GroupId": "sg-edge", "IpPermissions": [to_list("pl-office")], "TagSpecifications": tags});
    let id = text(&made["SecurityGroupRules"][0]["SecurityGroupRuleId"]);
    let owned_by = async |owner: &str| {
        let filters =
            json!([{"Name": "group-id", "Values": ["sg-edge"]}, {"Name": "tag:owner", "Values": [owner]}]);
        call!(account, ec2::DescribeSecurityGroupRules, {"Filters": filters})["SecurityGroupRules"].take()
    };
    assert_eq!(owned_by("shop").await, made["SecurityGroupRules"]);
    assert_eq!(account.count("security-group-rule"), 1);
    call!(account, ec2::CreateTags, {"Resources": [id], "Tags": [{"Key": "owner", "Value": "blog"}]});
    assert_eq!(owned_by("blog").await[0]["PrefixListId"], "pl-office");
    call!(account, ec2::DeleteTags, {"Resources": [id], "Tags": [{"Key": "owner"}]});
    assert_eq!(owned_by("*").await, json!([]));

    let revoke = json!({"GroupId": "sg-edge", "SecurityGroupRuleIds": [id]});
    assert_has!(
        refusal!(account, ec2::RevokeSecurityGroupEgress, revoke),
        "InvalidSecurityGroupRuleId.NotFound"
    );
    call!(account, ec2::RevokeSecurityGroupIngress, revoke);
    assert_has!(
        refusal!(account, ec2::DescribeSecurityGroupRules, {"SecurityGroupRuleIds": [id]}),
        "NotFound"
    );
    assert_has!(
        refusal!(account, ec2::DescribeSecurityGroupRules,
            {"Filters": [{"Name": "vpc-id", "Values": ["a"]}]}),
        "is invalid"
    );
}

#[tokio::test(start_paused = true)]
async fn a_prefix_list_must_exist_and_counts_as_many_rules() {
    let account = Account::platform();
    let found = call!(account, ec2::DescribeManagedPrefixLists,
        {"Filters": [{"Name": "prefix-list-name", "Values": ["*cloudfront*"]}]});
    let admit = |permission: Value| json!({"GroupId": "sg-closed", "IpPermissions": [permission]});
    let icmp = |kind, code| {
        json!({"IpProtocol": "icmp", "FromPort": kind, "ToPort": code,
        "IpRanges": [{"CidrIp": "10.0.0.0/8"}]})
    };
    call!(
        account,
        ec2::AuthorizeSecurityGroupIngress,
        admit(to_list(&text(&found["PrefixLists"][0]["PrefixListId"])))
    );
    call!(account, ec2::AuthorizeSecurityGroupIngress, admit(icmp(8, -1)));
    for (permission, expected) in [
        (to_list("pl-office"), "RulesPerSecurityGroupLimitExceeded"),
        (to_list("pl-absent"), "InvalidPrefixListID.NotFound"),
        (icmp(-1, 3), "Invalid icmp"),
    ] {
        assert_has!(refusal!(account, ec2::AuthorizeSecurityGroupIngress, admit(permission)), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_nat_a_host_joins_once_both_of_the_agents_endpoints_are_there() {
    let pool = "{instance_type: m5.large, hosts: 1, subnets: [subnet-a], security_groups: [sg-app]}";
    let account = Account::from_yaml(&format!("{ISOLATED}      capacity_providers: {{od: {pool}}}"));
    for (service, joined) in [("ecs", 0), ("ecs-agent", 1)] {
        account.endpoint(interface(service, json!({}))).await;
        wait(120).await;
        assert_eq!(account.count("container-instance"), joined, "after {service}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_saved_with_a_single_group_and_interface_still_loads() {
    let account = Account::from_yaml(ISOLATED);
    let made = account.endpoint(interface("logs", json!({}))).await;
    let mut saved = serde_json::to_value(account.sandbox.snapshot()).unwrap();
    saved["regions"]["us-east-1"]["ec2"]["endpoints"][text(&made["VpcEndpointId"])]["state"] = json!({
        "vpc": "vpc-main", "service": made["ServiceName"], "subnet": "subnet-b", "group": "sg-endpoints",
        "interface": made["NetworkInterfaceIds"][0], "created": 0, "deleting": false});
    let account = Account::of(Sandbox::resume(serde_json::from_value(saved).unwrap()), "us-east-1");
    let loaded = call!(account, ec2::DescribeVpcEndpoints, {})["VpcEndpoints"][0].take();
    assert_eq!((&loaded["SubnetIds"], &loaded["Groups"]), (&made["SubnetIds"], &made["Groups"]));
}

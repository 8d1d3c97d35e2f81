"""examples/existing.yaml on moto, on a network, cluster, target group and role that boto3 made."""

import json
from types import SimpleNamespace

import pytest

import account
import expected
from compare import added_to, differences, resources_of
from stack import Stack

TRUST = {"Effect": "Allow", "Principal": {"Service": "ecs-tasks.amazonaws.com"}, "Action": "sts:AssumeRole"}


def build_network(ec2):
    """A VPC with a public subnet for its NAT gateway, and two private subnets that go out through that."""
    vpc = ec2.create_vpc(CidrBlock="10.8.0.0/16")["Vpc"]["VpcId"]
    subnets = [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.8.{index}.0/24", AvailabilityZone=f"us-east-1{zone}")
        for index, zone in enumerate("aab")
    ]
    public, *private = [reply["Subnet"]["SubnetId"] for reply in subnets]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=public, AllocationId=address)["NatGateway"]["NatGatewayId"]
    for members, way_out in [([public], {"GatewayId": gateway}), (private, {"NatGatewayId": nat})]:
        table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **way_out)
        for subnet in members:
            ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    return vpc, private


def build_platform(server):
    """Returns the example's variables."""
    ec2, elb = server.client("ec2"), server.client("elbv2")
    vpc, subnets = build_network(ec2)
    group = ec2.create_security_group(GroupName="balancer", Description="platform", VpcId=vpc)["GroupId"]
    [balancer] = elb.create_load_balancer(
        Name="platform", Scheme="internal", Subnets=subnets, SecurityGroups=[group]
    )["LoadBalancers"]
    [targets] = elb.create_target_group(Name="billing", Protocol="HTTP", Port=80, VpcId=vpc, TargetType="ip")[
        "TargetGroups"
    ]
    forward = {"Type": "forward", "TargetGroupArn": targets["TargetGroupArn"]}
    elb.create_listener(
        LoadBalancerArn=balancer["LoadBalancerArn"], Protocol="HTTP", Port=80, DefaultActions=[forward]
    )
    server.client("ecs").create_cluster(clusterName="platform")
    trust = json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
    role = server.client("iam").create_role(RoleName="billing-task", AssumeRolePolicyDocument=trust)["Role"]
    return {
        "VPC_ID": vpc,
        "SUBNET_A": subnets[0],
        "SUBNET_B": subnets[1],
        "CLUSTER": "platform",
        "TARGET_GROUP_ARN": targets["TargetGroupArn"],
        "ALB_SECURITY_GROUP": group,
        "TASK_ROLE_ARN": role["Arn"],
    }


@pytest.fixture(scope="module")
def life(ecsmith_bin, moto_server, tmp_path_factory):
    moto_server.reset()
    platform = build_platform(moto_server)
    stack = Stack(ecsmith_bin, moto_server, tmp_path_factory.mktemp("existing"), "existing.yaml", **platform)
    life = SimpleNamespace(platform=platform, before=account.read(moto_server, with_extras=True))
    stack.up()
    life.built, life.plan = account.read(moto_server, with_extras=True), stack.plan()
    life.listed = stack.run("ls")["stacks"]
    stack.run("down", "--stack", "billing", "--yes", "--delete-data")
    life.after = account.read(moto_server, with_extras=True)
    return life


def test_up_builds_only_the_service_and_links_it_to_what_was_there(life):
    found = differences(expected.existing(life.platform), resources_of("billing", life.built))
    assert found == {f"service/api {member}": None for member in expected.DROPPED_BY_MOTO}


def test_up_changes_nothing_that_was_there_but_the_clusters_counts(life):
    def settings(record):
        return {member: value for member, value in record.items() if not member.endswith("Count")}

    for name, record in life.before.items():
        assert settings(life.built[name]) == settings(record)


def test_the_next_plan_lists_only_what_moto_lost(life):
    assert life.plan == {"service/api": expected.PLANNED_ON_MOTO}


def test_ls_finds_the_stack_in_its_borrowed_cluster(life):
    assert [(it["stack"], it["state"], it["cluster"]) for it in life.listed] == [
        ("billing", "up", "platform")
    ]


def test_down_by_name_leaves_the_account_exactly_as_it_was(life):
    assert added_to(life.before, life.built) != {}
    assert life.after == life.before

"""boto3 alone builds on the simulator, and waits with its stock waiters. ecsmith adopts what it made."""

import json
import time
from types import SimpleNamespace

import pytest
from botocore.exceptions import WaiterError

import servers
from stack import Stack

AMI = "/aws/service/ecs/optimized-ami/amazon-linux-2023/recommended/image_id"
SPEED = 200
MISSING = "0123456789abcdef0"


@pytest.fixture(scope="module")
def aws(ecsmith_bin, tmp_path_factory):
    with servers.sandbox(tmp_path_factory.mktemp("sandbox"), ecsmith_bin, speed=SPEED) as server:
        names = ["autoscaling", "codedeploy", "ec2", "ecs", "elbv2", "iam", "ssm"]
        clients = SimpleNamespace(server=server, **{name: server.client(name) for name in names})
        for service in ["autoscaling", "ecs"]:
            clients.iam.create_service_linked_role(AWSServiceName=f"{service}.amazonaws.com")
        # No waiter tells when other services see a new role.
        time.sleep(20 / SPEED)
        yield clients


def wait(client, waiter, attempts=600, **parameters):
    client.get_waiter(waiter).wait(**parameters, WaiterConfig={"Delay": 0.05, "MaxAttempts": attempts})


def make_role(aws, name, service, policy):
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}}
    trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    role = aws.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    wait(aws.iam, "role_exists", RoleName=name)
    wait(aws.iam, "policy_exists", PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
    aws.iam.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
    return role


@pytest.fixture(scope="module")
def network(aws):
    """Two public subnets, and a group that admits HTTP."""
    ec2 = aws.ec2
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    wait(ec2, "vpc_exists", VpcIds=[vpc])
    wait(ec2, "vpc_available", VpcIds=[vpc])
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    wait(ec2, "internet_gateway_exists", InternetGatewayIds=[gateway])
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    [table] = ec2.describe_route_tables()["RouteTables"]
    ec2.create_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    made = [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{index}.0/24", AvailabilityZone=f"us-east-1{zone}")
        for index, zone in enumerate("ab")
    ]
    subnets = [reply["Subnet"]["SubnetId"] for reply in made]
    wait(ec2, "subnet_available", SubnetIds=subnets)
    group = ec2.create_security_group(GroupName="web", Description="web", VpcId=vpc)["GroupId"]
    wait(ec2, "security_group_exists", GroupIds=[group])
    http = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[http])
    return SimpleNamespace(vpc=vpc, subnets=subnets, group=group)


@pytest.fixture(scope="module")
def placement(aws, network):
    aws.ecs.create_cluster(clusterName="shop")
    awsvpc = {"subnets": network.subnets, "securityGroups": [network.group], "assignPublicIp": "ENABLED"}
    return {
        "cluster": "shop",
        "launchType": "FARGATE",
        "networkConfiguration": {"awsvpcConfiguration": awsvpc},
    }


def adopt(aws, binary, folder, service):
    """Imports and adopts a service, which must keep its tasks."""
    before = aws.ecs.list_tasks(cluster="shop", serviceName=service)["taskArns"]
    stack = Stack(binary, aws.server, folder, example=None)
    stack.run("import", "live", "--cluster", "shop", "--service", service, "-o", "ecsmith.yaml")
    stack.run("up", "--adopt", "--yes")
    assert stack.plan() == {}
    assert aws.ecs.list_tasks(cluster="shop", serviceName=service)["taskArns"] == before != []
    return stack


def register(aws, image, family="web"):
    return aws.ecs.register_task_definition(
        family=family,
        networkMode="awsvpc",
        requiresCompatibilities=["FARGATE"],
        cpu="256",
        memory="512",
        containerDefinitions=[{"name": "web", "image": image, "portMappings": [{"containerPort": 80}]}],
    )["taskDefinition"]["taskDefinitionArn"]


# Not `internet_gateway_exists`: it expects a code without the `ID` that EC2's guide gives.
@pytest.mark.parametrize(
    ("service", "waiter", "parameters"),
    [
        ("ec2", "vpc_exists", {"VpcIds": [f"vpc-{MISSING}"]}),
        ("ec2", "security_group_exists", {"GroupIds": [f"sg-{MISSING}"]}),
        ("ec2", "nat_gateway_available", {"NatGatewayIds": [f"nat-{MISSING}"]}),
        ("ec2", "instance_exists", {"InstanceIds": [f"i-{MISSING}"]}),
        ("ec2", "image_exists", {"ImageIds": [f"ami-{MISSING}"]}),
        ("ec2", "key_pair_exists", {"KeyNames": ["missing"]}),
        ("elbv2", "load_balancer_exists", {"Names": ["missing"]}),
        ("iam", "role_exists", {"RoleName": "missing"}),
        ("iam", "instance_profile_exists", {"InstanceProfileName": "missing"}),
        ("iam", "policy_exists", {"PolicyArn": "arn:aws:iam::123456789012:policy/missing"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_waiter_knows_the_error_for_what_is_not_there_yet(aws, service, waiter, parameters):
    with pytest.raises(WaiterError, match="Max attempts exceeded"):
        wait(getattr(aws, service), waiter, attempts=2, **parameters)


def test_a_nat_gateway_and_an_interface(aws, network):
    ec2, subnet = aws.ec2, network.subnets[0]
    address = ec2.allocate_address()["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)["NatGateway"]["NatGatewayId"]
    wait(ec2, "nat_gateway_available", NatGatewayIds=[nat])
    assert "AssociationId" in ec2.describe_addresses(AllocationIds=[address])["Addresses"][0]
    ec2.delete_nat_gateway(NatGatewayId=nat)
    wait(ec2, "nat_gateway_deleted", NatGatewayIds=[nat])
    assert "AssociationId" not in ec2.describe_addresses(AllocationIds=[address])["Addresses"][0]

    interface = ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]["NetworkInterfaceId"]
    wait(ec2, "network_interface_available", NetworkInterfaceIds=[interface])


def test_a_host_and_its_volume(aws, network):
    ec2, image = aws.ec2, aws.ssm.get_parameter(Name=AMI)["Parameter"]["Value"]
    wait(ec2, "image_exists", ImageIds=[image])
    wait(ec2, "image_available", ImageIds=[image])
    aws.iam.create_instance_profile(InstanceProfileName="host")
    wait(aws.iam, "instance_profile_exists", InstanceProfileName="host")
    data = {"ImageId": image, "InstanceType": "m5.large"}
    ec2.create_launch_template(LaunchTemplateName="hosts", LaunchTemplateData=data)
    aws.autoscaling.create_auto_scaling_group(
        AutoScalingGroupName="hosts",
        LaunchTemplate={"LaunchTemplateName": "hosts"},
        MinSize=1,
        MaxSize=1,
        VPCZoneIdentifier=network.subnets[0],
    )
    wait(ec2, "instance_exists")
    [host] = ec2.describe_instances()["Reservations"][0]["Instances"]
    hosts = {"InstanceIds": [host["InstanceId"]]}
    wait(ec2, "instance_running", **hosts)
    [volume] = ec2.describe_volumes()["Volumes"]
    wait(ec2, "volume_in_use", VolumeIds=[volume["VolumeId"]])
    aws.autoscaling.delete_auto_scaling_group(AutoScalingGroupName="hosts", ForceDelete=True)
    wait(ec2, "instance_terminated", **hosts)
    wait(ec2, "volume_deleted", VolumeIds=[volume["VolumeId"]])
    assert ec2.describe_volumes()["Volumes"] == []


def test_a_task_that_cannot_start_fails_one_waiter_and_satisfies_the_other(aws, placement):
    [task] = aws.ecs.run_task(taskDefinition=register(aws, "web:sim-missing"), **placement)["tasks"]
    tasks = {"cluster": "shop", "tasks": [task["taskArn"]]}
    with pytest.raises(WaiterError, match="terminal failure state"):
        wait(aws.ecs, "tasks_running", **tasks)
    wait(aws.ecs, "tasks_stopped", **tasks)


def test_a_service_is_adopted_and_what_it_renders_is_accepted(aws, placement, ecsmith_bin, tmp_path):
    definition = register(aws, "worker:1", family="Worker_Tasks")
    aws.ecs.create_service(serviceName="Worker", desiredCount=2, taskDefinition=definition, **placement)
    wait(aws.ecs, "services_stable", cluster="shop", services=["Worker"])
    stack = adopt(aws, ecsmith_bin, tmp_path, "Worker")

    # botocore checks each member, as the AWS CLI does.
    request = stack.run("render", "--as", "service", "--live")["document"]
    aws.ecs.create_service(**request | {"serviceName": "copy", "desiredCount": 0})
    aws.ecs.delete_service(cluster="shop", service="copy")


def test_a_service_from_its_balancer_through_codedeploy_to_its_end(
    aws, network, placement, ecsmith_bin, tmp_path
):
    ecs, elb = aws.ecs, aws.elbv2
    role = make_role(aws, "deployer", "codedeploy.amazonaws.com", "AWSCodeDeployRoleForECS")
    made = elb.create_load_balancer(Name="shop", Subnets=network.subnets, SecurityGroups=[network.group])
    balancer = made["LoadBalancers"][0]["LoadBalancerArn"]
    wait(elb, "load_balancer_exists", LoadBalancerArns=[balancer])
    wait(elb, "load_balancer_available", LoadBalancerArns=[balancer])
    group = {"Protocol": "HTTP", "Port": 80, "TargetType": "ip", "VpcId": network.vpc}
    blue, green = (
        elb.create_target_group(Name=name, **group)["TargetGroups"][0]["TargetGroupArn"]
        for name in ["blue", "green"]
    )
    forward = [{"Type": "forward", "TargetGroupArn": blue}]
    made = elb.create_listener(LoadBalancerArn=balancer, Protocol="HTTP", Port=80, DefaultActions=forward)
    listener = made["Listeners"][0]["ListenerArn"]

    service = {
        "desiredCount": 1,
        "taskDefinition": register(aws, "web:1"),
        "loadBalancers": [{"targetGroupArn": blue, "containerName": "web", "containerPort": 80}],
    }
    ecs.create_service(serviceName="web", **service, **placement)
    wait(ecs, "services_stable", cluster="shop", services=["web"])
    first = {"cluster": "shop", "tasks": ecs.list_tasks(cluster="shop", serviceName="web")["taskArns"]}
    wait(ecs, "tasks_running", **first)
    wait(elb, "target_in_service", TargetGroupArn=blue)
    [target] = elb.describe_target_health(TargetGroupArn=blue)["TargetHealthDescriptions"]
    ecs.delete_service(cluster="shop", service="web", force=True)
    wait(elb, "target_deregistered", TargetGroupArn=blue, Targets=[target["Target"]])
    wait(ecs, "services_inactive", cluster="shop", services=["web"])
    wait(ecs, "tasks_stopped", **first)

    ecs.create_service(
        serviceName="api", deploymentController={"type": "CODE_DEPLOY"}, **service, **placement
    )
    wait(elb, "target_in_service", TargetGroupArn=blue)
    names = {"applicationName": "shop", "deploymentGroupName": "api"}
    pair = {
        "targetGroups": [{"name": "blue"}, {"name": "green"}],
        "prodTrafficRoute": {"listenerArns": [listener]},
    }
    aws.codedeploy.create_application(applicationName="shop", computePlatform="ECS")
    aws.codedeploy.create_deployment_group(
        serviceRoleArn=role,
        deploymentStyle={"deploymentType": "BLUE_GREEN", "deploymentOption": "WITH_TRAFFIC_CONTROL"},
        ecsServices=[{"clusterName": "shop", "serviceName": "api"}],
        loadBalancerInfo={"targetGroupPairInfoList": [pair]},
        blueGreenDeploymentConfiguration={
            "deploymentReadyOption": {"actionOnTimeout": "CONTINUE_DEPLOYMENT"},
            "terminateBlueInstancesOnDeploymentSuccess": {
                "action": "TERMINATE",
                "terminationWaitTimeInMinutes": 0,
            },
        },
        **names,
    )
    port = {"ContainerName": "web", "ContainerPort": 80}
    properties = {"TaskDefinition": register(aws, "web:2"), "LoadBalancerInfo": port}
    resource = {"TargetService": {"Type": "AWS::ECS::Service", "Properties": properties}}
    appspec = {"content": json.dumps({"version": 0.0, "Resources": [resource]})}
    revision = {"revisionType": "AppSpecContent", "appSpecContent": appspec}
    deployment = aws.codedeploy.create_deployment(revision=revision, **names)["deploymentId"]
    wait(aws.codedeploy, "deployment_successful", deploymentId=deployment)
    wait(elb, "target_in_service", TargetGroupArn=green)

    adopt(aws, ecsmith_bin, tmp_path, "api").run("deploy", "api", "--tag", "3")
    wait(elb, "target_in_service", TargetGroupArn=blue)

    elb.delete_load_balancer(LoadBalancerArn=balancer)
    wait(elb, "load_balancers_deleted", LoadBalancerArns=[balancer])
    assert elb.describe_load_balancers()["LoadBalancers"] == []

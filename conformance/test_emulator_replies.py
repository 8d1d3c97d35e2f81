"""Our client, over real HTTP, reads the emulators' replies to the same values as boto3 does."""

import json

import pytest
from botocore import xform_name
from botocore.exceptions import ClientError

from replies import ROLE, Account

TAGS = [{"Key": "note", "Value": "a + b = c"}]
TRUST = {
    "Version": "2012-10-17",
    "Statement": [
        {"Effect": "Allow", "Principal": {"Service": "ecs-tasks.amazonaws.com"}, "Action": "sts:AssumeRole"}
    ],
}


@pytest.fixture(params=["moto", "ministack"])
def account(request, driver):
    return Account(driver, request.getfixturevalue(request.param))


@pytest.fixture
def network(account):
    tagged = [{"ResourceType": "vpc", "Tags": TAGS}]
    vpc = account.write("ec2", "CreateVpc", CidrBlock="10.0.0.0/16", TagSpecifications=tagged)["Vpc"]["VpcId"]
    places = [("10.0.0.0/24", "us-east-1a"), ("10.0.1.0/24", "us-east-1b")]
    subnets = [
        account.write("ec2", "CreateSubnet", VpcId=vpc, CidrBlock=cidr, AvailabilityZone=zone)["Subnet"][
            "SubnetId"
        ]
        for cidr, zone in places
    ]
    return vpc, subnets


def test_ec2(account, network):
    vpc, subnets = network
    gateway = account.write("ec2", "CreateInternetGateway")["InternetGateway"]["InternetGatewayId"]
    account.write("ec2", "AttachInternetGateway", VpcId=vpc, InternetGatewayId=gateway)
    address = account.write("ec2", "AllocateAddress", Domain="vpc")["AllocationId"]
    nat = account.write("ec2", "CreateNatGateway", SubnetId=subnets[0], AllocationId=address)["NatGateway"]
    table = account.write("ec2", "CreateRouteTable", VpcId=vpc)["RouteTable"]["RouteTableId"]
    route = {"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0"}
    account.write("ec2", "CreateRoute", NatGatewayId=nat["NatGatewayId"], **route)
    link = account.write("ec2", "AssociateRouteTable", RouteTableId=table, SubnetId=subnets[1])[
        "AssociationId"
    ]
    group = account.write("ec2", "CreateSecurityGroup", VpcId=vpc, GroupName="web", Description="web")[
        "GroupId"
    ]
    rule = [{"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]
    account.write("ec2", "AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=rule)
    account.write("ec2", "ModifyVpcAttribute", VpcId=vpc, EnableDnsHostnames={"Value": True})

    assert account.read("ec2", "DescribeVpcs", VpcIds=[vpc])["Vpcs"][0]["Tags"] == TAGS
    account.read("ec2", "DescribeVpcAttribute", VpcId=vpc, Attribute="enableDnsHostnames")
    kinds = ["AvailabilityZones", "Subnets", "InternetGateways", "Addresses", "NatGateways", "RouteTables"]
    for kind in [*kinds, "SecurityGroups", "NetworkInterfaces"]:
        account.read("ec2", f"Describe{kind}")

    account.write("ec2", "RevokeSecurityGroupIngress", GroupId=group, IpPermissions=rule)
    account.write("ec2", "DeleteSecurityGroup", GroupId=group)
    account.write("ec2", "DisassociateRouteTable", AssociationId=link)
    account.write("ec2", "DeleteRoute", **route)
    account.write("ec2", "DeleteRouteTable", RouteTableId=table)
    account.write("ec2", "DeleteNatGateway", NatGatewayId=nat["NatGatewayId"])
    account.write("ec2", "DetachInternetGateway", VpcId=vpc, InternetGatewayId=gateway)
    account.write("ec2", "DeleteInternetGateway", InternetGatewayId=gateway)


def test_load_balancing(account, network):
    vpc, subnets = network
    made = account.write("elbv2", "CreateLoadBalancer", Name="web", Subnets=subnets, Tags=TAGS)
    balancer = made["LoadBalancers"][0]["LoadBalancerArn"]
    http = {"Protocol": "HTTP", "Port": 80}
    made = account.write("elbv2", "CreateTargetGroup", Name="web", VpcId=vpc, TargetType="ip", **http)
    group = made["TargetGroups"][0]["TargetGroupArn"]
    forward = [{"Type": "forward", "TargetGroupArn": group}]
    made = account.write("elbv2", "CreateListener", LoadBalancerArn=balancer, DefaultActions=forward, **http)
    listener = made["Listeners"][0]["ListenerArn"]
    paths = [{"Field": "path-pattern", "PathPatternConfig": {"Values": ["/api/*"]}}]
    account.write("elbv2", "CreateRule", ListenerArn=listener, Priority=1, Conditions=paths, Actions=forward)

    assert (
        account.read("elbv2", "DescribeTags", ResourceArns=[balancer])["TagDescriptions"][0]["Tags"] == TAGS
    )
    account.read("elbv2", "DescribeLoadBalancers")
    account.read("elbv2", "DescribeLoadBalancerAttributes", LoadBalancerArn=balancer)
    account.read("elbv2", "DescribeListeners", LoadBalancerArn=balancer)
    account.read("elbv2", "DescribeRules", ListenerArn=listener)
    account.read("elbv2", "DescribeTargetGroups")
    account.read("elbv2", "DescribeTargetGroupAttributes", TargetGroupArn=group)
    account.read("elbv2", "DescribeTargetHealth", TargetGroupArn=group)
    account.write("elbv2", "DeleteLoadBalancer", LoadBalancerArn=balancer)


def test_ecs(account):
    account.write("ecs", "CreateCluster", clusterName="main")
    container = {
        "name": "web",
        "image": "nginx",
        "memory": 64,
        "environment": [{"name": "A", "value": "é\n"}],
    }
    account.write("ecs", "RegisterTaskDefinition", family="web", containerDefinitions=[container])
    account.write(
        "ecs", "CreateService", cluster="main", serviceName="web", taskDefinition="web", desiredCount=0
    )

    definition = account.read("ecs", "DescribeTaskDefinition", taskDefinition="web")["taskDefinition"]
    assert definition["containerDefinitions"][0]["environment"] == container["environment"]
    account.read("ecs", "DescribeClusters", clusters=["main", "absent"], include=["TAGS", "SETTINGS"])
    account.read("ecs", "DescribeServices", cluster="main", services=["web"], include=["TAGS"])
    account.read("ecs", "ListServices", cluster="main")
    account.read("ecs", "ListTaskDefinitions")
    account.write("ecs", "DeleteService", cluster="main", service="web")


def test_iam_and_sts(account):
    account.write("iam", "CreateRole", RoleName="web", AssumeRolePolicyDocument=json.dumps(TRUST), Tags=TAGS)
    policy = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "logs:*", "Resource": "*"}],
    }
    account.write(
        "iam", "PutRolePolicy", RoleName="web", PolicyName="logs", PolicyDocument=json.dumps(policy)
    )

    assert account.read("iam", "GetRole", RoleName="web")["Role"]["Tags"] == TAGS
    account.read("iam", "GetRolePolicy", RoleName="web", PolicyName="logs")
    account.read("iam", "ListRoles")
    account.read("iam", "ListRolePolicies", RoleName="web")
    account.read("sts", "GetCallerIdentity")


def test_hosts(account, network):
    _, subnets = network
    profile = account.write("iam", "CreateInstanceProfile", InstanceProfileName="gpu", Tags=TAGS)
    data = {
        "ImageId": account.server.client("ec2").describe_images()["Images"][0]["ImageId"],
        "InstanceType": "g5.xlarge",
        "IamInstanceProfile": {"Arn": profile["InstanceProfile"]["Arn"]},
        "MetadataOptions": {"HttpTokens": "required"},
    }
    template = {"LaunchTemplateName": "gpu"}
    account.write("ec2", "CreateLaunchTemplate", LaunchTemplateData=data, **template)
    named = {"AutoScalingGroupName": "gpu"}
    group = {**named, "MinSize": 1, "MaxSize": 2, "VPCZoneIdentifier": ",".join(subnets), "Tags": TAGS}
    account.write("autoscaling", "CreateAutoScalingGroup", LaunchTemplate=template, **group)
    [made] = account.read("autoscaling", "DescribeAutoScalingGroups")["AutoScalingGroups"]
    provider = {"autoScalingGroupArn": made["AutoScalingGroupARN"]}
    account.write("ecs", "CreateCapacityProvider", name="gpu", autoScalingGroupProvider=provider)

    assert made["MaxSize"] == 2
    account.read("iam", "ListInstanceProfiles")
    account.read("ec2", "DescribeInstanceTypes", InstanceTypes=["g5.xlarge"])
    account.read("ec2", "DescribeLaunchTemplateVersions", **template)
    for kind in ["LaunchTemplates", "Instances", "Volumes", "VpcEndpoints"]:
        account.read("ec2", f"Describe{kind}")
    account.read("autoscaling", "DescribeLifecycleHooks", **named)
    account.read("ecs", "DescribeCapacityProviders", capacityProviders=["gpu"], include=["TAGS"])
    account.read("ecs", "ListAccountSettings", effectiveSettings=True)
    again = account.ask("iam", "CreateInstanceProfile", InstanceProfileName="gpu")
    assert again["error"]["kind"] == "AlreadyExists"
    account.write("autoscaling", "DeleteAutoScalingGroup", ForceDelete=True, **named)


def test_parameters_over_several_pages(account):
    names = [f"/shop/{number:02}" for number in range(12)]
    for name in names:
        account.server.client("ssm").put_parameter(Name=name, Value="é", Type="String")
    listed = account.write("ssm", "GetParametersByPath", Path="/shop")["Parameters"]
    assert sorted(parameter["Name"] for parameter in listed) == names
    account.read("ssm", "GetParameter", Name=names[0])
    again = account.ask("ssm", "PutParameter", Name=names[0], Value="x", Type="String")
    assert again["error"]["kind"] == "AlreadyExists"


def test_logs_over_several_pages(account):
    names = [f"/ecs/{number:02}" for number in range(55)]
    client = account.server.client("logs")
    for name in names:
        client.create_log_group(logGroupName=name)
    account.write("logs", "PutRetentionPolicy", logGroupName=names[0], retentionInDays=30)
    groups = account.write("logs", "DescribeLogGroups")["logGroups"]
    assert [group["logGroupName"] for group in groups] == names
    account.read("logs", "DescribeLogGroups", logGroupNamePrefix=names[0])


def test_file_systems(account, network):
    vpc, subnets = network
    group = account.write("ec2", "CreateSecurityGroup", VpcId=vpc, GroupName="nfs", Description="nfs")[
        "GroupId"
    ]
    made = account.write("efs", "CreateFileSystem", CreationToken="shop/data", Encrypted=True, Tags=TAGS)
    system = {"FileSystemId": made["FileSystemId"]}
    made = account.write("efs", "CreateMountTarget", SubnetId=subnets[0], SecurityGroups=[group], **system)
    target = {"MountTargetId": made["MountTargetId"]}
    point = account.write("efs", "CreateAccessPoint", PosixUser={"Uid": 1, "Gid": 2}, **system)[
        "AccessPointId"
    ]
    account.write("efs", "TagResource", ResourceId=point, Tags=TAGS)
    account.write("efs", "UntagResource", ResourceId=point, TagKeys=["note", "absent"])
    account.write("efs", "ModifyMountTargetSecurityGroups", SecurityGroups=[group], **target)

    # moto stamps a file system's size with the time of each call, so two reads never agree.
    [found] = account.write("efs", "DescribeFileSystems", CreationToken="shop/data")["FileSystems"]
    assert found["Tags"] == TAGS
    account.read("efs", "DescribeMountTargets", **system)
    account.read("efs", "DescribeMountTargetSecurityGroups", **target)
    account.read("efs", "DescribeAccessPoints", **system)
    assert account.ask("efs", "DeleteFileSystem", **system)["error"]["kind"] == "InUse"

    account.write("efs", "DeleteAccessPoint", AccessPointId=point)
    account.write("efs", "DeleteMountTarget", **target)
    account.write("efs", "DeleteFileSystem", **system)


def change(account, zone, action, names):
    values = {"Type": "TXT", "TTL": 60, "ResourceRecords": [{"Value": '"a & <b>"'}]}
    changes = [{"Action": action, "ResourceRecordSet": {"Name": name, **values}} for name in names]
    batch = {"HostedZoneId": zone["Id"], "ChangeBatch": {"Changes": changes}}
    return account.ask("route53", "ChangeResourceRecordSets", **batch)


def test_dns(account):
    account.server.client("route53").create_hosted_zone(Name="example.com", CallerReference="1")
    [zone] = account.read("route53", "ListHostedZonesByName", DNSName="example.com.")["HostedZones"]

    names = [f"n{number}.example.com." for number in range(5)]
    account.write(
        "route53", "GetChange", Id=change(account, zone, "CREATE", names)["output"]["ChangeInfo"]["Id"]
    )
    account.read("route53", "ListHostedZones")
    account.read("route53", "GetHostedZone", Id=zone["Id"])
    whole = account.read("route53", "ListResourceRecordSets", HostedZoneId=zone["Id"])["ResourceRecordSets"]
    paged = account.write("route53", "ListResourceRecordSets", HostedZoneId=zone["Id"], MaxItems="2")
    assert paged["ResourceRecordSets"] == whole
    assert [it["Name"] for it in whole if it["Type"] == "TXT"] == names
    assert "output" in change(account, zone, "DELETE", names)


def test_a_refused_change_of_records_says_whether_the_record_exists(driver, ministack):
    zone = ministack.client("route53").create_hosted_zone(Name="example.com", CallerReference="1")[
        "HostedZone"
    ]
    account, names = Account(driver, ministack), ["a.example.com."]
    assert change(account, zone, "DELETE", names)["error"]["kind"] == "NotFound"
    change(account, zone, "CREATE", names)
    assert change(account, zone, "CREATE", names)["error"]["kind"] == "AlreadyExists"


def test_certificates(account):
    wanted = {"DomainName": "shop.example.com", "ValidationMethod": "DNS", "Tags": TAGS}
    certificate = account.write("acm", "RequestCertificate", **wanted)
    assert account.read("acm", "ListTagsForCertificate", **certificate)["Tags"] == TAGS
    account.read("acm", "DescribeCertificate", **certificate)
    account.read("acm", "ListCertificates")
    account.write("acm", "RemoveTagsFromCertificate", Tags=TAGS, **certificate)
    account.write("acm", "DeleteCertificate", **certificate)


def test_schedules(account):
    group = account.write("scheduler", "CreateScheduleGroup", Name="shop")["ScheduleGroupArn"]
    account.write("scheduler", "TagResource", ResourceArn=group, Tags=TAGS)
    named = {"Name": "nightly", "GroupName": "shop"}
    target = {"Arn": "arn:aws:ecs:us-east-1:123456789012:cluster/main", "RoleArn": ROLE}
    schedule = {**named, "FlexibleTimeWindow": {"Mode": "OFF"}, "Target": target}
    account.write("scheduler", "CreateSchedule", ScheduleExpression="rate(1 day)", **schedule)
    again = account.ask("scheduler", "CreateSchedule", ScheduleExpression="rate(1 day)", **schedule)
    account.write("scheduler", "UpdateSchedule", ScheduleExpression="rate(2 days)", **schedule)

    assert again["error"]["kind"] == "AlreadyExists"
    assert account.read("scheduler", "GetSchedule", **named)["ScheduleExpression"] == "rate(2 days)"
    assert account.read("scheduler", "ListTagsForResource", ResourceArn=group)["Tags"] == TAGS
    account.read("scheduler", "ListSchedules", GroupName="shop")
    account.read("scheduler", "GetScheduleGroup", Name="shop")
    account.write("scheduler", "DeleteSchedule", **named)
    account.write("scheduler", "DeleteScheduleGroup", Name="shop")


def test_cloud_map(account, network):
    started = account.write(
        "servicediscovery", "CreatePrivateDnsNamespace", Name="shop.local", Vpc=network[0]
    )
    namespace = account.read("servicediscovery", "GetOperation", **started)["Operation"]["Targets"][
        "NAMESPACE"
    ]
    records = {"DnsRecords": [{"Type": "A", "TTL": 10}]}
    made = account.write(
        "servicediscovery", "CreateService", Name="web", NamespaceId=namespace, DnsConfig=records, Tags=TAGS
    )["Service"]

    assert account.read("servicediscovery", "ListTagsForResource", ResourceARN=made["Arn"])["Tags"] == TAGS
    account.read("servicediscovery", "ListNamespaces")
    account.read("servicediscovery", "GetNamespace", Id=namespace)
    account.read("servicediscovery", "ListServices")
    account.read("servicediscovery", "GetService", Id=made["Id"])
    account.read("servicediscovery", "ListInstances", ServiceId=made["Id"])
    account.write("servicediscovery", "DeleteService", Id=made["Id"])
    account.write("servicediscovery", "DeleteNamespace", Id=namespace)


@pytest.mark.parametrize(
    ("api", "name", "parameters"),
    [
        ("ec2", "DeleteVpc", {"VpcId": "vpc-0123456789abcdef0"}),
        ("elbv2", "DescribeLoadBalancers", {"Names": ["absent"]}),
        ("iam", "GetRole", {"RoleName": "absent"}),
        ("logs", "DeleteLogGroup", {"logGroupName": "absent"}),
        ("ecs", "DeleteCluster", {"cluster": "absent"}),
        ("autoscaling", "UpdateAutoScalingGroup", {"AutoScalingGroupName": "absent", "MinSize": 0}),
        ("ec2", "DescribeLaunchTemplateVersions", {"LaunchTemplateName": "absent"}),
        ("iam", "GetInstanceProfile", {"InstanceProfileName": "absent"}),
        ("ssm", "GetParameter", {"Name": "/absent"}),
        ("cloudformation", "DescribeStacks", {"StackName": "absent"}),
        ("ecr", "DescribeRepositories", {"repositoryNames": ["absent"]}),
        ("efs", "DeleteFileSystem", {"FileSystemId": "fs-0123456789abcdef0"}),
        ("route53", "GetHostedZone", {"Id": "ZABSENT"}),
        ("scheduler", "GetSchedule", {"Name": "absent"}),
        ("secretsmanager", "DescribeSecret", {"SecretId": "absent"}),
        ("servicediscovery", "GetNamespace", {"Id": "ns-absent"}),
    ],
)
@pytest.mark.parametrize("emulator", ["moto_server", "ministack_server"])
def test_an_absent_resource_is_not_found(request, driver, emulator, api, name, parameters):
    # No test makes these, and emptying an account takes seconds.
    account = Account(driver, request.getfixturevalue(emulator))
    with pytest.raises(ClientError) as raised:
        getattr(account.server.client(api), xform_name(name))(**parameters)
    ours, theirs = account.ask(api, name, **parameters)["error"], raised.value.response["Error"]
    assert (ours["kind"], ours["code"], ours["message"]) == ("NotFound", theirs["Code"], theirs["Message"])

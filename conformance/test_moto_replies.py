"""More replies that our client reads as boto3 does, from moto alone."""

import json

import pytest

from replies import ROLE, Account


@pytest.fixture
def account(driver, moto):
    return Account(driver, moto)


def test_service_scaling(account):
    api = "application-autoscaling"
    account.write("ecs", "CreateCluster", clusterName="main")
    container = {"name": "web", "image": "nginx", "memory": 64}
    account.write("ecs", "RegisterTaskDefinition", family="web", containerDefinitions=[container])
    account.write(
        "ecs", "CreateService", cluster="main", serviceName="web", taskDefinition="web", desiredCount=0
    )
    target = {
        "ServiceNamespace": "ecs",
        "ResourceId": "service/main/web",
        "ScalableDimension": "ecs:service:DesiredCount",
    }
    account.write(api, "RegisterScalableTarget", MinCapacity=1, MaxCapacity=4, **target)
    metric = {"PredefinedMetricType": "ECSServiceAverageCPUUtilization"}
    policy = {
        "PolicyType": "TargetTrackingScaling",
        "TargetTrackingScalingPolicyConfiguration": {
            "TargetValue": 60.5,
            "PredefinedMetricSpecification": metric,
        },
    }
    account.write(api, "PutScalingPolicy", PolicyName="cpu", **policy, **target)
    action = {"Schedule": "rate(1 day)", "ScalableTargetAction": {"MinCapacity": 2}}
    account.write(api, "PutScheduledAction", ScheduledActionName="day", **action, **target)

    for kind in ["ScalableTargets", "ScalingPolicies", "ScheduledActions"]:
        assert len(account.read(api, f"Describe{kind}", ServiceNamespace="ecs")[kind]) == 1
    account.write(api, "DeleteScalingPolicy", PolicyName="cpu", **target)
    account.write(api, "DeregisterScalableTarget", **target)


def test_codedeploy(account):
    application = {"applicationName": "shop"}
    group = {**application, "deploymentGroupName": "web"}
    account.write("codedeploy", "CreateApplication", computePlatform="ECS", **application)
    account.write("codedeploy", "CreateDeploymentGroup", serviceRoleArn=ROLE, **group)
    revision = {"revisionType": "AppSpecContent", "appSpecContent": {"content": "{}"}}
    deployment = account.write("codedeploy", "CreateDeployment", revision=revision, **group)

    account.read("codedeploy", "GetApplication", **application)
    account.read("codedeploy", "GetDeploymentGroup", **group)
    account.read("codedeploy", "GetDeployment", **deployment)
    assert account.read("codedeploy", "ListDeployments", **group)["deployments"] == [
        deployment["deploymentId"]
    ]
    again = account.ask("codedeploy", "CreateApplication", computePlatform="ECS", **application)
    assert again["error"]["kind"] == "AlreadyExists"


def test_resources_that_a_stack_only_refers_to(account):
    client = account.server.client
    template = {"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}, "Outputs": {"Note": {"Value": "a & b"}}}
    client("cloudformation").create_stack(StackName="network", TemplateBody=json.dumps(template))
    alarm = {"Namespace": "shop", "MetricName": "errors", "Statistic": "Sum", "Period": 60, "Threshold": 1}
    client("cloudwatch").put_metric_alarm(
        AlarmName="errors", EvaluationPeriods=1, ComparisonOperator="GreaterThanThreshold", **alarm
    )
    client("ecr").create_repository(repositoryName="web")
    listener = {"Protocol": "http", "LoadBalancerPort": 80, "InstancePort": 80}
    client("elb").create_load_balancer(
        LoadBalancerName="old", Listeners=[listener], AvailabilityZones=["us-east-1a"]
    )
    client("secretsmanager").create_secret(Name="password", SecretString="x")

    [stack] = account.read("cloudformation", "DescribeStacks", StackName="network")["Stacks"]
    assert stack["Outputs"][0]["OutputValue"] == "a & b"
    assert len(account.read("cloudwatch", "DescribeAlarms", AlarmNames=["errors"])["MetricAlarms"]) == 1
    assert len(account.read("elb", "DescribeLoadBalancers")["LoadBalancerDescriptions"]) == 1
    account.read("elb", "DescribeInstanceHealth", LoadBalancerName="old")
    account.read("ecr", "DescribeRepositories", repositoryNames=["web"])
    account.read("ecr", "DescribeImages", repositoryName="web")
    account.read("kms", "DescribeKey", KeyId=client("kms").create_key()["KeyMetadata"]["Arn"])
    account.read("secretsmanager", "DescribeSecret", SecretId="password")


def test_vpc_endpoints(account):
    vpc = account.write("ec2", "CreateVpc", CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    table = account.write("ec2", "CreateRouteTable", VpcId=vpc)["RouteTable"]["RouteTableId"]
    made = account.write("ec2", "CreateVpcEndpoint", VpcId=vpc, ServiceName="com.amazonaws.us-east-1.s3")
    account.write(
        "ec2",
        "ModifyVpcEndpoint",
        VpcEndpointId=made["VpcEndpoint"]["VpcEndpointId"],
        AddRouteTableIds=[table],
    )

    assert account.read("ec2", "DescribeVpcEndpoints")["VpcEndpoints"][0]["RouteTableIds"] == [table]
    account.read("ec2", "DescribeSecurityGroupRules")
    account.read("ec2", "DescribeManagedPrefixLists")


def test_a_quota_that_moto_lacks_is_not_found(account):
    answer = account.ask("service-quotas", "GetServiceQuota", ServiceCode="ec2", QuotaCode="L-DB2E81BA")
    assert (answer["error"]["kind"], answer["error"]["code"]) == ("NotFound", "NoSuchResourceException")

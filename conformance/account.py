"""Reads a whole account with boto3, knowing nothing of how ecsmith finds its resources.

What AWS itself keeps for a while is left out: INACTIVE records, deleted NAT gateways, terminated instances
and service-linked roles. Task definitions are listed until they are deleted, not merely deregistered.
"""

import base64
from collections.abc import Iterator
from typing import Any

from driver import plain
from servers import Server

# What AWS says about one resource and its parts, with its tags as a map under "tags".
Record = dict[str, Any]
# Every resource, by id or ARN.
Account = dict[str, Record]
Found = Iterator[tuple[str, Record]]


def read(server: Server, *, with_hosts: bool = False, with_extras: bool = False) -> Account:
    """The extras are file systems, Cloud Map, autoscaling of services and secrets."""
    readers = [_network, _balancing, _ecs, _roles, _logs]
    if with_hosts:
        readers += [_pools, _instances, _parameters]
    if with_extras:
        readers += [_file_systems, _discovery, _scaling, _secrets, _parameters]
    return {name: _tidy(record) for reader in readers for name, record in reader(server)}


def _tidy(record: Record) -> Record:
    tidied: Record = plain(record)
    tags = tidied.pop("Tags", None) or tidied.pop("TagSet", None) or tidied.get("tags") or {}
    if isinstance(tags, list):
        tags = {tag.get("Key", tag.get("key")): tag.get("Value", tag.get("value")) for tag in tags}
    return {**tidied, "tags": tags}


def _all(client: Any, operation: str, member: str, **parameters: Any) -> list[Any]:
    pages = client.get_paginator(operation).paginate(**parameters)
    return [item for page in pages for item in page.get(member, [])]


def _network(server: Server) -> Found:
    ec2 = server.client("ec2")
    for vpc in _all(ec2, "describe_vpcs", "Vpcs"):
        for attribute in ["enableDnsSupport", "enableDnsHostnames"]:
            vpc |= ec2.describe_vpc_attribute(VpcId=vpc["VpcId"], Attribute=attribute)
        yield vpc["VpcId"], vpc
    for address in ec2.describe_addresses()["Addresses"]:
        yield address["AllocationId"], address
    for operation, member, name in [
        ("describe_subnets", "Subnets", "SubnetId"),
        ("describe_internet_gateways", "InternetGateways", "InternetGatewayId"),
        ("describe_nat_gateways", "NatGateways", "NatGatewayId"),
        ("describe_route_tables", "RouteTables", "RouteTableId"),
        ("describe_security_groups", "SecurityGroups", "GroupId"),
        ("describe_network_interfaces", "NetworkInterfaces", "NetworkInterfaceId"),
    ]:
        yield from ((it[name], it) for it in _all(ec2, operation, member) if it.get("State") != "deleted")


def _balancing(server: Server) -> Found:
    elb = server.client("elbv2")

    def tagged(record: Record, name: str) -> tuple[str, Record]:
        [description] = elb.describe_tags(ResourceArns=[record[name]])["TagDescriptions"]
        return record[name], {**record, "Tags": description["Tags"]}

    for balancer in _all(elb, "describe_load_balancers", "LoadBalancers"):
        yield tagged(balancer, "LoadBalancerArn")
        arn = balancer["LoadBalancerArn"]
        for listener in _all(elb, "describe_listeners", "Listeners", LoadBalancerArn=arn):
            rules = _all(elb, "describe_rules", "Rules", ListenerArn=listener["ListenerArn"])
            by_path = {_paths(it): _tidy(tagged(it, "RuleArn")[1]) for it in rules if not it["IsDefault"]}
            yield tagged({**listener, "Rules": by_path, "RuleCount": len(rules)}, "ListenerArn")
    for group in _all(elb, "describe_target_groups", "TargetGroups"):
        listed = elb.describe_target_group_attributes(TargetGroupArn=group["TargetGroupArn"])["Attributes"]
        yield tagged({**group, "Attributes": {it["Key"]: it["Value"] for it in listed}}, "TargetGroupArn")


def _paths(rule: Record) -> str:
    return " ".join(path for it in rule["Conditions"] for path in it["PathPatternConfig"]["Values"])


def _ecs(server: Server) -> Found:
    ecs = server.client("ecs")
    for arn in _all(ecs, "list_clusters", "clusterArns"):
        [cluster] = ecs.describe_clusters(clusters=[arn], include=["TAGS", "SETTINGS"])["clusters"]
        if cluster["status"] != "INACTIVE":
            yield arn, cluster
        for name in _all(ecs, "list_services", "serviceArns", cluster=arn):
            [service] = ecs.describe_services(cluster=arn, services=[name], include=["TAGS"])["services"]
            if service["status"] != "INACTIVE":
                # Events are a log, which grows by itself.
                yield name, {**service, "events": None}
    for status in ["ACTIVE", "INACTIVE"]:
        for arn in _all(ecs, "list_task_definitions", "taskDefinitionArns", status=status):
            reply = ecs.describe_task_definition(taskDefinition=arn, include=["TAGS"])
            if reply["taskDefinition"]["status"] != "DELETE_IN_PROGRESS":
                yield arn, {**reply["taskDefinition"], "tags": reply.get("tags")}


def _roles(server: Server) -> Found:
    iam = server.client("iam")
    for listed in _all(iam, "list_roles", "Roles"):
        if listed["Path"].startswith("/aws-service-role/"):
            continue
        named = {"RoleName": listed["RoleName"]}
        role = iam.get_role(**named)["Role"]
        inline = _all(iam, "list_role_policies", "PolicyNames", **named)
        documents = [iam.get_role_policy(PolicyName=name, **named)["PolicyDocument"] for name in inline]
        attached = _all(iam, "list_attached_role_policies", "AttachedPolicies", **named)
        role["Statements"] = [statement for document in documents for statement in document["Statement"]]
        role["Attached"] = [policy["PolicyName"] for policy in attached]
        yield role["Arn"], role


def _pools(server: Server) -> Found:
    ec2, ecs = server.client("ec2"), server.client("ecs")
    for profile in _all(server.client("iam"), "list_instance_profiles", "InstanceProfiles"):
        name = profile["InstanceProfileName"]
        yield (
            profile["Arn"],
            server.client("iam").get_instance_profile(InstanceProfileName=name)["InstanceProfile"],
        )
    for template in _all(ec2, "describe_launch_templates", "LaunchTemplates"):
        named = {"LaunchTemplateId": template["LaunchTemplateId"]}
        [version] = ec2.describe_launch_template_versions(Versions=["$Latest"], **named)[
            "LaunchTemplateVersions"
        ]
        data = version["LaunchTemplateData"]
        data["UserData"] = base64.b64decode(data.get("UserData", "")).decode()
        data["TagSpecifications"] = {
            it["ResourceType"]: _tidy(it) for it in data.get("TagSpecifications", [])
        }
        yield template["LaunchTemplateId"], {**template, **data}
    for group in _all(server.client("autoscaling"), "describe_auto_scaling_groups", "AutoScalingGroups"):
        inherited = [tag["Key"] for tag in group["Tags"] if tag["PropagateAtLaunch"]]
        subnets = group["VPCZoneIdentifier"].split(",")
        yield group["AutoScalingGroupARN"], {**group, "Subnets": subnets, "TagsForHosts": inherited}
    # moto cannot list capacity providers, so these are only the ones that a cluster names.
    for arn in _all(ecs, "list_clusters", "clusterArns"):
        [cluster] = ecs.describe_clusters(clusters=[arn])["clusters"]
        for name in set(cluster.get("capacityProviders", [])) - {"FARGATE", "FARGATE_SPOT"}:
            yield from ((it["capacityProviderArn"], it) for it in capacity_providers(server, name))


def capacity_providers(server: Server, name: str) -> list[Record]:
    reply = server.client("ecs").describe_capacity_providers(capacityProviders=[name], include=["TAGS"])
    return [provider for provider in reply["capacityProviders"] if provider["status"] != "INACTIVE"]


def _instances(server: Server) -> Found:
    ec2 = server.client("ec2")
    for reservation in _all(ec2, "describe_instances", "Reservations"):
        yield from (
            (it["InstanceId"], it) for it in reservation["Instances"] if it["State"]["Name"] != "terminated"
        )
    yield from ((volume["VolumeId"], volume) for volume in _all(ec2, "describe_volumes", "Volumes"))


def _parameters(server: Server) -> Found:
    found = _all(server.client("ssm"), "get_parameters_by_path", "Parameters", Path="/", Recursive=True)
    yield from ((it["Name"], it) for it in found if not it["Name"].startswith("/aws/"))


def _file_systems(server: Server) -> Found:
    efs = server.client("efs")
    for system in _all(efs, "describe_file_systems", "FileSystems"):
        named = {"FileSystemId": system["FileSystemId"]}
        targets = _all(efs, "describe_mount_targets", "MountTargets", **named)
        for target in targets:
            groups = efs.describe_mount_target_security_groups(MountTargetId=target["MountTargetId"])
            target["SecurityGroups"] = groups["SecurityGroups"]
        yield system["FileSystemId"], {**system, "MountTargets": targets}
    yield from ((it["AccessPointId"], it) for it in _all(efs, "describe_access_points", "AccessPoints"))


def _discovery(server: Server) -> Found:
    cloud_map = server.client("servicediscovery")
    for namespace in _all(cloud_map, "list_namespaces", "Namespaces"):
        tags = cloud_map.list_tags_for_resource(ResourceARN=namespace["Arn"]).get("Tags")
        yield namespace["Id"], {**namespace, "Tags": tags}
    for service in _all(cloud_map, "list_services", "Services"):
        tags = cloud_map.list_tags_for_resource(ResourceARN=service["Arn"]).get("Tags")
        yield service["Arn"], {**cloud_map.get_service(Id=service["Id"])["Service"], "Tags": tags}


def _scaling(server: Server) -> Found:
    """moto cannot list a scalable target's tags."""
    scaling = server.client("application-autoscaling")
    for target in _all(scaling, "describe_scalable_targets", "ScalableTargets", ServiceNamespace="ecs"):
        yield f"scaling of {target['ResourceId']}", target
    for policy in _all(scaling, "describe_scaling_policies", "ScalingPolicies", ServiceNamespace="ecs"):
        yield f"policy of {policy['ResourceId']}: {policy['PolicyName']}", policy


def _secrets(server: Server) -> Found:
    yield from ((it["ARN"], it) for it in _all(server.client("secretsmanager"), "list_secrets", "SecretList"))


def _logs(server: Server) -> Found:
    logs = server.client("logs")
    for group in _all(logs, "describe_log_groups", "logGroups"):
        arn = group["arn"].removesuffix(":*")
        tags = logs.list_tags_for_resource(resourceArn=arn).get("tags")
        yield arn, {**group, "tags": tags, "storedBytes": None}

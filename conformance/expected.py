"""What the examples should become, in the words of AWS's APIs. A resource's key stands for its id or ARN."""

from account import Record

Resources = dict[str, Record]

# The region and the account that the emulators give.
HERE = "us-east-1:123456789012"
ZONES = ["us-east-1a", "us-east-1b"]
PUBLIC = [f"subnet/public.{zone}" for zone in ZONES]
PRIVATE = [f"subnet/private.{zone}" for zone in ZONES]
VPC = "vpc/main"
NAT = "nat_gateway/us-east-1a"
BALANCER_GROUP = "security_group/balancer.public"
NGINX = "public.ecr.aws/nginx/nginx:1.27"
ANYWHERE = [{"CidrIp": "0.0.0.0/0"}]
HTTP = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80}
FROM_BALANCER = {**HTTP, "IpRanges": [], "UserIdGroupPairs": [{"GroupId": BALANCER_GROUP}]}

# moto's CreateService drops these members, so that a plan then lists these fields.
DROPPED_BY_MOTO = [
    "availabilityZoneRebalancing",
    "deploymentConfiguration",
    "enableECSManagedTags",
    "healthCheckGracePeriodSeconds",
]
PLANNED_ON_MOTO = {
    "deploy.circuit_breaker",
    "deploy.rollback",
    "deploy.zone_rebalancing",
    "grace_seconds",
    "managed_tags",
}


def web(image: str = NGINX) -> Resources:
    """examples/web.yaml"""
    tags = {"team": "checkout", "ecsmith:stack": "shop"}
    server = {
        "image": image,
        "portMappings": [{"containerPort": 80}],
        "environment": [{"name": "MODE", "value": "production"}],
    }
    worker = {
        "image": "public.ecr.aws/docker/library/busybox:1.36",
        "command": ["sh", "-c", "while true; do echo $HOSTNAME; sleep 60; done"],
    }
    resources = {
        **_network(),
        **_balancer("web", "/index.html", tags),
        "cluster/main": {"clusterName": "shop", "status": "ACTIVE"},
        **_service("shop", "web", server, routed=True),
        **_service("shop", "worker", worker, routed=False),
    }
    for name, cpu, memory in [("web", "512", "1024"), ("worker", "256", "512")]:
        size = {"cpu": cpu, "memory": memory, "requiresCompatibilities": ["FARGATE"]}
        resources[f"task_definition/{name}"] |= size
        resources[f"service/{name}"]["launchType"] = "FARGATE"
    return _tagged(resources, tags)


def gpu(image_id: str, profile_name: str, provider_name: str) -> Resources:
    """examples/gpu.yaml. AWS links instance profiles and capacity providers by name."""
    tags = {"team": "ml", "ecsmith:stack": "vision"}
    model = {
        "image": NGINX,
        "portMappings": [{"containerPort": 80}],
        "resourceRequirements": [{"type": "GPU", "value": "1"}],
    }
    resources = {
        **_network(),
        **_balancer("model", "/", tags),
        "cluster/main": {
            "clusterName": "vision",
            "capacityProviders": ["FARGATE", "FARGATE_SPOT", provider_name],
        },
        **_service("vision", "model", model, routed=True),
        **_pool(image_id, profile_name, tags),
    }
    resources["task_definition/model"] |= {"memory": "8192", "requiresCompatibilities": ["EC2"]}
    resources["service/model"]["capacityProviderStrategy"] = [{"capacityProvider": provider_name}]
    return _tagged(resources, tags)


def existing(given: dict[str, str]) -> Resources:
    """examples/existing.yaml, with these variables."""
    resources = _service(
        "billing", "api", {"image": NGINX, "portMappings": [{"containerPort": 80}]}, routed=True
    )
    inbound = {**FROM_BALANCER, "UserIdGroupPairs": [{"GroupId": given["ALB_SECURITY_GROUP"]}]}
    resources["security_group/service.api"] |= {"VpcId": given["VPC_ID"], "IpPermissions": [inbound]}
    resources["task_definition/api"]["taskRoleArn"] = given["TASK_ROLE_ARN"]
    service = resources["service/api"]
    service |= {"serviceName": "billing-api", "clusterArn": f"arn:aws:ecs:{HERE}:cluster/{given['CLUSTER']}"}
    service["loadBalancers"][0]["targetGroupArn"] = given["TARGET_GROUP_ARN"]
    service["networkConfiguration"]["awsvpcConfiguration"]["subnets"] = [given["SUBNET_A"], given["SUBNET_B"]]
    return _tagged(resources, {"ecsmith:stack": "billing"})


def multi_container(secret: str, parameter: str) -> Resources:
    """examples/multi-container.yaml, given the ARNs of its secrets."""
    tags = {"ecsmith:stack": "cms"}
    resources = {
        **_network(),
        **_balancer("site", "/", tags),
        **_service("cms", "site", {}, routed=True),
        **_file_system("site", "uploads"),
        "cluster/main": {"clusterName": "cms"},
        "namespace/main": {"Name": "cms.internal", "Type": "DNS_PRIVATE"},
        "registry/site": {
            "Name": "site",
            "NamespaceId": "namespace/main",
            "DnsConfig": {"DnsRecords": [{"Type": "A"}]},
        },
        "role/site.task": _role("cms", "ecs-tasks.amazonaws.com"),
    }
    files = f"arn:aws:elasticfilesystem:{HERE}:file-system/file_system/site.uploads"
    resources["role/site.task"]["Statements"] = [
        {"Action": "s3:GetObject", "Resource": "arn:aws:s3:::example-assets/*"},
        {"Action": ["elasticfilesystem:ClientMount", "elasticfilesystem:ClientWrite"], "Resource": files},
        {"Action": "elasticfilesystem:ClientRootAccess", "Resource": files},
    ]
    resources["role/site.execution"]["Statements"] += [
        {"Effect": "Allow", "Action": "secretsmanager:GetSecretValue", "Resource": secret},
        {"Effect": "Allow", "Action": "ssm:GetParameters", "Resource": parameter},
    ]
    uploads = {
        "fileSystemId": "file_system/site.uploads",
        "transitEncryption": "ENABLED",
        "authorizationConfig": {"accessPointId": "access_point/site.uploads", "iam": "ENABLED"},
    }
    resources["task_definition/site"] |= {
        "cpu": "1024",
        "memory": "2048",
        "taskRoleArn": "role/site.task",
        "containerDefinitions": _cms_containers(secret, parameter),
        "volumes": [{"name": "scratch"}, {"name": "uploads", "efsVolumeConfiguration": uploads}],
    }
    resources["service/site"]["serviceRegistries"] = [{"registryArn": "registry/site"}]
    return _tagged(resources, tags)


def _cms_containers(secret: str, parameter: str) -> list[Record]:
    uploads = {"sourceVolume": "uploads", "containerPath": "/var/www/uploads"}
    site = {
        "name": "site",
        "portMappings": [{"containerPort": 80}],
        "mountPoints": [{**uploads, "readOnly": True}],
        "dependsOn": [{"containerName": "php", "condition": "HEALTHY"}],
    }
    php = {
        "name": "php",
        "portMappings": [{"containerPort": 9000}],
        "mountPoints": [uploads, {"sourceVolume": "scratch", "containerPath": "/tmp"}],
        "healthCheck": {"command": ["CMD-SHELL", "php-fpm -t"]},
        "secrets": [
            {"name": "API_TOKEN", "valueFrom": parameter},
            {"name": "DB_PASSWORD", "valueFrom": f"{secret}:password::"},
        ],
    }
    return [
        site,
        php,
        {"name": "api", "portMappings": [{"containerPort": 3000}], "mountPoints": [], "memory": 512},
    ]


def _file_system(service: str, volume: str) -> Resources:
    system, group = f"file_system/{service}.{volume}", f"security_group/file_system.{service}.{volume}"
    tasks = [{"GroupId": f"security_group/service.{service}"}]
    nfs = {"IpProtocol": "tcp", "FromPort": 2049, "ToPort": 2049, "IpRanges": [], "UserIdGroupPairs": tasks}
    return {
        group: {"VpcId": VPC, "IpPermissions": [nfs], "IpPermissionsEgress": []},
        system: {
            "Encrypted": True,
            "MountTargets": [{"SubnetId": subnet, "SecurityGroups": [group]} for subnet in PRIVATE],
        },
        f"access_point/{service}.{volume}": {"FileSystemId": system},
    }


def _pool(image_id: str, profile_name: str, tags: dict[str, str]) -> Resources:
    group, role = "security_group/pool.gpu", "role/gpu.host"
    channels = ["CreateControlChannel", "CreateDataChannel", "OpenControlChannel", "OpenDataChannel"]
    sessions = ["ssm:UpdateInstanceInformation", *(f"ssmmessages:{action}" for action in channels)]
    grants = {
        "Attached": ["AmazonEC2ContainerServiceforEC2Role"],
        "Statements": [{"Effect": "Allow", "Action": sessions, "Resource": "*"}],
    }
    disk = {"Encrypted": True, "VolumeType": "gp3", "DeleteOnTermination": True}
    return {
        group: _security_group(),
        role: {**_role("vision", "ec2.amazonaws.com"), **grants},
        "instance_profile/gpu": {"Path": "/ecsmith/us-east-1/vision/", "Roles": [{"Arn": role}]},
        "launch_template/gpu": {
            "ImageId": image_id,
            "InstanceType": "g5.xlarge",
            "KeyName": None,
            "IamInstanceProfile": {"Name": profile_name},
            "MetadataOptions": {"HttpTokens": "required"},
            "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": disk}],
            "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": [group], "AssociatePublicIpAddress": False}],
            "TagSpecifications": {"instance": {"tags": tags}, "volume": {"tags": tags}},
        },
        "auto_scaling_group/gpu": {
            "LaunchTemplate": {"LaunchTemplateId": "launch_template/gpu", "Version": "1"},
            "Subnets": PRIVATE,
            "MinSize": 1,
            "MaxSize": 5,
            "NewInstancesProtectedFromScaleIn": True,
            "TagsForHosts": ["AmazonECSManaged"],
        },
        "capacity_provider/gpu": {
            "status": "ACTIVE",
            "autoScalingGroupProvider": {
                "autoScalingGroupArn": "auto_scaling_group/gpu",
                "managedScaling": {"status": "ENABLED", "targetCapacity": 100},
                "managedTerminationProtection": "ENABLED",
                "managedDraining": "ENABLED",
            },
        },
    }


def _tagged(resources: Resources, tags: dict[str, str]) -> Resources:
    return {key: {**record, "tags": tags | record.get("tags", {})} for key, record in resources.items()}


def _network() -> Resources:
    on = {"Value": True}
    blocks = ["10.0.0.0/20", "10.0.16.0/20", "10.0.128.0/20", "10.0.144.0/20"]
    subnets = {
        key: {"VpcId": VPC, "CidrBlock": block, "AvailabilityZone": zone, "MapPublicIpOnLaunch": False}
        for key, block, zone in zip(PRIVATE + PUBLIC, blocks, ZONES * 2, strict=True)
    }
    return {
        VPC: {"CidrBlock": "10.0.0.0/16", "EnableDnsSupport": on, "EnableDnsHostnames": on},
        **subnets,
        "internet_gateway/main": {"Attachments": [{"VpcId": VPC}]},
        "elastic_ip/us-east-1a": {"Domain": "vpc"},
        NAT: {
            "State": "available",
            "SubnetId": PUBLIC[0],
            "NatGatewayAddresses": [{"AllocationId": "elastic_ip/us-east-1a"}],
        },
        "route_table/public": _route_table(PUBLIC, GatewayId="internet_gateway/main"),
        "route_table/private.us-east-1a": _route_table(PRIVATE[:1], NatGatewayId=NAT),
        "route_table/private.us-east-1b": _route_table(PRIVATE[1:], NatGatewayId=NAT),
    }


def _route_table(subnets: list[str], **way_out: str) -> Record:
    return {
        "VpcId": VPC,
        "Associations": [{"SubnetId": subnet} for subnet in subnets],
        "Routes": [
            {"DestinationCidrBlock": "10.0.0.0/16", "GatewayId": "local"},
            {"DestinationCidrBlock": "0.0.0.0/0", **way_out},
        ],
    }


def _balancer(service: str, health_check: str, tags: dict[str, str]) -> Resources:
    targets = f"target_group/public.{service}"
    into_vpc = {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 65535, "IpRanges": [{"CidrIp": "10.0.0.0/16"}]}
    return {
        BALANCER_GROUP: {
            "VpcId": VPC,
            "IpPermissions": [{**HTTP, "IpRanges": ANYWHERE}],
            "IpPermissionsEgress": [into_vpc],
        },
        "load_balancer/public": {
            "Type": "application",
            "Scheme": "internet-facing",
            "State": {"Code": "active"},
            "VpcId": VPC,
            "AvailabilityZones": [{"SubnetId": subnet} for subnet in PUBLIC],
            "SecurityGroups": [BALANCER_GROUP],
        },
        "listener/public.80": {
            "LoadBalancerArn": "load_balancer/public",
            "Protocol": "HTTP",
            "Port": 80,
            "DefaultActions": [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404"}}],
            "RuleCount": 2,
            "Rules": {"/*": {"Actions": [{"Type": "forward", "TargetGroupArn": targets}], "tags": tags}},
        },
        targets: {
            "VpcId": VPC,
            "LoadBalancerArns": ["load_balancer/public"],
            "TargetType": "ip",
            "Protocol": "HTTP",
            "Port": 80,
            "HealthCheckPath": health_check,
            "HealthCheckIntervalSeconds": 10,
            "HealthyThresholdCount": 2,
            "Matcher": {"HttpCode": "200-399"},
            "Attributes": {"deregistration_delay.timeout_seconds": "30"},
        },
    }


def _security_group(*inbound: Record) -> Record:
    outbound = {"IpProtocol": "-1", "IpRanges": ANYWHERE}
    return {"VpcId": VPC, "IpPermissions": list(inbound), "IpPermissionsEgress": [outbound]}


def _role(stack: str, trusts: str) -> Record:
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": trusts}}
    return {"Path": f"/ecsmith/us-east-1/{stack}/", "AssumeRolePolicyDocument": {"Statement": [trust]}}


def _service(stack: str, name: str, container: Record, *, routed: bool) -> Resources:
    logs, group, role = f"/ecsmith/{stack}/{name}", f"security_group/service.{name}", f"role/{name}.execution"
    write_logs = {
        "Effect": "Allow",
        "Action": ["logs:CreateLogStream", "logs:PutLogEvents"],
        "Resource": f"log_group/{name}:*",
    }
    logging = {"logDriver": "awslogs", "options": {"awslogs-group": logs, "awslogs-region": "us-east-1"}}
    target = {"targetGroupArn": f"target_group/public.{name}", "containerName": name, "containerPort": 80}
    network = {"subnets": PRIVATE, "securityGroups": [group], "assignPublicIp": "DISABLED"}
    return {
        group: _security_group(FROM_BALANCER) if routed else _security_group(),
        f"log_group/{name}": {"logGroupName": logs, "retentionInDays": 30},
        role: {**_role(stack, "ecs-tasks.amazonaws.com"), "Statements": [write_logs], "Attached": []},
        f"task_definition/{name}": {
            "status": "ACTIVE",
            "networkMode": "awsvpc",
            "executionRoleArn": role,
            "containerDefinitions": [
                {"name": name, "essential": True, "logConfiguration": logging, **container}
            ],
        },
        f"service/{name}": {
            "serviceName": name,
            "clusterArn": "cluster/main",
            "taskDefinition": f"task_definition/{name}",
            "desiredCount": 2,
            "networkConfiguration": {"awsvpcConfiguration": network},
            "loadBalancers": [target] if routed else [],
            "deploymentConfiguration": {"deploymentCircuitBreaker": {"enable": True, "rollback": True}},
            "availabilityZoneRebalancing": "ENABLED",
            "enableECSManagedTags": True,
            "propagateTags": "SERVICE",
            **({"healthCheckGracePeriodSeconds": 60} if routed else {}),
        },
    }

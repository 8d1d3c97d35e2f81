"""Takes examples/web.yaml through its life on one server, and records the account at each stage.

Each new stack waits ten real seconds for IAM, so a server's tests share one recording.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import account
from account import Account
from compare import ids_in
from servers import Server
from stack import Changes, Stack

# It starts with the example's name, and is that name joined to one of the example's services.
NEIGHBOUR = "shop-web"
NEW_IMAGE = "public.ecr.aws/nginx/nginx:1.28"

# What a plan should list after `_drift` and the change of image.
REPAIRS: Changes = {
    "vpc/main": {"tags.team"},
    "route_table/private.us-east-1b": {"default_route"},
    "security_group/service.web": {"ingress"},
    "target_group/public.web": {"health_check.path"},
    "log_group/worker": {"retention_days"},
    "task_definition/web": {"containers.web.image"},
    "service/web": {"task_definition"},
    "service/worker": {"count"},
}


@dataclass(frozen=True)
class Stage:
    account: Account
    plan: Changes


@dataclass(frozen=True)
class LifeCycle:
    before: Account
    built: Stage
    outputs: Any
    drifted: Stage
    repaired: Stage
    after: Account


def record(
    binary: Path, server: Server, folder: Path, settle: Callable[[str], None] | None = None
) -> LifeCycle:
    """`settle` is given a stack's name after each `up`, and returns once that stack has stopped changing."""

    def start(name: str) -> Stack:
        (folder / name).mkdir()
        stack = Stack(binary, server, folder / name, "web.yaml")
        stack.edit("name: shop", f"name: {name}")
        up(stack, name)
        return stack

    def up(stack: Stack, name: str) -> None:
        stack.up()
        if settle:
            settle(name)

    def stage() -> Stage:
        return Stage(account.read(server), shop.plan())

    start(NEIGHBOUR)
    before = account.read(server)
    shop = start("shop")
    built, outputs = stage(), shop.run("outputs")
    _drift(server, ids_in("shop", built.account))
    shop.edit("public.ecr.aws/nginx/nginx:1.27", NEW_IMAGE)
    drifted = stage()
    up(shop, "shop")
    repaired = stage()
    shop.down()
    return LifeCycle(before, built, outputs, drifted, repaired, account.read(server))


def _drift(server: Server, ids: dict[str, str]) -> None:
    ec2 = server.client("ec2")
    ec2.create_tags(Resources=[ids["vpc/main"]], Tags=[{"Key": "team", "Value": "nobody"}])
    ec2.delete_route(RouteTableId=ids["route_table/private.us-east-1b"], DestinationCidrBlock="0.0.0.0/0")
    balancer = [{"GroupId": ids["security_group/balancer.public"]}]
    http = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": balancer}
    ec2.revoke_security_group_ingress(GroupId=ids["security_group/service.web"], IpPermissions=[http])
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    ec2.authorize_security_group_ingress(GroupId=ids["security_group/service.web"], IpPermissions=[ssh])
    targets = ids["target_group/public.web"]
    server.client("elbv2").modify_target_group(TargetGroupArn=targets, HealthCheckPath="/elsewhere")
    server.client("logs").put_retention_policy(logGroupName="/ecsmith/shop/worker", retentionInDays=1)
    server.client("ecs").update_service(cluster="shop", service="worker", desiredCount=3)

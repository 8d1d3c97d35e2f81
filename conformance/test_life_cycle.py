"""examples/web.yaml from `up` to `down`, on both emulators and on our simulator, as boto3 sees it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import pytest
from botocore.waiter import WaiterModel, create_waiter_with_client

import expected
import life_cycle
import servers
from compare import added_to, differences, ids_in, nat_interface, resources_of
from life_cycle import NEIGHBOUR, NEW_IMAGE, REPAIRS


@dataclass(frozen=True)
class Faults:
    """What a server gets wrong: the values that it gives back, and the changes that a plan then lists."""

    values: dict = field(default_factory=dict)
    plan: dict = field(default_factory=dict)


NONE = Faults()

# moto's CreateService drops these members. Its UpdateService keeps them, so a second `up` leaves no fault.
DROPPED = {"deploy.circuit_breaker", "deploy.rollback", "deploy.zone_rebalancing", "managed_tags"}
MOTO = Faults(
    values={
        "service/web healthCheckGracePeriodSeconds": None,
        **{
            f"service/{name} {member}": None
            for name in ["web", "worker"]
            for member in ["deploymentConfiguration", "availabilityZoneRebalancing", "enableECSManagedTags"]
        },
    },
    plan={"service/web": DROPPED | {"grace_seconds"}, "service/worker": DROPPED},
)

MINISTACK = Faults(
    values={
        "nat_gateway/us-east-1a NatGatewayAddresses": [],
        "load_balancer/public VpcId": "vpc-00000001",
        "target_group/public.web LoadBalancerArns": [],
        "service/web availabilityZoneRebalancing": None,
        "service/worker availabilityZoneRebalancing": None,
    },
    plan={"service/web": {"deploy.zone_rebalancing"}, "service/worker": {"deploy.zone_rebalancing"}},
)

WHEN_BUILT = {"moto": MOTO, "ministack": MINISTACK, "sandbox": NONE}
WHEN_UPDATED = {**WHEN_BUILT, "moto": NONE}

# boto3's `services_stable` only counts tasks, and passes before ECS calls the rollout complete.
ROLLED_OUT = {
    "operation": "DescribeServices",
    "delay": 1,
    "maxAttempts": 1,
    "acceptors": [
        {
            "state": "success",
            "matcher": "pathAll",
            "argument": "services[].deployments[].rolloutState",
            "expected": "COMPLETED",
        }
    ],
}


def wait_until_serving(server, stack):
    quickly = {"WaiterConfig": {"Delay": 0.2, "MaxAttempts": 300}}
    ecs, elb = server.client("ecs"), server.client("elbv2")
    services = {"cluster": stack, "services": ["web", "worker"]}
    server.client("ec2").get_waiter("nat_gateway_available").wait(**quickly)
    elb.get_waiter("load_balancer_available").wait(**quickly)
    ecs.get_waiter("services_stable").wait(**services, **quickly)
    model = WaiterModel({"version": 2, "waiters": {"RolledOut": ROLLED_OUT}})
    create_waiter_with_client("RolledOut", model, ecs).wait(**services, **quickly)
    [targets] = ecs.describe_services(**services)["services"][0]["loadBalancers"]
    elb.get_waiter("target_in_service").wait(TargetGroupArn=targets["targetGroupArn"], **quickly)


@pytest.fixture(scope="module")
def recordings(ecsmith_bin, moto_server, ministack_server, tmp_path_factory):
    """The three life cycles mostly wait, so they run side by side."""
    moto_server.reset()
    ministack_server.reset()
    with (
        servers.sandbox(tmp_path_factory.mktemp("sandbox"), ecsmith_bin, speed=100) as sandbox,
        ThreadPoolExecutor() as pool,
    ):

        def start(server, settle=None):
            return pool.submit(life_cycle.record, ecsmith_bin, server, tmp_path_factory.mktemp("web"), settle)

        return {
            "moto": start(moto_server),
            "ministack": start(ministack_server),
            "sandbox": start(sandbox, partial(wait_until_serving, sandbox)),
        }


@pytest.fixture(params=WHEN_BUILT)
def server(request):
    return request.param


@pytest.fixture
def life(recordings, server):
    return recordings[server].result()


def test_up_builds_every_resource_with_its_settings_links_and_tags(life, server):
    assert differences(expected.web(), resources_of("shop", life.built.account)) == WHEN_BUILT[server].values


def test_up_builds_nothing_that_lacks_the_stacks_tag(life):
    added = added_to(life.before, life.built.account)
    untagged = [record for name, record in added.items() if name not in ids_in("shop", added).values()]
    assert [record for record in untagged if not is_made_by_aws(record)] == []


def is_made_by_aws(record):
    """A VPC's default group and main table, and the interfaces of gateways, balancers and tasks."""
    is_main_table = any(link["Main"] for link in record.get("Associations", []))
    return is_main_table or record.get("GroupName") == "default" or "NetworkInterfaceId" in record


def test_the_next_plan_lists_only_what_the_server_lost(life, server):
    assert life.built.plan == WHEN_BUILT[server].plan


def test_the_outputs_name_what_was_built(life):
    ids, outputs = ids_in("shop", life.built.account), life.outputs
    assert outputs["url"] == "http://" + life.built.account[ids["load_balancer/public"]]["DNSName"]
    assert outputs["cluster_arn"] == ids["cluster/main"]
    assert outputs["network"]["vpc_id"] == ids["vpc/main"]
    assert outputs["network"]["private_subnet_ids"] == [ids[key] for key in expected.PRIVATE]
    assert outputs["services"]["web"]["task_definition_arn"] == ids["task_definition/web"]


def test_the_plan_lists_the_drift_and_the_new_image(life, server):
    lost = WHEN_BUILT[server].plan
    both = {key: REPAIRS.get(key, set()) | lost.get(key, set()) for key in REPAIRS | lost}
    assert life.drifted.plan == both


def test_up_repairs_the_drift_and_releases_the_new_image(life, server):
    found = resources_of("shop", life.repaired.account)
    assert differences(expected.web(NEW_IMAGE), found) == WHEN_UPDATED[server].values
    assert life.repaired.plan == WHEN_UPDATED[server].plan


def test_the_repair_replaces_only_the_task_definition(life):
    old, new = ids_in("shop", life.built.account), ids_in("shop", life.repaired.account)
    assert [key for key in old if old[key] != new[key]] == ["task_definition/web"]


def test_a_stack_with_an_overlapping_name_is_never_touched(life):
    assert ids_in(NEIGHBOUR, life.before).keys() == expected.web().keys()
    for stage in [life.built, life.repaired]:
        assert {name: stage.account.get(name) for name in life.before} == life.before


def test_down_leaves_the_account_as_it_was(life, server):
    left = added_to(life.before, life.after)
    assert list(left) == ([nat_interface("shop", life.built.account)] if server == "moto" else [])
    assert {name: life.after.get(name) for name in life.before} == life.before

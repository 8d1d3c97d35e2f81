"""examples/gpu.yaml created and deleted on moto, as boto3 sees it. moto's hosts never join a cluster."""

import json
from types import SimpleNamespace

import pytest

import account
import expected
from compare import added_to, differences, nat_interface, resources_of
from stack import Stack

GPU_IMAGE = "/aws/service/ecs/optimized-ami/amazon-linux-2023/gpu/recommended/image_id"

DROPPED = [*expected.DROPPED_BY_MOTO, "capacityProviderStrategy"]


@pytest.fixture(scope="module")
def life(ecsmith_bin, moto_server, tmp_path_factory):
    moto_server.reset()
    stack = Stack(ecsmith_bin, moto_server, tmp_path_factory.mktemp("gpu"), "gpu.yaml")
    life = SimpleNamespace(stack=stack, before=account.read(moto_server, with_hosts=True))
    life.image_id = moto_server.client("ssm").get_parameter(Name=GPU_IMAGE)["Parameter"]["Value"]
    stack.up()
    life.built, life.plan = account.read(moto_server, with_hosts=True), stack.plan()
    life.resources = resources_of("vision", life.built)
    life.provider = life.resources["capacity_provider/gpu"]["name"]
    return life


def hosts_of(life):
    members = life.resources["auto_scaling_group/gpu"]["Instances"]
    return [life.built[member["InstanceId"]] for member in members]


def test_up_builds_every_resource_with_its_settings_links_and_tags(life):
    profile = life.resources["instance_profile/gpu"]["InstanceProfileName"]
    found = differences(expected.gpu(life.image_id, profile, life.provider), life.resources)
    assert found == {f"service/model {member}": None for member in DROPPED}


def test_the_user_data_gives_the_agent_its_cluster_and_tags(life):
    lines = life.resources["launch_template/gpu"]["UserData"].splitlines()
    settings = dict(line.split("=", 1) for line in lines if line.startswith("ECS_"))
    assert lines[0] == "#!/bin/bash"
    assert (settings["ECS_CLUSTER"], settings["ECS_ENABLE_GPU_SUPPORT"]) == ("vision", "true")
    assert json.loads(settings["ECS_CONTAINER_INSTANCE_TAGS"]) == {"team": "ml"}


def test_the_group_launches_a_protected_host_for_each_task(life):
    members = life.resources["auto_scaling_group/gpu"]["Instances"]
    assert [member["ProtectedFromScaleIn"] for member in members] == [True, True]
    for host in hosts_of(life):
        assert (host["InstanceType"], host["ImageId"]) == ("g5.xlarge", life.image_id)
        assert "AmazonECSManaged" in host["tags"]
        assert host["tags"]["team"] == "ml"


def test_the_next_plan_lists_only_what_moto_lost(life):
    assert life.plan == {"service/model": expected.PLANNED_ON_MOTO | {"capacity"}}


def test_down_leaves_the_account_as_it_was(life, moto_server):
    life.stack.down()
    after = account.read(moto_server, with_hosts=True)
    # moto ignores the template's DeleteOnTermination, so a host's interface outlives it.
    interfaces = {host["NetworkInterfaces"][0]["NetworkInterfaceId"] for host in hosts_of(life)}
    interfaces.add(nat_interface("vision", life.built))
    assert added_to(life.before, after).keys() == interfaces
    assert {name: after.get(name) for name in life.before} == life.before
    assert account.capacity_providers(moto_server, life.provider) == []

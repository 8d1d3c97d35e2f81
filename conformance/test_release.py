"""A rolling release of examples/web.yaml on ministack, the one emulator that replaces a service's tasks."""

from types import SimpleNamespace

import pytest

from expected import NGINX
from life_cycle import NEW_IMAGE
from stack import Stack


def running_images(server, service):
    """The image of each of the service's tasks, by way of its task definition."""
    ecs = server.client("ecs")
    arns = ecs.list_tasks(cluster="shop", serviceName=service, desiredStatus="RUNNING")["taskArns"]
    tasks = ecs.describe_tasks(cluster="shop", tasks=arns)["tasks"]
    replies = [ecs.describe_task_definition(taskDefinition=task["taskDefinitionArn"]) for task in tasks]
    return [reply["taskDefinition"]["containerDefinitions"][0]["image"] for reply in replies]


@pytest.fixture(scope="module")
def life(ecsmith_bin, ministack_server, tmp_path_factory):
    def images():
        return {service: running_images(ministack_server, service) for service in ["web", "worker"]}

    ministack_server.reset()
    stack = Stack(ecsmith_bin, ministack_server, tmp_path_factory.mktemp("release"), "web.yaml")
    stack.up()
    life = SimpleNamespace(before=images(), plan_before=stack.plan())
    life.deploy = stack.run("deploy", "web", "--image", NEW_IMAGE)
    life.after, life.plan_after, life.history = images(), stack.plan(), stack.run("history", "web")
    return life


def test_deploy_waits_for_the_release_and_verifies_it(life):
    assert (life.deploy["ending"], life.deploy["unverified"]) == ("done", [])


def test_deploy_replaces_the_tasks_of_only_the_service_named(life):
    assert life.before["web"] == [NGINX] * 2
    assert life.after == {**life.before, "web": [NEW_IMAGE] * 2}


def test_the_next_plan_keeps_the_released_image(life):
    assert life.plan_after == life.plan_before


def test_history_lists_both_releases(life):
    releases = life.history["releases"]
    assert [(it["command"], it["images"]["web"]) for it in releases] == [("deploy", NEW_IMAGE), ("up", NGINX)]
    assert releases[0]["outcome"] == "serving"

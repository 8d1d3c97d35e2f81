"""examples/multi-container.yaml on moto, as boto3 sees it. `up` waits 90 real seconds for EFS's DNS names."""

import json
from types import SimpleNamespace

import pytest

import account
import expected
from compare import added_to, differences, ids_in, nat_interface, resources_of
from stack import Stack

SECRET_VALUE = "never-to-be-read"
POLICY = "policy of service/cms/site: ecsmith-cpu"


def store_secrets(server):
    """Returns the ARNs of the secret and the parameter."""
    value, ssm = json.dumps({"password": SECRET_VALUE}), server.client("ssm")
    secret = server.client("secretsmanager").create_secret(Name="cms/database", SecretString=value)
    ssm.put_parameter(Name="/cms/api-token", Type="SecureString", Value=SECRET_VALUE)
    return secret["ARN"], ssm.get_parameter(Name="/cms/api-token")["Parameter"]["ARN"]


@pytest.fixture(scope="module")
def life(ecsmith_bin, moto_server, tmp_path_factory):
    def read():
        return account.read(moto_server, with_extras=True)

    moto_server.reset()
    stack = Stack(ecsmith_bin, moto_server, tmp_path_factory.mktemp("cms"), "multi-container.yaml")
    life = SimpleNamespace(secrets=store_secrets(moto_server), before=read())
    life.printed = stack.run("up", "--yes", "--no-wait", "--show-values")
    life.built, life.plan = read(), stack.plan()
    stack.run("down", "--yes")
    life.with_data = read()
    stack.down()
    life.after = read()
    return life


def test_up_builds_every_resource_with_its_settings_links_and_tags(life):
    found = differences(expected.multi_container(*life.secrets), resources_of("cms", life.built))
    assert found == {f"service/site {member}": None for member in expected.DROPPED_BY_MOTO}


def test_the_service_scales_on_cpu(life):
    target = life.built["scaling of service/cms/site"]
    tracking = life.built[POLICY]["TargetTrackingScalingPolicyConfiguration"]
    assert (target["MinCapacity"], target["MaxCapacity"], tracking["TargetValue"]) == (2, 10, 60)
    assert (
        tracking["PredefinedMetricSpecification"]["PredefinedMetricType"] == "ECSServiceAverageCPUUtilization"
    )


def test_no_secret_value_is_printed_or_copied(life):
    assert SECRET_VALUE not in json.dumps([life.printed, added_to(life.before, life.built)])


def test_the_next_plan_lists_only_what_moto_lost(life):
    assert life.plan == {"service/site": expected.PLANNED_ON_MOTO}


def test_down_keeps_only_the_data(life):
    assert ids_in("cms", life.with_data).keys() == {"file_system/site.uploads", "log_group/site"}


def test_down_with_the_data_leaves_the_account_as_it_was(life):
    # AWS deletes a scalable target's policies with it, and moto does not.
    assert added_to(life.before, life.after).keys() == {nat_interface("cms", life.built), POLICY}
    assert {name: life.after.get(name) for name in life.before} == life.before

"""Every generated operation against botocore, in both directions."""

import base64
import hashlib
import json
import re
import zlib
from xml.etree import ElementTree

import pytest
from botocore.exceptions import EndpointResolutionError, EndpointVariantError

import reference
from driver import plain
from reference import Client
from samples import AWKWARD, Fill, members_of, sample, with_a_path

each_fill = pytest.mark.parametrize("fill", Fill, ids=lambda fill: fill.name.lower())

REFUSAL = {"status": 400}
# These describe the sender or the connection, and are not signed.
INCIDENTAL_HEADERS = {"user-agent", "content-length", "amz-sdk-invocation-id", "amz-sdk-request"}
# The API reference describes these as idempotency tokens, though the models do not mark them.
UNMARKED_TOKENS = {
    ("acm", "RequestCertificate"): "IdempotencyToken",
    ("ec2", "CreateVpcEndpoint"): "ClientToken",
    ("ecs", "CreateService"): "clientToken",
}
GLOBAL_SERVICES = ("iam", "route53")


def call(driver, service, operation, parameters, client, response=REFUSAL):
    fields = {"service": service, "operation": operation, "input": parameters, "response": response}
    return driver.ask("call", client=client.for_driver(), **fields)


def token_of(service, operation):
    members = members_of(reference.model(service, operation).input_shape)
    marked = (name for name, member in members.items() if member.metadata.get("idempotencyToken"))
    return next(marked, UNMARKED_TOKENS.get((service, operation)))


def bare(service, operation):
    """The fewest parameters that can be sent."""
    return as_s3_needs(service, operation, with_a_path(reference.model(service, operation).input_shape, {}))


def as_s3_needs(service, operation, parameters):
    """botocore checks a bucket's name, and asks for listings with their keys escaped."""
    if service == "s3" and "Bucket" in parameters:
        parameters["Bucket"] = "a-bucket"
    if operation == "ListObjectVersions":
        parameters["EncodingType"] = "url"
    if operation == "PutBucketPolicy":
        parameters["Policy"] = json.dumps({"Id": parameters.get("Policy")})
    return parameters


def parameters_for(service, operation, fill):
    """Each client would make up a different idempotency token, so one is always given."""
    shape = reference.model(service, operation).input_shape
    parameters = with_a_path(shape, sample(shape, fill))
    if token := token_of(service, operation):
        parameters.setdefault(token, "token")
    if protocol(service, operation) == "rest-xml":
        # botocore leaves carriage returns unescaped, so they arrive as line feeds.
        parameters = without_returns(parameters)
    return as_s3_needs(service, operation, parameters)


def without_returns(value):
    if isinstance(value, dict):
        return {name: without_returns(it) for name, it in value.items()}
    if isinstance(value, list):
        return [without_returns(it) for it in value]
    return value.replace("\r", "") if isinstance(value, str) else value


def protocol(service, operation):
    return reference.model(service, operation).service_model.resolved_protocol


def essentials(request):
    headers = {name: value for name, value in request["headers"].items() if name not in INCIDENTAL_HEADERS}
    return {"method": request["method"], "url": request["url"], "headers": headers, "body": request["body"]}


def assert_same_request(ours, theirs, client):
    kind = ours["headers"].get("content-type", "")
    if "json" in kind or "xml" in kind:
        # These can be spelled in many ways, so compare the values, and have botocore sign our spelling.
        read = json.loads if "json" in kind else ElementTree.canonicalize
        assert read(ours["body"]) == read(theirs["body"])
        signature = reference.authorization(ours, theirs, client)
        # botocore gives XML no content type. The protocol's specification does.
        headers = {
            "content-type": f"application/{'json' if 'json' in kind else 'xml'}",
            **theirs["headers"],
            "authorization": signature,
        }
        body = ours["body"].encode()
        sums = {
            "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
            "x-amz-checksum-crc32": base64.b64encode(zlib.crc32(body).to_bytes(4)).decode(),
        }
        headers |= {name: it for name, it in sums.items() if name in headers}
        theirs = {**theirs, "body": ours["body"], "headers": headers}
    assert essentials(ours) == essentials(theirs)


def as_a_uri_carries(parameters, service, shape):
    """A query string has no way to write an empty list, and Route 53's ids lose their prefixes."""
    carried = {}
    for name, value in parameters.items():
        member = shape.members[name]
        if service == "route53" and member.name in ("ChangeId", "ResourceId"):
            value = value.split("/")[-1]
        if value != [] or "location" not in member.serialization:
            carried[name] = value
    return carried


def as_a_form_carries(value, service):
    """A form has no way to write an empty map or structure, and EC2's none for an empty list."""
    if isinstance(value, list):
        items = [as_a_form_carries(item, service) for item in value]
        return [item for item in items if item != {}]
    if isinstance(value, dict):
        lost = [{}, []] if service == "ec2" else [{}]
        members = {name: as_a_form_carries(item, service) for name, item in value.items()}
        return {name: item for name, item in members.items() if item not in lost}
    return value


def give_an_id(output, refusal):
    """Our client refuses a resource whose id is blank, and says where that is."""
    path = re.fullmatch(r"cannot read the reply: (\S+): expected an id", refusal)[1]
    *steps, member = re.findall(r"\w+", path)
    for step in steps:
        output = output[int(step) if step.isdigit() else step]
    assert output[member] == ""
    output[member] = "id"


@each_fill
def test_our_request_equals_botocores(driver, service, operation, fill):
    parameters = parameters_for(service, operation, fill)
    ours = call(driver, service, operation, parameters, Client())["request"]
    assert_same_request(ours, reference.request(service, operation, parameters, Client()), Client())


@each_fill
def test_the_server_reads_botocores_request(driver, service, operation, fill):
    parameters = parameters_for(service, operation, fill)
    request = reference.request(service, operation, parameters, Client())
    expected = plain(parameters)
    if protocol(service, operation) in ("query", "ec2"):
        expected = as_a_form_carries(expected, service)
    else:
        expected = as_a_uri_carries(expected, service, reference.model(service, operation).input_shape)
    assert driver.ask("parse", request=request) == {
        "service": service,
        "operation": operation,
        "input": expected,
    }


@each_fill
def test_botocore_and_our_client_read_the_servers_reply(driver, service, operation, fill):
    shape = reference.model(service, operation).output_shape
    output = sample(shape, fill)
    # A member that is the whole body cannot be absent or blank.
    if payload := shape and shape.serialization.get("payload"):
        output[payload] = output.get(payload) or sample(shape, Fill.FULL)[payload]
    response = driver.ask("reply", service=service, operation=operation, output=output, request_id="id-1")
    theirs = reference.parse(service, operation, response)
    assert theirs["ResponseMetadata"]["RequestId"] == "id-1"
    assert plain(theirs) == plain(output)
    assert response["status"] == reference.model(service, operation).http.get("responseCode", 200)
    ours = call(driver, service, operation, bare(service, operation), Client(), response)
    while fill is Fill.BLANK and "error" in ours:
        give_an_id(output, ours["error"]["message"])
        response = driver.ask("reply", service=service, operation=operation, output=output, request_id="id-1")
        ours = call(driver, service, operation, bare(service, operation), Client(), response)
    assert ours["output"] == plain(output)


@pytest.mark.parametrize("status", [400, 403, 404, 409, 500, 503])
def test_botocore_and_our_client_read_the_servers_error(driver, service, any_operation, status):
    error = {"code": "Some.Code", "message": f"begins{AWKWARD}ends", "request_id": "id-2"}
    response = driver.ask("error", service=service, status=status, **error)
    theirs = reference.parse(service, any_operation, response)
    metadata = theirs["ResponseMetadata"]
    assert metadata["HTTPStatusCode"] == status
    assert [theirs["Error"]["Code"], theirs["Error"]["Message"], metadata["RequestId"]] == list(
        error.values()
    )
    ours = call(driver, service, any_operation, bare(service, any_operation), Client(), response)["error"]
    assert {name: ours[name] for name in error} == error


def test_we_fill_every_token_that_botocore_does(driver, service, operation):
    ours = call(driver, service, operation, bare(service, operation), Client())["request"]
    theirs = reference.request(service, operation, bare(service, operation), Client())
    our_members, their_members = (set(driver.ask("parse", request=it)["input"]) for it in (ours, theirs))
    assert our_members == their_members | ({UNMARKED_TOKENS.get((service, operation))} - {None})


def regions():
    """Every region that botocore lists, and one in each main partition that has not opened."""
    partitions = reference.SESSION.get_data("partitions")["partitions"]
    listed = [region for partition in partitions for region in partition["regions"]]
    unopened = ["eu-east-9", "cn-south-9", "us-gov-north-9", "xx-new-1"]
    return [region for region in listed if not region.endswith("-global")] + unopened


@pytest.mark.parametrize("dual_stack", [False, True], ids=["ipv4", "dual_stack"])
@pytest.mark.parametrize("fips", [False, True], ids=["standard", "fips"])
def test_our_endpoint_and_signing_region_equal_botocores(driver, service, any_operation, fips, dual_stack):
    parameters = parameters_for(service, any_operation, Fill.NOTHING)
    for region in regions():
        client = Client(region=region, fips=fips, dual_stack=dual_stack, session_token=None)
        try:
            theirs = reference.request(service, any_operation, parameters, client)
        except EndpointResolutionError:
            assert (service, fips, region[:3]) == ("s3", True, "cn-")
            assert "no FIPS" in call(driver, service, any_operation, parameters, client)["error"]["message"]
            continue
        except EndpointVariantError:
            # botocore's older endpoint table lacks dual-stack names that its endpoint rules have.
            assert dual_stack
            assert "-iso" in region or region.startswith("eusc-")
            continue
        assert_same_request(
            call(driver, service, any_operation, parameters, client)["request"], theirs, client
        )


@pytest.mark.parametrize("url", ["http://127.0.0.1:4566", "https://127.0.0.1:443", "https://127.0.0.1/aws/"])
def test_a_custom_endpoint_is_signed_as_botocore_signs_it(driver, service, any_operation, url):
    parameters = parameters_for(service, any_operation, Fill.NOTHING)
    ours = call(driver, service, any_operation, parameters, Client(endpoint_url=url))["request"]
    # Given an endpoint, botocore signs for the caller's region. A global service accepts only its own.
    client = Client(endpoint_url=url, region="us-east-1" if service in GLOBAL_SERVICES else Client.region)
    assert_same_request(ours, reference.request(service, any_operation, parameters, client), client)

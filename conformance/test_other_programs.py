"""`build` with buildah and a registry, and `exec` with a stand-in for AWS's plugin, on `sandbox serve`."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

import servers
from isolation import LOOPBACK
from stack import Stack

PASSWORD = "sandbox-registry-password"

MANIFEST = """
name: site
network: {zones: 1, nat: none}
services:
  web: {build: app, architecture: arm64, exec: true}
"""
PLUGIN = """#!/bin/sh
[ "$1" = --version ] && echo "${VERSION:-1.2.700.0}" && exit
printf '%s\\n' "$AWS_SSM_START_SESSION_RESPONSE" "$@" > "$0.given"
"""

pytestmark = pytest.mark.skipif(
    not (shutil.which("buildah") and shutil.which("docker-registry")),
    reason="needs buildah and docker-registry",
)


@pytest.fixture(scope="module")
def site(ecsmith_bin, tmp_path_factory):
    project, home, aws = (tmp_path_factory.mktemp(name) for name in ["project", "registry", "aws"])
    port = servers.free_port()
    (aws / "world.yaml").write_text(f"registry: http://{LOOPBACK}:{port}")
    (project / "app").mkdir()
    (project / "app/Dockerfile").write_text("FROM scratch\nCOPY hello /\n")
    (project / "app/hello").write_text("one")
    (project / "tmp").mkdir()
    variables = servers.buildah(home, port) | {"TMPDIR": str(project / "tmp")}
    with (
        servers.sandbox(aws, ecsmith_bin, 200, "--world", "world.yaml") as server,
        servers.registry(home, port, server.url + "/_sandbox/registry"),
    ):
        stack = Stack(ecsmith_bin, server, project, "build.yaml", **variables)
        (project / "ecsmith.yaml").write_text(MANIFEST)
        stack.run("up", "--yes")

        def run(*arguments, **more):
            environment = server.environment() | variables | more
            return subprocess.run(
                [ecsmith_bin, *arguments],
                cwd=project,
                env=environment,
                capture_output=True,
                text=True,
                timeout=120,
            )

        yield SimpleNamespace(
            stack=stack, project=project, run=run, blobs=home / "images/docker/registry/v2/blobs"
        )


def blob(site, digest):
    algorithm, name = digest.split(":")
    return json.loads((site.blobs / algorithm / name[:2] / name / "data").read_text())


def test_the_service_runs_the_digest_that_was_pushed_for_its_architecture(site):
    _, digest = site.stack.run("status")["services"][0]["image"].split("@")
    assert blob(site, blob(site, digest)["config"]["digest"])["architecture"] == "arm64"
    assert site.stack.plan() == {}


def test_a_failed_build_is_quoted_and_the_password_is_nowhere(site):
    dockerfile = site.project / "app/Dockerfile"
    dockerfile.write_text("FROM scratch\nCOPY absent /\n")
    failed = site.run("up", "--yes", "--verbose")
    unable = site.run("up", "--yes", ECSMITH_BUILDER="no-such-builder")
    dockerfile.write_text("FROM scratch\nCOPY hello /\n")
    assert (failed.returncode, unable.returncode) == (1, 2)
    assert "the build failed" in failed.stderr
    assert "absent" in failed.stderr
    assert PASSWORD not in failed.stdout + failed.stderr
    assert not [
        path for path in site.project.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()
    ]


def test_the_plugin_gets_the_session_as_the_aws_cli_would_give_it(site, tmp_path):
    assert "is not installed" in site.run("exec", "web", PATH=str(tmp_path)).stderr
    plugin = tmp_path / "session-manager-plugin"
    plugin.write_text(PLUGIN)
    plugin.chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    assert "too old" in site.run("exec", "web", PATH=path, VERSION="1.2.400.0").stderr

    for arguments, document in [(["--", "ls"], None), (["-L", "8080:80"], "AWS-StartPortForwardingSession")]:
        done = site.run("exec", "web", "--verbose", *arguments, PATH=path)
        assert done.returncode == 0, done.stderr
        session, *given = plugin.with_suffix(".given").read_text().splitlines()
        token, request = json.loads(session)["TokenValue"], json.loads(given[4])
        assert given[:4] == ["AWS_SSM_START_SESSION_RESPONSE", "us-east-1", "StartSession", ""]
        assert request["Target"].startswith("ecs:site_")
        assert request.get("DocumentName") == document
        assert given[5].startswith(f"http://{LOOPBACK}:")
        assert token not in done.stdout + done.stderr + "".join(given)

"""The example workflows' ecsmith commands, in order, on `sandbox serve`, each under its role's policy."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

import servers
from isolation import LOOPBACK
from stack import EXAMPLES

WORKFLOWS = {path.stem: path.read_text() for path in (EXAMPLES / "workflows").glob("*.yml")}
POLICIES = dict(re.findall(r"^#   (\w+): (ecsmith policy .*)$", "".join(WORKFLOWS.values()), re.MULTILINE))
COMMIT = "1a2b3c4d" * 5

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["buildah", "docker-registry", "jq"])),
    reason="needs buildah, docker-registry and jq",
)


class Repository:
    def __init__(self, folder, ecsmith):
        self.folder = folder / "team"
        shutil.copytree(EXAMPLES / "team", self.folder)
        (folder / "site").mkdir()
        (folder / "site/Dockerfile").write_text("FROM scratch\nCOPY index.html /\n")
        self.page = folder / "site/index.html"
        self.page.write_text("one")
        self.variables = {
            **os.environ,
            "PATH": f"{ecsmith.parent}:{os.environ['PATH']}",
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_RUN_ID": "7",
            "GITHUB_SHA": COMMIT,
        }

    def run(self, command, **variables):
        shell = ["bash", "-o", "pipefail", "-c", command]
        ran = subprocess.run(
            shell,
            cwd=self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert ran.returncode == 0, f"{command}\n{ran.stdout}\n{ran.stderr}"
        return ran.stdout

    def ask(self, command):
        return json.loads(self.run(f"ecsmith {command} --json"))

    def job(self, workflow, name, number=42):
        """Runs the job's ecsmith commands with its role's name as the access key."""
        document = yaml.safe_load(WORKFLOWS[workflow].replace("${{ github.event.number }}", str(number)))
        steps = document["jobs"][name]["steps"]
        (role,) = re.findall(r"vars\.(\w+_ROLE)", json.dumps(steps))
        commands = [it["run"] for it in steps if it.get("run", "").startswith("ecsmith ") and "if" not in it]
        assert commands
        return "".join(self.run(it, **document["env"], AWS_ACCESS_KEY_ID=role) for it in commands)

    def image(self, env):
        return self.ask(f"status --env {env}")["services"][0]["image"]


def review_and_release(repository):
    repository.job("deploy", "plan")
    repository.job("release", "staging")
    repository.job("deploy", "apply")
    assert repository.ask("status --env prod")["services"][0]["desired"] == 3
    assert repository.image("prod") != repository.image("staging")

    history = repository.job("release", "production")
    assert repository.image("prod") == repository.image("staging")
    assert f"commit {COMMIT[:12]} of github.com/acme/shop" in history
    assert repository.ask("plan --env prod")["changes"] == []


def preview(repository):
    def stacks():
        return {it["stack"] for it in repository.ask("ls")["stacks"] if it["instance"]}

    repository.job("preview", "up", 42)
    repository.job("preview", "expire")
    assert stacks() == {"shop-preview-pr-42"}
    with ThreadPoolExecutor() as pool:
        closed = pool.submit(repository.job, "preview", "down", 42)
        repository.run(
            "ecsmith up --env preview --instance idle --ttl 1s --yes", AWS_ACCESS_KEY_ID="PREVIEW_ROLE"
        )
        closed.result()
    assert "Removed 1 instance" in repository.job("preview", "expire")
    assert stacks() == set()


def test_each_job_works_with_no_more_than_its_policy(ecsmith_bin, tmp_path):
    repository, port = Repository(tmp_path, ecsmith_bin), servers.free_port()
    home, aws = tmp_path / "registry", tmp_path / "aws"
    home.mkdir()
    aws.mkdir()
    world = yaml.safe_load((repository.folder / "world.yaml").read_text())
    world["registry"] = f"http://{LOOPBACK}:{port}"
    world["callers"] = {
        role: repository.ask(it.removeprefix("ecsmith "))["policies"] for role, it in POLICIES.items()
    }
    (aws / "world.yaml").write_text(json.dumps(world))
    with (
        servers.sandbox(aws, ecsmith_bin, 100, "--world", "world.yaml") as server,
        servers.registry(home, port, server.url + "/_sandbox/registry"),
        ThreadPoolExecutor() as pool,
    ):
        repository.variables |= servers.buildah(home, port) | {"AWS_ENDPOINT_URL": server.url}
        repository.run("ecsmith build --env staging")
        firsts = ["--env staging", "--env prod", "-m previews.yaml"]
        list(pool.map(repository.run, [f"ecsmith up --yes {it}" for it in firsts]))

        manifest = repository.folder / "ecsmith.yaml"
        manifest.write_text(manifest.read_text().replace("count: 2", "count: 3"))
        repository.page.write_text("two")
        for flow in [pool.submit(review_and_release, repository), pool.submit(preview, repository)]:
            flow.result()

        summary = (tmp_path / "summary").read_text()
        assert "count: 2 → 3" in summary
        assert "https://pr-42.preview.example.com" in summary
        # Some reads are done without when they are denied, which would hide a gap in a policy.
        with urllib.request.urlopen(server.url + "/_sandbox/requests") as reply:
            outcomes = json.load(reply)
        assert [call for call, seen in outcomes.items() if re.search("Denied|Unauthorized", str(seen))] == []

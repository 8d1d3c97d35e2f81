"""Compose projects from a seed, and how an import of one differs from what Compose resolves."""

import json
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ENV_LINES = [
    "A=hidden-a",
    "A=hidden with spaces # and a comment",
    "export B='hidden $NOT'",
    'B="hidden\\ttab" # the "greeting"',
    'C="hidden-one\nINSIDE=hidden-two"',
    "C: hidden-it's",
    "D=hidden#hash",
    "D=${A}-hidden",
    "E=",
    "ALONE",
    "DB_PASSWORD=hidden-password",
]
VALUES = [
    "plain",
    "'1.10'",
    "1.10",
    "01234",
    "no",
    "''",
    "'${TAG}'",
    "'${NONE:-fallback}'",
    "'${TAG:-other}/${NONE:-${TAG}}'",
    "'$$HOME and $${HOME}'",
    "'${TAG:+yes}'",
    "'${EMPTY-kept}${EMPTY:-used}'",
    "'a: b # c'",
]
COMMANDS = [
    "run --port 80",
    "'sh -c \"echo $$HOME && sleep 1\"'",
    "'run --color #fff a\\ b'",
    "[run, '${TAG}', '80']",
    "'run ${NONE:--a -b}'",
    "'first && second'",
]
PORTS = [
    "'81:80'",
    "'127.0.0.1:82:8000'",
    "'53:53/udp'",
    "9000",
    "'${NONE:-83}:${NONE:-8081}'",
    "{target: 443}",
]
MOUNTS = [
    "data:/data",
    "other:/data",
    "data:/copy:ro",
    "./conf.d:/etc/conf.d:ro",
    "./rows:/var/lib/rows",
    "/scratch",
]
LIMITS = [
    "mem_limit: 600m",
    "mem_limit: 1.5g",
    "mem_limit: '${NONE:-700M}'",
    "deploy: {resources: {limits: {cpus: '0.5', memory: 1G}}}",
    "shm_size: 128m",
]


def write_project(folder: Path, seed: int) -> None:
    choose = random.Random(seed)

    def some(items: list[str]) -> list[str]:
        return choose.sample(items, choose.randint(0, 3))

    def service(limit: str) -> str:
        environment = ", ".join(f"{name}: {choose.choice(VALUES)}" for name in some(list("ABXYZ")))
        mounts = {mount.removesuffix(":ro").split(":")[-1]: mount for mount in some(MOUNTS)}.values()
        keys = [
            f"environment: {choose.choice(['', '!override '])}{{{environment}}}",
            f"env_file: {choose.choice(['one.env', '[one.env, two.env]', '[{path: two.env}]'])}",
            f"command: {choose.choice(COMMANDS)}",
            f"ports: {choose.choice(['', '!override ', '!reset '])}[{', '.join(some(PORTS))}]",
            f"volumes: [{', '.join(mounts)}]",
            limit,
        ]
        return "".join(f"    {key}\n" for key in ["image: 'app:${TAG}'", *choose.sample(keys, 4)])

    limits = {name: choose.choice(LIMITS) for name in ["web", "worker"]}
    for file in ["compose.yaml", "compose.override.yaml"]:
        services = "".join(f"  {name}:\n{service(limit)}" for name, limit in limits.items())
        copy = "  copy: {extends: worker, user: nobody}\n" if file == "compose.yaml" else ""
        (folder / file).write_text(f"name: shop\nservices:\n{services}{copy}volumes: {{data: , other: }}\n")
    (folder / ".env").write_text("TAG=hidden-tag\nEMPTY=\n")
    for file in ["one.env", "two.env"]:
        lines = {re.split("[=:]", line)[0]: line for line in choose.sample(ENV_LINES, 6)}
        (folder / file).write_text("\n".join(lines.values()) + "\n")


class Trial:
    """One project, imported, with each variable set as the import says to."""

    def __init__(self, ecsmith: Path, compose: str, folder: Path) -> None:
        self.ecsmith, self.compose, self.folder = ecsmith, compose, folder
        imported = self._run(
            [ecsmith, "import", "compose", ".", "-o", "ecsmith.yaml", "--force", "--json"], {}
        )
        self.said, self.result = imported.stderr, json.loads(imported.stdout)
        variables = self.result["variables"]
        self.shell = {it["name"]: it["example"] for it in variables if it["required"] and not it["origin"]}
        given = {it["name"]: self._value(it) for it in variables if it["origin"]}
        self.variables = self.shell | given

    def differences(self) -> Iterator[str]:
        """Those that no note names."""
        manifest = self.result["manifest"]
        files = manifest.splitlines()[0].removeprefix("# Imported from ").removesuffix(".").split(" and ")
        services = self._config([word for file in files for word in ["-f", file]])["services"]
        # A task may hold the containers of several.
        rendered = [
            self._run([self.ecsmith, "render", name], self.variables, check=False) for name in services
        ]
        tasks = [json.loads(it.stdout) for it in rendered if it.returncode == 0]
        containers = {it["name"]: it for task in tasks for it in task["containerDefinitions"]}
        for name, service in services.items():
            container = containers[name]
            for noted_as, expected, found in _pairs(service, container):
                if expected != found:
                    yield from self._unless_noted(noted_as, f"{name}: {noted_as}: {expected!r}, {found!r}")

    def _unless_noted(self, words: str, difference: str) -> Iterator[str]:
        if words not in " ".join(self.said.split()):
            yield difference

    def _value(self, variable: Json) -> str:
        """Compose itself reads the file that the import points to."""
        if filled := re.fullmatch(r"(\S+) in \S+ as Compose fills it in for (\S+)", variable["origin"]):
            return str(self._config([])["services"][filled[2]]["environment"][filled[1]])
        found = re.fullmatch(r"(\S+) in (\S+)", variable["origin"])
        if not found:
            return str(variable["example"])
        probe = self.folder / "probe.json"
        name, file = found.groups()
        source = {"environment": {name: "${" + name + "}"}} if file == ".env" else {"env_file": file}
        probe.write_text(json.dumps({"services": {"probe": {"image": "probe"} | source}}))
        return str(self._config(["-f", "probe.json"])["services"]["probe"]["environment"][name])

    def _config(self, flags: list[str]) -> Json:
        printed = self._run([self.compose, *flags, "-p", "trial", "config", "--format", "json"], self.shell)
        config: Json = json.loads(printed.stdout.replace("$$", "$"))
        return config

    def _run(
        self, command: list[str | Path], variables: dict[str, str], check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        env = {"HOME": str(self.folder), "AWS_EC2_METADATA_DISABLED": "true"} | variables
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0 or not check, done.stderr
        return done


def _pairs(service: Json, container: Json) -> Iterator[tuple[str, object, object]]:
    """The words by which a note would name a difference, Compose's value, and ecsmith's."""
    if "build" not in service:
        yield "its image is now", service["image"], container["image"]
    for key, member in [("command", "command"), ("entrypoint", "entryPoint")]:
        yield f"a variable in its `{key}`", service.get(key) or [], container.get(member, [])

    expected = {name: value for name, value in service.get("environment", {}).items() if value is not None}
    found = {it["name"]: it["value"] for it in container.get("environment", [])}
    for name in (expected | found).keys() - {it["name"] for it in container.get("secrets", [])}:
        yield f"`{name}` is", expected.get(name), found.get(name)

    listed = {(it["target"], it.get("protocol", "tcp")) for it in service.get("ports", [])}
    mapped = {
        (it.get("containerPort"), it.get("protocol", "tcp")) for it in container.get("portMappings", [])
    }
    yield "ports are missing", set(), listed - mapped

    resources = service.get("deploy", {}).get("resources", {}).get("limits", {})
    memory, cpus = (
        resources.get("memory", service.get("mem_limit")),
        resources.get("cpus", service.get("cpus")),
    )
    yield (
        "its memory is now",
        memory and -(-int(memory) // 2**20),
        container.get("memory") if memory else None,
    )
    yield "its `cpus` of", cpus and round(float(cpus) * 1024), container.get("cpu") if cpus else None

    mounts = {it["target"]: it.get("read_only", False) for it in service.get("volumes", [])}
    points = {
        it["containerPath"].rstrip("/"): it.get("readOnly", False) for it in container.get("mountPoints", [])
    }
    for path in mounts | points:
        yield f" {path}", mounts.get(path), points.get(path)

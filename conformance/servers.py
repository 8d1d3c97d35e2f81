"""Starts the public AWS emulators, and ecsmith's own simulator, on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import boto3

from isolation import LOOPBACK, REGION

START_SECONDS = 120
# As htpasswd has the password that the sandbox gives out for its registry.
REGISTRY_LOGIN = "AWS:$2b$04$VyiBOJVKIsqvRRv1mzMtDe0JNWfuqK.5yTcqRKUmRhZNGBNAWLSnO"


@dataclass(frozen=True)
class Server:
    url: str
    reset_path: str | None
    log: Path
    # A session is not safe to share between threads, and each server is used by one.
    session: Any = field(default_factory=boto3.Session)

    def client(self, service: str, region: str = REGION) -> Any:
        return self.session.client(service, endpoint_url=self.url, region_name=region)

    def environment(self) -> dict[str, str]:
        """The variables that point a child process at this server."""
        return {**os.environ, "AWS_ENDPOINT_URL": self.url}

    def reset(self) -> None:
        """Empty the account."""
        assert self.reset_path is not None
        request = urllib.request.Request(self.url + self.reset_path, method="POST")
        urllib.request.urlopen(request, timeout=START_SECONDS).close()


@contextmanager
def moto(folder: Path, **settings: str) -> Iterator[Server]:
    """`settings` are further variables for the server, such as `MOTO_ECS_SERVICE_RUNNING`."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", LOOPBACK, "-p", str(port)]
    # Without this, attaching one of AWS's managed policies fails.
    settings = {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true", **settings}
    with running(command, settings, port, folder) as log:
        yield Server(f"http://{LOOPBACK}:{port}", "/moto-api/reset", log)


@contextmanager
def ministack(folder: Path, program: Path) -> Iterator[Server]:
    port = free_port()
    # By default it listens on every interface, opens more ports, and removes its containers from Docker.
    settings = {
        "BIND_HOST": LOOPBACK,
        "GATEWAY_PORT": str(port),
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
    }
    with running([str(program)], settings, port, folder) as log:
        yield Server(f"http://{LOOPBACK}:{port}", "/_ministack/reset", log)


@contextmanager
def sandbox(folder: Path, ecsmith: Path, speed: int, *flags: str) -> Iterator[Server]:
    port = free_port()
    command = [str(ecsmith), "sandbox", "serve", "--port", str(port), "--speed", str(speed), *flags]
    with running(command, {}, port, folder) as log:
        yield Server(f"http://{LOOPBACK}:{port}", None, log)


@contextmanager
def registry(folder: Path, port: int, notified: str) -> Iterator[None]:
    """Docker's own registry. It admits the sandbox's login, and reports each push to a URL."""
    (folder / "htpasswd").write_text(REGISTRY_LOGIN + "\n")
    endpoint = {"name": "sandbox", "url": notified, "timeout": "5s", "threshold": 5, "backoff": "1s"}
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "images")}},
        "http": {"addr": f"{LOOPBACK}:{port}"},
        "auth": {"htpasswd": {"realm": "sandbox", "path": str(folder / "htpasswd")}},
        "notifications": {"endpoints": [endpoint]},
    }
    (folder / "registry.yaml").write_text(json.dumps(settings))
    with running(["docker-registry", "serve", "registry.yaml"], {}, port, folder):
        yield


def buildah(folder: Path, port: int) -> dict[str, str]:
    """The variables with which ecsmith builds with buildah, in `folder`, for the registry at `port`."""
    (folder / "registries.conf").write_text(
        f'[[registry]]\nlocation = "{LOOPBACK}:{port}"\ninsecure = true\n'
    )
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/g"\nrunroot = "{folder}/r"\n'
    )
    return {
        "ECSMITH_BUILDER": "buildah",
        "BUILDAH_ISOLATION": "chroot",
        "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
    }


@contextmanager
def running(
    command: list[str], settings: dict[str, str], port: int, folder: Path, user: str | None = None
) -> Iterator[Path]:
    log = folder / "server.log"
    environment = {**os.environ, "TMPDIR": str(folder), **settings}
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=output, stderr=output, user=user
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield log
    finally:
        process.kill()
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((LOOPBACK, 0))
        return int(listener.getsockname()[1])

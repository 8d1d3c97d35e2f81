"""Keeps the suite, and every program that it starts, away from real accounts and off the network."""

import os
import sys
from typing import Any

REGION = "us-east-1"
LOOPBACK = "127.0.0.1"
CLOSED_PORT = f"http://{LOOPBACK}:1"

ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_REGION": REGION,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    # A client that is given no endpoint, or one that is not on this machine, reaches a closed port.
    "AWS_ENDPOINT_URL": CLOSED_PORT,
    "HTTP_PROXY": CLOSED_PORT,
    "HTTPS_PROXY": CLOSED_PORT,
    "NO_PROXY": LOOPBACK,
}


def enforce() -> None:
    """Replace this process's AWS and proxy settings, which its children inherit, and guard its sockets."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.upper().endswith("_PROXY"):
            del os.environ[name]
    os.environ.update(ENVIRONMENT)
    sys.addaudithook(_refuse_other_hosts)


def _refuse_other_hosts(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != LOOPBACK:
        raise RuntimeError(f"the suite may reach only {LOOPBACK}, not {host}")
